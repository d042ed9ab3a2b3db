//! A sweep: one run for each value of one or two keys. `docs/sweeps.md` describes it.
//!
//! The values are split into fixed chains, one for each job of each rank, so that no result depends on
//! which job is faster. A rank's jobs share its pool of threads, which evens out steady solves.

mod chain;
mod values;

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use chain::{Chain, case_at, row_of};
use solver_core::flow::{Flow, Start};
use solver_core::problem::Precision;
use solver_io::case::{Case, DeviceSelector, REPORT_FILE};
use solver_io::mesh::read_mesh_for;
pub use values::{Axis, points};
use values::{Point, route, split};

use super::Sequence;
use crate::console::{self, Event, Sink, count};
use crate::failure::{Failure, Result, Status};
use crate::folder::Folder;
use crate::hardware::{ChooseHardware, Hardware};
use crate::job::Options;
use crate::output::{SweepRow, SweepTable};
use crate::pool::Pool;
use crate::{memory, ranks};

const TABLE_FILE: &str = "sweep.csv";

/// The table is written again after a value, if this many times the last write's duration have passed.
const WRITE_COST_FACTOR: u32 = 20;

/// The memory that a job is taken to need: for an outline, and over that of Newton's method for a verdict.
const BYTES_FOR_OUTLINE: u64 = 2 << 30;
const VERDICT_FACTOR: u64 = 8;

pub struct Sweep<'a> {
    pub mesh: Option<&'a Path>,
    pub case: &'a Case,
    pub axes: &'a [Axis],
    /// How many values each rank solves at once.
    pub jobs: Option<usize>,
}

/// A job's threads of the CPU backend.
struct Threads(usize);

impl ChooseHardware for Threads {
    fn choose(&self, _: &DeviceSelector, _: Precision) -> Result<Hardware> {
        Ok(Hardware::Cpu { threads: self.0 })
    }
}

type Outcome = (SweepRow, Status);

impl Sweep<'_> {
    /// The status is "stopped" while values are left to do, and otherwise that of the first that failed.
    pub fn run(&self, options: Options) -> Result<Status> {
        let (points, placement) = (points(self.axes)?, ranks::placement());
        let valid = points.iter().find_map(|point| case_at(self.case, point).ok());
        let valid = valid.map_or_else(|| case_at(self.case, &points[0]), Ok)?;
        let hardware = options.hardware.choose(&valid.device, valid.problem.precision)?;
        let jobs = self.jobs(&valid, &hardware, points.len().div_ceil(placement.ranks))?;
        let share = if let Hardware::Cpu { threads } = hardware {
            Some(Threads((threads / jobs).max(1)))
        } else {
            None
        };
        let options = Options {
            hardware: share.as_ref().map_or(options.hardware, |share| share),
            writes_report: false,
            ..options
        };
        let folder = placement.is_root.then(|| open_folder(&options)).transpose()?;
        // No rank starts unless the root has the folder. Each may have another number of jobs.
        ranks::gather(String::new())?;
        let route = route(self.axes);
        let own = split(&route, placement.ranks)[placement.rank];
        let at_once = count(jobs * placement.ranks, "value");
        console::say(format!(
            "sweeping {}, {at_once} at a time, on {}: {}",
            count(points.len(), "value"),
            hardware.backend_name(),
            hardware.device_name()
        ));
        drop(hardware);

        let mut outcomes = Vec::from_iter(
            points.iter().map(|point| (row_of(point, Status::Stopped), Status::Stopped)),
        );
        let (mut next_write, mut ended) = (Instant::now(), 0);
        self.solve(&points, own, jobs, &options, |index, outcome| {
            (outcomes[index], ended) = (outcome, ended + 1);
            if let Some(listener) = console::listener() {
                let line = format!("{ended} of {}", count(points.len(), "value"));
                _ = listener.send(Event::Progress(f64::from(ended) / points.len() as f64, line));
            }
            if let Some(folder) = folder.as_ref().filter(|_| Instant::now() >= next_write) {
                // The last write reports any failure.
                let began = Instant::now();
                _ = self.write(&outcomes, folder);
                next_write = Instant::now()
                    + Duration::from_secs(1).max(began.elapsed() * WRITE_COST_FACTOR);
            }
        })?;
        let of_rank = Vec::from_iter(own.iter().map(|&index| (index, &outcomes[index])));
        for text in ranks::gather(serde_json::json!(of_rank).to_string())? {
            let of_rank: Vec<(usize, Outcome)> =
                serde_json::from_str(&text).expect("a rank sends its rows");
            of_rank.into_iter().for_each(|(index, outcome)| outcomes[index] = outcome);
        }
        let Some(folder) = folder else { return Ok(Status::Finished) };
        console::result(self.write(&outcomes, &folder)?)?;
        console::say(format!(
            "table: {}\nreport: {}",
            folder.path(TABLE_FILE).display(),
            folder.path(REPORT_FILE).display()
        ));
        conclude(&outcomes)
    }

    /// One job for each thread, as far as there are values and memory. A device takes one.
    fn jobs(&self, case: &Case, hardware: &Hardware, values: usize) -> Result<usize> {
        let bytes = match self.mesh {
            Some(file) => {
                let plan = Flow::dry_run(
                    read_mesh_for(file, case)?.mesh,
                    &case.problem,
                    Start::Initial,
                    None,
                );
                plan.map_or(0, |plan| plan.bytes)
                    * if case.problem.is_steady() { VERDICT_FACTOR } else { 2 }
            }
            None => BYTES_FOR_OUTLINE,
        };
        let &Hardware::Cpu { threads } = hardware else {
            if self.jobs.is_some_and(|jobs| jobs > 1) {
                console::note("an OpenCL device solves one value at a time, whatever --jobs is");
            }
            return Ok(1);
        };
        let room = memory::free()?.map_or(usize::MAX, |free| (free / bytes.max(1)) as usize);
        Ok(self.jobs.unwrap_or(threads.min(room)).clamp(1, values))
    }

    /// Solves this rank's `own` points, and reports each by its index as it ends.
    fn solve(
        &self,
        points: &[Point],
        own: &[usize],
        jobs: usize,
        options: &Options,
        mut report: impl FnMut(usize, Outcome),
    ) -> Result<()> {
        if !options.resume {
            own.iter().for_each(|&index| chain::forget(&options.folder.join(&points[index].name)));
        }
        // New threads do not inherit a calling program's own pool, so each then gets a share of its size.
        let share =
            rayon::current_thread_index().map(|_| rayon::current_num_threads().div_ceil(jobs));
        let pools = (0..jobs).map(|_| Pool::new(share)).collect::<Result<Vec<_>>>()?;
        let (sender, receiver) = mpsc::channel();
        std::thread::scope(|scope| {
            for (indices, pool) in split(own, jobs).into_iter().zip(pools) {
                let (sender, listener) = (sender.clone(), console::listener());
                let job = move || {
                    let _redirection = listener.map(Sink::Listener).map(console::redirect);
                    ranks::work_alone();
                    let mut chain = Chain {
                        mesh: self.mesh,
                        case: self.case,
                        sequence: Sequence::new(options.clone()),
                        last: None,
                    };
                    for &index in indices {
                        let outcome = chain.solve(&points[index]);
                        if outcome.1 == Status::Stopped || sender.send((index, outcome)).is_err() {
                            break;
                        }
                    }
                };
                scope.spawn(move || pool.run(job));
            }
            drop(sender);
            receiver.into_iter().for_each(|(index, outcome)| report(index, outcome));
        });
        Ok(())
    }

    /// Writes the table and the report, and returns the table for the terminal.
    fn write(&self, outcomes: &[Outcome], folder: &Folder) -> Result<String> {
        let keys = &Vec::from_iter(self.axes.iter().map(|axis| axis.key.clone()));
        let rows = &Vec::from_iter(outcomes.iter().map(|(row, _)| row.clone()));
        let title =
            &self.case.problem.origin.file.file_name().unwrap_or_default().to_string_lossy();
        let table = SweepTable { keys, rows, title, case: &self.case.to_toml() };
        table.write_csv(&folder.path(TABLE_FILE))?;
        table.write_report(&folder.path(REPORT_FILE)).map(|()| table.text())
    }
}

/// Locks the folder, and clears an earlier sweep's table and report away.
fn open_folder(options: &Options) -> Result<Folder> {
    let folder = Folder::open(&options.folder, options.backups())?;
    for name in [TABLE_FILE, REPORT_FILE].into_iter().filter(|_| !options.resume) {
        folder.move_or_remove(&folder.path(name))?;
    }
    Ok(folder)
}

fn conclude(outcomes: &[Outcome]) -> Result<Status> {
    let unstable =
        outcomes.iter().filter(|(row, _)| row.summary["stability"]["stable"] == false).count();
    if unstable > 0 {
        console::warning(format!(
            "the steady flow is unstable at {}, where the real flow differs from it",
            count(unstable, "value")
        ));
    }
    let is_of_verdict = |warning: &serde_json::Value| {
        warning.as_str().is_some_and(|text| text.starts_with("the steady flow is unstable"))
    };
    let warnings = outcomes.iter().filter_map(|(row, _)| {
        Some((
            &row.folder,
            row.summary["warnings"]
                .as_array()?
                .iter()
                .find(|warning| !is_of_verdict(warning))?
                .as_str()?,
        ))
    });
    if let [(name, first), rest @ ..] = &Vec::from_iter(warnings)[..] {
        console::warning(format!("{name}: {first}"));
        if !rest.is_empty() {
            console::warning(format!(
                "see the summaries of {} more with warnings",
                count(rest.len(), "value")
            ));
        }
    }
    if outcomes.iter().any(|(_, status)| *status == Status::Stopped) {
        console::note("stopped; --resume solves the values that are left");
        return Ok(Status::Stopped);
    }
    match &Vec::from_iter(outcomes.iter().filter(|(_, status)| *status != Status::Finished))[..] {
        [] => Ok(Status::Finished),
        failed @ [(row, status), ..] => {
            let cause = format!(
                "{} of {} failed, first {}",
                failed.len(),
                count(outcomes.len(), "value"),
                row.folder
            );
            Err(Failure::with_help(
                *status,
                cause,
                "the table has the cause of each, and the results of the rest",
            ))
        }
    }
}
