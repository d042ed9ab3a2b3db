//! A checked mesh: anticlockwise elements, their nodes, and what lies across each face.
//!
//! A reader fills a [`RawMesh`], and [`RawMesh::build`] is the only way from there to a [`Mesh`].

mod boundaries;
mod boundary_checks;
mod cells;
mod edges;
mod geometry;
mod grid;
mod interpolant;
mod locate;
mod periodic;
pub(crate) mod plane;
mod pose;
mod raw;
mod sides;
#[cfg(test)]
mod tests;
mod transfer;
mod triangulation;
mod ungrouped;

use std::ops::Range;

pub use grid::{Grid, Sides, Tiling};
pub use interpolant::Interpolant;
pub(crate) use locate::SpatialIndex;
pub use locate::{Location, Locator};
pub use plane::Extent;
pub use pose::Pose;
pub use raw::{BuildOptions, Cell, EdgeGroup, PeriodicEdges, RawMesh};
pub use transfer::MeshField;
pub use triangulation::Triangulation;

use crate::element::Shape;
use crate::error::Origin;

/// The most elements in a mesh.
pub const MAX_ELEMENTS: usize = 100_000_000;

/// The most nodes in a mesh.
pub const MAX_NODES: usize = 2_000_000_000;

/// The highest degree of an element's map.
pub const MAX_GEOMETRY_ORDER: usize = 10;

/// One face of one element. The neighbour's matching face runs along their edge the other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Face {
    /// The element's index in [`Mesh::elements`].
    pub element: u32,
    /// The face's number in its element.
    pub number: u8,
}

/// What lies across a face.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Across {
    /// A face of another element, which is adjacent or joined periodically.
    Face(Face),
    /// The boundary with this index in [`Mesh::boundaries`].
    Boundary(u32),
}

/// A triangle or quadrilateral.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// The reference shape.
    pub shape: Shape,
    /// The element's number in the mesh file.
    pub tag: u64,
    /// The degree of the map from the reference shape. All elements of one shape share it.
    pub geometry_order: u8,
    /// Whether the element departs from the (bi)linear map through its corners.
    pub curved: bool,
    first_node: usize,
    across: [Across; 4],
}

impl Element {
    /// What lies across each of the element's faces.
    pub fn across(&self) -> &[Across] {
        &self.across[..self.shape.faces()]
    }
}

/// Two sides of the domain that are joined to each other.
#[derive(Clone, Debug, PartialEq)]
pub struct PeriodicPair {
    /// The pair's identifier, such as the `0` of `periodic_0_l`.
    pub name: String,
    /// Each face of one side with its partner on the other.
    pub faces: Vec<[Face; 2]>,
}

/// A mesh that has passed all checks.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    origin: Origin,
    nodes: Vec<[f64; 2]>,
    element_nodes: Vec<u32>,
    elements: Vec<Element>,
    boundaries: Vec<String>,
    /// The elements that may touch a boundary, so that finding its faces takes no pass over all.
    outer_elements: Vec<u32>,
    periodic: Vec<PeriodicPair>,
    /// Pairs of boundary faces that the file marks as periodic, left unjoined for lack of a case.
    unjoined_faces: Vec<[Face; 2]>,
}

impl Mesh {
    /// The file that the mesh came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The position of each node.
    pub fn nodes(&self) -> &[[f64; 2]] {
        &self.nodes
    }

    /// The quadrilaterals, then the triangles, each in the order of the file.
    pub fn elements(&self) -> &[Element] {
        &self.elements
    }

    /// The range of [`Mesh::elements`] that has this shape.
    pub fn elements_of(&self, shape: Shape) -> Range<usize> {
        self.elements.partition_point(|element| element.shape < shape)
            ..self.elements.partition_point(|element| element.shape <= shape)
    }

    /// The degree of the maps of all elements of one shape, or 1 if there are none.
    pub fn geometry_order_of(&self, shape: Shape) -> usize {
        self.elements[self.elements_of(shape)].first().map_or(1, |e| e.geometry_order.into())
    }

    /// The indices of an element's nodes, in the order of [`Shape::lattice`].
    pub fn node_indices(&self, element: usize) -> &[u32] {
        let Element { shape, geometry_order, first_node, .. } = self.elements[element];
        &self.element_nodes[first_node..][..shape.points(geometry_order.into())]
    }

    /// The positions of an element's nodes, in the order of [`Shape::lattice`].
    pub fn element_nodes(&self, element: usize) -> Vec<[f64; 2]> {
        self.node_indices(element).iter().map(|&node| self.nodes[node as usize]).collect()
    }

    /// The indices of the nodes at which a face starts and ends.
    pub fn face_nodes(&self, face: Face) -> [u32; 2] {
        [0, 1].map(|end| self.corner_node(face.element as usize, usize::from(face.number) + end))
    }

    /// The sides that are joined periodically.
    pub fn periodic(&self) -> &[PeriodicPair] {
        &self.periodic
    }

    /// The [`RawMesh::periodic_nodes`] that a case may still use to join boundaries.
    pub fn periodic_nodes(&self) -> Vec<[u32; 2]> {
        let ends = |&[face, copy]: &[Face; 2]| [self.face_nodes(copy)[1], self.face_nodes(face)[0]];
        self.unjoined_faces.iter().map(ends).collect()
    }

    /// The names of the boundaries.
    pub fn boundaries(&self) -> &[String] {
        &self.boundaries
    }

    /// The index in [`Mesh::boundaries`] of the boundary called `name`, ignoring letter case.
    pub fn boundary(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.boundaries.iter().position(|boundary| boundary.to_lowercase() == name)
    }

    /// The faces of a boundary, in the order of their elements.
    pub fn boundary_faces(&self, boundary: usize) -> impl Iterator<Item = Face> {
        let faces = self.outer_elements.iter().flat_map(|&element| self.faces_of(element));
        faces.filter(move |&face| self.across(face) == Across::Boundary(boundary as u32))
    }

    /// The index of the node at an element's `corner`, taken modulo the number of corners.
    fn corner_node(&self, element: usize, corner: usize) -> u32 {
        let Element { shape, geometry_order, first_node, .. } = self.elements[element];
        let in_lattice = shape.lattice_corner(geometry_order.into(), corner % shape.faces());
        self.element_nodes[first_node + in_lattice]
    }

    /// The position of an element's `corner`, taken modulo the number of corners.
    pub fn corner(&self, element: usize, corner: usize) -> [f64; 2] {
        self.nodes[self.corner_node(element, corner) as usize]
    }

    pub(crate) fn faces(&self) -> impl Iterator<Item = Face> {
        (0..self.elements.len() as u32).flat_map(|element| self.faces_of(element))
    }

    fn faces_of(&self, element: u32) -> impl Iterator<Item = Face> + use<> {
        let count = self.elements[element as usize].shape.faces() as u8;
        (0..count).map(move |number| Face { element, number })
    }

    fn across(&self, face: Face) -> Across {
        self.elements[face.element as usize].across[usize::from(face.number)]
    }

    fn set_across(&mut self, face: Face, across: Across) {
        self.elements[face.element as usize].across[usize::from(face.number)] = across;
    }

    fn join(&mut self, [one, other]: [Face; 2]) {
        self.set_across(one, Across::Face(other));
        self.set_across(other, Across::Face(one));
    }
}
