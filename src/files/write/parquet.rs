//! Parquet, in the types that other programs read back as they were meant.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, RecordBatch, new_empty_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType, Field, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, SchemaRef,
    TimeUnit,
};
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::behind::Behind;
use super::{Failure, Output};
use crate::table::columns::map_batch_leaves;
use crate::{Error, Result};

/// A row group is held in memory until it is written, so it is closed at about this size, or this
/// many rows. It grows by this many rows at most.
const ROW_GROUP: (usize, usize) = (64 << 20, 1 << 20);
const SLICE_ROWS: usize = 1 << 16;

/// Most columns of floats never repeat a value, so their dictionary is given up at this size.
const FLOAT_DICTIONARY_BYTES: usize = 128 << 10;

const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// A column's order in the footer, in Thrift's compact form: IEEE 754's total one, or its type's.
const TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];
const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
/// What follows the columns' orders: the footer's closing byte, its length, and `PAR1`.
const AFTER_ORDERS: usize = 9;

pub(super) struct Parquet {
    file: Behind<SerializedFileWriter<Sink>, ParquetError>,
    /// How many row groups have been ended.
    groups: usize,
    factory: ArrowRowGroupWriterFactory,
    /// The columns of the row group at hand, if it has any rows.
    columns: Vec<ArrowColumnWriter>,
    rows: usize,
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
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        for column in declared.columns().iter().filter(|c| c.physical_type() == Type::DOUBLE) {
            properties = properties.set_column_dictionary_page_size_limit(
                column.path().clone(),
                FLOAT_DICTIONARY_BYTES,
            );
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_parquet_schema(declared);
        let stored = map_batch_leaves(&no_rows, &mut storable)?.schema();
        let sink = Sink { output, ending: None };
        let (file, factory) =
            ArrowWriter::try_new_with_options(sink, stored, options)?.into_serialized_writer()?;
        Ok(Self { file: Behind::new(file), groups: 0, factory, columns: Vec::new(), rows: 0 })
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<(), Failure> {
        let mut left = map_batch_leaves(batch, &mut storable)?;
        while left.num_rows() > 0 {
            let rows = left.num_rows().min(SLICE_ROWS).min(ROW_GROUP.1 - self.rows);
            self.encode(&left.slice(0, rows))?;
            left = left.slice(rows, left.num_rows() - rows);
            let bytes = self.columns.iter().map(ArrowColumnWriter::get_estimated_total_bytes);
            if bytes.sum::<usize>() > ROW_GROUP.0 || self.rows == ROW_GROUP.1 {
                self.end_row_group()?;
            }
        }
        Ok(())
    }

    /// Adds rows to the row group, its columns in parallel.
    fn encode(&mut self, batch: &RecordBatch) -> Result<(), Failure> {
        if self.rows == 0 {
            self.columns = self.factory.create_column_writers(self.groups)?;
        }
        self.rows += batch.num_rows();
        let mut leaves = Vec::new();
        for (field, cells) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            leaves.extend(compute_leaves(field, cells)?);
        }
        let columns = self.columns.par_iter_mut().zip(leaves).with_max_len(1);
        Ok(columns.try_for_each(|(column, leaf)| column.write(&leaf))?)
    }

    fn end_row_group(&mut self) -> Result<(), Failure> {
        if std::mem::take(&mut self.rows) > 0 {
            let columns = std::mem::take(&mut self.columns);
            self.groups += 1;
            self.file.start(|file| {
                let mut group = file.next_row_group()?;
                for column in columns {
                    column.close()?.append_to_row_group(&mut group)?;
                }
                group.close().map(drop)
            })?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Output, Failure> {
        self.end_row_group()?;
        let mut file = self.file.take()?;
        let leaves = file.schema_descr().num_columns();
        file.inner_mut().ending = Some(Vec::new());
        let Sink { mut output, ending } = file.into_inner()?;
        let mut ending = ending.unwrap_or_default();
        order_floats_by_type(&mut ending, leaves);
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
