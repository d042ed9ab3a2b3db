//! Finding the element that holds a point, through a tree of bounding boxes.

use super::geometry::{Extent, cross, distance, dot, minus};
use super::{Face, Mesh};
use crate::element::Shape;

/// How far outside an element a point may lie, relative to the element's extent. It covers the
/// gap between a curved wall and the polynomials that follow it.
const REACH: f64 = 1e-3;

/// The most steps of any iteration.
const ITERATIONS: usize = 30;

/// A point of an element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    /// The element's position in [`Mesh::elements`].
    pub element: usize,
    /// The point's coordinates (r, s) in the reference shape.
    pub reference: [f64; 2],
}

/// An index of where a mesh's elements lie.
pub struct Locator<'a> {
    mesh: &'a Mesh,
    /// A balanced tree: the middle entry of a range holds an element and the box round all the
    /// elements of that range, and the entries on either side are its subtrees.
    tree: Vec<(Extent, usize)>,
}

impl<'a> Locator<'a> {
    /// Builds the index.
    pub fn new(mesh: &'a Mesh) -> Self {
        let mut tree: Vec<_> = (0..mesh.elements.len()).map(|e| (bounds(mesh, e), e)).collect();
        arrange(&mut tree);
        Self { mesh, tree }
    }

    /// Where `point` lies, unless it is outside the mesh.
    pub fn locate(&self, point: [f64; 2]) -> Option<Location> {
        let (location, gap) = self.nearest(point);
        let [width, height] = self.mesh.element_extent(location.element).size();
        (gap <= REACH * width.max(height)).then_some(location)
    }

    /// The point of the mesh that is nearest to `point`, and how far away that is.
    pub fn nearest(&self, point: [f64; 2]) -> (Location, f64) {
        let mut best = (Location { element: 0, reference: [-1.0; 2] }, f64::INFINITY);
        if point.iter().all(|x| x.is_finite()) {
            // Most points lie in an element, which a search of the boxes round them finds cheaply.
            let mut inside = |element| Some((invert(self.mesh, element, point)?, 0.0));
            self.search(&self.tree, point, 0.0, &mut inside, &mut best);
            let mut on_rim = |element| nearest_on_rim(self.mesh, element, point);
            self.search(&self.tree, point, f64::INFINITY, &mut on_rim, &mut best);
        }
        best
    }

    /// Improves `best` by what `probe` finds in each element whose box is within `radius`.
    fn search(
        &self,
        tree: &[(Extent, usize)],
        point: [f64; 2],
        radius: f64,
        probe: &mut impl FnMut(usize) -> Option<([f64; 2], f64)>,
        best: &mut (Location, f64),
    ) {
        let gap = |tree: &[(Extent, usize)]| {
            tree.get(tree.len() / 2).map_or(f64::INFINITY, |(all, _)| gap_to(all, point))
        };
        let promising = |gap: f64, best: f64| gap <= radius && gap < best;
        if !promising(gap(tree), best.1) {
            return;
        }
        let (low, high) = (&tree[..tree.len() / 2], &tree[tree.len() / 2 + 1..]);
        for subtree in if gap(low) <= gap(high) { [low, high] } else { [high, low] } {
            self.search(subtree, point, radius, probe, best);
        }
        let element = tree[tree.len() / 2].1;
        if promising(gap_to(&bounds(self.mesh, element), point), best.1)
            && let Some((reference, gap)) = probe(element)
            && gap < best.1
        {
            *best = (Location { element, reference }, gap);
        }
    }
}

/// A box that holds an element, whose curved sides may bulge beyond its nodes.
fn bounds(mesh: &Mesh, element: usize) -> Extent {
    let extent = mesh.element_extent(element);
    let [width, height] = extent.size();
    let margin = if mesh.elements[element].curved { 0.25 * width.max(height) } else { 0.0 };
    Extent { min: extent.min.map(|x| x - margin), max: extent.max.map(|x| x + margin) }
}

fn gap_to(extent: &Extent, point: [f64; 2]) -> f64 {
    distance(point, [0, 1].map(|d| point[d].max(extent.min[d]).min(extent.max[d])))
}

/// Turns a list of elements and their boxes into a tree, by halving it across its longer side.
fn arrange(tree: &mut [(Extent, usize)]) {
    if tree.len() > 1 {
        let all = Extent::around(tree.iter().flat_map(|(own, _)| [own.min, own.max]));
        let axis = usize::from(all.size()[1] > all.size()[0]);
        let middle = |(own, _): &(Extent, usize)| own.min[axis] + own.max[axis];
        let (low, root, high) =
            tree.select_nth_unstable_by(tree.len() / 2, |a, b| middle(a).total_cmp(&middle(b)));
        root.0 = all;
        arrange(low);
        arrange(high);
    }
}

/// The reference point that an element maps to `point`, by Newton's method, if it lies inside.
fn invert(mesh: &Mesh, element: usize, point: [f64; 2]) -> Option<[f64; 2]> {
    let shape = mesh.elements[element].shape;
    let from = |mut at: [f64; 2]| {
        for _ in 0..ITERATIONS {
            let mapped = mesh.map(element, at);
            let ([by_r, by_s], miss) = (mapped.tangents, minus(point, mapped.position));
            let step = [cross(miss, by_s), cross(by_r, miss)].map(|x| x / cross(by_r, by_s));
            // Far from the element its map folds over, so the iterates are kept near.
            at = [0, 1].map(|d| (at[d] + step[d]).clamp(-1.5, 1.5));
            // Convergence is quadratic, so what remains after this step is rounding error.
            if dot(step, step) < 1e-14 {
                return holds(shape, at).then_some(at);
            }
        }
        None
    };
    // A strongly bent element can lead the iteration astray from its centre.
    let corners = if mesh.elements[element].curved { shape.corners() } else { &[] };
    from(shape.centre()).or_else(|| corners.iter().copied().find_map(from))
}

fn holds(shape: Shape, [r, s]: [f64; 2]) -> bool {
    let beyond = if shape == Shape::Triangle { r + s } else { r.max(s) - 1.0 };
    beyond.max(-1.0 - r.min(s)) <= 1e-12
}

/// The reference point on an element's faces that is nearest to `point`, and its distance.
fn nearest_on_rim(mesh: &Mesh, element: usize, point: [f64; 2]) -> Option<([f64; 2], f64)> {
    let shape = mesh.elements[element].shape;
    let on_face = |number: usize| {
        let direction = minus(shape.on_face(number, 1.0), shape.on_face(number, 0.0));
        let mut along = 0.0;
        for _ in 0..ITERATIONS {
            let mapped = mesh.map(element, shape.on_face(number, along));
            let [by_r, by_s] = mapped.tangents;
            let tangent = [0, 1].map(|d| by_r[d] * direction[0] + by_s[d] * direction[1]);
            let step = dot(minus(point, mapped.position), tangent) / dot(tangent, tangent);
            let next = (along + step).clamp(-1.0, 1.0);
            if (next - std::mem::replace(&mut along, next)).abs() < 1e-13 {
                break;
            }
        }
        let face = Face { element: element as u32, number: number as u8 };
        (shape.on_face(number, along), distance(mesh.on_face(face, along), point))
    };
    (0..shape.faces())
        .map(on_face)
        .filter(|(_, gap)| !gap.is_nan())
        .min_by(|a, b| a.1.total_cmp(&b.1))
}
