//! The checksums of a snapshot's datasets.
//!
//! HDF5's own filter would not do: it skips scalars, and passes a chunk that is all zeros.

use hdf5::{Group, Result};
use xxhash_rust::xxh3::Xxh3;

use crate::h5;

/// The dataset in the group `solver`. Each entry is a checksum and the name of its dataset.
pub(super) const NAME: &str = "checksums";

/// All that the group `solver` holds in a file without checksums.
const OTHER_MEMBERS: [&str; 4] = ["case", "checkpoint", "mesh", "version"];

/// Adds the checksums of all datasets under `root`.
pub(super) fn write(root: &Group, solver_group: &Group) -> Result<()> {
    let entry = |name: &String| Ok(format!("{:016x} {name}", checksum(root, name)?));
    let entries = h5::dataset_names(root)?.iter().map(entry).collect::<Result<Vec<_>>>()?;
    h5::write_texts(solver_group, NAME, entries.len(), &entries)
}

/// Fails if a dataset does not match its checksum. Datasets that were added later have none.
pub(super) fn verify(root: &Group, solver_group: &Group) -> Result<()> {
    // Damage may hit the very name of the checksums, so their absence alone proves nothing.
    let members = solver_group.member_names()?;
    if members.iter().all(|name| OTHER_MEMBERS.contains(&name.as_str())) {
        return Ok(());
    }
    let entries = h5::read_texts(solver_group, NAME)?;
    for entry in entries.iter().chain(entries.is_empty().then_some(&String::new())) {
        let (stored, name) = entry.split_once(' ').ok_or("its list of checksums is cut")?;
        if stored != format!("{:016x}", checksum(root, name)?) {
            return Err(format!("`{name}` does not match its checksum").into());
        }
    }
    Ok(())
}

/// A hash of the dataset's shape, values and attributes.
fn checksum(root: &Group, name: &str) -> Result<u64> {
    let (dataset, mut hash) = (h5::dataset(root, name)?, Xxh3::new());
    dataset.get_shape()?.iter().for_each(|&length| hash.update(&(length as u64).to_le_bytes()));
    hash.update(&h5::read_bytes(&dataset)?);
    if let Ok(points) = dataset.attr("pts") {
        points.read_raw::<f64>()?.iter().for_each(|x| hash.update(&x.to_le_bytes()));
    }
    Ok(hash.digest())
}
