//! The observer that writes a case's tables, snapshots and checkpoints.
//!
//! The order of the writes lets a run be killed at any moment: rows reach their files before a
//! later snapshot does, and a checkpoint comes last of all.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use solver_core::element::Shape;
use solver_core::flow::{Flow, StepReport};
use solver_io::case::{SUMMARY_FILE, Snapshots};
use solver_io::files::remove_leftovers;
use solver_io::table::KeptRows;

use super::averages::AverageRecord;
use super::boundary_edges::edges_of_boundaries;
use super::field_files::{FieldWriter, PYFRS, SnapshotOptions, VTU};
use super::final_tables::{self, FinalTable};
use super::force_archive::ForceArchive;
use super::forces::ForceRecord;
use super::histories::{self, HistoryTable, RowTimes, StepData};
use super::samples::PointFinder;
use super::series::Series;
use super::{EarlierRun, Stability, checkpoints, modes};
use crate::console;
use crate::failure::{Result, cannot_write};
use crate::folder::{create_folder_of, refuse_overwriting};
use crate::job::Job;
use crate::library::{DoubtfulSteps, Ending, Observer, Simulation, Unconverged};

/// How long rows are buffered in memory, unless writing them is slow.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// The interval between flushes is at least this many times the duration of a flush.
const FLUSH_COST_FACTOR: u32 = 50;
/// The relative difference below which two times count as equal.
const ROUND_OFF: f64 = 1e-13;
/// The file name of the snapshot of the last state before a divergence.
const LAST_GOOD: &str = "last-good.pyfrs";
/// The key in [`super::OutputState`] of `schedule_start` and `iterations`.
const COUNTERS_KEY: &str = "counters";
/// The key in [`super::OutputState`] of the number of unconverged steps and their greatest residual.
const UNCONVERGED_KEY: &str = "unconverged";
/// The key in [`super::OutputState`] of the [`DoubtfulSteps`].
const DOUBTFUL_KEY: &str = "doubtful";

/// Starts the key in [`super::OutputState`] that holds a lasting warning.
const WARNING_KEY: &str = "warning: ";

pub struct Recorder<'a> {
    job: &'a Job<'a>,
    writer: FieldWriter<'a>,
    histories: Vec<HistoryTable>,
    final_tables: Vec<FinalTable>,
    force_archive: ForceArchive,
    averages: Vec<AverageRecord<'a>>,
    /// In the order of the case's `outputs.snapshots`.
    snapshots: Vec<Series<'a>>,
    /// The time from which the intervals between snapshots count.
    schedule_start: f64,
    /// The number of inner iterations so far, including those before a restart.
    iterations: u64,
    /// The time of the last state that was recorded, and that of the last step's end.
    time: f64,
    step_time: f64,
    /// Times that differ by less than this count as equal.
    time_tolerance: f64,
    next_flush: Instant,
    last_checkpoint: Instant,
}

impl Observer for Recorder<'_> {
    fn next_time(&self) -> f64 {
        let snapshots = self.snapshots.iter().map(|series| series.next_time(self.time));
        let averages = self.averages.iter().map(|average| average.next_time(self.time));
        snapshots.chain(averages).fold(f64::INFINITY, f64::min)
    }

    fn between_steps(&mut self, simulation: &mut Simulation) -> Result<()> {
        self.write_field_files(simulation, false)
    }

    fn after_step(&mut self, simulation: &mut Simulation, report: &StepReport) -> Result<()> {
        self.writer.background.check()?;
        self.add_rows(simulation, report)?;
        self.iterations += report.iterations.len() as u64;
        self.step_time = simulation.time();
        self.write_field_files(simulation, true)?;
        if self.last_checkpoint.elapsed() >= self.job.options.checkpoint_interval {
            self.write_checkpoint(simulation)?;
        }
        if Instant::now() >= self.next_flush { self.flush() } else { Ok(()) }
    }
}

impl<'a> Recorder<'a> {
    /// Sets up the outputs, from the state of any `earlier` run. This creates their
    /// folders, but touches no file.
    pub fn new(
        job: &'a Job,
        simulation: &mut Simulation,
        earlier: Option<&EarlierRun>,
    ) -> Result<Self> {
        let stored = |key| Some(earlier?.state.get(key)?.as_slice());
        let (flow, outputs) = (&simulation.flow, &job.case.outputs);
        let (schedule_start, iterations) = match stored(COUNTERS_KEY) {
            Some(&[schedule_start, iterations]) => (schedule_start, iterations as u64),
            _ => (flow.time(), 0),
        };
        let new_series = |spec| Series::new("snapshots", spec, schedule_start, job);
        let snapshots = outputs.snapshots.iter().map(|spec| new_series(&spec.series));
        let snapshots: Vec<_> = snapshots.collect::<Result<_>>()?;
        let averages = outputs.averages.iter().map(|spec| AverageRecord::new(spec, job, flow));
        let averages: Vec<_> = averages.collect::<Result<_>>()?;
        let forces = outputs.forces.iter().map(|spec| ForceRecord::new(spec, flow));
        simulation.forces = forces.collect::<Result<_>>()?;
        for record in &mut simulation.forces {
            record.history.max_periods = simulation.settling.max_periods;
        }
        for (_, history) in simulation.gauges.stored(flow) {
            history.max_periods = simulation.settling.max_periods;
        }
        if let Some(&[steps, residual]) = stored(UNCONVERGED_KEY) {
            simulation.counters.unconverged = Some(Unconverged { steps: steps as u64, residual });
        }
        if let Some(&[inaccurate, too_coarse]) = stored(DOUBTFUL_KEY) {
            let [inaccurate, too_coarse] = [inaccurate, too_coarse].map(|steps| steps as u64);
            simulation.counters.doubtful = DoubtfulSteps { inaccurate, too_coarse };
        }
        let first_series = snapshots.first().or(averages.first().map(|average| &average.series));
        let sibling = first_series.map_or_else(|| job.folder.path(LAST_GOOD), Series::example_file);
        let finder = PointFinder::new(flow.mesh());
        let recorder = Self {
            job,
            last_checkpoint: Instant::now(),
            writer: FieldWriter::new(job, &sibling),
            histories: histories::set_up(job, flow, &simulation.gauges, &finder)?,
            final_tables: final_tables::set_up(job, flow, simulation.gauges.meter.length, &finder)?,
            force_archive: ForceArchive::default(),
            averages,
            snapshots,
            schedule_start,
            iterations,
            time: flow.time(),
            step_time: flow.time(),
            time_tolerance: ROUND_OFF * flow.time().abs().max(flow.problem().time.end.abs()),
            next_flush: Instant::now(),
        };
        recorder.prepare_folders().map(|()| recorder)
    }

    /// Starts the files of a fresh run, and records the initial state.
    pub fn start(&mut self, simulation: &mut Simulation) -> Result<()> {
        let (folder, last_good) = (self.job.folder, self.job.folder.path(LAST_GOOD));
        let others = [folder.path(SUMMARY_FILE), last_good.with_extension(VTU), last_good];
        // Checkpoints are cleared first, so that `--resume` cannot mix the earlier run with this.
        let earlier = checkpoints(folder.root())
            .into_iter()
            .chain(others)
            .chain(modes::files_in(folder.root()));
        for file in earlier.chain(self.final_tables.iter().map(|table| table.file.clone())) {
            folder.move_or_remove(&file)?;
        }
        self.all_series().try_for_each(Series::clear_earlier_files)?;
        for HistoryTable { file, .. } in &self.histories {
            folder.reserve(&file.path)?;
            file.truncate(KeptRows::default()).map_err(cannot_write(&file.path))?;
        }
        // The initial guess of a steady solve is not recorded.
        if simulation.flow.problem().is_steady() {
            return Ok(());
        }
        self.add_rows(simulation, &StepReport::default())?;
        self.begin_measuring(simulation)?;
        let finished = simulation.is_finished();
        self.write_snapshots(simulation, |series| finished || series.spec.interval.is_some())
    }

    /// Resumes the files of an earlier run, and drops their contents after the flow's time.
    pub fn resume(&mut self, simulation: &mut Simulation, earlier: &EarlierRun) -> Result<()> {
        let folder = self.job.folder;
        if earlier.case.as_ref().is_none_or(|case| case.differences(self.job.case).is_empty()) {
            let warnings = earlier.state.keys().filter_map(|key| key.strip_prefix(WARNING_KEY));
            warnings.for_each(|text| folder.warn_of_results(text));
        }
        remove_leftovers(folder.root());
        let current = folder.root().join(checkpoints::file_name(simulation.flow.steps()));
        for newer in checkpoints(folder.root()).iter().take_while(|&file| *file != current) {
            folder.move_or_remove(newer)?;
        }
        // Tables may share a file, so all are read before any is changed.
        let resume = |table: &mut HistoryTable| {
            table.resume(earlier, self.job, &simulation.flow, self.time_tolerance)
        };
        let kept: Vec<_> = self.histories.iter_mut().map(resume).collect::<Result<_>>()?;
        for (HistoryTable { file, .. }, kept) in self.histories.iter().zip(kept) {
            if kept.drops_rows {
                folder.back_up(&file.path)?;
            }
            file.truncate(kept).map_err(cannot_write(&file.path))?;
        }
        // Back up the old summary only if this restart discards some of the earlier run's results.
        let summary = folder.path(SUMMARY_FILE);
        if folder.has_backups() {
            folder.move_or_remove(&summary)?;
        } else if summary.exists() {
            std::fs::remove_file(&summary).map_err(cannot_write(&summary))?;
        }
        self.snapshots.iter_mut().for_each(|series| series.resume(&earlier.state));
        self.averages.iter_mut().for_each(|average| average.resume(earlier, &simulation.flow));
        for record in &mut simulation.forces {
            if earlier.continues_forces(self.job.case, &record.spec) {
                record.stored().resume(&mut record.history, earlier, folder);
            }
        }
        if earlier.changed_boundaries.is_empty() {
            simulation
                .gauges
                .stored(&simulation.flow)
                .for_each(|(stored, history)| stored.resume(history, earlier, folder));
        }
        self.begin_measuring(simulation).map(|()| simulation.finish_if_settled())
    }

    /// Writes a checkpoint if the run was stopped, and the final tables if it finished.
    pub fn conclude(&mut self, simulation: &mut Simulation, ending: Ending) -> Result<()> {
        if ending == Ending::Stopped {
            let file = self.write_checkpoint(simulation)?;
            console::note(format!("--resume continues from {}", file.display()));
            return Ok(());
        }
        let Job { folder, options, .. } = self.job;
        self.all_series().for_each(Series::note_later_files);
        self.final_tables.iter().try_for_each(|table| table.write(&mut simulation.flow, folder))?;
        // With a last checkpoint, `--resume` finds the run finished and repeats no step.
        let has_checkpoints = || !checkpoints(folder.root()).is_empty();
        let may_be_resumed = options.resume || options.in_sequence || has_checkpoints();
        if simulation.counters.steps > 0 && may_be_resumed {
            self.write_checkpoint(simulation)?;
        }
        Ok(())
    }

    /// Writes the modes of a steady flow, if any were asked for.
    pub fn write_modes(&mut self, stability: &Stability, flow: &Flow) -> Result<()> {
        if stability.is_asked_for {
            modes::write(stability, &mut self.writer, self.job.folder, flow)
        } else {
            Ok(())
        }
    }

    /// Saves the state of a flow whose next step diverged, and that step's iterations.
    pub fn save_last_good(&mut self, simulation: &mut Simulation) -> Result<PathBuf> {
        let failed = simulation.flow.unfinished_step().clone();
        let step = StepData {
            start_time: self.step_time,
            iterations: &failed.iterations,
            iterations_before: self.iterations,
            forces: &[],
            gauges: &[],
        };
        for table in self.histories.iter_mut().filter(|table| table.times == RowTimes::DuringSteps)
        {
            table.add_failed_step(&mut simulation.flow, &step)?;
        }
        let file = self.job.folder.path(LAST_GOOD);
        self.job.folder.reserve(&file)?;
        self.job.folder.reserve(&file.with_extension(VTU))?;
        let options = SnapshotOptions { vtu: true, ..SnapshotOptions::default() };
        self.write_state(simulation, &file, options)?;
        self.writer.background.wait().map(|()| file)
    }

    /// Writes the buffered rows, and waits for the files and the commands that are not yet done.
    pub fn finish(&mut self) -> Result<()> {
        let flushed = self.flush().and(self.writer.background.wait());
        self.job.folder.remove_needless_copies();
        let averages = self.averages.iter_mut().map(|average| &mut average.series);
        let waited = self.snapshots.iter_mut().chain(averages).map(Series::wait_for_command);
        waited.fold(flushed, Result::and)
    }

    /// [`Self::finish`], for a run that another will replace. That run may write fewer field files.
    pub fn discard(&mut self) -> Result<()> {
        self.finish().map(|()| self.all_series().for_each(Series::discard))
    }

    fn all_series(&self) -> impl Iterator<Item = &Series<'a>> {
        self.snapshots.iter().chain(self.averages.iter().map(|average| &average.series))
    }

    /// Creates the folders of all output files, and refuses an output that would replace an input.
    fn prepare_folders(&self) -> Result<()> {
        let histories = self.histories.iter().map(|table| table.file.path.clone());
        let final_tables = self.final_tables.iter().map(|table| table.file.clone());
        let mut inputs = vec![&self.job.case.problem.origin, self.job.mesh.mesh.origin()];
        // A snapshot from which the case was read may be replaced: the new one stores the case too.
        inputs.retain(|input| input.file.extension().is_none_or(|suffix| suffix != PYFRS));
        let series = self.all_series().map(Series::example_file);
        for file in histories.chain(final_tables).chain(series) {
            create_folder_of(&file)?;
            inputs.iter().try_for_each(|input| refuse_overwriting(input, &file))?;
        }
        Ok(())
    }

    /// Starts the averages that are due. Measures the forces too, which the summary needs even if
    /// the run takes no step.
    fn begin_measuring(
        &mut self,
        Simulation { flow, forces, gauges, .. }: &mut Simulation,
    ) -> Result<()> {
        if gauges.is_active {
            gauges.measure(flow)?;
        }
        for average in &mut self.averages {
            average.begin(flow, self.time_tolerance)?;
        }
        forces.iter_mut().try_for_each(|record| record.measure(flow))
    }

    fn add_rows(&mut self, simulation: &mut Simulation, report: &StepReport) -> Result<()> {
        let step = StepData {
            start_time: self.step_time,
            iterations: &report.iterations,
            iterations_before: self.iterations,
            forces: &simulation.forces,
            gauges: &simulation.gauges.latest,
        };
        self.histories.iter_mut().try_for_each(|table| table.record(&mut simulation.flow, &step))
    }

    /// Writes the averages and the snapshots that are due at the flow's time.
    fn write_field_files(
        &mut self,
        simulation: &mut Simulation,
        is_after_step: bool,
    ) -> Result<()> {
        let (now, finished) = (simulation.time(), simulation.is_finished());
        let before = std::mem::replace(&mut self.time, now);
        for average in &mut self.averages {
            let has_just_begun = average.begin(&mut simulation.flow, self.time_tolerance)?;
            if !has_just_begun && (is_after_step || average.series.is_due(before, now)) {
                average.record(&mut simulation.flow, before, &mut self.writer)?;
            }
        }
        self.write_snapshots(simulation, |series| finished || series.is_due(before, now))
    }

    /// Flushes every table, even after one of them has failed.
    fn flush(&mut self) -> Result<()> {
        let start = Instant::now();
        let files = self.histories.iter_mut().map(|table| &mut table.file);
        let results = files.map(|file| file.flush().map_err(cannot_write(&file.path)));
        let flushed = results.fold(Ok(()), Result::and);
        self.next_flush = Instant::now() + FLUSH_INTERVAL.max(start.elapsed() * FLUSH_COST_FACTOR);
        flushed
    }

    fn write_checkpoint(&mut self, simulation: &mut Simulation) -> Result<PathBuf> {
        let file = self.job.folder.path(checkpoints::file_name(simulation.flow.steps()));
        self.write_state(simulation, &file, SnapshotOptions::default())?;
        self.writer.background.wait()?;
        checkpoints::remove_old(self.job.folder.root())?;
        self.job.folder.remove_needless_copies();
        self.last_checkpoint = Instant::now();
        Ok(file)
    }

    fn write_snapshots(
        &mut self,
        simulation: &mut Simulation,
        is_due: impl Fn(&Series) -> bool,
    ) -> Result<()> {
        // Each snapshot stores the file lists of all series, so all lists are updated first.
        let mut due = Vec::new();
        for (index, series) in self.snapshots.iter_mut().enumerate() {
            if is_due(series) {
                due.push((index, series.add_file(self.time)?));
            }
        }
        for (index, file) in due {
            let Snapshots { ref series, gradients } = self.job.case.outputs.snapshots[index];
            let (elements, listing) =
                (self.snapshots[index].elements.clone(), self.snapshots[index].index());
            let (vtu, omits_history) = (series.vtu, !simulation.is_finished());
            let options =
                SnapshotOptions { elements, gradients, vtu, index: listing, omits_history };
            self.write_state(simulation, &file, options)?;
            self.snapshots[index].run_command(self.time, &file, &mut self.writer)?;
        }
        Ok(())
    }

    fn write_state(
        &mut self,
        Simulation { flow, forces, gauges, counters, .. }: &mut Simulation,
        file: &Path,
        options: SnapshotOptions,
    ) -> Result<()> {
        self.flush()?;
        let is_whole = options.elements.is_none();
        let mut stored = edges_of_boundaries(flow.mesh());
        stored.insert(COUNTERS_KEY.into(), vec![self.schedule_start, self.iterations as f64]);
        if let Some(Unconverged { steps, residual }) = counters.unconverged {
            stored.insert(UNCONVERGED_KEY.into(), vec![steps as f64, residual]);
        }
        let DoubtfulSteps { inaccurate, too_coarse } = counters.doubtful;
        stored
            .insert(DOUBTFUL_KEY.into(), [inaccurate, too_coarse].map(|steps| steps as f64).into());
        for text in self.job.folder.lasting_warnings.borrow().iter() {
            stored.insert(format!("{WARNING_KEY}{text}"), Vec::new());
        }
        let limit = match options.omits_history {
            true => samples_in_snapshot(flow, forces.len() + gauges.count()),
            false => usize::MAX,
        };
        let of_gauges = gauges.stored(flow).map(|(how, history)| (how, &*history));
        let histories =
            forces.iter().map(|record| (record.stored(), &record.history)).chain(of_gauges);
        for (how, history) in histories.filter(|_| is_whole) {
            how.save(history, &mut stored, limit, (&mut self.force_archive, file))?;
        }
        self.histories.iter().for_each(|table| table.save(&mut stored));
        self.averages.iter().for_each(|average| average.save(&mut stored));
        self.snapshots.iter().for_each(|series| series.save(&mut stored));
        self.writer.write_state(file, options, stored, flow)?;
        // A snapshot takes precedence over a checkpoint of the same step, which is deleted later.
        let (steps, mut newest) = (flow.steps(), self.job.folder.newest_snapshot.borrow_mut());
        if is_whole && newest.as_ref().is_none_or(|(step, _)| *step < steps) {
            *newest = Some((steps, file.to_owned()));
        }
        Ok(())
    }
}

/// How many samples of each of its `histories` a snapshot in mid-run holds: a sixth as many
/// numbers as the state has, but 8 kB at least.
fn samples_in_snapshot(flow: &Flow, histories: usize) -> usize {
    let points = |shape| flow.mesh().elements_of(shape).len() * flow.bases()[shape].points().len();
    (Shape::ALL.map(points).iter().sum::<usize>() / 8).max(256).div_ceil(histories.max(1))
}
