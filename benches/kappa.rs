//! κ of maps and graphs, and the sweep that checks it.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use periodik::dynamics::TransitionMap;
use periodik::graph::Graph;
use periodik::verify::Verifier;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn maps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("map_kappa");
    for n in [4, 1_000, 1_000_000] {
        let ring = TransitionMap::new((0..n).map(|state| (state + 1) % n).collect()).unwrap();
        group.bench_function(BenchmarkId::new("ring", n), |b| b.iter(|| black_box(&ring).kappa()));
    }
    group.finish();
}

fn graph(edges: impl Iterator<Item = (usize, usize)>) -> Graph {
    Graph::from_edges(edges.map(|(from, to)| (from.to_string(), to.to_string()))).unwrap()
}

/// Node i has an edge to i + step, round the ring, for each step.
fn circulant(n: usize, steps: &[usize]) -> Graph {
    graph((0..n).flat_map(|node| steps.iter().map(move |step| (node, (node + step) % n))))
}

fn graphs(criterion: &mut Criterion) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let random = (0..40_000).map(|_| (rng.random_range(0..2_000), rng.random_range(0..2_000)));
    let cases = [
        ("ring/1000000", circulant(1_000_000, &[1])),
        ("two_way_ring/100000", circulant(100_000, &[1, 99_999])),
        ("random/2000x40000", graph(random)),
        ("complete/300", circulant(300, &Vec::from_iter(1..300))),
    ];
    let mut group = criterion.benchmark_group("topology");
    for (name, graph) in cases {
        group.bench_function(name, |b| b.iter(|| black_box(&graph).topology()));
    }
    group.finish();
}

fn sweep(criterion: &mut Criterion) {
    criterion.bench_function("verify/default", |b| b.iter(|| Verifier::new().run().unwrap()));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = maps, graphs, sweep
}
criterion_main!(benches);
