//! Published and exact figures, and where a run holds its own. `docs/validation.md` has the sources.

use std::f64::consts::PI;

use super::Results;

/// One number of a case.
pub struct Figure {
    pub name: &'static str,
    pub expected: Expected,
    pub read: fn(&Results) -> Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Expected {
    /// A value, and how far from it a run may be.
    Near(f64, f64),
    AtMost(f64),
}

impl Expected {
    pub fn admits(self, found: f64) -> bool {
        match self {
            Self::Near(value, tolerance) => (found - value).abs() <= tolerance,
            Self::AtMost(limit) => found <= limit,
        }
    }
}

type Read = fn(&Results) -> Option<f64>;

const fn near(name: &'static str, value: f64, tolerance: f64, read: Read) -> Figure {
    Figure { name, expected: Expected::Near(value, tolerance), read }
}

const fn within_percent(name: &'static str, value: f64, percent: f64, read: Read) -> Figure {
    near(name, value, 0.01 * percent * value, read)
}

const fn at_most(name: &'static str, limit: f64, read: Read) -> Figure {
    Figure { name, expected: Expected::AtMost(limit), read }
}

pub const KOVASZNAY: &[Figure] = &[
    at_most("velocity error", 1e-4, velocity_error),
    at_most("pressure error", 1e-4, |run| run.number("/errors/p/l2")),
];

pub const TAYLOR_COUETTE: &[Figure] = &[
    at_most("velocity error", 1e-4, velocity_error),
    // −4πνB, over ½U²L².
    near("Cm", -8.0 * PI * 0.1 * 4.0 / 3.0, 1e-5, |run| run.number("/forces/inner/cm")),
];

pub const DFG_2D1: &[Figure] = &[
    near("Cd", 5.57953523384, 5e-6, |run| run.number("/forces/cylinder/cd")),
    near("Cl", 0.010618948146, 2e-7, |run| run.number("/forces/cylinder/cl")),
    near("pressure difference", 0.11752016697, 2e-5, pressure_difference),
];

pub const DFG_2D2: &[Figure] = &[
    near("greatest Cd", 3.22739, 1e-3, |run| run.settled("cylinder", "cd_max")),
    near("greatest Cl", 0.98658, 1e-3, |run| run.settled("cylinder", "cl_max")),
    within_percent("Strouhal number", 0.30184, 0.1, |run| run.settled("cylinder", "strouhal")),
];

pub const DFG_2D3: &[Figure] = &[
    near("greatest Cd", 2.950921575, 1e-4, |run| run.number("/forces/cylinder/whole_run/cd_max")),
    near("greatest Cl", 0.47795, 5e-4, |run| run.number("/forces/cylinder/whole_run/cl_max")),
    near("pressure difference", -0.1116, 3e-4, pressure_difference),
    at_most("steps", 2000.0, |run| run.number("/steps")),
];

pub const CAVITY: &[Figure] = &[
    near("least u", -0.3885698, 1e-4, |run| run.pick("line-vertical.csv", "u", f64::min)),
    near("greatest v", 0.3769447, 1e-4, |run| run.pick("line-horizontal.csv", "v", f64::max)),
    near("least v", -0.5270771, 1e-4, |run| run.pick("line-horizontal.csv", "v", f64::min)),
];

pub const STEP: &[Figure] = &[
    within_percent("lower reattachment", 6.10, 1.0, |run| {
        run.zeros("distribution-lower.csv", "cf")?.pop()
    }),
    within_percent("upper separation", 4.85, 1.0, |run| Some(upper_bubble(run)?[0])),
    within_percent("upper reattachment", 10.48, 1.0, |run| Some(upper_bubble(run)?[1])),
];

pub const CYLINDER_RE40: &[Figure] = &[
    within_percent("Cd", 1.4931, 1.0, |run| run.number("/forces/wall/cd")),
    within_percent("wake length", 2.2360, 1.0, |run| {
        Some(run.zeros("line-wake.csv", "u")?.pop()? - 0.5)
    }),
];

pub const CYLINDER_RE100: &[Figure] = &[
    within_percent("mean Cd", 1.319, 1.0, |run| run.settled("wall", "cd_mean")),
    within_percent("Strouhal number", 0.1648, 1.0, |run| run.settled("wall", "strouhal")),
    within_percent("r.m.s. Cl", 0.2253, 3.0, |run| run.settled("wall", "cl_rms")),
];

/// The mesh is not quite symmetric. Shedding would give a lift of up to 0.3.
pub const UNSTABLE: &[Figure] = &[near("Cl", 0.0, 1e-4, |run| run.number("/forces/wall/cl"))];

pub const SHORT_OUTLET: &[Figure] = &[
    near("end time", 100.0, 0.0, |run| run.number("/time")),
    at_most("retries", 0.0, |run| run.number("/retries")),
];

fn velocity_error(run: &Results) -> Option<f64> {
    Some(run.number("/errors/u/l2")?.hypot(run.number("/errors/v/l2")?))
}

/// From the front of the cylinder to its back, at the end.
fn pressure_difference(run: &Results) -> Option<f64> {
    let [front, back] = *run.column("probes-front-and-back.csv", "p")?.last_chunk()?;
    Some(front - back)
}

fn upper_bubble(run: &Results) -> Option<[f64; 2]> {
    run.zeros("distribution-upper.csv", "cf")?.try_into().ok()
}
