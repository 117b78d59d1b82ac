//! Tables whose log says which of their files and rows still count.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::find::Input;

/// Each format, the folder of its log, and a way to its current rows.
const FORMATS: [(&str, &str, &str); 3] = [
    ("a Delta", "_delta_log", "DuckDB's delta_scan"),
    ("an Iceberg", "metadata", "DuckDB's iceberg_scan"),
    ("a Hudi", ".hoodie", "Spark"),
];

/// A warning for each such table that holds one of the inputs. The files of its log are taken
/// out of the inputs, unless they are all that was asked for.
pub(super) fn warnings(inputs: &mut Vec<Input>) -> Vec<String> {
    let (mut seen, mut logs, mut warnings) = (HashSet::new(), Vec::new(), Vec::new());
    let real = |input: &Input| input.location().canonicalize().unwrap_or_default();
    let paths: Vec<PathBuf> = inputs.iter().map(real).collect();
    for path in &paths {
        for folder in path.ancestors().skip(1).take_while(|folder| seen.insert(*folder)) {
            for (format, log, reader) in FORMATS.into_iter().filter(|f| has_log(folder, f.1)) {
                logs.push(folder.join(log));
                warnings.push(format!(
                    "{} is {format} table, whose log is not read, so deleted and overwritten rows \
                     are among these; export its current rows first, as with {reader}",
                    folder.display()
                ));
            }
        }
    }
    let is_data = |path: &PathBuf| !logs.iter().any(|log| path.starts_with(log));
    if paths.iter().any(is_data) {
        let mut kept = paths.iter().map(is_data);
        inputs.retain(|_| kept.next() == Some(true));
    }
    warnings
}

fn has_log(table: &Path, log: &str) -> bool {
    // Any folder may be called `metadata`.
    let is_iceberg =
        |entry: fs::DirEntry| entry.file_name().to_string_lossy().contains(".metadata.json");
    fs::read_dir(table.join(log))
        .is_ok_and(|entries| log != "metadata" || entries.flatten().any(is_iceberg))
}
