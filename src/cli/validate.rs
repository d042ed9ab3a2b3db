//! `solver validate`: runs examples, and sets their results beside published ones.

use std::time::Instant;

use clap::Args;

use super::run::Flags;
use crate::console;
use crate::failure::{Failure, Status};
use crate::gallery::{self, EXAMPLES, Embedded, Expected, Figure, Results};
use crate::run::{Beginning, Sequence};

/// Run the benchmarks among the examples, and print computed beside published values
#[derive(Args)]
#[command(after_help = "\
Each runs in a folder of its name. The status is 1 if a value misses its tolerance.

Example:
  solver validate -o gallery dfg-2d1 cavity")]
pub struct Validate {
    /// Which ones [default: all, which takes minutes]
    #[arg(ignore_case = true)]
    #[arg(value_parser = benchmarks().map(|example| example.name).collect::<Vec<_>>())]
    names: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

fn benchmarks() -> impl Iterator<Item = &'static Embedded> {
    EXAMPLES.iter().filter(|example| !example.figures.is_empty())
}

impl Validate {
    pub fn execute(self, launched: Instant) -> Result<Status, Failure> {
        self.flags.hardware.start_threads()?;
        let mut chosen: Vec<_> = self.names.iter().filter_map(|name| gallery::find(name)).collect();
        if chosen.is_empty() {
            chosen.extend(benchmarks());
        }
        let mut sequence = Sequence::new(self.flags.options(launched));
        let mut status = Status::Finished;
        for example in chosen {
            let (folder, began) = (sequence.options.folder.join(example.name), Instant::now());
            let [mesh, config, _] = example.write(&folder)?;
            let case = self.flags.overrides.load(&config)?;
            if sequence.run(example.name, &mesh, &case, Beginning::Case, |_| Ok(()))?.is_none() {
                return Ok(Status::Stopped);
            }
            let title = format!("{} ({:.1} s)", example.name, began.elapsed().as_secs_f64());
            let mut table = row(&title, ["computed", "published", "difference", "allowed"], "");
            for figure in example.figures {
                let found = (figure.read)(&Results(&folder));
                let holds = found.is_some_and(|found| figure.expected.admits(found));
                table += &figure_row(figure, found, holds);
                status = if holds { status } else { Status::Different };
            }
            console::result(table)?;
        }
        Ok(status)
    }
}

fn figure_row(figure: &Figure, found: Option<f64>, holds: bool) -> String {
    let computed = found.map_or("none".into(), rounded);
    let [published, difference, allowed] = match figure.expected {
        Expected::Near(value, tolerance) => [
            rounded(value),
            found.map_or(String::new(), |found| format!("{:.1e}", found - value)),
            format!("{tolerance:.1e}"),
        ],
        Expected::AtMost(limit) => [String::new(), String::new(), rounded(limit)],
    };
    let verdict = if holds { "  ok" } else { "  MISSED" };
    row(&format!("  {}", figure.name), [&computed, &published, &difference, &allowed], verdict)
}

fn row(label: &str, [computed, published, difference, allowed]: [&str; 4], end: &str) -> String {
    format!("{label:28}{computed:>14}{published:>14}{difference:>12}{allowed:>9}{end}\n")
}

/// `number` to nine decimals at the most.
fn rounded(number: f64) -> String {
    if number != 0.0 && number.abs() < 1e-3 {
        format!("{number:.1e}")
    } else {
        ((number * 1e9).round() / 1e9).to_string()
    }
}
