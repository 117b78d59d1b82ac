//! CSV and its kin. One pass over the whole file settles the types; parts are parsed on demand.

pub(super) mod builder;
pub(super) mod column;
mod header;
mod layout;
mod measure;
mod names;
mod number;
mod profile;
mod records;
mod rows;
mod sample;
mod second_table;
pub(super) mod settle;
mod short_decimal;
mod unquoted;

use arrow::datatypes::Fields;

use self::builder::Builder;
use self::column::{Kind, Nulls, Tally};
use self::layout::Layout;
use self::profile::Profile;
use self::records::{Cell, Dialect, Records};
use self::rows::{Oddities, Rules};
use self::sample::{SAMPLE_ROWS, Sample};
use self::second_table::Watch;
use self::settle::settle;
use super::chunks::{Cutter, Span};
use super::content::{Content, changed};
use super::dataset::unnamed_batch;
use super::schema::as_index;
use super::{FileTable, Opened, Opening, Reading, check_width};
use crate::table::Batches;
use crate::{Error, Result};

struct Delimited {
    content: Content,
    rules: Rules,
    nulls: Nulls,
    fields: Fields,
    /// For each field, its place in a record and how it is read.
    columns: Vec<(usize, Kind)>,
    /// Each chunk, and its number of rows.
    chunks: Vec<(Span, usize)>,
}

pub(super) fn open(content: Content, opening: &mut Opening) -> Result<Opened> {
    let mut sample = Sample::take(&content, opening.options.skip_rows.unwrap_or(0))?;
    sample.settle_escapes();
    let said = opening.remarks.len();
    survey(content.clone(), &sample, opening).or_else(|error| {
        // The first `\"` may lie beyond the sample.
        if sample.backslashes || !content.contains(b"\\\"")? {
            return Err(error);
        }
        opening.remarks.truncate(said);
        sample.backslashes = true;
        survey(content, &sample, opening).map_err(|_| error)
    })
}

fn survey(content: Content, sample: &Sample, opening: &mut Opening) -> Result<Opened> {
    let Opening { options, advance, remarks } = opening;
    let delimiter = options.delimiter.map_or_else(|| sample.delimiter(), Ok)?;
    let dialect = sample.dialect(delimiter);
    let head = sample.rows(delimiter);
    let Some(profile) = Profile::of(&head, delimiter, options) else {
        return only_blank_lines(&content, sample, dialect).map(|()| None);
    };
    check_width(profile.width())?;
    let layout = Layout::find(&head, &profile, options, remarks);
    check_width(layout.width)?;
    if options.delimiter.is_none() {
        layout.check(&head, &profile)?;
    }
    layout.check_titles(&head)?;
    let rules = Rules::new(dialect, &layout, &head);
    let nulls = Nulls::new(&options.nulls);

    let (offset, line) = match head.get(layout.start) {
        Some(row) => (row.offset, row.line),
        None => sample.past(&head[head.len() - 1], dialect)?,
    };
    let cutter = Cutter {
        content: &content,
        rest: Span { bytes: sample.offset + offset as u64..content.len(), line },
        newline: dialect.newline,
        whole_records: &|bytes| records::whole_records(bytes, dialect),
    };
    let new_tallies = || vec![Tally::default(); layout.width];
    let (chunks, tallies) = cutter.survey(new_tallies, |mut span, mut text, tallies| {
        advance(text.len() as u64);
        let mut oddities = Oddities::default();
        if span.bytes.end == content.len() {
            let is_footer = |cells: &[Cell]| profile.is_footer(cells, &head[layout.start..]);
            text = rules.without_footer(text, span.line, is_footer, &mut oddities)?;
            span.bytes.end = span.bytes.start + text.len() as u64;
        }
        let mut watch = Watch::new(&profile, &head, layout.start);
        let rows = rules.each_batch(text, span.line, &mut oddities, &mut |batch| {
            batch.rows().zip(&batch.lines).for_each(|(cells, &line)| watch.observe(cells, line));
            for (place, tally) in tallies.iter_mut().enumerate() {
                tally.observe_all(batch.column(place).zip(&batch.lines), &nulls);
            }
        });
        watch.finish()?;
        Ok(((span, rows?), oddities))
    })?;
    let (chunks, oddities): (Vec<_>, Vec<_>) = chunks.into_iter().unzip();
    remarks.extend(Oddities::remarks(&oddities));

    let mut totals = new_tallies();
    for tallies in tallies {
        totals.iter_mut().zip(tallies).for_each(|(total, tally)| total.add(tally));
    }
    let is_guessed = options.header.is_none() && head.len() == SAMPLE_ROWS && !profile.is_typed();
    if is_guessed && totals.iter().any(Tally::is_mostly_numbers) && options.roles.is_empty() {
        return Err(Error::data(format!(
            "its numbers start below the {SAMPLE_ROWS} lines in which a header is sought; pass \
             over the titles with --skip-rows"
        )));
    }
    let names = layout.names(remarks);
    let named: Vec<_> = names.iter().map(String::as_str).zip(&totals).collect();
    let settled = settle(&named, delimiter, options, remarks)?.into_iter().enumerate();
    // A delimiter at the end of every line, or a margin in a spreadsheet, makes no column.
    let is_margin =
        |place: usize| totals[place].is_blank() && layout.is_unnamed(place) && layout.width > 1;
    let (fields, columns): (Vec<_>, _) = settled
        .filter(|&(place, _)| !is_margin(place))
        .map(|(place, (field, kind))| {
            let is_index = place == 0 && layout.header.is_some() && layout.is_unnamed(0);
            (if is_index { as_index(field) } else { field }, (place, kind))
        })
        .unzip();
    Ok(Some(Box::new(Delimited { content, rules, nulls, fields: fields.into(), columns, chunks })))
}

/// The cells of a record that lies on one line.
pub(super) fn cells_of(line: &str, delimiter: u8) -> Result<Vec<String>> {
    let (dialect, mut cells) =
        (Dialect { delimiter, newline: b'\n', backslashes: false }, Vec::new());
    let read = Records::new(line, dialect, 0).next(&mut cells);
    read.map_err(|_| Error::data("it opens a quote that is not closed"))?;
    Ok(cells.iter().map(|cell| cell.text().into_owned()).collect())
}

/// Fails if a file whose sample shows no table has anything else in it.
fn only_blank_lines(content: &Content, sample: &Sample, dialect: Dialect) -> Result<()> {
    let (mut records, mut cells) = (Records::new(&sample.text, dialect, sample.line), Vec::new());
    let mut is_blank =
        sample.text.is_empty() || sample.offset + sample.text.len() as u64 == content.len();
    while is_blank && records.next(&mut cells)? {
        is_blank = cells.iter().all(|cell| cell.is_blank());
    }
    let advice = "it starts with too many blank lines; pass over them with --skip-rows";
    if is_blank { Ok(()) } else { Err(Error::data(advice)) }
}

impl FileTable for Delimited {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn part_rows(&self) -> Vec<Option<u64>> {
        self.chunks.iter().map(|&(_, rows)| Some(rows as u64)).collect()
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        let (span, rows) = &self.chunks[part];
        let mut builders: Vec<_> = (columns.iter())
            .map(|&(column, reading)| {
                let (place, kind) = self.columns[column];
                let kind = if reading == Reading::Typed { kind } else { Kind::Text };
                (place, reading, Builder::new(kind, *rows))
            })
            .collect();
        let text = span.text(&self.content)?;
        let read =
            self.rules.each_batch(&text, span.line, &mut Oddities::default(), &mut |batch| {
                for (place, reading, builder) in &mut builders {
                    let (cells, nulls) = (batch.column(*place), &self.nulls);
                    match reading {
                        Reading::Typed => builder.extend(cells.map(Cell::trimmed), nulls),
                        Reading::Text => builder.extend(cells.map(Cell::text), nulls),
                        Reading::Verbatim => builder.extend(cells.map(Cell::verbatim), nulls),
                    }
                }
            })?;
        if read != *rows {
            return Err(changed());
        }
        let arrays = builders.into_iter().map(|(.., builder)| builder.finish()).collect();
        Ok(Box::new(std::iter::once(unnamed_batch(arrays, read))))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        let span = &self.chunks[part].0;
        let mut lines = Vec::<u64>::new();
        // If the file can no longer be read, the chunk's first line is the best that is known.
        let _ = span.text(&self.content).and_then(|text| {
            self.rules.each_batch(&text, span.line, &mut Oddities::default(), &mut |batch| {
                lines.extend(&batch.lines)
            })
        });
        format!("line {}", lines.get(row).unwrap_or(&span.line))
    }

    fn is_delimited(&self) -> bool {
        true
    }
}
