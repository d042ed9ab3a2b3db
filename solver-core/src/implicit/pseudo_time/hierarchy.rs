//! The levels of p-multigrid, with the fields of each.

use crate::backend::{Field, OperatorId};
use crate::device::Device;
use crate::discretisation::{Level, per_shape_operator};
use crate::element::PerShape;
use crate::equations::Equations;
use crate::error::{FlowError, Result};
use crate::kernel::Registers;
use crate::problem::{PseudoTime, Space};
use crate::variables::NVARS;

/// The fields that the smoother needs on every level, besides those of the stage.
#[derive(Clone, Copy)]
pub(super) struct SmootherFields {
    pub frozen: Field<NVARS>,
    pub local_dtau: Option<Field<NVARS>>,
    /// The state before a pseudo-step, on a level that needs it.
    pub start: Option<Field<NVARS>>,
}

impl SmootherFields {
    pub fn new(
        device: &mut Device,
        level: &Level,
        local_steps: bool,
        keeps_start: bool,
    ) -> Result<Self> {
        let mut field = || level.field(&mut *device.backend);
        Ok(Self {
            frozen: field()?,
            local_dtau: local_steps.then(&mut field).transpose()?,
            start: keeps_start.then(field).transpose()?,
        })
    }
}

/// A level below the top order.
pub(super) struct CoarseLevel {
    pub equations: Equations,
    pub registers: Registers,
    pub start: Option<Field<NVARS>>,
    /// The state just after restriction. The correction is the state minus this.
    pub restricted: Field<NVARS>,
    /// The transfers from the level above, and back to it.
    pub restriction: PerShape<OperatorId>,
    pub prolongation: PerShape<OperatorId>,
}

/// The levels below `top`, one order apart, down to the lowest that the cycle visits.
pub(super) fn coarse_levels(
    device: &mut Device,
    top: &Equations,
    method: &PseudoTime,
    keeps_start: bool,
) -> Result<Vec<CoarseLevel>, FlowError> {
    let (mut levels, top_space) = (Vec::<CoarseLevel>::new(), &top.level.space);
    let Some(multigrid) = &method.multigrid else { return Ok(levels) };
    let lowest = multigrid.cycle.iter().map(|&(order, _)| order).min().unwrap_or(top_space.order);
    for order in (lowest..top_space.order).rev() {
        let space = multigrid.spaces.get(&order).cloned();
        let equations =
            top.coarsened(device, &space.unwrap_or(Space { order, ..top_space.clone() }))?;
        let (coarse, fine) = (&equations.level, &levels.last().map_or(top, |l| &l.equations).level);
        let (backend, local_steps) = (&mut *device.backend, method.control.is_some());
        let mut transfer = |to: &Level, from: &Level| {
            let matrix = |s| to.references[s].basis.transfer_from(&from.references[s].basis);
            per_shape_operator(backend, matrix)
        };
        let (restriction, prolongation) = (transfer(coarse, fine)?, transfer(fine, coarse)?);
        let SmootherFields { frozen, local_dtau, start } =
            SmootherFields::new(device, coarse, local_steps, keeps_start)?;
        let mut field = || coarse.field(&mut *device.backend);
        let (work, forcing, restricted) = (field()?, field()?, field()?);
        let registers = Registers {
            state: coarse.state(&mut *device.backend)?,
            work,
            forcing,
            frozen,
            local_dtau,
        };
        levels.push(CoarseLevel {
            equations,
            registers,
            start,
            restricted,
            restriction,
            prolongation,
        });
    }
    Ok(levels)
}
