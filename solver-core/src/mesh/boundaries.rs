//! Assigns each face that has no neighbour to a named boundary, or to a periodic partner.

use std::collections::{BTreeMap, BTreeSet};

use super::boundary_checks::check_all_assigned;
use super::edges::{FacesByNodes, UNASSIGNED};
use super::{Across, EdgeGroup, Face, Mesh, PeriodicPair, periodic};
use crate::error::{InputError, Warning};

/// Merges groups whose names differ only in letter case.
pub(super) fn merge(groups: Vec<EdgeGroup>) -> Vec<EdgeGroup> {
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

/// Assigns every remaining face: to a group that the `case` names, else to a partner by
/// `periodic_nodes`, else to the smallest group that holds it. Without a case, all groups take
/// precedence over `periodic_nodes`.
pub(super) fn assign(
    mesh: &mut Mesh,
    lookup: &FacesByNodes,
    groups: &[EdgeGroup],
    case: Option<&[String]>,
    periodic_nodes: &[[u32; 2]],
) -> Result<Vec<Warning>, InputError> {
    let named: BTreeSet<String> = case.into_iter().flatten().map(|n| n.to_lowercase()).collect();
    let (in_case, mut others): (Vec<usize>, Vec<usize>) =
        (0..groups.len()).partition(|&group| named.contains(&groups[group].name.to_lowercase()));
    let faces_of = |group: usize| groups[group].edges.iter().flat_map(|&ends| lookup.faces(ends));
    let mut warnings = Vec::new();

    // The groups that the case names.
    let periodic: BTreeSet<Face> =
        mesh.periodic.iter().flat_map(|pair| pair.faces.as_flattened()).copied().collect();
    for group in in_case {
        for face in faces_of(group).filter(|face| !periodic.contains(face)) {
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

    // The periodic nodes.
    let grouped: BTreeSet<Face> = others.iter().flat_map(|&group| faces_of(group)).collect();
    let (joined, joinable): (Vec<_>, Vec<_>) =
        periodic::pair_by_nodes(mesh, &mesh.unassigned_faces(), periodic_nodes)
            .into_iter()
            .partition(|pair| case.is_some() || !pair.iter().any(|face| grouped.contains(face)));
    if let Some(&[face, _]) = joinable.first() {
        let edge = mesh.describe_face(face);
        warnings.push(mesh.origin.warn(
            format!("$Periodic links named curves, as at {edge}; for now they are boundaries"),
            "a case that gives them no condition joins them; PyFR joins only groups with names \
             such as `periodic_0_l` and `periodic_0_r`",
        ));
    }
    mesh.joinable = joinable;
    joined.iter().for_each(|&pair| mesh.join(pair));
    let linked: BTreeSet<Face> = joined.as_flattened().iter().copied().collect();
    if !joined.is_empty() {
        mesh.periodic.push(PeriodicPair { name: "$Periodic".into(), faces: joined });
    }

    // The other groups, smallest first.
    others.sort_by_key(|&group| groups[group].edges.len());
    for group in others {
        let free: Vec<Face> =
            faces_of(group).filter(|&face| mesh.across(face) == UNASSIGNED).collect();
        if free.is_empty() && !faces_of(group).any(|face| linked.contains(&face)) {
            warnings.push(mesh.origin.warn(
                format!("the group `{}` is not used", groups[group].name),
                "it lies inside the domain, or other groups hold all its edges; to use it, run \
                 the .msh file with a case that gives it a condition",
            ));
        }
        free.into_iter().for_each(|face| mesh.set_across(face, Across::Boundary(group as u32)));
    }

    check_all_assigned(mesh, periodic.is_empty().then_some(groups))?;
    number_boundaries(mesh, groups);
    Ok(warnings)
}

/// Turns the groups that received a face into the mesh's boundaries, numbered without gaps.
fn number_boundaries(mesh: &mut Mesh, groups: &[EdgeGroup]) {
    let faces: Vec<(Face, u32)> = mesh.outer_faces().collect();
    let used = Vec::from_iter(BTreeSet::from_iter(faces.iter().map(|&(_, group)| group)));
    for (face, group) in faces {
        mesh.set_across(face, Across::Boundary(used.partition_point(|&g| g < group) as u32));
    }
    mesh.boundaries = used.iter().map(|&group| groups[group as usize].name.clone()).collect();
}

impl Mesh {
    /// Each face on a boundary, with that boundary.
    pub(super) fn outer_faces(&self) -> impl Iterator<Item = (Face, u32)> {
        self.faces().filter_map(|face| match self.across(face) {
            Across::Boundary(boundary) => Some((face, boundary)),
            Across::Face(_) => None,
        })
    }
}
