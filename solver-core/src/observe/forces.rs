//! Stresses and fluxes on boundaries, and their integrals: forces, moments and flow rates.

use super::Sampler;
use super::surface::{SurfacePoint, surface_points};
use crate::element::LineQuadrature;
use crate::error::Result;
use crate::expression::Expression;
use crate::flow::{Flow, Quantity};
use crate::mesh::plane::{cross, dot, minus};
use crate::problem::face_quadrature;
use crate::variables::{P, U, V};

/// The force of the fluid on a boundary, per unit length, at one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traction {
    /// The pressure, which acts along the normal.
    pub pressure: f64,
    /// The viscous stress, in x and y.
    pub viscous: [f64; 2],
}

/// The fluid's load on boundaries, as [force in x, force in y, anticlockwise moment].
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
    /// Points and tangents on the true boundary, for the hydrostatic load. That load may be so large
    /// that the error of the flux points would hide the rest.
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
        let (points, sampler) = surface_points(flow, boundaries, &rule);
        Self {
            points,
            sampler,
            source: StressSource::CommonFlux(no_slip),
            outline: outline(flow, boundaries),
        }
    }

    /// Takes stresses from the solution inside the elements, at the points of `rule`, as PyFR does.
    pub fn from_interior(flow: &Flow, boundaries: &[usize], rule: &LineQuadrature) -> Self {
        let (points, sampler) = surface_points(flow, boundaries, rule);
        Self { points, sampler, source: StressSource::Interior, outline: outline(flow, boundaries) }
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
        let (viscosity, time) = (flow.problem().viscosity, flow.time());
        let state = self.sampler.sample(flow, Quantity::ReducedState)?;
        let viscous: Vec<[f64; 2]> = match &self.source {
            StressSource::Interior if viscosity == 0.0 => vec![[0.0; 2]; self.points.len()],
            StressSource::Interior => {
                let gradient = self.sampler.sample(flow, Quantity::Gradient)?;
                let stress = |(i, point): (usize, &SurfacePoint)| {
                    let grad = |variable: usize| [0, 1].map(|d| gradient[[i, 2 * variable + d]]);
                    let ([u_x, u_y], [v_x, v_y]) = (grad(U), grad(V));
                    let strain = [[2.0 * u_x, u_y + v_x], [u_y + v_x, 2.0 * v_y]];
                    strain.map(|row| -viscosity * dot(row, point.normal))
                };
                self.points.iter().enumerate().map(stress).collect()
            }
            StressSource::CommonFlux(_) => {
                let flux = self.common_flux(flow)?;
                let stress = |(i, point): (usize, &SurfacePoint)| {
                    let motion_at = |velocity| wall_motion(velocity, point, time, viscosity);
                    let motion = self.velocity_at(flow, point).map_or([0.0; 2], motion_at);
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
        let (viscosity, time) = (flow.problem().density() * flow.problem().viscosity, flow.time());
        let tractions = self.tractions(flow)?;
        let pressure = |(point, Traction { pressure, viscous }): (&SurfacePoint, _)| {
            let Some(velocity) = self.velocity_at(flow, point) else { return pressure };
            let stretching = dot(transposed_gradient(velocity, point, time), point.normal);
            pressure + dot(viscous, point.normal) + 2.0 * viscosity * stretching
        };
        Ok(self.points.iter().zip(tractions).map(pressure).collect())
    }

    /// The velocity that the common flux has at a `point`, if that is given.
    fn velocity_at<'a>(&self, flow: &'a Flow, point: &SurfacePoint) -> Option<[&'a Expression; 2]> {
        let StressSource::CommonFlux(no_slip) = &self.source else { return None };
        let values = &flow.problem().boundaries[no_slip[point.boundary]?].values;
        Some([&values[U], &values[V]])
    }

    /// The total force on the boundaries, and its moment about `centre`.
    pub fn load(&self, flow: &mut Flow, centre: [f64; 2]) -> Result<Load> {
        let mut load = Load { hydrostatic: self.hydrostatic_load(flow, centre), ..Load::default() };
        for (point, traction) in self.points.iter().zip(self.reduced_tractions(flow)?) {
            let arm = minus(point.position, centre);
            add(&mut load.pressure, point.weight, arm, point.normal.map(|n| traction.pressure * n));
            add(&mut load.viscous, point.weight, arm, traction.viscous);
        }
        load.pressure.iter_mut().zip(load.hydrostatic).for_each(|(sum, part)| *sum += part);
        Ok(load)
    }

    fn hydrostatic_load(&self, flow: &Flow, centre: [f64; 2]) -> [f64; 3] {
        let (pressure, mut load, mut size) = (flow.offsets().pressure, [0.0; 3], [0.0; 3]);
        for &[position, [dx, dy]] in self.outline.iter().filter(|_| !pressure.is_zero()) {
            let (arm, p) =
                (minus(position, centre), flow.problem().density() * pressure.at(position));
            add(&mut load, p, arm, [dy, -dx]);
            let lever = (arm[0] * dx).abs() + (arm[1] * dy).abs();
            size.iter_mut()
                .zip([dx.abs() + dy.abs(), dx.abs() + dy.abs(), lever])
                .for_each(|(sum, x)| *sum += (p * x).abs());
        }
        // What is left of opposite loads is rounding, which could be as large as the flow's own load.
        const ROUND_OFF: f64 = 1e-12;
        std::array::from_fn(|i| if load[i].abs() < ROUND_OFF * size[i] { 0.0 } else { load[i] })
    }

    pub(super) fn common_flux(&self, flow: &mut Flow) -> Result<ndarray::Array2<f64>> {
        let rows = self.points.iter().map(|point| point.face_point);
        self.sampler.select(flow, Quantity::BoundaryFlux, rows)
    }
}

/// Adds `weight` times a `force` at the end of `arm`, and its moment, to a load.
fn add(load: &mut [f64; 3], weight: f64, arm: [f64; 2], force @ [x, y]: [f64; 2]) {
    load.iter_mut().zip([x, y, cross(arm, force)]).for_each(|(sum, term)| *sum += weight * term);
}

fn outline(flow: &Flow, boundaries: &[usize]) -> Vec<[[f64; 2]; 2]> {
    let faces = boundaries.iter().flat_map(|&boundary| flow.mesh().boundary_faces(boundary));
    face_quadrature(flow.mesh(), &Vec::from_iter(faces))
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

    /// The mean pressure over the length of each mesh boundary.
    pub fn mean_pressures(&self, flow: &mut Flow) -> Result<Vec<f64>> {
        let Self(meter) = self;
        let mut sums = vec![[0.0; 2]; flow.mesh().boundaries().len()];
        for (point, pressure) in meter.points.iter().zip(meter.pressures(flow)?) {
            let [integral, length] = &mut sums[point.boundary];
            *integral += point.weight * pressure;
            *length += point.weight;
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
            .map(|(point, flux)| point.weight * flux)
            .collect())
    }
}

/// The terms that turn the momentum flux through a boundary with velocity w into the stress on it.
/// They remove the convected momentum w (w·n), and add −ν ∇uᵀn, which the flux lacks.
fn wall_motion(velocity: [&Expression; 2], point: &SurfacePoint, time: f64, nu: f64) -> [f64; 2] {
    let (w, gradient) =
        (given_velocity(velocity, point, time, 0.0), transposed_gradient(velocity, point, time));
    [0, 1].map(|d| -nu * gradient[d] - w[d] * dot(w, point.normal))
}

/// ∇uᵀn on a boundary with velocity w. As the flow is divergence-free, it is
/// (−∂w_y/∂s, ∂w_x/∂s), with s along the boundary.
fn transposed_gradient(velocity: [&Expression; 2], point: &SurfacePoint, time: f64) -> [f64; 2] {
    const RELATIVE_STEP: f64 = 1e-4; // Of the central difference along the boundary.
    let offset = RELATIVE_STEP * point.face_length;
    let [behind, ahead] = [-offset, offset].map(|s| given_velocity(velocity, point, time, s));
    let slope = [0, 1].map(|d| (ahead[d] - behind[d]) / (2.0 * offset));
    [-slope[1], slope[0]]
}

/// The `velocity` at a distance `s` from `point` along its tangent.
fn given_velocity(velocity: [&Expression; 2], point: &SurfacePoint, time: f64, s: f64) -> [f64; 2] {
    let [x, y] = [0, 1].map(|d| point.position[d] + s * point.tangent()[d]);
    velocity.map(|component| component.evaluate(&[x, y, time]))
}
