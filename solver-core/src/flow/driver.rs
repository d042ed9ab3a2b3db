//! Chooses the solver that a problem asks for, and builds that solver's settings.

use crate::device::Device;
use crate::equations::{Equations, RmsNorm, StateField};
use crate::error::FlowError;
use crate::implicit::{
    AndersonSettings, AndersonSolver, PseudoTimeSettings, PseudoTimeSolver, StageSolver,
};
use crate::newton::Newton;
use crate::problem::{InnerMethod, Problem, Scales, Stepping};
use crate::time::{ErrorControl, TimeSettings, TimeStepper};

/// The time stepper, or the steady solver.
pub(super) enum Driver {
    Unsteady(Box<TimeStepper>),
    /// A saved state does not count as `solved`, since the case may have changed.
    Steady {
        newton: Newton,
        solved: bool,
    },
}

impl Driver {
    pub fn new(
        device: &mut Device,
        equations: &Equations,
        state: StateField,
        problem: &Problem,
        scales: &Scales,
    ) -> Result<Self, FlowError> {
        let Scales { speed, length, pseudo_step, pseudo_tolerance, .. } = *scales;
        let Problem { ref inner, time, precision, filter, .. } = *problem;
        if problem.is_steady() {
            let norm = RmsNorm::new(device, equations, length)?;
            let newton = Newton { tolerance: inner.tolerance, precision, norm, speed, length };
            return Ok(Self::Steady { newton, solved: false });
        }
        let physical_step =
            if let Stepping::Fixed(step) = time.stepping { Some(step) } else { None };
        let (solver, control): (Box<dyn StageSolver>, _) = match inner.method {
            InnerMethod::Converged => {
                let norm = RmsNorm::new(device, equations, length)?;
                let settings =
                    AndersonSettings { tolerance: inner.tolerance, precision, speed, length };
                let control =
                    physical_step.is_none().then_some(ErrorControl { norm, speed, length });
                (Box::new(AndersonSolver::new(device, equations, norm, settings)?), control)
            }
            InnerMethod::PseudoTime => {
                let (method, tolerance) = (inner.pseudo_time.clone(), pseudo_tolerance);
                let settings =
                    PseudoTimeSettings { method, pseudo_step, tolerance, physical_step, speed };
                (Box::new(PseudoTimeSolver::new(device, equations, settings)?), None)
            }
        };
        let settings = TimeSettings { scheme: time.scheme, speed, length, control, filter };
        Ok(Self::Unsteady(Box::new(TimeStepper::new(device, state, solver, settings)?)))
    }
}
