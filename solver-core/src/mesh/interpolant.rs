//! Evaluates a field's polynomials at any points, with the speed and the vorticity that follow from them.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array2, Axis, concatenate};
use rayon::prelude::*;

use super::locate::SpatialIndex;
use super::plane::cross;
use super::{Location, Locator, Mesh};
use crate::element::{Basis, Modes, PerShape};
use crate::nodal::Nodal;

/// The points that one thread takes at a time.
const CHUNK: usize = 1024;

/// A piecewise polynomial field on some elements of a mesh.
pub struct Interpolant {
    pub(super) mesh: Arc<Mesh>,
    pub(super) elements: Vec<u32>,
    index: SpatialIndex,
    modes: PerShape<Modes>,
    /// The modes of each column, and then those of u_r, v_r, u_s and v_s if there is a velocity.
    amplitudes: Nodal,
    columns: usize,
    velocity: Option<[usize; 2]>,
}

impl Interpolant {
    /// The names of the values that follow the field's own, if it has a velocity.
    pub const DERIVED: [&str; 2] = ["speed", "vorticity"];

    /// The `values` cover the mesh, but count only on these `elements`. `velocity` gives the columns of u and v.
    pub fn new(
        (mesh, elements): (Arc<Mesh>, Vec<u32>),
        bases: &PerShape<Basis>,
        values: &Nodal,
        velocity: Option<[usize; 2]>,
    ) -> Self {
        let to_slopes = PerShape::from_fn(|shape| {
            let basis = &bases[shape];
            basis.derivatives(basis.points()).map(|matrix| basis.to_modes().dot(&matrix))
        });
        let points = mesh.elements.iter().map(|element| bases[element.shape].points().len());
        let mut amplitudes = Nodal::zeros(values.width() + velocity.map_or(0, |_| 4), points);
        amplitudes.elements_mut().into_par_iter().enumerate().for_each(|(element, target)| {
            let (shape, values) = (mesh.elements[element].shape, values.matrix(element));
            let mut parts = vec![bases[shape].to_modes().dot(&values)];
            if let Some(columns) = velocity {
                let velocity = values.select(Axis(1), &columns);
                parts.extend(to_slopes[shape].iter().map(|matrix| matrix.dot(&velocity)));
            }
            let parts = Vec::from_iter(parts.iter().map(|part| part.view()));
            let all = concatenate(Axis(1), &parts).expect("the parts have the same modes");
            target.iter_mut().zip(&all).for_each(|(to, from)| *to = *from);
        });
        Self {
            index: SpatialIndex::new(&mesh, elements.iter().map(|&element| element as usize)),
            modes: PerShape::from_fn(|shape| Modes::new(shape, bases[shape].order())),
            columns: values.width(),
            mesh,
            elements,
            amplitudes,
            velocity,
        }
    }

    /// The number of values at a point: the field's columns, and then any of [`Self::DERIVED`].
    pub fn width(&self) -> usize {
        self.columns + self.velocity.map_or(0, |_| Self::DERIVED.len())
    }

    /// A row for each of the `points`. Those outside the elements get NaN.
    pub fn sample(&self, points: &[[f64; 2]]) -> Array2<f64> {
        let locator = Locator { mesh: &self.mesh, index: Cow::Borrowed(&self.index) };
        self.evaluate(points.len(), |row| locator.locate(points[row]))
    }

    /// `count` rows, each at its `location`.
    pub(super) fn evaluate(
        &self,
        count: usize,
        location: impl Fn(usize) -> Option<Location> + Sync,
    ) -> Array2<f64> {
        let (width, mut values) = (self.width(), vec![f64::NAN; count * self.width()]);
        values.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, rows)| {
            let mut sums = vec![0.0; self.amplitudes.width()];
            for (row, index) in rows.chunks_exact_mut(width).zip(CHUNK * chunk..) {
                location(index).into_iter().for_each(|at| self.fill(at, &mut sums, row));
            }
        });
        Array2::from_shape_vec((count, width), values).expect("the values fill the rows")
    }

    fn fill(&self, Location { element, reference }: Location, sums: &mut [f64], row: &mut [f64]) {
        self.modes[self.mesh.elements[element].shape].sum(
            reference,
            self.amplitudes.element(element),
            sums,
        );
        let ((own, slopes), (stored, derived)) =
            (sums.split_at(self.columns), row.split_at_mut(self.columns));
        stored.copy_from_slice(own);
        if let (Some([u, v]), &[u_r, v_r, u_s, v_s]) = (self.velocity, slopes) {
            let [along_r @ [x_r, y_r], along_s @ [x_s, y_s]] =
                self.mesh.tangents(element, reference);
            let circulation = (v_r * y_s - v_s * y_r) - (u_s * x_r - u_r * x_s);
            derived.copy_from_slice(&[own[u].hypot(own[v]), circulation / cross(along_r, along_s)]);
        }
    }
}
