//! The expressions of `periodik.polars`. Polars calls them on its own threads, without the GIL.

mod abi;

use std::num::NonZero;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, new_empty_array};
use arrow::compute::{cast, concat, concat_batches};
use arrow::datatypes::{DataType, Field, Fields, Float64Type, Schema};
use rayon::ThreadPoolBuilder;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::options::Options;
use crate::table::chunked::{Chunked, batches};
use crate::table::columns::described;
use crate::table::groups::Groups;
use crate::table::{self, AnnotateOptions, ScanOptions, packed};
use crate::{Error, Result};

/// Keeps the added columns' names from the inputs', which are not in the struct beside them.
const APART: &str = "periodik:";

/// What Python sends with each call, as a pickle.
#[derive(Deserialize)]
struct Arguments {
    options: Map<String, Value>,
    /// With a list for each group: which share of them to judge, and how many shares there are.
    share: Option<(usize, NonZero<usize>)>,
    /// Whether the columns come as the fields of one struct.
    in_struct: bool,
}

impl Arguments {
    fn read(pickle: &[u8]) -> Result<Self> {
        serde_pickle::from_slice(pickle, serde_pickle::DeOptions::new())
            .map_err(|cause| Error::usage(format!("cannot read the options: {cause}")))
    }
}

#[derive(Clone, Copy)]
enum Function {
    /// The values and then any time columns, to a packed row of a scan for each group.
    Detect,
    /// The packed rows of every share, to a struct of a scan's columns.
    Unpack,
    /// The values and any times of one group, to a struct of the columns that `annotate` adds.
    Annotate,
    /// p-values to q-values.
    QValue,
}

impl Function {
    /// The type of the result, under the name of the first input.
    fn field(self, columns: Vec<Chunked>, arguments: &[u8]) -> Result<Field> {
        let Arguments { options, in_struct, .. } = Arguments::read(arguments)?;
        let columns = if in_struct { fields_of(&columns) } else { columns };
        let (name, options) = (name_of(&columns)?, Options::from_values(&options)?);
        let kind = match self {
            Self::Detect => DataType::BinaryView,
            Self::Unpack => packed::unpack([].into_iter(), &options.scan)?.data_type().clone(),
            Self::Annotate => {
                let (columns, options) = to_annotate(columns, options);
                let own = batches(columns)?.0;
                DataType::Struct(added(&*table::annotate_schema(&own, &options)?, &own))
            }
            Self::QValue => DataType::Float64,
        };
        Ok(Field::new(name, kind, true))
    }

    fn cells(self, columns: Vec<Chunked>, arguments: &[u8]) -> Result<(Field, ArrayRef)> {
        let Arguments { options, share, in_struct } = Arguments::read(arguments)?;
        let columns = if in_struct { fields_of(&columns) } else { columns };
        let (name, options) = (name_of(&columns)?, Options::from_values(&options)?);
        stay_on_this_thread()?;
        let cells: ArrayRef = match self {
            Self::Detect => {
                let (columns, options) = named(columns, options.scan);
                let (schema, batches) = batches(columns)?;
                let groups = match share {
                    Some((_, shares)) => Groups::of_lists(&schema, &batches, shares.get())?,
                    None => Groups::one(&schema, &batches),
                };
                Arc::new(packed::scan(&groups, share.map_or(0, |share| share.0), options)?)
            }
            Self::Unpack => {
                let (_, batches) = batches(columns)?;
                let rows = batches
                    .iter()
                    .flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
                let cells = rows.map(|(batch, row)| {
                    let judged = batch.columns().iter().find(|share| share.is_valid(row))?;
                    Some(judged.as_binary_view_opt()?.value(row))
                });
                Arc::new(packed::unpack(cells, &options.scan)?)
            }
            Self::Annotate => Arc::new(annotate(columns, options)?),
            Self::QValue => Arc::new(table::q_values(p_values(&columns[0])?.as_primitive())),
        };
        Ok((Field::new(name, cells.data_type().clone(), true), cells))
    }
}

/// The fields of the first column, if it is a struct.
fn fields_of(columns: &[Chunked]) -> Vec<Chunked> {
    let Some(Chunked { field, chunks }) = columns.first() else { return Vec::new() };
    let DataType::Struct(fields) = field.data_type() else { return Vec::new() };
    let column = |(place, field): (usize, &Arc<Field>)| Chunked {
        field: Field::clone(field),
        chunks: chunks.iter().map(|chunk| chunk.as_struct().column(place).clone()).collect(),
    };
    fields.iter().enumerate().map(column).collect()
}

fn name_of(columns: &[Chunked]) -> Result<String> {
    let first = columns.first().ok_or_else(|| Error::usage("the expression has no column"))?;
    Ok(first.field.name().clone())
}

/// Polars already shares the work among its threads. Each becomes the only worker of a pool of
/// ours, so that the library's parallel loops run in place and start no thread.
fn stay_on_this_thread() -> Result<()> {
    if rayon::current_thread_index().is_none() {
        let pool = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        // The thread stays in the pool for as long as it lives.
        std::mem::forget(pool.map_err(|cause| Error::io("cannot use Polars' thread", cause))?);
    }
    Ok(())
}

/// Gives the inputs distinct names, and the options the role of each.
fn named(mut columns: Vec<Chunked>, options: ScanOptions) -> (Vec<Chunked>, ScanOptions) {
    let mut names: Vec<String> = Vec::new();
    for column in &mut columns {
        let mut name = column.field.name().clone();
        while name.is_empty() || names.contains(&name) {
            name.push_str(if name.is_empty() { "value" } else { "_" });
        }
        column.field.set_name(name.clone());
        names.push(name);
    }
    let mut options = options.no_id().across(false);
    if !options.events {
        options = options.value([names.remove(0)]);
    }
    options.time = Some(names);
    (columns, options)
}

fn to_annotate(columns: Vec<Chunked>, options: Options) -> (Vec<Chunked>, AnnotateOptions) {
    let prefix = format!("{APART}{}", options.scan.prefix);
    let (columns, scan) = named(columns, options.scan.prefix(prefix));
    (columns, options.judging.annotating(scan))
}

fn annotate(columns: Vec<Chunked>, options: Options) -> Result<StructArray> {
    let (columns, options) = to_annotate(columns, options);
    let (own, batches) = batches(columns)?;
    let annotated = table::annotate(own.clone(), &batches, &options)?;
    let whole = concat_batches(&annotated.schema, &annotated.batches)?;
    let cells = whole.columns()[own.fields().len()..].to_vec();
    Ok(StructArray::try_new(added(&annotated.schema, &own), cells, None)?)
}

fn added(all: &Schema, own: &Schema) -> Fields {
    let renamed = |field: &Field| field.clone().with_name(field.name().replacen(APART, "", 1));
    all.fields().iter().skip(own.fields().len()).map(|field| renamed(field)).collect()
}

fn p_values(column: &Chunked) -> Result<ArrayRef> {
    let (name, kind) = (column.field.name(), column.field.data_type());
    if !kind.is_numeric() {
        let held = described(kind);
        return Err(Error::usage(format!("column `{name}` holds {held}, and not p-values")));
    }
    let cells = cast(&whole(column)?, &DataType::Float64)?;
    let mut numbers = cells.as_primitive::<Float64Type>().iter().flatten();
    match numbers.find(|p| !p.is_nan() && !(0.0..=1.0).contains(p)) {
        Some(p) => {
            Err(Error::data(format!("{p} in column `{name}` is not a p-value, from 0 to 1")))
        }
        None => Ok(cells.clone()),
    }
}

fn whole(column: &Chunked) -> Result<ArrayRef> {
    Ok(match &column.chunks[..] {
        [] => new_empty_array(column.field.data_type()),
        chunks => concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
    })
}
