//! One iteration: the preconditioned update, and its combination with the earlier ones.

use super::AndersonSolver;
use super::stopping::PRESSURE_WEIGHT;
use crate::backend::Field;
use crate::device::Device;
use crate::equations::Equations;
use crate::error::Result;
use crate::implicit::Stage;
use crate::kernel::CompleteUpdate;
use crate::linear::anderson::{Anderson, DEPTH};
use crate::problem::Precision;
use crate::variables::{NVARS, P, U};

/// One solve's iterates.
#[derive(Default)]
pub(super) struct Iterates {
    anderson: Anderson,
    /// For each slot: the candidate's mean pressure in each closed region, less the level.
    pub mean_pressures: [Vec<f64>; DEPTH],
    /// For each slot: the force that holds any set flow rate.
    forces: [f64; DEPTH],
}

impl AndersonSolver {
    /// Lets the backend compile the kernels of an iteration ahead of their use.
    pub fn prepare_kernels(&self, device: &mut Device, state: Field<NVARS>) -> Result<()> {
        for slot in [0, 1] {
            device.prepare(self.complete_update(device, state, slot, 0..slot).into())?;
        }
        Ok(())
    }

    /// The kernel that stores an update in `slot`, and compares it with those in the `earlier` slots.
    fn complete_update(
        &self,
        device: &Device,
        state: Field<NVARS>,
        slot: usize,
        earlier: impl Iterator<Item = usize>,
    ) -> CompleteUpdate {
        let of_regions = self.closed.iter().flat_map(|region| [region.ones, region.averaging]);
        CompleteUpdate {
            level: device.level.clone(),
            state,
            work: device.scratch,
            coarse: self.preconditioner.coarse_solution(),
            weights: self.weights,
            update: self.updates[slot],
            candidate: self.candidates[slot],
            others: of_regions.chain(earlier.map(|slot| self.updates[slot])).collect(),
        }
    }

    /// Launches that kernel, and returns its totals. `factors` turn the scratch field into each variable, and `scales`
    /// are the variables' sizes in the scalar product.
    fn complete(
        &self,
        device: &mut Device,
        state: Field<NVARS>,
        (slot, earlier): (usize, impl Iterator<Item = usize>),
        [factors, scales]: [&[f64]; 2],
    ) -> Result<Vec<f64>> {
        let mut parameters = vec![factors[P], factors[U], scales[P].recip(), scales[U].recip()];
        parameters.extend(
            (NVARS..factors.len()).flat_map(|scalar| [factors[scalar], scales[scalar].recip()]),
        );
        device.reduce(self.complete_update(device, state, slot, earlier), &parameters)
    }

    /// Preconditions the defect in the scratch field, and stores the update of the flow alone in `slot`. The scalars' share
    /// of a response has other units than the velocity's, and is left to the next iteration.
    pub(super) fn complete_flow(
        &self,
        device: &mut Device,
        state: Field<NVARS>,
        slot: usize,
        factors: &[f64],
    ) -> Result<()> {
        self.preconditioner.solve(device)?;
        let of_flow = [&factors[..NVARS], &vec![0.0; factors.len() - NVARS]].concat();
        self.complete(device, state, (slot, 0..0), [&of_flow, factors]).map(drop)
    }

    /// Adds the preconditioned update of the stage's state to `iterates`, and returns the r.m.s. of
    /// each of its variables.
    pub(super) fn add_update(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        iterates: &mut Iterates,
    ) -> Result<Vec<f64>> {
        let speed = if stage.accuracy.speed > 0.0 {
            stage.accuracy.speed
        } else {
            self.preconditioner.speed
        };
        let pressure = (stage.accuracy.pressure / PRESSURE_WEIGHT)
            .max(0.1 * speed * self.pressure_per_speed(equations, stage));
        let of_scalars = self
            .scalar_scales
            .iter()
            .zip(&equations.scalars.sizes)
            .map(|(&scale, &size)| if scale > 0.0 { scale } else { size });
        let scales = Vec::from_iter([pressure, speed, speed].into_iter().chain(of_scalars));
        let factors = self.preconditioner.evaluate_defect(device, equations, stage, speed)?;
        self.preconditioner.solve(device)?;
        let (slot, state) = (iterates.anderson.next_slot(), stage.state.values);
        let complete = |device: &mut Device| {
            self.complete(
                device,
                state,
                (slot, iterates.anderson.other_slots()),
                [&factors, &scales],
            )
        };
        let mut totals = complete(device)?;
        if let Some(force) = self.meet_flow_rate(device, equations, stage, slot, &factors)? {
            (totals, iterates.forces[slot]) = (complete(device)?, force);
        } else if self.balance_body(device, equations, stage, slot, &factors)? {
            totals = complete(device)?;
        }
        let (squares, products) = totals.split_at(scales.len());
        let (of_regions, with_earlier) = products.split_at(2 * self.closed.len());

        let of_regions = of_regions.chunks_exact(2).zip(&self.closed);
        let parts = of_regions.map(|(pair, region)| {
            (pair[0] * pressure / region.weight.sqrt(), pair[1] * pressure * pressure)
        });
        let (null_parts, means): (Vec<f64>, _) = parts.unzip();
        let null_square: f64 = null_parts.iter().map(|part| part * part).sum();
        iterates.anderson.push(&[&[squares.iter().sum()], with_earlier].concat(), null_parts);
        iterates.mean_pressures[slot] = means;
        let mut update =
            Vec::from_iter(squares.iter().zip(scales).map(|(square, scale)| scale * square.sqrt()));
        update[P] = pressure * (squares[P] - null_square).abs().sqrt();
        Ok(update)
    }

    /// Moves the state to Anderson's combination, with the pressure of closed regions at their level.
    /// Returns false if there is no combination.
    pub(super) fn combine(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        stage: Stage,
        iterates: &Iterates,
    ) -> Result<bool> {
        // About the round-off in the scalar products.
        let regularisation =
            if self.settings.precision == Precision::Single { 1e-6 } else { 1e-13 };
        let Some(weights) = iterates.anderson.weights(regularisation) else { return Ok(false) };
        if let Some(constraint) = &mut equations.constraint {
            constraint.force =
                weights.iter().zip(iterates.forces).map(|(weight, force)| weight * force).sum();
        }
        let mut terms: Vec<_> =
            self.candidates.iter().zip(&weights).map(|(q, &w)| q.term() * w).collect();
        for (index, region) in self.closed.iter().enumerate() {
            let means =
                weights.iter().zip(&iterates.mean_pressures).map(|(w, means)| w * means[index]);
            terms.push(region.ones.pressure() * -means.sum::<f64>());
        }
        device.assign_state(stage.state, &terms).map(|()| true)
    }
}
