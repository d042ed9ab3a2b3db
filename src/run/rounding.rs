//! The observer that warns if single precision shows in the forces or the flow rates.

use solver_core::flow::StepReport;
use solver_core::observe::{FlowMeter, Regime, Scatter, rounding_of_shear};
use solver_core::problem::{InnerMethod, Precision};

use crate::failure::Result;
use crate::job::Job;
use crate::library::{Observer, Simulation};

/// The greatest error is about this many times the usual scatter, in forces and in flow rates.
const PEAK_OF_SCATTER: f64 = 4.0;
const PEAK_OF_RATES: f64 = 8.0;

/// Changes of step and order also scatter the pressure, so beside a drag the other loads count less.
const PRESSURE_SHARE: f64 = 0.1;

/// The relative error above which a run is warned of.
const NOTICEABLE: f64 = 2e-3;

pub struct RoundingWatch<'a> {
    job: &'a Job<'a>,
    /// In the case's units: the drags, and all the forces with the moments over L.
    drags: Scatter,
    forces: Scatter,
    flow_rates: Option<(FlowMeter, Scatter)>,
}

impl<'a> RoundingWatch<'a> {
    pub fn new(job: &'a Job<'a>, Simulation { flow, .. }: &Simulation) -> Self {
        let flow_rates = job.case.outputs.flow_rates.as_ref();
        let flow_rates = flow_rates.map(|_| (FlowMeter::new(flow), Scatter::default()));
        Self { job, drags: Scatter::default(), forces: Scatter::default(), flow_rates }
    }

    /// The name and the relative rounding error of each result.
    fn errors(
        &self,
        Simulation { flow, forces, .. }: &mut Simulation,
    ) -> Result<Vec<(String, f64)>> {
        let all = self.forces.relative(0.0).unwrap_or(0.0);
        // The flux of momentum is rounded too, and that error is smooth in time.
        let momentum = flow.typical_speed()?.powi(2) * flow.scales().length;
        let least = 2.0 * Precision::Single.epsilon() * momentum / PEAK_OF_SCATTER;
        let scatter =
            self.drags.relative(least).map_or(all, |drags| drags.max(PRESSURE_SHARE * all));
        let mut errors = vec![("the forces".into(), PEAK_OF_SCATTER * scatter)];
        for record in forces {
            // A state that no longer changes has no scatter.
            if record.summary(flow).regime == Regime::Steady {
                for name in &record.spec.boundaries {
                    errors
                        .push((format!("the forces on `{name}`"), rounding_of_shear(flow, name)?));
                }
            }
        }
        let of_rates = self
            .flow_rates
            .iter()
            .map(|(_, scatter)| PEAK_OF_RATES * scatter.relative(0.0).unwrap_or(0.0));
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
        let length = simulation.flow.scales().length;
        let loads = simulation.forces.iter().flat_map(|record| {
            let (reference, hydrostatic) = (record.reference(), record.history.hydrostatic);
            let unit = reference.speed.powi(2) * reference.length;
            let units = [unit, unit, unit * reference.length / length];
            (0..3).map(move |k| units[k] * (record.latest[k] - hydrostatic[k]))
        });
        let loads: Vec<f64> = loads.collect();
        self.drags.push(time, loads.iter().step_by(3).copied().collect());
        self.forces.push(time, loads);
        if let Some((meter, scatter)) = &mut self.flow_rates {
            scatter.push(time, meter.rates(&mut simulation.flow)?);
        }
        if simulation.is_finished() {
            let errors = self.errors(simulation)?.into_iter();
            let worst = errors.max_by(|a, b| a.1.total_cmp(&b.1));
            if let Some((name, error)) = worst.filter(|(_, error)| *error > NOTICEABLE) {
                self.job.folder.warn_of_results(format!(
                    "rounding may have changed {name} by about {error:.0e} of their size\n  help: \
                     use `--precision double`"
                ));
            }
        }
        Ok(())
    }
}
