//! Validates `[time]`.

use solver_core::problem::Stepping::{Adaptive, Fixed, Steady};
use solver_core::problem::{InnerMethod, Scheme, Time};

use super::access::{Item, Section};

use crate::case::names::SCHEMES;
use crate::case::settings::Result;

/// The most steps between t = 0 and either end of a run. With more, rounding distorts each step.
const MAX_STEPS: f64 = 1e12;

pub(super) fn read(root: Section, inner: InnerMethod) -> Result<Time> {
    let keys = ["start", "end", "step", "steady", "scheme", "tolerance", "stop"];
    let section = root.section("time", &keys)?;
    let start = section.read("start", Item::number)?.unwrap_or(0.0);
    let scheme = read_scheme(root, section, inner)?;

    let is_from_pyfr = inner == InnerMethod::PseudoTime || root.context.is_from_pyfr;
    let is_tolerance = |tolerance: f64| (1e-12..=0.1).contains(&tolerance);
    let time = Time {
        start,
        end: start,
        stepping: Steady,
        scheme,
        follows_pyfr: is_from_pyfr && scheme != Scheme::Bdf,
        tolerance: section.read("tolerance", |item| {
            item.number_where(is_tolerance, "a number from 1e-12 to 0.1")
        })?,
        cap_factor: 1.0,
        stops_when_settled: section
            .read("stop", |item| item.word(&[("end", false), ("settled", true)]))?
            .unwrap_or(false),
    };
    if section.read("steady", Item::flag)? == Some(true) {
        if inner != InnerMethod::Converged {
            let remedy = "choose it with `--inner converged`";
            return Err(section.refuse("steady", "needs the converged inner solver", remedy));
        }
        return Ok(Time { stops_when_settled: false, ..time });
    }
    let Some(end) = section.get("end") else {
        let remedy = "add `end = ...` or `steady = true` to [time]";
        return Err(section.origin.refuse("the run has no end", remedy));
    };
    let is_valid = |end: f64| end >= start && (end - start).is_finite();
    let end = end.number_where(is_valid, &format!("a time no earlier than the start, {start}"))?;
    let time = Time { end, stepping: Adaptive, ..time };
    let cause = match section.get("step") {
        Some(step) => return Ok(Time { stepping: Fixed(interval(step, &time)?), ..time }),
        None if inner != InnerMethod::Converged => "pseudo-time cannot choose the time step",
        None if !matches!(scheme, Scheme::Bdf | Scheme::Sdirk33) => {
            "only the schemes bdf and sdirk33 can choose the time step"
        }
        None => return Ok(time),
    };
    Err(section.origin.refuse(cause, "add `step = ...` to [time]"))
}

/// The default is BDF wherever it can run.
fn read_scheme(root: Section, section: Section, inner: InnerMethod) -> Result<Scheme> {
    let obstacle = match (inner, root.get("filter")) {
        (InnerMethod::PseudoTime, _) => Some("is bdf, which pseudo-time cannot solve"),
        (_, Some(_)) => Some("is bdf, whose earlier states a filter would miss"),
        _ => None,
    };
    match (section.read("scheme", |item| item.word(SCHEMES))?, obstacle) {
        (Some(Scheme::Bdf), Some(cause)) => Err(section.refuse("scheme", cause, "use sdirk33")),
        (Some(scheme), _) => Ok(scheme),
        (None, Some(_)) => Ok(Scheme::Sdirk33),
        (None, None) => Ok(Scheme::Bdf),
    }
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
