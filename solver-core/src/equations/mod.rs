//! The equations after discretisation in space: M dq/dt = R(q, θ, t).
//!
//! q holds the [`crate::variables`] at the solution points. M is diagonal: 1 for a variable that
//! has a time derivative, and 0 for the pressure. Time schemes, stage solvers and Newton's method
//! are clients of [`Equations`], and keep their own states and storage.

mod body;
mod boundary_values;
mod drive;
mod jacobian;
mod norm;
mod scalars;
mod source;

use std::sync::{Arc, OnceLock};

pub(crate) use body::{Body, Unknown};
use boundary_values::BoundaryValues;
use drive::Constraint;
pub use jacobian::{AssembledJacobian, Jacobian, ShiftedFactors};
pub(crate) use jacobian::{Border, Sparsity};
pub(crate) use norm::{Pins, PointWeights, RmsNorm, Sizes};
use scalars::Scalars;
use source::StoredSource;

use crate::backend::{Backend, Field, Kernel};
use crate::device::Device;
pub use crate::discretisation::StateField;
use crate::discretisation::{GroupedMesh, Level};
use crate::error::{FlowError, Result};
use crate::kernel::{Arguments, Fluxes, StoreResidual};
use crate::mesh::Mesh;
use crate::nodal::Nodal;
use crate::physics::MeshMotion;
pub use crate::physics::Parameters;
use crate::problem::{ANGLE, Frame, InnerMethod, Precision, Problem, Space};
use crate::state::BodyState;
use crate::variables::{NVARS, U, V};
use crate::vector::Vector;

/// M dq/dt = R(q, θ, t) on one mesh, at one polynomial order.
pub struct Equations {
    /// θ. A change applies from the next residual on.
    pub parameters: Parameters<f64>,

    pub(crate) grouped: Arc<GroupedMesh>,
    pub(crate) level: Arc<Level>,
    pub(crate) boundary_values: BoundaryValues,
    pub(crate) scalars: Scalars,
    pub(crate) constraint: Option<Constraint>,
    /// The body on springs, if there is one, and its free coordinates as R now holds them.
    pub(crate) body: Option<Arc<Body>>,
    pub(crate) body_state: BodyState,
    /// The mesh moves at its mean rates over this long a past, though none before `start_time`. It is 0 but for a preconditioner.
    pub(crate) mean_motion_time: f64,
    start_time: f64,
    source: Option<StoredSource>,
    /// The share by which a source's time lags. A step that ends just before a jump must not see the
    /// jump, even once the device has rounded the time.
    source_lag: f64,
    /// That of each group of variables, on the whole mesh.
    sparsities: OnceLock<Vec<Sparsity>>,
}

impl Equations {
    /// Discretises `problem` on `backend`, and returns the device on which the equations work.
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        parameters: Parameters<f64>,
        mut backend: Box<dyn Backend>,
    ) -> Result<(Self, Device), FlowError> {
        let grouped = Arc::new(GroupedMesh::new(mesh, problem)?);
        backend.set_domain(grouped.domain.clone())?;
        let mut equations =
            Self::without_source(&mut *backend, grouped, &problem.used_space(), parameters)?;
        let mut device = Device::new(backend, equations.level.clone())?;
        equations.scalars = Scalars::new(&equations.grouped.mesh, problem);
        if let Some((drive, period)) =
            problem.drive.as_ref().zip(problem.driven_period(&equations.grouped.mesh)?)
        {
            equations.constraint =
                Some(Constraint::new(&mut device, &equations, &drive.flow_rate, period)?);
        }
        equations.start_time = problem.time.start;
        equations.body = Body::new(&mut device, &equations.grouped, problem)?.map(Arc::new);
        if let Some(formulas) = &problem.sources() {
            if problem.inner.method == InnerMethod::Converged
                && problem.precision == Precision::Single
            {
                equations.source_lag = 4.0 * problem.precision.epsilon();
            }
            equations.source = Some(StoredSource::new(&mut device, &equations.grouped, formulas)?);
        }
        Ok((equations, device))
    }

    /// The same equations in a lower-order `space`, as a level of p-multigrid. The source is
    /// omitted, as the restricted defect contains it.
    pub(crate) fn coarsened(&self, device: &mut Device, space: &Space) -> Result<Self, FlowError> {
        let penalty = space.penalty.unwrap_or(self.parameters.penalty);
        let parameters = Parameters { penalty, ..self.parameters };
        Self::without_source(&mut *device.backend, self.grouped.clone(), space, parameters)
    }

    fn without_source(
        backend: &mut dyn Backend,
        grouped: Arc<GroupedMesh>,
        space: &Space,
        parameters: Parameters<f64>,
    ) -> Result<Self, FlowError> {
        let level = Level::new(backend, &grouped, space, parameters.viscosity > 0.0)?;
        let boundary_values = BoundaryValues::new(&grouped, &level);
        let (scalars, constraint, body, body_state, source, sparsities) = Default::default();
        Ok(Self {
            parameters,
            grouped,
            level,
            boundary_values,
            scalars,
            constraint,
            body,
            body_state,
            mean_motion_time: 0.0,
            start_time: 0.0,
            source,
            source_lag: 0.0,
            sparsities,
        })
    }

    /// The number of variables at each solution point. [`crate::variables::mass`] gives the diagonal of M.
    pub fn width(&self) -> usize {
        NVARS + self.level.scalars
    }

    /// Sets `result` to R(`q`, θ, `time`).
    pub fn residual(
        &mut self,
        device: &mut Device,
        q: StateField,
        time: f64,
        result: Field<NVARS>,
    ) -> Result<()> {
        self.first_pass(device, q, time, result)?;
        device.launch(
            StoreResidual {
                level: self.level.clone(),
                field: result,
                scalars: self.scalars.carried.clone(),
            },
            &[],
        )
    }

    /// Begins R(`q`, θ, `time`) in `divergence`, for a kernel that completes it with a
    /// [`crate::kernel::SecondPass`] and uses it at once.
    pub(crate) fn first_pass(
        &mut self,
        device: &mut Device,
        q: StateField,
        time: f64,
        divergence: Field<NVARS>,
    ) -> Result<()> {
        device.residual_evaluations += 1;
        self.launch_on(device, self.fluxes(q, divergence), q, time)
    }

    /// Launches a `kernel` that takes the arguments of R, for the state `q` at `time`.
    pub(crate) fn launch_on(
        &mut self,
        device: &mut Device,
        kernel: impl Into<Kernel>,
        q: StateField,
        time: f64,
    ) -> Result<()> {
        self.body_state = device.body(q.values);
        let parameters = self.set_time(device, time)?;
        device.launch(kernel, &parameters)
    }

    /// The kernel that writes the boundary flux of a `state` to a `target`.
    pub(crate) fn boundary_flux(&self, state: StateField, target: Field<NVARS>) -> Fluxes {
        Fluxes {
            boundary_flux: Some(target),
            source: None,
            is_driven: false,
            ..self.fluxes(state, state.values)
        }
    }

    /// Where the mesh is at `time`, with the free coordinates of a `body`.
    pub(crate) fn frame(&self, time: f64, body: BodyState) -> Frame {
        self.grouped.motion.as_ref().map_or(Frame::default(), |motion| motion.at(time, body))
    }

    /// The kernel of the first pass.
    pub(crate) fn fluxes(&self, state: StateField, divergence: Field<NVARS>) -> Fluxes {
        let (level, source) = (self.level.clone(), self.source.as_ref().map(|s| s.source.clone()));
        let (is_driven, scalars) = (self.constraint.is_some(), self.scalars.carried.clone());
        Fluxes { level, state, divergence, source, is_driven, scalars, boundary_flux: None }
    }

    /// Updates the boundary values and the stored parts of any source to `time`, and returns the launch parameters.
    fn set_time(&mut self, device: &mut Device, time: f64) -> Result<Vec<f64>> {
        let force = self
            .constraint
            .as_ref()
            .map_or([0.0; 2], |held| held.direction.map(|part| held.force * part));
        let arguments = Arguments {
            time: time - self.source_lag * time.abs(),
            theta: self.parameters,
            force: Vector(force),
        };
        let (mut frame, span) =
            (self.frame(time, self.body_state), self.mean_motion_time.min(time - self.start_time));
        if let Some(motion) = self.grouped.motion.as_ref().filter(|_| span > 0.0) {
            frame.rates = motion.mean_rates([time - span, time], self.body_state);
        }
        let Frame { pose, rates } = frame;
        let parameters = arguments.values(MeshMotion {
            velocity: Vector(frame.velocity_at(pose.pivot)),
            spin: rates[ANGLE],
            turn: pose.to_fixed([1.0, 0.0]),
            origin: Vector(pose.place([0.0; 2])),
        });
        if let Some(source) = &mut self.source {
            source.update(device, (arguments.time, pose), &parameters)?;
        }
        self.boundary_values.update(device, time, self.body_state).map(|()| parameters.into())
    }

    /// The number of solution points of each element.
    pub(crate) fn points(&self) -> impl Iterator<Item = usize> {
        self.grouped.domain.kind_of.iter().map(|&kind| self.level.kinds[usize::from(kind)].points)
    }

    /// The position and the value of the greatest |u| + |v| in `values`. A NaN counts as infinite.
    pub(crate) fn peak(&self, values: &Nodal) -> ([f64; 2], f64) {
        let (mut peak_element, mut peak_point, mut peak) = (0, 0, 0.0);
        for element in 0..values.elements() {
            for (point, state) in values.element(element).chunks_exact(values.width()).enumerate() {
                let (u, v) = (state[U], state[V]);
                let size = if (u + v).is_nan() { f64::INFINITY } else { u.abs() + v.abs() };
                if size > peak {
                    (peak_element, peak_point, peak) = (element, point, size);
                }
            }
        }
        let basis = &self.level.references[self.grouped.kind(peak_element).shape].basis;
        (self.grouped.mesh.position(peak_element, basis.points()[peak_point]), peak)
    }
}
