//! The observer that warns of an opening at a given pressure that serves badly as an inlet.

use solver_core::flow::StepReport;
use solver_core::observe::{Intake, IntakeMeter};
use solver_core::problem::{Boundary, Condition};

use crate::failure::Result;
use crate::job::Job;
use crate::library::{Observer, Simulation};

/// The steps between looks, which cost a read of all boundaries.
const INTERVAL: u64 = 8;

/// An opening is an inlet if its net or its gross intake is this share of all that enters.
const NET_SHARE: f64 = 0.05;
const GROSS_SHARE: f64 = 0.5;

/// Fluid that enters at less than this multiple of U may be only the error of a fluid at rest.
const LEAST_SPEED: f64 = 1e-3;

/// The greatest entrance loss at a `pressure` inlet, as a share of the drop in pressure.
const GREATEST_LOSS: f64 = 0.01;

/// Poiseuille's drop in pressure over one width, in units of ν Q / width².
const POISEUILLE_DROP: f64 = 12.0;

pub struct InletWatch<'a> {
    job: &'a Job<'a>,
    /// The openings that have not been warned of, with their indices in the mesh.
    openings: Vec<(&'a Boundary, usize)>,
    meter: IntakeMeter,
    /// The greatest drop in pressure so far, as an oscillating drop passes through zero.
    drop: f64,
}

impl<'a> InletWatch<'a> {
    pub fn new(job: &'a Job<'a>, Simulation { flow, .. }: &Simulation) -> Self {
        let is_opening =
            |b: &&Boundary| matches!(b.condition, Condition::Outflow | Condition::Pressure);
        let openings = job.case.problem.boundaries.iter().filter(is_opening);
        let openings = openings.filter_map(|b| Some((b, flow.mesh().boundary(&b.name)?)));
        Self { job, openings: openings.collect(), meter: IntakeMeter::new(flow), drop: 0.0 }
    }
}

impl Observer for InletWatch<'_> {
    fn after_step(&mut self, simulation: &mut Simulation, _: &StepReport) -> Result<()> {
        let flow = &mut simulation.flow;
        if self.openings.is_empty() || !(flow.finished() || flow.steps().is_multiple_of(INTERVAL)) {
            return Ok(());
        }
        let intakes = self.meter.measure(flow)?;
        let total = |part: fn(&Intake) -> f64| intakes.iter().map(part).sum::<f64>();
        let entering = total(|intake| intake.gross);
        for (boundary, index) in std::mem::take(&mut self.openings) {
            let (Boundary { origin, name, condition, .. }, intake) = (boundary, intakes[index]);
            let is_inlet = intake.gross > LEAST_SPEED * flow.scales().speed * intake.width
                && (intake.net > NET_SHARE * entering || intake.gross > GROSS_SHARE * entering);
            if is_inlet && *condition == Condition::Outflow {
                self.job.folder.warn(origin.warn(
                    format!(
                        "much of the fluid enters through the outflow `{name}`, where `p` then \
                         acts as a total pressure and holds the flow back"
                    ),
                    "for an opening at a static pressure, give it the type `pressure`",
                ));
                continue;
            }
            if is_inlet {
                let viscous = flow.problem().viscosity * intake.gross / intake.width.powi(2);
                let drop = (total(|intake| intake.power) / entering).abs();
                self.drop = self.drop.max(drop).max(POISEUILLE_DROP * viscous);
                let share = self.meter.entrance_loss(flow, index, intake)? / self.drop;
                if share > GREATEST_LOSS {
                    self.job.folder.warn(origin.warn(
                        format!(
                            "the flow that enters through `{name}` is not developed, so a pressure \
                             there does not fix the flow rate, which may be wrong"
                        ),
                        "let the inlet cut a straight channel at a right angle, further upstream and \
                         with a fine mesh; or give it a velocity, with the type `inflow`",
                    ));
                    continue;
                }
            }
            self.openings.push((boundary, index));
        }
        Ok(())
    }
}
