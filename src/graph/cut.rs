//! The minimum cut of a strongly connected graph.

use super::flow::Network;
use super::link::Link;

/// A flow this close to a cut's weight has matched it, but for rounding.
const MATCHED: f64 = 1.0 - 1e-12;

/// Flows this many times heavier than a cut carry rounding errors that could hide a lighter one.
const PRECISION_RANGE: f64 = 1024.0;

/// The lightest set of edges that leads out of some proper subset of the nodes.
///
/// The graph must be strongly connected, with at least two nodes and positive weights.
///
/// The edges on one side of a single node give a first cut. If that weighs no more than the
/// lightest edge, as in a ring, it is the answer. Otherwise a fixed root is either before or behind
/// the best cut, and each case takes n − 1 flows that stop at the best weight so far.
pub(super) fn minimum_cut(node_count: usize, links: &[Link]) -> Vec<Link> {
    let mut degrees = vec![(0.0, 0.0); node_count];
    for link in links {
        degrees[link.from].0 += link.weight;
        degrees[link.to].1 += link.weight;
    }
    let mut search = Search {
        links,
        best: lightest_star(&degrees, links),
        floor: links.iter().map(|link| link.weight).fold(f64::INFINITY, f64::min),
    };
    // Paths to a well-connected root are short.
    let busyness = |node: usize| f64::min(degrees[node].0, degrees[node].1);
    let root = (0..node_count).max_by(|&a, &b| busyness(a).total_cmp(&busyness(b))).unwrap_or(0);
    for is_reversed in [false, true] {
        if search.best_weight() > search.floor {
            let sinks = scattered(node_count).filter(|&node| node != root);
            search.try_cuts_from(root, sinks, Network::new(node_count, links, is_reversed));
        }
    }
    search.best
}

/// The nodes in an order that spreads them over the graph. The i-th then has an earlier one among
/// its nearest n/i or so, and all the flows together search about n log n nodes.
fn scattered(node_count: usize) -> impl Iterator<Item = usize> {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    let mut nodes: Vec<usize> = (0..node_count).collect();
    nodes.sort_unstable_by_key(|&node| (node as u64).wrapping_mul(GOLDEN_RATIO));
    nodes.into_iter()
}

/// The edges out of one node, or those into one, whichever weigh least.
fn lightest_star(degrees: &[(f64, f64)], links: &[Link]) -> Vec<Link> {
    let stars = degrees.iter().enumerate();
    let stars = stars.flat_map(|(node, degree)| [(degree.0, node, true), (degree.1, node, false)]);
    let Some((_, node, leads_out)) = stars.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return Vec::new();
    };
    let touches = |link: &&Link| node == if leads_out { link.from } else { link.to };
    links.iter().filter(touches).copied().collect()
}

struct Search<'a> {
    links: &'a [Link],
    best: Vec<Link>,
    /// No cut weighs less than this.
    floor: f64,
}

impl Search<'_> {
    fn best_weight(&self) -> f64 {
        self.best.iter().map(|link| link.weight).sum()
    }

    /// Tries every cut that has `root` on its source side.
    ///
    /// Such a cut has a first node behind it, in any order of the nodes, and so is found by the flow
    /// to that node from all the earlier ones. As in Hao and Orlin's algorithm, each sink joins the
    /// sources and the flow is kept.
    fn try_cuts_from(
        &mut self,
        root: usize,
        sinks: impl Iterator<Item = usize>,
        mut network: Network,
    ) {
        let mut best_weight = self.best_weight();
        let mut heaviest_flow = best_weight;
        network.add_source(root);
        for sink in sinks {
            while let Some(crossing) = network.cut_below(sink, best_weight * MATCHED) {
                let weight: f64 = crossing.iter().map(|&edge| self.links[edge].weight).sum();
                if weight < best_weight {
                    self.best = crossing.iter().map(|&edge| self.links[edge]).collect();
                    best_weight = weight;
                }
                if best_weight <= self.floor {
                    return;
                }
                if best_weight >= heaviest_flow / PRECISION_RANGE {
                    break;
                }
                network.drain(self.links);
                heaviest_flow = best_weight;
            }
            network.add_source(sink);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::super::Digraph;
    use super::*;

    /// κ by its definition; 0 if the graph is not strongly connected.
    fn least_split(n: usize, links: &[Link]) -> f64 {
        let leaving = |side: u32| {
            let crosses = |link: &&Link| side >> link.from & 1 == 1 && side >> link.to & 1 == 0;
            links.iter().filter(crosses).map(|link| link.weight).sum()
        };
        (1..(1 << n) - 1).map(leaving).fold(f64::INFINITY, f64::min)
    }

    /// Dense clusters with few edges between them, so that the best cut is seldom a single node.
    fn clustered(rng: &mut ChaCha8Rng, n: usize, weight: fn(&mut ChaCha8Rng) -> f64) -> Vec<Link> {
        let clusters = rng.random_range(1..=3);
        let cluster: Vec<usize> = (0..n).map(|_| rng.random_range(0..clusters)).collect();
        let mut links = Vec::new();
        for (from, to) in (0..n * n).map(|pair| (pair / n, pair % n)) {
            if from != to && rng.random_bool(if cluster[from] == cluster[to] { 0.9 } else { 0.12 })
            {
                links.push(Link { from, to, weight: weight(rng) });
            }
        }
        links
    }

    fn agrees_with_the_definition(weight: fn(&mut ChaCha8Rng) -> f64) {
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        let mut beyond_degrees = 0;
        for _ in 0..500 {
            let n = rng.random_range(6..=12);
            let links = clustered(&mut rng, n, weight);
            let expected = least_split(n, &links);
            let parts = Digraph::from_links(n, links.clone(), true).decompose();
            let whole = parts.sccs.first().filter(|scc| scc.nodes.len() == n);
            assert_eq!(whole.is_some(), expected > 0.0, "{links:?}");
            let Some(scc) = whole else { continue };
            assert!((scc.kappa / expected - 1.0).abs() < 1e-9, "{} for {links:?}", scc.kappa);
            let rest: Vec<Link> = links.iter().filter(|l| !scc.cut.contains(l)).copied().collect();
            assert_eq!(least_split(n, &rest), 0.0, "{:?} does not cut {links:?}", scc.cut);
            let is_star = scc.cut.iter().all(|link| link.from == scc.cut[0].from)
                || scc.cut.iter().all(|link| link.to == scc.cut[0].to);
            beyond_degrees += usize::from(!is_star);
        }
        assert!(beyond_degrees >= 5, "only {beyond_degrees} graphs needed a flow");
    }

    #[test]
    fn flows_agree_with_the_definition() {
        agrees_with_the_definition(|_| 1.0);
    }

    #[test]
    fn weighted_flows_agree_with_the_definition() {
        agrees_with_the_definition(|rng| rng.random_range(0.1..3.0));
    }

    #[test]
    fn weights_of_any_magnitude_agree_with_the_definition() {
        agrees_with_the_definition(|rng| 10f64.powf(rng.random_range(-30.0..30.0)));
    }

    #[test]
    fn a_weighted_two_way_ring_is_cut_at_its_lightest_edge_each_way() {
        let (n, mut rng) = (5000, ChaCha8Rng::seed_from_u64(4));
        let mut links = Vec::new();
        for (from, step) in (0..n).flat_map(|node| [(node, 1), (node, n - 1)]) {
            links.push(Link { from, to: (from + step) % n, weight: rng.random_range(1.0..2.0) });
        }
        (links[2 * 700].weight, links[2 * 3100 + 1].weight) = (0.75, 0.875);
        let mut cut: Vec<_> = minimum_cut(n, &links).iter().map(Link::ends).collect();
        cut.sort_unstable();
        assert_eq!(cut, [(700, 701), (3100, 3099)]);
    }

    #[test]
    fn long_graphs_need_no_deep_stack() {
        let n = 20_000;
        let ring = |steps: &'static [usize]| {
            let edges = (0..n).flat_map(|i| steps.iter().map(move |step| (i, (i + step) % n)));
            Digraph::new(n, edges).decompose().kappa()
        };
        assert_eq!(ring(&[1]), 1.0);
        assert_eq!(ring(&[1, 19_999]), 2.0);
        assert_eq!(ring(&[1, 2, 3]), 3.0);
        let chain = Digraph::new(n, (1..n).map(|i| (i, i - 1))).decompose();
        assert!(chain.acyclic.iter().copied().eq((0..n).rev()));
    }
}
