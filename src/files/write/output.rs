//! Where bytes go: standard output, or a file that is replaced only once it is whole.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::files::scratch::Scratch;
use crate::files::words::reason;
use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;

static CLOSED: AtomicBool = AtomicBool::new(false);

/// Whether a write failed because the reader of the output has gone.
pub(crate) fn stdout_closed() -> bool {
    CLOSED.load(Relaxed)
}

/// Writes `bytes` to the file, or to standard output if there is none.
pub(crate) fn write_bytes(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    let mut output = Output::create(path)?;
    output.write_all(bytes).map_err(|cause| failure(&output.name, cause))?;
    output.commit()
}

/// A destination. Dropped without [`Output::commit`], it leaves an earlier file as it was.
pub(crate) struct Output {
    name: String,
    sink: BufWriter<Box<dyn Write + Send>>,
    staged: Option<Staged>,
    is_terminal: bool,
}

struct Staged {
    file: File,
    scratch: Scratch,
    target: PathBuf,
}

impl Output {
    /// Starts a file, or standard output if `path` is none or `-`.
    pub(crate) fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            let is_terminal = io::stdout().is_terminal();
            return Ok(Self { is_terminal, ..Self::over("standard output", io::stdout()) });
        };
        let name = path.display().to_string();
        Self::file(&name, path).map_err(|cause| failure(&name, cause))
    }

    /// Fails if the file could not be started, and leaves nothing behind.
    pub(crate) fn check(path: Option<&Path>) -> Result<()> {
        match path {
            // Opening a named pipe just to close it would end its reader.
            Some(path) if !is_stream(path) => Self::create(Some(path)).map(drop),
            _ => Ok(()),
        }
    }

    fn over(name: &str, sink: impl Write + Send + 'static) -> Self {
        let sink: Box<dyn Write + Send> = Box::new(sink);
        let sink = BufWriter::with_capacity(BUFFER_BYTES, sink);
        Self { name: name.to_owned(), sink, staged: None, is_terminal: false }
    }

    fn file(name: &str, path: &Path) -> io::Result<Self> {
        if is_stream(path) {
            let stream = File::options().append(true).open(path)?;
            return Ok(Self { is_terminal: stream.is_terminal(), ..Self::over(name, stream) });
        }
        if path.is_dir() || name.ends_with(std::path::is_separator) {
            return Err(io::Error::other("it is a folder"));
        }
        // Through a symbolic link, it is the file behind it that is replaced.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| io::Error::other("its folder does not exist"))?;
        let (file, scratch) = Scratch::within(folder)?;
        if let Ok(earlier) = fs::metadata(&target) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(earlier.permissions());
        }
        let output = Self::over(name, file.try_clone()?);
        Ok(Self { staged: Some(Staged { file, scratch, target }), ..output })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Flushes, and puts a file in its place.
    pub(crate) fn commit(mut self) -> Result<()> {
        self.flush().map_err(|cause| failure(&self.name, cause))?;
        let Some(Staged { file, scratch, target }) = self.staged else {
            return Ok(());
        };
        // A full disk may show only now, and must do so before the earlier file is replaced.
        file.sync_data()
            .and_then(|()| fs::rename(scratch.path(), target))
            .map_err(|cause| failure(&self.name, cause))
    }
}

/// Devices and pipes are written in place: a rename would put a plain file where they were.
fn is_stream(path: &Path) -> bool {
    path == Path::new("/dev/stdout")
        || path.starts_with("/dev/fd")
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub(super) fn failure(name: &str, cause: impl Display) -> Error {
    Error::io(format_args!("cannot write {name}"), reason(&cause))
}

fn note_closed_pipe(cause: &io::Error) {
    if cause.kind() == io::ErrorKind::BrokenPipe {
        CLOSED.store(true, Relaxed);
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes).inspect_err(note_closed_pipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().inspect_err(note_closed_pipe)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_file_stays_whole_until_the_commit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.csv");
        fs::write(&path, "earlier").unwrap();

        let mut abandoned = Output::create(Some(&path)).unwrap();
        abandoned.write_all(&vec![b'x'; 3 * BUFFER_BYTES]).unwrap();
        drop(abandoned);
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");

        write_bytes(Some(&path), b"later").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "later");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "earlier").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();

        write_bytes(Some(&link), b"later").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "later");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
