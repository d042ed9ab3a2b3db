//! Writes field files (snapshots, averages and their VTU files), and the `.pyfrm` that they need.

use std::path::{Path, PathBuf};

use solver_core::element::{Basis, PerShape};
use solver_core::flow::{Checkpoint, Flow, Quantity};
use solver_core::mesh::Mesh;
use solver_core::nodal::{Elements, Nodal};
use solver_core::problem::{Frame, Precision};
use solver_io::fields::Fields;
use solver_io::mesh::{MeshOptions, read_mesh};
use solver_io::snapshot::{SnapshotMetadata, write_snapshot};
use solver_io::vtu::{VtuOptions, write_pvd, write_vtu};

use super::OutputState;
use super::background::Background;
use super::boundary_edges::edges_of_boundaries;
use crate::failure::Result;
use crate::job::Job;

pub const PYFRS: &str = "pyfrs";
pub const VTU: &str = "vtu";

/// The default is a checkpoint: the state of the whole mesh, with its history.
#[derive(Default)]
pub struct SnapshotOptions {
    /// The elements to write, if not all.
    pub elements: Option<Vec<u32>>,
    pub gradients: bool,
    pub vtu: bool,
    pub index: Option<Index>,
    /// Whether to leave out the time scheme's history, which is several times as large as the state.
    pub omits_history: bool,
}

/// A series' `.pvd` file, with the time and the name of each VTU file.
pub struct Index {
    pub path: PathBuf,
    pub entries: Vec<(f64, PathBuf)>,
}

pub enum Values {
    State { names: Vec<String>, state: Nodal, gradient: Option<Nodal> },
    Averages { names: Vec<String>, values: Nodal },
}

/// A snapshot or an average that is ready to be written.
pub struct FieldFile {
    pub values: Values,
    /// The elements that `values` cover, if not all.
    pub elements: Option<Vec<u32>>,
    pub time: f64,
    /// The frame in which the values are shown, if the mesh moves.
    pub frame: Option<Frame>,
    /// Further sections for the file's `stats` dataset.
    pub stats: String,
    pub precision: Precision,
    pub checkpoint: Option<Checkpoint>,
    /// Whether a VTU file is written too.
    pub vtu: bool,
    /// The index that lists the file, and is written after it.
    pub index: Option<Index>,
}

pub struct FieldWriter<'a> {
    job: &'a Job<'a>,
    /// The `.pyfrm` to which the field files refer.
    pub mesh_file: PathBuf,
    is_mesh_written: bool,
    pub background: Background,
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
        // The CPU backend's threads spin while they wait for each other, so one more stalls them all.
        let background = Background::new(job.backend_name != "cpu");
        Self { job, mesh_file, is_mesh_written: is_usable, background }
    }

    /// Writes a snapshot. A snapshot of the whole mesh includes a checkpoint, with `stored` in it.
    pub fn write_state(
        &mut self,
        path: &Path,
        options: SnapshotOptions,
        stored: OutputState,
        flow: &mut Flow,
    ) -> Result<()> {
        let SnapshotOptions { elements, gradients, vtu, index, omits_history } = options;
        let chosen = elements.as_deref().map_or(Elements::All, Elements::Only);
        let state = flow.read(Quantity::State, chosen)?;
        let gradient = gradients.then(|| flow.read(Quantity::Gradient, chosen)).transpose()?;
        let checkpoint = match chosen {
            Elements::All if omits_history => Some(flow.checkpoint_without_history()?),
            Elements::All => Some(flow.checkpoint()?),
            Elements::Only(_) => None,
        };
        let checkpoint = checkpoint.map(|saved| Checkpoint { output_state: stored, ..saved });
        let file = FieldFile {
            values: Values::State { names: flow.problem().variable_names(), state, gradient },
            time: flow.time(),
            frame: flow.moving_frame(),
            stats: String::new(),
            precision: flow.problem().precision,
            elements,
            checkpoint,
            vtu,
            index,
        };
        self.write(path, file, flow)
    }

    /// The file may be complete only after a wait for [`Self::background`]. The `.pyfrs` is written
    /// after the mesh and the VTU file, so that a restart from it finds them.
    pub fn write(&mut self, path: &Path, file: FieldFile, flow: &Flow) -> Result<()> {
        let (needs_mesh_file, Job { case, mesh, options, .. }) =
            (self.claim_mesh_file()?, self.job);
        let (steps, seconds) = (flow.steps(), options.launched.elapsed().as_secs_f64());
        let counts = format!("wall-time = {seconds:?}\nnsteps = {steps}\nnacptsteps = {steps}\n");
        let (config, case) = (case.to_pyfr_config(flow.scales()), case.to_stored());
        let (path, mesh_path) = (path.to_owned(), self.mesh_file.clone());
        let (mesh, bases, density) = (mesh.clone(), flow.bases().clone(), flow.problem().density);
        self.background.start(move || {
            if needs_mesh_file {
                mesh.write_pyfrm(&mesh_path)?;
            }
            let fields =
                file.fields(&mesh.mesh, &bases).with_density(density).with_frame(file.frame);
            if file.vtu {
                write_vtu(&path.with_extension(VTU), &fields, &VtuOptions::for_fields(&fields))?;
            }
            let metadata = SnapshotMetadata {
                mesh_uuid: &mesh.uuid,
                mesh_path: &mesh_path,
                config: &config,
                case: &case,
                stats: &(counts + &file.stats),
                precision: file.precision,
                checkpoint: file.checkpoint.as_ref(),
            };
            write_snapshot(&path, &fields, &metadata)?;
            Ok(file.index.iter().try_for_each(|index| write_pvd(&index.path, &index.entries))?)
        })
    }

    /// Returns whether the `.pyfrm` is yet to be written. An existing one of the same mesh is left
    /// alone, unless earlier snapshots have moved to `previous-N/`: then the `.pyfrm` moves there too.
    fn claim_mesh_file(&mut self) -> Result<bool> {
        if self.is_mesh_written {
            return Ok(false);
        }
        let Job { mesh, folder, .. } = self.job;
        let is_same = read_mesh(&self.mesh_file, &MeshOptions::default()).is_ok_and(|existing| {
            existing.uuid == mesh.uuid
                && edges_of_boundaries(&existing.mesh) == edges_of_boundaries(&mesh.mesh)
        });
        let is_needed = !is_same || folder.has_backups();
        if is_needed {
            folder.reserve(&self.mesh_file)?;
        }
        self.is_mesh_written = true;
        Ok(is_needed)
    }
}

impl FieldFile {
    fn fields<'a>(&'a self, mesh: &'a Mesh, bases: &'a PerShape<Basis>) -> Fields<'a> {
        let elements = self.elements.as_deref().map_or(Elements::All, Elements::Only);
        match &self.values {
            Values::State { names, state, gradient } => Fields::state(
                mesh,
                bases,
                elements,
                self.time,
                names.clone(),
                (state, gradient.as_ref()),
            ),
            Values::Averages { names, values } => {
                Fields::averages(mesh, bases, elements, self.time, names.clone(), values)
            }
        }
    }
}
