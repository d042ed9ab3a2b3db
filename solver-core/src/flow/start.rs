//! The state from which a flow starts, and the checks that its case's formulas are finite.

use ndarray::Array2;
use rayon::prelude::*;

use super::hydrostatic::HydrostaticField;
use crate::element::PerShape;
use crate::equations::Equations;
use crate::error::{InputError, Origin};
use crate::expression::Expression;
use crate::mesh::{Across, Mesh};
use crate::nodal::{Elements, Nodal};
use crate::problem::{Problem, Stepping};
use crate::state::{Checkpoint, Start};
use crate::variables::{NAMES, NVARS};

/// The name in a checkpoint of the state without its hydrostatic pressure.
pub(super) const REDUCED_STATE: &str = "reduced-state";

/// `start` as a checkpoint of the `reduced` problem whose fields all fit the mesh, or an error if it
/// is unusable.
pub(super) fn checked_start(
    equations: &Equations,
    [problem, reduced]: [&Problem; 2],
    hydrostatic: &HydrostaticField,
    start: Start,
) -> Result<Checkpoint, InputError> {
    let now = if let Start::Saved(saved) = &start { saved.time } else { problem.time.start };
    // Check just after `now`: no stage evaluates a ramp such as sin(t)/t at t = 0.
    let soon = match problem.time.stepping {
        Stepping::Fixed(step) => (now + step).min(problem.time.end),
        Stepping::Adaptive => now + 1e-6 * (problem.time.end - now),
        Stepping::Steady => now,
    };
    check_formulas(equations, problem, soon, None).map_err(|fault| fault.error)?;
    let is_saved = matches!(start, Start::Saved(_));
    let mut start = match start {
        Start::Initial => Checkpoint::fresh(now, initial_state(equations, reduced)?),
        Start::Saved(saved) => saved,
    };
    let fits = |values: &Nodal| {
        let sizes = (0..values.elements()).map(|element| values.element(element).len());
        sizes.eq(equations.points().map(|points| NVARS * points))
    };
    if !fits(&start.state) || !start.state.values().iter().all(|value| value.is_finite()) {
        let cause = "the saved state does not fit the mesh and the order, or is not finite";
        return Err(problem.origin.refuse(cause, "start from another snapshot of this mesh"));
    }
    start.fields.retain(|_, values| fits(values));
    if is_saved {
        // Subtracting would lose digits, so a checkpoint keeps the reduced state too.
        let with =
            |state: &Nodal, sign| hydrostatic.added_to(state.clone(), Elements::All, now, sign);
        let exact =
            start.fields.remove(REDUCED_STATE).filter(|exact| with(exact, 1.0) == start.state);
        start.state = exact.unwrap_or_else(|| with(&start.state, -1.0));
    }
    Ok(start)
}

/// Samples or projects the initial values, and refuses any that are not finite.
fn initial_state(equations: &Equations, problem: &Problem) -> Result<Nodal, InputError> {
    let (grouped, initial, time) = (&equations.grouped, &problem.initial, problem.time.start);
    let rules =
        PerShape::from_fn(|shape| initial.projection[shape].and_then(|rule| rule.on(shape)));
    let basis = |shape| &equations.level.references[shape].basis;
    let projections =
        PerShape::from_fn(|shape| Some(basis(shape).projection(rules[shape].as_ref()?)));
    let positions = grouped.positions(|shape| {
        rules[shape].as_ref().map_or(basis(shape).points(), |rule| &rule.points).to_vec()
    });
    let fill = |element: usize, target: &mut [f64]| {
        let at = |[x, y]: [f64; 2]| {
            evaluate_finite(
                &grouped.mesh,
                &initial.values,
                &[x, y, time],
                "initial",
                &initial.origin,
            )
            .map_err(|fault| fault.error)
        };
        let samples = positions.points(element).map(at).collect::<Result<Vec<_>, _>>()?;
        let mut values = Array2::from(samples);
        if let Some(projection) = &projections[grouped.kind(element).shape] {
            values = projection.dot(&values);
        }
        target.iter_mut().zip(values).for_each(|(to, from)| *to = from);
        Ok(())
    };
    let mut state = Nodal::zeros(NVARS, equations.points());
    let elements = state.elements_mut().into_par_iter().enumerate();
    let refusal = elements.find_map_first(|(element, target)| fill(element, target).err());
    refusal.map_or(Ok(state), Err)
}

/// A formula that is not finite, and the place where it is not.
pub(super) struct NotFinite {
    pub error: InputError,
    pub position: [f64; 2],
}

/// Refuses boundary values and sources that are not finite at `time`, which would otherwise look
/// like a blow-up. Without a `state`, a source is checked only if it is affine in the state.
pub(super) fn check_formulas(
    equations: &Equations,
    problem: &Problem,
    time: f64,
    state: Option<&Nodal>,
) -> Result<(), NotFinite> {
    let Equations { grouped, level, .. } = equations;
    let on_faces = grouped.positions(|shape| level.references[shape].face_points.clone());
    let checked = |formula: Expression| {
        let is_checked = state.is_some() || formula.affine_coefficients().is_some();
        if is_checked { formula } else { Expression::number(0.0) }
    };
    let source = problem.source.clone().map(|formulas| formulas.map(checked));
    let solution_points = |shape| level.references[shape].basis.points().to_vec();
    let source = source.map(|formulas| (formulas, grouped.positions(solution_points)));
    let check = |element: usize| {
        for (face, across) in grouped.mesh.elements()[element].across().iter().enumerate() {
            let &Across::Boundary(index) = across else { continue };
            let (boundary, count) = (&grouped.boundaries[index as usize], level.points_per_face);
            for [x, y] in on_faces.points(element).skip(face * count).take(count) {
                let stated = problem
                    .boundaries
                    .iter()
                    .find(|other| other.name == boundary.name)
                    .unwrap_or(boundary);
                let (at, origin) = ([x, y, time], &boundary.origin);
                evaluate_finite(&grouped.mesh, &stated.values, &at, "boundary's", origin).map_err(
                    |mut fault| {
                        fault.error.cause += &format!(" on `{}`", boundary.name);
                        fault
                    },
                )?;
            }
        }
        let Some((formulas, inside)) = &source else { return Ok(()) };
        inside.points(element).enumerate().try_for_each(|(point, [x, y])| {
            let [p, u, v] = state.map_or([0.0; NVARS], |q| q.element(element).as_chunks().0[point]);
            let at = [x, y, time, p, u, v];
            evaluate_finite(&grouped.mesh, formulas, &at, "source of", &problem.origin).map(drop)
        })
    };
    let elements = (0..grouped.mesh.elements().len()).into_par_iter();
    elements.find_map_first(|element| check(element).err()).map_or(Ok(()), Err)
}

/// p, u and v of `formulas` `at` x, y, t and any state. `role`, such as "initial", labels them in the error.
fn evaluate_finite(
    mesh: &Mesh,
    formulas: &[Expression; NVARS],
    at: &[f64],
    role: &str,
    origin: &Origin,
) -> Result<[f64; NVARS], NotFinite> {
    let (values, position) =
        (formulas.each_ref().map(|formula| formula.evaluate(at)), [at[0], at[1]]);
    match NAMES.into_iter().zip(values).find(|(_, value)| !value.is_finite()) {
        None => Ok(values),
        Some((name, value)) => Err(NotFinite {
            position,
            error: origin.refuse(
                format!("the {role} {name} is {value} at {}", mesh.format_point(position)),
                "look for a division by 0, or the root or logarithm of a negative, at that place",
            ),
        }),
    }
}
