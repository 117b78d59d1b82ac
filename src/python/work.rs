//! Runs the library on threads of its own, while Python's thread watches for Ctrl-C.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::table::check_threads;
use crate::table::parallel::lock;
use crate::{Error, Result};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Interrupted work that takes longer than this to stop is left to end in the background.
const STOPPING_TIME: Duration = Duration::from_millis(500);

const MOST_IDLE_POOLS: usize = 8;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// Pools are kept between calls for their threads' FFT plans, each with the id of its process.
/// rayon's global pool would hang in a forked child, which has none of its threads.
static IDLE_POOLS: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// Runs `work` without the GIL. The flag that it is given is set on Ctrl-C.
pub(super) fn run<T: Send + 'static>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(Arc<AtomicBool>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let pool = take_pool(py, threads.unwrap_or(*CORES))?;
    let cancel = Arc::new(AtomicBool::new(false));
    let (sender, receiver) = mpsc::channel();
    let flag = cancel.clone();
    pool.spawn(move || {
        // Nobody listens after an interruption.
        let _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(flag))));
    });
    let receiver = Mutex::new(receiver);
    let wait = |time| py.detach(|| lock(&receiver).recv_timeout(time).ok());
    loop {
        if let Some(outcome) = wait(SIGNAL_INTERVAL) {
            keep_pool(py, pool);
            return Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        if let Err(signal) = py.check_signals() {
            cancel.store(true, Ordering::Relaxed);
            wait(STOPPING_TIME);
            return Err(signal);
        }
    }
}

/// Asks for the GIL, so that no other thread forks while the list is locked.
fn take_pool(_gil: Python<'_>, threads: usize) -> Result<ThreadPool> {
    check_threads(threads)?;
    let mut idle = lock(&IDLE_POOLS);
    if idle.first().is_some_and(|(process, _)| *process != std::process::id()) {
        // Dropping a pool would signal threads that stayed behind in the parent.
        idle.drain(..).for_each(std::mem::forget);
    }
    match idle.iter().rposition(|(_, pool)| pool.current_num_threads() == threads) {
        Some(place) => Ok(idle.remove(place).1),
        None => ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("periodik-{index}"))
            .build()
            .map_err(|cause| Error::io("cannot start threads", cause)),
    }
}

fn keep_pool(_gil: Python<'_>, pool: ThreadPool) {
    let mut idle = lock(&IDLE_POOLS);
    if idle.len() == MOST_IDLE_POOLS {
        idle.remove(0);
    }
    idle.push((std::process::id(), pool));
}
