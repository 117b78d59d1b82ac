//! One run at a time for a file that is read and then replaced.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use super::Staged;

/// An advisory lock on a file, held until it is dropped or the process ends.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    /// Locks a file that will be replaced many times, by way of `PATH.lock`. Gives `None` if another
    /// run has it.
    pub(crate) fn beside(path: &Path) -> io::Result<Option<Self>> {
        let mut name = Staged::target(path)?.into_os_string();
        name.push(".lock");
        let file = File::options().append(true).create(true).open(name)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => Ok(locked.map(|()| Some(Self { _file: file }))?),
        }
    }

    /// Locks the plain file at `path`, if there is one. Calls `on_wait` if another run has it.
    #[cfg(unix)]
    pub(crate) fn on(path: &Path, on_wait: impl Fn()) -> io::Result<Option<Self>> {
        use std::os::unix::fs::MetadataExt;
        while path.is_file() {
            let file = File::open(path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    on_wait();
                    file.lock()?;
                }
                locked => locked?,
            }
            // The run that had it may have put a new file in its place.
            if file.metadata()?.ino() == path.metadata()?.ino() {
                return Ok(Some(Self { _file: file }));
            }
        }
        Ok(None)
    }

    /// Where a locked file cannot be replaced, a file beside it is locked.
    #[cfg(not(unix))]
    pub(crate) fn on(path: &Path, on_wait: impl Fn()) -> io::Result<Option<Self>> {
        if !path.is_file() {
            return Ok(None);
        }
        let file = File::create(path.with_extension("lock"))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            on_wait();
            file.lock()?;
        }
        Ok(Some(Self { _file: file }))
    }
}
