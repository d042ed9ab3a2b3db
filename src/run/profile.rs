//! The table that `--profile` prints.

use std::cmp::Reverse;
use std::fmt::Write;
use std::time::Duration;

use solver_core::profile::{Entry, Profile};

/// Kernels by their time, then the other phases of a run that took `wall` in all.
pub fn table(profile: &Profile, wall: Duration) -> String {
    let Profile { kernels, transfers, peak_rates } = profile;
    let mut text = format!(
        "profile: this device copies {:.1} GB/s and peaks at {:.1} GFLOP/s\n\
         {:24}{:>9}{:>7}{:>10}{:>11}{:>8}{:>8}{:>9}{:>8}\n",
        peak_rates.bytes / 1e9,
        peak_rates.flops / 1e9,
        "",
        "seconds",
        "share",
        "calls",
        "µs each",
        "GB/s",
        "of copy",
        "GFLOP/s",
        "of peak"
    );
    let mut row = |name: &str, Entry { calls, time, cost }: Entry| {
        let (seconds, share) = (time.as_secs_f64(), 100.0 * time.div_duration_f64(wall));
        let _ = write!(text, "{name:24}{seconds:9.3}{share:6.1}%");
        if calls > 0 {
            let _ = write!(text, "{calls:10}{:11.1}", 1e6 * seconds / calls as f64);
        }
        if cost.bytes > 0.0 {
            let (bytes, flops) = (cost.bytes / seconds, cost.flops / seconds);
            let _ = write!(text, "{:8.1}{:7.0}%", bytes / 1e9, 100.0 * bytes / peak_rates.bytes);
            let _ = write!(text, "{:9.1}{:7.0}%", flops / 1e9, 100.0 * flops / peak_rates.flops);
        }
        text.push('\n');
    };
    let mut sorted: Vec<_> = kernels.iter().map(|(name, &own)| (name.as_str(), own)).collect();
    sorted.sort_by_key(|(_, own)| Reverse(own.time));
    let all = sorted.iter().map(|&(_, own)| own).fold(Entry::default(), Entry::and);
    sorted.push(("all kernels", all));
    sorted.extend(transfers.iter().map(|(&name, &own)| (name, own)));
    sorted.into_iter().for_each(|(name, own)| row(name, own));
    let counted = transfers.values().copied().fold(all, Entry::and).time;
    row(
        "set-up, output, waiting",
        Entry { time: wall.saturating_sub(counted), ..Entry::default() },
    );
    text
}
