//! A restart carries on the results of the run before it.

use crate::cases::{
    PULSATING, adaptive, assert_near, assert_same_results, channel, dataset, hdf5, ini, run, times,
};
use crate::support::status::STOPPED;
use crate::support::{Folder, Outcome};

fn restart(folder: &Folder, snapshot: &str, flags: &[&str]) -> Outcome {
    folder.solver(
        [&["restart", "-b", "cpu", "--threads", "1", "channel.pyfrm", snapshot], flags].concat(),
    )
}

#[test]
fn a_restart_from_a_checkpoint_repeats_the_run_bit_for_bit() {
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
        let one_step = [flags, &["--resume", "--wall-time", "0s"]].concat();
        for _ in 0..8 {
            run(&restarted, "case.toml", &one_step).exits(STOPPED);
        }
        println!("{flags:?}");
        restart(&restarted, "checkpoint-step-8.pyfrs", &[]).succeeds();
        assert_same_results(&restarted, &uninterrupted);
    }
}

/// A run of 600 steps, whose forces soon outgrow the part that a snapshot holds.
fn long_run() -> Folder {
    let case = adaptive().replace("end = 1.2", "end = 6\nstep = 0.01").replace("0.35", "1.5");
    let folder = channel("case.toml", &case.replace("every = 0.5\n", ""));
    run(&folder, "case.toml", &[]).succeeds();
    folder
}

#[test]
fn only_the_last_snapshot_holds_the_history() {
    let folder = long_run();
    let values = |number: u8| {
        let group = hdf5(&folder, &format!("fields-000{number}.pyfrs")).group("solver/checkpoint");
        let sizes =
            |group: &hdf5::Group| group.datasets().unwrap().iter().map(|set| set.size()).sum();
        let (own, fields): (usize, _) =
            (sizes(group.as_ref().unwrap()), group.unwrap().groups().unwrap());
        (own, fields.len())
    };
    let [(early, 0), (late, 0), (last, 1..)] = [1, 3, 4].map(values) else {
        panic!("stray fields")
    };
    assert!(late < early + 10 && last > late + 3000, "{early}, {late}, {last}");
}

#[test]
fn a_restart_from_any_snapshot_carries_tables_statistics_and_averages_on() {
    let (whole, folder) = (long_run(), long_run());
    let expected = &whole.json("summary.json")["forces"]["top"];
    let assert_statistics = |summary: &str| {
        let summary = folder.json(summary);
        let found = &summary["forces"]["top"];
        assert_eq!(found["whole_run"]["cd_max"], expected["whole_run"]["cd_max"]);
        assert_eq!((&found["regime"], &summary["steps"]), (&"periodic".into(), &600.into()));
        for key in ["cd_mean", "cl_max", "strouhal"] {
            let [found, expected] = [found, expected].map(|forces| forces[key].as_f64().unwrap());
            assert_near(&[found / expected], &[1.0], 1e-3);
        }
        assert_eq!(summary["warnings"], serde_json::json!([]));
    };
    // Each restart replaces the later snapshots, and leaves another branch in the shared history.
    for snapshot in ["fields-0002.pyfrs", "fields-0003.pyfrs", "fields-0001.pyfrs"] {
        restart(&folder, snapshot, &["--overwrite"]).succeeds();
        assert_statistics("summary.json");
        assert_eq!(times(&folder, "forces-top.csv"), times(&whole, "forces-top.csv"));
        let [found, expected] =
            [&folder, &whole].map(|run| dataset(run, "mean-0000.pyfrs", "tavg/p2-tri"));
        assert_near(found.as_slice().unwrap(), expected.as_slice().unwrap(), 2e-3);
        assert_eq!(folder.read("fields.pvd"), whole.read("fields.pvd"));
    }
    restart(&folder, "fields-0002.pyfrs", &["-o", "again"]).succeeds();
    restart(&folder, "again/fields-0003.pyfrs", &["-o", "third"]).succeeds();
    assert_statistics("third/summary.json");
    restart(&folder, "fields-0002.pyfrs", &[]).succeeds();
    restart(&folder, "previous-1/fields-0003.pyfrs", &["-o", "fourth"]).succeeds();
    assert_statistics("fourth/summary.json");
    std::fs::remove_file(folder.path(".solver-forces.jsonl")).unwrap();
    restart(&folder, "fields-0003.pyfrs", &[])
        .succeeds()
        .says("`top` leave out the values before t = 4.");
    restart(&folder, "fields-0004.pyfrs", &["--set", "initial.v=y"])
        .succeeds()
        .says("no effect on a restart");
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

#[test]
fn a_restart_tells_the_files_that_are_its_own_from_the_rest() {
    let second =
        "[probes.other]\npoints = [[1, 0.5]]\ndataset = 'other'\nfile = 'probes-binary.h5'\n";
    let folder = channel("case.toml", &format!("{PULSATING}{second}"));
    run(&folder, "case.toml", &[]).succeeds();
    restart(&folder, "fields-0001.pyfrs", &["-o", "elsewhere"]).succeeds();
    assert_eq!(folder.json("elsewhere/summary.json")["warnings"].to_string().find("gap"), None);
    // An editor may drop the end of the last line.
    folder.write("flow-rates.csv", folder.read("flow-rates.csv").trim_ascii_end());
    restart(&folder, "fields-0004.pyfrs", &["--set", "time.end=1.3"]).succeeds();
    assert_eq!(times(&folder, "flow-rates.csv").len(), 26);
    restart(&folder, "fields-0001.pyfrs", &["--set", "time.end=0.7"])
        .succeeds()
        .says("fields-0003.pyfrs and any later files are from an earlier run");
}
