//! The language in which kernels are written.
//!
//! A kernel is plain Rust that describes the work on one element as a few stages of two sorts: a
//! loop over [`Machine::points`], and a [`Machine::product`] with a small matrix. A machine may
//! execute the stages for several elements in SIMD lanes, or record them as device code. So a
//! kernel keeps to three rules:
//!
//! - Values pass from one stage to the next only through a [`Machine::View`], and the loop
//!   iteration for a point touches only that point of a view.
//! - The kernel never writes a field that it reads [`Machine::across`] a face.
//! - Every function that it calls is `#[inline(always)]` and free of closures, or SIMD is lost.

use super::{Field, FieldId, OperatorId};
use crate::real::Real;
use crate::vector::Vector;

/// A machine may pad a list of fields to a multiple of this length; see [`Machine::list_length`].
pub const LIST_GRANULE: usize = 12;

/// The loop index of [`Machine::points`]. Kernels pass it on; only machines read its value.
#[derive(Clone, Copy, Debug)]
pub struct Point(pub usize);

/// How the values of all points are reduced to one total, which starts from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The maximum.
    Max,
}

impl Reduction {
    /// Combines two partial totals.
    #[inline(always)]
    pub fn join<R: Real>(self, a: R, b: R) -> R {
        match self {
            Self::Sum => a + b,
            Self::Max => a.max(b),
        }
    }
}

/// An interpreter of kernels, which executes, records, differentiates or counts their stages.
pub trait Machine {
    /// The number type in which kernels compute.
    type Real: Real;
    /// `N` values at each of an element's points, in a field or in scratch space.
    type View<const N: usize>: Copy;
    /// The iterator that drives a loop over points.
    type Points: Iterator<Item = Point>;

    /// The element's kind, as an index into [`super::Domain::kinds`].
    fn kind(&self) -> usize;

    /// A number that is fixed for this kernel but may differ from case to case.
    fn uniform(&mut self, value: f64) -> Self::Real;

    /// A number given at each launch.
    fn parameter(&mut self, index: usize) -> Self::Real;

    /// The element's part of a field.
    fn open<const N: usize>(&mut self, field: Field<N>) -> Self::View<N>;

    /// How many entries of the kernel's one `list` of fields to visit. A machine that compiles
    /// kernels pads the list, so that one program serves all lengths.
    #[inline(always)]
    fn list_length<const N: usize>(&self, list: &[Field<N>]) -> usize {
        list.len()
    }

    /// Opens an entry of `list` for reading. Past the list's end, its values are zero, and so are
    /// the parameters past those of the launch.
    #[inline(always)]
    fn open_listed<const N: usize>(&mut self, list: &[Field<N>], index: usize) -> Self::View<N> {
        self.open(list[index])
    }

    /// Scratch space, to be written before it is read.
    fn scratch<const N: usize>(&mut self, points: usize) -> Self::View<N>;

    /// Marks how much scratch space is in use.
    #[inline(always)]
    fn scratch_mark(&self) -> usize {
        0
    }

    /// Gives back the scratch space that was taken after a mark. Its views must not be used again.
    #[inline(always)]
    fn release_scratch(&mut self, _mark: usize) {}

    /// The `K` components of a view from its `first` on, such as the velocity within a state. In a wider
    /// field they may lie past the view's own.
    fn columns<const N: usize, const K: usize>(
        &mut self,
        view: Self::View<N>,
        first: usize,
    ) -> Self::View<K>;

    /// [`Machine::columns`] of a field.
    #[inline(always)]
    fn open_columns<const N: usize, const K: usize>(
        &mut self,
        field: Field<N>,
        first: usize,
    ) -> Self::View<K> {
        let view = self.open(field);
        self.columns::<N, K>(view, first)
    }

    /// Starts a loop over `count` points.
    fn points(&mut self, count: usize) -> Self::Points;

    /// Reads a view's values at a point.
    fn get<const N: usize>(&mut self, view: Self::View<N>, at: Point) -> Vector<Self::Real, N>;

    /// Like [`Machine::get`], but `points_per_entry` consecutive points share each entry.
    fn get_broadcast<const N: usize>(
        &mut self,
        view: Self::View<N>,
        at: Point,
        points_per_entry: usize,
    ) -> Vector<Self::Real, N>;

    /// Writes a view's values at a point.
    fn set<const N: usize>(&mut self, view: Self::View<N>, at: Point, to: Vector<Self::Real, N>);

    /// Gathers `K` of the neighbours' components, from the `first` on, at the element's face points. The
    /// field has `per_face` points on each face. The values beyond a boundary are zero.
    fn across<const N: usize, const K: usize>(
        &mut self,
        field: Field<N>,
        first: usize,
        per_face: usize,
    ) -> Self::View<K>;

    /// Sets `target` to the sum of the operator's matrices, each applied to one of `inputs`. The
    /// target must not be one of the inputs.
    fn product<const N: usize>(
        &mut self,
        operator: OperatorId,
        inputs: &[Self::View<N>],
        target: Self::View<N>,
    );

    /// Multiplies all values of `input`, as one vector, by a square matrix that differs from
    /// element to element, into `target`. The field `matrices` holds each matrix by rows.
    fn element_product<const N: usize>(
        &mut self,
        matrices: FieldId,
        input: Self::View<N>,
        target: Self::View<N>,
    );

    /// Returns false only if `test` ≥ 0 or NaN in every lane, so that a kernel may skip work.
    fn may_be_negative(&mut self, test: Self::Real) -> bool;

    /// Adds a point's `value` to the reduction at `index` of [`ElementKernel::totals`].
    fn total(&mut self, index: usize, reduction: Reduction, value: Self::Real);
}

/// Work on one element.
pub trait ElementKernel {
    /// The kernel's name in profiles and in device code.
    const NAME: &'static str;

    /// The reductions that the kernel computes over all elements.
    fn totals(&self) -> Vec<Reduction> {
        Vec::new()
    }

    /// Describes the work to a machine.
    fn run<M: Machine>(&self, machine: &mut M);
}

/// An operation that is generic over the kernel's type; see [`super::Kernel::visit`].
pub trait KernelVisitor {
    /// The operation's result.
    type Output;

    /// Applies the operation to `kernel`.
    fn visit<K: ElementKernel>(self, kernel: &K) -> Self::Output;
}
