//! Steady flow, R(q) = 0, by Newton's method with pseudo-transient continuation. It runs on the
//! host, and `docs/steady.md` explains it.
//!
//! Each update is one linearised backward-Euler step: (M/Δt − J) δ = R. Δt grows for as long as the
//! linearisation holds, until the updates are those of Newton's method itself.

use crate::device::Device;
use crate::discretisation::GroupedMesh;
use crate::equations::{Equations, Pins, PointWeights, StateField};
use crate::error::{FlowError, Result};
use crate::implicit::Diagnosis;
use crate::mesh::{Across, Face};
use crate::nodal::Nodal;
use crate::physics::Condition;
use crate::problem::Precision;
use crate::state::{Iteration, StepReport};
use crate::time::Clock;
use crate::variables::{NVARS, P, U, V, Variable};

/// Bounds on Δt, in units of the shorter of L/U and L²/ν. The first Δt is 1.
const SHORTEST_STEP: f64 = 1e-4;
const LONGEST_STEP: f64 = 1e8;

/// The target and the greatest accepted value of the linearisation error
/// ‖R(q + δ) − M δ/Δt‖ / ‖R(q)‖. A rejected update is tried again with a shorter Δt.
const TARGET_MISMATCH: f64 = 0.8;
const MAX_MISMATCH: f64 = 1.5;
const RETRY_FACTOR: f64 = 0.25;

/// The cap on the r.m.s. norm's divisor, in L². A larger area would hide errors near the body.
const LARGEST_AREA: f64 = 1000.0;

/// In a domain of more than this many L, the longest Δt grows with the time that diffusion takes across it.
const HUGE_DOMAIN: f64 = 1000.0;

/// There and near a solution, the cap on one point's area, in L². A coarse far wake changes with each mesh, and
/// would ask for updates that change nothing at the body.
const LARGEST_POINT: f64 = 0.1;

/// Where nothing fixes a mean velocity, a net force of up to this many U²/L is taken as an error of quadrature.
/// It would otherwise leave no steady state.
const FORCE_NOISE: f64 = 1e-4;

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
    /// Whether a source depends on the state, and so may fix a mean velocity.
    pub has_feedback: bool,
}

impl Newton {
    /// Solves for the steady flow at the `clock`'s time. If none is found, `state` is restored.
    /// An interrupt leaves the last iterate, from which a later solve can go on.
    pub fn solve(
        &self,
        device: &mut Device,
        equations: &mut Equations,
        state: StateField,
        clock: &Clock,
        report: &mut StepReport,
    ) -> Result<(), FlowError> {
        let default_tolerance = if self.precision == Precision::Single { 1e-4 } else { 3e-7 };
        let tolerance = self.tolerance.unwrap_or(default_tolerance);
        let grouped = equations.grouped.clone();
        let stress_speed = self.speed.max(equations.parameters.viscosity / self.length);
        let extent = grouped.mesh.size() / self.length;
        let is_capped = self.starts_near || extent > HUGE_DOMAIN;
        let largest_point =
            if is_capped { LARGEST_POINT * self.length.powi(2) } else { f64::INFINITY };
        let norm =
            HostNorm { newton: self, closed: &grouped.closed_regions, stress_speed, largest_point };
        let pins = Pins::new(equations, &self.weights);
        let drifts = if self.has_feedback { Vec::new() } else { drifts(&grouped) };
        let residual_at = |device: &mut Device, equations: &mut Equations, q: &Nodal| {
            device.write_state(state, q)?;
            equations.residual(device, state, clock.time, device.scratch)?;
            let mut residual = norm.without_mean_pressure(device.read(device.scratch)?);
            let noise = FORCE_NOISE * self.speed * stress_speed / self.length;
            drifts
                .iter()
                .for_each(|&(region, part)| norm.subtract_mean(&mut residual, region, part, noise));
            Result::<_>::Ok(residual)
        };
        let [shortest, first, longest] =
            [SHORTEST_STEP, 1.0, LONGEST_STEP * (extent / HUGE_DOMAIN).max(1.0).powi(2)]
                .map(|dt| dt * self.length / stress_speed);
        let mut dt = if self.starts_near { longest } else { first };
        let (start, mut position) = (device.read(state.values)?, [0.0; 2]);
        let (mut q, mut residual) = (start.clone(), residual_at(device, equations, &start)?);
        for number in 1..=MAX_ITERATIONS {
            let shift = |element, row| Variable::at(row).mass() / dt + pins.at(element, row);
            let jacobian = equations.linearise(device, q.clone(), clock.time)?;
            let update = norm.without_mean_pressure(jacobian.solve_once(
                &shift,
                &residual,
                &device.interrupt,
            ));
            if device.is_interrupted()? {
                device.write_state(state, &q)?;
                return Err(FlowError::Interrupted);
            }
            let size = norm.rms(&update) / self.speed;
            report.iterations.push(Iteration { number, residual: Some([size; NVARS]) });
            (position, _) = equations.peak(&update);

            let next = plus(&q, &update, |_| 1.0);
            let next_residual = residual_at(device, equations, &next)?;
            if size <= tolerance && dt == longest {
                return Ok(());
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
                let was_far = self.starts_near && dt == longest && report.retries == 1;
                dt = if was_far { first } else { dt * RETRY_FACTOR };
                if dt < shortest {
                    break;
                }
            }
        }
        device.write_state(state, &start)?;
        let remedy = "start from the steady flow at a higher viscosity with \
 `initial.snapshot`; if there is none, give `end` in place of `steady`";
        let diagnosis = Diagnosis { position, cause: "no steady state was found", remedy };
        Err(diagnosis.into_error(clock.steps, [clock.time; 2]))
    }
}

/// Each region and part of the velocity whose mean nothing fixes, as all boundaries slip along it or are periodic.
fn drifts(grouped: &GroupedMesh) -> Vec<(&[usize], usize)> {
    let mesh = &grouped.mesh;
    let is_free = |element: usize, direction: usize| {
        (0..).zip(mesh.elements()[element].across()).all(|(number, across)| {
            let &Across::Boundary(boundary) = across else { return true };
            let [from, to] = mesh.face_ends(Face { element: element as u32, number });
            let [along, aside] = [direction, 1 - direction].map(|d| (to[d] - from[d]).abs());
            matches!(grouped.condition(boundary), Condition::Slip | Condition::Mirror)
                && aside < 1e-9 * along
        })
    };
    let all = grouped.closed_regions.iter().flat_map(|region| [(&region[..], U), (&region[..], V)]);
    all.filter(|(region, part)| region.iter().all(|&element| is_free(element, part - U))).collect()
}

/// Means and norms of fields on the host.
struct HostNorm<'a> {
    newton: &'a Newton,
    /// The elements of each closed region.
    closed: &'a [Vec<usize>],
    /// The greater of U and ν/L: the size of the pressure over that of the velocity.
    stress_speed: f64,
    /// The most area for which a point counts in the r.m.s.
    largest_point: f64,
}

impl HostNorm<'_> {
    /// In each closed region, subtracts the mean from the pressure component.
    fn without_mean_pressure(&self, mut values: Nodal) -> Nodal {
        self.closed
            .iter()
            .for_each(|region| self.subtract_mean(&mut values, region, P, f64::INFINITY));
        values
    }

    /// Subtracts the mean of a `variable` in a `region`, unless it is above a `limit`.
    fn subtract_mean(&self, values: &mut Nodal, region: &[usize], variable: usize, limit: f64) {
        let integral =
            |integrand| self.integral(values, region.iter().copied(), f64::INFINITY, integrand);
        let mean = integral(&|point| point[variable]) / integral(&|_| 1.0);
        for &element in region.iter().filter(|_| mean.abs() <= limit) {
            values
                .element_mut(element)
                .iter_mut()
                .skip(variable)
                .step_by(NVARS)
                .for_each(|x| *x -= mean);
        }
    }

    /// The r.m.s. over the fluid, with the pressure in units of speed.
    fn rms(&self, values: &Nodal) -> f64 {
        let integral =
            |integrand| self.integral(values, 0..values.elements(), self.largest_point, integrand);
        let square = |[p, u, v]: [f64; NVARS]| (p / self.stress_speed).powi(2) + u * u + v * v;
        let area = integral(&|_| 1.0).min(LARGEST_AREA * self.newton.length.powi(2));
        (integral(&square) / area).sqrt()
    }

    /// No point counts for more than the `largest` area.
    fn integral(
        &self,
        values: &Nodal,
        elements: impl Iterator<Item = usize>,
        largest: f64,
        integrand: &dyn Fn([f64; NVARS]) -> f64,
    ) -> f64 {
        let areas = &self.newton.weights.areas;
        let points =
            elements.flat_map(|e| values.element(e).as_chunks().0.iter().zip(areas.element(e)));
        points.map(|(&point, area)| area.min(largest) * integrand(point)).sum()
    }
}

/// `base` plus `term`, with a `weight` on each variable of the term.
fn plus(base: &Nodal, term: &Nodal, weight: impl Fn(Variable) -> f64) -> Nodal {
    let mut sum = base.clone();
    let pairs = sum.values_mut().iter_mut().zip(term.values()).enumerate();
    pairs.for_each(|(index, (sum, term))| *sum += weight(Variable::at(index)) * term);
    sum
}
