//! Parquet, in the types that other programs read back as they were meant.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, RecordBatch, new_empty_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType, Field, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, SchemaRef,
    TimeUnit,
};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::{Failure, Output};
use crate::table::columns::map_batch_leaves;
use crate::{Error, Result};

/// A row group is held in memory until it is written, so it is closed at about this size.
const ROW_GROUP_BYTES: usize = 64 << 20;

const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// A column's order in the footer, in Thrift's compact form: IEEE 754's total one, or its type's.
const TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];
const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
/// What follows the columns' orders: the footer's closing byte, its length, and `PAR1`.
const AFTER_ORDERS: usize = 9;

pub(super) struct Parquet {
    writer: ArrowWriter<Sink>,
    leaves: usize,
}

impl Parquet {
    pub(super) fn start(output: Output, schema: SchemaRef) -> Result<Self, Failure> {
        let no_rows = RecordBatch::new_empty(schema);
        // The library writes no interval that has both months and days, so it is given their
        // bytes, under the Parquet type that it would give a simpler interval.
        let mut declare = |field: &Field, cells: &ArrayRef| match *cells.data_type() == INTERVAL {
            true => Ok(Some(new_empty_array(&DataType::Interval(IntervalUnit::DayTime)))),
            false => storable(field, cells),
        };
        let declared = map_batch_leaves(&no_rows, &mut declare)?.schema();
        let declared = ArrowSchemaConverter::new().convert(&declared)?;
        let leaves = declared.num_columns();
        let options = ArrowWriterOptions::new()
            .with_properties(
                WriterProperties::builder().set_compression(Compression::SNAPPY).build(),
            )
            .with_parquet_schema(declared);
        let stored = map_batch_leaves(&no_rows, &mut storable)?.schema();
        let sink = Sink { output, ending: None };
        Ok(Self { writer: ArrowWriter::try_new_with_options(sink, stored, options)?, leaves })
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<(), Failure> {
        self.writer.write(&map_batch_leaves(batch, &mut storable)?)?;
        if self.writer.in_progress_size() > ROW_GROUP_BYTES {
            self.writer.flush()?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Output, Failure> {
        self.writer.flush()?;
        self.writer.inner_mut().ending = Some(Vec::new());
        let Sink { mut output, ending } = self.writer.into_inner()?;
        let mut ending = ending.unwrap_or_default();
        order_floats_by_type(&mut ending, self.leaves);
        output.write_all(&ending)?;
        Ok(output)
    }
}

/// Passes bytes on, until it is told to keep the file's ending.
struct Sink {
    output: Output,
    ending: Option<Vec<u8>>,
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.ending {
            Some(ending) => ending.write(bytes),
            None => self.output.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// The library always declares the total order for floats, and Polars 1 refuses a file that does.
/// The statistics hold under the type's order too, which only promises less about NaN and -0.
fn order_floats_by_type(ending: &mut [u8], leaves: usize) {
    let end = ending.len().saturating_sub(AFTER_ORDERS);
    let orders = &mut ending[end.saturating_sub(leaves * TYPE_ORDER.len())..end];
    // A footer that ends in anything else is left as it is.
    if orders.chunks(TYPE_ORDER.len()).all(|order| order == TOTAL_ORDER || order == TYPE_ORDER) {
        orders.chunks_mut(TYPE_ORDER.len()).for_each(|order| order.copy_from_slice(&TYPE_ORDER));
    }
}

/// Parquet has no seconds and no dates in milliseconds: left alone, they become bare integers.
fn storable(_: &Field, cells: &ArrayRef) -> Result<Option<ArrayRef>> {
    let data_type = match cells.data_type() {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,
        other if *other == INTERVAL => {
            let intervals = cells.as_primitive::<IntervalMonthDayNanoType>().iter();
            let bytes = intervals.map(|interval| interval.map(interval_bytes).transpose());
            let bytes = bytes.collect::<Result<Vec<_>>>()?.into_iter();
            return Ok(Some(Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                bytes, 12,
            )?)));
        }
        _ => return Ok(None),
    };
    let exact = CastOptions { safe: false, ..CastOptions::default() };
    Ok(Some(cast_with_options(cells, &data_type, &exact)?))
}

fn interval_bytes(interval: IntervalMonthDayNano) -> Result<Vec<u8>> {
    let IntervalMonthDayNano { months, days, nanoseconds } = interval;
    match i32::try_from(nanoseconds / 1_000_000) {
        Ok(millis) if nanoseconds % 1_000_000 == 0 => {
            Ok([months, days, millis].map(i32::to_le_bytes).concat())
        }
        _ => Err(Error::data("it holds an interval that Parquet cannot; write an Arrow file")),
    }
}
