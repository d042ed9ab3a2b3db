//! Carries out a kernel on one block of elements.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use solver_core::backend::{
    ElementKernel, Field, FieldId, KernelVisitor, Layout, Machine, OperatorId, Point, Reduction,
    Word,
};
use solver_core::vector::Vector;

use crate::lanes::{Lanes, words};
use crate::prefetch::{Plan, Prefetcher};
use crate::product::{self, Operator};
use crate::storage::{Memory, Stored, View};
use crate::{element_product, gather};

/// A block's gather already reaches into the next, so it is the one after that is fetched.
const BLOCKS_AHEAD: usize = 2;

/// What all launches work on.
pub struct Resources<L: Lanes> {
    pub simd: L::Simd,
    pub layout: Layout,
    pub links: Vec<u32>,
    pub fields: Vec<Stored<L::Row>>,
    pub operators: Vec<Operator<L::Word>>,
}

/// One thread's share of one launch.
pub struct Sweep<'a, L: Lanes> {
    pub resources: &'a Resources<L>,
    pub blocks: &'a [u32],
    pub parameters: &'a [f64],
    /// This thread's own.
    pub scratch: &'a Memory<L::Row>,
    pub reductions: &'a [Reduction],
    /// For each kind.
    pub plans: &'a [Plan],
    /// The totals of each block.
    pub totals: &'a Memory<f64>,
}

impl<L: Lanes> KernelVisitor for Sweep<'_, L> {
    type Output = ();

    #[inline(never)]
    fn visit<K: ElementKernel>(self, kernel: &K) {
        self.resources.simd.vectorize(Vectorised(self, kernel));
    }
}

/// A sweep as pulp compiles it for an instruction set. A closure would not be inlined there.
struct Vectorised<'a, L: Lanes, K>(Sweep<'a, L>, &'a K);

impl<L: Lanes, K: ElementKernel> WithSimd for Vectorised<'_, L, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(sweep, kernel) = self;
        for (index, &block) in sweep.blocks.iter().enumerate() {
            let (block, (kind, rank)) = (block as usize, sweep.place(block));
            let prefetcher = match sweep.blocks.get(index + BLOCKS_AHEAD) {
                Some(&later) => {
                    let (kind, rank) = sweep.place(later);
                    sweep.plans[kind].start(rank)
                }
                None => Prefetcher::default(),
            };
            kernel.run(&mut Block::new(&sweep, kind, block, rank, prefetcher));
            if !sweep.reductions.is_empty() {
                sweep.store_totals(kind, block, rank);
            }
        }
    }
}

impl<L: Lanes> Sweep<'_, L> {
    /// A block's kind, and its position within that.
    #[inline(always)]
    fn place(&self, block: u32) -> (usize, usize) {
        let (layout, block, mut kind) = (&self.resources.layout, block as usize, 0);
        while layout.blocks_of(kind).end <= block {
            kind += 1;
        }
        (kind, block - layout.blocks_of(kind).start)
    }

    /// Joins the lanes of each total, leaving out the spare ones.
    #[inline(never)]
    fn store_totals(&self, kind: usize, block: usize, rank: usize) {
        let count = self.reductions.len();
        let used = self.resources.layout.domain().kinds[kind].len() - rank * L::COUNT;
        let (rows, totals) = (self.scratch.view(0, count), self.totals.view(block * count, count));
        for (index, reduction) in self.reductions.iter().enumerate() {
            let [row] = rows.get(index);
            let lanes = words::<L>(&row).iter().take(used);
            totals.set(index, [lanes.fold(0.0, |total, &lane| reduction.join(total, lane.into()))]);
        }
    }
}

struct Block<'a, L: Lanes> {
    simd: L::Simd,
    resources: &'a Resources<L>,
    parameters: &'a [f64],
    scratch: &'a Memory<L::Row>,
    totals: View<'a, L::Row, 1>,
    prefetcher: Prefetcher<'a>,
    /// The rows of scratch space in use.
    used: usize,
    kind: usize,
    block: usize,
    /// The block's position within its kind.
    rank: usize,
}

impl<'a, L: Lanes> Block<'a, L> {
    #[inline(always)]
    fn new(
        sweep: &Sweep<'a, L>,
        kind: usize,
        block: usize,
        rank: usize,
        prefetcher: Prefetcher<'a>,
    ) -> Self {
        let Sweep { resources, parameters, scratch, .. } = *sweep;
        let (simd, used) = (resources.simd, sweep.reductions.len());
        let totals = scratch.view(0, used);
        for index in 0..used {
            totals.set(index, [bytemuck::Zeroable::zeroed()]);
        }

        Self { simd, resources, parameters, scratch, totals, prefetcher, used, kind, block, rank }
    }

    #[inline(always)]
    fn numbers<const N: usize>(&self, rows: [L::Row; N]) -> Vector<L, N> {
        let mut numbers = [L::new(self.simd, rows[0]); N];
        for i in 1..N {
            numbers[i] = L::new(self.simd, rows[i]);
        }
        Vector(numbers)
    }
}

impl<'a, L: Lanes> Machine for Block<'a, L> {
    type Real = L;
    type Tile<const N: usize> = View<'a, L::Row, N>;
    type Points = Turns;

    #[inline(always)]
    fn kind(&self) -> usize {
        self.kind
    }

    #[inline(always)]
    fn uniform(&mut self, value: f64) -> L {
        L::splat(self.simd, Word::nearest(value))
    }

    #[inline(always)]
    fn parameter(&mut self, index: usize) -> L {
        self.uniform(self.parameters[index])
    }

    #[inline(always)]
    fn open<const N: usize>(&mut self, field: Field<N>) -> Self::Tile<N> {
        let stored = &self.resources.fields[field.0.0];
        let (start, points) = stored.kinds[self.kind];
        stored.memory.view(start + self.rank * points * N, points)
    }

    #[inline(always)]
    fn scratch<const N: usize>(&mut self, points: usize) -> Self::Tile<N> {
        self.used += points * N;
        self.scratch.view(self.used - points * N, points)
    }

    #[inline(always)]
    fn tail<const N: usize, const K: usize>(&mut self, tile: Self::Tile<N>) -> Self::Tile<K> {
        tile.tail()
    }

    #[inline(always)]
    fn points(&mut self, count: usize) -> Turns {
        self.prefetcher.advance();
        Turns(0..count)
    }

    #[inline(always)]
    fn get<const N: usize>(&mut self, tile: Self::Tile<N>, at: Point) -> Vector<L, N> {
        self.numbers(tile.get(at.0))
    }

    #[inline(always)]
    fn get_shared<const N: usize>(
        &mut self,
        tile: Self::Tile<N>,
        at: Point,
        run: usize,
    ) -> Vector<L, N> {
        // A division by multiplication, exact while point × run < 2²⁴; the quotient is hoisted.
        let reciprocal = ((1 << 24) / (run as u32).max(1) + 1) as usize;
        self.numbers(tile.get((at.0 * reciprocal) >> 24))
    }

    #[inline(always)]
    fn set<const N: usize>(&mut self, tile: Self::Tile<N>, at: Point, to: Vector<L, N>) {
        let mut rows = [to[0].row(); N];
        for i in 1..N {
            rows[i] = to[i].row();
        }
        tile.set(at.0, rows);
    }

    #[inline(always)]
    fn across<const N: usize>(&mut self, field: Field<N>, per_face: usize) -> Self::Tile<N> {
        let (resources, faces) = (self.resources, self.resources.layout.domain().faces[self.kind]);
        let stored = &resources.fields[field.0.0];
        let tile = self.scratch(faces * per_face);
        let links = &resources.links[self.block * Layout::LINK_ROWS * L::COUNT..];
        gather::faces::<L, N>(self.simd, stored, &links[..faces * L::COUNT], tile);
        tile
    }

    #[inline(always)]
    fn product<const N: usize>(
        &mut self,
        operator: OperatorId,
        sources: &[Self::Tile<N>],
        target: Self::Tile<N>,
    ) {
        self.prefetcher.advance();
        product::apply::<L, N>(self.simd, &self.resources.operators[operator.0], sources, target);
    }

    #[inline(always)]
    fn element_product<const N: usize>(
        &mut self,
        matrices: FieldId,
        source: Self::Tile<N>,
        target: Self::Tile<N>,
    ) {
        let stored = &self.resources.fields[matrices.0];
        let (start, rows) = stored.kinds[self.kind];
        let own =
            &stored.bf16.as_slice()[(start + self.rank * rows) * L::COUNT..][..rows * L::COUNT];
        element_product::apply::<L, N>(self.simd, own, source, target);
    }

    #[inline(always)]
    fn may_be_negative(&mut self, test: L) -> bool {
        test.least() < 0.0
    }

    #[inline(always)]
    fn total(&mut self, index: usize, reduction: Reduction, value: L) {
        let so_far = L::new(self.simd, self.totals.get(index)[0]);
        self.totals.set(index, [reduction.join(so_far, value).row()]);
    }
}

/// The points of a loop, one after the other.
pub struct Turns(Range<usize>);

impl Iterator for Turns {
    type Item = Point;

    #[inline(always)]
    fn next(&mut self) -> Option<Point> {
        self.0.next().map(Point)
    }
}
