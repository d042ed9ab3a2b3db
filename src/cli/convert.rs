//! `solver convert`.

use std::path::PathBuf;

use clap::Args;

use super::inputs::Overrides;
use crate::console;
use crate::failure::Result;

/// Print the TOML case that is equivalent to a PyFR case file
#[derive(Args)]
#[command(after_help = "Example:\n  solver convert case.ini > case.toml")]
pub struct Convert {
    /// The case
    config: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
}

impl Convert {
    pub fn execute(self) -> Result<()> {
        console::result(self.overrides.load(&self.config)?.to_toml())
    }
}
