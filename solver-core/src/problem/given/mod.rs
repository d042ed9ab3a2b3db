//! The speed and the scalars' ranges that a case's boundary values and sources prescribe or drive, at any time.

mod formulas;

pub use formulas::{Given, Place, Role, bound_over, evaluate_at, first_break};
pub(super) use formulas::{initial_place, sampled_centres, scalar_levels, with_scalars};

use super::Problem;
use crate::expression::Expression;
use crate::mesh::Mesh;
use crate::range::{EMPTY, hull};
use crate::variables::{NVARS, U, V};

/// A later speed counts in full only if the fluid travels at most this many L at it until then.
const TRAVEL: f64 = 30.0;

/// The later times that are sampled: from 2⁻⁴⁰ to 2⁴ times L²/ν ahead, four to an octave.
const QUARTER_OCTAVES: std::ops::RangeInclusive<i32> = -160..=16;

/// Two ranges count as the same within this share of their width, and at most this many are compared.
const SAME_RANGE: f64 = 0.02;
const MAX_WINDOWS: f64 = 2000.0;

/// The greatest of the given values at one time.
#[derive(Clone, Debug)]
struct Extremes {
    speed: f64,
    force: f64,
    /// The greatest pressure, and the greatest negated one.
    pressures: [f64; 2],
    /// For each scalar: the same of its values, and the greatest rate at which a flux or a source changes it.
    scalars: Vec<([f64; 2], f64)>,
}

/// What the given values do to a scalar at one time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    /// The difference of its greatest and its least value.
    pub range: f64,
    /// The greatest source, or flux over L.
    pub rate: f64,
}

impl Extremes {
    fn new(scalars: usize) -> Self {
        let none = [f64::NEG_INFINITY; 2];
        Self { speed: 0.0, force: 0.0, pressures: none, scalars: vec![(none, 0.0); scalars] }
    }

    /// Takes in the finite values that `given` has at `time`.
    fn widened(mut self, given: &Given, time: f64) -> Self {
        let raise = |so_far: &mut f64, value: f64| {
            *so_far = if value.is_finite() { so_far.max(value) } else { *so_far }
        };
        let both =
            |[high, low]: &mut [f64; 2], value: f64| (raise(high, value), raise(low, -value));
        for place in &given.places {
            let at = |index: usize| evaluate_at(&given.formulas[index], place, time);
            let size = || (at(U).powi(2) + at(V).powi(2)).sqrt();
            match given.role {
                Role::Boundary { sets_pressure } => {
                    raise(&mut self.speed, size());
                    sets_pressure.then(|| both(&mut self.pressures, at(0)));
                }
                Role::Source => raise(&mut self.force, size()),
                Role::ScalarValue(index) => _ = both(&mut self.scalars[index].0, at(0)),
                Role::ScalarRate(index) => raise(&mut self.scalars[index].1, at(0).abs()),
                Role::Transfer => {}
            }
        }
        self
    }

    fn spreads(&self) -> impl Iterator<Item = Spread> {
        self.scalars
            .iter()
            .map(|&([high, low], rate)| Spread { range: (high + low).max(0.0), rate })
    }
}

/// A problem's boundary values and sources.
#[derive(Clone, Debug)]
pub struct GivenValues {
    /// Those that depend on the time.
    pub unsteady: Vec<Given>,
    steady: Extremes,
    length: f64,
    viscosity: f64,
    /// For each scalar: its diffusivity, and the acceleration that a unit of it causes.
    scalars: Vec<[f64; 2]>,
}

impl GivenValues {
    /// Samples `problem`, whose reference length is `length`.
    pub fn new(mesh: &Mesh, problem: &Problem, length: f64) -> Self {
        let start = problem.time.start;
        let is_unsteady = |given: &Given| {
            !problem.is_steady() && given.formulas.iter().any(Expression::depends_on_time)
        };
        let (mut unsteady, steady): (Vec<_>, Vec<_>) =
            Given::all(mesh, problem, length).into_iter().partition(is_unsteady);
        unsteady.iter_mut().for_each(|given| given.thin_out(start));
        let steady = steady.iter().fold(Extremes::new(problem.scalars.len()), |so_far, given| {
            so_far.widened(given, start)
        });
        let scalars = problem.scalars.iter().zip(buoyancies(mesh, problem, steady.spreads()));
        let scalars = scalars.map(|(scalar, buoyancy)| [scalar.diffusivity, buoyancy]).collect();
        Self { unsteady, steady, length, viscosity: problem.viscosity, scalars }
    }

    /// The greatest speed that is prescribed at `time`, or that forces and pressures then drive.
    pub fn speed_at(&self, time: f64) -> f64 {
        let extremes @ Extremes { speed, force, pressures: [highest, lowest], .. } =
            &self.extremes_at(time);
        speed.max(
            self.driven_by(
                (highest + lowest).max(force.max(self.buoyancy(extremes)) * self.length),
            ),
        )
    }

    /// The speed that a pressure `head` drives. It is limited by inertia, or by Poiseuille's law.
    fn driven_by(&self, head: f64) -> f64 {
        head.sqrt().min(head * self.length / (8.0 * self.viscosity))
    }

    /// The speed that buoyancy alone drives at `time`, if it moves the fluid at all.
    pub fn buoyant_speed_at(&self, time: f64) -> f64 {
        if self.scalars.is_empty() {
            0.0
        } else {
            self.driven_by(self.buoyancy(&self.extremes_at(time)) * self.length)
        }
    }

    /// The differences of acceleration that the scalars cause.
    fn buoyancy(&self, extremes: &Extremes) -> f64 {
        let of_scalar =
            |(Spread { range, rate }, &[diffusivity, buoyancy]): (Spread, &[f64; 2])| {
                // A flux builds up until diffusion, or the flow that it drives, has crossed L.
                let time = (self.length.powi(2) / diffusivity)
                    .min((self.length / (buoyancy * rate)).cbrt());
                buoyancy * (range + rate * time)
            };
        extremes.spreads().zip(&self.scalars).map(of_scalar).sum()
    }

    /// The greatest [`Spread`] of each scalar at any of the `times`, of which there must be one.
    pub fn spreads(&self, times: impl Iterator<Item = f64>) -> Vec<Spread> {
        let of_scalars = || {
            self.unsteady
                .iter()
                .filter(|given| matches!(given.role, Role::ScalarValue(_) | Role::ScalarRate(_)))
        };
        let widen = |so_far, time| {
            of_scalars().fold(so_far, |so_far: Extremes, given| so_far.widened(given, time))
        };
        times.fold(self.steady.clone(), widen).spreads().collect()
    }

    /// How long a flux or a source builds each scalar up, in a flow of this `speed`.
    pub fn build_up_times(&self, speed: f64) -> impl Iterator<Item = f64> {
        self.scalars
            .iter()
            .map(move |[diffusivity, _]| self.length / speed.max(diffusivity / self.length))
    }

    /// A rough size of each scalar's differences from `time` on, in a flow of this `speed`; or 1.
    pub fn scalar_sizes(&self, time: f64, speed: f64) -> Vec<f64> {
        let longest = self.build_up_times(speed).fold(0.0, f64::max);
        let later = (0..80).map(|quarter_octave| {
            time + TRAVEL * longest * (-0.25 * f64::from(quarter_octave)).exp2()
        });
        let size = |(Spread { range, rate }, time): (Spread, f64)| {
            Some(range + rate * time).filter(|size| size.is_normal()).unwrap_or(1.0)
        };
        self.spreads(later).into_iter().zip(self.build_up_times(speed)).map(size).collect()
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
        let Extremes { force, pressures: [highest, lowest], .. } = self.extremes_at(time);
        highest.max(lowest).max(force * self.length)
    }

    fn extremes_at(&self, time: f64) -> Extremes {
        self.unsteady.iter().fold(self.steady.clone(), |so_far, given| so_far.widened(given, time))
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
                    .map(|bounds| [bounds.low, bounds.high])
                    .fold(EMPTY, hull)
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

/// The greatest acceleration that a unit of each scalar causes, as buoyancy or in the source.
fn buoyancies(mesh: &Mesh, problem: &Problem, spreads: impl Iterator<Item = Spread>) -> Vec<f64> {
    let Some(sources) = problem.sources().filter(|_| !problem.scalars.is_empty()) else {
        return vec![0.0; problem.scalars.len()];
    };
    let (levels, force) = (scalar_levels(mesh, problem), &sources[U..=V]);
    let places = Vec::from_iter(sampled_centres(mesh).map(|centre| initial_place(problem, centre)));
    let of_scalar = |(index, spread): (usize, Spread)| {
        if !force.iter().any(|part| part.uses_variable(NVARS + index)) {
            return 0.0;
        }
        let (mut raised, step) =
            (levels.clone(), if spread.range > 0.0 { spread.range } else { 1.0 });
        raised[index] += step;
        let change = Vec::from_iter(
            force.iter().map(|part| with_scalars(part, &raised) - with_scalars(part, &levels)),
        );
        let at = |place: &Place| {
            evaluate_at(&change[0], place, problem.time.start).hypot(evaluate_at(
                &change[1],
                place,
                problem.time.start,
            ))
        };
        places.iter().map(at).filter(|size| size.is_finite()).fold(0.0, f64::max) / step
    };
    spreads.enumerate().map(of_scalar).collect()
}
