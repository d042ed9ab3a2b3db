//! Exact derivatives of an element's residual, from the kernels themselves run in dual numbers.

use std::collections::HashMap;

use faer::Mat;
use ndarray::Array2;

use super::Jacobian;
use super::dual::DIRECTIONS;
use super::patch::{Address, Inputs, Patch};
use super::sparsity::Message;
use crate::backend::{ElementKernel, Field, FieldId, Kernel, Machine};
use crate::device::Device;
use crate::discretisation::StateField;
use crate::equations::Equations;
use crate::error::Result;
use crate::kernel::StoreResidual;
use crate::nodal::Nodal;
use crate::variables::NVARS;

/// The fields of the passes that run on the host. No backend has fields of these numbers.
const STATE: StateField =
    StateField { values: Field(FieldId(usize::MAX)), trace: Field(FieldId(usize::MAX - 1)) };
const RESIDUAL: Field<NVARS> = Field(FieldId(usize::MAX - 2));

impl Equations {
    /// The Jacobian of R at `q` and `time`. On several ranks, `q` may lack distant elements.
    pub fn linearise(&mut self, device: &mut Device, q: Nodal, time: f64) -> Result<Jacobian<'_>> {
        let parameters = self.set_time(device, time)?.values().into();
        let (first_pass, domain) = (self.fluxes(STATE, RESIDUAL), self.cells.domain.clone());
        let mut fields = HashMap::from([(STATE.trace.0, self.trace_of(&q)), (STATE.values.0, q)]);
        let second_pass = StoreResidual { level: self.level.clone(), field: RESIDUAL };
        let passes: [Kernel; 2] = [first_pass.clone().into(), second_pass.clone().into()];
        let surveys = passes.map(|kernel| kernel.survey_all(domain.kinds.len()));
        for &field in surveys.iter().flat_map(|survey| &survey.read) {
            let is_computed = surveys.iter().any(|survey| survey.written.contains(&field));
            if !is_computed && !fields.contains_key(&field) {
                fields.insert(field, device.backend.read_nearby(field)?);
            }
        }
        let transposed = |m: &Array2<f64>| Mat::from_fn(m.ncols(), m.nrows(), |i, j| m[[j, i]]);
        let operators = self.level.matrices.iter();
        let transposes =
            operators.map(|(&id, m)| (id, m.iter().map(transposed).collect())).collect();
        let inputs = Inputs { first_pass, second_pass, domain, fields, transposes, parameters };
        Ok(Jacobian { equations: self, inputs })
    }

    fn trace_of(&self, q: &Nodal) -> Nodal {
        let group = |e: usize| &self.level.groups[usize::from(self.cells.domain.kind_of[e])];
        let points = |e: usize| if q.element(e).is_empty() { 0 } else { group(e).face_points };
        let mut trace = Nodal::zeros(NVARS, (0..q.elements()).map(points));
        for element in (0..q.elements()).filter(|&element| points(element) > 0) {
            let values =
                self.level.matrices[&group(element).operators.trace][0].dot(&q.matrix(element));
            trace.element_mut(element).iter_mut().zip(&values).for_each(|(to, &from)| *to = from);
        }
        trace
    }
}

impl Jacobian<'_> {
    /// The derivatives of an element's R and of the messages `sent`, by its state and by the
    /// messages `received`. The first pass also runs on the `neighbours`, so that their viscous
    /// fluxes follow the element's state.
    pub(super) fn derivatives(
        &self,
        element: usize,
        neighbours: &[usize],
        sent: &[Message],
        received: &[Message],
    ) -> Array2<f64> {
        let Inputs { first_pass, second_pass, .. } = &self.inputs;
        let outputs = self.addresses(RESIDUAL, element, sent);
        let inputs = self.addresses(STATE.values, element, received);
        let mut matrix = Array2::zeros((outputs.len(), inputs.len()));
        let mut patch = Patch::new(&self.inputs);
        for (batch, inputs) in inputs.chunks(DIRECTIONS).enumerate() {
            patch.clear();
            for (direction, &input) in inputs.iter().enumerate() {
                patch.derivatives(input)[direction] = 1.0;
            }
            let values = patch.on(element).open(STATE.values);
            first_pass.level.set_trace(&mut patch, values, STATE.trace);
            neighbours.iter().chain([&element]).for_each(|&other| first_pass.run(patch.on(other)));
            second_pass.run(&mut patch);
            for (row, &output) in outputs.iter().enumerate() {
                for (direction, &x) in patch.derivatives(output)[..inputs.len()].iter().enumerate()
                {
                    matrix[[row, batch * DIRECTIONS + direction]] = x;
                }
            }
        }
        matrix
    }

    /// The addresses of an element's numbers in `field`, and then of those in the `messages`.
    fn addresses(&self, field: Field<NVARS>, element: usize, messages: &[Message]) -> Vec<Address> {
        let level = &self.equations.level;
        let points = level.groups[usize::from(self.inputs.domain.kind_of[element])].points;
        let mut addresses = Address::all(field, element, 0..points);
        for &Message { face, has_viscous_flux } in messages {
            let first = usize::from(face.number) * level.points_per_face;
            let (sender, points) = (face.element as usize, first..first + level.points_per_face);
            addresses.extend(Address::all(STATE.trace, sender, points.clone()));
            if has_viscous_flux {
                addresses.extend(Address::all(level.viscous_trace, sender, points));
            }
        }
        addresses
    }
}
