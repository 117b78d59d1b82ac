//! Work shared among threads, in order.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, ErrorKind, Result};

/// Locks a mutex. A panic in another thread is passed on by rayon, so poison tells nothing new.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn unlock<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `job` on `0..count`, one at a time on each thread, starting them in order.
///
/// No job starts after one has failed. The error is that of the earliest job, so that it does not
/// depend on the number of threads.
pub(super) fn for_each(count: usize, job: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let failure: Mutex<Option<(usize, Error)>> = Mutex::new(None);
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                return;
            }
            if let Err(error) = job(index) {
                next.store(count, Ordering::Relaxed);
                let mut failure = lock(&failure);
                if failure.as_ref().is_none_or(|(earliest, _)| index < *earliest) {
                    *failure = Some((index, error));
                }
            }
        }
    };
    rayon::scope(|scope| {
        for _ in 0..rayon::current_num_threads().min(count) {
            scope.spawn(|_| work());
        }
    });
    unlock(failure).map_or(Ok(()), |(_, error)| Err(error))
}

/// Hands all that `produce` emits to `consume`, in order. With several threads, it works one item
/// ahead and no more, since an item may hold a whole series.
pub(crate) fn piped<T: Send>(
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    /// As for the main thread, since readers recurse on nested columns.
    const STACK: usize = 8 << 20;
    if rayon::current_num_threads() == 1 {
        return produce(&mut consume);
    }
    // Not a thread of the pool, which could not help `consume` while it waits.
    std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(0);
        let stopped = |_| Error::new(ErrorKind::Interrupted, "interrupted");
        let producer = std::thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, move || produce(&mut |item| sender.send(item).map_err(stopped)))
            .map_err(|cause| Error::io("cannot start threads", cause))?;
        let consumed = receiver.into_iter().try_for_each(consume);
        consumed.and(producer.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_keeps_the_order_and_stops_at_an_error_at_either_end() {
        let fail = |at: usize, item: usize, end: &str| match item == at {
            true => Err(Error::data(end)),
            false => Ok(()),
        };
        for threads in [1, 2] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            for (source, sink, count, error) in
                [(99, 99, 50, None), (20, 99, 20, Some("source")), (99, 10, 10, Some("sink"))]
            {
                let mut seen = Vec::new();
                let outcome = pool.install(|| {
                    piped(
                        |emit| {
                            (0..50)
                                .try_for_each(|i| fail(source, i, "source").and_then(|()| emit(i)))
                        },
                        |i| fail(sink, i, "sink").map(|()| seen.push(i)),
                    )
                });
                assert_eq!(outcome.err().map(|error| error.to_string()).as_deref(), error);
                assert_eq!(seen, (0..count).collect::<Vec<_>>());
            }
        }
    }
}
