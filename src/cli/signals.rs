//! The signals that ask a run to stop.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};
use signal_hook::flag;

/// Blocks SIGUSR1 in this thread and in all that it starts, so call it before there are any.
///
/// A handler would not do: LLVM, in an OpenCL driver, replaces it with one that drops the signal.
pub fn reserve() {
    // SAFETY: the set is initialised, and the old mask may be null.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &reserved(), std::ptr::null_mut()) };
}

/// A flag that SIGINT, SIGTERM and SIGUSR1 set, in place of ending the process.
pub fn stop_flag() -> Arc<AtomicBool> {
    static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(listen);
    STOP.clone()
}

fn listen() -> Arc<AtomicBool> {
    let stop = Arc::new(AtomicBool::new(false));
    let allowed = "these signals may be handled";
    // Ctrl-C after a first signal ends the process at once. Schedulers repeat the other two.
    flag::register_conditional_default(SIGINT, stop.clone()).expect(allowed);
    for signal in [SIGINT, SIGTERM] {
        flag::register(signal, stop.clone()).expect(allowed);
    }
    let own = stop.clone();
    std::thread::spawn(move || {
        // SAFETY: both pointers are valid for the call.
        if unsafe { libc::sigwait(&reserved(), &mut 0) } == 0 {
            own.store(true, Ordering::Relaxed);
        }
    });
    stop
}

fn reserved() -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), SIGUSR1);
        set.assume_init()
    }
}
