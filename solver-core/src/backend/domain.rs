//! The elements as a backend sees them: grouped into kinds, and joined face to face.

use crate::mesh::Face;

/// Elements and their neighbours. A kernel does the same to all elements of one kind.
#[derive(Clone, Debug)]
pub struct Domain {
    /// The elements of each kind, in an order that keeps neighbours close. Only in a part of a
    /// mesh may one be empty.
    pub kinds: Vec<Vec<u32>>,
    /// The number of faces of an element of each kind.
    pub faces: Vec<usize>,
    /// The kind of each element.
    pub kind_of: Vec<u8>,
    /// For each element, the face that meets each of its own; none on a boundary.
    pub partners: Vec<[Option<Face>; 4]>,
    /// In a part of a mesh, the faces that meet other parts, which have no partner here. Their
    /// elements come first in their kinds.
    pub interface: Vec<Face>,
    /// The most numbers of one element that the products between two loops of a kernel read.
    pub product_inputs: usize,
}

/// The size of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldSize {
    /// The numbers at each point.
    pub width: usize,
    /// The points in an element of each kind, which may be none.
    pub points: Vec<usize>,
    /// Whether it holds matrices for [`super::Machine::element_product`]: in [`super::Bf16`] words, and
    /// only ever written.
    pub bf16: bool,
}

impl FieldSize {
    /// The bytes of one of its numbers, where a full word has `word_bytes`.
    pub fn word_bytes(&self, word_bytes: usize) -> usize {
        if self.bf16 { size_of::<super::Bf16>() } else { word_bytes }
    }

    /// The numbers in an element of `kind`.
    pub fn rows(&self, kind: usize) -> usize {
        self.width * self.points[kind]
    }
}
