//! CSV tables as functions in a case.

use crate::cases::{assert_near, channel, run, table, times};
use crate::devices::{BY_RATE, number};
use crate::support::Folder;
use crate::support::status::BAD_INPUT;

const ROWS: [[f64; 2]; 6] =
    [[0.0, 1.0], [0.37, 1.0], [0.81, 1.01], [1.13, 2.0], [1.9, 0.5], [3.0, 0.6]];

fn pulsed() -> Folder {
    let case = BY_RATE
        .replace("'2/3'", "'rate(t)'")
        .replace("time.steady = true", "time.end = 3\ninitial.u = '6*y*(1 - y)'");
    let folder = channel("case.toml", &format!("{case}tables.rate.file = 'rate.csv'"));
    let lines = ROWS.map(|[time, rate]| format!("{time};{rate}\r\n").replace('.', ","));
    folder.write("rate.csv", format!("\u{feff}Zeit;Rate\r\n{}", lines.concat()));
    folder
}

#[test]
fn steps_land_on_the_kinks_of_a_history_without_retries() {
    let folder = pulsed();
    run(&folder, "case.toml", &[]).succeeds();
    let (ends, rates) = (
        times(&folder, "boundary-values.csv"),
        folder.column("boundary-values.csv", "rate_outlet"),
    );
    for [time, rate] in &ROWS[1..] {
        let row = ends.iter().position(|end| (end.parse::<f64>().unwrap() - time).abs() < 1e-9);
        assert_near(
            &[rates[row.unwrap_or_else(|| panic!("no step ends at {time}"))].parse().unwrap()],
            &[*rate],
            1e-5,
        );
    }
    assert_eq!(number(&folder, "/retries"), 0.0);
}

#[test]
fn a_densely_sampled_curve_takes_about_the_steps_of_its_formula() {
    let folder = pulsed();
    let rows = (0..=30_000)
        .map(|row| f64::from(row) * 1e-4)
        .map(|time| format!("{time},{}\n", 1.0 + 0.3 * time.powi(2).sin()));
    folder.write("rate.csv", rows.collect::<String>());
    let steps = |flags: &[&str]| {
        run(&folder, "case.toml", flags).succeeds();
        number(&folder, "/residual_evaluations")
    };
    let (of_table, of_formula) =
        (steps(&[]), steps(&["--set=boundary.inlet.flow-rate=1 + 0.3*sin(t^2)"]));
    assert!(of_table < 1.3 * of_formula, "{of_table} and {of_formula}");
}

#[test]
fn a_checkpoint_notices_a_changed_table_and_a_snapshot_needs_no_file() {
    let folder = pulsed();
    run(&folder, "case.toml", &["--resume", "--set=time.end=0.5"]).succeeds();
    let saved = folder.read("rate.csv");
    folder.write("rate.csv", saved.replace("1,01", "1,02"));
    run(&folder, "case.toml", &["--resume"]).exits(BAD_INPUT).says("rate");
    folder.write("rate.csv", saved.replace(',', ".").replace(';', ","));
    run(&folder, "case.toml", &["--resume", "--set=time.end=1"]).succeeds().says("resuming");
    std::fs::remove_file(folder.path("rate.csv")).unwrap();
    let last = folder.list(".", ".pyfrs").pop().unwrap();
    folder.solver(["restart", "-bcpu", "channel.msh", &last, "--set=time.end=1.13"]).succeeds();
    assert_near(&[number(&folder, "/flow_rates/outlet")], &[2.0], 1e-5);
}

#[test]
fn a_table_gives_a_profile_and_a_source_on_both_backends() {
    let case = BY_RATE
        .replace("flow-rate = '2/3'", "u = '4*y*(1 - y)', T = 'ramp(y)'")
        .replace("time.steady = true", "time = { end = 0.1, step = 0.05 }");
    let more = "tables.ramp.file = 'ramp.csv'\nscalar.T = { diffusivity = 1e-9, initial = 'ramp(y)', source = 'ramp(T) - 3*T' }\n\
                initial.u = '4*y*(1 - y)'\nprobes.a.points = [[1, 0.2]]";
    let folder = channel("case.toml", &format!("{case}{more}"));
    folder.write("ramp.csv", "-9,-27\n9,27\n20,0\n");
    for backend in crate::support::BACKENDS {
        folder
            .solver([&["run", "channel.msh", "case.toml", "--set=space.order=2"], backend].concat())
            .succeeds();
        assert_near(&table(&folder, "probes-a.csv").1[2][6..], &[0.6], 1e-4);
    }
}
