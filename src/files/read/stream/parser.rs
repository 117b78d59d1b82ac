//! Lines as a batch of text, so that no cell is read differently for the lines that came with it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema};
use serde_json::{Map, Value};

use super::Line;
use crate::files::read::dataset::batch_of;
use crate::files::read::text::cells_of;
use crate::files::read::{DecimalMark, InputFormat, ReadOptions, Role, check_width};
use crate::files::words::{counted, excerpt, reason};
use crate::{Error, Result};

/// Later keys of JSON Lines are not read.
const MOST_KEYS: usize = 1000;

/// So many bad lines of a batch are named, and the others counted.
const NAMED_FAULTS: usize = 10;

#[derive(Clone)]
pub(crate) struct Parser {
    options: ReadOptions,
    /// Once the first line has shown it.
    format: Option<Format>,
    /// New ones are only ever added at the end.
    names: Vec<String>,
    /// Where the latest header has each of them, and how many cells it has.
    places: (Vec<Option<usize>>, usize),
    /// How many lines have been bad, until one has been a row.
    misfits: Option<usize>,
}

#[derive(Clone, Copy)]
enum Format {
    Delimited(u8),
    Json,
}

pub(crate) struct Parsed {
    pub batch: RecordBatch,
    /// The number of each row's line.
    pub lines: Vec<u64>,
    pub remarks: Vec<String>,
}

impl Parser {
    /// `keys` are columns that JSON Lines have even if no line names them.
    pub(crate) fn new(options: ReadOptions, keys: Vec<String>) -> Result<Self> {
        let is_text = matches!(options.format, None | Some(InputFormat::Csv | InputFormat::Jsonl));
        if !is_text || options.sheet.is_some() || options.decimal == Some(DecimalMark::Comma) {
            return Err(Error::usage(
                "a stream is CSV or JSON Lines, with decimal points; name any other file as INPUT",
            ));
        }
        Ok(Self {
            options,
            format: None,
            names: keys,
            places: Default::default(),
            misfits: Some(0),
        })
    }

    /// An error means that the stream is no table.
    pub(crate) fn parse(&mut self, lines: &[Line]) -> Result<Parsed> {
        let (mut columns, mut numbers, mut remarks) =
            (Vec::<StringBuilder>::new(), Vec::new(), Vec::new());
        let skipped = self.options.skip_rows.unwrap_or(0) as u64;
        for Line { number, text } in lines.iter().filter(|line| line.number > skipped) {
            let text = text.as_deref().map(|text| text.trim_start_matches('\u{feff}'));
            let cells = match (text.map_err(|&why| Error::data(why)), self.format) {
                (Ok(text), _) if text.trim().is_empty() => continue,
                (Ok(text), None) if text.starts_with('#') => continue,
                (text, None) => {
                    let in_line =
                        |error: Error| error.context(format_args!("cannot read line {number}"));
                    let text = text.map_err(in_line)?;
                    let format = self.start(text).map_err(in_line)?;
                    self.cells(text, format)
                }
                (text, Some(format)) => text.and_then(|text| self.cells(text, format)),
            };
            match cells {
                Ok(Some(cells)) => {
                    self.widen(&mut columns, numbers.len());
                    let is_kept =
                        |cell: &&String| !cell.is_empty() && !self.options.nulls.contains(cell);
                    (columns.iter_mut().enumerate()).for_each(|(place, column)| {
                        column.append_option(cells.get(place).filter(is_kept))
                    });
                    numbers.push(*number);
                    self.misfits = None;
                }
                Ok(None) => {
                    let lost =
                        self.names.iter().zip(&self.places.0).filter(|name| name.1.is_none());
                    let said =
                        |(name, _)| format!("line {number}: this header has no column `{name}`");
                    remarks.extend(lost.map(said));
                }
                Err(fault) if self.misfits == Some(NAMED_FAULTS) => {
                    return Err(Error::data(format!(
                        "no line fits the first, up to line {number}: {fault}; --skip-rows passes over a title"
                    )));
                }
                Err(fault) => {
                    self.misfits = self.misfits.map(|count| count + 1);
                    remarks.push(format!("line {number}: {fault}; skipped"));
                }
            }
        }
        let more = remarks.split_off(remarks.len().min(NAMED_FAULTS)).len() as u64;
        remarks.extend((more > 0).then(|| format!("and {} skipped", counted(more, "more line"))));
        self.widen(&mut columns, numbers.len());
        let fields: Vec<_> =
            self.names.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect();
        let columns =
            columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect();
        let batch = batch_of(Arc::new(Schema::new(fields)), columns, numbers.len())?;
        Ok(Parsed { batch, lines: numbers, remarks })
    }

    fn widen(&self, columns: &mut Vec<StringBuilder>, rows: usize) {
        columns.resize_with(self.names.len(), || {
            let mut column = StringBuilder::with_capacity(0, 0);
            column.append_nulls(rows);
            column
        });
    }

    /// Takes the format from the first line, and the columns' names if it is a header.
    fn start(&mut self, line: &str) -> Result<Format> {
        let ReadOptions { format, delimiter, header, .. } = self.options;
        if line
            .trim_end()
            .contains(|c: char| c.is_control() && c != '\t' && Some(c) != delimiter.map(char::from))
        {
            return Err(Error::data(
                "it is not text with a line feed after each row; name such a file as INPUT",
            ));
        } else if line.trim_start().starts_with('[') && header.is_none() {
            return Err(Error::data(
                "it starts a JSON array, and a stream has one object on each line",
            ));
        } else if format
            .map_or(line.trim_start().starts_with('{'), |format| format == InputFormat::Jsonl)
        {
            return Ok(*self.format.insert(Format::Json));
        }
        let widths = b" |;\t,"
            .map(|delimiter| (cells_of(line, delimiter).map_or(0, |cells| cells.len()), delimiter));
        let widest = widths[1..].iter().max_by_key(|width| width.0).filter(|width| width.0 > 1);
        let delimiter = delimiter.unwrap_or(widest.unwrap_or(&widths[0]).1);
        let cells = cells_of(line, delimiter)?;
        check_width(cells.len())?;
        if header.is_none() && cells.iter().any(|cell| is_number(cell)) {
            return Err(Error::data(format!(
                "{} is no header; send that first, as `tail -n +1 -F` does, or give --no-header",
                excerpt(line)
            )));
        }
        let name = |(cell, number): (String, usize)| match cell.is_empty() || header == Some(false)
        {
            true => format!("column_{number}"),
            false => cell,
        };
        self.places = ((0..cells.len()).map(Some).collect(), cells.len());
        self.names = cells.into_iter().zip(1..).map(name).collect();
        Ok(*self.format.insert(Format::Delimited(delimiter)))
    }

    /// `None` for the header, which comes again when a log is rotated, maybe with other columns.
    fn cells(&mut self, line: &str, format: Format) -> Result<Option<Vec<String>>> {
        let Format::Delimited(delimiter) = format else {
            let not_json = |cause| {
                Error::data(format!("{} is no JSON object ({})", excerpt(line), reason(&cause)))
            };
            let mut cells = Vec::new();
            self.place("", serde_json::from_str(line).map_err(not_json)?, &mut cells);
            return Ok(Some(cells));
        };
        let (mut cells, width) = (cells_of(line, delimiter)?, self.places.1);
        let place = |(name, before): (&String, &Option<usize>)| {
            let is_same =
                |cell: &String| cell == name || cell.is_empty() && name.starts_with("column_");
            let before = before.filter(|&place| cells.get(place).is_some_and(is_same));
            before.or_else(|| cells.iter().position(|cell| cell == name))
        };
        let named = self.names.iter().filter(|name| cells.contains(name)).count();
        // A date or a time has four digits or more, which a name such as `5xx` has not.
        let is_time = |cell: &str| {
            cell.starts_with(|c: char| c.is_ascii_digit())
                && cell.bytes().filter(u8::is_ascii_digit).count() >= 4
        };
        let is_data =
            |cell: &String| !self.names.contains(cell) && (is_number(cell) || is_time(cell));
        if named == self.names.len() || 2 * named >= self.names.len() && !cells.iter().any(is_data)
        {
            self.places = (self.names.iter().zip(&self.places.0).map(place).collect(), cells.len());
            return Ok(None);
        }
        if cells.len() < width || cells[width..].iter().any(|cell| !cell.is_empty()) {
            let count = counted(cells.len() as u64, "cell");
            return Err(Error::data(format!(
                "{} has {count}, and the table has {width}",
                excerpt(line)
            )));
        }
        Ok(Some(
            self.places
                .0
                .iter()
                .map(|place| place.map_or(String::new(), |place| std::mem::take(&mut cells[place])))
                .collect(),
        ))
    }

    /// Puts the members of an object in their columns. Those of one within it are named with dots.
    fn place(&mut self, prefix: &str, object: Map<String, Value>, cells: &mut Vec<String>) {
        for (key, value) in object {
            let name = format!("{prefix}{key}");
            let text = match value {
                Value::Object(inner) => {
                    self.place(&format!("{name}."), inner, cells);
                    continue;
                }
                Value::Null => continue,
                Value::String(text) => text,
                other => other.to_string(),
            };
            let place = self.names.iter().position(|own| *own == name).unwrap_or(self.names.len());
            if place < MOST_KEYS {
                self.names.extend((place == self.names.len()).then_some(name));
                cells.resize(cells.len().max(place + 1), String::new());
                cells[place] = text;
            }
        }
    }

    /// A batch with numbers where most of a column reads so, to tell the columns' roles by.
    pub(crate) fn typed(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let typed = |(name, cells): (&String, &ArrayRef)| -> Result<_> {
            let (numbers, whole) =
                (cast(cells, &DataType::Float64)?, cast(cells, &DataType::Int64)?);
            let filled = |cells: &ArrayRef| cells.len() - cells.null_count();
            let is_code = |cell: &str| cell.len() > 1 && cell.starts_with('0');
            let are_codes = filled(&whole) == filled(cells)
                && cells.as_string::<i32>().iter().flatten().any(is_code);
            let column = match self.options.role(name) {
                Some(Role::Value) => numbers,
                Some(_) => cells.clone(),
                None if 2 * filled(&numbers) <= filled(cells) || are_codes => cells.clone(),
                None if filled(&whole) == filled(&numbers) => whole,
                None => numbers,
            };
            Ok((name.clone(), column))
        };
        let columns =
            self.names.iter().zip(batch.columns()).map(typed).collect::<Result<Vec<_>>>()?;
        Ok(RecordBatch::try_from_iter(columns)?)
    }
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok_and(f64::is_finite)
}
