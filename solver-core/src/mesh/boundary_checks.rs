//! Errors and warnings about a mesh's boundaries.

use std::collections::BTreeMap;

use super::plane::{cross, dot, minus};
use super::ungrouped::DEFAULT;
use super::{Face, Mesh};
use crate::error::{InputError, Origin, Warning};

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
        let (name, near) = (&mesh.boundaries[boundary], mesh.format_point(mesh.face_ends(face)[1]));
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
        let mut remedy = "give each boundary of the mesh one condition, under its name in the \
                          mesh; sides that are joined by a periodic translation take none"
            .to_owned();
        if rows.get(DEFAULT).is_some_and(|row| row.contains(&None)) {
            remedy += &format!("; `{DEFAULT}` stands only for the edges that are in no group");
        }
        let heading = [Some("in the mesh"), Some("in the case")];
        let table: String = [heading].into_iter().chain(rows.into_values()).map(line).collect();
        Err(case.refuse(
            format!("the case's boundaries do not match those of {}:{table}", self.origin),
            remedy,
        ))
    }
}
