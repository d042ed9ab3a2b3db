//! The elements as a backend sees them: grouped into kinds, and joined face to face.

use crate::mesh::Face;

/// Elements and their neighbours. A kind is a class of elements for which a kernel runs the same
/// code, such as the straight triangles that touch no boundary.
#[derive(Clone, Debug)]
pub struct Domain {
    /// The elements of each kind, in an order that keeps neighbours close. A kind can be empty only
    /// in an MPI subdomain.
    pub kinds: Vec<Vec<u32>>,
    /// The number of faces of an element of each kind.
    pub faces: Vec<usize>,
    /// The kind of each element.
    pub kind_of: Vec<u8>,
    /// For each face of each element, the neighbour's matching face; `None` on a boundary.
    pub partners: Vec<[Option<Face>; 4]>,
    /// For each face of each element, its length over the element's thickness across it. Elements
    /// are coupled the more strongly the larger this is, so a partition avoids cutting such faces.
    pub aspect_ratios: Vec<[f32; 4]>,
    /// In an MPI subdomain, the faces shared with other ranks, which have no entry in `partners`.
    /// Their elements come first in their kinds.
    pub interface: Vec<Face>,
    /// The maximum number of values per element that a kernel's matrix products read between two
    /// point loops. Backends size local memory and cache patches by this.
    pub product_inputs: usize,
    /// Whether a run spends most of its time on residuals, and so on those products.
    pub is_bound_by_residuals: bool,
}

/// The size of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldSize {
    /// The number of values at each point.
    pub width: usize,
    /// The number of points in an element of each kind, which may be zero.
    pub points: Vec<usize>,
    /// For a field of matrices for [`super::Machine::element_product`], the type of their entries.
    /// The host never reads such a field back. Other fields are in the run's precision.
    pub matrix_type: Option<MatrixType>,
}

/// How the entries of per-element matrices are stored. Each discriminant is a size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatrixType {
    /// As [`super::Bf16`].
    Bf16 = 2,
    /// In single precision.
    F32 = 4,
}

impl FieldSize {
    /// The bytes per value, where a value in the run's precision takes `scalar_bytes`.
    pub fn scalar_bytes(&self, scalar_bytes: usize) -> usize {
        self.matrix_type.map_or(scalar_bytes, |matrix_type| matrix_type as usize)
    }

    /// The number of values in an element of `kind`. A storage block has one row for each value.
    pub fn rows(&self, kind: usize) -> usize {
        self.width * self.points[kind]
    }
}
