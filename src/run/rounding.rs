//! The observer that warns if single precision shows in the forces or the flow rates.

use solver_core::flow::StepReport;
use solver_core::observe::{FlowMeter, Regime, Scatter, rounding_of_shear};
use solver_core::problem::{InnerMethod, Precision};

use crate::failure::Result;
use crate::job::Job;
use crate::library::{Observer, Simulation};

/// The greatest error is about this many times the usual scatter.
const PEAK_OF_SCATTER: f64 = 6.0;

/// The relative error above which a run is warned of.
const NOTICEABLE: f64 = 1.2e-3;

pub struct RoundingWatch<'a> {
    job: &'a Job<'a>,
    forces: Vec<Scatter>,
    flow_rates: Option<(FlowMeter, Scatter)>,
}

impl<'a> RoundingWatch<'a> {
    pub fn new(job: &'a Job<'a>, Simulation { flow, forces, .. }: &Simulation) -> Self {
        let flow_rates = job.case.outputs.flow_rates.as_ref();
        let flow_rates = flow_rates.map(|_| (FlowMeter::new(flow), Scatter::default()));
        Self { job, forces: vec![Scatter::default(); forces.len()], flow_rates }
    }

    /// The name and the relative rounding error of each result.
    fn errors(
        &self,
        Simulation { flow, forces, .. }: &mut Simulation,
    ) -> Result<Vec<(String, f64)>> {
        let mut errors = Vec::new();
        for (record, scatter) in forces.iter().zip(&self.forces) {
            let mut error = PEAK_OF_SCATTER * scatter.greatest();
            // A state that no longer changes has no scatter.
            if record.summary(flow).regime == Regime::Steady {
                for name in &record.spec.boundaries {
                    error = error.max(rounding_of_shear(flow, name)?);
                }
            }
            errors.push((format!("the forces `{}`", record.spec.name), error));
        }
        let of_rates =
            self.flow_rates.iter().map(|(_, scatter)| PEAK_OF_SCATTER * scatter.greatest());
        errors.extend(of_rates.map(|error| ("the flow rates".into(), error)));
        Ok(errors)
    }
}

impl Observer for RoundingWatch<'_> {
    fn after_step(&mut self, simulation: &mut Simulation, _: &StepReport) -> Result<()> {
        let (problem, time) = (&self.job.case.problem, simulation.time());
        // Pseudo-time leaves far greater errors than rounding does.
        if problem.precision != Precision::Single || problem.inner.method == InnerMethod::PseudoTime
        {
            return Ok(());
        }
        for (record, scatter) in simulation.forces.iter().zip(&mut self.forces) {
            let pairs = record.latest.iter().zip(record.history.hydrostatic);
            scatter.push(time, pairs.map(|(total, hydrostatic)| total - hydrostatic).collect());
        }
        if let Some((meter, scatter)) = &mut self.flow_rates {
            scatter.push(time, meter.rates(&mut simulation.flow)?);
        }
        if simulation.is_finished() {
            let errors = self.errors(simulation)?.into_iter();
            let worst = errors.max_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((name, error)) = worst.filter(|(_, error)| *error > NOTICEABLE) {
                self.job.folder.warn(format!(
                    "rounding may have changed {name} by about {error:.0e} of their size\n  help: \
                     use `--precision double`"
                ));
            }
        }
        Ok(())
    }
}
