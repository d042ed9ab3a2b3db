//! Second passes that march in pseudo-time.
//!
//! A stage of the physical scheme is the root of its defect, G(q) = (I − M) R + M (γ R − q/Δt) +
//! forcing. At the top order the forcing holds the earlier stages and qⁿ/Δt. On a lower multigrid
//! level it makes G equal to the restricted defect of the level above.

use std::array::from_fn;
use std::sync::Arc;

use super::{SecondPass, parameters};
use crate::backend::{ElementKernel, Field, Machine, OperatorId, Point, Reduction};
use crate::discretisation::{Level, StateField};
use crate::element::PerShape;
use crate::physics::State;
use crate::problem::LocalControl;
use crate::real::Real;
use crate::variables::NVARS;
use crate::vector::Vector;

/// The launch parameters of the kernels in this file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PseudoParameters<R> {
    /// The physical scheme's diagonal γ.
    pub diagonal: R,
    /// 1/Δt.
    pub inverse_step: R,
    /// Δτ, where it is not local.
    pub pseudo_step: R,
    /// X accumulates the result, and Y is the next stage's input. With k = Δτ G(Y), a stage sets
    /// Y = X + c (q⁰ − X) + a k, X += b k and error += e k.
    pub a: R,
    pub b: R,
    pub c: R,
    pub e: R,
}

impl<R: Real> PseudoParameters<R> {
    pub fn values(self) -> [R; 7] {
        [self.diagonal, self.inverse_step, self.pseudo_step, self.a, self.b, self.c, self.e]
    }

    #[inline(always)]
    fn read<M: Machine<Real = R>>(m: &mut M) -> Self {
        let [diagonal, inverse_step, pseudo_step, a, b, c, e] = parameters(m);
        Self { diagonal, inverse_step, pseudo_step, a, b, c, e }
    }

    /// The terms of G in R: (I − M) R + γ M R.
    #[inline(always)]
    fn weighted(self, residual: State<R>) -> State<R> {
        residual.with_velocity(residual.velocity() * self.diagonal)
    }
}

/// The fields of one multigrid level.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Registers {
    /// q between pseudo-steps. During one, the values are X and the trace is that of Y.
    pub state: StateField,
    /// Y, which the first pass replaces by its divergence.
    pub work: Field<NVARS>,
    pub forcing: Field<NVARS>,
    /// The terms of G other than R, which are frozen through a pseudo-step.
    pub frozen: Field<NVARS>,
    pub local_dtau: Option<Field<NVARS>>,
}

/// How a kernel forms G at the state.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Defect {
    pub registers: Registers,
    /// Whether `forcing` still holds the restricted defect. The kernel then forms the forcing from
    /// this pass's R, which saves a residual evaluation.
    pub just_restricted: bool,
}

impl Defect {
    /// The terms of G other than R. Just after a restriction, it also writes `forcing`.
    #[inline(always)]
    fn frozen_terms<M: Machine>(
        self,
        m: &mut M,
        at: Point,
        forcing: M::View<NVARS>,
        [state, weighted_residual]: [State<M::Real>; 2],
        inverse_step: M::Real,
    ) -> State<M::Real> {
        let stored = m.get(forcing, at);
        if !self.just_restricted {
            return stored
                .with_velocity(stored.velocity().add_scaled(state.velocity(), -inverse_step));
        }
        let frozen = stored - weighted_residual;
        let velocity = frozen.velocity().add_scaled(state.velocity(), inverse_step);
        m.set(forcing, at, frozen.with_velocity(velocity));
        frozen
    }
}

/// The degree of the polynomials with which PyFR approximates the PI controller's error^exponent.
pub(crate) const FIT_DEGREE: usize = 8;
pub(crate) type Polynomial = [f64; FIT_DEGREE + 1];

/// The PI controller of the local Δτ.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct StepController {
    pub settings: LocalControl,
    pub min_dtau: f64,
    /// The error estimate of this pseudo-step, accumulated over its stages.
    pub error: Field<NVARS>,
    /// The error of the last pseudo-step, divided by the tolerance.
    pub last_error: Field<NVARS>,
    /// The factors on Δτ for `error` and `last_error`, as polynomials in [`Self::abscissa`].
    pub factors: [Polynomial; 2],
}

impl StepController {
    /// The range of errors over which the factors are fitted.
    pub const FITTED: [f64; 2] = [1e-6, 10.0];

    /// Maps the fitted range onto [−1, 1].
    #[inline(always)]
    pub fn abscissa<R: Real>(error: R) -> R {
        let [from, to] = Self::FITTED;
        (error + -0.5 * (from + to)) * (2.0 / (to - from))
    }

    #[inline(always)]
    fn next_dtau<M: Machine>(
        &self,
        m: &mut M,
        at: Point,
        mut dtau: State<M::Real>,
        mut error: State<M::Real>,
    ) -> State<M::Real> {
        let LocalControl { tolerance, safety, min_factor, max_factor, max_multiple, .. } =
            self.settings;
        let last_errors = m.open(self.last_error);
        let last_error = m.get(last_errors, at);
        for i in 0..NVARS {
            error.0[i] = error[i].abs() * m.uniform(tolerance.recip());
            let factor = polynomial(&self.factors[0], Self::abscissa(error[i]))
                * polynomial(&self.factors[1], Self::abscissa(last_error[i]))
                * m.uniform(safety);
            let factor = factor.max(m.uniform(min_factor)).min(m.uniform(max_factor));
            let step = (dtau[i] * factor).max(m.uniform(self.min_dtau));
            dtau.0[i] = step.min(m.uniform(self.min_dtau * max_multiple));
        }
        m.set(last_errors, at, error);
        dtau
    }
}

#[inline(always)]
fn polynomial<R: Real>(coefficients: &Polynomial, x: R) -> R {
    let mut value = x.constant(coefficients[FIT_DEGREE]);
    for i in (0..FIT_DEGREE).rev() {
        value = value.mul_add(x, x.constant(coefficients[i]));
    }
    value
}

/// Norms of the change over a pseudo-step divided by Δτ, for each variable.
pub(crate) struct PseudoChange {
    pub sums_of_squares: [f64; NVARS],
    pub max_abs: [f64; NVARS],
}

impl PseudoChange {
    pub fn from_totals(totals: &[f64]) -> Self {
        Self { sums_of_squares: from_fn(|i| totals[i]), max_abs: from_fn(|i| totals[NVARS + i]) }
    }
}

/// One stage of an explicit Runge-Kutta scheme in two registers.
#[derive(Clone, PartialEq)]
pub(crate) struct PseudoStage {
    pub level: Arc<Level>,
    pub defect: Defect,
    pub first: bool,
    pub last: bool,
    /// Where q⁰, the state before the pseudo-step, is kept if the scheme or the totals need it.
    pub start: Option<Field<NVARS>>,
    pub controller: Option<StepController>,
    /// Whether the totals are a [`PseudoChange`].
    pub measured: bool,
}

impl ElementKernel for PseudoStage {
    const NAME: &'static str = "pseudo_stage";

    fn totals(&self) -> Vec<Reduction> {
        let all = [[Reduction::Sum; NVARS], [Reduction::Max; NVARS]].concat();
        if self.measured { all } else { Vec::new() }
    }

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (registers, points) = (self.defect.registers, self.level.kinds[m.kind()].points);
        let params = PseudoParameters::read(m);
        let second_pass = SecondPass::new(m, &self.level, registers.work);
        let (state, work) = (m.open(registers.state.values), m.open(registers.work));
        let (forcing, frozen) = (m.open(registers.forcing), m.open(registers.frozen));
        // The view of an absent field is never accessed, so `work` serves as a placeholder.
        let local_dtau = m.open(registers.local_dtau.unwrap_or(registers.work));
        let start = m.open(self.start.unwrap_or(registers.work));
        let errors =
            m.open(self.controller.as_ref().map_or(registers.work, |control| control.error));
        let next = m.scratch(points);

        for at in m.points(points) {
            let (x, residual) = (m.get(state, at), params.weighted(second_pass.at(m, at)));
            let mut dtau = match registers.local_dtau {
                Some(_) => m.get(local_dtau, at),
                None => Vector([params.pseudo_step; NVARS]),
            };
            let frozen_terms = match self.first {
                true => {
                    self.defect.frozen_terms(m, at, forcing, [x, residual], params.inverse_step)
                }
                false => m.get(frozen, at),
            };
            let q0 = if self.first || self.start.is_none() { x } else { m.get(start, at) };
            let k = (residual + frozen_terms).times(dtau);

            if let Some(controller) = &self.controller {
                let error = if self.first {
                    k * params.e
                } else {
                    m.get(errors, at).add_scaled(k, params.e)
                };
                if self.last {
                    dtau = controller.next_dtau(m, at, dtau, error);
                    m.set(local_dtau, at, dtau);
                } else {
                    m.set(errors, at, error);
                }
            }

            let advanced = x.add_scaled(k, params.b);
            m.set(state, at, advanced);
            if self.last {
                m.set(next, at, advanced);
            } else {
                let y = if self.start.is_some() { x.add_scaled(q0 - x, params.c) } else { x };
                let y = y.add_scaled(k, params.a);
                m.set(work, at, y);
                m.set(next, at, y);
                if self.first {
                    m.set(frozen, at, frozen_terms);
                }
                if self.first && self.start.is_some() {
                    m.set(start, at, x);
                }
            }
            if self.measured {
                for i in 0..NVARS {
                    let change = (advanced[i] - q0[i]) / dtau[i];
                    m.total(i, Reduction::Sum, change * change);
                    m.total(NVARS + i, Reduction::Max, change.abs());
                }
            }
        }
        self.level.set_trace::<M, NVARS>(m, next, registers.state.trace, 0);
    }
}

/// Restricts the state, G and the local Δτ to the next lower order.
#[derive(Clone, PartialEq)]
pub(crate) struct Restrict {
    pub level: Arc<Level>,
    pub defect: Defect,
    pub restriction: PerShape<OperatorId>,
    pub lower_level: Arc<Level>,
    pub lower: Registers,
    /// A copy of the restricted state, from which the coarse correction is measured.
    pub lower_start: Field<NVARS>,
    /// The ratio of the lower level's Δτ to this level's.
    pub step_factor: f64,
}

impl ElementKernel for Restrict {
    const NAME: &'static str = "restrict";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let (registers, kind) = (self.defect.registers, &self.level.kinds[m.kind()]);
        let params = PseudoParameters::read(m);
        let second_pass = SecondPass::new(m, &self.level, registers.work);
        let (state, forcing) = (m.open(registers.state.values), m.open(registers.forcing));
        let defect = m.scratch(kind.points);
        for at in m.points(kind.points) {
            let (x, residual) = (m.get(state, at), params.weighted(second_pass.at(m, at)));
            let frozen_terms =
                self.defect.frozen_terms(m, at, forcing, [x, residual], params.inverse_step);
            m.set(defect, at, residual + frozen_terms);
        }

        let restriction = self.restriction[kind.shape];
        let points = self.lower_level.kinds[m.kind()].points;
        let (restricted, lower_forcing) = (m.scratch(points), m.open(self.lower.forcing));
        m.product(restriction, &[state], restricted);
        m.product(restriction, &[defect], lower_forcing);
        if let (Some(dtau), Some(lower_dtau)) = (registers.local_dtau, self.lower.local_dtau) {
            let (dtau, lower_dtau, restricted_dtau) =
                (m.open(dtau), m.open(lower_dtau), m.scratch(points));
            m.product(restriction, &[dtau], restricted_dtau);
            let factor = m.uniform(self.step_factor);
            for at in m.points(points) {
                let step = m.get(restricted_dtau, at) * factor;
                m.set(lower_dtau, at, step);
            }
        }
        let lower_state = m.open(self.lower.state.values);
        let lower_start = m.open(self.lower_start);
        for at in m.points(points) {
            let value = m.get(restricted, at);
            m.set(lower_state, at, value);
            m.set(lower_start, at, value);
        }
        self.lower_level.set_trace::<M, NVARS>(m, restricted, self.lower.state.trace, 0);
    }
}
