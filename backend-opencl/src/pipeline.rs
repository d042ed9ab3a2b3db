//! Runs the sparse pipeline: a sequence of SpMVs, with one launch each.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{Scalar, SparseMatrix};

use crate::Result;
use crate::runtime::{Buffer, Device, Kernel, Program};

const GROUP_SIZE: usize = 64;
/// About how many nonzeros of a row each work-item sums.
const TERMS_PER_ITEM: usize = 4;

/// SpMV in CSR form. `row_items` work-items share a row, and add their sums in a fixed order.
pub const SOURCE: &str = "
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void sparse_product(__global const uint *starts, __global const uint *columns,
    __global const real *values, __global const real *source, __global real *target,
    uint rows, uint first, uint row_items, uint source_start)
{
    source += source_start;
    __local real sums[64];
    const uint id = get_local_id(0), row = get_global_id(0) / row_items, in_row = id % row_items;
    real sum = 0;
    if (row < rows)
        for (uint k = starts[row] + in_row; k < starts[row + 1]; k += row_items)
            sum += values[k] * source[columns[k]];
    sums[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row < rows && in_row == 0) {
        for (uint k = 1; k < row_items; k++)
            sum += sums[id + k];
        target[first + row] = sum;
    }
}
";

#[derive(Default)]
pub struct Pipeline {
    /// A kernel object for each step. They are reused when the pipeline is replaced.
    kernels: Vec<Kernel>,
    /// The number of work-groups of each step.
    pub groups: Vec<usize>,
    /// The work vector, followed by the arrays of all matrices.
    buffers: Vec<Buffer>,
}

impl Pipeline {
    /// Replaces the steps by `matrices`. The first reads `input` and the last writes `output`; the
    /// steps between read the work vector and append to it.
    pub fn replace<F: Scalar + Pod>(
        &mut self,
        device: &mut Device,
        program: Program,
        matrices: &[SparseMatrix],
        [input, output]: [Buffer; 2],
    ) -> Result<()> {
        self.groups.clear();
        self.buffers.drain(..).try_for_each(|buffer| device.free(buffer))?;
        let vector = device.buffer(matrices[matrices.len() - 1].cols() * size_of::<F>())?;
        self.buffers.push(vector);
        let offset = |buffer: Buffer| buffer.start() / size_of::<F>();
        let mut filled = 0;
        for (index, matrix) in matrices.iter().enumerate() {
            if index == self.kernels.len() {
                self.kernels.push(device.kernel(program, "sparse_product")?);
            }
            let (kernel, rows) = (self.kernels[index], matrix.rows());
            let values: Vec<F> = matrix.data().iter().map(|&value| F::nearest(value)).collect();
            let starts = device.upload(&matrix.proper_indptr())?;
            let (columns, values) = (device.upload(matrix.indices())?, device.upload(&values)?);
            self.buffers.extend([starts, columns, values]);
            let source = if index == 0 { input } else { vector };
            let is_last = index + 1 == matrices.len();
            let (target, first) = if is_last { (output, offset(output)) } else { (vector, filled) };
            let row_length = matrix.nnz() / rows.max(1);
            let row_items = (row_length / TERMS_PER_ITEM).next_power_of_two().min(GROUP_SIZE / 2);
            let buffers = [starts, columns, values, source, target];
            device.set_buffers(kernel, 0, &buffers)?;
            device.set_uints(kernel, buffers.len(), &[rows, first, row_items, offset(source)])?;
            self.groups.push((rows * row_items).div_ceil(GROUP_SIZE).max(1));
            filled += rows;
        }
        Ok(())
    }

    pub fn work_vector(&self) -> Buffer {
        self.buffers[0]
    }

    pub fn launch(&self, device: &mut Device, mut steps: Range<usize>) -> Result<()> {
        steps.try_for_each(|step| device.launch(self.kernels[step], self.groups[step], GROUP_SIZE))
    }
}
