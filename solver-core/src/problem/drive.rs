//! The speed that a case's boundary values and sources prescribe or drive, at any time.

use super::Problem;
use crate::expression::{Expression, FLOW_VARIABLES, Interval};
use crate::mesh::Mesh;
use crate::variables::NVARS;

/// The most places at which one boundary's formulas, or the source, are sampled.
const PLACES: usize = 2000;

/// The same for formulas that are sampled again in each step.
const PLACES_IN_TIME: usize = 32;

/// A later speed counts in full only if the fluid travels at most this many L at it until then.
const TRAVEL: f64 = 30.0;

/// The later times that are sampled: from 2⁻⁴⁰ to 2⁴ times L²/ν ahead, four to an octave.
const QUARTER_OCTAVES: std::ops::RangeInclusive<i32> = -160..=16;

/// Two ranges count as the same within this share of their width, and at most this many are compared.
const SAME_RANGE: f64 = 0.02;
const MAX_WINDOWS: f64 = 2000.0;

/// The arguments of a formula at one place, with the initial state. The caller sets the time.
pub type Place = [f64; FLOW_VARIABLES.len()];

/// The formulas of one boundary or of the source, with the places at which they are sampled.
#[derive(Clone, Debug)]
pub struct Given {
    /// For p, u and v.
    pub formulas: [Expression; NVARS],
    /// Where they are sampled.
    pub places: Vec<Place>,
    /// Whether they are the source.
    pub is_source: bool,
    sets_pressure: bool,
}

/// The greatest given speed, force, pressure and negated pressure.
type Extremes = [f64; 4];

const NOTHING: Extremes = [0.0, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY];

/// A problem's boundary values and source.
#[derive(Clone, Debug)]
pub struct Drive {
    /// Those that depend on the time.
    pub unsteady: Vec<Given>,
    steady: Extremes,
    length: f64,
    viscosity: f64,
}

impl Drive {
    /// Samples `problem`, whose reference length is `length`.
    pub fn new(mesh: &Mesh, problem: &Problem, length: f64) -> Self {
        let start = problem.time.start;
        let mut all = Vec::new();
        for (boundary, faces) in problem.boundaries_in(mesh) {
            let middles =
                faces.iter().step_by(faces.len() / PLACES + 1).map(|&f| mesh.on_face(f, 0.0));
            let places = middles.map(|[x, y]| [x, y, start, 0.0, 0.0, 0.0]).collect();
            let sets_pressure = boundary.condition.sets_pressure();
            all.push(Given {
                formulas: boundary.values.clone(),
                places,
                is_source: false,
                sets_pressure,
            });
        }
        if let Some(formulas) = problem.source.clone() {
            let places =
                sampled_centres(mesh).map(|centre| initial_place(problem, centre)).collect();
            all.push(Given { formulas, places, is_source: true, sets_pressure: false });
        }
        let is_unsteady = |given: &Given| {
            !problem.is_steady() && given.formulas.iter().any(Expression::depends_on_time)
        };
        let (mut unsteady, steady): (Vec<_>, Vec<_>) = all.into_iter().partition(is_unsteady);
        unsteady.iter_mut().for_each(|given| given.thin_out(start));
        let steady = steady.iter().fold(NOTHING, |so_far, given| given.widen(so_far, start));
        Self { unsteady, steady, length, viscosity: problem.viscosity }
    }

    /// The greatest speed that is prescribed at `time`, or that forces and pressures then drive.
    pub fn speed_at(&self, time: f64) -> f64 {
        let [speed, force, highest, lowest] = self.extremes_at(time);
        let head = (highest + lowest).max(force * self.length);
        // The speed that this pressure head drives is limited by inertia, or by Poiseuille's law.
        speed.max(head.sqrt().min(head * self.length / (8.0 * self.viscosity)))
    }

    /// The greatest speed over `span`, by sampling ever more closely round the best sample.
    pub fn greatest_speed(&self, mut span: [f64; 2]) -> f64 {
        let mut greatest = 0.0;
        for samples in [512, 16, 16].into_iter().filter(|_| !self.unsteady.is_empty()) {
            let spacing = (span[1] - span[0]) / f64::from(samples);
            let times = (0..samples).map(|k| span[0] + (f64::from(k) + 0.5) * spacing);
            let speeds = times.map(|time| (self.speed_at(time), time));
            let (speed, time) =
                speeds.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are samples");
            // Outside the run a formula may be anything, as a fast decay is before its start.
            span = [span[0].max(time - spacing), span[1].min(time + spacing)];
            greatest = speed.max(greatest);
        }
        greatest
    }

    /// Whether any formula may change within `span` by more than `tolerance` times the greatest
    /// size that it is seen to have since `start`.
    pub fn may_change(&self, start: f64, span: [f64; 2], tolerance: f64, speed: f64) -> bool {
        const SAMPLES: u32 = 64;
        let changes = |formula: &Expression, places: &[Place]| {
            let times = (1..=SAMPLES)
                .map(|k| start + (span[0] - start) * f64::from(k) / f64::from(SAMPLES));
            let values = times.flat_map(|time| {
                places.iter().map(move |place| evaluate_at(formula, place, time).abs())
            });
            let size = values.fold(0.0, f64::max);
            places
                .iter()
                .map(|place| bound_over(formula, place, span))
                .any(|b| b.high - b.low > tolerance * size)
        };
        self.unsteady.iter().any(|given| {
            given.formulas.iter().any(|formula| changes(formula, &given.places_in_flow(speed)))
        })
    }

    /// The size of the given pressures at `time`, and of the pressure that could balance the forces.
    pub fn pressure_at(&self, time: f64) -> f64 {
        let [_, force, highest, lowest] = self.extremes_at(time);
        highest.max(lowest).max(force * self.length)
    }

    fn extremes_at(&self, time: f64) -> Extremes {
        self.unsteady.iter().fold(self.steady, |so_far, given| given.widen(so_far, time))
    }

    /// Whether each formula keeps, until the end of `span`, the range that it had in the `window` before.
    pub fn keeps_its_range(&self, [from, to]: [f64; 2], window: f64, speed: f64) -> bool {
        let count = ((to - from) / window).ceil().min(MAX_WINDOWS);
        let keeps = |formula: &Expression, place: &Place| {
            let range = |start: f64| {
                let piece = |k: f64| {
                    bound_over(formula, place, [k, k + 1.0].map(|k| start + window * k / 32.0))
                };
                (0..32)
                    .map(|k| piece(k.into()))
                    .fold([f64::MAX, f64::MIN], |[low, high], bounds| {
                        [low.min(bounds.low), high.max(bounds.high)]
                    })
            };
            let [low, high] = range(from - window);
            let slack = SAME_RANGE * (high - low) + 1e-4 * low.abs().max(high.abs());
            let mut later =
                (0..count as u32).map(|k| range(from + (to - from) * f64::from(k) / count));
            later.all(|[a, b]| (a - low).abs() <= slack && (b - high).abs() <= slack)
        };
        self.unsteady.iter().all(|given| {
            let (places, mut formulas) = (given.places_in_flow(speed), given.formulas.iter());
            formulas.all(|formula| {
                !formula.depends_on_time()
                    || places
                        .iter()
                        .step_by(places.len() / 8 + 1)
                        .all(|place| keeps(formula, place))
            })
        })
    }

    /// The greatest speed from `time` on, over a span that depends on neither the run's end nor the
    /// units: a ramp counts for about as long as the flow takes to cross the domain.
    pub fn speed_from(&self, time: f64) -> f64 {
        let now = self.speed_at(time);
        let spans = [self.length.powi(2) / self.viscosity, 1e6 * self.length / now];
        let span = spans.into_iter().find(|span| span.is_normal()).unwrap_or(1e6);
        let later = |quarter_octave| {
            let delay = span * (0.25 * f64::from(quarter_octave)).exp2();
            self.speed_at(time + delay).min(TRAVEL * self.length / delay)
        };
        QUARTER_OCTAVES.filter(|_| !self.unsteady.is_empty()).map(later).fold(now, f64::max)
    }
}

impl Given {
    /// The places, and if a formula depends on the state, each again in a flow of this `speed`.
    pub fn places_in_flow(&self, speed: f64) -> Vec<Place> {
        let uses_state = self.formulas.iter().any(Expression::depends_on_state);
        let moving =
            |&[x, y, t, ..]: &Place| [x, y, t, 0.3 * speed * speed, 0.8 * speed, 0.6 * speed];
        let more = self.places.iter().filter(|_| uses_state).map(moving);
        self.places.iter().copied().chain(more).collect()
    }

    /// `so_far`, with the finite values at `time`.
    fn widen(&self, mut so_far: Extremes, time: f64) -> Extremes {
        for place in &self.places {
            let [p, u, v] =
                self.formulas.each_ref().map(|formula| evaluate_at(formula, place, time));
            let mut raise = |index: usize, value: f64| {
                so_far[index] =
                    if value.is_finite() { so_far[index].max(value) } else { so_far[index] };
            };
            raise(self.is_source.into(), (u * u + v * v).sqrt());
            if self.sets_pressure {
                raise(2, p);
                raise(3, -p);
            }
        }
        so_far
    }

    /// Keeps a few places, and first those at which something changes after `start`.
    fn thin_out(&mut self, start: f64) {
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

/// The centres of a sample of the elements.
pub(super) fn sampled_centres(mesh: &Mesh) -> impl Iterator<Item = [f64; 2]> {
    // An odd stride, so that it does not pick the same triangle of each split cell.
    let elements = mesh.elements().len();
    (0..elements).step_by((elements / PLACES) | 1).map(|element| mesh.centre(element))
}

pub(super) fn initial_place(problem: &Problem, [x, y]: [f64; 2]) -> Place {
    let start = problem.time.start;
    let [p, u, v] = problem.initial.values.each_ref().map(|value| value.evaluate(&[x, y, start]));
    [x, y, start, p, u, v]
}
