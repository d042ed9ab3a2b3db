//! Contour lines of the values at the pixels' centres, by marching squares.

use std::collections::{BTreeMap, BTreeSet};

use super::canvas::Polyline;

/// A line keeps one in this many of its points, which are at most a pixel or so apart.
const STRIDE: usize = 2;

/// The side of a square between two neighbouring pixels: their indices, the lower first.
type Side = [usize; 2];

/// For each of the ascending `levels`, its lines. `values` has rows of this `width`, and NaN outside the fluid.
pub fn contours(values: &[f64], width: usize, levels: &[f64]) -> Vec<Vec<Polyline>> {
    // Each piece has the higher values on one hand, so it leads from one side to just one other.
    let mut pieces = vec![BTreeMap::<Side, Side>::new(); levels.len()];
    for first in (0..values.len().saturating_sub(width)).filter(|pixel| (pixel + 1) % width != 0) {
        let corners = [first, first + 1, first + width + 1, first + width];
        let at = corners.map(|pixel| values[pixel]);
        let mean = 0.25 * at.iter().sum::<f64>();
        if !mean.is_finite() {
            continue;
        }
        let passed = at.map(|value| levels.partition_point(|&level| level < value));
        let crossed =
            passed.into_iter().fold(usize::MAX, usize::min)..passed.into_iter().fold(0, usize::max);
        for index in crossed {
            let is_above = |corner: usize| passed[corner % 4] > index;
            let side = |k: usize| {
                [corners[k % 4].min(corners[(k + 1) % 4]), corners[k % 4].max(corners[(k + 1) % 4])]
            };
            // At a saddle, the middle of the square decides which corners are joined.
            let turns = if mean > levels[index] { [3, 2, 1] } else { [1, 2, 3] };
            for entry in (0..4).filter(|&k| !is_above(k) && is_above(k + 1)) {
                let exit = turns
                    .map(|turn| entry + turn)
                    .into_iter()
                    .find(|&k| is_above(k) && !is_above(k + 1));
                pieces[index].extend(exit.map(|exit| (side(entry), side(exit))));
            }
        }
    }
    let lines = |(pieces, &level): (_, &f64)| {
        let crossing = |[a, b]: Side| {
            let share = (level - values[a]) / (values[b] - values[a]);
            let [from, to] =
                [a, b].map(|pixel| [pixel % width, pixel / width].map(|x| x as f64 + 0.5));
            [0, 1].map(|d| from[d] + share * (to[d] - from[d]))
        };
        let thinned = |sides: Vec<Side>| {
            let kept = (0..sides.len() - 1).step_by(STRIDE).chain([sides.len() - 1]);
            kept.map(|index| crossing(sides[index])).collect()
        };
        chains(pieces).into_iter().map(thinned).collect()
    };
    pieces.into_iter().zip(levels).map(lines).collect()
}

/// Joins `pieces`: first the open lines, from their starts, and then the loops.
fn chains(mut pieces: BTreeMap<Side, Side>) -> Vec<Vec<Side>> {
    let ends = BTreeSet::from_iter(pieces.values().copied());
    let mut starts = Vec::from_iter(pieces.keys().copied().filter(|side| !ends.contains(side)));
    let mut chains = Vec::new();
    while let Some(start) = starts.pop().or_else(|| pieces.keys().next().copied()) {
        chains.push(std::iter::successors(Some(start), |side| pieces.remove(side)).collect());
    }
    chains
}

/// Cuts `lines` into dashes and gaps of about this `length`.
pub fn dashed(lines: &[Polyline], length: f64) -> Vec<Polyline> {
    let mut dashes = Vec::<Polyline>::new();
    for line in lines {
        let (mut travelled, mut was_drawn) = (0.0, false);
        for ends in line.windows(2) {
            let is_drawn = travelled % (2.0 * length) < length;
            dashes.extend((is_drawn && !was_drawn).then(|| vec![ends[0]]));
            dashes.last_mut().into_iter().for_each(|dash| dash.extend(is_drawn.then_some(ends[1])));
            travelled += (ends[1][0] - ends[0][0]).hypot(ends[1][1] - ends[0][1]);
            was_drawn = is_drawn;
        }
    }
    dashes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampled(function: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        (0..100 * 100)
            .map(|pixel| function(f64::from(pixel % 100) - 49.5, f64::from(pixel / 100) - 49.5))
            .collect()
    }

    #[test]
    fn the_contours_of_a_cone_are_circles_that_open_at_a_body() {
        for has_body in [false, true] {
            let cone =
                sampled(
                    |x, y| if has_body && x > 0.0 && y.abs() < 5.0 { f64::NAN } else { x.hypot(y) },
                );
            for (lines, radius) in contours(&cone, 100, &[10.0, 40.0]).iter().zip([10.0, 40.0]) {
                let [line] = &lines[..] else { panic!("{} lines", lines.len()) };
                assert_eq!(line.first() == line.last(), !has_body);
                assert!(
                    line.iter().all(|[x, y]| ((x - 50.0).hypot(y - 50.0) - radius).abs() < 0.02)
                );
            }
        }
    }

    #[test]
    fn lines_pass_a_saddle_on_the_side_of_their_level() {
        for level in [-0.1, 0.1] {
            let lines = contours(&sampled(|x, y| x * y), 100, &[level]).remove(0);
            assert_eq!(lines.len(), 2);
            for line in lines {
                assert!(line.iter().all(|[x, _]| (*x > 50.0) == (line[0][0] > 50.0)));
                assert!(line.iter().all(|[_, y]| (*y > 50.0) == (line[0][1] > 50.0)));
            }
        }
    }
}
