//! `[time]`.

use solver_core::problem::{InnerMethod, Scheme, Stepping, Time};

use super::access::{Checked, Item, Section};
use crate::case::Remark;
use crate::case::names::SCHEMES;

/// The most steps between 0 and either end of a run. Beyond it, rounding eats into each step.
const MAX_STEPS: f64 = 1e12;

pub(super) fn read(root: Section, inner: InnerMethod, remarks: &mut Vec<Remark>) -> Checked<Time> {
    let section = root.section("time", &["start", "end", "step", "steady", "scheme"])?;
    let start = section.read("start", Item::number)?.unwrap_or(0.0);
    let scheme = section.read("scheme", |item| item.word(SCHEMES))?.unwrap_or_default();
    if section.read("steady", Item::flag)? == Some(true) {
        if inner != InnerMethod::Converged {
            let remedy = "choose it with `--inner converged`";
            return Err(section.refuse("steady", "needs the converged inner solver", remedy));
        }
        for item in ["end", "step"].iter().filter_map(|key| section.get(key)) {
            let text = format!("`{}` has no bearing on a steady flow", item.setting.label);
            remarks.push(Remark::note(item.origin(), text));
        }
        return Ok(Time { start, end: start, stepping: Stepping::Steady, scheme });
    }
    let Some(end) = section.get("end") else {
        let remedy = "add `end = ...` or `steady = true` to [time]";
        return Err(section.origin.refuse("the run has no end", remedy));
    };
    let holds = |end: f64| end >= start && (end - start).is_finite();
    let end = end.number_that(holds, &format!("a time that is not before the start, {start}"))?;
    let mut time = Time { start, end, stepping: Stepping::Adaptive, scheme };
    let unless_fixed = |cause| Err(section.origin.refuse(cause, "add `step = ...` to [time]"));
    match section.get("step") {
        Some(step) => time.stepping = Stepping::Fixed(interval(step, &time)?),
        None if inner != InnerMethod::Converged => {
            return unless_fixed("pseudo-time cannot choose the time step");
        }
        None if scheme != Scheme::Sdirk33 => {
            return unless_fixed("only the scheme sdirk33 can choose the time step");
        }
        None => {}
    }
    Ok(time)
}

/// A length of time that is not lost against the times of the run.
pub(super) fn interval(item: Item, time: &Time) -> Checked<f64> {
    let (interval, reach) = (item.positive()?, time.start.abs().max(time.end.abs()));
    if reach / interval > MAX_STEPS {
        let cause = format!("fits more than {MAX_STEPS:e} times into t = {reach:?}");
        return Err(item.refuse(&cause, "lengthen it, or shorten the run"));
    }
    Ok(interval)
}
