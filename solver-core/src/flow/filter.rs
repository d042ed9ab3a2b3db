//! The modal filter between steps.

use ndarray::{Array1, Array2};

use crate::backend::KernelId;
use crate::discretisation::per_shape_operator;
use crate::element::degrees;
use crate::error::BackendError;
use crate::kernel::Combine;
use crate::problem::Filter;
use crate::stepping::System;

/// The kernel that filters the state, when launched with a weight of 1.
pub(super) fn prepare(system: &mut System, filter: Filter) -> Result<KernelId, BackendError> {
    let level = system.level.clone();
    let change = per_shape_operator(&mut *system.backend, |shape| {
        let basis = &level.references[shape].basis;
        let modes: Array1<usize> =
            degrees(shape, basis.order()).iter().map(|(i, j)| i + j).collect();
        let top = modes.iter().copied().max().unwrap_or(0);
        let changes = modes.mapv(|degree| match degree.saturating_sub(filter.cutoff) {
            0 => 0.0,
            above => {
                let height = above as f64 / (top - filter.cutoff) as f64;
                (-filter.strength * height.powi(filter.power)).exp_m1()
            }
        });
        basis.from_modes().dot(&Array2::from_diag(&changes)).dot(basis.to_modes())
    })?;
    let sum = Combine::new(&level, system.state, &[system.state]).traced();
    system.prepare(Combine { correction: Some((level, change)), ..sum })
}
