//! Shares a queue of launches among threads, with work stealing.
//!
//! A launch on a small mesh lasts microseconds, less than it takes to wake a thread. So the threads
//! are woken once for a whole queue, and spin between launches. Each thread first runs its own
//! blocks, which stay in its cache, and then steals from other threads. A launch waits for its
//! chunks, not for every thread, so a descheduled thread delays it only if it has taken a chunk.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The number of chunks per thread in each launch. A chunk is the unit of work stealing.
const CHUNKS: usize = 8;

/// How many times a waiting thread spins before it yields its core.
const SPINS: usize = 200;

/// A counter that is padded against false sharing.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicUsize);

/// One of `count` equal parts of a launch.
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
    launches: usize,
    /// For each thread, how many of its chunks have been taken, summed over all launches.
    taken: Vec<Counter>,
    /// How many chunks are finished, summed over all threads and launches.
    finished: Counter,
    abandoned: AtomicBool,
}

impl Schedule {
    pub fn new(launches: usize, threads: usize) -> Self {
        let taken = (0..threads).map(|_| Counter::default()).collect();
        Self { launches, taken, finished: Counter::default(), abandoned: false.into() }
    }

    /// Runs the share of `thread` until the queue is done. `run` is called once per launch and
    /// chunk, by any thread, and only after all calls for the previous launch have returned.
    pub fn work(&self, thread: usize, run: impl Fn(usize, Chunk)) {
        let _guard = AbandonOnPanic(&self.abandoned);
        let threads = self.taken.len();
        let chunks = threads * CHUNKS;
        for launch in 0..self.launches {
            let all_done = || self.finished.0.load(Ordering::Acquire) >= (launch + 1) * chunks;
            for owner in (thread..threads).chain(0..thread) {
                let mut done = 0;
                while let Some(next) = self.take(owner, launch) {
                    // Every other launch runs backwards, to start on what is still in the cache.
                    let in_share = if launch % 2 == 0 { next } else { CHUNKS - 1 - next };
                    run(launch, Chunk { index: owner * CHUNKS + in_share, count: chunks });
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

    /// Takes the next of the `owner` thread's chunks of `launch`, if any is left.
    fn take(&self, owner: usize, launch: usize) -> Option<usize> {
        let next = |taken: usize| (taken < (launch + 1) * CHUNKS).then_some(taken + 1);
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
    fn every_block_runs_once_and_launches_keep_their_order() {
        let counts: Vec<_> = (0..37).map(|_| AtomicUsize::new(0)).collect();
        let schedule = Schedule::new(300, 5);
        let run = |launch: usize, chunk: Chunk| {
            assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) >= launch));
            for count in &counts[chunk.of(counts.len())] {
                assert_eq!(count.fetch_add(1, Ordering::Relaxed), launch);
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
