//! Graded triangles from an outline, curved onto it. `docs/outlines.md` describes the method.
//!
//! [`Outline::new`] checks the loops once. [`Outline::mesh`] then divides them by a field of
//! [`Sizes`], fills the fluid with a Delaunay triangulation, and curves the triangles on the outline.

mod axis;
mod clearance;
mod cones;
mod curve;
mod curving;
mod delaunay;
mod division;
mod mesh;
mod outline;
mod polyline;
mod sizes;

pub use axis::ON_AXIS;
pub use curve::Curve;
pub use mesh::Settings;
pub use outline::{Corner, Edge, Loop, Outline, periodic_names};
pub use sizes::Sizes;

/// The most lines, arcs and cubic pieces in an outline.
pub const MAX_PIECES: usize = 20_000;

/// The most solids in an outline.
pub const MAX_SOLIDS: usize = 1000;

/// A point as the core takes it.
pub fn coordinates(point: kurbo::Point) -> [f64; 2] {
    [point.x, point.y]
}
