//! The outputs of a run. Paths are relative to the run's output folder.

use std::path::PathBuf;

use solver_core::element::{PerShape, Rule};
use solver_core::error::Origin;
use solver_core::expression::Expression;
use solver_core::observe::{Area, Region};
use solver_core::problem::Precision;

use super::Pattern;

/// The summary that every run writes.
pub const SUMMARY_FILE: &str = "summary.json";
/// The report that every run writes.
pub const REPORT_FILE: &str = "report.html";

/// All outputs of a case. Tables share a file only as datasets of an HDF5 file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outputs {
    /// Series of snapshots. There may be none.
    pub snapshots: Vec<Snapshots>,
    /// Series of time averages.
    pub averages: Vec<Averages>,
    /// Force coefficients of sets of boundaries. Every no-slip wall is in at least one set.
    pub forces: Vec<Forces>,
    /// Forces as PyFR's `fluidforce` plugin computes them.
    pub pyfr_forces: Vec<PyfrForces>,
    /// Time histories at probe points.
    pub probes: Vec<Probes>,
    /// Tables with one row per inner iteration, like PyFR's `pseudostats`. Their `every` is 1.
    pub iterations: Vec<Table>,
    /// Norms of the right-hand side.
    pub residuals: Vec<Residuals>,
    /// Integrals over the domain.
    pub integrals: Vec<Integrals>,
    /// Pressure and friction coefficients along walls, at the end of the run.
    pub distributions: Vec<Distribution>,
    /// Samples along lines, at the end of the run.
    pub lines: Vec<Line>,
    /// The history of the flow rate through each boundary.
    pub flow_rates: Option<Table>,
    /// The history of each boundary's flow rate, pressure and scalars, and whether the case asks for it. If not,
    /// only a case with [`super::Case::main_numbers`] gets it.
    pub boundary_values: Option<(Table, bool)>,
    /// The path of a moving body, and the loads on it.
    pub motion: Option<Table>,
    /// Errors against an exact solution.
    pub errors: Option<Errors>,
}

/// A file to which the run appends rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The place in the case that asks for the table.
    pub origin: Origin,
    /// The file, with its extension.
    pub file: PathBuf,
    /// The number of time steps from one row to the next, at least 1.
    pub every: u64,
    /// Whether a CSV file starts with the names of its columns.
    pub header: bool,
    /// If given, `file` is HDF5 and this is its dataset. Only for PyFR's forces and for probes.
    pub dataset: Option<String>,
}

/// A series of field files, named by their number or their time.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// The place in the case that asks for the series.
    pub origin: Origin,
    /// The name of the series in the case.
    pub name: String,
    /// The time from one file to the next. If `None`, only the final state is written.
    pub interval: Option<f64>,
    /// The folder of the files, which may not exist yet.
    pub folder: PathBuf,
    /// The file names without the extension; it may use [`Pattern::FILE_FIELDS`].
    pub stem: Pattern,
    /// The elements that the files hold; `None` is the whole mesh.
    pub region: Option<Region>,
    /// Whether a VTU file is written beside each file.
    pub vtu: bool,
    /// The command that runs after each file is written.
    pub command: Option<Command>,
}

impl Series {
    /// Whether there is an interval, and it is a multiple of `step`.
    pub(super) fn is_multiple_of_step(&self, step: f64) -> bool {
        const ROUND_OFF: f64 = 1e-9;
        let is_integer = |steps: f64| (steps - steps.round()).abs() <= ROUND_OFF * steps;
        self.interval.is_some_and(|interval| is_integer(interval / step))
    }
}

/// A program that is run, without a shell, on each file of a series.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// The program and then its arguments, which may use [`Pattern::COMMAND_FIELDS`].
    pub words: Vec<Pattern>,
    /// Whether the run waits for the program, and stops if the program fails.
    pub blocking: bool,
}

/// Snapshots of the state, from the start of a run to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshots {
    /// The series of files.
    pub series: Series,
    /// Whether the files hold the variables' gradients too.
    pub gradients: bool,
}

/// An expression with the name of its column or field.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedExpression {
    /// The name, without the prefix (`int-`, `avg-`, `fun-avg-`) that files give it.
    pub name: String,
    /// The expression.
    pub expression: Expression,
}

/// Averages over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Averages {
    /// The series of files. Its interval counts from `start`.
    pub series: Series,
    /// The number of time steps from one sample to the next, at least 1.
    pub every: u64,
    /// When averaging begins; not before the start of the run.
    pub start: f64,
    /// Whether each file covers all time since `start`, in place of the last interval.
    pub continuous: bool,
    /// At least one expression to average, in [`solver_core::problem::Problem::observed_variables`].
    pub means: Vec<NamedExpression>,
    /// Functions whose arguments are the `means`.
    pub functions: Vec<NamedExpression>,
    /// Whether the files hold standard deviations too.
    pub deviations: bool,
    /// The floating-point precision of the files.
    pub precision: Precision,
}

/// The reference scales of force coefficients.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reference {
    /// The length.
    pub length: f64,
    /// The speed.
    pub speed: f64,
}

impl Default for Reference {
    fn default() -> Self {
        Self { length: 1.0, speed: 1.0 }
    }
}

/// Where the stress on a wall is taken from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ForceFormula {
    /// The common viscous and inviscid fluxes at the wall, which the scheme conserves.
    #[default]
    CommonFlux,
    /// The polynomials inside the elements, as in PyFR.
    Pyfr,
}

/// Drag, lift and moment coefficients of a set of boundaries.
#[derive(Clone, Debug, PartialEq)]
pub struct Forces {
    /// The key of these forces in the summary.
    pub name: String,
    /// The boundaries, spelt as in [`solver_core::problem::Boundary::name`].
    pub boundaries: Vec<String>,
    /// The reference length and speed. If `None`, both are 1, which the summary notes.
    pub reference: Option<Reference>,
    /// How the stress is computed.
    pub formula: ForceFormula,
    /// The point about which moments are taken.
    pub centre: [f64; 2],
    /// The direction of the drag, if the case gives it: see [`Forces::drag_angle`].
    pub angle: Option<f64>,
    /// The table of the time history.
    pub table: Table,
}

impl Forces {
    /// The direction of the drag, in degrees anticlockwise from x. The lift is 90° further on.
    pub fn drag_angle(&self) -> f64 {
        self.angle.unwrap_or(0.0)
    }
}

/// The force on one boundary, by PyFR's formula and in PyFR's columns.
#[derive(Clone, Debug, PartialEq)]
pub struct PyfrForces {
    /// The boundary, spelt as in [`solver_core::problem::Boundary::name`].
    pub boundary: String,
    /// The quadrature rule on each face. Validation ensures that [`Rule::on_line`] succeeds.
    pub rule: Rule,
    /// The point about which moments are taken, if they are wanted.
    pub centre: Option<[f64; 2]>,
    /// The table of the time history.
    pub table: Table,
}

/// The state at fixed points.
#[derive(Clone, Debug, PartialEq)]
pub struct Probes {
    /// The name of the probes in the case.
    pub name: String,
    /// The points.
    pub points: Points,
    /// Whether the variables' gradients are sampled too.
    pub gradients: bool,
    /// The table of the time history.
    pub table: Table,
}

/// The positions of probes.
#[derive(Clone, Debug, PartialEq)]
pub enum Points {
    /// At these positions; at least one.
    Listed(Vec<[f64; 2]>),
    /// At the point set of this name in a `.pyfrm` mesh.
    Stored(String),
}

/// The unweighted norm of the right-hand side over all solution points.
#[derive(Clone, Debug, PartialEq)]
pub struct Residuals {
    /// The p of the p-norm: positive or infinite.
    pub norm: f64,
    /// The table of the time history.
    pub table: Table,
}

/// Integrals of expressions over the domain.
#[derive(Clone, Debug, PartialEq)]
pub struct Integrals {
    /// The integrands, in [`solver_core::problem::Problem::observed_variables`]. There is at least one.
    pub integrands: Vec<NamedExpression>,
    /// If given, a p-norm replaces the integral, and this is its p: positive or infinite.
    pub norm: Option<f64>,
    /// The quadrature rules, for which [`Rule::on`] succeeds. `None` means the solution points.
    pub rules: PerShape<Option<Rule>>,
    /// The part of the plane to integrate over; `None` is the whole mesh.
    pub area: Option<Area>,
    /// The table of the time history.
    pub table: Table,
}

/// Pressure and friction coefficients along a set of boundaries.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    /// The place in the case that asks for the distribution.
    pub origin: Origin,
    /// The boundaries, spelt as in [`solver_core::problem::Boundary::name`].
    pub boundaries: Vec<String>,
    /// The reference speed, if not the flow's.
    pub speed: Option<f64>,
    /// The reference pressure.
    pub pressure: f64,
    /// The CSV file.
    pub file: PathBuf,
}

/// The state at evenly spaced points of a straight line.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The place in the case that asks for the line.
    pub origin: Origin,
    /// The first and the last point.
    pub ends: [[f64; 2]; 2],
    /// The number of points, at least 2.
    pub points: usize,
    /// Whether the variables' gradients are sampled too.
    pub gradients: bool,
    /// The CSV file.
    pub file: PathBuf,
}

/// Norms of the difference from an exact solution.
#[derive(Clone, Debug, PartialEq)]
pub struct Errors {
    /// Each variable's exact value where known, in x, y and t. At least one is known.
    pub exact: Vec<Option<Expression>>,
    /// The table of the time history.
    pub table: Table,
}

impl Outputs {
    /// The first reference values that the case gives its forces, or else this `speed` and `length`.
    pub fn reference_or(&self, speed: f64, length: f64) -> Reference {
        self.forces
            .iter()
            .find_map(|forces| forces.reference)
            .unwrap_or(Reference { speed, length })
    }
}
