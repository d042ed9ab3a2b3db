//! Reads cases and meshes for the commands, and prints the readers' notes and warnings.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::PossibleValuesParser;
use solver_core::error::{InputError, Origin};
use solver_core::problem::Precision;
use solver_io::case::{Case, DeviceSelector, Format, INNER_METHODS, PRECISIONS, Severity};
use solver_io::mesh::{MeshOptions, read_mesh};
use solver_io::snapshot::Snapshot;

use super::values::{has_extension, one_of, parse_tolerance};
use crate::console;

/// A mesh and a case, or a case alone.
#[derive(Args)]
pub struct CaseFiles {
    /// The mesh: Gmsh's .msh or PyFR's .pyfrm; leave it out for a case with its own geometry
    #[arg(value_name = "MESH")]
    first: PathBuf,
    /// The case: .toml, or PyFR's .ini
    config: Option<PathBuf>,
}

impl CaseFiles {
    pub fn mesh(&self) -> Option<&Path> {
        self.config.as_ref().map(|_| self.first.as_path())
    }

    pub fn load(&self, overrides: &Overrides) -> Result<Case, InputError> {
        match &self.config {
            Some(config) => overrides.load_for_mesh(config, &self.first),
            None => overrides.load_without_mesh(&self.first),
        }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Changes to the case")]
pub struct Overrides {
    /// Set a key of the case file, as section.key=value; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// How each implicit stage is solved: to a tolerance, or by PyFR's pseudo-time steps
    #[arg(long, value_name = "SOLVER", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(INNER_METHODS.iter().map(|&(name, _)| name)))]
    inner: Option<String>,
    /// The tolerance of the inner solver
    #[arg(long, value_name = "TOL", allow_hyphen_values = true, value_parser = parse_tolerance)]
    inner_tol: Option<f64>,
    /// The floating-point precision
    #[arg(long, ignore_case = true, value_parser = one_of(PRECISIONS))]
    precision: Option<Precision>,
    /// TOML that a program gives in place of the case's file.
    #[arg(skip)]
    pub text: Option<String>,
}

impl Overrides {
    /// Adds `changes`, as `--set` would.
    pub fn extend(&mut self, changes: impl IntoIterator<Item = String>) {
        self.set.extend(changes);
    }

    pub fn load(&self, config: &Path) -> Result<Case, InputError> {
        self.apply(match &self.text {
            Some(text) => Case::parse(text, Format::Toml, config, &self.changes())?,
            None => Case::load(config, &self.changes())?,
        })
    }

    /// [`Self::load`], with the `mesh` at hand to tell which spelling of a boundary is wrong.
    pub fn load_for_mesh(&self, config: &Path, mesh: &Path) -> Result<Case, InputError> {
        let mesh = mesh.to_owned();
        let boundaries = move || {
            let file = read_mesh(&mesh, &MeshOptions::default());
            file.map(|file| file.mesh.boundaries().to_vec()).unwrap_or_default()
        };
        let case = match self.text {
            Some(_) => self.load(config)?,
            None => {
                self.apply(Case::load_for_mesh(config, &self.changes(), Box::new(boundaries))?)?
            }
        };
        if case.geometry.is_some() {
            console::note(
                "the given mesh takes the place of `geometry`, so there are no error bars",
            );
        }
        Ok(case)
    }

    /// [`Self::load`], for the only file that a command was given.
    pub fn load_without_mesh(&self, file: &Path) -> Result<Case, InputError> {
        if !has_extension(file, &["toml"]) {
            let remedy = "give a mesh and then a case, or a .toml case that has its own `geometry`";
            return Err(Origin::file(file).refuse("this file is not enough on its own", remedy));
        }
        self.load(file)
    }

    /// The case in a snapshot, without its choice of device, which was for another machine.
    pub fn load_stored(&self, snapshot: &Snapshot) -> Result<Case, InputError> {
        let stored = Case::from_stored(&snapshot.case, &snapshot.origin.file, &self.changes())?;
        let mut case = self.apply(stored)?;
        case.device = DeviceSelector::default();
        Ok(case)
    }

    pub fn is_empty(&self) -> bool {
        self.changes().is_empty() && self.inner_tol.is_none() && self.precision.is_none()
    }

    /// `--set` and `--inner` apply together, because a case may be valid only with both.
    fn changes(&self) -> Vec<String> {
        let inner = self.inner.as_ref().map(|name| format!("inner.method={}", name.to_lowercase()));
        self.set.iter().cloned().chain(inner).collect()
    }

    /// Applies the remaining flags, and prints the remarks about the case.
    fn apply(&self, mut case: Case) -> Result<Case, InputError> {
        if let Some(tolerance) = self.inner_tol {
            case = case.with_inner_tolerance(tolerance)?;
        }
        if let Some(precision) = self.precision {
            case = case.with_precision(precision)?;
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
