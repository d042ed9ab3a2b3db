//! Reads a snapshot in the layout of PyFR 3, or in the legacy layout of PyFR 1.12 to 2.1.

use std::collections::BTreeMap;
use std::io::Read;
use std::iter::repeat_n;
use std::path::Path;

use hdf5::{Dataset, File, Group, Result};
use ndarray::{Array3, Ix3, s};
use solver_core::element::{Basis, Family, PerShape, Shape};
use solver_core::error::{InputError, Origin};
use solver_core::mesh::Pose;
use solver_core::nodal::Nodal;
use solver_core::problem::{Frame, MAX_ORDER, Space};

use super::{ELEMENTS_PER_SLAB, History, MOTION_KEYS, Rows, Snapshot, checksums, history, prefix};
use crate::case::names::PYFR_SHAPES;
use crate::fields::FieldKind;
use crate::files::unreadable;
use crate::h5;

impl Snapshot {
    /// Reads a `.pyfrs` file, ours or PyFR's.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        // HDF5's errors do not tell a missing or unreadable file from a damaged one.
        let first_byte = std::fs::File::open(path).and_then(|mut file| file.read(&mut [0]));
        first_byte.map_err(|cause| unreadable(path, &cause))?;
        let (file, origin) = (h5::open(path)?, Origin::file(path));
        let unusable = |error| {
            let cause = format!("cannot use this HDF5 file as a snapshot: {error}");
            origin.refuse(cause, "give a .pyfrs file of a 2D run")
        };
        if !file.link_exists("stats")
            && ["codec", "con_p0"].iter().any(|name| file.link_exists(name))
        {
            return Err(unusable("it is a mesh".into()));
        }
        let solver_group = h5::solver_group(&file).map_err(unusable)?;
        let verified = solver_group.iter().try_for_each(|group| checksums::verify(&file, group));
        verified.map_err(|error| {
            let remedy = format!(
                "use another copy or an earlier file; if you have edited this one, delete its \
                 dataset `solver/{}`",
                checksums::NAME
            );
            origin.refuse(format!("the file is damaged: {error}"), remedy)
        })?;
        read_file(&file, solver_group, path).map_err(unusable)
    }

    /// Reads a file that must hold the data with which `solver` continues a run.
    pub fn read_checkpoint(path: &Path) -> Result<Self, InputError> {
        let snapshot = Self::read(path)?;
        if snapshot.history.output_state.is_empty() {
            let remedy = "if it is intact, continue from it with `solver restart`";
            return Err(snapshot.origin.refuse("the file lacks a checkpoint's data", remedy));
        }
        Ok(snapshot)
    }
}

/// The value of a key in a snapshot's INI text, which is machine-written and needs no full parser.
fn ini_value<'a>(text: &'a str, section: &str, key: &str) -> Option<&'a str> {
    let header = format!("[{section}]");
    let lines = text.lines().map(str::trim).skip_while(|&line| line != header).skip(1);
    let body = lines.take_while(|line| !line.starts_with('['));
    let mut entries = body.filter_map(|line| line.split_once('='));
    entries.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}

fn parse_ini_value<T: std::str::FromStr>(text: &str, section: &str, key: &str) -> Result<T> {
    let value = ini_value(text, section, key).and_then(|value| value.parse().ok());
    Ok(value.ok_or_else(|| format!("it gives no `{key}` in [{section}]"))?)
}

fn read_frame(stats: &str) -> Result<Frame> {
    let mut values = [0.0; MOTION_KEYS.len()];
    for (value, key) in values.iter_mut().zip(MOTION_KEYS) {
        *value = parse_ini_value(stats, "motion", key)?;
    }
    let [pivot_x, pivot_y, x, y, angle, rates @ ..] = values;
    Ok(Frame { pose: Pose { pivot: [pivot_x, pivot_y], displacement: [x, y, angle] }, rates })
}

fn read_file(file: &File, solver_group: Option<Group>, path: &Path) -> Result<Snapshot> {
    let (stats, config) = (h5::read_text(file, "stats")?, h5::read_text(file, "config")?);
    let is_averages = ini_value(&stats, "data", "prefix") == Some(prefix(FieldKind::Averages));
    let kind = if is_averages { FieldKind::Averages } else { FieldKind::State };
    let names: String = parse_ini_value(&stats, "data", "fields")?;
    let names: Vec<String> = names.split(',').map(|name| name.trim().to_owned()).collect();
    let order: usize = parse_ini_value(&config, "solver", "order")?;
    if order > MAX_ORDER {
        return Err(format!("it has order {order}").into());
    }

    let is_legacy = file.link_exists("mesh_uuid");
    let nested_name = |shape| format!("{}/p{order}-{}", prefix(kind), PYFR_SHAPES[shape]);
    let datasets = PerShape::try_from_fn(|shape| match is_legacy {
        true => ShapeDatasets::legacy(file, prefix(kind), shape),
        false => ShapeDatasets::nested(file, &nested_name(shape)),
    })?;
    let bases = PerShape::try_from_fn(|shape| datasets[shape].basis(shape, order, &config))?;
    let width = names.len();
    let rows = PerShape::try_from_fn(|shape| datasets[shape].rows(width, shape.points(order)))?;
    let count = |shape| rows[shape].indices.len();
    if Shape::ALL.map(count) == [0, 0] && solver_group.is_none() {
        return Err("it holds no triangles or quadrilaterals".into());
    }
    let points = Shape::ALL.into_iter().flat_map(|s| repeat_n(s.points(order), count(s)));
    let mut values = Nodal::zeros(names.len(), points);
    let mut unfilled = values.values_mut();
    for shape in Shape::ALL {
        datasets[shape].read_into(&mut unfilled)?;
    }

    let solver_text = |name| solver_group.as_ref().map(|group| h5::read_text(group, name));
    let time = parse_ini_value::<f64>(&stats, "solver-time-integrator", "tcurr");
    let folder = path.parent().unwrap_or(path);
    Ok(Snapshot {
        origin: Origin::file(path),
        kind,
        // PyFR's merged averages have no time.
        time: if is_averages { time.unwrap_or(0.0) } else { time? },
        mesh_uuid: h5::read_text(file, if is_legacy { "mesh_uuid" } else { "mesh-uuid" })?,
        mesh_path: solver_text("mesh").transpose()?.map(|mesh| folder.join(mesh)),
        case: solver_text("case").unwrap_or(Ok(config))?,
        density: ini_value(&stats, "data", "density")
            .map(|_| parse_ini_value(&stats, "data", "density"))
            .transpose()?,
        frame: ini_value(&stats, "motion", MOTION_KEYS[0])
            .map(|_| read_frame(&stats))
            .transpose()?,
        names,
        bases,
        rows,
        values,
        history: solver_group.as_ref().map_or(Ok(History::default()), history::read)?,
    })
}

struct ShapeDatasets {
    /// The values. The legacy layout has a dataset for each partition.
    values: Vec<Dataset>,
    /// The indices of the elements, if the snapshot holds only a region.
    region: Option<Dataset>,
    /// Whether the axes are (points, fields, elements), and not (elements, fields, points).
    is_legacy: bool,
}

impl ShapeDatasets {
    fn nested(file: &File, name: &str) -> Result<Self> {
        let open = |name: &str| file.link_exists(name).then(|| h5::dataset(file, name)).transpose();
        let values = open(name)?.into_iter().collect();
        Ok(Self { values, region: open(&format!("{name}-idxs"))?, is_legacy: false })
    }

    fn legacy(file: &File, prefix: &str, shape: Shape) -> Result<Self> {
        let names = file.member_names()?;
        let by_partition = |stem: String| -> Result<BTreeMap<usize, Dataset>> {
            let partition = |name: &str| name.strip_prefix(&stem)?.parse().ok();
            let parts = names.iter().filter_map(|name| Some((partition(name)?, name)));
            parts.map(|(part, name)| Ok((part, h5::dataset(file, name)?))).collect()
        };
        let values = by_partition(format!("{prefix}_{}_p", PYFR_SHAPES[shape]))?;
        let region = by_partition(format!("{prefix}_{}_idxs_p", PYFR_SHAPES[shape]))?;
        if !region.is_empty() && values.keys().any(|&part| part > 0) {
            let cause = "it holds a region of a partitioned mesh, in the layout before PyFR 3";
            return Err(cause.into());
        }
        let (values, region) = (values.into_values().collect(), region.get(&0).cloned());
        Ok(Self { values, region, is_legacy: true })
    }

    fn basis(&self, shape: Shape, order: usize, config: &str) -> Result<Basis> {
        let Some(dataset) = self.values.first() else {
            // A shape without elements can take any points.
            let family = Space::new(order).solution_points[shape];
            let basis = Basis::new(shape, order, family);
            return Ok(basis.expect("the default points exist"));
        };
        let basis = match dataset.attr("pts") {
            Ok(points) if points.shape() == [shape.points(order), 2] => {
                Basis::through(shape, order, points.read_raw::<f64>()?.as_chunks().0.to_vec())
            }
            _ => {
                let section = format!("solver-elements-{}", PYFR_SHAPES[shape]);
                let name: String = parse_ini_value(config, &section, "soln-pts")?;
                let family = Family::ALL.into_iter().find(|family| family.name() == name);
                family.and_then(|family| Basis::new(shape, order, family))
            }
        };
        let name = dataset.name();
        basis.ok_or_else(|| format!("the solution points of `{name}` are not known").into())
    }

    /// The indices of the stored elements. Checks the datasets' numbers of `fields` and `points`.
    fn rows(&self, fields: usize, points: usize) -> Result<Rows> {
        let mut total = 0;
        for dataset in &self.values {
            let (name, mut lengths) = (dataset.name(), dataset.shape());
            if self.is_legacy {
                lengths.reverse();
            }
            if lengths.get(1..) != Some(&[fields, points]) {
                let cause = format!("`{name}` does not hold {fields} fields at {points} points");
                return Err(cause.into());
            }
            total += lengths[0];
        }
        let indices = match &self.region {
            None => (0..total as u32).collect(),
            Some(list) if list.size() == total => list.read_raw()?,
            Some(list) => Err(format!("`{}` does not list {total} elements", list.name()))?,
        };
        Ok(Rows { indices, is_region: self.region.is_some() })
    }

    /// Reads the values into `unfilled`, by element, point and field, and advances it past them.
    fn read_into(&self, unfilled: &mut &mut [f64]) -> Result<()> {
        let mut push = |values: Array3<f64>| {
            let target = unfilled.split_off_mut(..values.len()).expect("the sizes are checked");
            target.iter_mut().zip(&values).for_each(|(to, from)| *to = *from);
        };
        for dataset in &self.values {
            if self.is_legacy {
                push(dataset.read::<f64, Ix3>()?.permuted_axes([2, 0, 1]));
                continue;
            }
            let count = dataset.shape()[0];
            for first in (0..count).step_by(ELEMENTS_PER_SLAB) {
                let slab = first..count.min(first + ELEMENTS_PER_SLAB);
                push(dataset.read_slice(s![slab, .., ..])?.permuted_axes([0, 2, 1]));
            }
        }
        Ok(())
    }
}
