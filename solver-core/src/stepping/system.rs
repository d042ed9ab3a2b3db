//! The equations in space at the top order, on a backend: a state and its right-hand side.

use std::sync::Arc;

use crate::backend::{Backend, Field, FieldId, Kernel, KernelId};
use crate::discretisation::{BoundaryValues, Cells, Level};
use crate::error::{BackendError, FlowError};
use crate::kernel::{Combine, EvaluateSource, Fluxes, Source, StoreRate};
use crate::mesh::Mesh;
use crate::nodal::{Elements, Nodal};
use crate::problem::{Problem, Scales};

/// The weights on a term's pressure and on its velocity.
pub(crate) type Weights = [f64; 2];

/// A term taken whole.
pub(crate) const WHOLE: Weights = [1.0, 1.0];

/// What the integrator and the inner solvers work on. Between their operations, the level's
/// trace is that of the state.
pub(crate) struct System {
    pub backend: Box<dyn Backend>,
    pub cells: Cells,
    pub problem: Problem,
    pub scales: Scales,
    pub level: Arc<Level>,
    pub state: Field<3>,
    /// Free for any one operation.
    pub work: Field<3>,
    /// What a stage's equations hold besides the state: Σ a K + Uⁿ/Δt.
    pub forcing: Field<3>,
    /// The residuals taken, of all orders.
    pub evaluations: u64,
    source: Option<Source>,
    /// Refills a stored source.
    evaluate_source: Option<KernelId>,
    boundary_values: BoundaryValues,
    time: Option<f64>,
    state_fluxes: KernelId,
    store_rate: KernelId,
    retrace: KernelId,
}

impl System {
    pub fn new(
        mesh: Arc<Mesh>,
        problem: &Problem,
        mut backend: Box<dyn Backend>,
    ) -> Result<Self, FlowError> {
        let scales = Scales::new(&mesh, problem);
        let cells = Cells::new(mesh, problem)?;
        let device = &mut *backend;
        device.arrange(cells.domain.clone())?;
        let level = Level::new(device, &cells, problem, &problem.space, &scales)?;
        let (state, work) = (level.field(device)?, level.field(device)?);

        let (mut source, mut evaluate_source) = (None, None);
        if let Some(formulas) = &problem.source {
            let given = Source::Formulas(
                Arc::new(formulas.clone()),
                level.store_positions(device, &cells)?,
            );
            if formulas.iter().any(|formula| (3..6).any(|variable| formula.uses(variable))) {
                source = Some(given);
            } else {
                let target = level.field(device)?;
                let kernel = EvaluateSource { level: level.clone(), source: given, target };
                evaluate_source = Some(device.prepare(kernel.into())?);
                source = Some(Source::Stored(target));
            }
        }
        let fluxes = Fluxes { source: source.clone(), ..Fluxes::new(&level, state, work) };
        Ok(Self {
            state_fluxes: device.prepare(fluxes.into())?,
            store_rate: device.prepare(StoreRate { level: level.clone(), field: work }.into())?,
            retrace: device.prepare(Combine::new(&level, state, &[state]).traced().into())?,
            forcing: level.field(device)?,
            boundary_values: BoundaryValues::new(&cells, &level),
            problem: problem.clone(),
            evaluations: 0,
            time: None,
            backend,
            cells,
            scales,
            level,
            state,
            work,
            source,
            evaluate_source,
        })
    }

    /// A field of zeros at the solution points.
    pub fn field<const N: usize>(&mut self) -> Result<Field<N>, BackendError> {
        self.level.field(&mut *self.backend)
    }

    pub fn prepare(&mut self, kernel: impl Into<Kernel>) -> Result<KernelId, BackendError> {
        self.backend.prepare(kernel.into())
    }

    /// The first pass of the residual of `state`, into the work field.
    pub fn fluxes(&self, state: Field<3>) -> Fluxes {
        Fluxes { source: self.source.clone(), ..Fluxes::new(&self.level, state, self.work) }
    }

    /// The kernel that sets `target` to a sum of `terms`, and keeps the state's trace.
    pub fn sum(&mut self, target: Field<3>, terms: &[Field<3>]) -> Result<KernelId, BackendError> {
        let traced = target == self.state;
        self.prepare(Combine { traced, ..Combine::new(&self.level, target, terms) })
    }

    /// Launches a [`Combine`].
    pub fn combine(&mut self, kernel: KernelId, weights: &[Weights]) -> Result<(), BackendError> {
        self.backend.launch(kernel, weights.as_flattened())
    }

    /// Brings boundary values and sources to `time`.
    pub fn set_time(&mut self, time: f64) -> Result<(), BackendError> {
        let unsteady = self.problem.source.iter().flatten().any(|formula| formula.uses(2));
        let current = self.time.replace(time).is_some_and(|last| last == time || !unsteady);
        if let Some(kernel) = self.evaluate_source.filter(|_| !current) {
            self.backend.launch(kernel, &[time])?;
        }
        self.boundary_values.update(&mut *self.backend, &self.cells, time)
    }

    /// Launches the first pass of a residual, at the time last set.
    pub fn first_pass(&mut self, kernel: KernelId) -> Result<(), BackendError> {
        self.evaluations += 1;
        self.backend.launch(kernel, &[self.time.unwrap_or_default()])
    }

    /// The same for the state.
    pub fn first_pass_of_state(&mut self) -> Result<(), BackendError> {
        self.first_pass(self.state_fluxes)
    }

    /// Leaves the state's R in the work field.
    pub fn evaluate(&mut self) -> Result<(), BackendError> {
        self.first_pass_of_state()?;
        self.backend.launch(self.store_rate, &[])
    }

    pub fn read<const N: usize>(&mut self, field: Field<N>) -> Result<Nodal, BackendError> {
        self.backend.read(field.0, Elements::All)
    }

    /// A field, at least within two faces of the elements that [`Backend::write`] fills. Where
    /// processes share the mesh, other elements are empty.
    pub fn read_nearby(&mut self, field: FieldId) -> Result<Nodal, BackendError> {
        self.backend.read_nearby(field)
    }

    /// Whether `values` has the size of a state. A follower gets only what fits its leader.
    pub fn fits(&self, values: &Nodal) -> bool {
        let group =
            |element: usize| &self.level.groups[usize::from(self.cells.domain.kind_of[element])];
        let whole = |element: usize| values.element(element).len() == 3 * group(element).points;
        values.elements() == self.cells.mesh.elements().len()
            && (values.values().len() < values.elements() * 3 * group(0).points
                || (0..values.elements()).all(whole))
    }

    /// Sets a field to `values` that fit.
    pub fn write(&mut self, field: Field<3>, values: &Nodal) -> Result<(), BackendError> {
        self.backend
            .write(field.0, &|element, own| own.copy_from_slice(values.element(element)))?;
        if field == self.state { self.combine(self.retrace, &[WHOLE]) } else { Ok(()) }
    }
}
