//! A backend as the solvers use it: kernel launches, and linear combinations of fields.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::backend::{Backend, Field, FieldId, Kernel, KernelId};
use crate::discretisation::{Level, StateField};
use crate::error::Result;
use crate::kernel::{Combine, Term};
use crate::nodal::{Elements, Nodal};
use crate::state::BodyState;
use crate::variables::NVARS;

/// A backend that holds a mesh. Its fields lie at the solution points of one order.
pub struct Device {
    pub(crate) backend: Box<dyn Backend>,
    /// A field that any operation may overwrite.
    pub scratch: Field<NVARS>,
    /// The number of residual evaluations on this device, over all p-multigrid levels.
    pub(crate) residual_evaluations: u64,
    pub(crate) level: Arc<Level>,
    /// Once this is set, solvers give up the work in hand.
    pub(crate) interrupt: Arc<AtomicBool>,
    prepared: Vec<(Kernel, KernelId)>,
    /// The motion of a body on springs, as the part of each field that stays on the host. Linear combinations include it,
    /// so the time schemes need no code for it.
    bodies: HashMap<FieldId, BodyState>,
}

impl Device {
    pub(crate) fn new(mut backend: Box<dyn Backend>, level: Arc<Level>) -> Result<Self> {
        let scratch = level.variables(&mut *backend)?;
        let (interrupt, prepared, bodies) = Default::default();
        Ok(Self { backend, scratch, residual_evaluations: 0, level, interrupt, prepared, bodies })
    }

    /// Whether the root's `interrupt` is set. All ranks must make this call.
    pub(crate) fn is_interrupted(&mut self) -> Result<bool> {
        let flag = self.interrupt.load(Ordering::Relaxed);
        let Some(ranks) = self.backend.communicator() else { return Ok(flag) };
        Ok(ranks.broadcast_number(flag.into())? != 0.0)
    }

    /// The root's [`Backend::speed_over_host`]. All ranks must make this call.
    pub(crate) fn speed_over_host(&mut self) -> Result<f64> {
        let speed = self.backend.speed_over_host();
        self.backend.communicator().map_or(Ok(speed), |ranks| ranks.broadcast_number(speed))
    }

    /// A new field of zeros.
    pub fn field<const N: usize>(&mut self) -> Result<Field<N>> {
        self.level.field(&mut *self.backend)
    }

    /// A new field of zeros, with a number for each variable.
    pub fn variables(&mut self) -> Result<Field<NVARS>> {
        self.level.variables(&mut *self.backend)
    }

    /// `count` such fields.
    pub(crate) fn fields(&mut self, count: usize) -> Result<Vec<Field<NVARS>>> {
        (0..count).map(|_| self.variables()).collect()
    }

    /// A new state of zeros.
    pub fn state(&mut self) -> Result<StateField> {
        self.level.state(&mut *self.backend)
    }

    /// Runs `kernel` on every element.
    pub(crate) fn launch(&mut self, kernel: impl Into<Kernel>, params: &[f64]) -> Result<()> {
        let id = self.prepare(kernel.into())?;
        self.backend.launch(id, params)
    }

    /// Runs `kernel`, and returns its totals over all elements.
    pub(crate) fn reduce(&mut self, kernel: impl Into<Kernel>, params: &[f64]) -> Result<Vec<f64>> {
        let id = self.prepare(kernel.into())?;
        self.backend.launch(id, params)?;
        self.backend.totals(id)
    }

    /// Returns the kernel's id. The backend prepares each distinct kernel only once.
    pub(crate) fn prepare(&mut self, kernel: Kernel) -> Result<KernelId> {
        if let Some(&(_, id)) = self.prepared.iter().find(|(known, _)| *known == kernel) {
            return Ok(id);
        }
        self.backend.prepare(kernel.clone()).inspect(|&id| self.prepared.push((kernel, id)))
    }

    /// Lets the backend compile the kernels of [`Self::assign`] and [`Self::assign_state`] ahead of
    /// their use.
    pub(crate) fn prepare_sums(&mut self, state: StateField) -> Result<()> {
        let terms = [state.values.term()];
        self.prepare(Combine::for_state(&self.level, state, &terms).into())?;
        self.prepare(Combine::sum(&self.level, self.scratch, &terms).into()).map(drop)
    }

    /// Sets `target` to the sum of `terms`.
    pub(crate) fn assign(&mut self, target: Field<NVARS>, terms: &[Term]) -> Result<()> {
        self.combine_bodies(target, terms);
        self.launch(Combine::sum(&self.level, target, terms), &Term::weights(terms))
    }

    /// Sets a state, with its trace, to the sum of `terms`.
    pub(crate) fn assign_state(&mut self, state: StateField, terms: &[Term]) -> Result<()> {
        self.combine_bodies(state.values, terms);
        self.launch(Combine::for_state(&self.level, state, terms), &Term::weights(terms))
    }

    fn combine_bodies(&mut self, target: Field<NVARS>, terms: &[Term]) {
        if !self.bodies.is_empty() {
            let entry = |order: usize, index: usize| {
                terms.iter().map(|term| term.evolving * self.body(term.field)[order][index]).sum()
            };
            self.set_body(target, [0, 1].map(|order| [0, 1, 2].map(|index| entry(order, index))));
        }
    }

    /// The body's part of a `field`.
    pub(crate) fn body(&self, field: Field<NVARS>) -> BodyState {
        self.bodies.get(&field.0).copied().unwrap_or_default()
    }

    pub(crate) fn set_body(&mut self, field: Field<NVARS>, body: BodyState) {
        self.bodies.insert(field.0, body);
    }

    /// Brings all of a field to the host.
    pub fn read<const N: usize>(&mut self, field: Field<N>) -> Result<Nodal> {
        self.backend.read(field.0, Elements::All)
    }

    /// Sets a field to `values`, which must have the field's size.
    pub(crate) fn write(&mut self, field: Field<NVARS>, values: &Nodal) -> Result<()> {
        self.backend.write(field.0, &|element, to| to.copy_from_slice(values.element(element)))
    }

    /// Sets every number of a field to `value`.
    pub(crate) fn fill<const N: usize>(&mut self, field: Field<N>, value: f64) -> Result<()> {
        self.backend.write(field.0, &|_, values| values.fill(value))
    }

    /// Sets a state to `values`, which must have the state's size, and updates the trace.
    pub fn write_state(&mut self, state: StateField, values: &Nodal) -> Result<()> {
        self.write(state.values, values)?;
        self.assign_state(state, &[state.values.term()])
    }
}
