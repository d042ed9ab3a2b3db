//! How each implicit stage is solved.

use std::collections::BTreeMap;

use super::Space;
use crate::variables::NVARS;

/// The choice of inner solver. The settings of both are kept, so that `--inner` can select either.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inner {
    /// The solver that runs.
    pub method: InnerMethod,
    /// The converged or steady solver's tolerance on an update, relative to the reference speed.
    pub tolerance: Option<f64>,
    /// The converged solver's preconditioner, if the case chooses it.
    pub solver: Option<LinearSolver>,
    /// The settings of pseudo-time.
    pub pseudo_time: PseudoTime,
}

/// The preconditioner of the converged solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinearSolver {
    /// The factors of the whole Jacobian.
    Direct,
    /// Element blocks, factorised patches of thin cells, and a coarse correction.
    Iterative,
}

/// A way to solve an implicit stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InnerMethod {
    /// Preconditioned iteration, to a tolerance.
    #[default]
    Converged,
    /// Explicit marching in pseudo-time, as in PyFR.
    PseudoTime,
}

/// Explicit marching of a stage to a steady state in pseudo-time.
#[derive(Clone, Debug, PartialEq)]
pub struct PseudoTime {
    /// The explicit scheme.
    pub scheme: PseudoScheme,
    /// The pseudo-step Δτ. With `control`, this is the initial and the minimum local Δτ.
    pub step: Option<f64>,
    /// The iteration of a stage at which convergence is first measured.
    pub min_iterations: usize,
    /// The maximum number of iterations per stage, at least 1.
    pub max_iterations: usize,
    /// For p, u and v: the norm of (change over a pseudo-step)/Δτ at which a stage stops.
    pub tolerance: Option<[f64; NVARS]>,
    /// The norm in which `tolerance` is measured.
    pub norm: ResidualNorm,
    /// Adapts Δτ for each variable at each point. Needs a `scheme` with an error estimate.
    pub control: Option<LocalControl>,
    /// The p-multigrid cycle, if any.
    pub multigrid: Option<Multigrid>,
}

impl Default for PseudoTime {
    fn default() -> Self {
        Self {
            scheme: PseudoScheme::Rk45,
            step: None,
            min_iterations: 1,
            max_iterations: 100,
            tolerance: None,
            norm: ResidualNorm::L2,
            control: None,
            multigrid: None,
        }
    }
}

/// An explicit Runge-Kutta scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PseudoScheme {
    /// Forward Euler.
    Euler,
    /// Shu and Osher's, of order 3.
    TvdRk3,
    /// The classical one, of order 4.
    Rk4,
    /// Four stages, order 3, with an error estimate.
    Rk34,
    /// Five stages, order 4, with an error estimate.
    Rk45,
}

/// A norm over all N solution points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResidualNorm {
    /// √(Σr²/3N).
    L2,
    /// The greatest magnitude.
    Uniform,
}

/// A PI controller of each local pseudo-step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalControl {
    /// The absolute error tolerance of a pseudo-step: PyFR's `atol`.
    pub tolerance: f64,
    /// The exponent on the present error, times the scheme's order.
    pub alpha: f64,
    /// The exponent on the previous error, times the scheme's order.
    pub beta: f64,
    /// The safety factor, which multiplies each proposed Δτ.
    pub safety: f64,
    /// The minimum ratio of a new Δτ to the previous one.
    pub min_factor: f64,
    /// The maximum ratio of a new Δτ to the previous one.
    pub max_factor: f64,
    /// The greatest Δτ, as a multiple of [`PseudoTime::step`].
    pub max_multiple: f64,
}

/// p-multigrid, by the full approximation scheme.
#[derive(Clone, Debug, PartialEq)]
pub struct Multigrid {
    /// The (order, number of pseudo-steps) of each visit, from the top order and back to it. Orders
    /// change by at most one per visit. A fractional number is met on average over the cycles.
    pub cycle: Vec<(usize, f64)>,
    /// The ratio of Δτ on a level to Δτ on the next finer level.
    pub step_factor: f64,
    /// The discretisations of coarse levels, by order. A level not listed uses the top's settings.
    pub spaces: BTreeMap<usize, Space>,
}
