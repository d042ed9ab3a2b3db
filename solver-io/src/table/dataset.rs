//! Tables as extendible HDF5 datasets, in PyFR's shapes.

use std::io;
use std::path::Path;

use hdf5::{Dataset, Extent, File, Hyperslab, SliceOrIndex};
use ndarray::{ArrayView, aview2, s};

use super::{Cell, KeptRows, Rows};
use crate::h5;

/// The number of leading columns, t, x and y, that a table of points stores in separate datasets.
const COORDINATES: usize = 3;
/// The least number of values in an HDF5 chunk. A chunk holds whole entries of the time axis.
const CHUNK_VALUES: usize = 1024;

/// The datasets of one table.
#[derive(Clone, Debug, PartialEq)]
pub struct Hdf5Table {
    /// The name of the main dataset, whose shape is (times, columns).
    pub name: String,
    /// The points, if the table has a row for each point at each time. Rows then start with t, x
    /// and y, which go to `NAME_t` and `NAME_p`, and the main dataset is (times, points, values).
    pub points: Option<Vec<[f64; 2]>>,
}

impl Hdf5Table {
    pub(super) fn rows_up_to(&self, path: &Path, width: usize, end: f64) -> io::Result<KeptRows> {
        let none = KeptRows::default();
        let Ok(file) = h5::open(path) else { return Ok(KeptRows { drops_rows: true, ..none }) };
        Ok(match self.stored_times(&file, width) {
            Ok(Some(times)) => {
                let length = times.iter().take_while(|&&time| time <= end).count();
                let rows = self.rows(&file, &times[..length])?;
                KeptRows { length: length as u64, rows, drops_rows: length < times.len(), ..none }
            }
            _ => KeptRows { drops_rows: file.link_exists(&self.name), ..none },
        })
    }

    /// The rows in `file` at its first `times`.
    fn rows(&self, file: &File, times: &[f64]) -> hdf5::Result<Rows> {
        let Some(last) = times.len().checked_sub(1) else { return Ok(Rows::default()) };
        let (values, points) =
            (file.dataset(&self.name)?, self.points.as_ref().map_or(1, Vec::len));
        let row = |time: usize, point: usize| -> hdf5::Result<Vec<f64>> {
            let Some(points) = &self.points else {
                return Ok(values.read_slice_1d(s![time, ..])?.to_vec());
            };
            let values = values.read_slice_1d(s![time, point, ..])?.to_vec();
            Ok([&[times[time]], &points[point][..], &values].concat())
        };
        Ok(Rows {
            count: (times.len() * points) as u64,
            first: row(0, 0)?,
            last: row(last, points - 1)?,
        })
    }

    /// Truncates the datasets' time axis to `length`, or creates them anew if `length` is 0.
    pub(super) fn truncate(&self, file: &File, width: usize, length: usize) -> hdf5::Result<()> {
        for (name, shape) in self.extendible_datasets(width) {
            if length > 0 {
                file.dataset(&name)?.resize([&[length], &shape[..]].concat())?;
                continue;
            }
            remove(file, &name)?;
            let chunk_times = CHUNK_VALUES.div_ceil(shape.iter().product());
            let fixed = shape.iter().map(|&size| Extent::fixed(size));
            let extents: Vec<Extent> = [Extent::resizable(0)].into_iter().chain(fixed).collect();
            let chunk = [&[chunk_times], &shape[..]].concat();
            file.new_dataset::<f64>().chunk(chunk).shape(extents).create(name.as_str())?;
        }
        if let (0, Some(points)) = (length, &self.points) {
            let name = format!("{}_p", self.name);
            remove(file, &name)?;
            file.new_dataset_builder().with_data(aview2(points)).create(name.as_str())?;
        }
        Ok(())
    }

    pub(super) fn append(&self, file: &File, width: usize, cells: &[Cell]) -> hdf5::Result<()> {
        let number = |cell: &Cell| cell.to_number();
        let parts: Vec<Vec<f64>> = match &self.points {
            None => vec![cells.iter().map(number).collect()],
            Some(points) => vec![
                cells.chunks(width).flat_map(|row| &row[COORDINATES..]).map(number).collect(),
                cells.iter().step_by(width * points.len()).map(number).collect(),
            ],
        };
        for ((name, shape), values) in self.extendible_datasets(width).into_iter().zip(parts) {
            append_values(&file.dataset(&name)?, &shape, &values)?;
        }
        Ok(())
    }

    /// The name of each dataset that grows, and its shape without the time axis.
    fn extendible_datasets(&self, width: usize) -> Vec<(String, Vec<usize>)> {
        match &self.points {
            None => vec![(self.name.clone(), vec![width])],
            Some(points) => vec![
                (self.name.clone(), vec![points.len(), width - COORDINATES]),
                (format!("{}_t", self.name), vec![]),
            ],
        }
    }

    /// The times in `file`, if its datasets have this table's shapes and points.
    fn stored_times(&self, file: &File, width: usize) -> hdf5::Result<Option<Vec<f64>>> {
        for (name, shape) in self.extendible_datasets(width) {
            if file.dataset(&name)?.shape().get(1..) != Some(&shape) {
                return Ok(None);
            }
        }
        let Some(points) = &self.points else {
            return Ok(Some(file.dataset(&self.name)?.read_slice_1d(s![.., 0])?.to_vec()));
        };
        let read = |suffix| file.dataset(&format!("{}_{suffix}", self.name))?.read_raw::<f64>();
        (read("p")? == points.as_flattened()).then(|| read("t")).transpose()
    }
}

pub(super) fn edit(
    path: &Path,
    original: Option<&Path>,
    change: impl FnOnce(&File) -> hdf5::Result<()>,
) -> io::Result<()> {
    h5::rewrite(path, original, change).map_err(|error| error.cause)
}

pub(super) fn has_all_rows_of(file: &File, copy: &File) -> hdf5::Result<bool> {
    let begins_alike = |name: String| {
        let [now, before] = [file, copy].map(|file| h5::read_bytes(&h5::dataset(file, &name)?));
        Ok(now?.starts_with(&before?))
    };
    let alike = h5::dataset_names(copy)?.into_iter().map(begins_alike);
    Ok(!alike.collect::<hdf5::Result<Vec<_>>>()?.contains(&false))
}

fn remove(file: &File, name: &str) -> hdf5::Result<()> {
    if file.link_exists(name) { file.unlink(name) } else { Ok(()) }
}

fn append_values(dataset: &Dataset, shape: &[usize], values: &[f64]) -> hdf5::Result<()> {
    let (before, added) = (dataset.shape()[0], values.len() / shape.iter().product::<usize>());
    dataset.resize([&[before + added], shape].concat())?;
    let mut slab = vec![SliceOrIndex::from(before..before + added)];
    slab.extend(shape.iter().map(|&size| SliceOrIndex::from(0..size)));
    let values = ArrayView::from_shape([&[added], shape].concat(), values)?;
    dataset.write_slice(values, Hyperslab::from(slab))
}
