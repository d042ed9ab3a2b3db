//! The tables that are written once, from the final state: along walls, and along lines.

use std::path::PathBuf;

use solver_core::flow::Flow;
use solver_io::case::ForceFormula;
use solver_io::table::csv_bytes;

use super::forces::force_meter;
use super::samples::{PointFinder, PointSampler};
use super::walls::{self, WallMeter};
use crate::failure::Result;
use crate::folder::{Folder, write_atomically};
use crate::job::Job;

pub struct FinalTable {
    pub file: PathBuf,
    source: Source,
}

enum Source {
    Walls(WallMeter),
    Line { sampler: PointSampler, start: [f64; 2] },
}

/// Sets up all the final tables of a case without touching any file. Nusselt numbers have this `length`.
pub fn set_up(
    job: &Job,
    flow: &Flow,
    length: f64,
    finder: &PointFinder,
) -> Result<Vec<FinalTable>> {
    let speed = job
        .case
        .described_scales(job.case.passage(flow.mesh()).as_ref(), [flow.scales().speed, length])
        .speed;
    let walls = job.case.outputs.distributions.iter().map(|spec| {
        let meter = force_meter(flow, &spec.boundaries, &spec.origin, ForceFormula::CommonFlux)?;
        let source = Source::Walls(WallMeter {
            meter,
            speed: spec.speed.unwrap_or(speed),
            pressure: spec.pressure,
            length,
        });
        Ok(FinalTable { file: job.folder.path(&spec.file), source })
    });
    let lines = job.case.outputs.lines.iter().map(|spec| {
        let sampler = PointSampler::new(flow, finder.line(spec)?, spec.gradients);
        let (file, [start, _]) = (job.folder.path(&spec.file), spec.ends);
        Ok(FinalTable { file, source: Source::Line { sampler, start } })
    });
    walls.chain(lines).collect()
}

impl FinalTable {
    pub fn write(&self, flow: &mut Flow, folder: &Folder) -> Result<()> {
        let bytes = match &self.source {
            Source::Walls(meter) => csv_bytes(&walls::columns(flow.problem()), &meter.rows(flow)?),
            Source::Line { sampler, start: [x0, y0] } => {
                let rows = sampler.rows(flow, |[x, y]| (x - x0).hypot(y - y0), false)?;
                csv_bytes(&sampler.columns("s"), &rows)
            }
        };
        folder.reserve(&self.file)?;
        write_atomically(&self.file, &bytes)
    }
}
