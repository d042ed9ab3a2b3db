//! Reduces the blocks' totals on the device, where they are too many to send to the host.

use solver_core::backend::Reduction;

use crate::Result;
use crate::runtime::{Buffer, Device, Kernel, Program};

/// Fewer numbers than this reach the host sooner than a launch can reduce them.
pub const MIN_NUMBERS: usize = 8192;

const GROUP_SIZE: usize = 128;

/// A work-group reduces one total, in a fixed order, and stores it after those of the blocks.
pub const SOURCE: &str = "
wide join(wide a, wide b, bool is_max) { return is_max ? fmax(a, b) : a + b; }

__kernel __attribute__((reqd_work_group_size(128, 1, 1)))
void reduce_totals(__global wide *totals, uint start, uint blocks, uint maxima)
{
    __local wide parts[128];
    const uint id = get_local_id(0), total = get_group_id(0), count = get_num_groups(0);
    const bool is_max = total < 32 && (maxima >> total) & 1;
    totals += start + total;
    wide part = 0;
    #pragma unroll 8
    for (uint block = id; block < blocks; block += 128)
        part = join(part, totals[block * count], is_max);
    parts[id] = part;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint half_size = 64; half_size > 0; half_size /= 2) {
        if (id < half_size)
            parts[id] = join(parts[id], parts[id + half_size], is_max);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (id == 0)
        totals[blocks * count] = parts[0];
}
";

/// The kernel of [`SOURCE`], which serves the totals of all other kernels.
#[derive(Clone, Copy)]
pub struct Reducer(Kernel);

impl Reducer {
    pub fn new(device: &mut Device, program: Program) -> Result<Self> {
        device.kernel(program, "reduce_totals").map(Self)
    }

    /// Reduces the `totals` of `blocks` blocks, whose numbers have `scalar_bytes` each.
    pub fn launch(
        self,
        device: &mut Device,
        (totals, scalar_bytes): (Buffer, usize),
        blocks: usize,
        reductions: &[Reduction],
    ) -> Result<()> {
        let maxima = reductions.iter().enumerate().filter(|&(_, &r)| r == Reduction::Max);
        let bit = |(index, _)| 1_u32.checked_shl(index as u32).expect("maxima come first") as usize;
        let numbers = [totals.start() / scalar_bytes, blocks, maxima.map(bit).sum()];
        device.set_buffers(self.0, 0, &[totals])?;
        device.set_uints(self.0, 1, &numbers)?;
        device.launch(self.0, reductions.len(), GROUP_SIZE)
    }
}

#[cfg(test)]
mod tests {
    use solver_core::problem::Precision;

    use super::*;
    use crate::generator::preamble;

    #[test]
    fn sums_and_maxima_follow_the_blocks_totals() {
        let mut device = Device::open(&"portable computing".into(), Precision::Double).unwrap();
        let source = preamble(Precision::Double, Precision::Double) + SOURCE;
        let program = device.build(&source, "").unwrap();
        // Two numbers of another array come first.
        let blocks = (0..=150).map(|block| [f64::from(block % 100), f64::from(block)]);
        let numbers = Vec::from_iter([[-1.0; 2]].into_iter().chain(blocks));
        let totals = device.upload(&numbers).unwrap().starting_at(16);
        let reducer = Reducer::new(&mut device, program).unwrap();
        reducer.launch(&mut device, (totals, 8), 150, &[Reduction::Max, Reduction::Sum]).unwrap();
        let mut found = [0.0; 2];
        device.read(totals, 150 * 16, &mut found).unwrap();
        assert_eq!(found, [99.0, 149.0 * 75.0]);
    }
}
