//! The boundary values and sources that change in time, and whether a step resolves them.
//!
//! An error estimate sees the flow only at the ends of steps. It can miss a pulse between two of
//! them, and a small oscillation on a large stream, whose acceleration may be all the force there is.

use std::collections::BTreeMap;

use super::lagrange;
use crate::expression::Expression;
use crate::implicit::Accuracy;
use crate::problem::given::{GivenValues, Place, Role, bound_over, evaluate_at, first_break};
use crate::range::range_of;
use crate::variables::P;

/// A change below these shares of the flow's scale, or of the value itself, is taken for rounding.
const NEGLIGIBLE_OF_FLOW: f64 = 1e-7;
const NEGLIGIBLE_OF_VALUE: f64 = 1e-9;

/// Within a step, a formula may depart from a cubic by this many times the tolerance.
const DEPARTURE: f64 = 30.0;

/// The most samples in a search for a pulse.
const PULSE_SAMPLES: usize = 32;

/// Kinks that are closer than this part of a step are taken for samples of a smooth curve.
const ISOLATION: f64 = 0.25;

/// The part of a step that is not searched, as its start may lie on a break.
pub(super) const MARGIN: f64 = 1e-4;

pub(super) struct Signals {
    signals: Vec<Signal>,
    length: f64,
}

/// One formula that depends on the time.
struct Signal {
    formula: Expression,
    places: Vec<Place>,
    variable: usize,
    role: Role,
    /// The greatest change that it is known to make at any one place, up to a little ahead.
    variation: f64,
}

/// A step to be judged.
pub(super) struct Trial<'a> {
    pub time: f64,
    pub dt: f64,
    /// Whether the scheme starts with this step, so that a break at its very start does no harm.
    pub is_start: bool,
    /// See [`super::scheme::TimeScheme::error_stencil`].
    pub stencil: &'a [(f64, f64)],
    /// The error allowed, relative to a formula's variation.
    pub tolerance: f64,
    /// How far ahead that variation is taken.
    pub horizon: f64,
    pub scales: Accuracy,
    pub scalar_scales: &'a [f64],
}

/// What makes a kink matter.
#[derive(Clone, Copy)]
pub(super) struct KinkTest {
    pub dt: f64,
    /// The length of a step that no kinks hold back.
    pub usual_dt: f64,
    /// The share of a formula's variation that a kink must move it by, within a step.
    pub least_share: f64,
    /// The same up to the next kink, if that is near.
    pub tolerance: f64,
}

impl Signals {
    pub fn new(drive: GivenValues, [speed, length]: [f64; 2]) -> Self {
        let mut signals = Vec::new();
        for given in drive.unsteady {
            let places = given.places_in_flow(speed);
            let formulas = given.formulas.into_iter().enumerate();
            for (variable, formula) in formulas.filter(|(_, formula)| formula.depends_on_time()) {
                let (places, role) = (places.clone(), given.role);
                signals.push(Signal { formula, places, variable, role, variation: 0.0 });
            }
        }
        Self { signals, length }
    }

    /// The greatest error of a step in any formula, as a multiple of that allowed.
    pub fn error(&mut self, trial: &Trial) -> f64 {
        let Accuracy { speed, pressure, .. } = trial.scales;
        let error = |signal: &mut Signal| {
            let scale = match (signal.role, signal.variable) {
                (Role::Source, P) => pressure * speed / self.length,
                (Role::Source, _) => pressure / self.length,
                (Role::Boundary { .. }, P) => pressure,
                (Role::Boundary { .. } | Role::Transfer, _) => speed,
                (Role::ScalarValue(index), _) => trial.scalar_scales[index],
                (Role::ScalarRate(index), _) => trial.scalar_scales[index] / trial.horizon,
            };
            let negligible = NEGLIGIBLE_OF_FLOW * scale;
            // Looking ahead takes many samples, so it waits until the variation so far is too small.
            if signal.error(trial, negligible) > 0.2 {
                signal.look_ahead([
                    trial.time + MARGIN * trial.dt,
                    trial.time + trial.horizon.max(trial.dt),
                ]);
            }
            signal.error(trial, negligible)
        };
        self.signals.iter_mut().map(error).fold(0.0, f64::max)
    }

    /// A time just before the first jump, kink or pole of any formula within `span`, unless others follow it
    /// so closely that a step of `dt` had better be shortened.
    pub fn first_break(&self, span: [f64; 2], dt: f64) -> Option<f64> {
        let is_isolated = |signal: &Signal, place, at: f64| {
            signal.first_break(place, [at + MARGIN * dt, at + ISOLATION * dt]).is_none()
        };
        let breaks = self.signals.iter().flat_map(|signal| {
            signal.places.iter().filter_map(move |place| {
                signal.first_break(place, span).filter(|&at| is_isolated(signal, place, at))
            })
        });
        breaks.reduce(f64::min)
    }

    /// A time just before the first break within `span` that a step should not cross, although it resolves the formulas.
    pub fn first_kink(&self, span: [f64; 2], test: KinkTest) -> Option<f64> {
        self.signals.iter().filter_map(|signal| signal.first_kink(span, test)).reduce(f64::min)
    }

    pub fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        let named =
            |(index, signal): (usize, &Signal)| (format!("variation-{index}"), signal.variation);
        scalars.extend(self.signals.iter().enumerate().map(named));
    }

    pub fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        for (index, signal) in self.signals.iter_mut().enumerate() {
            signal.variation = scalars.get(&format!("variation-{index}")).copied().unwrap_or(0.0);
        }
    }
}

impl Signal {
    /// A value that is not finite gives an infinite error.
    fn error(
        &self,
        &Trial { time, dt, stencil, tolerance, is_start, .. }: &Trial,
        negligible: f64,
    ) -> f64 {
        let nodes = [MARGIN, 0.25, 0.75, 1.0];
        let at_place = |place: &Place| {
            let at = |fraction: f64| evaluate_at(&self.formula, place, time + fraction * dt);
            let values = nodes.map(at);
            let scale = self.variation + negligible + NEGLIGIBLE_OF_VALUE * values[3].abs();
            let allowed = (tolerance * scale).max(f64::MIN_POSITIVE);
            let departure = |(t, value): (f64, f64)| {
                let weights = lagrange::value(&nodes, (t - time) / dt);
                (weights.iter().zip(values).map(|(w, y)| w * y).sum::<f64>() - value).abs()
            };
            let from = if is_start { time + MARGIN * dt } else { time };
            let mut inside = self.search(place, [from, time + dt], DEPARTURE * allowed);
            // A jump stays within the values at the ends, where the search does not look.
            inside.push((time + 0.5 * dt, at(0.5)));
            let departures = inside.into_iter().map(|sample| departure(sample) / DEPARTURE);
            let estimate =
                stencil.iter().map(|&(node, weight)| weight * at(node)).sum::<f64>().abs();
            departures.chain([estimate]).map(|x| x / allowed).max_by(f64::total_cmp)
        };
        let errors = self.places.iter().filter_map(at_place);
        errors.map(|error| if error.is_nan() { f64::INFINITY } else { error }).fold(0.0, f64::max)
    }

    /// Raises the variation to the formula's over `span`.
    fn look_ahead(&mut self, span: [f64; 2]) {
        for place in &self.places {
            let samples = self.search(place, span, 0.1 * self.variation).into_iter();
            let values = samples.map(|(_, value)| value).filter(|value| value.is_finite());
            let [low, high] = range_of(values);
            self.variation = self.variation.max(high - low);
        }
    }

    /// Samples the ends of `span`, and then bisects where the bounds on the formula lie farthest
    /// outside the values at a piece's ends, until that is at most `slack`.
    fn search(&self, place: &Place, span: [f64; 2], slack: f64) -> Vec<(f64, f64)> {
        let sample = |time: f64| (time, evaluate_at(&self.formula, place, time));
        let piece = |ends @ [(from, a), (to, b)]: [(f64, f64); 2]| {
            let bounds = bound_over(&self.formula, place, [from, to]);
            ((bounds.high - a.max(b)).max(a.min(b) - bounds.low), ends)
        };
        let mut samples = Vec::from(span.map(sample));
        let mut pieces = vec![piece([samples[0], samples[1]])];
        while samples.len() < PULSE_SAMPLES {
            pieces.sort_by(|(a, _), (b, _)| a.total_cmp(b));
            let Some((_, [from, to])) = pieces.pop_if(|(excess, _)| *excess > slack) else { break };
            let middle = sample(0.5 * (from.0 + to.0));
            samples.push(middle);
            pieces.extend([[from, middle], [middle, to]].map(piece));
        }
        samples
    }

    /// Such a break is at one time in all places, is not one of many that sample a smooth curve, and is large enough.
    fn first_kink(&self, [mut from, to]: [f64; 2], test: KinkTest) -> Option<f64> {
        let (first, last, dt, h) =
            (self.places.first()?, self.places.last()?, test.dt, MARGIN * test.dt);
        while from < to {
            let at = self.first_break(first, [from, to])?;
            self.first_break(last, [at - h, at + h])?;
            let next = self.first_break(first, [at + h, at + ISOLATION * dt.max(test.usual_dt)]);
            let change = |place: &Place, duration: f64| {
                let [a, b, c, d] = [-2.0, -1.0, 1.0, 2.0]
                    .map(|node| evaluate_at(&self.formula, place, at + node * h));
                // A formula that leaves rest, however smoothly, makes the earlier states useless.
                let was_at_rest = bound_over(&self.formula, place, [at - dt, at]).is_point();
                let onset = evaluate_at(&self.formula, place, at + duration) - b;
                let kink = (d - c - b + a).abs() / h * duration + (c - b - (b - a) - (d - c)).abs();
                kink.max(if was_at_rest { onset.abs() } else { 0.0 })
                    - NEGLIGIBLE_OF_VALUE * b.abs()
            };
            let exceeds = |duration: f64, share: f64| {
                self.places.iter().any(|place| change(place, duration) > share * self.variation)
            };
            if next.is_some_and(|next| {
                next - at < ISOLATION * dt || !exceeds(next - at, test.tolerance)
            }) {
                return None;
            } else if exceeds(dt, test.least_share) {
                return Some(at);
            }
            from = at + ISOLATION * dt;
        }
        None
    }

    fn first_break(&self, place: &Place, span: [f64; 2]) -> Option<f64> {
        first_break(&self.formula, place, span).map(|[before, _]| before)
    }
}
