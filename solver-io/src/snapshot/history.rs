//! The restart data in a snapshot's HDF5 group `solver`, from which a run resumes bit for bit.

use std::collections::BTreeMap;

use hdf5::{Group, Result};
use ndarray::{Array1, ArrayView2, aview1};
use solver_core::flow::Checkpoint;
use solver_core::nodal::Nodal;

use crate::h5;

const GROUP: &str = "checkpoint";

/// The parts of a [`Checkpoint`] that PyFR's layout lacks.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    pub steps: u64,
    /// The exact state, if the snapshot's fields hold only a region, or are in single precision.
    pub state: Option<Nodal>,
    pub scalars: BTreeMap<String, f64>,
    pub fields: BTreeMap<String, Nodal>,
    pub output_state: BTreeMap<String, Vec<f64>>,
}

/// Datasets are numbered, with their names in a separate list, as HDF5 restricts dataset names.
pub(super) fn write(solver_group: &Group, checkpoint: &Checkpoint, with_state: bool) -> Result<()> {
    let group = solver_group.create_group(GROUP)?;
    h5::write_scalar(&group, "steps", checkpoint.steps)?;
    let (names, scalars): (Vec<&String>, Vec<f64>) = checkpoint.scalars.iter().unzip();
    h5::write_texts(&group, "number-names", names.len(), &names)?;
    h5::write_array(&group, "numbers", aview1(&scalars))?;
    let names: Vec<&String> = checkpoint.fields.keys().collect();
    h5::write_texts(&group, "field-names", names.len(), &names)?;
    for (index, field) in checkpoint.fields.values().enumerate() {
        write_nodal(&group.create_group(&format!("field-{index}"))?, field)?;
    }
    let names: Vec<&String> = checkpoint.output_state.keys().collect();
    h5::write_texts(&group, "list-names", names.len(), &names)?;
    for (index, list) in checkpoint.output_state.values().enumerate() {
        h5::write_array(&group, &format!("list-{index}"), aview1(list))?;
    }
    if with_state {
        write_nodal(&group.create_group("state")?, &checkpoint.state)?;
    }
    Ok(())
}

pub(super) fn read(solver_group: &Group) -> Result<History> {
    if !solver_group.link_exists(GROUP) {
        return Ok(History::default());
    }
    let group = solver_group.group(GROUP)?;
    let list = |name: &str| h5::dataset(&group, name)?.read_raw::<f64>();
    let field = |name: &str| read_nodal(&group.group(name)?);
    let scalars = list("numbers")?;
    Ok(History {
        output_state: read_named(&group, "list", list)?,
        steps: h5::read_scalar(&group, "steps")?,
        state: group.link_exists("state").then(|| field("state")).transpose()?,
        scalars: h5::read_texts(&group, "number-names")?.into_iter().zip(scalars).collect(),
        fields: read_named(&group, "field", field)?,
    })
}

/// Reads `STEM-0`, `STEM-1` and so on, under the names that `STEM-names` lists.
fn read_named<T>(
    group: &Group,
    stem: &str,
    read: impl Fn(&str) -> Result<T>,
) -> Result<BTreeMap<String, T>> {
    let names = h5::read_texts(group, &format!("{stem}-names"))?.into_iter().enumerate();
    names.map(|(index, name)| Ok((name, read(&format!("{stem}-{index}"))?))).collect()
}

fn write_nodal(group: &Group, nodal: &Nodal) -> Result<()> {
    let rows = |values: &[f64]| values.len().checked_div(nodal.width()).unwrap_or(0);
    let points = (0..nodal.elements()).map(|element| rows(nodal.element(element)) as u32);
    h5::write_array(group, "points", Array1::from_iter(points).view())?;
    let values = ArrayView2::from_shape((rows(nodal.values()), nodal.width()), nodal.values())?;
    h5::write_array(group, "values", values).map(drop)
}

fn read_nodal(group: &Group) -> Result<Nodal> {
    let points = h5::dataset(group, "points")?.read_raw::<u32>()?;
    let points = || points.iter().map(|&count| count as usize);
    let values = h5::dataset(group, "values")?;
    match *values.shape() {
        [rows, width] if rows == points().sum::<usize>() => {
            let mut nodal = Nodal::zeros(width, points());
            values.read_into_raw(nodal.values_mut())?;
            Ok(nodal)
        }
        _ => Err(format!("the sizes in `{}` disagree", group.name()).into()),
    }
}
