//! Releases the GIL, in a way that is safe at the interpreter's exit.
//!
//! Python ends a daemon thread that asks for the GIL during its exit by `pthread_exit`. Unwinding
//! through this module then crashes, where that is linked with another unwinder than the C library's.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use std::time::Duration;

use pyo3::prelude::*;

/// The thread that is ending the interpreter.
static EXITING: OnceLock<ThreadId> = OnceLock::new();

/// The number of threads that are waiting for the GIL.
static RETURNING: AtomicUsize = AtomicUsize::new(0);

/// The most milliseconds that the exit waits for them. A fork may have copied the count without its threads.
const PATIENCE: usize = 2000;

/// Does `work` without the GIL. Once the exit has begun, other threads never return from it.
pub fn detach<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> T {
    let result = py.detach(|| {
        let result = work();
        RETURNING.fetch_add(1, SeqCst);
        if EXITING.get().is_some_and(|&exiting| exiting != thread::current().id()) {
            RETURNING.fetch_sub(1, SeqCst);
            loop {
                thread::park();
            }
        }
        result
    });
    RETURNING.fetch_sub(1, SeqCst);
    result
}

/// Lets the threads that wait for the GIL have it, and keeps all later ones away.
#[pyfunction]
pub fn begin_exit(py: Python) {
    EXITING.get_or_init(|| thread::current().id());
    py.detach(|| {
        for _ in (0..PATIENCE).take_while(|_| RETURNING.load(SeqCst) > 0) {
            thread::sleep(Duration::from_millis(1));
        }
    });
}
