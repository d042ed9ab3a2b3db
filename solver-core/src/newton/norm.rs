//! Means and norms of fields on the host, and the levels that the steady equations leave free.

use super::Newton;
use crate::discretisation::GroupedMesh;
use crate::equations::Equations;
use crate::implicit::Diagnosis;
use crate::mesh::{Across, Face};
use crate::nodal::Nodal;
use crate::physics::Condition;
use crate::variables::{NVARS, P, U, V};

/// The cap on the r.m.s. norm's divisor, in L². A larger area would hide errors near the body.
const LARGEST_AREA: f64 = 1000.0;

/// In a huge domain and near a solution, the cap on one point's area, in L². A coarse far wake changes with each
/// mesh, and would ask for updates that change nothing at the body.
const LARGEST_POINT: f64 = 0.1;

/// Where nothing fixes a mean, a net force or a net supply of a scalar up to this share of a typical one is taken
/// as an error of quadrature. It would otherwise leave no steady state.
const NOISE: f64 = 1e-4;

/// The elements of a region, and a variable.
type Level = (Vec<usize>, usize);

pub(super) struct HostNorm<'a> {
    newton: &'a Newton,
    /// The variables that count, each with its unit over that of the velocity.
    variables: Vec<(usize, f64)>,
    /// The means that stay as they are: the pressure's in closed regions, and a scalar's in insulated ones.
    levels: Vec<Level>,
    /// The means of the velocity that nothing fixes, and the net force on them that counts as noise.
    drifts: Vec<Level>,
    force_noise: f64,
    /// The most area for which a point counts in the r.m.s.
    largest_point: f64,
}

impl<'a> HostNorm<'a> {
    /// The norm of one `group` of variables.
    pub fn new(newton: &'a Newton, equations: &Equations, group: usize) -> Self {
        let (&Newton { speed, length, .. }, stress_speed) =
            (newton, newton.stress_speed(equations));
        let (variables, units) = (
            &equations.scalars.groups[group],
            equations.scalars.units(stress_speed * speed, speed),
        );
        let closed = equations.grouped.closed_regions.iter().map(|region| (region.clone(), P));
        let is_capped = newton.starts_near || newton.is_huge(equations);
        Self {
            newton,
            variables: variables.iter().map(|&variable| (variable, units[variable])).collect(),
            levels: closed
                .chain(newton.insulated.clone())
                .filter(|(_, variable)| variables.contains(variable))
                .collect(),
            drifts: if newton.has_feedback { Vec::new() } else { drifts(&equations.grouped) },
            force_noise: NOISE * speed * stress_speed / length,
            largest_point: if is_capped { LARGEST_POINT * length.powi(2) } else { f64::INFINITY },
        }
    }

    /// `values`, less their means where those stay as they are.
    pub fn without_levels(&self, mut values: Nodal) -> Nodal {
        self.levels.iter().for_each(|level| self.subtract_mean(&mut values, level, f64::INFINITY));
        values
    }

    /// The part of a `residual` that an update can remove.
    pub fn solvable(&self, residual: Nodal) -> Nodal {
        let mut residual = self.without_levels(residual);
        self.drifts
            .iter()
            .for_each(|drift| self.subtract_mean(&mut residual, drift, self.force_noise));
        residual
    }

    /// Why the last `residual` is not that of a steady state, if a scalar keeps building up.
    pub fn imbalance(&self, residual: &Nodal, equations: &Equations) -> Option<Diagnosis> {
        let (&Newton { speed, length, .. }, scalars) = (self.newton, &equations.scalars);
        let is_unbalanced = |&(region, variable): &&Level| {
            let Some(scalar) = variable.checked_sub(NVARS) else { return false };
            let typical =
                scalars.sizes[scalar] * scalars.least_diffusivity(&[*variable]).max(speed * length);
            let area: f64 =
                region.iter().flat_map(|&element| self.newton.weights.areas.element(element)).sum();
            self.mean(residual, region, *variable).abs() * area > NOISE * typical
        };
        let (region, _) = self.levels.iter().find(is_unbalanced)?;
        Some(Diagnosis {
            position: equations.grouped.mesh.centre(region[0]),
            cause: "a scalar has no steady state, as its fluxes and its source do not balance and no boundary gives its value",
            remedy: "give the scalar a value or a `transfer` on some boundary, or give `end` in place of `steady`",
        })
    }

    /// Subtracts the mean of a `variable` in a `region`, unless it is above a `limit`.
    fn subtract_mean(&self, values: &mut Nodal, (region, variable): &Level, limit: f64) {
        let (mean, width) = (self.mean(values, region, *variable), values.width());
        for &element in region.iter().filter(|_| mean.abs() <= limit) {
            values
                .element_mut(element)
                .iter_mut()
                .skip(*variable)
                .step_by(width)
                .for_each(|x| *x -= mean);
        }
    }

    /// The mean of a `variable` over the volume of a `region`.
    fn mean(&self, values: &Nodal, region: &[usize], variable: usize) -> f64 {
        let volumes = &self.newton.weights.volumes;
        let points = || {
            region.iter().flat_map(|&e| {
                values.element(e).chunks_exact(values.width()).zip(volumes.element(e))
            })
        };
        points().map(|(point, volume)| volume * point[variable]).sum::<f64>()
            / points().map(|(_, volume)| volume).sum::<f64>()
    }

    /// The r.m.s. over the fluid, in units of speed.
    pub fn rms(&self, values: &Nodal) -> f64 {
        let areas =
            || self.newton.weights.areas.values().iter().map(|area| area.min(self.largest_point));
        let square = |point: &[f64]| -> f64 {
            self.variables.iter().map(|&(variable, unit)| (point[variable] / unit).powi(2)).sum()
        };
        let integral: f64 = values
            .values()
            .chunks_exact(values.width())
            .zip(areas())
            .map(|(point, area)| area * square(point))
            .sum();
        (integral / areas().sum::<f64>().min(LARGEST_AREA * self.newton.length.powi(2))).sqrt()
    }
}

/// Each region and part of the velocity whose mean nothing fixes, as all boundaries slip along it or are periodic.
fn drifts(grouped: &GroupedMesh) -> Vec<Level> {
    let mesh = &grouped.mesh;
    let is_free = |element: usize, direction: usize| {
        (0..).zip(mesh.elements()[element].across()).all(|(number, across)| {
            let &Across::Boundary(boundary) = across else { return true };
            let [from, to] = mesh.face_ends(Face { element: element as u32, number });
            let [along, aside] = [direction, 1 - direction].map(|d| (to[d] - from[d]).abs());
            matches!(
                grouped.condition(boundary),
                Condition::Slip | Condition::Mirror | Condition::Axis
            ) && aside < 1e-9 * along
        })
    };
    let all =
        grouped.closed_regions.iter().flat_map(|region| [U, V].map(|part| (region.clone(), part)));
    all.filter(|(region, part)| region.iter().all(|&element| is_free(element, part - U))).collect()
}
