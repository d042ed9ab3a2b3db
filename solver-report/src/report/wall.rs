//! The stresses along a wall: their curves, the ranges of their axes, and their charts.

use std::fmt::{self, Formatter};

use html_escape::encode_text as text;
use serde::{Deserialize, Serialize};

use super::aerofoil::Aerofoil;
use super::chart::{Chart, Scale, bounds};
use super::{Curve, write_charts};
use crate::ticks::format_short;

const CP: &str = r#"C<tspan class="sub" dy="3">p</tspan>"#;
const CF: &str = r#"C<tspan class="sub" dy="3">f</tspan>"#;
const MINUS_CP: &str = r#"−C<tspan class="sub" dy="3">p</tspan>"#;

/// Values at corners may extend an axis at either end by this part of the range of the others.
const CORNER_ALLOWANCE: f64 = 0.25;

/// Pressure and friction coefficients against the arc length along one boundary.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Wall {
    /// The boundary.
    pub name: String,
    /// The time of the coefficients, unless the flow is steady.
    pub time: Option<f64>,
    /// The pressure at which Cp is 0.
    pub reference_pressure: f64,
    /// The speed that scales Cp and Cf.
    pub reference_speed: f64,
    /// The arc lengths at which a separate curve of the boundary begins, in ascending order.
    pub breaks: Vec<f64>,
    /// Cp.
    pub pressure: Curve,
    /// Cf.
    pub friction: Curve,
    /// The label and the curve of each scalar's Nusselt number, flux or value.
    #[serde(default)]
    pub scalars: Vec<(String, Curve)>,
    /// The [`axis_limits`] of Cp and of Cf.
    #[serde(default)]
    pub limits: [Option<[f64; 2]>; 2],
    /// The pressure along the chord, if the wall is an aerofoil.
    #[serde(default)]
    pub aerofoil: Option<Aerofoil>,
}

/// The stresses at one point of a wall.
#[derive(Clone, Copy, Debug)]
pub struct WallPoint {
    /// The position (x, y).
    pub position: [f64; 2],
    /// Cp and Cf.
    pub coefficients: [f64; 2],
    /// Whether the point is close to a corner, where the stresses may be infinite.
    pub is_at_corner: bool,
}

/// For Cp and for Cf, the range to show if the values at corners would dwarf the others.
pub fn axis_limits(points: &[WallPoint]) -> [Option<[f64; 2]>; 2] {
    [0, 1].map(|k| {
        let regular = points.iter().filter(|point| !point.is_at_corner);
        let [low, high] = bounds(regular.map(|point| point.coefficients[k]))?;
        let allowance = CORNER_ALLOWANCE * (high - low);
        let all = bounds(points.iter().map(|point| point.coefficients[k]))?;
        let limits = [all[0].max(low - allowance), all[1].min(high + allowance)];
        // A wall with a uniform stress would otherwise be cut for its rounding errors.
        let is_cut = all[1] - all[0] > (limits[1] - limits[0]) + 1e-5 * high.abs().max(1e-5);
        is_cut.then_some(limits)
    })
}

pub(super) fn write(f: &mut Formatter, wall: &Wall) -> fmt::Result {
    write!(
        f,
        "<h2>Pressure and friction along {}</h2>\n<p>{}The length s runs with the fluid on its left; \
         a closed wall starts at its least x. C<sub>p</sub> is relative to p = {}, and \
         the reference speed is {}.",
        text(&wall.name),
        wall.time.map(|time| format!("At t = {}. ", format_short(time))).unwrap_or_default(),
        format_short(wall.reference_pressure),
        format_short(wall.reference_speed)
    )?;
    let ([cp_limits, cf_limits], mut charts) = (wall.limits, Vec::new());
    if let Some(Aerofoil { chord, upper, lower }) = &wall.aerofoil {
        let chord = format_short(*chord);
        write!(f, " In x/c, x runs from the leading edge along the chord c = {chord}.")?;
        charts.push(Chart {
            curves: vec![("upper", upper), ("lower", lower)],
            limits: cp_limits.map(|[low, high]| [-high, -low]),
            ..Chart::new(["x/c", MINUS_CP], upper, Scale::Linear)
        });
    }
    if cp_limits.or(cf_limits).is_some() {
        f.write_str(" The peaks at corners go beyond the axes.")?;
    }
    writeln!(f, "</p>")?;
    for (label, curve, limits) in [(CP, &wall.pressure, cp_limits), (CF, &wall.friction, cf_limits)]
    {
        let chart = Chart::new(["s", label], curve, Scale::Linear);
        charts.push(Chart { breaks: &wall.breaks, limits, ..chart });
    }
    let labels = Vec::from_iter(wall.scalars.iter().map(|(label, _)| text(label)));
    for (label, (_, curve)) in labels.iter().zip(&wall.scalars) {
        charts
            .push(Chart { breaks: &wall.breaks, ..Chart::new(["s", label], curve, Scale::Linear) });
    }
    write_charts(f, &charts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_peaks_at_corners_are_cut() {
        let point = |coefficients, is_at_corner| WallPoint {
            position: [0.0; 2],
            coefficients,
            is_at_corner,
        };
        let points =
            [point([1.0, 0.0], false), point([-3.0, 1.0], false), point([-900.0, 1.1], true)];
        assert_eq!(axis_limits(&points), [Some([-4.0, 1.0]), None]);
        assert_eq!(axis_limits(&points[2..]), [None; 2]);
    }
}
