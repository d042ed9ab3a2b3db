//! The shape of work-groups, and its choice for a device and a mesh.

use solver_core::backend::Domain;

use crate::runtime::DeviceInfo;

/// Every GPU can run work-groups of this size, however many registers a kernel needs.
pub const MAX_GROUP_SIZE: usize = 256;

/// With fewer elements per compute unit, a launch is bound by latency, not by memory bandwidth.
const ELEMENTS_PER_COMPUTE_UNIT: usize = 256;

/// How elements and their points are distributed over work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupShape {
    /// The number of elements in a work-group.
    pub lanes: usize,
    /// The least number of points that one work-item loops over.
    pub points_per_item: usize,
    /// Whether small fields share buffers, as each buffer argument slows a launch on the host.
    pub pooled: bool,
}

impl GroupShape {
    /// One work-item for each element, alone in its work-group.
    pub const SERIAL: Self = Self { lanes: 1, points_per_item: usize::MAX, pooled: true };
}

/// A small mesh gets a work-item for each point, to fill the device. On a large mesh, the dense
/// operators of triangles are bound by loads from local memory, so each work-item takes several
/// points, which share those loads. That code takes three times as long to compile, which pays only
/// if those operators are most of the work.
pub fn choose(device: &DeviceInfo, domain: &Domain, scalar_bytes: usize) -> GroupShape {
    // CPU drivers turn barriers into slow loops, and PoCL 3.1 miscompiles barriers in a branch.
    if !device.gpu {
        return GroupShape::SERIAL;
    }
    let elements = domain.kind_of.len();
    let is_large = elements >= ELEMENTS_PER_COMPUTE_UNIT * device.compute_units;
    let triangles = domain.kind_of.iter().filter(|&&kind| domain.faces[usize::from(kind)] == 3);
    let mostly_triangles = 2 * triangles.count() > elements;
    let (mut lanes, points_per_item) =
        if is_large && mostly_triangles && domain.is_bound_by_residuals {
            (32, 3)
        } else {
            (16, 1)
        };
    let fits = |lanes: usize| {
        (lanes * domain.product_inputs * scalar_bytes) as u64 <= device.local_memory
            && lanes <= device.max_group_size
    };
    while lanes > 1 && !fits(lanes) {
        lanes /= 2;
    }
    GroupShape { lanes, points_per_item, pooled: device.platform.starts_with("NVIDIA") }
}
