//! A loop that is stopped or killed, and carried on by the same command.

use std::process::Stdio;
use std::time::Duration;

use crate::support::repository;
use crate::support::status::{BAD_INPUT, STOPPED};
use crate::{COUETTE, COUETTE_MOMENT, assert_covers, folder_with, run, with_bar};

const TIGHT: &str = "accuracy.inner.cm=1e-7";

#[test]
fn with_no_wall_time_each_start_gets_one_solve_further() {
    let [whole, stopped] = [(); 2].map(|()| folder_with(COUETTE));
    run(&whole, &[TIGHT]).succeeds();
    let meshes = whole.json("summary.json")["accuracy"]["triangles"].as_array().unwrap().len();
    let flags = [TIGHT, "--resume", "--wall-time=0s"];
    for _ in 1..2 * meshes {
        run(&stopped, &flags).exits(STOPPED);
        assert!(!stopped.path("summary.json").exists());
    }
    run(&stopped, &flags).succeeds().prints("mesh 1:");
    assert_eq!(with_bar(&stopped, "/forces/inner/cm"), with_bar(&whole, "/forces/inner/cm"));
    assert_eq!(stopped.read("case-mesh.msh"), whole.read("case-mesh.msh"));
    run(&stopped, &flags).succeeds();
    assert_eq!(stopped.read("case-mesh.msh"), whole.read("case-mesh.msh"));
    assert!(!stopped.path("previous-1").exists());
}

#[test]
fn a_finished_loop_goes_on_to_a_tighter_tolerance_but_not_to_another_case() {
    let folder = folder_with(COUETTE);
    run(&folder, &["--resume"]).succeeds();
    for (change, key) in [
        ("geometry.inner.circle.radius=1.1", "geometry"),
        ("fluid.viscosity=1", "fluid.viscosity"),
        ("forces.inner.length=2", "forces"),
        ("forces.inner.angle=30", "forces"),
    ] {
        run(&folder, &["--resume", change]).exits(BAD_INPUT).says(&format!("differs in `{key}`"));
    }
    run(&folder, &["--resume", TIGHT]).succeeds().says("resuming at mesh 2");
    assert_covers(&folder, "/forces/inner/cm", COUETTE_MOMENT, 1e-7);
}

#[test]
fn a_stopped_loop_of_format_version_1_is_resumed() {
    let folder = folder_with(COUETTE);
    std::fs::create_dir_all(folder.path(".solver-meshes/1")).unwrap();
    for name in ["record.json", "1/case-mesh.msh", "1/after-LowerOrder.pyfrs"] {
        folder.copy(
            repository(&format!("tests/outline/data/version-1/{name}")),
            &format!(".solver-meshes/{name}"),
        );
    }
    run(&folder, &["--resume"]).succeeds().says("resuming at mesh 1");
    assert_covers(&folder, "/forces/inner/cm", COUETTE_MOMENT, 2e-3);
    folder.write(".solver-meshes/record.json", "{");
    run(&folder, &["--resume"]).exits(BAD_INPUT).says("the file is damaged");
}

#[test]
fn a_second_run_keeps_the_results_and_the_mesh_of_the_first() {
    let folder = folder_with(COUETTE);
    run(&folder, &[]).succeeds();
    let first = ["summary.json", "case-mesh.msh"].map(|name| (name, folder.read(name)));
    run(&folder, &[TIGHT]).succeeds();
    first
        .iter()
        .for_each(|(name, text)| assert_eq!(folder.read(&format!("previous-1/{name}")), *text));
    assert!(!folder.path("previous-2").exists());
    folder.solver(["plot", "previous-1/fields-0000.pyfrs"]).succeeds();
}

#[test]
fn a_flow_in_time_survives_kills_at_any_moment() {
    let folder = folder_with(COUETTE);
    let changes = [
        "time={steady=false,end=100,stop='settled'}",
        "accuracy.inner.cm=1e-4",
        "--resume",
        "--checkpoint-every=0.05s",
    ];
    for wait in 1..12 {
        let mut command = folder.command();
        command.args([
            "run",
            "-b",
            "cpu",
            "--threads=1",
            "case.toml",
            "--set",
            changes[0],
            "--set",
            changes[1],
        ]);
        let mut child = command
            .args(&changes[2..])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(37 * wait));
        child.kill().unwrap();
        assert!(matches!(child.wait().unwrap().code(), None | Some(0)));
    }
    run(&folder, &changes).succeeds();
    assert_covers(&folder, "/forces/inner/cm", COUETTE_MOMENT, 1e-4);
}
