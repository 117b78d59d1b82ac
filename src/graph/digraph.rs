//! Graphs on numbered nodes, and the one κ that the detector, `graph` and `verify` share.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::cut::minimum_cut;
use super::link::Link;

/// A directed graph with no self-loops or parallel edges.
#[derive(Clone, Debug)]
pub(crate) struct Digraph {
    node_count: usize,
    /// Ordered by their ends.
    links: Vec<Link>,
}

/// A strongly connected component. That of a single node has κ = 0 and no cut.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scc {
    /// Ascending.
    pub nodes: Vec<usize>,
    pub kappa: f64,
    /// The edges of a minimum cut. Their weights add up to `kappa`.
    pub cut: Vec<Link>,
}

/// A graph taken apart into its components.
pub(crate) struct Decomposition {
    /// Those of more than one node. Largest first; among equally large ones, the greatest κ first.
    pub sccs: Vec<Scc>,
    /// The nodes on no cycle, in topological order.
    pub acyclic: Vec<usize>,
}

impl Decomposition {
    /// From all the components, in topological order.
    pub(super) fn new(components: impl IntoIterator<Item = Scc>) -> Self {
        let (mut sccs, mut acyclic) = (Vec::new(), Vec::new());
        for scc in components {
            if scc.has_cycle() { sccs.push(scc) } else { acyclic.push(scc.nodes[0]) }
        }
        sccs.sort_unstable_by(|a, b| {
            let by_size = b.nodes.len().cmp(&a.nodes.len());
            by_size.then(b.kappa.total_cmp(&a.kappa)).then(a.nodes[0].cmp(&b.nodes[0]))
        });
        Self { sccs, acyclic }
    }

    /// κ of the largest component.
    pub(crate) fn kappa(&self) -> f64 {
        self.sccs.first().map_or(0.0, |scc| scc.kappa)
    }

    /// The greatest κ of any component.
    pub(crate) fn max_kappa(&self) -> f64 {
        self.sccs.iter().map(|scc| scc.kappa).fold(0.0, f64::max)
    }
}

impl Digraph {
    /// A graph without weights, in which parallel edges count once.
    pub(crate) fn new(node_count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let links = edges.map(|(from, to)| Link { from, to, weight: 1.0 });
        Self::from_links(node_count, links.collect(), false)
    }

    /// Drops self-loops and merges parallel edges, adding their weights if `is_weighted`.
    pub(super) fn from_links(node_count: usize, mut links: Vec<Link>, is_weighted: bool) -> Self {
        links.retain(|link| link.from != link.to);
        links.sort_by_key(Link::ends);
        links.dedup_by(|repeat, first| {
            let is_parallel = repeat.ends() == first.ends();
            if is_parallel && is_weighted {
                first.weight += repeat.weight;
            }
            is_parallel
        });
        Self { node_count, links }
    }

    pub(super) fn links(&self) -> &[Link] {
        &self.links
    }

    /// Finds the components, and a minimum cut of each.
    ///
    /// Linear in the size of the graph, apart from the flows that [`minimum_cut`] may need.
    pub(crate) fn decompose(&self) -> Decomposition {
        Decomposition::new(self.sccs())
    }

    /// The same for all the components, single nodes too, in topological order.
    pub(super) fn sccs(&self) -> Vec<Scc> {
        let mut parts: Vec<(Vec<usize>, Vec<Link>)> = Vec::new();
        // Each node's component, and its number within it.
        let mut places = vec![(0, 0); self.node_count];
        for members in self.components().into_iter().rev() {
            let mut nodes: Vec<usize> = members.into_iter().map(NodeIndex::index).collect();
            nodes.sort_unstable();
            for (number, &node) in nodes.iter().enumerate() {
                places[node] = (parts.len(), number);
            }
            let inner_links = Vec::with_capacity(2 * (nodes.len() - 1));
            parts.push((nodes, inner_links));
        }
        for link in &self.links {
            let ((part, from), (other_part, to)) = (places[link.from], places[link.to]);
            if part == other_part {
                parts[part].1.push(Link { from, to, ..*link });
            }
        }
        parts.into_iter().map(|(nodes, links)| Scc::new(nodes, &links)).collect()
    }

    /// The components in reverse topological order. Unlike petgraph's Tarjan, this does not recurse.
    fn components(&self) -> Vec<Vec<NodeIndex>> {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.node_count, self.links.len());
        for _ in 0..self.node_count {
            graph.add_node(());
        }
        for link in &self.links {
            graph.add_edge(NodeIndex::new(link.from), NodeIndex::new(link.to), ());
        }
        kosaraju_scc(&graph)
    }
}

impl Scc {
    /// `links` join positions in `nodes`.
    fn new(nodes: Vec<usize>, links: &[Link]) -> Self {
        if links.is_empty() {
            return Self { nodes, ..Self::default() };
        }
        let mut cut = minimum_cut(nodes.len(), links);
        renumber(&mut cut, &nodes);
        Self { kappa: cut.iter().map(|link| link.weight).sum(), nodes, cut }
    }

    pub(super) fn has_cycle(&self) -> bool {
        self.nodes.len() > 1
    }

    /// The same in a larger graph, where node i is `numbers[i]`. They must ascend.
    pub(super) fn renumbered(mut self, numbers: &[usize]) -> Self {
        self.nodes.iter_mut().for_each(|node| *node = numbers[*node]);
        renumber(&mut self.cut, numbers);
        self
    }
}

fn renumber(links: &mut [Link], numbers: &[usize]) {
    for link in links {
        (link.from, link.to) = (numbers[link.from], numbers[link.to]);
    }
}
