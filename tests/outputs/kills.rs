//! Runs that are killed without warning, and resumed.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use crate::cases::{assert_same_results, channel, hdf5, run};
use crate::support::Folder;

const FLAGS: [&str; 3] = ["--resume", "--checkpoint-every", "0s"];
const SIGKILL: i32 = 9;

/// Kills runs of `case` at random moments, `count` times in all. Each resumed run must end like an
/// uninterrupted run, and after each kill every file except the `.tmp` ones must be readable.
pub fn assert_survives_kills(case: &str, count: u64, mut seed: u64) {
    let [uninterrupted, mut killed] = [(); 2].map(|()| channel("case.toml", case));
    run(&uninterrupted, "case.toml", &[]).succeeds();
    // Knuth's linear congruential generator.
    let mut random = |limit: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % limit
    };
    let assert_complete = |folder: &Folder| {
        assert_same_results(folder, &uninterrupted);
        assert_eq!(folder.list(".", ".tmp"), [""; 0]);
    };
    let mut kills = 0;
    while kills < count {
        // Some runs are killed during start-up, and the others some way into a step.
        if resume_and_kill(&killed, random(4), Duration::from_micros(random(10_000))) {
            kills += 1;
            assert_files_are_readable(&killed);
        } else {
            assert_complete(&killed);
            killed = channel("case.toml", case);
        }
    }
    run(&killed, "case.toml", &FLAGS).succeeds();
    assert_complete(&killed);
}

/// Resumes the run, and kills it once it has taken `steps` more steps and `delay` has passed.
/// Returns false if the run had finished by then.
fn resume_and_kill(folder: &Folder, steps: u64, delay: Duration) -> bool {
    let mut command = folder.command();
    command.args(["run", "-b", "cpu", "--threads", "1", "channel.msh", "case.toml"]).args(FLAGS);
    let target = last_checkpoint_step(folder) + steps;
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while last_checkpoint_step(folder) < target && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
    std::thread::sleep(delay);
    child.kill().unwrap();
    let status = child.wait().unwrap();
    assert!(status.success() || status.signal() == Some(SIGKILL), "{status}");
    !status.success()
}

fn assert_files_are_readable(folder: &Folder) {
    for name in folder.list(".", "") {
        match name.rsplit('.').next().unwrap() {
            "pyfrs" | "pyfrm" | "h5" => drop(hdf5(folder, &name)),
            "json" => drop(folder.json(&name)),
            "vtu" | "pvd" => {
                let bytes = std::fs::read(folder.path(&name)).unwrap();
                assert!(bytes.trim_ascii_end().ends_with(b"</VTKFile>"), "{name} is truncated");
            }
            _ => {}
        }
    }
}

fn last_checkpoint_step(folder: &Folder) -> u64 {
    let steps =
        |name: &String| name.strip_prefix("checkpoint-step-")?.strip_suffix(".pyfrs")?.parse().ok();
    folder.list(".", ".pyfrs").iter().filter_map(steps).max().unwrap_or(0)
}
