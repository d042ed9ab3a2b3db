//! The summary of a run: `summary.json`, and a few lines for the terminal.

use std::time::Duration;

use serde_json::{Value, json};
use solver_core::flow::Flow;
use solver_core::observe::{ErrorMeter, Extremes, FlowMeter, Periods, Regime};
use solver_core::variables::NAMES;
use solver_io::case::{ForceFormula, LINEAR_SOLVERS, SUMMARY_FILE, name_of};

use super::boundary_names;
use super::forces::{COLUMNS, ForceRecord, ForceSummary};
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
}

impl Summary<'_> {
    /// Writes the file, and prints the closing lines.
    pub fn write(&self, simulation: &mut Simulation) -> Result<()> {
        let (job, outcome, file) = (self.job, self.outcome, self.job.folder.path(SUMMARY_FILE));
        let warnings = job.folder.all_warnings(simulation.warnings());
        let Simulation { flow, forces, counters, .. } = simulation;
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
            "warnings": warnings,
            "forces": {},
        });
        for (record, result) in &results {
            summary["forces"][&record.spec.name] = forces_json(record, result);
        }
        // After a failure the device may not respond, and the summary must still be written.
        let measured = if outcome.is_ok() { self.measure(flow, &mut summary) } else { Ok(()) };
        write_atomically(&file, format!("{summary:#}\n").as_bytes())?;
        if outcome.is_ok() {
            console::say(self.closing_line(flow, counters));
            let known =
                results.iter().filter(|(_, ForceSummary { latest: [cd, ..], .. })| !cd.is_nan());
            known.for_each(|(record, result)| console::say(forces_lines(record, result)));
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

    /// Adds the scales, the flow rates, and the errors against an exact solution, to `summary`.
    fn measure(&self, flow: &mut Flow, summary: &mut Value) -> Result<()> {
        let (speed, length) = (flow.typical_speed()?, flow.scales().length);
        let reynolds = speed * length / flow.problem().viscosity;
        summary["scales"] = json!({"speed": speed, "length": length, "reynolds": reynolds});
        let rates = FlowMeter::new(flow).rates(flow)?;
        summary["flow_rates"] = boundary_names(flow).into_iter().zip(rates).collect();
        if let Some(spec) = &self.job.case.outputs.errors {
            let errors = ErrorMeter::new(flow, spec.exact.clone()).measure(flow)?;
            let entries = NAMES.into_iter().zip(errors).filter_map(|(name, error)| {
                error.map(|error| (name, json!({"l2": error.l2, "max": error.max})))
            });
            summary["errors"] = entries.collect();
        }
        Ok(())
    }

    fn closing_line(&self, flow: &Flow, counters: &RunCounters) -> String {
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

fn forces_json(record: &ForceRecord, result: &ForceSummary) -> Value {
    let (reference, periods) = (result.reference, result.periods());
    let mut entry: Value = COLUMNS.iter().copied().zip(record.latest).collect();
    entry["settled"] = json!(!matches!(result.regime, Regime::Unsettled(_)));
    entry["regime"] = json!(result.regime_name());
    entry["periods"] = json!(periods.map_or(0, |periods| periods.count));
    entry["window"] = json!(periods.map(|periods| periods.span));
    entry["strouhal"] = json!(result.strouhal());
    for (index, name) in ["cd", "cl", "cm"].into_iter().enumerate() {
        let stats = periods.map(|periods| periods.coefficients[index]);
        entry[format!("{name}_mean")] = json!(stats.map(|stats| stats.mean));
        entry[format!("{name}_rms")] = json!(stats.map(|stats| stats.rms));
        entry[format!("{name}_min")] = json!(stats.map(|stats| stats.extremes.min.value));
        entry[format!("{name}_max")] = json!(stats.map(|stats| stats.extremes.max.value));
    }
    entry["whole_run"] = Value::Null;
    let extremes = record.history.extremes().into_iter().flatten();
    for (name, Extremes { min, max }) in COLUMNS.iter().copied().zip(extremes) {
        for (key, extreme) in [("min", min), ("max", max)] {
            entry["whole_run"][format!("{name}_{key}")] = json!(extreme.value);
            entry["whole_run"][format!("{name}_{key}_time")] = json!(extreme.time);
        }
    }
    entry["boundaries"] = json!(record.spec.boundaries);
    entry["reference"] = json!({
        "given": record.spec.reference.is_some(),
        "length": reference.length,
        "speed": reference.speed,
        "centre": record.spec.centre,
    });
    entry
}

/// Formats `value` to `decimals` places, or with an exponent if that would show too few digits.
pub fn format_coefficient(value: f64, decimals: usize) -> String {
    if value == 0.0 || value.abs() >= 1e-2 {
        format!("{value:.decimals$}")
    } else {
        format!("{value:.*e}", decimals - 2)
    }
}

fn forces_lines(ForceRecord { spec, .. }: &ForceRecord, result: &ForceSummary) -> String {
    let [cd, cl, _] = result.latest.map(|value| format_coefficient(value, 6));
    let scales = if spec.reference.is_some() { "" } else { " (for a length and speed of 1)" };
    let formula = if spec.formula == ForceFormula::Pyfr { ", by PyFR's formula" } else { "" };
    let latest = format!("{}: Cd = {cd}, Cl = {cl}{scales}{formula}", spec.name);
    let statistics = |periods: &Periods| {
        let ([cd, cl, _], [from, to]) = (periods.coefficients, periods.span);
        let amplitude = 0.5 * (cl.extremes.max.value - cl.extremes.min.value);
        let values = [cd.mean, cl.mean, amplitude, result.strouhal().unwrap_or_default()];
        let [cd, cl, amplitude, strouhal] = values.map(|value| format_coefficient(value, 5));
        let means = format!("mean Cd = {cd}, mean Cl = {cl}, Cl amplitude = {amplitude}");
        format!("t = {from:.4} to {to:.4}: St = {strouhal}\n  {means}")
    };
    match &result.regime {
        Regime::Steady => format!("{latest}, steady"),
        Regime::Periodic(periods) => {
            format!("{latest}\n  settled; {} periods, {}", periods.count, statistics(periods))
        }
        Regime::Unsettled(Some(period)) => {
            format!("{latest}\n  not settled; last period, {}", statistics(period))
        }
        Regime::Unsettled(None) => format!("{latest}, not settled"),
    }
}
