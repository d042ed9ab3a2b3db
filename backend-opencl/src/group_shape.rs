//! Picks how elements are spread over work-items.

use solver_core::backend::Domain;

use crate::generator::GroupShape;
use crate::runtime::DeviceInfo;

/// Every GPU runs groups of this size, whatever a kernel's registers.
pub const LARGEST_GROUP: usize = 256;

/// With fewer elements for each multiprocessor, a launch waits on latency, not on memory.
const ELEMENTS_TO_FILL_A_UNIT: usize = 256;

/// A small mesh gets an item for each point, to fill the device. On a large one the dense operators
/// of triangles are bound by local memory, so there each item takes several points, which share
/// what they read.
pub fn choose(device: &DeviceInfo, domain: &Domain, word_bytes: usize) -> GroupShape {
    // A CPU's driver turns barriers into loops, slowly; PoCL 3.1 gets those in a branch wrong.
    if !device.gpu {
        return GroupShape::SERIAL;
    }
    let elements = domain.kind_of.len();
    let large = elements >= ELEMENTS_TO_FILL_A_UNIT * device.compute_units;
    let triangles = domain.kind_of.iter().filter(|&&kind| domain.faces[usize::from(kind)] == 3);
    let dense = 2 * triangles.count() > elements;
    let (mut lanes, points_per_item) = if large && dense { (32, 3) } else { (16, 1) };
    let fits = |lanes: usize| {
        (lanes * domain.product_inputs * word_bytes) as u64 <= device.local_memory
            && lanes <= device.max_group_size
    };
    while lanes > 1 && !fits(lanes) {
        lanes /= 2;
    }
    GroupShape { lanes, points_per_item, pooled: device.is_nvidia() }
}
