//! Fields in memory, and the unchecked views through which kernels reach them.
//!
//! Many threads work on one field at once. That is sound because each block is given to one thread
//! for each launch, and a kernel never reads across a face in a field that it writes.
//! `Engine::prepare` asserts the second condition.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Pod;
use memmap2::MmapMut;
use solver_core::backend::{FieldSize, Layout};
use solver_core::error::BackendError;

use crate::Result;

/// Zeroed values that start on a cache line, and that threads may write through `&self`.
pub struct Memory<T> {
    first: NonNull<T>,
    count: usize,
    _pages: MmapMut,
}

// SAFETY: a `Memory` owns plain numbers; the module's header says how threads share them.
unsafe impl<T: Pod> Send for Memory<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Sync for Memory<T> {}

impl<T: Pod> Memory<T> {
    pub fn zeros(count: usize) -> Result<Self> {
        // Arrays that start at the same offset in a page would compete for the same cache sets, so
        // successive arrays cycle through 16 offsets.
        const STAGGER_BYTES: usize = 4096 + 256;
        static ARRAYS: AtomicUsize = AtomicUsize::new(0);
        let offset = ARRAYS.fetch_add(1, Ordering::Relaxed) % 16 * STAGGER_BYTES;
        let bytes = offset + count.max(1) * size_of::<T>();
        let refused = |_| BackendError(format!("out of memory: {bytes} more bytes were refused"));
        let mut pages = MmapMut::map_anon(bytes).map_err(refused)?;
        // A failure is ignored: huge pages affect only the speed.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self { first: NonNull::from(&mut pages[offset..]).cast(), count, _pages: pages })
    }

    /// All values. Use this only on memory that is never written through a [`View`].
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: `count` values were allocated.
        unsafe { std::slice::from_raw_parts(self.first.as_ptr(), self.count) }
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: `count` values were allocated, and `&mut self` excludes every view.
        unsafe { std::slice::from_raw_parts_mut(self.first.as_ptr(), self.count) }
    }

    /// A view of `points` groups of `N` values, beginning at the value `start`.
    #[inline(always)]
    pub fn view<const N: usize>(&self, start: usize, points: usize) -> View<'_, T, N> {
        self.strided(start, points, N)
    }

    /// The same for the first `N` of each group of `stride` values.
    #[inline(always)]
    pub fn strided<const N: usize>(
        &self,
        start: usize,
        points: usize,
        stride: usize,
    ) -> View<'_, T, N> {
        assert!(N <= stride && start + points * stride <= self.count);
        let first = self.first.as_ptr().wrapping_add(start);
        View { first, stride, columns: stride, points, memory: PhantomData }
    }

    /// A view of the memory as `count` values of a smaller type, such as the lanes of its rows.
    pub fn scalars<F: Pod>(&self, count: usize) -> View<'_, F, 1> {
        assert!(count * size_of::<F>() <= self.count * size_of::<T>());
        View {
            first: self.first.as_ptr().cast(),
            stride: 1,
            columns: 1,
            points: count,
            memory: PhantomData,
        }
    }

    /// The address of the first value, for gathers that have checked their indices.
    #[inline(always)]
    pub fn as_ptr(&self) -> *const T {
        self.first.as_ptr()
    }
}

/// A range of a [`Memory`], seen as `N` values at each of several points.
#[derive(Clone, Copy)]
pub struct View<'a, T, const N: usize> {
    first: *mut T,
    stride: usize,
    /// How many of each point's values lie at or after the view's first.
    columns: usize,
    points: usize,
    memory: PhantomData<&'a Memory<T>>,
}

impl<'a, T: Pod, const N: usize> View<'a, T, N> {
    #[inline(always)]
    pub fn points(self) -> usize {
        self.points
    }

    /// `K` values of each point, after the `skipped` ones.
    #[inline(always)]
    pub fn columns<const K: usize>(self, skipped: usize) -> View<'a, T, K> {
        let Self { first, stride, columns, points, memory } = self;
        assert!(skipped + K <= columns);
        View {
            first: first.wrapping_add(skipped),
            stride,
            columns: columns - skipped,
            points,
            memory,
        }
    }

    #[inline(always)]
    pub fn get(self, point: usize) -> [T; N] {
        assert!(point < self.points);
        // SAFETY: `point` was just checked.
        unsafe { self.get_unchecked(point) }
    }

    /// # Safety
    /// `point` is below [`View::points`].
    #[inline(always)]
    pub unsafe fn get_unchecked(self, point: usize) -> [T; N] {
        // SAFETY: `Memory::view` checked the range, and no other thread writes that range.
        unsafe { self.first.add(point * self.stride).cast::<[T; N]>().read() }
    }

    #[inline(always)]
    pub fn set(self, point: usize, values: [T; N]) {
        assert!(point < self.points);
        // SAFETY: `Memory::view` checked the range, and no other thread touches that range.
        unsafe { self.first.add(point * self.stride).cast::<[T; N]>().write(values) }
    }
}

/// A field, stored as SIMD vectors (rows). A field of matrices packs f32 or bf16 values into them.
pub struct StoredField<Packed> {
    pub size: FieldSize,
    pub memory: Memory<Packed>,
    /// For each kind: the row at which its blocks start, and the number of points in an element.
    pub kinds: Vec<(usize, usize)>,
    /// If every face of every element has the same number of points, that number.
    pub points_per_face: Option<usize>,
}

impl<Packed: Pod> StoredField<Packed> {
    pub fn zeros(layout: &Layout, size: FieldSize) -> Result<Self> {
        let of_kind = |kind| (layout.start(&size, kind) / layout.lanes(), size.points[kind]);
        let bytes = layout.scalars(&size) * size.scalar_bytes(size_of::<Packed>() / layout.lanes());
        let faces = &layout.domain().faces;
        let per_face = size.points[0] / faces[0];
        let is_uniform = size.points.iter().zip(faces).all(|(&n, faces)| n == per_face * faces);
        Ok(Self {
            points_per_face: is_uniform.then_some(per_face),
            memory: Memory::zeros(bytes.div_ceil(size_of::<Packed>()))?,
            kinds: (0..layout.kinds()).map(of_kind).collect(),
            size,
        })
    }
}
