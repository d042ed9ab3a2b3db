//! The kernels of the Anderson solver, which drives a stage's defect H to zero:
//! H = (I − M) R + M (R + (forcing − q/Δt)/γ).

use std::sync::Arc;

use super::{SecondPass, parameters};
use crate::backend::{ElementKernel, Field, FieldId, Machine, OperatorId, Reduction};
use crate::discretisation::Level;
use crate::element::PerShape;
use crate::physics::State;
use crate::real::Real;
use crate::variables::NVARS;
use crate::vector::Vector;

/// A second pass. It replaces the divergence in `work` by the block-Jacobi update, and forms the
/// element's part of the coarse correction's right-hand side. The launch parameters are γ, Δt,
/// 1/ζ and 1/ν.
#[derive(Clone, PartialEq)]
pub(crate) struct Precondition {
    pub level: Arc<Level>,
    pub state: Field<NVARS>,
    pub forcing: Field<NVARS>,
    pub work: Field<NVARS>,
    /// The damped inverse of each element's block, made dimensionless by `speed` and `time_scale`.
    pub blocks: FieldId,
    pub speed: f64,
    pub time_scale: f64,
    /// The restriction: integrates against each coarse basis function and its r- and s-derivatives.
    pub to_coarse: PerShape<OperatorId>,
    /// Whether `to_coarse` also takes the momentum, for a correction of the velocity.
    pub diffusive: bool,
    pub coarse: Field<1>,
}

impl ElementKernel for Precondition {
    const NAME: &'static str = "precondition";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (level, kind) = (&*self.level, &self.level.kinds[m.kind()]);
        let [diagonal, step, inv_compressibility, inv_viscosity] = parameters(m);
        let one = step.constant(1.0);
        let (inv_diagonal, inv_step) = (one / diagonal, one / step);
        let continuity_scale = inv_diagonal * inv_step * inv_compressibility;

        let second_pass = SecondPass::new(m, level, self.work);
        let (state, forcing) = (m.open(self.state), m.open(self.forcing));
        let cofactors = m.open(level.cofactors);
        let inverse_jacobian = m.open(level.inverse_jacobian);
        let defect = m.scratch(kind.points);
        let (continuity, along_r) = (m.scratch(kind.points), m.scratch(kind.points));
        let along_s = m.scratch(kind.points);
        let forces = match self.diffusive {
            true => Some([m.scratch(kind.points), m.scratch(kind.points)]),
            false => None,
        };
        for at in m.points(kind.points) {
            let residual = second_pass.at(m, at);
            let inertia =
                m.get(forcing, at).velocity().add_scaled(m.get(state, at).velocity(), -inv_step);
            let momentum = residual.velocity().add_scaled(inertia, inv_diagonal);
            let scaled_p = residual.pressure() * m.uniform(self.time_scale / self.speed);
            let scaled = State::new(scaled_p, momentum * m.uniform(self.time_scale));
            m.set(defect, at, scaled);

            let Vector([r_x, r_y, s_x, s_y]) =
                m.get_broadcast(cofactors, at, kind.points_per_metric);
            let jacobian = one / m.get_broadcast(inverse_jacobian, at, kind.points_per_metric)[0];
            m.set(continuity, at, Vector([residual.pressure() * continuity_scale * jacobian]));
            m.set(along_r, at, Vector([momentum.dot(Vector([r_x, r_y]))]));
            m.set(along_s, at, Vector([momentum.dot(Vector([s_x, s_y]))]));
            if let Some([force_x, force_y]) = forces {
                let force = momentum * (jacobian * inv_viscosity);
                m.set(force_x, at, Vector([force[0]]));
                m.set(force_y, at, Vector([force[1]]));
            }
        }
        let (coarse, update) = (m.open(self.coarse), m.open(self.work));
        let operator = self.to_coarse[kind.shape];
        match forces {
            Some([x, y]) => m.product(operator, &[continuity, along_r, along_s, x, y], coarse),
            None => m.product(operator, &[continuity, along_r, along_s], coarse),
        }
        m.element_product(self.blocks, defect, update);
    }
}

/// Adds the coarse correction to the block-Jacobi update in `work`, and stores that `update` and
/// the `candidate` state that it leads to.
///
/// The totals are the integral of the update's pressure, then the update's scalar products with
/// itself and with the `earlier` updates. The launch parameter is the products' pressure weight.
#[derive(Clone, PartialEq)]
pub(crate) struct CompleteUpdate {
    pub level: Arc<Level>,
    pub state: Field<NVARS>,
    pub work: Field<NVARS>,
    /// The prolongation to the correction of p, and in diffusive flow to those of u and v.
    pub from_coarse: Vec<PerShape<OperatorId>>,
    pub coarse: Field<1>,
    /// The reference speed U. `work` holds the pressure update divided by U.
    pub speed: f64,
    /// The quadrature weight times the Jacobian at each point.
    pub areas: Field<1>,
    pub update: Field<NVARS>,
    pub candidate: Field<NVARS>,
    pub earlier: Vec<Field<NVARS>>,
}

impl CompleteUpdate {
    /// Indices among the totals.
    pub const PRESSURE_INTEGRAL: usize = 0;
    pub const PRODUCTS: usize = 1;
}

impl ElementKernel for CompleteUpdate {
    const NAME: &'static str = "complete_update";

    fn totals(&self) -> Vec<Reduction> {
        vec![Reduction::Sum; Self::PRODUCTS + 1 + self.earlier.len()]
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let kind = &self.level.kinds[m.kind()];
        let (coarse, mut corrections) = (m.open(self.coarse), [None; NVARS]);
        for (correction, operator) in corrections.iter_mut().zip(&self.from_coarse) {
            let target = *correction.insert(m.scratch(kind.points));
            m.product(operator[kind.shape], &[coarse], target);
        }
        let (state, work, areas) = (m.open(self.state), m.open(self.work), m.open(self.areas));
        let (updates, candidate) = (m.open(self.update), m.open(self.candidate));
        let weighted = m.scratch(kind.points);
        for at in m.points(kind.points) {
            let (local, area) = (m.get(work, at), m.get(areas, at)[0]);
            let mut update = State::new(local.pressure() * m.uniform(self.speed), local.velocity());
            for (variable, &correction) in corrections.iter().enumerate() {
                if let Some(view) = correction {
                    update.0[variable] = update[variable] + m.get::<1>(view, at)[0];
                }
            }
            let (next, area_weighted) = (m.get(state, at) + update, update * area);
            m.total(Self::PRESSURE_INTEGRAL, Reduction::Sum, area_weighted.pressure());
            let norm_weighted =
                State::new(area_weighted.pressure() * m.parameter(0), area_weighted.velocity());
            m.total(Self::PRODUCTS, Reduction::Sum, norm_weighted.dot(update));
            m.set(weighted, at, norm_weighted);
            m.set(updates, at, update);
            m.set(candidate, at, next);
        }
        for (index, &earlier) in self.earlier.iter().enumerate() {
            let earlier = m.open(earlier);
            for at in m.points(kind.points) {
                let product = m.get(weighted, at).dot(m.get(earlier, at));
                m.total(Self::PRODUCTS + 1 + index, Reduction::Sum, product);
            }
        }
    }
}
