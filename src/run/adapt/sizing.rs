//! The sizes of the next mesh, from the errors of the elements of the last.

use std::collections::BTreeMap;

use kurbo::{Point, Rect};
use solver_core::flow::Flow;
use solver_core::mesh::Mesh;

/// The least and the greatest factor on an element's size from one mesh to the next.
const FACTORS: [f64; 2] = [1.0 / 3.0, 1.5];
/// An error's weight falls with this power of the distance, once that is beyond the solids' size plus
/// this many times ν/U.
const DECAY: f64 = 0.75;
const VISCOUS_LENGTHS: f64 = 300.0;

/// The `errors` by their effect on the forces on the `solids`, which falls with the distance.
pub fn weighted(flow: &Flow, errors: &[f64], solids: Rect) -> Vec<f64> {
    let reach =
        solids.size().max_side() + VISCOUS_LENGTHS * flow.problem().viscosity / flow.scales().speed;
    let weighted = |(element, error): (usize, &f64)| {
        let [x, y] = flow.mesh().centre(element);
        let nearest = Point::new(x.clamp(solids.x0, solids.x1), y.clamp(solids.y0, solids.y1));
        error * (1.0 + Point::new(x, y).distance(nearest) / reach).powf(-DECAY)
    };
    errors.iter().enumerate().map(weighted).collect()
}

/// At each vertex, the geometric mean of its elements' sizes times their `factors`.
pub fn vertex_sizes(mesh: &Mesh, factors: Vec<f64>) -> impl Iterator<Item = (Point, f64)> {
    let mut sums = BTreeMap::<[u64; 2], (f64, f64)>::new();
    for (element, factor) in factors.into_iter().enumerate() {
        let corners = [0, 1, 2].map(|k| mesh.corner(element, k));
        let [a, b, c] = corners.map(|[x, y]| Point::new(x, y));
        // The side of an equilateral triangle with the same area.
        let size = (2.0 * (b - a).cross(c - a).abs() / 3f64.sqrt()).sqrt();
        for corner in corners {
            let (sum, count) = sums.entry(corner.map(f64::to_bits)).or_default();
            (*sum, *count) = (*sum + (size * factor).ln(), *count + 1.0);
        }
    }
    sums.into_iter().map(|([x, y], (sum, count))| {
        (Point::new(f64::from_bits(x), f64::from_bits(y)), (sum / count).exp())
    })
}

/// The factors on the elements' sizes that even out their `errors` in about `count` triangles. An error falls
/// as the size to the power `order` + 1.
pub fn factors(errors: &[f64], order: usize, count: f64) -> Vec<f64> {
    let greatest = errors.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let unscaled =
        errors.iter().map(|error| (error / greatest).max(1e-16).powf(-1.0 / (order + 1) as f64));
    let unscaled: Vec<_> = unscaled.collect();
    let scaled = |scale: f64| {
        unscaled.iter().map(move |factor| (scale * factor).clamp(FACTORS[0], FACTORS[1]))
    };
    let [mut low, mut high] = [1e-8f64, 1e1];
    for _ in 0..30 {
        let middle = (low * high).sqrt();
        let is_too_fine = scaled(middle).map(|factor| factor.powi(-2)).sum::<f64>() > count;
        [low, high] = if is_too_fine { [middle, high] } else { [low, middle] };
    }
    scaled(low).collect()
}
