//! Parquet, in the types that other programs read back as they were meant.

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

pub(super) struct Parquet(ArrowWriter<Output>);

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
        let options = ArrowWriterOptions::new()
            .with_properties(
                WriterProperties::builder().set_compression(Compression::SNAPPY).build(),
            )
            .with_parquet_schema(ArrowSchemaConverter::new().convert(&declared)?);
        let stored = map_batch_leaves(&no_rows, &mut storable)?.schema();
        Ok(Self(ArrowWriter::try_new_with_options(output, stored, options)?))
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<(), Failure> {
        self.0.write(&map_batch_leaves(batch, &mut storable)?)?;
        if self.0.in_progress_size() > ROW_GROUP_BYTES {
            self.0.flush()?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Output, Failure> {
        Ok(self.0.into_inner()?)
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
