//! A file that one piece is written to while the next is made.

use std::io;
use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

/// It has the file or the thread that does. After an error it has neither.
pub(super) struct Behind<F, E> {
    file: Option<F>,
    writer: Option<JoinHandle<Result<F, E>>>,
}

impl<F: Send + 'static, E: From<io::Error> + Send + 'static> Behind<F, E> {
    pub(super) fn new(file: F) -> Self {
        Self { file: Some(file), writer: None }
    }

    /// Waits for the last piece, and starts on this one. With one thread, it writes it at once.
    pub(super) fn start(
        &mut self,
        write: impl FnOnce(&mut F) -> Result<(), E> + Send + 'static,
    ) -> Result<(), E> {
        let mut file = self.take()?;
        let work = move || write(&mut file).map(|()| file);
        match rayon::current_num_threads() {
            1 => self.file = Some(work()?),
            _ => self.writer = Some(thread::Builder::new().spawn(work)?),
        }
        Ok(())
    }

    /// The file, once every piece is in it.
    pub(super) fn take(&mut self) -> Result<F, E> {
        match self.writer.take() {
            Some(writer) => writer.join().unwrap_or_else(|panic| resume_unwind(panic)),
            None => {
                Ok(self.file.take().ok_or_else(|| io::Error::other("an earlier write failed"))?)
            }
        }
    }
}

impl<F, E> Drop for Behind<F, E> {
    /// A file that is given up must be dropped before the process ends, since that removes it.
    fn drop(&mut self) {
        drop(self.writer.take().map(JoinHandle::join));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use rayon::ThreadPoolBuilder;

    use super::*;

    fn on_threads(count: usize, test: impl FnOnce() + Send) {
        ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(test);
    }

    #[test]
    fn pieces_come_in_order_and_no_error_is_lost() {
        for threads in [1, 2] {
            on_threads(threads, || {
                let mut file = Behind::new(Vec::new());
                for piece in 0..5 {
                    file.start(move |file| io::Write::write_all(file, &[piece])).unwrap();
                }
                assert_eq!(file.take().unwrap(), [0, 1, 2, 3, 4]);

                let mut full = Behind::new(());
                let started = full.start(|()| Err(io::Error::other("no room")));
                assert_eq!(started.and_then(|()| full.take()).unwrap_err().to_string(), "no room");
                assert!(full.take().is_err());
            });
        }
    }

    #[test]
    fn a_file_that_is_given_up_is_dropped() {
        on_threads(2, || {
            let file = Arc::new(());
            let mut behind = Behind::<_, io::Error>::new(file.clone());
            let slowly = |_: &mut _| {
                thread::sleep(Duration::from_millis(20));
                Ok(())
            };
            behind.start(slowly).unwrap();
            drop(behind);
            assert_eq!(Arc::strong_count(&file), 1);
        });
    }
}
