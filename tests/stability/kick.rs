//! Runs in time that start from the steady flow.

use crate::support::{BACKENDS, Folder};
use crate::{assert_near, folder_with};

/// The example `poiseuille` in time, from rest.
const CASE: &str = r#"
fluid.viscosity = 1e-4
space.order = 4
time.end = 100
source.u = 2e-4
boundary.walls.type = "wall"
probes.centre.points = [[1, 0.1]]
"#;

/// The columns t, u and v of the probe.
fn probe(folder: &Folder) -> [Vec<f64>; 3] {
    let cells = ["t", "u", "v"].map(|name| folder.column("probes-centre.csv", name));
    cells.map(|cells| cells.iter().map(|cell| cell.parse().unwrap()).collect())
}

/// The time and the size of each extreme, from a parabola through three samples.
fn extremes(times: &[f64], values: &[f64]) -> Vec<[f64; 2]> {
    let extreme = |(t, v): (&[f64], &[f64])| {
        let [before, after] = [0, 1].map(|k| (v[k + 1] - v[k]) / (t[k + 1] - t[k]));
        let curvature = (after - before) / (t[2] - t[0]);
        let time = 0.5 * (t[0] + t[1] - before / curvature);
        (before * after < 0.0)
            .then(|| [time, (v[0] + (time - t[0]) * (before + curvature * (time - t[1]))).abs()])
    };
    times.windows(3).zip(values.windows(3)).filter_map(extreme).collect()
}

#[test]
fn a_kicked_run_grows_and_oscillates_as_its_eigenvalue_says() {
    let folder = folder_with(CASE);
    for backend in BACKENDS {
        let arguments = ["run", "poiseuille.msh", "case.toml", "--set", "initial.kick.mode=1e-4"];
        folder.solver([&arguments, backend].concat()).succeeds();
        let [times, _, v] = probe(&folder);
        let found = extremes(&times, &v);
        let ([start, first], [end, last]) = (found[0], found[found.len() - 1]);
        let growth = (last / first).ln() / (end - start);
        let frequency = std::f64::consts::PI * (found.len() - 1) as f64 / (end - start);
        println!("{backend:?}: {growth} + {frequency} i");
        assert_near(growth / 0.003_739_67, 1.0, 0.01);
        assert_near(frequency / 0.237_526_5, 1.0, 0.01);
    }
}

#[test]
fn without_a_kick_the_steady_flow_stays() {
    let folder = folder_with(CASE);
    crate::solver(
        &folder,
        "run poiseuille.msh case.toml --set initial.steady=true --set time.end=5",
    )
    .succeeds();
    probe(&folder)[1].iter().for_each(|&u| assert_near(u, 0.99, 1e-7));
}

#[test]
fn a_kick_that_cannot_show_its_growth_is_warned_of() {
    let words = "run poiseuille.msh case.toml --set initial.kick.mode=1e-6 --set time.end=1";
    crate::solver(&folder_with(CASE), words).succeeds().says("the kick is so small");
}
