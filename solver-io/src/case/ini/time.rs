//! The sections that state the stepping in time and in pseudo-time.

use solver_core::problem::{MAX_ORDER, PseudoScheme};

use super::Translation;
use super::section::{Entry, Mapping, Read};
use crate::case::Remark;
use crate::case::names::{NORMS, PSEUDO_SCHEMES, STATE};
use crate::case::settings::Value;

pub(super) const SECTION: &str = "solver-time-integrator";
pub(super) const MULTIGRID: &str = "solver-dual-time-integrator-multip";

/// The optional keys of `local-pi`, and ours.
const CONTROL: [(&str, &str); 6] = [
    ("pi-alpha", "alpha"),
    ("pi-beta", "beta"),
    ("safety-fact", "safety"),
    ("min-fact", "min-factor"),
    ("max-fact", "max-factor"),
    ("pseudo-dt-max-mult", "max-multiple"),
];

/// Our pseudo-residual over PyFR's. Ours divides the change over a pseudo-step by Δτ; PyFR's
/// divisor depends on the set-up. Under local control both are local, and `step` is their least.
pub(super) fn residual_ratio(scheme: PseudoScheme, step: f64, control: bool, cycle: bool) -> f64 {
    let divisor = match (matches!(scheme, PseudoScheme::Rk34 | PseudoScheme::Rk45), cycle) {
        (true, false) if !control => step * step,
        (false, true) => 1.0,
        _ => step,
    };
    (1e-8 + divisor) / step
}

impl<'a> Translation<'a> {
    pub(super) fn time(&mut self, viscous: bool) -> Read<()> {
        let section = self.need(SECTION)?;
        section.choice("formulation", &[("dual", ())])?;
        section.choice("controller", &[("none", ())])?;
        self.mark_idle(section, &["dt-min"]);
        self.map(section, &["time"], |all, time| {
            time.carry("tstart", "start", Entry::number)?;
            time.need("tend", "end", Entry::number)?;
            time.need("dt", "step", Entry::number)?;
            let scheme = section.need("scheme")?;
            if scheme.is("bdf2") || scheme.is("bdf3") {
                let text = format!("`{}` runs as sdirk33, in three stages a step", scheme.bare());
                all.remarks.push(Remark::note(&scheme.origin, text));
                return time.need("scheme", "scheme", |_| Ok("sdirk33".into()));
            }
            time.need("scheme", "scheme", Entry::word)
        })?;
        self.imply(&["inner", "method"], "pseudo-time".into());

        let controllers = [("none", false), ("local-pi", true)];
        let control = section.need("pseudo-controller")?.choice(&controllers)?;
        self.map(section, &["pseudo-time"], |all, pseudo| {
            pseudo.need("pseudo-scheme", "scheme", Entry::word)?;
            pseudo.need("pseudo-dt", "step", Entry::number)?;
            pseudo.carry("pseudo-niters-min", "min-iterations", Entry::number)?;
            pseudo.need("pseudo-niters-max", "max-iterations", Entry::number)?;
            pseudo.carry("pseudo-resid-norm", "norm", Entry::word)?;
            tolerance(pseudo, control, all.get(MULTIGRID).is_some())
        })?;
        section.choice("errest-norm", NORMS)?;
        self.mark_idle(section, &["errest-norm"]);
        if control {
            self.map(section, &["pseudo-time", "control"], |_, control| {
                control.need("atol", "tolerance", Entry::number)?;
                CONTROL.iter().try_for_each(|(key, ours)| control.carry(key, ours, Entry::number))
            })?;
        } else {
            self.mark_idle(section, &["atol"]);
            self.mark_idle(section, &CONTROL.map(|(key, _)| key));
        }
        self.multigrid(viscous)
    }

    fn multigrid(&mut self, viscous: bool) -> Read<()> {
        let mut lower_orders = 0.0;
        if let Some(section) = self.get(MULTIGRID) {
            self.map(section, &["pseudo-time", "multigrid"], |_, multigrid| {
                multigrid.need("cycle", "cycle", Entry::list)?;
                multigrid.carry("pseudo-dt-fact", "step-factor", Entry::number)
            })?;
            lower_orders = self.need("solver")?.need("order")?.real()?;
        }
        for order in 0..=MAX_ORDER {
            let (name, suffix) = (order.to_string(), format!("-mg-p{order}"));
            if (order as f64) < lower_orders {
                self.level(&["pseudo-time", "multigrid", "order", &name], &suffix, viscous)?;
                continue;
            }
            for section in self.sections.values().filter(|own| own.name.ends_with(&suffix)) {
                section.skip();
                let text = format!("[{}] has no bearing: there is no such level", section.name);
                self.remarks.push(Remark::note(&section.origin, text));
            }
        }
        Ok(())
    }
}

fn tolerance(pseudo: &mut Mapping, control: bool, cycle: bool) -> Read<()> {
    let section = pseudo.from;
    let scheme = section.need("pseudo-scheme")?.choice(PSEUDO_SCHEMES)?;
    let ratio = residual_ratio(scheme, section.need("pseudo-dt")?.real()?, control, cycle);
    section.get("pseudo-resid-tol");
    let mut values = Vec::new();
    for variable in STATE {
        let own = section.get(&format!("pseudo-resid-tol-{variable}"));
        let entry = own.map_or_else(|| section.need("pseudo-resid-tol"), Ok)?;
        let given = entry.real()?;
        if given.is_nan() || given < 0.0 {
            return Err(entry.not("give a number that is 0 or more"));
        }
        // Twelve digits keep the converted file readable. A bad Δτ is refused under its own key.
        let ours = format!("{:.11e}", (given * ratio).clamp(0.0, 1e300));
        values.push(Value::Number(ours.parse().unwrap_or(f64::NAN)));
    }
    let alike = values.iter().all(|value| *value == values[0]);
    pseudo.set("tolerance", if alike { values.remove(0) } else { Value::List(values) });
    Ok(())
}
