//! How the driving varies in time, and the exact response of a linear flow to it.

use std::f64::consts::{PI, TAU};

use crate::complex::Complex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Solved with `time.steady`.
    Steady,
    /// Steady too, but run in time from the exact state.
    Held,
    Oscillating,
    Sudden,
    Pulsed,
}

/// A factor s(t) of amplitude 1.
#[derive(Clone, Copy)]
pub struct History {
    pub kind: Kind,
    /// The period, the width of the pulse, or else the length of the run after the onset.
    pub span: f64,
    /// The end of the quiet time.
    pub onset: f64,
    pub end: f64,
    /// Whether an oscillation starts without a kink, as (1 − cos ωt)/2 in place of sin ωt.
    pub smooth: bool,
}

impl History {
    pub fn is_steady(self) -> bool {
        matches!(self.kind, Kind::Steady | Kind::Held)
    }

    /// Whether `t` is in the first tenth of the run after a sudden start.
    pub fn is_starting(self, t: f64) -> bool {
        self.kind == Kind::Sudden && (-1e-6..0.1).contains(&((t - self.onset) / self.span))
    }

    /// s and ds/dt, as formulas in `T`.
    pub fn formulas(self) -> [String; 2] {
        let Self { span, onset, .. } = self;
        let omega = TAU / span;
        let phase = format!("pi*min(max((T - {onset:e})/{span:e}, 0), 1)");
        match self.kind {
            Kind::Oscillating if self.smooth => {
                [format!("sin({omega:e}*T/2)^2"), format!("{omega:e}*sin({omega:e}*T)/2")]
            }
            Kind::Oscillating => {
                [format!("sin({omega:e}*T)"), format!("{omega:e}*cos({omega:e}*T)")]
            }
            Kind::Pulsed => {
                [format!("sin({phase})^4"), format!("2*{omega:e}*sin({phase})^3*cos({phase})")]
            }
            Kind::Sudden if onset > 0.0 => {
                [format!("(0.5 + copysign(0.5, T - {onset:e}))"), "0".into()]
            }
            _ => ["1".into(), "0".into()],
        }
    }

    /// The output at time `t` of the system with this transfer function.
    pub fn response(self, transfer: &dyn Fn(Complex) -> Complex, t: f64) -> f64 {
        let (omega, t) = (TAU / self.span, t - self.onset);
        let harmonic = |omega, t| switched_on(transfer, omega, t);
        // The harmonics of sin⁴. The pulse ends where a delayed copy of them cancels them.
        let pulses = |t| {
            0.375 * harmonic(0.0, t).0 - 0.5 * harmonic(omega, t).0
                + 0.125 * harmonic(2.0 * omega, t).0
        };
        match self.kind {
            Kind::Steady | Kind::Held => transfer(0.0.into()).0,
            Kind::Oscillating if self.smooth => (harmonic(0.0, t).0 - harmonic(omega, t).0) / 2.0,
            Kind::Oscillating => harmonic(omega, t).1,
            Kind::Sudden => harmonic(0.0, t).0,
            Kind::Pulsed => pulses(t) - pulses(t - self.span),
        }
    }
}

/// The response from rest to exp(iωt). Without the periodic part, its transform has poles only on
/// the negative real axis, so the fixed Talbot rule inverts it.
fn switched_on(transfer: &dyn Fn(Complex) -> Complex, omega: f64, t: f64) -> Complex {
    const NODES: i32 = 16;
    if t <= 0.0 {
        return 0.0.into();
    }
    let pole = Complex(0.0, omega);
    let gain = transfer(pole);
    let radius = 0.4 * f64::from(NODES) / t;
    // Midpoints in the angle keep the nodes off the imaginary axis, and so off the pole.
    (-NODES..NODES).fold(gain * (pole * t).exp(), |sum, node| {
        let angle = (f64::from(node) + 0.5) * PI / f64::from(NODES);
        let cot = 1.0 / angle.tan();
        let z = Complex(angle * cot, angle) * radius;
        let weight = Complex(1.0, angle + (angle * cot - 1.0) * cot) * (0.2 / t);
        sum + weight * (z * t).exp() * (transfer(z) - gain) / (z - pole)
    })
}
