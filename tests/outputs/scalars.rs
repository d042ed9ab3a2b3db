//! Scalars in a run's files, their balance, and their warnings.

use crate::cases::{assert_near, channel, run, table};
use crate::devices::{BY_RATE, number};
use crate::support::Folder;
use crate::support::status::BAD_INPUT;

/// A pulse of warm fluid that passes between a heated and a cooled wall.
const PULSE: &str = r#"
fluid.viscosity = 0.05
space.order = 3
time = { end = 1, step = 0.05 }
scalar.T = { diffusivity = 0.1, initial = 300 }
output.fields-every = 0.5
probes.a = { points = [[1, 0.5]], gradients = true }
integrals.all = { values = { T = "T - 300" }, rule = 8 }
averages.a.means = { T = "T", slope = "grad_T_y" }
distributions.top = {}
[boundary]
inlet = { type = "inflow", flow-rate = "1 + 0.5*sin(5*t)", T = "300 + sin(pi*y)*sin(3*t)^2" }
outlet.type = "outflow"
bottom = { type = "wall", T = { flux = "0.2*t*x" } }
top = { type = "wall", T = { transfer = 0.3, ambient = "300 - t*x" } }
"#;

fn numbers(folder: &Folder, file: &str, name: &str) -> Vec<f64> {
    folder.column(file, name).iter().map(|cell| cell.parse().unwrap()).collect()
}

/// Backward Euler makes the change in a step equal to Δt times the fluxes at its end.
#[test]
fn the_fluxes_through_the_boundaries_balance_the_change() {
    let folder = channel("case.toml", PULSE);
    run(&folder, "case.toml", &["--set=time.scheme=backward-euler", "--inner-tol=1e-11"])
        .succeeds();
    let totals = numbers(&folder, "integrals-all.csv", "int-T");
    let mut supplies = vec![0.0; totals.len() - 1];
    for name in ["inlet", "outlet", "bottom", "top"] {
        let [rates, means, fluxes] = ["rate", "T_mean", "T_flux"]
            .map(|key| numbers(&folder, "boundary-values.csv", &format!("{key}_{name}")));
        (0..supplies.len())
            .for_each(|step| supplies[step] += fluxes[step] - rates[step] * (means[step] - 300.0));
    }
    let changes = Vec::from_iter(totals.windows(2).map(|pair| (pair[1] - pair[0]) / 0.05));
    assert!(changes.iter().any(|change| change.abs() > 0.1));
    assert_near(&changes[1..], &supplies[1..], 1e-9);
}

#[test]
fn a_scalar_is_in_every_file_and_a_restart_repeats_it() {
    let [whole, parts] = [(); 2].map(|()| channel("case.toml", PULSE));
    run(&whole, "case.toml", &[]).succeeds().says("outlet: mean T = 300.").says("top: flux of T");
    run(&parts, "case.toml", &["--resume", "--set=time.end=0.5"]).succeeds();
    run(&parts, "case.toml", &["--resume"]).succeeds();
    for file in ["probes-a.csv", "boundary-values.csv", "distribution-top.csv"] {
        assert_eq!(parts.read(file), whole.read(file), "{file}");
    }
    assert!(
        table(&whole, "probes-a.csv").0.contains(",v,T,grad_p_x")
            && whole.read("probes-a.csv").contains("grad_T_y")
    );
    let last =
        whole.list(".", ".vtu").into_iter().rfind(|name| name.starts_with("fields")).unwrap();
    assert!(
        String::from_utf8_lossy(&std::fs::read(whole.path(&last)).unwrap()).contains(r#"Name="T""#)
    );
    assert!(whole.read("report.html").contains(r#"alt="T""#));
    let snapshot = last.replace("vtu", "pyfrs");
    whole.solver(["plot", "--field", "t", &snapshot]).succeeds().says("-T.png");
    whole.solver(["plot", "--field", "dye", &snapshot]).exits(BAD_INPUT).says("p, u, v, T");
    run(&parts, "case.toml", &["--resume", "--set=scalar.T.diffusivity=1"])
        .exits(BAD_INPUT)
        .says("`scalar.T.diffusivity`");
}

/// T = 350 − 50 y is carried along the channel unchanged.
#[test]
fn conduction_across_a_channel_gives_its_fluxes_means_and_nusselt_numbers() {
    let folder = channel(
        "case.toml",
        &format!(
            "{BY_RATE}scalar.T.diffusivity = 0.02\ndistributions.top = {{}}\nexact.T = '350 - 50*y'"
        ),
    );
    let conditions = [
        "--set=boundary.inlet.T=350 - 50*y",
        "--set=boundary.bottom.T=350",
        "--set=boundary.top.T=300",
    ];
    run(&folder, "case.toml", &conditions).succeeds();
    let keys = [
        "bottom/T_flux",
        "top/T_flux",
        "bottom/T_nusselt",
        "top/T_nusselt",
        "outlet/T_mean",
        "outlet/T_deviation",
    ];
    let found = keys.map(|key| number(&folder, &format!("/boundaries/{key}")));
    assert_near(&found, &[2.0, -2.0, 1.0, 1.0, 325.0, 50.0 / 20f64.sqrt()], 1e-8);
    assert!(number(&folder, "/errors/T/max") < 1e-8);
    assert!(
        numbers(&folder, "distribution-top.csv", "T_nusselt")
            .iter()
            .all(|nusselt| (nusselt - 1.0).abs() < 1e-8)
    );
}

#[test]
fn an_unresolved_front_is_warned_of_with_its_overshoot() {
    let folder = channel("case.toml", &format!("{BY_RATE}scalar.c.diffusivity = 1e-5"));
    let inlet = |width: f64| format!("--set=boundary.inlet.c=tanh((y - 0.3)/{width})");
    run(&folder, "case.toml", &[&inlet(0.01)])
        .succeeds()
        .says("does not resolve a front in `c`, which overshoots by");
    run(&folder, "case.toml", &[&inlet(0.5)]).succeeds();
    assert_eq!(folder.json("summary.json")["warnings"], serde_json::json!([]));
    run(&folder, "case.toml", &[]).succeeds().says("`inlet` gives no `c`");
}

#[test]
fn a_run_does_not_settle_while_a_dye_is_on_its_way_to_the_outlet() {
    let folder = channel("case.toml", &format!("{BY_RATE}scalar.c.diffusivity = 0.02"));
    let changes = [
        "--set=time={ end = 900, stop = 'settled' }",
        "--set=space.order=2",
        "--set=boundary.inlet.c=1",
        "--set=scalar.c.initial=0",
    ];
    run(&folder, "case.toml", &changes).succeeds();
    assert_near(&[number(&folder, "/boundaries/outlet/c_mean")], &[1.0], 1e-3);
    assert!(number(&folder, "/time") < 200.0);
}

/// Still water in the channel, whose walls are insulated unless a test says otherwise.
const STILL: &str = "fluid.viscosity = 1\ntime = { end = 1e9, stop = 'settled' }\nscalar.T.diffusivity = 1e-6\nprobes.a.points = [[2, 0.25]]\n\
                     boundary = { inlet.type = 'wall', outlet.type = 'wall', bottom.type = 'wall', top.type = 'wall' }";

fn last_value(folder: &Folder) -> f64 {
    *numbers(folder, "probes-a.csv", "T").last().unwrap()
}

#[test]
fn a_slow_scalar_in_still_fluid_settles_only_once_it_has_diffused_or_reacted() {
    let folder = channel("case.toml", STILL);
    run(&folder, "case.toml", &["--set=scalar.T.initial=300 + cos(pi*x/2)"]).succeeds();
    assert_near(&[last_value(&folder)], &[300.0], 1e-3);
    let leak = [
        "--set=scalar.T.initial=cos(pi*x/2)",
        "--set=boundary.top.T={ transfer = 1e-12, ambient = 2 }",
        "--set=time.end=1e15",
    ];
    run(&folder, "case.toml", &leak).succeeds();
    assert_near(&[last_value(&folder)], &[2.0], 1e-3);
    let reaction =
        ["--set=scalar.T={ initial = 1, source = '-2.5e-7*T' }", "--set=boundary.inlet.T=1"];
    for time in ["--set=time.stop=settled", "--set=time.steady=true"] {
        let outcome = run(&folder, "case.toml", &[&reaction[..], &[time]].concat()).succeeds();
        assert_near(&[last_value(&folder)], &[1f64.cosh().recip()], 2e-4);
        assert!(
            !outcome.stderr.contains("not known") && !outcome.stderr.contains("not settled"),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn a_strongly_stratified_fluid_is_found_at_rest() {
    let changes = [
        "--set=time.steady=true",
        "--set=scalar.T.buoyancy=[0, 1e5]",
        "--set=boundary.top.T=1",
        "--set=boundary.bottom.T=0",
    ];
    let folder = channel(
        "case.toml",
        &STILL
            .replace("viscosity = 1\n", "viscosity = 1e-6\nstability.verdict = false\n")
            .replace("1e-6\nprobes", "1e-4\nprobes"),
    );
    run(&folder, "case.toml", &changes).succeeds();
    assert_near(&[last_value(&folder)], &[0.25], 1e-6);
}

/// Conduction between circles of radii 0.5 and 1, on a mesh with no node at the inner one's greatest x or y.
#[test]
fn a_nusselt_number_takes_the_true_diameter_and_needs_steady_values() {
    let folder = Folder::new();
    let ring = |a: f64, b: f64| {
        let (sin, cos) = (0.1 - std::f64::consts::TAU * a).sin_cos();
        [cos, sin].map(|part| part * (0.5 + 0.5 * b))
    };
    folder.write("channel.msh", crate::cases::grid([22, 2], &["inner", "outer"], ring));
    folder.write("case.toml", "fluid.viscosity = 1\ntime.steady = true\nscalar.T.diffusivity = 1\n\
                               boundary = { inner = { type = 'wall', T = 1 }, outer = { type = 'wall', T = 0 } }");
    run(&folder, "case.toml", &[]).succeeds();
    assert_near(&[number(&folder, "/boundaries/inner/T_nusselt")], &[2.0 / 2f64.ln()], 2e-4);
    let outcome = run(
        &folder,
        "case.toml",
        &["--set=time={ steady = false, end = 0.1 }", "--set=boundary.inner.T=sin(t)"],
    )
    .succeeds();
    assert!(!outcome.says("inner: flux of T").stderr.contains("Nu"));
}

#[test]
fn a_scalar_that_cannot_be_solved_for_is_refused() {
    let folder = channel("case.toml", PULSE);
    for (change, words) in [
        ("scalar.P.diffusivity=1", "another name"),
        ("scalar.x.diffusivity=1", "another name"),
        ("scalar.T.diffusivity=0", "above 0"),
        ("scalar.T.buoyancy=9.81", "[x, y]"),
        ("boundary.bottom.T={ transfer = 1 }", "ambient"),
        ("boundary.top.C=1", "`C`"),
        ("inner.method=pseudo-time", "scalar"),
    ] {
        run(&folder, "case.toml", &["--set", change]).exits(BAD_INPUT).says(words);
    }
}
