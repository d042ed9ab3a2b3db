//! A restart gives the same results as an uninterrupted run.

use crate::cases::{PULSATING, adaptive, assert_same_results, channel, ini, run, times};
use crate::support::{Folder, Outcome};

fn restart(folder: &Folder, snapshot: &str, flags: &[&str]) -> Outcome {
    folder.solver(
        [&["restart", "-b", "cpu", "--threads", "1", "channel.pyfrm", snapshot], flags].concat(),
    )
}

#[test]
fn a_restart_from_any_snapshot_repeats_the_run_bit_for_bit() {
    let fourth_order = ["--set", "time.scheme=sdirk43", "--set", "pseudo-time.max-iterations=40"];
    let with_local_steps = [
        "--set",
        "pseudo-time.control.tolerance=1e-3",
        "--set",
        "pseudo-time.multigrid.cycle=[[2, 1], [1, 2], [2, 1]]",
    ];
    let filtered = ["--set", "filter={ strength = 2, power = 4, cutoff = 1, every-steps = 3 }"];
    let (converged, adaptive) = (["--inner", "converged"], adaptive());
    for (case, flags) in [
        (PULSATING, &[][..]),
        (PULSATING, &fourth_order),
        (PULSATING, &with_local_steps),
        (PULSATING, &filtered),
        (PULSATING, &converged),
        (PULSATING, &[&converged[..], &fourth_order[..2]].concat()),
        (&adaptive, &[]),
    ] {
        let [uninterrupted, restarted] = [(); 2].map(|()| channel("case.toml", case));
        run(&uninterrupted, "case.toml", flags).succeeds();
        run(&restarted, "case.toml", flags).succeeds();
        let mut snapshots = uninterrupted.list(".", ".pyfrs");
        snapshots.retain(|name| name.starts_with("fields"));
        assert_eq!(snapshots.len(), 5, "{flags:?}");
        for snapshot in snapshots {
            println!("{flags:?} from {snapshot}");
            restart(&restarted, &snapshot, &["--overwrite"]).succeeds();
            assert_same_results(&restarted, &uninterrupted);
        }
    }
}

#[test]
fn a_restart_backs_up_the_results_that_it_truncates() {
    let writer = "[soln-plugin-writer]\ndt-out = 0.3\nbasename = a-{n}\n";
    let folder = channel("case.ini", &ini(writer));
    run(&folder, "case.ini", &[]).succeeds();
    let forces = folder.read("forces-bottom.csv");
    let longer_steps = ["--set", "solver-time-integrator.dt=0.35"];
    restart(&folder, "a-1.pyfrs", &longer_steps).succeeds().says("previous-1/");
    assert_eq!(times(&folder, "forces-bottom.csv"), ["0.1", "0.2", "0.3", "0.65", "1.0"]);
    assert_eq!(folder.read("previous-1/forces-bottom.csv"), forces);
    assert_eq!(folder.list("previous-1", ".pyfrs"), ["a-2.pyfrs", "a-3.pyfrs"]);
    assert_eq!(folder.json("previous-1/summary.json")["steps"], 10);
}

#[test]
fn a_longer_run_continues_only_tables_with_the_same_columns() {
    let plugins = "[soln-plugin-writer]\ndt-out = 1\nbasename = a-{n}\n\
                   [soln-plugin-sampler]\nnsteps = 5\nsamp-pts = [(0.7, 0.25)]\nfile = probe.csv\n";
    let folder = channel("case.ini", &ini(plugins));
    run(&folder, "case.ini", &[]).succeeds();
    restart(&folder, "a-1.pyfrs", &["--set", "solver-time-integrator.tend=2"]).succeeds();
    assert_eq!(times(&folder, "probe.csv"), ["0.0", "0.5", "1.0", "1.5", "2.0"]);
    assert!(!folder.path("previous-1").exists());

    let changes = [
        "--set",
        "solver-time-integrator.tend=3",
        "--set",
        "soln-plugin-sampler.sample-gradients=true",
    ];
    restart(&folder, "a-2.pyfrs", &changes).succeeds();
    assert_eq!(times(&folder, "probe.csv"), ["2.5", "3.0"]);
    assert_eq!(times(&folder, "previous-1/probe.csv").len(), 5);
}
