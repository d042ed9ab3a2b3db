//! Writes field files (snapshots, averages and their VTU files), and the `.pyfrm` that they need.

use std::path::{Path, PathBuf};

use solver_core::flow::{Checkpoint, Flow, Quantity};
use solver_core::nodal::Elements;
use solver_core::problem::Precision;
use solver_io::fields::Fields;
use solver_io::mesh::{MeshFile, MeshOptions, read_mesh};
use solver_io::snapshot::{SnapshotMetadata, write_snapshot};
use solver_io::vtu::{VtuOptions, write_vtu};

use super::OutputState;
use crate::failure::Result;
use crate::job::Job;

pub const PYFRS: &str = "pyfrs";
pub const VTU: &str = "vtu";

/// The default is the state of the whole mesh, and nothing more.
#[derive(Default)]
pub struct SnapshotOptions {
    /// The elements to write, if not all.
    pub elements: Option<Vec<u32>>,
    pub gradients: bool,
    pub vtu: bool,
}

/// A snapshot or an average that is ready to be written.
pub struct FieldFile<'a> {
    pub fields: Fields<'a>,
    /// Further sections for the file's `stats` dataset.
    pub stats: String,
    pub precision: Precision,
    pub checkpoint: Option<Checkpoint>,
    /// Whether a VTU file is written too.
    pub vtu: bool,
}

pub struct FieldWriter<'a> {
    job: &'a Job<'a>,
    /// The `.pyfrm` to which the field files refer.
    pub mesh_file: PathBuf,
    is_mesh_written: bool,
}

impl<'a> FieldWriter<'a> {
    /// Unless the run's mesh is a `.pyfrm` that can be used as it is, a converted mesh will be
    /// written into the folder of the file `sibling`.
    pub fn new(job: &'a Job<'a>, sibling: &Path) -> Self {
        let (input, is_usable) = (&job.mesh.mesh.origin().file, job.mesh.is_reusable_pyfrm);
        let mut name = input.file_stem().unwrap_or_default().to_owned();
        let is_pyfrm = input.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("pyfrm"));
        name.push(if is_pyfrm { "-converted.pyfrm" } else { ".pyfrm" });
        let mesh_file = if is_usable { input.clone() } else { sibling.with_file_name(name) };
        Self { job, mesh_file, is_mesh_written: is_usable }
    }

    /// Writes a snapshot. A snapshot of the whole mesh includes a checkpoint, with `stored` in it.
    pub fn write_state(
        &mut self,
        path: &Path,
        options: &SnapshotOptions,
        stored: OutputState,
        flow: &mut Flow,
    ) -> Result<()> {
        let SnapshotOptions { ref elements, gradients, vtu } = *options;
        let elements = elements.as_deref().map_or(Elements::All, Elements::Only);
        let state = flow.read(Quantity::State, elements)?;
        let gradient = gradients.then(|| flow.read(Quantity::Gradient, elements)).transpose()?;
        let checkpoint = match elements {
            Elements::All => Some(Checkpoint { output_state: stored, ..flow.checkpoint()? }),
            Elements::Only(_) => None,
        };
        let (mesh, bases, precision) = (flow.mesh(), flow.bases(), flow.problem().precision);
        let fields = Fields::state(mesh, bases, elements, flow.time(), &state, gradient.as_ref());
        let file = FieldFile { fields, stats: String::new(), precision, checkpoint, vtu };
        self.write(path, &file, flow)
    }

    /// The `.pyfrs` is written last, so that a restart from it finds the mesh and the VTU file.
    pub fn write(&mut self, path: &Path, file: &FieldFile, flow: &Flow) -> Result<()> {
        self.ensure_mesh_file()?;
        if file.vtu {
            write_vtu(&path.with_extension(VTU), &file.fields, &VtuOptions::default())?;
        }
        let (steps, seconds) = (flow.steps(), self.job.options.launched.elapsed().as_secs_f64());
        let counts = format!("wall-time = {seconds:?}\nnsteps = {steps}\nnacptsteps = {steps}\n");
        let metadata = SnapshotMetadata {
            mesh_uuid: &self.job.mesh.uuid,
            mesh_path: &self.mesh_file,
            config: &self.job.case.to_pyfr_config(flow.scales()),
            case: &self.job.case.to_stored(),
            stats: &(counts + &file.stats),
            precision: file.precision,
            checkpoint: file.checkpoint.as_ref(),
        };
        Ok(write_snapshot(path, &file.fields, &metadata)?)
    }

    /// An existing `.pyfrm` of the same mesh is left alone, unless earlier snapshots have moved to
    /// `previous-N/`: then the `.pyfrm` moves there too, and a new one is written.
    fn ensure_mesh_file(&mut self) -> Result<()> {
        if self.is_mesh_written {
            return Ok(());
        }
        let Job { mesh, folder, .. } = self.job;
        let names = |file: &MeshFile| file.mesh.boundaries().join("\n").to_lowercase();
        let is_same = read_mesh(&self.mesh_file, &MeshOptions::default())
            .is_ok_and(|existing| existing.uuid == mesh.uuid && names(&existing) == names(mesh));
        if !is_same || folder.has_backups() {
            folder.reserve(&self.mesh_file)?;
            mesh.write_pyfrm(&self.mesh_file)?;
        }
        self.is_mesh_written = true;
        Ok(())
    }
}
