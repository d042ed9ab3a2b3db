//! Pressure and friction coefficients along walls, for the final tables and for the report.

use std::collections::BTreeSet;

use solver_core::flow::Flow;
use solver_core::mesh::Mesh;
use solver_core::observe::{ForceMeter, SurfacePoint, re_entrant_corners};
use solver_core::variables::P;
use solver_io::table::Cell;
use solver_report::report::{Aerofoil, Wall, WallPoint, axis_limits, decimated};

use super::forces::ForceRecord;
use super::report::time_of;
use crate::failure::Result;

pub const COLUMNS: [&str; 6] = ["boundary", "s", "x", "y", "cp", "cf"];

/// A corner's peak is taken to reach over this part of the length of its curve.
const CORNER_REACH: f64 = 5e-3;

pub struct WallMeter {
    pub meter: ForceMeter,
    /// The reference speed of Cp and Cf.
    pub speed: f64,
    /// The reference pressure of Cp.
    pub pressure: f64,
}

impl WallMeter {
    /// The name and the meter of each boundary that is a part of any of the `forces`. The reference
    /// pressure is the first constant boundary pressure in the case, or else 0.
    pub fn for_report(flow: &Flow, forces: &[ForceRecord]) -> Vec<(String, Self)> {
        let boundaries = flow.problem().boundaries.iter();
        let mut outlets = boundaries.clone().filter(|boundary| boundary.condition.sets_pressure());
        let pressure = outlets.find_map(|boundary| boundary.values[P].as_number()).unwrap_or(0.0);
        let meters = boundaries.map(|boundary| &boundary.name).filter_map(|name| {
            let record = forces.iter().find(|record| record.spec.boundaries.contains(name))?;
            let meter = ForceMeter::from_common_flux(flow, &[flow.mesh().boundary(name)?]);
            Some((name.clone(), Self { meter, speed: record.reference().speed, pressure }))
        });
        meters.collect()
    }

    /// A row of [`COLUMNS`] for each point. The boundaries are numbered from 1.
    pub fn rows(&self, flow: &mut Flow) -> Result<Vec<Cell>> {
        let (mut cells, mut number, mut boundary) = (Vec::new(), 0, None);
        for (point, [cp, cf]) in self.meter.points().iter().zip(self.cp_and_cf(flow)?) {
            number += u64::from(boundary.replace(point.boundary) != Some(point.boundary));
            let [x, y] = point.position;
            cells.push(Cell::Count(number));
            cells.extend([point.distance, x, y, cp, cf].map(Cell::Number));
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

    fn cp_and_cf(&self, flow: &mut Flow) -> Result<Vec<[f64; 2]>> {
        let dynamic_pressure = 0.5 * self.speed * self.speed;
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
