//! Named fields on a mesh: the input of the snapshot and VTU writers.

use ndarray::{Array2, ArrayView1, Axis};
use solver_core::element::{Basis, PerShape, Shape};
use solver_core::mesh::Mesh;
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::Frame;
use solver_core::variables::gradient_names;

/// Whether a set of fields is a state or time averages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// p, u, v and any scalars at one time, optionally with their gradients.
    State,
    /// Averages over time.
    Averages,
}

/// Named values at the solution points of some elements.
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    pub(crate) mesh: &'a Mesh,
    pub(crate) bases: &'a PerShape<Basis>,
    pub(crate) kind: FieldKind,
    pub(crate) time: f64,
    /// The density, if the pressure is not divided by it.
    pub(crate) density: Option<f64>,
    /// Where the mesh is and how it moves, if it does.
    pub(crate) frame: Option<Frame>,
    pub(crate) names: Vec<String>,
    /// The values. The columns of all parts, side by side, match `names`.
    pub(crate) parts: Vec<&'a Nodal>,
    /// The indices of each element, sorted by the index in the mesh.
    pub(crate) elements: Vec<FieldElement>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldElement {
    pub in_mesh: usize,
    pub in_values: usize,
}

impl<'a> Fields<'a> {
    /// The `state` of `elements` at `time`, with an optional `gradient`. Its variables have these `names`.
    pub fn state(
        mesh: &'a Mesh,
        bases: &'a PerShape<Basis>,
        elements: Elements,
        time: f64,
        mut names: Vec<String>,
        (state, gradient): (&'a Nodal, Option<&'a Nodal>),
    ) -> Self {
        names.extend(gradient.map(|_| gradient_names(&names)).unwrap_or_default());
        let mut fields = Self::averages(mesh, bases, elements, time, names, state);
        fields.kind = FieldKind::State;
        fields.parts.extend(gradient);
        fields
    }

    /// Averages up to `time`, with a name such as `avg-u` for each column of `values`.
    pub fn averages(
        mesh: &'a Mesh,
        bases: &'a PerShape<Basis>,
        elements: Elements,
        time: f64,
        names: Vec<String>,
        values: &'a Nodal,
    ) -> Self {
        let indices = elements.iter(mesh.elements().len()).enumerate();
        let mut elements: Vec<_> =
            indices.map(|(in_values, in_mesh)| FieldElement { in_mesh, in_values }).collect();
        elements.sort_by_key(|element| element.in_mesh);
        Self {
            mesh,
            bases,
            kind: FieldKind::Averages,
            time,
            density: None,
            frame: None,
            names,
            parts: vec![values],
            elements,
        }
    }

    /// The same fields, of a fluid with this `density`.
    pub fn with_density(self, density: Option<f64>) -> Self {
        Self { density, ..self }
    }

    /// The same fields, on a mesh that moves.
    pub fn with_frame(self, frame: Option<Frame>) -> Self {
        Self { frame, ..self }
    }

    pub(crate) fn elements_of(&self, shape: Shape) -> &[FieldElement] {
        let range = self.mesh.elements_of(shape);
        let before = |limit| self.elements.partition_point(|element| element.in_mesh < limit);
        &self.elements[before(range.start)..before(range.end)]
    }

    /// One field's values on one element.
    pub(crate) fn column(&self, element: FieldElement, mut index: usize) -> ArrayView1<'a, f64> {
        for part in &self.parts {
            if index < part.width() {
                return part.matrix(element.in_values).index_axis_move(Axis(1), index);
            }
            index -= part.width();
        }
        unreachable!("each name has a column")
    }

    /// The values on one element: a row for each point, a column for each field.
    pub(crate) fn matrix(&self, element: FieldElement) -> Array2<f64> {
        let parts: Vec<_> = self.parts.iter().map(|part| part.matrix(element.in_values)).collect();
        ndarray::concatenate(Axis(1), &parts).expect("the parts have the same points")
    }
}
