//! `cycles` and `segment` on one series, from a thousand points to a million.

use std::sync::Arc;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use periodik::arrow::array::{ArrayRef, Float64Array, RecordBatch};
use periodik::table::{ScanOptions, cycles, segment};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A noisy sawtooth whose laps are 20 to 50 points long. If it `pauses`, its middle third is flat.
fn sawtooth(points: usize, pauses: bool) -> RecordBatch {
    let (mut rng, mut phase, mut lap) = (ChaCha8Rng::seed_from_u64(1), 0.0, 35.0);
    let values = (0..points).map(|point| {
        phase += 1.0 / lap;
        if phase >= 1.0 {
            (phase, lap) = (0.0, rng.random_range(20.0..50.0));
        }
        phase * f64::from(!pauses || 3 * point / points != 1) + 0.2 * rng.random::<f64>()
    });
    let column: ArrayRef = Arc::new(Float64Array::from_iter_values(values));
    RecordBatch::try_from_iter([("y", column)]).expect("there is one column")
}

/// Events about a minute apart, whose middle third come at random.
fn beats(events: usize) -> RecordBatch {
    let (mut rng, mut time) = (ChaCha8Rng::seed_from_u64(1), 0.0);
    let times = (0..events).map(|event| {
        time += match 3 * event / events {
            1 => -60.0 * (1.0 - rng.random::<f64>()).ln(),
            _ => rng.random_range(55.0..65.0),
        };
        time
    });
    let column: ArrayRef = Arc::new(Float64Array::from_iter_values(times));
    RecordBatch::try_from_iter([("time", column)]).expect("there is one column")
}

fn rings(c: &mut Criterion) {
    let options = ScanOptions::new().threads(1);
    let mut group = c.benchmark_group("rings");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for points in [1_000, 10_000, 100_000, 1_000_000] {
        group.throughput(Throughput::Elements(points as u64));
        for (name, pauses) in [("cycles", false), ("segment", true)] {
            let (list, table) = (if pauses { segment } else { cycles }, [sawtooth(points, pauses)]);
            group.bench_function(BenchmarkId::new(name, points), |b| {
                b.iter(|| list(table[0].schema(), &table, &options).expect("the table is sound"));
            });
        }
    }
    let options = options.events(true);
    for events in [1_000, 10_000] {
        let table = [beats(events)];
        group.throughput(Throughput::Elements(events as u64));
        group.bench_function(BenchmarkId::new("segment_events", events), |b| {
            b.iter(|| segment(table[0].schema(), &table, &options).expect("the table is sound"));
        });
    }
    group.finish();
}

criterion_group!(benches, rings);
criterion_main!(benches);
