//! Field files, and the `.pyfrm` to which they belong.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use solver_core::flow::{Checkpoint, Flow, Quantity};
use solver_core::nodal::{Elements, Nodal};
use solver_core::observe::Average;
use solver_core::problem::Precision;
use solver_io::case::Averages;
use solver_io::fields::Fields;
use solver_io::mesh::{MeshFile, MeshOptions, read_mesh};
use solver_io::snapshot::{SnapshotMetadata, write_snapshot};
use solver_io::vtu::{VtuOptions, write_vtu};

use super::OutputState;
use super::folder::Folder;
use crate::failure::Failure;
use crate::run::Job;

/// The extension of a snapshot.
pub const SNAPSHOT: &str = "pyfrs";
/// The extension of the file for ParaView beside it.
pub const VTU: &str = "vtu";

/// How a snapshot departs from the plain state of the whole mesh.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    /// The elements that it holds, if not all.
    pub elements: Option<Vec<u32>>,
    /// Whether it holds the gradients too.
    pub gradients: bool,
    /// Whether a VTU file goes beside it.
    pub vtu: bool,
}

/// Writes the field files of a job.
pub struct Archive<'a> {
    job: &'a Job<'a>,
    mesh_file: PathBuf,
    has_mesh: bool,
}

impl<'a> Archive<'a> {
    /// Unless the mesh came from a `.pyfrm` that will do, one goes `beside` this file.
    pub fn new(job: &'a Job<'a>, beside: &Path) -> Self {
        let given = &job.mesh.mesh.origin().file;
        let mut name = given.file_stem().unwrap_or_default().to_owned();
        let would_replace_it =
            given.extension().is_some_and(|own| own.eq_ignore_ascii_case("pyfrm"));
        name.push(if would_replace_it { "-converted.pyfrm" } else { ".pyfrm" });
        let has_mesh = job.mesh.is_current_pyfrm;
        Self {
            job,
            mesh_file: if has_mesh { given.clone() } else { beside.with_file_name(name) },
            has_mesh,
        }
    }

    /// The `.pyfrm` of the files.
    pub fn mesh_file(&self) -> &Path {
        &self.mesh_file
    }

    /// Writes a snapshot of the flow. One of the whole mesh can be resumed from, with `stored`.
    pub fn write_state(
        &mut self,
        file: &Path,
        extras: &Extras,
        stored: OutputState,
        flow: &mut Flow,
        folder: &Folder,
    ) -> Result<(), Failure> {
        let elements = extras.elements.as_deref().map_or(Elements::All, Elements::Only);
        let state = flow.read(Quantity::State, elements)?;
        let gradient =
            extras.gradients.then(|| flow.read(Quantity::Gradient, elements)).transpose()?;
        let checkpoint = match elements {
            Elements::All => Some(Checkpoint { lists: stored, ..flow.checkpoint()? }),
            Elements::Only(_) => None,
        };
        let fields = Fields::state(
            flow.mesh(),
            flow.bases(),
            elements,
            flow.time(),
            &state,
            gradient.as_ref(),
        );
        let contents = Contents {
            fields,
            stats: String::new(),
            precision: flow.problem().precision,
            checkpoint,
            vtu: extras.vtu,
        };
        self.write(file, &contents, flow, folder)
    }

    /// Writes an average with the fields and the statistics that PyFR's have.
    pub fn write_average(
        &mut self,
        file: &Path,
        wanted: &Averages,
        elements: Option<&[u32]>,
        average: &Average,
        flow: &Flow,
        folder: &Folder,
    ) -> Result<(), Failure> {
        let named = |mean: &str, function: &str| -> Vec<String> {
            let means = wanted.means.iter().map(|own| format!("{mean}{}", own.name));
            means
                .chain(wanted.functions.iter().map(|own| format!("{function}{}", own.name)))
                .collect()
        };
        let (mut names, mut parts) = (named("avg-", "fun-avg-"), vec![&average.values]);
        if wanted.deviations {
            names.extend(named("std-", "std-fun-avg-"));
            parts.push(&average.deviations);
        }
        let ([from, to], section) = (average.span, wanted.pyfr_section());
        let mut stats =
            format!("\n[tavg]\ncfg-section = {section}\nrange = [({from:?}, {to:?})]\n");
        for (index, name) in named("", "fun-").iter().enumerate() {
            let all =
                average.deviations.values().iter().skip(index).step_by(average.deviations.width());
            let (most, mean) = (
                all.clone().fold(0.0, |a, &b| b.max(a)),
                all.clone().sum::<f64>() / all.len() as f64,
            );
            writeln!(stats, "max-std-{name} = {most:?}\navg-std-{name} = {mean:?}")
                .expect("a string takes any text");
        }
        let (elements, values) =
            (elements.map_or(Elements::All, Elements::Only), side_by_side(&parts));
        let fields = Fields::averages(flow.mesh(), flow.bases(), elements, to, names, &values);
        let (precision, vtu) = (wanted.precision, wanted.series.vtu);
        self.write(
            file,
            &Contents { fields, stats, precision, checkpoint: None, vtu },
            flow,
            folder,
        )
    }

    /// The snapshot comes last, so that whoever restarts from it finds the other files.
    fn write(
        &mut self,
        file: &Path,
        contents: &Contents,
        flow: &Flow,
        folder: &Folder,
    ) -> Result<(), Failure> {
        self.provide_mesh(folder)?;
        if contents.vtu {
            write_vtu(&file.with_extension(VTU), &contents.fields, &VtuOptions::default())?;
        }
        let (steps, seconds) = (flow.steps(), self.job.options.launched.elapsed().as_secs_f64());
        let record = SnapshotMetadata {
            mesh_uuid: &self.job.mesh.uuid,
            mesh_path: &self.mesh_file,
            config: &self.job.case.to_pyfr_config(flow.scales()),
            case: &self.job.case.to_stored(),
            stats: &format!(
                "wall-time = {seconds:?}\nnsteps = {steps}\nnacptsteps = {steps}\n{}",
                contents.stats
            ),
            precision: contents.precision,
            checkpoint: contents.checkpoint.as_ref(),
        };
        Ok(write_snapshot(file, &contents.fields, &record)?)
    }

    /// A `.pyfrm` of the same mesh stays, unless earlier snapshots have moved and need it too.
    fn provide_mesh(&mut self, folder: &Folder) -> Result<(), Failure> {
        if self.has_mesh {
            return Ok(());
        }
        let found = read_mesh(&self.mesh_file, &MeshOptions::default());
        let names = |file: &MeshFile| file.mesh.boundaries().join("\n").to_lowercase();
        let own = &self.job.mesh;
        let is_same =
            found.is_ok_and(|found| found.uuid == own.uuid && names(&found) == names(own));
        if !is_same || folder.has_kept_any() {
            folder.claim(&self.mesh_file)?;
            self.job.mesh.write_pyfrm(&self.mesh_file)?;
        }
        self.has_mesh = true;
        Ok(())
    }
}

/// What differs from one kind of field file to another.
struct Contents<'a> {
    fields: Fields<'a>,
    /// Further sections of the file's `stats`.
    stats: String,
    precision: Precision,
    checkpoint: Option<Checkpoint>,
    vtu: bool,
}

/// The columns of `parts`, which are equally wide, as one.
fn side_by_side(parts: &[&Nodal]) -> Nodal {
    let width = parts[0].width();
    let points = (0..parts[0].elements()).map(|element| parts[0].element(element).len() / width);
    let mut whole = Nodal::zeros(width * parts.len(), points);
    for (index, part) in parts.iter().enumerate() {
        let places = whole.values_mut().chunks_exact_mut(width).skip(index).step_by(parts.len());
        places
            .zip(part.values().chunks_exact(width))
            .for_each(|(to, from)| to.copy_from_slice(from));
    }
    whole
}
