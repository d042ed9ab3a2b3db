//! The table that `--profile` prints.

use std::cmp::Reverse;
use std::fmt::Write;
use std::time::Duration;

use solver_core::profile::{CallTotals, Profile};

const HEADINGS: &str = "  seconds  share     calls    µs each    GB/s of copy  GFLOP/s of peak";

/// A row for each kernel, slowest first, and then for the rest of the run's `wall_time`.
pub fn table(profile: &Profile, wall_time: Duration) -> String {
    let Profile { kernels, transfers, peak_rates } = profile;
    let (bandwidth, gigaflops) = (peak_rates.bytes / 1e9, peak_rates.flops / 1e9);
    let peaks = format!("copies {bandwidth:.1} GB/s and peaks at {gigaflops:.1} GFLOP/s");
    let mut text = format!("profile: this device {peaks}\n{:24}{HEADINGS}\n", "");
    let mut row = |name: &str, CallTotals { calls, time, cost }: CallTotals| {
        let (seconds, share) = (time.as_secs_f64(), 100.0 * time.div_duration_f64(wall_time));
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
    let mut entries: Vec<_> = kernels.iter().map(|(name, &entry)| (name.as_str(), entry)).collect();
    entries.sort_by_key(|(_, entry)| Reverse(entry.time));
    let all_kernels = entries.iter().fold(CallTotals::default(), |sum, &(_, e)| sum.plus(e));
    entries.push(("all kernels", all_kernels));
    entries.extend(transfers.iter().map(|(&name, &entry)| (name, entry)));
    let measured = transfers.values().copied().fold(all_kernels, CallTotals::plus).time;
    let rest = CallTotals { time: wall_time.saturating_sub(measured), ..CallTotals::default() };
    entries.push(("set-up, output, waiting", rest));
    entries.into_iter().for_each(|(name, entry)| row(name, entry));
    text
}
