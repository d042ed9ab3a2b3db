//! Time histories: the tables to which a run appends rows, and the quantities in each.

use solver_core::element::PerShape;
use solver_core::flow::{Flow, Iteration};
use solver_core::observe::{
    ErrorMeter, FlowMeter, ForceMeter, IntegralMeter, find_boundary, residual_norms,
};
use solver_core::variables::{NAMES, NVARS};
use solver_io::case::{self, Table};
use solver_io::table::{Cell, Hdf5Table, KeptRows, Rows, Storage, TableFile};

use super::forces::{COLUMNS, ForceRecord};
use super::samples::{PointFinder, PointSampler};
use super::{EarlierRun, GaugeRecord, OutputState, Reading, boundary_names, strings};
use crate::console;
use crate::failure::{Result, cannot_write};
use crate::folder::Folder;
use crate::job::Job;

/// The data of a step that the tables need, besides the state at its end.
pub struct StepData<'a> {
    pub start_time: f64,
    pub iterations: &'a [Iteration],
    /// The number of inner iterations in all earlier steps.
    pub iterations_before: u64,
    /// In the order of the case's `outputs.forces`.
    pub forces: &'a [ForceRecord],
    /// The last measurement of the gauges.
    pub gauges: &'a [Reading],
}

/// The times for which a table has rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowTimes {
    /// The initial state, and the end of each step.
    FromStart,
    /// Only the end of each step: the quantity is undefined in the initial state.
    AfterSteps,
    /// Each inner iteration, labelled with the start time of its step.
    DuringSteps,
}

type Measure = Box<dyn Fn(&mut Flow, &StepData) -> Result<Vec<Cell>>>;

pub struct HistoryTable {
    pub file: TableFile,
    pub times: RowTimes,
    spec: Table,
    measure: Measure,
}

impl HistoryTable {
    /// Adds the rows for the flow's current state, if they are due.
    pub fn record(&mut self, flow: &mut Flow, step: &StepData) -> Result<()> {
        let steps = flow.steps();
        let has_rows = steps > 0 || self.times == RowTimes::FromStart;
        // A steady solve is one step, which must have its row.
        if has_rows && (steps.is_multiple_of(self.spec.every) || flow.problem().is_steady()) {
            self.add_rows(flow, step)?;
        }
        Ok(())
    }

    fn add_rows(&mut self, flow: &mut Flow, step: &StepData) -> Result<()> {
        (self.measure)(flow, step).map(|cells| self.file.extend(cells))
    }

    /// Adds the rows of a failed `step`, which a restart takes again and so does not look for.
    pub fn add_failed_step(&mut self, flow: &mut Flow, step: &StepData) -> Result<()> {
        let before = self.file.rows.clone();
        self.add_rows(flow, step).map(|()| self.file.rows = before)
    }

    /// Finds the rows of the `earlier` run that stay, up to the `flow`'s time within `tolerance`. Says
    /// if the table starts again, or has a gap.
    pub fn resume(
        &mut self,
        earlier: &EarlierRun,
        job: &Job,
        flow: &Flow,
        tolerance: f64,
    ) -> Result<KeptRows> {
        let (path, time) = (&self.file.path, flow.time());
        let name = path.display();
        // Runs of earlier releases had no table of boundary values.
        let is_new = matches!(&job.case.outputs.boundary_values, Some((table, _)) if *table == self.spec)
            && !earlier.state.contains_key(&self.key());
        if is_new || !earlier.continues(job.case, &self.spec) {
            console::note(format!(
                "{name} is new or holds other quantities, so it starts at t = {time}"
            ));
            return self.file.no_rows().map_err(cannot_write(path));
        }
        // Iteration rows with the current time belong to the next step, which is taken again.
        let is_next = self.times == RowTimes::DuringSteps && !flow.problem().is_steady();
        let last_time = if is_next { time - tolerance } else { time + tolerance };
        let written = earlier.state.get(&self.key()).and_then(|list| Rows::from_list(list));
        let kept = self.file.rows_up_to(last_time, &written.clone().unwrap_or_default());
        let kept = kept.map_err(cannot_write(path))?;
        if written.as_ref().is_some_and(|written| !kept.come_from(written)) {
            job.folder.warn_of_results(format!(
                "{name} does not hold the rows that led to {}, so it starts again at t = {time}\n  \
                 help: another run has written the file since, or it was edited or damaged",
                earlier.file.display()
            ));
            return self.file.no_rows().map_err(cannot_write(path));
        }
        let has_gap = match &written {
            Some(written) => written.count > kept.rows.count,
            // Older files do not count the rows, but an empty table is plainly too short.
            None => earlier.is_resumed && flow.steps() >= self.spec.every && kept.rows.count == 0,
        };
        self.file.rows = kept.rows.clone();
        if has_gap && !earlier.is_resumed && !path.exists() {
            console::note(format!("{name} is not here, so it starts at t = {time}"));
        } else if has_gap {
            let of_all =
                written.as_ref().map_or(String::new(), |all| format!(" of its {}", all.count));
            job.folder.warn(format!(
                "{name} has a gap: only {}{of_all} rows up to t = {time} are in it\n  help: the \
                 file was cut, deleted or edited; restart from an earlier snapshot to fill the gap",
                kept.rows.count
            ));
            // The count stays too high, so that each later part of the job repeats the warning.
            self.file.rows.count = written.map_or(0, |written| written.count);
        }
        Ok(kept)
    }

    pub fn save(&self, stored: &mut OutputState) {
        stored.insert(self.key(), self.file.rows.to_list());
    }

    fn key(&self) -> String {
        let dataset = self.spec.dataset.as_deref().unwrap_or_default();
        format!("rows of {}:{dataset}", case::normalised(&self.spec.file).display())
    }
}

/// The columns of a table, and the function that fills its rows.
struct RowSource {
    columns: Vec<String>,
    /// The probe positions, if the table has a row for each of them at each time.
    points: Option<Vec<[f64; 2]>>,
    times: RowTimes,
    measure: Measure,
}

/// Sets up all the history tables of a case without touching any file.
pub fn set_up(
    job: &Job,
    flow: &Flow,
    gauges: &GaugeRecord,
    finder: &PointFinder,
) -> Result<Vec<HistoryTable>> {
    let (outputs, mut tables) = (&job.case.outputs, Vec::new());
    let mut add = |table: &Table, RowSource { columns, points, times, measure }| {
        let storage = match table.dataset.clone() {
            Some(name) => Storage::Hdf5(Hdf5Table { name, points }),
            None => Storage::Csv { header: table.header },
        };
        let file = TableFile::new(job.folder.path(&table.file), columns, storage);
        tables.push(HistoryTable { file, times, spec: table.clone(), measure });
    };
    for (index, spec) in outputs.forces.iter().enumerate() {
        let measure = move |_: &mut Flow, step: &StepData| Ok(step.forces[index].latest.to_vec());
        add(&spec.table, one_row(strings(COLUMNS.to_vec()), RowTimes::AfterSteps, measure));
    }
    for spec in &outputs.pyfr_forces {
        add(&spec.table, pyfr_forces(spec, flow)?);
    }
    // One error lists the stray points of all sets.
    finder.all_probes(&outputs.probes)?;
    for spec in &outputs.probes {
        add(&spec.table, probes(PointSampler::new(flow, finder.probes(spec)?, spec.gradients)));
    }
    for table in &outputs.iterations {
        add(table, iterations());
    }
    for &case::Residuals { norm, ref table } in &outputs.residuals {
        let measure = move |flow: &mut Flow, _: &StepData| Ok(residual_norms(flow, norm)?.to_vec());
        add(table, one_row(strings(NAMES), RowTimes::AfterSteps, measure));
    }
    for spec in &outputs.integrals {
        add(&spec.table, integrals(spec, flow, job.folder)?);
    }
    if let Some(table) = &outputs.flow_rates {
        let columns = boundary_names(flow).iter().map(|name| format!("rate_{name}")).collect();
        let meter = FlowMeter::new(flow);
        add(table, one_row(columns, RowTimes::AfterSteps, move |flow, _| Ok(meter.rates(flow)?)));
    }
    let of_boundaries = outputs
        .boundary_values
        .iter()
        .filter(|_| gauges.shows_boundaries)
        .map(|(table, _)| (table, gauges.columns()));
    for (table, columns) in
        of_boundaries.chain(outputs.motion.iter().map(|table| (table, gauges.body_columns())))
    {
        let (columns, indices): (_, Vec<_>) = columns.into_iter().unzip();
        let measure = move |_: &mut Flow, step: &StepData| {
            Ok(indices.iter().map(|&index| step.gauges[index].value).collect())
        };
        add(table, one_row(columns, RowTimes::AfterSteps, measure));
    }
    if let Some(spec) = &outputs.errors {
        add(&spec.table, errors(spec, flow));
    }
    Ok(tables)
}

/// A table with one row for each time: `t`, then `columns`.
fn one_row(
    columns: Vec<String>,
    times: RowTimes,
    measure: impl Fn(&mut Flow, &StepData) -> Result<Vec<f64>> + 'static,
) -> RowSource {
    let measure: Measure = Box::new(move |flow, step| {
        Ok([flow.time()].into_iter().chain(measure(flow, step)?).map(Cell::Number).collect())
    });
    RowSource { columns: [strings(["t"]), columns].concat(), points: None, times, measure }
}

/// As in PyFR, an inviscid flow has no viscous columns, and moments need a centre.
fn pyfr_forces(spec: &case::PyfrForces, flow: &Flow) -> Result<RowSource> {
    let boundary = find_boundary(flow.mesh(), &spec.boundary, &spec.table.origin)?;
    let rule = spec.rule.on_line().expect("the case has checked its rules");
    let (meter, centre) = (ForceMeter::from_interior(flow, &[boundary], &rule), spec.centre);
    let parts = if flow.problem().has_viscous_terms() { 2 } else { 1 };
    let components = if centre.is_some() { 3 } else { 2 };
    let columns = [["px", "py", "mpz"], ["vx", "vy", "mvz"]];
    let columns = strings(columns[..parts].iter().flat_map(|part| &part[..components]).copied());
    Ok(one_row(columns, RowTimes::FromStart, move |flow, _| {
        let load = meter.load(flow, centre.unwrap_or_default())?;
        let load = [load.pressure, load.viscous];
        Ok(load[..parts].iter().flat_map(|part| &part[..components]).copied().collect())
    }))
}

fn probes(sampler: PointSampler) -> RowSource {
    let (columns, points) = (sampler.columns("t"), Some(sampler.positions().into()));
    let measure: Measure = Box::new(move |flow, _| {
        let time = flow.time();
        sampler.rows(flow, |_| time, true)
    });
    RowSource { columns, points, times: RowTimes::FromStart, measure }
}

/// `n` counts the iterations of the whole run, and `i` those of a stage.
fn iterations() -> RowSource {
    let measure: Measure = Box::new(|_, step| {
        let row = |(&Iteration { number, residual, .. }, n): (&Iteration, u64)| {
            let residual = residual.map_or([Cell::Missing; NVARS], |norms| norms.map(Cell::Number));
            let time = Cell::Number(step.start_time);
            [Cell::Count(n), time, Cell::Count(number as u64)].into_iter().chain(residual)
        };
        Ok(step.iterations.iter().zip(step.iterations_before + 1..).flat_map(row).collect())
    });
    let columns = strings(["n", "t", "i"].into_iter().chain(NAMES));
    RowSource { columns, points: None, times: RowTimes::DuringSteps, measure }
}

fn integrals(spec: &case::Integrals, flow: &Flow, folder: &Folder) -> Result<RowSource> {
    let columns = spec.integrands.iter().map(|item| format!("int-{}", item.name)).collect();
    let integrands = spec.integrands.iter().map(|item| item.expression.clone()).collect();
    let rules = PerShape::from_fn(|shape| spec.rules[shape].and_then(|rule| rule.on(shape)));
    let meter = IntegralMeter::new(flow, integrands, &rules, spec.area.as_ref());
    if meter.is_empty() {
        let cause = "the region holds no quadrature point";
        let remedy = "move or widen the region, so that it covers a part of the mesh";
        if !flow.problem().time.follows_pyfr {
            return Err(spec.table.origin.refuse(cause, remedy).into());
        }
        folder.warn(spec.table.origin.warn(cause, remedy));
    }
    let norm = spec.norm;
    Ok(one_row(columns, RowTimes::FromStart, move |flow, _| Ok(meter.measure(flow, norm)?)))
}

fn errors(spec: &case::Errors, flow: &Flow) -> RowSource {
    let known = flow
        .problem()
        .variable_names()
        .into_iter()
        .zip(&spec.exact)
        .filter(|(_, exact)| exact.is_some());
    let columns = known.flat_map(|(name, _)| [format!("{name}_l2"), format!("{name}_max")]);
    let meter = ErrorMeter::new(flow, spec.exact.clone());
    one_row(columns.collect(), RowTimes::FromStart, move |flow, _| {
        Ok(meter.measure(flow)?.iter().flatten().flat_map(|error| [error.l2, error.max]).collect())
    })
}
