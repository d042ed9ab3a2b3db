//! A set flow rate through a periodic domain, which a uniform force holds.

use super::Problem;
use crate::error::{InputError, Origin};
use crate::expression::Expression;
use crate::mesh::Mesh;
use crate::mesh::plane::{cross, dot};

/// A direction lies along a period within this angle, in radians.
const ALIGNED: f64 = 2e-3;

/// The flow rate that a case sets.
#[derive(Clone, Debug, PartialEq)]
pub struct Drive {
    /// The place in the case file.
    pub origin: Origin,
    /// Q, in t.
    pub flow_rate: Expression,
    /// The direction of the force and of the rate. The default is that of the only period, or else x.
    pub direction: Option<[f64; 2]>,
}

/// The period along which a [`Drive`] acts. The flow rate is ∫ **u**·`direction` dA / `length`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    /// A unit vector.
    pub direction: [f64; 2],
    /// The distance after which the domain repeats.
    pub length: f64,
}

impl Problem {
    /// The period of `mesh` along which the drive acts, if there is a drive.
    pub fn driven_period(&self, mesh: &Mesh) -> Result<Option<Period>, InputError> {
        let Some(Drive { origin, direction, .. }) = &self.drive else { return Ok(None) };
        if let Some((open, _)) =
            self.boundaries_in(mesh).find(|(boundary, _)| !boundary.condition.is_solid())
        {
            let cause = format!(
                "`drive` sets the flow rate of a periodic domain, but fluid passes through `{}`",
                open.name
            );
            return Err(origin.refuse(cause, "give that boundary the type `wall`; or remove `drive`, and give an inflow a `flow-rate`"));
        }
        let period = |[x, y]: [f64; 2]| Period {
            direction: [x, y].map(|part| part / x.hypot(y)),
            length: x.hypot(y),
        };
        let periods = Vec::from_iter(mesh.translations().into_iter().map(period));
        let Some(first) = periods.first().map(|period| period.direction) else {
            return Err(origin.refuse(
                "`drive` needs a periodic domain, and the mesh has no periodic sides",
                "make two sides periodic; or remove `drive`, and give an inflow a `flow-rate`",
            ));
        };
        let is_along = |period: &Period, wanted| cross(period.direction, wanted).abs() < ALIGNED;
        let default =
            if periods.iter().all(|period| is_along(period, first)) { first } else { [1.0, 0.0] };
        let wanted = period(direction.unwrap_or(default)).direction;
        let Some(&found) = periods.iter().find(|period| is_along(period, wanted)) else {
            let choices = Vec::from_iter(
                periods.iter().map(|Period { direction: [x, y], .. }| format!("[{x:.4}, {y:.4}]")),
            );
            let remedy = format!(
                "give the `direction` {}; or set a force under [source]",
                choices.join(" or ")
            );
            return Err(origin
                .refuse("the direction of `drive` is not that of a period of the mesh", remedy));
        };
        let sign = dot(found.direction, wanted).signum();
        Ok(Some(Period { direction: found.direction.map(|part| sign * part), ..found }))
    }
}
