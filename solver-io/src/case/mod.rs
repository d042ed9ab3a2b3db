//! Case files: our TOML and PyFR's INI, both read into one validated [`Case`].
//!
//! Either format is parsed into a tree of `settings`, with TOML's keys and source line numbers.
//! Overrides are merged into the tree, and then `validate` checks it and builds the typed case.

mod accuracy;
mod difference;
mod fit;
mod geometry;
mod ini;
mod input;
mod literal;
mod messages;
pub(crate) mod names;
mod outputs;
mod passage;
pub(crate) mod pattern;
mod settings;
mod stream;
#[cfg(test)]
mod tests;
mod toml;
mod validate;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use solver_core::curve::Curve;
use solver_core::error::Origin;
use solver_core::expression::Constants;
use solver_core::problem::{Boundary, InnerMethod, Precision, Problem, Scales};

pub use accuracy::{COEFFICIENTS, Gauge, Measure, Number, OfScalar, ScalarName, Statistic};
pub use geometry::{Domain, Figure, Geometry, Part};
pub use input::Format;
pub use names::{INNER_METHODS, LINEAR_SOLVERS, PRECISIONS, of as name_of};
pub use outputs::{
    Averages, Command, Distribution, Errors, ForceFormula, Forces, Integrals, Line,
    NamedExpression, Outputs, Points, Probes, PyfrForces, REPORT_FILE, Reference, Residuals,
    SUMMARY_FILE, Series, Snapshots, Table,
};
pub use passage::Passage;
pub use pattern::Pattern;
pub use validate::normalised;

use input::CaseInput;
use settings::{Result, Setting, Value};

/// The contents of a case file, validated as far as it can be without the mesh.
///
/// The `with` methods, [`Case::to_stored`] and [`Case::to_toml`] start from the file's text and the
/// overrides, so they ignore changes made directly to the public fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The flow problem and its discretisation.
    pub problem: Problem,
    /// The outputs to write.
    pub outputs: Outputs,
    /// The outlines, from which a run makes its own meshes.
    pub geometry: Option<Geometry>,
    /// The numbers under `accuracy`, each with its absolute tolerance.
    pub accuracy: Vec<(Number, f64)>,
    /// The scale factor for the mesh coordinates.
    pub mesh_scale: f64,
    /// Another case's snapshot, whose fields take the place of the initial values.
    pub start_from: Option<StartFrom>,
    /// Whether a run in time starts from the steady flow, and then the greatest speed of the leading
    /// mode that is added to it, over the flow's speed.
    pub steady_start: Option<f64>,
    /// Whether a steady run tests its flow's stability, where the case says.
    pub verdict: Option<bool>,
    /// The device that an INI file asks for.
    pub device: DeviceSelector,
    /// Notes and warnings to print before the run.
    pub remarks: Vec<Remark>,
    /// Whether it is an INI case, or was converted from one.
    is_from_pyfr: bool,
    constants: Constants,
    tables: Vec<Arc<Curve>>,
    input: CaseInput,
    settings: Setting,
}

/// A snapshot from which a fresh run takes its fields, but not its time.
#[derive(Clone, Debug, PartialEq)]
pub struct StartFrom {
    /// The place in the case that names the snapshot.
    pub origin: Origin,
    /// The `.pyfrs` file.
    pub snapshot: PathBuf,
    /// The snapshot's mesh. The default is the mesh that the snapshot names, or else the run's.
    pub mesh: Option<PathBuf>,
}

/// The keys of `[backend-opencl]`, `[backend-cuda]` and `[backend-hip]` that choose a device.
/// Each is a number or a name; `local-rank` and `all` leave the choice open.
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

/// A note or warning about a case, which does not stop the run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {text}")]
pub struct Remark {
    /// Whether it is a note or a warning.
    pub severity: Severity,
    /// The place in the case that the remark is about.
    pub origin: Origin,
    /// The message.
    pub text: String,
}

/// The severity of a remark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// A setting is applied in a different form, or is one that only PyFR needs.
    Note,
    /// A setting is skipped, has no effect, or is probably a mistake.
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

impl Case {
    /// Reads a file: TOML if its name ends in `.toml`, else INI. Each override is `key=value`.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self> {
        validate::build_case(CaseInput::load(path)?, overrides)
    }

    /// [`Case::load`], for a known mesh. `mesh_boundaries` is called only if the case spells a
    /// boundary in two ways, so that the error names the wrong one.
    pub fn load_for_mesh(
        path: &Path,
        overrides: &[String],
        mesh_boundaries: Box<dyn Fn() -> Vec<String>>,
    ) -> Result<Self> {
        let context =
            settings::Context { mesh_boundaries: Some(mesh_boundaries), ..Default::default() };
        validate::build_case_in(context, CaseInput::load(path)?, overrides)
    }

    /// Reads `text`, which errors attribute to `file`.
    pub fn parse(text: &str, format: Format, file: &Path, overrides: &[String]) -> Result<Self> {
        validate::build_case(CaseInput::new(text, format, file), overrides)
    }

    /// Reads the case stored in `snapshot`: the text of [`Case::to_stored`], or PyFR's `config`.
    pub fn from_stored(stored: &str, snapshot: &Path, overrides: &[String]) -> Result<Self> {
        validate::build_case(CaseInput::from_stored(stored, snapshot)?, overrides)
    }

    /// The stored case with the environment variables that it had when it wrote `snapshot`.
    pub fn as_it_ran(stored: &str, snapshot: &Path) -> Result<Self> {
        let mut input = CaseInput::from_stored(stored, snapshot)?;
        input.keeps_environment = true;
        validate::build_case(input, &[])
    }

    /// The same case at another polynomial order.
    pub fn with_order(self, order: u8) -> Result<Self> {
        self.with(format!("space.order={order}"))
    }

    /// The same case with another tolerance for its chosen inner solver.
    pub fn with_inner_tolerance(self, tolerance: f64) -> Result<Self> {
        let table = match self.problem.inner.method {
            InnerMethod::Converged => "inner",
            InnerMethod::PseudoTime => "pseudo-time",
        };
        self.with(format!("{table}.tolerance={}", toml::format_value(&Value::Number(tolerance))))
    }

    /// The same case in another floating-point precision.
    pub fn with_precision(self, precision: Precision) -> Result<Self> {
        self.with(format!("backend.precision={}", names::of(names::PRECISIONS, precision)))
    }

    /// The same case, writing a snapshot of the whole mesh at its end.
    pub fn with_final_fields(self) -> Result<Self> {
        let is_written = self.outputs.snapshots.iter().any(|fields| fields.series.region.is_none());
        if is_written { Ok(self) } else { self.with("output.fields=true".into()) }
    }

    /// The same case with one more override, `key=value`.
    pub fn with(self, change: String) -> Result<Self> {
        self.with_all(&[change])
    }

    /// The same case with overrides that may be valid only together.
    pub fn with_all(self, changes: &[String]) -> Result<Self> {
        validate::build_case(self.input, changes)
    }

    /// The number that the case gives at `key`, which is spelt as in an override.
    pub fn number(&self, key: &str) -> Result<f64> {
        validate::number_at(self, key)
    }

    /// Gives one of the values that a `boundary` prescribes a new formula. `key` and `value` are spelt as in
    /// an override, but the rest of the case is not read again.
    pub fn change_boundary(&self, boundary: &mut Boundary, key: &str, value: &str) -> Result<()> {
        validate::change_boundary(self, boundary, key, value)
    }

    /// The case as given, overrides included, to store in a snapshot.
    pub fn to_stored(&self) -> String {
        self.input.to_stored()
    }

    /// The closest INI equivalent, with which PyFR 3.1 can export and restart, for snapshots.
    pub fn to_pyfr_config(&self, scales: &Scales) -> String {
        ini::write(&self.problem, &self.outputs, scales)
    }

    /// The equivalent TOML file.
    pub fn to_toml(&self) -> String {
        toml::write(&self.settings)
    }
}
