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
use crate::kernel::{Fluxes, StoreResidual};
use crate::nodal::Nodal;
use crate::variables::{NVARS, U};

/// Dummy fields, with ids that no backend uses, for the passes that run on the host.
const VALUES: FieldId = FieldId(usize::MAX);
pub(super) const TRACE: FieldId = FieldId(usize::MAX - 1);
const RESIDUAL: FieldId = FieldId(usize::MAX - 2);

/// The columns of the viscous trace that belong to some `variables`.
pub(super) fn viscous_columns(variables: &[usize]) -> Vec<usize> {
    variables.iter().filter_map(|variable| variable.checked_sub(U)).collect()
}

fn second_pass(first: &Fluxes) -> StoreResidual {
    StoreResidual {
        level: first.level.clone(),
        field: first.divergence,
        scalars: first.scalars.clone(),
    }
}

impl Equations {
    /// The Jacobian of R at `q` and `time`. Under MPI, `q` need only cover the partition and halo.
    pub fn linearise(&mut self, device: &mut Device, q: Nodal, time: f64) -> Result<Jacobian<'_>> {
        let parameters = self.set_time(device, time)?;
        let [values, trace, residual] = [VALUES, TRACE, RESIDUAL].map(|id| Field(id, self.width()));
        let (first_pass, domain) =
            (self.fluxes(StateField { values, trace }, residual), self.grouped.domain.clone());
        let mut fields = HashMap::from([(TRACE, self.trace_of(&q)), (VALUES, q)]);
        let passes: [Kernel; 2] = [first_pass.clone().into(), second_pass(&first_pass).into()];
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
        let inputs = Inputs { first_pass, domain, fields, transposes, parameters };
        Ok(Jacobian { equations: self, inputs })
    }

    fn trace_of(&self, q: &Nodal) -> Nodal {
        let kind = |e: usize| &self.level.kinds[usize::from(self.grouped.domain.kind_of[e])];
        let points = |e: usize| if q.element(e).is_empty() { 0 } else { kind(e).face_points };
        let mut trace = Nodal::zeros(q.width(), (0..q.elements()).map(points));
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
    /// the derivatives include how those depend on this element's state. Only the `variables` count.
    pub(super) fn derivatives(
        &self,
        variables: &[usize],
        element: usize,
        neighbours: &[usize],
        sent: &[FaceUnknowns],
        received: &[FaceUnknowns],
    ) -> Array2<f64> {
        let first_pass = Fluxes {
            scalars: self.equations.scalars.among(variables).collect(),
            ..self.inputs.first_pass.clone()
        };
        let (second_pass, state) = (second_pass(&first_pass), first_pass.state);
        let rows = self.addresses(first_pass.divergence, variables, element, sent);
        let columns = self.addresses(state.values, variables, element, received);
        let mut matrix = Array2::zeros((rows.len(), columns.len()));
        let mut machine = DualMachine::new(&self.inputs);
        for (batch, seeds) in columns.chunks(DIRECTIONS).enumerate() {
            machine.clear();
            for (direction, &input) in seeds.iter().enumerate() {
                machine.derivatives(input)[direction] = 1.0;
            }
            let values = machine.on(element).open(state.values);
            first_pass.level.set_trace::<_, NVARS>(&mut machine, values, state.trace, 0);
            for column in first_pass.scalars.iter().map(|scalar| NVARS + scalar.index) {
                let values = machine.columns::<NVARS, 1>(values, column);
                first_pass.level.set_trace::<_, 1>(&mut machine, values, state.trace, column);
            }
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
        variables: &[usize],
        element: usize,
        faces: &[FaceUnknowns],
    ) -> Vec<Address> {
        let level = &self.equations.level;
        let points = level.kinds[usize::from(self.inputs.domain.kind_of[element])].points;
        let mut addresses = Address::all(field, element, 0..points, variables);
        for &FaceUnknowns { face, has_viscous_flux } in faces {
            let first = usize::from(face.number) * level.points_per_face;
            let (sender, points) = (face.element as usize, first..first + level.points_per_face);
            addresses.extend(Address::all(
                self.inputs.first_pass.state.trace,
                sender,
                points.clone(),
                variables,
            ));
            if has_viscous_flux {
                addresses.extend(Address::all(
                    level.viscous_trace,
                    sender,
                    points,
                    &viscous_columns(variables),
                ));
            }
        }
        addresses
    }
}
