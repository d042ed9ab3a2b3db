//! Interpolates a field to other solution points, on the same mesh or on another.

use ndarray::Array2;
use rayon::prelude::*;

use super::{Locator, Mesh};
use crate::element::{Basis, Modes, PerShape};
use crate::nodal::Nodal;

/// A piecewise polynomial field on a whole mesh.
#[derive(Clone, Copy, Debug)]
pub struct MeshField<'a> {
    /// The mesh.
    pub mesh: &'a Mesh,
    /// The basis on each shape.
    pub bases: &'a PerShape<Basis>,
    /// The values at the points of the bases.
    pub values: &'a Nodal,
}

impl MeshField<'_> {
    /// The field at the points of `bases` on the same mesh, copied if a shape's points are equal.
    pub fn resample(&self, bases: &PerShape<Basis>) -> Nodal {
        let matrices = PerShape::from_fn(|shape| {
            let (from, to) = (&self.bases[shape], bases[shape].points());
            (from.points() != to).then(|| from.interpolation(to))
        });
        self.collect_elements(self.mesh, bases, |element, resampled| {
            let values = self.values.matrix(element);
            let matrix = &matrices[self.mesh.elements[element].shape];
            copy(matrix.as_ref().map_or_else(|| values.to_owned(), |m| m.dot(&values)), resampled);
        })
    }

    /// The field at the points of `bases` on another `mesh`. Outside points get the nearest value.
    pub fn transfer(&self, mesh: &Mesh, bases: &PerShape<Basis>) -> Nodal {
        let (locator, amplitudes) = (Locator::new(self.mesh), self.modal_amplitudes());
        let modes = PerShape::from_fn(|shape| Modes::new(shape, self.bases[shape].order()));
        let width = self.values.width();
        self.collect_elements(mesh, bases, |element, values| {
            let (points, mut last) = (bases[mesh.elements[element].shape].points(), None);
            for (sums, &point) in values.chunks_exact_mut(width).zip(points) {
                let position = mesh.position(element, point);
                let in_last = last.and_then(|last| locator.locate_in(last, position));
                let found = in_last.unwrap_or_else(|| locator.nearest(position).0);
                last = Some(found.element);
                let (shape, amplitudes) =
                    (self.mesh.elements[found.element].shape, amplitudes.element(found.element));
                modes[shape].sum(found.reference, amplitudes, sums);
            }
        })
    }

    /// [`Self::resample`] if `mesh` is the field's own or a copy of it, and otherwise [`Self::transfer`].
    pub fn on(&self, mesh: &Mesh, bases: &PerShape<Basis>) -> Nodal {
        let count = mesh.elements().len();
        let has_same_nodes =
            |element| self.mesh.element_nodes(element) == mesh.element_nodes(element);
        let is_same = self.mesh.elements().len() == count && (0..count).all(has_same_nodes);
        if is_same { self.resample(bases) } else { self.transfer(mesh, bases) }
    }

    fn modal_amplitudes(&self) -> Nodal {
        self.collect_elements(self.mesh, self.bases, |element, amplitudes| {
            let to_modes = self.bases[self.mesh.elements[element].shape].to_modes();
            copy(to_modes.dot(&self.values.matrix(element)), amplitudes);
        })
    }

    /// A field of zeros, with each element's values then set by `fill`.
    fn collect_elements(
        &self,
        mesh: &Mesh,
        bases: &PerShape<Basis>,
        fill: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Nodal {
        let points = mesh.elements.iter().map(|element| bases[element.shape].points().len());
        let mut result = Nodal::zeros(self.values.width(), points);
        let elements = result.elements_mut().into_par_iter().enumerate();
        elements.for_each(|(element, values)| fill(element, values));
        result
    }
}

fn copy(from: Array2<f64>, to: &mut [f64]) {
    to.iter_mut().zip(&from).for_each(|(to, x)| *to = *x);
}
