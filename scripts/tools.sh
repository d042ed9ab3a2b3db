# Installs what the other scripts need, on Debian 12 and related systems, if it is missing.
# The scripts source this file from the root of the repository.

venv=$PWD/.tools/venv

has() { command -v "$1" >/dev/null; }

apt_install() {
    local sudo=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -y)
    ((EUID == 0)) || sudo=(sudo)
    if ! has apt-get || ! has "${sudo[0]:-env}"; then
        echo "error: install these Debian packages, or their like, and try again: $*" >&2
        exit 1
    fi
    echo "installing $*" >&2
    "${sudo[@]}" "${apt[@]}" update >&2
    "${sudo[@]}" "${apt[@]}" install --no-install-recommends "$@" >&2
}

# need COMMAND PACKAGE: installs the Debian package unless the command is there.
need() { has "$1" || apt_install "$2"; }

# Installs packages from PyPI into .tools/venv.
pip_install() {
    if ! "$venv/bin/python" -m pip --version &>/dev/null; then
        python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv ca-certificates
        python3 -m venv --clear "$venv"
    fi
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}

# HDF5 is built from source, and asks for a newer CMake than Debian 12 has.
is_recent_cmake() {
    local version
    version=$("$1" --version 2>/dev/null) && [[ $version =~ ([0-9]+)\.([0-9]+) ]] &&
        ((BASH_REMATCH[1] > 3 || (BASH_REMATCH[1] == 3 && BASH_REMATCH[2] >= 26)))
}

# Makes `cargo build` work, and exports CMAKE for it.
need_build_tools() {
    has cargo || { echo "error: cargo was not found; install Rust from rustup.rs" >&2; exit 1; }
    { has cc && has c++ && has make; } || apt_install build-essential
    for CMAKE in "${CMAKE:-cmake}" cmake "$venv/bin/cmake"; do
        is_recent_cmake "$CMAKE" && break
    done
    is_recent_cmake "$CMAKE" || pip_install 'cmake>=3.26'
    export CMAKE
}

# need_driver PATTERN: installs PoCL, which is OpenCL on the CPU, unless such a driver is there.
need_driver() {
    compgen -G "/etc/OpenCL/vendors/$1.icd" >/dev/null ||
        apt_install pocl-opencl-icd ocl-icd-libopencl1
}

# Installs Mesa's OpenCL drivers. They show no device of the CPU unless a variable asks for it.
need_mesa() {
    compgen -G '/usr/lib/*/libRusticlOpenCL.so.1' >/dev/null || apt_install mesa-opencl-icd
}

need_slurm() {
    { has sbatch && [[ -x /usr/sbin/slurmctld && -x /usr/sbin/slurmd && -x /usr/sbin/munged ]]; } ||
        apt_install slurmctld slurmd slurm-client munge
}

# Installs Open MPI, and the libclang with which the `mpi` crate reads its header.
need_mpi() {
    { has mpicc && has mpirun; } || apt_install libopenmpi-dev openmpi-bin
    compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null || [[ -n ${LIBCLANG_PATH:-} ]] ||
        apt_install libclang-dev
}
