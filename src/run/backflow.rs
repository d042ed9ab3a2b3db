//! The observer that warns of an `outflow` that serves as an inlet.

use solver_core::flow::StepReport;
use solver_core::observe::FlowMeter;
use solver_core::problem::{Boundary, Condition};

use crate::failure::Result;
use crate::job::Job;
use crate::library::{Observer, Simulation};

/// The steps between looks, which cost a read of all boundaries.
const INTERVAL: u64 = 8;

/// An `outflow` counts as an inlet if it takes in this share of all that enters.
const LEAST_SHARE: f64 = 0.05;

/// A flow rate below this multiple of U L may be only the error of a fluid at rest.
const LEAST_RATE: f64 = 1e-5;

pub struct BackflowWatch<'a> {
    job: &'a Job<'a>,
    /// The outflows that have not been warned of, with their indices in the mesh.
    outflows: Vec<(&'a Boundary, usize)>,
    meter: FlowMeter,
}

impl<'a> BackflowWatch<'a> {
    pub fn new(job: &'a Job<'a>, Simulation { flow, .. }: &Simulation) -> Self {
        let boundaries = job.case.problem.boundaries.iter();
        let outflows = boundaries.filter(|boundary| boundary.condition == Condition::Outflow);
        let outflows = outflows.filter_map(|b| Some((b, flow.mesh().boundary(&b.name)?)));
        Self { job, outflows: outflows.collect(), meter: FlowMeter::new(flow) }
    }
}

impl Observer for BackflowWatch<'_> {
    fn after_step(&mut self, simulation: &mut Simulation, _: &StepReport) -> Result<()> {
        let flow = &mut simulation.flow;
        if self.outflows.is_empty() || !(flow.finished() || flow.steps().is_multiple_of(INTERVAL)) {
            return Ok(());
        }
        let rates = self.meter.rates(flow)?;
        let entering: f64 = rates.iter().map(|rate| (-rate).max(0.0)).sum();
        let at_rest = LEAST_RATE * flow.scales().speed * flow.scales().length;
        let is_inlet =
            |&mut (_, index): &mut (_, usize)| -rates[index] > at_rest.max(LEAST_SHARE * entering);
        for (Boundary { origin, name, .. }, _) in self.outflows.extract_if(.., is_inlet) {
            self.job.folder.warn(origin.warn(
                format!(
                    "more fluid enters than leaves through the outflow `{name}`, where `p` then \
                     acts as a total pressure and holds the flow back"
                ),
                "for an opening at a static pressure, give it the type `pressure`",
            ));
        }
        Ok(())
    }
}
