//! Chooses the part of the plane that a picture shows.

use std::collections::BTreeMap;

use solver_core::mesh::{Extent, Mesh, MeshField};
use solver_core::variables::{NVARS, U, V};

/// The room round the bodies and the length of their wake, in units of [`Bodies::size`].
const WIDE: [f64; 2] = [2.75, 10.0];
const CLOSE: [f64; 2] = [1.0, 3.0];

/// The wide view reaches this many times as far as does this share of ∫|∇u|² dA.
const WAKE_FACTOR: f64 = 1.5;
const WAKE_SHARE: f64 = 0.95;

/// It does not crop a mesh that is less than this many times as wide, or as high.
const NEARLY_WHOLE: f64 = 1.6;

/// A fitted view holds all that differs from the field's usual value by this share of the greatest difference.
const NOTICEABLE: f64 = 0.1;

#[derive(Clone, Copy)]
struct Bodies {
    extent: Extent,
    /// That of the largest, or the breadth of the group if that is more.
    size: f64,
}

/// The bodies with as much of their wake as the flow disturbs, or the whole mesh if it holds no body.
pub fn wide_view(field: MeshField) -> Extent {
    let Extent { min, max } = around_bodies(field, |bodies| {
        // Without a stream, the flow may fill a closed domain.
        if field.values.width() >= NVARS && mean_direction(field) == [0.0; 2] {
            return WIDE;
        }
        let wake = (WAKE_FACTOR * reach_of_shear(field, bodies)).ceil().clamp(CLOSE[1], WIDE[1]);
        [CLOSE[0] + (WIDE[0] - CLOSE[0]) * (wake - CLOSE[1]) / (WIDE[1] - CLOSE[1]), wake]
    });
    let domain = field.mesh.extent();
    let is_whole = |d: usize| domain.size()[d] < NEARLY_WHOLE * (max[d] - min[d]);
    Extent {
        min: [0, 1].map(|d| if is_whole(d) { domain.min[d] } else { min[d] }),
        max: [0, 1].map(|d| if is_whole(d) { domain.max[d] } else { max[d] }),
    }
}

/// The bodies with their near field, or the whole mesh if it holds no body.
pub fn close_view(field: MeshField) -> Extent {
    around_bodies(field, |_| CLOSE)
}

/// The whole mesh, or the bodies' surroundings if the bodies would be lost in it.
pub fn mesh_view(mesh: &Mesh) -> Extent {
    const MAX_RATIO: f64 = 50.0;
    let is_lost =
        |bodies: &Bodies| mesh.extent().longer_side() > MAX_RATIO * bodies.extent.longer_side();
    let around = |bodies| surroundings(mesh, bodies, [0.0; 2], [1.5, 0.0]);
    bodies(mesh).filter(is_lost).map_or_else(|| mesh.extent(), around)
}

/// The part of a `mesh` in which the `values` at some `points` stand out from their median, with a margin.
pub fn fitted_view(mesh: &Mesh, points: &[[f64; 2]], values: &[f64]) -> Option<Extent> {
    let mut finite = Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()));
    finite.sort_by(f64::total_cmp);
    let median = *finite.get(finite.len() / 2)?;
    let greatest = (finite[finite.len() - 1] - median).max(median - finite[0]);
    let standing_out = points
        .iter()
        .zip(values)
        .filter(|(_, value)| (*value - median).abs() > NOTICEABLE * greatest);
    let extent = Extent::around(standing_out.map(|(point, _)| *point));
    let around = Bodies { extent, size: extent.longer_side() };
    (around.size > 0.0).then(|| surroundings(mesh, around, [0.0; 2], [0.1, 0.0]))
}

fn around_bodies(field: MeshField, room: impl Fn(Bodies) -> [f64; 2]) -> Extent {
    let around = |bodies: Bodies| {
        let stream = (field.values.width() >= NVARS).then(|| mean_direction(field));
        let stream = stream.filter(|&direction| direction != [0.0; 2]);
        let direction = stream.unwrap_or_else(|| bearing(field, bodies.extent));
        surroundings(field.mesh, bodies, direction, room(bodies))
    };
    bodies(field.mesh).map_or_else(|| field.mesh.extent(), around)
}

/// The bodies with a `margin` all round and a `wake` downstream.
fn surroundings(
    mesh: &Mesh,
    Bodies { extent, size }: Bodies,
    direction: [f64; 2],
    [margin, wake]: [f64; 2],
) -> Extent {
    let domain = mesh.extent();
    let reach = |downstream: f64| {
        size * (margin + if downstream > 0.0 { wake } else { 0.4 * margin } * downstream)
    };
    Extent {
        min: [0, 1].map(|d| (extent.min[d] - reach(-direction[d])).max(domain.min[d])),
        max: [0, 1].map(|d| (extent.max[d] + reach(direction[d])).min(domain.max[d])),
    }
}

/// The distance from the `bodies` within which most of the shear lies, in units of their size. In two
/// dimensions, an element's share of ∫|∇u|² dA goes as the variance of its velocity.
fn reach_of_shear(field: MeshField, Bodies { extent, size }: Bodies) -> f64 {
    let of_element = |element: usize| {
        let (centre, values) = (field.mesh.centre(element), field.values.matrix(element));

        let columns = if values.ncols() >= NVARS { U..=V } else { 0..=0 };
        [
            extent.distance_to(centre) / size,
            columns.map(|column| values.column(column).var(0.0)).sum(),
        ]
    };
    let mut shares = Vec::from_iter((0..field.mesh.elements().len()).map(of_element));
    shares.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let mut left = WAKE_SHARE * shares.iter().map(|[_, share]| share).sum::<f64>();
    let last = shares.into_iter().find(|[_, share]| {
        left -= share;
        left < 0.0
    });
    last.map_or(f64::INFINITY, |[distance, _]| distance)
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

/// The bodies are the connected boundaries strictly inside the mesh's own box. If that rests on y = 0, as it does on an axis,
/// they may rest there too.
fn bodies(mesh: &Mesh) -> Option<Bodies> {
    let (domain, mut links) = (mesh.extent(), BTreeMap::<u32, Vec<u32>>::new());
    let is_on_axis = |y: f64| y.abs() <= 1e-12 * domain.longer_side();
    let is_straight =
        |face| mesh.face_tangent(face, 1.0)[1].abs() < 1e-6 * mesh.face_tangent(face, 1.0)[0].abs();
    let rests_on_axis = is_on_axis(domain.min[1]);
    for face in (0..mesh.boundaries().len()).flat_map(|boundary| mesh.boundary_faces(boundary)) {
        let ends @ [from, to] = mesh.face_nodes(face);
        if rests_on_axis
            && ends.iter().all(|&node| is_on_axis(mesh.nodes()[node as usize][1]))
            && is_straight(face)
        {
            continue;
        }
        links.entry(from).or_default().push(to);
        links.entry(to).or_default().push(from);
    }
    let (mut corners, mut largest) = (Vec::new(), 0.0);
    while let Some(&first) = links.keys().next() {
        let (mut pending, mut points) = (vec![first], Vec::new());
        while let Some(node) = pending.pop() {
            points.push(mesh.nodes()[node as usize]);
            pending.extend(links.remove(&node).unwrap_or_default());
        }
        let piece = Extent::around(points);
        let below = |d: usize| {
            if d == 1 && rests_on_axis { f64::INFINITY } else { piece.min[d] - domain.min[d] }
        };
        let gap = |d: usize| below(d).min(domain.max[d] - piece.max[d]);
        if (0..2).all(|d| gap(d) > 1e-4 * domain.size()[d]) {
            corners.extend([piece.min, piece.max]);
            largest = piece.longer_side().max(largest);
        }
    }
    let extent = Extent::around(corners);
    let [width, height] = extent.size();
    (largest > 0.0).then_some(Bodies { extent, size: width.min(height).max(largest) })
}
