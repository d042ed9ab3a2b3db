//! Keeps a run's notes up to date, and writes its report at the end.
//!
//! The results do not depend on it, so a failure to write it never stops the run.

use std::time::{Duration, Instant};

use solver_core::error::BackendError;
use solver_core::flow::{Flow, Iteration, Quantity, StepReport};
use solver_core::mesh::MeshField;
use solver_core::nodal::Elements;
use solver_io::case::{Formula, REPORT_FILE, Reference};
use solver_report::report::{Contents, Convergence, Figures, Forces, Wall, thinned};

use super::notes::{self, Notes};
use super::walls::Walls;
use super::{Recorder, report, warnings};
use crate::job::{Ending, Job, RunError};

/// The least time from one writing to the next, also as a multiple of the time that one takes.
const INTERVAL: Duration = Duration::from_secs(2);
const PAUSE: u32 = 200;

/// Keeps the notes of a run.
pub struct Journal<'a> {
    job: &'a Job,
    notes: Notes,
    /// Of every step, unlike that in the notes.
    convergence: Convergence,
    walls: Walls,
    /// The step of the last snapshot that was noted.
    noted: u64,
    next_writing: Instant,
}

impl<'a> Journal<'a> {
    /// Starts the notes or, unless the run `is_fresh`, carries on those that it finds.
    pub fn open(job: &'a Job, flow: &Flow, recorder: &mut Recorder, is_fresh: bool) -> Self {
        let folder = &mut recorder.folder;
        let earlier = if is_fresh { None } else { Notes::read(folder.root()).ok() };
        let mut notes = earlier.unwrap_or_default();
        let mut convergence = std::mem::take(&mut notes.contents.convergence);
        for curve in [&mut convergence.iterations, &mut convergence.residuals] {
            curve.retain(|&[time, _]| time <= flow.time());
        }
        if is_fresh || folder.has_kept_any() {
            notes = Notes::default();
            for name in [REPORT_FILE, notes::FILE] {
                if let Err(error) = folder.clear(&folder.path(name)) {
                    folder.console.warn(error.to_string());
                }
            }
        }
        let (walls, noted) = (Walls::new(flow, &recorder.forces), flow.steps());

        let mut journal =
            Self { job, notes, convergence, walls, noted, next_writing: Instant::now() };
        journal.write(flow, recorder, None);
        journal
    }

    /// Notes the step that `recorder` has just recorded.
    pub fn record(
        &mut self,
        flow: &mut Flow,
        recorder: &Recorder,
        step: &StepReport,
    ) -> Result<(), BackendError> {
        let residual = |(own, count): (&Iteration, u32)| {
            Some([f64::from(count), own.residual?.into_iter().fold(0.0, f64::max)])
        };
        let Convergence { iterations, residuals, last_step } = &mut self.convergence;
        *last_step = step.iterations.iter().zip(1..).filter_map(residual).collect();
        iterations.push([flow.time(), step.iterations.len() as f64]);
        residuals.extend(last_step.last().map(|&[_, last]| [flow.time(), last]));
        // The walls keep pace with the pictures.
        if let Some((steps, _)) = recorder.newest_state.as_ref().filter(|own| own.0 > self.noted) {
            (self.noted, self.notes.contents.walls) = (*steps, self.measure_walls(flow)?);
        }
        if Instant::now() >= self.next_writing {
            self.write(flow, recorder, None);
        }
        Ok(())
    }

    /// Notes how the run ended, and writes the report.
    pub fn close(
        mut self,
        flow: &mut Flow,
        recorder: &Recorder,
        outcome: &Result<Ending, RunError>,
    ) -> Result<(), RunError> {
        // After a failure the device may not answer, so the pictures come from a file.
        let drawn = outcome.is_ok().then(|| self.draw(flow)).transpose();
        let failure = drawn.as_ref().err().map(|error| Err(error.clone().into()));
        self.write(flow, recorder, Some(failure.as_ref().unwrap_or(outcome)));
        let (folder, console) = (&recorder.folder, recorder.folder.console);
        let figures =
            drawn.ok().flatten().map_or_else(|| report::figures(&self.notes, folder.root()), Ok);
        match report::write(&folder.path(REPORT_FILE), &self.notes, figures) {
            Ok(()) => console.say(format_args!("report: {}", folder.path(REPORT_FILE).display())),
            Err(error) => console.warn(error.to_string()),
        }
        failure.map_or(Ok(()), |own| own.map(drop))
    }

    fn draw(&mut self, flow: &mut Flow) -> Result<Figures, BackendError> {
        self.notes.contents.walls = self.measure_walls(flow)?;
        let values = &flow.read(Quantity::State, Elements::All)?;
        let field = MeshField { mesh: flow.mesh(), bases: flow.bases(), values };
        Ok(Figures::new(field, report::time_of(flow)))
    }

    /// The initial state is no solution, so its stresses mean nothing.
    fn measure_walls(&self, flow: &mut Flow) -> Result<Vec<Wall>, BackendError> {
        if flow.steps() == 0 { Ok(Vec::new()) } else { self.walls.measure(flow) }
    }

    fn write(
        &mut self,
        flow: &Flow,
        recorder: &Recorder,
        outcome: Option<&Result<Ending, RunError>>,
    ) {
        let (began, folder, job) = (Instant::now(), &recorder.folder, self.job);
        let status = match outcome {
            None => "Not ended (still going on, or killed)",
            Some(Ok(Ending::Finished)) => "Finished",
            Some(Ok(Ending::Stopped)) => "Stopped early",
            Some(Err(RunError::Diverged(_))) => "Diverged",
            Some(Err(_)) => "Failed",
        };
        let forces = recorder.forces.iter().map(|own| {
            let ([cd, cl, cm, ..], Reference { length, speed }) = (*own.latest(), own.reference());
            let (name, regime) = (&own.wanted.name, own.regime(flow));
            let forces = Forces::new(name, [cd, cl, cm], own.history(), regime, [length, speed]);
            match own.wanted.formula {
                Formula::CommonFlux => forces,
                Formula::Pyfr => forces.noting("The forces are by PyFR's formula."),
            }
        });
        let Convergence { iterations, residuals, last_step } = &self.convergence;
        let [iterations, residuals, last_step] =
            [iterations, residuals, last_step].map(|own| thinned(own.iter().copied()));
        let name = job.case.problem.origin.file.file_name().unwrap_or_default();
        let place = |time: f64| format!(" at t = {}, after step {}", time as f32, flow.steps());
        self.notes.contents = Contents {
            title: name.display().to_string(),
            status: format!("{status}{}.", report::time_of(flow).map(place).unwrap_or_default()),
            error: outcome.and_then(|own| own.as_ref().err()).map(ToString::to_string),
            warnings: warnings(job, folder.console),
            facts: facts(job, flow),
            forces: forces.collect(),
            walls: std::mem::take(&mut self.notes.contents.walls),
            convergence: Convergence { iterations, residuals, last_step },
            case: job.case.to_toml(),
        };
        if let Some((_, file)) = &recorder.newest_state {
            let name = file.strip_prefix(folder.path("")).unwrap_or(file);
            self.notes.state = Some(name.display().to_string());
        }
        if let (Err(error), Some(_)) = (self.notes.write(folder.root()), outcome) {
            folder.console.warn(error.to_string());
        }
        self.next_writing = Instant::now() + INTERVAL.max(began.elapsed() * PAUSE);
    }
}

fn facts(job: &Job, flow: &Flow) -> Vec<(String, String)> {
    let (mesh, problem) = (flow.mesh(), flow.problem());
    let facts = [
        ("Case", problem.origin.to_string()),
        ("Mesh", format!("{}, {} elements", mesh.origin(), mesh.elements().len())),
        ("Order", problem.space.order.to_string()),
        ("Precision", format!("{:?}", problem.precision).to_lowercase()),
        ("Hardware", format!("{}: {}", job.hardware.backend, job.hardware.device)),
        ("Time since launch", format!("{:.1} s", job.launched.elapsed().as_secs_f64())),
        ("Residual evaluations", flow.residual_evaluations().to_string()),
        ("Version", format!("solver {}", env!("CARGO_PKG_VERSION"))),
    ];
    facts.map(|(label, text)| (label.to_owned(), text)).into()
}
