//! Writing a snapshot in the layout of PyFR 3.

use std::path::Path;

use hdf5::{Group, Result};
use ndarray::{Array3, s};
use solver_core::element::Shape;
use solver_core::flow::Checkpoint;
use solver_core::problem::Precision;

use super::{history, prefix};
use crate::fields::{Fields, Kind};
use crate::files::WriteError;
use crate::h5::{self, shape_name};

/// How many elements go to the file at once.
const SLAB: usize = 4096;

/// What a snapshot holds besides its fields.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The [`crate::mesh::MeshFile::uuid`] of the mesh.
    pub mesh_uuid: &'a str,
    /// The mesh's `.pyfrm`, as a path from the current folder.
    pub mesh_path: &'a Path,
    /// The case as an INI file for PyFR.
    pub config: &'a str,
    /// The case as given.
    pub case: &'a str,
    /// What `stats` holds after `[data]` and after `tcurr` in `[solver-time-integrator]`: further
    /// lines of that section, and further sections.
    pub stats: &'a str,
    /// The width of the stored fields.
    pub precision: Precision,
    /// What a run resumes from. It is kept exactly, whatever the precision and the region.
    pub checkpoint: Option<&'a Checkpoint>,
}

/// Writes `fields` as a `.pyfrs` file.
pub fn write_snapshot(path: &Path, fields: &Fields, record: &Record) -> Result<(), WriteError> {
    h5::create(path, record.mesh_uuid, |root, own| {
        let stats = format!(
            "[data]\nfields = {}\nprefix = {}\n\n[solver-time-integrator]\ntcurr = {:?}\n{}",
            fields.names.join(","),
            prefix(fields.kind),
            fields.time,
            record.stats
        );
        h5::write_text(root, "stats", &stats)?;
        h5::write_text(root, "config", record.config)?;
        h5::write_text(root, "config-0", record.config)?;
        h5::write_text(own, "case", record.case)?;
        h5::write_text(own, "mesh", &mesh_from_snapshot(path, record.mesh_path))?;
        for shape in Shape::ALL.into_iter().filter(|&shape| !fields.range_of(shape).is_empty()) {
            write_shape(root, fields, shape, record.precision)?;
        }
        record.checkpoint.map_or(Ok(()), |checkpoint| {
            let kept = |&x: &f64| record.precision == Precision::Double || f64::from(x as f32) == x;
            let is_held = fields.kind == Kind::State
                && fields.elements.iter().all(|(element, position)| element == position)
                && *fields.parts[0] == checkpoint.state
                && checkpoint.state.values().iter().all(kept);
            history::write(own, checkpoint, !is_held)
        })
    })
}

/// The way from a snapshot's folder to its mesh, which survives a move of both.
fn mesh_from_snapshot(snapshot: &Path, mesh: &Path) -> String {
    let real_folder = |file: &Path| std::path::absolute(file).ok()?.parent()?.canonicalize().ok();
    let way = || {
        Some(
            pathdiff::diff_paths(real_folder(mesh)?, real_folder(snapshot)?)?
                .join(mesh.file_name()?),
        )
    };
    way().as_deref().unwrap_or(mesh).to_string_lossy().into_owned()
}

fn write_shape(root: &Group, fields: &Fields, shape: Shape, precision: Precision) -> Result<()> {
    let (elements, basis) = (&fields.elements[fields.range_of(shape)], &fields.bases[shape]);
    let name = format!("{}/p{}-{}", prefix(fields.kind), basis.order(), shape_name(shape));
    let (count, width, points) = (elements.len(), fields.names.len(), basis.points().len());
    let builder = match precision {
        Precision::Single => root.new_dataset::<f32>(),
        Precision::Double => root.new_dataset::<f64>(),
    };
    let dataset = builder.shape((count, width, points)).create(name.as_str())?;
    for (first, slab) in (0..).step_by(SLAB).zip(elements.chunks(SLAB)) {
        let mut values = Array3::zeros((slab.len(), width, points));
        for (mut row, &(_, position)) in values.outer_iter_mut().zip(slab) {
            row.assign(&fields.matrix(position).t());
        }
        dataset.write_slice(&values, s![first..first + slab.len(), .., ..])?;
    }
    h5::write_attribute(&dataset, "pts", basis.points())?;
    h5::write_array(root, &format!("{name}-parts"), &[count], &vec![0_i32; count])?;
    let all = fields.mesh.elements_of(shape);
    if count < all.len() {
        let rows: Vec<i64> =
            elements.iter().map(|&(element, _)| (element - all.start) as i64).collect();
        h5::write_array(root, &format!("{name}-idxs"), &[count], &rows)?;
    }
    Ok(())
}
