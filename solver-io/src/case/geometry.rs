//! The outlines that a case describes. Files that it names are read only when a mesh is made.

use std::path::PathBuf;

use kurbo::{Affine, Rect};
use solver_core::error::Origin;
use solver_mesher::{Curve, Edge, ON_AXIS};

/// The keys that name the sides of a shape: the low and the high one along x, and along y.
pub const SIDES: [&str; 4] = ["left", "right", "bottom", "top"];

/// The tables `[geometry.*]`, in the units of the case before `mesh.scale`.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    /// What holds the fluid.
    pub domain: Domain,
    /// The solids in it.
    pub solids: Vec<Part>,
    /// No mesh has more triangles.
    pub max_triangles: usize,
}

/// The outer boundary of the fluid.
#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    /// `[geometry.domain]`.
    Given(Box<Part>),
    /// A box far from the solids, along a stream.
    Open {
        /// The stream's velocity.
        velocity: [f64; 2],
        /// The boundary of the upstream side and of those along the stream.
        inlet: String,
        /// The boundary of the downstream side.
        outlet: String,
    },
}

/// One table `[geometry.NAME]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The place in the case.
    pub origin: Origin,
    /// The table's name.
    pub name: String,
    /// The shape, before it is placed.
    pub figure: Figure,
    /// The scale, rotation and shift that put it in its place.
    pub placement: Affine,
    /// The boundaries of the straight edges on the [`SIDES`] of the figure's bounding box.
    pub sides: [Option<String>; 4],
    /// The boundary of the edges that have no other name.
    pub rest: String,
}

/// A shape.
#[derive(Clone, Debug, PartialEq)]
pub enum Figure {
    /// The curves of a loop, each with its boundary if it has its own.
    Curves(Vec<(Curve, Option<String>)>),
    /// A file of an aerofoil's coordinates.
    Aerofoil(PathBuf),
    /// An SVG file, and the `id` of the part of it to take.
    Drawing(PathBuf, Option<String>),
}

impl Part {
    /// The edges of a loop of the figure's `curves`, named and placed.
    pub fn edges(&self, curves: &[(Curve, Option<String>)]) -> Vec<Edge> {
        let boxes = curves.iter().map(|(curve, _)| curve.bounds());
        let Rect { x0, y0, x1, y1 } = boxes.reduce(|a, b| a.union(b)).unwrap_or_default();
        let tolerance = 1e-9 * (x1 - x0).max(y1 - y0);
        let side_of = |curve: &Curve| {
            let ends = [0.0, 1.0].map(|t| curve.at(t));
            let offsets = ends.map(|end| [end.x - x0, end.x - x1, end.y - y0, end.y - y1]);
            let lies_on = |&side: &usize| offsets.iter().all(|end| end[side].abs() <= tolerance);
            self.sides[(0..4).find(lies_on).filter(|_| curve.is_line())?].as_ref()
        };
        let edge = |(curve, name): &(Curve, Option<String>)| {
            // A name in a polygon holds up to the next one, so it may run over a side with its own.
            let name = side_of(curve).or(name.as_ref()).unwrap_or(&self.rest).clone();
            Edge { curve: curve.clone().placed(self.placement), name }
        };
        curves.iter().map(edge).collect()
    }

    /// Whether it is known to reach down to y = 0 without reading a file.
    pub fn reaches_axis(&self) -> bool {
        let Figure::Curves(curves) = &self.figure else { return false };
        self.edges(curves)
            .iter()
            .map(|edge| edge.curve.bounds())
            .any(|bounds| bounds.y0 <= ON_AXIS * bounds.size().max_side())
    }

    /// The boundaries to which its edges belong, some of them more than once.
    pub fn boundaries(&self) -> Vec<String> {
        self.boundaries_above(false)
    }

    /// The same, but if the flow `is_axisymmetric` only of the edges that rise above the axis.
    pub fn boundaries_above(&self, is_axisymmetric: bool) -> Vec<String> {
        let is_kept =
            |bounds: Rect| !is_axisymmetric || bounds.y1 > ON_AXIS * bounds.size().max_side();
        match &self.figure {
            Figure::Curves(curves) => self
                .edges(curves)
                .into_iter()
                .filter(|edge| is_kept(edge.curve.bounds()))
                .map(|edge| edge.name)
                .collect(),
            _ => self.sides.iter().flatten().chain([&self.rest]).cloned().collect(),
        }
    }
}
