//! The scalars' part of the first pass. It uses the flow's own mass flux, and takes off T times that
//! flux's divergence, so that a constant stays constant even before the flow has converged.

use super::faces::{FacePoint, Faces};
use super::fluxes::at_volume_points;
use super::gradient::Derivatives;
use super::{Arguments, Fluxes};
use crate::backend::{Field, Machine, Point};
use crate::discretisation::Level;
use crate::physics::Transport;
use crate::real::Real;
use crate::variables::{NVARS, P};
use crate::vector::Vector;

/// A scalar, by its index among the scalars.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Carried {
    pub index: usize,
    pub transport: Transport<f64>,
}

/// The flow's state, its fluxes along r and s and through the faces, and their divergence.
pub(super) struct Carrier<M: Machine> {
    pub state: M::View<NVARS>,
    pub fluxes: [M::View<NVARS>; 3],
    pub divergence: M::View<NVARS>,
}

/// One scalar on both sides of an element's faces.
pub(super) struct Sides<M: Machine> {
    index: usize,
    inner: M::View<1>,
    outer: M::View<1>,
}

/// A scalar at one point of a face.
pub(super) struct OnFace<R> {
    /// The inner and the outer value.
    values: [R; 2],
    /// The value from which the gradient is taken.
    pub common: R,
    /// The inner side's weight in the diffusive flux.
    inner_weight: R,
    /// The diffusive flux out of the fluid that a boundary gives.
    given_flux: R,
}

impl Carried {
    #[inline(always)]
    fn transport<M: Machine>(self, m: &mut M) -> Transport<M::Real> {
        Transport {
            diffusivity: m.uniform(self.transport.diffusivity),
            penalty: m.uniform(self.transport.penalty),
        }
    }
}

impl<M: Machine> Sides<M> {
    #[inline(always)]
    pub fn open(m: &mut M, level: &Level, trace: Field<NVARS>, index: usize) -> Self {
        let inner = m.open_columns::<NVARS, 1>(trace, NVARS + index);
        Self {
            index,
            inner,
            outer: m.across::<NVARS, 1>(trace, NVARS + index, level.points_per_face),
        }
    }

    #[inline(always)]
    pub fn at(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        at: Point,
        face: FacePoint<M::Real>,
    ) -> OnFace<M::Real> {
        let (inner, outer) = (m.get(self.inner, at), m.get(self.outer, at));
        let (common, inner, outer) = (face.common(inner, outer)[0], inner[0], outer[0]);
        let Some((exchange, mask)) = faces.exchange(m, at, self.index) else {
            return OnFace {
                values: [inner, outer],
                common,
                inner_weight: face.outer_weight,
                given_flux: inner.constant(0.0),
            };
        };
        let on_boundary = exchange.outer_value(inner);
        OnFace {
            values: [inner, mask.if_negative(outer, on_boundary)],
            common: mask.if_negative(common, on_boundary),
            inner_weight: mask.if_negative(face.outer_weight, exchange.is_fixed),
            given_flux: exchange.given_flux(inner),
        }
    }
}

/// A scalar's gradient at the solution points, and its common value and its flux on the faces.
pub(super) struct Diffusion<M: Machine> {
    gradient: M::View<2>,
    common: M::View<1>,
    face_flux: M::View<1>,
}

impl Fluxes {
    /// Takes the gradient of a `scalar` of the `state`, and stores this element's part of the diffusive flux
    /// for the neighbours. Given the `flow`'s flux on the faces, it also forms the scalar's whole flux there.
    #[inline(always)]
    pub(super) fn diffuse<M: Machine>(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        scalar: Carried,
        state: M::View<NVARS>,
        flow: Option<M::View<NVARS>>,
    ) -> Diffusion<M> {
        let (level, kind) = (&*self.level, &self.level.kinds[m.kind()]);
        let (theta, transport) = (Arguments::read(m).theta, scalar.transport(m));
        let sides = Sides::open(m, level, self.state.trace, scalar.index);
        let (common, face_flux) = (m.scratch(kind.face_points), m.scratch(kind.face_points));
        let weights = m.scratch(kind.face_points);
        for at in m.points(kind.face_points) {
            let face = faces.point(m, at);
            let here = sides.at(m, faces, at, face);
            m.set(common, at, Vector([here.common]));
            m.set(weights, at, Vector([here.inner_weight * face.jacobian]));
            if let Some(flow) = flow {
                let mass_flux = m.get(flow, at)[P] / (theta.compressibility * face.jacobian);
                let flux = transport.common_flux(theta, mass_flux, here.values) + here.given_flux;
                m.set(face_flux, at, Vector([flux * face.jacobian]));
            }
        }

        let values = m.columns::<NVARS, 1>(state, NVARS + scalar.index);
        let derivatives = Derivatives::new(m, level, values, common);
        let (gradient, on_faces) = (m.scratch(kind.points), m.scratch(kind.face_points));
        for at in m.points(kind.points) {
            let [d_dx, d_dy] = derivatives.physical(m, at);
            m.set(gradient, at, Vector([d_dx[0], d_dy[0]]));
        }
        m.product(kind.operators.trace, &[gradient], on_faces);
        let for_neighbours = m.open_columns::<2, 1>(level.viscous_trace, 2 + scalar.index);
        for at in m.points(kind.face_points) {
            let normal = faces.point(m, at).normal;
            let flux = m.get(weights, at) * transport.diffusive_flux(m.get(on_faces, at), normal);
            m.set(for_neighbours, at, flux);
            if flow.is_some() {
                let sum = m.get(face_flux, at) + flux;
                m.set(face_flux, at, sum);
            }
        }
        Diffusion { gradient, common, face_flux }
    }

    /// Writes a `scalar`'s column of the divergence.
    #[inline(always)]
    pub(super) fn add_scalar<M: Machine>(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        flow: &Carrier<M>,
        scalar: Carried,
    ) {
        let (level, kind) = (&*self.level, &self.level.kinds[m.kind()]);
        let Diffusion { gradient, face_flux, .. } =
            self.diffuse(m, faces, scalar, flow.state, Some(flow.fluxes[2]));
        let (zeta, transport) = (Arguments::read(m).theta.compressibility, scalar.transport(m));
        let values = m.columns::<NVARS, 1>(flow.state, NVARS + scalar.index);
        let (inside, gradient) =
            (at_volume_points(m, level, values), at_volume_points(m, level, gradient));
        let fluxes = [m.scratch(kind.volume_points), m.scratch(kind.volume_points), face_flux];
        let (cofactors, inv_zeta) = (m.open(level.volume_cofactors), zeta.constant(1.0) / zeta);
        for at in m.points(kind.volume_points) {
            let cofactors = m.get_broadcast(cofactors, at, kind.volume_points_per_metric);
            let (carried, gradient) = (m.get(inside, at)[0] * inv_zeta, m.get(gradient, at));
            for axis in 0..2 {
                let diffusive = transport.diffusive_flux(
                    gradient,
                    Vector([cofactors[2 * axis], cofactors[2 * axis + 1]]),
                );
                let flux = carried.mul_add(m.get(flow.fluxes[axis], at)[P], diffusive);
                m.set(fluxes[axis], at, Vector([flux]));
            }
        }

        let divergence = m.scratch::<1>(kind.points);
        m.product(kind.operators.divergence, &fluxes, divergence);
        let target = m.open_columns::<NVARS, 1>(self.divergence, NVARS + scalar.index);
        let inverse_jacobian = m.open(level.inverse_volume);
        for at in m.points(kind.points) {
            let of_mass = m.get(flow.divergence, at)[P] * inv_zeta;
            let mut sum = m.get(divergence, at)[0] - m.get(values, at)[0] * of_mass;
            if let Some(source) = &self.source {
                let inv_j = m.get_broadcast(inverse_jacobian, at, kind.points_per_metric)[0];
                sum = sum - source.of(m, at, flow.state, NVARS + scalar.index) / inv_j;
            }
            m.set(target, at, Vector([sum]));
        }
    }

    /// Writes a `scalar`'s value on the faces to the `target`, and its flux less what the `flow` carries at that value.
    #[inline(always)]
    pub(super) fn store_boundary_flux<M: Machine>(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        scalar: Carried,
        [state, flow, target]: [M::View<NVARS>; 3],
    ) {
        let Diffusion { common, face_flux, .. } = self.diffuse(m, faces, scalar, state, Some(flow));
        let zeta = Arguments::read(m).theta.compressibility;
        let target = m.columns::<NVARS, 2>(target, NVARS + 2 * scalar.index);
        for at in m.points(self.level.kinds[m.kind()].face_points) {
            let (value, jacobian) = (m.get(common, at)[0], faces.point(m, at).jacobian);
            let diffusive = m.get(face_flux, at)[0] - value * m.get(flow, at)[P] / zeta;
            m.set(target, at, Vector([value, diffusive / jacobian]));
        }
    }
}
