//! A problem's formulas, each with the places at which it is sampled.

use crate::expression::{Expression, FIRST_VARIABLE, FLOW_VARIABLES, Interval, TIME};
use crate::mesh::{Face, Mesh};
use crate::problem::{Problem, ScalarCondition};
use crate::range::range_of;
use crate::variables::{NVARS, P};

/// The most places at which one boundary's formulas, or the source, are sampled.
const PLACES: usize = 2000;

/// The same for formulas that are sampled again in each step.
const PLACES_IN_TIME: usize = 32;

/// A break is located to this fraction of the span that is searched, with at most this many bounds.
const BREAK_RESOLUTION: f64 = 1e-11;
const BREAK_BOUNDS: usize = 500;

/// The arguments of a formula at one place, with the initial state. The caller sets the time.
pub type Place = [f64; FLOW_VARIABLES.len()];

/// What some formulas give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// p, u and v, at unit density.
    Boundary { sets_pressure: bool },
    /// The sources of p, u and v.
    Source,
    /// A value of the scalar with this index.
    ScalarValue(usize),
    /// That scalar's source, or its flux over L.
    ScalarRate(usize),
    /// A transfer coefficient.
    Transfer,
}

/// Formulas in which the scalars are fixed at their levels.
#[derive(Clone, Debug, PartialEq)]
pub struct Given {
    pub formulas: Vec<Expression>,
    /// Where they are sampled.
    pub places: Vec<Place>,
    pub role: Role,
}

/// `formula`, with the scalars fixed at these `values`.
pub fn with_scalars(formula: &Expression, values: &[f64]) -> Expression {
    formula.substituting(|index| {
        Some(Expression::number(values[index.checked_sub(FIRST_VARIABLE + NVARS)?]))
    })
}

fn middles(mesh: &Mesh, faces: &[Face]) -> Vec<Place> {
    let middles =
        faces.iter().step_by(faces.len() / PLACES + 1).map(|&face| mesh.on_face(face, 0.0));
    middles.map(|[x, y]| [x, y, 0.0, 0.0, 0.0, 0.0]).collect()
}

/// The values that the scalar at `index` has at the start and on boundaries.
fn scalar_values(mesh: &Mesh, problem: &Problem, index: usize) -> Vec<Given> {
    let scalar = &problem.scalars[index];
    let initial = scalar
        .initial
        .clone()
        .or((!problem.is_steady()).then(|| Expression::number(scalar.reference)));
    let centres = || sampled_centres(mesh).map(|centre| initial_place(problem, centre)).collect();
    let initial = initial.map(|initial| (initial.fixing(TIME, problem.time.start), centres()));
    let on_boundaries = problem.boundaries_in(mesh).filter_map(|(boundary, faces)| {
        Some((boundary.scalars[index].value()?.clone(), middles(mesh, &faces)))
    });
    let given = |(formula, places)| Given {
        formulas: vec![formula],
        places,
        role: Role::ScalarValue(index),
    };
    initial.into_iter().chain(on_boundaries).map(given).collect()
}

/// For each scalar, the value nearest to its `reference` within the range that it has at the start.
pub fn scalar_levels(mesh: &Mesh, problem: &Problem) -> Vec<f64> {
    let level = |index: usize| {
        let (all, reference) =
            (scalar_values(mesh, problem, index), problem.scalars[index].reference);
        let values = all.iter().flat_map(|given| {
            given
                .places
                .iter()
                .map(|place| evaluate_at(&given.formulas[0], place, problem.time.start))
        });
        let [low, high] = range_of(values.filter(|value| value.is_finite()));
        if low <= high { reference.clamp(low, high) } else { reference }
    };
    (0..problem.scalars.len()).map(level).collect()
}

impl Given {
    /// All formulas of `problem`, whose reference length is `length`.
    pub fn all(mesh: &Mesh, problem: &Problem, length: f64) -> Vec<Self> {
        let (mut all, levels) = (Vec::new(), scalar_levels(mesh, problem));
        let centres =
            || Vec::from_iter(sampled_centres(mesh).map(|centre| initial_place(problem, centre)));
        for (boundary, faces) in problem.boundaries_in(mesh) {
            let mut formulas = boundary.values.to_vec();
            formulas[P] = formulas[P].clone() * problem.density().recip();
            let role = Role::Boundary { sets_pressure: boundary.condition.sets_pressure() };
            all.push(Self { formulas, places: middles(mesh, &faces), role });
        }
        if let Some(source) = &problem.source {
            let formulas = source.iter().map(|formula| with_scalars(formula, &levels)).collect();
            all.push(Self { formulas, places: centres(), role: Role::Source });
        }
        if let (Some(drive), Ok(Some(period))) = (&problem.drive, problem.driven_period(mesh)) {
            let mean_speed = drive.flow_rate.clone() * (period.length / problem.volume(mesh));
            let formulas = vec![Expression::number(0.0), mean_speed, Expression::number(0.0)];
            all.push(Self {
                formulas,
                places: vec![Place::default()],
                role: Role::Boundary { sets_pressure: false },
            });
        }
        if let Some(motion) = &problem.motion {
            let carried = problem.boundaries_in(mesh).filter(|(boundary, _)| boundary.moves);
            let places = middles(mesh, &Vec::from_iter(carried.flat_map(|(_, faces)| faces)));
            let (zero, role) =
                (|| Expression::number(0.0), Role::Boundary { sets_pressure: false });
            let [u, v] = motion.given_velocity();
            all.push(Self { formulas: vec![zero(), u, v], places, role });
            let released = Expression::number(problem.speed_of_release(length));
            all.push(Self {
                formulas: vec![zero(), released, zero()],
                places: vec![Place::default()],
                role,
            });
        }
        for (index, scalar) in problem.scalars.iter().enumerate() {
            all.extend(scalar_values(mesh, problem, index));
            all.push(Self {
                formulas: vec![with_scalars(&scalar.source, &levels)],
                places: centres(),
                role: Role::ScalarRate(index),
            });
            for (boundary, faces) in problem.boundaries_in(mesh) {
                let ScalarCondition::Flux { flux, transfer } = &boundary.scalars[index] else {
                    continue;
                };
                let given = |formula, role| Self {
                    formulas: vec![formula],
                    places: middles(mesh, &faces),
                    role,
                };
                all.push(given(flux.clone() * length.recip(), Role::ScalarRate(index)));
                all.extend(
                    transfer.clone().map(|[coefficient, _]| given(coefficient, Role::Transfer)),
                );
            }
        }
        all
    }

    /// The places, and if a formula depends on the state, each again in a flow of this `speed`.
    pub fn places_in_flow(&self, speed: f64) -> Vec<Place> {
        let uses_state = self.formulas.iter().any(Expression::depends_on_state);
        let moving =
            |&[x, y, t, ..]: &Place| [x, y, t, 0.3 * speed * speed, 0.8 * speed, 0.6 * speed];
        let more = self.places.iter().filter(|_| uses_state).map(moving);
        self.places.iter().copied().chain(more).collect()
    }

    /// Keeps a few places, and first those at which something changes after `start`.
    pub(super) fn thin_out(&mut self, start: f64) {
        let varies =
            |formula: &Expression| formula.depends_on_position() || formula.depends_on_state();
        let count = if self.formulas.iter().any(varies) { PLACES_IN_TIME } else { 1 };
        let changes = |place: &Place| {
            let over_time = |formula| bound_over(formula, place, [start, f64::MAX]);
            !self.formulas.iter().map(over_time).all(Interval::is_point)
        };
        let (changing, constant): (Vec<_>, Vec<_>) = self.places.iter().copied().partition(changes);
        let spread = |places: Vec<Place>| {
            let stride = places.len().div_ceil(count).max(1);
            places.into_iter().skip(stride / 2).step_by(stride)
        };
        self.places = spread(changing).chain(spread(constant)).collect();
    }
}

/// The value of `formula` at a `place` and a `time`.
pub fn evaluate_at(formula: &Expression, &[x, y, _, p, u, v]: &Place, time: f64) -> f64 {
    formula.evaluate(&[x, y, time, p, u, v])
}

/// Bounds on `formula` at a `place`, over a span of time.
pub fn bound_over(formula: &Expression, place: &Place, [from, to]: [f64; 2]) -> Interval {
    let [x, y, _, p, u, v] = place.map(Interval::from);
    formula.evaluate(&[x, y, Interval::between(from, to), p, u, v])
}

/// The times just before and just after the first jump, kink or pole of `formula` at a `place`, within a `span`.
pub fn first_break(
    formula: &Expression,
    place: &Place,
    span @ [start, end]: [f64; 2],
) -> Option<[f64; 2]> {
    let resolution =
        (BREAK_RESOLUTION * (end - start)).max(8.0 * f64::EPSILON * start.abs().max(end.abs()));
    let mut pending = vec![span];
    for _ in 0..BREAK_BOUNDS {
        let [from, to] = pending.pop()?;
        if !bound_over(formula, place, [from, to]).is_smooth {
            if to - from <= resolution {
                return Some([from - resolution, to + resolution]);
            }
            pending.extend([[0.5 * (from + to), to], [from, 0.5 * (from + to)]]);
        }
    }
    None
}

/// The centres of a sample of the elements.
pub fn sampled_centres(mesh: &Mesh) -> impl Iterator<Item = [f64; 2]> {
    // An odd stride, so that it does not pick the same triangle of each split cell.
    let elements = mesh.elements().len();
    (0..elements).step_by((elements / PLACES) | 1).map(|element| mesh.centre(element))
}

pub fn initial_place(problem: &Problem, [x, y]: [f64; 2]) -> Place {
    let start = problem.time.start;
    let [p, u, v] = problem.initial.values.each_ref().map(|value| value.evaluate(&[x, y, start]));
    [x, y, start, p, u, v]
}
