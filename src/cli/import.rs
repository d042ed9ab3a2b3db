//! `solver import`.

use std::path::PathBuf;

use clap::Args;
use solver_core::mesh::BuildOptions;
use solver_io::mesh::MeshOptions;

use super::values;
use crate::console;
use crate::failure::Result;
use crate::run::describe;

/// Turn a Gmsh mesh into a .pyfrm, which PyFR reads too; `run` takes either
#[derive(Args)]
#[command(after_help = "Example:\n  solver import cylinder.msh cylinder.pyfrm")]
pub struct Import {
    /// The Gmsh file
    inmesh: PathBuf,
    /// The .pyfrm file to write
    outmesh: PathBuf,
    /// An element is made straight if its nodes deviate less than this, relative to its size
    #[arg(short, long, value_name = "TOL", value_parser = values::parse_tolerance)]
    #[arg(default_value_t = BuildOptions::default().linear_tolerance)]
    lintol: f64,
    #[arg(short = 't', long = "type", value_parser = ["gmsh"], hide = true)]
    _type: Option<String>,
}

impl Import {
    pub fn execute(self) -> Result<()> {
        values::refuse_replacing_other_type(&self.outmesh, &["pyfrm"])?;
        let build = BuildOptions { linear_tolerance: self.lintol, ..BuildOptions::default() };
        let file = describe::load_mesh(&self.inmesh, &MeshOptions { build, ..Default::default() })?;
        file.write_pyfrm(&self.outmesh)?;
        let elements = describe::elements(&file.mesh);
        console::say(format!("wrote {}: {elements}", self.outmesh.display()));
        Ok(())
    }
}
