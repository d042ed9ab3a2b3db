//! Edges that have no neighbour and no group: the boundary `default`, or a mistake in the mesh.

use super::boundaries::LINKED;
use super::edges::FacesByPosition;
use super::plane::{Extent, distance, minus};
use super::{Across, EdgeGroup, Face, Locator, Mesh};
use crate::error::{InputError, Warning};

/// The name of the boundary that the edges in no group form.
pub(super) const DEFAULT: &str = "default";

/// A gap between two elements is a seam if it is narrower than this, relative to their edge.
const SEAM_WIDTH: f64 = 1e-4;

/// Makes the unassigned faces the boundary [`DEFAULT`], with a warning that counts them. Refuses
/// them if they look like a mistake, or if there is a case and it gives them no condition.
pub(super) fn assign(
    mesh: &mut Mesh,
    groups: &[EdgeGroup],
    case_boundaries: Option<&[String]>,
    links_need_groups: bool,
) -> Result<Option<Warning>, InputError> {
    let faces = mesh.unassigned_faces();
    let Some(&first) = faces.first() else { return Ok(None) };
    refuse_seams(mesh, &faces)?;
    let has_named_pairs = mesh.periodic.iter().any(|pair| pair.name != LINKED);
    if !has_named_pairs && !groups.is_empty() && groups.iter().all(|group| group.edges.is_empty()) {
        return Err(mesh.origin.refuse(
            "the physical groups are named but empty, as Mesh.SaveAll leaves them in MSH 2",
            "save as MSH 4.1 (`-format msh41`), or without Mesh.SaveAll",
        ));
    }
    let extent = Extent::around(faces.iter().flat_map(|&face| mesh.face_ends(face)));
    let edges = match faces.len() {
        1 => format!("1 edge at {extent} is in no physical group"),
        count => format!("{count} edges at {extent} are in no physical group"),
    };
    let periodic_hint = match links_need_groups {
        true => {
            "; if they are periodic, save as MSH 4.1, as MSH 2 keeps a Periodic Curve only if \
             both sides are in groups"
        }
        false => "",
    };
    let is_name_taken = mesh.boundary(DEFAULT).is_some();
    let is_default = |name: &String| name.eq_ignore_ascii_case(DEFAULT);
    if is_name_taken || case_boundaries.is_some_and(|names| !names.iter().any(is_default)) {
        let cause = match groups.is_empty() && !has_named_pairs {
            true => "the mesh has no physical groups on its boundary".to_owned(),
            false => format!("{edges}, such as {}", mesh.describe_face(first)),
        };
        let offer = match is_name_taken {
            true => "; `[boundary.default]` does not take them, as a group has that name",
            false => ", or give them all one condition in the case, under `[boundary.default]`",
        };
        let remedy = "name the curves in Gmsh, as in `Physical Curve(\"wall\") = {1, 2};`";
        return Err(mesh.origin.refuse(cause, format!("{remedy}{offer}{periodic_hint}")));
    }
    let boundary = Across::Boundary(mesh.boundaries.len() as u32);
    mesh.boundaries.push(DEFAULT.to_owned());
    faces.into_iter().for_each(|face| mesh.set_across(face, boundary));
    Ok(Some(mesh.origin.warn(
        format!("{edges}, and taken as the boundary `{DEFAULT}`"),
        format!("put any that need another condition in a Physical Curve{periodic_hint}"),
    )))
}

/// Refuses `faces` that have fluid on both sides, and so are no boundary.
fn refuse_seams(mesh: &Mesh, faces: &[Face]) -> Result<(), InputError> {
    let lookup = FacesByPosition::new(mesh, faces);
    let coincides = |face: &&Face| lookup.partner(mesh, **face, [0.0; 2]).is_some();
    let seam: Vec<&Face> = faces.iter().filter(coincides).collect();
    if let Some(&&face) = seam.first() {
        let (count, point) = (seam.len() / 2, mesh.format_point(mesh.face_ends(face)[0]));
        return Err(mesh.origin.refuse(
            format!("elements meet along {count} edges with duplicate nodes, as at {point}"),
            "let the surfaces share one curve there, or merge the nodes with `Coherence;` \
             before meshing or `Coherence Mesh;` after it",
        ));
    }
    // Where the two sides of a seam are meshed differently, no edges coincide.
    let locator = Locator::new(mesh);
    for &face in faces {
        let [from, middle, to] = [-1.0, 0.0, 1.0].map(|along| mesh.on_face(face, along));
        let [dx, dy] = minus(to, from).map(|x| SEAM_WIDTH * x);
        let (nearest, gap) = locator.nearest([middle[0] + dy, middle[1] - dx]);
        if nearest.element != face.element as usize && gap < 0.1 * SEAM_WIDTH * distance(from, to) {
            let (edge, other) = (mesh.describe_face(face), mesh.elements[nearest.element].tag);
            return Err(mesh.origin.refuse(
                format!(
                    "{edge} lies inside the fluid, but is not an edge of element {other} beyond it"
                ),
                "let the surfaces on both sides share one curve, and cut each hole out of its \
                 surface; hanging nodes are not supported",
            ));
        }
    }
    Ok(())
}
