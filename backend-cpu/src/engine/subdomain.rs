//! Support for one MPI rank's subdomain: halo exchange, and launches by zone.

use std::ops::Range;

use solver_core::backend::{FieldId, KernelId, Scalar, Subdomain, Zone};

use super::{Engine, Launch};
use crate::Result;
use crate::lanes::Lanes;

impl<L: Lanes> Engine<L> {
    fn work_vector(&mut self) -> &mut [L::Scalar] {
        self.flush();
        self.pipeline.as_mut().expect("`set_pipeline` was called").vector.as_mut_slice()
    }
}

impl<L: Lanes> Subdomain for Engine<L> {
    fn read_interface(&mut self, field: FieldId) -> Result<Vec<f64>> {
        let (layout, size, scalars) = self.field_scalars(field);
        Ok(layout.unpack_interface(size, scalars))
    }

    fn write_halo(&mut self, field: FieldId, faces: &[f64]) -> Result<()> {
        let (layout, size, scalars) = self.field_scalars(field);
        layout.pack_halo(size, faces, &mut scalars[layout.halo(size)]);
        Ok(())
    }

    fn launch_on(&mut self, zone: Zone, kernel: KernelId, parameters: &[f64]) -> Result<()> {
        for blocks in self.resources().layout.zone(zone) {
            self.enqueue(kernel, parameters, blocks);
        }
        if zone == Zone::Interior {
            self.flush();
        }
        Ok(())
    }

    fn launch_steps(&mut self, steps: Range<usize>) -> Result<()> {
        self.queue.extend(steps.map(Launch::PipelineStep));
        Ok(())
    }

    fn read_entries(&mut self, entries: Range<usize>) -> Result<Vec<f64>> {
        Ok(self.work_vector()[entries].iter().map(|&scalar| scalar.into()).collect())
    }

    fn write_entries(&mut self, first: usize, values: &[f64]) -> Result<()> {
        let pairs = self.work_vector()[first..].iter_mut().zip(values);
        pairs.for_each(|(scalar, &value)| *scalar = Scalar::nearest(value));
        Ok(())
    }
}
