//! Narrow features of a case's formulas, such as a jet in an inflow. A mesh that misses one gives no
//! sign of it, so they are looked for before the first mesh is made.

use std::collections::HashMap;

use kurbo::{Point, Rect};
use solver_core::expression::{Expression, FIRST_VARIABLE};
use solver_core::problem::{MAX_SCALARS, Problem, ScalarCondition, sampled_times};
use solver_core::variables::NVARS;
use solver_mesher::Outline;

/// The intervals along an edge, and along each side of a grid in the fluid.
const ON_EDGE: usize = 4096;
const IN_FLUID: usize = 256;
/// With more edges, each gets fewer samples.
const ON_ALL_EDGES: usize = 1 << 18;
/// The fluid near the solids, out to this many times their size, gets a grid of its own.
const NEAR: f64 = 5.0;
/// A feature has the width over which a second difference is this share of the formula's range.
const BEND: f64 = 0.3;
/// A triangle of high order resolves a feature that is this many times narrower.
const WIDTHS: f64 = 3.0;

/// Points, each with the greatest size of triangles there. Initial values count if `has_transient`.
pub fn features(outline: &Outline, problem: &Problem, has_transient: bool) -> Vec<(Point, f64)> {
    let (mut found, times) = (Vec::new(), sampled_times(problem));
    let mut lines = HashMap::<String, Vec<Vec<Point>>>::new();
    let steps = ON_EDGE.min(ON_ALL_EDGES / outline.edges().count()).max(2);
    for (name, curve) in outline.edges() {
        let points = (0..=steps).map(|step| curve.at(step as f64 / steps as f64));
        lines.entry(name.to_lowercase()).or_default().push(points.collect());
    }
    for boundary in &problem.boundaries {
        let Some(lines) = lines.get(&boundary.name.to_lowercase()) else { continue };
        let of_scalars = boundary.scalars.iter().flat_map(ScalarCondition::formulas);
        boundary
            .values
            .iter()
            .chain(of_scalars)
            .for_each(|formula| search(formula, &times, lines, &mut found));
    }
    let near = outline.solid_bounds().map(|bounds| {
        let margin = NEAR * bounds.size().max_side();
        bounds.inflate(margin, margin).intersect(outline.bounds())
    });
    let lines: Vec<_> = near
        .reduce(|a, b| a.union(b))
        .into_iter()
        .chain([outline.bounds()])
        .flat_map(grid)
        .collect();
    problem
        .source
        .iter()
        .flatten()
        .chain(problem.scalars.iter().map(|scalar| &scalar.source))
        .for_each(|formula| search(formula, &times, &lines, &mut found));
    let of_scalars = problem.scalars.iter().flat_map(|scalar| &scalar.initial);
    for formula in problem.initial.values.iter().chain(of_scalars).filter(|_| has_transient) {
        search(formula, &[problem.time.start], &lines, &mut found);
    }
    found.sort_by(|a, b| a.1.total_cmp(&b.1));
    found
}

/// The rows and the columns of a grid.
fn grid(Rect { x0, y0, x1, y1 }: Rect) -> impl Iterator<Item = Vec<Point>> {
    let share = |step: usize| step as f64 / IN_FLUID as f64;
    let point = move |i, j| Point::new(x0 + share(i) * (x1 - x0), y0 + share(j) * (y1 - y0));
    (0..=IN_FLUID).flat_map(move |i| {
        [
            (0..=IN_FLUID).map(|j| point(i, j)).collect(),
            (0..=IN_FLUID).map(|j| point(j, i)).collect(),
        ]
    })
}

fn search(
    formula: &Expression,
    times: &[f64],
    lines: &[Vec<Point>],
    found: &mut Vec<(Point, f64)>,
) {
    if !formula.depends_on_position() {
        return;
    }
    for &time in times.iter().take(if formula.depends_on_time() { times.len() } else { 1 }) {
        // A source may depend on the state, as a sponge does, so any state but 0 will do.
        let value = |point: &Point| {
            let mut arguments = [0.7; FIRST_VARIABLE + NVARS + MAX_SCALARS];
            arguments[..FIRST_VARIABLE].copy_from_slice(&[point.x, point.y, time]);
            formula.evaluate(&arguments)
        };
        let values: Vec<Vec<f64>> =
            lines.iter().map(|line| line.iter().map(value).collect()).collect();
        let finite = || values.iter().flatten().copied().filter(|value| value.is_finite());
        let (least, greatest) =
            (finite().fold(f64::MAX, f64::min), finite().fold(f64::MIN, f64::max));
        // A formula that is constant along an edge varies there only by rounding.
        let bend = (BEND * (greatest - least)).max(1e-9 * greatest.abs());
        for (line, values) in lines.iter().zip(&values) {
            for stride in (0..line.len().ilog2()).map(|power| 1 << power) {
                let is_bent = |&i: &usize| {
                    (values[i - stride] + values[i + stride] - 2.0 * values[i]).abs() > bend
                };
                let bent = (stride..line.len() - stride).step_by(stride).filter(is_bent);
                let sizes = bent.map(|i| {
                    (
                        line[i],
                        0.5 * WIDTHS
                            * (line[i].distance(line[i - stride])
                                + line[i].distance(line[i + stride])),
                    )
                });
                found.extend(sizes.filter(|(_, size)| *size > 0.0));
            }
        }
    }
}
