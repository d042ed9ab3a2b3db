//! The observer that shows how far a run has come, as a bar on a terminal and as plain lines in a
//! log, and warns of steps that do not converge.

use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};
use solver_core::flow::StepReport;
use solver_core::problem::InnerMethod;

use crate::console;
use crate::failure::Failure;
use crate::library::{Observer, Simulation, Unconverged};
use crate::output::Folder;

/// The parts into which the bar divides a run.
const BAR_LENGTH: u64 = 10_000;
/// The time from one message of the bar to the next.
const BAR_PAUSE: Duration = Duration::from_millis(100);
/// The pause between lines grows from the first to the second, so a long run's log stays short.
const LINE_PAUSES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(300)];

/// The progress of this process, from where it began to the end time.
pub struct Progress<'a> {
    folder: &'a Folder,
    bar: ProgressBar,
    from: f64,
    began: Instant,
    next: Duration,
}

impl Observer for Progress<'_> {
    fn after_step(
        &mut self,
        simulation: &mut Simulation,
        report: &StepReport,
    ) -> Result<(), Failure> {
        if let (Some(_), Some(Unconverged { steps: 1, residual })) =
            (report.unconverged, simulation.counters.unconverged)
        {
            let (cause, remedy) = match simulation.flow.problem().inner.method {
                InnerMethod::PseudoTime => (
                    "reached the cap on inner iterations",
                    "raise the cap, or use --inner converged",
                ),
                InnerMethod::Converged => (
                    "stalled",
                    "that is rounding, or the jump in PyFR's far field; raise --inner-tol",
                ),
            };
            self.folder.warn(format_args!(
                "step {} {cause} with a residual of {residual:.2e}, so it is not converged; the \
                 summary counts such steps\n  help: {remedy}",
                simulation.flow.steps()
            ));
        }
        self.show(simulation);
        Ok(())
    }
}

impl<'a> Progress<'a> {
    /// Starts the clock, and on a terminal the bar.
    pub fn start(simulation: &Simulation, folder: &'a Folder) -> Self {
        if let Some(Unconverged { steps, residual }) = simulation.counters.unconverged {
            folder.warn(format_args!(
                "this run has steps that are not converged: {steps} so far, with residuals up to {residual:.2e}"
            ));
        }
        let style = ProgressStyle::with_template("{bar:20} {wide_msg}").expect("it is valid");
        let bar =
            ProgressBar::new(BAR_LENGTH).with_style(style).with_finish(ProgressFinish::AndClear);
        let (bar, from) = (console::BARS.add(bar), simulation.time());
        Self { folder, bar, from, began: Instant::now(), next: Duration::ZERO }
    }

    /// Shows the step that was just recorded, if it is time to.
    fn show(&mut self, Simulation { flow, forces, counters, .. }: &Simulation) {
        let elapsed = self.began.elapsed();
        if elapsed < self.next || flow.finished() {
            return;
        }
        let (time, span) = (flow.time(), flow.problem().time);
        let left = elapsed.as_secs_f64() * (span.end - time) / (time - self.from);
        let left = FormattedDuration(Duration::try_from_secs_f64(left).unwrap_or_default());
        let done = (time - span.start) / (span.end - span.start);
        let digits = (4.0 - (span.end - span.start).log10()).clamp(0.0, 16.0) as usize;
        let mut line = format!("{:3.0}%  t = {time:.digits$}  {left} left", (100.0 * done).floor());
        if let Some([drag, lift, ..]) = forces.first().map(|record| record.latest()) {
            line += &format!("  Cd {drag:.4}  Cl {lift:.4}");
        }
        if self.bar.is_hidden() {
            let inner = counters.iterations_per_stage().unwrap_or(0.0);
            console::say(format_args!(
                "{line}  step {}  {inner:.1} iterations a stage",
                flow.steps()
            ));
            self.next = elapsed + (elapsed / 4).clamp(LINE_PAUSES[0], LINE_PAUSES[1]);
        } else {
            self.bar.set_position((done * BAR_LENGTH as f64) as u64);
            self.bar.set_message(line);
            self.next = elapsed + BAR_PAUSE;
        }
    }
}
