//! The nodes of triangles of high order, whose edges follow the outline.

use std::collections::HashMap;

use kurbo::{Point, Vec2};
use ndarray::{Array1, Array2};
use solver_core::element::{Basis, Shape};
use solver_core::mesh::MAX_GEOMETRY_ORDER;

use crate::Curve;
use crate::delaunay::Triangles;

/// The parameters of `order` + 1 nodes that are equally far apart on a `span` of the curve. An edge
/// then does not depend on how unevenly the curve's parameter runs.
pub fn parameters_along(curve: &Curve, [from, to]: [f64; 2], order: usize) -> Vec<f64> {
    const MAX_ITERATIONS: usize = 40;
    let share = |node: usize| node as f64 / order as f64;
    let mut parameters: Vec<_> =
        (0..=order).map(|k| from * (1.0 - share(k)) + to * share(k)).collect();
    for _ in 0..MAX_ITERATIONS {
        let (mut lengths, mut last) = (Vec::<f64>::new(), curve.at(from));
        for point in parameters.iter().map(|&t| curve.at(t)) {
            lengths.push(
                lengths.last().unwrap_or(&0.0)
                    + point.distance(std::mem::replace(&mut last, point)),
            );
        }
        let (total, old) = (lengths[order], parameters.clone());
        if (1..order).all(|node| (lengths[node] - total * share(node)).abs() <= 1e-8 * total) {
            break;
        }
        for (node, parameter) in parameters.iter_mut().enumerate().take(order).skip(1) {
            let after =
                lengths.partition_point(|&length| length < total * share(node)).clamp(1, order);
            let part =
                (total * share(node) - lengths[after - 1]) / (lengths[after] - lengths[after - 1]);
            *parameter = old[after - 1] + part * (old[after] - old[after - 1]);
        }
    }
    parameters
}

/// The polynomial that has `values` at 0, 1, 2 and so on, at `x`.
fn interpolate(values: &[Vec2], x: f64) -> Vec2 {
    // Newton's forward differences.
    let mut differences = [Vec2::ZERO; MAX_GEOMETRY_ORDER + 1];
    differences[..values.len()].copy_from_slice(values);
    let (mut sum, mut binomial) = (Vec2::ZERO, 1.0);
    for degree in 0..values.len() {
        sum += differences[0] * binomial;
        binomial *= (x - degree as f64) / (degree + 1) as f64;
        (1..values.len() - degree)
            .for_each(|k| differences[k - 1] = differences[k] - differences[k - 1]);
    }
    sum
}

/// The distance of `point` from the edge through `nodes`.
pub fn deviation(nodes: &[Point], point: Point) -> f64 {
    let (offsets, order) =
        (Vec::from_iter(nodes.iter().map(|&node| node - point)), nodes.len() - 1);
    let chord = (offsets[order] - offsets[0]) / order as f64;
    let mut x = -offsets[0].dot(chord) / chord.hypot2();
    for _ in 0..4 {
        let tangent = (interpolate(&offsets, x + 1e-3) - interpolate(&offsets, x - 1e-3)) / 2e-3;
        x -= interpolate(&offsets, x).dot(tangent) / tangent.hypot2();
    }
    interpolate(&offsets, x).hypot()
}

/// Triangles with all their nodes.
pub struct Curved {
    pub nodes: Vec<Point>,
    /// The nodes of one triangle after another, each in the order of [`Shape::lattice`].
    pub cells: Vec<u32>,
    /// For each curved boundary edge: its index, and its triangle's least Jacobian over its greatest.
    pub distortions: Vec<(usize, f64)>,
}

/// The boundary edge from the point i to `next[i]` has the inner nodes `bends[i]`, unless it is straight.
pub fn curve(
    triangles: &Triangles,
    next: &[usize],
    bends: &[Option<Vec<Point>>],
    order: usize,
) -> Curved {
    let slopes =
        Basis::lattice(Shape::Triangle, order).derivatives(&Shape::Triangle.lattice(3 * order));
    let mut mesh =
        Curved { nodes: triangles.points.clone(), cells: Vec::new(), distortions: Vec::new() };
    let mut first_on_edge = HashMap::<_, usize>::new();
    for &corners in &triangles.corners {
        let points = corners.map(|corner| triangles.points[corner]);
        let bend = |k: usize| {
            let from = corners[k];
            bends.get(from)?.as_deref().filter(|_| next[from] == corners[(k + 1) % 3])
        };
        let start = mesh.cells.len();
        for (i, j) in Shape::Triangle.lattice_indices(order) {
            let weights = [order - i - j, i, j];
            let node = if let Some(k) = weights.iter().position(|&weight| weight == order) {
                corners[k]
            } else if let Some(k) = (0..3).find(|k| weights[(k + 2) % 3] == 0) {
                let (l, key) = ((k + 1) % 3, (corners[(k + 1) % 3], corners[k]));
                match first_on_edge.get(&key) {
                    Some(&first) => first + weights[k] - 1,
                    None => {
                        let first = first_on_edge.entry((key.1, key.0)).or_insert_with(|| {
                            let straight =
                                |step| points[k].lerp(points[l], step as f64 / order as f64);
                            let first = mesh.nodes.len();
                            mesh.nodes.extend(
                                (1..order)
                                    .map(|step| bend(k).map_or(straight(step), |b| b[step - 1])),
                            );
                            first
                        });
                        *first + weights[l] - 1
                    }
                }
            } else {
                let straight = ((points[1] - points[0]) * i as f64
                    + (points[2] - points[0]) * j as f64)
                    / order as f64;
                let blended = (0..3).filter_map(|k| {
                    let l = (k + 1) % 3;
                    Some(blend([points[k], points[l]], bend(k)?, [weights[k], weights[l]]))
                });
                mesh.nodes.push(points[0] + (straight + blended.sum::<Vec2>()));
                mesh.nodes.len() - 1
            };
            mesh.cells.push(node as u32);
        }
        for k in (0..3).filter(|&k| bend(k).is_some()) {
            let nodes =
                mesh.cells[start..].iter().map(|&node| mesh.nodes[node as usize] - points[0]);
            mesh.distortions.push((corners[k], jacobian_ratio(&slopes, nodes)));
        }
    }
    mesh
}

/// How far a curved edge moves the inner node that has these lattice weights on the edge's ends.
///
/// This is Szabó and Babuška's blending, λ₁λ₂ g(λ₂ − λ₁). It is a polynomial of the edge's degree, as
/// smooth as the edge, so the curved triangle keeps the scheme's order.
fn blend([from, to]: [Point; 2], inner: &[Point], [a, b]: [usize; 2]) -> Vec2 {
    let order = inner.len() + 1;
    let quotient = |(&node, step): (&Point, usize)| {
        (node - from - (to - from) * (step as f64 / order as f64)) / (step * (order - step)) as f64
    };
    let quotients: Vec<_> = inner.iter().zip(1..).map(quotient).collect();
    interpolate(&quotients, 0.5 * (order + b - a) as f64 - 1.0) * (a * b) as f64
}

fn jacobian_ratio(slopes: &[Array2<f64>; 2], nodes: impl Iterator<Item = Vec2> + Clone) -> f64 {
    let (x, y) =
        (Array1::from_iter(nodes.clone().map(|p| p.x)), Array1::from_iter(nodes.map(|p| p.y)));
    let [d_dr, d_ds] = slopes;
    let jacobians = d_dr.dot(&x) * d_ds.dot(&y) - d_ds.dot(&x) * d_dr.dot(&y);
    jacobians.fold(f64::INFINITY, |a, &b| a.min(b))
        / jacobians.fold(f64::MIN_POSITIVE, |a, &b| a.max(b))
}
