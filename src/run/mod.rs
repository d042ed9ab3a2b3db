//! A run: a case stepped to its end, with all its outputs.

mod progress;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use solver_core::backend::Backend;
use solver_core::flow::{Checkpoint, Flow, Start};
use solver_core::problem::InnerMethod;

use crate::job::{Beginning, Ending, Job, RunError};
use crate::output::{Console, Folder, Journal, Memory, Recorder, Summary, Tally, checkpoints};
use progress::Progress;

/// Runs `job` on `backend`. Progress, warnings and a closing summary go to standard error; an
/// error is left to the caller to print. However it ends, the results are written and flushed
/// before the device is released.
pub fn run(mut job: Job, backend: Box<dyn Backend>) -> Result<Ending, RunError> {
    let replaces = job.options.overwrite || matches!(job.beginning, Beginning::Resume(_));
    let (start, memory) = take_start(&mut job);
    let console = Console::new();
    let folder = Folder::open(&job.options.folder, !replaces, &console)?;
    let mut flow = Flow::new(job.mesh.mesh.clone(), &job.case.problem, backend, start)?;
    let outcome = record(&job, &mut flow, folder, memory);
    let closed = flow.close();
    outcome.and_then(|ending| Ok(closed.map(|()| ending)?))
}

/// Where the flow starts and, on a restart, what the outputs remember.
fn take_start(job: &mut Job) -> (Start, Option<Memory>) {
    match std::mem::replace(&mut job.beginning, Beginning::Initial) {
        Beginning::Initial => (Start::Initial, None),
        Beginning::Fields(state) => {
            (Start::Saved(Checkpoint::fresh(job.case.problem.time.start, state)), None)
        }
        Beginning::Restart(mut checkpoint) | Beginning::Resume(mut checkpoint) => {
            let memory = std::mem::take(&mut checkpoint.lists);
            (Start::Saved(checkpoint), Some(memory))
        }
    }
}

/// Takes the flow to its end, and leaves complete files however that goes.
fn record(
    job: &Job,
    flow: &mut Flow,
    folder: Folder,
    memory: Option<Memory>,
) -> Result<Ending, RunError> {
    let console = folder.console;
    let mut recorder = Recorder::new(job, flow, folder, memory.as_ref().unwrap_or(&Memory::new()))?;
    recorder.prepare_folders(job)?;
    let is_fresh = memory.is_none();
    let started = match memory {
        Some(memory) => recorder.carry_on(flow, &memory),
        None => recorder.start(flow),
    };
    let mut journal = Journal::open(job, flow, &mut recorder, is_fresh);
    let (mut tally, began) = (Tally::default(), Instant::now());
    tally.setup = began - job.launched;
    let outcome = started.and_then(|()| march(job, flow, &mut recorder, &mut journal, &mut tally));
    tally.stepping = began.elapsed();
    if let Err(RunError::Diverged(_)) = outcome {
        match recorder.save_last_good(flow) {
            Ok(file) => {
                console.say(format_args!("note: the last good state is {}", file.display()))
            }
            Err(error) => console.warn(error.to_string()),
        }
    }
    // The first failure is the one that counts.
    let first = |outcome, later: Result<(), RunError>| match (outcome, later) {
        (Ok(_), Err(error)) => Err(error),
        (Err(first), Err(error)) => {
            console.warn(error.to_string());
            Err(first)
        }
        (outcome, Ok(())) => outcome,
    };
    let outcome = first(outcome, recorder.finish());
    let reported =
        Summary { job, recorder: &recorder, tally: &tally, outcome: &outcome }.report(flow);
    let outcome = first(outcome, reported);
    let closed = journal.close(flow, &recorder, &outcome);
    first(outcome, closed)
}

/// Steps until the end time, a request to stop, or a failure.
fn march(
    job: &Job,
    flow: &mut Flow,
    recorder: &mut Recorder,
    journal: &mut Journal,
    tally: &mut Tally,
) -> Result<Ending, RunError> {
    let (console, options) = (recorder.folder.console, &job.options);
    let mut progress = Progress::start(console, flow);
    let (mut saved, mut last_step) = (Instant::now(), Duration::ZERO);
    if let Some((steps, residual)) = recorder.unconverged {
        console.warn(format!(
            "this run has steps that are not converged: {steps} so far, with residuals up to {residual:.2e}"
        ));
    }
    while !flow.finished() {
        let out_of_time = |limit| tally.steps > 0 && job.launched.elapsed() + last_step >= limit;
        if options.stop.load(Ordering::Relaxed) || options.wall_time.is_some_and(out_of_time) {
            let file = recorder.checkpoint(flow)?;
            console.say(format_args!("note: --resume carries on from {}", file.display()));
            return Ok(Ending::Stopped);
        }
        let began = Instant::now();
        let report = flow.step(recorder.next_time().min(flow.problem().time.end))?;
        tally.add(&report);
        if let (Some(residual), None) = (report.unconverged, recorder.unconverged) {
            let (cause, remedy) = match flow.problem().inner.method {
                InnerMethod::PseudoTime => (
                    "reached the cap on inner iterations",
                    "raise the cap, or use --inner converged",
                ),
                InnerMethod::Converged => (
                    "stalled",
                    "that is rounding, or the jump in PyFR's far field; raise --inner-tol",
                ),
            };
            console.warn(format!(
                "step {} {cause} with a residual of {residual:.2e}, so it is not converged; the \
                 summary counts such steps\n  help: {remedy}",
                flow.steps()
            ));
        }
        recorder.record(flow, &report)?;
        journal.record(flow, recorder, &report)?;
        progress.show(flow, recorder, tally);
        if options.checkpoint_interval.is_some_and(|interval| saved.elapsed() >= interval) {
            recorder.checkpoint(flow)?;
            saved = Instant::now();
        }
        last_step = began.elapsed();
    }
    recorder.write_profiles(flow)?;
    // So that `--resume` finds the run finished, and does not repeat any of it.
    if tally.steps > 0
        && (options.may_be_resumed || !checkpoints(recorder.folder.root()).is_empty())
    {
        recorder.checkpoint(flow)?;
    }
    Ok(Ending::Finished)
}
