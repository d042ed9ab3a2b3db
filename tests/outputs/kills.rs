//! Runs that are killed without warning, and resumed.

use std::process::Stdio;
use std::time::Duration;

use crate::cases::{BUSY, assert_same_results, channel, hdf5, run};
use crate::support::Folder;

/// Kills a run `count` times, at moments that follow from `seed`. It must end like one that was
/// left alone, and after each kill every file with a final name must open.
pub fn survives_kills(count: u64, mut seed: u64) {
    let end = format!("time.end={}", count as f64 * 0.4);
    let flags = ["--set", &end, "--resume", "--checkpoint-every", "0s"];
    let [whole, killed] = [(); 2].map(|()| channel("case.toml", BUSY));
    run(&whole, "case.toml", &flags[..2]).succeeds();
    let mut random = |limit: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % limit
    };
    for _ in 0..count {
        let mut command = killed.command();
        command
            .args(["run", "-b", "cpu", "--threads", "1", "channel.msh", "case.toml"])
            .args(flags);
        // Some die while they start up, and the others some way into a step.
        let target = newest_checkpoint(&killed) + random(4);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        while newest_checkpoint(&killed) < target && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(random(10_000)));
        child.kill().unwrap();
        let status = child.wait().unwrap();
        assert!(matches!(status.code(), None | Some(0)), "{status}");
        for name in [".pyfrs", ".pyfrm", ".h5"].iter().flat_map(|suffix| killed.list(".", suffix)) {
            hdf5(&killed, &name);
        }
    }
    run(&killed, "case.toml", &flags).succeeds();
    assert_same_results(&killed, &whole);
    assert!(killed.list(".", ".tmp").is_empty());
}

fn newest_checkpoint(folder: &Folder) -> u64 {
    let steps =
        |name: &String| name.strip_prefix("checkpoint-step-")?.strip_suffix(".pyfrs")?.parse().ok();
    folder.list(".", ".pyfrs").iter().filter_map(steps).max().unwrap_or(0)
}
