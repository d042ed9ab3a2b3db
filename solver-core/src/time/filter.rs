//! The exponential filter on the solution's modes, between steps.

use ndarray::{Array1, Array2};

use crate::backend::OperatorId;
use crate::device::Device;
use crate::discretisation::{StateField, per_shape_operator};
use crate::element::{PerShape, mode_indices};
use crate::error::Result;
use crate::kernel::{Combine, Term};
use crate::problem::Filter;

pub(super) struct ModalFilter {
    every: u64,
    /// The filter matrix minus the identity.
    change: PerShape<OperatorId>,
}

impl ModalFilter {
    pub fn new(device: &mut Device, filter: Filter) -> Result<Self> {
        let change = per_shape_operator(&mut *device.backend, |shape| {
            let basis = &device.level.references[shape].basis;
            let modes: Array1<i32> =
                mode_indices(shape, basis.order()).iter().map(|(i, j)| (i + j) as i32).collect();
            let top = modes.iter().copied().max().unwrap_or(0);
            let changes = modes.mapv(|degree| {
                let eta = f64::from(degree - filter.cutoff) / f64::from(top - filter.cutoff);
                let is_damped = degree >= filter.cutoff && filter.cutoff < top;
                if is_damped { (-filter.strength * eta.powi(filter.power)).exp_m1() } else { 0.0 }
            });
            basis.from_modes().dot(&Array2::from_diag(&changes)).dot(basis.to_modes())
        })?;
        Ok(Self { every: filter.every, change })
    }

    /// Filters `state` if the step count `steps` is a multiple of `every`.
    pub fn apply(&self, device: &mut Device, state: StateField, steps: u64) -> Result<()> {
        if !steps.is_multiple_of(self.every) {
            return Ok(());
        }
        let (level, terms) = (&device.level, [state.values.term()]);
        let correction = Some((level.clone(), self.change));
        let kernel = Combine { correction, ..Combine::for_state(level, state, &terms) };
        device.launch(kernel, &Term::weights(&terms))
    }
}
