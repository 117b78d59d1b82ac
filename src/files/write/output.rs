//! Where bytes go: standard output, or a file that is replaced only once it is whole.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use flate2::write::GzEncoder;

use crate::files::paths::reserve_for_output;
use crate::files::staged::{Staged, Target, is_device};
use crate::files::words::{printable_json, reason};
use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;

static CLOSED: AtomicBool = AtomicBool::new(false);

/// Whether a write failed because the reader of the output has gone.
pub(crate) fn stdout_closed() -> bool {
    CLOSED.load(Relaxed)
}

/// Whether a failure is only that whoever was reading, such as `head`, has all that it wanted.
pub(crate) fn is_closed_pipe(error: &Error) -> bool {
    stdout_closed() && error.kind() != crate::ErrorKind::Model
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
    sink: BufWriter<Sink>,
    staged: Option<Staged>,
    is_terminal: bool,
}

impl Output {
    /// Starts a file, or standard output if `path` is none or `-`. A name that ends in `.gz` or
    /// `.zst` is compressed.
    pub(crate) fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            let name = "standard output";
            return Self::stream(name, io::stdout()).map_err(|cause| failure(name, cause));
        };
        let name = path.display().to_string();
        Self::file(&name, path).map_err(|cause| failure(&name, cause))
    }

    /// Fails if the file could not be started, and leaves nothing behind. From now on, that file
    /// is refused as an input.
    pub(crate) fn check(path: Option<&Path>) -> Result<()> {
        let path = path.filter(|path| *path != Path::new("-"));
        // The shell's `>> input.csv` spoils an input too.
        reserve_for_output(path.unwrap_or(Path::new("/dev/stdout")));
        match path {
            // Opening a named pipe just to close it would end its reader.
            Some(path) if !is_device(path) => Self::create(Some(path)).map(drop),
            _ => Ok(()),
        }
    }

    fn over(name: &str, to: impl Write + Send + 'static) -> io::Result<Self> {
        let to: Box<dyn Write + Send> = Box::new(to);
        let ending = Path::new(name).extension().unwrap_or_default().to_ascii_lowercase();
        let sink = match ending.to_str() {
            Some("gz" | "gzip") => Sink::Gzip(Box::new(GzEncoder::new(to, Default::default()))),
            Some("zst" | "zstd") => {
                let mut encoder = zstd::Encoder::new(to, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Sink::Zstd(encoder)
            }
            Some("xz" | "bz2" | "lz4" | "zip" | "7z") => {
                return Err(io::Error::other("only .gz and .zst files can be compressed"));
            }
            _ => Sink::Plain(to),
        };
        let sink = BufWriter::with_capacity(BUFFER_BYTES, sink);
        Ok(Self { name: name.to_owned(), sink, staged: None, is_terminal: false })
    }

    fn stream(name: &str, to: impl Write + IsTerminal + Send + 'static) -> io::Result<Self> {
        let is_terminal = to.is_terminal();
        Ok(Self { is_terminal, ..Self::over(name, to)? })
    }

    fn file(name: &str, path: &Path) -> io::Result<Self> {
        if path.is_dir() || name.ends_with(std::path::is_separator) {
            return Err(io::Error::other("it is a folder"));
        }
        // Through a symbolic link, it is the file behind it that is replaced.
        let target = match Target::of(path)? {
            Target::Descriptor(1) => return Self::stream(name, io::stdout()),
            Target::Descriptor(2) => return Self::stream(name, io::stderr()),
            Target::Path(target) if !is_device(path) => target,
            _ => return Self::stream(name, File::options().append(true).open(path)?),
        };
        let staged = Staged::beside(target)?;
        let output = Self::over(name, staged.file().try_clone()?)?;
        Ok(Self { staged: Some(staged), ..output })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Writes JSON, with escapes for whatever a terminal would obey.
    pub(crate) fn write_json(&mut self, json: &str) -> Result<()> {
        let shown = self.is_terminal.then(|| printable_json(json));
        let json = shown.as_deref().unwrap_or(json);
        self.write_all(json.as_bytes()).map_err(|cause| failure(&self.name, cause))
    }

    /// Flushes, and puts a file in its place.
    pub(crate) fn commit(self) -> Result<()> {
        let Self { name, sink, staged, .. } = self;
        let sink = sink.into_inner().map_err(io::IntoInnerError::into_error);
        let finished = sink.and_then(Sink::finish).inspect_err(note_closed_pipe);
        finished.and_then(|()| staged.map_or(Ok(()), Staged::commit)).map_err(|e| failure(&name, e))
    }
}

enum Sink {
    Plain(Box<dyn Write + Send>),
    Gzip(Box<GzEncoder<Box<dyn Write + Send>>>),
    Zstd(zstd::Encoder<'static, Box<dyn Write + Send>>),
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(to) => to,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(mut to) => to.flush(),
            Self::Gzip(encoder) => encoder.finish()?.flush(),
            Self::Zstd(encoder) => encoder.finish()?.flush(),
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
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
    use std::fs;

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

        fs::remove_file(&file).unwrap();
        write_bytes(Some(&link), b"anew").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "anew");

        let circle = folder.path().join("circle");
        symlink("circle", &circle).unwrap();
        assert!(write_bytes(Some(&circle), b"").unwrap_err().to_string().contains("in a circle"));
    }
}
