//! The terms that a moving mesh and an axis of symmetry add to the equations.
//!
//! On a moving mesh the state holds the absolute velocity, with its components along the mesh's own axes.

use super::{Pair, Parameters, State};
use crate::real::Real;
use crate::vector::Vector;

/// Where a rigid mesh is, and how it moves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MeshMotion<R> {
    /// The velocity of the pivot, in the mesh's axes.
    pub velocity: Pair<R>,
    /// The angular velocity Ω.
    pub spin: R,
    /// The cosine and the sine of the mesh's angle.
    pub turn: [R; 2],
    /// The fixed position of the mesh's origin.
    pub origin: Pair<R>,
}

impl<R: Real> MeshMotion<R> {
    /// The source −Ω × **u**, by which the components of a constant velocity change as the axes turn.
    #[inline(always)]
    pub fn turning_source(self, velocity: Pair<R>) -> Pair<R> {
        velocity.perpendicular() * -self.spin
    }

    /// The fixed position of a `point` of the mesh.
    #[inline(always)]
    pub fn place(self, point: Pair<R>) -> Pair<R> {
        self.origin + point.turned(self.turn)
    }

    /// The components of a fixed `vector` along the mesh's axes.
    #[inline(always)]
    pub fn to_mesh(self, vector: Pair<R>) -> Pair<R> {
        vector.turned([self.turn[0], -self.turn[1]])
    }
}

impl<R: Real> Parameters<R> {
    /// What [`Self::inviscid_flux`] gains where the mesh moves along the same normal by `w_n`. The mesh's
    /// velocity has no divergence, so the flux of mass can be the relative one too.
    #[inline(always)]
    pub fn mesh_flux(self, state: State<R>, w_n: R) -> State<R> {
        State::new(self.compressibility, state.velocity()) * -w_n
    }

    /// The same for [`Self::common_flux`]. The velocity is upwinded by the relative speed. The pressure is not:
    /// far from a pivot that speed swings widely, and kept factors would not follow the jumps' weight.
    #[inline(always)]
    pub fn common_mesh_flux(self, [inner, outer]: [State<R>; 2], n: Pair<R>, w_n: R) -> State<R> {
        let mean = (inner + outer) * w_n.constant(0.5);
        let (u_n, flux) = (mean.velocity().dot(n), self.mesh_flux(mean, w_n));
        let upwinding = ((u_n - w_n).abs() - u_n.abs()) * 0.5;
        flux.with_velocity(
            flux.velocity().add_scaled(inner.velocity() - outer.velocity(), upwinding),
        )
    }

    /// The source −ν v/y² of the radial velocity `v` round an axis, times a weight that is given over y².
    #[inline(always)]
    pub fn hoop_viscosity(self, v: R, weight_over_square: R) -> R {
        -self.viscosity * v * weight_over_square
    }
}

impl MeshMotion<f64> {
    /// As the parameters of a launch.
    pub fn values(self) -> [f64; 7] {
        let Self { velocity: Vector([u, v]), spin, turn: [cos, sin], origin: Vector([x, y]) } =
            self;
        [u, v, spin, cos, sin, x, y]
    }
}
