//! The levels of p-multigrid, with the fields of each.

use super::PseudoTimeSettings;
use crate::backend::{Field, OperatorId};
use crate::device::Device;
use crate::discretisation::{Level, per_shape_operator};
use crate::element::PerShape;
use crate::equations::{Equations, StateField};
use crate::error::{FlowError, Result};
use crate::kernel::Registers;
use crate::problem::Space;
use crate::variables::COUNT;

/// The fields that the smoother needs on every level, besides those of the stage.
pub(super) struct SmootherFields {
    /// [`Registers::frozen`] and [`Registers::steps`].
    frozen: Field<COUNT>,
    pub steps: Option<Field<COUNT>>,
    /// The state before a pseudo-step, on a level that needs it.
    pub start: Option<Field<COUNT>>,
}

impl SmootherFields {
    pub fn new(device: &mut Device, level: &Level, local_steps: bool, start: bool) -> Result<Self> {
        let mut field = || level.field(&mut *device.backend);
        Ok(Self {
            frozen: field()?,
            steps: local_steps.then(&mut field).transpose()?,
            start: start.then(field).transpose()?,
        })
    }

    pub fn registers(
        &self,
        state: StateField,
        work: Field<COUNT>,
        forcing: Field<COUNT>,
    ) -> Registers {
        Registers { state, work, forcing, frozen: self.frozen, steps: self.steps }
    }
}

/// A level below the top order.
pub(super) struct CoarseLevel {
    pub equations: Equations,
    pub registers: Registers,
    pub start: Option<Field<COUNT>>,
    /// The state as it was restricted, from which the correction is measured.
    pub restricted: Field<COUNT>,
    /// The transfers from the level above, and back to it.
    pub restriction: PerShape<OperatorId>,
    pub prolongation: PerShape<OperatorId>,
}

/// The levels below `top`, one order apart, down to the lowest that the cycle visits.
pub(super) fn coarse_levels(
    device: &mut Device,
    top: &Equations,
    settings: &PseudoTimeSettings,
    keeps_start: bool,
) -> Result<Vec<CoarseLevel>, FlowError> {
    let (mut levels, top_space) = (Vec::<CoarseLevel>::new(), &top.level.space);
    let Some(multigrid) = &settings.method.multigrid else { return Ok(levels) };
    let lowest = multigrid.cycle.iter().map(|&(order, _)| order).min().unwrap_or(top_space.order);
    for order in (lowest..top_space.order).rev() {
        let space = multigrid.spaces.get(&order).cloned();
        let equations =
            top.coarsened(device, &space.unwrap_or(Space { order, ..top_space.clone() }))?;
        let (coarse, fine) =
            (&*equations.level, &*levels.last().map_or(top, |above| &above.equations).level);
        let smoother =
            SmootherFields::new(device, coarse, settings.method.control.is_some(), keeps_start)?;
        let backend = &mut *device.backend;
        let [restriction, prolongation] = [(coarse, fine), (fine, coarse)].map(|(to, from)| {
            per_shape_operator(backend, |shape| {
                to.references[shape].basis.transfer_from(&from.references[shape].basis)
            })
        });
        levels.push(CoarseLevel {
            registers: smoother.registers(
                coarse.state(backend)?,
                coarse.field(backend)?,
                coarse.field(backend)?,
            ),
            start: smoother.start,
            restricted: coarse.field(backend)?,
            restriction: restriction?,
            prolongation: prolongation?,
            equations,
        });
    }
    Ok(levels)
}
