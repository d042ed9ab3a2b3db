//! `solver sample` and `solver resample`, on Poiseuille flow.

use crate::short_run::{self, solver};
use crate::support::Folder;
use crate::support::status::BAD_INPUT;

/// Order 4 holds this flow exactly. Its pressure is 1000 (2 − x), and its vorticity 8y − 4.
const CASE: &str = r#"
fluid = { viscosity = 0.125, density = 1000 }
space.order = 4
time = { end = 0.2, step = 0.1 }
initial = { p = "1000*(2 - x)", u = "4*y*(1 - y)" }
boundary.inlet = { type = "inflow", u = "4*y*(1 - y)" }
boundary.outlet.type = "outflow"
boundary.bottom.type = "wall"
boundary.top.type = "wall"
output.fields-every = 0.1
"#;

fn finished() -> Folder {
    let folder = short_run::folder();
    folder.write("case.toml", CASE);
    solver(&folder, "run -b cpu channel.msh case.toml", &[]).succeeds();
    folder
}

/// Samples into a file, checks its rows against the exact flow, and returns its t, x and y.
fn sampled(folder: &Folder, line: &str) -> [Vec<f64>; 3] {
    solver(folder, &format!("sample -o a.csv {line}"), &[]).succeeds();
    let column = |name| {
        Vec::from_iter(folder.column("a.csv", name).iter().map(|cell| cell.parse::<f64>().unwrap()))
    };
    let [t, x, y, p, u, vorticity] = ["t", "x", "y", "p", "u", "vorticity"].map(column);
    for row in 0..x.len() {
        let errors = [
            1e-3 * p[row] - (2.0 - x[row]),
            u[row] - 4.0 * y[row] * (1.0 - y[row]),
            vorticity[row] - (8.0 * y[row] - 4.0),
        ];
        assert!(
            errors.iter().all(|error| if x[row] > 2.0 {
                error.is_nan()
            } else {
                error.abs() < 1e-7
            }),
            "{line}: {errors:?}"
        );
    }
    [t, x, y]
}

#[test]
fn points_lines_and_grids_have_the_exact_flow() {
    let folder = finished();
    let [t, x, _] =
        sampled(&folder, "--point 1,0.3 --point 3,0 fields-0002.pyfrs fields-0001.pyfrs");
    assert_eq!((t, x), (vec![0.1, 0.1, 0.2, 0.2], vec![1.0, 3.0, 1.0, 3.0]));
    let [_, x, y] = sampled(&folder, "--grid all -n 3,2 fields-0002.pyfrs");
    assert_eq!((x, y), (vec![0.0, 1.0, 2.0, 0.0, 1.0, 2.0], vec![0.0, 0.0, 0.0, 1.0, 1.0, 1.0]));
    assert_eq!(sampled(&folder, "--line 0,0,2.4,1 fields-0002.pyfrs")[0].len(), 201);
    assert_eq!(folder.column("a.csv", "s")[200], "2.6");
    folder.write("points.csv", "\u{feff}x;y\r\n1,5;0,25\r\n0,5;0,75\r\n");
    assert_eq!(sampled(&folder, "--points points.csv fields-0002.pyfrs")[1], [1.5, 0.5]);
    let outcome =
        solver(&folder, "sample --point 1,0.5 --point -1,0 -f speed fields-0002.pyfrs", &[]);
    outcome.succeeds().prints("t,x,y,speed\n").prints("0.2,-1.0,0.0,nan\n").says("1 point outside");
}

#[test]
fn bad_arguments_are_named_and_lose_no_file() {
    let folder = finished();
    folder.write("points.csv", "1,0.5,0\n");
    folder.write("turned.csv", "Y,X\n0.5,1\n");
    for (line, cause) in [
        ("", "--point"),
        ("--point 1,0,5", "2 numbers"),
        ("--point 1000,500", "no point lies"),
        ("--point 1,0.5 -f w", "p, u, v, speed, vorticity"),
        ("--points points.csv", "points.csv:1"),
        ("--points points.csv -o points.csv", "would replace it"),
        ("--points turned.csv", "y before x"),
        ("--grid all -n 100000", "10000000000 points"),
        ("--line 0,0,1,1 -n 3,3", "too many numbers"),
        ("--point 1,0.5 -o fields-0001.pyfrs", "not replaced"),
    ] {
        solver(&folder, &format!("sample {line} fields-0002.pyfrs"), &[])
            .exits(BAD_INPUT)
            .says(cause);
    }
}

#[test]
fn a_resampled_snapshot_keeps_its_flow_and_its_time_through_a_restart() {
    let folder = finished();
    folder.write("outline.toml", format!("{CASE}geometry.domain = {{ box = [[0, 0], [2, 1]], left = 'inlet', right = 'outlet', top = 'top', bottom = 'bottom' }}"));
    folder.write(
        "fine.toml",
        CASE.replace("order = 4", "order = 5").replace("end = 0.2", "end = 0.4"),
    );
    for line in [
        "mesh outline.toml fine.msh",
        "import fine.msh fine.pyfrm",
        "resample -i idw --iopt n:4 -P 1 channel.pyfrm fields-0002.pyfrs fine.pyfrm fine.toml fine.pyfrs",
        "restart -b cpu -o fine fine.pyfrm fine.pyfrs",
    ] {
        solver(&folder, line, &[]).succeeds();
    }
    assert_eq!(sampled(&folder, "--grid all -n 9 fine.pyfrs")[0][0], 0.2);
    assert_eq!(folder.column("fine/forces-top.csv", "t"), ["0.3", "0.4"]);
    let other_units =
        "resample --set mesh.scale=10 channel.pyfrm fields-0002.pyfrs fine.msh fine.toml b.pyfrs";
    solver(&folder, other_units, &[]).succeeds().says("lie outside");
    solver(&folder, "sample --point 10,5 b.pyfrs", &[]).succeeds();
}
