//! The flow rates through periodic sides.

use super::Sampler;
use crate::discretisation::{PointMapper, on_faces};
use crate::error::Result;
use crate::flow::{Flow, Quantity};
use crate::mesh::{Face, Location};
use crate::variables::P;
use crate::vector::Vector;

/// The ID of each of the [`crate::mesh::Mesh::periodic_sides`], and the flow rate out of its side
/// `l`. As much enters through `r`. The rates are those of the common flux, which is conserved.
pub fn periodic_flow_rates(flow: &mut Flow) -> Result<Vec<(String, f64)>> {
    let pairs = flow.mesh().periodic_sides().into_iter();
    pairs.map(|pair| Ok((pair.name, rate(flow, &pair.faces)?))).collect()
}

fn rate(flow: &mut Flow, pairs: &[[Face; 2]]) -> Result<f64> {
    let (mesh, space) = (flow.mesh().clone(), &flow.problem().space);
    let rule = space.face_points().expect("a flow has its flux points");
    let (count, references) = (rule.points.len(), on_faces(&rule));
    let mapper = PointMapper::new(&mesh, space.order, &references);
    let shape = |face: Face| mesh.elements()[face.element as usize].shape;
    let location = |face: Face, point: usize| Location {
        element: face.element as usize,
        reference: references[shape(face)][usize::from(face.number) * count + point],
    };
    let (mut locations, mut normals) = (Vec::new(), Vec::new());
    for &[left, right] in pairs {
        let number = usize::from(left.number);
        let mapped = &mapper.map(left.element as usize)[number * count..][..count];
        let depths = mapper.depths(left.element as usize, flow.problem().is_axisymmetric);
        for (point, (_, metric)) in mapped.iter().enumerate() {
            // The partner runs along the edge the other way.
            locations.extend([location(left, point), location(right, count - 1 - point)]);
            normals.push((
                metric.normal(shape(left).normal(number)),
                rule.weights[point] * depths[number * count + point],
            ));
        }
    }
    // The flux holds the jump in the pressure that the scheme sees, which is the reduced one.
    let states = Sampler::new(flow, locations).sample(flow, Quantity::ReducedState)?;
    let (theta, carried) = (flow.parameters(), Vector(flow.frame().velocity_at([0.0; 2])));
    let at_point = |(index, &([x, y], weight)): (usize, &([f64; 2], f64))| {
        let state = |side: usize| Vector(std::array::from_fn(|v| states[[2 * index + side, v]]));
        let jacobian = x.hypot(y);
        let n = Vector([x / jacobian, y / jacobian]);
        let flux =
            theta.common_flux(state(0), state(1), n) + theta.mesh_flux(state(0), carried.dot(n));
        weight * jacobian * flux[P] / theta.compressibility
    };
    Ok(normals.iter().enumerate().map(at_point).sum())
}
