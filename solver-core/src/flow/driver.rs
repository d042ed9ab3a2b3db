//! Chooses the solver that a problem asks for, and builds that solver's settings.

use crate::device::Device;
use crate::equations::{Equations, PointWeights, RmsNorm, StateField};
use crate::error::FlowError;
use crate::implicit::{
    AndersonSettings, AndersonSolver, Patches, PseudoTimeSettings, PseudoTimeSolver, StageSolver,
};
use crate::newton::Newton;
use crate::problem::given::GivenValues;
use crate::problem::{InnerMethod, LinearSolver, Problem, Scales, Scheme, Stepping, Time};
use crate::time::{ControlSettings, ErrorControl, TimeStepper};
use crate::variables::NVARS;

/// The default error of an automatic step of BDF, and of any other. A fixed step is divided only if it
/// is well above the first, and the error of `sdirk33` is estimated for a scheme of lower order.
const AUTOMATIC_BDF_TOLERANCE: f64 = 4e-5;
const TOLERANCE: f64 = 1e-4;

/// The given values count towards the scales this many fixed steps ahead, or this share of the run.
const HORIZON_STEPS: f64 = 8.0;
const HORIZON_SHARE: f64 = 0.1;

/// The error that a step may have where the case states none.
pub fn default_time_tolerance(time: &Time) -> f64 {
    match (time.scheme, time.stepping) {
        (Scheme::Bdf, Stepping::Adaptive) => AUTOMATIC_BDF_TOLERANCE,
        _ => TOLERANCE,
    }
}

/// The time stepper, or the steady solver.
pub(super) enum Driver {
    Unsteady {
        stepper: Box<TimeStepper>,
        /// The converged solver's preconditioner, and the bytes of its factors.
        factors: Option<(LinearSolver, u64)>,
    },
    /// A saved state does not count as `solved`, since the case may have changed.
    Steady { newton: Box<Newton>, solved: bool },
}

impl Driver {
    /// `reduced` is the `stated` problem as the device solves it.
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        state: StateField,
        [stated, reduced]: [&Problem; 2],
        scales: &Scales,
    ) -> Result<Self, FlowError> {
        let Scales { speed, length, pseudo_step, pseudo_tolerance, .. } = *scales;
        let Problem { ref inner, time, precision, filter, .. } = *stated;
        if stated.is_steady() {
            let weights = PointWeights::new(equations, length);
            let (tolerance, starts_near) = (inner.tolerance, false);
            let has_feedback = stated
                .source
                .iter()
                .flatten()
                .any(|term| (0..NVARS).any(|variable| term.uses_variable(variable)));
            let of_scalar = |index| {
                stated
                    .insulated_regions(&equations.grouped.mesh, index)
                    .into_iter()
                    .map(move |region| (region, NVARS + index))
            };
            let insulated = (0..stated.scalars.len()).flat_map(of_scalar).collect();
            let newton = Newton {
                tolerance,
                precision,
                weights,
                speed,
                length,
                starts_near,
                has_feedback,
                insulated,
            };
            return Ok(Self::Steady { newton: newton.into(), solved: false });
        }
        let physical_step =
            if let Stepping::Fixed(step) = time.stepping { Some(step) } else { None };
        let (solver, control, factors): (Box<dyn StageSolver>, _, _) = match inner.method {
            InnerMethod::Converged => {
                let (weights, patches) = (
                    PointWeights::new(equations, length),
                    Patches::new(device, equations, inner.solver, speed)?,
                );
                let norm = RmsNorm::new(device, &weights)?;
                let factors = (patches.solver, patches.entries() * size_of::<i16>() as u64);
                let settings =
                    AndersonSettings { tolerance: inner.tolerance, precision, speed, length };
                let solver = AndersonSolver::new(device, equations, &weights, patches, settings)?;
                solver.prepare_kernels(device, state.values)?;
                device.prepare(norm.kernel(device, vec![state.values]).into())?;

                let tolerance = time.tolerance.unwrap_or(default_time_tolerance(&time));
                let [stated, reduced] =
                    [stated, reduced].map(|p| GivenValues::new(&equations.grouped.mesh, p, length));
                let horizon = physical_step
                    .map_or(HORIZON_SHARE * (time.end - time.start), |dt| HORIZON_STEPS * dt);
                let settings = ControlSettings {
                    has_fixed_steps: physical_step.is_some(),
                    is_iterative: factors.0 == LinearSolver::Iterative,
                    norm,
                    tolerance,
                    precision,
                    speed,
                    length,
                    reduced,
                    stated,
                    horizon,
                    span: [time.start, time.end],
                    spring_frequency: equations
                        .body
                        .iter()
                        .flat_map(|body| &body.frequencies)
                        .copied()
                        .fold(0.0, f64::max),
                    cell_size: equations.grouped.mesh.median_element_size(),
                    diffusivity: equations.scalars.least_diffusivity(&equations.scalars.groups[0]),
                };
                (Box::new(solver), Some(ErrorControl::new(settings)), Some(factors))
            }
            InnerMethod::PseudoTime => {
                let (method, tolerance) = (inner.pseudo_time.clone(), pseudo_tolerance);
                let settings =
                    PseudoTimeSettings { method, pseudo_step, tolerance, physical_step, speed };
                (Box::new(PseudoTimeSolver::new(device, equations, settings)?), None, None)
            }
        };
        let stepper =
            TimeStepper::new(device, state, (solver, control), (time, precision, filter))?;
        Ok(Self::Unsteady { stepper: stepper.into(), factors })
    }

    pub fn control(&self) -> Option<&ErrorControl> {
        if let Self::Unsteady { stepper, .. } = self { stepper.control.as_ref() } else { None }
    }

    pub fn factors(&self) -> Option<(LinearSolver, u64)> {
        if let Self::Unsteady { factors, .. } = self { *factors } else { None }
    }
}
