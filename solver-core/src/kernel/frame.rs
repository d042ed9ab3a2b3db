//! The parts of the first pass that belong to a moving mesh, and to an axis of symmetry.

use super::fluxes::at_volume_points;
use super::{Arguments, parameters};
use crate::backend::{Field, Machine, Point};
use crate::discretisation::{Hoop, Level};
use crate::physics::{MeshMotion, Pair};
use crate::variables::{NVARS, P, V};
use crate::vector::Vector;

/// The motion of the mesh, whose launch parameters follow t and θ.
#[inline(always)]
pub(super) fn read_motion<M: Machine>(m: &mut M) -> MeshMotion<M::Real> {
    let [.., u, v, spin, cos, sin, x, y] = parameters::<M, { super::ARGUMENTS }>(m);
    MeshMotion { velocity: Vector([u, v]), spin, turn: [cos, sin], origin: Vector([x, y]) }
}

/// The velocity of the mesh along `N` directions at each of some points.
pub(crate) struct MeshVelocity<M: Machine, const N: usize> {
    velocity: Pair<M::Real>,
    spin: M::Real,
    per_spin: Option<M::View<N>>,
}

impl<M: Machine, const N: usize> Clone for MeshVelocity<M, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Machine, const N: usize> Copy for MeshVelocity<M, N> {}

impl<M: Machine> MeshVelocity<M, 1> {
    /// Along the normals of the faces, if the mesh moves.
    #[inline(always)]
    pub fn on_faces(m: &mut M, level: &Level) -> Option<Self> {
        Self::open(m, level, level.rotation.map(|rotation| rotation.normal))
    }
}

impl<M: Machine> MeshVelocity<M, 2> {
    /// Along J∇r and J∇s at the points of the volume flux, if the mesh moves.
    #[inline(always)]
    pub fn inside(m: &mut M, level: &Level) -> Option<Self> {
        Self::open(m, level, level.rotation.map(|rotation| rotation.inside))
    }
}

impl<M: Machine, const N: usize> MeshVelocity<M, N> {
    #[inline(always)]
    fn open(m: &mut M, level: &Level, per_spin: Option<Field<N>>) -> Option<Self> {
        if !level.moves {
            return None;
        }
        let MeshMotion { velocity, spin, .. } = read_motion(m);
        let mut opened = Self { velocity, spin, per_spin: None };
        if let Some(field) = per_spin {
            opened.per_spin = Some(m.open(field));
        }
        Some(opened)
    }

    /// The speeds along the `directions` that the point has.
    #[inline(always)]
    pub fn along(self, m: &mut M, at: Point, directions: [Pair<M::Real>; N]) -> Vector<M::Real, N> {
        let mut speeds = Vector([self.spin; N]);
        for (speed, direction) in speeds.0.iter_mut().zip(directions) {
            *speed = self.velocity.dot(direction);
        }
        match self.per_spin {
            Some(view) => speeds.add_scaled(m.get(view, at), self.spin),
            None => speeds,
        }
    }
}

/// Takes the hoop stresses of a `state` off the `divergence` of its fluxes.
#[inline(always)]
pub(super) fn add_hoop_stress<M: Machine>(
    m: &mut M,
    level: &Level,
    hoop: Hoop,
    [state, divergence]: [M::View<NVARS>; 2],
) {
    let (kind, theta) = (&level.kinds[m.kind()], Arguments::read(m).theta);
    let radial = m.columns::<NVARS, 1>(state, V);
    let (radial, weights) = (at_volume_points(m, level, radial), m.open(hoop.weights));
    let (inside, viscous) = (m.scratch(kind.volume_points), m.scratch(kind.points));
    for at in m.points(kind.volume_points) {
        let source = theta.hoop_viscosity(m.get(radial, at)[0], m.get(weights, at)[0]);
        m.set(inside, at, Vector([source]));
    }
    m.product(hoop.projection[kind.shape], &[inside], viscous);
    let per_pressure = m.open(hoop.pressure);
    for at in m.points(kind.points) {
        let (sum, mut source) =
            (m.get(divergence, at), m.get(per_pressure, at) * m.get(state, at)[P]);
        source.0[1] = source[1] + m.get(viscous, at)[0];
        m.set(divergence, at, sum.with_velocity(sum.velocity() - source));
    }
}
