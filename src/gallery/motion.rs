//! The published or exact values of the benchmarks with a body that moves.

use std::f64::consts::{PI, TAU};

use super::Results;
use super::targets::{Target, near, within_percent};

/// The added mass and the damping, as Re G and −Im G, for each viscosity and outer radius.
macro_rules! stokes {
    ($($settings:expr => $mass:literal, $damping:literal;)*) => {&[$(
        near("added mass", $mass, 1e-4, |run| stokes_coefficients(run).map(|[mass, _]| mass)).with(&$settings),
        near("damping", $damping, 1e-4, |run| stokes_coefficients(run).map(|[_, damping]| damping)).with(&$settings),
    )*]};
}

pub const STOKES_CYLINDER: &[Target] = stokes! {
    [] => 2.106530, 0.549510;
    ["constants.b=2"] => 1.393780, 0.281525;
    ["constants.b=20"] => 1.227372, 0.238567;
    ["constants.nu=0.1"] => 2.534740, 2.862632;
    ["constants.nu=0.1", "constants.b=2"] => 1.943823, 1.037953;
    ["constants.nu=0.1", "constants.b=20"] => 1.719887, 0.837044;
};

/// The eigenvalues of that cylinder on a spring, with a mass of 2 and of 0.1.
const HEAVY: [f64; 2] = [-0.348439, 5.186946];
const LIGHT: [f64; 2] = [-0.879853, 7.517831];
const LIGHT_BODY: &[&str] = &["constants.m=0.1"];

pub const SPRUNG_CYLINDER: &[Target] = &[
    within_percent("growth rate", HEAVY[0], 1.0, |run| Some(free_oscillation(run)?[0])),
    within_percent("angular frequency", HEAVY[1], 1.0, |run| Some(free_oscillation(run)?[1])),
    within_percent("growth rate", LIGHT[0], 1.0, |run| Some(free_oscillation(run)?[0]))
        .with(LIGHT_BODY),
    within_percent("angular frequency", LIGHT[1], 1.0, |run| Some(free_oscillation(run)?[1]))
        .with(LIGHT_BODY),
];

pub const SPRUNG_MODES: &[Target] = &[
    near("growth rate", HEAVY[0], 1e-4, |run| of_spring_mode(run, "growth")),
    near("angular frequency", HEAVY[1], 1e-3, |run| of_spring_mode(run, "angular_frequency")),
    near("growth rate", LIGHT[0], 1e-4, |run| of_spring_mode(run, "growth")).with(LIGHT_BODY),
    near("angular frequency", LIGHT[1], 1e-3, |run| of_spring_mode(run, "angular_frequency"))
        .with(LIGHT_BODY),
];

const HEAVE: &[&str] = &["constants.pitch=0"];

pub const FLAPPING_FOIL: &[Target] = &[
    within_percent("impulse", 0.9927, 1.0, impulse),
    within_percent("work", -2.2971, 0.3, work),
    within_percent("Fy at t = 0.5", 3.8267, 0.3, |run| lift_at(run, 0.5)),
    within_percent("Fy at t = 1", 1.1158, 0.3, |run| lift_at(run, 1.0)),
    within_percent("Fy at t = 1.5", -3.9934, 0.3, |run| lift_at(run, 1.5)),
    within_percent("Fy at t = 2", 1.3263, 0.3, |run| lift_at(run, 2.0)),
    within_percent("impulse", -2.2676, 0.2, impulse).with(HEAVE),
    within_percent("work", -1.5899, 0.2, work).with(HEAVE),
    within_percent("Fy at t = 0.5", -1.0231, 0.2, |run| lift_at(run, 0.5)).with(HEAVE),
    within_percent("Fy at t = 1", -2.1542, 0.2, |run| lift_at(run, 1.0)).with(HEAVE),
    within_percent("Fy at t = 1.5", -1.7310, 0.2, |run| lift_at(run, 1.5)).with(HEAVE),
    within_percent("Fy at t = 2", 1.6538, 0.2, |run| lift_at(run, 2.0)).with(HEAVE),
];

/// The coefficients of Morison's equation, for a body whose speed is −cos st.
pub const OSCILLATING_CYLINDER: &[Target] = &[
    within_percent("drag coefficient", 2.09, 1.5, |run| {
        Some(0.75 * PI * harmonic(run, [25.0, 35.0], 5.0)?[1])
    }),
    within_percent("added mass", 1.45, 1.5, |run| {
        Some(-4.0 / PI * harmonic(run, [25.0, 35.0], 5.0)?[0] * 5.0 / TAU)
    }),
];

const SOFT: &[&str] = &["constants.K=2.37"];

pub const VIBRATING_CYLINDER: &[Target] = &[
    within_percent("amplitude", 0.57, 5.0, |run| run.number("/motion/y_amplitude")),
    within_percent("frequency", 0.198, 2.0, |run| run.number("/motion/y_frequency")),
    within_percent("mean Cd", 2.23, 5.0, |run| run.settled("wall", "cd_mean")),
    within_percent("Cl amplitude", 1.35, 10.0, |run| run.settled("wall", "cl_amplitude")),
    within_percent("amplitude", 0.46, 5.0, |run| run.number("/motion/y_amplitude")).with(SOFT),
    within_percent("frequency", 0.156, 2.0, |run| run.number("/motion/y_frequency")).with(SOFT),
    within_percent("mean Cd", 1.7, 5.0, |run| run.settled("wall", "cd_mean")).with(SOFT),
];

pub const LOCK_IN: &[Target] =
    &[within_percent("amplitude", 0.56, 5.0, |run| run.number("/motion/y_amplitude"))];

const MOTION: &str = "motion.csv";

fn lift_at(run: &Results, time: f64) -> Option<f64> {
    run.history(MOTION, "fy")?.at(time)
}

fn work(run: &Results) -> Option<f64> {
    run.history(MOTION, "power")?.integral([0.0, 2.0], |_| 1.0)
}

/// The amplitudes of the sine and the cosine of this `period` in the force along x, over a `span` of whole periods.
fn harmonic(run: &Results, span: [f64; 2], period: f64) -> Option<[f64; 2]> {
    let force = run.history(MOTION, "fx")?;
    let amplitude = |wave: fn(f64) -> f64| {
        Some(2.0 * force.integral(span, |t| wave(TAU * t / period))? / (span[1] - span[0]))
    };
    Some([amplitude(f64::sin)?, amplitude(f64::cos)?])
}

/// The force is πa²s²X (Re G sin st + Im G cos st), with a = 0.5, s = 2π and X = 10⁻⁴.
fn stokes_coefficients(run: &Results) -> Option<[f64; 2]> {
    let (end, unit) = (run.number("/time")?, PI * 0.25 * TAU * TAU * 1e-4);
    harmonic(run, [end - 2.0, end], 1.0).map(|[sine, cosine]| [sine / unit, -cosine / unit])
}

/// The growth rate and the angular frequency of a released body. Swings between its turning points leave out the drift
/// that slow viscous modes add.
fn free_oscillation(run: &Results) -> Option<[f64; 2]> {
    let (place, turns) = (run.history(MOTION, "x")?, run.history(MOTION, "u")?.zeros());
    let turns = turns.get(1..7)?;
    let places = turns.iter().map(|&time| place.at(time)).collect::<Option<Vec<_>>>()?;
    let swing = |first: usize| (places[first] - 2.0 * places[first + 1] + places[first + 2]).abs();
    let half_period = (turns[4] + turns[5] - turns[0] - turns[1]) / 8.0;
    Some([(swing(3) / swing(0)).ln() / (3.0 * half_period), PI / half_period])
}

fn of_spring_mode(run: &Results, key: &str) -> Option<f64> {
    let summary = run.summary()?;
    summary["stability"]["eigenvalues"].as_array()?.iter().find(|mode| mode["spring"] == true)?[key]
        .as_f64()
}

/// Of the force on the foil across the stream.
fn impulse(run: &Results) -> Option<f64> {
    run.history(MOTION, "fy")?.integral([0.0, 2.0], |_| 1.0)
}
