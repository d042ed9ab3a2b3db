//! The signals that ask a run to stop.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};
use signal_hook::flag;

/// Blocks SIGUSR1 in this thread and in the threads that it starts, so call it before starting any.
/// One thread later waits for the signal.
///
/// A handler would not work: LLVM, in an OpenCL driver, installs one that drops the signal.
pub fn block_sigusr1() {
    // SAFETY: the set is initialised, and the old mask may be null.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &sigusr1_set(), std::ptr::null_mut()) };
}

/// A flag that SIGINT, SIGTERM and SIGUSR1 set, instead of ending the process.
pub fn stop_flag() -> Arc<AtomicBool> {
    static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(install_handlers);
    STOP.clone()
}

fn install_handlers() -> Arc<AtomicBool> {
    let stop = Arc::new(AtomicBool::new(false));
    let allowed = "these signals may be handled";
    // Ctrl-C after a first signal ends the process at once. A repeated SIGTERM or SIGUSR1 does not,
    // as schedulers send those more than once.
    flag::register_conditional_default(SIGINT, stop.clone()).expect(allowed);
    flag::register(SIGINT, stop.clone()).expect(allowed);
    flag::register(SIGTERM, stop.clone()).expect(allowed);
    let stop_on_sigusr1 = stop.clone();
    std::thread::spawn(move || {
        // SAFETY: both pointers are valid for the call.
        if unsafe { libc::sigwait(&sigusr1_set(), &mut 0) } == 0 {
            stop_on_sigusr1.store(true, Ordering::Relaxed);
        }
    });
    stop
}

fn sigusr1_set() -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), SIGUSR1);
        set.assume_init()
    }
}
