//! The formulas of a case on its mesh: the initial state, and whether all of them give numbers.

use ndarray::Array2;
use rayon::prelude::*;

use crate::element::PerShape;
use crate::error::{InputError, Origin};
use crate::expression::Expression;
use crate::mesh::Across;
use crate::nodal::Nodal;
use crate::problem::Stepping;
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
    let fill = |element: usize, own: &mut [f64]| {
        let at =
            |[x, y]: [f64; 2]| finite(&initial.values, [x, y, time], "initial", &initial.origin);
        let samples = positions.points(element).map(at).collect::<Result<Vec<_>, _>>()?;
        let mut values = Array2::from(samples);
        if let Some(projection) = &sampling[cells.kind(element).shape].0 {
            values = projection.dot(&values);
        }
        own.iter_mut().zip(values).for_each(|(to, from)| *to = from);
        Ok(())
    };
    let order = system.problem.space.order;
    let mut state =
        Nodal::zeros(3, cells.mesh.elements().iter().map(|own| own.shape.points(order)));
    let elements = state.elements_mut().into_par_iter().enumerate();
    let refusal = elements.find_map_first(|(element, own)| fill(element, own).err());
    refusal.map_or(Ok(state), Err)
}

/// Refuses boundary values and sources that are no numbers in the step from `now`, which would
/// otherwise pass for a divergence. A source that depends on the state is left to the run.
pub(super) fn check_values(system: &System, now: f64) -> Result<(), InputError> {
    let System { cells, problem, level, .. } = system;
    // Not the start itself, at which no stage lies: sin(t)/t is a fair ramp.
    let time = match problem.time.stepping {
        Stepping::Fixed(step) => (now + step).min(problem.time.end),
        Stepping::Adaptive => now + 1e-6 * (problem.time.end - now),
        Stepping::Steady => now,
    };
    let on_faces = cells.positions(|shape| level.references[shape].face_points.clone());
    let inside = cells.positions(|shape| level.references[shape].basis.points().to_vec());
    let uses_state = |formula: &Expression| (3..6).any(|variable| formula.uses(variable));
    let source = problem.source.as_ref().filter(|own| !own.iter().any(uses_state));
    let check = |element: usize| {
        for (face, across) in cells.mesh.elements()[element].across().iter().enumerate() {
            let &Across::Boundary(index) = across else { continue };
            let (own, count) = (&cells.boundaries[index as usize], level.points_per_face);
            for [x, y] in on_faces.points(element).skip(face * count).take(count) {
                finite(&own.values, [x, y, time], "boundary's", &own.origin)?;
            }
        }
        let Some(formulas) = source else { return Ok(()) };
        let at = |[x, y]: [f64; 2]| finite(formulas, [x, y, time], "source of", &problem.origin);
        inside.points(element).try_for_each(|point| at(point).map(drop))
    };
    let elements = (0..cells.mesh.elements().len()).into_par_iter();
    elements.find_map_first(|element| check(element).err()).map_or(Ok(()), Err)
}

/// p, u and v of `formulas` at x, y and t. A refusal calls them by their `role`.
fn finite(
    formulas: &[Expression; 3],
    at: [f64; 3],
    role: &str,
    origin: &Origin,
) -> Result<[f64; 3], InputError> {
    let values = formulas.each_ref().map(|formula| formula.evaluate(&at));
    match ["p", "u", "v"].into_iter().zip(values).find(|(_, value)| !value.is_finite()) {
        None => Ok(values),
        Some((name, value)) => Err(origin.refuse(
            format!("the {role} {name} is {value} at ({:.4}, {:.4})", at[0], at[1]),
            "look for a division by 0, or the root or logarithm of a negative, at that place",
        )),
    }
}
