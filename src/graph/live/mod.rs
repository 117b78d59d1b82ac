//! A graph that is edited an edge at a time.

mod condensation;
mod order;
#[cfg(test)]
mod tests;

use self::condensation::Condensation;
use super::link::Link;
use super::named::{Names, checked_total, no_edge};
use super::topology::Naming;
use super::{Component, Graph, Routing, Topology};
use crate::{Error, Result};

/// A directed graph that keeps its components, κ and fault lines current as its edges change.
///
/// It starts empty or from a [`Graph`], whose rules it follows. A refused change leaves it as it
/// was.
///
/// A change within a component works on that component alone. An edge added against the topological
/// order also searches the components that it joins up between its ends. Any other change takes
/// logarithmic time.
///
/// ```
/// use periodik::graph::{Graph, LiveGraph, Routing};
///
/// let mut graph = LiveGraph::from(Graph::from_edges([("web", "auth"), ("auth", "users")])?);
/// graph.add_edge("users", "auth")?;
/// assert_eq!((graph.kappa(), graph.routing()), (1.0, Routing::Deliberate));
/// assert_eq!(graph.component("auth")?.unwrap().nodes, ["auth", "users"]);
/// graph.remove_edge("auth", "users")?;
/// assert_eq!(graph.scc_count(), 0);
/// # Ok::<(), periodik::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct LiveGraph {
    names: Names,
    condensation: Condensation,
    is_weighted: bool,
    total_weight: f64,
}

impl From<Graph> for LiveGraph {
    fn from(Graph { names, digraph, is_weighted }: Graph) -> Self {
        let total_weight = digraph.links().iter().map(|link| link.weight).sum();
        let condensation = Condensation::new(names.len(), &digraph);
        Self { names, condensation, is_weighted, total_weight }
    }
}

impl LiveGraph {
    /// An empty graph without weights.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty graph with weights, whose κ is the weight of a cut.
    pub fn weighted() -> Self {
        Self { is_weighted: true, ..Self::default() }
    }

    /// Adds an edge, and its nodes if they are new. A self-loop adds only its node.
    ///
    /// Without weights, an edge that is there already still counts once. With them, it weighs 1 more.
    ///
    /// # Errors
    /// If a name is blank.
    pub fn add_edge(&mut self, source: &str, target: &str) -> Result<()> {
        self.add(source, target, 1.0)
    }

    /// Adds an edge to a graph with weights. The weights of parallel edges add up.
    ///
    /// # Errors
    /// If the graph has no weights, a name is blank, or `weight` is not a positive number.
    pub fn add_weighted_edge(&mut self, source: &str, target: &str, weight: f64) -> Result<()> {
        if !self.is_weighted {
            return Err(Error::usage("the graph has no weights, so an edge cannot have one"));
        }
        self.add(source, target, weight)
    }

    /// Removes an edge with all its weight. Its nodes stay.
    ///
    /// # Errors
    /// If the edge is not in the graph.
    pub fn remove_edge(&mut self, source: &str, target: &str) -> Result<()> {
        let removed =
            self.condensation.remove(self.names.number(source)?, self.names.number(target)?);
        self.total_weight -= removed.ok_or_else(|| no_edge(source, target))?;
        Ok(())
    }

    /// κ of the largest component, and 0 if there is none.
    pub fn kappa(&self) -> f64 {
        self.condensation.kappa()
    }

    /// The greatest κ of any component.
    pub fn max_kappa(&self) -> f64 {
        self.condensation.max_kappa()
    }

    /// How many strongly connected components of more than one node there are.
    pub fn scc_count(&self) -> usize {
        self.condensation.scc_count()
    }

    /// Whether the graph has a cycle to deliberate over.
    pub fn routing(&self) -> Routing {
        Routing::for_kappa(self.max_kappa())
    }

    /// The component of `node`, with its κ and fault lines; `None` if the node is on no cycle.
    ///
    /// # Errors
    /// If `node` is not in the graph.
    pub fn component(&self, node: &str) -> Result<Option<Component>> {
        let scc = self.condensation.scc_of(self.names.number(node)?);
        Ok(scc.has_cycle().then(|| self.naming().component(scc)))
    }

    /// The whole report. It lists every node, but looks for no component or cut.
    ///
    /// Where there are several minimum cuts or topological orders, it may give another than
    /// [`Graph::topology`] does.
    pub fn topology(&self) -> Topology {
        self.naming().topology(&self.condensation.decomposition(), self.condensation.edge_count())
    }

    /// The weight of an edge, which must be there.
    pub(crate) fn weight(&self, source: &str, target: &str) -> Result<f64> {
        let weight =
            self.condensation.weight(self.names.number(source)?, self.names.number(target)?);
        weight.ok_or_else(|| no_edge(source, target))
    }

    fn add(&mut self, source: &str, target: &str, weight: f64) -> Result<()> {
        let total_weight = checked_total(self.total_weight, source, target, weight)?;
        let (from, to) = (self.names.add(source), self.names.add(target));
        let earlier = self.condensation.weight(from, to);
        if from != to && (self.is_weighted || earlier.is_none()) {
            self.total_weight = total_weight;
        }
        let weight = weight + earlier.filter(|_| self.is_weighted).unwrap_or(0.0);
        self.condensation.raise(Link { from, to, weight });
        Ok(())
    }

    fn naming(&self) -> Naming<'_> {
        Naming { names: &self.names, is_weighted: self.is_weighted }
    }
}
