//! `solver report`.

use std::path::PathBuf;

use clap::Args;
use solver_io::case::REPORT_FILE;
use solver_report::report::has_pictures;

use crate::console;
use crate::failure::Result;
use crate::output::{ReportData, report};

/// Write report.html again, also for a run that is still running or was killed
#[derive(Args)]
#[command(after_help = "Example:\n  solver report results")]
pub struct Report {
    /// The folder of the run's results
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

impl Report {
    pub fn execute(self) -> Result<()> {
        let (data, file) = (ReportData::read(&self.folder)?, self.folder.join(REPORT_FILE));
        let figures = report::figures(&data, &self.folder);
        if let Err(reason) = &figures {
            let has_pictures = |page: String| has_pictures(&page, &data.contents);
            if std::fs::read_to_string(&file).is_ok_and(has_pictures) {
                let file = file.display();
                console::note(format!("{file} is kept, as its pictures would be lost: {reason}"));
                return Ok(());
            }
            console::warning(format!("the report has no pictures: {reason}"));
        }
        report::write(&file, &data, figures)
    }
}
