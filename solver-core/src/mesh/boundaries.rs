//! Giving each face on the rim of the domain its boundary, and matching those with a case's.

use std::collections::{BTreeMap, BTreeSet};

use super::edges::{Edges, OPEN, PlacedFaces};
use super::geometry::{Extent, cross, dot, minus, place};
use super::{Across, EdgeGroup, Face, Mesh, PeriodicPair, periodic};
use crate::error::{InputError, Origin, Warning};

/// Makes one group of those whose names differ only in letter case.
pub(super) fn merge(groups: Vec<EdgeGroup>) -> Vec<EdgeGroup> {
    let (mut merged, mut places) = (Vec::<EdgeGroup>::new(), BTreeMap::new());
    for group in groups {
        let place = *places.entry(group.name.to_lowercase()).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(earlier) => earlier.edges.extend(group.edges),
            None => merged.push(group),
        }
    }
    merged
}

/// Closes every open face: by a group that the `case` names, else by `periodic_nodes`, else by
/// the smallest group that holds it. Without a case, groups go before `periodic_nodes`.
pub(super) fn assign(
    mesh: &mut Mesh,
    edges: &Edges,
    groups: &[EdgeGroup],
    case: Option<&[String]>,
    periodic_nodes: &[[u32; 2]],
) -> Result<Vec<Warning>, InputError> {
    let named: BTreeSet<String> = case.into_iter().flatten().map(|n| n.to_lowercase()).collect();
    let (chosen, mut others): (Vec<usize>, Vec<usize>) =
        (0..groups.len()).partition(|&group| named.contains(&groups[group].name.to_lowercase()));
    let faces_of = |group: usize| groups[group].edges.iter().flat_map(|&ends| edges.faces(ends));
    let mut warnings = Vec::new();

    let periodic: BTreeSet<Face> =
        mesh.periodic.iter().flat_map(|pair| pair.faces.as_flattened()).copied().collect();
    for group in chosen {
        for face in faces_of(group).filter(|face| !periodic.contains(face)) {
            match mesh.across(face) {
                across @ Across::Boundary(rival) if across != OPEN && rival as usize != group => {
                    return Err(two_conditions(
                        mesh,
                        face,
                        [&groups[rival as usize], &groups[group]],
                    ));
                }
                _ => mesh.set_across(face, Across::Boundary(group as u32)),
            }
        }
    }

    let grouped: BTreeSet<Face> = others.iter().flat_map(|&group| faces_of(group)).collect();
    let (joined, kept): (Vec<_>, Vec<_>) =
        periodic::linked(mesh, &mesh.open_faces(), periodic_nodes)
            .into_iter()
            .partition(|pair| case.is_some() || !pair.iter().any(|face| grouped.contains(face)));
    if let Some(&[face, _]) = kept.first() {
        let edge = mesh.describe_face(face);
        warnings.push(mesh.origin.warn(
            format!("$Periodic links named curves, as at {edge}; for now they are boundaries"),
            "a case that gives them no condition joins them; PyFR joins only groups with names \
             such as `periodic_0_l` and `periodic_0_r`",
        ));
    }
    mesh.joinable = kept;
    joined.iter().for_each(|&pair| mesh.join(pair));
    let linked: BTreeSet<Face> = joined.as_flattened().iter().copied().collect();
    if !joined.is_empty() {
        mesh.periodic.push(PeriodicPair { name: "$Periodic".into(), faces: joined });
    }

    others.sort_by_key(|&group| groups[group].edges.len());
    for group in others {
        let free: Vec<Face> = faces_of(group).filter(|&face| mesh.across(face) == OPEN).collect();
        if free.is_empty() && !faces_of(group).any(|face| linked.contains(&face)) {
            warnings.push(mesh.origin.warn(
                format!("the group `{}` is not used", groups[group].name),
                "it lies inside the domain, or other groups hold all its edges; to use it, run \
                 the .msh file with a case that gives it a condition",
            ));
        }
        free.into_iter().for_each(|face| mesh.set_across(face, Across::Boundary(group as u32)));
    }

    check_closed(mesh, periodic.is_empty().then_some(groups))?;
    keep_used(mesh, groups);
    Ok(warnings)
}

fn two_conditions(mesh: &Mesh, face: Face, [one, other]: [&EdgeGroup; 2]) -> InputError {
    let edge = mesh.describe_face(face);
    mesh.origin.refuse(
        format!("{edge} is in both `{}` and `{}`, and each has a condition", one.name, other.name),
        "drop one of the conditions, or take the curve out of one Physical Curve",
    )
}

/// Refuses a mesh that still has open faces, with the likeliest reason. The `groups` are given if
/// they are all that the file has, with none that is periodic by name.
fn check_closed(mesh: &Mesh, groups: Option<&[EdgeGroup]>) -> Result<(), InputError> {
    let open = mesh.open_faces();
    let Some(&first) = open.first() else { return Ok(()) };
    let placed = PlacedFaces::new(mesh, &open);
    let seam: Vec<&Face> =
        open.iter().filter(|&&face| placed.partner(mesh, face, [0.0; 2]).is_some()).collect();
    let extent = Extent::around(open.iter().flat_map(|&face| mesh.face_ends(face)));
    let (cause, remedy) = if let Some(&&face) = seam.first() {
        (
            format!(
                "elements meet along {} edges with coincident nodes that they do not share, \
                 as at {}",
                seam.len() / 2,
                place(mesh.face_ends(face)[0])
            ),
            "let the surfaces share one curve there, or merge the duplicates with `Coherence;` \
             before meshing or `Coherence Mesh;` after it",
        )
    } else if groups.is_some_and(<[_]>::is_empty) {
        (
            "the mesh has no physical groups on its boundary".into(),
            "name each boundary in Gmsh, as in `Physical Curve(\"wall\") = {1, 2};`, and the \
             fluid with a Physical Surface",
        )
    } else if groups.is_some_and(|groups| groups.iter().all(|group| group.edges.is_empty())) {
        (
            "the physical groups are named but empty, as Mesh.SaveAll leaves them in MSH 2".into(),
            "save as MSH 4.1 (`-format msh41`), or without Mesh.SaveAll",
        )
    } else {
        (
            format!(
                "{} edges on the boundary are in no physical group; they lie at {extent}, and \
                 the first is {}",
                open.len(),
                mesh.describe_face(first)
            ),
            "add their curves to a Physical Curve in Gmsh; if they lie inside the fluid, let the \
             surfaces on both sides share one curve",
        )
    };
    Err(mesh.origin.refuse(cause, remedy))
}

/// Makes boundaries of the groups that got a face, and numbers them without gaps.
fn keep_used(mesh: &mut Mesh, groups: &[EdgeGroup]) {
    let faces: Vec<(Face, u32)> = mesh.rim().collect();
    let used: BTreeSet<u32> = faces.iter().map(|&(_, group)| group).collect();
    let used: Vec<u32> = used.into_iter().collect();
    for (face, group) in faces {
        mesh.set_across(face, Across::Boundary(used.partition_point(|&g| g < group) as u32));
    }
    mesh.boundaries = used.iter().map(|&group| groups[group as usize].name.clone()).collect();
}

/// Warns of each boundary whose straight edges bend gently the same way, time after time.
pub(super) fn faceted(mesh: &Mesh) -> Vec<Warning> {
    /// The turns, in radians, that are neither rounding nor a corner.
    const GENTLE: std::ops::Range<f64> = 1e-3..0.8;
    let straight = mesh.rim().filter(|(face, _)| !mesh.elements[face.element as usize].curved);
    let starting: BTreeMap<(u32, u32), Face> =
        straight.map(|(face, boundary)| ((boundary, mesh.face_nodes(face)[0]), face)).collect();
    let direction = |face| minus(mesh.face_ends(face)[1], mesh.face_ends(face)[0]);
    let bend = |boundary: u32, face: Face, sign: f64| {
        let next = *starting.get(&(boundary, mesh.face_nodes(face)[1]))?;
        let (before, after) = (direction(face), direction(next));
        GENTLE.contains(&(sign * cross(before, after).atan2(dot(before, after)))).then_some(next)
    };
    let mut found = BTreeMap::new();
    for (&(boundary, _), &face) in &starting {
        let thrice = |sign| (0..3).try_fold(face, |face, _| bend(boundary, face, sign)).is_some();
        if thrice(1.0) || thrice(-1.0) {
            found.entry(boundary as usize).or_insert(face);
        }
    }
    let warn = |(boundary, face): (usize, Face)| {
        let (name, near) = (&mesh.boundaries[boundary], place(mesh.face_ends(face)[1]));
        mesh.origin.warn(
            format!(
                "the boundary `{name}` is curved near {near} but has straight edges, which \
                 spoils the forces on a wall"
            ),
            "set Mesh.ElementOrder = 2 or higher in Gmsh",
        )
    };
    found.into_iter().map(warn).collect()
}

impl Mesh {
    /// Checks that the `names` that a `case` gives a condition are exactly the mesh's boundaries.
    pub fn check_boundaries<'a>(
        &self,
        case: &Origin,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), InputError> {
        let mut rows = BTreeMap::<String, [Option<&str>; 2]>::new();
        for name in &self.boundaries {
            rows.entry(name.to_lowercase()).or_default()[0] = Some(name);
        }
        for name in names {
            rows.entry(name.to_lowercase()).or_default()[1] = Some(name);
        }
        if rows.values().flatten().all(Option::is_some) {
            return Ok(());
        }
        let width = self.boundaries.iter().map(|name| name.chars().count()).fold(12, usize::max);
        let line = |[mesh, case]: [Option<&str>; 2]| {
            format!("\n    {:width$}  {}", mesh.unwrap_or("(missing)"), case.unwrap_or("(missing)"))
        };
        let heading = [Some("in the mesh"), Some("in the case")];
        let table: String = [heading].into_iter().chain(rows.into_values()).map(line).collect();
        Err(case.refuse(
            format!("the case's boundaries do not match those of {}:{table}", self.origin),
            "give each boundary of the mesh one condition, under its name in the mesh; periodic \
             sides take none",
        ))
    }

    /// Each face on a boundary, with that boundary.
    fn rim(&self) -> impl Iterator<Item = (Face, u32)> {
        self.faces().filter_map(|face| match self.across(face) {
            Across::Boundary(boundary) => Some((face, boundary)),
            Across::Face(_) => None,
        })
    }
}
