//! The machine that counts a kernel's work, in place of doing it.

use std::cell::Cell;
use std::collections::HashSet;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::backend::{
    ElementKernel, Field, FieldId, FieldSize, KernelVisitor, Machine, OperatorId, Point, Reduction,
};
use crate::real::{Function, Function2, Real};
use crate::vector::Vector;

/// The work of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// The least memory traffic: each field that it reads once, and each that it writes once.
    pub bytes: f64,
    /// Its floating-point operations. A fused one counts as two, a root or logarithm as one.
    pub flops: f64,
}

/// What a backend holds.
#[derive(Default)]
pub(super) struct Inventory {
    pub word_bytes: usize,
    /// The elements of each kind.
    pub elements: Vec<usize>,
    pub fields: Vec<FieldSize>,
    /// The nonzeros of each operator.
    pub operators: Vec<usize>,
}

impl KernelVisitor for &Inventory {
    type Output = Cost;

    fn visit<K: ElementKernel>(self, kernel: &K) -> Cost {
        let mut cost = Cost::default();
        for (kind, &elements) in self.elements.iter().enumerate() {
            let flops = Cell::new(0);
            let number = Counted(&flops);
            let mut counter = Counter { inventory: self, kind, number, moved: HashSet::new() };
            kernel.run(&mut counter);
            let bytes = counter.moved.iter().map(|(field, _)| {
                let size = &self.fields[field.0];
                size.rows(kind) * if size.narrow { size_of::<f32>() } else { self.word_bytes }
            });
            cost.bytes += (elements * bytes.sum::<usize>()) as f64;
            cost.flops += (elements * flops.get()) as f64;
        }
        cost
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Read,
    Written,
}

struct Counter<'a> {
    inventory: &'a Inventory,
    kind: usize,
    number: Counted<'a>,
    moved: HashSet<(FieldId, Direction)>,
}

impl Counter<'_> {
    fn touch(&mut self, tile: Option<FieldId>, direction: Direction) {
        self.moved.extend(tile.map(|field| (field, direction)));
    }
}

impl<'a> Machine for Counter<'a> {
    type Real = Counted<'a>;
    /// Its field, unless it is scratch space.
    type Tile<const N: usize> = Option<FieldId>;
    type Points = std::iter::RepeatN<Point>;

    fn kind(&self) -> usize {
        self.kind
    }

    fn uniform(&mut self, _: f64) -> Self::Real {
        self.number
    }

    fn parameter(&mut self, _: usize) -> Self::Real {
        self.number
    }

    fn open<const N: usize>(&mut self, field: Field<N>) -> Option<FieldId> {
        Some(field.0)
    }

    fn scratch<const N: usize>(&mut self, _: usize) -> Option<FieldId> {
        None
    }

    fn tail<const N: usize, const K: usize>(&mut self, tile: Option<FieldId>) -> Option<FieldId> {
        tile
    }

    fn points(&mut self, count: usize) -> Self::Points {
        std::iter::repeat_n(Point(0), count)
    }

    fn get<const N: usize>(&mut self, tile: Option<FieldId>, _: Point) -> Vector<Self::Real, N> {
        self.touch(tile, Direction::Read);
        Vector([self.number; N])
    }

    fn get_shared<const N: usize>(
        &mut self,
        tile: Option<FieldId>,
        at: Point,
        _: usize,
    ) -> Vector<Self::Real, N> {
        self.get(tile, at)
    }

    fn set<const N: usize>(&mut self, tile: Option<FieldId>, _: Point, _: Vector<Self::Real, N>) {
        self.touch(tile, Direction::Written);
    }

    fn across<const N: usize>(&mut self, field: Field<N>, _: usize) -> Option<FieldId> {
        Some(field.0)
    }

    fn product<const N: usize>(
        &mut self,
        operator: OperatorId,
        sources: &[Option<FieldId>],
        target: Option<FieldId>,
    ) {
        sources.iter().for_each(|&source| self.touch(source, Direction::Read));
        self.touch(target, Direction::Written);
        self.number.after(2 * N * self.inventory.operators[operator.0]);
    }

    fn own_product<const N: usize>(
        &mut self,
        matrices: FieldId,
        source: Option<FieldId>,
        target: Option<FieldId>,
    ) {
        self.touch(Some(matrices), Direction::Read);
        self.touch(source, Direction::Read);
        self.touch(target, Direction::Written);
        self.number.after(2 * self.inventory.fields[matrices.0].rows(self.kind));
    }

    fn may_be_negative(&mut self, _: Self::Real) -> bool {
        true
    }

    fn total(&mut self, _: usize, _: Reduction, value: Self::Real) {
        value.after(1);
    }
}

/// A number without a value, which counts the operations on it.
#[derive(Clone, Copy)]
struct Counted<'a>(&'a Cell<usize>);

impl Counted<'_> {
    fn after(self, flops: usize) -> Self {
        self.0.update(|count| count + flops);
        self
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<T> $trait<T> for Counted<'_> {
            type Output = Self;

            fn $method(self, _: T) -> Self {
                self.after(1)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Counted<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self
    }
}

impl Real for Counted<'_> {
    fn constant(self, _: f64) -> Self {
        self
    }

    fn mul_add(self, _: Self, _: Self) -> Self {
        self.after(2)
    }

    fn abs(self) -> Self {
        self
    }

    fn sqrt(self) -> Self {
        self.after(1)
    }

    fn ln(self) -> Self {
        self.after(1)
    }

    fn min(self, _: Self) -> Self {
        self.after(1)
    }

    fn max(self, _: Self) -> Self {
        self.after(1)
    }

    fn if_negative(self, _: Self, _: Self) -> Self {
        self
    }

    fn call(self, _: Function) -> Self {
        self.after(1)
    }

    fn call2(self, _: Function2, _: Self) -> Self {
        self.after(1)
    }
}
