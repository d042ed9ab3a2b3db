//! Boundary values that a program changes between steps, as a control loop does.
//!
//! A jump starts the time scheme again, which costs many solves. So a value can also follow a ramp.
//! Values that vary smoothly from step to step are joined by cubics, and the scheme goes on as it would
//! with their curve. Straight lines would have kinks, which make BDF ring once it divides a step.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Flow;
use super::driver::Driver;
use super::speed::ReferenceSpeed;
use crate::backend::Backend;
use crate::error::{FlowError, InputError, Result, Warning};
use crate::expression::Expression;
use crate::mesh::Mesh;
use crate::nodal::Elements;
use crate::problem::{Boundary, Problem, Reduction, Scheme, Stepping};
use crate::state::{Checkpoint, Quantity, Start};
use crate::variables::{U, V};

/// Rates of change are smooth if each follows from the two before it to within this share of their size.
/// A sine is so with 20 steps in its period.
const ROUGHNESS: f64 = 0.1;

/// A kink does not count if it moves a velocity by less than the first share of U within a step, or
/// another value by less than the second share of its own size.
const NEGLIGIBLE_OF_SPEED: f64 = 1e-5;
const NEGLIGIBLE_OF_VALUE: f64 = 1e-6;

/// A steady flow is a first guess of another whose speed is within this factor.
const NEAR_SPEEDS: f64 = 4.0;

/// The most values before a ramp's own two that shape it.
const EARLIER_VALUES: usize = 2;

/// A span of time is over once less than this share of it is left.
const END_TOLERANCE: f64 = 1e-6;

/// The rates of the formulas that change, by the index of the boundary and of the formula there.
type Rates = BTreeMap<[usize; 2], Rate>;

#[derive(Clone)]
struct Rate {
    /// At the middle of each face.
    values: Vec<f64>,
    /// The change that does not count.
    negligible: f64,
}

#[derive(Clone)]
struct Ramp {
    target: Vec<Boundary>,
    span: [f64; 2],
    rates: Rates,
}

#[derive(Clone, Default)]
pub(super) struct Steering {
    ramp: Option<Ramp>,
    /// Whether the equations still have the formulas of a ramp that is over.
    has_ended: bool,
    /// The middle of each of the last two steps and the rates in it, newest first.
    recent: [(f64, Rates); 2],
    /// The times and the values from which the last ramps started, since the last kink or pause. Newest last.
    starts: Vec<(f64, Arc<[Boundary]>)>,
    /// They are found when they are first needed.
    closed_regions: Option<Arc<[Vec<usize>]>>,
}

/// All from which a flow goes on exactly as it would have when it was saved.
#[derive(Clone)]
pub struct SavedFlow {
    checkpoint: Checkpoint,
    boundaries: Vec<Boundary>,
    linearised: Arc<[Boundary]>,
    steering: Steering,
    is_finished: bool,
}

impl SavedFlow {
    /// The time at which it was saved.
    pub fn time(&self) -> f64 {
        self.checkpoint.time
    }
}

impl Steering {
    /// Whether a step of `dt` from `time` with these `rates` begins with a kink.
    fn has_kink(&self, time: f64, dt: f64, rates: &Rates) -> bool {
        let middle = time + 0.5 * dt;
        let [(last_middle, last), (first_middle, first)] = &self.recent;
        let ahead = if last_middle > first_middle {
            (middle - last_middle) / (last_middle - first_middle)
        } else {
            1.0
        };
        let is_kinked = |(key, Rate { values, negligible }): (&[usize; 2], &Rate)| {
            let (mut kink, mut size) = (0.0f64, 0.0f64);
            for place in 0..values.len() {
                let [c, b, a] = [rates, last, first]
                    .map(|all| all.get(key).map_or(0.0, |rate| rate.values[place]));
                kink = kink.max((c - b).abs().min((c - b - ahead * (b - a)).abs()));
                size = size.max(a.abs()).max(b.abs()).max(c.abs());
            }
            kink > ROUGHNESS * size && kink * dt > *negligible
        };
        rates.iter().chain(last).any(is_kinked)
    }
}

/// Whether a `time` is at the end of a span or beyond it, but for rounding.
pub fn has_reached(time: f64, [start, end]: [f64; 2]) -> bool {
    end - time <= (END_TOLERANCE * (end - start)).max(8.0 * f64::EPSILON * end.abs())
}

/// Makes each formula of the `boundaries` pass through those of the `nodes`, each at its time.
fn join(boundaries: &mut [Boundary], nodes: &[(f64, &[Boundary])]) {
    for (index, boundary) in boundaries.iter_mut().enumerate() {
        let mut at_nodes =
            Vec::from_iter(nodes.iter().map(|(time, all)| (*time, all[index].formulas())));
        for formula in boundary.formulas_mut() {
            let values = Vec::from_iter(
                at_nodes.iter_mut().filter_map(|(time, formulas)| Some((*time, formulas.next()?))),
            );
            if values.iter().any(|(_, value)| *value != formula) {
                *formula = Expression::through(&values);
            }
        }
    }
}

impl Flow {
    /// The boundaries, with the values that they have once any ramp is over.
    pub fn boundaries(&self) -> &[Boundary] {
        self.steering.ramp.as_ref().map_or(&self.problem.boundaries, |ramp| &ramp.target)
    }

    /// Gives the `boundaries` new formulas, of the same kinds as before. They hold at once, or from the
    /// end of a ramp that lasts `until` a later time. A refusal changes nothing.
    ///
    /// # Panics
    /// On several ranks, as the others would not learn of the change.
    pub fn set_boundaries(
        &mut self,
        boundaries: Vec<Boundary>,
        until: f64,
    ) -> Result<(), InputError> {
        assert!(self.local.device.backend.communicator().is_none(), "formulas are not broadcast");
        let (mesh, span) = (self.mesh().clone(), [self.time(), until]);
        let target = Problem { boundaries, ..self.problem.clone() }.with_profiles(&mesh)?;
        let rates = self.rates_towards(&target.boundaries, span)?;
        self.local.set_given_values(&target);
        if until > span[0] {
            if self.steering.ramp.is_some() {
                // The rates do not know where an interrupted ramp has got to, so this counts as a kink.
                self.steering.recent = Default::default();
            }
            let is_one_step = has_reached(span[0] + self.next_step(), span);
            if !is_one_step
                || self.steering.ramp.is_some()
                || self.steering.has_kink(span[0], until - span[0], &rates)
            {
                self.steering.starts.clear();
            }
            let starts = &mut self.steering.starts;
            starts.drain(..starts.len().saturating_sub(EARLIER_VALUES));
            starts.push((span[0], self.problem.boundaries.as_slice().into()));
            let nodes = starts.iter().map(|(time, boundaries)| (*time, &boundaries[..]));
            join(
                &mut self.problem.boundaries,
                &Vec::from_iter(nodes.chain([(until, &target.boundaries[..])])),
            );
            starts.retain(|_| is_one_step);
            self.steering.ramp = Some(Ramp { target: target.boundaries, span, rates });
        } else {
            (self.problem, self.steering.ramp, self.steering.recent) =
                (target, None, Default::default());
            self.steering.starts.clear();
            self.local.restart();
        }
        (self.last_flux, self.steering.has_ended) = (None, false);
        self.local.impose(&self.problem);
        Ok(())
    }

    /// A steady flow with other `boundaries`, and with the scales that a case with those would have.
    /// It starts from this one's state, unless their speeds are far apart.
    pub fn with_boundaries(
        &mut self,
        boundaries: Vec<Boundary>,
        backend: Box<dyn Backend>,
    ) -> Result<Self, FlowError> {
        let mesh = self.mesh().clone();
        let problem = Problem { boundaries, ..self.problem.clone() }.with_profiles(&mesh)?;
        let speed =
            ReferenceSpeed::new(&mesh, &Reduction::split(&mesh, &problem).1, &Start::Initial);
        let is_near =
            (NEAR_SPEEDS.recip()..=NEAR_SPEEDS).contains(&(speed.current / self.scales().speed));
        let mut saved = Checkpoint::fresh(self.time(), self.read(Quantity::State, Elements::All)?)
            .with_body(self.body());
        speed.save(&mut saved.scalars);
        Self::new(
            mesh,
            &problem,
            backend,
            if is_near || !self.finished() { Start::Saved(saved) } else { Start::Initial },
        )
    }

    /// Refuses, or warns of, new `boundaries` that would fill or drain a closed region at `time`.
    pub fn check_balance(
        &mut self,
        boundaries: &[Boundary],
        time: f64,
    ) -> Result<Option<Warning>, InputError> {
        let (mesh, problem) = (&self.local.equations.grouped.mesh, &self.problem);
        let regions = self
            .steering
            .closed_regions
            .get_or_insert_with(|| problem.closed_regions(mesh).into())
            .clone();
        let is_same = |(now, later): (&Boundary, &Boundary)| {
            now.values == later.values && now.flow_rate == later.flow_rate
        };
        if regions.is_empty() || self.boundaries().iter().zip(boundaries).all(is_same) {
            return Ok(None);
        }
        Problem { boundaries: boundaries.into(), ..problem.clone() }
            .with_profiles(mesh)?
            .check_regions(mesh, &regions, &[time])
    }

    /// The rates that lead to the `target` within a `span` of time. Refuses values that are not finite.
    fn rates_towards(
        &self,
        target: &[Boundary],
        [start, end]: [f64; 2],
    ) -> Result<Rates, InputError> {
        let (mesh, mut rates) = (self.mesh(), Rates::new());
        let pairs = self.boundaries().iter().zip(target).enumerate();
        for (index, (now, later)) in pairs.filter(|(_, (now, later))| now != later) {
            let faces =
                mesh.boundary(&now.name).into_iter().flat_map(|index| mesh.boundary_faces(index));
            let places = Vec::from_iter(faces.map(|face| mesh.on_face(face, 0.0)));
            let formulas = now.formulas().zip(later.formulas()).enumerate();
            for (formula, (old, new)) in formulas.filter(|(_, (old, new))| old != new) {
                let (mut values, mut size) = (Vec::new(), 0.0f64);
                for &[x, y] in &places {
                    let [old, new] = [old, new].map(|formula| formula.evaluate(&[x, y, end]));
                    // Before a jump, the time may be one at which no step needs a value.
                    if !new.is_finite() && end > start {
                        let cause = format!(
                            "a new value on `{}` is {new} at {}",
                            now.name,
                            mesh.format_point([x, y])
                        );
                        let remedy =
                            "look for a division by 0, or the root or logarithm of a negative";
                        return Err(now.origin.refuse(cause, remedy));
                    }
                    values.push((new - old) / (end - start));
                    size = size.max(new.abs());
                }
                let negligible = match formula {
                    U | V => NEGLIGIBLE_OF_SPEED * self.scales().speed,
                    _ => NEGLIGIBLE_OF_VALUE * size,
                };
                rates.insert([index, formula], Rate { values, negligible });
            }
        }
        Ok(rates)
    }

    /// The length of the next step, if nothing unforeseen shortens it. A steady solve takes no time.
    pub fn next_step(&self) -> f64 {
        let Driver::Unsteady { stepper, .. } = &self.local.driver else { return 0.0 };
        stepper.next_step(&self.local.clock, self.problem.viscosity)
    }

    /// Keeps automatic steps within a `duration`, so that they can land on its end however short it is.
    pub fn limit_steps(&mut self, duration: f64) {
        self.local.clock.max_step = duration;
    }

    /// Prepares the boundaries for a step, and returns the time beyond which that must not go.
    pub(super) fn steer(&mut self) -> f64 {
        if std::mem::take(&mut self.steering.has_ended) {
            self.local.impose(&self.problem);
        }
        let (end, rates) = match &self.steering.ramp {
            Some(ramp) => (ramp.span[1], ramp.rates.clone()),
            None => {
                self.steering.starts.clear();
                (f64::INFINITY, Rates::new())
            }
        };
        if !rates.is_empty() || self.steering.recent.iter().any(|(_, rates)| !rates.is_empty()) {
            let (time, dt) = (self.time(), self.next_step().min(end - self.time()));
            // A one-step scheme has no history that a kink could spoil.
            if let Driver::Unsteady { stepper, .. } = &mut self.local.driver
                && self.problem.time.scheme == Scheme::Bdf
                && self.steering.has_kink(time, dt, &rates)
            {
                stepper.restart_at_kink();
            }
            self.steering.recent.swap(0, 1);
            self.steering.recent[0] = (time + 0.5 * dt, rates);
        }
        if self.problem.time.stepping == Stepping::Adaptive { end } else { f64::INFINITY }
    }

    pub(super) fn end_ramp_if_over(&mut self) {
        let time = self.time();
        let is_over =
            |&mut Ramp { span: [start, end], .. }: &mut Ramp| has_reached(time, [start, end]);
        if let Some(ramp) = self.steering.ramp.take_if(is_over) {
            (self.problem.boundaries, self.steering.has_ended) = (ramp.target, true);
        }
    }

    /// Saves the flow in memory.
    pub fn save(&mut self) -> Result<SavedFlow> {
        let (boundaries, steering) = (self.problem.boundaries.clone(), self.steering.clone());
        Ok(SavedFlow {
            checkpoint: self.checkpoint()?,
            boundaries,
            linearised: self.local.equations.boundary_values.linearised.clone(),
            steering,
            is_finished: self.finished(),
        })
    }

    /// The flow that was `saved`, which was first set up with this `mesh` and `problem`.
    pub fn restore(
        mesh: Arc<Mesh>,
        problem: &Problem,
        backend: Box<dyn Backend>,
        saved: &SavedFlow,
    ) -> Result<Self, FlowError> {
        let SavedFlow { checkpoint, boundaries, linearised, steering, is_finished } = saved.clone();
        // A steady flow's scales follow its boundaries.
        let first = if problem.is_steady() { &boundaries } else { &problem.boundaries };
        let problem = &Problem { boundaries: first.clone(), ..problem.clone() };
        let mut flow = Self::new(mesh, problem, backend, Start::Saved(checkpoint))?;
        (flow.problem.boundaries, flow.steering) = (boundaries, steering);
        flow.local.set_given_values(&Problem {
            boundaries: flow.boundaries().into(),
            ..flow.problem.clone()
        });
        flow.local.impose(&flow.problem);
        flow.local.equations.boundary_values.linearised = linearised;
        match &mut flow.local.driver {
            // New given values have cleared what the control knew of them.
            Driver::Unsteady { stepper, .. } => stepper.restore_signals(&saved.checkpoint.scalars),
            Driver::Steady { solved, .. } => *solved = is_finished,
        }
        flow.is_finished_early = is_finished;
        Ok(flow)
    }
}
