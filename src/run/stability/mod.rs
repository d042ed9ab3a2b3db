//! The stability of a steady flow: the verdict of each run, the modes of `solver stability`, and critical
//! values. `docs/stability.md` explains the method.

mod check;
mod critical;
mod start;
mod steady;

use std::f64::consts::TAU;
use std::path::Path;

use check::{Check, Checker};
pub use critical::{Onset, Tracker};
use indicatif::HumanBytes;
use solver_core::flow::Flow;
use solver_core::linear::Complex;
use solver_core::stability::{Followed, Spectrum, Wanted};
use solver_io::case::{Case, Reference};
use solver_io::mesh::{MeshFile, read_mesh_for};
pub use start::initial_state;
use steady::SideFlow;

use super::{Beginning, describe, run_supervised};
use crate::failure::{Failure, Result};
use crate::job::{Job, Options};
use crate::output::{Critical, Eigenvalue, Stability, Verdict};
use crate::{console, memory};

/// Above this many unknowns, a run gives a verdict only if its case asks for one.
const MAX_UNKNOWNS: usize = 2_000_000;

/// A verdict needs fewer digits than forces do. So on an adapted mesh it takes the least order from this one
/// that has this many unknowns.
const LEAST_ORDER: usize = 3;
const ENOUGH_UNKNOWNS: usize = 40_000;

/// The modes that `solver stability` checks and writes.
pub const DEFAULT_MODES: usize = 3;

/// A verdict needs no check of a mode that decays at more than this share of its eigenvalue's size.
const CLEARLY_DAMPED: f64 = 0.05;

/// Two eigenvalues are the same within this share of their size.
const SAME_MODE: f64 = 1e-4;

/// What a command asks beyond a verdict.
#[derive(Clone, Default)]
pub struct Request {
    /// The number of modes to check and write.
    pub modes: usize,
    /// The key whose critical value is sought.
    pub critical: Option<String>,
    /// That value on a given mesh, once it is found.
    pub onset: Option<Onset>,
}

impl Request {
    pub fn wanted(&self) -> Wanted {
        if self.modes == 0 { Wanted::Verdict } else { Wanted::Leading(self.modes) }
    }
}

/// A flow's search, and any critical value near it.
pub type Known = (Spectrum, Option<Onset>);

/// Runs a `case` on the `mesh` in a file, at the critical value of a `key`.
pub fn run_at_onset(
    mesh: &Path,
    case: &Case,
    key: &str,
    beginning: Beginning,
    options: &Options,
) -> Result<Option<()>> {
    let (file, case) = describe::read_mesh_of(case, mesh)?;
    let mesh_of = |other: &Case| -> Result<MeshFile> {
        Ok(if other.mesh_scale == case.mesh_scale {
            file.clone()
        } else {
            read_mesh_for(mesh, other)?
        })
    };
    let tracker =
        Tracker { case: &case, key, mesh_of: &mesh_of, remeshes: false, tolerance: 0.0, options };
    let (onset, near) = tracker.find_first(beginning.start(&case, &file, options)?)?;
    let case = tracker.case_at(onset.shown)?;
    let stability = Request { onset: Some(onset), ..options.stability.clone() };
    // The search is not stored, so a job that is resumed has just repeated it.
    let options = Options {
        stability,
        resume: false,
        overwrite: options.overwrite || options.resume,
        ..options.clone()
    };
    run_supervised(mesh_of(&case)?, &case, near, &options, None, |_| Ok(()))
}

/// Searches a `flow`, if the memory allows.
pub fn search(flow: &mut Flow, wanted: Wanted) -> Result<Spectrum> {
    if let Some(cause) = shortage(flow)? {
        let remedy = "ask for more memory, or use a coarser mesh or a lower order";
        return Err(Failure::usage(
            format!("the stability of this flow cannot be tested, as {cause}"),
            remedy,
        ));
    }
    Ok(flow.disturbances()?.search(wanted)?)
}

/// Why the disturbances of a `flow` do not fit the memory.
fn shortage(flow: &Flow) -> Result<Option<String>> {
    let needed = flow.bytes_for_disturbances();
    let free = memory::free()?.filter(|&free| needed > free);
    Ok(free.map(|free| {
        format!("it needs {} of memory, and {} are free", HumanBytes(needed), HumanBytes(free))
    }))
}

/// Why a plain run gives no verdict.
fn reason_to_skip(case: &Case, flow: &Flow) -> Result<Option<String>> {
    Ok(match case.verdict {
        Some(false) => Some("`stability.verdict` is false".into()),
        None if flow.unknowns() > MAX_UNKNOWNS => Some(format!(
            "the flow has more than {MAX_UNKNOWNS} unknowns; `stability.verdict = true` tests it all the same"
        )),
        _ => shortage(flow)?,
    })
}

/// The lower order that serves for the verdict on an adapted `flow`, if any.
fn order_of_verdict(flow: &Flow) -> Option<usize> {
    let (own, points) = (flow.problem().space.order, |order: usize| (order + 1) * (order + 2));
    let is_enough =
        |&order: &usize| flow.unknowns() * points(order) >= ENOUGH_UNKNOWNS * points(own);
    (LEAST_ORDER..own).find(is_enough)
}

/// The stability of the job's steady `flow`, which may be on a mesh that `is_adapted` to it. Its search and any
/// critical value may be `known`.
pub(super) fn analyse(
    job: &Job,
    flow: &mut Flow,
    is_adapted: bool,
    known: Option<Known>,
) -> Result<Stability> {
    let request = &job.options.stability;
    let Reference { speed, length } =
        job.case.outputs.reference_or(flow.typical_speed()?, flow.scales().length);
    let mut stability =
        Stability::new(length / (TAU * speed), request.modes > 0, job.case.problem.is_axisymmetric);
    let (mut flow, mut lower) = (flow, None);
    if known.is_none() && request.modes == 0 {
        if is_adapted && job.case.verdict != Some(false) {
            lower = order_of_verdict(flow)
                .map(|order| SideFlow::at_order(job, flow, order))
                .transpose()?
                .flatten();
        }
        flow = lower.as_mut().map_or(flow, |side| &mut side.flow);
        if let Some(reason) = reason_to_skip(job.case, flow)? {
            return Ok(Stability { verdict: Verdict::Skipped(reason), ..stability });
        }
    }
    stability.order = flow.problem().space.order;
    let (spectrum, onset) = match known {
        Some(known) => known,
        None => (search(flow, request.wanted())?, request.onset),
    };
    let (rates, mut checker) = (spectrum.rates, Checker::new(job, spectrum.rates));
    let at_onset = onset.and_then(|onset| onset.index_in(&spectrum));
    let (mut confirmed, mut examined, mut change_at_onset) = (Vec::new(), 0, None);
    let mut doubt = spectrum.is_in_doubt.then_some("the search cannot rule out a mode that grows");
    for (index, mode) in spectrum.modes.iter().enumerate() {
        let (value, is_at_onset) = (mode.eigenvalue, at_onset == Some(index));
        let is_clear = value.re < -CLEARLY_DAMPED * rates.size_of(value) || rates.is_neutral(value);
        if confirmed.len() >= request.modes.max(1) || request.modes == 0 && is_clear {
            break;
        }
        examined += 1;
        let change = match checker.check(flow, mode, !is_at_onset && !is_clear)? {
            Check::Confirmed(change) => {
                stability.is_growing |= rates.grows(value) && !is_at_onset;
                change
            }
            Check::Marginal(change) => {
                doubt = Some("the leading growth rate changes too much with the order");
                change
            }
            Check::Open if rates.grows(value) => {
                doubt = Some("a mode grows, but cannot be checked at a higher order");
                continue;
            }
            Check::False | Check::Open => {
                stability.dropped.push(value);
                continue;
            }
        };
        change_at_onset = change_at_onset.or(is_at_onset.then_some(change));
        confirmed.push((mode, change));
    }
    // A search that has found a mode that grows, even a false one, has not looked for slower ones.
    let has_false_growth = stability.dropped.iter().any(|&value| rates.grows(value));
    if has_false_growth
        && !stability.is_growing
        && doubt.is_none()
        && !checker.is_stable_above(flow)?
    {
        doubt = Some("each order grows modes that the others lack");
    }
    // The modes of springs are shown however damped they are.
    let has_springs = request.modes > 0 && job.case.problem.springs().next().is_some();
    let of_springs = if has_springs { flow.disturbances()?.spring_modes()? } else { Vec::new() };
    let is_same = |a: Complex, b: Complex| (a - b).norm() < SAME_MODE * rates.size_of(a);
    for mode in &of_springs {
        if !confirmed.iter().any(|(other, _)| is_same(other.eigenvalue, mode.eigenvalue))
            && let Check::Confirmed(change) = checker.check(flow, mode, false)?
        {
            confirmed.push((mode, change));
        }
    }
    confirmed.sort_by(|(a, _), (b, _)| b.eigenvalue.re.total_cmp(&a.eigenvalue.re));
    let is_of_spring =
        |value: Complex| of_springs.iter().any(|mode| is_same(mode.eigenvalue, value));
    drop(checker);
    let disturbances = (request.modes > 0).then(|| flow.disturbances()).transpose()?;
    for (mode, change) in confirmed {
        let followed =
            disturbances.as_ref().map(|all| all.follow(mode, true)).transpose()?.flatten();
        let shapes =
            followed.and_then(|Followed { mode, sensitivity, .. }| Some((mode, sensitivity?)));
        let value = shapes.as_ref().map_or(mode.eigenvalue, |(mode, _)| mode.eigenvalue);
        stability.eigenvalues.push(Eigenvalue {
            value,
            change: change.norm(),
            shapes,
            is_of_spring: is_of_spring(value),
        });
    }
    if stability.eigenvalues.len() < request.modes {
        console::note(format!(
            "{} of the {} modes asked for have converged and are confirmed",
            stability.eigenvalues.len(),
            request.modes
        ));
    }
    stability.others = spectrum.eigenvalues[examined..]
        .iter()
        .copied()
        .filter(|&value| !is_of_spring(value))
        .collect();
    stability.verdict = match (onset.zip(request.critical.clone()), doubt) {
        (Some((onset, key)), _) => Verdict::Critical(Critical {
            shown: job.case.number(&key)?,
            key,
            value: onset.value,
            angular_frequency: onset.angular_frequency,
            is_unstable_above: onset.slope > 0.0,
            change: change_at_onset.map(|change| (change.re / onset.slope).abs()),
        }),
        _ if stability.is_growing => Verdict::Unstable,
        (None, Some(doubt)) => Verdict::Undecided(doubt),
        (None, None) => Verdict::Stable,
    };
    Ok(stability)
}
