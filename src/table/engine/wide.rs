//! A wide table with no ids: stored column by column, so that only the series in hand are whole.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::buffer::Buffer;

use super::buckets::Buckets;
use super::item::{Group, MOST_ROWS};
use super::{Judged, Run};
use crate::Result;
use crate::table::decode::Block;
use crate::table::parallel::{self, lock, unlock};

/// Reading is this share of the work, as progress is shown.
const READING_SHARE: f64 = 0.4;

pub(super) fn run<T: Send>(run: &Run<'_, T>) -> Result<()> {
    let (lanes, rows) = (Buckets::new(run.options.memory / 2), AtomicUsize::new(0));
    parallel::for_each(run.source.parts(), |part| {
        for chunk in run.decoder.chunks(part)? {
            run.options.check_cancelled()?;
            let chunk = chunk?;
            for (lane, words) in chunk.block.lanes.iter().enumerate() {
                lanes.put(lane as u64, part as u64, words.typed_data())?;
            }
            rows.fetch_add(chunk.runs.rows(0).len(), Ordering::Relaxed);
            run.progress.rows_read(chunk.source_rows, READING_SHARE);
        }
        run.progress.part_read(READING_SHARE);
        Ok(())
    })?;
    let rows = rows.into_inner();
    if rows == 0 {
        return Ok(());
    }

    let load = |lane: usize| -> Result<Buffer> {
        let mut words = Vec::new();
        if rows <= MOST_ROWS {
            words.reserve_exact(rows);
            for segment in lanes.take(lane as u64) {
                words.extend_from_slice(&segment?);
            }
        }
        Ok(Buffer::from_vec(words))
    };
    let shared = (0..run.decoder.value_lane(0)).map(load).collect::<Result<Vec<_>>>()?;
    let columns = run.decoder.layout.values.len();
    let results = Mutex::new(Vec::new());
    parallel::for_each(columns, |column| {
        let lanes = [&shared[..], &[load(run.decoder.value_lane(column))?]].concat();
        let mut group = Group::new(&[], rows, Block { lanes });
        let judged = group.judge(&run.decoder, column..column + 1, run.judge)?;
        lock(&results).push((column, judged));
        run.progress.advance((1.0 - READING_SHARE) / columns as f64);
        Ok(())
    })?;
    let mut results = unlock(results);
    results.sort_unstable_by_key(|(column, _)| *column);
    let results = results.into_iter().flat_map(|(_, judged)| judged).collect();
    lock(&run.judged).insert(Box::default(), Judged { rows, results });
    Ok(())
}
