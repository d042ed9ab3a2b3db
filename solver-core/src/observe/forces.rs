//! Stresses and fluxes on boundaries, and their integrals: forces, moments and flow rates.

use super::Sampler;
use crate::discretisation::{Resultant, SurfacePoint, WallVelocity, outline, surface_points};
use crate::element::LineQuadrature;
use crate::error::Result;
use crate::flow::{Flow, Quantity};
use crate::mesh::plane::dot;
use crate::problem::Frame;
use crate::variables::{P, U, V};

/// The force of the fluid on a boundary, per unit length, at one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traction {
    /// The pressure, which acts along the normal.
    pub pressure: f64,
    /// The viscous stress, in the mesh's axes.
    pub viscous: [f64; 2],
}

/// The fluid's load on boundaries, as [force in x, force in y, anticlockwise moment] in the fixed axes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// The part due to pressure.
    pub pressure: [f64; 3],
    /// The part due to viscosity.
    pub viscous: [f64; 3],
    /// The share of `pressure` that is due to its level and to a uniform body force.
    pub hydrostatic: [f64; 3],
}

/// Measures stresses and forces on a set of boundaries.
#[derive(Clone, Debug)]
pub struct ForceMeter {
    points: Vec<SurfacePoint>,
    pub(super) sampler: Sampler,
    source: StressSource,
    /// For the hydrostatic load.
    outline: Vec<[[f64; 2]; 2]>,
}

#[derive(Clone, Debug)]
enum StressSource {
    /// The common flux. For each of the mesh's boundaries that is no-slip, its index among the problem's.
    CommonFlux(Vec<Option<usize>>),
    /// The solution and its gradient inside the element.
    Interior,
}

impl ForceMeter {
    /// Takes stresses from the common flux. The scheme is conservative in this flux, so the forces
    /// converge far faster than those from the solution's gradient.
    pub fn from_common_flux(flow: &Flow, boundaries: &[usize]) -> Self {
        let rule = flow.problem().space.face_points().expect("a flow has its flux points");
        let mut no_slip = vec![None; flow.mesh().boundaries().len()];
        for (place, boundary) in flow.problem().boundaries.iter().enumerate() {
            if let Some(index) = flow.mesh().boundary(&boundary.name)
                && boundary.condition.imposes_full_velocity()
            {
                no_slip[index] = Some(place);
            }
        }
        Self::new(flow, boundaries, &rule, StressSource::CommonFlux(no_slip))
    }

    /// Takes stresses from the solution inside the elements, at the points of `rule`, as PyFR does.
    pub fn from_interior(flow: &Flow, boundaries: &[usize], rule: &LineQuadrature) -> Self {
        Self::new(flow, boundaries, rule, StressSource::Interior)
    }

    fn new(flow: &Flow, boundaries: &[usize], rule: &LineQuadrature, source: StressSource) -> Self {
        let points = surface_points(flow.mesh(), flow.problem(), boundaries, rule);
        let sampler = Sampler::new(flow, points.iter().map(|point| point.location));
        Self { points, sampler, source, outline: outline(flow.mesh(), flow.problem(), boundaries) }
    }

    /// Where the stresses are taken, boundary after boundary.
    pub fn points(&self) -> &[SurfacePoint] {
        &self.points
    }

    /// The stress at each point.
    pub fn tractions(&self, flow: &mut Flow) -> Result<Vec<Traction>> {
        let (mut tractions, offsets) = (self.reduced_tractions(flow)?, flow.offsets());
        let pairs = tractions.iter_mut().zip(&self.points);
        pairs.for_each(|(traction, point)| {
            traction.pressure += offsets.density * offsets.pressure.at(point.position)
        });
        Ok(tractions)
    }

    /// The same without the hydrostatic pressure.
    fn reduced_tractions(&self, flow: &mut Flow) -> Result<Vec<Traction>> {
        let (viscosity, frame) = (flow.problem().viscosity, flow.frame());
        let state = self.sampler.sample(flow, Quantity::ReducedState)?;
        let viscous: Vec<[f64; 2]> = match &self.source {
            StressSource::Interior if viscosity == 0.0 => vec![[0.0; 2]; self.points.len()],
            StressSource::Interior => {
                let gradient = self.sampler.sample(flow, Quantity::Gradient)?;
                let stress = |(i, point): (usize, &SurfacePoint)| {
                    let grad = |variable: usize| [0, 1].map(|d| gradient[[i, 2 * variable + d]]);
                    let ([u_x, u_y], [v_x, v_y]) = (grad(U), grad(V));
                    let strain = [[2.0 * u_x, u_y + v_x], [u_y + v_x, 2.0 * v_y]];
                    frame.pose.to_mesh(
                        strain.map(|row| -viscosity * dot(row, frame.pose.to_fixed(point.normal))),
                    )
                };
                self.points.iter().enumerate().map(stress).collect()
            }
            StressSource::CommonFlux(_) => {
                let flux = self.common_flux(flow)?;
                let stress = |(i, point): (usize, &SurfacePoint)| {
                    let motion = self
                        .velocity_at(flow, frame, point)
                        .map_or([0.0; 2], |wall| wall.stress(point, viscosity));
                    [0, 1].map(|d| flux[[i, U + d]] - state[[i, P]] * point.normal[d] + motion[d])
                };
                self.points.iter().enumerate().map(stress).collect()
            }
        };
        let density = flow.problem().density();
        let traction = |(pressure, viscous): (&f64, [f64; 2])| Traction {
            pressure: density * pressure,
            viscous: viscous.map(|part| density * part),
        };
        Ok(state.column(P).into_iter().zip(viscous).map(traction).collect())
    }

    /// The pressure at each point. Where the velocity is given, so is the normal viscous stress, and
    /// the pressure is the rest of the common flux's normal stress.
    fn pressures(&self, flow: &mut Flow) -> Result<Vec<f64>> {
        let (viscosity, frame) =
            (flow.problem().density() * flow.problem().viscosity, flow.frame());
        let tractions = self.tractions(flow)?;
        let pressure = |(point, Traction { pressure, viscous }): (&SurfacePoint, _)| {
            let Some(wall) = self.velocity_at(flow, frame, point) else { return pressure };
            let stretching = dot(wall.transposed_gradient(point), point.normal);
            pressure + dot(viscous, point.normal) + 2.0 * viscosity * stretching
        };
        Ok(self.points.iter().zip(tractions).map(pressure).collect())
    }

    /// The velocity that the common flux has at a `point`, if that is given.
    fn velocity_at<'a>(
        &self,
        flow: &'a Flow,
        frame: Frame,
        point: &SurfacePoint,
    ) -> Option<WallVelocity<'a>> {
        let (StressSource::CommonFlux(no_slip), problem) = (&self.source, flow.problem()) else {
            return None;
        };
        let boundary = &problem.boundaries[no_slip[point.boundary]?];
        Some(WallVelocity {
            boundary,
            time: flow.time(),
            frame,
            is_axisymmetric: problem.is_axisymmetric,
        })
    }

    /// The total force on the boundaries, and its moment about the point `centre` of the mesh.
    pub fn load(&self, flow: &mut Flow, centre: [f64; 2]) -> Result<Load> {
        let (tractions, offsets) = (self.reduced_tractions(flow)?, flow.offsets());
        let resultant = Resultant {
            centre,
            pose: offsets.pose,
            is_axisymmetric: flow.problem().is_axisymmetric,
        };
        let hydrostatic = resultant
            .of_hydrostatic(&self.outline, &offsets.pressure)
            .map(|part| offsets.density * part);
        let pairs = || self.points.iter().zip(&tractions);
        let pressure = resultant.of_stresses(
            pairs().map(|(point, traction)| (point, point.normal.map(|n| traction.pressure * n))),
        );
        let viscous =
            resultant.of_stresses(pairs().map(|(point, traction)| (point, traction.viscous)));
        Ok(Load {
            pressure: [0, 1, 2].map(|index| pressure[index] + hydrostatic[index]),
            viscous,
            hydrostatic,
        })
    }

    pub(super) fn common_flux(&self, flow: &mut Flow) -> Result<ndarray::Array2<f64>> {
        let rows = self.points.iter().map(|point| point.face_point);
        self.sampler.select(flow, Quantity::BoundaryFlux, rows)
    }
}

/// Measures the volume flow rate out of each boundary, and the pressure on it.
#[derive(Clone, Debug)]
pub struct FlowMeter(pub(super) ForceMeter);

impl FlowMeter {
    /// A meter for all the boundaries of a flow.
    pub fn new(flow: &Flow) -> Self {
        let boundaries: Vec<usize> = (0..flow.mesh().boundaries().len()).collect();
        Self(ForceMeter::from_common_flux(flow, &boundaries))
    }

    /// The flow rate out of each mesh boundary. Without a mass source, the rates sum to about zero.
    pub fn rates(&self, flow: &mut Flow) -> Result<Vec<f64>> {
        let Self(meter) = self;
        let mut rates = vec![0.0; flow.mesh().boundaries().len()];
        for (point, rate) in meter.points.iter().zip(self.point_rates(flow)?) {
            rates[point.boundary] += rate;
        }
        Ok(rates)
    }

    /// The mean pressure on each mesh boundary.
    pub fn mean_pressures(&self, flow: &mut Flow) -> Result<Vec<f64>> {
        let Self(meter) = self;
        let mut sums = vec![[0.0; 2]; flow.mesh().boundaries().len()];
        for (point, pressure) in meter.points.iter().zip(meter.pressures(flow)?) {
            let [integral, length] = &mut sums[point.boundary];
            *integral += point.share() * pressure;
            *length += point.share();
        }
        Ok(sums.into_iter().map(|[integral, length]| integral / length).collect())
    }

    /// The flow rate out of the fluid at each point.
    pub(super) fn point_rates(&self, flow: &mut Flow) -> Result<Vec<f64>> {
        let Self(meter) = self;
        let fluxes = meter.common_flux(flow)?;
        // The flux in the pressure's equation is the mass flux.
        Ok(meter
            .points
            .iter()
            .zip(fluxes.column(P))
            .map(|(point, flux)| point.area * flux)
            .collect())
    }
}
