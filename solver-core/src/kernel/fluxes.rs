//! The first pass of a residual: the divergence of all fluxes but the neighbours' viscous ones.

use std::sync::Arc;

use super::faces::Faces;
use super::gradient::Slopes;
use super::source::Source;
use crate::backend::{ElementKernel, Field, Machine, Point};
use crate::discretisation::Level;
use crate::physics::{Fluid, Pair, State};
use crate::real::Real;
use crate::vector::Vector;

/// From a state and its trace, leaves −J R less the neighbours' viscous fluxes in `divergence`,
/// and this element's own viscous fluxes in the level's `viscous_trace`. Its parameter is the time.
pub(crate) struct Fluxes {
    pub level: Arc<Level>,
    pub state: Field<3>,
    /// It may be `state` itself, which the second pass does not need.
    pub divergence: Field<3>,
    pub source: Option<Source>,
    /// Where boundary elements keep their common flux, per unit length.
    pub boundary_flux: Option<Field<3>>,
}

impl ElementKernel for Fluxes {
    const NAME: &'static str = "fluxes";

    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) {
        let level = &*self.level;
        let group = &level.groups[m.kind()];
        let fluid = Fluid {
            viscosity: m.uniform(level.fluid.viscosity),
            compressibility: m.uniform(level.fluid.compressibility),
            penalty: m.uniform(level.fluid.penalty),
        };
        let state = m.open(self.state);

        let faces = Faces::open(m, level, level.trace);
        let (common, face_flux) = (m.scratch(group.face_points), m.scratch(group.face_points));
        match faces.interior() {
            Some(faces) => self.cross_faces(m, &faces, fluid, common, face_flux),
            None => self.cross_faces(m, &faces, fluid, common, face_flux),
        }

        let volume = VolumeFlux::new(m, level, fluid);
        let mut gradient = None;
        if level.is_viscous() {
            let velocity = m.tail(state);
            let slopes = Slopes::new(m, level, velocity, common);
            let tiles = [m.scratch(group.points), m.scratch(group.points)];
            for at in m.points(group.points) {
                let [by_x, by_y] = slopes.physical(m, at);
                m.set(tiles[0], at, by_x);
                m.set(tiles[1], at, by_y);
                if group.operators.to_volume_points.is_none() {
                    let state = m.get(state, at);
                    volume.set(m, at, state, Some([by_x, by_y]));
                }
            }
            match faces.interior() {
                Some(faces) => self.add_viscous_face_flux(m, &faces, fluid, tiles, face_flux),
                None => self.add_viscous_face_flux(m, &faces, fluid, tiles, face_flux),
            }
            gradient = Some(tiles);
        }
        if gradient.is_none() || group.operators.to_volume_points.is_some() {
            volume.set_all(m, level, state, gradient);
        }

        if let Some(field) = self.boundary_flux
            && !group.conditions.is_empty()
        {
            let target = m.open(field);
            for at in m.points(group.face_points) {
                let (flux, length) = (m.get(face_flux, at), faces.point(m, at).length);
                let flux = State::new(flux.pressure() / fluid.compressibility, flux.velocity());
                m.set(target, at, flux * (length.constant(1.0) / length));
            }
        }

        let (fluxes, target) =
            ([volume.along_r, volume.along_s, face_flux], m.open(self.divergence));
        match &self.source {
            None => m.product(group.operators.divergence, &fluxes, target),
            Some(source) => {
                let divergence = m.scratch(group.points);
                m.product(group.operators.divergence, &fluxes, divergence);
                let inverse_jacobian = m.open(level.inverse_jacobian);
                for at in m.points(group.points) {
                    let scale = m.get_shared(inverse_jacobian, at, group.points_per_metric)[0];
                    let (state, divergence) = (m.get(state, at), m.get(divergence, at));
                    let source = source.at(m, at, state);
                    m.set(target, at, divergence.plus(source, scale.constant(-1.0) / scale));
                }
            }
        }
    }
}

impl Fluxes {
    /// Without a source, and keeping no boundary flux.
    pub fn new(level: &Arc<Level>, state: Field<3>, divergence: Field<3>) -> Self {
        Self { level: level.clone(), state, divergence, source: None, boundary_flux: None }
    }

    /// Sets the common velocity, and the common flux without its viscous part.
    #[inline(always)]
    fn cross_faces<M: Machine>(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        fluid: Fluid<M::Real>,
        common: M::Tile<2>,
        face_flux: M::Tile<3>,
    ) {
        for at in m.points(self.level.groups[m.kind()].face_points) {
            let face = faces.point(m, at);
            let states = faces.states(m, at, face.normal);
            let flux = faces.inviscid_flux(m, at, fluid, states, face.normal);
            m.set(common, at, face.common(states[0].velocity(), states[1].velocity()));
            m.set(face_flux, at, flux * face.length);
        }
    }

    /// Adds this element's part of the common viscous flux, and leaves it for the neighbours.
    #[inline(always)]
    fn add_viscous_face_flux<M: Machine>(
        &self,
        m: &mut M,
        faces: &Faces<M>,
        fluid: Fluid<M::Real>,
        gradient: [M::Tile<2>; 2],
        face_flux: M::Tile<3>,
    ) {
        let group = &self.level.groups[m.kind()];
        let (by_x, by_y) = (m.scratch(group.face_points), m.scratch(group.face_points));
        m.product(group.operators.trace, &[gradient[0]], by_x);
        m.product(group.operators.trace, &[gradient[1]], by_y);
        let shared = m.open(self.level.viscous_trace);
        for at in m.points(group.face_points) {
            let face = faces.point(m, at);
            let inner = fluid.viscous_flux([m.get(by_x, at), m.get(by_y, at)], face.normal);
            let viscous = faces.viscous_flux(m, at, inner, face) * face.length;
            let flux = m.get(face_flux, at);
            m.set(face_flux, at, flux.with_velocity(flux.velocity() + viscous));
            m.set(shared, at, viscous);
        }
    }
}

/// The flux inside an element, transformed to its reference coordinates.
struct VolumeFlux<M: Machine> {
    fluid: Fluid<M::Real>,
    cofactors: M::Tile<4>,
    run: usize,
    along_r: M::Tile<3>,
    along_s: M::Tile<3>,
}

impl<M: Machine> VolumeFlux<M> {
    #[inline(always)]
    fn new(m: &mut M, level: &Level, fluid: Fluid<M::Real>) -> Self {
        let group = &level.groups[m.kind()];
        Self {
            fluid,
            cofactors: m.open(level.volume_cofactors),
            run: group.volume_points_per_metric,
            along_r: m.scratch(group.volume_points),
            along_s: m.scratch(group.volume_points),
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
        let Vector([r_x, r_y, s_x, s_y]) = m.get_shared(self.cofactors, at, self.run);
        m.set(self.along_r, at, self.along(Vector([r_x, r_y]), state, gradient));
        m.set(self.along_s, at, self.along(Vector([s_x, s_y]), state, gradient));
    }

    #[inline(always)]
    fn along(
        &self,
        direction: Pair<M::Real>,
        state: State<M::Real>,
        gradient: Option<[Pair<M::Real>; 2]>,
    ) -> State<M::Real> {
        let flux = self.fluid.inviscid_flux(state, direction);
        let Some(gradient) = gradient else { return flux };
        flux.with_velocity(flux.velocity() + self.fluid.viscous_flux(gradient, direction))
    }

    /// Sets every point in a loop of its own, as anti-aliasing and inviscid flow need.
    #[inline(always)]
    fn set_all(
        &self,
        m: &mut M,
        level: &Level,
        state: M::Tile<3>,
        gradient: Option<[M::Tile<2>; 2]>,
    ) {
        let state = at_volume_points(m, level, state);
        let gradient = match gradient {
            Some([x, y]) => Some([at_volume_points(m, level, x), at_volume_points(m, level, y)]),
            None => None,
        };
        for at in m.points(level.groups[m.kind()].volume_points) {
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
fn at_volume_points<M: Machine, const N: usize>(
    m: &mut M,
    level: &Level,
    values: M::Tile<N>,
) -> M::Tile<N> {
    let group = &level.groups[m.kind()];
    let Some(interpolation) = group.operators.to_volume_points else { return values };
    let target = m.scratch(group.volume_points);
    m.product(interpolation, &[values], target);
    target
}
