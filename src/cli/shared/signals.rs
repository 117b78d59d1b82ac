//! Ctrl-C, `kill` and a hang-up. They remove the temporary files, and end the process.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::files;

static WAITS: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

/// From now on the first signal only sets [`is_stopped`], so that work can be saved.
pub(crate) fn stop_gently() {
    WAITS.store(true, SeqCst);
}

pub(crate) fn is_stopped() -> bool {
    IS_STOPPED.load(SeqCst)
}

fn stop(status: i32) {
    if !WAITS.load(SeqCst) || IS_STOPPED.swap(true, SeqCst) {
        files::remove_scratch_and_exit(status);
    }
}

pub(crate) fn watch_signals() -> std::io::Result<()> {
    ctrlc::set_handler(|| stop(130)).map_err(std::io::Error::other)?;
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGTERM, SIGXFSZ};
        // Once it is caught, a limit on file size is a failed write like any other.
        let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGXFSZ])?;
        // `nohup` has told us to ignore a hang-up, and a handler would undo that.
        if !is_ignored(SIGHUP) {
            signals.add_signal(SIGHUP)?;
        }
        std::thread::Builder::new().spawn(move || {
            signals
                .forever()
                .filter(|&signal| signal != SIGXFSZ)
                .for_each(|signal| stop(128 + signal));
        })?;
    }
    Ok(())
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
