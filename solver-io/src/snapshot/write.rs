//! Writes a snapshot in the layout of PyFR 3.

use std::path::Path;

use hdf5::{Group, Result};
use ndarray::{Array3, aview1, aview2, s};
use solver_core::element::Shape;
use solver_core::flow::Checkpoint;
use solver_core::problem::{Frame, Precision};

use super::{ELEMENTS_PER_SLAB, MOTION_KEYS, checksums, history, prefix};
use crate::case::names::PYFR_SHAPES;
use crate::fields::{FieldKind, Fields};
use crate::files::WriteError;
use crate::h5;

/// The contents of a snapshot besides its fields.
#[derive(Clone, Copy, Debug)]
pub struct SnapshotMetadata<'a> {
    /// The [`crate::mesh::MeshFile::uuid`] of the mesh.
    pub mesh_uuid: &'a str,
    /// The mesh's `.pyfrm`, as a path from the current folder.
    pub mesh_path: &'a Path,
    /// The case as an INI file for PyFR.
    pub config: &'a str,
    /// The case as given.
    pub case: &'a str,
    /// INI text that is appended to the dataset `stats`, which ends in `[solver-time-integrator]`:
    /// more keys of that section, and then more sections.
    pub stats: &'a str,
    /// The precision of the stored fields.
    pub precision: Precision,
    /// The checkpoint to resume from. It is stored exactly, regardless of precision and region.
    pub checkpoint: Option<&'a Checkpoint>,
}

/// Writes `fields` as a `.pyfrs` file.
pub fn write_snapshot(
    path: &Path,
    fields: &Fields,
    metadata: &SnapshotMetadata,
) -> Result<(), WriteError> {
    let (names, prefix, time) = (fields.names.join(","), prefix(fields.kind), fields.time);
    let pressure = fields
        .density
        .map_or("kinematic".into(), |density| format!("physical\ndensity = {density:?}"));
    let data = format!("[data]\nfields = {names}\nprefix = {prefix}\npressure = {pressure}\n");
    let motion = fields.frame.map_or(String::new(), |Frame { pose, rates }| {
        let lines =
            MOTION_KEYS.iter().zip(pose.pivot.iter().chain(&pose.displacement).chain(&rates));
        format!(
            "\n[motion]\n{}",
            lines.map(|(key, value)| format!("{key} = {value:?}\n")).collect::<String>()
        )
    });
    let stats =
        format!("{data}{motion}\n[solver-time-integrator]\ntcurr = {time:?}\n{}", metadata.stats);
    h5::create(path, metadata.mesh_uuid, |root, solver_group| {
        h5::write_text(root, "stats", &stats)?;
        h5::write_text(root, "config", metadata.config)?;
        h5::write_text(root, "config-0", metadata.config)?;
        h5::write_text(solver_group, "case", metadata.case)?;
        h5::write_text(solver_group, "mesh", &relative_mesh_path(path, metadata.mesh_path))?;
        for shape in Shape::ALL.into_iter().filter(|&shape| !fields.elements_of(shape).is_empty()) {
            write_shape(root, fields, shape, metadata.precision)?;
        }
        if let Some(checkpoint) = metadata.checkpoint {
            let is_double = metadata.precision == Precision::Double;
            let fields_hold_state = fields.kind == FieldKind::State
                && fields.elements.iter().all(|element| element.in_mesh == element.in_values)
                && *fields.parts[0] == checkpoint.state
                && checkpoint.state.values().iter().all(|&x| is_double || f64::from(x as f32) == x);
            history::write(solver_group, checkpoint, !fields_hold_state)?;
        }
        checksums::write(root, solver_group)
    })
}

/// The path from a snapshot's folder to its mesh, which stays valid when both are moved together.
fn relative_mesh_path(snapshot: &Path, mesh: &Path) -> String {
    let folder = |file: &Path| std::path::absolute(file).ok()?.parent()?.canonicalize().ok();
    let relative_folder = || pathdiff::diff_paths(folder(mesh)?, folder(snapshot)?);
    let relative = mesh.file_name().and_then(|name| Some(relative_folder()?.join(name)));
    relative.as_deref().unwrap_or(mesh).to_string_lossy().into_owned()
}

fn write_shape(root: &Group, fields: &Fields, shape: Shape, precision: Precision) -> Result<()> {
    let (elements, basis) = (fields.elements_of(shape), &fields.bases[shape]);
    let name = format!("{}/p{}-{}", prefix(fields.kind), basis.order(), PYFR_SHAPES[shape]);
    let (count, width, points) = (elements.len(), fields.names.len(), basis.points().len());
    let builder = match precision {
        Precision::Single => root.new_dataset::<f32>(),
        Precision::Double => root.new_dataset::<f64>(),
    };
    let dataset = builder.shape((count, width, points)).create(name.as_str())?;
    for (first, slab) in (0..).step_by(ELEMENTS_PER_SLAB).zip(elements.chunks(ELEMENTS_PER_SLAB)) {
        let mut values = Array3::zeros((slab.len(), width, points));
        for (mut row, &element) in values.outer_iter_mut().zip(slab) {
            row.assign(&fields.matrix(element).t());
        }
        dataset.write_slice(&values, s![first..first + slab.len(), .., ..])?;
    }
    h5::write_attribute(&dataset, "pts", aview2(basis.points()))?;
    // Each element's partition, which is always 0.
    h5::write_array(root, &format!("{name}-parts"), aview1(&vec![0_i32; count]))?;
    let range = fields.mesh.elements_of(shape);
    if count < range.len() {
        let rows: Vec<_> = elements.iter().map(|e| (e.in_mesh - range.start) as i64).collect();
        h5::write_array(root, &format!("{name}-idxs"), aview1(&rows))?;
    }
    Ok(())
}
