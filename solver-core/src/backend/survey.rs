//! The machine that notes what a kernel touches and counts its work, in place of doing it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{
    ElementKernel, Field, FieldId, Kernel, KernelVisitor, Machine, OperatorId, Point, Reduction,
};
use crate::real::{Function, Function2, Real};
use crate::vector::Vector;

/// What a kernel does with one element.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The fields that it reads, in this element or its neighbours.
    pub read: BTreeSet<FieldId>,
    /// Those of them that it reads [`Machine::across`] faces.
    pub across: BTreeSet<FieldId>,
    /// The fields that it writes.
    pub written: BTreeSet<FieldId>,
    /// The operator of each product, and the numbers at a point of its sources.
    pub products: Vec<(OperatorId, usize)>,
    /// Its loops over points.
    pub loops: usize,
    /// The operations in those. A fused one counts as two, a root or logarithm as one.
    pub pointwise_flops: usize,
}

impl Kernel {
    /// What it does with an element of `kind`.
    pub fn survey(&self, kind: usize) -> Survey {
        self.add_to(Survey::default(), kind)
    }

    /// The same for one element of each of so many `kinds`, together.
    pub fn survey_all(&self, kinds: usize) -> Survey {
        (0..kinds).fold(Survey::default(), |survey, kind| self.add_to(survey, kind))
    }

    fn add_to(&self, survey: Survey, kind: usize) -> Survey {
        let flops = Cell::new(survey.pointwise_flops);
        self.visit(Surveyor { kind, number: Counted(&flops), survey })
    }
}

struct Surveyor<'a> {
    kind: usize,
    number: Counted<'a>,
    survey: Survey,
}

impl KernelVisitor for Surveyor<'_> {
    type Output = Survey;

    fn visit<K: ElementKernel>(mut self, kernel: &K) -> Survey {
        kernel.run(&mut self);
        Survey { pointwise_flops: self.number.0.get(), ..self.survey }
    }
}

/// A tile's field, unless it is scratch space.
type Tile = Option<FieldId>;

impl<'a> Machine for Surveyor<'a> {
    type Real = Counted<'a>;
    type Tile<const N: usize> = Tile;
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

    fn open<const N: usize>(&mut self, field: Field<N>) -> Tile {
        Some(field.0)
    }

    fn scratch<const N: usize>(&mut self, _: usize) -> Tile {
        None
    }

    fn tail<const N: usize, const K: usize>(&mut self, tile: Tile) -> Tile {
        tile
    }

    fn points(&mut self, count: usize) -> Self::Points {
        self.survey.loops += 1;
        std::iter::repeat_n(Point(0), count)
    }

    fn get<const N: usize>(&mut self, tile: Tile, _: Point) -> Vector<Self::Real, N> {
        self.survey.read.extend(tile);
        Vector([self.number; N])
    }

    fn get_shared<const N: usize>(
        &mut self,
        tile: Tile,
        at: Point,
        _: usize,
    ) -> Vector<Self::Real, N> {
        self.get(tile, at)
    }

    fn set<const N: usize>(&mut self, tile: Tile, _: Point, _: Vector<Self::Real, N>) {
        self.survey.written.extend(tile);
    }

    fn across<const N: usize>(&mut self, field: Field<N>, _: usize) -> Tile {
        self.survey.across.insert(field.0);
        Some(field.0)
    }

    fn product<const N: usize>(&mut self, operator: OperatorId, sources: &[Tile], target: Tile) {
        self.survey.read.extend(sources.iter().flatten());
        self.survey.written.extend(target);
        self.survey.products.push((operator, N));
    }

    fn element_product<const N: usize>(&mut self, matrices: FieldId, source: Tile, target: Tile) {
        self.survey.read.extend(source.into_iter().chain([matrices]));
        self.survey.written.extend(target);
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
