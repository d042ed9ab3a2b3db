//! The published or exact values of each benchmark. `docs/validation.md` has the sources.

use std::f64::consts::PI;

use super::Results;

/// Reads the computed value from a run's results.
type Read = fn(&Results) -> Option<f64>;

/// One quantity that `solver validate` checks.
pub struct Target {
    pub name: &'static str,
    expected: Expected,
    pub read: Read,
    /// Reads the run's own error bar, which adds to the tolerance.
    bar: Read,
    /// The settings of its run, as `--set` takes them.
    pub settings: &'static [&'static str],
}

impl Target {
    pub(super) const fn with(self, settings: &'static [&'static str]) -> Self {
        Self { settings, ..self }
    }

    /// What is expected of these `results`. If they lack the error bar, nothing is near enough.
    pub fn expected(&self, results: &Results) -> Expected {
        let Expected::Near { value, tolerance } = self.expected else { return self.expected };
        Expected::Near { value, tolerance: tolerance + (self.bar)(results).unwrap_or(f64::NAN) }
    }
}

#[derive(Clone, Copy)]
pub enum Expected {
    Near { value: f64, tolerance: f64 },
    AtMost(f64),
}

impl Expected {
    pub fn is_met_by(self, computed: f64) -> bool {
        match self {
            Self::Near { value, tolerance } => (computed - value).abs() <= tolerance,
            Self::AtMost(limit) => computed <= limit,
        }
    }
}

pub(super) const fn near(name: &'static str, value: f64, tolerance: f64, read: Read) -> Target {
    Target {
        name,
        expected: Expected::Near { value, tolerance },
        read,
        bar: |_| Some(0.0),
        settings: &[],
    }
}

pub(super) const fn within_percent(
    name: &'static str,
    value: f64,
    percent: f64,
    read: Read,
) -> Target {
    near(name, value, 0.01 * percent * value.abs(), read)
}

pub(super) const fn at_most(name: &'static str, limit: f64, read: Read) -> Target {
    Target { name, expected: Expected::AtMost(limit), read, bar: |_| None, settings: &[] }
}

/// For each number at a pointer of the summary: that its error bar and the value's own uncertainty
/// cover their difference, and that the bar is within the tolerance.
macro_rules! with_bars {
    ($($name:literal at $pointer:literal: $value:expr, $uncertainty:expr, $tolerance:expr;)*) => {&[$(
        Target {
            bar: |run| run.number(concat!($pointer, "_error")),
            ..near($name, $value, $uncertainty, |run| run.number($pointer))
        },
        at_most("  its error bar", $tolerance, |run| run.number(concat!($pointer, "_error"))),
    )*]};
}

/// The torque is −4πνB, with B = 4/3 in u_θ = Ar + B/r. Cm = torque / (½U²L²).
const COUETTE_MOMENT: f64 = -8.0 * PI * 0.1 * 4.0 / 3.0;

pub const AEROFOIL: &[Target] = with_bars! {
    "Cd" at "/forces/wing/cd": 0.12476925, 5e-8, 1e-5;
    "Cl" at "/forces/wing/cl": 0.2054720, 3e-7, 1e-5;
};

pub const SQUARE: &[Target] = with_bars! {
    "Cd" at "/forces/square/cd": 1.7923911, 3e-7, 1e-5;
    "Cl" at "/forces/square/cl": 0.0, 0.0, 1e-5;
};

/// The force over the viscosity and the flow rate is 1763.573, to its last digit.
pub const CYLINDER_ARRAY: &[Target] = with_bars! {
    "flow rate" at "/boundaries/periodic_x_r/flow_rate": 1.0 / 1763.573, 1.6e-10, 1e-5 / 1763.573;
};

pub const TAYLOR_COUETTE_OUTLINE: &[Target] = with_bars! {
    "Cm" at "/forces/inner/cm": COUETTE_MOMENT, 0.0, 1e-6;
};

pub const DFG_2D1_OUTLINE: &[Target] = with_bars! {
    "Cd" at "/forces/cylinder/cd": 5.57953523384, 1e-9, 1e-6;
    "Cl" at "/forces/cylinder/cl": 0.010618948146, 2e-8, 1e-6;
};

/// The published greatest Cl still moves by 4e-4 between the last two meshes.
pub const DFG_2D2_OUTLINE: &[Target] = with_bars! {
    "greatest Cd" at "/forces/cylinder/cd_max": 3.22739, 4e-4, 1e-3;
    "greatest Cl" at "/forces/cylinder/cl_max": 0.98658, 4e-4, 1e-3;
    "Strouhal number" at "/forces/cylinder/strouhal": 0.30184, 4e-5, 1e-3;
};

pub const KOVASZNAY: &[Target] = &[
    at_most("velocity error", 1e-4, velocity_error),
    at_most("pressure error", 1e-4, |run| run.number("/errors/p/l2")),
];

pub const TAYLOR_COUETTE: &[Target] = &[
    at_most("velocity error", 1e-4, velocity_error),
    near("Cm", COUETTE_MOMENT, 1e-5, |run| run.number("/forces/inner/cm")),
];

pub const DFG_2D1: &[Target] = &[
    near("Cd", 5.57953523384, 5e-6, |run| run.number("/forces/cylinder/cd")),
    near("Cl", 0.010618948146, 2e-7, |run| run.number("/forces/cylinder/cl")),
    near("pressure difference", 0.11752016697, 2e-5, pressure_difference),
];

pub const DFG_2D2: &[Target] = &[
    near("greatest Cd", 3.22739, 1e-3, |run| run.settled("cylinder", "cd_max")),
    near("greatest Cl", 0.98658, 1e-3, |run| run.settled("cylinder", "cl_max")),
    within_percent("Strouhal number", 0.30184, 0.1, |run| run.settled("cylinder", "strouhal")),
];

pub const DFG_2D3: &[Target] = &[
    near("greatest Cd", 2.950921575, 1e-4, |run| run.number("/forces/cylinder/whole_run/cd_max")),
    near("greatest Cl", 0.47795, 5e-4, |run| run.number("/forces/cylinder/whole_run/cl_max")),
    near("pressure difference", -0.1116, 3e-4, pressure_difference),
    at_most("steps", 2000.0, |run| run.number("/steps")),
];

pub const CAVITY: &[Target] = &[
    near("least u", -0.3885698, 1e-4, |run| run.extreme("line-vertical.csv", "u", f64::min)),
    near("greatest v", 0.3769447, 1e-4, |run| run.extreme("line-horizontal.csv", "v", f64::max)),
    near("least v", -0.5270771, 1e-4, |run| run.extreme("line-horizontal.csv", "v", f64::min)),
];

pub const STEP: &[Target] = &[
    within_percent("lower reattachment", 6.10, 1.0, |run| {
        run.zeros("distribution-lower.csv", "cf")?.pop()
    }),
    within_percent("upper separation", 4.85, 1.0, |run| upper_bubble(run).map(|[start, _]| start)),
    within_percent("upper reattachment", 10.48, 1.0, |run| upper_bubble(run).map(|[_, end]| end)),
];

pub const CYLINDER_RE40: &[Target] = &[
    within_percent("Cd", 1.4931, 1.0, |run| run.number("/forces/wall/cd")),
    within_percent("wake length", 2.2360, 1.0, wake_length),
];

pub const CYLINDER_RE100: &[Target] = &[
    within_percent("mean Cd", 1.319, 1.0, |run| run.settled("wall", "cd_mean")),
    within_percent("Strouhal number", 0.1648, 1.0, |run| run.settled("wall", "strouhal")),
    within_percent("r.m.s. Cl", 0.2253, 3.0, |run| run.settled("wall", "cl_rms")),
];

/// The tolerance allows for a slightly asymmetric mesh. Shedding would give a Cl of up to 0.3.
pub const UNSTABLE_CYLINDER: &[Target] =
    &[near("Cl", 0.0, 1e-4, |run| run.number("/forces/wall/cl"))];

pub const POISEUILLE: &[Target] = &[
    near("growth rate", 0.0037396706, 7e-6, |run| run.number("/stability/growth")),
    near("angular frequency", 0.2375264888, 7e-6, angular_frequency),
    within_percent("condition number", 5.34331, 0.1, |run| {
        run.number("/stability/eigenvalues/0/condition_number")
    }),
];

pub const CYLINDER_ONSET: &[Target] = &[
    near("critical Re", 46.62, 0.1, critical_value),
    near("angular frequency", 0.7371, 1e-3, angular_frequency),
    within_percent("greatest wavemaker", 0.207, 3.0, |run| {
        run.number("/stability/eigenvalues/0/wavemaker_max")
    }),
];

pub const OPEN_CAVITY: &[Target] = &[
    within_percent("critical Re", 4140.0, 1.0, critical_value),
    within_percent("angular frequency", 7.5, 1.0, angular_frequency),
];

pub const EXPANSION: &[Target] = &[
    within_percent("critical Re", 40.45, 0.5, critical_value),
    near("angular frequency", 0.0, 0.0, angular_frequency),
];

pub const SHORT_OUTLET: &[Target] = &[
    near("end time", 100.0, 0.0, |run| run.number("/time")),
    at_most("retries", 0.0, |run| run.number("/retries")),
];

pub(super) fn critical_value(run: &Results) -> Option<f64> {
    run.number("/stability/critical")
}

fn angular_frequency(run: &Results) -> Option<f64> {
    run.number("/stability/angular_frequency")
}

pub(super) fn velocity_error(run: &Results) -> Option<f64> {
    Some(run.number("/errors/u/l2")?.hypot(run.number("/errors/v/l2")?))
}

/// The pressure at the front of the cylinder minus that at its back, at the last step.
fn pressure_difference(run: &Results) -> Option<f64> {
    let [front, back] = *run.column("probes-front-and-back.csv", "p")?.last_chunk()?;
    Some(front - back)
}

/// The x at which the flow separates from the upper wall, and the x at which it reattaches.
fn upper_bubble(run: &Results) -> Option<[f64; 2]> {
    run.zeros("distribution-upper.csv", "cf")?.try_into().ok()
}

/// From the back of a cylinder or a sphere, at x = 0.5.
pub fn wake_length(run: &Results) -> Option<f64> {
    Some(run.zeros("line-wake.csv", "u")?.pop()? - 0.5)
}
