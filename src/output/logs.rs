//! The tables that gain rows as the run goes on: what each measures, and its columns.

use solver_core::element::PerShape;
use solver_core::error::{BackendError, InputError};
use solver_core::flow::{Flow, Iteration};
use solver_core::observe::{
    ErrorMeter, FlowMeter, ForceMeter, IntegralMeter, find_boundary, residual_norms,
};
use solver_io::case::{self, Outputs, Table};
use solver_io::table::{Cell, Hdf5Table, Storage, TableFile};

use super::folder::Folder;
use super::forces::{self, ForceRecord};
use super::samples::{Finder, Samples};
use super::{NAMES, boundary_names, names};

/// What is known of a step besides the state at its end.
pub struct Step<'a> {
    /// The time at its start.
    pub start: f64,
    /// Its inner iterations.
    pub iterations: &'a [Iteration],
    /// The inner iterations of all steps before it.
    pub iterations_before: u64,
    /// The force coefficients, in the order of the case.
    pub forces: &'a [ForceRecord],
}

/// The steps for which a table has rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    /// The initial state, and the end of a step.
    FromStart,
    /// The end of a step: the initial state is no solution, so this means nothing there.
    AfterSteps,
    /// The course of a step, under the time of its start.
    DuringSteps,
}

type Measure = Box<dyn Fn(&mut Flow, &Step) -> Result<Vec<Cell>, BackendError>>;

/// A table and its source.
pub struct Log {
    pub file: TableFile,
    pub rows: Rows,
    every: u64,
    measure: Measure,
}

impl Log {
    /// Adds the rows of the flow's present state, if they are due.
    pub fn record(&mut self, flow: &mut Flow, step: &Step) -> Result<(), BackendError> {
        let steps = flow.steps();
        if steps.is_multiple_of(self.every) && (steps > 0 || self.rows == Rows::FromStart) {
            self.file.extend((self.measure)(flow, step)?);
        }
        Ok(())
    }
}

/// A table's contents, apart from its file.
struct Contents {
    columns: Vec<String>,
    /// The points, if it has a row for each.
    points: Option<Vec<[f64; 2]>>,
    rows: Rows,
    measure: Measure,
}

/// Sets up all the tables of a case, and touches no file.
pub fn plan(
    outputs: &Outputs,
    flow: &Flow,
    finder: &Finder,
    folder: &Folder,
) -> Result<Vec<Log>, InputError> {
    let mut logs = Vec::new();
    let mut add = |table: &Table, Contents { columns, points, rows, measure }| {
        let storage = match table.dataset.clone() {
            Some(name) => Storage::Hdf5(Hdf5Table { name, points }),
            None => Storage::Csv { header: table.header },
        };
        let file = TableFile::new(folder.path(&table.file), columns, storage);
        logs.push(Log { file, rows, every: table.every, measure });
    };
    for (index, forces) in outputs.forces.iter().enumerate() {
        let measure = move |_: &mut Flow, step: &Step| Ok(step.forces[index].latest().to_vec());
        add(&forces.table, one_row(names(forces::COLUMNS), Rows::AfterSteps, measure));
    }
    for forces in &outputs.pyfr_forces {
        add(&forces.table, pyfr_forces(forces, flow)?);
    }
    for own in &outputs.probes {
        add(&own.table, probes(Samples::new(flow, finder.probes(own)?, own.gradients)));
    }
    for table in &outputs.iterations {
        add(table, iterations());
    }
    for &case::Residuals { norm, ref table } in &outputs.residuals {
        let measure = move |flow: &mut Flow, _: &Step| Ok(residual_norms(flow, norm)?.to_vec());
        add(table, one_row(names(NAMES), Rows::AfterSteps, measure));
    }
    for own in &outputs.integrals {
        add(&own.table, integrals(own, flow)?);
    }
    if let Some(table) = &outputs.flow_rates {
        let columns = boundary_names(flow).iter().map(|name| format!("rate_{name}")).collect();
        let meter = FlowMeter::new(flow);
        add(table, one_row(columns, Rows::AfterSteps, move |flow, _| meter.rates(flow)));
    }
    if let Some(own) = &outputs.errors {
        add(&own.table, errors(own, flow));
    }
    Ok(logs)
}

/// A row for each time: `t`, then `columns`.
fn one_row(
    columns: Vec<String>,
    rows: Rows,
    measure: impl Fn(&mut Flow, &Step) -> Result<Vec<f64>, BackendError> + 'static,
) -> Contents {
    let measure: Measure = Box::new(move |flow, step| {
        Ok([flow.time()].into_iter().chain(measure(flow, step)?).map(Cell::Number).collect())
    });
    Contents { columns: [names(["t"]), columns].concat(), points: None, rows, measure }
}

fn pyfr_forces(forces: &case::PyfrForces, flow: &Flow) -> Result<Contents, InputError> {
    let boundary = find_boundary(flow.mesh(), &forces.boundary, &forces.table.origin)?;
    let rule = forces.rule.on_line().expect("the case has checked its rules");
    let (gauge, centre) = (ForceMeter::from_interior(flow, &[boundary], &rule), forces.centre);
    let parts = if flow.problem().viscosity > 0.0 { 2 } else { 1 };
    let components = if centre.is_some() { 3 } else { 2 };
    let columns = [["px", "py", "mpz"], ["vx", "vy", "mvz"]];
    let columns = names(columns[..parts].iter().flat_map(|part| &part[..components]).copied());
    Ok(one_row(columns, Rows::FromStart, move |flow, _| {
        let load = gauge.load(flow, centre.unwrap_or_default())?;
        let load = [load.pressure, load.viscous];
        Ok(load[..parts].iter().flat_map(|part| &part[..components]).copied().collect())
    }))
}

fn probes(samples: Samples) -> Contents {
    let (columns, points) = (samples.columns("t"), Some(samples.positions.clone()));
    let measure: Measure = Box::new(move |flow, _| {
        let time = flow.time();
        samples.rows(flow, |_| time)
    });
    Contents { columns, points, rows: Rows::FromStart, measure }
}

fn iterations() -> Contents {
    let measure: Measure = Box::new(|_, step| {
        let row = |(iteration, count): (&Iteration, u64)| {
            let residual = iteration.residual.map_or([Cell::Missing; 3], |r| r.map(Cell::Number));
            let number = Cell::Count(iteration.number as u64);
            [[Cell::Count(count), Cell::Number(step.start), number], residual]
        };
        Ok(step
            .iterations
            .iter()
            .zip(step.iterations_before + 1..)
            .flat_map(row)
            .flatten()
            .collect())
    });
    let columns = names(["n", "t", "i"].into_iter().chain(NAMES));
    Contents { columns, points: None, rows: Rows::DuringSteps, measure }
}

fn integrals(integrals: &case::Integrals, flow: &Flow) -> Result<Contents, InputError> {
    let named = integrals.integrands.iter();
    let (columns, integrands) =
        named.map(|own| (format!("int-{}", own.name), own.expression.clone())).unzip();
    let rules = PerShape::from_fn(|shape| integrals.rules[shape].and_then(|rule| rule.on(shape)));
    let integrator = IntegralMeter::new(flow, integrands, &rules, integrals.area.as_ref());
    if integrator.is_empty() {
        let remedy = "move or widen the region, so that it covers a part of the mesh";
        return Err(integrals.table.origin.refuse("the region holds no quadrature point", remedy));
    }
    let norm = integrals.norm;
    Ok(one_row(columns, Rows::FromStart, move |flow, _| integrator.measure(flow, norm)))
}

fn errors(errors: &case::Errors, flow: &Flow) -> Contents {
    let known = NAMES.iter().zip(&errors.exact).filter(|(_, exact)| exact.is_some());
    let columns = known.flat_map(|(name, _)| [format!("{name}_l2"), format!("{name}_max")]);
    let meter = ErrorMeter::new(flow, errors.exact.clone());
    one_row(columns.collect(), Rows::FromStart, move |flow, _| {
        Ok(meter.measure(flow)?.iter().flatten().flat_map(|error| [error.l2, error.max]).collect())
    })
}
