//! Quadrature points on boundaries, ordered along each curve.

use std::collections::{BTreeMap, BTreeSet};

use super::mapper::PointMapper;
use crate::element::{LineQuadrature, PerShape};
use crate::mesh::{Face, Location, Mesh};
use crate::problem::{Problem, is_on_axis};

/// A quadrature point of a boundary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurfacePoint {
    /// The boundary's index in [`Mesh::boundaries`].
    pub boundary: usize,
    /// The position (x, y).
    pub position: [f64; 2],
    /// The unit normal, out of the fluid.
    pub normal: [f64; 2],
    /// The quadrature weight, a length.
    pub weight: f64,
    /// The area for which it stands: its weight, or round an axis that of its ring.
    pub area: f64,
    /// The arc length along the boundary, measured with the fluid on the left.
    pub distance: f64,
    /// Which of the boundary's disconnected curves the point lies on, counted from 0.
    pub curve: usize,
    /// Its element, and its place there.
    pub(crate) location: Location,
    /// The length of the face that holds the point.
    pub(crate) face_length: f64,
    /// The point's index among the points on all faces of its element.
    pub(crate) face_point: usize,
}

impl SurfacePoint {
    /// Its weight in a mean over its boundary. That is its area, which only the axis lacks.
    pub fn share(&self) -> f64 {
        if self.area > 0.0 { self.area } else { self.weight }
    }

    /// The unit vector along which `distance` grows.
    pub fn tangent(&self) -> [f64; 2] {
        [-self.normal[1], self.normal[0]]
    }
}

/// The points of `rule` on one face after another of each reference shape.
pub(crate) fn on_faces(rule: &LineQuadrature) -> PerShape<Vec<[f64; 2]>> {
    PerShape::from_fn(|shape| {
        let on_face = |face| rule.points.iter().map(move |&along| shape.on_face(face, along));
        (0..shape.faces()).flat_map(on_face).collect()
    })
}

/// The points of `rule` on each face of `boundaries`.
pub(crate) fn surface_points(
    mesh: &Mesh,
    problem: &Problem,
    boundaries: &[usize],
    rule: &LineQuadrature,
) -> Vec<SurfacePoint> {
    let count = rule.points.len();
    let on_faces = on_faces(rule);
    let mapper = PointMapper::new(mesh, problem.space.order, &on_faces);
    let mut points = Vec::new();
    for &boundary in boundaries {
        let (mut distance, mut curve, mut last_node) = (0.0, 0, None);
        for face @ Face { element, number } in ordered_faces(mesh, boundary) {
            let [from, to] = mesh.face_nodes(face);
            curve += usize::from(last_node.replace(to).is_some_and(|end| end != from));
            let shape = mesh.elements()[element as usize].shape;
            let first = usize::from(number) * count;
            let depths = mapper.depths(element as usize, problem.is_axisymmetric);
            let has_area = !(problem.is_axisymmetric && is_on_axis(mesh, face));
            let mapped = &mapper.map(element as usize)[first..][..count];
            let normals = || mapped.iter().map(|(_, m)| m.normal(shape.normal(number.into())));
            let face_length = normals().zip(&rule.weights).map(|([x, y], w)| w * x.hypot(y)).sum();
            for (i, [x, y]) in normals().enumerate() {
                let (position, _) = mapped[i];
                let jacobian = x.hypot(y);
                points.push(SurfacePoint {
                    boundary,
                    position,
                    normal: [x / jacobian, y / jacobian],
                    weight: rule.weights[i] * jacobian,
                    area: f64::from(has_area) * rule.weights[i] * jacobian * depths[first + i],
                    location: Location {
                        element: element as usize,
                        reference: on_faces[shape][first + i],
                    },
                    distance: distance + 0.5 * (1.0 + rule.points[i]) * face_length,
                    curve,
                    face_length,
                    face_point: first + i,
                });
            }
            distance += face_length;
        }
    }
    points
}

/// A boundary's faces, each followed by the face that starts at its end. Open curves come before
/// closed ones. Curves are sorted by the x of their start, and a closed curve starts at its least
/// x, so the order does not depend on the mesh's numbering.
fn ordered_faces(mesh: &Mesh, boundary: usize) -> Vec<Face> {
    let (start, end) = (|face| mesh.face_nodes(face)[0], |face| mesh.face_nodes(face)[1]);
    let mut faces: Vec<Face> = mesh.boundary_faces(boundary).collect();
    let ends: BTreeSet<u32> = faces.iter().map(|&face| end(face)).collect();
    faces.sort_by(|&a, &b| {
        let [(a_follows, [ax, ay]), (b_follows, [bx, by])] =
            [start(a), start(b)].map(|node| (ends.contains(&node), mesh.nodes()[node as usize]));
        a_follows.cmp(&b_follows).then(ax.total_cmp(&bx)).then(ay.total_cmp(&by))
    });
    let starting_at: BTreeMap<u32, Face> = faces.iter().map(|&face| (start(face), face)).collect();
    let (mut path, mut seen) = (Vec::with_capacity(faces.len()), BTreeSet::new());
    for &first in &faces {
        let curve = std::iter::successors(Some(first), |&f| starting_at.get(&end(f)).copied());
        path.extend(curve.take_while(|&face| seen.insert(face)));
    }
    path
}
