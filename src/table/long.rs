//! A table whose time runs across its columns, with a row for each of those cells.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{cast, interleave, take};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::columns::Projection;
use super::columns::cells::{Kind, plain_type};
use super::layout::Across;
use super::{Batches, ScanOptions, Source};
use crate::Result;

/// About how many rows a batch has.
const BATCH_ROWS: usize = 1 << 16;

/// A source in long form: itself, unless its time runs across the columns.
pub(crate) struct Long<S> {
    source: S,
    unpivot: Option<Unpivot>,
}

struct Unpivot {
    across: Across,
    origins: Vec<Origin>,
    schema: SchemaRef,
    /// The rows before each part, if the rows are numbered.
    rows_before: Vec<u64>,
}

/// Where a column of the long form comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    RowNumber,
    Kept(usize),
    Heading,
    Cell,
}

impl<S: Source> Long<S> {
    pub(crate) fn new(source: S, options: &ScanOptions) -> Result<Self> {
        let Some(across) = Across::find(&source, options)? else {
            return Ok(Self { source, unpivot: None });
        };
        let own = source.schema();
        let kept = (0..own.fields().len()).filter(|c| across.columns.binary_search(c).is_err());
        let numbers = across.numbers_rows.then_some(Origin::RowNumber);
        let origins = numbers.into_iter().chain(kept.map(Origin::Kept));
        let origins: Vec<_> = origins.chain([Origin::Heading, Origin::Cell]).collect();
        let mut rows_before = vec![0];
        for part in (0..source.parts()).filter(|_| across.numbers_rows) {
            rows_before.push(rows_before[part] + source.count_rows(part..part + 1)?);
        }
        let schema = long_schema(&own, &across, &origins);
        Ok(Self { source, unpivot: Some(Unpivot { across, origins, schema, rows_before }) })
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_unpivoted(&self) -> bool {
        self.unpivot.is_some()
    }
}

fn long_schema(own: &Schema, across: &Across, origins: &[Origin]) -> SchemaRef {
    let cells = || across.columns.iter().map(|&column| own.field(column));
    let is_taken = |name: &String| {
        let is_it = |kept: usize| own.field(kept).name().eq_ignore_ascii_case(name);
        origins.iter().any(|origin| matches!(*origin, Origin::Kept(kept) if is_it(kept)))
    };
    let added = |name: &str, data_type: DataType| {
        let mut names =
            std::iter::once(name.to_owned()).chain((2..).map(|n| format!("{name}_{n}")));
        let field =
            Field::new(names.find(|name| !is_taken(name)).unwrap_or_default(), data_type, true);
        marked(field, "field", name)
    };
    let field = |origin: &Origin| match *origin {
        Origin::RowNumber => marked(added("row", DataType::Int64), "id", "true"),
        Origin::Kept(column) => {
            let field = own.field(column).clone();
            match across.keys.iter().find(|(key, _)| *key == column) {
                Some((_, Some(part))) => marked(marked(field, "field", part), "time", "true"),
                Some((_, None)) => marked(field, "time", "true"),
                None if across.index == Some(column) => marked(field, "id", "true"),
                None => field,
            }
        }
        Origin::Heading => {
            marked(added(across.name, across.times.data_type().clone()), "time", "true")
        }
        Origin::Cell => {
            let field = added("value", common_type(cells().map(Field::data_type)));
            let [first, last] =
                [cells().next(), cells().next_back()].map(|c| c.map_or("", |c| c.name()));
            let between = across.columns.windows(2).flat_map(|pair| pair[0] + 1..pair[1]);
            let mut others = between.map(|c| own.field(c)).filter(|c| c.data_type().is_numeric());
            let but = others.next().map_or(String::new(), |other| match others.count() {
                0 => format!(", but for `{}`", other.name()),
                more => format!(", but for `{}` and {more} more", other.name()),
            });
            let field = marked(field, "across", &format!("`{first}` to `{last}`{but}"));
            let has_numbers = cells().any(|cell| cell.data_type().is_numeric());
            if has_numbers && field.data_type().is_string() {
                marked(field, "mixed", "true")
            } else {
                field
            }
        }
    };
    Arc::new(Schema::new(origins.iter().map(field).collect::<Vec<_>>()))
}

fn marked(field: Field, mark: &str, value: &str) -> Field {
    let mut metadata: HashMap<_, _> =
        field.metadata().iter().map(|(k, v)| (k.clone(), v.clone())).collect();
    metadata.insert(format!("periodik:{mark}"), value.to_owned());
    field.with_metadata(metadata)
}

fn common_type<'a>(types: impl Iterator<Item = &'a DataType>) -> DataType {
    let wider = |a: DataType, b: DataType| match [&a, &b].map(Kind::of) {
        _ if a == b => a,
        [Kind::Text, _] | [_, Kind::Text] => DataType::Utf8,
        _ => DataType::Float64,
    };
    types.map(|own| plain_type(own).clone()).reduce(wider).unwrap_or(DataType::Float64)
}

impl Unpivot {
    /// Turns a part's batches, in which `place` finds each of the source's columns.
    fn turn<'a>(
        &'a self,
        part: usize,
        batches: Batches<'a>,
        place: impl Fn(usize) -> usize + Send + Sync + 'a,
        origins: Vec<Origin>,
        schema: SchemaRef,
    ) -> Batches<'a> {
        let step = (BATCH_ROWS / self.across.columns.len()).max(1);
        let mut next_row = self.rows_before.get(part).copied().unwrap_or(0);
        let shared = Arc::new((place, origins, schema));
        Box::new(batches.flat_map(move |batch| -> Batches<'a> {
            let batch = match batch {
                Ok(batch) => batch,
                Err(error) => return Box::new(std::iter::once(Err(error))),
            };
            let (rows, first_row, shared) = (batch.num_rows(), next_row, shared.clone());
            next_row += rows as u64;
            Box::new((0..rows).step_by(step).map(move |start| {
                let ((place, origins, schema), rows) = (&*shared, start..rows.min(start + step));
                let own = |column| batch.column(place(column)).slice(start, rows.len());
                let numbers = first_row + rows.start as u64..first_row + rows.end as u64;
                let columns = origins.iter().zip(schema.fields());
                let columns =
                    columns.map(|(&origin, to)| self.column(origin, to, &own, numbers.clone()));
                let count = RecordBatchOptions::new()
                    .with_row_count(Some(rows.len() * self.across.columns.len()));
                Ok(RecordBatch::try_new_with_options(
                    schema.clone(),
                    columns.collect::<Result<_>>()?,
                    &count,
                )?)
            }))
        }))
    }

    fn column(
        &self,
        origin: Origin,
        to: &Field,
        own: &dyn Fn(usize) -> ArrayRef,
        rows: Range<u64>,
    ) -> Result<ArrayRef> {
        let (width, count) = (self.across.columns.len(), (rows.end - rows.start) as usize);
        let cells = (0..count).flat_map(|row| (0..width).map(move |column| (column, row)));
        let indices = |pick: fn((usize, usize)) -> usize| {
            UInt32Array::from_iter_values(cells.clone().map(|cell| pick(cell) as u32))
        };
        Ok(match origin {
            Origin::RowNumber => Arc::new(Int64Array::from_iter_values(
                cells.map(|(_, row)| (rows.start + row as u64 + 1) as i64),
            )),
            Origin::Kept(column) => take(&own(column), &indices(|(_, row)| row), None)?,
            Origin::Heading => take(&self.across.times, &indices(|(column, _)| column), None)?,
            Origin::Cell => {
                let columns = self.across.columns.iter().map(|&c| cast(&own(c), to.data_type()));
                let columns = columns.collect::<Result<Vec<_>, _>>()?;
                let columns: Vec<&dyn Array> = columns.iter().map(AsRef::as_ref).collect();
                interleave(&columns, &cells.collect::<Vec<_>>())?
            }
        })
    }
}

impl<S: Source> Source for Long<S> {
    fn schema(&self) -> SchemaRef {
        self.unpivot.as_ref().map_or_else(|| self.source.schema(), |unpivot| unpivot.schema.clone())
    }

    fn parts(&self) -> usize {
        self.source.parts()
    }

    fn rows(&self, part: usize) -> Option<u64> {
        Some(self.source.rows(part)? * self.width() as u64)
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let Some(unpivot) = &self.unpivot else { return self.source.read(part, columns) };
        let origins: Vec<_> = columns.iter().map(|&column| unpivot.origins[column]).collect();
        let needed = Projection::new(
            origins
                .iter()
                .flat_map(|origin| match origin {
                    Origin::Kept(column) => std::slice::from_ref(column),
                    Origin::Cell => &unpivot.across.columns[..],
                    Origin::RowNumber | Origin::Heading => &[],
                })
                .copied(),
        );
        let (batches, schema) =
            (needed.read(&self.source, part)?, unpivot.schema.project(columns)?);
        Ok(unpivot.turn(part, batches, move |column| needed.place(column), origins, schema.into()))
    }

    fn verbatim_schema(&self) -> SchemaRef {
        match &self.unpivot {
            Some(unpivot) => {
                long_schema(&self.source.verbatim_schema(), &unpivot.across, &unpivot.origins)
            }
            None => self.source.verbatim_schema(),
        }
    }

    fn read_verbatim(&self, part: usize) -> Result<Batches<'_>> {
        let batches = self.source.read_verbatim(part)?;
        let Some(unpivot) = &self.unpivot else { return Ok(batches) };
        Ok(unpivot.turn(
            part,
            batches,
            |column| column,
            unpivot.origins.clone(),
            self.verbatim_schema(),
        ))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        self.source.locate(part, row / self.width())
    }
}

impl<S> Long<S> {
    /// How many rows each of the source's gives.
    fn width(&self) -> usize {
        self.unpivot.as_ref().map_or(1, |unpivot| unpivot.across.columns.len())
    }
}

impl<S> Deref for Long<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.source
    }
}

impl<S> DerefMut for Long<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.source
    }
}
