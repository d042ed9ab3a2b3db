//! The constraint that sets the flow rate through a periodic domain. Its multiplier is a uniform force G.

use super::boundary_values::at_stage;
use super::{Border, Equations, PointWeights, StateField};
use crate::backend::Field;
use crate::device::Device;
use crate::error::Result;
use crate::expression::{Expression, TIME};
use crate::kernel::IntegrateVelocity;
use crate::mesh::plane::dot;
use crate::nodal::Nodal;
use crate::problem::Period;
use crate::variables::{NVARS, U};

pub(crate) struct Constraint {
    /// G, as R now holds it. The solvers set it.
    pub force: f64,
    pub direction: [f64; 2],
    flow_rate: Expression,
    /// The derivative of that by time.
    acceleration: Expression,
    /// Each point's volume over the length of the period, on the host and on the device.
    weights: Nodal,
    on_device: Field<1>,
}

impl Constraint {
    pub(super) fn new(
        device: &mut Device,
        equations: &Equations,
        flow_rate: &Expression,
        period: Period,
    ) -> Result<Self> {
        let (mut weights, on_device) =
            (PointWeights::new(equations, period.length).volumes, device.field()?);
        weights.values_mut().iter_mut().for_each(|area| *area /= period.length);
        device
            .backend
            .write(on_device.0, &|element, to| to.copy_from_slice(weights.element(element)))?;
        Ok(Self {
            force: 0.0,
            direction: period.direction,
            flow_rate: flow_rate.clone(),
            acceleration: flow_rate.derivative(TIME),
            weights,
            on_device,
        })
    }

    /// The flow rate of the velocity in a `field`.
    pub fn rate_of(&self, device: &mut Device, field: Field<NVARS>) -> Result<f64> {
        let totals = device.reduce(
            IntegrateVelocity { level: device.level.clone(), weights: self.on_device, field },
            &[],
        )?;
        Ok(dot([totals[0], totals[1]], self.direction))
    }

    /// For states of this `width`. Its column is the change of R for a unit of G, and its row gives the flow rate.
    pub fn border(&self, width: usize) -> Border {
        let along = |size: f64| {
            (0..width).map(move |variable| {
                size * variable.checked_sub(U).and_then(|d| self.direction.get(d)).unwrap_or(&0.0)
            })
        };
        let weights = self.weights.values();
        Border {
            columns: vec![weights.iter().flat_map(|_| along(1.0)).collect()],
            rows: vec![weights.iter().flat_map(|&weight| along(weight)).collect()],
            corner: ndarray::Array2::zeros((1, 1)),
            masses: vec![0.0],
        }
    }
}

impl Equations {
    /// The flow rate that a stage at `time` must have, if it is set.
    pub(crate) fn set_flow_rate(&self, time: f64) -> Option<f64> {
        let constraint = self.constraint.as_ref()?;
        Some(at_stage(&constraint.flow_rate, [0.0; 2], time, &self.boundary_values.velocity_times))
    }

    /// The G that balances the momentum of `q` at `time`, or 0. It needs no history, and has the order of the
    /// state itself.
    pub(crate) fn balancing_force(
        &mut self,
        device: &mut Device,
        q: StateField,
        time: f64,
        is_steady: bool,
    ) -> Result<f64> {
        self.residual(device, q, time, device.scratch)?;
        let Some(constraint) = &self.constraint else { return Ok(0.0) };
        let wanted =
            if is_steady { 0.0 } else { constraint.acceleration.evaluate(&[0.0, 0.0, time]) };
        let (found, per_force) = (
            constraint.rate_of(device, device.scratch)?,
            constraint.weights.values().iter().sum::<f64>(),
        );
        Ok(constraint.force + (wanted - found) / per_force)
    }
}
