//! Temporary files, removed on success, on error and on Ctrl-C.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::table::parallel::lock;

static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Ends the process. The lock stays held, so that no thread can add a file meanwhile.
pub(crate) fn remove_scratch_and_exit(status: i32) -> ! {
    let live = lock(&LIVE);
    for path in live.iter() {
        let _ = fs::remove_file(path);
    }
    std::process::exit(status)
}

/// A named temporary file. It holds no handle, so there can be thousands.
pub(super) struct Scratch {
    path: PathBuf,
}

impl Scratch {
    /// A file in the system's temporary folder that only this user can read.
    pub(super) fn private() -> io::Result<(File, Self)> {
        Self::register(|builder| builder.tempfile())
    }

    /// A file in `folder` with the permissions that any new file gets there.
    pub(super) fn within(folder: &Path) -> io::Result<(File, Self)> {
        Self::register(|builder| builder.make_in(folder, |path| File::create_new(path)))
    }

    /// The same under a name of the caller's, which it takes over from a run that was killed.
    pub(super) fn at(path: &Path) -> io::Result<(File, Self)> {
        let _ = fs::remove_file(path);
        let (folder, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
        Self::register(|builder| {
            builder
                .clone()
                .prefix(name)
                .rand_bytes(0)
                .make_in(folder, |path| File::create_new(path))
        })
    }

    fn register(
        create: impl FnOnce(&tempfile::Builder) -> io::Result<tempfile::NamedTempFile>,
    ) -> io::Result<(File, Self)> {
        let mut live = lock(&LIVE);
        let (file, path) = create(tempfile::Builder::new().prefix(".periodik-"))?.keep()?;
        live.insert(path.clone());
        Ok((file, Self { path }))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // It is gone already if it was renamed into place.
        let _ = fs::remove_file(&self.path);
        lock(&LIVE).remove(&self.path);
    }
}
