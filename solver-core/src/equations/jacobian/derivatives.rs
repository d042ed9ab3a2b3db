//! Exact derivatives of an element's residual, from the kernels themselves run in dual numbers.

use std::collections::HashMap;

use faer::Mat;
use ndarray::Array2;

use super::Jacobian;
use super::dual::DIRECTIONS;
use super::machine::{Address, DualMachine, Inputs};
use super::sparsity::FaceUnknowns;
use crate::backend::{ElementKernel, Field, FieldId, Kernel, Machine};
use crate::device::Device;
use crate::discretisation::StateField;
use crate::equations::Equations;
use crate::error::Result;
use crate::kernel::StoreResidual;
use crate::nodal::Nodal;
use crate::variables::NVARS;

/// Dummy fields, with ids that no backend uses, for the passes that run on the host.
pub(super) const STATE: StateField =
    StateField { values: Field(FieldId(usize::MAX)), trace: Field(FieldId(usize::MAX - 1)) };
const RESIDUAL: Field<NVARS> = Field(FieldId(usize::MAX - 2));

impl Equations {
    /// The Jacobian of R at `q` and `time`. Under MPI, `q` need only cover the partition and halo.
    pub fn linearise(&mut self, device: &mut Device, q: Nodal, time: f64) -> Result<Jacobian<'_>> {
        let parameters = self.set_time(device, time)?.values().into();
        let (first_pass, domain) = (self.fluxes(STATE, RESIDUAL), self.grouped.domain.clone());
        let mut fields = HashMap::from([(STATE.trace.0, self.trace_of(&q)), (STATE.values.0, q)]);
        let second_pass = StoreResidual { level: self.level.clone(), field: RESIDUAL };
        let passes: [Kernel; 2] = [first_pass.clone().into(), second_pass.clone().into()];
        let surveys = passes.map(|kernel| kernel.survey_all(domain.kinds.len()));
        for &field in surveys.iter().flat_map(|survey| &survey.read) {
            let is_computed = surveys.iter().any(|survey| survey.written.contains(&field));
            if !is_computed && !fields.contains_key(&field) {
                fields.insert(field, device.backend.read_with_halo(field)?);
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
        let kind = |e: usize| &self.level.kinds[usize::from(self.grouped.domain.kind_of[e])];
        let points = |e: usize| if q.element(e).is_empty() { 0 } else { kind(e).face_points };
        let mut trace = Nodal::zeros(NVARS, (0..q.elements()).map(points));
        for element in (0..q.elements()).filter(|&element| points(element) > 0) {
            let values =
                self.level.matrices[&kind(element).operators.trace][0].dot(&q.matrix(element));
            trace.element_mut(element).iter_mut().zip(&values).for_each(|(to, &from)| *to = from);
        }
        trace
    }
}

impl Jacobian<'_> {
    /// The derivatives of an element's R and of the face unknowns `sent`, with respect to its state
    /// and the face unknowns `received`. The viscous fluxes of the `neighbours` are found too, so that
    /// the derivatives include how those depend on this element's state.
    pub(super) fn derivatives(
        &self,
        element: usize,
        neighbours: &[usize],
        sent: &[FaceUnknowns],
        received: &[FaceUnknowns],
    ) -> Array2<f64> {
        let Inputs { first_pass, second_pass, .. } = &self.inputs;
        let rows = self.addresses(RESIDUAL, element, sent);
        let columns = self.addresses(STATE.values, element, received);
        let mut matrix = Array2::zeros((rows.len(), columns.len()));
        let mut machine = DualMachine::new(&self.inputs);
        for (batch, seeds) in columns.chunks(DIRECTIONS).enumerate() {
            machine.clear();
            for (direction, &input) in seeds.iter().enumerate() {
                machine.derivatives(input)[direction] = 1.0;
            }
            let values = machine.on(element).open(STATE.values);
            first_pass.level.set_trace(&mut machine, values, STATE.trace);
            neighbours.iter().for_each(|&other| first_pass.run_viscous_part(machine.on(other)));
            first_pass.run(machine.on(element));
            second_pass.run(&mut machine);
            for (row, &output) in rows.iter().enumerate() {
                for (direction, &x) in machine.derivatives(output)[..seeds.len()].iter().enumerate()
                {
                    matrix[[row, batch * DIRECTIONS + direction]] = x;
                }
            }
        }
        matrix
    }

    /// The addresses of an element's entries in `field`, and then of the unknowns on `faces`.
    fn addresses(
        &self,
        field: Field<NVARS>,
        element: usize,
        faces: &[FaceUnknowns],
    ) -> Vec<Address> {
        let level = &self.equations.level;
        let points = level.kinds[usize::from(self.inputs.domain.kind_of[element])].points;
        let mut addresses = Address::all(field, element, 0..points);
        for &FaceUnknowns { face, has_viscous_flux } in faces {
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
