//! A file that is written beside its target, and takes its place only once it is whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::scratch::Scratch;

/// Linux gives up on a chain of links after as many.
const MOST_LINKS: usize = 40;

/// Dropped without [`Staged::commit`], it leaves an earlier file as it was.
pub(crate) struct Staged {
    file: File,
    scratch: Scratch,
    target: PathBuf,
}

impl Staged {
    /// Starts to replace the plain file that `path` leads to, which need not exist.
    pub(crate) fn replacing(path: &Path) -> io::Result<Self> {
        Self::beside(Self::target(path)?)
    }

    /// The same by way of `PATH.tmp`, for a run that has the lock: killed runs leave one file at most.
    pub(crate) fn replacing_locked(path: &Path) -> io::Result<Self> {
        let target = Self::target(path)?;
        let mut name = target.clone().into_os_string();
        name.push(".tmp");
        Ok(Self::new(Scratch::at(name.as_ref())?, target))
    }

    /// The plain file that `path` leads to.
    pub(super) fn target(path: &Path) -> io::Result<PathBuf> {
        match Target::of(path)? {
            Target::Path(target) if !is_device(path) && !path.is_dir() => Ok(target),
            _ => Err(io::Error::other("it is not a plain file")),
        }
    }

    pub(super) fn beside(target: PathBuf) -> io::Result<Self> {
        Ok(Self::new(Scratch::within(target.parent().unwrap_or(&target))?, target))
    }

    fn new((file, scratch): (File, Scratch), target: PathBuf) -> Self {
        if let Ok(earlier) = fs::metadata(&target) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(earlier.permissions());
        }
        Self { file, scratch, target }
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn commit(self) -> io::Result<()> {
        // A full disk may show only now, and must do so before the earlier file is replaced.
        self.file.sync_data()?;
        fs::rename(self.scratch.path(), &self.target)?;
        // The new name outlasts a power cut only once its folder is synced. Not every system can
        // do that, and the file is in place either way.
        let _ = self.target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}

/// Devices and pipes are written in place: a rename would put a plain file where they were.
pub(crate) fn is_device(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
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
