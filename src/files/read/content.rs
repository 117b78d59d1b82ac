//! An input's bytes as a plain file that can be read in parallel, and again.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;

use super::find::{Input, extension};
use super::guard::damaged;
use super::{InputFormat, Opening};
use crate::files::scratch::Scratch;
use crate::files::words::reason;
use crate::{Error, ErrorKind, Result};

const BUFFER_BYTES: usize = 1 << 18;
const GZIP: &[u8] = b"\x1f\x8b";
pub(super) const ARROW_FILE: &[u8] = b"ARROW1";

/// Formats that users may well bring, by their first bytes, and what to do about each.
const FOREIGN: [(&[u8], &str); 8] = [
    (b"\xff\xfe\0\0", "it is UTF-32 text; save it as UTF-8"),
    (b"\xfd7zXZ", "it is compressed with xz; pipe it in through `xz -dc`, with - as the input"),
    (
        b"BZh91AY",
        "it is compressed with bzip2; pipe it in through `bzip2 -dc`, with - as the input",
    ),
    (b"SQLite format 3", "it is an SQLite database; export the table as CSV"),
    (b"\x89HDF", "it is an HDF5 file; export the table as Parquet or CSV"),
    (b"Obj\x01", "it is an Avro file; export the table as Parquet or CSV"),
    (b"FEA1", "it is in the first Feather format; write it again as Feather version 2"),
    (b"PARE\x15", "it is an encrypted Parquet file"),
];

/// Holds a path and no handle, since a lake may have more files than a process may keep open.
#[derive(Clone)]
pub(super) struct Content {
    path: PathBuf,
    len: u64,
    _scratch: Option<Arc<Scratch>>,
}

impl Content {
    /// Streams and compressed files are copied out to a temporary file; others stay where they are.
    pub(super) fn unpack(input: &Input) -> Result<Self> {
        let Some(path) = &input.path else {
            return Self::from_stream(io::stdin());
        };
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        let content = Self { path: path.clone(), len: metadata.len(), _scratch: None };
        let is_packed = |head: Vec<u8>| head.starts_with(GZIP) || is_zstd(&head);
        // A path such as /dev/stdin may share its position with every other handle on it.
        if !metadata.is_file() || path.starts_with("/dev/") || is_packed(content.head(4)?) {
            return Self::from_stream(file);
        }
        Ok(content)
    }

    fn from_stream(mut stream: impl Read) -> Result<Self> {
        let mut head = Vec::new();
        stream.by_ref().take(4).read_to_end(&mut head).map_err(failed)?;
        let whole = BufReader::with_capacity(BUFFER_BYTES, head.chain(stream));
        if head.starts_with(GZIP) {
            Self::copy_of(flate2::bufread::MultiGzDecoder::new(whole), damaged)
        } else if is_zstd(&head) {
            Self::copy_of(zstd::Decoder::with_buffer(whole).map_err(damaged)?, damaged)
        } else {
            Self::copy_of(whole, failed)
        }
    }

    fn copy_of(from: impl Read, unreadable: fn(io::Error) -> Error) -> Result<Self> {
        Self::rewrite(from, unreadable, |bytes, to| to.write_all(bytes))
    }

    /// Fills a temporary file with what `convert` makes of each stretch of `from`, and then of an
    /// empty one.
    pub(super) fn rewrite(
        from: impl Read,
        unreadable: fn(io::Error) -> Error,
        mut convert: impl FnMut(&[u8], &mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<Self> {
        let mut from = BufReader::with_capacity(BUFFER_BYTES, from);
        let mut fault = None;
        let copy = Self::written(|to| {
            while let Ok(bytes) = from.fill_buf().map_err(|cause| fault = Some(cause)) {
                convert(bytes, to)?;
                match bytes.len() {
                    0 => break,
                    taken => from.consume(taken),
                }
            }
            Ok(())
        });
        fault.map_or(copy, |cause| Err(unreadable(cause)))
    }

    /// A temporary file with what `fill` writes.
    pub(super) fn written(
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<Self> {
        let no_room = |cause: io::Error| {
            let folder = std::env::temp_dir();
            let task = format!("cannot make a working copy in {} (set TMPDIR)", folder.display());
            Error::io(task, reason(&cause))
        };
        let (file, scratch) = Scratch::private().map_err(no_room)?;
        let mut to = BufWriter::new(file);
        let len = fill(&mut to).and_then(|()| to.stream_position()).map_err(no_room)?;
        Ok(Self { path: scratch.path().to_owned(), len, _scratch: Some(Arc::new(scratch)) })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    /// A handle of its own, with its own position.
    pub(super) fn open(&self) -> Result<File> {
        File::open(&self.path).map_err(failed)
    }

    /// The first `count` bytes, or all if there are fewer.
    pub(super) fn head(&self, count: usize) -> Result<Vec<u8>> {
        self.bytes(0..self.len.min(count as u64))
    }

    pub(super) fn bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(range, &mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn append(&self, range: Range<u64>, to: &mut Vec<u8>) -> Result<()> {
        let (mut file, count) = (self.open()?, range.end - range.start);
        file.seek(SeekFrom::Start(range.start)).map_err(failed)?;
        to.reserve_exact(count as usize);
        let read = file.take(count).read_to_end(to).map_err(failed)?;
        if read as u64 == count { Ok(()) } else { Err(changed()) }
    }

    /// The format, unless it is one of text. The content decides, whatever the name says.
    pub(super) fn binary_format(&self, name: &str) -> Result<Option<InputFormat>> {
        let head = self.head(16)?;
        if let Some((_, advice)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(Error::data(*advice));
        }
        let is_text = |byte: &u8| *byte >= b' ' || byte.is_ascii_whitespace();
        Ok(match extension(name).as_deref() {
            // A column may be called PAR1, but is not followed by control characters.
            _ if head.starts_with(b"PAR1") && !head.iter().all(is_text) => {
                Some(InputFormat::Parquet)
            }
            _ if head.starts_with(b"ARROW1\0") || head.starts_with(&[0xff; 4]) => {
                Some(InputFormat::Arrow)
            }
            _ if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") => {
                Some(InputFormat::Excel)
            }
            Some("parquet" | "parq" | "pq") => Some(InputFormat::Parquet),
            Some("arrow" | "arrows" | "feather" | "ipc") => Some(InputFormat::Arrow),
            _ => None,
        })
    }

    /// The content as UTF-8: itself if it is that already, and else a decoded copy.
    pub(super) fn into_utf8(self, skipped: usize, opening: &mut Opening) -> Result<Self> {
        let head = self.head(4)?;
        let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
        // The detectors do not serve: chardetng knows no UTF-16, and reads a lone "£" as "Ł".
        let encoding = match (marked.or(opening.options.encoding), &head[..]) {
            (Some(encoding), _) => encoding,
            (_, [1..=255, 0, 1..=255, 0]) => UTF_16LE,
            (_, [0, 1..=255, 0, 1..=255]) => UTF_16BE,
            _ if self.is_utf8(skipped)? => UTF_8,
            _ => {
                let remark = "read as Windows-1252, as it is not UTF-8; --encoding names another";
                opening.remarks.push(remark.into());
                WINDOWS_1252
            }
        };
        if encoding == UTF_8 {
            return Ok(self);
        }
        if (encoding == UTF_16LE || encoding == UTF_16BE) && self.len % 2 == 1 {
            return Err(damaged("its UTF-16 text ends in half a character"));
        }
        let decoder = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(self.open()?);
        Self::copy_of(decoder, failed)
    }

    /// Whether all is UTF-8 past the first `skipped` lines, which may hold anything.
    fn is_utf8(&self, skipped: usize) -> Result<bool> {
        let head = self.head(BUFFER_BYTES)?;
        let title_ends = memchr::memchr_iter(newline(&head), &head).take(skipped);
        let first = title_ends.last().map_or(0, |end| end + 1);
        let is_valid = |start: usize| {
            // A character that lies across two stretches belongs to the earlier one.
            let bytes =
                self.bytes(start as u64..self.len.min((start + BUFFER_BYTES + 3) as u64))?;
            let seam = |at: usize| {
                let rest = bytes.iter().skip(at).take(3).take_while(|&byte| byte & 0xc0 == 0x80);
                bytes.len().min(at + rest.count())
            };
            let own = &bytes[if start == first { 0 } else { seam(0) }..seam(BUFFER_BYTES)];
            Ok(Encoding::utf8_valid_up_to(own) == own.len())
        };
        let stretches = (first..self.len as usize).into_par_iter().step_by(BUFFER_BYTES);
        stretches.map(is_valid).find_any(|valid| !matches!(valid, Ok(true))).unwrap_or(Ok(true))
    }

    pub(super) fn contains(&self, needle: &[u8]) -> Result<bool> {
        for start in (0..self.len).step_by(BUFFER_BYTES) {
            let end = self.len.min(start + (BUFFER_BYTES + needle.len()) as u64);
            if memchr::memmem::find(&self.bytes(start..end)?, needle).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Where text starts, past a byte-order mark.
    pub(super) fn text_start(&self) -> Result<u64> {
        Ok(if self.head(3)? == b"\xef\xbb\xbf" { 3 } else { 0 })
    }
}

/// A frame of data, or one to be skipped, such as pzstd puts first.
fn is_zstd(head: &[u8]) -> bool {
    matches!(head, [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18])
}

/// A line feed, unless lines more often end in a carriage return alone, as on old Macs.
pub(super) fn newline(bytes: &[u8]) -> u8 {
    let is_alone = |&at: &usize| !matches!(bytes.get(at + 1), Some(b'\r' | b'\n'));
    let returns = memchr::memchr_iter(b'\r', bytes).filter(is_alone).count();
    if returns > memchr::memchr_iter(b'\n', bytes).count() { b'\r' } else { b'\n' }
}

pub(super) fn failed(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, reason(&cause))
}

pub(super) fn changed() -> Error {
    Error::data("the file changed while it was being read")
}
