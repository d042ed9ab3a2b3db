//! The root mean square in which updates and errors are measured.
//!
//! Each element has the same weight, whatever its size. So a far boundary does not hide what happens
//! near a body, and a mesh's refinement says where accuracy matters. The elements on walls, where
//! the forces are taken, share an extra weight.

use std::collections::BTreeMap;

use super::Equations;
use crate::backend::Field;
use crate::device::Device;
use crate::discretisation::Metrics;
use crate::element::PerShape;
use crate::error::Result;
use crate::kernel::Norms;
use crate::mesh::plane::distance;
use crate::mesh::{Across, Element, Face};
use crate::nodal::Nodal;
use crate::problem::depth;
use crate::variables::{NVARS, P};

/// The walls' extra weight, as a share of that of all elements.
const WALL_SHARE: f64 = 0.25;

/// An iteration may leave this many times more error in the shear on a wall, relative to ν U/L,
/// than in the velocity.
const SHEAR_ALLOWANCE: f64 = 60.0;

/// Weights at the solution points, on the host.
pub(crate) struct PointWeights {
    /// The quadrature weight times the Jacobian.
    pub areas: Nodal,
    /// The same, times the circumference round any axis.
    pub volumes: Nodal,
    /// The weights of the norm, which sum to 1.
    pub in_norm: Nodal,
    /// For each element, L over its thickness across a wall, or 0 away from walls.
    wall_thinness: Vec<f64>,
    /// The number of solution points across an element.
    points_across: f64,
}

/// The entries of a diagonal D that make J − D regular where no boundary sets the pressure. One in each
/// closed region adds no error, as R_p has zero mean there. More would resist a pressure gradient.
pub(crate) struct Pins(BTreeMap<[usize; 2], f64>);

#[derive(Clone, Copy)]
pub(crate) struct RmsNorm {
    /// For the mean, and for the shear rate on walls.
    pub weights: Field<2>,
    /// The scalar that is measured in the place of the pressure and of the speed, if any.
    pub scalar: Option<usize>,
}

/// The sizes of a state, and of combinations of it with other fields.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes {
    pub greatest_speed: f64,
    pub rms_speed: f64,
    /// L times the r.m.s. shear rate on walls, from the speed beside them. A moving wall inflates it.
    pub wall_shear: f64,
    pub mean_pressure: f64,
    /// The r.m.s. of the pressure about its mean, and about zero.
    pub pressure_spread: f64,
    pub rms_pressure: f64,
    /// The r.m.s. velocity of each combination.
    pub combinations: [f64; Norms::COMBINATIONS],
}

impl PointWeights {
    /// The weights for a flow with the reference `length` L.
    pub fn new(equations: &Equations, length: f64) -> Self {
        let (grouped, references) = (&equations.grouped, &equations.level.references);
        let metrics = Metrics::new(grouped, references, |reference| reference.basis.points());
        // Some point sets have weights ≤ 0, so each weight is raised to at least 1 % of the mean.
        let weights = PerShape::from_fn(|shape| {
            let exact = references[shape].basis.weights();
            exact.mapv(|weight| weight.max(0.01 * exact.sum() / exact.len() as f64))
        });
        let is_wall = |side: &Across| matches!(*side, Across::Boundary(index) if grouped.condition(index).is_wall());
        let thinness = |(element, cell): (usize, &Element)| {
            let faces = cell.across().iter().zip(grouped.mesh.aspect_ratios(element)).zip(0..);
            let inverse_thickness = |((_, aspect), number): ((_, f64), u8)| {
                let [from, to] = grouped.mesh.face_ends(Face { element: element as u32, number });
                aspect / distance(from, to)
            };
            let on_walls = faces.filter(|((side, _), _)| is_wall(side));
            length * on_walls.map(inverse_thickness).fold(0.0, f64::max)
        };
        let wall_thinness: Vec<f64> =
            grouped.mesh.elements().iter().enumerate().map(thinness).collect();
        let walls = wall_thinness.iter().filter(|&&thinness| thinness > 0.0).count();
        let (plain, extra) =
            ((wall_thinness.len() as f64).recip(), WALL_SHARE / walls.max(1) as f64);
        let total = 1.0 + extra * walls as f64;

        let mut areas = Nodal::zeros(1, equations.points());
        let mut in_norm = areas.clone();
        for (element, &thinness) in wall_thinness.iter().enumerate() {
            let weights = &weights[grouped.kind(element).shape];
            let share = (plain + f64::from(thinness > 0.0) * extra) / (total * weights.sum());
            let pairs = weights.iter().zip(metrics.of(element).into_iter().cycle());
            for (point, (weight, metric)) in pairs.enumerate() {
                areas.element_mut(element)[point] = weight * metric.jacobian;
                in_norm.element_mut(element)[point] = weight * share;
            }
        }
        let (mut volumes, positions) = (
            areas.clone(),
            grouped.metric_positions(references, |reference| reference.basis.points()),
        );
        for element in (0..volumes.elements()).filter(|_| grouped.is_axisymmetric) {
            volumes
                .element_mut(element)
                .iter_mut()
                .zip(positions.points(element))
                .for_each(|(volume, [_, y])| *volume *= depth(true, y));
        }
        Self {
            areas,
            volumes,
            in_norm,
            wall_thinness,
            points_across: (equations.level.space.order + 1) as f64,
        }
    }

    /// The factor on an element's weights for the velocity in an iteration's update. It is large in a
    /// thin cell on a wall, where a small error in the velocity is a large one in the shear.
    fn shear_factor(&self, element: usize) -> f64 {
        let gradient = self.points_across * self.wall_thinness[element];
        1.0 + (gradient / SHEAR_ALLOWANCE).powi(2)
    }

    /// The most by which an update's norm magnifies a velocity.
    pub fn magnification(&self) -> f64 {
        (0..self.wall_thinness.len())
            .map(|element| self.shear_factor(element))
            .fold(1.0, f64::max)
            .sqrt()
    }

    /// The weights of the pressure and of the velocity in an iteration's update.
    pub fn for_updates(&self, device: &mut Device) -> Result<Field<2>> {
        let field = device.field()?;
        let fill = |element: usize, to: &mut [f64]| {
            for (to, &weight) in to.chunks_exact_mut(2).zip(self.in_norm.element(element)) {
                to.copy_from_slice(&[weight, weight * self.shear_factor(element)]);
            }
        };
        device.backend.write(field.0, &fill).map(|()| field)
    }

    /// The element and the point of a `region` that stand for the largest area, with that area.
    pub fn largest_area(&self, region: &[usize]) -> (usize, usize, f64) {
        let of_element = |&element: &usize| {
            let areas = self.areas.element(element).iter().enumerate();
            areas.map(move |(point, &area)| (element, point, area))
        };
        // Rounded to f32, so that round-off does not break the ties of a regular mesh.
        let area = |&(.., area): &(usize, usize, f64)| (area / self.areas.values()[0]) as f32;
        let points = region.iter().flat_map(of_element);
        points.max_by(|a, b| area(a).total_cmp(&area(b))).expect("a region has points")
    }
}

impl Pins {
    pub fn new(equations: &Equations, weights: &PointWeights) -> Self {
        let pin = |region: &Vec<usize>| {
            let (element, point, area) = weights.largest_area(region);
            ([element, point], equations.parameters.compressibility.sqrt() / area.sqrt())
        };
        Self(equations.grouped.closed_regions.iter().map(pin).collect())
    }

    /// The entry of D for a `variable` at a `point` of an `element`.
    pub fn at(&self, [element, point, variable]: [usize; 3]) -> f64 {
        if variable == P { self.0.get(&[element, point]).copied().unwrap_or(0.0) } else { 0.0 }
    }
}

impl RmsNorm {
    pub fn new(device: &mut Device, on_host: &PointWeights) -> Result<Self> {
        let weights = device.field()?;
        let walls = on_host.wall_thinness.iter().filter(|&&thinness| thinness > 0.0).count();
        let fill = |element, to: &mut [f64]| {
            // The mean square of a linear profile is a third of that of its end.
            let in_norm = on_host.in_norm.element(element);
            let for_shear = 3.0 * on_host.wall_thinness[element].powi(2) / walls.max(1) as f64;
            let total: f64 = in_norm.iter().sum();
            for (to, &weight) in to.chunks_exact_mut(2).zip(in_norm) {
                to.copy_from_slice(&[weight, for_shear * weight / total]);
            }
        };
        device.backend.write(weights.0, &fill).map(|()| Self { weights, scalar: None })
    }

    pub fn kernel(&self, device: &Device, fields: Vec<Field<NVARS>>) -> Norms {
        Norms { level: device.level.clone(), weights: self.weights, fields, scalar: self.scalar }
    }

    /// Measures the first of `fields`, and the combinations that have these `weights` on the first
    /// few of them. A rough `speed` and `pressure` keep the squares in the range of single precision.
    pub fn measure(
        &self,
        device: &mut Device,
        fields: Vec<Field<NVARS>>,
        weights: [&[f64]; Norms::COMBINATIONS],
        [speed, pressure]: [f64; 2],
    ) -> Result<Sizes> {
        let of_field = |index| weights.map(|list| list.get(index).unwrap_or(&0.0) / speed);
        let mut parameters = vec![pressure.recip(), speed.recip()];
        parameters.extend((0..fields.len()).flat_map(of_field));
        let totals = device.reduce(self.kernel(device, fields), &parameters)?;
        let [greatest, mean, mean_p, square_p, shear, combinations @ ..]: [f64; 9] =
            totals.try_into().expect("the kernel has these totals");
        Ok(Sizes {
            greatest_speed: speed * greatest.sqrt(),
            rms_speed: speed * mean.sqrt(),
            wall_shear: speed * shear.sqrt(),
            mean_pressure: pressure * mean_p,
            pressure_spread: pressure * (square_p - mean_p * mean_p).abs().sqrt(),
            rms_pressure: pressure * square_p.sqrt(),
            combinations: combinations.map(|square| speed * square.sqrt()),
        })
    }
}
