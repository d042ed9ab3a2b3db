//! Translates the sections on the stepping in time and in pseudo-time.

use solver_core::problem::{MAX_ORDER, PseudoScheme, PseudoTime};
use solver_core::variables::NAMES;

use super::Translator;
use super::section::{Entry, TableBuilder};
use crate::case::Remark;
use crate::case::names::PSEUDO_SCHEMES;
use crate::case::settings::{Result, Value};

pub(super) const SECTION: &str = "solver-time-integrator";
pub(super) const MULTIGRID: &str = "solver-dual-time-integrator-multip";

/// The optional keys of `local-pi`, each with its TOML key.
const CONTROL_KEYS: [(&str, &str); 6] = [
    ("pi-alpha", "alpha"),
    ("pi-beta", "beta"),
    ("safety-fact", "safety"),
    ("min-fact", "min-factor"),
    ("max-fact", "max-factor"),
    ("pseudo-dt-max-mult", "max-multiple"),
];

/// A run with no end in reach, as with `tend = inf`, gets this many steps.
const MAX_STEPS: f64 = 1e11;

/// PyFR's default for the shortest step.
const DT_MIN: f64 = 1e-12;

/// No stage gets through more iterations.
const MAX_ITERATIONS: f64 = 1e9;

/// PyFR adds this to the divisor of its pseudo-residual.
const PYFR_DIVISOR_OFFSET: f64 = 1e-8;

/// The ratio of our pseudo-residual to PyFR's. Ours is Δu/Δτ over one pseudo-step, with Δτ =
/// `step`. PyFR's divisor depends on the scheme, on local `control` of Δτ, and on whether there
/// is a multigrid `cycle`. With `control`, both divide by the local Δτ, whose minimum is `step`.
pub(super) fn residual_ratio(scheme: PseudoScheme, step: f64, control: bool, cycle: bool) -> f64 {
    let divisor = match (matches!(scheme, PseudoScheme::Rk34 | PseudoScheme::Rk45), cycle) {
        (true, false) if !control => step * step,
        (false, true) => 1.0,
        _ => step,
    };
    (PYFR_DIVISOR_OFFSET + divisor) / step
}

impl<'a> Translator<'a> {
    pub fn translate_time(&mut self, viscous: bool) -> Result<()> {
        let section = self.need(SECTION)?;
        section.choice("formulation", &[("dual", ())])?;
        section.choice("controller", &[("none", ())])?;
        self.ignore_keys(section, &["dt-min"]);
        self.translate(section, &["time"], |this, time| {
            time.optional("tstart", "start", Entry::number)?;
            time.required("tend", "end", Entry::number)?;
            time.required("dt", "step", Entry::number)?;
            let (end, last) = (section.need("tend")?, MAX_STEPS * section.need("dt")?.real()?);
            if last > MAX_STEPS * DT_MIN && end.real()? > 10.0 * last {
                this.warn(&end.origin, format!("the run ends at t = {last:e} at the latest"));
                time.set("end", Value::Number(last));
            }
            let scheme = section.need("scheme")?;
            if scheme.is("bdf2") || scheme.is("bdf3") {
                let text = format!("`{}` runs as the three-stage sdirk33", scheme.bare_value());
                this.remarks.push(Remark::note(&scheme.origin, text));
                return time.required("scheme", "scheme", |_| Ok("sdirk33".into()));
            }
            if scheme.is("bdf") {
                return Err(scheme.invalid("use one of: backward-euler, sdirk33, sdirk43"));
            }
            time.required("scheme", "scheme", Entry::word)
        })?;
        self.set_implied(&["inner", "method"], "pseudo-time".into());

        let controllers = [("none", false), ("local-pi", true)];
        let controller = section.get("pseudo-controller");
        let is_controlled = controller.map_or(Ok(false), |entry| entry.choice(&controllers))?;
        if controller.is_none() {
            let text = "there is no `pseudo-controller`, as before PyFR 1.8, so it is `none`";
            self.remarks.push(Remark::note(&section.origin, text.into()));
        }
        self.translate(section, &["pseudo-time"], |this, pseudo| {
            let iterations = |entry: &Entry| entry.count_up_to(MAX_ITERATIONS);
            pseudo.required("pseudo-scheme", "scheme", Entry::word)?;
            pseudo.required("pseudo-dt", "step", Entry::number)?;
            pseudo.optional("pseudo-niters-min", "min-iterations", iterations)?;
            let max = section.get("pseudo-niters-max");
            if max.map_or(Ok(0.0), Entry::real)? == 0.0 {
                let default = PseudoTime::default().max_iterations;
                let text = format!(
                    "without a `pseudo-niters-max` above 0, PyFR leaves the flow as it is; \
                     here a stage takes up to {default} iterations"
                );
                this.warn(max.map_or(&section.origin, |entry| &entry.origin), text);
            } else {
                pseudo.required("pseudo-niters-max", "max-iterations", iterations)?;
            }
            pseudo.optional("pseudo-resid-norm", "norm", Entry::word)?;
            translate_tolerance(pseudo, is_controlled, this.get(MULTIGRID).is_some())
        })?;
        self.ignore_keys(section, &["errest-norm"]);
        if is_controlled {
            self.translate(section, &["pseudo-time", "control"], |_, control| {
                control.required("atol", "tolerance", Entry::number)?;
                let mut keys = CONTROL_KEYS.iter();
                keys.try_for_each(|(ini, toml)| control.optional(ini, toml, Entry::number))
            })?;
        } else {
            self.ignore_keys(section, &["atol"]);
            self.ignore_keys(section, &CONTROL_KEYS.map(|(key, _)| key));
        }
        self.translate_multigrid(viscous)
    }

    fn translate_multigrid(&mut self, viscous: bool) -> Result<()> {
        let mut top_order = 0.0;
        if let Some(section) = self.get(MULTIGRID) {
            self.translate(section, &["pseudo-time", "multigrid"], |_, multigrid| {
                multigrid.required("cycle", "cycle", Entry::list)?;
                multigrid.optional("pseudo-dt-fact", "step-factor", Entry::number)
            })?;
            top_order = self.need("solver")?.need("order")?.real()?;
        }
        for order in 0..=MAX_ORDER {
            let (name, suffix) = (order.to_string(), format!("-mg-p{order}"));
            if (order as f64) < top_order {
                let path = ["pseudo-time", "multigrid", "order", &name];
                self.translate_level(&path, &suffix, viscous)?;
                continue;
            }
            for section in self.sections.values().filter(|s| s.name.ends_with(&suffix)) {
                section.skip();
                let text = format!("[{}] has no effect: there is no such level", section.name);
                self.remarks.push(Remark::note(&section.origin, text));
            }
        }
        Ok(())
    }
}

fn translate_tolerance(pseudo: &mut TableBuilder, control: bool, cycle: bool) -> Result<()> {
    let section = pseudo.ini;
    let scheme = section.need("pseudo-scheme")?.choice(PSEUDO_SCHEMES)?;
    let ratio = residual_ratio(scheme, section.need("pseudo-dt")?.real()?, control, cycle);
    section.get("pseudo-resid-tol"); // Marks the key as read, even if all variables override it.
    let mut values = Vec::new();
    for variable in NAMES {
        let specific = section.get(&format!("pseudo-resid-tol-{variable}"));
        let entry = specific.map_or_else(|| section.need("pseudo-resid-tol"), Ok)?;
        let pyfr_tolerance = entry.real()?;
        if pyfr_tolerance.is_nan() {
            return Err(entry.invalid("give a number"));
        }
        // Twelve digits keep the converted file readable. Validation refuses a bad Δτ later.
        let rounded = format!("{:.11e}", (pyfr_tolerance * ratio).clamp(0.0, 1e300));
        values.push(Value::Number(rounded.parse().unwrap_or(f64::NAN)));
    }
    let all_equal = values.iter().all(|value| *value == values[0]);
    pseudo.set("tolerance", if all_equal { values.remove(0) } else { Value::List(values) });
    Ok(())
}
