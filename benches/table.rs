//! From batches to series and back. The values are constant, so the detector has nothing to do.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use periodik::arrow::array::{
    ArrayRef, Float64Array, Int64Array, RecordBatch, TimestampSecondArray,
};
use periodik::arrow::compute::cast;
use periodik::arrow::datatypes::DataType;
use periodik::table::{ScanOptions, scan};

const SERIES: i64 = 1000;
const POINTS: i64 = 1000;

/// An hourly table in which `place` gives each row's series and hour.
fn table(place: fn(i64) -> (i64, i64), as_text: bool) -> RecordBatch {
    let rows = || (0..SERIES * POINTS).map(place);
    let hours = rows().map(|(_, hour)| 1_700_000_000 + 3600 * hour);
    let stored = |column: ArrayRef| match as_text {
        true => cast(&column, &DataType::Utf8).expect("any column can be text"),
        false => column,
    };
    RecordBatch::try_from_iter([
        ("unique_id", stored(Arc::new(Int64Array::from_iter_values(rows().map(|(id, _)| id))))),
        ("ds", stored(Arc::new(TimestampSecondArray::from_iter_values(hours)))),
        ("y", Arc::new(Float64Array::from_iter_values(rows().map(|_| 1.0)))),
    ])
    .expect("the columns are of one length")
}

fn arrangements(c: &mut Criterion) {
    let by_id = |row| (row / POINTS, row % POINTS);
    let by_time = |row| (row % SERIES, row / SERIES);
    let one_thread = ScanOptions::new().threads(1);
    let mut group = c.benchmark_group("table");
    group.sample_size(10).throughput(Throughput::Elements((SERIES * POINTS) as u64));
    for (name, rows, options) in [
        ("grouped", table(by_id, false), one_thread.clone()),
        ("grouped, as text", table(by_id, true), one_thread.clone()),
        ("ordered by time", table(by_time, false), one_thread.clone()),
        ("ordered by time, spilled", table(by_time, false), one_thread.clone().memory(1 << 20)),
    ] {
        let batches = [rows];
        group.bench_function(name, |b| {
            b.iter(|| scan(batches[0].schema(), &batches, &options).expect("the table is sound"));
        });
    }
    group.finish();
}

criterion_group!(benches, arrangements);
criterion_main!(benches);
