//! What κ says about a graph.

use std::fmt;

use serde::{Serialize, Serializer};

use super::Graph;
use super::digraph::{Decomposition, Scc};
use super::link::Link;
use super::named::Names;

/// The components of a graph, and their κ. It serialises to the JSON of `periodik graph`.
///
/// A κ is a whole number unless the graph has weights.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Topology {
    /// How many nodes there are.
    pub nodes: usize,
    /// How many edges there are, without self-loops and repeats.
    pub edges: usize,
    /// κ of the largest component, and 0 if there is none.
    #[serde(serialize_with = "whole_if_whole")]
    pub kappa: f64,
    /// The greatest κ of any component.
    #[serde(serialize_with = "whole_if_whole")]
    pub max_kappa: f64,
    /// How many `sccs` there are.
    pub scc_count: usize,
    /// Whether the graph has a cycle to deliberate over.
    pub routing: Routing,
    /// The nodes outside every component, in topological order.
    pub dag_nodes: Vec<String>,
    /// The strongly connected components of more than one node, largest first.
    pub sccs: Vec<Component>,
}

/// A strongly connected component of more than one node.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Component {
    /// Its nodes, in the order in which the edges first name them.
    pub nodes: Vec<String>,
    /// The size, or the weight, of its minimum cut.
    #[serde(serialize_with = "whole_if_whole")]
    pub kappa: f64,
    /// Always [`Routing::Deliberate`], since a component has a cycle.
    pub routing: Routing,
    /// The edges of one minimum cut: without them the component falls apart.
    pub fault_line_edges: Vec<Edge>,
    /// How much effort to spend on it.
    pub deliberation_budget: Budget,
}

/// An edge between named nodes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Edge {
    /// The node that it leaves.
    pub source: String,
    /// The node that it enters.
    pub target: String,
    /// Its weight, if the graph has weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
}

/// How to work through a graph of dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Routing {
    /// There is no cycle, so one pass in topological order will do.
    Fast,
    /// There is feedback, which takes several passes.
    Deliberate,
}

impl Routing {
    pub(super) fn for_kappa(max_kappa: f64) -> Self {
        if max_kappa > 0.0 { Self::Deliberate } else { Self::Fast }
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Deliberate => "deliberate",
        }
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Effort that grows with κ. It is a rule of thumb, and no part of the theorem.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Budget {
    /// κ + 1 rounded up, and 4 at most.
    pub max_iterations: u32,
    /// κ rounded up, and 3 at most.
    pub agent_count: u32,
    /// 1 + κ/2, and 3.5 at most.
    pub timeout_multiplier: f64,
    /// 0.7 + κ/20, and 0.95 at most.
    pub confidence_threshold: f64,
}

impl Budget {
    fn for_kappa(kappa: f64) -> Self {
        let agent_count = kappa.ceil().min(3.0) as u32;
        Self {
            max_iterations: agent_count + 1,
            agent_count,
            timeout_multiplier: (1.0 + kappa / 2.0).min(3.5),
            // One division, so that κ = 2 gives 0.8 and not 0.7999999999999999.
            confidence_threshold: ((14.0 + kappa) / 20.0).min(0.95),
        }
    }
}

impl Graph {
    /// The components, with the exact κ and the fault lines of each.
    ///
    /// A component in which some node has a single edge in or out takes linear time. Any other
    /// takes two maximum flows for each node, most of them along short paths.
    pub fn topology(&self) -> Topology {
        let naming = Naming { names: &self.names, is_weighted: self.is_weighted };
        naming.topology(&self.digraph.decompose(), self.digraph.links().len())
    }
}

/// Turns what was found on numbered nodes into a report.
pub(super) struct Naming<'a> {
    pub names: &'a Names,
    pub is_weighted: bool,
}

impl Naming<'_> {
    pub(super) fn topology(&self, parts: &Decomposition, edges: usize) -> Topology {
        Topology {
            nodes: self.names.len(),
            edges,
            kappa: parts.kappa(),
            max_kappa: parts.max_kappa(),
            scc_count: parts.sccs.len(),
            routing: Routing::for_kappa(parts.max_kappa()),
            dag_nodes: self.names_of(&parts.acyclic),
            sccs: parts.sccs.iter().map(|scc| self.component(scc)).collect(),
        }
    }

    pub(super) fn component(&self, scc: &Scc) -> Component {
        Component {
            nodes: self.names_of(&scc.nodes),
            kappa: scc.kappa,
            routing: Routing::Deliberate,
            fault_line_edges: scc.cut.iter().map(|link| self.edge(link)).collect(),
            deliberation_budget: Budget::for_kappa(scc.kappa),
        }
    }

    fn edge(&self, link: &Link) -> Edge {
        Edge {
            source: self.names.name(link.from).to_owned(),
            target: self.names.name(link.to).to_owned(),
            weight: self.is_weighted.then_some(link.weight),
        }
    }

    fn names_of(&self, nodes: &[usize]) -> Vec<String> {
        nodes.iter().map(|&node| self.names.name(node).to_owned()).collect()
    }
}

/// Writes 2 and not 2.0, since κ without weights is a count.
pub(super) fn whole_if_whole<S: Serializer>(kappa: &f64, out: S) -> Result<S::Ok, S::Error> {
    if kappa.fract() == 0.0 && kappa.abs() < 1e15 {
        out.serialize_i64(*kappa as i64)
    } else {
        out.serialize_f64(*kappa)
    }
}

#[cfg(test)]
mod tests {
    use super::super::named::tests::lettered;
    use super::*;

    fn kappas(edges: &str) -> (f64, f64) {
        let topology = lettered(edges).topology();
        (topology.kappa, topology.max_kappa)
    }

    const COMPLETE: &str = "xy yx xz zx yz zy";

    #[test]
    fn kappa_is_that_of_the_largest_component() {
        assert_eq!(kappas("ab bc ac"), (0.0, 0.0));
        assert_eq!(kappas("aa ab ab ba ba"), (1.0, 1.0));
        assert_eq!(kappas(&format!("ab bc cd da {COMPLETE}")), (1.0, 2.0));
        assert_eq!(kappas(&format!("ab bc ca {COMPLETE}")), (2.0, 2.0));
        assert_eq!(kappas(&format!("{COMPLETE} ab bc ca")), (2.0, 2.0));
    }

    #[test]
    fn the_fault_line_is_the_weaker_direction_between_clusters() {
        let topology = lettered(&format!("ab ba ac ca bc cb {COMPLETE} ax by zc")).topology();
        let edge = Edge { source: "z".into(), target: "c".into(), weight: None };
        assert_eq!(topology.sccs[0].fault_line_edges, [edge]);
    }

    #[test]
    fn dag_nodes_are_ordered_through_components_too() {
        assert_eq!(lettered("de cd bc cb ab").topology().dag_nodes, ["a", "d", "e"]);
    }

    #[test]
    fn parallel_weights_add_up() {
        let edges = [("a", "b", 0.5), ("b", "a", 4.0), ("a", "b", 0.75), ("a", "a", 0.1)];
        let topology = Graph::from_weighted_edges(edges).unwrap().topology();
        assert_eq!((topology.edges, topology.kappa), (2, 1.25));
    }

    #[test]
    fn the_budget_grows_to_its_caps() {
        let budget = |kappa| {
            let b = Budget::for_kappa(kappa);
            (b.max_iterations, b.agent_count, b.timeout_multiplier, b.confidence_threshold)
        };
        assert_eq!(budget(1.0), (2, 1, 1.5, 0.75));
        assert_eq!(budget(2.0), (3, 2, 2.0, 0.8));
        assert_eq!(budget(9.0), (4, 3, 3.5, 0.95));
    }
}
