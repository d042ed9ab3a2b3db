//! The observer that writes a case's tables, snapshots and checkpoints.
//!
//! Their order lets a run be killed at any moment: rows reach their files before a later snapshot
//! does, and a checkpoint comes last of all.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use solver_core::flow::StepReport;
use solver_io::case::SUMMARY_FILE;
use solver_io::files::remove_leftovers;
use solver_io::table::KeptRows;

use super::archive::{Archive, Extras, SNAPSHOT, VTU};
use super::averages::AverageRecord;
use super::folder::{Folder, cannot_write, spare};
use super::forces::ForceRecord;
use super::logs::{self, Log, Rows, Step};
use super::profiles::{self, Profile};
use super::samples::Finder;
use super::series::Series;
use super::{OutputState, checkpoints};
use crate::console;
use crate::failure::Failure;
use crate::library::{Ending, Observer, Simulation, Unconverged};
use crate::run::{Job, Options};

/// How long rows wait in stored while steps go by, unless writing them is slow.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// The least time between flushes, as a multiple of the time that one takes.
const FLUSH_PAUSE: u32 = 50;
/// The state from before the step that failed.
const LAST_GOOD: &str = "last-good.pyfrs";
/// In [`OutputState`]: the time from which snapshots are counted, and the inner iterations so far.
const COUNTERS: &str = "counters";
/// In [`OutputState`]: the count of unconverged steps, and their greatest residual.
const UNCONVERGED: &str = "unconverged";

/// All the outputs of a run.
pub struct Recorder<'a> {
    folder: &'a Folder,
    options: &'a Options<'a>,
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
    last_checkpoint: Instant,
}

impl Observer for Recorder<'_> {
    fn next_time(&self) -> f64 {
        let snapshots = self.snapshots.iter().map(|(series, _)| series.next_time(self.time));
        let averages = self.averages.iter().map(|average| average.next_time(self.time));
        snapshots.chain(averages).fold(f64::INFINITY, f64::min)
    }

    fn after_step(
        &mut self,
        simulation: &mut Simulation,
        report: &StepReport,
    ) -> Result<(), Failure> {
        simulation.forces.iter_mut().try_for_each(|forces| forces.record(&mut simulation.flow))?;
        self.add_rows(simulation, report)?;
        self.iterations += report.iterations.len() as u64;
        let (now, finished) = (simulation.time(), simulation.is_finished());
        let before = std::mem::replace(&mut self.time, now);
        for average in &mut self.averages {
            if !average.begin(&mut simulation.flow, self.slack)? {
                average.record(&mut simulation.flow, before, &mut self.archive, self.folder)?;
            }
        }
        self.write_snapshots(simulation, |series| finished || series.is_due(before, now))?;
        if self.last_checkpoint.elapsed() >= self.options.checkpoint_interval {
            self.checkpoint(simulation)?;
        }
        if Instant::now() >= self.next_flush { self.flush() } else { Ok(()) }
    }
}

impl<'a> Recorder<'a> {
    /// Sets the outputs up, with what `stored` holds of them. It touches no file, but
    /// creates the files' folders.
    pub fn new(
        job: &'a Job,
        simulation: &mut Simulation,
        folder: &'a Folder,
        stored: &OutputState,
    ) -> Result<Self, Failure> {
        let flow = &simulation.flow;
        let (outputs, time, end) = (&job.case.outputs, flow.time(), flow.problem().time.end);
        let (origin, iterations) = match stored.get(COUNTERS).map(Vec::as_slice) {
            Some(&[origin, iterations]) => (origin, iterations as u64),
            _ => (time, 0),
        };
        let snapshots = outputs.snapshots.iter().map(|own| {
            let series = Series::new("snapshots", &own.series, origin, flow, folder, stored);
            series.map(|series| (series, own.gradients))
        });
        let snapshots: Vec<_> = snapshots.collect::<Result<_, _>>()?;
        let averages =
            outputs.averages.iter().map(|own| AverageRecord::new(own, flow, folder, stored));
        let averages: Vec<_> = averages.collect::<Result<_, _>>()?;
        let forces = outputs.forces.iter().map(|own| ForceRecord::new(own, flow, stored));
        simulation.forces = forces.collect::<Result<_, _>>()?;
        if let Some(&[steps, residual]) = stored.get(UNCONVERGED).map(Vec::as_slice) {
            simulation.counters.unconverged = Some(Unconverged { steps: steps as u64, residual });
        }
        let first =
            snapshots.iter().map(|own| &own.0).chain(averages.iter().map(|own| &own.series)).next();
        let beside = first.map_or_else(|| folder.path(LAST_GOOD), Series::example);
        let finder = Finder::new(flow.mesh());
        let recorder = Self {
            options: job.options,
            last_checkpoint: Instant::now(),
            archive: Archive::new(job, &beside),
            logs: logs::plan(outputs, flow, &finder, folder)?,
            profiles: profiles::plan(outputs, flow, &finder, folder)?,
            slack: 1e-13 * time.abs().max(end.abs()),
            next_flush: Instant::now(),
            averages,
            snapshots,
            origin,
            iterations,
            time,
            folder,
        };
        recorder.prepare_folders(job).map(|()| recorder)
    }

    /// Starts the files of a fresh run, and records the initial state.
    pub fn start(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        // Checkpoints go first: from then on, no `--resume` can take this run for the earlier one.
        let last_good = self.folder.path(LAST_GOOD);
        let others = [self.folder.path(SUMMARY_FILE), last_good.with_extension(VTU), last_good];
        let earlier = checkpoints(self.folder.root()).into_iter().chain(others);
        for file in earlier.chain(self.profiles.iter().map(|own| own.file.clone())) {
            self.folder.clear(&file)?;
        }
        let averages = self.averages.iter().map(|own| &own.series);
        for series in self.snapshots.iter().map(|own| &own.0).chain(averages) {
            series.start_afresh(self.folder)?;
        }
        for Log { file, .. } in &self.logs {
            self.folder.claim(file.path())?;
            file.start(KeptRows::default()).map_err(cannot_write(file.path()))?;
        }
        // The first guess at a steady flow is no result.
        if simulation.flow.problem().is_steady() {
            return Ok(());
        }
        self.add_rows(simulation, &StepReport::default())?;
        for average in &mut self.averages {
            average.begin(&mut simulation.flow, self.slack)?;
        }
        measure_forces(simulation)?;
        let finished = simulation.is_finished();
        self.write_snapshots(simulation, |series| finished || series.wanted.interval.is_some())
    }

    /// Takes up the files of an earlier run, less whatever they hold beyond the flow's time.
    pub fn carry_on(
        &mut self,
        simulation: &mut Simulation,
        stored: &OutputState,
    ) -> Result<(), Failure> {
        remove_leftovers(self.folder.root());
        let all = checkpoints(self.folder.root());
        let own = self.folder.root().join(checkpoints::name(simulation.flow.steps()));
        for file in all.iter().take_while(|&file| *file != own) {
            self.folder.clear(file)?;
        }
        for Log { file, rows, .. } in &self.logs {
            let last =
                self.time + if *rows == Rows::DuringSteps { -self.slack } else { self.slack };
            let kept = file.rows_up_to(last).map_err(cannot_write(file.path()))?;
            if kept.drops_rows {
                self.folder.back_up(file.path())?;
            }
            file.start(kept).map_err(cannot_write(file.path()))?;
        }
        // The new summary covers all that the old one did, unless a part of that run is undone.
        let summary = self.folder.path(SUMMARY_FILE);
        if self.folder.has_kept_any() {
            self.folder.clear(&summary)?;
        } else if summary.exists() {
            std::fs::remove_file(&summary).map_err(cannot_write(&summary))?;
        }
        self.snapshots.iter_mut().for_each(|(series, _)| series.carry_on(stored));
        for average in &mut self.averages {
            average.series.carry_on(stored);
            average.begin(&mut simulation.flow, self.slack)?;
        }
        measure_forces(simulation)
    }

    /// Writes what a run needs at its `ending`: a checkpoint to resume from, or the final tables.
    pub fn conclude(&mut self, simulation: &mut Simulation, ending: Ending) -> Result<(), Failure> {
        if ending == Ending::Stopped {
            let file = self.checkpoint(simulation)?;
            console::note(format_args!("--resume carries on from {}", file.display()));
            return Ok(());
        }
        self.profiles
            .iter()
            .try_for_each(|profile| profile.write(&mut simulation.flow, self.folder))?;
        // With a last checkpoint, `--resume` finds the run finished and repeats none of it.
        let may_be_resumed = self.options.resume
            || self.options.in_sequence
            || !checkpoints(self.folder.root()).is_empty();
        if simulation.counters.steps > 0 && may_be_resumed {
            self.checkpoint(simulation)?;
        }
        Ok(())
    }

    /// Writes a checkpoint, and removes old ones.
    fn checkpoint(&mut self, simulation: &mut Simulation) -> Result<PathBuf, Failure> {
        let file = self.folder.path(checkpoints::name(simulation.flow.steps()));
        self.write_state(simulation, &file, Extras::default())?;
        checkpoints::prune(self.folder.root())?;
        self.last_checkpoint = Instant::now();
        Ok(file)
    }

    /// Saves the state of a flow whose next step failed.
    pub fn save_last_good(&mut self, simulation: &mut Simulation) -> Result<PathBuf, Failure> {
        let file = self.folder.path(LAST_GOOD);
        self.folder.claim(&file)?;
        self.folder.claim(&file.with_extension(VTU))?;
        self.write_state(simulation, &file, Extras { vtu: true, ..Extras::default() })?;
        Ok(file)
    }

    /// Writes the rows that are waiting, and waits for the commands that are running.
    pub fn finish(&mut self) -> Result<(), Failure> {
        let flushed = self.flush();
        let averages = self.averages.iter_mut().map(|own| &mut own.series);
        let series = self.snapshots.iter_mut().map(|own| &mut own.0).chain(averages);
        series.map(|own| own.finish(self.folder)).fold(flushed, Result::and)
    }

    /// Creates the folders of all files, and checks that they can be written and are none of
    /// `job`'s inputs.
    fn prepare_folders(&self, job: &Job) -> Result<(), Failure> {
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

    fn add_rows(
        &mut self,
        simulation: &mut Simulation,
        report: &StepReport,
    ) -> Result<(), Failure> {
        let step = Step {
            start: self.time,
            iterations: &report.iterations,
            iterations_before: self.iterations,
            forces: &simulation.forces,
        };
        self.logs.iter_mut().try_for_each(|log| Ok(log.record(&mut simulation.flow, &step)?))
    }

    /// One table that cannot be written does not cost the others their rows.
    fn flush(&mut self) -> Result<(), Failure> {
        let began = Instant::now();
        let flush = |Log { file, .. }: &mut Log| file.flush().map_err(cannot_write(file.path()));
        let flushed = self.logs.iter_mut().map(flush).fold(Ok(()), Result::and);
        self.next_flush = Instant::now() + FLUSH_INTERVAL.max(began.elapsed() * FLUSH_PAUSE);
        flushed
    }

    fn write_snapshots(
        &mut self,
        simulation: &mut Simulation,
        is_due: impl Fn(&Series) -> bool,
    ) -> Result<(), Failure> {
        // All are counted first, as each has saved the others.
        let mut due = Vec::new();
        for (index, (series, _)) in self.snapshots.iter_mut().enumerate() {
            if is_due(series) {
                due.push((index, series.add(self.time, self.folder)?));
            }
        }
        for (index, file) in due {
            let (series, gradients) = &self.snapshots[index];
            let (elements, vtu) = (series.elements.clone(), series.wanted.vtu);
            self.write_state(simulation, &file, Extras { elements, gradients: *gradients, vtu })?;
            self.snapshots[index].0.publish(self.time, &file, &self.archive, self.folder)?;
        }
        Ok(())
    }

    fn write_state(
        &mut self,
        simulation: &mut Simulation,
        file: &Path,
        extras: Extras,
    ) -> Result<(), Failure> {
        self.flush()?;
        let mut stored =
            OutputState::from([(COUNTERS.into(), vec![self.origin, self.iterations as f64])]);
        stored.extend(
            simulation
                .counters
                .unconverged
                .map(|all| (UNCONVERGED.into(), vec![all.steps as f64, all.residual])),
        );
        simulation.forces.iter().for_each(|own| own.save(&mut stored));
        self.averages.iter().for_each(|own| own.save(&mut stored));
        self.snapshots.iter().for_each(|(series, _)| series.save(&mut stored));
        self.archive.write_state(file, &extras, stored, &mut simulation.flow, self.folder)?;
        // The snapshot of a step outlasts its checkpoint.
        let (steps, mut newest) = (simulation.flow.steps(), self.folder.newest_state.borrow_mut());
        if extras.elements.is_none() && newest.as_ref().is_none_or(|(step, _)| *step < steps) {
            *newest = Some((steps, file.to_owned()));
        }
        Ok(())
    }
}

/// For the summary of a run that takes no step.
fn measure_forces(Simulation { flow, forces, .. }: &mut Simulation) -> Result<(), Failure> {
    forces.iter_mut().try_for_each(|record| Ok(record.measure(flow)?))
}
