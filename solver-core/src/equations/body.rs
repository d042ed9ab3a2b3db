//! A body on springs: the fluid's load on it, and how it and the flow depend on each other.

use ndarray::Array2;

use super::{Border, Equations, StateField};
use crate::backend::Field;
use crate::device::Device;
use crate::discretisation::{
    GroupedMesh, KindData, Resultant, SurfacePoint, WallVelocity, outline, surface_points,
};
use crate::error::Result;
use crate::nodal::Elements;
use crate::problem::{Problem, Spring, lever, reference_length};
use crate::state::BodyState;
use crate::variables::{NVARS, U, V};

/// The steps of the differences by a body's motion, over L and U. R is at most quadratic in the rates.
const STEPS: [f64; 2] = [1e-4, 1e-3];

/// A displacement, or with an order of 1 a rate: that order and the coordinate, as indices into a [`BodyState`].
pub(crate) type Unknown = [usize; 2];

pub(crate) struct Body {
    /// Each free coordinate, with its spring and its rough angular frequency.
    pub springs: Vec<(usize, Spring)>,
    pub frequencies: Vec<f64>,
    /// The reference length L.
    pub length: f64,
    /// The flux points of its surface, and the element of each.
    pub(super) points: Vec<SurfacePoint>,
    pub(super) elements: Vec<u32>,
    outline: Vec<[[f64; 2]; 2]>,
    flux: Field<NVARS>,
}

impl Body {
    /// `None` if no coordinate is free.
    pub(super) fn new(
        device: &mut Device,
        grouped: &GroupedMesh,
        problem: &Problem,
    ) -> Result<Option<Self>> {
        let (mesh, springs) = (&grouped.mesh, Vec::from_iter(problem.springs()));
        let Some(rule) = problem.space.face_points().filter(|_| !springs.is_empty()) else {
            return Ok(None);
        };
        let boundaries = Vec::from_iter(
            (0..grouped.boundaries.len()).filter(|&index| grouped.boundaries[index].moves),
        );
        let (points, length) =
            (surface_points(mesh, problem, &boundaries, &rule), reference_length(mesh, problem));
        let mut elements = Vec::from_iter(points.iter().map(|point| point.location.element as u32));
        elements.sort_unstable();
        elements.dedup();
        Ok(Some(Self {
            springs,
            frequencies: problem.natural_frequencies(length),
            length,
            points,
            elements,
            outline: outline(mesh, problem, &boundaries),
            flux: device.level.field_with_scalars(
                &mut *device.backend,
                KindData::boundary_points,
                2,
            )?,
        }))
    }

    /// The size of an `unknown` in a flow of this `speed`.
    pub fn unit(&self, [order, coordinate]: Unknown, speed: f64) -> f64 {
        [self.length, speed][order] / lever(coordinate, self.length)
    }
}

impl Equations {
    /// How the stresses on the body add up at `time`, about the pivot.
    pub(super) fn resultant(&self, time: f64) -> Resultant {
        let pose = self.frame(time, self.body_state).pose;
        Resultant { centre: pose.pivot, pose, is_axisymmetric: self.grouped.is_axisymmetric }
    }

    /// For each of the `body`'s springs, all that accelerates its coordinate in the state `q` at `time`. Every rank
    /// makes this call, and gets the same numbers.
    pub(crate) fn net_loads(
        &mut self,
        device: &mut Device,
        body: &Body,
        q: StateField,
        time: f64,
    ) -> Result<Vec<f64>> {
        self.launch_on(device, self.boundary_flux(q, body.flux), q, time)?;
        let fluxes = device.backend.read(body.flux.0, Elements::Only(&body.elements))?;
        let (frame, resultant) = (self.frame(time, self.body_state), self.resultant(time));
        let stress = |point: &SurfacePoint| {
            let slot = body
                .elements
                .partition_point(|&element| (element as usize) < point.location.element);
            let boundary = &self.boundary_values.boundaries[point.boundary];
            let wall =
                WallVelocity { boundary, time, frame, is_axisymmetric: resultant.is_axisymmetric };
            let more = if boundary.condition.imposes_full_velocity() {
                wall.stress(point, self.parameters.viscosity)
            } else {
                [0.0; 2]
            };
            [U, V].map(|variable| {
                fluxes.matrix(slot)[[point.face_point, variable]] + more[variable - U]
            })
        };
        let of_flow = resultant.of_stresses(body.points.iter().map(|point| (point, stress(point))));
        let weight = self.grouped.motion.as_ref().and_then(|motion| motion.hydrostatic.as_ref());
        let buoyancy = weight.map_or([0.0; 3], |weight| {
            resultant.of_hydrostatic(&body.outline, &weight.at(time, &frame.pose))
        });
        let [displacement, rates] = self.body_state;
        let net = |&(index, spring): &(usize, Spring)| {
            of_flow[index] + buoyancy[index] + spring.force(displacement[index], rates[index])
        };
        Ok(body.springs.iter().map(net).collect())
    }

    /// The border that some `unknowns` of the `body` add to J at the state `q`, in a flow of this `speed`. The row of each
    /// is the derivative of the net load on its coordinate.
    pub(crate) fn border_of(
        &mut self,
        device: &mut Device,
        (body, unknowns): (&Body, &[Unknown]),
        q: StateField,
        [time, speed]: [f64; 2],
    ) -> Result<Border> {
        let (base, count): (BodyState, _) = (device.body(q.values), unknowns.len());
        let spring_of = |[_, coordinate]: Unknown| {
            body.springs.partition_point(|&(other, _)| other < coordinate)
        };
        let (mut columns, mut corner) = (Vec::new(), Array2::zeros((count, count)));
        for (column, &unknown @ [order, coordinate]) in unknowns.iter().enumerate() {
            let step = STEPS[order] * body.unit(unknown, speed);
            let mut at = |sign: f64| -> Result<_> {
                let mut moved = base;
                moved[order][coordinate] += sign * step;
                device.set_body(q.values, moved);
                self.residual(device, q, time, device.scratch)?;
                Ok([
                    device.read(device.scratch)?.values().to_vec(),
                    self.net_loads(device, body, q, time)?,
                ])
            };
            let (ahead, behind) = (at(1.0)?, at(-1.0)?);
            let [residual, loads] = [0, 1].map(|k| {
                Vec::from_iter(ahead[k].iter().zip(&behind[k]).map(|(a, b)| (a - b) / (2.0 * step)))
            });
            corner
                .column_mut(column)
                .iter_mut()
                .zip(unknowns)
                .for_each(|(entry, &row)| *entry = loads[spring_of(row)]);
            columns.push(residual);
        }
        device.set_body(q.values, base);
        self.body_state = base;
        let state = device.read(q.values)?;
        let loads = self.linearise(device, state, time)?.of_loads(body, time);
        let rows =
            unknowns.iter().map(|&[_, coordinate]| loads[coordinate].values().to_vec()).collect();
        let masses =
            unknowns.iter().map(|&unknown| body.springs[spring_of(unknown)].1.mass).collect();
        Ok(Border { columns, rows, corner, masses })
    }
}
