//! Flux reconstruction on a mesh: element kinds, operators and geometry, placed on a backend.

mod boundary_values;
mod cells;
mod geometry;
mod level;
mod operators;

pub(crate) use boundary_values::BoundaryValues;
pub(crate) use cells::Cells;
pub(crate) use cells::corner;
pub(crate) use geometry::Metrics;
pub(crate) use level::{ElementGroup, Level};
pub(crate) use operators::{ReferenceElement, per_shape_operator};
