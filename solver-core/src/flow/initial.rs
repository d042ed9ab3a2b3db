//! The state at the start of a fresh run.

use ndarray::Array2;
use rayon::prelude::*;

use crate::element::PerShape;
use crate::error::InputError;
use crate::nodal::Nodal;
use crate::stepping::System;

/// Samples or projects the initial values, and refuses any that are not finite.
pub(super) fn initial_state(system: &System) -> Result<Nodal, InputError> {
    let (cells, initial, time) =
        (&system.cells, &system.problem.initial, system.problem.time.start);
    let sampling = PerShape::from_fn(|shape| {
        let basis = &system.level.references[shape].basis;
        match initial.projection[shape].and_then(|rule| rule.on(shape)) {
            Some(rule) => (Some(basis.projection(&rule)), rule.points),
            None => (None, basis.points().to_vec()),
        }
    });
    let positions = cells.positions(|shape| sampling[shape].1.clone());
    let order = system.problem.space.order;
    let mut state =
        Nodal::zeros(3, cells.mesh.elements().iter().map(|own| own.shape.points(order)));

    let refusal =
        state.elements_mut().into_par_iter().enumerate().find_map_first(|(element, own)| {
            let mut values = Vec::with_capacity(own.len());
            for [x, y] in positions.points(element) {
                for (name, formula) in ["p", "u", "v"].iter().zip(&initial.values) {
                    let value = formula.evaluate(&[x, y, time]);
                    if !value.is_finite() {
                        let cause = format!("the initial {name} is {value} at ({x:.4}, {y:.4})");
                        return Some(
                            initial.origin.refuse(cause, "make it finite in all of the fluid"),
                        );
                    }
                    values.push(value);
                }
            }
            if let Some(projection) = &sampling[cells.kind(element).shape].0 {
                let samples =
                    Array2::from_shape_fn((values.len() / 3, 3), |(i, k)| values[3 * i + k]);
                values = projection.dot(&samples).iter().copied().collect();
            }
            own.copy_from_slice(&values);
            None
        });
    refusal.map_or(Ok(state), Err)
}
