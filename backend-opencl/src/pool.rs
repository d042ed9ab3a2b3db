//! Packs small pieces of memory into shared buffers.
//!
//! NVIDIA's driver takes 5 µs for a launch, and 0.4 µs more for each buffer among its arguments.

use bytemuck::Pod;
use solver_core::error::BackendError;

use crate::runtime::{Buffer, Device};

const SHARED_BYTES: usize = 64 << 20;

/// A kernel on larger fields runs long enough to hide its launch.
const LARGEST_PIECE: usize = SHARED_BYTES / 8;

/// Pieces start where a buffer of their own could.
const ALIGNMENT: usize = 256;

pub struct Pool {
    sharing: bool,
    /// The buffer that is being handed out, and how much of it has been.
    open: Option<(Buffer, usize)>,
}

impl Pool {
    /// Without `sharing`, each piece is a buffer of its own.
    pub fn new(sharing: bool) -> Self {
        Self { sharing, open: None }
    }

    /// A piece of `bytes` zeros, which lasts as long as the device.
    pub fn buffer(&mut self, device: &mut Device, bytes: usize) -> Result<Buffer, BackendError> {
        if !self.sharing || bytes > LARGEST_PIECE {
            return device.buffer(bytes);
        }
        let (whole, used) = match self.open.filter(|(_, used)| used + bytes <= SHARED_BYTES) {
            Some(open) => open,
            None => (device.buffer(SHARED_BYTES)?, 0),
        };
        self.open = Some((whole, (used + bytes).next_multiple_of(ALIGNMENT)));
        Ok(whole.starting_at(used))
    }

    /// A piece that holds `values`.
    pub fn upload<T: Pod>(
        &mut self,
        device: &mut Device,
        values: &[T],
    ) -> Result<Buffer, BackendError> {
        let piece = self.buffer(device, size_of_val(values))?;
        device.write(piece, 0, values).map(|()| piece)
    }
}
