//! Whether all that is given to flow into a closed domain can flow out again.

use super::scales::{boundaries, sampled_times};
use super::{Condition, InnerMethod, Problem};
use crate::element::Family;
use crate::error::{InputError, Warning};
use crate::mesh::{Face, Mesh};

/// A net flow is doubted, and then refused, from these shares of the given speed's integral over
/// the boundary. Between them it may be no more than the error of a coarse mesh.
const DOUBTED: f64 = 1e-5;
const REFUSED: f64 = 1e-2;

const POINTS_PER_FACE: usize = 10;

impl Problem {
    /// Refuses, or doubts, boundary values that an incompressible flow on `mesh` cannot meet.
    pub fn check_balance(&self, mesh: &Mesh) -> Result<Option<Warning>, InputError> {
        let has_mass_source = self.source.as_ref().is_some_and(|[p, ..]| {
            (0..6).any(|variable| p.uses(variable)) || p.evaluate(&[0.0; 6]) != 0.0
        });
        if !self.is_closed() || has_mass_source {
            return Ok(None);
        }
        let given =
            |own| matches!(own, Condition::Wall | Condition::Inflow | Condition::FixedVelocity);
        let surfaces = boundaries(mesh, self).filter(|(own, _)| given(own.condition));
        let surfaces: Vec<_> = surfaces.map(|(own, faces)| (own, points(mesh, &faces))).collect();

        // At the worst time: the net inflow, and the boundary with the greatest flow that way.
        let (mut scale, mut worst) = (0.0f64, (0.0f64, self.time.start, None));
        for time in sampled_times(self) {
            let (mut inflows, mut speeds) = (Vec::new(), 0.0);
            for (boundary, points) in &surfaces {
                let mut inflow = 0.0;
                for &[[x, y], [dx, dy]] in points {
                    let [u, v] = [1, 2].map(|i| boundary.values[i].evaluate(&[x, y, time]));
                    inflow += v * dx - u * dy;
                    speeds += u.hypot(v) * dx.hypot(dy);
                }
                inflows.push((inflow, *boundary));
            }
            let net: f64 = inflows.iter().map(|own| own.0).sum();
            scale = scale.max(speeds);
            if net.abs() > worst.0.abs() {
                worst = (
                    net,
                    time,
                    inflows.into_iter().max_by(|a, b| (a.0 / net).total_cmp(&(b.0 / net))),
                );
            }
        }
        let (net, time, Some((_, boundary))) = worst else { return Ok(None) };
        let cause = format!(
            "the domain is closed, but at t = {time:.4} a net volume of {:.3e} in unit time flows {} it, most of it through `{}`",
            net.abs(),
            if net > 0.0 { "into" } else { "out of" },
            boundary.name
        );
        let remedy = "make a boundary an `outflow`, or balance the given velocities";
        // Pseudo-time stores the excess in a drifting pressure, as PyFR does.
        if net.abs() > REFUSED * scale && self.inner.method == InnerMethod::Converged {
            return Err(boundary.origin.refuse(cause, remedy));
        }
        Ok((net.abs() > DOUBTED * scale).then(|| boundary.origin.warn(cause, remedy)))
    }
}

/// Quadrature points on `faces`: the position, and the stretch of boundary that it stands for,
/// which runs with the fluid on its left.
fn points(mesh: &Mesh, faces: &[Face]) -> Vec<[[f64; 2]; 2]> {
    let rule = Family::GaussLegendre.on_line(POINTS_PER_FACE).expect("Gauss has this rule");
    let mut points = Vec::new();
    for face in faces {
        let element = face.element as usize;
        let at = |along| mesh.elements()[element].shape.on_face(face.number.into(), along);
        let [dr, ds] = [0, 1].map(|d| at(1.0)[d] - at(0.0)[d]);
        for (&along, weight) in rule.points.iter().zip(&rule.weights) {
            let [r, s] = mesh.tangents(element, at(along));
            points.push([
                mesh.position(element, at(along)),
                [0, 1].map(|d| weight * (r[d] * dr + s[d] * ds)),
            ]);
        }
    }
    points
}
