//! Evenly spaced streamlines, after Jobard and Lefer (1997). All lengths are in pixels.

use std::collections::VecDeque;

use super::canvas::Polyline;
use super::raster::Raster;

/// The length of a step along a line.
const STEP: f64 = 2.0;
/// A line ends at this distance from another line, as a fraction of the spacing.
const MIN_GAP: f64 = 0.4;
/// A seed's least distance from any line, in spacings. Below 1, as seeds lie 1 from their parent.
const MIN_SEED_GAP: f64 = 0.95;
/// The cosine of the sharpest turn in half a step. A sharper turn marks a stagnation point.
const MIN_TURN_COSINE: f64 = 0.7;
/// The distance between arrowheads, in units of their length.
const ARROW_SPACING: f64 = 50.0;

#[derive(Clone)]
struct LinePoint {
    at: [f64; 2],
    line: usize,
    /// The signed distance from the line's seed.
    along: f64,
}

/// Traces lines, and keeps their points in square cells as wide as the spacing, to find neighbours.
struct Tracer<'a> {
    raster: &'a Raster,
    spacing: f64,
    columns: usize,
    cells: Vec<Vec<LinePoint>>,
}

/// Lines about `spacing` apart, each directed along the flow.
pub fn streamlines(raster: &Raster, spacing: f64) -> Vec<Polyline> {
    let [columns, rows] = raster.grid.size.map(|pixels| (pixels as f64 / spacing) as usize + 3);
    let mut tracer = Tracer { raster, spacing, columns, cells: vec![Vec::new(); columns * rows] };
    // Seeds are placed beside earlier lines. A lattice of seeds fills the parts that those miss.
    let lattice = (0..columns * rows).map(|cell| [cell / rows, (cell + rows / 2) % rows]);
    let mut lattice = lattice.map(|cell| cell.map(|index| (index as f64 + 0.5) * spacing));
    let (mut lines, mut seeds) = (Vec::new(), VecDeque::new());
    while let Some(seed) = seeds.pop_front().or_else(|| lattice.next()) {
        if tracer.direction(seed).is_none() || tracer.is_near(seed, MIN_SEED_GAP, |_| true) {
            continue;
        }
        let line = tracer.trace(seed, lines.len());
        for pair in line.windows(2).step_by(4) {
            let ([x, y], [dx, dy]) = (pair[0], [0, 1].map(|d| pair[1][d] - pair[0][d]));
            seeds.extend([spacing / STEP, -spacing / STEP].map(|by| [x - by * dy, y + by * dx]));
        }
        lines.push(line);
    }
    lines.retain(|line| line.len() as f64 * STEP > 2.0 * spacing);
    lines
}

/// Arrowheads of a given `length` along `lines`.
pub fn arrows(lines: &[Polyline], length: f64) -> Vec<Polyline> {
    let stride = (ARROW_SPACING * length / STEP) as usize;
    let heads = lines.iter().zip(0..).flat_map(|(line, number)| {
        // Multiples of the golden ratio keep the heads on neighbouring lines apart.
        let first = (0.618 * f64::from(number)).fract() * line.len().min(stride) as f64;
        line.windows(2).skip(first as usize).step_by(stride).map(|pair| {
            let [x, y] = pair[1];
            // The segment that closes a loop is longer than a step.
            let [dx, dy] = [0, 1].map(|d| pair[1][d] - pair[0][d]);
            let [dx, dy] = [dx, dy].map(|along| along * length / dx.hypot(dy));
            let barb = |side: f64| [x - dx - side * dy, y - dy + side * dx];
            vec![barb(0.4), [x, y], barb(-0.4)]
        })
    });
    heads.collect()
}

impl Tracer<'_> {
    fn trace(&mut self, seed: [f64; 2], number: usize) -> Polyline {
        let (ahead, closed) = self.follow(seed, number, STEP);
        if closed {
            return ahead;
        }
        let (behind, _) = self.follow(seed, number, -STEP);
        behind.into_iter().skip(1).rev().chain(ahead).collect()
    }

    /// The line from `seed` in one direction, by the midpoint rule, and whether it closes.
    fn follow(&mut self, seed: [f64; 2], number: usize, step: f64) -> (Polyline, bool) {
        let (mut line, mut at) = (Vec::new(), seed);
        loop {
            let (along, cell) = (line.len() as f64 * step, self.cell(at));
            self.cells[cell].push(LinePoint { at, line: number, along });
            line.push(at);
            // The points just behind on the same line are always near, and do not count.
            let trail = 2.0 * MIN_GAP * self.spacing + STEP;
            let is_obstacle = |p: &LinePoint| p.line != number || (p.along - along).abs() > trail;
            let Some(next) = self.advance(at, step) else { return (line, false) };
            if self.is_near(next, MIN_GAP, is_obstacle) {
                let is_seed = |point: &LinePoint| point.line == number && point.along == 0.0;
                let closes = along > self.spacing && self.is_near(next, 1.2 * MIN_GAP, is_seed);
                line.extend(closes.then_some(seed));
                return (line, closes);
            }
            at = next;
        }
    }

    fn advance(&self, at: [f64; 2], step: f64) -> Option<[f64; 2]> {
        let first = self.direction(at)?;
        let second = self.direction([0, 1].map(|d| at[d] + 0.5 * step * first[d]))?;
        let is_smooth = first[0] * second[0] + first[1] * second[1] > MIN_TURN_COSINE;
        is_smooth.then(|| [0, 1].map(|d| at[d] + step * second[d]))
    }

    fn direction(&self, at: [f64; 2]) -> Option<[f64; 2]> {
        let (velocity, grid) = (self.raster.velocity(at)?, &self.raster.grid);
        // A long view is stretched.
        let [u, v] = [0, 1].map(|d| velocity[d] * grid.size[d] as f64 / grid.view.size()[d]);
        let speed = (u * u + v * v).sqrt();
        speed.is_normal().then(|| [u / speed, -v / speed])
    }

    /// Whether any traced point that passes `filter` lies within `fraction` × spacing of `at`.
    fn is_near(&self, at: [f64; 2], fraction: f64, filter: impl Fn(&LinePoint) -> bool) -> bool {
        let (middle, limit) = (self.cell(at), (fraction * self.spacing).powi(2));
        let rows = [middle - self.columns, middle, middle + self.columns];
        let mut points = rows.iter().flat_map(|&cell| &self.cells[cell - 1..=cell + 1]).flatten();
        points.any(|p| (p.at[0] - at[0]).powi(2) + (p.at[1] - at[1]).powi(2) < limit && filter(p))
    }

    /// The cell that holds `at`. A layer of ghost cells gives every such cell eight neighbours.
    fn cell(&self, at: [f64; 2]) -> usize {
        let inside = [0, 1].map(|d| at[d].min(self.raster.grid.size[d] as f64));
        let [column, row] = inside.map(|x| (x / self.spacing) as usize + 1);
        row * self.columns + column
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arrowhead_has_its_length_on_a_segment_of_any_length() {
        let heads = arrows(&[vec![[0.0, 0.0], [20.0, 0.0]]], 5.0);
        assert_eq!(heads, [[[15.0, 2.0], [20.0, 0.0], [15.0, -2.0]]]);
    }
}
