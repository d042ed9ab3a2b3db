//! A source has the values that the host gives its formulas, on each backend.

use std::sync::Arc;

use solver_core::equations::Equations;
use solver_core::expression::Expression;
use solver_core::mesh::{Grid, Sides, Tiling};
use solver_core::problem::{Precision, Problem, Scales};
use solver_core::variables::NVARS;

use crate::flows::{self, Hardware};

const CELLS: usize = 16;

/// Each unit cell has one point. A uniform state has no flux, so the residual is the source.
const CASE: &str = r#"
fluid.viscosity = 0
space.order = 0
scales.speed = 1
time.end = 1
"#;

/// A formula in `axis` that takes zeros, numbers, infinities and NaNs of each sign from cell to cell.
fn awkward(axis: &str) -> String {
    let by_cell = |values: [f64; CELLS / 2]| {
        let term = |(k, value)| format!("{value}*max(0, 1 - abs(floor({axis}/2) - {k}))");
        values.into_iter().enumerate().map(term).collect::<Vec<_>>().join(" + ")
    };
    let numerator = by_cell([0.0, 0.375, 0.5, 1.0, 2.5, 8.0, 1.0, 0.0]);
    let denominator = by_cell([1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0]);
    format!("copysign(({numerator})/({denominator}), {axis} % 2 - 1)")
}

fn problem(source: &[String], precision: Precision) -> Problem {
    let keys = ["p", "u", "v"].iter().zip(source);
    let changes: Vec<_> = keys.map(|(key, text)| format!("source.{key}='{text}'")).collect();
    let changes: Vec<_> = changes.iter().map(String::as_str).collect();
    Problem { precision, ..flows::problem(CASE, &changes) }
}

/// Compares the residual of the uniform `state` with the source, at each of `times` in turn.
fn assert_source_matches(
    hardware: Hardware,
    problem: &Problem,
    state: [f64; NVARS],
    times: &[f64],
    labels: &[String],
) {
    let (cells, sides) = ([CELLS; 2], [Sides::Periodic; 2]);
    let grid = Grid { cells, tiling: Tiling::Quadrilaterals, geometry_order: 1, sides };
    let mesh = Arc::new(grid.mesh(|at| at.map(|x| x * CELLS as f64)).unwrap());
    let parameters = Scales::new(&mesh, problem).parameters(0.0);
    let backend = hardware.open(problem.precision);
    let (mut equations, mut device) =
        Equations::new(mesh.clone(), problem, parameters, backend).unwrap();
    let (field, result) = (device.state().unwrap(), device.scratch);
    let mut q = device.read(field.values).unwrap();
    q.values_mut().as_chunks_mut().0.fill(state);
    device.write_state(field, &q).unwrap();

    let tolerance = 1000.0 * problem.precision.epsilon();
    for &time in times {
        equations.residual(&mut device, field, time, result).unwrap();
        let residual = device.read(result).unwrap();
        for element in 0..mesh.elements().len() {
            let ([x, y], [p, u, v]) = (mesh.centre(element), state);
            let formulas = problem.source.iter().flatten().zip(labels);
            for ((formula, label), &found) in formulas.zip(residual.element(element)) {
                let expected = formula.evaluate(&[x, y, time, p, u, v]);
                let is_close = (found - expected).abs() / (1.0 + expected.abs()) < tolerance;
                let is_same = is_close || format!("{found}") == format!("{expected}");
                assert!(is_same, "{label} at ({x}, {y}), t = {time}, is {found}, not {expected}");
            }
        }
    }
}

fn each_operation_has_the_values_of_the_host(hardware: Hardware) {
    let with_arguments = |formula: &Expression| {
        let [x, y] = ["x", "y"].map(awkward);
        formula.to_text(&[&x, &y])
    };
    for operations in Expression::each_operation().chunks(NVARS) {
        let (labels, source): (Vec<_>, Vec<_>) =
            operations.iter().map(|(text, f)| (text.clone(), with_arguments(f))).unzip();
        let problem = problem(&source, Precision::Double);
        assert_source_matches(hardware, &problem, [0.0; NVARS], &[0.0], &labels);
    }
}

fn stored_parts_follow_the_time(hardware: Hardware) {
    let source = [
        "-(1 - tanh(t - 1))*((p - 2)*(1 + tanh(x - 8)) + (p - 2)*y) + u/(1 + x)",
        "max(0, sqrt(x - 8*t))*(1 - u) - 3*v + t",
        "min(log(u - y/8), x) - (1 + tanh(x - 8))*cos(t)*v*hypot(u, v) + t*p*p",
    ]
    .map(String::from);
    for precision in [Precision::Double, Precision::Single] {
        let (problem, times) = (problem(&source, precision), [0.5, 1.0, 1.0, 0.5]);
        assert_source_matches(hardware, &problem, [0.3, 1.2, -0.7], &times, &source);
    }
}

on_every_backend!(each_operation_has_the_values_of_the_host, stored_parts_follow_the_time);
