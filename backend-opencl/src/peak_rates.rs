//! Measures what the device's memory and arithmetic can do at best.

use solver_core::backend::PeakRates;
use solver_core::error::BackendError;

use crate::runtime::{Device, Kernel, Program};

const GROUP_SIZE: usize = 256;

/// Several times the largest caches.
const COPIED_BYTES: u64 = 1 << 29;

/// The operations of one work-item of `sums`.
const FLOPS: usize = 2 * 16 * 2048;

pub const SOURCE: &str = "
__kernel void copy(__global uint4 *to, __global const uint4 *from)
{
    to[get_global_id(0)] = from[get_global_id(0)];
}

__kernel void sums(__global real *results)
{
    const real x = results[get_global_id(0)];
    real2 sums[8];
    for (int i = 0; i < 8; i++)
        sums[i] = (real2)(x + i, x - i - 1);
    for (int round = 0; round < 2048; round++)
        #pragma unroll
        for (int i = 0; i < 8; i++)
            sums[i] = sums[i] * x + x;
    for (int i = 1; i < 8; i++)
        sums[0] += sums[i];
    results[get_global_id(0)] = sums[0].x + sums[0].y;
}
";

/// `program` is built from [`SOURCE`].
pub fn measure(device: &mut Device, program: Program) -> Result<PeakRates, BackendError> {
    let info = device.info();
    let (size, units) = (GROUP_SIZE.min(info.max_group_size), info.compute_units);
    let bytes = COPIED_BYTES.min(info.max_buffer).min(info.memory / 4) as usize;
    let buffers = [device.buffer(bytes)?, device.buffer(bytes)?];
    let (copy, sums) = (device.kernel(program, "copy")?, device.kernel(program, "sums")?);
    for (kernel, place) in [(copy, 0), (copy, 1), (sums, 0)] {
        device.set_buffer(kernel, place, buffers[place])?;
    }
    let mut items_a_second = |kernel: Kernel, items: usize| {
        (0..4).try_fold(0.0, |best: f64, _| {
            device.synchronise()?;
            device.launch(kernel, items / size, size)?;
            Ok::<_, BackendError>(best.max(items as f64 / device.synchronise()?.as_secs_f64()))
        })
    };
    let peak_rates = PeakRates {
        bytes: 32.0 * items_a_second(copy, bytes / 16)?,
        flops: FLOPS as f64 * items_a_second(sums, (32 * units * size).min(bytes / 8))?,
    };
    buffers.into_iter().try_for_each(|buffer| device.free(buffer)).map(|()| peak_rates)
}
