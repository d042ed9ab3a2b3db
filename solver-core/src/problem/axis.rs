//! Axisymmetric flow, in which x is the axis and y the radius.

use std::f64::consts::TAU;

use super::{Condition, Problem, Space};
use crate::element::{Basis, PerShape, Rule};
use crate::error::{InputError, Warning};
use crate::mesh::{Extent, Face, Mesh};
use crate::variables::V;

/// A point is on the axis if its radius is below this share of its element's size.
const ON_AXIS: f64 = 1e-7;

/// The extent of a flow across the plane at this `radius`: 2πy round an axis, and else 1.
pub fn depth(is_axisymmetric: bool, radius: f64) -> f64 {
    if is_axisymmetric { TAU * radius.max(0.0) } else { 1.0 }
}

fn tolerance(mesh: &Mesh, element: usize) -> f64 {
    ON_AXIS * Extent::around(mesh.element_nodes(element)).longer_side()
}

/// Whether a `face` lies along y = 0.
pub(crate) fn is_on_axis(mesh: &Mesh, face: Face) -> bool {
    [-1.0, 0.0, 1.0]
        .iter()
        .all(|&along| mesh.on_face(face, along)[1].abs() <= tolerance(mesh, face.element as usize))
}

impl Problem {
    /// The [`depth`] of this flow at a `position`.
    pub fn depth(&self, [_, y]: [f64; 2]) -> f64 {
        depth(self.is_axisymmetric, y)
    }

    /// The rough depth of a flow whose size is `length`, by which scales of forces and of flow rates grow.
    pub fn typical_depth(&self, length: f64) -> f64 {
        if self.is_axisymmetric { length } else { 1.0 }
    }

    /// The volume of the fluid, which in the plane is its area.
    pub fn volume(&self, mesh: &Mesh) -> f64 {
        mesh.area() * self.depth(mesh.centroid())
    }

    /// An `extent` of the mesh, as a section through the whole of what it sweeps if it reaches the axis.
    pub(super) fn across_axis(&self, Extent { min, max }: Extent) -> Extent {
        let reaches_axis = self.is_axisymmetric && min[1] <= ON_AXIS * max[1];
        Extent { min: [min[0], if reaches_axis { -max[1] } else { min[1] }], max }
    }

    /// The discretisation that is used. Round an axis the fluxes are weighted by the radius, which needs quadrature.
    pub(crate) fn used_space(&self) -> Space {
        let rules = self
            .is_axisymmetric
            .then(|| PerShape::from_fn(|_| Rule::of_degree(2 * self.space.order + 1)));
        Space { volume_rule: self.space.volume_rule.or(rules), ..self.space.clone() }
    }

    /// Warns of a uniform force along y, which is most likely gravity in a case that was once plane.
    pub fn warn_of_radial_gravity(&self) -> Option<Warning> {
        let is_uniform = self
            .source
            .iter()
            .any(|source| source[V].as_number().is_some_and(|force| force != 0.0));
        (self.is_axisymmetric
            && (is_uniform || self.scalars.iter().any(|scalar| scalar.buoyancy[1] != 0.0)))
        .then(|| {
            self.origin.warn(
                "round an axis, a force or a buoyancy along y acts along the radius, on all sides",
                "gravity must act along x, which is the axis",
            )
        })
    }

    /// Refuses a mesh that crosses the axis, and boundaries that disagree with it on where the axis is.
    pub(super) fn check_axis(&self, mesh: &Mesh) -> Result<(), InputError> {
        if !self.is_axisymmetric {
            return Ok(());
        }
        let bases = PerShape::from_fn(|shape| {
            Basis::new(shape, self.space.order, self.space.solution_points[shape])
        });
        let lowest = |element: usize| Extent::around(mesh.element_nodes(element)).min[1];
        let touching = Vec::from_iter(
            (0..mesh.elements().len())
                .filter(|&element| lowest(element) <= tolerance(mesh, element)),
        );
        if let Some(&element) =
            touching.iter().find(|&&element| lowest(element) < -tolerance(mesh, element))
        {
            let cause = format!(
                "the mesh crosses the axis: {} reaches y = {:.3e}",
                mesh.describe(element),
                lowest(element)
            );
            return Err(mesh
                .origin()
                .refuse(cause, "mesh only the half y ≥ 0, as x is the axis and y the radius"));
        }
        let has_point_on_axis = |&element: &usize| {
            let mut points = bases[mesh.elements()[element].shape].iter().flat_map(Basis::points);
            points.any(|&point| mesh.position(element, point)[1] <= tolerance(mesh, element))
        };
        if touching.iter().any(has_point_on_axis) {
            let remedy = "leave the point sets at their defaults, and on triangles use an order of at most 8";
            return Err(self.origin.refuse("some solution points lie on the axis", remedy));
        }
        for (boundary, faces) in self.boundaries_in(mesh) {
            let is_astray = |&face: &Face| match boundary.condition {
                Condition::Axis => !is_on_axis(mesh, face),
                Condition::Slip | Condition::Mirror => false,
                _ => is_on_axis(mesh, face),
            };
            if let Some(face) = faces.into_iter().find(is_astray) {
                let (name, place) = (&boundary.name, mesh.format_point(mesh.on_face(face, 0.0)));
                let cause = match boundary.condition {
                    Condition::Axis => format!("the axis `{name}` is not along y = 0 at {place}"),
                    _ => format!("`{name}` runs along the axis at {place}"),
                };
                return Err(boundary.origin.refuse(
                    cause,
                    "give the type `axis` to the edges along y = 0, and to no others",
                ));
            }
        }
        Ok(())
    }
}
