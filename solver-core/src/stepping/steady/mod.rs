//! Steady flow by Newton's method, on the host. `docs/steady.md` explains it.
//!
//! Each update is one linearised backward-Euler step in the velocity. Its length grows for as
//! long as the linearisation holds, until the updates are Newton's own.

mod dissection;
mod jacobian;

use std::collections::BTreeMap;

use jacobian::Jacobian;

use super::norm::Norm;
use super::{Diagnosis, Failure, InnerSolver, Stage, System};
use crate::backend::Field;
use crate::error::{BackendError, InputError};
use crate::linearisation::Linearisation;
use crate::nodal::Nodal;
use crate::problem::{Precision, Scales, Stepping};
use crate::state::{Iteration, StepReport};

/// The shortest, the first and the longest step, in the flow's own time L/U.
const STEPS: [f64; 3] = [1e-4, 1.0, 1e8];

/// What an update may leave of its step's equations, as a share of the residual before it: the
/// aim, and the most that is accepted.
const REMAINDERS: [f64; 2] = [0.8, 1.5];

/// The most updates, refused ones included.
const MOST_UPDATES: usize = 150;

pub(super) struct SteadySolver {
    norm: Norm,
    /// Where the last update changed the velocity most.
    restless: [f64; 2],
}

/// The bytes that the problem's steady solve holds on the host; none if it is not steady.
pub(crate) fn steady_memory(system: &System) -> u64 {
    if system.problem.time.stepping == Stepping::Steady { Jacobian::new(system).bytes() } else { 0 }
}

/// Refuses a steady problem for which the host will not grant the memory.
pub(crate) fn check_room_for_steady(system: &System) -> Result<(), InputError> {
    let (bytes, mut trial) = (steady_memory(system), Vec::<u8>::new());
    std::hint::black_box(&mut trial).try_reserve_exact(bytes as usize).map_err(|_| {
        system.problem.origin.refuse(
            format!("the steady solver needs {:.1} GB, more than this machine has", bytes as f64 / 1e9),
            "use a coarser mesh or a lower order, or give `end` in place of `steady` and run until the flow has settled",
        )
    })
}

impl SteadySolver {
    pub fn new(system: &mut System) -> Result<Self, BackendError> {
        Ok(Self { norm: Norm::new(system)?, restless: [0.0; 2] })
    }
}

impl InnerSolver for SteadySolver {
    fn solve(
        &mut self,
        system: &mut System,
        stage: Stage,
        report: &mut StepReport,
    ) -> Result<(), Failure> {
        let Scales { speed, length, compressibility, .. } = system.scales;
        let tolerance = system.problem.inner.tolerance.unwrap_or(match system.problem.precision {
            Precision::Double => 3e-7,
            Precision::Single => 1e-4,
        });
        let measure = Measure {
            mass: system.read(self.norm.mass)?,
            norm: self.norm,
            speed,
            closed: system.problem.is_closed(),
        };
        // A leak at one point fixes the level of a closed domain's pressure. As the residual's mean
        // is taken off, nothing flows through it. At more points it would resist a gradient too.
        let masses = measure.mass.element(0).iter().enumerate();
        let (heaviest, mass) = masses.max_by(|a, b| a.1.total_cmp(b.1)).expect("it has points");
        let leak = if measure.closed { (compressibility / mass).sqrt() } else { 0.0 };

        let (jacobian, start) = (Jacobian::new(system), system.read(system.state)?);
        let [shortest, mut step, longest] = STEPS.map(|own| own * length / speed);
        let mut residual = measure.residual(system, &start)?;
        let mut state = start.clone();
        for number in 1..=MOST_UPDATES {
            let linearisation = Linearisation::new(system, state.clone(), stage.time)?;
            let shift = |element, row| match row % 3 {
                0 if (element, row) == (0, 3 * heaviest) => leak,
                0 => 0.0,
                _ => step.recip(),
            };
            let mut update = jacobian.solve(&linearisation, &residual, shift);
            measure.centre(&mut update);
            let size = measure.size(&update) / speed;
            report.iterations.push(Iteration { number, residual: Some([size; 3]) });
            self.restless = system.level.peak(&system.cells, &update).0;

            let next = plus(&state, &update, [1.0; 2]);
            let next_residual = measure.residual(system, &next)?;
            if size <= tolerance && step == longest {
                return Ok(());
            }
            let remainder = measure.size(&plus(&next_residual, &update, [0.0, -step.recip()]))
                / measure.size(&residual);
            if size <= tolerance {
                // A short step moves little wherever it starts; only the longest can tell.
                (state, residual, step) = (next, next_residual, longest);
            } else if remainder <= REMAINDERS[1] {
                (state, residual) = (next, next_residual);
                step = longest.min(step * REMAINDERS[0] / remainder);
            } else {
                report.retries += 1;
                step *= 0.25;
                if step < shortest {
                    break;
                }
            }
        }
        system.write(system.state, &start)?;
        Err(Failure::Stage(stage))
    }

    fn diagnose(&mut self, _: &mut System, _: Stage) -> Result<Diagnosis, BackendError> {
        Ok(Diagnosis {
            place: self.restless,
            cause: "no steady state was found",
            remedy: "refine the mesh there, or start from the steady flow at a higher viscosity \
                     with `initial.snapshot`; if there is none, give `end` in place of `steady`",
        })
    }

    fn history(&self) -> Vec<(&'static str, Field<3>)> {
        Vec::new()
    }

    fn save(&self, _: &mut BTreeMap<String, f64>) {}

    fn restore(&mut self, _: &BTreeMap<String, f64>) {}
}

/// Means and norms over the fluid.
struct Measure {
    mass: Nodal,
    norm: Norm,
    speed: f64,
    closed: bool,
}

impl Measure {
    /// Makes `state` the system's, and returns its R.
    fn residual(&self, system: &mut System, state: &Nodal) -> Result<Nodal, BackendError> {
        system.write(system.state, state)?;
        system.evaluate()?;
        let mut residual = system.read(system.work)?;
        self.centre(&mut residual);
        Ok(residual)
    }

    /// In a closed domain, takes the mean off the pressure's part.
    fn centre(&self, values: &mut Nodal) {
        if self.closed {
            let mean = self.integral(values, |[p, ..]| p) / self.norm.area;
            values.values_mut().iter_mut().step_by(3).for_each(|p| *p -= mean);
        }
    }

    /// The r.m.s., in the units of the velocity's part.
    fn size(&self, values: &Nodal) -> f64 {
        self.norm
            .of_square(self.integral(values, |[p, u, v]| (p / self.speed).powi(2) + u * u + v * v))
    }

    fn integral(&self, values: &Nodal, of: impl Fn([f64; 3]) -> f64) -> f64 {
        let points = values.values().as_chunks().0.iter().zip(self.mass.values());
        points.map(|(&own, mass)| mass * of(own)).sum()
    }
}

/// `base` plus `term`, with weights on its pressure and its velocity.
fn plus(base: &Nodal, term: &Nodal, [pressure, velocity]: [f64; 2]) -> Nodal {
    let mut sum = base.clone();
    let terms = term.values().iter().zip([pressure, velocity, velocity].into_iter().cycle());
    sum.values_mut().iter_mut().zip(terms).for_each(|(sum, (term, weight))| *sum += weight * term);
    sum
}
