//! How far a run has come: a bar on a terminal, and plain lines in a log.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressDrawTarget, ProgressStyle};
use solver_core::flow::Flow;

use crate::output::{Console, Recorder, Tally};

/// The parts into which the bar divides a run.
const BAR_LENGTH: u64 = 10_000;
/// The time from one message of the bar to the next.
const BAR_PAUSE: Duration = Duration::from_millis(100);
/// The pause between lines grows from the first to the second, so a long run's log stays short.
const LINE_PAUSES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(300)];

/// The progress of this process, from where it began to the end time.
pub struct Progress<'a> {
    console: &'a Console,
    from: f64,
    began: Instant,
    next: Duration,
}

impl<'a> Progress<'a> {
    /// Starts the clock, and on a terminal the bar.
    pub fn start(console: &'a Console, flow: &Flow) -> Self {
        if stderr().is_terminal() {
            let style = ProgressStyle::with_template("{bar:20} {wide_msg}");
            console.bar().set_style(style.expect("the template is valid"));
            console.bar().set_length(BAR_LENGTH);
            console.bar().set_draw_target(ProgressDrawTarget::stderr());
        }
        Self { console, from: flow.time(), began: Instant::now(), next: Duration::ZERO }
    }

    /// Shows the step that was just recorded, if it is time to.
    pub fn show(&mut self, flow: &Flow, recorder: &Recorder, tally: &Tally) {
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
        if let Some([drag, lift, ..]) = recorder.forces.first().map(|own| own.latest()) {
            line += &format!("  Cd {drag:.4}  Cl {lift:.4}");
        }
        if self.console.bar().is_hidden() {
            let inner = tally.iterations_per_stage().unwrap_or(0.0);
            self.console
                .say(format_args!("{line}  step {}  {inner:.1} iterations a stage", flow.steps()));
            self.next = elapsed + (elapsed / 4).clamp(LINE_PAUSES[0], LINE_PAUSES[1]);
        } else {
            self.console.bar().set_position((done * BAR_LENGTH as f64) as u64);
            self.console.bar().set_message(line);
            self.next = elapsed + BAR_PAUSE;
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.console.bar().finish_and_clear();
    }
}
