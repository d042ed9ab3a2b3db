//! Sub-allocates small arrays from shared buffers, so that a kernel has few buffer arguments.
//!
//! NVIDIA's driver takes 5 µs for a launch, and 0.4 µs more for each buffer among its arguments.

use bytemuck::Pod;

use crate::Result;
use crate::runtime::{Buffer, Device};

const SHARED_BYTES: usize = 64 << 20;

/// An array above this part of a shared buffer is not pooled: a kernel on it runs long enough to
/// hide the launch overhead.
const MIN_ARRAYS_PER_BUFFER: usize = 8;

/// Sub-ranges are aligned as separate buffers would be.
const ALIGNMENT: usize = 256;

#[derive(Default)]
pub struct Pool {
    /// If false, each array gets a separate buffer.
    pub enabled: bool,
    /// The shared buffer that is being filled, and the bytes used so far.
    current: Option<(Buffer, usize)>,
}

impl Pool {
    /// An array of `bytes` zeros, which lasts as long as the device.
    pub fn buffer(&mut self, device: &mut Device, bytes: usize) -> Result<Buffer> {
        let capacity = SHARED_BYTES.min(device.max_buffer());
        if !self.enabled || bytes > capacity / MIN_ARRAYS_PER_BUFFER {
            return device.buffer(bytes);
        }
        let (shared, used) = match self.current.filter(|(_, used)| used + bytes <= capacity) {
            Some(current) => current,
            None => (device.buffer(capacity)?, 0),
        };
        self.current = Some((shared, (used + bytes).next_multiple_of(ALIGNMENT)));
        Ok(shared.starting_at(used))
    }

    /// An array that holds `values`.
    pub fn upload<T: Pod>(&mut self, device: &mut Device, values: &[T]) -> Result<Buffer> {
        let array = self.buffer(device, size_of_val(values))?;
        device.write(array, 0, values).map(|()| array)
    }
}
