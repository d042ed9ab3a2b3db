//! Named values on a mesh, as snapshots and VTU files take them.

use std::ops::Range;

use ndarray::{Array2, Axis};
use solver_core::element::{Basis, PerShape, Shape};
use solver_core::mesh::Mesh;
use solver_core::nodal::{Elements, Nodal};

/// What files call the state.
pub(crate) const STATE: [&str; 3] = ["p", "u", "v"];

/// What files call its gradient.
pub(crate) const GRADIENT: [&str; 6] =
    ["grad_p_x", "grad_p_y", "grad_u_x", "grad_u_y", "grad_v_x", "grad_v_y"];

/// What a set of fields is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// p, u and v at one time, perhaps with their gradients.
    State,
    /// Averages over time.
    Averages,
}

/// Named values at the solution points of some elements.
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    pub(crate) mesh: &'a Mesh,
    pub(crate) bases: &'a PerShape<Basis>,
    pub(crate) kind: Kind,
    pub(crate) time: f64,
    pub(crate) names: Vec<String>,
    /// Their columns, side by side, are the fields.
    pub(crate) parts: Vec<&'a Nodal>,
    /// Each element, rising, with its position in the parts.
    pub(crate) elements: Vec<(usize, usize)>,
}

impl<'a> Fields<'a> {
    /// The `state` of some `elements` at `time`, and perhaps its gradient.
    pub fn state(
        mesh: &'a Mesh,
        bases: &'a PerShape<Basis>,
        elements: Elements,
        time: f64,
        state: &'a Nodal,
        gradient: Option<&'a Nodal>,
    ) -> Self {
        let names = STATE.into_iter().chain(gradient.into_iter().flat_map(|_| GRADIENT));
        let names = names.map(str::to_owned).collect();
        let mut fields = Self::averages(mesh, bases, elements, time, names, state);
        fields.kind = Kind::State;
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
        let mut elements: Vec<(usize, usize)> = match elements {
            Elements::All => (0..mesh.elements().len()).zip(0..).collect(),
            Elements::Only(list) => list.iter().map(|&element| element as usize).zip(0..).collect(),
        };
        elements.sort_unstable();
        Self { mesh, bases, kind: Kind::Averages, time, names, parts: vec![values], elements }
    }

    /// Where the elements of one shape lie in `self.elements`.
    pub(crate) fn range_of(&self, shape: Shape) -> Range<usize> {
        let Range { start, end } = self.mesh.elements_of(shape);
        let before = |limit| self.elements.partition_point(|&(element, _)| element < limit);
        before(start)..before(end)
    }

    /// The values at one `position` of the parts: a row for each point, a column for each field.
    pub(crate) fn matrix(&self, position: usize) -> Array2<f64> {
        let parts: Vec<_> = self.parts.iter().map(|part| part.matrix(position)).collect();
        ndarray::concatenate(Axis(1), &parts).expect("the parts have the same points")
    }
}
