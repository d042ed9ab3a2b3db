//! The work that a launch cannot avoid.

use crate::backend::{FieldId, FieldSize, Kernel};

/// The work of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// The least memory traffic: each field that it reads once, and each that it writes once.
    pub bytes: f64,
    /// Its floating-point operations.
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

impl Inventory {
    pub fn cost(&self, kernel: &Kernel) -> Cost {
        let mut cost = Cost::default();
        for (kind, &elements) in self.elements.iter().enumerate() {
            let survey = kernel.survey(kind);
            let (mut bytes, mut flops) = (0, survey.pointwise_flops);
            for &FieldId(field) in survey.read.iter().chain(&survey.written) {
                let size = &self.fields[field];
                bytes += size.rows(kind) * size.word_bytes(self.word_bytes);
                flops += if size.bf16 { 2 * size.rows(kind) } else { 0 };
            }
            for (operator, width) in survey.products {
                flops += 2 * width * self.operators[operator.0];
            }
            cost.bytes += (elements * bytes) as f64;
            cost.flops += (elements * flops) as f64;
        }
        cost
    }
}
