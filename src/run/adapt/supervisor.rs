//! Follows one trial, and at its end stores its numbers and prepares the next.

use std::fs;

use solver_core::flow::{Flow, Start, StepReport};
use solver_io::case::Number;

use super::estimate::change;
use super::goals::goals;
use super::indicator::Indicator;
use super::record::{Record, Row, Store};
use super::trial::{Trial, carries_solution};
use super::verdict::{Obstacle, Plan, Verdict};
use super::{Mesher, modes};
use crate::failure::{Result, cannot_write};
use crate::folder::{Folder, write_atomically};
use crate::hardware::Hardware;
use crate::job::Job;
use crate::library::{Observer, Simulation};
use crate::output::{Accuracy, Readings, format_coefficient, label, symbol};
use crate::run::stability::{Known, Request};
use crate::run::{Solution, describe};
use crate::{console, memory};

/// Statistics cover this many periods, as earlier ones hold more of the transient.
const PERIODS: usize = 2;
/// The drift may be this share of a tolerance, or this share of the error on the mesh before.
const DRIFT_SHARE: f64 = 0.15;
const DRIFT_OVER_ERROR: f64 = 0.01;
/// A row shows at most this many numbers.
const MAX_COLUMNS: usize = 4;

#[derive(Clone, Copy)]
pub enum Outcome {
    Unfinished,
    /// The record names the next trial.
    GoesOn,
    Ended,
}

pub struct Supervisor<'a> {
    pub hardware: &'a Hardware,
    pub outcome: Outcome,
    /// Whether the trial writes the case's outputs.
    pub is_main: bool,
    /// Whether it is the loop's first, which tells of the scales.
    pub is_first: bool,
    /// The search of a trial whose numbers are those of a mode.
    pub known: Option<Known>,
    /// That of this mesh, and that of the case as given. They differ in a key whose critical value is sought.
    mesher: &'a Mesher,
    given: &'a Mesher,
    request: &'a Request,
    store: &'a Store<'a>,
    record: &'a mut Record,
    indicator: Indicator,
}

impl Observer for Option<&mut Supervisor<'_>> {
    fn after_step(&mut self, simulation: &mut Simulation, _: &StepReport) -> Result<()> {
        match self {
            Some(main) if main.is_main => main.indicator.after_step(&mut simulation.flow),
            _ => Ok(()),
        }
    }
}

impl<'a> Supervisor<'a> {
    pub(super) fn new(
        [mesher, given]: [&'a Mesher; 2],
        request: &'a Request,
        store: &'a Store,
        record: &'a mut Record,
        hardware: &'a Hardware,
    ) -> Self {
        let (outcome, is_main) = (Outcome::Unfinished, record.trial == Trial::Main);
        let is_first = record.is_at_first_trial();
        Self {
            hardware,
            outcome,
            is_main,
            is_first,
            known: None,
            mesher,
            given,
            request,
            store,
            record,
            indicator: Indicator::default(),
        }
    }

    /// Makes a run that stops once it has settled wait until its drift is well within the tolerances.
    pub fn prepare(&self, simulation: &mut Simulation) {
        if let [.., before, _] = &self.record.rows[..]
            && let Some(readings) = before.readings.get(&Trial::Main)
        {
            let limit = |(number, tolerance): (Number, Option<f64>)| {
                let error = change(&number, (before, Trial::Main), (before, Trial::LowerOrder));
                Some((
                    number,
                    (DRIFT_SHARE * tolerance?).max(DRIFT_OVER_ERROR * error.unwrap_or(0.0)),
                ))
            };
            simulation.settling.drift_limits =
                goals(self.mesher, self.request, readings).into_iter().filter_map(limit).collect();
        }
        simulation.settling.max_periods = Some(PERIODS);
    }

    /// Notes that the trial has cleared its folder of earlier results.
    pub fn started(&mut self, folder: &Folder) -> Result<()> {
        if self.is_main {
            folder.reserve(&folder.path(self.store.mesh_name()))?;
        }
        self.record.is_under_way = true;
        self.record.has_outputs |= self.is_main;
        self.store.save(self.record)
    }

    /// Returns the error bars if the loop ends with this finished trial.
    pub fn assess(&mut self, job: &Job, simulation: &mut Simulation) -> Result<Option<Accuracy>> {
        let (trial, case) = (self.record.trial, &self.mesher.case);
        let mut readings = Readings::new(simulation)?;
        let Simulation { flow, forces, gauges, .. } = simulation;
        if goals(self.mesher, self.request, &readings)
            .iter()
            .any(|(number, _)| number.measure.is_of_stability())
        {
            let known =
                modes::measure(job, flow, [self.mesher, self.given], self.record, &mut readings)?;
            (self.record.onset, self.known) = (known.1, Some(known));
        }
        let goals = goals(self.mesher, self.request, &readings);
        let row = self.record.rows.last_mut().expect("a record has a mesh");
        row.readings.insert(trial, readings);
        row.has_run_out = flow.time() >= case.problem.time.end;
        self.outcome = Outcome::GoesOn;
        if let Some(next) = trial.next(case, self.record.row()) {
            self.record.go_on_to(next);
            if carries_solution(case) {
                let solution = Solution::of_flow(flow)?;
                self.store.save_start(
                    self.record,
                    trial,
                    &job.mesh,
                    &solution,
                    &job.case.to_pyfr_config(flow.scales()),
                )?;
            }
            return Ok(None);
        }
        let rows = self.record.rows.clone();
        let verdict = Verdict { mesher: self.mesher, rows: &rows, goals: &goals };
        print_row(&verdict, rows.len() - 1)?;
        let mut limit = None;
        if let Some(plan) = verdict.plan() {
            // A flow that settles is resolved for its last state or periods, and any other for all of its run.
            let regimes = forces
                .iter()
                .map(|record| record.summary(flow).regime)
                .chain([gauges.summary(flow).regime]);
            let starts = regimes.filter_map(|regime| Some(regime.periods()?.span[0]));
            let from = if carries_solution(case) {
                starts.fold(f64::INFINITY, f64::min)
            } else {
                f64::NEG_INFINITY
            };
            limit = self.add_mesh(job, flow, &plan, from)?.err();
            if limit.is_none() {
                return Ok(None);
            }
        }
        self.outcome = Outcome::Ended;
        let warnings = verdict.warnings(limit.as_ref());
        warnings.iter().chain(&verdict.infinite_numbers()).for_each(|text| job.folder.warn(text));
        let (source, mesh_file) =
            (self.store.mesh_file(rows.len()), job.folder.path(self.store.mesh_name()));
        let bytes = fs::read(&source).map_err(cannot_write(&mesh_file))?;
        write_atomically(&mesh_file, &bytes)?;
        Ok(Some(Accuracy {
            rows: rows
                .iter()
                .enumerate()
                .map(|(index, row)| (row.triangles, verdict.estimates(index)))
                .collect(),
            is_met: warnings.is_empty(),
            caveat: verdict.caveat(),
            numbers: goals,
            mesh_file,
            first_mesh: self.store.read_mesh(1, case)?.mesh,
        }))
    }

    /// Saves the record, once the trial's files are complete, unless it was the last.
    pub fn finished(&self) -> Result<()> {
        if matches!(self.outcome, Outcome::GoesOn) { self.store.save(self.record) } else { Ok(()) }
    }

    /// Makes the next mesh for the errors since the time `from`, and carries the solution over to it.
    fn add_mesh(
        &mut self,
        job: &Job,
        flow: &mut Flow,
        plan: &Plan,
        from: f64,
    ) -> Result<Result<(), Obstacle>> {
        let errors = self.indicator.errors(flow, from)?;
        let of_modes =
            self.known.as_ref().map_or(Ok(Vec::new()), |known| modes::errors(flow, known))?;
        let moved = self.record.at_onset(self.given)?;
        let mesher @ Mesher { case, .. } = moved.as_ref().unwrap_or(self.mesher);
        let (row, raw) = match mesher.next(self.record.row(), flow, [&errors, &of_modes], plan) {
            Ok(made) => made,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let mesh = mesher.check(raw.clone())?;
        if let Some(shortage) =
            Flow::dry_run(mesh.mesh.clone(), &case.problem, Start::Initial, memory::free()?)?
                .shortage
        {
            let cause = format!("with {}, {}", describe::elements(&mesh.mesh), shortage.cause);
            return Ok(Err(Obstacle(cause, "ask for more memory, or for fewer digits")));
        }
        self.store.add_mesh(self.record, row, &raw)?;
        if carries_solution(case) {
            let solution = Solution::of_flow(flow)?.transferred(flow.mesh(), &mesh.mesh);
            self.store.save_start(
                self.record,
                Trial::Main,
                &mesh,
                &solution,
                &job.case.to_pyfr_config(flow.scales()),
            )?;
        }
        Ok(Ok(()))
    }
}

/// Prints the `rows` that are complete, as they were printed before the loop was stopped.
pub fn print_rows(mesher: &Mesher, request: &Request, rows: &[Row]) -> Result<()> {
    rows.iter().enumerate().try_for_each(|(index, row)| {
        let Some(readings) = row.readings.get(&Trial::Main) else { return Ok(()) };
        print_row(&Verdict { mesher, rows, goals: &goals(mesher, request, readings) }, index)
    })
}

fn print_row(verdict: &Verdict, index: usize) -> Result<()> {
    let mut line = format!("mesh {}: {:>5} triangles", index + 1, verdict.rows[index].triangles);
    let columns = verdict
        .goals
        .iter()
        .zip(verdict.estimates(index))
        .filter(|((_, tolerance), _)| tolerance.is_some());
    let mut place = None;
    for ((number, _), estimate) in columns.take(MAX_COLUMNS) {
        let name = if place.replace(&number.name) == Some(&number.name) {
            symbol(number.measure)
        } else {
            label(number)
        };
        let value =
            estimate.map_or("none".into(), |estimate| format_coefficient(estimate.value, 7));
        let error = estimate
            .and_then(|estimate| estimate.error)
            .map_or(String::new(), |error| format!("± {error:.1e}"));
        line += &format!("  {name} {value:>12} {error:9}");
    }
    console::result(format!("{}\n", line.trim_end()))
}
