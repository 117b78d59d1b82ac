//! The detector on evenly spaced values: each stage, and whole series of 10² to 10⁶ points.

use std::f64::consts::TAU;
use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use periodik::__bench::{each_stage, scanning};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

#[path = "../src/allocator.rs"]
mod allocator;

fn noise(seed: u64, len: usize) -> impl Iterator<Item = f64> {
    StandardNormal.sample_iter(ChaCha8Rng::seed_from_u64(seed)).take(len)
}

fn daily(seed: u64, len: usize) -> Vec<f64> {
    noise(seed, len)
        .enumerate()
        .map(|(t, noise)| 2.0 * (TAU * t as f64 / 24.0).sin() + noise)
        .collect()
}

fn walk(seed: u64, len: usize) -> Vec<f64> {
    let mut level = 0.0;
    noise(seed, len)
        .map(|step| {
            level += step;
            level
        })
        .collect()
}

fn stages(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stage");
    each_stage(&daily(0, 1024), 24.0, |name, stage| {
        group.bench_function(name, |bencher| bencher.iter(stage));
    });
}

fn whole_series(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("series");
    group.sample_size(10);
    let detector = scanning();
    for (name, make) in [("daily", daily as fn(u64, usize) -> Vec<f64>), ("walk", walk)] {
        for len in [100, 1_000, 10_000, 100_000, 1_000_000] {
            // The work depends on the draw, so each figure is a mean over several.
            let draws: Vec<Vec<f64>> = (0..20).map(|seed| make(seed, len)).collect();
            let mut next = draws.iter().cycle();
            group.throughput(Throughput::Elements(len as u64));
            group.bench_function(BenchmarkId::new(name, len), |bencher| {
                bencher.iter(|| next.next().map(|values| detector.detect(black_box(values))));
            });
        }
    }
}

criterion_group!(benches, stages, whole_series);
criterion_main!(benches);
