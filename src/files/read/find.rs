//! The files that a user's inputs stand for.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::files::words::{counted, reason};
use crate::{Error, Result};

/// What a table's file may be called inside a folder, once `.gz` or `.zst` is taken off.
const EXTENSIONS: [&str; 15] = [
    "csv", "tsv", "tab", "psv", "txt", "dat", "jsonl", "ndjson", "json", "parquet", "parq", "pq",
    "arrow", "feather", "ipc",
];

const WORKBOOKS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];

pub(super) struct Input {
    /// For messages.
    pub(super) name: String,
    /// None for standard input.
    pub(super) path: Option<PathBuf>,
    pub(super) bytes: u64,
}

impl Input {
    /// Its path. That of standard input leads to the file from which it was redirected.
    pub(super) fn location(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new("/dev/stdin"))
    }
}

/// Expands folders and globs, in natural order. A file that turns up twice is read once.
pub(super) fn expand(
    inputs: &[PathBuf],
    any_name: bool,
    remarks: &mut Vec<String>,
) -> Result<Vec<Input>> {
    let mut search = Search { any_name, remarks, found: Vec::new(), seen: HashSet::new() };
    for input in inputs {
        if input == Path::new("-") {
            search.standard_input()?;
        } else if fs::symlink_metadata(input).is_err() && is_pattern(input) {
            search.pattern(input)?;
        } else {
            search.named(input)?;
        }
    }
    Ok(search.found)
}

struct Search<'a> {
    /// The format was given, so a folder's files are taken whatever their extensions.
    any_name: bool,
    remarks: &'a mut Vec<String>,
    found: Vec<Input>,
    seen: HashSet<PathBuf>,
}

impl Search<'_> {
    fn standard_input(&mut self) -> Result<()> {
        if io::stdin().is_terminal() {
            return Err(Error::usage("`-` reads standard input, but nothing is piped to it"));
        }
        if self.seen.insert(PathBuf::from("-")) {
            self.found.push(Input { name: "standard input".to_owned(), path: None, bytes: 0 });
        }
        Ok(())
    }

    fn pattern(&mut self, pattern: &Path) -> Result<()> {
        let text = pattern.to_string_lossy();
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
        let options = glob::MatchOptions { case_sensitive: true, ..options };
        let matches = glob::glob_with(&text, options)
            .map_err(|cause| Error::usage(format!("{text} is not a valid glob: {}", cause.msg)))?;
        let paths = matches.map(|found| found.map_err(|e| cannot_open(e.path(), e.error())));
        let mut paths = paths.collect::<Result<Vec<_>>>()?;
        // A pattern that asks for such names gets them; others pass over `_temporary` and the like.
        let asked = pattern.iter().filter(|part| is_bookkeeping(Path::new(part))).count();
        paths.retain(|path| path.iter().filter(|p| is_bookkeeping(Path::new(p))).count() <= asked);
        if paths.is_empty() {
            return Err(Error::io(format_args!("cannot open {text}"), "no file matches"));
        }
        paths.sort_by(|a, b| natural_order(a, b));
        paths.iter().try_for_each(|path| self.named(path))
    }

    fn named(&mut self, path: &Path) -> Result<()> {
        let metadata = fs::metadata(path).map_err(|cause| cannot_open(path, &cause))?;
        if !metadata.is_dir() {
            self.add(path, metadata.len());
            return Ok(());
        }
        let mut others = Vec::new();
        let mut tables = self.folder(path, &mut others)?;
        // Beside other tables, a workbook is more likely a report on them than one of them.
        if tables == 0 {
            for book in others.extract_if(.., |other| is_workbook(other)) {
                self.named(&book)?;
                tables += 1;
            }
        }
        if tables == 0 {
            return Err(Error::data(format!(
                "the folder {} holds no CSV, JSON Lines, Parquet, Arrow or Excel file{}",
                path.display(),
                if others.is_empty() { "" } else { "; --input-format takes files of any name" }
            )));
        }
        if let Some(first) = others.first() {
            let count = counted(others.len() as u64, "file");
            self.remarks.push(format!(
                "left out {count} not named as a table, such as {}",
                first.display()
            ));
        }
        Ok(())
    }

    /// Adds the tables in and below a folder, and counts them.
    fn folder(&mut self, folder: &Path, others: &mut Vec<PathBuf>) -> Result<usize> {
        // Seen before: named twice, or reached again through a link.
        if !self.is_new(folder) {
            return Ok(1);
        }
        let mut paths: Vec<PathBuf> = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(|cause| cannot_open(folder, &cause))?;
        paths.retain(|path| !is_bookkeeping(path));
        paths.sort_by(|a, b| natural_order(a, b));
        let mut tables = 0;
        for path in paths {
            let metadata = fs::metadata(&path).map_err(|cause| cannot_open(&path, &cause))?;
            if metadata.is_dir() {
                tables += self.folder(&path, others)?;
            } else if metadata.is_file() && (self.any_name || is_named_as_table(&path)) {
                self.add(&path, metadata.len());
                tables += 1;
            } else {
                others.push(path);
            }
        }
        Ok(tables)
    }

    fn add(&mut self, path: &Path, bytes: u64) {
        // A shell's `lake/*` brings Spark's empty `_SUCCESS` along.
        if !path.ends_with("_SUCCESS") && self.is_new(path) {
            let name = path.display().to_string();
            self.found.push(Input { name, path: Some(path.to_owned()), bytes });
        }
    }

    fn is_new(&mut self, path: &Path) -> bool {
        self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }
}

fn cannot_open(path: &Path, cause: &io::Error) -> Error {
    let name = path.display().to_string();
    let cause =
        if name.contains("://") { "only local files are read".into() } else { reason(cause) };
    Error::io(format_args!("cannot open {name}"), cause)
}

fn is_pattern(path: &Path) -> bool {
    let text = path.to_string_lossy();
    text.contains(['*', '?', '[']) && !text.contains("://")
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Hadoop's convention: `_SUCCESS`, `_metadata`, `.part-0.crc`; but `_key=1` is a partition.
fn is_bookkeeping(path: &Path) -> bool {
    let name = file_name(path);
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

fn is_named_as_table(path: &Path) -> bool {
    match extension(&file_name(path)) {
        Some(extension) => EXTENSIONS.contains(&extension.as_str()) && !is_readme(path),
        // Hive and Hadoop number their parts and give them no extension.
        None => file_name(path).contains(|c: char| c.is_ascii_digit()),
    }
}

/// Excel keeps a lock file, `~$name.xlsx`, beside a workbook that is open.
pub(crate) fn is_workbook(path: &Path) -> bool {
    let name = file_name(path);
    !name.starts_with("~$") && extension(&name).is_some_and(|end| WORKBOOKS.contains(&end.as_str()))
}

fn is_readme(path: &Path) -> bool {
    ["readme", "license", "licence"].iter().any(|name| file_name(path).starts_with(name))
        && file_name(path).ends_with(".txt")
}

/// A file's extension in lower case, looking past that of its compression.
pub(crate) fn extension(name: &str) -> Option<String> {
    let name = file_name(Path::new(name));
    let packed = [".gz", ".gzip", ".zst", ".zstd"].iter().find_map(|end| name.strip_suffix(end));
    Some(packed.unwrap_or(&name).rsplit_once('.')?.1.to_owned())
}

/// Orders names as people count: `part-2` comes before `part-10`.
fn natural_order(a: &Path, b: &Path) -> Ordering {
    fn runs(path: &Path) -> impl Iterator<Item = (usize, &[u8])> {
        let bytes = path.as_os_str().as_encoded_bytes();
        bytes.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
            let zeros = run.iter().take_while(|&&byte| byte == b'0').count();
            if run[0].is_ascii_digit() {
                (run.len() - zeros, &run[zeros..])
            } else {
                (usize::MAX, run)
            }
        })
    }
    runs(a).cmp(runs(b)).then_with(|| a.cmp(b))
}
