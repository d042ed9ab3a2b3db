//! The observer that shows a run's progress, as a bar on a terminal and as plain lines in a
//! log, and warns of steps that do not converge or are otherwise in doubt.

use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};
use solver_core::flow::{Flow, StepReport};
use solver_core::problem::InnerMethod;

use crate::console::{self, Event, count};
use crate::failure::Result;
use crate::folder::Folder;
use crate::library::{DoubtfulSteps, Observer, Simulation, Unconverged};

const BAR_LENGTH: u64 = 10_000;
const BAR_UPDATE_INTERVAL: Duration = Duration::from_millis(100);
/// The interval between log lines grows with the run's age, so that a long run's log stays short.
const MIN_LINE_INTERVAL: Duration = Duration::from_secs(5);
const MAX_LINE_INTERVAL: Duration = Duration::from_secs(300);

pub struct Progress<'a> {
    folder: &'a Folder,
    bar: ProgressBar,
    /// The simulation time at which this process started or resumed the run.
    start_time: f64,
    began: Instant,
    /// The wall-clock time after `began` at which progress is next shown.
    next_update: Duration,
}

impl Observer for Progress<'_> {
    fn after_step(&mut self, simulation: &mut Simulation, report: &StepReport) -> Result<()> {
        first_warnings(simulation, report).into_iter().for_each(|text| self.folder.warn(text));
        self.show(simulation);
        Ok(())
    }
}

impl<'a> Progress<'a> {
    /// Starts the clock, and on a terminal the bar.
    pub fn start(simulation: &Simulation, folder: &'a Folder) -> Self {
        if let Some(Unconverged { steps, residual }) = simulation.counters.unconverged {
            let so_far = format!("{steps} so far, with residuals up to {residual:.2e}");
            folder.warn(format!("this run has steps that are not converged: {so_far}"));
        }
        for (steps, warning) in
            doubts(simulation.counters.doubtful).into_iter().filter(|&(steps, _)| steps > 0)
        {
            folder.warn(format!(
                "this run has {} so far, each of which {warning}",
                count(steps as usize, "step")
            ));
        }
        let style = ProgressStyle::with_template("{bar:20} {wide_msg}").expect("a valid template");
        let bar = ProgressBar::new(BAR_LENGTH).with_finish(ProgressFinish::AndClear);
        let (bar, start_time) = (console::BARS.add(bar.with_style(style)), simulation.time());
        Self { folder, bar, start_time, began: Instant::now(), next_update: Duration::ZERO }
    }

    /// Leaves a log without lines, unless the run is long.
    pub fn quiet(self) -> Self {
        let is_log = self.bar.is_hidden() && console::listener().is_none();
        let next_update = if is_log { MIN_LINE_INTERVAL } else { Duration::ZERO };
        Self { next_update, ..self }
    }

    /// Updates the bar or prints a line, if an update is due.
    fn show(&mut self, Simulation { flow, forces, gauges, counters, .. }: &Simulation) {
        let elapsed = self.began.elapsed();
        if elapsed < self.next_update || flow.finished() {
            return;
        }
        let (time, span) = (flow.time(), flow.problem().time);
        let left = elapsed.as_secs_f64() * (span.end - time) / (time - self.start_time);
        let left = FormattedDuration(Duration::try_from_secs_f64(left).unwrap_or_default());
        let done = (time - span.start) / (span.end - span.start);
        // Enough decimals to resolve 1e-4 of the run.
        let digits = (4.0 - (span.end - span.start).log10()).clamp(0.0, 16.0) as usize;
        let mut line = format!("{:3.0}%  t = {time:.digits$}  {left} left", (100.0 * done).floor());
        if let Some(record) = forces.first().filter(|_| !gauges.lead) {
            let [drag, lift, ..] = record.latest;
            let body = if forces.len() > 1 { format!("{}: ", record.spec.name) } else { "".into() };
            line += &format!("  {body}Cd {drag:.4}  Cl {lift:.4}");
        }
        line.extend(gauges.progress().map(|text| format!("  {text}")));
        if let Some(listener) = console::listener() {
            _ = listener.send(Event::Progress(done, line));
            self.next_update = elapsed + BAR_UPDATE_INTERVAL;
        } else if self.bar.is_hidden() {
            let (step, iterations) = (flow.steps(), counters.iterations_per_stage().unwrap_or(0.0));
            console::say(format!("{line}  step {step}  {iterations:.1} iterations per stage"));
            self.next_update = elapsed + (elapsed / 4).clamp(MIN_LINE_INTERVAL, MAX_LINE_INTERVAL);
        } else {
            self.bar.set_position((done * BAR_LENGTH as f64) as u64);
            self.bar.set_message(line);
            self.next_update = elapsed + BAR_UPDATE_INTERVAL;
        }
    }
}

/// The warnings about the step that has this `report`. Only the first step of each doubtful sort gets one.
pub fn first_warnings(
    Simulation { flow, counters, .. }: &Simulation,
    report: &StepReport,
) -> Vec<String> {
    let Unconverged { steps, residual } = counters.unconverged.unwrap_or_default();
    let mut warnings = Vec::from_iter(
        (report.unconverged.is_some() && steps == 1).then(|| unconverged_warning(flow, residual)),
    );
    for (is_flagged, (steps, warning)) in
        [report.is_inaccurate, report.is_too_coarse].into_iter().zip(doubts(counters.doubtful))
    {
        if is_flagged && steps == 1 {
            warnings.push(format!("step {}, to t = {}, {warning}", flow.steps(), flow.time()));
        }
    }
    warnings
}

fn unconverged_warning(flow: &Flow, residual: f64) -> String {
    let (cause, remedy) = match flow.problem().inner.method {
        InnerMethod::PseudoTime => {
            ("reached the cap on inner iterations", "raise the cap, or use --inner converged")
        }
        InnerMethod::Converged => {
            ("stalled", "round-off or the jump in PyFR's far field limits it; raise --inner-tol")
        }
    };
    format!(
        "step {} {cause} with a residual of {residual:.2e}, so it is not converged; the summary \
         counts such steps\n  help: {remedy}",
        flow.steps()
    )
}

/// Each count of steps, with what is to be said of such a step.
fn doubts(DoubtfulSteps { inaccurate, too_coarse }: DoubtfulSteps) -> [(u64, &'static str); 2] {
    [
        (
            inaccurate,
            "failed its error test even when much shorter; the summary counts such steps\n  help: look \
             for boundary values or a source that are singular at that time",
        ),
        (
            too_coarse,
            "is too long to follow the flow, so rows and extremes may miss some of it; the summary \
             counts such steps\n  help: shorten `time.step`, or leave it out",
        ),
    ]
}
