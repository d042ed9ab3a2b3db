//! The published or exact values of the benchmarks with heat or a set flow rate.

use std::f64::consts::PI;

use super::Results;
use super::targets::{Target, critical_value, near, within_percent};

const fn cavity(nusselt: f64) -> Target {
    within_percent("Nu", nusselt, 0.02, |run| run.number("/boundaries/hot/T_nusselt"))
}

pub const HEATED_CAVITY: &[Target] = &[
    cavity(1.117790).with(&["constants.Ra=1e3"]),
    cavity(2.244816).with(&["constants.Ra=1e4"]),
    cavity(4.521636).with(&["constants.Ra=1e5"]),
    cavity(8.8252),
    cavity(16.5229).with(&["constants.Ra=1e7"]),
];

pub const RAYLEIGH_BENARD: &[Target] =
    &[within_percent("critical Ra", 1707.76178, 1e-3, critical_value)];

/// The channel is 1 long and 2 wide, and carries a flow rate of 2. So Nu is 4 times the whole flux over ∫ u T dA.
pub const HEATED_CHANNEL: &[Target] = &[within_percent("Nu", 140.0 / 17.0, 1e-3, |run| {
    Some(
        4.0 * run.number("/boundaries/walls/T_flux")?
            / -run.column("integrals-bulk.csv", "int-uT")?.pop()?,
    )
})];

pub const GRAETZ: &[Target] = &[
    near("Nu", 7.548420, 1e-4, |run| {
        let ([start, end], flux) =
            (bulk_temperatures(run)?, run.number("/boundaries/middle/T_flux")?);
        // The mean of an exponential over the 10 units of length. There are two walls, and κ is 0.1.
        let mean = (start - end) / (start / end).ln();
        Some(-4.0 * flux / (2.0 * 10.0 * 0.1 * mean))
    }),
    near("rate of decay", 0.18588689, 1e-5, |run| {
        bulk_temperatures(run).map(|[start, end]| (start / end).ln() / 10.0)
    }),
];

const fn cylinder(nusselt: f64) -> Target {
    within_percent("Nu", nusselt, 0.2, |run| run.number("/boundaries/cylinder/T_nusselt"))
}

pub const HEATED_CYLINDER: &[Target] =
    &[cylinder(2.443).with(&["constants.Re=20"]), cylinder(3.250)];

pub const DRIVEN_CHANNEL: &[Target] = &[
    within_percent("driving force", 0.15, 1e-3, driving_force),
    within_percent("growth rate", -0.1 * PI * PI, 0.05, |run| run.number("/stability/growth")),
];

/// The force is 0.3346298 cos 2πt − 3.4165046 sin 2πt. The tolerance is three digits of its amplitude.
pub const PULSATING_CHANNEL: &[Target] = &[
    near("driving force", 0.3346298, 1.7e-3, driving_force),
    near("driving force", -3.4165046, 1.7e-3, driving_force).with(&["time.end=12.25"]),
];

const fn cell(resistance: f64) -> Target {
    within_percent("G/(νQ)", resistance, 1e-3, |run| Some(driving_force(run)? / 0.001))
}

pub const POROUS_CELL: &[Target] = &[
    cell(15.557822).with(&["constants.fraction=0.05"]),
    cell(24.831675).with(&["constants.fraction=0.1"]),
    cell(51.526949).with(&["constants.fraction=0.2"]),
    cell(102.88130),
    cell(217.89431).with(&["constants.fraction=0.4"]),
    cell(532.54812).with(&["constants.fraction=0.5"]),
    cell(1763.573).with(&["constants.fraction=0.6"]),
];

fn driving_force(run: &Results) -> Option<f64> {
    run.number("/drive/force")
}

/// The mean of u T across the channel on the lines `start` and `end`, by Simpson's rule.
fn bulk_temperatures(run: &Results) -> Option<[f64; 2]> {
    let bulk = |file: &str| {
        let (speeds, temperatures) = (run.column(file, "u")?, run.column(file, "T")?);
        let products = Vec::from_iter(speeds.iter().zip(temperatures).map(|(u, t)| u * t));
        let panels = products.windows(3).step_by(2).map(|f| (f[0] + 4.0 * f[1] + f[2]) / 6.0);
        Some(panels.sum::<f64>() / (products.len() / 2) as f64)
    };
    Some([bulk("line-start.csv")?, bulk("line-end.csv")?])
}
