//! Writes the INI file nearest to a case, so that PyFR 3.1 can export and restart our snapshots.

use solver_core::element::{Rule, Shape};
use solver_core::expression::FLOW_VARIABLES;
use solver_core::problem::{Boundary, Condition, Problem, Scales, Scheme, Space, Stepping};
use solver_core::variables::{NAMES, P, U, V};

use super::space::TOP_LEVEL;
use super::writer::IniWriter;
use super::{time, write_plugins};
use crate::case::Outputs;
use crate::case::names::{self, NORMS, PRECISIONS, PSEUDO_SCHEMES, PYFR_SHAPES, SCHEMES};

/// The step that PyFR gets if the case fixes none, in convective times L/U.
const DEFAULT_STEP: f64 = 0.05;

/// How long PyFR runs a steady case, in convective times L/U.
const STEADY_DURATION: f64 = 100.0;

pub(in crate::case) fn write(problem: &Problem, outputs: &Outputs, scales: &Scales) -> String {
    let mut ini = IniWriter::default();
    let (Problem { space, viscosity, .. }, variables) = (problem, problem.observed_variables());
    let variables = Vec::from_iter(variables.iter().map(String::as_str));
    let anti_alias = match (space.volume_rule, space.face_rule) {
        (None, None) => "none",
        (Some(_), None) => "flux",
        (None, Some(_)) => "surf-flux",
        (Some(_), Some(_)) => "flux, surf-flux",
    };
    ini.section("backend").key("precision", names::of(PRECISIONS, problem.precision));
    ini.section("constants").real("nu", *viscosity).real("ac-zeta", scales.compressibility);
    ini.section("solver")
        .key("system", if problem.has_viscous_terms() { "ac-navier-stokes" } else { "ac-euler" })
        .key("order", space.order)
        .key("anti-alias", anti_alias);
    let penalty = problem.has_viscous_terms().then_some(scales.penalty);
    write_level(&mut ini, space, TOP_LEVEL, penalty);
    let step = write_integrator(&mut ini, problem, scales);
    if let Some(multigrid) = &problem.inner.pseudo_time.multigrid {
        let entry = |&(order, steps): &(usize, f64)| format!("({order}, {steps})");
        let cycle: Vec<_> = multigrid.cycle.iter().map(entry).collect();
        ini.section(time::MULTIGRID).key("cycle", format!("[{}]", cycle.join(", ")));
        ini.real("pseudo-dt-fact", multigrid.step_factor);
        for (order, space) in &multigrid.spaces {
            write_level(&mut ini, space, &format!("-mg-p{order}"), penalty);
        }
    }
    if let Some(filter) = problem.filter {
        ini.section("soln-filter").key("nsteps", filter.every).real("alpha", filter.strength);
        ini.key("order", filter.power).key("cutoff", filter.cutoff);
    }
    ini.section("soln-ics");
    for (key, value) in NAMES.iter().zip(&problem.initial.values) {
        ini.key(key, value.to_text(&FLOW_VARIABLES));
    }
    write_plugins::write_rules(&mut ini, problem.initial.projection);
    if let Some(source) = &problem.source {
        ini.section("solver-plugin-source").c_formulas(&[P, U, V], source, &variables);
    }
    problem.boundaries.iter().for_each(|boundary| write_boundary(&mut ini, boundary, scales));
    write_plugins::write(&mut ini, outputs, &variables, step);
    ini.text
}

fn write_level(ini: &mut IniWriter, space: &Space, suffix: &str, top_penalty: Option<f64>) {
    let write_rule = |ini: &mut IniWriter, rule: Option<Rule>| {
        // PyFR uses a rule's default size only if the section has none of the rule's keys.
        if let Some(rule) = rule.filter(|rule| *rule != Rule::default()) {
            ini.rule("", rule.or_for_order(space.order)).optional("quad-npts", rule.points);
        }
    };
    ini.section(&format!("solver-interfaces{suffix}")).key("riemann-solver", "rusanov");
    if let Some(penalty) = top_penalty {
        ini.real("ldg-beta", space.bias).real("ldg-tau", space.penalty.unwrap_or(penalty));
    }
    ini.section(&format!("solver-interfaces-line{suffix}"));
    write_rule(ini.key("flux-pts", space.flux_points.name()), space.face_rule);
    for shape in Shape::ALL {
        ini.section(&format!("solver-elements-{}{suffix}", PYFR_SHAPES[shape]));
        ini.key("soln-pts", space.solution_points[shape].name());
        write_rule(ini, space.volume_rule.map(|rules| rules[shape]));
    }
}

/// Writes the time integrator's section, and returns the time step if the case fixes it.
fn write_integrator(ini: &mut IniWriter, problem: &Problem, scales: &Scales) -> Option<f64> {
    let (time, pseudo) = (problem.time, &problem.inner.pseudo_time);
    let convective_time = scales.length / scales.speed;
    let (fixed_step, end) = match time.stepping {
        Stepping::Fixed(step) => (Some(step), time.end),
        Stepping::Adaptive => (None, time.end),
        Stepping::Steady => (None, time.end + STEADY_DURATION * convective_time),
    };
    ini.section(time::SECTION)
        .key("formulation", "dual")
        .key(
            "scheme",
            names::of(
                SCHEMES,
                if time.scheme == Scheme::Bdf { Scheme::Sdirk33 } else { time.scheme },
            ),
        )
        .key("controller", "none")
        .real("tstart", time.start)
        .real("tend", end)
        .real("dt", fixed_step.unwrap_or(DEFAULT_STEP * convective_time))
        .key("pseudo-scheme", names::of(PSEUDO_SCHEMES, pseudo.scheme))
        .key("pseudo-controller", if pseudo.control.is_some() { "local-pi" } else { "none" })
        .real("pseudo-dt", scales.pseudo_step)
        .key("pseudo-niters-min", pseudo.min_iterations)
        .key("pseudo-niters-max", pseudo.max_iterations)
        .key("pseudo-resid-norm", names::of(NORMS, pseudo.norm));
    let (control, cycle) = (pseudo.control.is_some(), pseudo.multigrid.is_some());
    let ratio = time::residual_ratio(pseudo.scheme, scales.pseudo_step, control, cycle);
    for (variable, tolerance) in NAMES.iter().zip(scales.pseudo_tolerance) {
        ini.real(&format!("pseudo-resid-tol-{variable}"), tolerance / ratio);
    }
    if let Some(control) = pseudo.control {
        ini.real("atol", control.tolerance)
            .real("pi-alpha", control.alpha)
            .real("pi-beta", control.beta)
            .real("safety-fact", control.safety)
            .real("min-fact", control.min_factor)
            .real("max-fact", control.max_factor)
            .real("pseudo-dt-max-mult", control.max_multiple);
    }
    fixed_step
}

fn write_boundary(ini: &mut IniWriter, boundary: &Boundary, scales: &Scales) {
    let (kind, variables): (_, &[usize]) = match boundary.condition {
        Condition::Wall => ("no-slp-wall", &[U, V]),
        Condition::Slip | Condition::Mirror | Condition::Axis => ("slp-wall", &[]),
        Condition::Inflow | Condition::FixedVelocity => ("ac-in-fv", &[U, V]),
        Condition::Outflow | Condition::Pressure | Condition::FixedPressure => ("ac-out-fp", &[P]),
        Condition::FarField { .. } => ("ac-char-riem-inv", &[P, U, V]),
    };
    ini.section(&format!("soln-bcs-{}", boundary.name.to_lowercase())).key("type", kind);
    ini.c_formulas(variables, &boundary.values, &FLOW_VARIABLES);
    if let Condition::FarField { compressibility, iterations, .. } = boundary.condition {
        ini.real("ac-zeta", compressibility.unwrap_or(scales.far_field_compressibility));
        ini.key("niters", iterations);
    }
}
