//! Reads cases and meshes for the commands, and passes on what their readers have to say.

use std::path::Path;

use clap::{Args, ValueEnum};
use solver_core::error::InputError;
use solver_core::problem::{InnerMethod, Precision};
use solver_io::case::{Case, DeviceSelector, Severity};
use solver_io::mesh::{MeshFile, MeshOptions, read_mesh};
use solver_io::snapshot::Snapshot;

use super::values;
use crate::console;

#[derive(Args)]
#[command(next_help_heading = "Changes to the case")]
pub struct Overrides {
    /// Set a key of the case file, as section.key=value; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// How each implicit stage is solved: to a tolerance, or by PyFR's pseudo-time steps
    #[arg(long, value_name = "SOLVER", ignore_case = true)]
    inner: Option<Inner>,
    /// The tolerance of the inner solver
    #[arg(long, value_name = "TOL", allow_hyphen_values = true, value_parser = values::tolerance)]
    inner_tol: Option<f64>,
    /// The arithmetic
    #[arg(long, ignore_case = true)]
    precision: Option<Width>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Inner {
    Converged,
    PseudoTime,
}

/// A [`Precision`] on the command line.
#[derive(Clone, Copy, ValueEnum)]
pub enum Width {
    Single,
    Double,
}

impl From<Width> for Precision {
    fn from(width: Width) -> Self {
        match width {
            Width::Single => Self::Single,
            Width::Double => Self::Double,
        }
    }
}

impl Overrides {
    /// The case in a file.
    pub fn load(&self, config: &Path) -> Result<Case, InputError> {
        self.complete(Case::load(config, &self.set)?)
    }

    /// The case in a snapshot, less its device: that was one of the machine that wrote it.
    pub fn load_stored(&self, snapshot: &Snapshot) -> Result<Case, InputError> {
        let stored = Case::from_stored(&snapshot.case, &snapshot.origin.file, &self.set)?;
        let mut case = self.complete(stored)?;
        case.device = DeviceSelector::default();
        Ok(case)
    }

    fn complete(&self, mut case: Case) -> Result<Case, InputError> {
        if let Some(inner) = self.inner {
            case = case.with_inner_method(match inner {
                Inner::Converged => InnerMethod::Converged,
                Inner::PseudoTime => InnerMethod::PseudoTime,
            })?;
        }
        if let Some(tolerance) = self.inner_tol {
            case = case.with_inner_tolerance(tolerance)?;
        }
        if let Some(width) = self.precision {
            case = case.with_precision(width.into())?;
        }
        for remark in &case.remarks {
            match remark.severity {
                Severity::Note => console::note(remark),
                Severity::Warning => console::warning(remark),
            }
        }
        Ok(case)
    }
}

/// Reads a mesh that has no case, and prints its warnings.
pub fn mesh(path: &Path, options: &MeshOptions) -> Result<MeshFile, InputError> {
    read_mesh(path, options).inspect(|file| file.warnings.iter().for_each(console::warning))
}
