//! `solver mesh`.

use std::path::PathBuf;

use clap::Args;
use solver_io::mesh::write_msh;

use super::inputs::Overrides;
use super::values;
use crate::console;
use crate::failure::{Failure, Result};
use crate::run::adapt::Mesher;
use crate::run::describe;

/// Write the first mesh of a case that has its own geometry; `plot` draws it
#[derive(Args)]
#[command(after_help = "Example:\n  solver mesh aerofoil.toml aerofoil.msh")]
pub struct WriteMesh {
    /// The .toml case
    config: PathBuf,
    /// The Gmsh .msh file to write
    output: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
}

impl WriteMesh {
    pub fn execute(self) -> Result<()> {
        if !values::has_extension(&self.output, &["msh"]) {
            let cause = format!("{} does not end in .msh", self.output.display());
            return Err(Failure::usage(cause, "name the case, and then the mesh to write"));
        }
        let case = self.overrides.load_without_mesh(&self.config)?;
        let mesher = Mesher::new(&case)?;
        let (_, mesh) = mesher.first(0)?;
        let file = mesher.check(mesh.clone())?;
        file.warnings.iter().for_each(console::warning);
        write_msh(&self.output, &mesh)?;
        console::say(format!(
            "wrote {}: {}",
            self.output.display(),
            describe::elements(&file.mesh)
        ));
        Ok(())
    }
}
