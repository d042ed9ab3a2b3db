//! Recognises an aerofoil from the points of its wall, and sorts its pressure into two sides.

use serde::{Deserialize, Serialize};

use super::chart::bounds;
use super::{Curve, WallPoint, decimated};

/// The greatest extent of an aerofoil across its chord, relative to the chord.
const MAX_THICKNESS: f64 = 0.4;

/// The pressure on a slender body.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aerofoil {
    /// The greatest distance between two points of the outline.
    pub(super) chord: f64,
    /// −Cp against x/c on the side at the greater y.
    pub(super) upper: Curve,
    /// The same on the other side.
    pub(super) lower: Curve,
}

impl Aerofoil {
    /// The aerofoil that a closed wall forms, if it does. The `points` run round it with the fluid on
    /// their left, and may miss its tips. Those are among the `vertices` of the mesh.
    pub fn recognise(points: &[WallPoint], vertices: &[[f64; 2]]) -> Option<Self> {
        let outline = || points.iter().map(|point| point.position).chain(vertices.iter().copied());
        let farthest = |from: [f64; 2]| {
            outline().max_by(|&a, &b| distance(from, a).total_cmp(&distance(from, b)))
        };
        // On a slender body, this walk arrives at the ends of the longest chord.
        let one = farthest(farthest(points.first()?.position)?)?;
        let other = farthest(one)?;
        let regular = points.iter().filter(|point| !point.is_at_corner);
        let stagnation = regular.max_by(|a, b| a.coefficients[0].total_cmp(&b.coefficients[0]))?;
        let mut ends = [one, other];
        ends.sort_by(|&a, &b| {
            distance(stagnation.position, a).total_cmp(&distance(stagnation.position, b))
        });

        let ([nose, tail], chord) = (ends, distance(one, other));
        let [cos, sin] = [0, 1].map(|d| (tail[d] - nose[d]) / chord);
        let in_chords = |point: &WallPoint| {
            let [x, y] = [0, 1].map(|d| (point.position[d] - nose[d]) / chord);
            [x * cos + y * sin, y * cos - x * sin]
        };
        let profile: Curve = points.iter().map(in_chords).collect();
        let [bottom, top] = bounds(profile.iter().map(|&[_, y]| y))?;
        if top - bottom > MAX_THICKNESS || holds_fluid(&profile) {
            return None;
        }

        let by_x = |&a: &usize, &b: &usize| profile[a][0].total_cmp(&profile[b][0]);
        let count = points.len();
        let (front, back) = ((0..count).min_by(by_x)?, (0..count).max_by(by_x)?);
        let side = |from: usize, to: usize| -> Curve {
            let indices = (0..=(to + count - from) % count).map(|k| (from + k) % count);
            decimated(indices.map(|i| [profile[i][0], -points[i].coefficients[0]]))
        };
        // The points run clockwise, so from a nose on the left they pass over the top.
        let (outward, homeward) = (side(front, back), side(back, front));
        let (upper, lower) = if cos >= 0.0 { (outward, homeward) } else { (homeward, outward) };
        Some(Self { chord, upper, lower })
    }
}

/// Whether the `profile` runs anticlockwise, as the wall of a cavity does. A plate has no area.
fn holds_fluid(profile: &[[f64; 2]]) -> bool {
    const ROUND_OFF: f64 = 1e-6;
    let sides = profile.iter().zip(profile.iter().cycle().skip(1));
    sides.map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>() > ROUND_OFF
}

fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    /// A clockwise ellipse of length 6 that is turned by `angle`. Cp falls from 1 at its nose to 0,
    /// and is lower on the side that is on top before the turn.
    fn ellipse(thickness: f64, angle: f64) -> Vec<WallPoint> {
        let (sin, cos) = angle.sin_cos();
        let point = |k: i32| {
            let (across, along) = (TAU * f64::from(k + 17) / 100.0).sin_cos();
            let [x, y] = [-3.0 * along, 3.0 * thickness * across];
            let position = [50.0 + x * cos - y * sin, x * sin + y * cos];
            let cp = 0.5 + 0.5 * along - 0.2 * across;
            WallPoint { position, coefficients: [cp, 0.0], is_at_corner: false }
        };
        (0..100).map(point).collect()
    }

    #[test]
    fn the_nose_faces_the_flow_and_the_upper_side_is_on_top() {
        for (thickness, angle, suction) in [(0.12, -0.2, 0.2), (0.3, 3.0, -0.2), (0.0, 0.4, 0.2)] {
            let found = Aerofoil::recognise(&ellipse(thickness, angle), &[]).unwrap();
            assert!((found.chord - 6.0).abs() < 1e-12);
            for (side, suction) in [(found.upper, suction), (found.lower, -suction)] {
                assert_eq!(side.len(), 51);
                for [x, minus_cp] in side {
                    let expected = x - 1.0 + 2.0 * suction * (x * (1.0 - x)).abs().sqrt();
                    assert!((minus_cp - expected).abs() < 1e-6, "{angle}: {minus_cp} at {x}");
                }
            }
        }
    }

    #[test]
    fn bluff_bodies_and_cavities_are_no_aerofoils() {
        let cavity = ellipse(0.1, 0.0).into_iter().rev().collect();
        for points in [ellipse(0.5, 0.3), cavity, Vec::new(), ellipse(0.1, 0.0)[..1].to_vec()] {
            assert!(Aerofoil::recognise(&points, &[]).is_none());
        }
    }
}
