//! Errors and warnings about a mesh's boundaries.

use std::collections::BTreeMap;

use super::edges::FacesByPosition;
use super::plane::{Extent, cross, dot, format_point, minus};
use super::{EdgeGroup, Face, Mesh};
use crate::error::{InputError, Origin, Warning};

/// Rejects a mesh with faces that have neither a neighbour nor a boundary, and names the likeliest
/// cause. `groups` is the mesh file's physical groups, or `None` if some became periodic pairs.
pub fn check_all_assigned(mesh: &Mesh, groups: Option<&[EdgeGroup]>) -> Result<(), InputError> {
    let unassigned = mesh.unassigned_faces();
    let Some(&first) = unassigned.first() else { return Ok(()) };
    let lookup = FacesByPosition::new(mesh, &unassigned);
    let coincides = |face: &Face| lookup.partner(mesh, *face, [0.0; 2]).is_some();
    let seam: Vec<Face> = unassigned.iter().copied().filter(coincides).collect();
    let extent = Extent::around(unassigned.iter().flat_map(|&face| mesh.face_ends(face)));
    let refuse = |cause: &str, remedy| Err(mesh.origin.refuse(cause, remedy));
    if let Some(&face) = seam.first() {
        let (count, point) = (seam.len() / 2, format_point(mesh.face_ends(face)[0]));
        refuse(
            &format!("elements meet along {count} edges with duplicate nodes, as at {point}"),
            "let the surfaces share one curve there, or merge the nodes with `Coherence;` \
             before meshing or `Coherence Mesh;` after it",
        )
    } else if groups.is_some_and(<[_]>::is_empty) {
        refuse(
            "the mesh has no physical groups on its boundary",
            "name each boundary in Gmsh, as in `Physical Curve(\"wall\") = {1, 2};`, and the \
             fluid with a Physical Surface",
        )
    } else if groups.is_some_and(|groups| groups.iter().all(|group| group.edges.is_empty())) {
        let cause = "the physical groups are named but empty, as Mesh.SaveAll leaves them in MSH 2";
        let remedy = "save as MSH 4.1 (`-format msh41`), or without Mesh.SaveAll";
        refuse(cause, remedy)
    } else {
        let (count, first) = (unassigned.len(), mesh.describe_face(first));
        refuse(
            &format!("{count} edges at {extent} are in no physical group, such as {first}"),
            "add their curves to a Physical Curve in Gmsh; if they lie inside the fluid, let the \
             surfaces on both sides share one curve",
        )
    }
}

/// Warns of each curved boundary that is meshed with straight edges. Such a boundary is recognised
/// by three gentle bends in a row, all in the same direction.
pub fn warn_of_straight_edged_curves(mesh: &Mesh) -> Vec<Warning> {
    /// The angles between edges, in radians, that are neither rounding error nor a corner.
    const GENTLE_BEND: std::ops::Range<f64> = 1e-3..0.8;
    let is_straight = |(face, _): &(Face, u32)| !mesh.elements[face.element as usize].curved;
    let straight = mesh.faces_with_boundary().filter(is_straight);
    let by_start_node: BTreeMap<(u32, u32), Face> =
        straight.map(|(face, boundary)| ((boundary, mesh.face_nodes(face)[0]), face)).collect();
    // The next face along the boundary, if it bends gently to the side that `sign` gives.
    let next_face = |boundary: u32, face: Face, sign: f64| {
        let [_, end] = mesh.face_nodes(face);
        let next = *by_start_node.get(&(boundary, end))?;
        let [a, b] = [face, next].map(|f| mesh.face_ends(f)).map(|[from, to]| minus(to, from));
        GENTLE_BEND.contains(&(sign * cross(a, b).atan2(dot(a, b)))).then_some(next)
    };
    let mut first_straight_faces = BTreeMap::new();
    for (&(boundary, _), &face) in &by_start_node {
        let is_arc = |sign| (0..3).try_fold(face, |f, _| next_face(boundary, f, sign)).is_some();
        if is_arc(1.0) || is_arc(-1.0) {
            first_straight_faces.entry(boundary as usize).or_insert(face);
        }
    }
    let warn = |(boundary, face): (usize, Face)| {
        let (name, near) = (&mesh.boundaries[boundary], format_point(mesh.face_ends(face)[1]));
        let cause = format!("the boundary `{name}` is curved near {near} but has straight edges");
        let remedy = "set Mesh.ElementOrder = 2 or higher in Gmsh, or wall forces will be poor";
        mesh.origin.warn(cause, remedy)
    };
    first_straight_faces.into_iter().map(warn).collect()
}

impl Mesh {
    /// Checks that the `names` with a condition in the `case` are exactly the mesh's boundaries.
    pub fn check_boundaries<'a>(
        &self,
        case: &Origin,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), InputError> {
        // For each name in lower case, its spelling in the mesh and in the case.
        let mut rows = BTreeMap::<String, [Option<&str>; 2]>::new();
        let (in_mesh, in_case) = (0, 1);
        for name in &self.boundaries {
            rows.entry(name.to_lowercase()).or_default()[in_mesh] = Some(name);
        }
        for name in names {
            rows.entry(name.to_lowercase()).or_default()[in_case] = Some(name);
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
}
