//! `solver validate`: runs examples, and prints their results beside the published values.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::run::RunFlags;
use crate::console;
use crate::failure::{Result, Status};
use crate::gallery::{self, EXAMPLES, Example, Expected, Results};
use crate::run::Sequence;

/// Run the benchmarks among the examples, and print computed beside published values
#[derive(Args)]
#[command(after_help = "\
Each runs in a folder of its name. The status is 1 if a value misses its tolerance.

Example:
  solver validate -o gallery dfg-2d1 cavity")]
pub struct Validate {
    /// The benchmarks to run [default: all, which takes minutes]
    #[arg(ignore_case = true)]
    #[arg(value_parser = benchmarks().map(|example| example.name).collect::<Vec<_>>())]
    names: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

fn benchmarks() -> impl Iterator<Item = &'static Example> {
    EXAMPLES.iter().filter(|example| !example.targets.is_empty())
}

impl Validate {
    pub fn execute(self, launched: Instant) -> Result<Status> {
        self.flags.hardware.start_threads()?;
        let mut chosen: Vec<_> = self.names.iter().filter_map(|name| gallery::find(name)).collect();
        if chosen.is_empty() {
            chosen.extend(benchmarks());
        }
        let mut sequence = Sequence::new(self.flags.options(launched));
        let mut status = Status::Finished;
        let runs = chosen.into_iter().flat_map(|example| {
            example
                .targets
                .chunk_by(|a, b| a.settings == b.settings)
                .map(move |targets| (example, targets))
        });
        for (example, targets) in runs {
            let values = targets[0]
                .settings
                .iter()
                .map(|setting| setting.split_once('.').map_or(*setting, |(_, rest)| rest));
            let name = Vec::from_iter([example.name].into_iter().chain(values)).join("-");
            let (folder, start) = (sequence.options.folder.join(&name), Instant::now());
            let files = example.write(&folder)?;
            let case = targets[0]
                .settings
                .iter()
                .try_fold(self.flags.overrides.load(&files[0])?, |case, &setting| {
                    case.with(setting.into())
                })?;
            sequence.options.stability = example.command.request();
            if sequence.run_case(&name, files.get(1).map(PathBuf::as_path), &case, None)?
                == Status::Stopped
            {
                return Ok(Status::Stopped);
            }
            let title = format!("{} ({:.1} s)", name, start.elapsed().as_secs_f64());
            let mut table = row(&title, ["computed", "published", "difference", "allowed"], "");
            for target in targets {
                let results = Results { folder: &folder };
                let (computed, expected) = ((target.read)(&results), target.expected(&results));
                let is_met = computed.is_some_and(|computed| expected.is_met_by(computed));
                table += &target_row(target.name, expected, computed, is_met);
                status = if is_met { status } else { Status::Different };
            }
            console::result(table)?;
        }
        Ok(status)
    }
}

fn target_row(name: &str, expected: Expected, computed: Option<f64>, is_met: bool) -> String {
    let [published, difference, allowed] = match expected {
        Expected::Near { value, tolerance } => [
            format_value(value),
            computed.map_or(String::new(), |computed| format!("{:.1e}", computed - value)),
            format!("{tolerance:.1e}"),
        ],
        Expected::AtMost(limit) => [String::new(), String::new(), format_value(limit)],
    };
    let computed = computed.map_or("none".into(), format_value);
    let verdict = if is_met { "  ok" } else { "  MISSED" };
    row(&format!("  {name}"), [&computed, &published, &difference, &allowed], verdict)
}

fn row(label: &str, [computed, published, difference, allowed]: [&str; 4], end: &str) -> String {
    format!("{label:36}{computed:>14}{published:>14}{difference:>12}{allowed:>9}{end}\n")
}

/// Formats `number` with at most nine decimals, or with an exponent if it is small.
fn format_value(number: f64) -> String {
    if number != 0.0 && number.abs() < 1e-3 {
        let rounded: f64 = format!("{number:.6e}").parse().unwrap_or(number);
        if number.abs() < 1e-4 { format!("{number:.1e}") } else { format!("{rounded:e}") }
    } else {
        ((number * 1e9).round() / 1e9).to_string()
    }
}
