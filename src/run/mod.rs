//! A run: a simulation taken to its end, with all the outputs of its case as observers.

mod beginning;
mod deadline;
pub mod describe;
mod job;
mod profile;
mod progress;
mod sequence;
pub mod study;

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

pub use beginning::Beginning;
use deadline::Deadline;
pub use job::{Job, Options};
use progress::Progress;
pub use sequence::Sequence;
use solver_core::flow::Flow;
use solver_core::profile::profiled;
use solver_io::case::Case;

use crate::failure::{Failure, Status};
use crate::library::{Ending, Simulation};
use crate::output::{Folder, OutputState, Recorder, Reporter, Summary};
use crate::{console, ranks};

/// Runs `case` on the mesh in the file `mesh`. If the run finishes, the root rank returns what
/// `result` makes of the simulation. However the run ends, its files are complete before the
/// device is released. An error is left to the caller to print.
pub fn run<T>(
    mesh: &Path,
    case: &Case,
    beginning: Beginning,
    options: &Options,
    result: impl FnOnce(&mut Simulation) -> Result<T, Failure>,
) -> Result<Option<T>, Failure> {
    let (mesh, problem) = (describe::read_mesh_of(case, mesh)?, &case.problem);
    ranks::check(problem, &mesh.mesh)?;
    if options.profile {
        ranks::need_one("--profile measures")?;
    }
    let open = || {
        let hardware = options.hardware.choose(&case.device, problem.precision)?;
        let joined =
            ranks::join(hardware.open(problem.precision)?, hardware.device(), &options.stop);
        joined.map(|(backend, device)| (backend, hardware.backend(), device))
    };
    if !ranks::placement().is_root {
        drop(beginning);
        return Ok(Flow::follow(mesh.mesh, problem, open()?.0).map(|()| None)?);
    }
    let beginning = beginning.or_resume(options);
    let keeps_earlier = !options.overwrite && !matches!(beginning, Beginning::Resume(_));
    let (start, stored) = beginning.load(case, &mesh, options)?;
    let ((mut backend, name, device), (sender, profiles)) = (open()?, mpsc::channel());
    console::say(format_args!("running on {name}: {device}"));
    if options.profile {
        backend = profiled(backend, problem.precision, sender)?;
    }
    console::say(format_args!("{}; {}", describe::elements(&mesh.mesh), describe::method(problem)));

    let folder = Folder::open(&options.folder, keeps_earlier)?;
    let mut simulation = Simulation::set_up(case, &mesh, backend, start)?;
    let job = Job { case, mesh, backend: name, device, options };
    let ending = record(&job, &mut simulation, &folder, stored);
    let outcome = ending.and_then(|ending| {
        (ending == Ending::Finished).then(|| result(&mut simulation)).transpose()
    });
    let closed = simulation.flow.close();
    let outcome = outcome?;
    closed?;
    if let Ok(profile) = profiles.try_recv() {
        console::say(profile::table(&profile, options.launched.elapsed()).trim_end());
    }
    Ok(outcome)
}

/// Takes the simulation to its end, and leaves complete files however that goes.
fn record(
    job: &Job,
    simulation: &mut Simulation,
    folder: &Folder,
    stored: Option<OutputState>,
) -> Result<Ending, Failure> {
    let mut recorder =
        Recorder::new(job, simulation, folder, stored.as_ref().unwrap_or(&OutputState::new()))?;
    let started = match &stored {
        Some(stored) => recorder.carry_on(simulation, stored),
        None => recorder.start(simulation),
    };
    let mut reporter = Reporter::open(job, simulation, folder, stored.is_none());
    let began = Instant::now();
    let outcome = started.and_then(|()| {
        let mut progress = Progress::start(simulation, folder);
        let mut deadline = Deadline { options: job.options, step_began: began, last_step: None };
        let ending =
            simulation.run(&mut [&mut recorder, &mut reporter, &mut progress, &mut deadline])?;
        recorder.conclude(simulation, ending).map(|()| ending)
    });
    let (setup, stepping) = (began - job.options.launched, began.elapsed());
    if let Err(Failure { status: Status::Diverged, .. }) = outcome {
        match recorder.save_last_good(simulation) {
            Ok(file) => console::note(format_args!("the last good state is {}", file.display())),
            Err(error) => folder.warn(error),
        }
    }
    // The first failure is the one that counts, and later ones are warned of.
    let first = |outcome: Result<Ending, Failure>, later: Result<(), Failure>| match outcome {
        Ok(ending) => later.map(|()| ending),
        Err(first) => Err(first).inspect_err(|_| later.unwrap_or_else(|error| folder.warn(error))),
    };
    let outcome = first(outcome, recorder.finish());
    let summarised = Summary { job, folder, outcome: &outcome, setup, stepping }.write(simulation);
    let outcome = first(outcome, summarised);
    let reported = reporter.close(simulation, &outcome);
    first(outcome, reported)
}
