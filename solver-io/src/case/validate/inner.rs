//! Validates `[inner]` and `[pseudo-time]`.

use std::collections::{BTreeMap, BTreeSet};

use solver_core::problem::{
    Inner, LocalControl, MAX_ORDER, Multigrid, PseudoScheme, PseudoTime, Space,
};
use solver_core::variables::NVARS;

use super::access::{Item, Section};
use super::space;
use crate::case::Remark;
use crate::case::names::{INNER_METHODS, LINEAR_SOLVERS, NORMS, PSEUDO_SCHEMES};
use crate::case::settings::{Result, Value};

pub(super) const KEYS: &[&str] = &["method", "tolerance", "solver"];

/// The most pseudo-steps in one entry of a multigrid cycle.
const MAX_SMOOTHING: f64 = 1e6;

pub(super) fn read(root: Section, space: &Space) -> Result<Inner> {
    let section = root.section("inner", KEYS)?;
    Ok(Inner {
        method: section.read("method", |item| item.word(INNER_METHODS))?.unwrap_or_default(),
        tolerance: section.read("tolerance", Item::positive)?,
        solver: section.read("solver", |item| item.word(LINEAR_SOLVERS))?,
        pseudo_time: read_pseudo_time(root, space)?,
    })
}

fn read_pseudo_time(root: Section, space: &Space) -> Result<PseudoTime> {
    let limits = ["min-iterations", "max-iterations", "tolerance", "norm"];
    let keys = [limits, ["scheme", "step", "control", "multigrid"]];
    let section = root.section("pseudo-time", keys.as_flattened())?;
    let default = PseudoTime::default();
    let scheme = section.read("scheme", |i| i.word(PSEUDO_SCHEMES))?.unwrap_or(default.scheme);
    let control = section.read("control", read_control)?;
    if control.is_some() && !matches!(scheme, PseudoScheme::Rk34 | PseudoScheme::Rk45) {
        let cause = "has no error estimate, which local control of the pseudo-step needs";
        return Err(section.refuse("scheme", cause, "use rk34 or rk45"));
    }
    let min = section.read("min-iterations", Item::count)?.unwrap_or(default.min_iterations);
    let max = section.read("max-iterations", Item::positive_count)?;
    let max = max.unwrap_or(default.max_iterations);
    if min > max {
        let cause = format!("is above the greatest number of iterations, {max}");
        return Err(section.refuse("min-iterations", &cause, "lower it, or raise the maximum"));
    }
    Ok(PseudoTime {
        scheme,
        step: section.read("step", Item::positive)?,
        min_iterations: min.max(1),
        max_iterations: max,
        tolerance: section.read("tolerance", read_tolerance)?,
        norm: section.read("norm", |item| item.word(NORMS))?.unwrap_or(default.norm),
        control,
        multigrid: section.read("multigrid", |item| read_multigrid(item, space))?,
    })
}

fn read_tolerance(item: Item) -> Result<[f64; NVARS]> {
    const WANTED: &str = "one number, or a list of three for p, u and v";
    if !matches!(item.value, Value::List(_)) {
        return Ok([item.not_negative()?; NVARS]);
    }
    match item.list(WANTED)?[..] {
        [p, u, v] => Ok([p.not_negative()?, u.not_negative()?, v.not_negative()?]),
        _ => Err(item.invalid(WANTED)),
    }
}

fn read_control(item: Item) -> Result<LocalControl> {
    let keys = ["tolerance", "alpha", "beta", "safety", "min-factor", "max-factor", "max-multiple"];
    let section = item.section(&keys)?;
    let fraction = |i: Item| i.number_where(|f| f < 1.0, "a number below 1");
    let at_least_one = |item: Item| item.number_where(|f| f >= 1.0, "a number that is 1 or more");
    let exponent = |item: Item| item.number_where(|e| e.abs() <= 20.0, "a number from -20 to 20");
    // The defaults are PyFR's.
    Ok(LocalControl {
        tolerance: section.need("tolerance")?.positive()?,
        alpha: section.read("alpha", exponent)?.unwrap_or(0.7),
        beta: section.read("beta", exponent)?.unwrap_or(0.4),
        safety: section.read("safety", Item::not_negative)?.unwrap_or(0.8),
        min_factor: section.read("min-factor", fraction)?.unwrap_or(0.98),
        max_factor: section.read("max-factor", at_least_one)?.unwrap_or(1.01),
        max_multiple: section.read("max-multiple", at_least_one)?.unwrap_or(3.0),
    })
}

fn read_multigrid(item: Item, top: &Space) -> Result<Multigrid> {
    let section = item.section(&["cycle", "step-factor", "order"])?;
    let cycle_item = section.need("cycle")?;
    let mut cycle = read_cycle(cycle_item)?;
    let (written_order, _) = cycle[0];
    if written_order != top.order {
        cycle = adapt_cycle(&cycle, top.order);
        let text = format!("the cycle is written for order {written_order} and runs as {cycle:?}");
        section.remark(Remark::note(cycle_item.origin(), text));
    }
    if cycle.last().is_some_and(|&(_, steps)| steps < 1.0) {
        let text = "each cycle ends with a whole pseudo-step, which measures the residual";
        section.remark(Remark::warning(cycle_item.origin(), text.into()));
    }
    let order_keys: [_; MAX_ORDER] =
        ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12"];
    let levels = section.section("order", &order_keys[..top.order.max(written_order)])?;
    let orders: BTreeSet<_> = cycle.iter().map(|&(order, _)| order).collect();
    let mut spaces = BTreeMap::new();
    for &order in orders.range(..top.order) {
        let inherited = Space { order, ..top.clone() };
        let changes = levels.section(order_keys[order], space::LEVEL_KEYS)?;
        let space = space::read_level(changes, top.at_order(order))?;
        if space != inherited {
            spaces.insert(order, space);
        }
    }
    let step_factor = section.read("step-factor", Item::not_negative)?.unwrap_or(1.0);
    Ok(Multigrid { cycle, step_factor, spaces })
}

fn read_cycle(item: Item) -> Result<Vec<(usize, f64)>> {
    const WANTED: &str = "a list of pairs of an order and a number of pseudo-steps";
    let entry = |item: Item| {
        let [order, steps] = item.pair(WANTED)?;
        let order = order.integer(0..=MAX_ORDER)?;
        let wanted = format!("from 0 to {MAX_SMOOTHING} pseudo-steps");
        Ok((order, steps.number_where(|n| (0.0..=MAX_SMOOTHING).contains(&n), &wanted)?))
    };
    let cycle = item.list(WANTED)?.into_iter().map(entry).collect::<Result<Vec<_>>>()?;
    let orders: Vec<usize> = cycle.iter().map(|&(order, _)| order).collect();
    let (first, last) = (orders[0], orders[orders.len() - 1]);
    let top = first.max(last);
    let cause = if first != last {
        "does not start and end at"
    } else if orders.iter().any(|&order| order > top) {
        "goes above"
    } else if orders.windows(2).any(|pair| pair[0].abs_diff(pair[1]) > 1) {
        "skips an order on its way from or to"
    } else {
        return Ok(cycle);
    };
    let v_cycle = (0..=top).rev().chain(1..=top);
    let example: Vec<_> = v_cycle.map(|order| format!("[{order}, 1]")).collect();
    let remedy = format!("write, for example, [{}]", example.join(", "));
    Err(item.refuse(&format!("{cause} its top order, {top}"), remedy))
}

/// Adapts `cycle` to another `top` order, which gets the pseudo-steps of the old top order. Other
/// levels of order `top` or more are dropped, and missing levels get one pseudo-step.
fn adapt_cycle(cycle: &[(usize, f64)], top: usize) -> Vec<(usize, f64)> {
    let (old_top, _) = cycle[0];
    let mut adapted = Vec::new();
    for &(order, steps) in cycle.iter().filter(|&&(order, _)| order == old_top || order < top) {
        let order = if order == old_top { top } else { order };
        let before = adapted.last().map_or(order, |&(before, _)| before);
        let between = (before + 1..order).chain((order + 1..before).rev());
        adapted.extend(between.map(|level| (level, 1.0)).chain([(order, steps)]));
    }
    adapted
}
