//! `solver study`.

use crate::short_run::{self, solver};
use crate::support::status::{BAD_INPUT, STOPPED};

/// Steady channel flow, u = sin(πy), sustained by a body force. The shear on a wall is 0.1π.
const CASE: &str = r#"
fluid.viscosity = 0.1
time = { end = 6, step = 1, scheme = "backward-euler" }
initial.u = "sin(pi*y)"
source.u = "0.1*pi^2*sin(pi*y)"
boundary.inlet = { type = "inflow", u = "sin(pi*y)" }
boundary.outlet.type = "outflow"
boundary.bottom.type = "wall"
boundary.top.type = "wall"
probes.one.points = [[0.7, 0.4]]
output.fields = false
"#;

#[test]
fn the_estimate_covers_the_true_error_and_each_order_starts_from_the_last() {
    let folder = short_run::folder();
    folder.write("case.toml", CASE);
    let line = "study -b cpu --threads 1 -o out --resume channel.msh case.toml --orders 2,3,4";
    let table = solver(&folder, line, &[]).succeeds().stdout;
    assert!(!table.contains("corner"), "{table}");
    let drag = |label: &str| -> f64 {
        let row = table.lines().find_map(|row| row.strip_prefix(label)).expect(&table);
        row.split_whitespace().next().unwrap().parse().expect(&table)
    };
    // The exact Cd is a shear stress of 0.1π on a length of 2, over ½U²L = 0.5.
    let errors =
        [2, 3, 4].map(|order| drag(&format!("order {order}")) - 0.4 * std::f64::consts::PI);
    let [coarse, _, fine] = errors.map(f64::abs);
    assert!(fine < 0.1 * coarse && fine < drag("error") && drag("error") < coarse, "{table}");

    // Order 3 must start from the final v of order 2, and not from the case's initial v = 0.
    let v = |order: u8| -> Vec<f64> {
        let rows = folder.read(&format!("out/order-{order}/probes-one.csv"));
        rows.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().parse().unwrap()).collect()
    };
    let (end, start) = (*v(2).last().unwrap(), v(3)[0]);
    assert!(end.abs() > 1e-6 && (start - end).abs() < 1e-12, "{end}, {start}");
    assert_eq!(solver(&folder, line, &[]).succeeds().says(": 0 steps").stdout, table);
}

#[test]
fn the_table_is_written_to_a_file_and_a_different_earlier_one_is_kept() {
    let folder = short_run::folder();
    folder.write("case.toml", format!("{CASE}forces.'=a,b'.boundaries = ['top']\n"));
    let line = "study -b cpu --threads 1 -o out --resume channel.msh case.toml --orders 2,3";
    solver(&folder, line, &[]).succeeds();
    let text = folder.read("out/study.csv");
    let (header, rows) = text.split_once('\n').unwrap();
    assert!(header.starts_with(r#"order,"forces.=a,b.cd","#), "{header}");
    assert!(
        header.ends_with(
            ".cd,forces.bottom.cl,forces.bottom.cm,forces.bottom.status,pressure_drop,status"
        ),
        "{header}"
    );
    let rows = Vec::from_iter(rows.lines().map(|row| Vec::from_iter(row.split(','))));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[0])), ["2", "3", "error"]);
    let [coarse, fine] = [2, 3].map(|order| {
        let summary = folder.json(&format!("out/order-{order}/summary.json"));
        summary["forces"]["bottom"]["cd"].as_f64().unwrap()
    });
    for (row, expected) in rows.iter().zip([coarse, fine, (fine - coarse).abs()]) {
        assert!((row[5].parse::<f64>().unwrap() - expected).abs() < 1e-14, "{text}");
    }

    solver(&folder, line, &[]).succeeds();
    assert!(!folder.path("out/previous-1").exists());
    solver(&folder, &format!("{line},4"), &[]).succeeds();
    assert_eq!(folder.read("out/previous-1/study.csv"), text);
    assert_eq!(folder.read("out/study.csv").lines().count(), 5);
}

#[test]
fn a_study_that_began_without_resume_can_be_resumed() {
    let folder = short_run::folder();
    folder.write("case.toml", CASE);
    let line = "study -b cpu --threads 1 channel.msh case.toml --orders 2,3";
    let table = solver(&folder, line, &[]).succeeds().stdout;
    let resumed = solver(&folder, &format!("{line} --resume"), &[]).succeeds();
    assert_eq!((resumed.stderr.matches(": 0 steps").count(), resumed.stdout), (2, table));
    solver(&folder, &format!("{line} --resume --set time.end=8"), &[])
        .succeeds()
        .says("t = 8: 2 steps");
}

#[test]
fn a_wall_time_of_zero_allows_one_order_each_time_a_steady_study_starts() {
    let folder = short_run::folder();
    let time = r#"{ end = 6, step = 1, scheme = "backward-euler" }"#;
    folder.write("case.toml", CASE.replace(time, "{ steady = true }"));
    let line = "study -b cpu --threads 1 channel.msh case.toml --resume --wall-time 0s";
    solver(&folder, line, &[]).exits(STOPPED).says("before order-3");
    solver(&folder, line, &[]).exits(STOPPED).says("before order-4");
    assert!(solver(&folder, line, &[]).succeeds().stdout.contains("order 4"));
}

#[test]
fn an_invalid_study_is_refused_before_it_runs() {
    let folder = short_run::folder();
    folder.write("case.toml", CASE);
    for (flags, cause) in [
        ("--orders 3", "two or more"),
        ("--orders 3,2", "ascending"),
        ("--orders 2,14", "14"),
        ("--set boundary.top.type=slip --set boundary.bottom.type=slip", "no forces"),
    ] {
        solver(&folder, &format!("study channel.msh case.toml {flags}"), &[])
            .exits(BAD_INPUT)
            .says(cause);
    }
    assert!(folder.list(".", "order-2").is_empty());
}
