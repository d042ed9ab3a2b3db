#!/usr/bin/env python3
"""Run scripts/job.slurm on a private Slurm, on one and on two tasks, each through a requeue.

The cluster is this machine alone, with its keys, state and logs in a temporary folder. Its GPUs
exist only in Slurm's books, so the runs take the CPU backend. The binary must be built with MPI.
It needs Debian's slurmctld, slurmd, slurm-client and munge, but none of their services.
"""

import argparse
import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

JOB = Path(__file__).resolve().with_name("job.slurm")

# The time after which a wait fails. Slurm looks at time limits only twice a minute.
PATIENCE = 300

SLURM_CONF = """
ClusterName=private
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
# A requeued job waits for its credential to expire.
AuthInfo=socket={root}/munge.socket,cred_expire=10
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
TmpFS={root}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=24 Gres=gpu:3
PartitionName=all Nodes=ALL Default=YES
"""

GRES_CONF = "".join(f"Name=gpu File=/dev/{name}\n" for name in ("null", "zero", "full"))

# Stands for `solver` on the jobs' PATH.
WRAPPER = """#!/bin/bash
arguments="$*"
exec {binary} ${{arguments/--device gpu/-b cpu --threads 1}}
"""

# The series' command. Half way through the run, it once moves the job's time limit so near that
# Slurm sends the job's warning signal, and is still running when that arrives.
INTERRUPT = """#!/bin/sh
case $1 in *-0002.pyfrs) ;; *) exit 0 ;; esac
[ -n "$SLURM_JOB_ID" ] && mkdir "$1.interrupted" 2>/dev/null || exit 0
scontrol update JobId="$SLURM_JOB_ID" TimeLimit=5 && sleep 200
"""

CASE = """
fluid.viscosity = 0.01
space.order = 2
time = { end = 0.2, step = 0.01 }
inner = { solver = "iterative", tolerance = 1e-10 }
[boundary]
lid = { type = "wall", u = "sin(5*t)" }
walls = { type = "wall" }
[snapshots.flow]
every = 0.05
command = ["./interrupt", "{soln}"]
"""
INPUTS = ["cavity.msh", "case.toml"]
LAST_SNAPSHOT = "flow-0004.pyfrs"


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"error: {complaint}")


def call(*command: str | Path, status: int = 0) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    output = done.stdout + done.stderr
    require(done.returncode == status, f"{command} ended with {done.returncode}:\n{output}")
    return output


def wait_until(is_done: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        require(time.monotonic() < deadline, f"waited in vain for {what}")
        time.sleep(0.5)


def free_ports() -> list[int]:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [a.getsockname()[1], b.getsockname()[1]]


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.write_text(text)
    path.chmod(mode)


@contextmanager
def daemon(name: str, *arguments: str) -> Iterator[None]:
    program = shutil.which(name) or f"/usr/sbin/{name}"
    with (
        open(f"{name}.log", "w") as log,
        subprocess.Popen([program, *arguments], stdout=log, stderr=log) as process,
    ):
        try:
            yield
        finally:
            if process.poll() is not None:
                print(Path(log.name).read_text(), file=sys.stderr)
            process.terminate()


def is_queue_empty() -> bool:
    return not call("squeue", "--noheader")


@contextmanager
def cluster(root: Path) -> Iterator[None]:
    """Starts the daemons. From then on, Slurm's commands in this process reach only them."""
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    write(root / "munge.key", os.urandom(64).hex(), 0o600)
    write(root / "gres.conf", GRES_CONF)
    conf = SLURM_CONF.format(host=host, user=user, root=root, ports=free_ports())
    write(root / "slurm.conf", conf)
    for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH"))]:
        del os.environ[name]
    os.environ["SLURM_CONF"] = str(root / "slurm.conf")
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    munge = [f"--{option}={root}/munge.{suffix}" for option, suffix in files.items()]
    with ExitStack() as stack:
        stack.enter_context(daemon("munged", "--foreground", *munge))
        wait_until((root / "munge.socket").exists, "munged")
        stack.enter_context(daemon("slurmctld", "-D"))
        stack.enter_context(daemon("slurmd", "-D"))
        wait_until(lambda: "idle" in call("sinfo", "--noheader"), "the node")
        stack.callback(wait_until, is_queue_empty, "the jobs to be cancelled")
        stack.callback(call, "scancel", "--partition=all")
        yield


def check_launches() -> None:
    run = ["solver", "run", "--device", "gpu", "--set", "time.end=0.01", *INPUTS]
    refusal = call("srun", "--ntasks=2", *run, "-o", "refused", status=2)
    require("--mpi=" in refusal and not Path("refused").exists(), f"no remedy in:\n{refusal}")
    line = " ".join(run)
    script = f"{line} -o plain && srun --ntasks=1 {line} -o step"
    call("sbatch", "--ntasks=2", "--wait", "--wrap", script)
    print("two tasks without a plugin are refused; one process in a job of two tasks runs")


def check_requeues() -> None:
    call("solver", "run", "--device", "gpu", "-o", "whole", *INPUTS)
    jobs = {}
    for tasks in (1, 2):
        options = ["--parsable", f"--ntasks={tasks}", f"--output=job-{tasks}.log"]
        jobs[tasks] = call("sbatch", *options, JOB, "-o", f"tasks-{tasks}", *INPUTS).strip()
    wait_until(is_queue_empty, "the jobs")
    for tasks, job in jobs.items():
        state, log = call("scontrol", "show", "job", job), Path(f"job-{tasks}.log").read_text()
        is_requeued = "JobState=COMPLETED" in state and "Restarts=0" not in state
        require(is_requeued and "stopped at t = 0.1" in log, f"not requeued:\n{state}{log}")
        require(("2 ranks on" in log) == (tasks == 2), f"not {tasks} ranks:\n{log}")
        # One process repeats its bits. Ranks agree to about the inner tolerance.
        tolerance = "0" if tasks == 1 else "1e-8"
        snapshots = [f"{run}/{LAST_SNAPSHOT}" for run in ("whole", f"tasks-{tasks}")]
        differences = call("solver", "compare", *snapshots, "--tol", tolerance)
        print(f"--ntasks={tasks}, requeued, against an uninterrupted run:\n{differences}", end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="solver, built with --features mpi")
    binary = parser.parse_args().binary.resolve()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        # munged asks that all users can reach its socket.
        root.chmod(0o755)
        os.chdir(root)
        write(root / "solver", WRAPPER.format(binary=binary), 0o755)
        write(root / "interrupt", INTERRUPT, 0o755)
        write(root / "case.toml", CASE)
        os.environ["PATH"] = f"{root}:{os.environ['PATH']}"
        # Open MPI then uses shared memory alone, and shares the machine's few cores.
        os.environ.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader")
        os.environ.update(OMPI_MCA_mpi_yield_when_idle="1")
        call("solver", "example", "cavity")
        with cluster(root):
            check_launches()
            check_requeues()


if __name__ == "__main__":
    main()
