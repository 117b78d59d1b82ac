//! What one edge more or less would do.

use std::cmp::Ordering;

use serde::Serialize;

use super::Graph;
use super::digraph::{Decomposition, Digraph};
use super::link::Link;
use super::named::no_edge;
use super::topology::whole_if_whole;
use crate::Result;

/// What is done to an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// It is added.
    Add,
    /// It is removed.
    Remove,
}

impl Change {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Remove => "remove",
        }
    }
}

/// The effect of a change on the graph's `max_kappa`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// What is done to the edge.
    pub change: Change,
    /// The node that the edge leaves.
    pub source: String,
    /// The node that the edge enters.
    pub target: String,
    /// `max_kappa` as the graph is.
    #[serde(serialize_with = "whole_if_whole")]
    pub kappa_before: f64,
    /// `max_kappa` after the change.
    #[serde(serialize_with = "whole_if_whole")]
    pub kappa_after: f64,
    /// After minus before. An added edge can lower κ, by merging components.
    #[serde(serialize_with = "whole_if_whole")]
    pub kappa_delta: f64,
    /// Whether there are more components after the change than before it.
    pub creates_new_scc: bool,
    /// The same in a sentence.
    pub description: String,
}

impl Graph {
    /// What adding an edge between two of the nodes would do. In a graph with weights, it weighs 1.
    ///
    /// # Errors
    /// If `source` or `target` is not in the graph.
    pub fn preview_add(&self, source: &str, target: &str) -> Result<Preview> {
        let mut links = self.digraph.links().to_vec();
        let (from, to) = (self.names.number(source)?, self.names.number(target)?);
        links.push(Link { from, to, weight: 1.0 });
        Ok(self.preview(Change::Add, source, target, links))
    }

    /// What removing an edge would do.
    ///
    /// # Errors
    /// If the edge is not in the graph.
    pub fn preview_remove(&self, source: &str, target: &str) -> Result<Preview> {
        let ends = (self.names.number(source)?, self.names.number(target)?);
        let mut links = self.digraph.links().to_vec();
        links.retain(|link| link.ends() != ends);
        if links.len() == self.digraph.links().len() {
            return Err(no_edge(source, target));
        }
        Ok(self.preview(Change::Remove, source, target, links))
    }

    fn preview(&self, change: Change, source: &str, target: &str, links: Vec<Link>) -> Preview {
        let changed = Digraph::from_links(self.names.len(), links, self.is_weighted);
        let (before, after) = (self.digraph.decompose(), changed.decompose());
        let (kappa_before, kappa_after) = (before.max_kappa(), after.max_kappa());
        let verb = match change {
            Change::Add => "Adding",
            Change::Remove => "Removing",
        };
        let shape = if source == target {
            "makes a self-loop, which does not count,"
        } else if changed.links() == self.digraph.links() {
            "repeats an edge, which counts once,"
        } else {
            reshaping(change, &before, &after)
        };
        let effect = match kappa_after.total_cmp(&kappa_before) {
            Ordering::Greater => format!("raises κ from {kappa_before} to {kappa_after}"),
            Ordering::Less => format!("lowers κ from {kappa_before} to {kappa_after}"),
            Ordering::Equal => format!("leaves κ at {kappa_before}"),
        };
        Preview {
            change,
            source: source.to_owned(),
            target: target.to_owned(),
            kappa_before,
            kappa_after,
            kappa_delta: kappa_after - kappa_before,
            creates_new_scc: after.sccs.len() > before.sccs.len(),
            description: format!("{verb} {source} → {target} {shape} and {effect}."),
        }
    }
}

fn reshaping(change: Change, before: &Decomposition, after: &Decomposition) -> &'static str {
    let same_nodes_on_cycles = after.acyclic.len() == before.acyclic.len();
    match (change, after.sccs.len().cmp(&before.sccs.len())) {
        (_, Ordering::Equal) if same_nodes_on_cycles => "keeps the components as they are",
        (Change::Add, Ordering::Greater) => "closes a new loop",
        (Change::Add, Ordering::Equal) => "enlarges a component",
        (Change::Add, Ordering::Less) => "merges components",
        (Change::Remove, Ordering::Greater) => "splits a component",
        (Change::Remove, Ordering::Equal) => "shrinks a component",
        (Change::Remove, Ordering::Less) => "dissolves a component",
    }
}

#[cfg(test)]
mod tests {
    use super::super::named::tests::lettered;

    #[test]
    fn closing_a_loop_creates_a_component() {
        let preview = lettered("ab bc").preview_add("c", "a").unwrap();
        assert_eq!((preview.kappa_delta, preview.creates_new_scc), (1.0, true));
        assert_eq!(preview.description, "Adding c → a closes a new loop and raises κ from 0 to 1.");
    }

    #[test]
    fn an_added_edge_can_lower_kappa() {
        let graph = lettered("ab ba ac ca bc cb xy yx ax");
        let preview = graph.preview_add("y", "b").unwrap();
        assert_eq!((preview.kappa_delta, preview.creates_new_scc), (-1.0, false));
        assert_eq!(preview.description, "Adding y → b merges components and lowers κ from 2 to 1.");
    }

    #[test]
    fn a_repeated_edge_changes_nothing() {
        let preview = lettered("ab ba").preview_add("a", "b").unwrap();
        assert_eq!(preview.kappa_after, 1.0);
        assert!(preview.description.contains("repeats an edge"));
    }

    #[test]
    fn only_an_edge_that_is_there_can_be_removed() {
        let ring = lettered("ab bc ca");
        assert_eq!(ring.preview_remove("b", "c").unwrap().kappa_after, 0.0);
        let error = ring.preview_remove("c", "b").unwrap_err();
        assert_eq!(error.to_string(), "the graph has no edge from `c` to `b`");
    }
}
