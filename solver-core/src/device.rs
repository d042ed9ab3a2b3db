//! A backend as the solvers use it: kernels launched by value, and the arithmetic of states.

use std::ops::Mul;
use std::sync::Arc;

use crate::backend::{Backend, Field, Kernel, KernelId};
use crate::discretisation::{Level, StateField};
use crate::error::Result;
use crate::kernel::Combine;
use crate::nodal::{Elements, Nodal};
use crate::variables::COUNT;

/// A term of a linear combination: a field, with one weight on its pressure and one on its velocity.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub field: Field<COUNT>,
    pub pressure: f64,
    pub velocity: f64,
}

impl Field<COUNT> {
    /// The term q.
    pub(crate) fn whole(self) -> Term {
        Term { field: self, pressure: 1.0, velocity: 1.0 }
    }

    /// The term M q: the variables that have a time derivative.
    pub(crate) fn velocity(self) -> Term {
        Term { pressure: 0.0, ..self.whole() }
    }

    /// The term (I − M) q.
    pub(crate) fn pressure(self) -> Term {
        Term { velocity: 0.0, ..self.whole() }
    }
}

impl Mul<f64> for Term {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { pressure: self.pressure * factor, velocity: self.velocity * factor, ..self }
    }
}

/// A backend that holds a mesh. Its fields lie at the solution points of one order.
pub struct Device {
    pub(crate) backend: Box<dyn Backend>,
    /// A field that any operation may overwrite.
    pub scratch: Field<COUNT>,
    /// The residuals evaluated on it, of all orders.
    pub(crate) residual_evaluations: u64,
    pub(crate) level: Arc<Level>,
    prepared: Vec<(Kernel, KernelId)>,
}

impl Device {
    pub(crate) fn new(mut backend: Box<dyn Backend>, level: Arc<Level>) -> Result<Self> {
        let scratch = level.field(&mut *backend)?;
        Ok(Self { backend, scratch, residual_evaluations: 0, level, prepared: Vec::new() })
    }

    /// A new field of zeros.
    pub fn field<const N: usize>(&mut self) -> Result<Field<N>> {
        self.level.field(&mut *self.backend)
    }

    /// So many new fields of zeros.
    pub(crate) fn fields(&mut self, count: usize) -> Result<Vec<Field<COUNT>>> {
        (0..count).map(|_| self.field()).collect()
    }

    /// A new state of zeros.
    pub fn state(&mut self) -> Result<StateField> {
        self.level.state(&mut *self.backend)
    }

    /// Runs `kernel`, which the backend prepares at its first launch.
    pub(crate) fn launch(
        &mut self,
        kernel: impl Into<Kernel>,
        parameters: &[f64],
    ) -> Result<KernelId> {
        let kernel = kernel.into();
        let id = match self.prepared.iter().find(|(known, _)| *known == kernel) {
            Some(&(_, id)) => id,
            None => self
                .backend
                .prepare(kernel.clone())
                .inspect(|&id| self.prepared.push((kernel, id)))?,
        };
        self.backend.launch(id, parameters).map(|()| id)
    }

    /// Sets `target` to the sum of `terms`.
    pub(crate) fn assign(&mut self, target: Field<COUNT>, terms: &[Term]) -> Result<()> {
        self.combine(terms, |sum| Combine { target, ..sum })
    }

    /// Sets a state, with its trace, to the sum of `terms`.
    pub(crate) fn assign_state(&mut self, state: StateField, terms: &[Term]) -> Result<()> {
        self.combine(terms, |sum| Combine { target: state.values, trace: Some(state.trace), ..sum })
    }

    /// Launches the kernel that sums `terms`, once `complete` has said where the sum goes.
    pub(crate) fn combine(
        &mut self,
        terms: &[Term],
        complete: impl FnOnce(Combine) -> Combine,
    ) -> Result<()> {
        let weights: Vec<_> =
            terms.iter().flat_map(|term| [term.pressure, term.velocity]).collect();
        let (level, terms) = (self.level.clone(), terms.iter().map(|term| term.field).collect());
        let sum = Combine { level, terms, correction: None, target: self.scratch, trace: None };
        self.launch(complete(sum), &weights).map(drop)
    }

    /// Brings all of a field to the host.
    pub fn read<const N: usize>(&mut self, field: Field<N>) -> Result<Nodal> {
        self.backend.read(field.0, Elements::All)
    }

    /// Sets a field to `values` of its size.
    pub(crate) fn write(&mut self, field: Field<COUNT>, values: &Nodal) -> Result<()> {
        self.backend.write(field.0, &|element, to| to.copy_from_slice(values.element(element)))
    }

    /// Sets every number of a field to `value`.
    pub(crate) fn fill(&mut self, field: Field<COUNT>, value: f64) -> Result<()> {
        self.backend.write(field.0, &|_, values| values.fill(value))
    }

    /// Copies `source` to `target` by way of the host, for rare copies that merit no kernel.
    pub(crate) fn copy_through_host(
        &mut self,
        target: Field<COUNT>,
        source: Field<COUNT>,
    ) -> Result<()> {
        let values = self.backend.read_nearby(source.0)?;
        self.write(target, &values)
    }

    /// Sets a state, with its trace, to `values` of its size.
    pub fn write_state(&mut self, state: StateField, values: &Nodal) -> Result<()> {
        self.write(state.values, values)?;
        self.assign_state(state, &[state.values.whole()])
    }
}
