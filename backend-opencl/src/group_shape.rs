//! The shape of work-groups, and its choice for a device and a mesh.

use solver_core::backend::Domain;

use crate::runtime::DeviceInfo;

/// Every GPU can run work-groups of this size, however many registers a kernel needs.
pub const MAX_GROUP_SIZE: usize = 256;

/// With fewer elements per compute unit, a launch is bound by latency, not by memory bandwidth.
const ELEMENTS_PER_COMPUTE_UNIT: usize = 256;

/// The warp of NVIDIA's GPUs, for which the shapes were tuned. It is a multiple of any narrower one.
const NARROW_WARP: usize = 32;

/// The wavefront of AMD's Instinct GPUs. A wider one would leave an element too few work-items.
const WIDE_WARP: usize = 64;

/// How elements and their points are distributed over work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupShape {
    /// The number of elements in a work-group.
    pub lanes: usize,
    /// The least number of points that one work-item loops over.
    pub points_per_item: usize,
    /// The number of work-items that run in step.
    pub warp: usize,
    /// Whether small fields share buffers, as each buffer argument slows a launch on the host.
    pub pooled: bool,
}

impl GroupShape {
    /// One work-item for each element, alone in its work-group.
    pub const SERIAL: Self =
        Self { lanes: 1, points_per_item: usize::MAX, warp: NARROW_WARP, pooled: true };

    /// The work-items that an element gets if it needs `items`. Where warps are wide, the rest of the
    /// last one is large, and the shorter loops are spread over it too.
    pub(crate) fn filling_warps(self, items: usize) -> usize {
        let per_warp = if self.warp > NARROW_WARP { self.warp.div_ceil(self.lanes) } else { 1 };
        items.next_multiple_of(per_warp)
    }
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
    let warp = if device.group_multiple > NARROW_WARP { WIDE_WARP } else { NARROW_WARP };
    let (mut lanes, points_per_item) =
        if is_large && mostly_triangles && domain.is_bound_by_residuals {
            (warp, 3)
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
    GroupShape { lanes, points_per_item, warp, pooled: device.platform.starts_with("NVIDIA") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_follow_the_preferred_multiple() {
        let shape = |group_multiple, triangles| {
            let device = DeviceInfo {
                gpu: true,
                compute_units: 1,
                local_memory: 48 << 10,
                max_group_size: 256,
                group_multiple,
                ..DeviceInfo::default()
            };
            let domain = Domain {
                kinds: vec![],
                faces: vec![3],
                kind_of: vec![0; triangles],
                partners: vec![],
                aspect_ratios: vec![],
                interface: vec![],
                product_inputs: 90,
                is_bound_by_residuals: true,
            };
            let shape = choose(&device, &domain, size_of::<f64>());
            [shape.lanes, shape.lanes * shape.filling_warps(9)]
        };
        for multiple in [0, 8, 32] {
            assert_eq!([shape(multiple, 10), shape(multiple, 1000)], [[16, 144], [32, 288]]);
        }
        assert_eq!([shape(64, 10), shape(64, 1000)], [[16, 192], [64, 576]]);
    }
}
