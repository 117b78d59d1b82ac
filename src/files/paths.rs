//! What a path leads to, and the rule that no output is one of the inputs.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use super::staged::Target;
use crate::table::parallel::lock;
use crate::{Error, Result};

/// The files that this process is going to write. They are kept here, and checked wherever an
/// input is opened, so that no command can forget to compare the two.
static OUTPUTS: Mutex<Vec<Identity>> = Mutex::new(Vec::new());

/// Equal for all the names of one file.
#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = std::path::PathBuf;

/// None unless the path leads to a plain file.
fn identity(path: &Path) -> Option<Identity> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        Some((metadata.dev(), metadata.ino()))
    }
    #[cfg(not(unix))]
    metadata.is_file().then(|| path.canonicalize().ok())?
}

/// Keeps the file that is now at `path` from being opened as an input.
pub(super) fn reserve_for_output(path: &Path) {
    lock(&OUTPUTS).extend(identity(path));
}

pub(super) fn check_not_output(path: &Path, name: &str) -> Result<()> {
    match identity(path).is_some_and(|input| lock(&OUTPUTS).contains(&input)) {
        true => Err(Error::usage(format!(
            "writing would replace the input {name}; write to another file, outside the inputs"
        ))),
        false => Ok(()),
    }
}

/// Whether two paths lead to one file, or will once it is written.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    match (identity(a), identity(b)) {
        (Some(a), Some(b)) => a == b,
        _ => matches!((Target::of(a), Target::of(b)), (Ok(a), Ok(b)) if a == b),
    }
}
