//! What a run came to: `summary.json`, and a few lines for the terminal.

use std::time::Duration;

use serde_json::{Map, Value, json};
use solver_core::error::BackendError;
use solver_core::flow::Flow;
use solver_core::observe::{ErrorMeter, Extremes, FlowMeter, Periods, Regime};
use solver_io::case::{ForceFormula, SUMMARY_FILE};

use super::folder::write_whole;
use super::forces::{COLUMNS, ForceRecord, ForceSummary};
use super::{Folder, NAMES, boundary_names};
use crate::console;
use crate::failure::{Failure, Status};
use crate::library::{Ending, RunCounters, Simulation};
use crate::run::Job;

/// It rises when a key changes its meaning or goes, and not when one is added.
const FORMAT_VERSION: u32 = 1;

/// A run that has ended.
pub struct Summary<'a> {
    pub job: &'a Job<'a>,
    pub folder: &'a Folder,
    pub outcome: &'a Result<Ending, Failure>,
    pub setup: Duration,
    pub stepping: Duration,
}

impl Summary<'_> {
    /// Writes the file, and prints the closing lines.
    pub fn write(&self, simulation: &mut Simulation) -> Result<(), Failure> {
        let (Self { job, folder, outcome, .. }, file) = (self, self.folder.path(SUMMARY_FILE));
        let warnings = folder.warnings_after(simulation.warnings());
        let Simulation { flow, forces, counters, .. } = simulation;
        let results: Vec<_> = forces.iter().map(|record| (record, record.summary(flow))).collect();
        let entries = results
            .iter()
            .map(|(record, result)| (result.name.clone(), forces_entry(record, result)));

        let mut summary = json!({
            "format_version": FORMAT_VERSION,
            "solver_version": env!("CARGO_PKG_VERSION"),
            "status": self.status(),
            "error": outcome.as_ref().err().map(ToString::to_string),
            "case": job.case.problem.origin.file.to_string_lossy(),
            "mesh": job.mesh.mesh.origin().file.to_string_lossy(),
            "backend": job.backend,
            "device": job.device,
            "steps": flow.steps(),
            "time": flow.time(),
            "residual_evaluations": flow.residual_evaluations(),
            "iterations_per_stage": counters.iterations_per_stage(),
            "retries": counters.retries,
            "unconverged_steps": counters.unconverged.unwrap_or_default().steps,
            "unconverged_residual": counters.unconverged.map(|all| all.residual),
            "setup_seconds": self.setup.as_secs_f64(),
            "stepping_seconds": self.stepping.as_secs_f64(),
            "warnings": warnings,
            "forces": entries.collect::<Map<_, _>>(),
        });
        // After a failure the device may not answer, and that must not cost the summary.
        let measured = if outcome.is_ok() { self.measure(flow, &mut summary) } else { Ok(()) };
        write_whole(&file, format!("{summary:#}\n").as_bytes())?;
        if outcome.is_ok() {
            console::say(self.closing_line(flow, counters));
            let measured = results.iter().filter(|(_, result)| !result.latest[0].is_nan());
            measured.for_each(|(record, result)| console::say(forces_lines(record, result)));
            console::say(format_args!("summary: {}", file.display()));
        }
        Ok(measured?)
    }

    fn status(&self) -> &'static str {
        match self.outcome {
            Ok(Ending::Finished) => "finished",
            Ok(Ending::Stopped) => "stopped",
            Err(Failure { status: Status::Diverged, .. }) => "diverged",
            Err(_) => "failed",
        }
    }

    fn measure(&self, flow: &mut Flow, summary: &mut Value) -> Result<(), BackendError> {
        let rates = FlowMeter::new(flow).rates(flow)?;
        summary["flow_rates"] = boundary_names(flow).into_iter().zip(rates).collect();
        if let Some(wanted) = &self.job.case.outputs.errors {
            let errors = ErrorMeter::new(flow, wanted.exact.clone()).measure(flow)?;
            let known = NAMES.into_iter().zip(errors).filter_map(|(name, own)| Some((name, own?)));
            summary["errors"] =
                known.map(|(name, own)| (name, json!({"l2": own.l2, "max": own.max}))).collect();
        }
        Ok(())
    }

    fn closing_line(&self, flow: &Flow, counters: &RunCounters) -> String {
        let (Self { stepping, setup, .. }, RunCounters { steps, iterations, .. }) =
            (self, counters);
        if flow.problem().is_steady() && flow.finished() {
            return format!(
                "finished: steady at Newton update {iterations}, in {stepping:.2?} after {setup:.2?} of set-up"
            );
        }
        let inner = counters.iterations_per_stage();
        format!(
            "{} at t = {}: {steps} step{} in {stepping:.2?} after {setup:.2?} of set-up{}",
            self.status(),
            flow.time(),
            if *steps == 1 { "" } else { "s" },
            inner.map_or(String::new(), |mean| format!(", {mean:.1} inner iterations a stage")),
        )
    }
}

fn forces_entry(forces: &ForceRecord, result: &ForceSummary) -> Value {
    let (reference, periods) = (result.reference, result.periods());
    let mut entry: Value = COLUMNS.into_iter().zip(*forces.latest()).collect();
    entry["settled"] = json!(!matches!(result.regime, Regime::Unsettled(_)));
    entry["regime"] = json!(result.regime_name());
    entry["periods"] = json!(periods.map_or(0, |own| own.count));
    entry["window"] = json!(periods.map(|own| own.span));
    entry["strouhal"] = json!(result.strouhal());
    for (index, name) in COLUMNS[..3].iter().enumerate() {
        let moments = periods.map(|own| own.coefficients[index]);
        entry[format!("{name}_mean")] = json!(moments.map(|own| own.mean));
        entry[format!("{name}_rms")] = json!(moments.map(|own| own.rms));
        entry[format!("{name}_min")] = json!(moments.map(|own| own.extremes.min.value));
        entry[format!("{name}_max")] = json!(moments.map(|own| own.extremes.max.value));
    }
    let marks = |(name, Extremes { min, max }): (&str, Extremes)| {
        let marks = [
            ("min", min.value),
            ("min_time", min.time),
            ("max", max.value),
            ("max_time", max.time),
        ];
        marks.map(|(mark, value)| (format!("{name}_{mark}"), value))
    };
    let whole_run = forces.history().extremes();
    entry["whole_run"] =
        whole_run.map_or(Value::Null, |all| COLUMNS.into_iter().zip(all).flat_map(marks).collect());
    entry["boundaries"] = json!(forces.wanted.boundaries);
    entry["reference"] = json!({
        "given": forces.wanted.reference.is_some(),
        "length": reference.length,
        "speed": reference.speed,
        "centre": forces.wanted.centre,
    });
    entry
}

/// A coefficient with so many `decimals`, or with an exponent if those would hold too few digits.
pub fn coefficient(value: f64, decimals: usize) -> String {
    if value == 0.0 || value.abs() >= 1e-2 {
        format!("{value:.decimals$}")
    } else {
        format!("{value:.*e}", decimals - 2)
    }
}

fn forces_lines(forces: &ForceRecord, result: &ForceSummary) -> String {
    let [drag, lift, ..] = forces.latest().map(|own| coefficient(own, 6));
    let scales =
        if forces.wanted.reference.is_some() { "" } else { " (for a length and speed of 1)" };
    let formula =
        if forces.wanted.formula == ForceFormula::Pyfr { ", by PyFR's formula" } else { "" };
    let first = format!("{}: Cd = {drag}, Cl = {lift}{scales}{formula}", forces.wanted.name);
    let over = |periods: &Periods| {
        let ([drag, lift, _], [from, to]) = (periods.coefficients, periods.span);
        let amplitude = 0.5 * (lift.extremes.max.value - lift.extremes.min.value);
        let [drag, lift, amplitude, strouhal] =
            [drag.mean, lift.mean, amplitude, result.strouhal().unwrap_or_default()]
                .map(|own| coefficient(own, 5));
        format!(
            "t = {from:.4} to {to:.4}: St = {strouhal}\n  \
             mean Cd = {drag}, mean Cl = {lift}, Cl amplitude = {amplitude}"
        )
    };
    match &result.regime {
        Regime::Steady => format!("{first}, steady"),
        Regime::Periodic(own) => {
            format!("{first}\n  settled; {} periods, {}", own.count, over(own))
        }
        Regime::Unsettled(Some(own)) => {
            format!("{first}\n  not settled; last period, {}", over(own))
        }
        Regime::Unsettled(None) => format!("{first}, not settled"),
    }
}
