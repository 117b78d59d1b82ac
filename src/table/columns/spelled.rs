//! Text for the values that Arrow cannot spell, or spells as their storage.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, StringBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Int64Type, TimeUnit};
use arrow::util::display::{ArrayFormatter, FormatOptions, array_value_to_string};

use super::cells::ticks_per_second;
use super::leaves::{map_batch_leaves, map_leaves};
use super::periods::Periods;
use crate::Result;
use crate::series::Zone;

/// The batch with text for its zoned timestamps and UUIDs, and dates for pandas' periods.
#[cfg_attr(not(feature = "plot"), expect(dead_code))]
pub(crate) fn spelled_batch(batch: &RecordBatch) -> Result<RecordBatch> {
    map_batch_leaves(batch, &mut spell)
}

/// The column with text for its zoned timestamps.
pub(crate) fn spelled(column: &ArrayRef) -> Result<ArrayRef> {
    let field = Field::new("", column.data_type().clone(), true);
    Ok(map_leaves(&field, column, &mut spell)?.unwrap_or_else(|| column.clone()))
}

/// One cell, for a message or a label.
pub(crate) fn cell_text(column: &ArrayRef, row: usize) -> Option<String> {
    array_value_to_string(&spelled(&column.slice(row, 1)).ok()?, 0).ok()
}

fn spell(field: &Field, cells: &ArrayRef) -> Result<Option<ArrayRef>> {
    match cells.data_type() {
        DataType::Timestamp(unit, Some(zone)) => {
            // An instant is still right in UTC, if its zone is unknown.
            with_offsets(cells, *unit, &Zone::parse(zone).unwrap_or(Zone::UTC)).map(Some)
        }
        DataType::FixedSizeBinary(16) if field.extension_type_name() == Some("arrow.uuid") => {
            let uuids = cells.as_fixed_size_binary().iter().map(|bytes| bytes.map(uuid));
            Ok(Some(Arc::new(uuids.collect::<StringArray>())))
        }
        _ => Periods::of(field).map(|periods| periods.starts(cells)).transpose(),
    }
}

/// RFC 3339, with the offsets of our own zone database.
fn with_offsets(cells: &ArrayRef, unit: TimeUnit, zone: &Zone) -> Result<ArrayRef> {
    let per_second = ticks_per_second(unit);
    let ticks = cast(cells, &DataType::Int64)?;
    let mut offsets = Vec::with_capacity(ticks.len());
    let local = ticks.as_primitive::<Int64Type>().iter().map(|ticks| {
        let shifted = ticks.map(|ticks| {
            let minutes = i64::from(zone.offset_at(ticks.div_euclid(per_second)) / 60);
            ticks.checked_add(minutes * 60 * per_second).map_or((ticks, 0), |at| (at, minutes))
        });
        offsets.push(shifted.map(|(_, minutes)| minutes));
        shifted.map(|(local, _)| local)
    });
    let local: arrow::array::Int64Array = local.collect();
    let local = cast(&local, &DataType::Timestamp(unit, None))?;
    let clock = ArrayFormatter::try_new(&local, &FormatOptions::new().with_display_error(false))?;
    let mut texts = StringBuilder::with_capacity(offsets.len(), 26 * offsets.len());
    for (row, minutes) in offsets.into_iter().enumerate() {
        let Some(minutes) = minutes else {
            texts.append_null();
            continue;
        };
        clock.value(row).write(&mut texts)?;
        if minutes != 0 {
            let (sign, size) = (if minutes < 0 { '-' } else { '+' }, minutes.abs());
            // Writing to memory cannot fail.
            let _ = write!(texts, "{sign}{:02}:{:02}", size / 60, size % 60);
        }
        texts.append_value(if minutes == 0 { "Z" } else { "" });
    }
    Ok(Arc::new(texts.finish()))
}

fn uuid(bytes: &[u8]) -> String {
    let hex = |group: &[u8]| group.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-")
}
