//! Pressure and friction coefficients and scalars along walls, for the final tables and for the report.

use std::collections::BTreeSet;

use solver_core::flow::Flow;
use solver_core::mesh::Mesh;
use solver_core::observe::{AtWall, ForceMeter, NusseltScale, SurfacePoint, re_entrant_corners};
use solver_core::problem::{Problem, Scalar, ScalarCondition};
use solver_core::variables::P;
use solver_io::case::Case;
use solver_io::table::Cell;
use solver_report::report::{Aerofoil, Curve, Wall, WallPoint, axis_limits, decimated};

use super::report::time_of;
use super::strings;
use crate::failure::Result;
use crate::library::Simulation;

/// A corner's peak is taken to reach over this part of the length of its curve.
const CORNER_REACH: f64 = 5e-3;

/// The columns of a distribution.
pub fn columns(problem: &Problem) -> Vec<String> {
    let of_scalar = |scalar: &Scalar| {
        ["", "_flux", "_nusselt"].map(|suffix| format!("{}{suffix}", scalar.name))
    };
    strings(["boundary", "s", "x", "y", "cp", "cf"])
        .into_iter()
        .chain(problem.scalars.iter().flat_map(of_scalar))
        .collect()
}

pub struct WallMeter {
    pub meter: ForceMeter,
    /// The reference speed of Cp and Cf.
    pub speed: f64,
    /// The reference pressure of Cp.
    pub pressure: f64,
    /// The reference length of Nusselt numbers.
    pub length: f64,
}

impl WallMeter {
    /// The name and the meter of each boundary that is a part of any of the `forces`. The reference
    /// pressure is the first constant boundary pressure in the case, or else 0.
    pub fn for_report(
        case: &Case,
        Simulation { flow, forces, gauges, .. }: &Simulation,
    ) -> Vec<(String, Self)> {
        let (boundaries, length) = (flow.problem().boundaries.iter(), gauges.meter.length);
        let described = case
            .described_scales(gauges.meter.passage.as_ref(), [flow.scales().speed, length])
            .speed;
        let mut outlets = boundaries.clone().filter(|boundary| boundary.condition.sets_pressure());
        let pressure = outlets.find_map(|boundary| boundary.values[P].as_number()).unwrap_or(0.0);
        let meters = boundaries.map(|boundary| &boundary.name).filter_map(|name| {
            let record = forces.iter().find(|record| record.spec.boundaries.contains(name))?;
            let meter = ForceMeter::from_common_flux(flow, &[flow.mesh().boundary(name)?]);
            let speed = if gauges.lead { described } else { record.reference().speed };
            Some((name.clone(), Self { meter, speed, pressure, length }))
        });
        meters.collect()
    }

    /// A row of [`columns`] for each point. The boundaries are numbered from 1.
    pub fn rows(&self, flow: &mut Flow) -> Result<Vec<Cell>> {
        let (mut cells, mut number, mut boundary) = (Vec::new(), 0, None);
        let scalars = self.scalars(flow)?;
        for (index, (point, [cp, cf])) in
            self.meter.points().iter().zip(self.cp_and_cf(flow)?).enumerate()
        {
            number += u64::from(boundary.replace(point.boundary) != Some(point.boundary));
            let [x, y] = point.position;
            cells.push(Cell::Count(number));
            cells.extend([point.distance, x, y, cp, cf].map(Cell::Number));
            let of_scalars = scalars.iter().flat_map(|values| values[index]);
            cells.extend(
                of_scalars
                    .map(|value| if value.is_nan() { Cell::Missing } else { Cell::Number(value) }),
            );
        }
        Ok(cells)
    }

    /// The report's curves for the boundary `name`.
    pub fn curves(&self, name: &str, flow: &mut Flow) -> Result<Wall> {
        let (points, coefficients) = (self.meter.points(), self.cp_and_cf(flow)?);
        let samples = points.iter().map(|point| point.distance).zip(&coefficients);
        let gaps = points.windows(2).filter(|pair| pair[0].curve != pair[1].curve);
        let breaks: Vec<f64> = gaps.map(|pair| pair[1].distance).collect();
        let (vertices, ends) = vertices_and_ends(flow.mesh(), name);
        let is_one_loop = breaks.is_empty() && ends.is_empty();
        // An end may be singular too, as where a lid meets a wall.
        let corners = [ends, re_entrant_corners(flow.mesh(), flow.problem())].concat();
        let stresses = wall_points(points, &coefficients, &corners);
        Ok(Wall {
            scalars: self.scalar_curves(name, flow)?,
            name: name.to_owned(),
            breaks,
            limits: axis_limits(&stresses),
            aerofoil: is_one_loop.then(|| Aerofoil::recognise(&stresses, &vertices)).flatten(),
            reference_speed: self.speed,
            time: time_of(flow),
            reference_pressure: self.pressure,
            pressure: decimated(samples.clone().map(|(distance, &[cp, _])| [distance, cp])),
            friction: decimated(samples.map(|(distance, &[_, cf])| [distance, cf])),
        })
    }

    /// For each scalar, at each point: its value, its flux and its Nusselt number.
    fn scalars(&self, flow: &mut Flow) -> Result<Vec<Vec<[f64; 3]>>> {
        let all = self.meter.scalars(flow)?;
        let of_scalar = |(index, values): (usize, Vec<AtWall>)| {
            let scale = NusseltScale::new(flow, index, self.length);
            let at_point = |(point, at): (&SurfacePoint, AtWall)| {
                [at.value, at.flux, scale.number(point.boundary, at)]
            };
            self.meter.points().iter().zip(values).map(at_point).collect()
        };
        Ok(all.into_iter().enumerate().map(of_scalar).collect())
    }

    /// For each scalar, what the boundary `name` leaves free: its flux, as a Nusselt number if possible, or its value.
    fn scalar_curves(&self, name: &str, flow: &mut Flow) -> Result<Vec<(String, Curve)>> {
        let (all, problem) = (self.scalars(flow)?, flow.problem());
        let conditions = problem
            .boundaries
            .iter()
            .filter(|boundary| boundary.name == name)
            .flat_map(|boundary| &boundary.scalars);
        let curve =
            |((scalar, condition), values): ((&Scalar, &ScalarCondition), Vec<[f64; 3]>)| {
                let (column, suffix) = match condition {
                    ScalarCondition::Value(_)
                        if values.iter().all(|[.., nusselt]| nusselt.is_finite()) =>
                    {
                        (2, ": Nusselt number")
                    }
                    ScalarCondition::Value(_) => (1, ": flux"),
                    _ => (0, ""),
                };
                let samples = self
                    .meter
                    .points()
                    .iter()
                    .zip(values)
                    .map(|(point, values)| [point.distance, values[column]]);
                (format!("{}{suffix}", scalar.name), decimated(samples))
            };
        Ok(problem.scalars.iter().zip(conditions).zip(all).map(curve).collect())
    }

    fn cp_and_cf(&self, flow: &mut Flow) -> Result<Vec<[f64; 2]>> {
        let dynamic_pressure = 0.5 * flow.problem().density() * self.speed * self.speed;
        let tractions = self.meter.points().iter().zip(self.meter.tractions(flow)?);
        let coefficients = tractions.map(|(point, traction)| {
            let ([t_x, t_y], [f_x, f_y]) = (point.tangent(), traction.viscous);
            let stresses = [traction.pressure - self.pressure, f_x * t_x + f_y * t_y];
            stresses.map(|stress| stress / dynamic_pressure)
        });
        Ok(coefficients.collect())
    }
}

/// The mesh's vertices on the boundary `name`, and those of them at which it starts or ends.
fn vertices_and_ends(mesh: &Mesh, name: &str) -> (Vec<[f64; 2]>, Vec<[f64; 2]>) {
    let faces =
        Vec::from_iter(mesh.boundary(name).into_iter().flat_map(|b| mesh.boundary_faces(b)));
    let [starts, ends] =
        [0, 1].map(|end| BTreeSet::from_iter(faces.iter().map(|&face| mesh.face_nodes(face)[end])));
    let position = |&node: &u32| mesh.nodes()[node as usize];
    let loose = starts.symmetric_difference(&ends).map(position).collect();
    (starts.union(&ends).map(position).collect(), loose)
}

fn wall_points(
    points: &[SurfacePoint],
    coefficients: &[[f64; 2]],
    corners: &[[f64; 2]],
) -> Vec<WallPoint> {
    let reaches = points.chunk_by(|a, b| a.curve == b.curve).flat_map(|curve| {
        let length: f64 = curve.iter().map(|point| point.weight).sum();
        std::iter::repeat_n(CORNER_REACH * length, curve.len())
    });
    let wall_point = |((point, &coefficients), reach): ((&SurfacePoint, &[f64; 2]), f64)| {
        let position @ [x, y] = point.position;
        let is_near = |[a, b]: &[f64; 2]| (x - a).powi(2) + (y - b).powi(2) < reach * reach;
        WallPoint { position, coefficients, is_at_corner: corners.iter().any(is_near) }
    };
    points.iter().zip(coefficients).zip(reaches).map(wall_point).collect()
}
