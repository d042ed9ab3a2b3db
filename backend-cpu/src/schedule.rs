//! Shares a queue of phases, which are launches or tiled groups of launches, among threads.
//!
//! A phase on a small mesh lasts microseconds, less than it takes to wake a thread. So the threads
//! are woken once for a whole queue, and spin between phases. Each thread first runs its own
//! blocks, which stay in its cache, and then steals from other threads. A phase waits for its
//! chunks, not for every thread, so a descheduled thread delays it only if it has taken a chunk.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The number of chunks per thread in each phase. A chunk is the unit of work stealing.
const CHUNKS: usize = 8;

/// How many times a waiting thread spins before it yields its core.
const SPINS: usize = 200;

/// A counter that is padded against false sharing.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicUsize);

/// One of `count` equal parts of a phase.
#[derive(Clone, Copy)]
pub struct Chunk {
    index: usize,
    count: usize,
}

impl Chunk {
    /// The chunk's sub-range of `0..count`.
    pub fn of(self, count: usize) -> Range<usize> {
        self.index * count / self.count..(self.index + 1) * count / self.count
    }

    /// The owning thread, if this is its first chunk. Tiled work, which cannot be split below one
    /// share per thread, runs in that chunk.
    pub fn owner_if_first(self) -> Option<usize> {
        self.index.is_multiple_of(CHUNKS).then_some(self.index / CHUNKS)
    }
}

/// The progress of all threads through one queue.
pub struct Schedule {
    phases: usize,
    /// For each thread, how many of its chunks have been taken, summed over all phases.
    taken: Vec<Counter>,
    /// How many chunks are finished, summed over all threads and phases.
    finished: Counter,
    abandoned: AtomicBool,
}

impl Schedule {
    pub fn new(phases: usize, threads: usize) -> Self {
        let taken = (0..threads).map(|_| Counter::default()).collect();
        Self { phases, taken, finished: Counter::default(), abandoned: false.into() }
    }

    /// Runs the share of `thread` until the queue is done. `run` is called once per phase and
    /// chunk, by any thread, and only after all calls for the previous phase have returned.
    pub fn work(&self, thread: usize, run: impl Fn(usize, Chunk)) {
        let _guard = AbandonOnPanic(&self.abandoned);
        let threads = self.taken.len();
        let chunks = threads * CHUNKS;
        for phase in 0..self.phases {
            let all_done = || self.finished.0.load(Ordering::Acquire) >= (phase + 1) * chunks;
            for owner in (thread..threads).chain(0..thread) {
                let mut done = 0;
                while let Some(next) = self.take(owner, phase) {
                    // Every other phase runs backwards, to start on what is still in the cache.
                    let in_share = if phase % 2 == 0 { next } else { CHUNKS - 1 - next };
                    run(phase, Chunk { index: owner * CHUNKS + in_share, count: chunks });
                    done += 1;
                }
                if done > 0 {
                    self.finished.0.fetch_add(done, Ordering::Release);
                }
                if all_done() {
                    break;
                }
            }
            let mut spins = 0;
            while !all_done() {
                spins += 1;
                if spins < SPINS {
                    std::hint::spin_loop();
                } else if self.abandoned.load(Ordering::Relaxed) {
                    return;
                } else {
                    std::thread::yield_now();
                }
            }
        }
    }

    /// Takes the next of the `owner` thread's chunks of `phase`, if any is left.
    fn take(&self, owner: usize, phase: usize) -> Option<usize> {
        let next = |taken: usize| (taken < (phase + 1) * CHUNKS).then_some(taken + 1);
        let counter = &self.taken[owner].0;
        let taken = counter.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).ok()?;
        Some(taken % CHUNKS)
    }
}

/// Sets the flag on a panic, or the other threads would wait for ever for the unfinished chunk.
struct AbandonOnPanic<'a>(&'a AtomicBool);

impl Drop for AbandonOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.store(true, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_runs_once_and_phases_keep_their_order() {
        let counts: Vec<_> = (0..37).map(|_| AtomicUsize::new(0)).collect();
        let schedule = Schedule::new(300, 5);
        let run = |phase: usize, chunk: Chunk| {
            assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) >= phase));
            for count in &counts[chunk.of(counts.len())] {
                assert_eq!(count.fetch_add(1, Ordering::Relaxed), phase);
            }
        };
        // The fifth thread never starts, so the others must steal its share.
        std::thread::scope(|scope| {
            for (thread, schedule) in [&schedule; 4].into_iter().enumerate() {
                scope.spawn(move || schedule.work(thread, run));
            }
        });
        assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) == 300));
    }
}
