//! Flux reconstruction on a mesh: element kinds, operators and geometry, placed on a backend.

mod cells;
mod geometry;
mod level;
mod operators;

pub(crate) use cells::{Cells, PerGeometry, corner};
pub(crate) use geometry::Metrics;
pub use level::StateField;
pub(crate) use level::{ElementGroup, Level};
pub(crate) use operators::{ReferenceElement, per_shape_operator};
