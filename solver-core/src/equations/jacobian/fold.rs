//! Fewer face unknowns for the same equations.
//!
//! With a bias of ±½, an element that receives a viscous flux uses that flux and the trace beside it
//! only in their sum, the common flux. So the sender can add to its trace the change that has the
//! same effect as its viscous flux. A face point then has 6 unknowns instead of 8, which takes
//! nearly half off the size of the factors.

use std::array::from_fn;

use ndarray::{Array2, s};

use super::Jacobian;
use super::derivatives::TRACE;
use super::dual::Dual;
use super::machine::DualMachine;
use super::sparsity::FaceUnknowns;
use crate::backend::Point;
use crate::kernel::{Carried, MeshVelocity};
use crate::mesh::Face;
use crate::physics::Parameters;
use crate::variables::{NVARS, P};
use crate::vector::Vector;

impl Jacobian<'_> {
    /// Folds the rows of viscous fluxes into those of the traces. `matrix` has `states` rows and
    /// then those of the face unknowns that are `sent`.
    pub(super) fn fold(
        &self,
        variables: &[usize],
        matrix: &Array2<f64>,
        states: usize,
        sent: &[FaceUnknowns],
    ) -> Array2<f64> {
        let (points, width) = (self.equations.level.points_per_face, variables.len());
        let mut folded = Array2::zeros((states + sent.len() * points * width, matrix.ncols()));
        folded.slice_mut(s![..states, ..]).assign(&matrix.slice(s![..states, ..]));
        let (mut from, mut machine) = (states, DualMachine::new(&self.inputs));
        for (to, unknowns) in (states..).step_by(points * width).zip(sent) {
            let mut traces = folded.slice_mut(s![to..to + points * width, ..]);
            traces.assign(&matrix.slice(s![from..from + points * width, ..]));
            from += points * width;
            for point in (0..points).filter(|_| unknowns.has_viscous_flux) {
                let (inverse, mass_flux, jacobian) =
                    self.trace_per_flux(&mut machine, unknowns.face, point);
                for (index, &variable) in
                    variables.iter().enumerate().filter(|&(_, &variable)| variable != P)
                {
                    // The flow's change leaves the mass flux as it is, and so moves no scalar's flux.
                    let changes = match self.equations.scalars.among(&[variable]).next() {
                        Some(scalar) => vec![(
                            index,
                            (jacobian * self.flux_per_trace(scalar, mass_flux)).recip(),
                        )],
                        None => inverse.iter().map(|row| row[variable]).enumerate().collect(),
                    };
                    for (row, factor) in changes {
                        traces.row_mut(point * width + row).scaled_add(factor, &matrix.row(from));
                    }
                    from += 1;
                }
            }
        }
        folded
    }

    /// The derivative of a `scalar`'s common flux by its inner value. That flux is linear.
    fn flux_per_trace(&self, scalar: Carried, mass_flux: f64) -> f64 {
        scalar.transport.common_flux(self.equations.parameters, mass_flux, [1.0, 0.0])
    }

    /// The inverse of the derivative of the flux out of `face` by the trace on it, at one `point`, with
    /// the mass flux and the face's Jacobian there.
    fn trace_per_flux(
        &self,
        machine: &mut DualMachine,
        face: Face,
        point: usize,
    ) -> ([[f64; NVARS]; NVARS], f64, f64) {
        let (level, domain) = (&self.equations.level, &self.inputs.domain);
        let (element, per_face) = (face.element as usize, level.points_per_face);
        let index = |face: Face, point: usize| usize::from(face.number) * per_face + point;
        let trace = |face: Face, point: usize| {
            let values = self.inputs.fields[&TRACE].element(face.element as usize);
            Vector(from_fn(|i| Dual::from(values[index(face, point) * self.equations.width() + i])))
        };
        let partner = domain.partners[element][usize::from(face.number)].expect("it has unknowns");
        let (mut inner, outer) = (trace(face, point), trace(partner, per_face - 1 - point));
        (0..NVARS).for_each(|i| inner.0[i].0[1 + i] = 1.0);

        let sharing = level.kinds[usize::from(domain.kind_of[element])].face_points_per_metric;
        let geometry = self.inputs.fields[&level.face_geometry.0].element(element);
        let [x, y, jacobian, _] = geometry.as_chunks().0[index(face, point) / sharing];
        let theta: Parameters<Dual> = self.equations.parameters.map(Dual::from);
        let n = Vector([x.into(), y.into()]);
        let mut flux = theta.common_flux(inner, outer, n);
        if let Some(velocity) = MeshVelocity::on_faces(machine.on(element), level) {
            let w_n = velocity.along(machine, Point(index(face, point)), [n])[0];
            flux = flux + theta.common_mesh_flux([inner, outer], n, w_n);
        }
        let inverse = invert(flux.0.map(|row| from_fn(|column| row.0[1 + column] * jacobian)));
        (inverse, flux[P].value() / self.equations.parameters.compressibility, jacobian)
    }
}

/// By cofactors, as a library's LU takes far longer to set up than to run at this size.
fn invert(m: [[f64; 3]; 3]) -> [[f64; 3]; 3] {
    let cofactor = |i: usize, j: usize| {
        let ([a, b], [c, d]) = ([1, 2].map(|k| (i + k) % 3), [1, 2].map(|k| (j + k) % 3));
        m[a][c] * m[b][d] - m[a][d] * m[b][c]
    };
    let determinant: f64 = (0..3).map(|j| m[0][j] * cofactor(0, j)).sum();
    from_fn(|i| from_fn(|j| cofactor(j, i) / determinant))
}
