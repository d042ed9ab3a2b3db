//! Runs a pipeline of sparse products, one launch each.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{SparseMatrix, Word};
use solver_core::error::BackendError;

use crate::runtime::{Buffer, Device, Kernel, Program};

const GROUP_SIZE: usize = 64;

/// A team of work-items shares a row, and joins its sums in a fixed order.
pub const SOURCE: &str = "
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void sparse_product(__global const uint *starts, __global const uint *columns,
    __global const real *values, __global const real *source, __global real *target,
    uint rows, uint first, uint team, uint source_start)
{
    source += source_start;
    __local real sums[64];
    const uint id = get_local_id(0), row = get_global_id(0) / team, member = id % team;
    real sum = 0;
    if (row < rows)
        for (uint k = starts[row] + member; k < starts[row + 1]; k += team)
            sum += values[k] * source[columns[k]];
    sums[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row < rows && member == 0) {
        for (uint k = 1; k < team; k++)
            sum += sums[id + k];
        target[first + row] = sum;
    }
}
";

/// The launches of the present pipeline.
#[derive(Default)]
pub struct Steps {
    /// Kernel objects are kept from pipeline to pipeline.
    objects: Vec<Kernel>,
    groups: Vec<usize>,
    buffers: Vec<Buffer>,
}

impl Steps {
    /// Takes `matrices` that lead from the buffer `ends[0]` to `ends[1]`.
    pub fn replace<W: Word + Pod>(
        &mut self,
        device: &mut Device,
        program: Program,
        matrices: &[SparseMatrix],
        ends: [Buffer; 2],
    ) -> Result<(), BackendError> {
        self.groups.clear();
        self.buffers.drain(..).try_for_each(|buffer| device.free(buffer))?;
        let vector = device.buffer(matrices[matrices.len() - 1].cols() * size_of::<W>())?;
        self.buffers.push(vector);
        let mut first = 0;
        for (index, matrix) in matrices.iter().enumerate() {
            if index == self.objects.len() {
                self.objects.push(device.kernel(program, "sparse_product")?);
            }
            let values: Vec<W> = matrix.data().iter().map(|&value| W::nearest(value)).collect();
            let own = [
                device.upload(&matrix.proper_indptr())?,
                device.upload(matrix.indices())?,
                device.upload(&values)?,
            ];
            self.buffers.extend(own);
            let last = index + 1 == matrices.len();
            let vectors =
                [if index == 0 { ends[0] } else { vector }, if last { ends[1] } else { vector }];
            for (place, buffer) in own.into_iter().chain(vectors).enumerate() {
                device.set_buffer(self.objects[index], place, buffer)?;
            }
            let team =
                (matrix.nnz() / matrix.rows().max(1) / 4).next_power_of_two().min(GROUP_SIZE / 2);
            let [source_start, target_start] = vectors.map(|own| own.start() / size_of::<W>());
            let numbers =
                [matrix.rows(), if last { target_start } else { first }, team, source_start];
            for (place, number) in (5..).zip(numbers) {
                device.set_scalar(self.objects[index], place, &[number as u32])?;
            }
            self.groups.push((matrix.rows() * team).div_ceil(GROUP_SIZE).max(1));
            first += matrix.rows();
        }
        Ok(())
    }

    pub fn launch(&self, device: &Device) -> Result<(), BackendError> {
        self.launch_steps(device, 0..self.groups.len())
    }

    pub fn vector(&self) -> Buffer {
        self.buffers[0]
    }

    pub fn launch_steps(&self, device: &Device, steps: Range<usize>) -> Result<(), BackendError> {
        let mut launches = self.objects[steps.clone()].iter().zip(&self.groups[steps]);
        launches.try_for_each(|(&object, &groups)| device.launch(object, groups, GROUP_SIZE))
    }
}
