//! Measurements of a flow, on the host: forces, samples, integrals, averages and statistics.

mod area;
mod average;
mod corners;
mod drift;
mod forces;
mod intake;
mod integrals;
mod overshoot;
mod periodic;
mod region;
mod rounding;
mod sampler;
mod scalars;
mod signal;
mod statistics;
mod volume;

pub use area::{Area, AreaTerm, Figure};
pub use average::{Average, Averager};
pub use corners::re_entrant_corners;
pub use drift::remaining_drift;
pub use forces::{FlowMeter, ForceMeter, Load, Traction};
pub use intake::{Entrance, Intake, Intakes};
pub use integrals::{ErrorMeter, ErrorNorms, IntegralMeter, residual_norms};
pub use overshoot::{Overshoot, OvershootMeter};
pub use periodic::periodic_flow_rates;
pub use region::{Region, Selection, find_boundary};
pub use rounding::{Scatter, rounding_of_shear};
pub use sampler::{FixedSampler, Sampler};
pub use scalars::{AtWall, NusseltScale, OnBoundary};
pub use signal::Extreme;
pub use statistics::{Extremes, ForceHistory, LAST_PERIODS, PeriodStatistics, Periods, Regime};

pub use crate::discretisation::SurfacePoint;
