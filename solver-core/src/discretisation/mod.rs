//! Flux reconstruction on a mesh: element kinds, operators and geometry, placed on a backend.

mod frame;
mod geometry;
mod grouped;
mod level;
mod load;
mod mapper;
mod operators;
mod surface;

pub(crate) use frame::Hoop;
pub(crate) use geometry::Metrics;
pub(crate) use grouped::{GroupedMesh, PerGeometry};
pub use level::StateField;
pub(crate) use level::{KindData, Level};
pub(crate) use load::{Resultant, WallVelocity, outline};
pub(crate) use mapper::PointMapper;
pub(crate) use operators::{ReferenceElement, per_shape_operator};
pub use surface::SurfacePoint;
pub(crate) use surface::{on_faces, surface_points};
