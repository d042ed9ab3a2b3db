//! The load on a set of boundaries, as the outputs and a body on springs both take it.

use super::SurfacePoint;
use crate::mesh::plane::{cross, dot, minus};
use crate::mesh::{Mesh, Pose};
use crate::problem::{Boundary, Frame, LinearPressure, Problem};

/// Sums forces on points into [force in x, force in y, anticlockwise moment], in the fixed axes.
#[derive(Clone, Copy)]
pub(crate) struct Resultant {
    /// The point of the mesh about which the moment is taken.
    pub centre: [f64; 2],
    pub pose: Pose,
    pub is_axisymmetric: bool,
}

impl Resultant {
    /// The load of a `force` at a `point`, both in the mesh's axes. On a ring, only the axial force is left.
    pub fn of(&self, point: [f64; 2], force: [f64; 2]) -> [f64; 3] {
        let [x, y] = self.pose.to_fixed(force);
        if self.is_axisymmetric {
            [x, 0.0, 0.0]
        } else {
            [x, y, cross(minus(point, self.centre), force)]
        }
    }

    /// The load of `stresses` on their points.
    pub fn of_stresses<'a>(
        &self,
        stresses: impl Iterator<Item = (&'a SurfacePoint, [f64; 2])>,
    ) -> [f64; 3] {
        stresses.fold([0.0; 3], |sum, (point, stress)| {
            let load = self.of(point.position, stress);
            [0, 1, 2].map(|index| sum[index] + point.area * load[index])
        })
    }

    /// The load of a hydrostatic `pressure` on an [`outline`].
    pub fn of_hydrostatic(&self, outline: &[[[f64; 2]; 2]], pressure: &LinearPressure) -> [f64; 3] {
        const ROUND_OFF: f64 = 1e-12;
        let (mut load, mut size) = ([0.0; 3], [0.0; 3]);
        for &[position, [dx, dy]] in outline.iter().filter(|_| !pressure.is_zero()) {
            let (arm, p) = (minus(position, self.centre), pressure.at(position));
            load.iter_mut()
                .zip(self.of(position, [dy, -dx]))
                .for_each(|(sum, term)| *sum += p * term);
            let (length, lever) = (dx.abs() + dy.abs(), (arm[0] * dx).abs() + (arm[1] * dy).abs());
            size.iter_mut().zip([length, length, lever]).for_each(|(sum, x)| *sum += (p * x).abs());
        }
        // What is left of opposite loads is rounding, which could be as large as the flow's own load.
        std::array::from_fn(|i| if load[i].abs() < ROUND_OFF * size[i] { 0.0 } else { load[i] })
    }
}

/// Points and tangents on the true surface of some `boundaries`. A hydrostatic load may be so large that the error of
/// the flux points would hide the rest.
pub(crate) fn outline(mesh: &Mesh, problem: &Problem, boundaries: &[usize]) -> Vec<[[f64; 2]; 2]> {
    problem.swept_quadrature(
        mesh,
        &Vec::from_iter(boundaries.iter().flat_map(|&boundary| mesh.boundary_faces(boundary))),
    )
}

/// The velocity **g** of a no-slip boundary at one time, in the mesh's axes.
pub(crate) struct WallVelocity<'a> {
    pub boundary: &'a Boundary,
    pub time: f64,
    pub frame: Frame,
    pub is_axisymmetric: bool,
}

impl WallVelocity<'_> {
    /// The terms that turn the momentum flux through the boundary into the stress on it. They remove the momentum
    /// that the fluid carries through, and add −ν ∇uᵀn, which the flux lacks.
    pub fn stress(&self, point: &SurfacePoint, viscosity: f64) -> [f64; 2] {
        let (g, gradient) = (self.at(point, 0.0), self.transposed_gradient(point));
        let through = dot(minus(g, self.frame.velocity_at(point.position)), point.normal);
        [0, 1].map(|d| -viscosity * gradient[d] - g[d] * through)
    }

    /// ∇uᵀn. As the flow is free of divergence, it is (−∂g_y/∂s, ∂g_x/∂s) with s along the boundary, less n g_y/y
    /// round an axis.
    pub fn transposed_gradient(&self, point: &SurfacePoint) -> [f64; 2] {
        const RELATIVE_STEP: f64 = 1e-4; // Of the central difference along the boundary.
        let offset = RELATIVE_STEP * point.face_length;
        let [behind, ahead] = [-offset, offset].map(|s| self.at(point, s));
        let slope = [0, 1].map(|d| (ahead[d] - behind[d]) / (2.0 * offset));
        let hoop =
            if self.is_axisymmetric { self.at(point, 0.0)[1] / point.position[1] } else { 0.0 };
        [-slope[1] - hoop * point.normal[0], slope[0] - hoop * point.normal[1]]
    }

    /// **g** at a distance `s` from `point` along its tangent.
    fn at(&self, point: &SurfacePoint, s: f64) -> [f64; 2] {
        let place = [0, 1].map(|d| point.position[d] + s * point.tangent()[d]);
        self.boundary.velocity(place, self.time, &self.frame)
    }
}
