//! The outline of an axisymmetric flow: what its loops leave above the axis y = 0.

use kurbo::{Point, Rect};
use solver_core::error::InputError;

use crate::{Curve, Edge, Loop, Outline};

/// A point is on the axis within this share of the size of its loop or edge.
pub const ON_AXIS: f64 = 1e-9;

/// A loop that crosses the axis reaches as far below it as above, to within this share of its size.
const SYMMETRY: f64 = 0.02;

const LEAST_SAMPLES: usize = 64;
const BISECTIONS: usize = 60;

/// Edges that lead from the axis back to it, with the fluid on their left.
struct Arch {
    edges: Vec<Edge>,
    /// The size of the solid that it bounds, if it is not the domain's.
    size: Option<f64>,
}

impl Arch {
    fn ends(&self) -> [Point; 2] {
        [self.edges[0].curve.at(0.0), self.edges[self.edges.len() - 1].curve.at(1.0)]
    }
}

fn samples(curve: &Curve) -> impl Iterator<Item = f64> + use<> {
    let steps = curve.samples().max(LEAST_SAMPLES);
    (0..=steps).map(move |step| step as f64 / steps as f64)
}

/// The edges of a loop, with the fluid inside it if it `is_domain` and else outside.
fn oriented(one: &Loop, is_domain: bool) -> Vec<Edge> {
    let centre = one.bounds().center();
    let points = Vec::from_iter(
        one.edges.iter().flat_map(|edge| samples(&edge.curve).map(|t| edge.curve.at(t) - centre)),
    );
    let area: f64 = points.windows(2).map(|pair| pair[0].cross(pair[1])).sum();
    let reversed =
        |edge: &Edge| Edge { curve: edge.curve.part([1.0, 0.0]), name: edge.name.clone() };
    if (area > 0.0) == is_domain {
        one.edges.clone()
    } else {
        one.edges.iter().rev().map(reversed).collect()
    }
}

/// The spans of a `curve`'s parameter in which it is above the axis, or touches that only at its ends.
fn spans_above(curve: &Curve, tolerance: f64) -> Vec<[f64; 2]> {
    let parameters = Vec::from_iter(samples(curve));
    let crossing = |mut above: f64, mut other: f64| {
        let is_on_axis = curve.at(other).y >= -tolerance;
        for _ in (0..BISECTIONS).filter(|_| !is_on_axis) {
            let middle = 0.5 * (above + other);
            if curve.at(middle).y > 0.0 { above = middle } else { other = middle }
        }
        other
    };
    let is_above = |t: f64| curve.at(t).y > tolerance;
    let runs = (0..parameters.len()).collect::<Vec<_>>();
    let runs = runs.chunk_by(|&a, &b| is_above(parameters[a]) == is_above(parameters[b]));
    let span = |run: &[usize]| {
        let (first, last) = (run[0], run[run.len() - 1]);
        [(first, first.saturating_sub(1)), (last, (last + 1).min(parameters.len() - 1))]
            .map(|(inside, beyond)| crossing(parameters[inside], parameters[beyond]))
    };
    runs.filter(|run| is_above(parameters[run[0]])).map(span).collect()
}

/// The arches of a loop, or `None` if it keeps clear of the axis.
fn arches(one: &Loop, is_domain: bool) -> Result<Option<Vec<Arch>>, InputError> {
    let (Rect { y0, y1, .. }, size) = (one.bounds(), one.bounds().size().max_side());
    let tolerance = ON_AXIS * size;
    if y0 > tolerance {
        return Ok(None);
    } else if y0 < -tolerance && (y0 + y1).abs() > SYMMETRY * (y1 - y0) {
        let cause = format!(
            "`{}` lies across or below the axis y = 0, and is not symmetric about it",
            one.name
        );
        return Err(one
            .origin
            .refuse(cause, "centre it on the axis, or draw only its part above the axis"));
    }
    let parts = |Edge { curve, name }: Edge| {
        spans_above(&curve, tolerance)
            .into_iter()
            .map(move |span| Edge { curve: curve.part(span), name: name.clone() })
    };
    let mut edges = Vec::from_iter(oriented(one, is_domain).into_iter().flat_map(parts));
    let starts_on_axis = |edge: &Edge| edge.curve.at(0.0).y <= tolerance;
    let Some(first) = edges.iter().position(starts_on_axis) else { return Ok(None) };
    edges.rotate_left(first);
    let arch = |edges: &[Edge]| Arch { edges: edges.into(), size: (!is_domain).then_some(size) };
    Ok(Some(edges.chunk_by(|_, next| !starts_on_axis(next)).map(arch).collect()))
}

impl Outline {
    /// [`Outline::new`] for the half above the axis. Solids that reach the axis become a part of the domain's loop, and
    /// the edges along the axis get the `name`, which only an outline that reaches the axis needs.
    pub fn round_axis(
        domain: &Loop,
        solids: &[Loop],
        name: Option<&str>,
    ) -> Result<Self, InputError> {
        let Some(mut pending) = arches(domain, true)? else { return Self::new(domain, solids) };
        let refuse = |cause: &str, remedy: &str| domain.origin.refuse(cause, remedy);
        let name = name.ok_or_else(|| {
            refuse(
                "the domain reaches the axis, which has no condition",
                "add `boundary.axis = { type = \"axis\" }`",
            )
        })?;
        let (mut rings, mut cut) = (Vec::new(), Vec::new());
        for solid in solids {
            match arches(solid, false)? {
                Some(arches) => {
                    pending.extend(arches);
                    cut.push(solid.bounds());
                }
                None => rings.push(solid.clone()),
            }
        }
        // With the fluid on its left, the loop follows the axis towards +x, from the end of one arch to the next start.
        let (mut edges, mut sizes, mut arch) = (Vec::new(), Vec::new(), pending.remove(0));
        let [home, _] = arch.ends();
        loop {
            let [_, end] = arch.ends();
            sizes.extend(arch.edges.iter().map(|_| arch.size).chain([None]));
            edges.extend(arch.edges);
            let starts = pending.iter().map(|arch| arch.ends()[0]).chain([home]).enumerate();
            let next =
                starts.filter(|(_, start)| start.x > end.x).min_by(|a, b| a.1.x.total_cmp(&b.1.x));
            let is_clear = |&(_, start): &(usize, Point)| {
                !pending.iter().any(|other| (end.x..=start.x).contains(&other.ends()[1].x))
            };
            let Some((index, start)) = next.filter(is_clear) else { break };
            edges.push(Edge {
                curve: Curve::line(Point::new(end.x, 0.0), Point::new(start.x, 0.0)),
                name: name.into(),
            });
            if index < pending.len() {
                arch = pending.remove(index);
            } else if pending.is_empty() {
                return Self::with_cut_solids(
                    &Loop { edges, ..domain.clone() },
                    &rings,
                    &sizes,
                    cut,
                );
            } else {
                break;
            }
        }
        Err(refuse(
            "on the axis, solids overlap each other or leave the domain",
            "leave gaps between them, or draw them as one outline",
        ))
    }
}
