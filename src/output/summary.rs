//! The summary of a run: `summary.json`, and a few lines for the terminal.

use std::time::Duration;

use serde_json::{Value, json};
use solver_core::flow::Flow;
use solver_core::observe::ErrorMeter;
use solver_io::case::{LINEAR_SOLVERS, Number, Reference, SUMMARY_FILE, name_of};

use super::boundary_values::periodic_rates;
use super::force_results::forces_lines;
use super::{Accuracy, ForceRecord, ForceSummary, GaugeRecord, Stability, forces_json};
use crate::console::{self, count};
use crate::failure::{Failure, Result, Status};
use crate::folder::write_atomically;
use crate::job::Job;
use crate::library::{Ending, RunCounters, Simulation};

/// Raise this when a key is removed or changes its meaning, but not when a key is added.
const FORMAT_VERSION: u32 = 1;

/// The outcome and the timings of a run that has ended.
pub struct Summary<'a> {
    pub job: &'a Job<'a>,
    pub outcome: &'a Result<Ending>,
    pub setup: Duration,
    pub stepping: Duration,
    /// The error bars of a run from an outline.
    pub accuracy: Option<&'a Accuracy>,
    pub stability: Option<&'a Stability>,
    /// The time that the test of stability took.
    pub testing: Duration,
}

impl Summary<'_> {
    /// Writes the file, and prints the closing lines.
    pub fn write(&self, simulation: &mut Simulation) -> Result<()> {
        let (job, outcome, file) = (self.job, self.outcome, self.job.folder.path(SUMMARY_FILE));
        let warnings = job.folder.all_warnings(simulation.warnings());
        let Simulation { flow, forces, gauges, counters, .. } = simulation;
        let results: Vec<_> = forces.iter().map(|record| (record, record.summary(flow))).collect();

        let mut summary = json!({
            "format_version": FORMAT_VERSION,
            "solver_version": env!("CARGO_PKG_VERSION"),
            "status": self.status(),
            "error": outcome.as_ref().err().map(ToString::to_string),
            "case": job.case.problem.origin.file.to_string_lossy(),
            "mesh": job.mesh.mesh.origin().file.to_string_lossy(),
            "backend": job.backend_name,
            "device": job.device_name,
            "steps": flow.steps(),
            "time": flow.time(),
            "residual_evaluations": flow.residual_evaluations(),
            "iterations_per_stage": counters.iterations_per_stage(),
            "retries": counters.retries,
            "unconverged_steps": counters.unconverged.unwrap_or_default().steps,
            "unconverged_residual": counters.unconverged.map(|unconverged| unconverged.residual),
            "inaccurate_steps": counters.doubtful.inaccurate,
            "coarse_steps": counters.doubtful.too_coarse,
            "linear_solver": flow.linear_solver().map(|solver| name_of(LINEAR_SOLVERS, solver)),
            "setup_seconds": self.setup.as_secs_f64(),
            "stepping_seconds": self.stepping.as_secs_f64(),
            "density": flow.problem().density,
            "warnings": warnings,
            "forces": {},
        });
        for (record, result) in &results {
            summary["forces"][&record.spec.name] = forces_json(record, result);
        }
        // After a failure the device may not respond, and the summary must still be written.
        let measured =
            if outcome.is_ok() { self.measure(flow, gauges, &mut summary) } else { Ok(()) };
        if let Some(stability) = self.stability {
            (summary["stability"], summary["stability_seconds"]) =
                (stability.json(), json!(self.testing.as_secs_f64()));
        }
        self.accuracy.iter().for_each(|accuracy| accuracy.add_to(&mut summary));
        write_atomically(&file, format!("{summary:#}\n").as_bytes())?;
        if outcome.is_ok() {
            console::say(self.closing_line(flow, counters));
            if let Some(stability) = self.stability.filter(|stability| stability.is_asked_for) {
                console::result(stability.table(self.accuracy.is_some()))?;
            }
            let has_bar = |number: &Number| {
                self.accuracy
                    .is_some_and(|all| all.numbers.iter().any(|(other, _)| other == number))
            };
            let others = gauges.lines(&gauges.summary(flow), flow.problem(), |number| {
                flow.steps() > 0 && !has_bar(number)
            });
            match self.accuracy {
                Some(accuracy) => print_error_bars(accuracy, flow, &results, &others)?,
                None => {
                    let known =
                        results.iter().filter(|(_, ForceSummary { latest: [cd, ..], .. })| {
                            !cd.is_nan() && !gauges.lead
                        });
                    known.for_each(|(record, result)| console::say(forces_lines(record, result)));
                    others.iter().for_each(console::say);
                }
            }
            if let Some(stability) = self.stability {
                if !stability.warns() {
                    console::say(stability.sentence());
                }
                stability.warnings().iter().for_each(console::warning);
            }
            console::say(format!("summary: {}", file.display()));
        }
        measured
    }

    fn status(&self) -> &'static str {
        match self.outcome {
            Ok(Ending::Finished) => "finished",
            Ok(Ending::Stopped) => "stopped",
            Err(Failure { status: Status::Diverged, .. }) => "diverged",
            Err(_) => "failed",
        }
    }

    /// Adds the scales, the boundaries' values, and the errors against an exact solution.
    fn measure(
        &self,
        flow: &mut Flow,
        gauges: &mut GaugeRecord,
        summary: &mut Value,
    ) -> Result<()> {
        gauges.measure(flow)?;
        let (mut speed, mut length) = (flow.typical_speed()?, flow.scales().length);
        if let Some(passage) = gauges.passage() {
            Reference { speed, length } =
                self.job.case.described_scales(Some(&passage), [speed, length]);
        }
        let reynolds = speed * length / flow.problem().viscosity;
        summary["scales"] = json!({"speed": speed, "length": length, "reynolds": reynolds});
        (summary["flow_rates"], summary["boundaries"]) = (json!({}), json!({}));
        gauges.add_to(&gauges.summary(flow), summary);
        periodic_rates(flow)?
            .into_iter()
            .for_each(|(name, rate)| summary["flow_rates"][name] = json!(rate));
        if let Some(spec) = &self.job.case.outputs.errors {
            let errors = ErrorMeter::new(flow, spec.exact.clone()).measure(flow)?;
            let entries = flow.problem().variable_names().into_iter().zip(errors).filter_map(
                |(name, error)| {
                    error.map(|error| (name, json!({"l2": error.l2, "max": error.max})))
                },
            );
            summary["errors"] = entries.collect();
        }
        Ok(())
    }

    fn closing_line(&self, flow: &Flow, counters: &RunCounters) -> String {
        if let Some(Accuracy { rows, .. }) = self.accuracy {
            return format!(
                "finished: {} meshes in {:.2?}",
                rows.len(),
                self.job.options.launched.elapsed()
            );
        }
        let times = format!("in {:.2?} after {:.2?} of set-up", self.stepping, self.setup);
        if flow.problem().is_steady() && flow.finished() {
            return format!("finished: steady at Newton update {}, {times}", counters.iterations);
        }
        let (status, steps) = (self.status(), count(counters.steps as usize, "step"));
        let line = format!("{status} at t = {}: {steps} {times}", flow.time());
        match counters.iterations_per_stage() {
            Some(mean) => format!("{line}, {mean:.1} inner iterations per stage"),
            None => line,
        }
    }
}

/// The numbers go to standard output. Other forces are left to the summary, as they have no bars.
fn print_error_bars(
    accuracy: &Accuracy,
    flow: &Flow,
    forces: &[(&ForceRecord, ForceSummary)],
    other_lines: &[String],
) -> Result<()> {
    console::result(
        accuracy.lines(flow.problem()).iter().map(|line| format!("{line}\n")).collect::<String>(),
    )?;
    other_lines.iter().for_each(console::say);
    for (ForceRecord { spec, .. }, _) in forces {
        if spec.reference.is_none() && accuracy.covers_forces(&spec.name) {
            let name = &spec.name;
            console::note(format!(
                "the coefficients of `{name}` are for a length and speed of 1; [forces.{name}] sets others"
            ));
        }
    }
    console::say(format!("the error bars leave out {}", accuracy.caveat));
    console::say(format!("mesh: {}", accuracy.mesh_file.display()));
    Ok(())
}
