//! Flux reconstruction on a mesh: element kinds, operators and geometry, placed on a backend.

mod geometry;
mod grouped;
mod level;
mod operators;

pub(crate) use geometry::Metrics;
pub(crate) use grouped::{GroupedMesh, PerGeometry};
pub use level::StateField;
pub(crate) use level::{KindData, Level};
pub(crate) use operators::{ReferenceElement, per_shape_operator};
