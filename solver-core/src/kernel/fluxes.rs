//! The first pass of a residual: the divergence of all fluxes but the neighbours' viscous ones.

use std::sync::Arc;

use super::faces::Faces;
use super::frame::{MeshVelocity, add_hoop_stress, read_motion};
use super::gradient::Derivatives;
use super::parameters;
use super::scalars::{Carried, Carrier};
use super::source::Source;
use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::{Level, StateField};
use crate::physics::{MeshMotion, Pair, Parameters, State};
use crate::real::Real;
use crate::variables::{NVARS, U};
use crate::vector::Vector;

/// The number of a residual's launch parameters.
pub(super) const ARGUMENTS: usize = 15;

/// The arguments t and θ of R, as the parameters of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<R> {
    pub time: R,
    pub theta: Parameters<R>,
    /// The uniform force that holds a set flow rate.
    pub force: Pair<R>,
}

impl Arguments<f64> {
    /// The launch parameters, on a mesh that has this `motion`.
    pub fn values(self, motion: MeshMotion<f64>) -> [f64; ARGUMENTS] {
        let [u, v, spin, cos, sin, x, y] = motion.values();
        let Parameters {
            viscosity,
            compressibility,
            penalty,
            far_field_compressibility,
            scalar_penalty,
        } = self.theta;
        [
            self.time,
            viscosity,
            compressibility,
            penalty,
            far_field_compressibility,
            scalar_penalty,
            self.force[0],
            self.force[1],
            u,
            v,
            spin,
            cos,
            sin,
            x,
            y,
        ]
    }
}

impl<R: Real> Arguments<R> {
    #[inline(always)]
    pub(super) fn read<M: Machine<Real = R>>(m: &mut M) -> Self {
        let [
            time,
            viscosity,
            compressibility,
            penalty,
            far_field_compressibility,
            scalar_penalty,
            f_x,
            f_y,
        ] = parameters(m);
        let theta = Parameters {
            viscosity,
            compressibility,
            penalty,
            far_field_compressibility,
            scalar_penalty,
        };
        Self { time, theta, force: Vector([f_x, f_y]) }
    }
}

/// Writes −|J| R to `divergence`, where |J| is the metric's determinant, without the neighbours'
/// viscous fluxes. Writes this element's viscous fluxes to the level's `viscous_trace`. The
/// launch parameters are t and θ.
#[derive(Clone, PartialEq)]
pub(crate) struct Fluxes {
    pub level: Arc<Level>,
    pub state: StateField,
    /// This field may alias `state.values`, which the second pass does not need.
    pub divergence: Field<NVARS>,
    pub source: Option<Source>,
    /// Whether the [`Arguments::force`] acts.
    pub is_driven: bool,
    /// The scalars whose residuals are wanted.
    pub scalars: Arc<[Carried]>,
    /// If set, the kernel only writes the common flux of boundary elements there, per unit length. See
    /// [`crate::state::Quantity::BoundaryFlux`].
    pub boundary_flux: Option<Field<NVARS>>,
}

impl ElementKernel for Fluxes {
    const NAME: &'static str = "fluxes";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let level = &*self.level;
        let kind = &level.kinds[m.kind()];
        if self.boundary_flux.is_some() && kind.conditions.is_empty() {
            return;
        }
        let Arguments { theta, force, .. } = Arguments::read(m);
        // As an entry of a list, so that one program serves whether or not it is also the divergence.
        let state = m.open_listed(std::slice::from_ref(&self.state.values), 0);

        let faces = Faces::open(m, level, self.state.trace, theta);
        let (common, face_flux) = (m.scratch(kind.face_points), m.scratch(kind.face_points));
        // Two calls, so that the one for interior elements is compiled without boundary code.
        match faces.interior() {
            Some(faces) => self.inviscid_face_flux(m, &faces, common, face_flux),
            None => self.inviscid_face_flux(m, &faces, common, face_flux),
        }

        let volume = VolumeFlux::new(m, level, theta);
        let mut gradient = None;
        if level.viscous {
            let velocity = m.columns::<NVARS, 2>(state, U);
            let derivatives = Derivatives::new(m, level, velocity, common);
            let views = [m.scratch(kind.points), m.scratch(kind.points)];
            for at in m.points(kind.points) {
                let [d_dx, d_dy] = derivatives.physical(m, at);
                m.set(views[0], at, d_dx);
                m.set(views[1], at, d_dy);
                if kind.operators.to_volume_points.is_none() {
                    let state = m.get(state, at);
                    volume.set(m, at, state, Some([d_dx, d_dy]));
                }
            }
            match faces.interior() {
                Some(faces) => self.add_viscous_face_flux(m, &faces, theta, views, Some(face_flux)),
                None => self.add_viscous_face_flux(m, &faces, theta, views, Some(face_flux)),
            }
            gradient = Some(views);
        }
        if gradient.is_none() || kind.operators.to_volume_points.is_some() {
            volume.set_all(m, level, state, gradient);
        }

        if let Some(field) = self.boundary_flux {
            let target = m.open(field);
            for at in m.points(kind.face_points) {
                let (flux, jacobian) = (m.get(face_flux, at), faces.point(m, at).jacobian);
                let flux = State::new(flux.pressure() / theta.compressibility, flux.velocity());
                m.set(target, at, flux * (jacobian.constant(1.0) / jacobian));
            }
            for &scalar in &*self.scalars {
                let mark = m.scratch_mark();
                self.store_boundary_flux(m, &faces, scalar, [state, face_flux, target]);
                m.release_scratch(mark);
            }
            return;
        }

        let fluxes = [volume.along_r, volume.along_s, face_flux];
        let target = m.open(self.divergence);
        let has_source = self.source.is_some()
            || self.is_driven
            || level.rotation.is_some()
            || level.hoop.is_some();
        if !has_source && self.scalars.is_empty() {
            return m.product(kind.operators.divergence, &fluxes, target);
        }
        let divergence = m.scratch(kind.points);
        m.product(kind.operators.divergence, &fluxes, divergence);
        if let Some(hoop) = level.hoop {
            add_hoop_stress(m, level, hoop, [state, divergence]);
        }
        let inverse_jacobian = m.open(level.inverse_volume);
        for at in m.points(kind.points) {
            let inv_j = m.get_broadcast(inverse_jacobian, at, kind.points_per_metric)[0];
            let (mut sum, factor) = (m.get(divergence, at), inv_j.constant(-1.0) / inv_j);
            if let Some(source) = &self.source {
                sum = sum.add_scaled(source.of_flow(m, at, state), factor);
            }
            if level.rotation.is_some() {
                let source = read_motion(m).turning_source(m.get(state, at).velocity());
                sum = sum.with_velocity(sum.velocity().add_scaled(source, factor));
            }
            if self.is_driven {
                sum = sum.with_velocity(sum.velocity().add_scaled(force, factor));
            }
            m.set(target, at, sum);
        }
        let carrier = Carrier { state, fluxes, divergence };
        for &scalar in &*self.scalars {
            let mark = m.scratch_mark();
            self.add_scalar(m, &faces, &carrier, scalar);
            m.release_scratch(mark);
        }
    }
}

impl Fluxes {
    /// Writes only the level's `viscous_trace`, which is all that the neighbours take from this pass.
    pub fn run_viscous_part<M: Machine>(&self, m: &mut M) {
        let (level, theta) = (&*self.level, Arguments::read(m).theta);
        let (kind, state) = (&level.kinds[m.kind()], m.open(self.state.values));
        let faces = Faces::open(m, level, self.state.trace, theta);
        let common = m.scratch(kind.face_points);
        for at in m.points(kind.face_points) {
            let face = faces.point(m, at);
            let [inner, outer] = faces.states(m, at, face.normal);
            m.set(common, at, face.common(inner.velocity(), outer.velocity()));
        }
        let velocity = m.columns::<NVARS, 2>(state, U);
        let derivatives = Derivatives::new(m, level, velocity, common);
        let gradient = [m.scratch(kind.points), m.scratch(kind.points)];
        for at in m.points(kind.points) {
            let [d_dx, d_dy] = derivatives.physical(m, at);
            m.set(gradient[0], at, d_dx);
            m.set(gradient[1], at, d_dy);
        }
        self.add_viscous_face_flux(m, &faces, theta, gradient, None);
        for &scalar in &*self.scalars {
            self.diffuse(m, &faces, scalar, state, None);
        }
    }

    /// Sets the common velocity, and the common flux without its viscous part.
    #[inline(always)]
    fn inviscid_face_flux<M: Machine>(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        common: M::View<2>,
        face_flux: M::View<NVARS>,
    ) {
        for at in m.points(self.level.kinds[m.kind()].face_points) {
            let face = faces.point(m, at);
            let states = faces.states(m, at, face.normal);
            let flux = faces.inviscid_flux(m, at, states, face.normal);
            m.set(common, at, face.common(states[0].velocity(), states[1].velocity()));
            m.set(face_flux, at, flux * face.jacobian);
        }
    }

    /// Adds this element's part of the common viscous flux to any `face_flux`, and stores it for the
    /// neighbours.
    #[inline(always)]
    fn add_viscous_face_flux<M: Machine>(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        theta: Parameters<M::Real>,
        gradient: [M::View<2>; 2],
        face_flux: Option<M::View<NVARS>>,
    ) {
        let kind = &self.level.kinds[m.kind()];
        let (d_dx, d_dy) = (m.scratch(kind.face_points), m.scratch(kind.face_points));
        m.product(kind.operators.trace, &[gradient[0]], d_dx);
        m.product(kind.operators.trace, &[gradient[1]], d_dy);
        let for_neighbours = m.open(self.level.viscous_trace);
        for at in m.points(kind.face_points) {
            let face = faces.point(m, at);
            let inner = theta.viscous_flux([m.get(d_dx, at), m.get(d_dy, at)], face.normal);
            let viscous = faces.viscous_flux(m, at, inner, face) * face.jacobian;
            if let Some(face_flux) = face_flux {
                let flux = m.get(face_flux, at);
                m.set(face_flux, at, flux.with_velocity(flux.velocity() + viscous));
            }
            m.set(for_neighbours, at, viscous);
        }
    }
}

/// The flux inside an element, transformed to its reference coordinates.
struct VolumeFlux<M: Machine> {
    theta: Parameters<M::Real>,
    cofactors: M::View<4>,
    /// How many consecutive points share their metric terms: 1, unless the element is affine.
    points_per_metric: usize,
    along_r: M::View<NVARS>,
    along_s: M::View<NVARS>,
    mesh_velocity: Option<MeshVelocity<M, 2>>,
}

impl<M: Machine> VolumeFlux<M> {
    #[inline(always)]
    fn new(m: &mut M, level: &Level, theta: Parameters<M::Real>) -> Self {
        let kind = &level.kinds[m.kind()];
        Self {
            theta,
            cofactors: m.open(level.volume_cofactors),
            points_per_metric: kind.volume_points_per_metric,
            along_r: m.scratch(kind.volume_points),
            along_s: m.scratch(kind.volume_points),
            mesh_velocity: MeshVelocity::inside(m, level),
        }
    }

    #[inline(always)]
    fn set(
        &self,
        m: &mut M,
        at: Point,
        state: State<M::Real>,
        gradient: Option<[Pair<M::Real>; 2]>,
    ) {
        let Vector([r_x, r_y, s_x, s_y]) =
            m.get_broadcast(self.cofactors, at, self.points_per_metric);
        let directions = [Vector([r_x, r_y]), Vector([s_x, s_y])];
        let (mut along_r, mut along_s) = (
            self.along(directions[0], state, gradient),
            self.along(directions[1], state, gradient),
        );
        if let Some(mesh_velocity) = self.mesh_velocity {
            let speeds = mesh_velocity.along(m, at, directions);
            along_r = along_r + self.theta.mesh_flux(state, speeds[0]);
            along_s = along_s + self.theta.mesh_flux(state, speeds[1]);
        }
        m.set(self.along_r, at, along_r);
        m.set(self.along_s, at, along_s);
    }

    #[inline(always)]
    fn along(
        &self,
        direction: Pair<M::Real>,
        state: State<M::Real>,
        gradient: Option<[Pair<M::Real>; 2]>,
    ) -> State<M::Real> {
        let flux = self.theta.inviscid_flux(state, direction);
        let Some(gradient) = gradient else { return flux };
        flux.with_velocity(flux.velocity() + self.theta.viscous_flux(gradient, direction))
    }

    /// Sets the flux at all volume points. Only anti-aliasing and inviscid flow need this loop.
    #[inline(always)]
    fn set_all(
        &self,
        m: &mut M,
        level: &Level,
        state: M::View<NVARS>,
        gradient: Option<[M::View<2>; 2]>,
    ) {
        let state = at_volume_points(m, level, state);
        let gradient = match gradient {
            Some([x, y]) => Some([at_volume_points(m, level, x), at_volume_points(m, level, y)]),
            None => None,
        };
        for at in m.points(level.kinds[m.kind()].volume_points) {
            let state = m.get(state, at);
            if let Some([x, y]) = gradient {
                let gradient = [m.get(x, at), m.get(y, at)];
                self.set(m, at, state, Some(gradient));
            } else {
                self.set(m, at, state, None);
            }
        }
    }
}

#[inline(always)]
pub(super) fn at_volume_points<M: Machine, const N: usize>(
    m: &mut M,
    level: &Level,
    values: M::View<N>,
) -> M::View<N> {
    let kind = &level.kinds[m.kind()];
    let Some(interpolation) = kind.operators.to_volume_points else { return values };
    let target = m.scratch(kind.volume_points);
    m.product(interpolation, &[values], target);
    target
}
