//! Finds the fields that a kernel reads from its neighbours.

use std::iter::{Empty, empty};

use super::{
    ElementKernel, Field, FieldId, Kernel, KernelVisitor, Machine, OperatorId, Point, Reduction,
};
use crate::vector::Vector;

impl Kernel {
    /// The fields that it reads [`Machine::across`] faces, in a domain with this many kinds.
    pub fn reach(&self, kinds: usize) -> Vec<FieldId> {
        self.visit(Reach { kind: kinds, fields: Vec::new() })
    }
}

/// A machine that goes through a kernel's stages and skips their work.
struct Reach {
    kind: usize,
    fields: Vec<FieldId>,
}

impl KernelVisitor for Reach {
    type Output = Vec<FieldId>;

    fn visit<K: ElementKernel>(mut self, kernel: &K) -> Vec<FieldId> {
        for kind in 0..self.kind {
            self.kind = kind;
            kernel.run(&mut self);
        }
        self.fields
    }
}

impl Machine for Reach {
    type Real = f64;
    type Tile<const N: usize> = ();
    type Points = Empty<Point>;

    fn across<const N: usize>(&mut self, field: Field<N>, _: usize) {
        if !self.fields.contains(&field.0) {
            self.fields.push(field.0);
        }
    }

    fn kind(&self) -> usize {
        self.kind
    }

    fn uniform(&mut self, value: f64) -> f64 {
        value
    }

    fn parameter(&mut self, _: usize) -> f64 {
        0.0
    }

    fn points(&mut self, _: usize) -> Empty<Point> {
        empty()
    }

    fn get<const N: usize>(&mut self, _: (), _: Point) -> Vector<f64, N> {
        Vector([0.0; N])
    }

    fn get_shared<const N: usize>(&mut self, _: (), _: Point, _: usize) -> Vector<f64, N> {
        Vector([0.0; N])
    }

    fn may_be_negative(&mut self, _: f64) -> bool {
        true
    }

    fn open<const N: usize>(&mut self, _: Field<N>) {}
    fn scratch<const N: usize>(&mut self, _: usize) {}
    fn tail<const N: usize, const K: usize>(&mut self, _: ()) {}
    fn set<const N: usize>(&mut self, _: (), _: Point, _: Vector<f64, N>) {}
    fn product<const N: usize>(&mut self, _: OperatorId, _: &[()], _: ()) {}
    fn own_product<const N: usize>(&mut self, _: FieldId, _: (), _: ()) {}
    fn total(&mut self, _: usize, _: Reduction, _: f64) {}
}
