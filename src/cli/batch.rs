//! The flags with which a batch job stops within a time limit, and later resumes.

use std::time::Duration;

use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Batch jobs")]
pub struct BatchFlags {
    /// Resume from the newest checkpoint in the output folder, or start if there is none
    #[arg(long)]
    pub resume: bool,
    /// Write a checkpoint and exit with 75 after this long, such as 90m or 23:50:00
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub wall_time: Option<Duration>,
    /// The wall-clock time between checkpoints
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "30m")]
    pub checkpoint_every: Duration,
}

/// Parses a number with a unit, or Slurm's `[D-]H:M:S`. Shorter forms differ between schedulers.
fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| *number >= 0.0);
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let with_unit = |(unit, seconds)| Some(number(text.trim().strip_suffix(unit)?)? * seconds);
    let as_clock = || {
        let (days, clock) = text.split_once('-').unwrap_or(("0", text));
        let [h, m, s] = clock.split(':').collect::<Vec<_>>().try_into().ok()?;
        Some(((number(days)? * 24.0 + number(h)?) * 60.0 + number(m)?) * 60.0 + number(s)?)
    };
    let seconds = units.into_iter().find_map(with_unit).or_else(as_clock);
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number with s, m, h or d, such as 90m, or [days-]hours:minutes:seconds")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_a_unit_or_all_three_fields() {
        let good = [("45s", 45), ("1.5h", 5400), ("2 d", 172_800), ("1-02:03:04", 93_784)];
        for (text, seconds) in good.into_iter().chain([("23:50:00", 85_800), ("0m", 0)]) {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "90", "12:00", "-5m", "1,5h", "nanh", "1e300d", "1:2:3:4", "-1:00:00"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
