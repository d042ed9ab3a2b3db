//! Interpolates a field to other solution points, on the same mesh or on another.

use ndarray::Array2;

use super::{Locator, Mesh};
use crate::element::{Basis, PerShape};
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
        self.collect_elements(self.mesh, bases, |element| {
            let values = self.values.matrix(element);
            let matrix = &matrices[self.mesh.elements[element].shape];
            matrix.as_ref().map_or_else(|| values.to_owned(), |matrix| matrix.dot(&values))
        })
    }

    /// The field at the points of `bases` on another `mesh`. Outside points get the nearest value.
    pub fn transfer(&self, mesh: &Mesh, bases: &PerShape<Basis>) -> Nodal {
        let locator = Locator::new(self.mesh);
        self.collect_elements(mesh, bases, |element| {
            let points = bases[mesh.elements[element].shape].points();
            let mut values = Array2::zeros((points.len(), self.values.width()));
            for (mut row, &point) in values.rows_mut().into_iter().zip(points) {
                let (found, _) = locator.nearest(mesh.position(element, point));
                let basis = &self.bases[self.mesh.elements[found.element].shape];
                let source = self.values.matrix(found.element);
                row.assign(&basis.interpolation(&[found.reference]).row(0).dot(&source));
            }
            values
        })
    }

    fn collect_elements(
        &self,
        mesh: &Mesh,
        bases: &PerShape<Basis>,
        values: impl Fn(usize) -> Array2<f64>,
    ) -> Nodal {
        let points = mesh.elements.iter().map(|element| bases[element.shape].points().len());
        let mut result = Nodal::zeros(self.values.width(), points);
        for element in 0..mesh.elements.len() {
            result.element_mut(element).iter_mut().zip(values(element)).for_each(|(to, x)| *to = x);
        }
        result
    }
}
