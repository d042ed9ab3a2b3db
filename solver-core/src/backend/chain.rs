//! Linear maps that couple all elements, as chains of sparse products.

use super::{Field, FieldSize, Layout};

/// A sparse matrix in compressed rows.
pub type Sparse = sprs::CsMatI<f64, u32>;

/// Takes one field to another by way of a vector of its own.
#[derive(Clone, Debug)]
pub struct Chain {
    /// The field that is read.
    pub input: Field<1>,
    /// The field that is written, of the same size.
    pub output: Field<1>,
    /// For each element and point: the entry of the vector to which the input is added, and the
    /// one from which the output is taken.
    pub entries: Vec<[u32; 2]>,
    /// The entries of each element. One with fewer points has some to spare.
    pub stride: usize,
    /// How many entries the input fills.
    pub inputs: usize,
    /// Each product reads the vector as it is so far, and lengthens it by its result.
    pub products: Vec<Sparse>,
}

impl Chain {
    /// All steps as products in `layout`, where the fields have `size`. The first reads the
    /// input's words, and the last sets the output's.
    pub fn steps(self, layout: &Layout, size: &FieldSize) -> Vec<Sparse> {
        let words = layout.start(size, layout.kinds());
        let length = self.inputs + self.products.iter().map(Sparse::rows).sum::<usize>();
        let mut gather = sprs::TriMatI::<f64, u32>::new((self.inputs, words));
        let mut scatter = sprs::TriMatI::<f64, u32>::new((words, length));
        for (element, entries) in self.entries.chunks_exact(self.stride).enumerate() {
            let points = size.points[usize::from(layout.domain().kind_of[element])];
            for (point, [to, from]) in entries.iter().take(points).enumerate() {
                let word = layout.word(size, element) + point * layout.lanes();
                gather.add_triplet(*to as usize, word, 1.0);
                scatter.add_triplet(word, *from as usize, 1.0);
            }
        }
        [gather.to_csr()].into_iter().chain(self.products).chain([scatter.to_csr()]).collect()
    }
}
