use std::collections::BTreeMap;

use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

type Weigh = fn(&mut ChaCha8Rng) -> f64;

/// The same graph as plain lists, from which everything is worked out afresh.
#[derive(Clone, Default)]
struct Plain {
    nodes: Vec<String>,
    edges: BTreeMap<(String, String), f64>,
    is_weighted: bool,
}

impl Plain {
    fn add(&mut self, source: &str, target: &str, weight: f64) {
        for name in [source, target] {
            if !self.nodes.iter().any(|node| node == name) {
                self.nodes.push(name.to_owned());
            }
        }
        if source != target {
            *self.edges.entry((source.to_owned(), target.to_owned())).or_default() += weight;
        }
    }

    fn graph(&self) -> Graph {
        // Self-loops bring in the nodes, in their order.
        let loops = self.nodes.iter().map(|node| (node, node, 1.0));
        let edges = loops.chain(self.edges.iter().map(|((a, b), &weight)| (a, b, weight)));
        match self.is_weighted {
            true => Graph::from_weighted_edges(edges).unwrap(),
            false => Graph::from_edges(edges.map(|(a, b, _)| (a, b))).unwrap(),
        }
    }
}

/// Cuts within one part in 10¹² count as equal, so two searches may differ by that much.
#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-11 * expected, "{found} is not {expected}");
}

fn assert_current(live: &LiveGraph, plain: &Plain) {
    let (kept, fresh) = (live.topology(), plain.graph().topology());
    assert_close(live.kappa(), fresh.kappa);
    assert_close(live.max_kappa(), fresh.max_kappa);
    assert_eq!((live.scc_count(), live.routing()), (fresh.scc_count, fresh.routing));
    assert_eq!((kept.kappa, kept.max_kappa), (live.kappa(), live.max_kappa()));
    let counts = |t: &Topology| (t.nodes, t.edges, t.sccs.len(), t.dag_nodes.len());
    assert_eq!(counts(&kept), counts(&fresh));

    let mut uncut = plain.clone();
    for expected in &fresh.sccs {
        let found = live.component(&expected.nodes[1]).unwrap().unwrap();
        assert!(kept.sccs.contains(&found));
        assert_eq!(found.nodes, expected.nodes);
        assert_close(found.kappa, expected.kappa);
        let mut cut_weight = 0.0;
        for edge in found.fault_line_edges {
            let weight = uncut.edges.remove(&(edge.source, edge.target)).unwrap();
            assert_eq!(edge.weight, plain.is_weighted.then_some(weight));
            cut_weight += edge.weight.unwrap_or(1.0);
        }
        assert_close(cut_weight, expected.kappa);
    }
    for rest in uncut.graph().topology().sccs {
        assert!(fresh.sccs.iter().all(|scc| scc.nodes != rest.nodes), "{rest:?} is not cut");
    }

    assert!(fresh.dag_nodes.iter().all(|node| live.component(node).unwrap().is_none()));
    let place = |name| kept.dag_nodes.iter().position(|node| node == name);
    for (source, target) in plain.edges.keys() {
        assert!(place(source).zip(place(target)).is_none_or(|(from, to)| from < to));
    }
}

fn follows_random_changes(weigh: Option<Weigh>) {
    let (mut most_components, mut most_fault_lines) = (0, 0);
    for seed in 0..40 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut plain = Plain { is_weighted: weigh.is_some(), ..Plain::default() };
        let mut live = if plain.is_weighted { LiveGraph::weighted() } else { LiveGraph::new() };
        // Sparse graphs have many components, and dense ones have cuts of many edges.
        let (sizes, degrees) = if seed % 3 == 0 { (4..10, 10..30) } else { (4..32, 2..8) };
        let node_count = rng.random_range(sizes);
        // The number of edges hovers below half of this.
        let most_edges = node_count * rng.random_range(degrees);
        for step in 0..250 {
            if step == 100 && seed % 2 == 0 {
                live = plain.graph().into();
            }
            if rng.random_range(0..most_edges) < plain.edges.len() {
                let edge = plain.edges.keys().choose(rng).unwrap().clone();
                live.remove_edge(&edge.0, &edge.1).unwrap();
                plain.edges.remove(&edge);
            } else {
                // Most edges stay within a group of four, so that there are several components.
                let from = rng.random_range(0..node_count);
                let near = from / 4 * 4 + rng.random_range(0..4);
                let to = if rng.random_bool(0.7) { near } else { rng.random_range(0..node_count) };
                let (source, target) = (from.to_string(), to.to_string());
                let weight = weigh.map(|weigh| weigh(rng));
                match weight {
                    Some(weight) => live.add_weighted_edge(&source, &target, weight).unwrap(),
                    None => live.add_edge(&source, &target).unwrap(),
                }
                plain.add(&source, &target, weight.unwrap_or(1.0));
            }
            assert_current(&live, &plain);
            most_components = most_components.max(live.scc_count());
            let cuts = live.topology().sccs.into_iter().map(|scc| scc.fault_line_edges.len());
            most_fault_lines = cuts.fold(most_fault_lines, usize::max);
        }
    }
    assert!(most_components >= 5, "no graph had over {most_components} components");
    assert!(most_fault_lines >= 3, "no cut had over {most_fault_lines} edges");
}

#[test]
fn every_change_agrees_with_a_fresh_computation() {
    follows_random_changes(None);
}

#[test]
fn every_weighted_change_agrees_with_a_fresh_computation() {
    follows_random_changes(Some(|rng| rng.random_range(0.1..3.0)));
}

#[test]
fn weights_of_any_magnitude_agree_with_a_fresh_computation() {
    follows_random_changes(Some(|rng| 10f64.powf(rng.random_range(-30.0..30.0))));
}

#[test]
fn a_refused_change_leaves_the_graph_as_it_was() {
    let edges = [("a", "b", 1e308), ("b", "a", 2.0), ("b", "c", 1.0)];
    let mut live = LiveGraph::from(Graph::from_weighted_edges(edges).unwrap());
    let before = live.topology();
    let refusals = [
        (live.add_edge("new", " "), "the target is blank"),
        (live.add_weighted_edge("new", "a", 0.0), "not 0"),
        (live.add_weighted_edge("new", "a", f64::NAN), "not NaN"),
        (live.add_weighted_edge("new", "a", 1e308), "too large"),
        (live.remove_edge("new", "a"), "no node `new`"),
        (live.remove_edge("c", "b"), "no edge from `c` to `b`"),
        (live.remove_edge("a", "a"), "self-loops are dropped"),
        (LiveGraph::new().add_weighted_edge("a", "b", 2.0), "no weights"),
    ];
    for (outcome, cause) in refusals {
        let error = outcome.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(live.topology(), before);

    live.remove_edge("a", "b").unwrap();
    live.add_weighted_edge("a", "b", 1e308).unwrap();
    live.add_edge("b", "a").unwrap();
    assert_eq!(live.kappa(), 3.0);
}

#[test]
fn long_graphs_need_no_deep_stack() {
    let names: Vec<String> = (0..50_000).map(|node| node.to_string()).collect();
    let mut live = LiveGraph::new();
    names.windows(2).for_each(|pair| live.add_edge(&pair[0], &pair[1]).unwrap());
    live.add_edge("49999", "0").unwrap();
    assert_eq!(live.component("7").unwrap().unwrap().nodes, names);
    live.remove_edge("0", "1").unwrap();
    assert_eq!(live.topology().dag_nodes, [&names[1..], &names[..1]].concat());
}
