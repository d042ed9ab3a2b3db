//! The kernels of the Anderson solver, which drives a stage's defect H to zero:
//! H = (I − M) R + M (R + (forcing − q/Δt)/γ).

use std::sync::Arc;

use super::{SecondPass, parameters};
use crate::backend::{ElementKernel, Field, FieldId, LIST_GRANULE, Machine, OperatorId, Reduction};
use crate::discretisation::Level;
use crate::element::PerShape;
use crate::physics::State;
use crate::real::Real;
use crate::variables::NVARS;
use crate::vector::Vector;

/// Above this aspect ratio, a cell passes less of its momentum's defect to the coarse correction.
const THIN: f64 = 6.0;

/// The slowest decay across a cell, in units of ν |∇r|².
const DIFFUSION_RATE: f64 = 2.5;

/// A second pass. It replaces the divergence in `work` by the scaled defect or, with `blocks`, by the
/// block-Jacobi update. The launch parameters are 1/γ, 1/Δt, the scales of the pressure's and of the
/// momentum's defect, 1/ζ, 1/ν, ν γΔt, and the scale of each scalar's defect. Scalars have no blocks.
#[derive(Clone, PartialEq)]
pub(crate) struct Precondition {
    pub level: Arc<Level>,
    pub state: Field<NVARS>,
    pub forcing: Field<NVARS>,
    pub work: Field<NVARS>,
    pub blocks: Option<BlockJacobi>,
}

/// The element blocks, and the element's part of the coarse correction's right-hand side.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BlockJacobi {
    /// The damped inverse of each element's block, for the scaled defect.
    pub inverses: FieldId,
    /// The restriction: integrates against each coarse basis function and its r- and s-derivatives.
    pub to_coarse: PerShape<OperatorId>,
    /// Whether `to_coarse` also takes the momentum, for a correction of the velocity.
    pub diffusive: bool,
    pub coarse: Field<1>,
}

impl Precondition {
    /// The number of launch parameters before the scalars'.
    const OF_FLOW: usize = 7;

    /// H of variables that have a time derivative.
    #[inline(always)]
    fn with_inertia<M: Machine, const N: usize>(
        m: &mut M,
        [residual, state, forcing]: [Vector<M::Real, N>; 3],
    ) -> Vector<M::Real, N> {
        let [inv_diagonal, inv_step] = parameters(m);
        residual.add_scaled(forcing.add_scaled(state, -inv_step), inv_diagonal)
    }

    #[inline(always)]
    fn store_scalar<M: Machine>(&self, m: &mut M, index: usize) {
        let second_pass = SecondPass::of_scalar(m, &self.level, self.work, index);
        let state = m.open_columns::<NVARS, 1>(self.state, NVARS + index);
        let forcing = m.open_columns::<NVARS, 1>(self.forcing, NVARS + index);
        let work = m.open_columns::<NVARS, 1>(self.work, NVARS + index);
        for at in m.points(self.level.kinds[m.kind()].points) {
            let terms = [second_pass.at(m, at), m.get(state, at), m.get(forcing, at)];
            let scaled = Self::with_inertia(m, terms) * m.parameter(Self::OF_FLOW + index);
            m.set(work, at, scaled);
        }
    }

    /// H from the `residual` R, as it is and scaled.
    #[inline(always)]
    fn defect<M: Machine>(
        m: &mut M,
        residual: State<M::Real>,
        state: State<M::Real>,
        forcing: State<M::Real>,
    ) -> [State<M::Real>; 2] {
        let [_, _, pressure_scale, momentum_scale] = parameters(m);
        let momentum =
            Self::with_inertia(m, [residual.velocity(), state.velocity(), forcing.velocity()]);
        let scaled = State::new(residual.pressure() * pressure_scale, momentum * momentum_scale);
        [residual.with_velocity(momentum), scaled]
    }
}

impl ElementKernel for Precondition {
    const NAME: &'static str = "precondition";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (level, kind) = (&*self.level, &self.level.kinds[m.kind()]);
        for index in 0..level.scalars {
            let mark = m.scratch_mark();
            self.store_scalar(m, index);
            m.release_scratch(mark);
        }
        let second_pass = SecondPass::new(m, level, self.work);
        let (state, forcing, work) = (m.open(self.state), m.open(self.forcing), m.open(self.work));
        let Some(blocks) = &self.blocks else {
            for at in m.points(kind.points) {
                let (residual, state) = (second_pass.at(m, at), m.get(state, at));
                let forcing = m.get(forcing, at);
                let [_, scaled] = Self::defect(m, residual, state, forcing);
                m.set(work, at, scaled);
            }
            return;
        };
        let [inv_diagonal, inv_step, _, _, inv_compressibility, inv_viscosity, diffusion] =
            parameters(m);
        let continuity_scale = inv_diagonal * inv_step * inv_compressibility;
        let cofactors = m.open(level.cofactors);
        let inverse_jacobian = m.open(level.inverse_jacobian);
        let scaled_defect = m.scratch(kind.points);
        let (continuity, along_r) = (m.scratch(kind.points), m.scratch(kind.points));
        let along_s = m.scratch(kind.points);
        let forces = match blocks.diffusive {
            true => Some([m.scratch(kind.points), m.scratch(kind.points)]),
            false => None,
        };
        for at in m.points(kind.points) {
            let (residual, state) = (second_pass.at(m, at), m.get(state, at));
            let forcing = m.get(forcing, at);
            let [mut defect, scaled] = Self::defect(m, residual, state, forcing);
            m.set(scaled_defect, at, scaled);

            let Vector([r_x, r_y, s_x, s_y]) =
                m.get_broadcast(cofactors, at, kind.points_per_metric);
            let inv_j = m.get_broadcast(inverse_jacobian, at, kind.points_per_metric)[0];
            if level.hoop.is_some() {
                // Round an axis, the coarse problems are weighted by the radius.
                let inverse_volume = m.open(level.inverse_volume);
                defect = defect * (inv_j / m.get(inverse_volume, at)[0]);
            }
            // Across a thin cell, viscosity takes up a force before the pressure can.
            let (one, cofactors) = (inv_j.constant(1.0), Vector([r_x, r_y, s_x, s_y]));
            let excess = (cofactors.dot(cofactors) * inv_j + -THIN).max(one.constant(0.0));
            let share = one / (excess * inv_j * diffusion * DIFFUSION_RATE + 1.0);
            let (jacobian, momentum) = (one / inv_j, defect.velocity() * share);
            m.set(continuity, at, Vector([defect.pressure() * continuity_scale * jacobian]));
            m.set(along_r, at, Vector([momentum.dot(Vector([r_x, r_y]))]));
            m.set(along_s, at, Vector([momentum.dot(Vector([s_x, s_y]))]));
            if let Some([force_x, force_y]) = forces {
                let force = momentum * (jacobian * inv_viscosity);
                m.set(force_x, at, Vector([force[0]]));
                m.set(force_y, at, Vector([force[1]]));
            }
        }
        let (coarse, operator) = (m.open(blocks.coarse), blocks.to_coarse[kind.shape]);
        match forces {
            Some([x, y]) => m.product(operator, &[continuity, along_r, along_s, x, y], coarse),
            None => m.product(operator, &[continuity, along_r, along_s], coarse),
        }
        m.element_product(blocks.inverses, scaled_defect, work);
    }
}

/// Adds any coarse correction to the scaled update in `work`, and stores that `update` and the
/// `candidate` state that it leads to.
///
/// The totals are the mean squares of the update's variables, and then its scalar products with the
/// `others`. The launch parameters are the factors on the pressure and on the velocity in `work`, then
/// those in the scalar product, and then the same two for each scalar.
#[derive(Clone, PartialEq)]
pub(crate) struct CompleteUpdate {
    pub level: Arc<Level>,
    pub state: Field<NVARS>,
    pub work: Field<NVARS>,
    /// The coarse solution, and its prolongation to p, and in diffusive flow to u and v.
    pub coarse: Option<(Field<1>, Vec<PerShape<OperatorId>>)>,
    /// Each point's weights in the scalar product, on the pressure and on the velocity.
    pub weights: Field<2>,
    pub update: Field<NVARS>,
    pub candidate: Field<NVARS>,
    pub others: Vec<Field<NVARS>>,
}

impl ElementKernel for CompleteUpdate {
    const NAME: &'static str = "complete_update";

    fn totals(&self) -> Vec<Reduction> {
        vec![
            Reduction::Sum;
            self.state.width() + self.others.len().max(1).next_multiple_of(LIST_GRANULE)
        ]
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (kind, mut corrections) = (&self.level.kinds[m.kind()], [None; NVARS]);
        if let Some((solution, prolongations)) = &self.coarse {
            let solution = m.open(*solution);
            for (correction, operator) in corrections.iter_mut().zip(prolongations) {
                let target = *correction.insert(m.scratch(kind.points));
                m.product(operator[kind.shape], &[solution], target);
            }
        }
        let [pressure, velocity, pressure_in_norm, velocity_in_norm] = parameters(m);
        let factors = Vector([pressure, velocity, velocity]);
        let in_norm = Vector([pressure_in_norm, velocity_in_norm, velocity_in_norm]);
        let (state, work) = (m.open(self.state), m.open(self.work));
        let (updates, candidate) = (m.open(self.update), m.open(self.candidate));
        let (weights, weighted) = (m.open(self.weights), m.scratch(kind.points));
        for at in m.points(kind.points) {
            let mut update = m.get(work, at).times(factors);
            for (variable, &correction) in corrections.iter().enumerate() {
                if let Some(view) = correction {
                    update.0[variable] = update[variable] + m.get::<1>(view, at)[0];
                }
            }
            // Scaled before it is squared, which could underflow in single precision.
            let (next, scaled) = (m.get(state, at) + update, update.times(in_norm));
            let Vector([on_pressure, on_velocity]) = m.get(weights, at);
            let with_weight = scaled.times(Vector([on_pressure, on_velocity, on_velocity]));
            for variable in 0..NVARS {
                m.total(variable, Reduction::Sum, with_weight[variable] * scaled[variable]);
            }
            m.set(weighted, at, with_weight.times(in_norm));
            m.set(updates, at, update);
            m.set(candidate, at, next);
        }
        for index in 0..m.list_length(&self.others) {
            let other = m.open_listed(&self.others, index);
            for at in m.points(kind.points) {
                let product = m.get(weighted, at).dot(m.get(other, at));
                m.total(self.state.width() + index, Reduction::Sum, product);
            }
        }
        let mark = m.scratch_mark();
        for index in 0..self.level.scalars {
            self.complete_scalar(m, index);
            m.release_scratch(mark);
        }
    }
}

impl CompleteUpdate {
    #[inline(always)]
    fn complete_scalar<M: Machine>(&self, m: &mut M, index: usize) {
        let (column, factor, in_norm) =
            (NVARS + index, m.parameter(4 + 2 * index), m.parameter(5 + 2 * index));
        let (state, work) = (
            m.open_columns::<NVARS, 1>(self.state, column),
            m.open_columns::<NVARS, 1>(self.work, column),
        );
        let updates = m.open_columns::<NVARS, 1>(self.update, column);
        let (candidate, weights) =
            (m.open_columns::<NVARS, 1>(self.candidate, column), m.open(self.weights));
        let points = self.level.kinds[m.kind()].points;
        let weighted = m.scratch(points);
        for at in m.points(points) {
            let update = m.get(work, at) * factor;
            let (next, scaled) = (m.get(state, at) + update, update[0] * in_norm);
            // The velocity's weight, as a wall's flux is as sensitive as its shear.
            let with_weight = scaled * m.get(weights, at)[1];
            m.total(column, Reduction::Sum, with_weight * scaled);
            m.set(updates, at, update);
            m.set(candidate, at, next);
            m.set(weighted, at, Vector([with_weight * in_norm]));
        }
        for index in 0..m.list_length(&self.others) {
            let other = m.open_listed(&self.others, index);
            let other = m.columns::<NVARS, 1>(other, column);
            for at in m.points(points) {
                let product = m.get(weighted, at).dot(m.get(other, at));
                m.total(self.state.width() + index, Reduction::Sum, product);
            }
        }
    }
}
