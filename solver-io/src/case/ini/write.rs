//! The INI file nearest to a case, with which PyFR 3.1 can export and restart from our snapshots.

use solver_core::element::{Rule, Shape};
use solver_core::expression::FLOW_VARIABLES;
use solver_core::problem::{Boundary, Condition, Problem, Scales, Space, Stepping};

use super::space::SHAPES;
use super::text::Text;
use super::{time, write_plugins};
use crate::case::Outputs;
use crate::case::names::{self, NORMS, PRECISIONS, PSEUDO_SCHEMES, SCHEMES, STATE};

/// Where we need no step, PyFR gets this fraction of the flow's own time.
const STEP: f64 = 0.05;

/// For a steady flow, PyFR runs for this multiple of the flow's own time.
const STEADY_SPAN: f64 = 100.0;

pub(in crate::case) fn write(problem: &Problem, outputs: &Outputs, own: &Scales) -> String {
    let mut text = Text::default();
    let Problem { space, viscosity, .. } = problem;
    let anti_alias = match (space.volume_rule, space.face_rule) {
        (None, None) => "none",
        (Some(_), None) => "flux",
        (None, Some(_)) => "surf-flux",
        (Some(_), Some(_)) => "flux, surf-flux",
    };
    text.section("backend").key("precision", names::of(PRECISIONS, problem.precision));
    text.section("constants").real("nu", *viscosity).real("ac-zeta", own.compressibility);
    text.section("solver")
        .key("system", if *viscosity > 0.0 { "ac-navier-stokes" } else { "ac-euler" })
        .key("order", space.order)
        .key("anti-alias", anti_alias);
    let penalty = (*viscosity > 0.0).then_some(own.penalty);
    level(&mut text, space, "", penalty);
    let step = stepping(&mut text, problem, own);
    if let Some(multigrid) = &problem.inner.pseudo_time.multigrid {
        let place = |&(order, steps): &(usize, f64)| format!("({order}, {steps})");
        let cycle: Vec<_> = multigrid.cycle.iter().map(place).collect();
        text.section(time::MULTIGRID).key("cycle", format!("[{}]", cycle.join(", ")));
        text.real("pseudo-dt-fact", multigrid.step_factor);
        for (order, space) in &multigrid.spaces {
            level(&mut text, space, &format!("-mg-p{order}"), penalty);
        }
    }
    if let Some(filter) = problem.filter {
        text.section("soln-filter").key("nsteps", filter.every).real("alpha", filter.strength);
        text.key("order", filter.power).key("cutoff", filter.cutoff);
    }
    text.section("soln-ics");
    for (key, value) in STATE.iter().zip(&problem.initial.values) {
        text.key(key, value.to_text(&FLOW_VARIABLES));
    }
    write_plugins::element_rules(&mut text, problem.initial.projection);
    if let Some(source) = &problem.source {
        text.section("solver-plugin-source").kernel_values("puv", source);
    }
    problem.boundaries.iter().for_each(|each| boundary(&mut text, each, own));
    write_plugins::write(&mut text, outputs, step);
    text.0
}

fn level(text: &mut Text, space: &Space, suffix: &str, top_penalty: Option<f64>) {
    let rule = |text: &mut Text, rule: Option<Rule>| {
        // PyFR gives a rule its default size only if nothing at all is said of it.
        if let Some(rule) = rule.filter(|rule| *rule != Rule::default()) {
            text.rule("", rule.or_for_order(space.order)).optional("quad-npts", rule.points);
        }
    };
    text.section(&format!("solver-interfaces{suffix}")).key("riemann-solver", "rusanov");
    if let Some(penalty) = top_penalty {
        text.real("ldg-beta", space.bias).real("ldg-tau", space.penalty.unwrap_or(penalty));
    }
    text.section(&format!("solver-interfaces-line{suffix}"));
    rule(text.key("flux-pts", space.flux_points.name()), space.face_rule);
    for shape in Shape::ALL {
        text.section(&format!("solver-elements-{}{suffix}", SHAPES[shape]));
        text.key("soln-pts", space.solution_points[shape].name());
        rule(text, space.volume_rule.map(|rules| rules[shape]));
    }
}

/// Gives the step, if it is the case's own.
fn stepping(text: &mut Text, problem: &Problem, own: &Scales) -> Option<f64> {
    let (time, pseudo, passage) =
        (problem.time, &problem.inner.pseudo_time, own.length / own.speed);
    let (fixed, end) = match time.stepping {
        Stepping::Fixed(step) => (Some(step), time.end),
        Stepping::Adaptive => (None, time.end),
        Stepping::Steady => (None, time.end + STEADY_SPAN * passage),
    };
    text.section(time::SECTION)
        .key("formulation", "dual")
        .key("scheme", names::of(SCHEMES, time.scheme))
        .key("controller", "none")
        .real("tstart", time.start)
        .real("tend", end)
        .real("dt", fixed.unwrap_or(STEP * passage))
        .key("pseudo-scheme", names::of(PSEUDO_SCHEMES, pseudo.scheme))
        .key("pseudo-controller", if pseudo.control.is_some() { "local-pi" } else { "none" })
        .real("pseudo-dt", own.pseudo_step)
        .key("pseudo-niters-min", pseudo.min_iterations)
        .key("pseudo-niters-max", pseudo.max_iterations)
        .key("pseudo-resid-norm", names::of(NORMS, pseudo.norm));
    let (control, cycle) = (pseudo.control.is_some(), pseudo.multigrid.is_some());
    let ratio = time::residual_ratio(pseudo.scheme, own.pseudo_step, control, cycle);
    for (variable, tolerance) in STATE.iter().zip(own.pseudo_tolerance) {
        text.real(&format!("pseudo-resid-tol-{variable}"), tolerance / ratio);
    }
    if let Some(control) = pseudo.control {
        text.real("atol", control.tolerance)
            .real("pi-alpha", control.alpha)
            .real("pi-beta", control.beta)
            .real("safety-fact", control.safety)
            .real("min-fact", control.min_factor)
            .real("max-fact", control.max_factor)
            .real("pseudo-dt-max-mult", control.max_multiple);
    }
    fixed
}

fn boundary(text: &mut Text, boundary: &Boundary, own: &Scales) {
    let (kind, keys) = match boundary.condition {
        Condition::Wall => ("no-slp-wall", "uv"),
        Condition::Slip | Condition::Mirror => ("slp-wall", ""),
        Condition::Inflow | Condition::FixedVelocity => ("ac-in-fv", "uv"),
        Condition::Outflow | Condition::FixedPressure => ("ac-out-fp", "p"),
        Condition::FarField { .. } => ("ac-char-riem-inv", "puv"),
    };
    text.section(&format!("soln-bcs-{}", boundary.name.to_lowercase())).key("type", kind);
    text.kernel_values(keys, &boundary.values);
    if let Condition::FarField { compressibility, iterations, .. } = boundary.condition {
        text.real("ac-zeta", compressibility.unwrap_or(own.far_field_compressibility));
        text.key("niters", iterations);
    }
}
