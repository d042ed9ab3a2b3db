//! The observer that keeps a run's [`ReportData`] up to date, and writes the report at the end.
//!
//! The results do not depend on the report, so a failure to write it never stops the run.

use std::time::{Duration, Instant};

use solver_core::error::BackendError;
use solver_core::flow::{Flow, Iteration, Quantity, StepReport};
use solver_core::mesh::MeshField;
use solver_core::nodal::Elements;
use solver_io::case::{ForceFormula, REPORT_FILE, Reference};
use solver_report::report::{Convergence, Figures, Forces, ReportContents, Wall, thinned};

use super::report_data::{self, ReportData};
use super::walls::Walls;
use super::{Folder, ForceSummary, report};
use crate::console;
use crate::failure::{Failure, Status};
use crate::library::{Ending, Observer, Simulation};
use crate::run::Job;

/// The least time between two writes of the data: in seconds, and as a multiple of a write's duration.
const INTERVAL: Duration = Duration::from_secs(2);
const PAUSE: u32 = 200;

pub struct Reporter<'a> {
    job: &'a Job<'a>,
    folder: &'a Folder,
    data: ReportData,
    /// Of every step, whereas the curves in `data` are thinned.
    convergence: Convergence,
    walls: Walls,
    /// The step at which the walls were last measured.
    walls_step: u64,
    next_write: Instant,
}

impl Observer for Reporter<'_> {
    fn after_step(
        &mut self,
        simulation: &mut Simulation,
        step: &StepReport,
    ) -> Result<(), Failure> {
        let (time, flow) = (simulation.time(), &mut simulation.flow);
        let residual = |(iteration, count): (&Iteration, u32)| {
            Some([f64::from(count), iteration.residual?.into_iter().fold(0.0, f64::max)])
        };
        let Convergence { iterations, residuals, last_step } = &mut self.convergence;
        *last_step = step.iterations.iter().zip(1..).filter_map(residual).collect();
        iterations.push([time, step.iterations.len() as f64]);
        residuals.extend(last_step.last().map(|&[_, last]| [time, last]));
        // The walls are measured whenever there is a new snapshot to draw the pictures from.
        let snapshot_step = self.folder.newest_state.borrow().as_ref().map_or(0, |(step, _)| *step);
        if snapshot_step > self.walls_step {
            (self.walls_step, self.data.contents.walls) =
                (snapshot_step, self.measure_walls(flow)?);
        }
        if Instant::now() >= self.next_write {
            self.write(simulation, None);
        }
        Ok(())
    }
}

impl<'a> Reporter<'a> {
    /// Starts the report's data or, unless the run `is_fresh`, carries on the data that it finds.
    pub fn open(job: &'a Job, simulation: &Simulation, folder: &'a Folder, is_fresh: bool) -> Self {
        let earlier = if is_fresh { None } else { ReportData::read(folder.root()).ok() };
        let (mut data, flow) = (earlier.unwrap_or_default(), &simulation.flow);
        let mut convergence = std::mem::take(&mut data.contents.convergence);
        for curve in [&mut convergence.iterations, &mut convergence.residuals] {
            curve.retain(|&[time, _]| time <= flow.time());
        }
        if is_fresh || folder.has_kept_any() {
            data = ReportData::default();
            for name in [REPORT_FILE, report_data::FILE] {
                folder.clear(&folder.path(name)).unwrap_or_else(|error| folder.warn(error));
            }
        }
        let (walls, walls_step) = (Walls::new(flow, &simulation.forces), flow.steps());
        let mut reporter =
            Self { job, folder, data, convergence, walls, walls_step, next_write: Instant::now() };
        reporter.write(simulation, None);
        reporter
    }

    /// Notes how the run ended, and writes the report.
    pub fn close(
        mut self,
        simulation: &mut Simulation,
        outcome: &Result<Ending, Failure>,
    ) -> Result<(), Failure> {
        // After a failure the device may not answer, so the pictures come from a file.
        let drawn = outcome.is_ok().then(|| self.draw(&mut simulation.flow)).transpose();
        let failure = drawn.as_ref().err().map(|error| Err(error.clone().into()));
        self.write(simulation, Some(failure.as_ref().unwrap_or(outcome)));
        let figures = drawn
            .ok()
            .flatten()
            .map_or_else(|| report::figures(&self.data, self.folder.root()), Ok);
        let file = self.folder.path(REPORT_FILE);
        match report::write(&file, &self.data, figures) {
            Ok(()) => console::say(format_args!("report: {}", file.display())),
            Err(error) => self.folder.warn(error),
        }
        failure.map_or(Ok(()), |failed| failed.map(drop))
    }

    fn draw(&mut self, flow: &mut Flow) -> Result<Figures, BackendError> {
        self.data.contents.walls = self.measure_walls(flow)?;
        let values = &flow.read(Quantity::State, Elements::All)?;
        let field = MeshField { mesh: flow.mesh(), bases: flow.bases(), values };
        Ok(Figures::new(field, report::time_of(flow)))
    }

    /// The initial state is no solution, so its stresses mean nothing.
    fn measure_walls(&self, flow: &mut Flow) -> Result<Vec<Wall>, BackendError> {
        if flow.steps() == 0 { Ok(Vec::new()) } else { self.walls.measure(flow) }
    }

    fn write(&mut self, simulation: &Simulation, outcome: Option<&Result<Ending, Failure>>) {
        let (began, folder, job, flow) = (Instant::now(), self.folder, self.job, &simulation.flow);
        let status = match outcome {
            None => "Not ended (still going on, or killed)",
            Some(Ok(Ending::Finished)) => "Finished",
            Some(Ok(Ending::Stopped)) => "Stopped early",
            Some(Err(Failure { status: Status::Diverged, .. })) => "Diverged",
            Some(Err(_)) => "Failed",
        };
        let forces = simulation.forces.iter().map(|record| {
            let ForceSummary { name, latest, regime, reference: Reference { length, speed } } =
                record.summary(flow);
            let forces = Forces::new(&name, latest, record.history(), regime, [length, speed]);
            match record.wanted.formula {
                ForceFormula::CommonFlux => forces,
                ForceFormula::Pyfr => forces.with_note("The forces are by PyFR's formula."),
            }
        });
        let Convergence { iterations, residuals, last_step } = &self.convergence;
        let [iterations, residuals, last_step] =
            [iterations, residuals, last_step].map(|own| thinned(own.iter().copied()));
        let name = job.case.problem.origin.file.file_name().unwrap_or_default();
        let place = |time: f64| format!(" at t = {}, after step {}", time as f32, flow.steps());
        self.data.contents = ReportContents {
            title: name.display().to_string(),
            status: format!("{status}{}.", report::time_of(flow).map(place).unwrap_or_default()),
            error: outcome.and_then(|own| own.as_ref().err()).map(ToString::to_string),
            warnings: folder.warnings_after(simulation.warnings()),
            facts: facts(job, flow),
            forces: forces.collect(),
            walls: std::mem::take(&mut self.data.contents.walls),
            convergence: Convergence { iterations, residuals, last_step },
            case: job.case.to_toml(),
        };
        if let Some((_, file)) = &*folder.newest_state.borrow() {
            let name = file.strip_prefix(folder.path("")).unwrap_or(file);
            self.data.state = Some(name.display().to_string());
        }
        if let (Err(error), Some(_)) = (self.data.write(folder.root()), outcome) {
            folder.warn(error);
        }
        self.next_write = Instant::now() + INTERVAL.max(began.elapsed() * PAUSE);
    }
}

fn facts(job: &Job, flow: &Flow) -> Vec<(String, String)> {
    let (mesh, problem) = (flow.mesh(), flow.problem());
    let facts = [
        ("Case", problem.origin.to_string()),
        ("Mesh", format!("{}, {} elements", mesh.origin(), mesh.elements().len())),
        ("Order", problem.space.order.to_string()),
        ("Precision", format!("{:?}", problem.precision).to_lowercase()),
        ("Hardware", format!("{}: {}", job.backend, job.device)),
        ("Time since launch", format!("{:.1} s", job.options.launched.elapsed().as_secs_f64())),
        ("Residual evaluations", flow.residual_evaluations().to_string()),
        ("Version", format!("solver {}", env!("CARGO_PKG_VERSION"))),
    ];
    facts.map(|(label, text)| (label.to_owned(), text)).into()
}
