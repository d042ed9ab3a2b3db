//! The language in which kernels are written.
//!
//! A kernel is plain Rust that describes the work on one element as a few stages of two sorts:
//! a loop over [`Machine::points`], and a [`Machine::product`] with a small matrix. A machine
//! may carry the stages out for several elements in SIMD lanes, or write them down as device
//! code. So a kernel keeps to three rules:
//!
//! - Numbers pass from one stage to the next only through tiles, and a point's turn in a loop
//!   touches only that point of a tile.
//! - It never writes a field that it reads [`Machine::across`] a face.
//! - All that it calls is `#[inline(always)]` and free of closures, or SIMD is lost.

use super::{Field, FieldId, OperatorId};
use crate::real::Real;
use crate::vector::Vector;

/// The point whose turn it is. Only machines look inside.
#[derive(Clone, Copy, Debug)]
pub struct Point(pub usize);

/// How the values of all points become one total. Both start from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The greatest.
    Max,
}

impl Reduction {
    /// Joins two partial totals.
    #[inline(always)]
    pub fn join<R: Real>(self, a: R, b: R) -> R {
        match self {
            Self::Sum => a + b,
            Self::Max => a.max(b),
        }
    }
}

/// Whatever carries out a kernel.
pub trait Machine {
    /// Its numbers.
    type Real: Real;
    /// `N` numbers at each of an element's points, in a field or in scratch space.
    type Tile<const N: usize>: Copy;
    /// The turns of a loop over points.
    type Points: Iterator<Item = Point>;

    /// The kind of the element.
    fn kind(&self) -> usize;

    /// A number that is fixed for this kernel but may differ from case to case.
    fn uniform(&mut self, value: f64) -> Self::Real;

    /// A number given at each launch.
    fn parameter(&mut self, index: usize) -> Self::Real;

    /// The element's part of a field.
    fn open<const N: usize>(&mut self, field: Field<N>) -> Self::Tile<N>;

    /// Scratch space, to be written before it is read.
    fn scratch<const N: usize>(&mut self, points: usize) -> Self::Tile<N>;

    /// The last `K` of a tile's numbers at each point.
    fn tail<const N: usize, const K: usize>(&mut self, tile: Self::Tile<N>) -> Self::Tile<K>;

    /// Starts a loop over `count` points.
    fn points(&mut self, count: usize) -> Self::Points;

    /// A tile's numbers at a point.
    fn get<const N: usize>(&mut self, tile: Self::Tile<N>, at: Point) -> Vector<Self::Real, N>;

    /// The same for a field that holds one entry for each `run` points in a row.
    fn get_shared<const N: usize>(
        &mut self,
        tile: Self::Tile<N>,
        at: Point,
        run: usize,
    ) -> Vector<Self::Real, N>;

    /// Sets a tile's numbers at a point.
    fn set<const N: usize>(&mut self, tile: Self::Tile<N>, at: Point, to: Vector<Self::Real, N>);

    /// What the neighbours hold at the element's face points, in a field with `per_face` points
    /// on each face of every element. Beyond a boundary it is zero.
    fn across<const N: usize>(&mut self, field: Field<N>, per_face: usize) -> Self::Tile<N>;

    /// Sets `target` to the sum of the operator's matrices, each applied to its source.
    /// The target is none of the sources.
    fn product<const N: usize>(
        &mut self,
        operator: OperatorId,
        sources: &[Self::Tile<N>],
        target: Self::Tile<N>,
    );

    /// Sets `target` to the element's own square matrix, stored by rows in a bf16 field, times
    /// all the numbers of `source`.
    fn element_product<const N: usize>(
        &mut self,
        matrices: FieldId,
        source: Self::Tile<N>,
        target: Self::Tile<N>,
    );

    /// False only if `test` is nowhere negative, so that work may be skipped.
    fn may_be_negative(&mut self, test: Self::Real) -> bool;

    /// Brings a point's `value` into the total at `index` of [`ElementKernel::totals`].
    fn total(&mut self, index: usize, reduction: Reduction, value: Self::Real);
}

/// Work on one element.
pub trait ElementKernel {
    /// What profiles and device code call it.
    const NAME: &'static str;

    /// The totals that it forms over all elements.
    fn totals(&self) -> Vec<Reduction> {
        Vec::new()
    }

    /// Describes the work to a machine.
    fn run<M: Machine>(&self, machine: &mut M);
}

/// Something to do with a kernel of any type.
pub trait KernelVisitor {
    /// What it yields.
    type Output;

    /// Does it.
    fn visit<K: ElementKernel>(self, kernel: &K) -> Self::Output;
}
