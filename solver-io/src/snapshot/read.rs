//! Reading a snapshot in the layout of PyFR 3, or the flat one of PyFR 1.12 to 2.1.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use hdf5::{Dataset, File, Result};
use ndarray::{Array3, Ix3, s};
use solver_core::element::{Basis, Family, PerShape, Shape};
use solver_core::error::{InputError, Origin};
use solver_core::nodal::Nodal;
use solver_core::problem::{MAX_ORDER, Space};

use super::{History, Rows, Snapshot, history, prefix};
use crate::fields::Kind;
use crate::files::unreadable;
use crate::h5::{self, shape_name};

/// How many elements come from the file at once.
const SLAB: usize = 4096;

/// The highest order of PyFR's quadrilaterals.
const MAX_STORED_ORDER: usize = 13;

impl Snapshot {
    /// Reads a `.pyfrs` file, ours or PyFR's.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        // HDF5 does not say plainly why it cannot read a file.
        let first_byte = std::fs::File::open(path).and_then(|mut file| file.read(&mut [0]));
        first_byte.map_err(|cause| unreadable(path, &cause))?;
        read(&h5::open(path)?, path).map_err(|error| {
            Origin::file(path).refuse(
                format!("cannot use this HDF5 file as a snapshot: {error}"),
                "give a .pyfrs file of a 2D run",
            )
        })
    }
}

/// The value of a key in the INI text that a program has written into a snapshot.
fn setting<'a>(text: &'a str, section: &str, key: &str) -> Option<&'a str> {
    let header = format!("[{section}]");
    let lines = text.lines().map(str::trim).skip_while(|&line| line != header).skip(1);
    let entries =
        lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    entries.filter(|(name, _)| name.trim() == key).map(|(_, value)| value.trim()).next()
}

fn required<T: std::str::FromStr>(text: &str, section: &str, key: &str) -> Result<T> {
    let value = setting(text, section, key).and_then(|value| value.parse().ok());
    Ok(value.ok_or_else(|| format!("it gives no `{key}` in [{section}]"))?)
}

fn read(file: &File, path: &Path) -> Result<Snapshot> {
    if !file.link_exists("stats") && ["codec", "con_p0"].iter().any(|name| file.link_exists(name)) {
        return Err("it is a mesh".into());
    }
    let own = h5::own_group(file)?;
    let (stats, config) = (h5::read_text(file, "stats")?, h5::read_text(file, "config")?);
    let is_averages = setting(&stats, "data", "prefix") == Some(prefix(Kind::Averages));
    let kind = if is_averages { Kind::Averages } else { Kind::State };
    let names: String = required(&stats, "data", "fields")?;
    let names: Vec<String> = names.split(',').map(|name| name.trim().to_owned()).collect();
    let order: usize = required(&config, "solver", "order")?;
    if order > MAX_STORED_ORDER {
        return Err(format!("it has order {order}").into());
    }

    let is_flat = file.link_exists("mesh_uuid");
    let tables = PerShape::try_from_fn(|shape| match is_flat {
        true => Tables::flat(file, prefix(kind), shape),
        false => Tables::nested(file, &format!("{}/p{order}-{}", prefix(kind), shape_name(shape))),
    })?;
    let bases = PerShape::try_from_fn(|shape| tables[shape].basis(shape, order, &config))?;
    let rows = PerShape::try_from_fn(|shape| tables[shape].rows(names.len(), shape.points(order)))?;
    if Shape::ALL.iter().all(|&shape| rows[shape].len() == 0) && own.is_none() {
        return Err("it holds no triangles or quadrilaterals".into());
    }
    let points =
        Shape::ALL.into_iter().flat_map(|s| std::iter::repeat_n(s.points(order), rows[s].len()));
    let mut values = Nodal::zeros(names.len(), points);
    let mut rest = values.values_mut();
    for shape in Shape::ALL {
        tables[shape].read_into(&mut rest)?;
    }

    let own_text = |name| own.as_ref().map(|own| h5::read_text(own, name)).transpose();
    let time = required::<f64>(&stats, "solver-time-integrator", "tcurr");
    Ok(Snapshot {
        origin: Origin::file(path),
        kind,
        // PyFR's merged averages have no time.
        time: if is_averages { time.unwrap_or(0.0) } else { time? },
        mesh_uuid: h5::read_text(file, if is_flat { "mesh_uuid" } else { "mesh-uuid" })?,
        mesh_path: own_text("mesh")?.map(|mesh| path.parent().unwrap_or(path).join(mesh)),
        case: own_text("case")?.unwrap_or(config),
        names,
        bases,
        rows,
        values,
        history: own.as_ref().map_or_else(|| Ok(History::default()), history::read)?,
    })
}

/// The datasets of one shape.
struct Tables {
    /// The values; in the flat layout there is one for each partition.
    values: Vec<Dataset>,
    /// The rows of a region.
    region: Option<Dataset>,
    /// Whether the axes are (points, fields, elements), and not the reverse.
    is_flat: bool,
}

impl Tables {
    fn nested(file: &File, name: &str) -> Result<Self> {
        let optional =
            |name: &str| file.link_exists(name).then(|| h5::dataset(file, name)).transpose();
        let values = optional(name)?.into_iter().collect();
        Ok(Self { values, region: optional(&format!("{name}-idxs"))?, is_flat: false })
    }

    fn flat(file: &File, prefix: &str, shape: Shape) -> Result<Self> {
        let names = file.member_names()?;
        let by_partition = |stem: String| -> Result<BTreeMap<usize, Dataset>> {
            let parts = names
                .iter()
                .filter_map(|name| Some((name.strip_prefix(&stem)?.parse().ok()?, name)));
            parts.map(|(part, name)| Ok((part, h5::dataset(file, name)?))).collect()
        };
        let values = by_partition(format!("{prefix}_{}_p", shape_name(shape)))?;
        let mut regions = by_partition(format!("{prefix}_{}_idxs_p", shape_name(shape)))?;
        if !regions.is_empty() && values.keys().any(|&part| part > 0) {
            return Err(
                "it holds a region of a partitioned mesh, in the layout before PyFR 3".into()
            );
        }
        Ok(Self {
            values: values.into_values().collect(),
            region: regions.remove(&0),
            is_flat: true,
        })
    }

    fn basis(&self, shape: Shape, order: usize, config: &str) -> Result<Basis> {
        let Some(table) = self.values.first() else {
            // Any points will do for a shape without elements.
            let family = Space::new(order).solution_points[shape];
            return Ok(
                Basis::new(shape, order.min(MAX_ORDER), family).expect("the usual points exist")
            );
        };
        let basis = match table.attr("pts") {
            Ok(points) if points.shape() == [shape.points(order), 2] => {
                Basis::through(shape, order, points.read_raw::<f64>()?.as_chunks().0.to_vec())
            }
            _ => {
                let name: String = required(
                    config,
                    &format!("solver-elements-{}", shape_name(shape)),
                    "soln-pts",
                )?;
                let family = Family::ALL.into_iter().find(|family| family.name() == name);
                family.and_then(|family| Basis::new(shape, order, family))
            }
        };
        Ok(basis
            .ok_or_else(|| format!("the solution points of `{}` are not known", table.name()))?)
    }

    /// The elements, once the tables are seen to have so many `fields` and `points`.
    fn rows(&self, fields: usize, points: usize) -> Result<Rows> {
        let mut total = 0;
        for table in &self.values {
            total += match (table.shape().as_slice(), self.is_flat) {
                (&[count, f, p], false) | (&[p, f, count], true) if (f, p) == (fields, points) => {
                    count
                }
                _ => {
                    return Err(format!(
                        "`{}` does not hold {fields} fields at {points} points",
                        table.name()
                    )
                    .into());
                }
            };
        }
        match &self.region {
            None => Ok(Rows::First(total)),
            Some(rows) if rows.size() == total => Ok(Rows::Listed(rows.read_raw()?)),
            Some(rows) => Err(format!("`{}` does not list {total} elements", rows.name()).into()),
        }
    }

    /// Fills the start of `rest`, element after element and point after point, and moves it on.
    fn read_into(&self, rest: &mut &mut [f64]) -> Result<()> {
        let mut push = |values: Array3<f64>| {
            let target = rest.split_off_mut(..values.len()).expect("the sizes are checked");
            target.iter_mut().zip(&values).for_each(|(to, from)| *to = *from);
        };
        for table in &self.values {
            if self.is_flat {
                push(table.read::<f64, Ix3>()?.permuted_axes([2, 0, 1]));
                continue;
            }
            let count = table.shape()[0];
            for first in (0..count).step_by(SLAB) {
                let slab: Array3<f64> =
                    table.read_slice(s![first..count.min(first + SLAB), .., ..])?;
                push(slab.permuted_axes([0, 2, 1]));
            }
        }
        Ok(())
    }
}
