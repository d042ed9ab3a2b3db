//! Assigns each face that has no neighbour to a named boundary, or to a periodic partner.

use std::collections::{BTreeMap, BTreeSet};

use super::edges::{FacesByNodes, UNASSIGNED};
use super::{Across, EdgeGroup, Face, Mesh, PeriodicPair, periodic};
use crate::error::{InputError, Warning};

/// The name of the periodic pair that linked nodes give.
pub(super) const LINKED: &str = "$Periodic";

/// Merges groups whose names differ only in letter case.
pub(super) fn merge_groups(groups: Vec<EdgeGroup>) -> Vec<EdgeGroup> {
    let (mut merged, mut indices) = (Vec::<EdgeGroup>::new(), BTreeMap::new());
    for group in groups {
        let index = *indices.entry(group.name.to_lowercase()).or_insert(merged.len());
        match merged.get_mut(index) {
            Some(earlier) => earlier.edges.extend(group.edges),
            None => merged.push(group),
        }
    }
    merged
}

/// Assigns the remaining faces: to a group in `case_boundaries`, else to a partner by
/// `periodic_nodes`, else to the smallest group that holds it. Without a case, all groups take
/// precedence over `periodic_nodes`.
pub(super) fn assign_faces(
    mesh: &mut Mesh,
    lookup: &FacesByNodes,
    groups: &[EdgeGroup],
    case_boundaries: Option<&[String]>,
    periodic_nodes: &[[u32; 2]],
) -> Result<Vec<Warning>, InputError> {
    let case_names = case_boundaries.unwrap_or_default().iter();
    let case_names: BTreeSet<String> = case_names.map(|name| name.to_lowercase()).collect();
    let is_in_case = |&group: &usize| case_names.contains(&groups[group].name.to_lowercase());
    let (in_case, mut others): (Vec<_>, Vec<_>) = (0..groups.len()).partition(is_in_case);
    let faces_of = |group: usize| groups[group].edges.iter().flat_map(|&ends| lookup.faces(ends));
    let mut warnings = Vec::new();
    mesh.boundaries = groups.iter().map(|group| group.name.clone()).collect();

    // The groups that the case names.
    let already_periodic: BTreeSet<Face> =
        mesh.periodic.iter().flat_map(|pair| pair.faces.as_flattened()).copied().collect();
    for group in in_case {
        for face in faces_of(group).filter(|face| !already_periodic.contains(face)) {
            if let across @ Across::Boundary(earlier) = mesh.across(face)
                && across != UNASSIGNED
                && earlier as usize != group
            {
                let (one, other) = (&groups[earlier as usize].name, &groups[group].name);
                let edge = mesh.describe_face(face);
                return Err(mesh.origin.refuse(
                    format!("{edge} is in both `{one}` and `{other}`, and each has a condition"),
                    "drop one of the conditions, or take the curve out of one Physical Curve",
                ));
            }
            mesh.set_across(face, Across::Boundary(group as u32));
        }
    }

    // The faces that `periodic_nodes` pairs up.
    let in_other_groups: BTreeSet<_> = others.iter().flat_map(|&group| faces_of(group)).collect();
    let has_no_group = |pair: &[Face; 2]| !pair.iter().any(|face| in_other_groups.contains(face));
    let is_to_join = |pair: &[Face; 2]| case_boundaries.is_some() || has_no_group(pair);
    let mut candidates = BTreeSet::from_iter(mesh.unassigned_faces());
    for pair in periodic::untranslated_copies(mesh, &candidates, periodic_nodes) {
        if is_to_join(&pair) {
            let sides = pair.map(|face| {
                let group = others.iter().find(|&&group| faces_of(group).any(|f| f == face));
                let name = group.map(|&group| format!(" of `{}`", groups[group].name));
                mesh.describe_face(face) + &name.unwrap_or_default()
            });
            return Err(periodic::refuse_untranslated(mesh, sides));
        }
        pair.iter().for_each(|face| _ = candidates.remove(face));
    }
    let pairs = periodic::pair_by_nodes(mesh, &candidates, periodic_nodes);
    let (joined, unjoined_faces): (Vec<_>, Vec<_>) = pairs.into_iter().partition(is_to_join);
    if let Some(&[face, _]) = unjoined_faces.first() {
        let edge = mesh.describe_face(face);
        warnings.push(mesh.origin.warn(
            format!("named curves that $Periodic links are kept as boundaries, as at {edge}"),
            "they are joined when a case gives them no boundary condition; PyFR joins only groups \
             with names such as `periodic_0_l` and `periodic_0_r`",
        ));
    }
    mesh.unjoined_faces = unjoined_faces;
    joined.iter().for_each(|&pair| mesh.join(pair));
    let joined_faces: BTreeSet<Face> = joined.as_flattened().iter().copied().collect();
    if !joined.is_empty() {
        mesh.periodic.push(PeriodicPair { name: LINKED.into(), faces: joined });
    }

    // The other groups, smallest first.
    others.sort_by_key(|&group| groups[group].edges.len());
    for group in others {
        let unassigned = Vec::from_iter(faces_of(group).filter(|&f| mesh.across(f) == UNASSIGNED));
        if unassigned.is_empty() && !faces_of(group).any(|face| joined_faces.contains(&face)) {
            warnings.push(mesh.origin.warn(
                format!("the group `{}` is not used", groups[group].name),
                "it lies inside the domain, or other groups hold all its edges; to use it, run \
                 the .msh file with a case that gives it a condition",
            ));
        }
        unassigned.into_iter().for_each(|f| mesh.set_across(f, Across::Boundary(group as u32)));
    }
    Ok(warnings)
}

/// Drops the boundaries that received no face, and numbers the others without gaps.
pub(super) fn drop_unused(mesh: &mut Mesh) {
    let faces: Vec<(Face, u32)> = mesh.faces_with_boundary().collect();
    let used = Vec::from_iter(BTreeSet::from_iter(faces.iter().map(|&(_, group)| group)));
    for (face, group) in faces {
        mesh.set_across(face, Across::Boundary(used.partition_point(|&g| g < group) as u32));
    }
    mesh.boundaries = used.iter().map(|&group| mesh.boundaries[group as usize].clone()).collect();
}

impl Mesh {
    pub(super) fn faces_with_boundary(&self) -> impl Iterator<Item = (Face, u32)> {
        self.faces().filter_map(|face| match self.across(face) {
            Across::Boundary(boundary) => Some((face, boundary)),
            Across::Face(_) => None,
        })
    }
}
