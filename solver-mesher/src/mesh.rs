//! The steps from an outline to a mesh, repeated with shorter edges until all triangles are sound.

use std::collections::BTreeMap;

use kurbo::Point;
use solver_core::element::Shape;
use solver_core::error::{InputError, format_point};
use solver_core::mesh::{Cell, EdgeGroup, RawMesh};

use crate::curving::{self, Curved};
use crate::delaunay::{self, Failure};
use crate::division::{Divider, Segment, TooMany};
use crate::{Outline, Sizes, coordinates};

/// The least ratio of the Jacobians within a curved triangle.
const LEAST_JACOBIAN_RATIO: f64 = 0.2;
const MAX_ATTEMPTS: usize = 24;
/// The factor by which an attempt shortens an edge that is at fault.
const SHORTENING: f64 = 0.6;

/// What a mesh must meet, beside its [`Sizes`].
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The degree of the triangles' maps, from 2 to 10.
    pub order: usize,
    /// The longest edge on a loop, as a share of its size.
    pub longest_edge: f64,
    /// How far an edge may stray from the outline, as a share of that size.
    pub deviation: f64,
    /// A mesh that needs more triangles is refused.
    pub max_triangles: usize,
}

impl Outline {
    /// Triangles of these `sizes`, and smaller ones where the outline bends or narrows. Each boundary
    /// is a group, in the order of the names.
    pub fn mesh(&self, mut sizes: Sizes, settings: &Settings) -> Result<RawMesh, InputError> {
        let divider = Divider::new(self, settings);
        let too_many = |TooMany(place)| self.refuse_count(settings, place);
        divider.limit(&mut sizes).map_err(too_many)?;
        let mut last_fault = None;
        for _ in 0..MAX_ATTEMPTS {
            let segments = divider.divide(&sizes).map_err(too_many)?;
            let points: Vec<_> =
                segments.iter().map(|&segment| divider.point(segment, 0.0)).collect();
            let next = self.next_segments(&segments);
            let faults = match delaunay::triangulate(&points, &next, &sizes, settings.max_triangles)
            {
                Ok(triangles) => {
                    let bends: Vec<_> =
                        segments.iter().map(|&s| self.inner_nodes(s, settings.order)).collect();
                    let curved = curving::curve(&triangles, &next, &bends, settings.order);
                    let distorted = curved
                        .distortions
                        .iter()
                        .filter(|(_, ratio)| *ratio < LEAST_JACOBIAN_RATIO);
                    match Vec::from_iter(distorted.map(|&(edge, _)| edge)) {
                        none if none.is_empty() => {
                            return Ok(self.raw_mesh(curved, &segments, &next, settings.order));
                        }
                        edges => edges,
                    }
                }
                Err(Failure::Tangled(edges)) => edges,
                Err(Failure::TooMany) => {
                    let shortest = segments
                        .iter()
                        .min_by(|&&a, &&b| divider.length(a).total_cmp(&divider.length(b)));
                    return Err(self.refuse_count(
                        settings,
                        divider.point(*shortest.expect("a loop has edges"), 0.5),
                    ));
                }
            };
            for segment in faults.into_iter().map(|edge| segments[edge]) {
                divider.limit_along(&mut sizes, segment, SHORTENING * divider.length(segment));
                last_fault = Some(segment);
            }
        }
        let owner = last_fault.map_or(0, |segment| self.sides[segment.side].owner);
        let place = last_fault.map(|segment| divider.point(segment, 0.5));
        Err(self.refuse(
            owner,
            "is too thin or too sharp to be meshed",
            place,
            "round it off there",
        ))
    }

    fn refuse_count(&self, settings: &Settings, place: Point) -> InputError {
        let place = format_point(coordinates(place), self.loops[0].length);
        self.loops[0].origin.refuse(
            format!(
                "the mesh needs over {} triangles, with small ones near {place}",
                settings.max_triangles
            ),
            "widen narrow gaps and drop tiny features, or raise `mesh.max-triangles`",
        )
    }

    /// The index of the segment that follows each one on its loop.
    fn next_segments(&self, segments: &[Segment]) -> Vec<usize> {
        let next = |(index, &Segment { side, .. }): (usize, &Segment)| match segments.get(index + 1)
        {
            Some(next) if next.side == side => index + 1,
            _ => segments.partition_point(|other| other.side < self.sides[side].next),
        };
        segments.iter().enumerate().map(next).collect()
    }

    fn inner_nodes(&self, Segment { side, span }: Segment, order: usize) -> Option<Vec<Point>> {
        let curve = Some(&self.sides[side].curve).filter(|curve| !curve.is_line())?;
        Some(
            curving::parameters_along(curve, span, order)[1..order]
                .iter()
                .map(|&t| curve.at(t))
                .collect(),
        )
    }

    fn raw_mesh(
        &self,
        curved: Curved,
        segments: &[Segment],
        next: &[usize],
        order: usize,
    ) -> RawMesh {
        let mut groups = BTreeMap::<&str, Vec<[u32; 2]>>::new();
        for (from, (segment, &to)) in segments.iter().zip(next).enumerate() {
            groups
                .entry(&self.sides[segment.side].name)
                .or_default()
                .push([from as u32, to as u32]);
        }
        let count = curved.cells.len() / Shape::Triangle.points(order);
        let cell = |tag| Cell { shape: Shape::Triangle, order: order as u8, tag, curved: None };
        RawMesh {
            origin: self.loops[0].origin.clone(),
            nodes: curved.nodes.into_iter().map(coordinates).collect(),
            cells: (1..=count as u64).map(cell).collect(),
            cell_nodes: curved.cells,
            groups: groups
                .into_iter()
                .map(|(name, edges)| EdgeGroup { name: name.into(), edges })
                .collect(),
            ..RawMesh::default()
        }
    }
}
