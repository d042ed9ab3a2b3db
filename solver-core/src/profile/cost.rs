//! The least memory traffic and the flops of a kernel launch.

use crate::backend::{FieldId, FieldSize, Kernel, OperatorId};

/// The work of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// The least memory traffic: one pass over each field that is read, and each that is written.
    pub bytes: f64,
    /// The floating-point operations.
    pub flops: f64,
}

/// The sizes of a backend's elements, fields and operators.
#[derive(Default)]
pub(super) struct BackendSizes {
    pub scalar_bytes: usize,
    pub elements_per_kind: Vec<usize>,
    pub fields: Vec<FieldSize>,
    pub operator_nonzeros: Vec<usize>,
}

impl BackendSizes {
    pub fn cost(&self, kernel: &Kernel) -> Cost {
        let mut cost = Cost::default();
        for (kind, &elements) in self.elements_per_kind.iter().enumerate() {
            let survey = kernel.survey(kind);
            let (mut bytes, mut flops) = (0, survey.pointwise_flops);
            for &FieldId(field) in survey.read.iter().chain(&survey.written) {
                let size = &self.fields[field];
                bytes += size.rows(kind) * size.scalar_bytes(self.scalar_bytes);
                flops += if size.matrix_type.is_some() { 2 * size.rows(kind) } else { 0 };
            }
            for (OperatorId(operator), width) in survey.products {
                flops += 2 * width * self.operator_nonzeros[operator];
            }
            cost.bytes += (elements * bytes) as f64;
            cost.flops += (elements * flops) as f64;
        }
        cost
    }
}
