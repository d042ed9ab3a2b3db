//! Measures the device's peak memory bandwidth and flop rate.

use solver_core::backend::PeakRates;

use crate::Result;
use crate::runtime::{Device, Kernel, Program};

const GROUP_SIZE: usize = 256;
/// Enough work-groups of `sums` to fill a compute unit.
const GROUPS_PER_UNIT: usize = 32;

/// Several times the size of the largest caches.
const COPIED_BYTES: u64 = 1 << 29;

/// The bytes that one work-item of `copy` reads, and also writes.
const BYTES_PER_ITEM: usize = 16;

/// The flops of one work-item of `sums`: 16 multiply-adds in each of 2048 rounds.
const FLOPS_PER_ITEM: usize = 2 * 16 * 2048;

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
pub fn measure(device: &mut Device, program: Program) -> Result<PeakRates> {
    let info = device.info();
    let (group_size, units) = (GROUP_SIZE.min(info.max_group_size), info.compute_units);
    let bytes = COPIED_BYTES.min(info.max_buffer).min(info.memory / 4) as usize;
    let (to, from) = (device.buffer(bytes)?, device.buffer(bytes)?);
    let (copy, sums) = (device.kernel(program, "copy")?, device.kernel(program, "sums")?);
    device.set_buffers(copy, 0, &[to, from])?;
    device.set_buffers(sums, 0, &[to])?;
    let mut items_per_second = |kernel: Kernel, items: usize| {
        (0..4).try_fold(0.0, |best: f64, _| -> Result<f64> {
            device.synchronise()?;
            device.launch(kernel, items / group_size, group_size)?;
            Ok(best.max(items as f64 / device.synchronise()?.as_secs_f64()))
        })
    };
    let copy_rate = items_per_second(copy, bytes / BYTES_PER_ITEM)?;
    let items = (GROUPS_PER_UNIT * units * group_size).min(bytes / size_of::<f64>());
    let fma_rate = items_per_second(sums, items)?;
    [to, from].into_iter().try_for_each(|buffer| device.free(buffer))?;
    let bytes = (2 * BYTES_PER_ITEM) as f64 * copy_rate;
    Ok(PeakRates { bytes, flops: FLOPS_PER_ITEM as f64 * fma_rate })
}
