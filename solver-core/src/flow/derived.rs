//! Quantities that follow from the state, computed on the device when an output asks for them.

use crate::backend::{Field, FieldId, Kernel};
use crate::device::Device;
use crate::discretisation::KindData;
use crate::equations::{Equations, StateField};
use crate::error::Result;
use crate::kernel::Gradient;
use crate::state::Quantity;
use crate::variables::NVARS;

/// The fields of the derived quantities, each made when it is first needed.
#[derive(Default)]
pub(super) struct Derived {
    gradient: Option<Field<{ 2 * NVARS }>>,
    boundary_flux: Option<Field<NVARS>>,
    /// The quantities that have been computed since the state or the boundary values last changed.
    pub up_to_date: Vec<Quantity>,
}

impl Derived {
    /// The field that holds `quantity` for `state` at `time`, without the hydrostatic pressure.
    pub fn field(
        &mut self,
        device: &mut Device,
        equations: &mut Equations,
        state: StateField,
        time: f64,
        quantity: Quantity,
    ) -> Result<FieldId> {
        let (level, scratch) = (equations.level.clone(), device.scratch);
        let (kernel, field): (Kernel, _) = match quantity {
            Quantity::State | Quantity::ReducedState => return Ok(state.values.0),
            Quantity::Residual => {
                return equations.residual(device, state, time, scratch).map(|()| scratch.0);
            }
            Quantity::Gradient => {
                let new = || level.field_with_scalars(&mut *device.backend, |kind| kind.points, 2);
                let target = *self.gradient.insert(self.gradient.map_or_else(new, Ok)?);
                (Gradient { level, state, target }.into(), target.0)
            }
            Quantity::BoundaryFlux => self.boundary_flux(device, equations, state)?,
        };
        if !self.up_to_date.contains(&quantity) {
            equations.launch_on(device, kernel, state, time)?;
            self.up_to_date.push(quantity);
        }
        Ok(field)
    }

    /// The kernel that stores the boundary flux of `state`, and the field that it writes.
    pub fn boundary_flux(
        &mut self,
        device: &mut Device,
        equations: &Equations,
        state: StateField,
    ) -> Result<(Kernel, FieldId)> {
        let new = || {
            equations.level.field_with_scalars(&mut *device.backend, KindData::boundary_points, 2)
        };
        let target = *self.boundary_flux.insert(self.boundary_flux.map_or_else(new, Ok)?);
        Ok((equations.boundary_flux(state, target).into(), target.0))
    }
}
