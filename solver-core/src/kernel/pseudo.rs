//! Second passes that march in pseudo-time.
//!
//! A stage of the physical scheme is the root of G(U) = (R_p, γ R − U/Δt) + forcing. At the top
//! order the forcing holds the earlier stages and Uⁿ/Δt; below, the defect of the level above.

use std::sync::Arc;

use super::Rate;
use crate::backend::{ElementKernel, Field, Machine, OperatorId, Point, Reduction};
use crate::discretisation::Level;
use crate::element::PerShape;
use crate::physics::State;
use crate::problem::LocalControl;
use crate::real::Real;
use crate::vector::Vector;

/// The parameters of the kernels in this file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PseudoParameters<R> {
    /// The physical scheme's diagonal γ.
    pub diagonal: R,
    /// 1/Δt.
    pub inverse_step: R,
    /// Δτ, where it is not local.
    pub pseudo_step: R,
    /// With k = Δτ G(Y), a stage sets Y = X + c (U⁰ − X) + a k, X += b k and error += e k.
    pub a: R,
    pub b: R,
    pub c: R,
    pub e: R,
}

impl PseudoParameters<f64> {
    pub fn values(self) -> [f64; 7] {
        [self.diagonal, self.inverse_step, self.pseudo_step, self.a, self.b, self.c, self.e]
    }
}

impl<R: Real> PseudoParameters<R> {
    #[inline(always)]
    fn new<M: Machine<Real = R>>(m: &mut M) -> Self {
        Self {
            diagonal: m.parameter(0),
            inverse_step: m.parameter(1),
            pseudo_step: m.parameter(2),
            a: m.parameter(3),
            b: m.parameter(4),
            c: m.parameter(5),
            e: m.parameter(6),
        }
    }

    /// R's part in G.
    #[inline(always)]
    fn weighted(self, rate: State<R>) -> State<R> {
        rate.with_velocity(rate.velocity() * self.diagonal)
    }
}

/// The fields of one level.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    /// U between pseudo-steps, and X within one.
    pub state: Field<3>,
    /// Y, and in its place the divergence.
    pub work: Field<3>,
    pub forcing: Field<3>,
    /// All of G but R, fixed through a pseudo-step.
    pub frozen: Field<3>,
    /// The local Δτ.
    pub steps: Option<Field<3>>,
}

/// G at the state, for the kernels that start from it.
#[derive(Clone, Copy)]
pub(crate) struct Defect {
    pub registers: Registers,
    /// The state has just been restricted, and `forcing` holds what G is to be there. This
    /// saves the residual that would only serve to turn that into a forcing.
    pub arriving: bool,
}

impl Defect {
    /// All of G but R.
    #[inline(always)]
    fn frozen<M: Machine>(
        self,
        m: &mut M,
        at: Point,
        forcing: M::Tile<3>,
        [state, weighted_rate]: [State<M::Real>; 2],
        inverse_step: M::Real,
    ) -> State<M::Real> {
        let stored = m.get(forcing, at);
        if !self.arriving {
            return stored.with_velocity(stored.velocity().plus(state.velocity(), -inverse_step));
        }
        let frozen = stored - weighted_rate;
        let velocity = frozen.velocity().plus(state.velocity(), inverse_step);
        m.set(forcing, at, frozen.with_velocity(velocity));
        frozen
    }
}

/// The PI controller of the local Δτ.
#[derive(Clone, Copy)]
pub(crate) struct Controller {
    pub settings: LocalControl,
    pub least_step: f64,
    /// The error of this pseudo-step, as it is summed.
    pub error: Field<3>,
    /// The scaled error of the last one.
    pub last_error: Field<3>,
    /// The factors for those two errors, as polynomials in [`Controller::abscissa`].
    pub factors: [[f64; 9]; 2],
}

impl Controller {
    /// The range of errors over which the factors are fitted.
    pub const FITTED: [f64; 2] = [1e-6, 10.0];

    /// Maps the fitted range onto [−1, 1].
    #[inline(always)]
    pub fn abscissa<R: Real>(error: R) -> R {
        let [from, to] = Self::FITTED;
        (error + -0.5 * (from + to)) * (2.0 / (to - from))
    }

    #[inline(always)]
    fn next_steps<M: Machine>(
        &self,
        m: &mut M,
        at: Point,
        mut steps: State<M::Real>,
        mut error: State<M::Real>,
    ) -> State<M::Real> {
        let LocalControl { tolerance, safety, min_factor, max_factor, max_multiple, .. } =
            self.settings;
        let memory = m.open(self.last_error);
        let last_error = m.get(memory, at);
        for i in 0..3 {
            error.0[i] = error[i].abs() * m.uniform(tolerance.recip());
            let factor = polynomial(&self.factors[0], Self::abscissa(error[i]))
                * polynomial(&self.factors[1], Self::abscissa(last_error[i]))
                * m.uniform(safety);
            let factor = factor.max(m.uniform(min_factor)).min(m.uniform(max_factor));
            let step = (steps[i] * factor).max(m.uniform(self.least_step));
            steps.0[i] = step.min(m.uniform(self.least_step * max_multiple));
        }
        m.set(memory, at, error);
        steps
    }
}

#[inline(always)]
fn polynomial<R: Real>(rising: &[f64; 9], x: R) -> R {
    let mut value = x.constant(rising[8]);
    for i in (0..8).rev() {
        value = value.mul_add(x, x.constant(rising[i]));
    }
    value
}

/// The change over a pseudo-step divided by Δτ, for p, u and v.
pub(crate) struct Measure {
    pub sums_of_squares: [f64; 3],
    pub greatest: [f64; 3],
}

impl Measure {
    pub fn from_totals(totals: &[f64]) -> Self {
        Self {
            sums_of_squares: [totals[0], totals[1], totals[2]],
            greatest: [totals[3], totals[4], totals[5]],
        }
    }
}

/// One stage of an explicit Runge-Kutta scheme in two registers.
pub(crate) struct PseudoStage {
    pub level: Arc<Level>,
    pub defect: Defect,
    pub first: bool,
    pub last: bool,
    /// Where U⁰ is kept, if the scheme or the measure needs it.
    pub start: Option<Field<3>>,
    pub controller: Option<Controller>,
    /// Whether the totals are a [`Measure`].
    pub measured: bool,
}

impl ElementKernel for PseudoStage {
    const NAME: &'static str = "pseudo_stage";

    fn totals(&self) -> Vec<Reduction> {
        let all = [[Reduction::Sum; 3], [Reduction::Max; 3]].concat();
        if self.measured { all } else { Vec::new() }
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (registers, points) = (self.defect.registers, self.level.groups[m.kind()].points);
        let given = PseudoParameters::new(m);
        let rate = Rate::new(m, &self.level, registers.work);
        let (state, work) = (m.open(registers.state), m.open(registers.work));
        let (forcing, frozen) = (m.open(registers.forcing), m.open(registers.frozen));
        // A tile that is not wanted is never touched, so any other may stand in for it.
        let local_steps = m.open(registers.steps.unwrap_or(registers.state));
        let start = m.open(self.start.unwrap_or(registers.state));
        let errors = m.open(self.controller.as_ref().map_or(registers.state, |own| own.error));
        let next = m.scratch(points);

        for at in m.points(points) {
            let (x, rate) = (m.get(state, at), given.weighted(rate.at(m, at)));
            let mut steps = match registers.steps {
                Some(_) => m.get(local_steps, at),
                None => Vector([given.pseudo_step; 3]),
            };
            let rest = match self.first {
                true => self.defect.frozen(m, at, forcing, [x, rate], given.inverse_step),
                false => m.get(frozen, at),
            };
            let origin = if self.first || self.start.is_none() { x } else { m.get(start, at) };
            let k = (rate + rest).times(steps);

            if let Some(controller) = &self.controller {
                let error =
                    if self.first { k * given.e } else { m.get(errors, at).plus(k, given.e) };
                if self.last {
                    steps = controller.next_steps(m, at, steps, error);
                    m.set(local_steps, at, steps);
                } else {
                    m.set(errors, at, error);
                }
            }

            let advanced = x.plus(k, given.b);
            m.set(state, at, advanced);
            if self.last {
                m.set(next, at, advanced);
            } else {
                let y = if self.start.is_some() { x.plus(origin - x, given.c) } else { x };
                let y = y.plus(k, given.a);
                m.set(work, at, y);
                m.set(next, at, y);
                if self.first {
                    m.set(frozen, at, rest);
                }
                if self.first && self.start.is_some() {
                    m.set(start, at, x);
                }
            }
            if self.measured {
                for i in 0..3 {
                    let change = (advanced[i] - origin[i]) / steps[i];
                    m.total(i, Reduction::Sum, change * change);
                    m.total(3 + i, Reduction::Max, change.abs());
                }
            }
        }
        self.level.set_trace(m, next);
    }
}

/// Takes the state, G and the local Δτ one order down.
pub(crate) struct Restrict {
    pub level: Arc<Level>,
    pub defect: Defect,
    pub restriction: PerShape<OperatorId>,
    pub lower_level: Arc<Level>,
    pub lower: Registers,
    /// A copy of the restricted state, from which the way up measures the correction.
    pub lower_arrival: Field<3>,
    /// The factor on Δτ.
    pub step_factor: f64,
}

impl ElementKernel for Restrict {
    const NAME: &'static str = "restrict";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (registers, group) = (self.defect.registers, &self.level.groups[m.kind()]);
        let given = PseudoParameters::new(m);
        let rate = Rate::new(m, &self.level, registers.work);
        let (state, forcing) = (m.open(registers.state), m.open(registers.forcing));
        let defect = m.scratch(group.points);
        for at in m.points(group.points) {
            let known = [m.get(state, at), given.weighted(rate.at(m, at))];
            let rest = self.defect.frozen(m, at, forcing, known, given.inverse_step);
            m.set(defect, at, known[1] + rest);
        }

        let restriction = self.restriction[group.shape];
        let points = self.lower_level.groups[m.kind()].points;
        let (restricted, lower_forcing) = (m.scratch(points), m.open(self.lower.forcing));
        m.product(restriction, &[state], restricted);
        m.product(restriction, &[defect], lower_forcing);
        if let (Some(steps), Some(lower_steps)) = (registers.steps, self.lower.steps) {
            let (steps, lower_steps, mean) =
                (m.open(steps), m.open(lower_steps), m.scratch(points));
            m.product(restriction, &[steps], mean);
            let factor = m.uniform(self.step_factor);
            for at in m.points(points) {
                let step = m.get(mean, at) * factor;
                m.set(lower_steps, at, step);
            }
        }
        let (lower_state, arrival) = (m.open(self.lower.state), m.open(self.lower_arrival));
        for at in m.points(points) {
            let value = m.get(restricted, at);
            m.set(lower_state, at, value);
            m.set(arrival, at, value);
        }
        self.lower_level.set_trace(m, restricted);
    }
}
