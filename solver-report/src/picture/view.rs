//! Chooses the part of the plane that a picture shows.

use std::collections::BTreeMap;

use solver_core::mesh::{Extent, Mesh, MeshField};
use solver_core::variables::{NVARS, U, V};

/// The bodies with their wake, or the whole mesh if it holds no body.
pub fn wide_view(field: MeshField) -> Extent {
    let (margin, wake) = (2.75, 10.0);
    around_bodies(field, margin, wake)
}

/// The bodies with their near field, or the whole mesh if it holds no body.
pub fn close_view(field: MeshField) -> Extent {
    let (margin, wake) = (1.0, 3.0);
    around_bodies(field, margin, wake)
}

/// The whole mesh, or the bodies' surroundings if the bodies would be lost in it.
pub fn mesh_view(mesh: &Mesh) -> Extent {
    const MAX_RATIO: f64 = 50.0;
    let is_lost = |bodies: &Extent| mesh.extent().longer_side() > MAX_RATIO * bodies.longer_side();
    let (margin, wake) = (1.5, 0.0);
    let around = |bodies| surroundings(mesh, bodies, [0.0; 2], margin, wake);
    bodies(mesh).filter(is_lost).map_or_else(|| mesh.extent(), around)
}

fn around_bodies(field: MeshField, margin: f64, wake: f64) -> Extent {
    let around = |bodies| {
        let stream = (field.values.width() >= NVARS).then(|| mean_direction(field));
        let stream = stream.filter(|&direction| direction != [0.0; 2]);
        let direction = stream.unwrap_or_else(|| bearing(field, bodies));
        surroundings(field.mesh, bodies, direction, margin, wake)
    };
    bodies(field.mesh).map_or_else(|| field.mesh.extent(), around)
}

/// The bodies with a `margin` all round and a `wake` downstream, both in units of the bodies' size.
fn surroundings(
    mesh: &Mesh,
    bodies: Extent,
    direction: [f64; 2],
    margin: f64,
    wake: f64,
) -> Extent {
    let (domain, size) = (mesh.extent(), bodies.longer_side());
    let reach = |downstream: f64| {
        size * (margin + if downstream > 0.0 { wake } else { 0.4 * margin } * downstream)
    };
    Extent {
        min: [0, 1].map(|d| (bodies.min[d] - reach(-direction[d])).max(domain.min[d])),
        max: [0, 1].map(|d| (bodies.max[d] + reach(direction[d])).min(domain.max[d])),
    }
}

/// Σu / Σ|u|, rounded to halves so that the view does not change from frame to frame.
fn mean_direction(field: MeshField) -> [f64; 2] {
    let (mut sum, mut speed) = ([0.0; 2], f64::MIN_POSITIVE);
    for state in field.values.values().chunks(field.values.width()) {
        let (u, v) = (state[U], state[V]);
        sum = [sum[0] + u, sum[1] + v];
        speed += (u * u + v * v).sqrt();
    }
    sum.map(|component| (2.0 * component / speed).round() / 2.0)
}

/// The side of the `bodies` on which a field without a stream, such as a mode, is strong. It is a
/// weighted mean of unit vectors, rounded as [`mean_direction`] is.
fn bearing(field: MeshField, bodies: Extent) -> [f64; 2] {
    let (mut sum, mut total) = ([0.0; 2], f64::MIN_POSITIVE);
    for element in 0..field.mesh.elements().len() {
        let strength = |point: &[f64]| match point.len() {
            NVARS.. => point[U] * point[U] + point[V] * point[V],
            _ => point[0] * point[0],
        };
        let points = field.values.element(element).chunks(field.values.width());
        let (weight, centre) =
            (points.map(strength).fold(0.0, f64::max), field.mesh.centre(element));
        let offset = [0, 1].map(|d| centre[d] - 0.5 * (bodies.min[d] + bodies.max[d]));
        let distance = offset[0].hypot(offset[1]).max(f64::MIN_POSITIVE);
        sum = [0, 1].map(|d| sum[d] + weight * (offset[d] / distance));
        total += weight;
    }
    sum.map(|component| (2.0 * component / total).round() / 2.0)
}

/// The bounding box of the bodies: the connected boundaries strictly inside the mesh's own box.
fn bodies(mesh: &Mesh) -> Option<Extent> {
    let mut links = BTreeMap::<u32, Vec<u32>>::new();
    for face in (0..mesh.boundaries().len()).flat_map(|boundary| mesh.boundary_faces(boundary)) {
        let [from, to] = mesh.face_nodes(face);
        links.entry(from).or_default().push(to);
        links.entry(to).or_default().push(from);
    }
    let (domain, mut corners) = (mesh.extent(), Vec::new());
    while let Some(&first) = links.keys().next() {
        let (mut pending, mut points) = (vec![first], Vec::new());
        while let Some(node) = pending.pop() {
            points.push(mesh.nodes()[node as usize]);
            pending.extend(links.remove(&node).unwrap_or_default());
        }
        let piece = Extent::around(points);
        let gap = |d: usize| (piece.min[d] - domain.min[d]).min(domain.max[d] - piece.max[d]);
        if (0..2).all(|d| gap(d) > 1e-4 * domain.size()[d]) {
            corners.extend([piece.min, piece.max]);
        }
    }
    (!corners.is_empty()).then(|| Extent::around(corners))
}
