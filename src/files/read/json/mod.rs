//! JSON Lines, by chunks of lines.

mod tidy;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Fields, Schema};
use serde_json::{Map, Value};

use super::chunks::{Cutter, Span};
use super::content::{Content, NOT_UTF8, changed};
use super::dataset::unnamed_batch;
use super::find::extension;
use super::schema::common_type;
use super::text::column::{self, Builder, Kind, Nulls, Tally};
use super::{FileTable, Opened, Opening, ReadOptions, Reading, Role, check_width};
use crate::files::words::reason;
use crate::table::Batches;
use crate::{Error, Result};

struct JsonLines {
    content: Content,
    fields: Fields,
    /// For each field, the type that the decoder is asked for, and what that text is then read as.
    columns: Vec<(DataType, Option<Kind>)>,
    nulls: Nulls,
    chunks: Vec<(Span, usize)>,
    /// What the file's lines are to the user: they are records if it had to be tidied.
    unit: &'static str,
}

/// What has been seen under one key.
struct Key {
    /// The line and the place where it first appears, which orders the columns.
    first: (u64, usize),
    /// What its values would be decoded as.
    data_type: DataType,
    has_numbers: bool,
    /// Its strings, which may spell numbers. Numbers count too, but not by their spelling.
    tally: Tally,
}

type Keys = HashMap<String, Key>;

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
    let is_array = content.head(1024)?.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'[');
    if !is_array {
        match survey(content.clone(), "line", opening) {
            Err(error) if !error.to_string().contains(NOT_UTF8) => {}
            opened => return opened,
        }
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
    let (chunks, seen) = cutter.survey(Keys::new, |span, text, keys| {
        let mut rows = 0;
        for (line, record) in records(text, span.line) {
            observe(record, line, keys, &nulls).map_err(|e| e.context(format!("{unit} {line}")))?;
            rows += 1;
        }
        advance(text.len() as u64);
        Ok((span, rows))
    })?;

    let keys = merged(seen)?;
    check_width(keys.len())?;
    if keys.is_empty() {
        return Ok(None);
    }
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for (name, key) in &keys {
        let (field, kind) = settle(name, key, options, remarks)?;
        fields.push(field);
        columns.push((key.data_type.clone(), kind));
    }
    Ok(Some(Box::new(JsonLines { content, fields: fields.into(), columns, nulls, chunks, unit })))
}

fn observe(record: &str, line: u64, keys: &mut Keys, nulls: &Nulls) -> Result<()> {
    let object: Map<String, Value> = serde_json::from_str(record).map_err(|cause| {
        let cause = cause.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        Error::data(format!("expected a JSON object for each row ({cause})"))
    })?;
    for (place, (name, value)) in object.into_iter().enumerate() {
        let clash = |name: &str| Error::data(format!("`{name}` holds values of different shapes"));
        let data_type = type_of(&value).ok_or_else(|| clash(&name))?;
        if !keys.contains_key(&name) {
            check_width(keys.len())?;
            let (first, tally) = ((line, place), Tally::default());
            let key = Key { first, data_type: DataType::Null, has_numbers: false, tally };
            keys.insert(name.clone(), key);
        }
        let Some(key) = keys.get_mut(&name) else { continue };
        if key.data_type != data_type {
            key.data_type = widened(&key.data_type, &data_type).ok_or_else(|| clash(&name))?;
        }
        key.has_numbers |= value.is_number();
        match value {
            Value::String(text) => key.tally.observe(text.trim(), line, nulls),
            Value::Number(n) if n.is_i64() => key.tally.observe("0", line, &Nulls::default()),
            Value::Number(n) if n.is_u64() => key.tally.observe(&n.to_string(), line, nulls),
            Value::Number(_) => key.tally.observe("0.5", line, &Nulls::default()),
            Value::Bool(_) => key.tally.observe("true", line, nulls),
            _ => {}
        }
    }
    Ok(())
}

fn type_of(value: &Value) -> Option<DataType> {
    Some(match value {
        Value::Null => DataType::Null,
        Value::Bool(_) => DataType::Boolean,
        Value::Number(number) if number.is_i64() => DataType::Int64,
        // Beyond 63 bits it is a hash or an id, which a float would round.
        Value::Number(number) if number.is_u64() => DataType::Utf8,
        Value::Number(_) => DataType::Float64,
        Value::String(_) => DataType::Utf8,
        Value::Array(items) => {
            let item =
                items.iter().try_fold(DataType::Null, |all, one| widened(&all, &type_of(one)?));
            DataType::new_list(item?, true)
        }
        Value::Object(members) => {
            let fields = members.iter().map(|(name, v)| Some(Field::new(name, type_of(v)?, true)));
            DataType::Struct(fields.collect::<Option<_>>()?)
        }
    })
}

/// A type in which the decoder can hold the values of both.
fn widened(a: &DataType, b: &DataType) -> Option<DataType> {
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (DataType::List(a), DataType::List(b)) => {
            Some(DataType::new_list(widened(a.data_type(), b.data_type())?, true))
        }
        (DataType::Struct(a), DataType::Struct(b)) => {
            let mut fields: Vec<Field> = a.iter().map(|field| field.as_ref().clone()).collect();
            for other in b {
                match fields.iter_mut().find(|field| field.name() == other.name()) {
                    Some(field) => {
                        field.set_data_type(widened(field.data_type(), other.data_type())?)
                    }
                    None => fields.push(other.as_ref().clone()),
                }
            }
            Some(DataType::Struct(fields.into()))
        }
        (DataType::Boolean, other) | (other, DataType::Boolean) if other.is_numeric() => {
            Some(DataType::Utf8)
        }
        _ => common_type(a, b),
    }
}

/// The keys that all the workers saw, in the order of their first appearance.
fn merged(seen: Vec<Keys>) -> Result<Vec<(String, Key)>> {
    let mut all: Vec<(String, Key)> = seen.into_iter().flatten().collect();
    all.sort_by_key(|(_, key)| key.first);
    let (mut keys, mut places) = (Vec::<(String, Key)>::new(), HashMap::new());
    for (name, key) in all {
        let place = *places.entry(name.clone()).or_insert(keys.len());
        let Some((_, known)) = keys.get_mut(place) else {
            keys.push((name, key));
            continue;
        };
        known.data_type = widened(&known.data_type, &key.data_type)
            .ok_or_else(|| Error::data(format!("`{name}` holds values of different shapes")))?;
        known.has_numbers |= key.has_numbers;
        known.tally.add(key.tally);
    }
    Ok(keys)
}

/// Strings are read as numbers if they stand among numbers, or hold a measurement's decimals.
fn settle(
    name: &str,
    key: &Key,
    options: &ReadOptions,
    remarks: &mut Vec<String>,
) -> Result<(Field, Option<Kind>)> {
    let role = options.role(name);
    let stored = Field::new(name, key.data_type.clone(), true);
    if role == Some(Role::Text) && !key.data_type.is_nested() {
        return Ok((stored.with_data_type(DataType::Utf8), None));
    }
    if key.data_type != DataType::Utf8 {
        return Ok((stored, None));
    }
    let mut said = Vec::new();
    let (field, kind) = column::settle(&[(name, &key.tally)], b',', options, &mut said)?.remove(0);
    Ok(match kind {
        Kind::Text => (field, None),
        _ if key.has_numbers || role == Some(Role::Value) || matches!(kind, Kind::Float(_)) => {
            remarks.extend(said);
            (field, Some(kind))
        }
        _ => (stored, None),
    })
}

impl JsonLines {
    fn decode(&self, part: usize, columns: &[(usize, Reading)]) -> Result<RecordBatch> {
        let (span, rows) = &self.chunks[part];
        let fields = columns.iter().map(|&(column, reading)| {
            let stored = &self.columns[column].0;
            let as_text = reading != Reading::Typed && !stored.is_nested();
            let data_type = if as_text { DataType::Utf8 } else { stored.clone() };
            Field::new(self.fields[column].name(), data_type, true)
        });
        if columns.is_empty() {
            return unnamed_batch(Vec::new(), *rows);
        }
        let undecodable = |cause| Error::data(reason(&cause));
        let mut decoder =
            arrow_json::ReaderBuilder::new(Arc::new(Schema::new(fields.collect::<Fields>())))
                .with_batch_size(rows + 1)
                .with_coerce_primitive(true)
                .build_decoder()?;
        decoder.decode(&self.content.bytes(span.bytes.clone())?).map_err(undecodable)?;
        let batch = decoder.flush().map_err(undecodable)?;
        let batch = batch.filter(|batch| batch.num_rows() == *rows).ok_or_else(changed)?;

        let typed = |(array, &(column, reading)): (&ArrayRef, &(usize, Reading))| {
            let Some(kind) = self.columns[column].1.filter(|_| reading == Reading::Typed) else {
                return array.clone();
            };
            let mut builder = Builder::new(kind, array.len());
            for text in array.as_string::<i32>() {
                builder.push(text.unwrap_or_default().trim(), &self.nulls);
            }
            builder.finish()
        };
        unnamed_batch(batch.columns().iter().zip(columns).map(typed).collect(), *rows)
    }
}

impl FileTable for JsonLines {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn parts(&self) -> usize {
        self.chunks.len()
    }

    fn rows(&self, part: usize) -> Option<u64> {
        Some(self.chunks[part].1 as u64)
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        Ok(Box::new(std::iter::once(self.decode(part, columns))))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        let span = &self.chunks[part].0;
        let text = span.text(&self.content).unwrap_or_default();
        let line = records(&text, span.line).nth(row).map_or(span.line, |(line, _)| line);
        format!("{} {line}", self.unit)
    }
}
