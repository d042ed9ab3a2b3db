//! From the problem as stated to the one that is solved, and back.
//!
//! The reduced problem has unit density, no hydrostatic pressure, and scalars that are measured from a level
//! within their range. So 300 ± 1 K keeps all its digits, and its mean buoyancy moves no fluid. Its vectors are in the
//! axes of the mesh, which may have turned.

use super::given::scalar_levels;
use super::hydrostatic::Hydrostatic;
use super::{Boundary, LinearPressure, Problem};
use crate::expression::{Expression, FIRST_VARIABLE};
use crate::mesh::{Mesh, Pose};
use crate::variables::{NVARS, P, U, V};

/// What the reduced problem lacks.
#[derive(Clone, Debug)]
pub struct Reduction {
    hydrostatic: Hydrostatic,
    density: f64,
    levels: Vec<f64>,
}

/// A [`Reduction`] at one time.
#[derive(Clone, Debug)]
pub struct Offsets {
    /// The hydrostatic pressure, at unit density and in the mesh's axes.
    pub pressure: LinearPressure,
    /// Where the mesh is.
    pub pose: Pose,
    /// The density, or 1.
    pub density: f64,
    /// The level of each scalar.
    pub levels: Vec<f64>,
}

impl Offsets {
    /// Whether a reduced state is the stated one.
    pub fn are_none(&self) -> bool {
        self.pressure.is_zero()
            && self.pose.displacement[super::ANGLE] == 0.0
            && self.density == 1.0
            && self.levels.iter().all(|&level| level == 0.0)
    }

    /// Turns the reduced `state` at a `position` in the mesh into the stated one.
    pub fn restore(&self, position: [f64; 2], state: &mut [f64]) {
        state[P] = self.density * (state[P] + self.pressure.at(position));
        [state[U], state[V]] = self.pose.to_fixed([state[U], state[V]]);
        state[NVARS..].iter_mut().zip(&self.levels).for_each(|(value, level)| *value += level);
    }

    /// The inverse of [`Self::restore`].
    pub fn reduce(&self, position: [f64; 2], state: &mut [f64]) {
        state[P] = state[P] / self.density - self.pressure.at(position);
        [state[U], state[V]] = self.pose.to_mesh([state[U], state[V]]);
        state[NVARS..].iter_mut().zip(&self.levels).for_each(|(value, level)| *value -= level);
    }

    /// [`Self::restore`] for a `gradient`.
    pub fn restore_gradient(&self, gradient: &mut [f64]) {
        let pairs = gradient[2 * P..].iter_mut().zip(self.pressure.gradient);
        pairs.for_each(|(slope, part)| *slope = self.density * (*slope + part));
        let (gradient, _) = gradient.as_chunks_mut::<2>();
        gradient.iter_mut().for_each(|slopes| *slopes = self.pose.to_fixed(*slopes));
        let [by_x, by_y] = [0, 1].map(|d| self.pose.to_fixed([gradient[U][d], gradient[V][d]]));
        [gradient[U], gradient[V]] = [0, 1].map(|part| [by_x[part], by_y[part]]);
    }
}

impl Reduction {
    /// Splits the stated `problem` into what is taken off, and the reduced problem.
    pub fn split(mesh: &Mesh, problem: &Problem) -> (Self, Problem) {
        let (density, levels) = (problem.density(), scalar_levels(mesh, problem));
        let in_reduced = |formula: &Expression| {
            formula.substituting(|index| match index.checked_sub(FIRST_VARIABLE)? {
                P => Some(Expression::variable(index) * density),
                U | V => None,
                variable => {
                    Some(Expression::variable(index) + Expression::number(levels[variable - NVARS]))
                }
            })
        };
        let mut plain = Problem {
            density: None,
            boundaries: Self::plain_boundaries(problem, &levels),
            ..problem.clone()
        };
        plain.initial.values[P] = plain.initial.values[P].clone() * density.recip();
        plain.source = problem.source.as_ref().map(|source| source.each_ref().map(in_reduced));
        for (scalar, &level) in plain.scalars.iter_mut().zip(&levels) {
            let weight = scalar.buoyancy.map(|part| part * (level - scalar.reference));
            if weight != [0.0; 2] {
                let source = plain.source.get_or_insert([0.0; NVARS].map(Expression::number));
                (0..2).for_each(|d| {
                    source[U + d] = source[U + d].clone() + Expression::number(weight[d])
                });
            }
            let initial = scalar.initial.take().map(|initial| initial - Expression::number(level));
            (scalar.initial, scalar.source, scalar.reference) =
                (initial, in_reduced(&scalar.source), 0.0);
        }
        plain.motion = plain.motion.map(|motion| motion.over_density(density));
        let (hydrostatic, mut reduced) = Hydrostatic::split(mesh, &plain);
        reduced.motion.iter_mut().for_each(|motion| motion.hydrostatic = Some(hydrostatic.clone()));
        (Self { hydrostatic, density, levels }, reduced)
    }

    /// The boundaries of the stated `problem` at unit density, and without the scalars' `levels`.
    fn plain_boundaries(problem: &Problem, levels: &[f64]) -> Vec<Boundary> {
        let mut boundaries = problem.boundaries.clone();
        for Boundary { values, scalars, .. } in &mut boundaries {
            values[P] = values[P].clone() * problem.density().recip();
            *scalars = scalars
                .drain(..)
                .zip(levels)
                .map(|(condition, &level)| condition.less(level))
                .collect();
        }
        boundaries
    }

    /// The reduced boundaries of the stated `problem`.
    pub fn boundaries(&self, problem: &Problem) -> Vec<Boundary> {
        self.hydrostatic.taken_off(Self::plain_boundaries(problem, &self.levels))
    }

    /// What is taken off at `time`, when the mesh has this `pose`.
    pub fn at(&self, time: f64, pose: Pose) -> Offsets {
        Offsets {
            pressure: self.hydrostatic.at(time, &pose),
            pose,
            density: self.density,
            levels: self.levels.clone(),
        }
    }
}
