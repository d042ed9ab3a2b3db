//! A case with its mesh.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Error;

/// A checked case file, and the path of its mesh.
#[derive(Clone, Debug)]
pub struct Case {
    pub(super) mesh: PathBuf,
    pub(super) settings: solver_io::case::Case,
}

impl Case {
    /// Reads `config`, a TOML case or PyFR's INI. The `mesh`, a `.msh` or `.pyfrm` file, is read
    /// later, by each [`Simulation::new`](super::Simulation::new).
    pub fn load(mesh: impl AsRef<Path>, config: impl AsRef<Path>) -> Result<Self, Error> {
        let settings = solver_io::case::Case::load(config.as_ref(), &[]).map_err(Error::new)?;
        Ok(Self { mesh: mesh.as_ref().to_owned(), settings })
    }

    /// A copy of the case with one key changed or added, as by `--set KEY=VALUE`.
    pub fn with(&self, key: &str, value: impl Display) -> Result<Self, Error> {
        let settings = self.settings.clone().with(format!("{key}={value}")).map_err(Error::new)?;
        Ok(Self { mesh: self.mesh.clone(), settings })
    }
}
