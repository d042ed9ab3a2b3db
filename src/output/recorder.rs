//! The outputs of one run, in the order that lets it be killed at any moment: rows reach their
//! files before a snapshot that follows them does, and a checkpoint comes last of all.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use solver_core::flow::{Flow, StepReport};
use solver_core::problem::Stepping;
use solver_io::case::SUMMARY_FILE;
use solver_io::files::remove_leftovers;
use solver_io::table::Remainder;

use super::archive::{Archive, Extras, SNAPSHOT, VTU};
use super::averages::AverageRecord;
use super::folder::{Folder, cannot_write, spare};
use super::forces::ForceRecord;
use super::logs::{self, Log, Rows, Step};
use super::profiles::{self, Profile};
use super::samples::Finder;
use super::series::Series;
use super::{Memory, checkpoints};
use crate::job::{Job, RunError};

/// How long rows wait in memory while steps go by, unless writing them is slow.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// The least time between flushes, as a multiple of the time that one takes.
const FLUSH_PAUSE: u32 = 50;
/// The state from before the step that failed.
const LAST_GOOD: &str = "last-good.pyfrs";
/// In [`Memory`]: the time from which snapshots are counted, and the inner iterations so far.
const COUNTERS: &str = "counters";
/// In [`Memory`]: [`Recorder::unconverged`].
const UNCONVERGED: &str = "unconverged";

/// All the outputs of a run.
pub struct Recorder<'a> {
    pub folder: Folder<'a>,
    pub forces: Vec<ForceRecord>,
    /// The step and the file of the last snapshot of the whole mesh.
    pub newest_state: Option<(u64, PathBuf)>,
    /// The steps of the whole run that did not converge, and their greatest residual.
    pub unconverged: Option<(u64, f64)>,
    archive: Archive<'a>,
    logs: Vec<Log>,
    profiles: Vec<Profile>,
    averages: Vec<AverageRecord>,
    /// Each with whether it holds gradients.
    snapshots: Vec<(Series, bool)>,
    origin: f64,
    iterations: u64,
    /// The time of the last state that was recorded.
    time: f64,
    /// Times that differ by less are the same.
    slack: f64,
    next_flush: Instant,
}

impl<'a> Recorder<'a> {
    /// Sets the outputs up, with what `memory` holds of them. It touches no file.
    pub fn new(
        job: &'a Job,
        flow: &Flow,
        folder: Folder<'a>,
        memory: &Memory,
    ) -> Result<Self, RunError> {
        let (outputs, time, end) = (&job.case.outputs, flow.time(), flow.problem().time.end);
        let (origin, iterations) = match memory.get(COUNTERS).map(Vec::as_slice) {
            Some(&[origin, iterations]) => (origin, iterations as u64),
            _ => (time, 0),
        };
        let snapshots = outputs.snapshots.iter().map(|own| {
            let series = Series::new("snapshots", &own.series, origin, flow, &folder, memory);
            series.map(|series| (series, own.gradients))
        });
        let snapshots: Vec<_> = snapshots.collect::<Result<_, _>>()?;
        let averages =
            outputs.averages.iter().map(|own| AverageRecord::new(own, flow, &folder, memory));
        let averages: Vec<_> = averages.collect::<Result<_, _>>()?;
        let forces = outputs.forces.iter().map(|own| ForceRecord::new(own, flow, memory));
        let first =
            snapshots.iter().map(|own| &own.0).chain(averages.iter().map(|own| &own.series)).next();
        let beside = first.map_or_else(|| folder.path(LAST_GOOD), Series::example);
        let finder = Finder::new(flow.mesh());
        Ok(Self {
            forces: forces.collect::<Result<_, _>>()?,
            newest_state: None,
            unconverged: memory
                .get(UNCONVERGED)
                .and_then(|own| Some((*own.first()? as u64, *own.get(1)?))),
            archive: Archive::new(job, &beside),
            logs: logs::plan(outputs, flow, &finder, &folder)?,
            profiles: profiles::plan(outputs, flow, &finder, &folder)?,
            slack: 1e-13 * time.abs().max(end.abs()),
            next_flush: Instant::now(),
            averages,
            snapshots,
            origin,
            iterations,
            time,
            folder,
        })
    }

    /// Starts the files of a fresh run, and records the initial state.
    pub fn start(&mut self, flow: &mut Flow) -> Result<(), RunError> {
        // Checkpoints go first: from then on, no `--resume` can take this run for the earlier one.
        let last_good = self.folder.path(LAST_GOOD);
        let others = [self.folder.path(SUMMARY_FILE), last_good.with_extension(VTU), last_good];
        let earlier = checkpoints(self.folder.root()).into_iter().chain(others);
        for file in earlier.chain(self.profiles.iter().map(|own| own.file.clone())) {
            self.folder.clear(&file)?;
        }
        let averages = self.averages.iter().map(|own| &own.series);
        for series in self.snapshots.iter().map(|own| &own.0).chain(averages) {
            series.start_afresh(&mut self.folder)?;
        }
        for Log { file, .. } in &self.logs {
            self.folder.claim(file.path())?;
            file.start(Remainder::default()).map_err(cannot_write(file.path()))?;
        }
        // The first guess at a steady flow is no result.
        if flow.problem().time.stepping == Stepping::Steady {
            return Ok(());
        }
        self.add_rows(flow, &StepReport::default())?;
        for average in &mut self.averages {
            average.begin(flow, self.slack)?;
        }
        self.measure_forces(flow)?;
        let finished = flow.finished();
        self.write_snapshots(flow, |series| finished || series.wanted.interval.is_some())
    }

    /// Takes up the files of an earlier run, less whatever they hold beyond the flow's time.
    pub fn carry_on(&mut self, flow: &mut Flow, memory: &Memory) -> Result<(), RunError> {
        remove_leftovers(self.folder.root());
        let all = checkpoints(self.folder.root());
        let own = self.folder.root().join(checkpoints::name(flow.steps()));
        for file in all.iter().take_while(|&file| *file != own) {
            self.folder.clear(file)?;
        }
        for Log { file, rows, .. } in &self.logs {
            let last =
                self.time + if *rows == Rows::DuringSteps { -self.slack } else { self.slack };
            let remainder = file.survey(last).map_err(cannot_write(file.path()))?;
            if remainder.cuts {
                self.folder.back_up(file.path())?;
            }
            file.start(remainder).map_err(cannot_write(file.path()))?;
        }
        // The new summary covers all that the old one did, unless a part of that run is undone.
        let summary = self.folder.path(SUMMARY_FILE);
        if self.folder.has_kept_any() {
            self.folder.clear(&summary)?;
        } else if summary.exists() {
            std::fs::remove_file(&summary).map_err(cannot_write(&summary))?;
        }
        self.snapshots.iter_mut().for_each(|(series, _)| series.carry_on(memory));
        for average in &mut self.averages {
            average.series.carry_on(memory);
            average.begin(flow, self.slack)?;
        }
        self.measure_forces(flow)
    }

    /// The next time at which a step should end.
    pub fn next_time(&self) -> f64 {
        let snapshots = self.snapshots.iter().map(|(series, _)| series.next_time(self.time));
        let averages = self.averages.iter().map(|own| own.next_time(self.time));
        snapshots.chain(averages).fold(f64::INFINITY, f64::min)
    }

    /// Records the step that the flow has just taken.
    pub fn record(&mut self, flow: &mut Flow, report: &StepReport) -> Result<(), RunError> {
        self.forces.iter_mut().try_for_each(|forces| forces.record(flow))?;
        self.add_rows(flow, report)?;
        self.iterations += report.iterations.len() as u64;
        if let Some(residual) = report.unconverged {
            let (steps, greatest) = self.unconverged.unwrap_or_default();
            self.unconverged = Some((steps + 1, greatest.max(residual)));
        }
        let (before, now) = (std::mem::replace(&mut self.time, flow.time()), flow.time());
        for average in &mut self.averages {
            if !average.begin(flow, self.slack)? {
                average.record(flow, before, &mut self.archive, &mut self.folder)?;
            }
        }
        let finished = flow.finished();
        self.write_snapshots(flow, |series| finished || series.is_due(before, now))?;
        if Instant::now() >= self.next_flush { self.flush() } else { Ok(()) }
    }

    /// Writes the tables of the final state.
    pub fn write_profiles(&mut self, flow: &mut Flow) -> Result<(), RunError> {
        self.profiles.iter().try_for_each(|own| own.write(flow, &mut self.folder))
    }

    /// Writes a checkpoint, and removes old ones.
    pub fn checkpoint(&mut self, flow: &mut Flow) -> Result<PathBuf, RunError> {
        let file = self.folder.path(checkpoints::name(flow.steps()));
        self.write_state(flow, &file, Extras::default())?;
        checkpoints::prune(self.folder.root())?;
        Ok(file)
    }

    /// Saves the state of a flow whose next step failed.
    pub fn save_last_good(&mut self, flow: &mut Flow) -> Result<PathBuf, RunError> {
        let file = self.folder.path(LAST_GOOD);
        self.folder.claim(&file)?;
        self.folder.claim(&file.with_extension(VTU))?;
        self.write_state(flow, &file, Extras { vtu: true, ..Extras::default() })?;
        Ok(file)
    }

    /// Writes the rows that are waiting, and waits for the commands that are running.
    pub fn finish(&mut self) -> Result<(), RunError> {
        let flushed = self.flush();
        let averages = self.averages.iter_mut().map(|own| &mut own.series);
        let series = self.snapshots.iter_mut().map(|own| &mut own.0).chain(averages);
        series.map(|own| own.finish(&self.folder)).fold(flushed, Result::and)
    }

    /// For the summary of a run that takes no step.
    fn measure_forces(&mut self, flow: &mut Flow) -> Result<(), RunError> {
        self.forces.iter_mut().try_for_each(|forces| Ok(forces.measure(flow)?))
    }

    /// Creates the folders of all files, and checks that they can be written and are none of
    /// `job`'s inputs.
    pub fn prepare_folders(&self, job: &Job) -> Result<(), RunError> {
        let tables = self.logs.iter().map(|log| log.file.path().to_owned());
        let profiles = self.profiles.iter().map(|own| own.file.clone());
        let snapshots = self.snapshots.iter().map(|(series, _)| series.example());
        let averages = self.averages.iter().map(|own| own.series.example());
        let mut files = tables.chain(profiles).chain(snapshots).chain(averages);
        // A case that is stored in a snapshot comes back with it.
        let mut inputs = vec![&job.case.problem.origin, job.mesh.mesh.origin()];
        inputs.retain(|own| own.file.extension().is_none_or(|own| own != SNAPSHOT));
        files.try_for_each(|file| {
            self.folder.prepare_for(&file)?;
            Ok(inputs.iter().try_for_each(|input| spare(input, &file))?)
        })
    }

    fn add_rows(&mut self, flow: &mut Flow, report: &StepReport) -> Result<(), RunError> {
        let step = Step {
            start: self.time,
            iterations: &report.iterations,
            iterations_before: self.iterations,
            forces: &self.forces,
        };
        self.logs.iter_mut().try_for_each(|log| Ok(log.record(flow, &step)?))
    }

    /// One table that cannot be written does not cost the others their rows.
    fn flush(&mut self) -> Result<(), RunError> {
        let began = Instant::now();
        let flush = |Log { file, .. }: &mut Log| file.flush().map_err(cannot_write(file.path()));
        let flushed = self.logs.iter_mut().map(flush).fold(Ok(()), Result::and);
        self.next_flush = Instant::now() + FLUSH_INTERVAL.max(began.elapsed() * FLUSH_PAUSE);
        flushed
    }

    fn write_snapshots(
        &mut self,
        flow: &mut Flow,
        is_due: impl Fn(&Series) -> bool,
    ) -> Result<(), RunError> {
        // All are counted first, as each remembers the others.
        let mut due = Vec::new();
        for (index, (series, _)) in self.snapshots.iter_mut().enumerate() {
            if is_due(series) {
                due.push((index, series.add(self.time, &mut self.folder)?));
            }
        }
        for (index, file) in due {
            let (series, gradients) = &self.snapshots[index];
            let (elements, vtu) = (series.elements.clone(), series.wanted.vtu);
            self.write_state(flow, &file, Extras { elements, gradients: *gradients, vtu })?;
            self.snapshots[index].0.publish(self.time, &file, &self.archive, &self.folder)?;
        }
        Ok(())
    }

    fn write_state(
        &mut self,
        flow: &mut Flow,
        file: &Path,
        extras: Extras,
    ) -> Result<(), RunError> {
        self.flush()?;
        let mut memory =
            Memory::from([(COUNTERS.into(), vec![self.origin, self.iterations as f64])]);
        memory.extend(
            self.unconverged
                .map(|(steps, residual)| (UNCONVERGED.into(), vec![steps as f64, residual])),
        );
        self.forces.iter().for_each(|own| own.remember(&mut memory));
        self.averages.iter().for_each(|own| own.remember(&mut memory));
        self.snapshots.iter().for_each(|(series, _)| series.remember(&mut memory));
        self.archive.write_state(file, &extras, memory, flow, &mut self.folder)?;
        // The snapshot of a step outlasts its checkpoint.
        let is_newer = self.newest_state.as_ref().is_none_or(|own| own.0 < flow.steps());
        if extras.elements.is_none() && is_newer {
            self.newest_state = Some((flow.steps(), file.to_owned()));
        }
        Ok(())
    }
}
