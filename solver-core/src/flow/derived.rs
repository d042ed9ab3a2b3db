//! Quantities that follow from the state, computed on the device when an output asks for them.

use std::collections::HashMap;

use crate::backend::{FieldId, KernelId};
use crate::discretisation::ElementGroup;
use crate::error::BackendError;
use crate::kernel::{Fluxes, Gradient};
use crate::state::Quantity;
use crate::stepping::System;

/// The kernels and fields made so far.
#[derive(Default)]
pub(super) struct Derived {
    kernels: HashMap<Quantity, (KernelId, FieldId)>,
    /// Those whose fields belong to the present state.
    current: Vec<Quantity>,
}

impl Derived {
    /// Notes that the state has changed.
    pub fn invalidate(&mut self) {
        self.current.clear();
    }

    /// The field that holds `quantity` for the state at `time`.
    pub fn field(
        &mut self,
        system: &mut System,
        quantity: Quantity,
        time: f64,
    ) -> Result<FieldId, BackendError> {
        let (kernel, field) = match (quantity, self.kernels.get(&quantity)) {
            (_, Some(&made)) => made,
            (Quantity::State, _) => return Ok(system.state.0),
            (Quantity::Residual, _) => {
                system.set_time(time)?;
                return system.evaluate().map(|()| system.work.0);
            }
            (Quantity::Gradient, _) => {
                let (level, state, target) = (system.level.clone(), system.state, system.field()?);
                (system.prepare(Gradient { level, state, target })?, target.0)
            }
            (Quantity::BoundaryFlux, _) => {
                let target =
                    system.level.field_on(&mut *system.backend, ElementGroup::boundary_points)?;
                let fluxes = Fluxes::new(&system.level, system.state, system.work);
                (system.prepare(Fluxes { boundary_flux: Some(target), ..fluxes })?, target.0)
            }
        };
        self.kernels.insert(quantity, (kernel, field));
        if !self.current.contains(&quantity) {
            system.set_time(time)?;
            system.backend.launch(kernel, &[time])?;
            self.current.push(quantity);
        }
        Ok(field)
    }
}
