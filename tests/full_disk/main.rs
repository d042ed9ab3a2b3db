//! A disk that fills at any point of a file gives an error, and damages no result.

#[path = "../outputs/cases.rs"]
mod cases;
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use cases::{POISEUILLE, PULSATING, assert_same_results, channel, dataset, run};
use support::status::{FAILED, STOPPED};
use support::{Folder, Outcome, SOLVER, repository};

const RUN: [&str; 7] = ["run", "-b", "cpu", "--threads", "1", "channel.msh", "case.toml"];

/// The command that runs the binary in `folder`, with files limited to `blocks` × 512 bytes.
fn solver_with_size_limit(folder: &Folder, blocks: u32) -> Command {
    // With SIGXFSZ ignored, a write past the size limit fails as it would on a full disk.
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
    let mut command = Command::new("sh");
    command.current_dir(folder.path(".")).args(["-c", &script, "sh", SOLVER]);
    command
}

#[test]
fn a_mesh_that_does_not_fit_is_reported() {
    let folder = Folder::new();
    for blocks in [0, 1, 4, 16, 400] {
        let mut command = solver_with_size_limit(&folder, blocks);
        command.arg("import").arg(repository("meshes/cylinder.msh")).arg("mesh.pyfrm");
        Outcome::of(&mut command).exits(FAILED).says("cannot write").says("mesh.pyfrm");
        assert_eq!(folder.list(".", ""), [""; 0]);
    }
}

#[test]
fn an_hdf5_table_that_does_not_fit_is_reported_and_still_opens() {
    let outputs = "[output]\nfields = false\n[probes.a]\npoints = [[1, 0.5]]\ndataset = 'a'\n";
    for (blocks, file_exists) in [(1, false), (16, true), (32, true)] {
        let folder = channel("case.toml", &[POISEUILLE, outputs].concat());
        let outcome = Outcome::of(solver_with_size_limit(&folder, blocks).args(RUN));
        outcome.exits(FAILED).says("cannot write probes-a.h5: File too large");
        assert_eq!(folder.path("probes-a.h5").exists(), file_exists, "{blocks}");
        assert!(!file_exists || dataset(&folder, "probes-a.h5", "a").is_empty());
        assert_eq!(folder.list(".", ".tmp"), [""; 0]);
    }
}

#[test]
fn a_run_that_filled_the_disk_resumes_and_gives_the_same_results() {
    let uninterrupted = channel("case.toml", PULSATING);
    run(&uninterrupted, "case.toml", &[]).succeeds();
    for blocks in [0, 4, 16, 48] {
        let folder = channel("case.toml", PULSATING);
        // With a wall time of 0, each launch takes one step of 0.05 and writes a checkpoint.
        for _ in 0..3 {
            run(&folder, "case.toml", &["--resume", "--wall-time", "0s"]).exits(STOPPED);
        }
        let outcome =
            Outcome::of(solver_with_size_limit(&folder, blocks).args(RUN).arg("--resume"));
        outcome.exits(FAILED).says("cannot write").says("File too large");
        // The failed launch left the checkpoint of the third step intact.
        run(&folder, "case.toml", &["--resume"]).succeeds().says("at t = 0.15");
        assert_same_results(&folder, &uninterrupted);
    }
}
