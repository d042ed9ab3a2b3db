//! The state from which a flow starts, and the checks that its case's formulas are finite.

use ndarray::Array2;
use rayon::prelude::*;

use super::offsets::OffsetField;
use crate::element::PerShape;
use crate::equations::Equations;
use crate::error::{InputError, Origin};
use crate::expression::Expression;
use crate::mesh::{Across, Mesh};
use crate::nodal::{Elements, Nodal};
use crate::problem::{Motion, Offsets, Problem, Stepping};
use crate::state::{BODY_OF_STATE, BodyState, Checkpoint, Start};
use crate::variables::{NVARS, U, V};

/// The name in a checkpoint of the reduced state.
pub(super) const REDUCED_STATE: &str = "reduced-state";

/// The free coordinates with which a `problem` goes on from a `start`.
pub(super) fn starting_body(problem: &Problem, start: &Checkpoint) -> BodyState {
    start.body(BODY_OF_STATE).or(problem.motion.as_ref().map(Motion::start)).unwrap_or_default()
}

/// `start` as a checkpoint of the `reduced` problem whose fields all fit the mesh, or an error if it
/// is unusable.
pub(super) fn checked_start(
    equations: &Equations,
    [problem, reduced]: [&Problem; 2],
    offsets: &OffsetField,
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
        sizes.eq(equations.points().map(|points| equations.width() * points))
    };
    if !fits(&start.state) || !start.state.values().iter().all(|value| value.is_finite()) {
        let cause = "the saved state does not fit the mesh and the order, or is not finite";
        return Err(problem.origin.refuse(cause, "start from another snapshot of this mesh"));
    }
    start.fields.retain(|_, values| fits(values));
    if is_saved {
        // Subtracting would lose digits, so a checkpoint keeps the reduced state too.
        let pose = problem.frame(now, starting_body(problem, &start)).pose;
        let with = |state: &Nodal, convert| {
            offsets.converted(state.clone(), Elements::All, (now, pose), convert)
        };
        let exact = start
            .fields
            .remove(REDUCED_STATE)
            .filter(|exact| with(exact, Offsets::restore) == start.state);
        start.state = exact.unwrap_or_else(|| with(&start.state, Offsets::reduce));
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
    let of_scalars = problem
        .scalars
        .iter()
        .map(|scalar| scalar.initial.clone().unwrap_or(Expression::number(0.0)));
    let formulas = Vec::from_iter(initial.values.iter().cloned().chain(of_scalars));
    let (names, pose) = (problem.variable_names(), problem.given_frame(time).pose);
    let fill = |element: usize, target: &mut [f64]| {
        let at = |[x, y]: [f64; 2]| {
            evaluate_finite(
                &grouped.mesh,
                names.iter().zip(&formulas),
                &[x, y, time],
                "initial",
                &initial.origin,
            )
            .map_err(|fault| fault.error)
        };
        let mut samples = positions
            .points(element)
            .map(|point| at(pose.place(point)))
            .collect::<Result<Vec<_>, _>>()?;
        samples
            .iter_mut()
            .for_each(|state| [state[U], state[V]] = pose.to_mesh([state[U], state[V]]));
        let mut values =
            Array2::from_shape_fn((samples.len(), names.len()), |(point, variable)| {
                samples[point][variable]
            });
        if let Some(projection) = &projections[grouped.kind(element).shape] {
            values = projection.dot(&values);
        }
        target.iter_mut().zip(values).for_each(|(to, from)| *to = from);
        Ok(())
    };
    let mut state = Nodal::zeros(names.len(), equations.points());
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
    let (names, source) = (
        problem.variable_names(),
        problem.sources().map(|formulas| Vec::from_iter(formulas.into_iter().map(checked))),
    );
    let solution_points = |shape| level.references[shape].basis.points().to_vec();
    let source = source.map(|formulas| (formulas, grouped.positions(solution_points)));
    let frame = problem.given_frame(time);
    let check = |element: usize| {
        for (face, across) in grouped.mesh.elements()[element].across().iter().enumerate() {
            let &Across::Boundary(index) = across else { continue };
            let (boundary, count) = (&grouped.boundaries[index as usize], level.points_per_face);
            for [x, y] in on_faces
                .points(element)
                .skip(face * count)
                .take(count)
                .map(|point| boundary.place(point, &frame))
            {
                let stated = problem
                    .boundaries
                    .iter()
                    .find(|other| other.name == boundary.name)
                    .unwrap_or(boundary);
                let (at, origin) = ([x, y, time], &boundary.origin);
                let of_scalars = names[NVARS..].iter().zip(&stated.scalars);
                let of_scalars = of_scalars.flat_map(|(name, condition)| {
                    condition.formulas().into_iter().map(move |formula| (name, formula))
                });
                evaluate_finite(
                    &grouped.mesh,
                    names.iter().zip(&stated.values).chain(of_scalars),
                    &at,
                    "boundary's",
                    origin,
                )
                .map_err(|mut fault| {
                    fault.error.cause += &format!(" on `{}`", boundary.name);
                    fault
                })?;
            }
        }
        let Some((formulas, inside)) = &source else { return Ok(()) };
        inside.points(element).map(|point| frame.pose.place(point)).enumerate().try_for_each(
            |(point, [x, y])| {
                let mut at = vec![x, y, time];
                at.extend(
                    (0..names.len()).map(|variable| {
                        state.map_or(0.0, |q| q.matrix(element)[[point, variable]])
                    }),
                );
                evaluate_finite(
                    &grouped.mesh,
                    names.iter().zip(formulas),
                    &at,
                    "source of",
                    &problem.origin,
                )
                .map(drop)
            },
        )
    };
    if let Some(drive) = &problem.drive {
        let [x, y] = grouped.mesh.centre(0);
        evaluate_finite(
            &grouped.mesh,
            [(&"flow-rate".into(), &drive.flow_rate)].into_iter(),
            &[x, y, time],
            "drive's",
            &drive.origin,
        )?;
    }
    let elements = (0..grouped.mesh.elements().len()).into_par_iter();
    elements.find_map_first(|element| check(element).err()).map_or(Ok(()), Err)
}

/// The values of named `formulas` `at` x, y, t and any state. `role`, such as "initial", labels them in the error.
fn evaluate_finite<'a>(
    mesh: &Mesh,
    formulas: impl Iterator<Item = (&'a String, &'a Expression)>,
    at: &[f64],
    role: &str,
    origin: &Origin,
) -> Result<Vec<f64>, NotFinite> {
    let position = [at[0], at[1]];
    let evaluate = |(name, formula): (&String, &Expression)| match formula.evaluate(at) {
        value if value.is_finite() => Ok(value),
        value => Err(NotFinite {
            position,
            error: origin.refuse(
                format!("the {role} {name} is {value} at {}", mesh.format_point(position)),
                "look for a division by 0, or the root or logarithm of a negative, at that place",
            ),
        }),
    };
    formulas.map(evaluate).collect()
}
