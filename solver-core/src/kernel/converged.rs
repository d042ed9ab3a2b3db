//! The kernels of the converged solver, which drives H = (R_p, R + (forcing − U/Δt)/γ) to zero.

use std::sync::Arc;

use super::Rate;
use crate::backend::{ElementKernel, Field, FieldId, Machine, OperatorId, Reduction};
use crate::discretisation::Level;
use crate::element::PerShape;
use crate::physics::State;
use crate::real::Real;
use crate::vector::Vector;

/// The units of the blocks, so that they are rounded alike whatever units the user has chosen.
#[derive(Clone, Copy)]
pub(crate) struct Units {
    /// That of the pressure over that of the velocity.
    pub speed: f64,
    pub time: f64,
}

/// A second pass: replaces the divergence by the block-Jacobi update, and forms the element's part
/// of the pressure correction's right side. The parameters are γ and Δt.
#[derive(Clone)]
pub(crate) struct Precondition {
    pub level: Arc<Level>,
    pub state: Field<3>,
    pub forcing: Field<3>,
    pub work: Field<3>,
    /// The damped inverse of each element's block, in the flow's own `units`.
    pub blocks: FieldId,
    /// Their further digits.
    pub remainders: Option<FieldId>,
    pub units: Units,
    /// Integrates against each of the correction's functions, and its derivatives by r and s.
    pub to_coarse: PerShape<OperatorId>,
    /// Whether that also takes the momentum, for a correction of the velocity.
    pub viscous: bool,
    pub coarse: Field<1>,
}

impl ElementKernel for Precondition {
    const NAME: &'static str = "precondition";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (level, group) = (&*self.level, &self.level.groups[m.kind()]);
        let (diagonal, step) = (m.parameter(0), m.parameter(1));
        let one = step.constant(1.0);
        let (by_diagonal, by_step) = (one / diagonal, one / step);
        let mass_scale = by_diagonal * by_step * m.uniform(level.fluid.compressibility.recip());

        let rate = Rate::new(m, level, self.work);
        let (state, forcing) = (m.open(self.state), m.open(self.forcing));
        let (cofactors, inverse_jacobian) =
            (m.open(level.cofactors), m.open(level.inverse_jacobian));
        let defect = m.scratch(group.points);
        let mut sources = [m.scratch(group.points); 5];
        let sources = &mut sources[..if self.viscous { 5 } else { 3 }];
        for source in &mut sources[1..] {
            *source = m.scratch(group.points);
        }
        for at in m.points(group.points) {
            let rate = rate.at(m, at);
            let inertia = m.get(forcing, at).velocity().plus(m.get(state, at).velocity(), -by_step);
            let momentum = rate.velocity().plus(inertia, by_diagonal);
            let Units { speed, time } = self.units;
            let (mass, time) = (rate.pressure() * m.uniform(time / speed), m.uniform(time));
            m.set(defect, at, State::new(mass, momentum * time));

            let Vector([r_x, r_y, s_x, s_y]) = m.get_shared(cofactors, at, group.points_per_metric);
            let jacobian = one / m.get_shared(inverse_jacobian, at, group.points_per_metric)[0];
            m.set(sources[0], at, Vector([rate.pressure() * mass_scale * jacobian]));
            m.set(sources[1], at, Vector([momentum.dot(Vector([r_x, r_y]))]));
            m.set(sources[2], at, Vector([momentum.dot(Vector([s_x, s_y]))]));
            if self.viscous {
                let force = momentum * (jacobian * m.uniform(level.fluid.viscosity.recip()));
                m.set(sources[3], at, Vector([force[0]]));
                m.set(sources[4], at, Vector([force[1]]));
            }
        }
        let (coarse, update) = (m.open(self.coarse), m.open(self.work));
        m.product(self.to_coarse[group.shape], sources, coarse);
        let Some(remainders) = self.remainders else {
            return m.element_product(self.blocks, defect, update);
        };
        let (most, rest) = (m.scratch(group.points), m.scratch(group.points));
        m.element_product(self.blocks, defect, most);
        m.element_product(remainders, defect, rest);
        for at in m.points(group.points) {
            let whole = m.get(most, at) + m.get(rest, at);
            m.set(update, at, whole);
        }
    }
}

/// Completes an update with the coarse corrections, and keeps it and the state that it leads to.
///
/// The totals are the integral of its pressure, then its scalar products with itself and with
/// the earlier ones. The parameter is the pressure's weight in those.
pub(crate) struct Collect {
    pub level: Arc<Level>,
    pub state: Field<3>,
    pub work: Field<3>,
    /// To the correction of p, and perhaps to those of u and v.
    pub from_coarse: Vec<PerShape<OperatorId>>,
    pub coarse: Field<1>,
    /// The unit of the pressure in `work`.
    pub speed: f64,
    pub mass: Field<1>,
    pub update: Field<3>,
    pub candidate: Field<3>,
    pub earlier: Vec<Field<3>>,
}

impl ElementKernel for Collect {
    const NAME: &'static str = "collect";

    fn totals(&self) -> Vec<Reduction> {
        vec![Reduction::Sum; 2 + self.earlier.len()]
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let group = &self.level.groups[m.kind()];
        let (coarse, mut corrections) = (m.open(self.coarse), [None; 3]);
        for (correction, operator) in corrections.iter_mut().zip(&self.from_coarse) {
            let target = *correction.insert(m.scratch(group.points));
            m.product(operator[group.shape], &[coarse], target);
        }
        let (state, work, mass) = (m.open(self.state), m.open(self.work), m.open(self.mass));
        let (updates, candidate) = (m.open(self.update), m.open(self.candidate));
        let weighted = m.scratch(group.points);
        for at in m.points(group.points) {
            let (local, mass) = (m.get(work, at), m.get(mass, at)[0]);
            let mut update = State::new(local.pressure() * m.uniform(self.speed), local.velocity());
            for (variable, &correction) in corrections.iter().enumerate() {
                if let Some(tile) = correction {
                    update.0[variable] = update[variable] + m.get::<1>(tile, at)[0];
                }
            }
            let (next, own) = (m.get(state, at) + update, update * mass);
            m.total(0, Reduction::Sum, own.pressure());
            let own = State::new(own.pressure() * m.parameter(0), own.velocity());
            m.total(1, Reduction::Sum, own.dot(update));
            m.set(weighted, at, own);
            m.set(updates, at, update);
            m.set(candidate, at, next);
        }
        for (index, &earlier) in self.earlier.iter().enumerate() {
            let earlier = m.open(earlier);
            for at in m.points(group.points) {
                let product = m.get(weighted, at).dot(m.get(earlier, at));
                m.total(2 + index, Reduction::Sum, product);
            }
        }
    }
}

/// Totals the integral of the square of a field's velocity part.
pub(crate) struct Energy {
    pub level: Arc<Level>,
    pub mass: Field<1>,
    pub field: Field<3>,
}

impl ElementKernel for Energy {
    const NAME: &'static str = "energy";

    fn totals(&self) -> Vec<Reduction> {
        vec![Reduction::Sum]
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (field, mass) = (m.open(self.field), m.open(self.mass));
        for at in m.points(self.level.groups[m.kind()].points) {
            let velocity = m.get(field, at).velocity();
            let energy = velocity.dot(velocity) * m.get(mass, at)[0];
            m.total(0, Reduction::Sum, energy);
        }
    }
}
