//! Values at the points of elements, on the host.

/// A few numbers at each point of each of a list of elements.
///
/// Unless stated otherwise, the list is all the mesh's elements, in the mesh's order.
#[derive(Clone, Debug, PartialEq)]
pub struct Nodal {
    width: usize,
    starts: Vec<usize>,
    values: Vec<f64>,
}

impl Nodal {
    /// Zeros: `width` numbers at each point, for elements with the given counts of points.
    pub fn zeros(width: usize, points: impl IntoIterator<Item = usize>) -> Self {
        let mut starts = vec![0];
        let mut total = 0;
        for count in points {
            total += count * width;
            starts.push(total);
        }
        Self { width, starts, values: vec![0.0; total] }
    }

    /// How many numbers each point holds.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many elements there are.
    pub fn elements(&self) -> usize {
        self.starts.len() - 1
    }

    /// One element's numbers, point after point.
    pub fn element(&self, index: usize) -> &[f64] {
        &self.values[self.starts[index]..self.starts[index + 1]]
    }

    /// One element's numbers, mutably.
    pub fn element_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[self.starts[index]..self.starts[index + 1]]
    }

    /// Each element's numbers as a slice of its own, for threads to fill.
    pub fn elements_mut(&mut self) -> Vec<&mut [f64]> {
        let mut rest = &mut self.values[..];
        let lengths = self.starts.windows(2).map(|ends| ends[1] - ends[0]);
        lengths.filter_map(|length| rest.split_off_mut(..length)).collect()
    }

    /// One element's numbers as a matrix with a row for each point.
    pub fn matrix(&self, index: usize) -> ndarray::ArrayView2<'_, f64> {
        let values = self.element(index);
        ndarray::ArrayView2::from_shape((values.len() / self.width, self.width), values)
            .expect("an element holds whole points")
    }

    /// Only the numbers in these `columns` of each point.
    pub fn select(&self, columns: &[usize]) -> Self {
        let starts = self.starts.iter().map(|start| start / self.width * columns.len()).collect();
        let values = self
            .values
            .chunks(self.width)
            .flat_map(|point| columns.iter().map(|&column| point[column]));
        Self { width: columns.len(), starts, values: values.collect() }
    }

    /// All numbers, element after element.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The values with this `index` at all points.
    pub fn column(&self, index: usize) -> impl Iterator<Item = f64> {
        self.values().iter().skip(index).step_by(self.width()).copied()
    }

    /// All numbers, mutably.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

/// A choice of elements.
#[derive(Clone, Copy, Debug)]
pub enum Elements<'a> {
    /// The whole mesh.
    All,
    /// The listed elements, in this order. Only the blocks that hold them leave the device.
    Only(&'a [u32]),
}

impl Elements<'_> {
    /// The chosen elements in a mesh of `total` elements.
    pub fn iter(self, total: usize) -> impl Iterator<Item = usize> {
        let (all, listed) = match self {
            Elements::All => (total, &[][..]),
            Elements::Only(listed) => (0, listed),
        };
        (0..all).chain(listed.iter().map(|&element| element as usize))
    }
}
