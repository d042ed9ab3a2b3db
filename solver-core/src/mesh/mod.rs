//! A checked mesh: anticlockwise elements, their nodes, and what lies across each face.

use crate::element::Shape;
use crate::error::Origin;

/// One face of one element. Its partner runs along the shared edge the other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Face {
    /// The element's position in [`Mesh::elements`].
    pub element: u32,
    /// The face's number in its element.
    pub number: u8,
}

/// What lies across a face.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Across {
    /// Another element, next to it or joined periodically.
    Face(Face),
    /// The boundary at this position in [`Mesh::boundaries`].
    Boundary(u32),
}

/// A triangle or quadrilateral.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// Its shape.
    pub shape: Shape,
    /// The degree of its map.
    pub geometry_order: u8,
    /// Whether it departs from the (bi)linear map through its corners.
    pub curved: bool,
    first_node: usize,
    across: [Across; 4],
}

impl Element {
    /// What lies across each of its faces.
    pub fn across(&self) -> &[Across] {
        &self.across[..self.shape.faces()]
    }
}

/// A mesh that has passed all checks.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    origin: Origin,
    nodes: Vec<[f64; 2]>,
    element_nodes: Vec<u32>,
    elements: Vec<Element>,
    boundaries: Vec<String>,
}

impl Mesh {
    /// The file that it came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The position of each node.
    pub fn nodes(&self) -> &[[f64; 2]] {
        &self.nodes
    }

    /// The elements. Those of one shape keep the order of the file.
    pub fn elements(&self) -> &[Element] {
        &self.elements
    }

    /// The numbers of an element's nodes, in the order of [`Shape::lattice`].
    pub fn node_numbers(&self, element: usize) -> &[u32] {
        let Element { shape, geometry_order, first_node, .. } = self.elements[element];
        &self.element_nodes[first_node..][..shape.points(geometry_order.into())]
    }

    /// The positions of an element's nodes, in the order of [`Shape::lattice`].
    pub fn element_nodes(&self, element: usize) -> Vec<[f64; 2]> {
        self.node_numbers(element).iter().map(|&node| self.nodes[node as usize]).collect()
    }

    /// The names of the boundaries.
    pub fn boundaries(&self) -> &[String] {
        &self.boundaries
    }

    /// The position in [`Mesh::boundaries`] of the one called `name`, in any letter case.
    pub fn boundary(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.boundaries.iter().position(|own| own.to_lowercase() == name)
    }

    /// The faces of a boundary, in the order of their elements.
    pub fn boundary_faces(&self, boundary: usize) -> impl Iterator<Item = Face> {
        let wanted = Across::Boundary(boundary as u32);
        self.elements.iter().zip(0..).flat_map(move |(own, element)| {
            let faces = own.across().iter().zip(0..).filter(move |(across, _)| **across == wanted);
            faces.map(move |(_, number)| Face { element, number })
        })
    }
}
