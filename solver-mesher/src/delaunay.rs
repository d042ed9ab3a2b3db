//! Fills a polygon with triangles of given sizes, by Delaunay refinement that keeps its edges.

use std::collections::{BTreeSet, BinaryHeap};

use kurbo::{Point, Vec2};
use spade::handles::{FixedFaceHandle, FixedVertexHandle, InnerTag};
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation, mitigate_underflow};

use crate::Sizes;
use crate::curve::circumcentre;

/// The greatest circumradius, in sizes. The mean edge then has about the given size.
const MAX_RADIUS: f64 = 0.75;
/// The greatest circumradius over the shortest edge, which makes the least angle 25°.
const MAX_RADIUS_OVER_EDGE: f64 = 1.18;
const SMOOTHING_PASSES: usize = 2;

type Face = FixedFaceHandle<InnerTag>;

/// Straight, anticlockwise triangles. The polygon's points come first.
pub struct Triangles {
    pub points: Vec<Point>,
    pub corners: Vec<[usize; 3]>,
}

pub enum Failure {
    /// These edges cross others, or pass on the wrong side of them.
    Tangled(Vec<usize>),
    TooMany,
}

pub fn to_spade(point: Point) -> Point2<f64> {
    mitigate_underflow(Point2::new(point.x, point.y))
}

fn from_spade(point: Point2<f64>) -> Point {
    Point::new(point.x, point.y)
}

/// Triangulates the left of the edges from each of `points` to its `next`, in at most `limit` triangles.
pub fn triangulate(
    points: &[Point],
    next: &[usize],
    sizes: &Sizes,
    limit: usize,
) -> Result<Triangles, Failure> {
    let mut cdt = Cdt::load(points, next)?;
    cdt.refine(sizes, limit)?;
    let mut triangles = cdt.triangles()?;
    triangles.smooth(next.len());
    // The moved points may need other edges.
    let mut triangles = Cdt::load(&triangles.points, next)?.triangles()?;
    triangles.smooth(next.len());
    Ok(triangles)
}

struct Cdt<'a> {
    inner: ConstrainedDelaunayTriangulation<Point2<f64>>,
    next: &'a [usize],
}

impl<'a> Cdt<'a> {
    fn load(points: &[Point], next: &'a [usize]) -> Result<Self, Failure> {
        let edges = next.iter().enumerate().map(|(from, &to)| [from, to]).collect();
        let (vertices, mut crossing) = (points.iter().map(|&p| to_spade(p)).collect(), Vec::new());
        let note = |[a, b]: [usize; 2]| crossing.push(if next[a] == b { a } else { b });
        match ConstrainedDelaunayTriangulation::try_bulk_load_cdt(vertices, edges, note) {
            Ok(inner) if crossing.is_empty() && inner.num_vertices() == points.len() => {
                Ok(Self { inner, next })
            }
            _ => Err(Failure::Tangled(crossing)),
        }
    }

    /// The faces of the fluid, which are those that can be reached from the left of an edge.
    fn faces(&self) -> Result<Vec<Face>, Failure> {
        let (mut faces, mut is_reached) = (Vec::new(), vec![false; self.inner.num_all_faces()]);
        for (from, &to) in self.next.iter().enumerate() {
            let [a, b] = [from, to].map(FixedVertexHandle::from_index);
            let mut pending =
                vec![self.inner.get_edge_from_neighbors(a, b).ok_or(Failure::Tangled(vec![from]))?];
            while let Some(edge) = pending.pop() {
                let face = edge.face().as_inner().ok_or(Failure::Tangled(vec![from]))?;
                if std::mem::replace(&mut is_reached[face.index()], true) {
                    continue;
                }
                faces.push(face.fix());
                for side in face.adjacent_edges() {
                    let [start, end] = side.vertices().map(|vertex| vertex.index());
                    if !side.is_constraint_edge() {
                        pending.push(side.rev());
                    } else if self.next.get(start) != Some(&end) {
                        return Err(Failure::Tangled(vec![from, end]));
                    }
                }
            }
        }
        Ok(faces)
    }

    fn corners(&self, face: Face) -> [usize; 3] {
        self.inner.face(face).vertices().map(|vertex| vertex.index())
    }

    fn triangles(&self) -> Result<Triangles, Failure> {
        let points = self.inner.vertices().map(|vertex| from_spade(vertex.position())).collect();
        Ok(Triangles {
            points,
            corners: self.faces()?.into_iter().map(|face| self.corners(face)).collect(),
        })
    }

    /// Inserts the circumcentre of each triangle that is too large or too sharp, the largest first.
    fn refine(&mut self, sizes: &Sizes, limit: usize) -> Result<(), Failure> {
        let (mut fresh, mut queue) = (self.faces()?, BinaryHeap::new());
        let mut count = fresh.len();
        loop {
            for face in fresh.drain(..) {
                let [a, b, c] = self.inner.face(face).positions().map(from_spade);
                let radius = circumcentre([a, b, c]).distance(a);
                let excess = radius / sizes.at(a + ((b - a) + (c - a)) / 3.0);
                let shortest = a.distance(b).min(b.distance(c)).min(c.distance(a));
                if excess > MAX_RADIUS || radius > MAX_RADIUS_OVER_EDGE * shortest {
                    queue.push((excess.to_bits(), face, self.corners(face)));
                }
            }
            let Some((_, face, corners)) = queue.pop() else { return Ok(()) };
            let centre = circumcentre(self.inner.face(face).positions().map(from_spade));
            if self.corners(face) != corners || !self.has_room(face, centre) {
                continue;
            }
            let hint = FixedVertexHandle::from_index(corners[0]);
            let Ok(vertex) = self.inner.insert_with_hint(to_spade(centre), hint) else { continue };
            let around = self.inner.vertex(vertex).out_edges();
            fresh.extend(around.filter_map(|edge| edge.face().fix().as_inner()));
            count += 2;
            if count > limit {
                return Err(Failure::TooMany);
            }
        }
    }

    /// Whether `point` keeps clear of the boundary edges of the triangles that it would replace.
    fn has_room(&self, face: Face, point: Point) -> bool {
        let (mut pending, mut seen) = (vec![face], BTreeSet::from([face]));
        while let Some(face) = pending.pop() {
            for edge in self.inner.face(face).adjacent_edges() {
                let [a, b] = edge.positions().map(|end| from_spade(end) - point);
                if edge.is_constraint_edge() {
                    // Beyond the edge, or in the circle that has the edge as its diameter.
                    if !(a.cross(b) > 0.0 && a.dot(b) > 0.0) {
                        return false;
                    }
                } else if let Some(other) = edge.rev().face().as_inner() {
                    let corners = other.positions().map(from_spade);
                    let centre = circumcentre(corners);
                    let is_replaced =
                        a.cross(b) <= 0.0 || centre.distance(point) < centre.distance(corners[0]);
                    if is_replaced && seen.insert(other.fix()) {
                        pending.push(other.fix());
                    }
                }
            }
        }
        true
    }
}

/// 1 for an equilateral triangle, 0 for a flat one, and negative for a clockwise one.
fn quality([a, b, c]: [Point; 3]) -> f64 {
    12f64.sqrt() * (b - a).cross(c - a) / ((b - a).hypot2() + (c - b).hypot2() + (a - c).hypot2())
}

impl Triangles {
    /// Moves each point but the `fixed` first ones to its neighbours' mean, where that improves the mesh.
    fn smooth(&mut self, fixed: usize) {
        let mut opposite = vec![Vec::new(); self.points.len()];
        for &[a, b, c] in &self.corners {
            [(a, [b, c]), (b, [c, a]), (c, [a, b])]
                .into_iter()
                .for_each(|(at, edge)| opposite[at].push(edge));
        }
        for (index, edges) in
            (0..SMOOTHING_PASSES).flat_map(|_| opposite.iter().enumerate().skip(fixed))
        {
            let (points, old) = (&self.points, self.points[index]);
            let offset: Vec2 = edges.iter().map(|&[other, _]| points[other] - old).sum();
            let worst = |at| {
                edges.iter().map(|&[b, c]| quality([at, points[b], points[c]])).fold(1.0, f64::min)
            };
            let new = old + offset / edges.len().max(1) as f64;
            if worst(new) > worst(old) {
                self.points[index] = new;
            }
        }
    }
}
