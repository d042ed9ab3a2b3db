//! Adaptive steps: the longest step that the error estimate and the flow's instabilities allow.

use crate::backend::Field;
use crate::device::Device;
use crate::equations::RmsNorm;
use crate::error::Result;
use crate::variables::NVARS;

/// The r.m.s. error of a step that is aimed at, relative to the flow's speed.
const TARGET_ERROR: f64 = 3e-5;

/// No estimate sees an instability while it is still small, and long steps would damp it. So a run
/// takes at least this many steps while the fluid travels the length L. The cap eases towards the
/// Reynolds number below which all flows are stable.
const STEPS_PER_LENGTH: f64 = 40.0;
const STABLE_REYNOLDS_NUMBER: f64 = 20.0;

#[derive(Clone, Copy)]
pub(crate) struct ErrorControl {
    pub norm: RmsNorm,
    /// The flow's reference speed and length.
    pub speed: f64,
    pub length: f64,
}

impl ErrorControl {
    /// The longest step that follows the growth of an instability of `state`.
    pub fn instability_cap(
        &self,
        device: &mut Device,
        state: Field<NVARS>,
        viscosity: f64,
    ) -> Result<f64> {
        let rms_speed = (self.norm.velocity_square(device, state)? / self.norm.area).sqrt();
        let excess = rms_speed - STABLE_REYNOLDS_NUMBER * viscosity / self.length;
        Ok(if excess > 0.0 { self.length / (STEPS_PER_LENGTH * excess) } else { f64::MAX })
    }

    /// The r.m.s. of a step's `error`, as a multiple of the target.
    pub fn relative_error(&self, device: &mut Device, error: Field<NVARS>) -> Result<f64> {
        Ok(self.norm.of_square(self.norm.velocity_square(device, error)?)
            / self.speed
            / TARGET_ERROR)
    }
}

/// Moves the `limit` on steps after one of length `dt` with this relative `error`, and returns
/// whether that step is accepted. The limit moves seldom, as each move costs a new preconditioner.
pub(super) fn adapt(limit: &mut f64, dt: f64, error: f64) -> bool {
    let ideal = dt * (0.7 / error).cbrt();
    if error > 1.5 {
        *limit = ideal.max(0.2 * dt);
    } else if ideal > 1.4 * *limit {
        *limit = ideal.min(2.0 * *limit);
    }
    error < 5.0
}
