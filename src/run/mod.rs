//! A run: a simulation taken to its end, with all the outputs of its case as observers.

pub mod adapt;
mod beginning;
mod deadline;
pub mod describe;
mod fronts;
mod inlets;
mod profile;
mod progress;
mod rounding;
mod sequence;
pub mod stability;
pub mod study;
pub mod sweep;
mod watchdog;

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use adapt::Supervisor;
use beginning::Loaded;
pub use beginning::{Beginning, Neighbour, Solution};
use deadline::Deadline;
use fronts::FrontWatch;
use inlets::InletWatch;
use progress::Progress;
pub use progress::first_warnings;
use rounding::RoundingWatch;
pub use sequence::Sequence;
use solver_core::flow::Flow;
use solver_core::profile::profiled;
use solver_io::case::Case;
use solver_io::mesh::MeshFile;
use stability::Known;
use watchdog::Watchdog;

use crate::failure::{Failure, Result, Status};
use crate::folder::Folder;
use crate::job::{Job, Options};
use crate::library::{Ending, Simulation};
use crate::output::{EarlierRun, Recorder, Reporter, Stability, Summary};
use crate::{console, ranks};

/// Runs `case` on the mesh in the file `mesh`, and applies `extract` to the finished simulation.
/// A stopped run returns `None`, as do all ranks except the root. However the run ends, its
/// files are complete before the device is released. The caller prints any error.
pub fn run<T>(
    mesh: &Path,
    case: &Case,
    beginning: Beginning,
    options: &Options,
    extract: impl FnOnce(&mut Simulation) -> Result<T>,
) -> Result<Option<T>> {
    let (mesh, case) = describe::read_mesh_of(case, mesh)?;
    run_supervised(mesh, &case, beginning, options, None, extract)
}

/// Runs `case` on the mesh in a file, or else from its outline. The folder of a finished run of a `neighbour`
/// gives it a start.
pub fn run_case(
    mesh: Option<&Path>,
    case: &Case,
    neighbour: Option<Neighbour>,
    options: Options,
) -> Result<Status> {
    let beginning = || neighbour.map_or(Ok(Beginning::Case), |neighbour| neighbour.beginning());
    let outcome = match (mesh, &options.stability.critical) {
        (Some(mesh), None) => run(mesh, case, beginning()?, &options, |_| Ok(())).map(status_of),
        (Some(mesh), Some(key)) => {
            stability::run_at_onset(mesh, case, key, beginning()?, &options).map(status_of)
        }
        (None, _) => adapt::run(case, neighbour, options),
    };
    match outcome {
        Err(Failure { status: Status::Stopped, .. }) => {
            console::note("stopped in a solve that has no checkpoint; --resume starts that again");
            Ok(Status::Stopped)
        }
        other => other,
    }
}

/// The status of a [`run`] that did not fail.
pub fn status_of(finished: Option<()>) -> Status {
    finished.map_or(Status::Stopped, |()| Status::Finished)
}

/// [`run`], on a mesh that has been read. With a `supervisor` it is one trial of a run from an outline, and says little.
fn run_supervised<T>(
    mesh: MeshFile,
    case: &Case,
    beginning: Beginning,
    options: &Options,
    supervisor: Option<&mut Supervisor>,
    extract: impl FnOnce(&mut Simulation) -> Result<T>,
) -> Result<Option<T>> {
    let is_alone = supervisor.is_none();
    let problem = &case.problem;
    ranks::check(problem, &mesh.mesh)?;
    if options.profile {
        ranks::require_single_rank("--profile measures")?;
    }
    let open_backend = || -> Result<_> {
        let hardware = match &supervisor {
            Some(supervisor) => supervisor.hardware,
            None => &options.hardware.choose(&case.device, problem.precision)?,
        };
        let local = hardware.open(problem.precision)?;
        let (backend, device_name) = ranks::join(local, hardware.device_name(), &options.stop)?;
        Ok((backend, hardware.backend_name(), device_name))
    };
    if !ranks::placement().is_root {
        drop(beginning);
        let (backend, ..) = open_backend()?;
        return Ok(Flow::run_worker(mesh.mesh, problem, backend).map(|()| None)?);
    }
    let is_near_solution = matches!(beginning, Beginning::Solution(..));
    let Loaded { start, earlier, backups, warnings } = beginning.load(case, &mesh, options)?;
    let (mut backend, backend_name, device_name) = open_backend()?;
    if is_alone {
        console::say(format!("running on {backend_name}: {device_name}"));
    }
    let (profile_sender, profile_receiver) = mpsc::channel();
    if options.profile {
        backend = profiled(backend, problem.precision, profile_sender)?;
    }
    let folder = &Folder::open(&options.folder, backups)?;
    folder.holds_warnings.set(!is_alone);
    warnings.iter().for_each(|text| folder.warn(text));
    let mut simulation = Simulation::set_up(case, &mesh, backend, start)?;
    if is_near_solution {
        simulation.flow.start_near_solution();
    }
    if is_alone {
        let method = describe::method(problem, simulation.flow.linear_solver());
        console::say(format!("{}; {method}", describe::elements(&mesh.mesh)));
    }
    if supervisor.as_ref().is_none_or(|supervisor| supervisor.is_first) {
        console::say(format!(
            "scales: {}",
            describe::scales(
                simulation.flow.scales(),
                case,
                simulation.gauges.meter.passage.as_ref()
            )
        ));
    }
    let job = Job { case, mesh, backend_name, device_name, options, folder };
    let outcome = execute(&job, &mut simulation, earlier, supervisor).and_then(|ending| {
        (ending == Ending::Finished).then(|| extract(&mut simulation)).transpose()
    });
    let closed = simulation.flow.close();
    let extracted = outcome?;
    closed?;
    if let Ok(profile) = profile_receiver.try_recv() {
        console::say(profile::table(&profile, options.launched.elapsed()).trim_end());
    }
    Ok(extracted)
}

/// Runs the time loop with all observers, and leaves complete files even after a failure.
fn execute(
    job: &Job,
    simulation: &mut Simulation,
    earlier: Option<EarlierRun>,
    mut supervisor: Option<&mut Supervisor>,
) -> Result<Ending> {
    supervisor.iter().for_each(|supervisor| supervisor.prepare(simulation));
    let mut recorder = Recorder::new(job, simulation, earlier.as_ref())?;
    let is_fresh = earlier.is_none();
    let started = match earlier {
        None => recorder.start(simulation),
        Some(earlier) => recorder.resume(simulation, &earlier),
    };
    let mut reporter = Reporter::open(job, simulation, is_fresh);
    let began = Instant::now();
    let outcome = started.and_then(|()| {
        supervisor.iter_mut().try_for_each(|supervisor| supervisor.started(job.folder))?;
        let _watchdog = Watchdog::start(job.options, simulation.flow.interrupt());
        let progress = Progress::start(simulation, job.folder);
        let progress = &mut if supervisor.is_some() { progress.quiet() } else { progress };
        let deadline = &mut Deadline { options: job.options, step_began: began, last_step: None };
        let rounding = &mut RoundingWatch::new(job, simulation);
        let inlets = &mut InletWatch::new(job, simulation);
        let fronts = &mut FrontWatch::new(job, simulation)?;
        // The warnings come first, so that the step's snapshots store them.
        let ending = simulation.run(&mut [
            rounding,
            inlets,
            fronts,
            &mut recorder,
            &mut reporter,
            &mut supervisor.as_deref_mut(),
            progress,
            deadline,
        ])?;
        recorder.conclude(simulation, ending).map(|()| ending)
    });
    let (setup, stepping) = (began - job.options.launched, began.elapsed());
    let (mut outcome, mut accuracy, mut known) = (outcome, None, None);
    if let Some(supervisor) = supervisor {
        if let Ok(Ending::Finished) = outcome {
            let _watchdog = Watchdog::start(job.options, simulation.flow.interrupt());
            match supervisor.assess(job, simulation) {
                Err(Failure { status: Status::Stopped, .. }) => {
                    return recorder
                        .conclude(simulation, Ending::Stopped)
                        .and(recorder.finish())
                        .map(|()| Ending::Stopped);
                }
                Ok(None) => {
                    return recorder.discard().and_then(|()| supervisor.finished()).and(outcome);
                }
                assessed => outcome = assessed.map(|found| accuracy = found).and(outcome),
            }
        } else if !supervisor.is_main {
            return recorder.finish().and(outcome);
        }
        job.folder.print_warnings();
        known = supervisor.known.take();
    }
    let mut stability = None;
    if outcome.as_ref().is_ok_and(|&ending| ending == Ending::Finished)
        && job.case.problem.is_steady()
    {
        outcome = test_stability(job, simulation, &mut recorder, accuracy.is_some(), known).map(
            |found| {
                stability = found;
                if stability.is_some() { Ending::Finished } else { Ending::Stopped }
            },
        );
    }
    let (stability, testing) = (stability.as_ref(), began.elapsed() - stepping);
    reporter.stability = stability;
    let accuracy = accuracy.as_ref();
    reporter.accuracy = accuracy;
    if let Err(Failure { status: Status::Diverged, .. }) = outcome {
        match recorder.save_last_good(simulation) {
            Ok(file) => console::note(format!("the last good state is {}", file.display())),
            Err(error) => job.folder.warn(error),
        }
    }
    // The first failure is the run's outcome; later failures become warnings.
    let combine = |outcome: Result<Ending>, later: Result<()>| match (outcome, later) {
        (Ok(ending), later) => later.map(|()| ending),
        (Err(first), later) => {
            later.unwrap_or_else(|error| job.folder.warn(error));
            Err(first)
        }
    };
    // The last snapshot is written meanwhile. After a failure the device may not respond, so the
    // pictures then come from a file.
    let drawn = outcome.clone().and_then(|_| reporter.draw(&mut simulation.flow));
    let outcome = combine(outcome, recorder.finish());
    let summarised =
        Summary { job, outcome: &outcome, setup, stepping, accuracy, stability, testing }
            .write(simulation);
    let outcome = combine(outcome, summarised);
    let reported = reporter.close(simulation, &outcome, drawn);
    combine(outcome, reported)
}

/// Tests a steady flow, and writes any modes. A test that is stopped gives `None`, and leaves a checkpoint.
fn test_stability(
    job: &Job,
    simulation: &mut Simulation,
    recorder: &mut Recorder,
    is_adapted: bool,
    known: Option<Known>,
) -> Result<Option<Stability>> {
    let _watchdog = Watchdog::start(job.options, simulation.flow.interrupt());
    match stability::analyse(job, &mut simulation.flow, is_adapted, known) {
        Err(Failure { status: Status::Stopped, .. }) => {
            recorder.conclude(simulation, Ending::Stopped).map(|()| None)
        }
        analysed => {
            let stability = analysed?;
            stability.warnings().iter().for_each(|text| job.folder.keep_warning(text));
            recorder.write_modes(&stability, &simulation.flow).map(|()| Some(stability))
        }
    }
}
