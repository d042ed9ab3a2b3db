//! Quadrature points along boundaries, in the order in which one walks them.

use std::collections::{BTreeMap, BTreeSet};

use super::Sampler;
use super::geometry::Geometry;
use crate::element::{LineQuadrature, PerShape};
use crate::flow::Flow;
use crate::mesh::{Face, Location, Mesh};

/// A quadrature point of a boundary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurfacePoint {
    /// The boundary's position in [`Mesh::boundaries`].
    pub boundary: usize,
    /// Where it lies.
    pub position: [f64; 2],
    /// The unit normal, out of the fluid.
    pub normal: [f64; 2],
    /// The length of boundary that it stands for.
    pub weight: f64,
    /// How far along its boundary it lies, walking with the fluid on the left.
    pub distance: f64,
    /// Which of its boundary's separate curves it lies on, from 0.
    pub piece: usize,
    /// The length of its face.
    pub(super) face_length: f64,
    /// Its place among the points of all its element's faces.
    pub(super) row: usize,
}

impl SurfacePoint {
    /// The unit vector along which `distance` grows.
    pub fn tangent(&self) -> [f64; 2] {
        [-self.normal[1], self.normal[0]]
    }
}

/// The points of `rule` on each face of `boundaries`, and a sampler for them.
pub(super) fn surface(
    flow: &Flow,
    boundaries: &[usize],
    rule: &LineQuadrature,
) -> (Vec<SurfacePoint>, Sampler) {
    let (mesh, count) = (flow.mesh(), rule.points.len());
    let on_faces = PerShape::from_fn(|shape| {
        let on_face = |face| rule.points.iter().map(move |&along| shape.on_face(face, along));
        (0..shape.faces()).flat_map(on_face).collect::<Vec<_>>()
    });
    let mut geometry = Geometry::new(mesh, flow.problem().space.order, on_faces.clone());
    let (mut points, mut locations) = (Vec::new(), Vec::new());
    for &boundary in boundaries {
        let (mut walked, mut piece, mut reached) = (0.0, 0, None);
        for face @ Face { element, number } in walk(mesh, boundary) {
            let [from, to] = mesh.face_nodes(face);
            piece += usize::from(reached.replace(to).is_some_and(|end| end != from));
            let shape = mesh.elements()[element as usize].shape;
            let first = usize::from(number) * count;
            let mapped = &geometry.of(element as usize)[first..][..count];
            let normals = || mapped.iter().map(|(_, m)| m.normal(shape.normal(number.into())));
            let face_length = normals().zip(&rule.weights).map(|([x, y], w)| w * x.hypot(y)).sum();
            for (i, [x, y]) in normals().enumerate() {
                let stretch = x.hypot(y);
                points.push(SurfacePoint {
                    boundary,
                    position: mapped[i].0,
                    normal: [x / stretch, y / stretch],
                    weight: rule.weights[i] * stretch,
                    distance: walked + 0.5 * (1.0 + rule.points[i]) * face_length,
                    piece,
                    face_length,
                    row: first + i,
                });
                let reference = on_faces[shape][first + i];
                locations.push(Location { element: element as usize, reference });
            }
            walked += face_length;
        }
    }
    (points, Sampler::new(flow, locations))
}

/// A boundary's faces, each followed by the one that starts at its end. Open pieces come first;
/// they, and closed ones, start from the least x. So the order owes nothing to the numbering.
fn walk(mesh: &Mesh, boundary: usize) -> Vec<Face> {
    let node = |face: Face, end: usize| mesh.face_nodes(face)[end];
    let mut faces: Vec<Face> = mesh.boundary_faces(boundary).collect();
    let ends: BTreeSet<u32> = faces.iter().map(|&face| node(face, 1)).collect();
    faces.sort_by(|&a, &b| {
        let [(a_follows, [ax, ay]), (b_follows, [bx, by])] = [node(a, 0), node(b, 0)]
            .map(|start| (ends.contains(&start), mesh.nodes()[start as usize]));
        a_follows.cmp(&b_follows).then(ax.total_cmp(&bx)).then(ay.total_cmp(&by))
    });
    let starting_at: BTreeMap<u32, Face> = faces.iter().map(|&f| (node(f, 0), f)).collect();
    let (mut path, mut seen) = (Vec::with_capacity(faces.len()), BTreeSet::new());
    for &first in &faces {
        let chain = std::iter::successors(Some(first), |&f| starting_at.get(&node(f, 1)).copied());
        path.extend(chain.take_while(|&face| seen.insert(face)));
    }
    path
}
