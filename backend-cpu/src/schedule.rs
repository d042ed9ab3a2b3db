//! Shares a queue of launches among threads.
//!
//! A launch on a small mesh lasts microseconds, less than it takes to wake a thread. So the threads
//! are woken once for a whole queue, and wait for each other by spinning. Each keeps to its own
//! blocks, which stay in its cache, and then helps with the others'. Nobody waits for a thread that
//! holds no work, so a busy machine slows a run down but does not stall it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The pieces into which each thread's blocks are cut, for others to help with.
const PIECES: usize = 8;

/// How often a waiting thread spins before it offers its core to others.
const SPINS: usize = 200;

/// A counter on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicUsize);

/// One thread's turn at a launch.
#[derive(Clone, Copy)]
pub struct Piece {
    index: usize,
    count: usize,
}

impl Piece {
    /// Its share of `count` things.
    pub fn of(self, count: usize) -> Range<usize> {
        self.index * count / self.count..(self.index + 1) * count / self.count
    }

    /// For work that is cut into one piece a thread: whose it is, unless this piece is empty.
    pub fn leads(self) -> Option<usize> {
        self.index.is_multiple_of(PIECES).then_some(self.index / PIECES)
    }
}

/// The progress of all threads through one queue.
pub struct Schedule {
    launches: usize,
    /// For each thread, how many of its pieces have been taken, over all launches.
    taken: Vec<Counter>,
    finished: Counter,
    abandoned: AtomicBool,
}

impl Schedule {
    pub fn new(launches: usize, threads: usize) -> Self {
        let taken = (0..threads).map(|_| Counter::default()).collect();
        Self { launches, taken, finished: Counter::default(), abandoned: false.into() }
    }

    /// Works as `thread` until the queue is done. Over all threads, `run` is called once for each
    /// launch and piece, and for a launch only after all calls for the one before have returned.
    pub fn work(&self, thread: usize, run: impl Fn(usize, Piece)) {
        let _guard = AbandonOnPanic(&self.abandoned);
        let threads = self.taken.len();
        let pieces = threads * PIECES;
        for launch in 0..self.launches {
            let all_done = || self.finished.0.load(Ordering::Acquire) >= (launch + 1) * pieces;
            for owner in (thread..threads).chain(0..thread) {
                let mut done = 0;
                while let Some(turn) = self.take(owner, launch) {
                    // Every other launch runs backwards, to start on what is still in the cache.
                    let piece =
                        owner * PIECES + if launch % 2 == 0 { turn } else { PIECES - 1 - turn };
                    run(launch, Piece { index: piece, count: pieces });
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

    /// Takes the next of an owner's pieces of `launch`, if any is left.
    fn take(&self, owner: usize, launch: usize) -> Option<usize> {
        let next = |taken: usize| (taken < (launch + 1) * PIECES).then_some(taken + 1);
        let taken = self.taken[owner].0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next);
        taken.ok().map(|taken| taken % PIECES)
    }
}

/// Releases the other threads, which would wait for ever for a piece that panicked.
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
        let run = |launch: usize, piece: Piece| {
            assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) >= launch));
            for count in &counts[piece.of(counts.len())] {
                assert_eq!(count.fetch_add(1, Ordering::Relaxed), launch);
            }
        };
        // The fifth thread never comes.
        std::thread::scope(|scope| {
            for (thread, schedule) in [&schedule; 4].into_iter().enumerate() {
                scope.spawn(move || schedule.work(thread, run));
            }
        });
        assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) == 300));
    }
}
