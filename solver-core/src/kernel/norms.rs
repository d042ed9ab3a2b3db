//! The sizes of a state, and of linear combinations of states such as a step's error.

use std::sync::Arc;

use super::parameters;
use crate::backend::{ElementKernel, Field, Machine, Point, Reduction};
use crate::discretisation::Level;
use crate::physics::State;
use crate::real::Real;
use crate::variables::NVARS;
use crate::vector::Vector;

/// Measures the first of `fields`, and the velocity of four linear combinations of all of them.
///
/// The launch parameters are factors on the first field's pressure and velocity, and then each
/// field's weight in each combination. The totals are, of the first field: the greatest square of the
/// speed, the mean square of the speed, the mean and mean square of the pressure, and the second
/// mean. Then come the mean squares of the combinations.
#[derive(Clone, PartialEq)]
pub(crate) struct Norms {
    pub level: Arc<Level>,
    /// Each point's weight in a mean, and in a second mean of the square of the speed.
    pub weights: Field<2>,
    pub fields: Vec<Field<NVARS>>,
    /// The scalar that is measured in the place of the pressure and of u, if any.
    pub scalar: Option<usize>,
}

impl Norms {
    pub const COMBINATIONS: usize = 4;
    const OF_STATE: usize = 5;

    #[inline(always)]
    fn get<M: Machine>(&self, m: &mut M, view: M::View<NVARS>, at: Point) -> State<M::Real> {
        let Some(scalar) = self.scalar else { return m.get(view, at) };
        let view = m.columns::<NVARS, 1>(view, NVARS + scalar);
        let value = m.get(view, at)[0];
        Vector([value, value, value.constant(0.0)])
    }
}

impl ElementKernel for Norms {
    const NAME: &'static str = "norms";

    fn totals(&self) -> Vec<Reduction> {
        let mut totals = vec![Reduction::Sum; Self::OF_STATE + Self::COMBINATIONS];
        totals[0] = Reduction::Max;
        totals
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (weights, state) = (m.open(self.weights), m.open_listed(&self.fields, 0));
        let factors: [M::Real; 2] = parameters(m);
        for at in m.points(self.level.kinds[m.kind()].points) {
            let (state, Vector([weight, second_weight])) =
                (self.get(m, state, at), m.get(weights, at));
            let (pressure, velocity) =
                (state.pressure() * factors[0], state.velocity() * factors[1]);
            let square = velocity.dot(velocity);
            m.total(0, Reduction::Max, square);
            m.total(1, Reduction::Sum, square * weight);
            m.total(2, Reduction::Sum, pressure * weight);
            m.total(3, Reduction::Sum, pressure * pressure * weight);
            m.total(4, Reduction::Sum, square * second_weight);

            let mut sums = [Vector([weight.constant(0.0); 2]); Self::COMBINATIONS];
            for index in 0..m.list_length(&self.fields) {
                let field = m.open_listed(&self.fields, index);
                let velocity = self.get(m, field, at).velocity();
                for (k, sum) in sums.iter_mut().enumerate() {
                    let factor = m.parameter(factors.len() + index * Self::COMBINATIONS + k);
                    *sum = sum.add_scaled(velocity, factor);
                }
            }
            for (k, sum) in sums.into_iter().enumerate() {
                m.total(Self::OF_STATE + k, Reduction::Sum, sum.dot(sum) * weight);
            }
        }
    }
}

/// Its totals are the weighted sums of a field's u and v.
#[derive(Clone, PartialEq)]
pub(crate) struct IntegrateVelocity {
    pub level: Arc<Level>,
    pub weights: Field<1>,
    pub field: Field<NVARS>,
}

impl ElementKernel for IntegrateVelocity {
    const NAME: &'static str = "integrate_velocity";

    fn totals(&self) -> Vec<Reduction> {
        vec![Reduction::Sum; 2]
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (weights, field) = (m.open(self.weights), m.open(self.field));
        for at in m.points(self.level.kinds[m.kind()].points) {
            let weighted = m.get(field, at).velocity() * m.get(weights, at)[0];
            m.total(0, Reduction::Sum, weighted[0]);
            m.total(1, Reduction::Sum, weighted[1]);
        }
    }
}
