//! What a snapshot holds, in our own group, so that its run can go on bit for bit.

use std::collections::BTreeMap;

use hdf5::{Group, Result};
use solver_core::flow::Checkpoint;
use solver_core::nodal::Nodal;

use crate::h5;

const GROUP: &str = "checkpoint";

/// The parts of a [`Checkpoint`] that PyFR's layout lacks.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    pub steps: u64,
    /// The state, where the snapshot's fields hold it only in part, or rounded.
    pub state: Option<Nodal>,
    pub numbers: BTreeMap<String, f64>,
    pub fields: BTreeMap<String, Nodal>,
    pub lists: BTreeMap<String, Vec<f64>>,
}

/// Names go in lists, as they may hold what a dataset's name may not.
pub(super) fn write(own: &Group, checkpoint: &Checkpoint, with_state: bool) -> Result<()> {
    let group = own.create_group(GROUP)?;
    h5::write_scalar(&group, "steps", checkpoint.steps)?;
    let (names, numbers): (Vec<&String>, Vec<f64>) = checkpoint.numbers.iter().unzip();
    h5::write_texts(&group, "number-names", names.len(), &names)?;
    h5::write_array(&group, "numbers", &[numbers.len()], &numbers)?;
    let names: Vec<&String> = checkpoint.fields.keys().collect();
    h5::write_texts(&group, "field-names", names.len(), &names)?;
    for (index, field) in checkpoint.fields.values().enumerate() {
        write_nodal(&group.create_group(&format!("field-{index}"))?, field)?;
    }
    let names: Vec<&String> = checkpoint.lists.keys().collect();
    h5::write_texts(&group, "list-names", names.len(), &names)?;
    for (index, list) in checkpoint.lists.values().enumerate() {
        h5::write_array(&group, &format!("list-{index}"), &[list.len()], list)?;
    }
    if with_state {
        write_nodal(&group.create_group("state")?, &checkpoint.state)?;
    }
    Ok(())
}

pub(super) fn read(own: &Group) -> Result<History> {
    if !own.link_exists(GROUP) {
        return Ok(History::default());
    }
    let group = own.group(GROUP)?;
    let numbers = h5::dataset(&group, "numbers")?.read_raw::<f64>()?;
    let field = |(index, name)| Ok((name, read_nodal(&group.group(&format!("field-{index}"))?)?));
    let list =
        |(index, name)| Ok((name, h5::dataset(&group, &format!("list-{index}"))?.read_raw()?));
    Ok(History {
        lists: h5::read_texts(&group, "list-names")?
            .into_iter()
            .enumerate()
            .map(list)
            .collect::<Result<_>>()?,
        steps: h5::read_scalar(&group, "steps")?,
        state: group
            .link_exists("state")
            .then(|| read_nodal(&group.group("state")?))
            .transpose()?,
        numbers: h5::read_texts(&group, "number-names")?.into_iter().zip(numbers).collect(),
        fields: h5::read_texts(&group, "field-names")?
            .into_iter()
            .enumerate()
            .map(field)
            .collect::<Result<_>>()?,
    })
}

fn write_nodal(group: &Group, nodal: &Nodal) -> Result<()> {
    let rows = |values: &[f64]| values.len().checked_div(nodal.width()).unwrap_or(0);
    let points: Vec<u32> =
        (0..nodal.elements()).map(|element| rows(nodal.element(element)) as u32).collect();
    h5::write_array(group, "points", &[points.len()], &points)?;
    h5::write_array(group, "values", &[rows(nodal.values()), nodal.width()], nodal.values())
        .map(drop)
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
