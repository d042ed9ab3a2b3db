//! A machine that runs kernels on a few neighbouring elements, in dual numbers.

use std::array::from_fn;
use std::collections::HashMap;
use std::iter::Map;
use std::ops::Range;
use std::sync::Arc;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::dual::{Components, DIRECTIONS, Dual};
use crate::backend::{Domain, Field, FieldId, Machine, OperatorId, Point, Reduction};
use crate::kernel::Fluxes;
use crate::nodal::Nodal;
use crate::vector::Vector;

/// The first pass of a residual, with host copies of the fields that both passes read.
pub(super) struct Inputs {
    pub first_pass: Fluxes,
    pub domain: Arc<Domain>,
    /// A field that is not here is one that the passes write before they read it.
    pub fields: HashMap<FieldId, Nodal>,
    /// The transposed matrices of each operator.
    pub transposes: HashMap<OperatorId, Vec<Mat<f64>>>,
    pub parameters: Vec<f64>,
}

/// The address of one number of a field.
#[derive(Clone, Copy)]
pub(super) struct Address {
    field: FieldId,
    width: usize,
    element: usize,
    /// Its place among the element's numbers.
    pub index: usize,
}

impl Address {
    /// The addresses of some `columns` at some `points` of an element.
    pub fn all<const N: usize>(
        Field(field, width): Field<N>,
        element: usize,
        points: Range<usize>,
        columns: &[usize],
    ) -> Vec<Self> {
        let indices =
            points.flat_map(|point| columns.iter().map(move |column| point * width + column));
        indices.map(|index| Self { field, width, element, index }).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct View {
    first: usize,
    stride: usize,
}

/// Runs kernels on dual-number copies of the element data that they use.
pub(super) struct DualMachine<'a> {
    inputs: &'a Inputs,
    element: usize,
    numbers: Vec<Components>,
    /// The number of entries of `numbers` that are in use.
    used: usize,
    /// Where each field's part of each element starts in `numbers`.
    copies: Vec<((FieldId, usize), usize)>,
    /// Scratch space for the result of a matrix product.
    sums: Vec<Components>,
}

impl<'a> DualMachine<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        let numbers = Vec::with_capacity(2048);
        Self { inputs, element: 0, numbers, used: 0, copies: Vec::new(), sums: Vec::new() }
    }

    /// Drops all copies.
    pub fn clear(&mut self) {
        self.used = 0;
        self.copies.clear();
    }

    /// Selects the element on which kernels run.
    pub fn on(&mut self, element: usize) -> &mut Self {
        self.element = element;
        self
    }

    /// The derivatives of one number of a field.
    pub fn derivatives(&mut self, Address { field, width, element, index }: Address) -> &mut [f64] {
        let first = self.on(element).find_or_copy(field, width);
        &mut self.numbers[first + index][1..]
    }

    /// Where the element's copy of a field starts in `numbers`. The first call makes the copy.
    fn find_or_copy(&mut self, field: FieldId, width: usize) -> usize {
        let key = (field, self.element);
        self.find_copy(key).unwrap_or_else(|| {
            let kind = &self.inputs.first_pass.level.kinds[self.kind()];
            let values = self.inputs.fields.get(&field).map(|all| all.element(self.element));
            let largest = width * kind.points.max(kind.face_points);
            let first = self.reserve(values.map_or(largest, <[f64]>::len));
            let numbers = &mut self.numbers[first..self.used];
            match values {
                Some(all) => numbers.iter_mut().zip(all).for_each(|(to, &x)| *to = Dual::from(x).0),
                None => numbers.fill(Components::default()),
            }
            self.copies.push((key, first));
            first
        })
    }

    fn reserve(&mut self, count: usize) -> usize {
        self.used += count;
        self.numbers.resize(self.used.max(self.numbers.len()), Components::default());
        self.used - count
    }

    fn find_copy(&self, key: (FieldId, usize)) -> Option<usize> {
        self.copies.iter().find(|(copied, _)| *copied == key).map(|&(_, first)| first)
    }
}

impl Machine for DualMachine<'_> {
    type Real = Dual;
    type View<const N: usize> = View;
    type Points = Map<Range<usize>, fn(usize) -> Point>;

    fn kind(&self) -> usize {
        self.inputs.domain.kind_of[self.element].into()
    }

    fn uniform(&mut self, value: f64) -> Dual {
        value.into()
    }

    fn parameter(&mut self, index: usize) -> Dual {
        self.inputs.parameters[index].into()
    }

    fn open<const N: usize>(&mut self, field: Field<N>) -> View {
        View { first: self.find_or_copy(field.0, field.width()), stride: field.width() }
    }

    fn scratch<const N: usize>(&mut self, points: usize) -> View {
        View { first: self.reserve(points * N), stride: N }
    }

    fn columns<const N: usize, const K: usize>(&mut self, view: View, first: usize) -> View {
        View { first: view.first + first, ..view }
    }

    fn points(&mut self, count: usize) -> Self::Points {
        (0..count).map(Point)
    }

    #[inline(always)]
    fn get<const N: usize>(&mut self, view: View, at: Point) -> Vector<Dual, N> {
        let mut values = [Dual::default(); N];
        let numbers = &self.numbers[view.first + at.0 * view.stride..][..N];
        values.iter_mut().zip(numbers).for_each(|(value, number)| value.0 = *number);
        Vector(values)
    }

    #[inline(always)]
    fn get_broadcast<const N: usize>(
        &mut self,
        view: View,
        at: Point,
        points_per_entry: usize,
    ) -> Vector<Dual, N> {
        self.get(view, Point(at.0 / points_per_entry))
    }

    #[inline(always)]
    fn set<const N: usize>(&mut self, view: View, at: Point, to: Vector<Dual, N>) {
        let numbers = &mut self.numbers[view.first + at.0 * view.stride..][..N];
        numbers.iter_mut().zip(&to.0).for_each(|(number, to)| *number = to.0);
    }

    fn across<const N: usize, const K: usize>(
        &mut self,
        field: Field<N>,
        first: usize,
        per_face: usize,
    ) -> View {
        let inputs = self.inputs;
        let view = self.scratch::<K>(inputs.domain.faces[self.kind()] * per_face);
        self.numbers[view.first..self.used].fill(Components::default());
        for (face, partner) in inputs.domain.partners[self.element].iter().enumerate() {
            let Some(partner) = partner else { continue };
            let other = partner.element as usize;
            let (copy, original) = (self.find_copy((field.0, other)), inputs.fields.get(&field.0));
            for point in 0..per_face {
                // The neighbour's face points run in reverse.
                let opposite = ((usize::from(partner.number) + 1) * per_face - 1 - point)
                    * field.width()
                    + first;
                let values: [Dual; K] = from_fn(|i| match (copy, original) {
                    (Some(first), _) => Dual(self.numbers[first + opposite + i]),
                    (None, Some(all)) => all.element(other)[opposite + i].into(),
                    (None, None) => Dual::default(),
                });
                self.set(view, Point(face * per_face + point), Vector(values));
            }
        }
        view
    }

    fn product<const N: usize>(&mut self, operator: OperatorId, vectors: &[View], target: View) {
        let (parts, width) = (&self.inputs.transposes[&operator], 1 + DIRECTIONS);
        let points = parts[0].ncols();
        self.sums.resize(N * points, Components::default());
        for (index, (part, vector)) in parts.iter().zip(vectors).enumerate() {
            // A column holds all the numbers of a point.
            let numbers = self.numbers[vector.first..].as_flattened();
            let (rows, columns, stride) = (N * width, part.nrows(), vector.stride * width);
            matmul(
                MatMut::from_column_major_slice_mut(self.sums.as_flattened_mut(), rows, points),
                if index == 0 { Accum::Replace } else { Accum::Add },
                MatRef::from_column_major_slice_with_stride(numbers, rows, columns, stride),
                part.as_ref(),
                1.0,
                Par::Seq,
            );
        }
        for (point, sums) in self.sums.chunks_exact(N).enumerate() {
            self.numbers[target.first + point * target.stride..][..N].copy_from_slice(sums);
        }
    }

    fn element_product<const N: usize>(&mut self, _: FieldId, _: View, _: View) {
        unreachable!("a residual has only shared operators");
    }

    fn may_be_negative(&mut self, test: Dual) -> bool {
        test.value() < 0.0
    }

    fn total(&mut self, _: usize, _: Reduction, _: Dual) {}
}
