//! Executes a kernel on blocks of elements, with one element in each SIMD lane.

use std::ops::Range;

use bytemuck::cast_slice;
use pulp::{Simd, WithSimd};
use solver_core::backend::{
    Bf16, ElementKernel, Field, FieldId, Kernel, KernelVisitor, Layout, Machine, MatrixType,
    OperatorId, Point, Reduction, Scalar,
};
use solver_core::vector::Vector;

use crate::element_product::ElementProduct;
use crate::gather::Gather;
use crate::lanes::{Lanes, scalars, vectorise_outlined};
use crate::prefetch::{PrefetchPlan, Prefetcher};
use crate::product::{self, Operator};
use crate::storage::{Memory, StoredField, View};

/// The prefetch distance. 1 would be too late, as a block's gather already reads the next block.
const BLOCKS_AHEAD: usize = 2;

/// The data that all kernels share.
pub struct Resources<L: Lanes> {
    pub simd: L::Simd,
    pub layout: Layout,
    /// The address of the neighbour across each face; see [`Layout::links`].
    pub links: Vec<u32>,
    pub fields: Vec<StoredField<L::Packed>>,
    pub operators: Vec<Operator<L::Scalar>>,
}

impl<L: Lanes> Resources<L> {
    #[inline(always)]
    pub fn field(&self, FieldId(index): FieldId) -> &StoredField<L::Packed> {
        &self.fields[index]
    }
}

pub struct PreparedKernel {
    pub kernel: Kernel,
    pub reductions: Vec<Reduction>,
    /// A plan for each kind of element.
    pub plans: Vec<PrefetchPlan>,
    /// Each block's partial result of each reduction.
    pub totals: Memory<f64>,
}

/// One thread's pass over some of the blocks of one launch.
pub struct Sweep<'a, L: Lanes> {
    pub resources: &'a Resources<L>,
    pub prepared: &'a PreparedKernel,
    pub blocks: &'a [u32],
    pub parameters: &'a [f64],
    /// Private to the thread. The first rows accumulate a block's reductions, lane by lane.
    pub scratch: &'a Memory<L::Packed>,
}

impl<L: Lanes> KernelVisitor for Sweep<'_, L> {
    type Output = ();

    #[inline(never)]
    fn visit<K: ElementKernel>(self, kernel: &K) {
        self.resources.simd.vectorize(Vectorised(self, kernel));
    }
}

/// A sweep that pulp compiles for one instruction set. A closure would not be inlined there.
struct Vectorised<'a, L: Lanes, K>(Sweep<'a, L>, &'a K);

impl<L: Lanes, K: ElementKernel> WithSimd for Vectorised<'_, L, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(sweep, kernel) = self;
        for (index, &block) in sweep.blocks.iter().enumerate() {
            let block = sweep.locate(block);
            let prefetcher = match sweep.blocks.get(index + BLOCKS_AHEAD) {
                Some(&later) => {
                    let later = sweep.locate(later);
                    sweep.prepared.plans[later.kind].start(later.in_kind)
                }
                None => Prefetcher::default(),
            };
            kernel.run(&mut BlockMachine::new(&sweep, block, prefetcher));
            if !sweep.prepared.reductions.is_empty() {
                sweep.store_totals(block);
            }
        }
    }
}

/// A block's kind of element, and its index among all blocks and among those of its kind.
#[derive(Clone, Copy)]
struct BlockIndex {
    kind: usize,
    global: usize,
    in_kind: usize,
}

impl<L: Lanes> Sweep<'_, L> {
    #[inline(always)]
    fn locate(&self, block: u32) -> BlockIndex {
        let (layout, global, mut kind) = (&self.resources.layout, block as usize, 0);
        while layout.blocks_of(kind).end <= global {
            kind += 1;
        }
        BlockIndex { kind, global, in_kind: global - layout.blocks_of(kind).start }
    }

    /// Reduces each of a block's totals over the lanes, leaving out the padding lanes.
    #[inline(never)]
    fn store_totals(&self, BlockIndex { kind, global, in_kind }: BlockIndex) {
        let PreparedKernel { reductions, totals, .. } = self.prepared;
        let count = reductions.len();
        let elements_left = self.resources.layout.domain().kinds[kind].len() - in_kind * L::COUNT;
        let (rows, totals) = (self.scratch.view(0, count), totals.view(global * count, count));
        for (index, reduction) in reductions.iter().enumerate() {
            let [row] = rows.get(index);
            let lanes = scalars::<L>(&row).iter().take(elements_left);
            totals.set(index, [lanes.fold(0.0, |total, &lane| reduction.join(total, lane.into()))]);
        }
    }
}

struct BlockMachine<'a, L: Lanes> {
    simd: L::Simd,
    resources: &'a Resources<L>,
    parameters: &'a [f64],
    scratch: &'a Memory<L::Packed>,
    /// The number of rows of `scratch` in use.
    used_rows: usize,
    totals: View<'a, L::Packed, 1>,
    prefetcher: Prefetcher<'a>,
    block: BlockIndex,
}

impl<'a, L: Lanes> BlockMachine<'a, L> {
    #[inline(always)]
    fn new(sweep: &Sweep<'a, L>, block: BlockIndex, prefetcher: Prefetcher<'a>) -> Self {
        let Sweep { resources, prepared, parameters, scratch, .. } = *sweep;
        let (simd, used_rows) = (resources.simd, prepared.reductions.len());
        let totals = scratch.view(0, used_rows);
        for index in 0..used_rows {
            totals.set(index, [bytemuck::Zeroable::zeroed()]);
        }
        Self { simd, resources, parameters, scratch, used_rows, totals, prefetcher, block }
    }

    #[inline(always)]
    fn to_vector<const N: usize>(&self, rows: [L::Packed; N]) -> Vector<L, N> {
        let mut numbers = [L::new(self.simd, rows[0]); N];
        for i in 1..N {
            numbers[i] = L::new(self.simd, rows[i]);
        }
        Vector(numbers)
    }
}

impl<'a, L: Lanes> Machine for BlockMachine<'a, L> {
    type Real = L;
    type View<const N: usize> = View<'a, L::Packed, N>;
    type Points = PointLoop;

    #[inline(always)]
    fn kind(&self) -> usize {
        self.block.kind
    }

    #[inline(always)]
    fn uniform(&mut self, value: f64) -> L {
        L::splat(self.simd, Scalar::nearest(value))
    }

    #[inline(always)]
    fn parameter(&mut self, index: usize) -> L {
        self.uniform(self.parameters[index])
    }

    #[inline(always)]
    fn open<const N: usize>(&mut self, field: Field<N>) -> Self::View<N> {
        let stored = self.resources.field(field.0);
        let (start, points) = stored.kinds[self.block.kind];
        stored.memory.strided(
            start + self.block.in_kind * points * field.width(),
            points,
            field.width(),
        )
    }

    #[inline(always)]
    fn scratch<const N: usize>(&mut self, points: usize) -> Self::View<N> {
        self.used_rows += points * N;
        self.scratch.view(self.used_rows - points * N, points)
    }

    #[inline(always)]
    fn scratch_mark(&self) -> usize {
        self.used_rows
    }

    #[inline(always)]
    fn release_scratch(&mut self, mark: usize) {
        self.used_rows = mark;
    }

    #[inline(always)]
    fn columns<const N: usize, const K: usize>(
        &mut self,
        view: Self::View<N>,
        first: usize,
    ) -> Self::View<K> {
        view.columns(first)
    }

    #[inline(always)]
    fn points(&mut self, count: usize) -> PointLoop {
        self.prefetcher.advance();
        PointLoop(0..count)
    }

    #[inline(always)]
    fn get<const N: usize>(&mut self, view: Self::View<N>, at: Point) -> Vector<L, N> {
        self.to_vector(view.get(at.0))
    }

    #[inline(always)]
    fn get_broadcast<const N: usize>(
        &mut self,
        view: Self::View<N>,
        at: Point,
        points_per_entry: usize,
    ) -> Vector<L, N> {
        // Divides by multiplying with a fixed-point reciprocal, which the compiler hoists out of
        // the loop. The result is exact while point × points_per_entry < 2²⁴.
        let reciprocal = ((1 << 24) / (points_per_entry as u32).max(1) + 1) as usize;
        self.to_vector(view.get((at.0 * reciprocal) >> 24))
    }

    #[inline(always)]
    fn set<const N: usize>(&mut self, view: Self::View<N>, at: Point, to: Vector<L, N>) {
        let mut rows = [to[0].packed(); N];
        for i in 1..N {
            rows[i] = to[i].packed();
        }
        view.set(at.0, rows);
    }

    #[inline(always)]
    fn across<const N: usize, const K: usize>(
        &mut self,
        field: Field<N>,
        first: usize,
        per_face: usize,
    ) -> Self::View<K> {
        let (resources, block) = (self.resources, self.block);
        let faces = resources.layout.domain().faces[block.kind];
        let (field, target) = (resources.field(field.0), self.scratch(faces * per_face));
        let links = &resources.links[block.global * Layout::LINK_ROWS * L::COUNT..];
        let links = &links[..faces * L::COUNT];
        vectorise_outlined(self.simd, Gather::<L, K> { field, first, links, target });
        target
    }

    #[inline(always)]
    fn product<const N: usize>(
        &mut self,
        operator: OperatorId,
        inputs: &[Self::View<N>],
        target: Self::View<N>,
    ) {
        self.prefetcher.advance();
        product::apply::<L, N>(self.simd, &self.resources.operators[operator.0], inputs, target);
    }

    #[inline(always)]
    fn element_product<const N: usize>(
        &mut self,
        matrices: FieldId,
        input: Self::View<N>,
        target: Self::View<N>,
    ) {
        let (simd, stored) = (self.simd, self.resources.field(matrices));
        let (start, rows) = stored.kinds[self.block.kind];
        let first = (start + self.block.in_kind * rows) * L::COUNT;
        let (memory, range) = (stored.memory.as_slice(), first..first + rows * L::COUNT);
        if stored.size.matrix_type == Some(MatrixType::Bf16) {
            let matrices: &[Bf16] = &cast_slice(memory)[range];
            vectorise_outlined(simd, ElementProduct::<L, _, N> { simd, matrices, input, target });
        } else {
            let matrices: &[f32] = &cast_slice(memory)[range];
            vectorise_outlined(simd, ElementProduct::<L, _, N> { simd, matrices, input, target });
        }
    }

    #[inline(always)]
    fn may_be_negative(&mut self, test: L) -> bool {
        test.min_lane() < 0.0
    }

    #[inline(always)]
    fn total(&mut self, index: usize, reduction: Reduction, value: L) {
        let partial = L::new(self.simd, self.totals.get(index)[0]);
        self.totals.set(index, [reduction.join(partial, value).packed()]);
    }
}

pub struct PointLoop(Range<usize>);

impl Iterator for PointLoop {
    type Item = Point;

    #[inline(always)]
    fn next(&mut self) -> Option<Point> {
        self.0.next().map(Point)
    }
}
