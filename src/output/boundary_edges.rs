//! Which edges each boundary holds. A mesh's UUID does not tell, so snapshots store that too.

use solver_core::mesh::Mesh;
use solver_io::mesh::boundary_fingerprints;

use super::OutputState;

/// Starts the key in [`OutputState`] of the fingerprint of a boundary's edges.
const KEY: &str = "edges of ";

/// The entries of an [`OutputState`] that tell which edges each boundary of `mesh` has.
pub fn edges_of_boundaries(mesh: &Mesh) -> OutputState {
    let entry = |(name, hash): (&String, u32)| {
        (format!("{KEY}{}", name.to_lowercase()), vec![f64::from(hash)])
    };
    mesh.boundaries().iter().zip(boundary_fingerprints(mesh)).map(entry).collect()
}

/// The boundaries of `mesh` that have other edges than in the `stored` state, in lower case.
pub fn changed_boundaries(mesh: &Mesh, stored: &OutputState) -> Vec<String> {
    let edges = edges_of_boundaries(mesh).into_iter();
    let changed = edges.filter(|(key, now)| stored.get(key).is_some_and(|before| before != now));
    changed.map(|(key, _)| key[KEY.len()..].to_owned()).collect()
}
