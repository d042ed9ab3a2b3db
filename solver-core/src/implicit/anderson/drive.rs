//! A set flow rate in a stage: each update takes as much of the response to the force as meets the rate.

use super::AndersonSolver;
use crate::device::Device;
use crate::equations::{Equations, StateField};
use crate::error::Result;
use crate::implicit::Stage;
use crate::kernel::Term;
use crate::variables::{P, U};

impl AndersonSolver {
    /// Finds the preconditioner's response to a unit of the force, in a stage like that of its build.
    pub(super) fn find_response(
        &mut self,
        device: &mut Device,
        equations: &Equations,
        like: Stage,
    ) -> Result<()> {
        let (Some(constraint), Some((response, _)), Some(build)) =
            (&equations.constraint, self.response, self.preconditioner.build)
        else {
            return Ok(());
        };
        // With no state and no fluxes, the defect is the forcing alone.
        let (zeros, speed) = (self.guess, self.preconditioner.speed);
        [zeros, device.scratch].into_iter().try_for_each(|field| device.fill(field, 0.0))?;
        device.fill(equations.level.viscous_trace, 0.0)?;
        let along = constraint.direction.map(|part| part * speed);
        device.backend.write(response.0, &|_, values| {
            values.fill(0.0);
            values
                .chunks_exact_mut(response.width())
                .for_each(|point| point[U..][..2].copy_from_slice(&along));
        })?;
        let state = StateField { values: zeros, ..like.state };
        let stage = Stage { state, forcing: response, diagonal: build.gamma_dt, step: 1.0, ..like };
        let factors = self.preconditioner.finish_defect(device, equations, stage, speed)?;
        self.complete_flow(device, zeros, 0, &factors)?;
        device.assign(response, &[self.updates[0].term() * (build.gamma_dt / speed)])?;
        self.response = Some((response, constraint.rate_of(device, response)?));
        Ok(())
    }

    /// Adds to the scratch field what gives the candidate in `slot` its set flow rate, if there is one. `factors` turn
    /// that field into an update. Returns the candidate's force.
    pub(super) fn meet_flow_rate(
        &self,
        device: &mut Device,
        equations: &Equations,
        stage: Stage,
        slot: usize,
        factors: &[f64],
    ) -> Result<Option<f64>> {
        let (Some(constraint), Some((field, rate_per_force)), Some(wanted)) =
            (&equations.constraint, self.response, equations.set_flow_rate(stage.time))
        else {
            return Ok(None);
        };
        let multiple =
            (wanted - constraint.rate_of(device, self.candidates[slot])?) / rate_per_force;
        let change = multiple * self.preconditioner.mismatch(stage);
        let term = Term { field, pressure: change / factors[P], evolving: multiple / factors[U] };
        device.assign(device.scratch, &[device.scratch.term(), term])?;
        Ok(Some(constraint.force + change))
    }
}
