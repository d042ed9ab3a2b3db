//! The choice of backend and device, and the messages when a device is missing.

use std::process::Command;

use crate::short_run::{self, LAST_SNAPSHOT, run, solver};
use crate::support::status::{BAD_INPUT, FAILED};
use crate::support::{Outcome, SOLVER};

/// Makes PoCL offer two devices.
const TWO_DEVICES: (&str, &str) = ("POCL_DEVICES", "basic pthread");

#[test]
fn devices_lists_the_cpu_and_each_opencl_device() {
    let listing = solver(&short_run::folder(), "devices", &[TWO_DEVICES]).succeeds().stdout;
    let [cpu, first, second] = listing.lines().collect::<Vec<_>>()[..] else { panic!("{listing}") };
    assert!(cpu.starts_with("-b cpu ") && cpu.ends_with("[default]"), "{cpu}");
    assert!(first.starts_with("-b opencl --device 0 ") && first.contains("not a GPU"), "{first}");
    assert!(second.starts_with("-b opencl --device 1 ") && second.contains("double"), "{second}");
}

#[test]
fn without_a_gpu_the_default_is_the_cpu_backend_and_the_run_says_so() {
    let folder = short_run::folder();
    let outcome = run(&folder, "--threads 1", &[]).succeeds();
    outcome
        .says("using the CPU, as there is no OpenCL GPU")
        .says("running on cpu")
        .says("1 thread,");
    assert_eq!(folder.json("summary.json")["backend"], "cpu");
}

#[test]
fn a_device_is_chosen_by_number_by_name_or_by_the_case() {
    let folder = short_run::folder();
    let by_case = "-b opencl --set backend-opencl.device-id=1";
    let overridden = format!("{by_case} --device 0");
    for (flags, name) in [
        ("--device 1", "pthread"),
        ("--device BASIC", "basic"),
        (by_case, "pthread"),
        (&overridden, "basic"),
    ] {
        let outcome = run(&folder, flags, &[TWO_DEVICES]).succeeds();
        outcome.says(&format!("running on opencl: {name}")).says("not a GPU");
        let summary = folder.json("summary.json");
        assert!(summary["device"].as_str().unwrap().starts_with(name), "{flags}: {summary}");
    }
    run(&folder, by_case, &[]).exits(FAILED).says("device-id = 1");
    run(&folder, "--device 7", &[]).exits(FAILED).says("no OpenCL device 7").says("0: ");
    run(&folder, "-b cpu --device 0", &[]).exits(BAD_INPUT).says("--device");
}

#[test]
fn a_platform_that_is_stored_in_a_snapshot_is_ignored() {
    let folder = short_run::folder();
    run(&folder, "-b cpu --set backend-opencl.platform-id=5", &[]).succeeds();
    let restart = "restart -b opencl -o again channel.msh flow-0.1.pyfrs";
    solver(&folder, restart, &[]).succeeds().says("running on opencl");
    solver(&folder, &format!("compare {LAST_SNAPSHOT} again/{LAST_SNAPSHOT} --tol 1e-12"), &[])
        .succeeds();
}

#[test]
fn a_run_that_asks_for_a_gpu_fails_without_one() {
    let folder = short_run::folder();
    for flags in ["--device gpu", "-b opencl --device gpu", "-b cuda", "-b hip"] {
        let outcome = run(&folder, flags, &[("CUDA_VISIBLE_DEVICES", "3")]);
        outcome.exits(FAILED).says("there is no OpenCL GPU").says("CUDA_VISIBLE_DEVICES=3");
    }
    run(&folder, "-b cuda", &[]).says("-b cuda means OpenCL on a GPU");
    run(&folder, "-b cuda --device 0", &[]).exits(BAD_INPUT).says("needs a GPU");
    assert!(folder.list(".", ".json").is_empty());
}

#[test]
fn without_a_library_or_a_driver_the_cpu_works_and_opencl_reports_the_cause() {
    let folder = short_run::folder();
    std::fs::create_dir(folder.path("bare")).unwrap();
    // The dynamic loader stops at this empty file, and so never finds the real library.
    folder.write("bare/libOpenCL.so.1", "");
    for (variable, cause) in [
        ("LD_LIBRARY_PATH", "no usable OpenCL library"),
        ("OCL_ICD_VENDORS", "no OpenCL device was found"),
    ] {
        let without_opencl = [(variable, "bare")];
        run(&folder, "-b cpu", &without_opencl).succeeds();
        run(&folder, "", &without_opencl).succeeds().says(cause).says("running on cpu");
        run(&folder, "-b opencl", &without_opencl)
            .exits(FAILED)
            .says(cause)
            .says("pocl-opencl-icd");
        solver(&folder, "devices", &without_opencl).succeeds().prints("-b cpu").says(cause);
    }
}

#[test]
fn threads_default_to_the_cpus_that_affinity_allows() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.split_once("Cpus_allowed_list:").unwrap().1.trim_start();
    let first = allowed.split(|letter: char| !letter.is_ascii_digit()).next().unwrap();
    let folder = short_run::folder();
    let mut pinned = Command::new("taskset");
    pinned.current_dir(folder.path("."));
    pinned.args(["-c", first, SOLVER, "run", "-b", "cpu", "channel.msh", "case.ini"]);
    Outcome::of(&mut pinned).succeeds().says("(1 thread,");
    Outcome::of(pinned.args(["--threads", "2"])).succeeds().says("2 threads share 1 CPU");
    run(&folder, "--threads 0", &[]).exits(BAD_INPUT);
}

/// The variables imitate `mpirun`. A build with MPI refuses too, as MPI itself sees only one rank.
#[test]
fn several_mpi_ranks_are_refused_and_one_is_not() {
    let folder = short_run::folder();
    for variable in ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"] {
        run(&folder, "-b cpu", &[(variable, "4")]).exits(BAD_INPUT).says("4 MPI ranks");
    }
    assert!(folder.list(".", ".json").is_empty());
    run(&folder, "-b cpu", &[("PMI_SIZE", "1"), ("SLURM_NTASKS", "4")]).succeeds();
}

#[test]
fn several_tasks_of_slurm_are_never_separate_runs() {
    let folder = short_run::folder();
    run(&folder, "-b cpu", &[("SLURM_STEP_NUM_TASKS", "2")]).exits(BAD_INPUT).says("--mpi=pmix");
    run(&folder, "-b cpu", &[("PALS_RANKID", "1")]).exits(BAD_INPUT).says("MPI rank 1");
    assert!(folder.list(".", ".json").is_empty());
    run(&folder, "-b cpu", &[("SLURM_STEP_NUM_TASKS", "1"), ("SLURM_NTASKS", "4")]).succeeds();
    run(&folder, "-b cpu --profile", &[("PALS_RANKID", "0")]).succeeds();
}
