//! The components of a graph on numbered nodes, kept current as its edges come and go.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use ahash::{AHashMap, AHashSet};

use super::order::{Label, Order};
use crate::graph::digraph::{Decomposition, Digraph, Scc};
use crate::graph::link::Link;

/// Every node is in one component, perhaps alone. A component goes by its least node, its *leader*.
#[derive(Clone, Debug, Default)]
pub(super) struct Condensation {
    /// By `(from, to)`.
    weights: BTreeMap<(usize, usize), f64>,
    /// The same edges as `(to, from)`.
    reversed: BTreeSet<(usize, usize)>,
    /// By node.
    leaders: Vec<usize>,
    /// By leader, and empty for other nodes.
    sccs: Vec<Scc>,
    /// The leaders in topological order.
    order: Order,
    /// `(size, κ, leader)` of the components with cycles. Positive floats sort as their bits do.
    by_size: BTreeSet<(usize, u64, usize)>,
    /// `(κ, leader)` of the same.
    by_kappa: BTreeSet<(u64, usize)>,
    /// By leader, the nodes that its cut leads out of. Found when first needed.
    cut_sides: AHashMap<usize, AHashSet<usize>>,
}

impl Condensation {
    pub(super) fn new(node_count: usize, digraph: &Digraph) -> Self {
        let mut this = Self {
            weights: digraph.links().iter().map(|link| (link.ends(), link.weight)).collect(),
            reversed: digraph.links().iter().map(|link| (link.to, link.from)).collect(),
            leaders: vec![0; node_count],
            sccs: vec![Scc::default(); node_count],
            ..Self::default()
        };
        for scc in digraph.sccs() {
            let leader = this.install(scc);
            this.order.push_back(leader);
        }
        this
    }

    pub(super) fn edge_count(&self) -> usize {
        self.weights.len()
    }

    pub(super) fn weight(&self, from: usize, to: usize) -> Option<f64> {
        self.weights.get(&(from, to)).copied()
    }

    pub(super) fn kappa(&self) -> f64 {
        self.by_size.last().map_or(0.0, |&(_, kappa, _)| f64::from_bits(kappa))
    }

    pub(super) fn max_kappa(&self) -> f64 {
        self.by_kappa.last().map_or(0.0, |&(kappa, _)| f64::from_bits(kappa))
    }

    pub(super) fn scc_count(&self) -> usize {
        self.by_size.len()
    }

    pub(super) fn scc_of(&self, node: usize) -> &Scc {
        &self.sccs[self.leaders[node]]
    }

    pub(super) fn decomposition(&self) -> Decomposition {
        Decomposition::new(self.order.iter().map(|leader| self.sccs[leader].clone()))
    }

    /// Adds an edge, or raises its weight to that of `link`. An end may be the next new node.
    ///
    /// A self-loop adds only its node.
    pub(super) fn raise(&mut self, link: Link) {
        // A new source goes first and a new target last, so that their edge agrees with the order.
        if self.add_if_new(link.from) {
            self.order.push_front(link.from);
        }
        if self.add_if_new(link.to) {
            self.order.push_back(link.to);
        }
        if link.from == link.to || self.weight(link.from, link.to) == Some(link.weight) {
            return;
        }
        let (tail, head) = (self.leaders[link.from], self.leaders[link.to]);
        // No cut gets lighter, so the minimum cut stands unless this edge crosses it.
        let is_cut_stale = tail == head && self.crosses_cut(tail, link);
        self.weights.insert(link.ends(), link.weight);
        self.reversed.insert((link.to, link.from));
        if is_cut_stale {
            self.revise(tail);
        } else if self.order.label(tail) > self.order.label(head) {
            self.reorder(tail, head);
        }
    }

    /// Removes an edge and gives its weight, if it is there.
    pub(super) fn remove(&mut self, from: usize, to: usize) -> Option<f64> {
        let weight = self.weights.remove(&(from, to))?;
        self.reversed.remove(&(to, from));
        if self.leaders[from] == self.leaders[to] {
            self.revise(self.leaders[from]);
        }
        Some(weight)
    }

    fn add_if_new(&mut self, node: usize) -> bool {
        let is_new = node == self.leaders.len();
        if is_new {
            self.leaders.push(node);
            self.sccs.push(Scc { nodes: vec![node], ..Scc::default() });
        }
        is_new
    }

    fn links_from(&self, from: usize) -> impl Iterator<Item = Link> {
        let edges = self.weights.range((from, 0)..(from + 1, 0));
        edges.map(|(&(from, to), &weight)| Link { from, to, weight })
    }

    fn predecessors(&self, to: usize) -> impl Iterator<Item = usize> {
        self.reversed.range((to, 0)..(to + 1, 0)).map(|&(_, from)| from)
    }

    fn crosses_cut(&mut self, leader: usize, link: Link) -> bool {
        let cut: AHashSet<_> = self.sccs[leader].cut.iter().map(Link::ends).collect();
        if !self.cut_sides.contains_key(&leader) {
            let is_open = |out: &Link| self.leaders[out.to] == leader && !cut.contains(&out.ends());
            let next = |node| self.links_from(node).filter(is_open).map(|out| out.to);
            let side = reach(self.sccs[leader].cut[0].from, next);
            self.cut_sides.insert(leader, side);
        }
        let side = &self.cut_sides[&leader];
        cut.contains(&link.ends()) || (side.contains(&link.from) && !side.contains(&link.to))
    }

    /// Mends the order after an edge against it, as Pearce and Kelly do.
    ///
    /// Of the components that stand between the two, those that lead to `tail` and those that `head`
    /// leads to trade places. Any that do both are on a new cycle, and become one.
    fn reorder(&mut self, tail: usize, head: usize) {
        let span = self.order.label(head)..=self.order.label(tail);
        let between = |node: usize| {
            Some(self.leaders[node]).filter(|&leader| span.contains(&self.order.label(leader)))
        };
        let nodes = |leader: usize| self.sccs[leader].nodes.iter().copied();
        let downstream = reach(head, |leader| {
            nodes(leader).flat_map(|node| self.links_from(node)).filter_map(|out| between(out.to))
        });
        let upstream = reach(tail, |leader| {
            nodes(leader).flat_map(|node| self.predecessors(node)).filter_map(between)
        });

        let mut moved: Vec<usize> = upstream.union(&downstream).copied().collect();
        moved.sort_unstable_by_key(|&leader| self.order.label(leader));
        let labels: Vec<Label> = moved.iter().map(|&leader| self.order.take(leader)).collect();
        let (early, rest): (Vec<_>, Vec<_>) = moved.iter().partition(|l| !downstream.contains(l));
        let (merged, late): (Vec<_>, Vec<_>) = rest.iter().partition(|l| upstream.contains(l));
        let from_the_end = labels.iter().rev().zip(late.iter().rev());
        for (&label, &leader) in labels.iter().zip(&early).chain(from_the_end) {
            self.order.put(label, leader);
        }
        if !merged.is_empty() {
            self.rebuild(&merged, labels[early.len()]);
        }
    }

    fn revise(&mut self, leader: usize) {
        let vacant = self.order.take(leader);
        self.rebuild(&[leader], vacant);
    }

    /// Finds the components and cuts among the nodes of `leaders` afresh, and puts them at `vacant`.
    fn rebuild(&mut self, leaders: &[usize], vacant: Label) {
        let mut nodes: Vec<usize> = leaders.iter().flat_map(|&l| self.uninstall(l)).collect();
        nodes.sort_unstable();
        let mut links = Vec::new();
        for (from, &node) in nodes.iter().enumerate() {
            let inner =
                |out: Link| Some(Link { from, to: nodes.binary_search(&out.to).ok()?, ..out });
            links.extend(self.links_from(node).filter_map(inner));
        }
        let sccs = Digraph::from_links(nodes.len(), links, true).sccs().into_iter();
        let leaders: Vec<usize> = sccs.map(|scc| self.install(scc.renumbered(&nodes))).collect();
        self.order.put_all(vacant, &leaders);
    }

    /// Records a component everywhere but in the order, and gives its leader.
    fn install(&mut self, scc: Scc) -> usize {
        let leader = scc.nodes[0];
        for &node in &scc.nodes {
            self.leaders[node] = leader;
        }
        if scc.has_cycle() {
            self.by_size.insert((scc.nodes.len(), scc.kappa.to_bits(), leader));
            self.by_kappa.insert((scc.kappa.to_bits(), leader));
        }
        self.sccs[leader] = scc;
        leader
    }

    /// Forgets a component, and gives its nodes.
    fn uninstall(&mut self, leader: usize) -> Vec<usize> {
        let scc = mem::take(&mut self.sccs[leader]);
        self.by_size.remove(&(scc.nodes.len(), scc.kappa.to_bits(), leader));
        self.by_kappa.remove(&(scc.kappa.to_bits(), leader));
        self.cut_sides.remove(&leader);
        scc.nodes
    }
}

/// All that `next` leads to from `start`, and `start` itself.
fn reach<I: Iterator<Item = usize>>(start: usize, next: impl Fn(usize) -> I) -> AHashSet<usize> {
    let (mut seen, mut pending) = (AHashSet::from([start]), vec![start]);
    while let Some(current) = pending.pop() {
        pending.extend(next(current).filter(|&found| seen.insert(found)));
    }
    seen
}
