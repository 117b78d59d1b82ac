//! κ of maps, of graphs and of graphs that change, and the sweep that checks it.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use periodik::dynamics::TransitionMap;
use periodik::graph::{Graph, LiveGraph};
use periodik::verify::Verifier;
use rand::seq::IndexedRandom;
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

/// A two-way ring whose weights all differ a little, so that no edge alone fills a flow.
fn weighted_ring(n: usize) -> Graph {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let ends = (0..n).flat_map(|node| [(node, (node + 1) % n), ((node + 1) % n, node)]);
    let edges = ends.map(|(a, b)| (a.to_string(), b.to_string(), rng.random_range(1.0..2.0)));
    Graph::from_weighted_edges(edges).unwrap()
}

fn graphs(criterion: &mut Criterion) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let random = (0..40_000).map(|_| (rng.random_range(0..2_000), rng.random_range(0..2_000)));
    let cases = [
        ("ring/1000000", circulant(1_000_000, &[1])),
        ("two_way_ring/100000", circulant(100_000, &[1, 99_999])),
        ("weighted_ring/3000", weighted_ring(3_000)),
        ("weighted_ring/30000", weighted_ring(30_000)),
        ("random/2000x40000", graph(random)),
        ("complete/300", circulant(300, &Vec::from_iter(1..300))),
    ];
    let mut group = criterion.benchmark_group("topology");
    for (name, graph) in cases {
        group.bench_function(name, |b| b.iter(|| black_box(&graph).topology()));
    }
    group.finish();
}

const LIVE_NODES: usize = 100_000;
const GROUP: usize = 5;

/// Whether the edge is added, and its ends.
type Change = (bool, usize, usize);

/// Rings of five nodes, each with two chords and an edge to a later ring.
fn small_components(rng: &mut ChaCha8Rng) -> BTreeSet<(usize, usize)> {
    let mut edges = BTreeSet::new();
    for first in (0..LIVE_NODES).step_by(GROUP) {
        let ring = (0..GROUP).map(|i| (i, (i + 1) % GROUP)).chain([(0, 2), (3, 1)]);
        edges.extend(ring.map(|(from, to)| (first + from, first + to)));
        if first + GROUP < LIVE_NODES {
            edges.insert((first, rng.random_range(first + GROUP..LIVE_NODES)));
        }
    }
    edges
}

/// Half remove any edge, a quarter add one within a ring, and a quarter add one anywhere.
fn random_changes(mut edges: BTreeSet<(usize, usize)>, rng: &mut ChaCha8Rng) -> Vec<Change> {
    let (mut known, mut changes) = (Vec::from_iter(edges.iter().copied()), Vec::new());
    while changes.len() < 20_000 {
        let from = rng.random_range(0..LIVE_NODES);
        let near = from / GROUP * GROUP + rng.random_range(0..GROUP);
        let to = if changes.len() % 4 == 0 { near } else { rng.random_range(0..LIVE_NODES) };
        if changes.len() % 2 == 1 {
            let edge = *known.choose(rng).unwrap();
            changes.extend(edges.remove(&edge).then_some((false, edge.0, edge.1)));
        } else if from != to && edges.insert((from, to)) {
            known.push((from, to));
            changes.push((true, from, to));
        }
    }
    changes
}

/// The time of each change, with the reading of κ after it.
fn time_changes(graph: &Graph, changes: &[Change]) -> Vec<Duration> {
    let mut live = LiveGraph::from(graph.clone());
    let time = |&(is_added, from, to): &Change| {
        let (source, target) = (from.to_string(), to.to_string());
        let apply = if is_added { LiveGraph::add_edge } else { LiveGraph::remove_edge };
        let start = Instant::now();
        apply(&mut live, &source, &target).unwrap();
        black_box((live.kappa(), live.max_kappa(), live.scc_count(), live.routing()));
        start.elapsed()
    };
    changes.iter().map(time).collect()
}

/// Prints the mean and the slowest of the changes, as shares of a fresh computation.
///
/// Each time is the least of five runs, which leaves out the pauses of a busy machine.
fn compare(name: &str, graph: &Graph, changes: &[Change]) {
    let (mut fresh, mut times) = (Duration::MAX, vec![Duration::MAX; changes.len()]);
    for _ in 0..5 {
        let start = Instant::now();
        let _topology = black_box(graph.topology());
        fresh = fresh.min(start.elapsed());
        for (least, time) in times.iter_mut().zip(time_changes(graph, changes)) {
            *least = time.min(*least);
        }
    }
    let mean = times.iter().sum::<Duration>() / times.len() as u32;
    let slowest = times.into_iter().max().unwrap();
    let share = |time: Duration| format!("{time:.1?} ({:.2e})", time.div_duration_f64(fresh));
    println!("changes/{name}: fresh {fresh:.1?}, mean {}, slowest {}", share(mean), share(slowest));
}

fn changes(criterion: &mut Criterion) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let edges = small_components(&mut rng);
    let (sparse, changes) = (graph(edges.iter().copied()), random_changes(edges, &mut rng));
    let mut was_chosen = false;
    criterion.bench_function("changes/20000", |b| {
        was_chosen = true;
        b.iter_custom(|runs| (0..runs).flat_map(|_| time_changes(&sparse, &changes)).sum());
    });
    // Criterion gives neither ratios nor a worst case, and does not tell its filter.
    if !was_chosen {
        return;
    }
    compare("small_components", &sparse, &changes);
    let last = LIVE_NODES - 1;
    compare("within_a_giant", &circulant(LIVE_NODES, &[1, 2, 3]), &[(false, 0, 1)]);
    let chain = graph((0..last).map(|node| (node, node + 1)));
    compare("closing_a_chain", &chain, &[(true, last, 0)]);
    compare("opening_a_ring", &circulant(LIVE_NODES, &[1]), &[(false, last, 0)]);
}

fn sweep(criterion: &mut Criterion) {
    criterion.bench_function("verify/default", |b| b.iter(|| Verifier::new().run().unwrap()));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = maps, graphs, changes, sweep
}
criterion_main!(benches);
