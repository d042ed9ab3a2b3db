//! Case files: our TOML and PyFR's INI, both read into one validated [`Case`].
//!
//! An INI file is first put into the terms of a TOML file, as a tree of `settings` that remember
//! their lines. Overrides are laid over that tree, and `validate` alone checks it and types it.

mod given;
mod ini;
mod literal;
mod names;
mod outputs;
mod overrides;
mod pattern;
mod settings;
#[cfg(test)]
mod tests;
mod toml;
mod validate;
mod wording;

use std::fmt;
use std::path::{Path, PathBuf};

use solver_core::error::{InputError, Origin};
use solver_core::problem::{Boundary, InnerMethod, Precision, Problem, Scales};

pub use given::Format;
pub use outputs::{
    Averages, Command, Distribution, Errors, Forces, Formula, Integrals, Line, Named, Outputs,
    Points, Probes, PyfrForces, REPORT_FILE, Reference, Residuals, SUMMARY_FILE, Series, Snapshots,
    Table,
};
pub use pattern::Pattern;

use given::Given;
use settings::{Setting, Value};

/// All that a case file says, checked as far as it can be without the mesh.
///
/// The `with_` methods, [`Case::to_stored`] and [`Case::to_toml`] start from the text and its
/// overrides, so they do not see a change made to a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// What is solved.
    pub problem: Problem,
    /// What is recorded.
    pub outputs: Outputs,
    /// The factor on the coordinates of the mesh.
    pub mesh_scale: f64,
    /// Another case's snapshot, whose fields take the place of the initial values.
    pub start_from: Option<StartFrom>,
    /// The device that an INI file asks for.
    pub device: DeviceSelector,
    /// What the user should be told before the run.
    pub remarks: Vec<Remark>,
    given: Given,
    settings: Setting,
}

/// A snapshot from which a fresh run takes its fields, but not its time.
#[derive(Clone, Debug, PartialEq)]
pub struct StartFrom {
    /// Where it is asked for.
    pub origin: Origin,
    /// The `.pyfrs` file.
    pub snapshot: PathBuf,
    /// Its mesh, if that is not the one that it names, or else the run's own.
    pub mesh: Option<PathBuf>,
}

/// The keys of `[backend-opencl]`, `[backend-cuda]` and `[backend-hip]` that choose a device.
/// Each is a number or a name; `local-rank` and `all` count as no wish.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceSelector {
    /// OpenCL's `platform-id`.
    pub platform: Option<String>,
    /// OpenCL's `device-type`: `cpu`, `gpu` or `accelerator`.
    pub kind: Option<String>,
    /// OpenCL's `device-id`, within the platform and the kind.
    pub device: Option<String>,
    /// CUDA's `device-id`.
    pub cuda_device: Option<String>,
    /// HIP's `device-id`.
    pub hip_device: Option<String>,
}

/// Something about a case that does not stop the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// How much it matters.
    pub severity: Severity,
    /// The place that it is about.
    pub origin: Origin,
    /// What it says.
    pub text: String,
}

/// How much a remark matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// A setting is honoured in another way, or has no bearing here.
    Note,
    /// A setting is skipped, or is probably a mistake.
    Warning,
}

impl Remark {
    fn note(origin: &Origin, text: String) -> Self {
        Self { severity: Severity::Note, origin: origin.clone(), text }
    }

    fn warning(origin: &Origin, text: String) -> Self {
        Self { severity: Severity::Warning, origin: origin.clone(), text }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.text)
    }
}

impl Case {
    /// Reads a file: TOML if its name ends in `.toml`, else INI. Each override is `key=value`.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self, InputError> {
        validate::case(Given::load(path)?.with_overrides(overrides))
    }

    /// Reads `text`, which errors attribute to `file`.
    pub fn parse(
        text: &str,
        format: Format,
        file: &Path,
        overrides: &[String],
    ) -> Result<Self, InputError> {
        validate::case(Given::new(text, format, file).with_overrides(overrides))
    }

    /// Reads the case in `snapshot`: what [`Case::to_stored`] gave, or else PyFR's `config`.
    pub fn from_stored(
        stored: &str,
        snapshot: &Path,
        overrides: &[String],
    ) -> Result<Self, InputError> {
        validate::case(Given::from_stored(stored, snapshot)?.with_overrides(overrides))
    }

    /// The same case under another inner solver.
    pub fn with_inner_method(self, method: InnerMethod) -> Result<Self, InputError> {
        self.with(format!("inner.method={}", names::of(names::METHODS, method)))
    }

    /// The same case with another tolerance for the inner solver that it runs.
    pub fn with_inner_tolerance(self, tolerance: f64) -> Result<Self, InputError> {
        let table = match self.problem.inner.method {
            InnerMethod::Converged => "inner",
            InnerMethod::PseudoTime => "pseudo-time",
        };
        self.with(format!("{table}.tolerance={}", toml::inline(&Value::Number(tolerance))))
    }

    /// The same case in other arithmetic.
    pub fn with_precision(self, precision: Precision) -> Result<Self, InputError> {
        self.with(format!("backend.precision={}", names::of(names::PRECISIONS, precision)))
    }

    /// The same case at another polynomial order.
    pub fn with_order(self, order: usize) -> Result<Self, InputError> {
        self.with(format!("space.order={order}"))
    }

    /// The same case, writing a snapshot of the whole mesh at its end.
    pub fn with_final_fields(self) -> Result<Self, InputError> {
        let has_them = self.outputs.snapshots.iter().any(|fields| fields.series.region.is_none());
        if has_them { Ok(self) } else { self.with("output.fields=true".into()) }
    }

    /// The same case with one more override, `key=value`.
    pub fn with(self, change: String) -> Result<Self, InputError> {
        validate::case(self.given.with_overrides(&[change]))
    }

    /// The first thing that makes `other` another flow, whatever either's steps and outputs are.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let (own, theirs) = (&self.problem, &other.problem);
        let same = |a: &Boundary, b: &Boundary| {
            (&a.name, a.condition, &a.values) == (&b.name, b.condition, &b.values)
        };
        let boundaries =
            own.boundaries.iter().all(|a| theirs.boundaries.iter().any(|b| same(a, b)));
        let snapshot = |case: &Self| case.start_from.as_ref().map(|own| own.snapshot.clone());
        let parts = [
            ("mesh.scale", self.mesh_scale == other.mesh_scale),
            (
                "fluid",
                (own.viscosity, own.compressibility) == (theirs.viscosity, theirs.compressibility),
            ),
            ("discretisation in space", own.space == theirs.space && own.filter == theirs.filter),
            ("boundary conditions", boundaries),
            ("source", own.source == theirs.source),
            ("initial state", own.initial.values == theirs.initial.values),
            ("initial snapshot", snapshot(self) == snapshot(other)),
        ];
        parts.into_iter().find(|(_, same)| !same).map(|(name, _)| name)
    }

    /// The case as given, overrides included, for a snapshot to hold.
    pub fn to_stored(&self) -> String {
        self.given.to_stored()
    }

    /// The nearest INI file that PyFR 3.1 can export and restart with, for a snapshot to hold.
    pub fn to_pyfr_config(&self, scales: &Scales) -> String {
        ini::write(&self.problem, &self.outputs, scales)
    }

    /// The equivalent TOML file.
    pub fn to_toml(&self) -> String {
        toml::write(&self.settings)
    }
}
