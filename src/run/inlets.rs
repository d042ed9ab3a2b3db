//! The observer that warns of an opening at a given pressure that serves badly as an inlet.

use solver_core::error::Warning;
use solver_core::flow::{Flow, StepReport};
use solver_core::observe::{Entrance, FlowMeter, Intake, Intakes};
use solver_core::problem::{Boundary, Condition};

use crate::failure::Result;
use crate::job::Job;
use crate::library::{Observer, Simulation};

/// The steps between looks, which cost a read of all boundaries.
const INTERVAL: u64 = 8;

/// An opening is an inlet if its net or its gross intake is this share of all that enters.
const NET_SHARE: f64 = 0.05;
const GROSS_SHARE: f64 = 0.5;

/// Below this multiple of U, or this Reynolds number, an intake may be the error of a fluid at rest.
const LEAST_SPEED: f64 = 1e-3;
const LEAST_REYNOLDS: f64 = 1e-9;

/// The greatest entrance loss at a `pressure` inlet, as a share of the drop that drives its flow.
const GREATEST_LOSS: f64 = 0.005;

pub struct InletWatch<'a> {
    job: &'a Job<'a>,
    /// Those that have not been warned of.
    openings: Vec<Opening<'a>>,
    meter: FlowMeter,
    /// The greatest rate of all that enters so far, as a flow may pause or die away.
    peak_rate: f64,
}

struct Opening<'a> {
    boundary: &'a Boundary,
    /// Its index in the mesh.
    index: usize,
    /// The greatest drop that has driven its intake so far.
    peak_drop: f64,
}

impl<'a> InletWatch<'a> {
    pub fn new(job: &'a Job<'a>, Simulation { flow, .. }: &Simulation) -> Self {
        let openings = job.case.problem.boundaries.iter().filter_map(|boundary| {
            let is_open = matches!(boundary.condition, Condition::Outflow | Condition::Pressure);
            let index = flow.mesh().boundary(&boundary.name).filter(|_| is_open)?;
            Some(Opening { boundary, index, peak_drop: 0.0 })
        });
        Self { job, openings: openings.collect(), meter: FlowMeter::new(flow), peak_rate: 0.0 }
    }

    fn is_inlet(&self, intake: Intake, flow: &Flow) -> bool {
        intake.gross > LEAST_SPEED * flow.scales().speed * intake.width
            && intake.gross > LEAST_REYNOLDS * flow.problem().viscosity
            && (intake.net > NET_SHARE * self.peak_rate
                || intake.gross > GROSS_SHARE * self.peak_rate)
    }

    fn inspect(
        &self,
        Opening { boundary, index, peak_drop }: &mut Opening,
        intakes: &Intakes,
        flow: &mut Flow,
    ) -> Result<Option<Warning>> {
        let (Boundary { origin, name, condition, .. }, intake) =
            (boundary, intakes.of_boundaries[*index]);
        if !self.is_inlet(intake, flow) {
            return Ok(None);
        }
        if *condition == Condition::Outflow {
            let cause = format!(
                "much of the fluid enters through the outflow `{name}`, where `p` then acts as a \
                 total pressure and holds the flow back"
            );
            let remedy = "for an opening at a static pressure, give it the type `pressure`";
            return Ok(Some(origin.warn(cause, remedy)));
        }
        let Entrance { loss, drop } = intakes.entrance(flow, *index)?;
        *peak_drop = peak_drop.max(drop);
        let cause = format!(
            "the flow that enters through `{name}` is not developed, so the flow rate that belongs \
             to its pressure may be wrong"
        );
        let remedy = "let the inlet cut a straight channel at a right angle, further upstream and \
                      with a fine mesh; or give it a velocity, with the type `inflow`";
        Ok((loss > GREATEST_LOSS * *peak_drop).then(|| origin.warn(cause, remedy)))
    }
}

impl Observer for InletWatch<'_> {
    fn after_step(&mut self, simulation: &mut Simulation, _: &StepReport) -> Result<()> {
        let flow = &mut simulation.flow;
        if self.openings.is_empty() || !(flow.finished() || flow.steps().is_multiple_of(INTERVAL)) {
            return Ok(());
        }
        let intakes = self.meter.intakes(flow)?;
        self.peak_rate = self.peak_rate.max(intakes.total());
        for mut opening in std::mem::take(&mut self.openings) {
            match self.inspect(&mut opening, &intakes, flow)? {
                Some(warning) => self.job.folder.warn_of_results(warning),
                None => self.openings.push(opening),
            }
        }
        Ok(())
    }
}
