//! A case with its mesh.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Error;

/// A checked case file, and the mesh on which it runs.
#[derive(Clone, Debug)]
pub struct Case {
    pub(super) mesh: PathBuf,
    pub(super) settings: solver_io::case::Case,
}

impl Case {
    /// Reads `config`, a TOML case or PyFR's INI. Each simulation of it reads `mesh`, a `.msh` or
    /// `.pyfrm` file.
    pub fn load(mesh: impl AsRef<Path>, config: impl AsRef<Path>) -> Result<Self, Error> {
        let settings = solver_io::case::Case::load(config.as_ref(), &[]).map_err(Error::new)?;
        Ok(Self { mesh: mesh.as_ref().to_owned(), settings })
    }

    /// This case with one key of its file changed or added, as `--set KEY=VALUE` does it.
    pub fn with(&self, key: &str, value: impl Display) -> Result<Self, Error> {
        let settings = self.settings.clone().with(format!("{key}={value}")).map_err(Error::new)?;
        Ok(Self { mesh: self.mesh.clone(), settings })
    }
}
