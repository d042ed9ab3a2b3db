//! Steady flow, R(q) = 0, by Newton's method with pseudo-transient continuation. It runs on the
//! host, and `docs/steady.md` explains it.
//!
//! Each update is one linearised backward-Euler step: (M/Δt − J) δ = R. Δt grows for as long as the
//! linearisation holds, until the updates are those of Newton's method itself.

use crate::device::Device;
use crate::equations::{Equations, RmsNorm, StateField};
use crate::error::{FlowError, Result};
use crate::implicit::Diagnosis;
use crate::nodal::Nodal;
use crate::problem::Precision;
use crate::state::{Iteration, StepReport};
use crate::time::Clock;
use crate::variables::{NVARS, P, Variable};

/// Bounds on Δt, in units of L/U. The first Δt is 1.
const SHORTEST_STEP: f64 = 1e-4;
const LONGEST_STEP: f64 = 1e8;

/// The target and the greatest accepted value of the linearisation error
/// ‖R(q + δ) − M δ/Δt‖ / ‖R(q)‖. A rejected update is tried again with a shorter Δt.
const TARGET_MISMATCH: f64 = 0.8;
const MAX_MISMATCH: f64 = 1.5;
const RETRY_FACTOR: f64 = 0.25;

/// The maximum number of Newton iterations, rejected ones included.
const MAX_ITERATIONS: usize = 150;

pub(crate) struct Newton {
    /// The r.m.s. update at which the flow is steady, relative to `speed`.
    pub tolerance: Option<f64>,
    pub precision: Precision,
    pub norm: RmsNorm,
    /// The flow's reference speed and length.
    pub speed: f64,
    pub length: f64,
}

impl Newton {
    /// Solves for the steady flow at the `clock`'s time. If none is found, `state` is restored.
    pub fn solve(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        state: StateField,
        clock: &Clock,
    ) -> Result<StepReport, FlowError> {
        let default_tolerance = if self.precision == Precision::Single { 1e-4 } else { 3e-7 };
        let tolerance = self.tolerance.unwrap_or(default_tolerance);
        let (areas, closed) = (device.read(self.norm.areas)?, equations.grouped.closed);
        let norm = HostNorm { newton: self, areas, closed };
        let (pinned_row, pin) = norm.pressure_pin(equations.parameters.compressibility);
        let residual_at = |device: &mut Device, equations: &mut Equations, q: &Nodal| {
            device.write_state(state, q)?;
            equations.residual(device, state, clock.time, device.scratch)?;
            Result::<_>::Ok(norm.without_mean_pressure(device.read(device.scratch)?))
        };
        let [shortest, mut dt, longest] =
            [SHORTEST_STEP, 1.0, LONGEST_STEP].map(|dt| dt * self.length / self.speed);
        let (start, mut report, mut position) =
            (device.read(state.values)?, StepReport::default(), [0.0; 2]);
        let (mut q, mut residual) = (start.clone(), residual_at(device, equations, &start)?);
        for number in 1..=MAX_ITERATIONS {
            let pin_at = |entry| if entry == (0, pinned_row) { pin } else { 0.0 };
            let shift = |element, row| Variable::at(row).mass() / dt + pin_at((element, row));
            let update =
                equations.linearise(device, q.clone(), clock.time)?.solve_once(&shift, &residual);
            let update = norm.without_mean_pressure(update);
            let size = norm.rms(&update) / self.speed;
            report.iterations.push(Iteration { number, residual: Some([size; NVARS]) });
            (position, _) = equations.peak(&update);

            let next = plus(&q, &update, |_| 1.0);
            let next_residual = residual_at(device, equations, &next)?;
            if size <= tolerance && dt == longest {
                return Ok(report);
            }
            let inertia = |variable: Variable| -variable.mass() / dt;
            let mismatch = norm.rms(&plus(&next_residual, &update, inertia)) / norm.rms(&residual);
            if size <= tolerance {
                // A small update proves convergence only at the longest Δt.
                (q, residual, dt) = (next, next_residual, longest);
            } else if mismatch <= MAX_MISMATCH {
                (q, residual, dt) =
                    (next, next_residual, longest.min(dt * TARGET_MISMATCH / mismatch));
            } else {
                report.retries += 1;
                dt *= RETRY_FACTOR;
                if dt < shortest {
                    break;
                }
            }
        }
        device.write_state(state, &start)?;
        let remedy = "refine the mesh there, or start from the steady flow at a higher viscosity \
                      with `initial.snapshot`; if there is none, give `end` in place of `steady`";
        let diagnosis = Diagnosis { position, cause: "no steady state was found", remedy };
        Err(diagnosis.into_error(clock.steps, clock.time))
    }
}

/// Means and norms of fields on the host.
struct HostNorm<'a> {
    newton: &'a Newton,
    areas: Nodal,
    closed: bool,
}

impl HostNorm<'_> {
    /// The row of the first element, and the diagonal entry, that pin a closed domain's pressure.
    /// One pin adds no error, as R_p has zero mean. More pins would resist a pressure gradient.
    fn pressure_pin(&self, compressibility: f64) -> (usize, f64) {
        let areas = self.areas.element(0).iter().enumerate();
        let (point, area) = areas.max_by(|a, b| a.1.total_cmp(b.1)).expect("an element has points");
        (NVARS * point + P, if self.closed { (compressibility / area).sqrt() } else { 0.0 })
    }

    /// In a closed domain, subtracts the mean from the pressure component.
    fn without_mean_pressure(&self, mut values: Nodal) -> Nodal {
        if self.closed {
            let mean = self.integral(&values, |point| point[P]) / self.newton.norm.area;
            values.values_mut().iter_mut().skip(P).step_by(NVARS).for_each(|p| *p -= mean);
        }
        values
    }

    /// The r.m.s. of (p/U, u, v), where U is the reference speed.
    fn rms(&self, values: &Nodal) -> f64 {
        let square = |[p, u, v]: [f64; NVARS]| (p / self.newton.speed).powi(2) + u * u + v * v;
        self.newton.norm.rms_from_integral(self.integral(values, square))
    }

    fn integral(&self, values: &Nodal, integrand: impl Fn([f64; NVARS]) -> f64) -> f64 {
        let points = values.values().as_chunks().0.iter().zip(self.areas.values());
        points.map(|(&point, area)| area * integrand(point)).sum()
    }
}

/// `base` plus `term`, with a `weight` on each variable of the term.
fn plus(base: &Nodal, term: &Nodal, weight: impl Fn(Variable) -> f64) -> Nodal {
    let mut sum = base.clone();
    let pairs = sum.values_mut().iter_mut().zip(term.values()).enumerate();
    pairs.for_each(|(index, (sum, term))| *sum += weight(Variable::at(index)) * term);
    sum
}
