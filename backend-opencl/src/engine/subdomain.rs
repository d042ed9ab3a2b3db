//! The backend as one part of several.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{FieldId, KernelId, Subdomain, Word, Zone};
use solver_core::error::BackendError;

use super::Engine;
use crate::runtime::{Buffer, Kernel};

const GROUP_SIZE: usize = 64;

const SOURCE: &str = "
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void pack_interface(__global const uint *links, __global real *packed, __global const real *field,
    uint faces, uint rows, uint lanes, uint start)
{
    field += start;
    const uint id = get_global_id(0), face = id / rows, row = id % rows;
    if (face < faces)
        packed[id] = field[((size_t)(links[face] / lanes) * rows + row) * lanes + links[face] % lanes];
}
";

/// The kernel that gathers the cut's faces, so that no more than those leave the device.
#[derive(Clone, Copy)]
pub(super) struct Packer {
    kernel: Kernel,
    packed: Buffer,
    room: usize,
}

impl<W: Word + Pod> Engine<W> {
    /// One with room for `words`.
    fn packer(&mut self, words: usize) -> Result<Packer, BackendError> {
        let kernel = match self.packer {
            Some(packer) if packer.room >= words => return Ok(packer),
            Some(packer) => self.device.free(packer.packed).map(|()| packer.kernel)?,
            None => {
                let program = self.build_fixed(SOURCE)?;
                let kernel = self.device.kernel(program, "pack_interface")?;
                let links = self.layout().interface_links().to_vec();
                let links = self.device.upload(&links)?;
                self.device.set_buffer(kernel, 0, links).map(|()| kernel)?
            }
        };
        let packed = self.device.buffer(words * size_of::<W>())?;
        self.device.set_buffer(kernel, 1, packed)?;
        Ok(*self.packer.insert(Packer { kernel, packed, room: words }))
    }

    fn read_words(&self, buffer: Buffer, words: Range<usize>) -> Result<Vec<f64>, BackendError> {
        let mut copy = vec![W::default(); words.len()];
        self.device.read(buffer, words.start * size_of::<W>(), &mut copy)?;
        Ok(copy.into_iter().map(Into::into).collect())
    }
}

impl<W: Word + Pod> Subdomain for Engine<W> {
    fn read_interface(&mut self, field: FieldId) -> Result<Vec<f64>, BackendError> {
        let layout = self.layout();
        let (faces, rows) =
            (layout.interface_links().len(), layout.face_rows(&self.sizes[field.0]));
        let numbers = [faces, rows, layout.lanes(), self.fields[field.0].start() / size_of::<W>()];
        let Packer { kernel, packed, .. } = self.packer(faces * rows)?;
        self.device.set_buffer(kernel, 2, self.fields[field.0])?;
        for (place, number) in (3..).zip(numbers) {
            self.device.set_scalar(kernel, place, &[number as u32])?;
        }
        self.device.launch(kernel, (faces * rows).div_ceil(GROUP_SIZE), GROUP_SIZE)?;
        self.read_words(packed, 0..faces * rows)
    }

    fn write_halo(&mut self, field: FieldId, faces: &[f64]) -> Result<(), BackendError> {
        let halo = self.layout().halo(&self.sizes[field.0]);
        let mut words = vec![W::default(); halo.len()];
        self.layout().pack_halo(&self.sizes[field.0], faces, &mut words);
        self.device.write(self.fields[field.0], halo.start * size_of::<W>(), &words)
    }

    fn launch_on(
        &mut self,
        zone: Zone,
        kernel: KernelId,
        parameters: &[f64],
    ) -> Result<(), BackendError> {
        let interior = self.layout().zone(Zone::Interior).iter().map(Range::len).sum();
        match zone {
            Zone::Interface => self.enqueue(kernel, parameters, interior..self.layout().blocks()),
            Zone::Interior => {
                self.enqueue(kernel, parameters, 0..interior)?;
                self.device.flush()
            }
        }
    }

    fn launch_steps(&mut self, steps: Range<usize>) -> Result<(), BackendError> {
        self.pipeline.launch_steps(&self.device, steps)
    }

    fn read_entries(&mut self, entries: Range<usize>) -> Result<Vec<f64>, BackendError> {
        self.read_words(self.pipeline.vector(), entries)
    }

    fn write_entries(&mut self, first: usize, values: &[f64]) -> Result<(), BackendError> {
        let words: Vec<W> = values.iter().map(|&value| W::nearest(value)).collect();
        self.device.write(self.pipeline.vector(), first * size_of::<W>(), &words)
    }
}
