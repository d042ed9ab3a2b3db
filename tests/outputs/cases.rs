//! Small meshes and cases, and readers of a run's files.
#![allow(dead_code, reason = "each test target uses only a part of this module")]

use std::fmt::Write;

use crate::support::{Folder, Outcome};

/// Poiseuille flow in [`channel`]: u = 4y(1 − y) and p = 0.8(2 − x), which order 4 represents
/// exactly, with its fluxes.
pub const POISEUILLE: &str = r#"
[fluid]
viscosity = 0.1
[space]
order = 4
[time]
end = 0.3
step = 0.1
[initial]
p = "0.8*(2 - x)"
u = "4*y*(1 - y)"
[boundary.inlet]
type = "inflow"
u = "4*y*(1 - y)"
[boundary.outlet]
type = "outflow"
[boundary.bottom]
type = "wall"
[boundary.Top]
type = "wall"
"#;

/// A PyFR case in [`channel`], with steps of 0.1 to t = 1, followed by more `sections`.
pub fn ini(sections: &str) -> String {
    format!(
        "[constants]\nnu = 0.1\nac-zeta = 4\n\
         [solver]\nsystem = ac-navier-stokes\norder = 2\n\
         [solver-time-integrator]\nformulation = dual\nscheme = sdirk33\ncontroller = none\n\
         pseudo-scheme = rk45\npseudo-controller = local-pi\natol = 1e-3\npseudo-dt = 0.002\n\
         tend = 1\ndt = 0.1\npseudo-niters-min = 2\npseudo-niters-max = 3\n\
         pseudo-resid-tol = 1e-9\n\
         [solver-interfaces]\nriemann-solver = rusanov\nldg-beta = 0.5\nldg-tau = 0.1\n\
         [solver-interfaces-line]\nflux-pts = gauss-legendre\n\
         [solver-elements-tri]\nsoln-pts = williams-shunn\n\
         [solver-elements-quad]\nsoln-pts = gauss-legendre\n\
         [soln-ics]\np = 0.8*(2 - x)\nu = 4*y*(1 - y)\nv = 0\n\
         [soln-bcs-inlet]\ntype = ac-in-fv\nu = 4*y*(1 - y)\nv = 0\n\
         [soln-bcs-outlet]\ntype = ac-out-fp\np = 0\n\
         [soln-bcs-bottom]\ntype = no-slp-wall\n\
         [soln-bcs-top]\ntype = no-slp-wall\n{sections}"
    )
}

/// A flow in [`channel`] that keeps changing, with every output that a restart must continue.
pub const PULSATING: &str = r#"
[fluid]
viscosity = 0.05
[space]
order = 2
[time]
end = 1.2
step = 0.05
[inner]
method = "pseudo-time"
[pseudo-time]
max-iterations = 2
[boundary.inlet]
type = "inflow"
u = "4*y*(1 - y)*(1 + 0.5*sin(8*pi*t))"
[boundary.outlet]
type = "outflow"
[boundary.bottom]
type = "wall"
[boundary.top]
type = "wall"
[output]
fields-every = 0.35
[probes.text]
points = [[0.4, 0.3], [1.7, 0.8]]
every-steps = 3
[probes.binary]
points = [[0.4, 0.3], [1.7, 0.8]]
dataset = "probes"
[iterations.all]
[flow-rates]
[lines.across]
from = [1, 0]
to = [1, 1]
[averages.mean]
start = 0.1
every = 0.5
every-steps = 3
deviations = true
precision = "double"
means = { u = "u", shear = "grad_u_y" }
"#;

/// [`PULSATING`] with the default solver, and adaptive time steps.
pub fn adaptive() -> String {
    let solver =
        "step = 0.05\n[inner]\nmethod = \"pseudo-time\"\n[pseudo-time]\nmax-iterations = 2\n";
    assert!(PULSATING.contains(solver));
    PULSATING.replace(solver, "")
}

/// A folder with `case` and the mesh `channel.msh`: [0, 2] × [0, 1], in 4 × 2 cells.
pub fn channel(name: &str, case: &str) -> Folder {
    let folder = Folder::new();
    let sides = ["bottom", "Top", "inlet", "outlet"];
    folder.write("channel.msh", grid([4, 2], &sides, |a, b| [2.0 * a, b]));
    folder.write(name, case);
    folder
}

/// Runs `case` in a folder from [`channel`], on the CPU.
pub fn run(folder: &Folder, case: &str, flags: &[&str]) -> Outcome {
    folder.solver([&["run", "-b", "cpu", "--threads", "1", "channel.msh", case], flags].concat())
}

/// A Gmsh file of quadratic elements, which `map` takes from (a, b) in the unit square to (x, y).
/// Every other column is of triangles. The `sides` name b = 0, b = 1, a = 0 and a = 1; with only
/// two names, the mesh closes into a ring along a.
pub fn grid(cells: [usize; 2], sides: &[&str], map: impl Fn(f64, f64) -> [f64; 2]) -> String {
    let [last_i, last_j] = cells.map(|count| 2 * count);
    let row_length = last_i + usize::from(sides.len() == 4);
    let mut elements = Vec::new();
    // Gmsh's element types, and the tag of the fluid's physical group.
    const LINE3: u8 = 8;
    const TRIANGLE6: u8 = 9;
    const QUAD9: u8 = 10;
    const FLUID: usize = 9;
    let mut add = |kind: u8, group: usize, nodes: &[[usize; 2]]| {
        let nodes: String = nodes
            .iter()
            .map(|[i, j]| format!(" {}", 1 + j * row_length + i % row_length))
            .collect();
        elements.push(format!("{} {kind} 2 {group} {group}{nodes}\n", elements.len() + 1));
    };
    for (i, j) in (0..last_i).step_by(2).flat_map(|i| (0..last_j).step_by(2).map(move |j| (i, j))) {
        // The cell's 3 × 3 nodes are numbered row by row.
        let at = |node: usize| [i + node % 3, j + node / 3];
        if i % 4 == 0 {
            add(QUAD9, FLUID, &[0, 2, 8, 6, 1, 5, 7, 3, 4].map(at));
        } else {
            add(TRIANGLE6, FLUID, &[0, 2, 8, 1, 5, 4].map(at));
            add(TRIANGLE6, FLUID, &[0, 8, 6, 4, 7, 3].map(at));
        }
        let is_outer = [j == 0, j + 2 == last_j, i == 0, i + 2 == last_i];
        let edges = [[0, 2, 1], [6, 8, 7], [0, 6, 3], [2, 8, 5]];
        for side in (0..sides.len()).filter(|&side| is_outer[side]) {
            add(LINE3, side + 1, &edges[side].map(at));
        }
    }
    let mut text =
        format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n{}\n", sides.len() + 1);
    (1..).zip(sides).for_each(|(tag, name)| writeln!(text, "1 {tag} \"{name}\"").unwrap());
    writeln!(text, "2 {FLUID} \"fluid\"\n$EndPhysicalNames\n$Nodes\n{}", row_length * (last_j + 1))
        .unwrap();
    for node in 0..row_length * (last_j + 1) {
        let [x, y] = map(
            (node % row_length) as f64 / last_i as f64,
            (node / row_length) as f64 / last_j as f64,
        );
        writeln!(text, "{} {x} {y} 0", node + 1).unwrap();
    }
    format!("{text}$EndNodes\n$Elements\n{}\n{}$EndElements\n", elements.len(), elements.concat())
}

/// The number of columns of a probe's table that come before its values: t, x and y.
pub const PROBE_LABELS: usize = 3;

/// The header of a CSV file, and its rows.
pub fn table(folder: &Folder, name: &str) -> (String, Vec<Vec<f64>>) {
    let text = folder.read(name);
    let (header, rows) = text.split_once('\n').unwrap();
    let row = |line: &str| line.split(',').map(|entry| entry.parse().unwrap()).collect();
    (header.to_owned(), rows.lines().map(row).collect())
}

/// The first column of a CSV file, as text.
pub fn times(folder: &Folder, name: &str) -> Vec<String> {
    folder.read(name).lines().skip(1).map(|row| row.split(',').next().unwrap().to_owned()).collect()
}

/// A dataset of an HDF5 file.
pub fn dataset(folder: &Folder, file: &str, name: &str) -> ndarray::ArrayD<f64> {
    hdf5(folder, file).dataset(name).unwrap().read_dyn().unwrap()
}

/// The `stats` of a snapshot.
pub fn stats(folder: &Folder, file: &str) -> String {
    let stats = hdf5(folder, file).dataset("stats").unwrap();
    stats.read_scalar::<hdf5::types::FixedAscii<4096>>().unwrap().to_string()
}

/// An HDF5 file, without a lock that another test's child process could inherit.
pub fn hdf5(folder: &Folder, file: &str) -> hdf5::File {
    let opened =
        hdf5::File::with_options().with_fapl(|a| a.file_locking(false)).open(folder.path(file));
    opened.unwrap_or_else(|error| panic!("{file}: {error}"))
}

/// Asserts that each number is within `tolerance` of the `expected` one.
#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && found.len() == expected.len(), "{found:?}\nis not\n{expected:?}");
}

/// Asserts that two runs of [`PULSATING`] wrote the same results, bit for bit.
#[track_caller]
pub fn assert_same_results(found: &Folder, expected: &Folder) {
    for suffix in [".csv", ".pvd", ".vtu"] {
        assert_eq!(found.list(".", suffix), expected.list(".", suffix));
        for name in expected.list(".", suffix) {
            let [found, expected] =
                [found, expected].map(|run| std::fs::read(run.path(&name)).unwrap());
            assert!(found == expected, "{name} differs");
        }
    }
    let mut datasets = vec![("probes-binary.h5".to_owned(), ["probes", "probes_t"])];
    for name in expected.list(".", ".pyfrs").into_iter().filter(|name| !name.starts_with("check")) {
        let is_mean = name.starts_with("mean");
        let (soln, tavg) = (["soln/p2-tri", "soln/p2-quad"], ["tavg/p2-tri", "tavg/p2-quad"]);
        datasets.push((name, if is_mean { tavg } else { soln }));
    }
    for (file, names) in &datasets {
        for name in names {
            assert!(dataset(found, file, name) == dataset(expected, file, name), "{file}: {name}");
        }
    }
    for key in ["status", "steps", "time", "forces", "flow_rates"] {
        assert_eq!(found.json("summary.json")[key], expected.json("summary.json")[key], "{key}");
    }
}
