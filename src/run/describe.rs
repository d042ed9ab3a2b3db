//! The descriptions of a mesh and a case that a run and `solver check` print.

use std::path::Path;

use solver_core::element::Shape;
use solver_core::error::InputError;
use solver_core::mesh::Mesh;
use solver_core::problem::{InnerMethod, LinearSolver, Problem, Scales, StatedScales};
use solver_io::case::{Case, LINEAR_SOLVERS, PRECISIONS, Passage, Reference, name_of};
use solver_io::mesh::{MeshFile, MeshOptions, read_mesh, read_mesh_for};

use crate::console::{self, count};

/// Reads a mesh without a case, and prints the warnings about the mesh.
pub fn load_mesh(path: &Path, options: &MeshOptions) -> Result<MeshFile, InputError> {
    read_mesh(path, options).inspect(|file| file.warnings.iter().for_each(console::warning))
}

/// Reads the mesh of `case`, fits the case to it, and prints the warnings about both.
pub fn read_mesh_of(case: &Case, path: &Path) -> Result<(MeshFile, Case), InputError> {
    let file = read_mesh_for(path, case)?;
    let (case, warnings) = case.fitted_to(&file.mesh);
    file.warnings.iter().chain(&warnings).for_each(console::warning);
    Ok((file, case))
}

/// The number of elements of each shape.
pub fn elements(mesh: &Mesh) -> String {
    let shapes = [(Shape::Triangle, "triangle"), (Shape::Quadrilateral, "quadrilateral")];
    let numbers = shapes.map(|(shape, name)| (mesh.elements_of(shape).len(), name));
    let present = numbers.into_iter().filter(|(number, _)| *number > 0);
    present.map(|(number, name)| count(number, name)).collect::<Vec<_>>().join(" and ")
}

/// The order, the precision and the inner solver.
pub fn method(problem: &Problem, linear_solver: Option<LinearSolver>) -> String {
    let precision = name_of(PRECISIONS, problem.precision);
    let inner = match problem.inner.method {
        _ if problem.is_steady() => "steady by Newton's method",
        InnerMethod::Converged => "converged inner solver",
        InnerMethod::PseudoTime => "pseudo-time inner solver",
    };
    let linear = linear_solver
        .map_or(String::new(), |solver| format!(" ({})", name_of(LINEAR_SOLVERS, solver)));
    format!("order {}, {precision} precision, {inner}{linear}", problem.space.order)
}

/// `number` to four digits, with an exponent if it is very large or small.
pub fn four_digits(number: f64) -> String {
    let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    if (1e-5..1e9).contains(&rounded) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// The reference speed and length, and their Reynolds number, or that of the inlet of a `passage`.
pub fn scales(
    &Scales { speed, length, .. }: &Scales,
    case: &Case,
    passage: Option<&Passage>,
) -> String {
    let viscosity = case.problem.viscosity;
    let reynolds = match passage.filter(|passage| passage.supply.is_some()) {
        _ if viscosity == 0.0 => "inviscid".into(),
        Some(passage) if case.problem.scales == StatedScales::default() => {
            let Reference { speed, length } = case.described_scales(Some(passage), [speed, length]);
            let [number, speed, width] =
                [speed * length / viscosity, speed, length].map(four_digits);
            format!(
                "Re {number} from the mean speed {speed} and the width {width} of `{}`",
                passage.openings[0]
            )
        }
        _ => format!("Re {}", four_digits(speed * length / viscosity)),
    };
    format!("speed {}, length {}, {reynolds}", four_digits(speed), four_digits(length))
}
