//! Support for one MPI rank's subdomain: halo exchange, and launches by zone.

use std::ops::Range;

use bytemuck::Pod;
use solver_core::backend::{FieldId, KernelId, Scalar, Subdomain, Zone};

use super::Engine;
use crate::Result;
use crate::runtime::{Buffer, Kernel};

const GROUP_SIZE: usize = 64;

/// The index of `field` among the arguments of `pack_interface`.
const FIELD_ARGUMENT: usize = 2;

const SOURCE: &str = "
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void pack_interface(__global const uint *links, __global real *packed, __global const real *field,
    uint faces, uint rows, uint lanes, uint start, ulong2 part)
{
    const uint id = get_global_id(0), face = id / rows, row = id % rows;
    if (face >= faces)
        return;
    const ulong at = ((ulong)(links[face] / lanes) * rows + row) * lanes + links[face] % lanes;
    if (at >= part.s0 && at < part.s1)
        packed[id] = field[start + (at - part.s0)];
}
";

/// The kernel that gathers the interface's faces, so that only their values leave the device.
#[derive(Clone, Copy)]
pub(super) struct InterfacePacker {
    kernel: Kernel,
    links: Buffer,
    packed: Buffer,
    /// The size of `packed`, in scalars.
    capacity: usize,
}

impl<F: Scalar + Pod> Engine<F> {
    /// The packer, which is built on first use and grown to hold `capacity` scalars.
    fn packer(&mut self, capacity: usize) -> Result<InterfacePacker> {
        let (kernel, links) = match self.packer {
            Some(packer) if packer.capacity >= capacity => return Ok(packer),
            Some(old) => self.device.free(old.packed).map(|()| (old.kernel, old.links))?,
            None => {
                let program = self.program(SOURCE)?;
                let links = self.layout().interface_links().to_vec();
                (self.device.kernel(program, "pack_interface")?, self.device.upload(&links)?)
            }
        };
        let packed = self.device.buffer(capacity * size_of::<F>())?;
        self.device.set_buffers(kernel, 0, &[links, packed])?;
        Ok(*self.packer.insert(InterfacePacker { kernel, links, packed, capacity }))
    }
}

impl<F: Scalar + Pod> Subdomain for Engine<F> {
    fn read_interface(&mut self, FieldId(field): FieldId) -> Result<Vec<f64>> {
        self.release_held()?;
        let (layout, lanes) = (self.layout(), self.layout().lanes());
        let (faces, rows) = (layout.interface_links().len(), layout.face_rows(&self.sizes[field]));
        let InterfacePacker { kernel, packed, .. } = self.packer(faces * rows)?;
        for (scalars, buffer) in self.fields[field].iter() {
            let numbers = [faces, rows, lanes, buffer.start() / size_of::<F>()];
            let part = [scalars.start as u64, scalars.end as u64];
            self.device.set_buffers(kernel, FIELD_ARGUMENT, &[buffer])?;
            self.device.set_uints(kernel, FIELD_ARGUMENT + 1, &numbers)?;
            self.device.set_scalar(kernel, FIELD_ARGUMENT + 1 + numbers.len(), &part)?;
            self.device.launch(kernel, (faces * rows).div_ceil(GROUP_SIZE), GROUP_SIZE)?;
        }
        self.read_as::<F>(packed, 0..faces * rows)
    }

    fn write_halo(&mut self, field: FieldId, faces: &[f64]) -> Result<()> {
        self.release_held()?;
        let halo = self.layout().halo(&self.sizes[field.0]);
        let mut scalars = vec![F::default(); halo.len()];
        self.layout().pack_halo(&self.sizes[field.0], faces, &mut scalars);
        let mut shares = self.fields[field.0].divide(halo.start, &mut scalars);
        shares.try_for_each(|(buffer, offset, share)| self.device.write(buffer, offset, share))
    }

    fn launch_on(&mut self, zone: Zone, kernel: KernelId, parameters: &[f64]) -> Result<()> {
        self.release_held()?;
        let interior_count = self.layout().zone(Zone::Interior).iter().map(Range::len).sum();
        if zone == Zone::Interface {
            return self.enqueue(kernel, parameters, interior_count..self.layout().blocks());
        }
        self.enqueue(kernel, parameters, 0..interior_count)?;
        self.device.flush()
    }

    fn launch_steps(&mut self, steps: Range<usize>) -> Result<()> {
        self.release_held()?;
        self.pipeline.launch(&mut self.device, steps)
    }

    fn read_entries(&mut self, entries: Range<usize>) -> Result<Vec<f64>> {
        self.read_as::<F>(self.pipeline.work_vector(), entries)
    }

    fn write_entries(&mut self, first: usize, values: &[f64]) -> Result<()> {
        let scalars: Vec<F> = values.iter().map(|&value| F::nearest(value)).collect();
        self.device.write(self.pipeline.work_vector(), first * size_of::<F>(), &scalars)
    }
}
