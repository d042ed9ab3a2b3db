//! Finding the element that contains a point, through a tree of bounding boxes.

use std::borrow::Cow;

use super::plane::{Extent, cross, distance, dot, minus};
use super::{Element, Mesh};
use crate::element::Shape;

/// How far outside an element a point may lie, relative to the element's extent. This covers the
/// gap between a curved wall and its polynomial approximation.
const OUTSIDE_TOLERANCE: f64 = 1e-3;

const MAX_ITERATIONS: usize = 30;

/// How far a curved side may bulge beyond its element's nodes, relative to their extent.
const MAX_BULGE: f64 = 0.25;

/// A point of an element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    /// The element's index in [`Mesh::elements`].
    pub element: usize,
    /// The point's coordinates (r, s) in the reference shape.
    pub reference: [f64; 2],
}

/// Finds points in a mesh.
pub struct Locator<'a> {
    pub(crate) mesh: &'a Mesh,
    pub(crate) index: Cow<'a, SpatialIndex>,
}

/// A spatial index of some of a mesh's elements.
#[derive(Clone)]
pub(crate) struct SpatialIndex {
    /// A balanced binary tree, stored flat: the middle entry of a range holds an element and the
    /// bounding box of the whole range, and the entries on either side are its two subtrees.
    tree: Vec<(Extent, usize)>,
    /// The bounding box of each element of the mesh.
    boxes: Vec<Extent>,
    /// No element takes a point that lies this far outside it.
    reach: f64,
}

impl SpatialIndex {
    pub fn new(mesh: &Mesh, elements: impl Iterator<Item = usize>) -> Self {
        let boxes = Vec::from_iter((0..mesh.elements.len()).map(|e| bounding_box(mesh, e)));
        let mut tree = Vec::from_iter(elements.map(|element| (boxes[element], element)));
        build_tree(&mut tree);
        let largest = boxes.iter().map(Extent::longer_side).fold(0.0, f64::max);
        Self { tree, boxes, reach: 1.01 * OUTSIDE_TOLERANCE * largest }
    }
}

impl<'a> Locator<'a> {
    /// Builds the index.
    pub fn new(mesh: &'a Mesh) -> Self {
        Self { mesh, index: Cow::Owned(SpatialIndex::new(mesh, 0..mesh.elements.len())) }
    }

    /// Where `point` lies, unless it is outside the mesh.
    pub fn locate(&self, point: [f64; 2]) -> Option<Location> {
        let (location, separation) = self.nearest_within(self.index.reach, point);
        let size = || self.mesh.element_extent(location.element).longer_side();
        (separation == 0.0 || separation <= OUTSIDE_TOLERANCE * size()).then_some(location)
    }

    /// Where `point` lies, if a quick search finds it in `element`.
    pub(super) fn locate_in(&self, element: usize, point: [f64; 2]) -> Option<Location> {
        let centre = self.mesh.elements[element].shape.centre();
        is_in_box(&self.index.boxes[element], point)
            .then(|| inverse_map(self.mesh, element, point, centre))?
    }

    /// The same from the corners, as the search from the centre may fail if the curvature is strong.
    fn locate_in_curved(&self, element: usize, point: [f64; 2]) -> Option<Location> {
        let Element { shape, curved, .. } = self.mesh.elements[element];
        let from_corner = |&corner| inverse_map(self.mesh, element, point, corner);
        let may_hold = curved && is_in_box(&self.index.boxes[element], point);
        may_hold.then(|| shape.corners().iter().find_map(from_corner))?
    }

    /// The point of the mesh that is nearest to `point`, and the distance between the two.
    pub fn nearest(&self, point: [f64; 2]) -> (Location, f64) {
        self.nearest_within(f64::INFINITY, point)
    }

    /// The same, unless the distance is at least `limit`. The result then has that distance.
    fn nearest_within(&self, limit: f64, point: [f64; 2]) -> (Location, f64) {
        let inside = find(&self.index.tree, point, &|element| self.locate_in(element, point))
            .or_else(|| {
                find(&self.index.tree, point, &|element| self.locate_in_curved(element, point))
            });
        if let Some(location) = inside {
            return (location, 0.0);
        }
        let mut best = (Location { element: 0, reference: [-1.0; 2] }, limit);
        if point.iter().all(|x| x.is_finite()) {
            self.search_faces(&self.index.tree, point, &mut best);
        }
        best
    }

    /// Updates `best` with any nearer point on the faces of the elements in `tree`.
    fn search_faces(&self, tree: &[(Extent, usize)], point: [f64; 2], best: &mut (Location, f64)) {
        let box_distance = |tree: &[(Extent, usize)]| {
            tree.get(tree.len() / 2).map_or(f64::INFINITY, |(root, _)| root.distance_to(point))
        };
        let may_beat = |d: f64, &(_, shortest): &(Location, f64)| d < shortest;
        if !may_beat(box_distance(tree), best) {
            return;
        }
        let (low, high) = (&tree[..tree.len() / 2], &tree[tree.len() / 2 + 1..]);
        let low_is_nearer = box_distance(low) <= box_distance(high);
        for subtree in if low_is_nearer { [low, high] } else { [high, low] } {
            self.search_faces(subtree, point, best);
        }
        let (_, element) = tree[tree.len() / 2];
        if may_beat(self.index.boxes[element].distance_to(point), best)
            && let Some((reference, separation)) = nearest_on_faces(self.mesh, element, point)
            && may_beat(separation, best)
        {
            *best = (Location { element, reference }, separation);
        }
    }
}

/// The first location that `probe` gives for an element of a subtree whose box holds `point`.
fn find(
    tree: &[(Extent, usize)],
    point: [f64; 2],
    probe: &impl Fn(usize) -> Option<Location>,
) -> Option<Location> {
    let middle = tree.len() / 2;
    let &(_, element) = tree.get(middle).filter(|(bounds, _)| is_in_box(bounds, point))?;
    find(&tree[..middle], point, probe)
        .or_else(|| find(&tree[middle + 1..], point, probe))
        .or_else(|| probe(element))
}

/// A box that contains an element, whose curved sides may bulge beyond its nodes.
fn bounding_box(mesh: &Mesh, element: usize) -> Extent {
    let extent = mesh.element_extent(element);
    let margin = if mesh.elements[element].curved { MAX_BULGE * extent.longer_side() } else { 0.0 };
    Extent { min: extent.min.map(|x| x - margin), max: extent.max.map(|x| x + margin) }
}

fn is_in_box(extent: &Extent, point: [f64; 2]) -> bool {
    (0..2).all(|d| extent.min[d] <= point[d] && point[d] <= extent.max[d])
}

/// Orders a list of elements and their boxes into a tree, by median splits along the longer side.
fn build_tree(tree: &mut [(Extent, usize)]) {
    if tree.len() > 1 {
        let bounds = Extent::around(tree.iter().flat_map(|(extent, _)| [extent.min, extent.max]));
        let axis = usize::from(bounds.size()[1] > bounds.size()[0]);
        let middle = |(extent, _): &(Extent, usize)| extent.min[axis] + extent.max[axis];
        let (low, (root_box, _), high) =
            tree.select_nth_unstable_by(tree.len() / 2, |a, b| middle(a).total_cmp(&middle(b)));
        *root_box = bounds;
        build_tree(low);
        build_tree(high);
    }
}

/// Where an element holds `point`, if Newton's method finds it from the reference point `at`.
fn inverse_map(mesh: &Mesh, element: usize, point: [f64; 2], mut at: [f64; 2]) -> Option<Location> {
    let Element { shape, curved, .. } = mesh.elements[element];
    let is_affine = shape == Shape::Triangle && !curved;
    for _ in 0..MAX_ITERATIONS {
        let mapped = mesh.map_from(point, element, at);
        let ([d_dr, d_ds], excess) = (mapped.tangents, mapped.position);
        let jacobian = cross(d_dr, d_ds);
        let step = [cross(d_ds, excess), cross(excess, d_dr)].map(|x| x / jacobian);
        // Far from the element its map folds over, so the iterates are clamped.
        let next = [0, 1].map(|d| (at[d] + step[d]).clamp(-1.5, 1.5));
        // Convergence is quadratic, so a step below 1e-7 leaves only round-off error.
        if is_affine || distance(next, at) < 1e-7 {
            return contains(shape, next).then_some(Location { element, reference: next });
        }
        at = next;
    }
    None
}

fn contains(shape: Shape, [r, s]: [f64; 2]) -> bool {
    const ROUND_OFF: f64 = 1e-12;
    let beyond = if shape == Shape::Triangle { r + s } else { r.max(s) - 1.0 };
    (r + s).is_finite() && beyond.max(-1.0 - r.min(s)) <= ROUND_OFF
}

/// The reference point on an element's faces that is nearest to `point`, and its distance.
fn nearest_on_faces(mesh: &Mesh, element: usize, point: [f64; 2]) -> Option<([f64; 2], f64)> {
    let shape = mesh.elements[element].shape;
    let on_face = |number: usize| {
        const ROUND_OFF: f64 = 1e-13;
        let direction = minus(shape.on_face(number, 1.0), shape.on_face(number, 0.0));
        let mut along = 0.0;
        for _ in 0..MAX_ITERATIONS {
            let mapped = mesh.map_from(point, element, shape.on_face(number, along));
            let [d_dr, d_ds] = mapped.tangents;
            let tangent = [0, 1].map(|d| d_dr[d] * direction[0] + d_ds[d] * direction[1]);
            let step = -dot(mapped.position, tangent) / dot(tangent, tangent);
            let next = (along + step).clamp(-1.0, 1.0);
            if (next - std::mem::replace(&mut along, next)).abs() < ROUND_OFF {
                break;
            }
        }
        let nearest = shape.on_face(number, along);
        (nearest, distance(mesh.map_from(point, element, nearest).position, [0.0; 2]))
    };
    let candidates = (0..shape.faces()).map(on_face).filter(|(_, separation)| !separation.is_nan());
    candidates.min_by(|(_, a), (_, b)| a.total_cmp(b))
}
