//! The families of flows: their conditions, and their exact forces or flow rates.

use std::f64::consts::{PI, TAU};

use crate::case::Case;
use crate::complex::Complex;
use crate::history::Kind::{self, Held, Oscillating, Pulsed, Steady, Sudden};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// A periodic channel with a body force.
    Force,
    /// A channel between two pressures.
    Pressure,
    /// A periodic channel with a sliding wall.
    Wall,
    /// The same, with uniform suction through that wall and blowing through the other.
    Suction,
    /// Circular Couette flow, driven by the inner wall.
    Annulus,
    /// A channel with a fully developed inflow.
    Inflow,
    /// A uniform inflow between slip walls.
    Plug,
    /// A manufactured flow towards a wall, in which both components are convected.
    Stagnation,
}
use Family::{Annulus, Force, Inflow, Plug, Pressure, Stagnation, Suction, Wall};

impl Family {
    pub const TURNS: [Self; 9] =
        [Force, Annulus, Pressure, Suction, Inflow, Annulus, Wall, Stagnation, Plug];

    pub fn histories(self) -> &'static [Kind] {
        match self {
            Inflow => &[Steady, Held, Oscillating, Oscillating, Sudden, Sudden],
            Plug => &[Oscillating, Pulsed],
            Stagnation => &[Steady, Held, Oscillating, Oscillating, Pulsed, Pulsed],
            _ => &[Steady, Held, Oscillating, Oscillating, Sudden, Sudden, Pulsed, Pulsed],
        }
    }

    pub fn reynolds_range(self, kind: Kind) -> [f64; 2] {
        match (self, kind) {
            // Below this, convection would hardly change the force.
            (Suction, _) => [1.0, 1e5],
            // A thinner layer would need too long a series in the case file.
            (Inflow, Sudden) => [1e-6, 250.0],
            // Nothing fixes the inlet's profile, so faster flows have other steady states too.
            (Pressure, Steady) => [1e-6, 50.0],
            _ => [1e-6, 1e5],
        }
    }

    pub fn orders(self) -> &'static [u32] {
        // The curved cells and the manufactured fluxes have degree 4.
        if matches!(self, Annulus | Stagnation) { &[4, 5] } else { &[3, 4, 5] }
    }

    /// Whether fluid enters at a given pressure, where `outflow` would add a dynamic pressure.
    pub fn draws_in(self, kind: Kind) -> bool {
        self == Pressure || (self.is_open() && kind == Oscillating)
    }

    pub fn is_open(self) -> bool {
        matches!(self, Pressure | Inflow | Plug)
    }
}

pub struct Flow {
    /// The mesh's names for the ends of a channel.
    pub ends: [&'static str; 2],
    /// Lines of the case file.
    pub settings: Vec<String>,
    /// Keys of the case file, with dimensionless formulas in `X`, `Y` and `T`.
    pub formulas: Vec<(&'static str, String)>,
    /// The column that is compared.
    pub column: &'static str,
    /// The part of it that the fluid would give at rest.
    pub load: f64,
    /// The rest of it, in time: a dimensionless force, moment or flow rate.
    pub exact: Box<dyn Fn(f64) -> f64>,
}

impl Flow {
    pub fn of(case: &Case) -> Self {
        let Case { family, history, suction, .. } = *case;
        let (nu, length) = (1.0 / case.reynolds, case.mesh.length);
        let [s, rate] = history.formulas();
        // The force or pressure gradient that brings the speed near 1.
        let push = 8.0 * nu + if history.is_steady() { 0.0 } else { 2.0 / history.span };
        // The flows obey u'' = k² u in Laplace space. The shift makes the steady limit computable.
        let linear = |transfer: Box<dyn Fn(Complex) -> Complex>| -> Box<dyn Fn(f64) -> f64> {
            Box::new(move |t| history.response(&|z| transfer((z / nu + 1e-5).sqrt()), t))
        };
        let (mut formulas, mut state) = (Vec::new(), Vec::new());
        let (mut column, mut load) = ("cd", 0.0);
        let exact = match family {
            Force => {
                formulas.push(("source.u", format!("{push:e}*{s}")));
                state.push(("initial.u", "4*Y*(1 - Y)".into()));
                linear(Box::new(move |k| (k / 2.0).tanh() / k * (push * length)))
            }
            Pressure => {
                formulas.push(("boundary.left.p", format!("{:e}*{s}", push * length)));
                state.push(("initial.u", "4*Y*(1 - Y)".into()));
                state.push(("initial.p", format!("{push:e}*({length:e} - X)")));
                column = "rate_right";
                linear(Box::new(move |k| (k - (k / 2.0).tanh() * 2.0) / (k * k * k) * (push / nu)))
            }
            Wall | Suction => {
                formulas.push(("boundary.bottom.u", s));
                let mut profile = "1 - Y".into();
                if family == Suction {
                    let keys = ["boundary.bottom.v", "boundary.top.v", "initial.v"];
                    formulas.extend(keys.map(|key| (key, format!("-{:e}", suction * nu))));
                    profile = format!("1 - (1 - exp(-{suction:e}*Y))/(1 - exp(-{suction:e}))");
                }
                state.push(("initial.u", profile));
                linear(Box::new(move |k| {
                    let k = (k * k + suction * suction / 4.0).sqrt();
                    (k / k.tanh() + suction / 2.0) * (-nu * length)
                }))
            }
            Annulus => {
                let radius = case.mesh.radius.unwrap();
                formulas.push(("boundary.bottom.u", format!("-Y/{radius:e}*{s}")));
                formulas.push(("boundary.bottom.v", format!("X/{radius:e}*{s}")));
                let (a, outer) = (radius / (2.0 * radius + 1.0), (radius + 1.0).powi(2));
                let spin = format!("{a:e}*({outer:e}/(X^2 + Y^2) - 1)");
                state.extend([
                    ("initial.u", format!("-Y*{spin}")),
                    ("initial.v", format!("X*{spin}")),
                ]);
                let q = format!("((X^2 + Y^2)/{outer:e})");
                state.push((
                    "initial.p",
                    format!("{:e}*({q} - 2*log({q}) - 1/{q})", a * a * outer / 2.0),
                ));
                column = "cm";
                linear(Box::new(move |k| couette_shear(k, radius) * (nu * length * radius)))
            }
            Inflow => {
                let (profile, shear) = developed_inflow(case);
                if history.kind != Sudden {
                    formulas.push(("initial.u", profile.clone()));
                }
                formulas.push(("boundary.left.u", profile));
                state.push(("initial.p", format!("{:e}*({length:e} - X)", 12.0 * nu)));
                Box::new(move |t| nu * length * shear(t))
            }
            Plug => {
                // The force on the inlet accelerates the whole channel.
                formulas.push(("boundary.left.u", s));
                load = case.gravity / 2.0 - case.level;
                Box::new(move |t| history.response(&|z| z * -length, t))
            }
            Stagnation => {
                // The stream function is s (1 + x) y²/8, and the pressure is uniform.
                let (u, v) = ("(1 + X)*Y/4", "(-Y^2/8)");
                let keys = ["boundary.left.u", "boundary.right.u", "boundary.top.u"];
                formulas.extend(keys.map(|key| (key, format!("{u}*{s}"))));
                let keys = ["boundary.left.v", "boundary.right.v", "boundary.top.v"];
                formulas.extend(keys.map(|key| (key, format!("{v}*{s}"))));
                formulas.push(("source.u", format!("{u}*({rate} + ({s})^2*Y/8)")));
                formulas.push(("source.v", format!("{v}*({rate} - ({s})^2*Y/4) + {nu:e}*{s}/4")));
                state.extend([("initial.u", u.into()), ("initial.v", v.into())]);
                linear(Box::new(move |_| (nu * length * (2.0 + length) / 8.0).into()))
            }
        };
        if history.is_steady() {
            formulas.extend(state);
        }
        if family.is_open() {
            formulas.push(("boundary.right.p", "0".into()));
        }
        let outlet = if family.draws_in(history.kind) { "fixed-pressure" } else { "outflow" };
        let types: &[&str] = match family {
            Pressure => &["wall", "wall", "fixed-pressure", "fixed-pressure"],
            Inflow => &["wall", "wall", "inflow", outlet],
            Plug => &["slip", "slip", "inflow", outlet],
            Stagnation => &["wall", "inflow", "inflow", "inflow"],
            _ => &["wall", "wall"],
        };
        let sides = ["bottom", "top", "left", "right"].iter().zip(types);
        let mut settings: Vec<_> =
            sides.map(|(side, kind)| format!("boundary.{side}.type = \"{kind}\"")).collect();
        let side = if family == Plug { "left" } else { "bottom" };
        settings.push(match family {
            Pressure => "flow-rates = {}".into(),
            _ => format!(
                "forces.side = {{ boundaries = [\"{side}\"], length = \"L\", speed = \"U\" }}"
            ),
        });
        let ends =
            if types.len() == 4 { ["left", "right"] } else { ["periodic_0_l", "periodic_0_r"] };
        Self { ends, settings, formulas, column, load, exact }
    }
}

/// The profile of a parallel flow with a given flow rate, and its slope at the wall in time.
fn developed_inflow(case: &Case) -> (String, Box<dyn Fn(f64) -> f64>) {
    let mut profile = String::from("6*Y*(1 - Y)");
    match case.history.kind {
        // Womersley's flow: the real part of (c − d exp(−ky) − d exp(−k (1 − y))) exp(iωt).
        Oscillating => {
            let omega = TAU / case.history.span;
            let k = Complex(0.0, omega * case.reynolds).sqrt();
            let c = k / (k - (k / 2.0).tanh() * 2.0);
            let d = c / ((k * -1.0).exp() + 1.0);
            let wave = |size: Complex, y: &str| {
                let (decay, phase) = (format!("{:e}*{y}", k.0), size.1.atan2(size.0));
                format!("{:e}*exp(-{decay})*cos({omega:e}*T - {decay} + ({phase:e}))", size.abs())
            };
            profile = [wave(c, "0"), wave(d, "Y"), wave(d, "(1 - Y)")].join(" - ");
            let slope = c * k * (k / 2.0).tanh();
            (profile, Box::new(move |t| (slope * Complex(0.0, omega * t).exp()).0))
        }
        // Plug flow relaxes to Poiseuille's through modes without a flow rate, where tan k = k.
        Sudden => {
            let mut rates = Vec::new();
            for n in 1..=24 {
                let k = (0..20).fold(f64::INFINITY, |k, _| f64::from(n) * PI + k.atan());
                let (size, cos, rate) = (2.0 / (k * k.sin()), k.cos(), 4.0 * k * k / case.reynolds);
                profile +=
                    &format!(" + ({size:e})*(cos({k:e}*(2*Y - 1)) - ({cos:e}))*exp(-{rate:e}*T)");
                rates.push(rate);
            }
            (
                profile,
                Box::new(move |t| rates.iter().fold(6.0, |sum, r| sum + 4.0 * (-r * t).exp())),
            )
        }
        _ => (profile, Box::new(|_| 6.0)),
    }
}

/// u'/u − 1/r at the inner wall, where r² u'' + r u' = (1 + k² r²) u and u is 0 at the outer wall.
///
/// Taylor series carry this Bessel function inwards, the direction in which it grows.
fn couette_shear(k: Complex, radius: f64) -> Complex {
    // The inner wall does not feel anything beyond twelve decay lengths.
    let reach = (12.0 / k.0.max(0.1 * k.abs())).min(1.0);
    let steps = (reach * k.abs() / 3.0).max(4.0 * reach).ceil();
    let (h, zero) = (-reach / steps, Complex::from(0.0));
    let (mut u, mut slope, kh2) = (zero, Complex::from(1.0), k * k * (h * h));
    for step in 0..steps as u32 {
        let e = h / (radius + reach + h * f64::from(step));
        // The terms of degree n − 2 to n + 1.
        let mut a = [zero, zero, u, slope * h];
        u = u + slope * h;
        for n in (0..22).map(f64::from) {
            let next = kh2 * (a[2] + a[1] * (2.0 * e) + a[0] * (e * e))
                - a[3] * (e * (n + 1.0) * (2.0 * n + 1.0))
                - a[2] * (e * e * (n * n - 1.0));
            a = [a[1], a[2], a[3], next * (1.0 / ((n + 1.0) * (n + 2.0)))];
            (u, slope) = (u + a[3], slope + a[3] * ((n + 2.0) / h));
        }
    }
    slope / u - 1.0 / radius
}
