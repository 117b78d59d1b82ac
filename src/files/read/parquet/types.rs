//! The Arrow types of a Parquet file's columns, where the library's choice would lose something.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, IntervalMonthDayNanoArray, RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Field, IntervalMonthDayNano, Schema, SchemaRef, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetStatisticsPolicy};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::refused;
use crate::Result;
use crate::files::read::content::Content;
use crate::files::read::ipc_schema::mend_message;
use crate::table::columns::map_batch_leaves;

/// How to decode a file, and which of its leaves are intervals that come out as bytes.
pub(super) fn load(content: &Content) -> Result<(ArrowReaderMetadata, Vec<usize>)> {
    let options = ArrowReaderOptions::new()
        .with_skip_arrow_metadata(true)
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let load = |options| ArrowReaderMetadata::load(&content.open()?, options).map_err(refused);
    let mut bare = load(options.clone())?;
    let hint = writers_schema(bare.metadata());
    let hinted = hint.as_ref().map(leaf_types).transpose()?.unwrap_or_default();

    let is_interval = |&leaf: &usize| {
        bare.parquet_schema().column(leaf).converted_type() == ConvertedType::INTERVAL
            && !matches!(hinted.get(leaf), Some(DataType::Interval(_)))
    };
    let intervals: Vec<_> = (0..bare.parquet_schema().num_columns()).filter(is_interval).collect();
    // The library would drop their months.
    if !intervals.is_empty() {
        let root = as_bytes(&bare.parquet_schema().root_schema_ptr(), &intervals, &mut 0)?;
        bare = load(options.clone().with_parquet_schema(Arc::new(SchemaDescriptor::new(root))))?;
    }

    let leaves = bare.parquet_schema();
    let stored =
        hint.map(|hint| KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(&hint)));
    let schema = stored.and_then(|hint| parquet_to_arrow_schema(leaves, Some(&vec![hint])).ok());
    let schema = schema.map_or_else(|| bare.schema().clone(), Arc::new);
    let mut places = 0..leaves.num_columns();
    let mut retype = |_: &Field, cells: &ArrayRef| {
        let Some(place) = places.next() else { return Ok(None) };
        let leaf = leaves.column(place);
        let better = match (cells.data_type(), hinted.get(place)) {
            // Seconds are stored as milliseconds, and the library then ignores the zone as well.
            (DataType::Timestamp(unit, Some(_)), Some(DataType::Timestamp(_, zone @ Some(_)))) => {
                Some(DataType::Timestamp(*unit, zone.clone()))
            }
            // INT96 is an instant, and may lie outside the years that nanoseconds reach.
            (DataType::Timestamp(..), None) if leaf.physical_type() == Physical::INT96 => {
                Some(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
            }
            (DataType::Binary, _) if leaf.converted_type() == ConvertedType::ENUM => {
                Some(DataType::Utf8)
            }
            _ => None,
        };
        Ok(better.as_ref().map(new_empty_array))
    };
    let schema = map_batch_leaves(&RecordBatch::new_empty(schema), &mut retype)?.schema();
    if schema.fields() == bare.schema().fields() {
        return Ok((bare, intervals));
    }
    let typed = ArrowReaderMetadata::try_new(bare.metadata().clone(), options.with_schema(schema));
    Ok((typed.map_err(refused)?, intervals))
}

/// The Arrow schema that the writer left in the file, if it can be read.
fn writers_schema(file: &ParquetMetaData) -> Option<SchemaRef> {
    let pairs = file.file_metadata().key_value_metadata()?;
    let encoded = pairs.iter().find(|pair| pair.key == ARROW_SCHEMA_META_KEY)?.value.as_ref()?;
    let mut bytes = BASE64_STANDARD.decode(encoded).ok()?;
    mend_message(&mut bytes);
    let schema: Schema = arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()?;
    Some(Arc::new(schema))
}

fn leaf_types(schema: &SchemaRef) -> Result<Vec<DataType>> {
    let mut types = Vec::new();
    map_batch_leaves(&RecordBatch::new_empty(schema.clone()), &mut |field, _| {
        types.push(field.data_type().clone());
        Ok(None)
    })?;
    Ok(types)
}

/// The type with the leaves `intervals` as plain bytes. `next` counts the leaves.
fn as_bytes(own: &TypePtr, intervals: &[usize], next: &mut usize) -> Result<TypePtr> {
    if let Type::GroupType { basic_info, fields } = &**own {
        let fields = fields.iter().map(|field| as_bytes(field, intervals, next));
        let fields = fields.collect::<Result<_>>()?;
        return Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }));
    }
    *next += 1;
    if !intervals.contains(&(*next - 1)) {
        return Ok(own.clone());
    }
    let bytes = Type::primitive_type_builder(own.name(), Physical::FIXED_LEN_BYTE_ARRAY)
        .with_length(12)
        .with_repetition(own.get_basic_info().repetition());
    Ok(Arc::new(bytes.build().map_err(refused)?))
}

/// Makes intervals of the batch's leaves for which `is_interval` says so, in their order.
pub(super) fn with_intervals(
    batch: &RecordBatch,
    mut is_interval: impl Iterator<Item = bool>,
) -> Result<RecordBatch> {
    let interval = |bytes: &[u8]| {
        let [months, days, millis] =
            [0, 1, 2].map(|at| i32::from_le_bytes(bytes.as_chunks().0[at]));
        IntervalMonthDayNano::new(months, days, i64::from(millis) * 1_000_000)
    };
    map_batch_leaves(batch, &mut |_, cells| {
        let is_interval = is_interval.next() == Some(true);
        Ok(cells.as_fixed_size_binary_opt().filter(|_| is_interval).map(|cells| {
            let intervals = cells.iter().map(|bytes| bytes.map(interval));
            Arc::new(intervals.collect::<IntervalMonthDayNanoArray>()) as ArrayRef
        }))
    })
}
