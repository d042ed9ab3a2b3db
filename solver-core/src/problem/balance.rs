//! The mass balance of a closed domain: the given inflow must equal the given outflow.

use super::{Boundary, InnerMethod, Problem};
use crate::element::Family;
use crate::error::{InputError, Warning};
use crate::expression::Expression;
use crate::mesh::plane::cross;
use crate::mesh::{Face, Mesh};
use crate::variables::{P, U, V};

/// The net flux, as a fraction of ∮|u| ds, above which a case gets a warning or an error. The
/// geometric error of a coarse mesh alone can exceed `WARNING_IMBALANCE`.
const WARNING_IMBALANCE: f64 = 1e-5;
const MAX_IMBALANCE: f64 = 1e-2;

const POINTS_PER_FACE: usize = 10;
const SAMPLED_TIMES: usize = 32;

/// Each closed region costs the solver two more fields.
const MAX_CLOSED_REGIONS: usize = 32;

impl Problem {
    /// [`face_quadrature`], with weights that round an axis are those of the surface of revolution.
    pub(crate) fn swept_quadrature(&self, mesh: &Mesh, faces: &[Face]) -> Vec<[[f64; 2]; 2]> {
        let swept =
            |[point, tangent]: [[f64; 2]; 2]| [point, tangent.map(|part| part * self.depth(point))];
        face_quadrature(mesh, faces).into_iter().map(swept).collect()
    }

    /// Refuses, or warns of, boundary values that an incompressible flow on `mesh` cannot meet.
    pub fn check_balance(&self, mesh: &Mesh) -> Result<Option<Warning>, InputError> {
        let regions = self.closed_regions(mesh);
        if regions.len() > MAX_CLOSED_REGIONS && self.inner.method == InnerMethod::Converged {
            let cause = format!(
                "the mesh has {} sealed regions, and the limit is {MAX_CLOSED_REGIONS}",
                regions.len()
            );
            return Err(self
                .origin
                .refuse(cause, "mesh only the regions that matter, or run them apart"));
        }
        self.check_regions(mesh, &regions, &sampled_times(self))
    }

    /// The same for these closed `regions`, at these `times`.
    pub(crate) fn check_regions(
        &self,
        mesh: &Mesh,
        regions: &[Vec<usize>],
        times: &[f64],
    ) -> Result<Option<Warning>, InputError> {
        let has_mass_source = self.source.as_ref().is_some_and(|s| s[P].as_number() != Some(0.0));
        let mut warning = None;
        for region in regions.iter().filter(|_| !has_mass_source) {
            warning = warning.or(self.check_region(mesh, region, times)?);
        }
        Ok(warning)
    }

    fn check_region(
        &self,
        mesh: &Mesh,
        region: &[usize],
        times: &[f64],
    ) -> Result<Option<Warning>, InputError> {
        // Boundary types with no given velocity, such as slip, store u = v = 0 and add no flux.
        let with_points = |(boundary, mut faces): (_, Vec<Face>)| {
            faces.retain(|face| region.binary_search(&(face.element as usize)).is_ok());
            (boundary, self.swept_quadrature(mesh, &faces))
        };
        let surfaces: Vec<(&Boundary, _)> = self.boundaries_in(mesh).map(with_points).collect();

        // At the worst time: the net inflow, and the boundary that contributes most to it.
        let (mut scale, mut worst_net, mut worst) = (0.0f64, 0.0f64, None);
        for &time in times {
            let (mut inflows, mut speed_integral, frame) =
                (Vec::new(), 0.0, self.given_frame(time));
            for (boundary, points) in &surfaces {
                let mut inflow = 0.0;
                for &[point, [dx, dy]] in points {
                    let [u, v] = boundary.velocity(point, time, &frame);
                    inflow += v * dx - u * dy;
                    speed_integral += u.hypot(v) * dx.hypot(dy);
                }
                inflows.push((inflow, *boundary));
            }
            let net: f64 = inflows.iter().map(|(inflow, _)| inflow).sum();
            scale = scale.max(speed_integral);
            if net.abs() > worst_net.abs() {
                let largest =
                    inflows.into_iter().max_by(|a, b| (a.0 / net).total_cmp(&(b.0 / net)));
                (worst_net, worst) = (net, largest.map(|(_, boundary)| (time, boundary)));
            }
        }
        let (net, Some((time, boundary))) = (worst_net, worst) else { return Ok(None) };
        let domain = match region.len() == mesh.elements().len() {
            true => "the domain".into(),
            false => format!("the region of {}", mesh.describe(region[0])),
        };
        let cause = format!(
            "{domain} is closed, but at t = {time:.4} a net volume of {:.3e} in unit time flows {} it, most of it through `{}`",
            net.abs(),
            if net > 0.0 { "into" } else { "out of" },
            boundary.name
        );
        let remedy = "make a boundary an `outflow`, or balance the given velocities";
        // Pseudo-time only gets a warning: as in PyFR, the imbalance makes the pressure drift.
        if net.abs() > MAX_IMBALANCE * scale && self.inner.method == InnerMethod::Converged {
            return Err(boundary.origin.refuse(cause, remedy));
        }
        Ok((net.abs() > WARNING_IMBALANCE * scale).then(|| boundary.origin.warn(cause, remedy)))
    }
}

fn points_of(mesh: &Mesh, problem: &Problem, boundary: &Boundary) -> Vec<[[f64; 2]; 2]> {
    problem.swept_quadrature(
        mesh,
        &Vec::from_iter(
            mesh.boundary(&boundary.name).into_iter().flat_map(|index| mesh.boundary_faces(index)),
        ),
    )
}

/// Of the flow rates that a `boundary` is given to let in during the run, that of the greatest magnitude.
pub fn supply_through(mesh: &Mesh, problem: &Problem, boundary: &Boundary) -> f64 {
    let points = points_of(mesh, problem, boundary);
    let at = |time: f64| -> f64 {
        let inflow = |&[[x, y], tangent]: &[[f64; 2]; 2]| {
            cross(tangent, [U, V].map(|k| boundary.values[k].evaluate(&[x, y, time])))
        };
        points.iter().map(inflow).sum()
    };
    let rates = sampled_times(problem).into_iter().map(at).filter(|rate| rate.is_finite());
    let [least, greatest] =
        rates.fold([0.0f64; 2], |[least, greatest], rate| [least.min(rate), greatest.max(rate)]);
    // An inflow that swings both ways is still the inlet.
    if greatest > -0.5 * least { greatest } else { least }
}

/// The mean of a `formula` on a `boundary` and over the run, and the boundary's area, which in the plane is its length.
pub fn mean_on(
    mesh: &Mesh,
    problem: &Problem,
    boundary: &Boundary,
    formula: &Expression,
) -> [f64; 2] {
    let (times, mut sums) = (sampled_times(problem), [0.0; 2]);
    for [[x, y], [dx, dy]] in points_of(mesh, problem, boundary) {
        let values = times
            .iter()
            .map(|&time| formula.evaluate(&[x, y, time]))
            .filter(|value| value.is_finite());
        sums = [
            sums[0] + dx.hypot(dy) * values.sum::<f64>() / times.len() as f64,
            sums[1] + dx.hypot(dy),
        ];
    }
    [sums[0] / sums[1].max(f64::MIN_POSITIVE), sums[1]]
}

/// Sample times spread over the whole run. The first is the start time.
pub fn sampled_times(problem: &Problem) -> Vec<f64> {
    let (start, end) = (problem.time.start, problem.time.end);
    // Multiples of the golden ratio avoid aliasing with periodic forcing.
    let time = |i: usize| start + (i as f64 * 0.618033988749895).fract() * (end - start);
    (0..if end > start { SAMPLED_TIMES } else { 1 }).map(time).collect()
}

/// Quadrature points on `faces`: the position, and the tangent times the quadrature weight,
/// oriented with the fluid on its left.
pub(crate) fn face_quadrature(mesh: &Mesh, faces: &[Face]) -> Vec<[[f64; 2]; 2]> {
    let rule = Family::GaussLegendre.on_line(POINTS_PER_FACE).expect("Gauss has this rule");
    let on_face = |&face: &Face| {
        let point = move |(&along, weight)| {
            [mesh.on_face(face, along), mesh.face_tangent(face, along).map(|part| weight * part)]
        };
        rule.points.iter().zip(&rule.weights).map(point)
    };
    faces.iter().flat_map(on_face).collect()
}
