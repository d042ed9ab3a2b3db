//! Evenly spaced streamlines, after Jobard and Lefer (1997). All lengths are in pixels.

use std::collections::VecDeque;

use super::canvas::Line;
use super::raster::Raster;

/// The length of a step along a line.
const STEP: f64 = 2.0;
/// A line ends when it comes within this share of the spacing of another.
const CROWDED: f64 = 0.4;

/// A point of a line, with the line's number and the signed distance from its seed.
type Mark = ([f64; 2], usize, f64);

/// The lines so far, sorted into square cells as wide as the spacing.
struct Tracer<'a> {
    raster: &'a Raster,
    spacing: f64,
    columns: usize,
    cells: Vec<Vec<Mark>>,
}

/// Lines about `spacing` apart, each running with the flow.
pub fn streamlines(raster: &Raster, spacing: f64) -> Vec<Line> {
    let [columns, rows] = raster.grid.size.map(|pixels| (pixels as f64 / spacing) as usize + 3);
    let mut tracer = Tracer { raster, spacing, columns, cells: vec![Vec::new(); columns * rows] };
    // Seeds come from beside earlier lines. The lattice reaches what those leave empty.
    let lattice = (0..columns * rows).map(|cell| [cell / rows, (cell + rows / 2) % rows]);
    let mut lattice = lattice.map(|cell| cell.map(|index| (index as f64 + 0.5) * spacing));
    let (mut lines, mut seeds) = (Vec::new(), VecDeque::new());
    while let Some(seed) = seeds.pop_front().or_else(|| lattice.next()) {
        if tracer.direction(seed).is_none() || tracer.is_near(seed, 0.95, |_| true) {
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
pub fn arrows(lines: &[Line], length: f64) -> Vec<Line> {
    let stride = (50.0 * length / STEP) as usize;
    let heads = lines.iter().zip(0..).flat_map(|(line, number)| {
        // Multiples of the golden ratio keep the heads on neighbouring lines apart.
        let first = (0.618 * f64::from(number)).fract() * line.len().min(stride) as f64;
        line.windows(2).skip(first as usize).step_by(stride).map(|pair| {
            let [x, y] = pair[1];
            let [dx, dy] = [0, 1].map(|d| (pair[1][d] - pair[0][d]) * length / STEP);
            let barb = |side: f64| [x - dx - side * dy, y - dy + side * dx];
            vec![barb(0.4), [x, y], barb(-0.4)]
        })
    });
    heads.collect()
}

impl Tracer<'_> {
    fn trace(&mut self, seed: [f64; 2], number: usize) -> Line {
        let (ahead, closed) = self.follow(seed, number, STEP);
        let behind = if closed { Vec::new() } else { self.follow(seed, number, -STEP).0 };
        behind.into_iter().skip(1).rev().chain(ahead).collect()
    }

    /// The line from `seed` in one direction, by the midpoint rule, and whether it closes.
    fn follow(&mut self, seed: [f64; 2], number: usize, step: f64) -> (Line, bool) {
        let (mut line, mut at) = (Vec::new(), seed);
        loop {
            let (along, cell) = (line.len() as f64 * step, self.cell(at));
            self.cells[cell].push((at, number, along));
            line.push(at);
            let is_apart = |&(_, other, own): &Mark| {
                other != number || (own - along).abs() > 2.0 * CROWDED * self.spacing + STEP
            };
            let Some(next) = self.advance(at, step) else { return (line, false) };
            if self.is_near(next, CROWDED, is_apart) {
                let is_seed = |&(_, other, own): &Mark| other == number && own == 0.0;
                let closes = along > self.spacing && self.is_near(next, 1.2 * CROWDED, is_seed);
                line.extend(closes.then_some(seed));
                return (line, closes);
            }
            at = next;
        }
    }

    fn advance(&self, at: [f64; 2], step: f64) -> Option<[f64; 2]> {
        let first = self.direction(at)?;
        let second = self.direction([0, 1].map(|d| at[d] + 0.5 * step * first[d]))?;
        // A sharp turn marks a point where the fluid is at rest.
        let is_smooth = first[0] * second[0] + first[1] * second[1] > 0.7;
        is_smooth.then(|| [0, 1].map(|d| at[d] + step * second[d]))
    }

    fn direction(&self, at: [f64; 2]) -> Option<[f64; 2]> {
        let [u, v] = self.raster.velocity(at)?;
        let speed = (u * u + v * v).sqrt();
        speed.is_normal().then(|| [u / speed, -v / speed])
    }

    /// Whether a mark that `counts` lies within a `share` of the spacing.
    fn is_near(&self, at: [f64; 2], share: f64, counts: impl Fn(&Mark) -> bool) -> bool {
        let (middle, limit) = (self.cell(at), (share * self.spacing).powi(2));
        let rows = [middle - self.columns, middle, middle + self.columns];
        let mut marks =
            rows.iter().flat_map(|&cell| self.cells[cell - 1..=cell + 1].iter().flatten());
        marks.any(|mark| {
            (mark.0[0] - at[0]).powi(2) + (mark.0[1] - at[1]).powi(2) < limit && counts(mark)
        })
    }

    /// A ring of spare cells gives each one eight neighbours.
    fn cell(&self, at: [f64; 2]) -> usize {
        let inside = [0, 1].map(|d| at[d].min(self.raster.grid.size[d] as f64));
        let [column, row] = inside.map(|x| (x / self.spacing) as usize + 1);
        row * self.columns + column
    }
}
