//! The backend as one part of several.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use solver_core::backend::{FieldId, KernelId, Subdomain, Word, Zone};
use solver_core::error::BackendError;

use super::{Engine, Launch};
use crate::lanes::Lanes;
use crate::machine::Resources;
use crate::storage::Stored;

impl<L: Lanes> Engine<L> {
    fn vector(&mut self) -> &mut [L::Word] {
        self.flush();
        self.pipeline.as_mut().expect("`set_pipeline` comes first").vector()
    }
}

impl<L: Lanes> Subdomain for Engine<L> {
    fn read_interface(&mut self, field: FieldId) -> Result<Vec<f64>, BackendError> {
        self.flush();
        let Resources { layout, fields, .. } = self.resources();
        let Stored { size, memory, .. } = &mut fields[field.0];
        Ok(layout.unpack_interface::<L::Word>(size, cast_slice_mut(memory.as_mut_slice())))
    }

    fn write_halo(&mut self, field: FieldId, faces: &[f64]) -> Result<(), BackendError> {
        self.flush();
        let Resources { layout, fields, .. } = self.resources();
        let Stored { size, memory, .. } = &mut fields[field.0];
        let words: &mut [L::Word] = cast_slice_mut(memory.as_mut_slice());
        layout.pack_halo(size, faces, &mut words[layout.halo(size)]);
        Ok(())
    }

    fn launch_on(
        &mut self,
        zone: Zone,
        kernel: KernelId,
        parameters: &[f64],
    ) -> Result<(), BackendError> {
        for blocks in self.resources().layout.zone(zone) {
            self.enqueue(kernel, parameters, blocks);
        }
        if zone == Zone::Interior {
            self.flush();
        }
        Ok(())
    }

    fn launch_steps(&mut self, steps: Range<usize>) -> Result<(), BackendError> {
        self.queue.extend(steps.map(Launch::PipelineStep));
        Ok(())
    }

    fn read_entries(&mut self, entries: Range<usize>) -> Result<Vec<f64>, BackendError> {
        Ok(self.vector()[entries].iter().map(|&word| word.into()).collect())
    }

    fn write_entries(&mut self, first: usize, values: &[f64]) -> Result<(), BackendError> {
        let pairs = self.vector()[first..].iter_mut().zip(values);
        pairs.for_each(|(word, &value)| *word = Word::nearest(value));
        Ok(())
    }
}
