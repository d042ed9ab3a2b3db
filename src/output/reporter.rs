//! The observer that keeps a run's [`ReportData`] up to date, and writes the report at the end.
//!
//! The results do not depend on the report, so a failure to write it never stops the run.

use std::time::{Duration, Instant};

use solver_core::flow::{Flow, Iteration, Quantity, StepReport};
use solver_core::mesh::{Mesh, MeshField};
use solver_core::nodal::Elements;
use solver_io::case::{ForceFormula, PRECISIONS, REPORT_FILE, Reference, name_of};
use solver_report::report::{
    Convergence, Figures, Forces, ReportContents, Wall, decimated, reynolds_sentence,
};

use super::report_data::{self, ReportData};
use super::walls::WallMeter;
use super::{Accuracy, ForceSummary, Stability, modes, report};
use crate::failure::{Failure, Result, Status};
use crate::job::Job;
use crate::library::{Ending, Observer, Simulation};

/// The least interval between two writes of the data.
const SAVE_INTERVAL: Duration = Duration::from_secs(2);
/// The interval is also at least this many times the duration of a write.
const SAVE_COST_FACTOR: u32 = 200;

pub struct Reporter<'a> {
    job: &'a Job<'a>,
    /// The error bars of a run from an outline, once it has ended.
    pub accuracy: Option<&'a Accuracy>,
    /// The stability of a steady flow, once it has been tested.
    pub stability: Option<&'a Stability>,
    data: ReportData,
    /// The convergence of every step, whereas the curves in `data` are thinned.
    convergence: Convergence,
    walls: Vec<(String, WallMeter)>,
    /// The step at which the walls were last measured.
    walls_step: u64,
    /// The reference speed, and at the end the typical speed of the flow.
    speed: f64,
    next_save: Instant,
}

impl Observer for Reporter<'_> {
    fn after_step(&mut self, simulation: &mut Simulation, step: &StepReport) -> Result<()> {
        let (time, flow) = (simulation.time(), &mut simulation.flow);
        let residual = |(iteration, count): (&Iteration, u32)| {
            Some([f64::from(count), iteration.residual?.into_iter().fold(0.0, f64::max)])
        };
        let Convergence { iterations, residuals, last_step } = &mut self.convergence;
        *last_step = step.iterations.iter().zip(1..).filter_map(residual).collect();
        iterations.push([time, step.iterations.len() as f64]);
        residuals.extend(last_step.last().map(|&[_, residual]| [time, residual]));
        // The walls are measured whenever there is a new snapshot to draw the pictures from.
        let newest_step = self.job.folder.newest_snapshot.borrow().as_ref().map_or(0, |&(n, _)| n);
        if newest_step > self.walls_step {
            self.data.contents.walls = self.measure_walls(flow)?;
            self.walls_step = newest_step;
        }
        if Instant::now() >= self.next_save {
            self.save(simulation, None);
        }
        Ok(())
    }
}

impl<'a> Reporter<'a> {
    /// Starts new report data if the run `is_fresh`, and otherwise resumes the data in its folder.
    pub fn open(job: &'a Job, simulation: &Simulation, is_fresh: bool) -> Self {
        let (folder, flow, next_save) = (job.folder, &simulation.flow, Instant::now());
        let earlier = if is_fresh { None } else { ReportData::read(folder.root()).ok() };
        let mut data = earlier.unwrap_or_default();
        let mut convergence = std::mem::take(&mut data.contents.convergence);
        for curve in [&mut convergence.iterations, &mut convergence.residuals] {
            curve.retain(|&[time, _]| time <= flow.time());
        }
        if is_fresh || folder.has_backups() {
            data = ReportData::default();
            for name in [REPORT_FILE, report_data::FILE] {
                folder
                    .move_or_remove(&folder.path(name))
                    .unwrap_or_else(|error| folder.warn(error));
            }
        }
        let (walls, walls_step) = (WallMeter::for_report(job.case, simulation), flow.steps());
        let speed = flow.scales().speed;
        let mut reporter = Self {
            job,
            accuracy: None,
            stability: None,
            data,
            convergence,
            walls,
            walls_step,
            speed,
            next_save,
        };
        reporter.save(simulation, None);
        reporter
    }

    /// Saves how the run ended, and writes the report with any pictures that were `drawn`. Fails only
    /// if the device did.
    pub fn close(
        mut self,
        simulation: &Simulation,
        outcome: &Result<Ending>,
        drawn: Result<Option<Figures>>,
    ) -> Result<()> {
        let folder = self.job.folder;
        let new_failure = drawn.as_ref().err().filter(|_| outcome.is_ok()).cloned();
        self.save(simulation, Some(&new_failure.clone().map_or_else(|| outcome.clone(), Err)));
        if let Some(drawn) = drawn.transpose() {
            let figures = drawn.or_else(|_| report::figures(&self.data, folder.root()));
            let written = report::write(&folder.path(REPORT_FILE), &self.data, figures);
            written.unwrap_or_else(|error| folder.warn(error));
        }
        new_failure.map_or(Ok(()), Err)
    }

    /// Measures the walls of the present state, and draws its pictures unless the run writes no report.
    pub fn draw(&mut self, flow: &mut Flow) -> Result<Option<Figures>> {
        self.data.contents.walls = self.measure_walls(flow)?;
        self.speed = flow.typical_speed()?;
        if !self.job.options.writes_report {
            return Ok(None);
        }
        let values = &flow.read(Quantity::State, Elements::All)?;
        let field = MeshField { mesh: &flow.placed_mesh(), bases: flow.bases(), values };
        let meshes = self
            .accuracy
            .iter()
            .flat_map(|all| [("First", &*all.first_mesh), ("Last", &**flow.mesh())]);
        let titled = |(which, mesh): (&str, &'_ Mesh)| {
            format!("{which} mesh: {} triangles", mesh.elements().len())
        };
        let meshes: Vec<_> = meshes.map(|entry| (titled(entry), entry.1)).collect();
        let figures = Figures::new(field, &flow.problem().variable_names(), report::time_of(flow))
            .with_meshes(&meshes);
        Ok(Some(modes::with_pictures(figures, field, self.job.folder.root())))
    }

    fn measure_walls(&self, flow: &mut Flow) -> Result<Vec<Wall>> {
        // The initial state is not a solution, so its wall stresses are meaningless.
        let walls = if flow.steps() == 0 { &[] } else { self.walls.as_slice() };
        walls.iter().map(|(name, meter)| meter.curves(name, flow)).collect()
    }

    fn reynolds(&self, Simulation { flow, gauges, .. }: &Simulation) -> String {
        let Reference { speed, length } = self
            .job
            .case
            .described_scales(gauges.passage().as_ref(), [self.speed, flow.scales().length]);
        reynolds_sentence(speed, length, flow.problem().viscosity)
    }

    /// Updates the data and writes their file. There is no `outcome` while the run is in progress.
    fn save(&mut self, simulation: &Simulation, outcome: Option<&Result<Ending>>) {
        let (start, folder, flow) = (Instant::now(), self.job.folder, &simulation.flow);
        let status = match outcome {
            None => "Not ended (still going on, or killed)",
            Some(Ok(Ending::Finished)) => "Finished",
            Some(Ok(Ending::Stopped)) => "Stopped early",
            Some(Err(Failure { status: Status::Diverged, .. })) => "Diverged",
            Some(Err(_)) => "Failed",
        };
        let forces = simulation.forces.iter().filter(|_| !simulation.gauges.lead).map(|record| {
            let ForceSummary { name, latest, regime, reference } = record.summary(flow);
            let Reference { length, speed } = reference;
            let mut forces = Forces::new(&name, latest, &record.history, regime, [length, speed]);
            if let Some(angle) = record.spec.angle {
                forces = forces.with_note(&format!("The drag is at {}° to x.", angle as f32));
            }
            match record.spec.formula {
                ForceFormula::CommonFlux => forces,
                ForceFormula::Pyfr => forces.with_note("The forces are by PyFR's formula."),
            }
        });
        let Convergence { iterations, residuals, last_step } = &self.convergence;
        let [iterations, residuals, last_step] =
            [iterations, residuals, last_step].map(|curve| decimated(curve.iter().copied()));
        let case_name = self.job.case.problem.origin.file.file_name().unwrap_or_default();
        let when = |time: f64| format!(" at t = {}, after step {}", time as f32, flow.steps());
        self.data.contents = ReportContents {
            title: case_name.display().to_string(),
            status: format!("{status}{}.", report::time_of(flow).map(when).unwrap_or_default()),
            reynolds: self.reynolds(simulation),
            error: outcome.and_then(|outcome| outcome.as_ref().err()).map(ToString::to_string),
            warnings: folder.all_warnings(simulation.warnings()),
            refinement: self.accuracy.map(|accuracy| accuracy.for_report(flow.problem())),
            stability: self
                .stability
                .map(|stability| stability.for_report(self.accuracy.is_some())),
            facts: facts(self.job, flow, self.accuracy),
            gauges: simulation.gauges.for_report(&simulation.gauges.summary(flow), flow.problem()),
            forces: forces.collect(),
            walls: std::mem::take(&mut self.data.contents.walls),
            convergence: Convergence { iterations, residuals, last_step },
            case: self.job.case.to_toml(),
        };
        // The newest snapshot may still be being written.
        if let Some((_, file)) = &*folder.newest_snapshot.borrow()
            && file.exists()
        {
            let name = file.strip_prefix(folder.path("")).unwrap_or(file);
            self.data.snapshot_path = Some(name.display().to_string());
        }
        if let (Err(error), Some(_)) = (self.data.write(folder.root()), outcome) {
            folder.warn(error);
        }
        self.next_save = Instant::now() + SAVE_INTERVAL.max(start.elapsed() * SAVE_COST_FACTOR);
    }
}

/// The rows of the report's table about the run: a label and a text.
fn facts(job: &Job, flow: &Flow, accuracy: Option<&Accuracy>) -> Vec<(String, String)> {
    let (mesh, problem) = (flow.mesh(), flow.problem());
    let mesh_file = accuracy.map_or(&mesh.origin().file, |accuracy| &accuracy.mesh_file);
    let facts = [
        ("Case", problem.origin.to_string()),
        ("Mesh", format!("{}, {} elements", mesh_file.display(), mesh.elements().len())),
        ("Order", problem.space.order.to_string()),
        ("Precision", name_of(PRECISIONS, problem.precision).into()),
        ("Hardware", format!("{}: {}", job.backend_name, job.device_name)),
        ("Time since launch", format!("{:.1} s", job.options.launched.elapsed().as_secs_f64())),
        ("Residual evaluations", flow.residual_evaluations().to_string()),
        ("Version", format!("solver {}", env!("CARGO_PKG_VERSION"))),
    ];
    facts.map(|(label, text)| (label.to_owned(), text)).into()
}
