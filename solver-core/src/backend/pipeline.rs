//! A linear map that couples all elements, as a sequence of sparse matrix-vector products (SpMV).

use super::{Field, FieldSize, Layout};
use crate::error::Result;
use crate::linear::{SparseMatrix, compressed};

/// Builds a pipeline on the host.
pub type BuildPipeline<'a> = &'a mut dyn FnMut() -> Result<SparsePipeline>;

/// Gathers a field into a vector, applies sparse products, and scatters their result to a field.
#[derive(Clone, Debug)]
pub struct SparsePipeline {
    /// The field that is read.
    pub input: Field<1>,
    /// The field that is written, of the same size.
    pub output: Field<1>,
    /// For each element and point: the entry of the vector to which the input is added, and the
    /// entry from which the output is taken.
    pub entries: Vec<[u32; 2]>,
    /// The number of `entries` per element. An element with fewer points leaves some unused.
    pub stride: usize,
    /// How many entries of the vector the input fills.
    pub inputs: usize,
    /// Each product reads all earlier entries of the vector, and appends its result.
    pub products: Vec<SparseMatrix>,
}

impl SparsePipeline {
    /// The gather, the products and the scatter as matrices, for fields of `size` in `layout`.
    pub fn steps(self, layout: &Layout, size: &FieldSize) -> Vec<SparseMatrix> {
        let scalars = layout.start(size, layout.kinds());
        let length = self.inputs + self.products.iter().map(SparseMatrix::rows).sum::<usize>();
        let mut gather = sprs::TriMatI::<f64, u32>::new((self.inputs, scalars));
        let mut scatter = sprs::TriMatI::<f64, u32>::new((scalars, length));
        for (element, entries) in self.entries.chunks_exact(self.stride).enumerate() {
            let points = size.points[usize::from(layout.domain().kind_of[element])];
            for (point, [to, from]) in entries.iter().take(points).enumerate() {
                let offset = layout.offset(size, element) + point * layout.lanes();
                gather.add_triplet(*to as usize, offset, 1.0);
                scatter.add_triplet(offset, *from as usize, 1.0);
            }
        }
        [compressed(&gather)]
            .into_iter()
            .chain(self.products)
            .chain([compressed(&scatter)])
            .collect()
    }
}
