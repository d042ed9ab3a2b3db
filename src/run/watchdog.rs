//! A thread that interrupts a step which goes on for long after the run was asked to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use crate::job::Options;

/// How long a step may go on after a signal, and after the wall time. Most steps end within that.
const AFTER_SIGNAL: Duration = Duration::from_millis(500);
const AFTER_WALL_TIME: Duration = Duration::from_secs(3);

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The thread ends when this is dropped.
pub struct Watchdog {
    _alive: Sender<()>,
}

impl Watchdog {
    /// Starts the thread, which sets the flow's `interrupt`.
    pub fn start(options: &Options, interrupt: Arc<AtomicBool>) -> Self {
        let (stop, (sender, receiver)) = (options.stop.clone(), channel());
        let left = options.time_left();
        let mut deadline =
            left.and_then(|left| Instant::now().checked_add(left.saturating_add(AFTER_WALL_TIME)));
        std::thread::spawn(move || {
            while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let now = Instant::now();
                let after_signal = stop.load(Ordering::Relaxed).then_some(now + AFTER_SIGNAL);
                deadline = deadline.into_iter().chain(after_signal).min();
                interrupt
                    .store(deadline.is_some_and(|deadline| now >= deadline), Ordering::Relaxed);
            }
        });
        Self { _alive: sender }
    }
}
