//! Files are written to a temporary folder and read back through [`open`].

mod columnar;
mod json;
mod lakes;
mod properties;
mod published;
mod text;
mod workbooks;

use std::fs;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use tempfile::TempDir;

use super::*;
use crate::table::Source;
use crate::table::columns::cell_text;

/// An opened folder of files.
struct Read {
    dataset: Dataset,
    table: RecordBatch,
    folder: TempDir,
}

fn read_files(files: &[(&str, &[u8])], inputs: &[&str], options: &ReadOptions) -> Result<Read> {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let inputs: Vec<_> = inputs.iter().map(|name| folder.path().join(name)).collect();
    let dataset = open(&inputs, options, &|_, _| ())?;
    let columns: Vec<_> = (0..dataset.schema().fields().len()).collect();
    let mut batches = Vec::new();
    for part in 0..dataset.parts() {
        let read = dataset.read(part, &columns)?.collect::<Result<Vec<_>>>()?;
        let rows: usize = read.iter().map(RecordBatch::num_rows).sum();
        assert!(dataset.rows(part).is_none_or(|declared| declared == rows as u64));
        batches.extend(read);
    }
    let table = concat_batches(&dataset.schema(), &batches)?;
    Ok(Read { dataset, table, folder })
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Read> {
    read_files(&[("input", bytes.as_ref())], &["input"], options)
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Read {
    read_with(bytes, &ReadOptions::default()).unwrap()
}

#[track_caller]
fn assert_refused(read: Result<Read>, message: &str) {
    match read {
        Ok(read) => panic!("read as {}", read.shown()),
        Err(error) => assert!(error.to_string().contains(message), "{error}"),
    }
}

/// A column as `name:Type[a|b|c]`, with nothing for null.
fn shown(table: &RecordBatch) -> String {
    let schema = table.schema();
    let columns = schema.fields().iter().zip(table.columns()).map(|(field, column)| {
        let cells = (0..column.len()).map(|row| cell_text(column, row).unwrap());
        format!("{}:{}[{}]", field.name(), field.data_type(), cells.collect::<Vec<_>>().join("|"))
    });
    columns.collect::<Vec<_>>().join(" ")
}

impl Read {
    fn shown(&self) -> String {
        self.relative(shown(&self.table))
    }

    fn remarks(&self) -> String {
        self.relative(self.dataset.remarks().join("\n"))
    }

    fn relative(&self, text: String) -> String {
        text.replace(&format!("{}/", self.folder.path().display()), "")
    }

    fn tag(&self, column: &str, tag: &str) -> Option<String> {
        let schema = self.dataset.schema();
        let tag = schema.field_with_name(column).unwrap().metadata().get(tag)?;
        Some(self.relative(tag.clone()))
    }

    /// Where the table's `row` is said to be.
    fn locate(&self, mut row: usize) -> String {
        for part in 0..self.dataset.parts() {
            let rows: usize =
                self.dataset.read(part, &[]).unwrap().map(|b| b.unwrap().num_rows()).sum();
            if row < rows {
                return self.relative(self.dataset.locate(part, row));
            }
            row -= rows;
        }
        panic!("no such row")
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
