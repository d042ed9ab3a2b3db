//! The flow rate and the mean pressure on each boundary.

use solver_core::flow::Flow;
use solver_core::observe::{FlowMeter, periodic_flow_rates};

use super::boundary_names;
use crate::failure::Result;

/// What is measured on a boundary or on a periodic side.
#[derive(Clone, Debug, PartialEq)]
pub struct BoundaryValues {
    /// The name as the case spells it, or `periodic_ID_l` or `periodic_ID_r`.
    pub name: String,
    /// The volume that leaves in unit time.
    pub flow_rate: f64,
    /// The mean over the length. Periodic sides have none.
    pub pressure: Option<f64>,
}

/// The values on each of the mesh's boundaries, and then on its periodic sides.
pub fn boundary_values(flow: &mut Flow) -> Result<Vec<BoundaryValues>> {
    let meter = FlowMeter::new(flow);
    let measured = meter.rates(flow)?.into_iter().zip(meter.mean_pressures(flow)?);
    let mut values = Vec::new();
    for (name, (flow_rate, pressure)) in boundary_names(flow).into_iter().zip(measured) {
        values.push(BoundaryValues { name, flow_rate, pressure: Some(pressure) });
    }
    for (id, rate) in periodic_flow_rates(flow)? {
        values.extend([('l', rate), ('r', -rate)].map(|(side, flow_rate)| BoundaryValues {
            name: format!("periodic_{id}_{side}"),
            flow_rate,
            pressure: None,
        }));
    }
    Ok(values)
}
