//! What a path leads to, and the rule that no output is one of the inputs.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use crate::table::parallel::lock;
use crate::{Error, Result};

/// Linux gives up on a chain of links after as many.
const MOST_LINKS: usize = 40;

/// The files that this process is going to write. They are kept here, and checked wherever an
/// input is opened, so that no command can forget to compare the two.
static OUTPUTS: Mutex<Vec<Identity>> = Mutex::new(Vec::new());

/// Equal for all the names of one file.
#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = PathBuf;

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

/// Where a path ends once its links are followed.
#[derive(PartialEq)]
pub(super) enum Target {
    /// One of this process's open files, by its number.
    Descriptor(u32),
    /// It need not exist.
    Path(PathBuf),
}

impl Target {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        let descriptors = Path::new("/dev/fd").canonicalize().ok();
        for _ in 0..MOST_LINKS {
            let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
            let Some((folder, name)) = folder.zip(path.file_name()) else {
                return Err(io::Error::other("its folder does not exist"));
            };
            if Some(&folder) == descriptors.as_ref()
                && let Ok(number) = name.to_string_lossy().parse()
            {
                return Ok(Self::Descriptor(number));
            }
            match fs::read_link(&path) {
                Ok(link) => path = folder.join(link),
                Err(_) => return Ok(Self::Path(folder.join(name))),
            }
        }
        Err(io::Error::other("its symbolic links go round in a circle"))
    }
}
