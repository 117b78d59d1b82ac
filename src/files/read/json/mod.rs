//! JSON Lines, by chunks of lines.

mod keys;
mod tidy;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Fields, Schema};

use self::keys::{Key, Keys, MAX_KEYS, MAX_SPARE_KEYS, Untyped, member_text};
use super::chunks::{Cutter, Span};
use super::content::{Content, changed};
use super::dataset::unnamed_batch;
use super::find::extension;
use super::schema::{NOT_NUMERIC, tagged};
use super::text::builder::Builder;
use super::text::column::{Kind, Nulls};
use super::{
    BATCH_VALUES, FileTable, Opened, Opening, ReadOptions, Reading, Role, prometheus, text,
};
use crate::files::words::reason;
use crate::table::Batches;
use crate::{Error, Result};

struct JsonLines {
    content: Content,
    fields: Fields,
    /// For each field, the type that the decoder is asked for, and what that text is then read as.
    columns: Vec<(DataType, Option<Kind>)>,
    /// The fields that are kept as JSON text.
    untyped: Vec<usize>,
    nulls: Nulls,
    chunks: Vec<(Span, usize)>,
    /// What the file's lines are to the user: they are records if it had to be tidied.
    unit: &'static str,
}

pub(super) fn is_json(content: &Content, name: &str) -> Result<bool> {
    let head = content.head(1024)?;
    let mut ink =
        head[content.text_start()? as usize..].iter().filter(|b| !b.is_ascii_whitespace());
    Ok(matches!(extension(name).as_deref(), Some("json" | "jsonl" | "ndjson"))
        || matches!(
            (ink.next(), ink.next()),
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{'))
        ))
}

/// Opens JSON Lines as they are if they are strict, and else a tidied copy.
pub(super) fn open(content: Content, opening: &mut Opening) -> Result<Opened> {
    if prometheus::is_response(&content)? {
        return prometheus::open(&content, &mut opening.remarks);
    }
    let is_array = content.head(1024)?.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'[');
    if !is_array && let Ok(opened) = survey(content.clone(), "line", opening) {
        return Ok(opened);
    }
    let (tidied, keeps_lines) = tidy::tidied(&content, is_array)?;
    survey(tidied, if keeps_lines { "line" } else { "record" }, opening)
}

fn records(text: &str, line: u64) -> impl Iterator<Item = (u64, &str)> {
    (line..).zip(text.split('\n')).filter(|(_, text)| !text.trim_ascii().is_empty())
}

fn survey(content: Content, unit: &'static str, opening: &mut Opening) -> Result<Opened> {
    let Opening { options, advance, remarks } = opening;
    let nulls = Nulls::new(&options.nulls);
    let cutter = Cutter {
        content: &content,
        rest: Span { bytes: content.text_start()?..content.len(), line: 1 },
        newline: b'\n',
        whole_records: &|bytes| memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1),
    };
    let (chunks, seen) = cutter.survey(Keys::default, |span, text, keys| {
        let mut rows = 0;
        for (line, record) in records(text, span.line) {
            keys.observe(record, line, &nulls).map_err(|e| e.context(format!("{unit} {line}")))?;
            rows += 1;
        }
        advance(text.len() as u64);
        Ok((span, rows))
    })?;

    let keys = Keys::merged(seen)?;
    if keys.is_empty() {
        return Ok(None);
    }
    if chunks.iter().map(|(_, rows)| rows).sum::<usize>() == 1 && is_frame_by_columns(&keys) {
        return Err(Error::data(
            "it is one JSON object, not one for each row; in pandas, write it with \
             orient=\"records\"",
        ));
    }
    let quotes_numbers = keys.iter().all(|key| !key.has_numbers);
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for key in &keys {
        let (field, kind) = settle(key, quotes_numbers, options, remarks)?;
        fields.push(field);
        columns.push((key.data_type.clone(), kind));
    }
    let untyped = (0..keys.len()).filter(|&place| keys[place].untyped.is_some()).collect();
    Ok(Some(Box::new(JsonLines {
        content,
        fields: fields.into(),
        columns,
        untyped,
        nulls,
        chunks,
        unit,
    })))
}

/// Whether a lone object is a data frame as pandas writes it by default, or with `orient="split"`.
fn is_frame_by_columns(keys: &[Key]) -> bool {
    let has = |name: &str| keys.iter().any(|key| key.name == name);
    let is_by_label = |key: &Key| match &key.data_type {
        DataType::Struct(cells) => cells.iter().all(|cell| !cell.data_type().is_nested()),
        _ => key.untyped == Some(Untyped::TooManyKeys),
    };
    has("columns") && has("data") || keys.iter().all(is_by_label)
}

/// Strings are read as numbers if they stand among numbers or hold decimals, or if the file puts
/// every number in quotes. Other strings of digits are most likely ids.
fn settle(
    key: &Key,
    quotes_numbers: bool,
    options: &ReadOptions,
    remarks: &mut Vec<String>,
) -> Result<(Field, Option<Kind>)> {
    let (name, role) = (key.name.as_str(), options.role(&key.name));
    let stored = Field::new(name, key.data_type.clone(), true);
    if let Some(untyped) = key.untyped {
        let why = match untyped {
            Untyped::Shapes(_) => "holds values of different shapes".to_owned(),
            Untyped::TooManyKeys => format!(
                "holds more than the limit of {MAX_KEYS} keys, or {MAX_SPARE_KEYS} more than its fullest row"
            ),
        };
        if role == Some(Role::Value) {
            let place = if let Untyped::Shapes(line) = untyped {
                format!("line {line}: ")
            } else {
                String::new()
            };
            return Err(Error::data(format!("{place}`{name}` {why}")));
        }
        remarks.push(format!("kept as JSON text the column `{name}`, which {why}"));
        return Ok((stored.with_data_type(DataType::Utf8), None));
    }
    if role == Some(Role::Text) && !key.data_type.is_nested() {
        return Ok((stored.with_data_type(DataType::Utf8), None));
    }
    if key.data_type != DataType::Utf8 {
        return Ok((stored, None));
    }
    let mut said = Vec::new();
    let (field, kind) =
        text::settle::settle(&[(name, &key.tally)], b',', options, &mut said)?.remove(0);
    Ok(match kind {
        Kind::Text => (field, None),
        _ if key.has_numbers
            || quotes_numbers && role.is_none()
            || role == Some(Role::Value)
            || matches!(kind, Kind::Float(..)) =>
        {
            remarks.extend(said);
            (field, Some(kind))
        }
        Kind::Integer => (tagged(stored, NOT_NUMERIC, "its digits are in quotes"), None),
        _ => (stored, None),
    })
}

impl JsonLines {
    fn batch(&self, text: &str, rows: usize, columns: &[(usize, Reading)]) -> Result<RecordBatch> {
        let (untyped, typed): (Vec<_>, Vec<_>) =
            columns.iter().partition(|(column, _)| self.untyped.contains(column));
        let (_, mut arrays, _) = self.decode(text, rows, &typed)?.into_parts();
        for (column, _) in untyped {
            let key = self.fields[column].name();
            let cells: StringArray =
                records(text, 0).map(|(_, row)| member_text(row, key)).collect();
            arrays.insert(columns.partition_point(|&(other, _)| other < column), Arc::new(cells));
        }
        unnamed_batch(arrays, rows)
    }

    fn decode(&self, text: &str, rows: usize, columns: &[(usize, Reading)]) -> Result<RecordBatch> {
        let fields = columns.iter().map(|&(column, reading)| {
            let stored = &self.columns[column].0;
            let as_text = reading != Reading::Typed && !stored.is_nested();
            let data_type = if as_text { DataType::Utf8 } else { stored.clone() };
            Field::new(self.fields[column].name(), data_type, true)
        });
        if columns.is_empty() {
            return unnamed_batch(Vec::new(), rows);
        }
        let undecodable = |cause| Error::data(reason(&cause));
        let mut decoder =
            arrow_json::ReaderBuilder::new(Arc::new(Schema::new(fields.collect::<Fields>())))
                .with_batch_size(rows + 1)
                .with_coerce_primitive(true)
                .build_decoder()?;
        decoder.decode(text.as_bytes()).map_err(undecodable)?;
        let batch = decoder.flush().map_err(undecodable)?;
        let batch = batch.filter(|batch| batch.num_rows() == rows).ok_or_else(changed)?;

        let typed = |(array, &(column, reading)): (&ArrayRef, &(usize, Reading))| {
            let Some(kind) = self.columns[column].1.filter(|_| reading == Reading::Typed) else {
                return array.clone();
            };
            let mut builder = Builder::new(kind, array.len());
            let texts = array.as_string::<i32>().iter();
            builder.extend(texts.map(|text| text.unwrap_or_default().trim()), &self.nulls);
            builder.finish()
        };
        unnamed_batch(batch.columns().iter().zip(columns).map(typed).collect(), rows)
    }
}

impl FileTable for JsonLines {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn part_rows(&self) -> Vec<Option<u64>> {
        self.chunks.iter().map(|&(_, rows)| Some(rows as u64)).collect()
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        let (span, rows) = &self.chunks[part];
        let (text, columns) = (span.text(&self.content)?, columns.to_vec());
        // A key takes room in every row, even in those that lack it.
        let most = (BATCH_VALUES / columns.len().max(1)).max(1);
        let (mut start, mut left) = (0, *rows);
        Ok(Box::new(std::iter::from_fn(move || {
            let (rest, rows) = (&text[start..], Some(left.min(most)).filter(|&rows| rows > 0)?);
            let next = (rows < left).then(|| records(rest, 0).nth(rows)).flatten();
            let length =
                next.map_or(rest.len(), |(_, row)| row.as_ptr().addr() - rest.as_ptr().addr());
            (start, left) = (start + length, left - rows);
            Some(self.batch(&rest[..length], rows, &columns))
        })))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        let span = &self.chunks[part].0;
        let text = span.text(&self.content).unwrap_or_default();
        let line = records(&text, span.line).nth(row).map_or(span.line, |(line, _)| line);
        format!("{} {line}", self.unit)
    }
}
