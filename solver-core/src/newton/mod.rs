//! Steady flow, R(q) = 0, by Newton's method with pseudo-transient continuation. It runs on the
//! host, and `docs/steady.md` explains it.
//!
//! Each update is one linearised backward-Euler step: (M/Δt − J) δ = R. Δt grows for as long as the
//! linearisation holds, until the updates are those of Newton's method itself.

mod body;
mod norm;

use norm::HostNorm;

use crate::device::Device;
use crate::equations::{Border, Equations, Pins, PointWeights, StateField};
use crate::error::{FlowError, Result};
use crate::implicit::Diagnosis;
use crate::nodal::Nodal;
use crate::problem::Precision;
use crate::state::{Iteration, StepReport};
use crate::time::Clock;
use crate::variables::{NVARS, mass};

/// Bounds on Δt, in units of the shorter of L/U and L²/ν. The first Δt is 1.
const SHORTEST_STEP: f64 = 1e-4;
const LONGEST_STEP: f64 = 1e8;

/// The target and the greatest accepted value of the linearisation error
/// ‖R(q + δ) − M δ/Δt‖ / ‖R(q)‖. A rejected update is tried again with a shorter Δt.
const TARGET_MISMATCH: f64 = 0.8;
const MAX_MISMATCH: f64 = 1.5;
const RETRY_FACTOR: f64 = 0.25;

/// In a domain of more than this many L, the longest Δt grows with the time that diffusion takes across it.
const HUGE_DOMAIN: f64 = 1000.0;

/// The longest Δt is at least this many times as long as a scalar takes to diffuse across the domain.
const DIFFUSION_TIMES: f64 = 1e3;

/// This share of the shortest Δt holds the flow still.
const FROZEN: f64 = 1e-4;

/// An update nearly solves the equations if it leaves this share of their residual.
const NEARLY_SOLVED: f64 = 0.1;

/// The maximum number of Newton iterations, rejected ones included.
const MAX_ITERATIONS: usize = 150;

pub(crate) struct Newton {
    /// The r.m.s. update at which the flow is steady, relative to `speed`.
    pub tolerance: Option<f64>,
    pub precision: Precision,
    pub weights: PointWeights,
    /// The flow's reference speed and length.
    pub speed: f64,
    pub length: f64,
    /// Whether the first update already tries the longest Δt.
    pub starts_near: bool,
    /// Whether a source depends on the flow, and so may fix a mean velocity.
    pub has_feedback: bool,
    /// Each region and scalar whose level nothing fixes. The scalar keeps its first mean there.
    pub insulated: Vec<(Vec<usize>, usize)>,
}

/// One solve for one group of variables.
struct Solve<'a> {
    newton: &'a Newton,
    device: &'a mut Device,
    equations: &'a mut Equations,
    state: StateField,
    time: f64,
    group: usize,
    /// Whether the first update already tries the longest Δt.
    starts_near: bool,
    norm: HostNorm<'a>,
    pins: Pins,
}

/// A state, with the force that holds any set flow rate, and R there.
struct Iterate {
    q: Nodal,
    force: f64,
    residual: Nodal,
}

impl Newton {
    /// Solves for the steady flow at the `clock`'s time, and then for each passive scalar. If none is found,
    /// `state` is restored. An interrupt leaves the last iterate, from which a later solve can go on.
    pub fn solve(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        state: StateField,
        clock: &Clock,
        report: &mut StepReport,
    ) -> Result<(), FlowError> {
        let (start, first_body) = (device.read(state.values)?, device.body(state.values));
        for group in 0..equations.scalars.groups.len() {
            let (norm, pins) =
                (HostNorm::new(self, equations, group), Pins::new(equations, &self.weights));
            // A passive scalar's equation is linear.
            let (starts_near, body) =
                (self.starts_near || group > 0, equations.body.clone().filter(|_| group == 0));
            let mut solve = Solve {
                starts_near,
                newton: self,
                device,
                equations,
                state,
                time: clock.time,
                group,
                norm,
                pins,
            };
            let failure = match body {
                Some(body) => solve.run_with_body(&body, report)?,
                None => solve.run(report)?,
            };
            if let Some(diagnosis) = failure {
                device.set_body(state.values, first_body);
                device.write_state(state, &start)?;
                return Err(diagnosis.into_error(clock.steps, [clock.time; 2]));
            }
        }
        Ok(())
    }

    /// The greater of U and ν/L: the size of the pressure over that of the velocity.
    fn stress_speed(&self, equations: &Equations) -> f64 {
        self.speed.max(equations.parameters.viscosity / self.length)
    }

    fn is_huge(&self, equations: &Equations) -> bool {
        equations.grouped.mesh.size() > HUGE_DOMAIN * self.length
    }
}

impl Solve<'_> {
    /// Iterates from the present state. Returns the reason if no steady state is found.
    fn run(&mut self, report: &mut StepReport) -> Result<Option<Diagnosis>, FlowError> {
        let (newton, tolerance, retries) = (self.newton, self.tolerance(), report.retries);
        let (starts_near, [shortest, first, longest]) = (self.starts_near, self.steps());
        let (mut dt, mut position) = (if starts_near { longest } else { first }, [0.0; 2]);
        let (q, force) = (
            self.device.read(self.state.values)?,
            self.equations.constraint.as_ref().map_or(0.0, |held| held.force),
        );
        let mut now = self.load(q, force)?;
        if !starts_near && let Some(settled) = self.after_diffusion(&now, longest)? {
            (now, dt) = (settled, longest);
        }
        for number in 1..=MAX_ITERATIONS {
            let Some((update, change, driving)) = self.update(&now, [dt; 2])? else {
                self.load(now.q, now.force)?;
                return Err(FlowError::Interrupted);
            };
            let size = self.norm.rms(&update) / newton.speed;
            report.iterations.push(Iteration { number, residual: Some([size; NVARS]) });
            (position, _) = self.equations.peak(&update);

            let next = self.load(plus(&now.q, &update, |_| 1.0), now.force + change)?;
            if size <= tolerance && dt == longest {
                return Ok(self
                    .norm
                    .imbalance(&self.device.read(self.device.scratch)?, self.equations));
            }
            let mismatch =
                self.norm.rms(&plus(&next.residual, &update, |variable| -mass(variable) / dt))
                    / driving;
            if size <= tolerance {
                // A small update proves convergence only at the longest Δt.
                (now, dt) = (next, longest);
            } else if mismatch <= MAX_MISMATCH {
                (now, dt) = (next, longest.min(dt * TARGET_MISMATCH / mismatch));
            } else {
                report.retries += 1;
                let was_far = starts_near && dt == longest && report.retries == retries + 1;
                dt = if was_far { first } else { dt * RETRY_FACTOR };
                if dt < shortest {
                    break;
                }
            }
        }
        let remedy = "start from the steady flow at a higher viscosity with \
 `initial.snapshot`; if there is none, give `end` in place of `steady`";
        Ok(Some(Diagnosis { position, cause: "no steady state was found", remedy }))
    }

    /// The state after the group's scalars have diffused through the present flow, and after one Newton update, if
    /// they were uniform and that update nearly solves the equations. Continuation would stir a stratified fluid for ever.
    fn after_diffusion(&mut self, start: &Iterate, longest: f64) -> Result<Option<Iterate>> {
        let scalars = Vec::from_iter(
            self.equations.scalars.groups[self.group]
                .iter()
                .copied()
                .filter(|&variable| variable >= NVARS),
        );
        let values = start.q.select(&scalars);
        if scalars.is_empty()
            || values
                .values()
                .chunks(scalars.len())
                .any(|point| point != &values.values()[..scalars.len()])
        {
            return Ok(None);
        }
        let Some((update, ..)) = self.update(start, [FROZEN * self.steps()[0], longest])? else {
            return Ok(None);
        };
        let diffused = self
            .load(plus(&start.q, &update, |variable| f64::from(variable >= NVARS)), start.force)?;
        let Some((update, change, driving)) = self.update(&diffused, [longest; 2])? else {
            return Ok(None);
        };
        let next = self.load(plus(&diffused.q, &update, |_| 1.0), diffused.force + change)?;
        Ok((self.norm.rms(&next.residual) < NEARLY_SOLVED * driving).then_some(next))
    }

    fn tolerance(&self) -> f64 {
        self.newton.tolerance.unwrap_or(if self.newton.precision == Precision::Single {
            1e-4
        } else {
            3e-7
        })
    }

    /// The shortest, the first and the longest Δt.
    fn steps(&self) -> [f64; 3] {
        let (Equations { grouped, scalars, .. }, length) = (&*self.equations, self.newton.length);
        let (size, speed) = (grouped.mesh.size(), self.newton.stress_speed(self.equations));
        let [shortest, first, longest] =
            [SHORTEST_STEP, 1.0, LONGEST_STEP * (size / length / HUGE_DOMAIN).max(1.0).powi(2)]
                .map(|dt| dt * length / speed);
        [
            shortest,
            first,
            longest.max(
                DIFFUSION_TIMES * size * size
                    / scalars.least_diffusivity(&scalars.groups[self.group]),
            ),
        ]
    }

    /// Puts `q` and the `force` on the device, and leaves all of R in its scratch field.
    fn load(&mut self, q: Nodal, force: f64) -> Result<Iterate> {
        let Self { device, equations, state, .. } = self;
        device.write_state(*state, &q)?;
        equations.constraint.iter_mut().for_each(|held| held.force = force);
        equations.residual(device, *state, self.time, device.scratch)?;
        Ok(Iterate { q, force, residual: self.norm.solvable(device.read(device.scratch)?) })
    }

    /// The updates of the state and of the force, and the size of the residual that they remove. `None` if interrupted.
    /// The flow and the scalars each have a `dt`.
    fn update(&mut self, now: &Iterate, dt: [f64; 2]) -> Result<Option<(Nodal, f64, f64)>> {
        let shift = |entry @ [.., variable]: [usize; 3]| {
            mass(variable) / dt[usize::from(variable >= NVARS)] + self.pins.at(entry)
        };
        let set_rate = self.equations.set_flow_rate(self.time).filter(|_| self.group == 0);
        let jacobian = self.equations.linearise(self.device, now.q.clone(), self.time)?;
        let (mut driving, mut change, interrupt) =
            (now.residual.clone(), 0.0, &*self.device.interrupt);
        let update = match set_rate {
            None => jacobian.solve_once(self.group, &shift, &now.residual, interrupt),
            Some(rate) => {
                let (jacobian, mut update) =
                    (jacobian.assemble(), plus(&now.residual, &now.residual, |_| -2.0));
                let Border { columns, rows, .. } =
                    jacobian.border.as_ref().expect("a set flow rate borders J");
                change = rate
                    - rows[0]
                        .iter()
                        .zip(now.q.values())
                        .map(|(weight, value)| weight * value)
                        .sum::<f64>();
                if let Some(factors) = jacobian.factorise(&shift, interrupt) {
                    factors.solve_bordered(
                        update.values_mut(),
                        std::slice::from_mut(&mut change),
                        false,
                    );
                }
                driving
                    .values_mut()
                    .iter_mut()
                    .zip(&columns[0])
                    .for_each(|(sum, part)| *sum += change * part);
                update
            }
        };
        let result = (self.norm.without_levels(update), change, self.norm.rms(&driving));
        Ok((!self.device.is_interrupted()?).then_some(result))
    }
}

/// `base` plus `term`, with a `weight` on each variable of the term.
fn plus(base: &Nodal, term: &Nodal, weight: impl Fn(usize) -> f64) -> Nodal {
    let mut sum = base.clone();
    let pairs = sum.values_mut().iter_mut().zip(term.values()).enumerate();
    pairs.for_each(|(index, (sum, term))| *sum += weight(index % base.width()) * term);
    sum
}
