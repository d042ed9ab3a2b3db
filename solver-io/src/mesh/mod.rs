//! Mesh files: Gmsh's, and PyFR's in both of its layouts.

mod flat;
mod gmsh;
mod pyfrm;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub(crate) use gmsh::lattice_places;
use solver_core::error::{InputError, Origin, Warning};
use solver_core::mesh::{BuildOptions, Mesh, RawMesh};
use xxhash_rust::xxh3::Xxh3;

use crate::case::{Case, Severity};
use crate::files::{WriteError, unreadable};
use crate::h5;

/// A mesh, with what its file says about it.
#[derive(Clone, Debug)]
pub struct MeshFile {
    /// The mesh.
    pub mesh: Arc<Mesh>,
    /// What ties snapshots to it. It depends on the elements and their nodes alone.
    pub uuid: String,
    /// What the user should be told.
    pub warnings: Vec<Warning>,
    /// Whether the file is a `.pyfrm` of PyFR 3's layout with these very elements and nodes,
    /// so that a run need not write one.
    pub is_stored: bool,
    /// The factor by which the mesh differs from the one that was drawn.
    scale: f64,
}

/// How a mesh is read.
#[derive(Clone, Debug, PartialEq)]
pub struct MeshOptions {
    /// For a Gmsh file. A `.pyfrm` leaves open only whether `$Periodic` joins boundaries.
    pub build: BuildOptions,
    /// The factor on the coordinates as drawn. A `.pyfrm` that we have scaled is not scaled twice.
    pub scale: f64,
}

impl Default for MeshOptions {
    fn default() -> Self {
        Self { build: BuildOptions::default(), scale: 1.0 }
    }
}

/// What a `.pyfrm` holds.
struct Stored {
    raw: RawMesh,
    uuid: String,
    scale: f64,
}

/// Reads the mesh of a `case`, and checks that their boundaries match and let the flow balance.
pub fn read_mesh_for(path: &Path, case: &Case) -> Result<MeshFile, InputError> {
    let names = || case.problem.boundaries.iter().map(|boundary| boundary.name.as_str());
    let boundaries = Some(names().map(str::to_owned).collect());
    let build = BuildOptions { boundaries, ..BuildOptions::default() };
    let mut file = read_mesh(path, &MeshOptions { build, scale: case.mesh_scale })?;
    file.mesh.check_boundaries(&case.problem.origin, names())?;
    file.warnings.extend(case.problem.check_balance(&file.mesh)?);
    Ok(file)
}

/// Reads a Gmsh or `.pyfrm` file, whatever its name ends in.
pub fn read_mesh(path: &Path, options: &MeshOptions) -> Result<MeshFile, InputError> {
    let origin = Origin::file(path);
    let (mut mesh, warnings, uuid, drawn, is_stored) = match read_unless_hdf5(path) {
        Err(cause) => return Err(unreadable(path, &cause)),
        Ok(Some(bytes)) => {
            let raw = gmsh::parse(&bytes, &origin)?;
            drop(bytes);
            let (mesh, warnings) = raw.build(&options.build)?;
            (mesh, warnings, None, 1.0, false)
        }
        Ok(None) => {
            let file = h5::open(path)?;
            let is_flat = file.link_exists("mesh_uuid");
            let stored = if is_flat { flat::read(&file) } else { pyfrm::read(&file) };
            let Stored { raw, uuid, scale } = stored.map_err(|error| {
                origin.refuse(
                    format!("cannot use this HDF5 file as a mesh: {error}"),
                    "give a 2D mesh as a .msh file, or as the .pyfrm that `solver import` makes of it",
                )
            })?;
            let boundaries = match raw.periodic_nodes.is_empty() {
                true => Some(raw.groups.iter().map(|group| group.name.clone()).collect()),
                false => options.build.boundaries.clone(),
            };
            let options = BuildOptions { boundaries, ..BuildOptions::default() };
            let (mesh, warnings) = RawMesh { origin, ..raw }.build(&options)?;
            (mesh, warnings, Some(uuid), scale, !is_flat)
        }
    };
    let scale = if options.scale == 1.0 { drawn } else { options.scale };
    mesh.scale(scale / drawn);
    let [width, height] = mesh.extent().size();
    if !(scale / drawn > 0.0 && (width * height).is_normal()) {
        let cause = format!("the scale {scale:e} takes the mesh out of the range of numbers");
        return Err(mesh.origin().refuse(cause, "choose a positive scale that is nearer to 1"));
    }
    let uuid = uuid.filter(|_| scale == drawn).unwrap_or_else(|| fingerprint(&mesh));
    Ok(MeshFile {
        mesh: Arc::new(mesh),
        uuid,
        warnings,
        is_stored: is_stored && scale == drawn,
        scale,
    })
}

/// The points that `pyfr sampler add` has stored in a `.pyfrm` under `name`.
pub fn read_point_set(path: &Path, name: &str) -> Result<Vec<[f64; 2]>, InputError> {
    pyfrm::read_point_set(&h5::open(path)?, name).map_err(|error| {
        let cause = format!("cannot read the point set `{name}`: {error}");
        Origin::file(path).refuse(cause, "list the points in the case file")
    })
}

fn read_unless_hdf5(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(h5::SIGNATURE.len() as u64).read_to_end(&mut bytes)?;
    if bytes == h5::SIGNATURE {
        return Ok(None);
    }
    // What is plainly no text need not be read to its end.
    if !bytes.contains(&0) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(Some(bytes))
}

impl MeshFile {
    /// A mesh that no file holds yet.
    pub fn new(mesh: Mesh) -> Self {
        let uuid = fingerprint(&mesh);
        Self { mesh: Arc::new(mesh), uuid, warnings: Vec::new(), is_stored: false, scale: 1.0 }
    }

    /// The warnings that it and `case`, for which it was read, have earned.
    pub fn all_warnings(&self, case: &Case) -> Vec<String> {
        let remarks = case.remarks.iter().filter(|own| own.severity == Severity::Warning);
        let own = self.warnings.iter().map(ToString::to_string);
        remarks.map(ToString::to_string).chain(own).collect()
    }

    /// Writes the mesh as a `.pyfrm` in the layout of PyFR 3.
    pub fn write_pyfrm(&self, path: &Path) -> Result<(), WriteError> {
        h5::create(path, &self.uuid, |root, own| {
            h5::write_scalar(own, "scale", self.scale)?;
            let links = self.mesh.periodic_nodes();
            if !links.is_empty() {
                h5::write_array(
                    own,
                    pyfrm::PERIODIC_NODES,
                    &[links.len(), 2],
                    links.as_flattened(),
                )?;
            }
            pyfrm::write(root, &self.mesh)
        })
    }
}

/// A hash of each element's shape and node positions, spelt as a UUID. Stored snapshots name their
/// mesh by it, so it must never change.
fn fingerprint(mesh: &Mesh) -> String {
    let mut hash = Xxh3::new();
    for (index, element) in mesh.elements().iter().enumerate() {
        hash.update(&[element.shape.faces() as u8, element.geometry_order]);
        for &node in mesh.node_numbers(index) {
            hash.update(mesh.nodes()[node as usize].map(f64::to_le_bytes).as_flattened());
        }
    }
    let digits = format!("{:032x}", hash.digest128());
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}
