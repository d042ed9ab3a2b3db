//! A machine that lists the fields that a kernel accesses and counts its flops, without running it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::machine::{ElementKernel, KernelVisitor, Machine, Point, Reduction};
use super::{Field, FieldId, Kernel, OperatorId};
use crate::real::{Function, Function2, Real};
use crate::vector::Vector;

/// A kernel's memory accesses and work on one element.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The fields read, in this element or its neighbours.
    pub read: BTreeSet<FieldId>,
    /// The fields read [`Machine::across`] faces.
    pub across: BTreeSet<FieldId>,
    /// The fields written.
    pub written: BTreeSet<FieldId>,
    /// For each matrix product: the operator, and the number of components that it is applied to.
    pub products: Vec<(OperatorId, usize)>,
    /// The number of loops over points.
    pub loops: usize,
    /// The flops in the loops. A fused multiply-add counts as two, a root or logarithm as one.
    pub pointwise_flops: usize,
}

impl Survey {
    /// Whether the kernel could read a neighbour's values while that neighbour overwrites them.
    pub fn has_data_race(&self) -> bool {
        !self.across.is_disjoint(&self.written)
    }
}

impl Kernel {
    /// Surveys the kernel's work on one element of `kind`.
    pub fn survey(&self, kind: usize) -> Survey {
        self.survey_into(Survey::default(), kind)
    }

    /// Surveys one element of each kind in `0..kinds`, and merges the results.
    pub fn survey_all(&self, kinds: usize) -> Survey {
        (0..kinds).fold(Survey::default(), |survey, kind| self.survey_into(survey, kind))
    }

    fn survey_into(&self, survey: Survey, kind: usize) -> Survey {
        let flops = Cell::new(survey.pointwise_flops);
        self.visit(Surveyor { kind, counter: FlopCounter { flops: &flops }, survey })
    }
}

struct Surveyor<'a> {
    kind: usize,
    counter: FlopCounter<'a>,
    survey: Survey,
}

impl KernelVisitor for Surveyor<'_> {
    type Output = Survey;

    fn visit<K: ElementKernel>(mut self, kernel: &K) -> Survey {
        kernel.run(&mut self);
        Survey { pointwise_flops: self.counter.flops.get(), ..self.survey }
    }
}

/// The field behind a view, or `None` for scratch space.
type View = Option<FieldId>;

type Counters<'a, const N: usize> = Vector<FlopCounter<'a>, N>;

impl<'a> Machine for Surveyor<'a> {
    type Real = FlopCounter<'a>;
    type View<const N: usize> = View;
    type Points = std::iter::RepeatN<Point>;

    fn kind(&self) -> usize {
        self.kind
    }

    fn uniform(&mut self, _: f64) -> Self::Real {
        self.counter
    }

    fn parameter(&mut self, _: usize) -> Self::Real {
        self.counter
    }

    fn open<const N: usize>(&mut self, field: Field<N>) -> View {
        Some(field.0)
    }

    fn scratch<const N: usize>(&mut self, _: usize) -> View {
        None
    }

    fn columns<const N: usize, const K: usize>(&mut self, view: View, _: usize) -> View {
        view
    }

    fn points(&mut self, count: usize) -> Self::Points {
        self.survey.loops += 1;
        std::iter::repeat_n(Point(0), count)
    }

    fn get<const N: usize>(&mut self, view: View, _: Point) -> Counters<'a, N> {
        self.survey.read.extend(view);
        Vector([self.counter; N])
    }

    fn get_broadcast<const N: usize>(&mut self, view: View, _: Point, _: usize) -> Counters<'a, N> {
        self.get(view, Point(0))
    }

    fn set<const N: usize>(&mut self, view: View, _: Point, _: Counters<'a, N>) {
        self.survey.written.extend(view);
    }

    fn across<const N: usize, const K: usize>(
        &mut self,
        field: Field<N>,
        _: usize,
        _: usize,
    ) -> View {
        self.survey.across.insert(field.0);
        Some(field.0)
    }

    fn product<const N: usize>(&mut self, operator: OperatorId, inputs: &[View], target: View) {
        self.survey.read.extend(inputs.iter().flatten());
        self.survey.written.extend(target);
        self.survey.products.push((operator, N));
    }

    fn element_product<const N: usize>(&mut self, matrices: FieldId, input: View, target: View) {
        self.survey.read.extend(input.into_iter().chain([matrices]));
        self.survey.written.extend(target);
    }

    fn may_be_negative(&mut self, _: Self::Real) -> bool {
        true
    }

    fn total(&mut self, _: usize, _: Reduction, value: Self::Real) {
        value.count(1);
    }
}

/// A number without a value, whose operations only add to a shared count.
#[derive(Clone, Copy)]
struct FlopCounter<'a> {
    flops: &'a Cell<usize>,
}

impl FlopCounter<'_> {
    fn count(self, flops: usize) -> Self {
        self.flops.update(|total| total + flops);
        self
    }
}

/// Defines each `method(argument types)` to count the given number of flops.
macro_rules! flops {
    ($($method:ident($($argument:ty),*) = $flops:literal;)*) => {$(
        fn $method(self $(, _: $argument)*) -> Self {
            self.count($flops)
        }
    )*};
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<T> $trait<T> for FlopCounter<'_> {
            type Output = Self;

            flops! { $method(T) = 1; }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for FlopCounter<'_> {
    type Output = Self;

    flops! { neg() = 0; }
}

impl Real for FlopCounter<'_> {
    flops! {
        constant(f64) = 0;
        mul_add(Self, Self) = 2;
        abs() = 0;
        sqrt() = 1;
        ln() = 1;
        min(Self) = 1;
        max(Self) = 1;
        if_negative(Self, Self) = 0;
        call(Function) = 1;
        call2(Function2, Self) = 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Copies the neighbours' values of `input` to `target`.
    struct CopyAcross {
        input: Field<1>,
        target: Field<1>,
    }

    impl ElementKernel for CopyAcross {
        const NAME: &'static str = "copy_across";

        fn run<M: Machine>(&self, machine: &mut M) {
            let (input, target) =
                (machine.across::<1, 1>(self.input, 0, 1), machine.open(self.target));
            for point in machine.points(3) {
                let value = machine.get(input, point);
                machine.set(target, point, value);
            }
        }
    }

    #[test]
    fn writing_a_field_that_is_read_across_faces_is_a_data_race() {
        let survey = |input, target| {
            let counter = FlopCounter { flops: &Cell::new(0) };
            let [input, target] = [input, target].map(|id| Field(FieldId(id), 1));
            let surveyor = Surveyor { kind: 0, counter, survey: Survey::default() };
            surveyor.visit(&CopyAcross { input, target })
        };
        assert!(survey(0, 0).has_data_race());
        assert!(!survey(0, 1).has_data_race());
    }
}
