//! Numbered buckets of words: in memory up to a budget, and beyond it in a temporary file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use arrow::buffer::{MutableBuffer, ScalarBuffer};
use arrow::datatypes::ToByteSlice;

use crate::table::parallel::lock;
use crate::{Error, Result};

enum Segment {
    Held(Vec<u64>),
    Spilled { offset: u64, words: usize },
}

#[derive(Default)]
struct Index {
    segments: BTreeMap<u64, Vec<(u64, Segment)>>,
    held_bytes: usize,
}

pub(super) struct Buckets {
    budget: usize,
    index: Mutex<Index>,
    /// The file has no name, so the system removes it however the process ends.
    file: Mutex<Option<File>>,
}

impl Buckets {
    pub(super) fn new(budget: usize) -> Self {
        Self { budget, index: Mutex::default(), file: Mutex::default() }
    }

    /// Adds a segment to a bucket. Segments come back sorted by `rank`, and then as they were put.
    pub(super) fn put(&self, bucket: u64, rank: u64, words: &[u64]) -> Result<()> {
        let fits = {
            let mut index = lock(&self.index);
            let fits = index.held_bytes + size_of_val(words) <= self.budget;
            index.held_bytes += if fits { size_of_val(words) } else { 0 };
            fits
        };
        let segment = match fits {
            true => Segment::Held(words.to_vec()),
            false => self.spill(words).map_err(|cause| failure("write", &cause))?,
        };
        lock(&self.index).segments.entry(bucket).or_default().push((rank, segment));
        Ok(())
    }

    fn spill(&self, words: &[u64]) -> io::Result<Segment> {
        let mut slot = lock(&self.file);
        let file = match &mut *slot {
            Some(file) => file,
            empty => empty.insert(tempfile::tempfile()?),
        };
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(words.to_byte_slice())?;
        Ok(Segment::Spilled { offset, words: words.len() })
    }

    /// Empties a bucket, reading its segments one at a time.
    pub(super) fn take(&self, bucket: u64) -> impl Iterator<Item = Result<ScalarBuffer<u64>>> {
        let mut segments = lock(&self.index).segments.remove(&bucket).unwrap_or_default();
        segments.sort_by_key(|(rank, _)| *rank);
        segments.into_iter().map(|(_, segment)| match segment {
            Segment::Held(words) => Ok(words.into()),
            Segment::Spilled { offset, words } => {
                self.load(offset, words).map_err(|cause| failure("read", &cause))
            }
        })
    }

    fn load(&self, offset: u64, words: usize) -> io::Result<ScalarBuffer<u64>> {
        let mut buffer = MutableBuffer::from(vec![0_u64; words]);
        let mut slot = lock(&self.file);
        let file = slot.as_mut().ok_or(io::ErrorKind::NotFound)?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer.as_slice_mut())?;
        Ok(buffer.into())
    }
}

fn failure(verb: &str, cause: &io::Error) -> Error {
    let folder = tempfile::env::temp_dir();
    Error::io(
        format_args!("cannot {verb} a temporary file in {}", folder.display()),
        format_args!("{cause}; set TMPDIR to a folder with room, or raise --memory"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_come_back_in_order_from_memory_and_from_the_file() {
        let buckets = Buckets::new(24);
        buckets.put(7, 2, &[5, 6]).unwrap();
        assert!(lock(&buckets.file).is_none());
        buckets.put(7, 1, &[1, 2]).unwrap();
        buckets.put(3, 0, &[9]).unwrap();
        buckets.put(7, 1, &[3, 4]).unwrap();
        assert_eq!(lock(&buckets.file).as_ref().unwrap().metadata().unwrap().len(), 32);
        let all =
            |bucket| buckets.take(bucket).flat_map(|s| s.unwrap().to_vec()).collect::<Vec<_>>();
        assert_eq!(all(7), [1, 2, 3, 4, 5, 6]);
        assert_eq!(all(3), [9]);
        assert!(all(7).is_empty());
    }
}
