//! Graphs whose nodes have names.

use std::sync::Arc;

use ahash::AHashMap;

use super::digraph::Digraph;
use super::link::Link;
use crate::{Error, Result};

/// The furthest that a neighbourhood is widened.
const MOST_HOPS: f64 = 3.0;

/// Numbers names in the order in which they first appear.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    names: Vec<Arc<str>>,
    numbers: AHashMap<Arc<str>, usize>,
}

impl Names {
    pub(crate) fn add(&mut self, name: &str) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.numbers.insert(name.clone(), self.names.len());
            self.names.push(name);
            self.names.len() - 1
        })
    }

    pub(crate) fn name(&self, number: usize) -> &str {
        &self.names[number]
    }

    pub(super) fn number(&self, name: &str) -> Result<usize> {
        let number = self.numbers.get(name).copied();
        number.ok_or_else(|| Error::usage(format!("the graph has no node `{name}`")))
    }

    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }
}

pub(crate) fn check_ends(source: &str, target: &str) -> Result<()> {
    for (end, name) in [("source", source), ("target", target)] {
        if name.trim().is_empty() {
            return Err(Error::data(format!("the {end} is blank, and a node needs a name")));
        }
    }
    Ok(())
}

/// A graph's total weight with one more edge, if it can take that edge.
pub(super) fn checked_total(total: f64, source: &str, target: &str, weight: f64) -> Result<f64> {
    check_ends(source, target)?;
    if !(weight > 0.0 && weight.is_finite()) {
        return Err(Error::data(format!("a weight must be a positive number, not {weight}")));
    }
    if (total + weight).is_infinite() {
        return Err(Error::data("the weights are too large to add up; scale them down"));
    }
    Ok(total + weight)
}

pub(super) fn no_edge(source: &str, target: &str) -> Error {
    let reason = if source == target { ", since self-loops are dropped" } else { "" };
    Error::usage(format!("the graph has no edge from `{source}` to `{target}`{reason}"))
}

/// Collects edges one at a time.
pub(crate) struct GraphBuilder {
    names: Names,
    links: Vec<Link>,
    is_weighted: bool,
    total_weight: f64,
}

impl GraphBuilder {
    pub(crate) fn new(is_weighted: bool) -> Self {
        Self { names: Names::default(), links: Vec::new(), is_weighted, total_weight: 0.0 }
    }

    pub(crate) fn add(&mut self, source: &str, target: &str, weight: f64) -> Result<()> {
        self.total_weight = checked_total(self.total_weight, source, target, weight)?;
        self.links.push(Link { from: self.names.add(source), to: self.names.add(target), weight });
        Ok(())
    }

    pub(crate) fn finish(self) -> Graph {
        let digraph = Digraph::from_links(self.names.len(), self.links, self.is_weighted);
        Graph { names: self.names, digraph, is_weighted: self.is_weighted }
    }
}

/// A directed graph with named nodes. Self-loops are dropped, though their nodes stay.
#[derive(Clone, Debug)]
pub struct Graph {
    pub(super) names: Names,
    pub(super) digraph: Digraph,
    pub(super) is_weighted: bool,
}

impl Graph {
    /// The graph with these `(source, target)` edges. Parallel edges count once.
    ///
    /// # Errors
    /// If a name is blank.
    pub fn from_edges<S: AsRef<str>>(edges: impl IntoIterator<Item = (S, S)>) -> Result<Self> {
        Self::build(edges.into_iter().map(|(source, target)| (source, target, 1.0)), false)
    }

    /// The graph with these `(source, target, weight)` edges, whose κ is the weight of a cut. The
    /// weights of parallel edges add up.
    ///
    /// # Errors
    /// If a name is blank, or a weight is not a positive number.
    pub fn from_weighted_edges<S: AsRef<str>>(
        edges: impl IntoIterator<Item = (S, S, f64)>,
    ) -> Result<Self> {
        Self::build(edges.into_iter(), true)
    }

    fn build<S: AsRef<str>>(
        edges: impl Iterator<Item = (S, S, f64)>,
        is_weighted: bool,
    ) -> Result<Self> {
        let mut builder = GraphBuilder::new(is_weighted);
        for (index, (source, target, weight)) in edges.enumerate() {
            builder
                .add(source.as_ref(), target.as_ref(), weight)
                .map_err(|error| error.context(format_args!("edge {}", index + 1)))?;
        }
        Ok(builder.finish())
    }

    /// The region that a query about `nodes` touches: all within one hop, along or against the
    /// edges. If that region has κ > 0, it is widened to κ + 1 hops, and to three at most.
    ///
    /// # Errors
    /// If one of `nodes` is not in the graph.
    pub fn neighbourhood<S: AsRef<str>>(&self, nodes: impl IntoIterator<Item = S>) -> Result<Self> {
        let mut is_inside = vec![false; self.names.len()];
        for name in nodes {
            is_inside[self.names.number(name.as_ref())?] = true;
        }
        is_inside = self.one_hop_from(&is_inside);
        let kappa = self.induced(&is_inside).digraph.decompose().max_kappa();
        for _ in 1..(kappa.ceil() + 1.0).min(MOST_HOPS) as usize {
            is_inside = self.one_hop_from(&is_inside);
        }
        Ok(self.induced(&is_inside))
    }

    fn one_hop_from(&self, is_inside: &[bool]) -> Vec<bool> {
        let mut is_near = is_inside.to_vec();
        for link in self.digraph.links() {
            is_near[link.to] |= is_inside[link.from];
            is_near[link.from] |= is_inside[link.to];
        }
        is_near
    }

    fn induced(&self, is_inside: &[bool]) -> Self {
        let mut names = Names::default();
        let numbers: Vec<Option<usize>> = (0..is_inside.len())
            .map(|node| is_inside[node].then(|| names.add(self.names.name(node))))
            .collect();
        let links = self.digraph.links().iter().filter_map(|link| {
            Some(Link { from: numbers[link.from]?, to: numbers[link.to]?, ..*link })
        });
        let digraph = Digraph::from_links(names.len(), links.collect(), self.is_weighted);
        Self { names, digraph, is_weighted: self.is_weighted }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A graph from words such as "ab", the edge from a to b.
    pub(in crate::graph) fn lettered(edges: &str) -> Graph {
        Graph::from_edges(edges.split_whitespace().map(|edge| edge.split_at(1))).unwrap()
    }

    fn region(edges: &str, from: &str) -> String {
        let mut names = lettered(edges).neighbourhood([from]).unwrap().names.names;
        names.sort();
        names.concat()
    }

    #[test]
    fn a_neighbourhood_widens_with_its_kappa() {
        assert_eq!(region("xa ab bc cd", "a"), "abx");
        assert_eq!(region("ab ba bc cd de", "a"), "abc");
        assert_eq!(region("ab ba ac ca bc cb cd de ef", "a"), "abcde");
        assert_eq!(region("aa bc", "a"), "a");
    }

    #[test]
    fn bad_edges_are_named() {
        let blank = Graph::from_edges([("a", "b"), ("b", " ")]).unwrap_err();
        assert_eq!(blank.to_string(), "edge 2: the target is blank, and a node needs a name");
        for weight in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            let error = Graph::from_weighted_edges([("a", "b", weight)]).unwrap_err();
            assert!(error.to_string().contains("must be a positive number"), "{error}");
        }
        let huge = Graph::from_weighted_edges([("a", "b", 1e308), ("a", "b", 1e308)]);
        assert!(huge.unwrap_err().to_string().contains("too large"));
    }
}
