//! Sweeps: their numbers, their failed values, and resuming them.

use std::process::Stdio;
use std::time::Duration;

use crate::support::Folder;
use crate::support::status::{BAD_INPUT, STOPPED};
use crate::{DISC, KOLMOGOROV, assert_near, dispersion, folder_with, number, root, solver};

const SWEEP: &str = "sweep poiseuille.msh poiseuille.toml";

fn column(folder: &Folder, name: &str) -> Vec<String> {
    folder.column("sweep.csv", name)
}

fn numbers(folder: &Folder, name: &str) -> Vec<f64> {
    column(folder, name).iter().map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn rows_are_those_of_separate_runs_and_unstable_ones_stand_out() {
    let folder = folder_with("");
    let outcome = solver(&folder, &format!("{SWEEP} --vary constants.Re=4000:7000:1000 --jobs 2"));
    outcome.succeeds().prints("unstable").says("unstable at 2 values");
    assert_eq!(column(&folder, "stability.stable"), ["true", "true", "false", "false"]);
    assert!(folder.read("report.html").contains("unstable"));
    let growth = numbers(&folder, "stability.growth")[3];
    solver(&folder, "run poiseuille.msh poiseuille.toml --set constants.Re=7000").succeeds();
    assert_near(growth, number(&folder, "/growth"), 1e-6);
}

/// Each mesh splits the double eigenvalue in another way.
#[test]
fn a_double_mode_is_confirmed_on_every_mesh() {
    let folder = folder_with(KOLMOGOROV);
    solver(&folder, "sweep case.toml --vary constants.Re=2.2:3.2:0.1 --set space.order=5")
        .succeeds();
    let rows =
        numbers(&folder, "constants.Re").into_iter().zip(numbers(&folder, "stability.growth"));
    for (reynolds, growth) in rows {
        assert_near(growth, root([0.0, 1.0], |growth| dispersion(growth, reynolds, 0.5)), 2e-5);
    }
    assert_eq!(column(&folder, "warnings"), ["1"; 11]);
}

#[test]
fn two_keys_of_an_outline_give_exact_eigenvalues_within_their_bars() {
    let folder = folder_with(DISC);
    solver(
        &folder,
        "sweep case.toml --modes 1 --vary constants.R=1,1.2 --vary fluid.viscosity=0.1,0.2",
    )
    .succeeds();
    let [radii, viscosities, rates, bars] =
        ["constants.R", "fluid.viscosity", "stability.growth", "stability.growth_error"]
            .map(|name| numbers(&folder, name));
    assert_eq!(radii, [1.0, 1.2, 1.0, 1.2]);
    for row in 0..4 {
        assert_near(rates[row], -14.681_970_642 * viscosities[row] / radii[row].powi(2), bars[row]);
    }
}

#[test]
fn transients_start_afresh_at_each_value() {
    let folder = folder_with(
        "fluid.viscosity = 0.1\ntime.end = 1\ninitial.u = 'cos(pi*y/2)'\nboundary.walls.type = 'wall'\n",
    );
    solver(&folder, "sweep poiseuille.msh case.toml --vary fluid.viscosity=0.1,0.2,0.3").succeeds();
    for (viscosity, rate) in
        [0.1, 0.2, 0.3].into_iter().zip(numbers(&folder, "flow_rates.periodic_x_r"))
    {
        let pi = std::f64::consts::PI;
        assert_near(rate, 4.0 / pi * (-viscosity * pi * pi / 4.0).exp(), 1e-4);
    }
}

#[test]
fn a_failed_value_is_a_marked_row_and_the_rest_go_on() {
    let folder = folder_with("");
    solver(&folder, &format!("{SWEEP} --vary constants.Re=100,-1,300"))
        .exits(BAD_INPUT)
        .says("1 of 3 values failed");
    assert_eq!(column(&folder, "status"), ["finished", "refused", "finished"]);
    solver(&folder, &format!("{SWEEP} --vary fluid.viscosty=1,2 -o other"))
        .exits(BAD_INPUT)
        .says("viscosty");
    assert!(!folder.path("other").exists());
}

#[test]
fn a_sweep_that_is_stopped_or_killed_gives_the_same_table() {
    let [whole, broken] = [(); 2].map(|()| folder_with(DISC));
    let words = "sweep case.toml --vary constants.R=1:1.4:0.1 --jobs 1 --resume";
    solver(&whole, words).succeeds();
    solver(&broken, &format!("{words} --wall-time=0s")).exits(STOPPED);
    assert!(column(&broken, "status").contains(&"pending".into()));
    for wait in 1..8 {
        let mut command = broken.command();
        command.args(words.split(' ')).args(["-b", "cpu", "--threads=1"]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(130 * wait));
        child.kill().unwrap();
        assert!(matches!(child.wait().unwrap().code(), None | Some(0)));
    }
    solver(&broken, words).succeeds();
    for name in ["rms_speed", "stability.growth"] {
        let pairs = numbers(&broken, name).into_iter().zip(numbers(&whole, name));
        pairs.for_each(|(found, expected)| assert_near(found, expected, 1e-5));
    }
    // A finished value is not solved again, unless its case has changed.
    let summary = broken.read("R=1.2/summary.json");
    solver(&broken, words).succeeds();
    assert_eq!(broken.read("R=1.2/summary.json"), summary);
    solver(&broken, &format!("{words} --set fluid.viscosity=0.2"))
        .exits(BAD_INPUT)
        .says("fluid.viscosity");
}
