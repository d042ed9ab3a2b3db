//! Flows through channels: their main numbers, physical units, and inflows by their rate.

use crate::cases::{POISEUILLE, assert_near, channel, grid, run, stats, table};
use crate::support::Folder;
use crate::support::status::BAD_INPUT;

/// The flow of [`POISEUILLE`] by its rate, steady. The pressure falls by 1.6 times the density.
pub const BY_RATE: &str = "
fluid.viscosity = 0.1
space.order = 4
time.steady = true
boundary = { inlet = { type = 'inflow', flow-rate = '2/3' }, outlet.type = 'outflow', bottom.type = 'wall', top.type = 'wall' }
";

pub fn number(folder: &Folder, pointer: &str) -> f64 {
    let summary = folder.json("summary.json");
    summary
        .pointer(pointer)
        .and_then(|value| value.as_f64())
        .unwrap_or_else(|| panic!("no {pointer} in {summary:#}"))
}

#[test]
fn a_channel_leads_with_its_pressure_drop_and_the_reynolds_number_of_its_inlet() {
    let folder = channel("case.toml", BY_RATE);
    let outcome = run(&folder, "case.toml", &[])
        .succeeds()
        .says("pressure drop = 1.60000 (over the density)");
    assert!(!outcome.stderr.contains("Cd"), "{}", outcome.stderr);
    assert_near(
        &["/pressure_drop", "/scales/reynolds"].map(|pointer| number(&folder, pointer)),
        &[1.6, 20.0 / 3.0],
        1e-9,
    );
    let (header, rows) = table(&folder, "boundary-values.csv");
    assert!(header.starts_with("t,pressure_drop,pressure_bottom,rate_bottom,"), "{header}");
    assert_near(&rows[0][1..3], &[1.6, 0.8], 1e-9);
    assert!(folder.read("report.html").contains("<dt>pressure drop<dd>1.60000"));
    folder
        .solver(["check", "channel.msh", "case.toml"])
        .succeeds()
        .prints("6.667, from the speed 0.6667 and the length 1");
    folder
        .solver(["study", "-bcpu", "--orders=3,4", "channel.msh", "case.toml"])
        .succeeds()
        .prints("pressure_drop")
        .prints("1.6000000");
    let sweep = folder.solver([
        "sweep",
        "-bcpu",
        "-o=sweep",
        "--vary=fluid.viscosity=0.1,0.2",
        "channel.msh",
        "case.toml",
    ]);
    assert!(!sweep.succeeds().prints("pressure drop").prints("3.200000").stdout.contains("Cd"));
}

#[test]
fn a_density_scales_every_pressure_and_no_coefficient() {
    let more = "[probes.a]\npoints = [[0.5, 0.25]]\ngradients = true\n[integrals.a]\nvalues.p = 'p'\n[distributions.bottom]\nspeed = 1\n\
                [forces.bottom]\nlength = 1\nspeed = 1\n[pyfr-forces.a]\nboundary = 'bottom'\n";
    let [kinematic, physical] = ["viscosity = 0.1", "density = 50\ndynamic-viscosity = 5"]
        .map(|fluid| channel("case.toml", &(POISEUILLE.replace("viscosity = 0.1", fluid) + more)));
    run(&kinematic, "case.toml", &["--set=boundary.outlet.p=3", "--set=initial.p=3 + 0.8*(2 - x)"])
        .succeeds();
    let in_pascals = ["--set=boundary.outlet.p=150", "--set=initial.p=150 + 40*(2 - x)"];
    run(&physical, "case.toml", &in_pascals).succeeds();
    for file in [
        "probes-a.csv",
        "integrals-a.csv",
        "distribution-bottom.csv",
        "forces-bottom.csv",
        "pyfr-forces-a.csv",
    ] {
        let [(header, expected), (_, found)] =
            [&kinematic, &physical].map(|folder| table(folder, file));
        let is_pressure = |name: &str| {
            ["p", "grad_p_x", "grad_p_y", "int-p", "px", "py", "vx", "vy"].contains(&name)
        };
        let reduced = header
            .split(',')
            .zip(found.last().unwrap())
            .map(|(name, value)| value / if is_pressure(name) { 50.0 } else { 1.0 });
        assert_near(&Vec::from_iter(reduced), expected.last().unwrap(), 1e-7);
    }
    assert_near(&[number(&physical, "/boundaries/inlet/pressure")], &[230.0], 1e-6);
    let last = |folder: &Folder| folder.list(".", ".pyfrs").pop().unwrap();
    assert!(stats(&physical, &last(&physical)).contains("pressure = physical\ndensity = 50"));
    assert!(stats(&kinematic, &last(&kinematic)).contains("pressure = kinematic"));

    // A stored state is converted for a case that has no density.
    kinematic.copy(physical.path(&last(&physical)), "start.pyfrs");
    run(
        &kinematic,
        "case.toml",
        &["--set=initial={ snapshot = 'start.pyfrs' }", "--set=boundary.outlet.p=3", "-o=again"],
    )
    .succeeds();
    assert_near(&table(&kinematic, "again/probes-a.csv").1[0][3..4], &[4.2], 1e-7);
}

#[test]
fn a_flow_rate_gives_the_developed_profile_on_a_slanted_inlet_of_a_tilted_channel() {
    let (folder, (sin, cos)) = (Folder::new(), 0.6f64.sin_cos());
    let place = |along: f64, across: f64| [along * cos - across * sin, along * sin + across * cos];
    folder.write(
        "channel.msh",
        grid([4, 2], &["bottom", "top", "inlet", "outlet"], |a, b| {
            place(3.0 * a + 0.7 * b * (1.0 - a), b)
        }),
    );
    folder.write("case.toml", format!("{BY_RATE}probes.a.points = [{:?}]", place(0.3, 0.25)));
    run(&folder, "case.toml", &[]).succeeds();
    assert_near(
        &table(&folder, "probes-a.csv").1[0][3..],
        &[0.8 * 2.7, 0.75 * cos, 0.75 * sin],
        1e-8,
    );
}

#[test]
fn a_channel_stops_once_its_pressure_drop_has_settled_or_repeats() {
    let folder = channel("case.toml", BY_RATE);
    let in_time = ["--set=time={ steady = false, end = 500, stop = 'settled' }"];
    run(&folder, "case.toml", &in_time).succeeds().says("pressure drop = 1.6000").says("steady");
    assert!(number(&folder, "/time") < 50.0);
    let pulsating =
        [&in_time[..], &["--set=boundary.inlet.flow-rate=2/3 + 0.01*sin(pi*t)"]].concat();
    run(&folder, "case.toml", &pulsating)
        .succeeds()
        .says("pressure drop, amplitude")
        .says("periodic");
    assert_near(
        &["/pressure_drop_average", "/main/frequency"].map(|pointer| number(&folder, pointer)),
        &[1.6, 0.5],
        1e-3,
    );
    assert!(number(&folder, "/time") < 50.0);
}

/// Inertia adds a pressure that jumps at each kink of the rate, and whose mean is 0.
#[test]
fn the_average_pressure_drop_of_a_pulse_with_kinks_is_that_of_its_mean_rate() {
    let folder = channel("case.toml", &BY_RATE.replace("'2/3'", "'1e-3*max(0, sin(pi*t))'"));
    run(&folder, "case.toml", &["--set=time={ steady = false, end = 200, stop = 'settled' }"])
        .succeeds();
    let found = [
        number(&folder, "/pressure_drop_average") / (2.4e-3 / std::f64::consts::PI),
        number(&folder, "/main/frequency"),
    ];
    assert_near(&found, &[1.0, 0.5], 5e-3);
}

/// The floor of this channel is open, and its pressure is varied from that of an outlet to that of an inlet.
#[test]
fn a_split_counts_only_what_leaves_and_averages_by_volume() {
    let folder =
        channel("case.toml", &BY_RATE.replace("bottom.type = 'wall'", "bottom.type = 'pressure'"));
    let shares = |suffix: &str| {
        ["bottom", "outlet"]
            .map(|name| number(&folder, &format!("/boundaries/{name}/share{suffix}")))
    };
    run(&folder, "case.toml", &[]).succeeds().says("(outlet : bottom)");
    assert_near(&[shares("").iter().sum()], &[1.0], 1e-12);
    assert!(
        !run(&folder, "case.toml", &["--set=boundary.bottom.p=1"])
            .succeeds()
            .stderr
            .contains("split")
    );
    assert!(shares("")[0] < 0.0 && shares("")[1] == 1.0);

    let suction = "--set=boundary.outlet={ type = 'inflow', flow-rate = -0.025 }";
    let pulse = "--set=boundary.inlet.flow-rate=0.1 + 0.07*sin(t)";
    run(
        &folder,
        "case.toml",
        &[suction, pulse, "--set=time={ steady = false, end = 900, stop = 'settled' }"],
    )
    .succeeds()
    .says("75.0 : 25.0");
    assert_near(&shares("_average"), &[0.75, 0.25], 1e-4);
}

#[test]
fn what_cannot_be_driven_is_refused() {
    let folder = channel("case.toml", BY_RATE);
    for (change, words) in [
        ("drive.flow-rate=1", "periodic"),
        ("boundary.inlet.u=1", "flow-rate"),
        ("boundary.inlet.flow-rate=y", "in t alone"),
        ("boundary.top.flow-rate=1", "flow-rate"),
        ("fluid.dynamic-viscosity=1", "viscosity"),
        ("fluid.density=0", "above 0"),
    ] {
        run(&folder, "case.toml", &["--set", change]).exits(BAD_INPUT).says(words);
    }
    folder.write(
        "channel.msh",
        grid([4, 2], &["bottom", "top", "inlet", "outlet"], |a, b| {
            [2.0 * a + 0.3 * b * (1.0 - b), b]
        }),
    );
    run(&folder, "case.toml", &[]).exits(BAD_INPUT).says("needs a straight inlet");
}
