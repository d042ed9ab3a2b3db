//! The published or exact values of the benchmarks round an axis.

use std::f64::consts::PI;

use super::Results;
use super::targets::{Target, at_most, near, velocity_error, wake_length, within_percent};

pub const STAGNATION: &[Target] = &[at_most("velocity error", 1e-8, velocity_error)];

pub const PIPE: &[Target] = &[
    at_most("velocity error", 1e-8, velocity_error),
    near("flow rate", PI / 0.8, 1e-8, |run| run.number("/boundaries/periodic_x_r/flow_rate")),
];

/// The tolerance is three digits of the amplitude.
pub const WOMERSLEY: &[Target] = &[
    near("u on the axis", -0.003610968209, 8e-5, speed_on_axis),
    near("u on the axis", 0.157239666177, 8e-5, speed_on_axis).with(&["time.end=20.25"]),
];

/// Stokes' drag in an unbounded fluid is 3πνU, which is a Cd of 24/Re.
pub const STOKES_SPHERE: &[Target] =
    &[within_percent("drag over Stokes'", 124.0 / 17.0, 1e-3, |run| Some(drag(run)? / 24e3))];

macro_rules! sphere {
    ($($setting:literal: $cd:literal within $percent:literal $(, $wake:literal, $angle:literal)?;)*) => {&[$(
        within_percent("Cd", $cd, $percent, drag).with(&[$setting]),
        $(near("wake length", $wake, 0.005, wake_length).with(&[$setting]),
        near("separation angle", $angle, 0.2, separation_angle).with(&[$setting]),)?
    )*]};
}

pub const SPHERE: &[Target] = sphere! {
    "constants.Re=20": 2.719 within 0.3;
    "constants.Re=50": 1.576 within 0.3, 0.406, 139.2;
    "constants.Re=100": 1.088 within 0.3, 0.869, 126.8;
    "constants.Re=150": 0.888 within 0.3, 1.194, 120.5;
    "constants.Re=200": 0.771 within 1.0, 1.435, 116.3;
};

fn speed_on_axis(run: &Results) -> Option<f64> {
    run.column("probes-axis.csv", "u")?.pop()
}

fn drag(run: &Results) -> Option<f64> {
    run.number("/forces/sphere/cd")
}

/// In degrees from the front.
fn separation_angle(run: &Results) -> Option<f64> {
    let x = run.zeros("distribution-sphere.csv", "cf")?.into_iter().find(|x| x.abs() < 0.49)?;
    Some((-2.0 * x).acos().to_degrees())
}
