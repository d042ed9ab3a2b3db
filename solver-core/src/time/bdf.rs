//! Backward differentiation formulas (BDF) of variable order and step.
//!
//! A step of order k makes the polynomial through the new state and the k states before it satisfy
//! the equations at the new time: M (q − Σ aⱼ qⱼ) = γΔt R(q). That is one stage.
//! The formula of order k + 1 needs no more states than the error estimate does, and is blended in.

use std::collections::BTreeMap;

use super::lagrange;
use super::scheme::{Attempt, ErrorEstimates, START_FRACTION, Stages, TimeScheme, next_limit};
use crate::backend::Field;
use crate::device::Device;
use crate::equations::StateField;
use crate::error::Result;
use crate::implicit::{CarriedFields, Stage, StageError};
use crate::kernel::Term;
use crate::problem::Precision;
use crate::variables::NVARS;

/// Order 2 is the highest that is stable at any step, and order 5 lets fast convection grow.
const LEAST_ORDER: usize = 2;
const MAX_ORDER: usize = 4;

/// The error estimate of order k needs k + 1 earlier states.
const HISTORY: usize = MAX_ORDER + 1;

/// The weight of the next higher order in each order's formula. It cancels as much of the error. Order
/// 2 then amplifies no wave, and order 4 none that has over 12 steps in its period.
const BLEND: [f64; MAX_ORDER - LEAST_ORDER + 1] = [0.5, 1.0, 0.8];

/// A start takes this many backward-Euler steps at once, as only then can their error be estimated.
const START_STEPS: usize = 3;

/// γ at constant steps, between that of orders 4 and 5.
const USUAL_GAMMA: f64 = 0.46;

/// The order rises if that lowers the error by the first factor. It falls if the error exceeds that
/// of the lower order times the second, as it does once an instability grows.
const RAISE_BELOW: f64 = 0.5;
const LOWER_ABOVE: f64 = 0.7;

/// Automatic steps use order 2 wherever its error is below the first share of that allowed, and leave
/// it only above the second. The other orders would amplify the noise in a flow that hardly changes.
const LEAST_ORDER_ERRORS: [f64; 2] = [0.02, 0.06];

/// The greatest ratio of one step to the last. Above order 2, growth in every step is unstable.
const MAX_GROWTH: f64 = 2.0;

pub(super) struct Bdf {
    state: StateField,
    forcing: Field<NVARS>,
    /// The accepted states, newest first, and the time from the next older one to each.
    history: Vec<Field<NVARS>>,
    gaps: [f64; HISTORY],
    /// How many of them are known: 0 before a start.
    known: usize,
    order: usize,
    /// The steps since the order or the limit on Δt last rose.
    steps_held: usize,
    precision: Precision,
    is_adaptive: bool,
}

impl Bdf {
    pub fn new(
        device: &mut Device,
        state: StateField,
        precision: Precision,
        is_adaptive: bool,
    ) -> Result<Self> {
        let (forcing, history, gaps) =
            (device.variables()?, device.fields(HISTORY)?, [0.0; HISTORY]);
        Ok(Self {
            state,
            forcing,
            history,
            gaps,
            known: 0,
            order: LEAST_ORDER,
            steps_held: 0,
            precision,
            is_adaptive,
        })
    }

    /// The times of the new state and of the `count` before it, in units of `dt` from the new one.
    fn nodes(&self, dt: f64, count: usize) -> Vec<f64> {
        let mut nodes = vec![0.0, -1.0];
        self.gaps.iter().for_each(|gap| nodes.push(nodes[nodes.len() - 1] - gap / dt));
        nodes[..=count].to_vec()
    }

    /// The weights of the error estimate of `order`: the difference of the next order, over that order.
    fn error_weights(&self, dt: f64, order: usize) -> Vec<f64> {
        if order >= self.known {
            return Vec::new();
        }
        let nodes = self.nodes(dt, order + 1);
        let spans: f64 = nodes[1..=order].iter().map(|node| -node).product();
        self.summing_to(0.0, lagrange::divided_difference(&nodes).into_iter().map(|w| w * spans))
    }

    /// `weights` whose sum is `total` even in the run's precision, so that a constant stays constant.
    fn summing_to(&self, total: f64, weights: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut weights: Vec<f64> = weights.collect();
        let size: f64 = weights.iter().map(|weight| weight.abs()).sum();
        let grain = self.precision.epsilon() * size.log2().floor().exp2();
        weights.iter_mut().for_each(|weight| *weight = (*weight / grain).round() * grain);
        weights[0] += total - weights.iter().sum::<f64>();
        weights
    }

    /// The stage at `time`, whose forcing is Σ aⱼ qⱼ itself.
    fn stage(&self, attempt: Attempt, time: f64, gamma_dt: f64) -> Stage {
        let (Self { state, forcing, .. }, Attempt { planned_dt, accuracy, .. }) = (self, attempt);
        let planned_gamma_dt = planned_dt.map(|dt| USUAL_GAMMA * dt);
        Stage {
            state: *state,
            forcing: *forcing,
            time,
            diagonal: gamma_dt,
            step: 1.0,
            planned_gamma_dt,
            accuracy,
        }
    }

    /// The first of these steps also projects the state, and its pressure is mostly that impulse.
    fn start(&mut self, stages: &mut Stages, attempt: Attempt) -> Result<(), StageError> {
        let (q, dt) = (self.state.values, attempt.dt / START_STEPS as f64);
        let [second, first, initial] = [0, 1, 2].map(|index| self.history[index]);
        let guesses = [
            vec![q.term()],
            vec![q.evolving(), initial.pressure()],
            vec![q.term(), q.evolving(), first.evolving() * -1.0],
        ];
        for (index, (before, guess)) in
            [initial, first, second].into_iter().zip(guesses).enumerate()
        {
            stages.device.assign(before, &[q.term()])?;
            stages.device.assign(self.forcing, &[q.evolving()])?;
            stages.device.assign_state(self.state, &guess)?;
            stages.solve(self.stage(attempt, attempt.time + (index + 1) as f64 * dt, dt))?;
        }
        Ok(stages
            .device
            .assign(first, &[first.evolving(), second.pressure() * 2.0, q.pressure() * -1.0])?)
    }

    /// The order of the next step, with the error that it would have made in this one.
    fn next_order(&self, [lower, same, higher]: [f64; 3]) -> (usize, f64) {
        let [least_below, rise_above] =
            if self.is_adaptive { LEAST_ORDER_ERRORS } else { [0.0; 2] };
        let can_rise = self.order < MAX_ORDER
            && self.order + 1 < self.known
            && self.steps_held > 0
            && (self.order > LEAST_ORDER || same > rise_above);
        // An error falls by about the same factor from each order to the next.
        let at_least = lower * (lower / same).powi(self.order as i32 - LEAST_ORDER as i32 - 1);
        if self.order > LEAST_ORDER && (same > LOWER_ABOVE * lower || at_least < least_below) {
            (self.order - 1, lower)
        } else if can_rise && higher < RAISE_BELOW * same {
            (self.order + 1, higher)
        } else {
            (self.order, same)
        }
    }
}

impl TimeScheme for Bdf {
    fn restart(&mut self) {
        (self.known, self.order) = (0, LEAST_ORDER);
    }

    fn is_starting(&self) -> bool {
        self.known == 0
    }

    fn first_step(&self) -> f64 {
        // Short steps magnify the rounding of single precision.
        let factor = if self.precision == Precision::Single { 4.0 } else { 1.0 };
        factor * START_STEPS as f64 * START_FRACTION
    }

    fn order(&self) -> usize {
        if self.is_starting() { 1 } else { self.order }
    }

    fn error_stencil(&self, dt: f64) -> Vec<(f64, f64)> {
        let [_, weights, _] = self.error_estimates(dt).weights;
        let nodes = match self.is_starting() {
            true => (0..START_STEPS).map(|back| -(back as f64) / START_STEPS as f64).collect(),
            false => self.nodes(dt, self.order + 1),
        };
        nodes.into_iter().map(|node| node + 1.0).zip(weights).collect()
    }

    fn attempt(&mut self, stages: &mut Stages, attempt: Attempt) -> Result<(), StageError> {
        if self.is_starting() {
            return self.start(stages, attempt);
        }
        let nodes = self.nodes(attempt.dt, self.order + 1);
        let blend = BLEND[self.order - LEAST_ORDER];
        let mut slopes: Vec<f64> =
            lagrange::slope(&nodes, 0.0).iter().map(|slope| blend * slope).collect();
        let of_order = lagrange::slope(&nodes[..=self.order], 0.0);
        slopes.iter_mut().zip(of_order).for_each(|(slope, part)| *slope += (1.0 - blend) * part);
        let weights = self.summing_to(1.0, slopes[1..].iter().map(|slope| -slope / slopes[0]));
        let past = self.history.iter().zip(weights).map(|(q, weight)| q.evolving() * weight);
        stages.device.assign(self.forcing, &Vec::from_iter(past))?;

        let weights = self.summing_to(1.0, lagrange::value(&nodes[1..], 0.0).into_iter());
        let guess = self.history.iter().zip(weights).map(|(q, weight)| q.term() * weight);
        stages.device.assign_state(self.state, &Vec::from_iter(guess))?;
        stages.solve(self.stage(attempt, attempt.time + attempt.dt, attempt.dt / slopes[0]))
    }

    fn error_estimates(&self, dt: f64) -> ErrorEstimates {
        let weights = match self.is_starting() {
            true => [vec![], [0.5, -1.0, 0.5].map(|w| START_STEPS as f64 * w).into(), vec![]],
            false => {
                [self.order - 1, self.order, self.order + 1].map(|k| self.error_weights(dt, k))
            }
        };
        let earlier = weights.iter().map(Vec::len).max().unwrap_or(1) - 1;
        ErrorEstimates {
            fields: [&[self.state.values], &self.history[..earlier]].concat(),
            weights,
            change: if self.is_starting() { &[] } else { &[1.0, -1.0] },
        }
    }

    fn accept(
        &mut self,
        device: &mut Device,
        dt: f64,
        errors: [f64; 3],
        max_dt: f64,
    ) -> Result<f64> {
        self.history.rotate_right(1);
        self.gaps.rotate_right(1);
        device.assign(self.history[0], &[self.state.values.term()])?;
        if self.is_starting() {
            (self.gaps, self.known, self.steps_held) =
                ([dt / START_STEPS as f64; HISTORY], START_STEPS, 1);
            return Ok(self.gaps[0] * MAX_GROWTH.sqrt());
        }
        let (order, error) = self.next_order(errors);
        let may_grow = order == LEAST_ORDER || self.steps_held > 0;
        let limit = next_limit(
            dt,
            error,
            order,
            max_dt,
            if may_grow { MAX_GROWTH * dt } else { max_dt.min(MAX_GROWTH * dt) },
        );
        let has_risen = order > self.order || dt > 1.3 * self.gaps[1];
        self.steps_held = if has_risen && order > LEAST_ORDER { 0 } else { self.steps_held + 1 };
        (self.gaps[0], self.known, self.order) = (dt, HISTORY.min(self.known + 1), order);
        Ok(if self.steps_held == 0 { limit.min(max_dt.max(dt)) } else { limit })
    }

    fn rewind(&mut self, device: &mut Device, _: f64) -> Result<()> {
        let before = self.history[if self.is_starting() { START_STEPS - 1 } else { 0 }];
        device.assign_state(self.state, &[before.term()])?;
        device.assign(self.forcing, &[before.evolving()])
    }

    fn interpolate(&self, before: f64) -> Vec<Term> {
        let nodes = self.nodes(self.gaps[0], self.known.min(self.order + 1));
        let weights = lagrange::value(&nodes[1..], -1.0 - before / self.gaps[0]);
        let weights = self.summing_to(1.0, weights.into_iter());
        self.history.iter().zip(weights).map(|(q, weight)| q.term() * weight).collect()
    }

    fn carried_fields(&self) -> CarriedFields {
        self.history
            .iter()
            .enumerate()
            .map(|(age, &field)| (format!("history-{age}"), field))
            .collect()
    }

    fn save(&self, scalars: &mut BTreeMap<String, f64>) {
        scalars.extend(self.gaps.iter().enumerate().map(|(age, &gap)| (format!("gap-{age}"), gap)));
        let counts =
            [("known-states", self.known), ("order", self.order), ("steps-held", self.steps_held)];
        scalars.extend(counts.map(|(name, count)| (name.into(), count as f64)));
    }

    fn restore(&mut self, scalars: &BTreeMap<String, f64>) {
        let number = |name: &str| scalars.get(name).copied().unwrap_or(0.0);
        self.gaps = std::array::from_fn(|age| number(&format!("gap-{age}")));
        self.order = (number("order") as usize).clamp(LEAST_ORDER, MAX_ORDER);
        (self.known, self.steps_held) =
            (HISTORY.min(number("known-states") as usize), number("steps-held") as usize);
        if self.known <= self.order || !self.gaps.iter().all(|&gap| gap > 0.0) {
            self.restart();
        }
    }
}
