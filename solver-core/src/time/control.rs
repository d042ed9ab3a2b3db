//! Adaptive steps: the longest step that the error estimate and the flow's instabilities allow.

use crate::backend::Field;
use crate::device::Device;
use crate::equations::RmsNorm;
use crate::error::Result;
use crate::variables::NVARS;

/// The target r.m.s. error per step, relative to the flow's speed.
const TARGET_ERROR: f64 = 3e-5;

/// The error estimate misses a small instability, which long steps would damp. So Δt is capped at
/// L/(40 (u_rms − 20 ν/L)), with no cap below a Reynolds number of 20, where flows are stable.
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
    /// The longest step that resolves the growth of an instability of `state`.
    pub fn instability_cap(
        &self,
        device: &mut Device,
        state: Field<NVARS>,
        viscosity: f64,
    ) -> Result<f64> {
        let rms_speed = (self.norm.velocity_norm_squared(device, state)? / self.norm.area).sqrt();
        let excess = rms_speed - STABLE_REYNOLDS_NUMBER * viscosity / self.length;
        Ok(if excess > 0.0 { self.length / (STEPS_PER_LENGTH * excess) } else { f64::MAX })
    }

    /// The r.m.s. of a step's `error`, as a multiple of the target.
    pub fn relative_error(&self, device: &mut Device, error: Field<NVARS>) -> Result<f64> {
        Ok(self.norm.rms_from_integral(self.norm.velocity_norm_squared(device, error)?)
            / self.speed
            / TARGET_ERROR)
    }
}

/// Updates `max_dt` after a step of `dt` with this relative `error`, and returns whether that step
/// is accepted. `max_dt` changes rarely, as each change rebuilds the preconditioner.
pub(super) fn adapt(max_dt: &mut f64, dt: f64, error: f64) -> bool {
    let (safety, shrink_above, reject_above) = (0.7, 1.5, 5.0);
    let (min_factor, min_growth, max_growth) = (0.2, 1.4, 2.0);
    let ideal = dt * (safety / error).cbrt();
    if error > shrink_above {
        *max_dt = ideal.max(min_factor * dt);
    } else if ideal > min_growth * *max_dt {
        *max_dt = ideal.min(max_growth * *max_dt);
    }
    error < reject_above
}
