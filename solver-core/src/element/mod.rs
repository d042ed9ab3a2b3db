//! Reference elements: their shapes, point sets, polynomial bases and maps into the plane.

mod basis;
mod listed;
mod metric;
mod modes;
mod points;
mod shape;

pub use basis::Basis;
pub use listed::PointList;
pub use metric::{Metric, MetricSampler};
pub(crate) use modes::Modes;
pub use modes::mode_indices;
pub(crate) use points::lagrange;
pub use points::{Family, LineQuadrature, Quadrature, Rule};
pub use shape::{PerShape, Shape};
