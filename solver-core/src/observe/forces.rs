//! What the fluid does to boundaries: stresses, forces, moments and flow rates.

use super::Sampler;
use super::surface::{SurfacePoint, surface};
use crate::element::LineQuadrature;
use crate::error::BackendError;
use crate::expression::Expression;
use crate::flow::{Flow, Quantity};
use crate::problem::Condition;

/// The force of the fluid on a boundary, per unit length, at one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traction {
    /// The pressure, which acts along the normal.
    pub pressure: f64,
    /// The rest.
    pub viscous: [f64; 2],
}

/// The force of the fluid in x and y, and its anticlockwise moment, in two parts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// From pressure.
    pub pressure: [f64; 3],
    /// From viscosity.
    pub viscous: [f64; 3],
}

/// A set of boundaries on which a flow is measured.
#[derive(Clone, Debug)]
pub struct ForceMeter {
    points: Vec<SurfacePoint>,
    sampler: Sampler,
    formula: Formula,
}

#[derive(Clone, Debug)]
enum Formula {
    /// With the velocity that the case gives each of the mesh's boundaries, if it gives one.
    CommonFlux(Vec<Option<[Expression; 2]>>),
    Interior,
}

impl ForceMeter {
    /// Takes stresses from the common flux. It is what the scheme conserves, which makes its
    /// integrals converge far faster than the solution's own gradient does.
    pub fn from_common_flux(flow: &Flow, boundaries: &[usize]) -> Self {
        let rule = flow.problem().space.face_points().expect("a flow has its flux points");
        let mut velocities = vec![None; flow.mesh().boundaries().len()];
        for boundary in &flow.problem().boundaries {
            if let Some(index) = flow.mesh().boundary(&boundary.name)
                && matches!(boundary.condition, Condition::Wall | Condition::Inflow)
            {
                let [_, u, v] = boundary.values.clone();
                velocities[index] = Some([u, v]);
            }
        }
        let (points, sampler) = surface(flow, boundaries, &rule);
        Self { points, sampler, formula: Formula::CommonFlux(velocities) }
    }

    /// Takes stresses from the polynomials inside, at the points of `rule`, as PyFR does.
    pub fn from_interior(flow: &Flow, boundaries: &[usize], rule: &LineQuadrature) -> Self {
        let (points, sampler) = surface(flow, boundaries, rule);
        Self { points, sampler, formula: Formula::Interior }
    }

    /// Where the stresses are taken, boundary after boundary.
    pub fn points(&self) -> &[SurfacePoint] {
        &self.points
    }

    /// The stress at each point.
    pub fn tractions(&self, flow: &mut Flow) -> Result<Vec<Traction>, BackendError> {
        let (viscosity, time) = (flow.problem().viscosity, flow.time());
        let state = self.sampler.sample(flow, Quantity::State)?;
        let pressures = state.column(0).into_iter().copied();
        let viscous: Vec<[f64; 2]> = match &self.formula {
            Formula::Interior if viscosity == 0.0 => vec![[0.0; 2]; self.points.len()],
            Formula::Interior => {
                let gradient = self.sampler.sample(flow, Quantity::Gradient)?;
                let stress = |(i, point): (usize, &SurfacePoint)| {
                    let [u_x, u_y, v_x, v_y] = [2, 3, 4, 5].map(|k| gradient[[i, k]]);
                    let strain = [[2.0 * u_x, u_y + v_x], [u_y + v_x, 2.0 * v_y]];
                    strain.map(|row| -viscosity * dot(row, point.normal))
                };
                self.points.iter().enumerate().map(stress).collect()
            }
            Formula::CommonFlux(velocities) => {
                let flux = self.common_flux(flow)?;
                let stress = |(i, point): (usize, &SurfacePoint)| {
                    let motion = velocities[point.boundary].as_ref().map_or([0.0; 2], |velocity| {
                        motion_terms(velocity, point, time, viscosity)
                    });
                    [0, 1].map(|d| flux[[i, 1 + d]] - state[[i, 0]] * point.normal[d] + motion[d])
                };
                self.points.iter().enumerate().map(stress).collect()
            }
        };
        Ok(pressures
            .zip(viscous)
            .map(|(pressure, viscous)| Traction { pressure, viscous })
            .collect())
    }

    /// The force on all its boundaries, and the moment about `centre`.
    pub fn load(&self, flow: &mut Flow, centre: [f64; 2]) -> Result<Load, BackendError> {
        let mut load = Load::default();
        for (point, traction) in self.points.iter().zip(self.tractions(flow)?) {
            let arm = [0, 1].map(|d| point.position[d] - centre[d]);
            let add = |sum: &mut [f64; 3], [x, y]: [f64; 2]| {
                let terms = [x, y, arm[0] * y - arm[1] * x];
                sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += point.weight * term);
            };
            add(&mut load.pressure, point.normal.map(|n| traction.pressure * n));
            add(&mut load.viscous, traction.viscous);
        }
        Ok(load)
    }

    fn common_flux(&self, flow: &mut Flow) -> Result<ndarray::Array2<f64>, BackendError> {
        self.sampler.pick(flow, Quantity::BoundaryFlux, self.points.iter().map(|point| point.row))
    }
}

/// Measures the volume that leaves through each boundary in unit time.
#[derive(Clone, Debug)]
pub struct FlowMeter(ForceMeter);

impl FlowMeter {
    /// For all the boundaries of a flow.
    pub fn new(flow: &Flow) -> Self {
        let all: Vec<usize> = (0..flow.mesh().boundaries().len()).collect();
        Self(ForceMeter::from_common_flux(flow, &all))
    }

    /// The rates, in the order of the mesh's boundaries. They sum to zero as closely as the
    /// inner solver converged.
    pub fn rates(&self, flow: &mut Flow) -> Result<Vec<f64>, BackendError> {
        let mut rates = vec![0.0; flow.mesh().boundaries().len()];
        for (point, flux) in self.0.points.iter().zip(self.0.common_flux(flow)?.column(0)) {
            rates[point.boundary] += point.weight * flux;
        }
        Ok(rates)
    }
}

/// What turns the momentum flux through a boundary with velocity w into the stress on it: less
/// the momentum w (w·n) that is carried through, plus the part −ν ∇uᵀn that the flux lacks.
/// As the flow has no divergence, ∇uᵀn is (−∂w_y/∂s, ∂w_x/∂s), with s along the boundary.
fn motion_terms(
    velocity: &[Expression; 2],
    point: &SurfacePoint,
    time: f64,
    viscosity: f64,
) -> [f64; 2] {
    let at = |s: f64| {
        let [x, y] = [0, 1].map(|d| point.position[d] + s * point.tangent()[d]);
        velocity.each_ref().map(|component| component.evaluate(&[x, y, time]))
    };
    let offset = 1e-4 * point.face_length;
    let (behind, w, ahead) = (at(-offset), at(0.0), at(offset));
    let slope = [0, 1].map(|d| (ahead[d] - behind[d]) / (2.0 * offset));
    let transposed = [-slope[1], slope[0]];
    [0, 1].map(|d| -viscosity * transposed[d] - w[d] * dot(w, point.normal))
}

fn dot(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}
