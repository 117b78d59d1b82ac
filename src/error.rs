//! The crate's one error type.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option makes no sense, or names something that is not there.
    Usage,
    /// The data cannot be read as it stands.
    Data,
    /// A file could not be opened, read or written.
    Io,
    /// A saved model is damaged, newer than this release, or does not fit the data.
    Model,
    /// The caller asked for the work to stop.
    Interrupted,
}

/// A failure, with one sentence that names its cause.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// A failed `task`, such as "cannot open sales.csv".
    pub(crate) fn io(task: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("{task}: {cause}"))
    }

    /// Puts the task or place in front of the cause.
    pub(crate) fn context(self, task: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{task}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<arrow::error::ArrowError> for Error {
    fn from(cause: arrow::error::ArrowError) -> Self {
        Self::data(shortened(&cause.to_string()))
    }
}

/// Runs the work of one series, whose panic is then no other series' loss.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::data("a bug in periodik stopped this series")))
}

/// The start of a library's message, which may go on to list every field of a nested type.
pub(crate) fn shortened(message: &str) -> String {
    const MOST_CHARS: usize = 200;
    match message.char_indices().nth(MOST_CHARS) {
        Some((end, _)) => format!("{}…", &message[..end]),
        None => message.to_owned(),
    }
}
