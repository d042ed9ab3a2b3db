//! Validates `[time]`.

use solver_core::problem::Stepping::{Adaptive, Fixed, Steady};
use solver_core::problem::{InnerMethod, Scheme, Time};

use super::access::{Item, Section};
use crate::case::Remark;
use crate::case::names::SCHEMES;
use crate::case::settings::Result;

/// The most steps between t = 0 and either end of a run. With more, rounding distorts each step.
const MAX_STEPS: f64 = 1e12;

pub(super) fn read(root: Section, inner: InnerMethod) -> Result<Time> {
    let section = root.section("time", &["start", "end", "step", "steady", "scheme"])?;
    let start = section.read("start", Item::number)?.unwrap_or(0.0);
    let scheme = section.read("scheme", |item| item.word(SCHEMES))?.unwrap_or_default();
    if section.read("steady", Item::flag)? == Some(true) {
        if inner != InnerMethod::Converged {
            let remedy = "choose it with `--inner converged`";
            return Err(section.refuse("steady", "needs the converged inner solver", remedy));
        }
        for item in ["end", "step"].iter().filter_map(|key| section.get(key)) {
            let text = format!("`{}` has no effect on a steady flow", item.setting.raw_key);
            section.remark(Remark::note(item.origin(), text));
        }
        return Ok(Time { start, end: start, stepping: Steady, scheme });
    }
    let Some(end) = section.get("end") else {
        let remedy = "add `end = ...` or `steady = true` to [time]";
        return Err(section.origin.refuse("the run has no end", remedy));
    };
    let is_valid = |end: f64| end >= start && (end - start).is_finite();
    let end = end.number_where(is_valid, &format!("a time no earlier than the start, {start}"))?;
    let time = Time { start, end, stepping: Adaptive, scheme };
    let cause = match section.get("step") {
        Some(step) => return Ok(Time { stepping: Fixed(interval(step, &time)?), ..time }),
        None if inner != InnerMethod::Converged => "pseudo-time cannot choose the time step",
        None if scheme != Scheme::Sdirk33 => "only the scheme sdirk33 can choose the time step",
        None => return Ok(time),
    };
    Err(section.origin.refuse(cause, "add `step = ...` to [time]"))
}

/// Reads a time interval, which must be long enough not to be lost to round-off in t + interval.
pub(super) fn interval(item: Item, time: &Time) -> Result<f64> {
    let (interval, largest_time) = (item.positive()?, time.start.abs().max(time.end.abs()));
    if largest_time / interval > MAX_STEPS {
        let cause = format!("fits more than {MAX_STEPS:e} times into t = {largest_time:?}");
        return Err(item.refuse(&cause, "lengthen it, or shorten the run"));
    }
    Ok(interval)
}
