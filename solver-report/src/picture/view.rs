//! Chooses the part of the plane that a picture shows.

use std::collections::BTreeMap;

use solver_core::mesh::{Extent, Mesh, MeshField};
use solver_core::variables::{NVARS, U, V};

/// The bodies with their wake, or the whole mesh if it holds no body.
pub fn wide_view(field: MeshField) -> Extent {
    around_bodies(field, 2.75, 10.0)
}

/// The bodies with what is next to them, or the whole mesh if it holds no body.
pub fn close_view(field: MeshField) -> Extent {
    around_bodies(field, 1.0, 3.0)
}

/// The bodies with a `margin` all round and a `wake` downstream, both in units of the bodies' size.
fn around_bodies(field: MeshField, margin: f64, wake: f64) -> Extent {
    let whole = field.mesh.extent();
    let Some(bodies) = bodies(field.mesh) else { return whole };
    let (size, direction) = (bodies.size()[0].max(bodies.size()[1]), mean_direction(field));
    let reach = |downstream: f64| {
        size * (margin + if downstream > 0.0 { wake } else { 0.4 * margin } * downstream)
    };
    Extent {
        min: [0, 1].map(|d| (bodies.min[d] - reach(-direction[d])).max(whole.min[d])),
        max: [0, 1].map(|d| (bodies.max[d] + reach(direction[d])).min(whole.max[d])),
    }
}

/// The mean velocity over the mean speed, rounded to halves so that the view is steady in time.
fn mean_direction(field: MeshField) -> [f64; 2] {
    let (mut sum, mut speed) = ([0.0; 2], f64::MIN_POSITIVE);
    for state in field.values.values().chunks(NVARS) {
        let (u, v) = (state[U], state[V]);
        sum = [sum[0] + u, sum[1] + v];
        speed += (u * u + v * v).sqrt();
    }
    sum.map(|component| (2.0 * component / speed).round() / 2.0)
}

/// The bounding box of the bodies: the connected boundaries that do not touch the mesh's extent.
fn bodies(mesh: &Mesh) -> Option<Extent> {
    let mut links = BTreeMap::<u32, Vec<u32>>::new();
    for face in (0..mesh.boundaries().len()).flat_map(|boundary| mesh.boundary_faces(boundary)) {
        let [from, to] = mesh.face_nodes(face);
        links.entry(from).or_default().push(to);
        links.entry(to).or_default().push(from);
    }
    let (whole, mut corners) = (mesh.extent(), Vec::new());
    while let Some(&first) = links.keys().next() {
        let (mut waiting, mut points) = (vec![first], Vec::new());
        while let Some(node) = waiting.pop() {
            points.push(mesh.nodes()[node as usize]);
            waiting.extend(links.remove(&node).unwrap_or_default());
        }
        let piece = Extent::around(points);
        let gap = |d: usize| (piece.min[d] - whole.min[d]).min(whole.max[d] - piece.max[d]);
        if (0..2).all(|d| gap(d) > 1e-4 * whole.size()[d]) {
            corners.extend([piece.min, piece.max]);
        }
    }
    (!corners.is_empty()).then(|| Extent::around(corners))
}
