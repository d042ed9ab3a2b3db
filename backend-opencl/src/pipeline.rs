//! Runs the sparse pipeline: a sequence of SpMVs, with one launch each. A matrix that exceeds the
//! largest buffer has a launch for each range of rows that fits.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{Scalar, SparseMatrix};

use crate::Result;
use crate::parts::cut;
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
    /// A kernel object for each launch. They are reused when the pipeline is replaced.
    kernels: Vec<Kernel>,
    /// The launches of each step, with their numbers of work-groups.
    steps: Vec<Vec<(Kernel, usize)>>,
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
        self.steps.clear();
        self.buffers.drain(..).try_for_each(|buffer| device.free(buffer))?;
        let vector = device.buffer(matrices[matrices.len() - 1].cols() * size_of::<F>())?;
        self.buffers.push(vector);
        let offset = |buffer: Buffer| buffer.start() / size_of::<F>();
        let (mut filled, mut used_kernels) = (0, 0);
        for (index, matrix) in matrices.iter().enumerate() {
            let source = if index == 0 { input } else { vector };
            let is_last = index + 1 == matrices.len();
            let (target, first) = if is_last { (output, offset(output)) } else { (vector, filled) };
            let row_length = matrix.nnz() / matrix.rows().max(1);
            let row_items = (row_length / TERMS_PER_ITEM).next_power_of_two().min(GROUP_SIZE / 2);
            let mut launches = Vec::new();
            for rows in row_ranges(matrix, device.max_buffer() / size_of::<F>()) {
                if used_kernels == self.kernels.len() {
                    self.kernels.push(device.kernel(program, "sparse_product")?);
                }
                let (kernel, part) = (self.kernels[used_kernels], matrix.slice_outer(rows.clone()));
                let values: Vec<F> = part.data().iter().map(|&value| F::nearest(value)).collect();
                let starts = device.upload(&part.proper_indptr())?;
                let (columns, values) = (device.upload(part.indices())?, device.upload(&values)?);
                self.buffers.extend([starts, columns, values]);
                let buffers = [starts, columns, values, source, target];
                let numbers = [rows.len(), first + rows.start, row_items, offset(source)];
                device.set_buffers(kernel, 0, &buffers)?;
                device.set_uints(kernel, buffers.len(), &numbers)?;
                launches.push((kernel, (rows.len() * row_items).div_ceil(GROUP_SIZE).max(1)));
                used_kernels += 1;
            }
            self.steps.push(launches);
            filled += matrix.rows();
        }
        Ok(())
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    pub fn work_vector(&self) -> Buffer {
        self.buffers[0]
    }

    pub fn launch(&self, device: &mut Device, steps: Range<usize>) -> Result<()> {
        let mut launches = self.steps[steps].iter().flatten();
        launches.try_for_each(|&(kernel, groups)| device.launch(kernel, groups, GROUP_SIZE))
    }
}

/// Ranges of rows whose arrays each have at most `limit` entries.
fn row_ranges(matrix: &SparseMatrix, limit: usize) -> Vec<Range<usize>> {
    let starts = matrix.proper_indptr();
    cut(matrix.rows(), limit - 1, |row| row + starts[row] as usize)
}
