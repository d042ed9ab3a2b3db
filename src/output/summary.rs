//! What a run came to: `summary.json`, and a few lines for the terminal.

use serde_json::{Map, Value, json};
use solver_core::error::BackendError;
use solver_core::flow::Flow;
use solver_core::observe::{ErrorMeter, Extremes, FlowMeter, Periods, Regime};
use solver_core::problem::Stepping;
use solver_io::case::{Formula, SUMMARY_FILE};

use super::folder::write_whole;
use super::forces::{COLUMNS, ForceRecord};
use super::{Recorder, Tally, VARIABLES, boundary_names, warnings};
use crate::job::{Ending, Job, RunError};

/// It rises when a key changes its meaning or goes, and not when one is added.
const FORMAT_VERSION: u32 = 1;

/// A run that has ended.
pub struct Summary<'a> {
    pub job: &'a Job,
    pub recorder: &'a Recorder<'a>,
    pub tally: &'a Tally,
    pub outcome: &'a Result<Ending, RunError>,
}

impl Summary<'_> {
    /// Writes the file, and says what matters most.
    pub fn report(&self, flow: &mut Flow) -> Result<(), RunError> {
        let Self { job, recorder, tally, outcome } = self;
        let regimes: Vec<Regime> = recorder.forces.iter().map(|own| own.regime(flow)).collect();
        let forces = || recorder.forces.iter().zip(&regimes);
        let entries =
            forces().map(|(own, regime)| (own.wanted.name.clone(), forces_entry(own, regime)));

        let mut summary = json!({
            "format_version": FORMAT_VERSION,
            "solver_version": env!("CARGO_PKG_VERSION"),
            "status": self.status(),
            "error": outcome.as_ref().err().map(ToString::to_string),
            "case": job.case.problem.origin.file.to_string_lossy(),
            "mesh": job.mesh.mesh.origin().file.to_string_lossy(),
            "backend": job.hardware.backend,
            "device": job.hardware.device,
            "steps": flow.steps(),
            "time": flow.time(),
            "residual_evaluations": flow.residual_evaluations(),
            "iterations_per_stage": tally.iterations_per_stage(),
            "retries": tally.retries,
            "unconverged_steps": recorder.unconverged.map_or(0, |(steps, _)| steps),
            "unconverged_residual": recorder.unconverged.map(|(_, residual)| residual),
            "setup_seconds": tally.setup.as_secs_f64(),
            "stepping_seconds": tally.stepping.as_secs_f64(),
            "warnings": warnings(job, recorder.folder.console),
            "forces": entries.collect::<Map<_, _>>(),
        });
        // After a failure the device may not answer, and that must not cost the summary.
        let measured = if outcome.is_ok() { self.measure(flow, &mut summary) } else { Ok(()) };
        write_whole(&recorder.folder.path(SUMMARY_FILE), format!("{summary:#}\n").as_bytes())?;
        if outcome.is_ok() {
            let console = recorder.folder.console;
            console.say(self.closing_line(flow));
            let measured = forces().filter(|(own, _)| !own.latest()[0].is_nan());
            measured.for_each(|(own, regime)| console.say(forces_lines(own, regime)));
            console.say(format_args!("summary: {}", recorder.folder.path(SUMMARY_FILE).display()));
        }
        Ok(measured?)
    }

    fn status(&self) -> &'static str {
        match self.outcome {
            Ok(Ending::Finished) => "finished",
            Ok(Ending::Stopped) => "stopped",
            Err(RunError::Diverged(_)) => "diverged",
            Err(_) => "failed",
        }
    }

    fn measure(&self, flow: &mut Flow, summary: &mut Value) -> Result<(), BackendError> {
        let rates = FlowMeter::new(flow).rates(flow)?;
        summary["flow_rates"] = boundary_names(flow).into_iter().zip(rates).collect();
        if let Some(wanted) = &self.job.case.outputs.errors {
            let errors = ErrorMeter::new(flow, wanted.exact.clone()).measure(flow)?;
            let known =
                VARIABLES.into_iter().zip(errors).filter_map(|(name, own)| Some((name, own?)));
            summary["errors"] =
                known.map(|(name, own)| (name, json!({"l2": own.l2, "max": own.max}))).collect();
        }
        Ok(())
    }

    fn closing_line(&self, flow: &Flow) -> String {
        let Tally { steps, stepping, setup, iterations, .. } = self.tally;
        if flow.problem().time.stepping == Stepping::Steady && flow.finished() {
            return format!(
                "finished: steady at Newton update {iterations}, in {stepping:.2?} after {setup:.2?} of set-up"
            );
        }
        let inner = self.tally.iterations_per_stage();
        format!(
            "{} at t = {}: {steps} step{} in {stepping:.2?} after {setup:.2?} of set-up{}",
            self.status(),
            flow.time(),
            if *steps == 1 { "" } else { "s" },
            inner.map_or(String::new(), |mean| format!(", {mean:.1} inner iterations a stage")),
        )
    }
}

fn periods(regime: &Regime) -> Option<&Periods> {
    match regime {
        Regime::Periodic(periods) | Regime::Unsettled(Some(periods)) => Some(periods),
        Regime::Steady | Regime::Unsettled(None) => None,
    }
}

fn strouhal(forces: &ForceRecord, periods: &Periods) -> f64 {
    periods.frequency() * forces.reference().length / forces.reference().speed
}

fn forces_entry(forces: &ForceRecord, regime: &Regime) -> Value {
    let (reference, periods) = (forces.reference(), periods(regime));
    let mut entry: Value = COLUMNS.into_iter().zip(*forces.latest()).collect();
    entry["settled"] = json!(!matches!(regime, Regime::Unsettled(_)));
    entry["regime"] = json!(match regime {
        Regime::Steady => "steady",
        Regime::Periodic(_) => "periodic",
        Regime::Unsettled(_) => "unsettled",
    });
    entry["periods"] = json!(periods.map_or(0, |own| own.count));
    entry["window"] = json!(periods.map(|own| own.span));
    entry["strouhal"] = json!(periods.map(|own| strouhal(forces, own)));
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

fn forces_lines(forces: &ForceRecord, regime: &Regime) -> String {
    let [drag, lift, ..] = forces.latest().map(|own| coefficient(own, 6));
    let scales =
        if forces.wanted.reference.is_some() { "" } else { " (for a length and speed of 1)" };
    let formula = if forces.wanted.formula == Formula::Pyfr { ", by PyFR's formula" } else { "" };
    let first = format!("{}: Cd = {drag}, Cl = {lift}{scales}{formula}", forces.wanted.name);
    let over = |periods: &Periods| {
        let ([drag, lift, _], [from, to]) = (periods.coefficients, periods.span);
        let amplitude = 0.5 * (lift.extremes.max.value - lift.extremes.min.value);
        let [drag, lift, amplitude, strouhal] =
            [drag.mean, lift.mean, amplitude, strouhal(forces, periods)]
                .map(|own| coefficient(own, 5));
        format!(
            "t = {from:.4} to {to:.4}: St = {strouhal}\n  \
             mean Cd = {drag}, mean Cl = {lift}, Cl amplitude = {amplitude}"
        )
    };
    match regime {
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
