//! Mesh files: Gmsh's, and PyFR's in both of its layouts.

mod gmsh;
mod legacy;
mod pyfrm;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
pub(crate) use gmsh::lattice_permutation;
pub use gmsh::{MeshArrays, check_group_name, write_msh};
use solver_core::error::{InputError, Origin, Warning};
use solver_core::mesh::{Across, BuildOptions, Mesh, RawMesh};
use xxhash_rust::xxh3::Xxh3;

use crate::case::{Case, Severity};
use crate::files::{WriteError, unreadable};
use crate::h5;

const GZIP_SIGNATURE: &[u8] = b"\x1f\x8b";

/// The most that a gzip file may unpack to, in multiples of its size. Meshes shrink far less.
const MAX_GZIP_RATIO: usize = 100;

/// A mesh, with the metadata of its file.
#[derive(Clone, Debug)]
pub struct MeshFile {
    /// The mesh.
    pub mesh: Arc<Mesh>,
    /// The identifier by which snapshots name the mesh. It depends only on elements and nodes.
    pub uuid: String,
    /// The warnings from reading and checking the mesh.
    pub warnings: Vec<Warning>,
    /// Whether the file is a `.pyfrm` of PyFR 3's layout with exactly these elements and nodes,
    /// so that a run need not write one.
    pub is_reusable_pyfrm: bool,
    /// The factor by which `mesh` is scaled relative to the original Gmsh coordinates.
    scale: f64,
}

/// How a mesh is read.
#[derive(Clone, Debug, PartialEq)]
pub struct MeshOptions {
    /// The options for a Gmsh file. A `.pyfrm` uses only `boundaries`: the groups that it names
    /// are not joined by the periodic node pairs that were kept from Gmsh.
    pub build: BuildOptions,
    /// The scale factor for the original Gmsh coordinates. A scaled `.pyfrm` is not scaled twice.
    pub scale: f64,
}

impl Default for MeshOptions {
    fn default() -> Self {
        Self { build: BuildOptions::default(), scale: 1.0 }
    }
}

struct Pyfrm {
    raw: RawMesh,
    uuid: String,
    scale: f64,
}

/// Reads the mesh of a `case`, and checks the case's boundary names and mass balance against it.
pub fn read_mesh_for(path: &Path, case: &Case) -> Result<MeshFile, InputError> {
    checked_against(
        read_mesh(path, &MeshOptions { build: build_options(case), scale: case.mesh_scale })?,
        case,
    )
}

/// [`read_mesh_for`], for a mesh that is not in a file.
pub fn build_mesh_for(raw: RawMesh, case: &Case) -> Result<MeshFile, InputError> {
    let (mesh, warnings) = raw.build(&build_options(case))?;
    checked_against(MeshFile { warnings, ..MeshFile::new(mesh) }.scaled(case.mesh_scale)?, case)
}

fn build_options(case: &Case) -> BuildOptions {
    let names = case.problem.boundaries.iter().map(|boundary| boundary.name.clone());
    // The straight edges of an outline are meant to be straight.
    let has_exact_edges = case.geometry.is_some();
    BuildOptions { boundaries: Some(names.collect()), has_exact_edges, ..BuildOptions::default() }
}

fn checked_against(mut file: MeshFile, case: &Case) -> Result<MeshFile, InputError> {
    let names = || case.problem.boundaries.iter().map(|boundary| boundary.name.as_str());
    let (known, unknown): (Vec<_>, Vec<_>) =
        case.problem.boundaries.iter().partition(|b| file.mesh.boundary(&b.name).is_some());
    // PyFR reads only the sections of the boundaries that the mesh has.
    if case.problem.time.follows_pyfr && known.len() == file.mesh.boundaries().len() {
        for boundary in unknown {
            let cause = format!("the mesh has no boundary `{}`, so it is ignored", boundary.name);
            file.warnings.push(boundary.origin.warn(cause, "remove it, or check the mesh"));
        }
    } else {
        let origin = unknown.first().map_or(&case.problem.origin, |b| &b.origin);
        file.mesh.check_boundaries(origin, names())?;
    }
    let problem = case.problem.on_mesh(&file.mesh)?;
    problem.driven_period(&file.mesh)?;
    file.warnings.extend(problem.check_balance(&file.mesh)?);
    file.warnings.extend(problem.warn_of_short_tables(&file.mesh));
    file.warnings.extend(problem.warn_of_moving_rim(&file.mesh));
    file.warnings.extend(problem.warn_of_radial_gravity());
    file.warnings.extend(problem.warn_of_unstated_inlets(&file.mesh));
    file.warnings.extend(case.problem.warn_of_blowing(&file.mesh));
    file.warnings.extend(case.problem.warn_of_curved_slip(&file.mesh));
    file.warnings.extend(case.warn_of_tilted_stream(&file.mesh));
    Ok(file)
}

/// Reads a Gmsh file, plain or packed by gzip, or a `.pyfrm`, regardless of its extension.
pub fn read_mesh(path: &Path, options: &MeshOptions) -> Result<MeshFile, InputError> {
    let file = match read_unless_hdf5(path).map_err(|cause| unreadable(path, &cause))? {
        Some(bytes) => {
            let origin = Origin::file(path);
            let raw = gmsh::parse(&unpack(bytes, &origin)?, &origin)?;
            let (mesh, warnings) = raw.build(&options.build)?;
            MeshFile { warnings, ..MeshFile::new(mesh) }
        }
        None => read_pyfrm(path, &options.build)?,
    };
    file.scaled(options.scale)
}

fn read_pyfrm(path: &Path, options: &BuildOptions) -> Result<MeshFile, InputError> {
    let (file, origin) = (h5::open(path)?, Origin::file(path));
    let [is_legacy, is_snapshot] = ["mesh_uuid", "stats"].map(|name| file.link_exists(name));
    let read = if is_legacy { legacy::read } else { pyfrm::read };
    let stored = if is_snapshot { Err("it is a snapshot".into()) } else { read(&file) };
    let Pyfrm { raw, uuid, scale } = stored.map_err(|error| {
        origin.refuse(
            format!("cannot use this HDF5 file as a mesh: {error}"),
            "give a 2D mesh as a .msh file, or as the .pyfrm that `solver import` makes of it; for \
             XDMF and the like, see \"Other formats\" in docs/meshes.md",
        )
    })?;
    let boundaries = match raw.periodic_nodes.is_empty() {
        true => Some(raw.groups.iter().map(|group| group.name.clone()).collect()),
        false => options.boundaries.clone(),
    };
    let options = BuildOptions {
        boundaries,
        has_exact_edges: options.has_exact_edges,
        ..BuildOptions::default()
    };
    let (mesh, warnings) = RawMesh { origin, ..raw }.build(&options)?;
    let is_reusable_pyfrm =
        !is_legacy && path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pyfrm"));
    Ok(MeshFile { mesh: Arc::new(mesh), uuid, warnings, is_reusable_pyfrm, scale })
}

/// The points that `pyfr sampler add` has stored in a `.pyfrm` under `name`.
pub fn read_point_set(path: &Path, name: &str) -> Result<Vec<[f64; 2]>, InputError> {
    let set = h5::dataset(&*h5::open(path)?, &format!("plugins/sampler/{name}"));
    set.and_then(|set| h5::read_member(&set, "ploc")).map_err(|error| {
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
    // A zero byte this early rules out MSH, text or binary, and the start then names the format.
    let is_ruled_out = bytes.contains(&0) && !bytes.starts_with(GZIP_SIGNATURE);
    file.take(if is_ruled_out { gmsh::HEAD_BYTES as u64 } else { u64::MAX })
        .read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// The contents of a gzip file, or else `bytes` as they are.
fn unpack(bytes: Vec<u8>, origin: &Origin) -> Result<Vec<u8>, InputError> {
    if !bytes.starts_with(GZIP_SIGNATURE) {
        return Ok(bytes);
    }
    let (limit, mut contents) = (MAX_GZIP_RATIO * bytes.len(), Vec::new());
    match MultiGzDecoder::new(&bytes[..]).take(limit as u64 + 1).read_to_end(&mut contents) {
        Ok(size) if size <= limit => Ok(contents),
        Ok(_) => Err(origin.refuse(
            format!(
                "the gzip file unpacks to more than the limit of {MAX_GZIP_RATIO} times its size"
            ),
            "if it is a mesh, unpack it with `gunzip` first",
        )),
        Err(error) => Err(origin.refuse(
            format!("cannot unpack the gzip file: {error}"),
            "check that the file was copied in full",
        )),
    }
}

impl MeshFile {
    /// Wraps a mesh that is not yet stored in a `.pyfrm`.
    pub fn new(mesh: Mesh) -> Self {
        let uuid = fingerprint(&mesh);
        let mesh = Arc::new(mesh);
        Self { mesh, uuid, warnings: Vec::new(), is_reusable_pyfrm: false, scale: 1.0 }
    }

    /// Scales the mesh to `requested` × its original size. A factor of 1 keeps any stored scale.
    fn scaled(mut self, requested: f64) -> Result<Self, InputError> {
        let scale = if requested == 1.0 { self.scale } else { requested };
        let (mesh, factor) = (Arc::make_mut(&mut self.mesh), scale / self.scale);
        mesh.scale(factor);
        let [width, height] = mesh.extent().size();
        if !(factor > 0.0 && (width * height).is_normal()) {
            let cause = format!("the scale {scale:e} makes the mesh overflow or underflow");
            return Err(mesh.origin().refuse(cause, "choose a positive scale that is nearer to 1"));
        }
        if scale != self.scale {
            (self.uuid, self.is_reusable_pyfrm, self.scale) = (fingerprint(mesh), false, scale);
        }
        Ok(self)
    }

    /// The warnings about `case`, and then those about the mesh.
    pub fn all_warnings(&self, case: &Case) -> Vec<String> {
        let case_warnings = case.remarks.iter().filter(|r| r.severity == Severity::Warning);
        let mesh_warnings = self.warnings.iter().map(ToString::to_string);
        case_warnings.map(ToString::to_string).chain(mesh_warnings).collect()
    }

    /// Writes the mesh as a `.pyfrm` in the layout of PyFR 3.
    pub fn write_pyfrm(&self, path: &Path) -> Result<(), WriteError> {
        h5::create(path, &self.uuid, |root, solver_group| {
            h5::write_scalar(solver_group, "scale", self.scale)?;
            let links = self.mesh.periodic_nodes();
            if !links.is_empty() {
                h5::write_array(solver_group, pyfrm::PERIODIC_NODES, ndarray::aview2(&links))?;
            }
            pyfrm::write(root, &self.mesh)
        })
    }
}

/// For each boundary, a hash of the faces that it holds. Checkpoints store these, so the
/// definition must never change.
pub fn boundary_fingerprints(mesh: &Mesh) -> Vec<u32> {
    let mut hashes = vec![Xxh3::new(); mesh.boundaries().len()];
    for (element, index) in mesh.elements().iter().zip(0_u32..) {
        for (across, face) in element.across().iter().zip(0_u32..) {
            if let &Across::Boundary(boundary) = across {
                hashes[boundary as usize]
                    .update([index, face].map(u32::to_le_bytes).as_flattened());
            }
        }
    }
    hashes.iter().map(|hash| hash.digest() as u32).collect()
}

/// A hash of each element's shape and node positions, formatted as a UUID. Stored snapshots name
/// their mesh by this hash, so its definition must never change.
fn fingerprint(mesh: &Mesh) -> String {
    let mut hash = Xxh3::new();
    for (index, element) in mesh.elements().iter().enumerate() {
        hash.update(&[element.shape.faces() as u8, element.geometry_order]);
        for &node in mesh.node_indices(index) {
            hash.update(mesh.nodes()[node as usize].map(f64::to_le_bytes).as_flattened());
        }
    }
    let digits = format!("{:032x}", hash.digest128());
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}
