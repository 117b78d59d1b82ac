//! Fitting series with hindsight, and applying a model to new rows.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use periodik::arrow::array::{
    ArrayRef, Float64Array, Int64Array, RecordBatch, TimestampSecondArray,
};
use periodik::table::{AnnotateOptions, ScanOptions, annotate, fit};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SERIES: i64 = 50;
const HOURS: i64 = 1008;
const MINUTES: i64 = 40_320;

/// Hourly series with a daily cycle.
fn table(hours: Range<i64>) -> RecordBatch {
    daily(SERIES, hours, 3600)
}

/// So many `series` with a daily cycle, whose rows are a `step` of seconds apart.
fn daily(series: i64, steps: Range<i64>, step: i64) -> RecordBatch {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let rows = || (0..series).flat_map(|id| steps.clone().map(move |row| (id, row * step)));
    let values = rows().map(|(_, at)| (TAU * at as f64 / 86_400.0).sin() + rng.random::<f64>());
    let times = rows().map(|(_, at)| 1_700_000_000 + at);
    let columns: [(&str, ArrayRef); 3] = [
        ("unique_id", Arc::new(Int64Array::from_iter_values(rows().map(|(id, _)| id)))),
        ("ds", Arc::new(TimestampSecondArray::from_iter_values(times))),
        ("y", Arc::new(Float64Array::from_iter_values(values))),
    ];
    RecordBatch::try_from_iter(columns).expect("the columns are of one length")
}

fn annotation(c: &mut Criterion) {
    let (history, new) = ([table(0..HOURS)], [table(HOURS..2 * HOURS)]);
    let (schema, one_thread) = (history[0].schema(), ScanOptions::new().threads(1));
    let fitted = || fit(schema.clone(), &history, &one_thread).expect("the table is sound").model;
    let (model, options) = (fitted(), AnnotateOptions::from(one_thread.clone()));
    let mut group = c.benchmark_group("annotate");
    group.sample_size(10).throughput(Throughput::Elements((SERIES * HOURS) as u64));
    group.bench_function("with hindsight", |b| {
        b.iter(|| annotate(schema.clone(), &history, &options).expect("the table is sound"));
    });
    group.bench_function("fit a model", |b| b.iter(fitted));
    group.bench_function("apply a model", |b| {
        b.iter(|| model.annotate(schema.clone(), &new, &options).expect("the model fits"));
    });
    let weeks = [daily(1, 0..MINUTES, 60)];
    group.throughput(Throughput::Elements(MINUTES as u64));
    group.bench_function("fit a model to four weeks of minutes", |b| {
        b.iter(|| fit(schema.clone(), &weeks, &one_thread).expect("the table is sound"));
    });
    group.finish();
}

criterion_group!(benches, annotation);
criterion_main!(benches);
