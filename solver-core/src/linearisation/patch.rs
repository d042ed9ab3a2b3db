//! A machine that runs kernels on a few neighbouring elements, in dual numbers.

use std::array::from_fn;
use std::collections::HashMap;
use std::iter::Map;
use std::ops::Range;
use std::sync::Arc;

use super::dual::{DIRECTIONS, Dual};
use crate::backend::{Domain, Field, FieldId, Machine, OperatorId, Point, Reduction};
use crate::discretisation::Level;
use crate::nodal::Nodal;
use crate::vector::Vector;

/// What the patches start from. A field that is not here starts as zeros.
pub(super) struct Host {
    pub level: Arc<Level>,
    pub domain: Arc<Domain>,
    pub fields: HashMap<FieldId, Nodal>,
    pub time: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Tile {
    first: usize,
    stride: usize,
}

/// Its own copies of the parts of fields that the kernels have touched.
pub(super) struct Patch<'a> {
    host: &'a Host,
    element: usize,
    numbers: Vec<Dual>,
    /// Where each field's part of each element starts in `numbers`.
    copies: Vec<((FieldId, usize), usize)>,
}

impl<'a> Patch<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, element: 0, numbers: Vec::new(), copies: Vec::new() }
    }

    /// Starts afresh on `element`, differentiating by its numbers of `field` from `first` on.
    pub fn seed(&mut self, element: usize, field: Field<3>, first: usize) -> Tile {
        self.numbers.clear();
        self.copies.clear();
        let tile = self.on(element).open(field);
        for (direction, number) in self.numbers[first..].iter_mut().take(DIRECTIONS).enumerate() {
            number.slopes[direction] = 1.0;
        }
        tile
    }

    /// Moves to `element`.
    pub fn on(&mut self, element: usize) -> &mut Self {
        self.element = element;
        self
    }

    /// The element's numbers of `field`, and whatever follows them.
    pub fn values(&mut self, field: Field<3>) -> &[Dual] {
        let first = self.open(field).first;
        &self.numbers[first..]
    }

    fn copy_of(&self, key: (FieldId, usize)) -> Option<usize> {
        self.copies.iter().find(|(own, _)| *own == key).map(|&(_, first)| first)
    }
}

impl Machine for Patch<'_> {
    type Real = Dual;
    type Tile<const N: usize> = Tile;
    type Points = Map<Range<usize>, fn(usize) -> Point>;

    fn kind(&self) -> usize {
        self.host.domain.kind_of[self.element].into()
    }

    fn uniform(&mut self, value: f64) -> Dual {
        value.into()
    }

    fn parameter(&mut self, _: usize) -> Dual {
        self.host.time.into()
    }

    fn open<const N: usize>(&mut self, field: Field<N>) -> Tile {
        let key = (field.0, self.element);
        let first = self.copy_of(key).unwrap_or_else(|| {
            let (first, stencil) = (self.numbers.len(), &self.host.level.stencils[self.kind()]);
            match self.host.fields.get(&field.0) {
                Some(all) => self.numbers.extend(all.element(key.1).iter().map(|&x| Dual::from(x))),
                None => _ = self.scratch::<N>(stencil.points.max(stencil.face_points)),
            }
            self.copies.push((key, first));
            first
        });
        Tile { first, stride: N }
    }

    fn scratch<const N: usize>(&mut self, points: usize) -> Tile {
        let first = self.numbers.len();
        self.numbers.resize(first + points * N, Dual::default());
        Tile { first, stride: N }
    }

    fn tail<const N: usize, const K: usize>(&mut self, tile: Tile) -> Tile {
        Tile { first: tile.first + N - K, ..tile }
    }

    fn points(&mut self, count: usize) -> Self::Points {
        (0..count).map(Point)
    }

    fn get<const N: usize>(&mut self, tile: Tile, at: Point) -> Vector<Dual, N> {
        Vector(from_fn(|i| self.numbers[tile.first + at.0 * tile.stride + i]))
    }

    fn get_shared<const N: usize>(&mut self, tile: Tile, at: Point, run: usize) -> Vector<Dual, N> {
        self.get(tile, Point(at.0 / run))
    }

    fn set<const N: usize>(&mut self, tile: Tile, at: Point, to: Vector<Dual, N>) {
        self.numbers[tile.first + at.0 * tile.stride..][..N].copy_from_slice(&to.0);
    }

    fn across<const N: usize>(&mut self, field: Field<N>, per_face: usize) -> Tile {
        let host = self.host;
        let tile = self.scratch::<N>(host.domain.faces[self.kind()] * per_face);
        for (face, partner) in host.domain.partners[self.element].iter().enumerate() {
            let Some(partner) = partner else { continue };
            let other = partner.element as usize;
            let (copy, original) = (self.copy_of((field.0, other)), host.fields.get(&field.0));
            for point in 0..per_face {
                let opposite = ((usize::from(partner.number) + 1) * per_face - 1 - point) * N;
                let values: [Dual; N] = from_fn(|i| match (copy, original) {
                    (Some(first), _) => self.numbers[first + opposite + i],
                    (None, Some(all)) => all.element(other)[opposite + i].into(),
                    (None, None) => Dual::default(),
                });
                self.set(tile, Point(face * per_face + point), Vector(values));
            }
        }
        tile
    }

    fn product<const N: usize>(&mut self, operator: OperatorId, sources: &[Tile], target: Tile) {
        let parts = &self.host.level.matrices[&operator];
        for row in 0..parts[0].nrows() {
            for i in 0..N {
                let mut sum = Dual::default();
                for (part, source) in parts.iter().zip(sources) {
                    let column = self.numbers[source.first + i..].iter().step_by(source.stride);
                    for (&weight, &value) in
                        part.row(row).iter().zip(column).filter(|(w, _)| **w != 0.0)
                    {
                        sum = sum + value * weight;
                    }
                }
                self.numbers[target.first + row * target.stride + i] = sum;
            }
        }
    }

    fn own_product<const N: usize>(&mut self, _: FieldId, _: Tile, _: Tile) {
        unreachable!("a residual has only shared operators");
    }

    fn may_be_negative(&mut self, test: Dual) -> bool {
        test.value < 0.0
    }

    fn total(&mut self, _: usize, _: Reduction, _: Dual) {}
}
