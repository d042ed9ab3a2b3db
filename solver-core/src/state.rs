//! Initial states, checkpoints, the quantities that can be read, and step reports.

use std::collections::BTreeMap;

use crate::nodal::Nodal;
use crate::variables::NVARS;

/// Where a flow starts.
#[derive(Clone, Debug)]
pub enum Start {
    /// From the problem's initial values.
    Initial,
    /// From a saved state. History that is missing, or does not fit, starts afresh.
    Saved(Checkpoint),
}

/// The displacement of a rigid body in x, y and angle, and then the rates of those.
pub type BodyState = [[f64; 3]; 2];

/// The name under which a checkpoint holds the body that goes with its state.
pub const BODY_OF_STATE: &str = "state";

/// A state, with the history that makes the following steps repeat bit for bit.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    /// The time of the state.
    pub time: f64,
    /// The number of steps taken so far.
    pub steps: u64,
    /// p, u, v and any scalars at the problem's solution points.
    pub state: Nodal,
    /// The time stepper's scalars, by name. A file keeps them exactly, without interpreting them.
    pub scalars: BTreeMap<String, f64>,
    /// The time stepper's fields, by name, at the solution points.
    pub fields: BTreeMap<String, Nodal>,
    /// Lists of any length, by name, in which a run's outputs keep their state.
    pub output_state: BTreeMap<String, Vec<f64>>,
}

impl Checkpoint {
    /// A checkpoint at step 0, with no history.
    pub fn fresh(time: f64, state: Nodal) -> Self {
        let (scalars, fields, output_state) = Default::default();
        Self { time, steps: 0, state, scalars, fields, output_state }
    }

    /// The same checkpoint, with the `body` of its state if there is one.
    pub fn with_body(mut self, body: Option<BodyState>) -> Self {
        body.into_iter().for_each(|body| self.set_body(BODY_OF_STATE, body));
        self
    }

    /// Stores the `body` that goes with the field of this `name`.
    pub fn set_body(&mut self, name: &str, body: BodyState) {
        self.scalars.extend(body_keys(name).into_iter().flatten().zip(body.into_iter().flatten()));
    }

    /// The body that goes with the field of this `name`, if it is stored and finite.
    pub fn body(&self, name: &str) -> Option<BodyState> {
        let body = body_keys(name)
            .map(|keys| keys.map(|key| self.scalars.get(&key).copied().unwrap_or(f64::NAN)));
        body.as_flattened().iter().all(|value| value.is_finite()).then_some(body)
    }
}

fn body_keys(name: &str) -> [[String; 3]; 2] {
    ["displacement", "rate"]
        .map(|what| ["x", "y", "angle"].map(|axis| format!("{name}-{axis}-{what}")))
}

/// Something that a flow can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    /// p, u, v and any scalars at the solution points.
    State,
    /// The same as the equations are solved: see [`crate::problem::Reduction`].
    ReducedState,
    /// The corrected gradient at the solution points: p_x, p_y, u_x, u_y, v_x, v_y, and so for each scalar.
    Gradient,
    /// The right-hand side R at the solution points, sources included.
    Residual,
    /// The common flux of mass, u and v out of an element, per unit length, on boundary faces.
    /// Points run face after face, each anticlockwise at [`crate::problem::Space::face_points`];
    /// values on other faces mean nothing. Its pressure is that of [`Quantity::ReducedState`].
    /// Each scalar adds its reduced value and its diffusive flux.
    BoundaryFlux,
}

impl Quantity {
    /// Every quantity.
    pub const ALL: [Self; 5] =
        [Self::State, Self::ReducedState, Self::Gradient, Self::Residual, Self::BoundaryFlux];
}

/// One iteration of an inner solver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Iteration {
    /// The iteration's number within its stage, from 1.
    pub number: usize,
    /// The convergence measure for p, u and v, if it was taken: the norm of the update, or of a
    /// pseudo-step's change divided by Δτ.
    pub residual: Option<[f64; NVARS]>,
}

/// How a step went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StepReport {
    /// The inner iterations of all the step's stages.
    pub iterations: Vec<Iteration>,
    /// The greatest final [`Iteration::residual`] of the stages that missed their tolerance.
    pub unconverged: Option<f64>,
    /// The number of retries with a shorter Δt.
    pub retries: usize,
    /// Whether a part of the step stands although it failed its error test at the shortest Δt.
    pub is_inaccurate: bool,
    /// Whether a fixed step was too long to follow the flow.
    pub is_too_coarse: bool,
}

impl StepReport {
    /// Notes a stage that ended short of its tolerance, with this `residual`.
    pub(crate) fn note_unconverged(&mut self, residual: f64) {
        self.unconverged =
            Some(self.unconverged.map_or(residual, |greatest| greatest.max(residual)));
    }
}
