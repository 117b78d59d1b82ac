//! The first statement, and the false claims, on every loop-free digraph.

use std::ops::Range;

use super::bit_graph::{BitGraph, Kappas};
use super::cut_table::CutTable;
use super::sweep::Tally;
use super::{Claim, Counterexample};
use crate::graph::Digraph;

pub(super) const DEFAULT_GRAPH_N: usize = 5;

/// Works out a graph's `kappa` and `max_kappa`.
pub(super) type GraphKappa = fn(&BitGraph) -> (u32, u32);

/// The κ that `scan` and `graph` use.
pub(super) fn library_kappa(graph: &BitGraph) -> (u32, u32) {
    let parts = Digraph::new(graph.n, graph.edges()).decompose();
    (parts.kappa() as u32, parts.max_kappa() as u32)
}

/// What the oracles say of one digraph.
#[derive(Default)]
struct Facts {
    kappas: Kappas,
    betti: u32,
    has_cycle: bool,
    is_strongly_connected: bool,
    /// The κ and the least degree of a component in which they differ.
    unlike_degree: Option<(u32, u32)>,
    /// The answer of the κ under test, where it was asked.
    tested: Option<(u32, u32)>,
}

/// A way for a digraph to refute the claim.
enum Fault {
    Statement,
    Tested((u32, u32)),
    OrdinaryRank(u32),
    Degree((u32, u32)),
}

pub(super) struct DigraphCheck {
    claim: Claim,
    tested: GraphKappa,
    table: CutTable,
}

impl DigraphCheck {
    pub(super) fn new(claim: Claim, tested: GraphKappa) -> Self {
        Self { claim, tested, table: CutTable::new() }
    }

    pub(super) fn tally(&self, n: usize, indices: Range<u64>) -> Tally {
        let mut tally = Tally::default();
        for index in indices {
            let graph = BitGraph::numbered(n, index);
            let facts = self.facts(&graph);
            tally.total += 1;
            tally.strongly_connected += u64::from(facts.is_strongly_connected);
            tally.compared += u64::from(facts.tested.is_some());
            tally.kappas.count(facts.kappas.max_kappa);
            if self.fault(&graph, &facts).is_some() {
                tally.refute(index.count_ones(), index);
            }
        }
        tally
    }

    /// Digraph number `index`, if it refutes the claim.
    pub(super) fn counterexample(&self, n: usize, index: u64) -> Option<Counterexample> {
        let graph = BitGraph::numbered(n, index);
        let facts = self.facts(&graph);
        let (kappa, max_kappa) = facts.kappas.both();
        let finding = match self.fault(&graph, &facts)? {
            Fault::Statement => format!(
                "κ is {kappa} and β₁ is {}, and a walk finds {} cycle",
                facts.betti,
                if facts.has_cycle { "a" } else { "no" }
            ),
            Fault::Tested((tested, tested_max)) => format!(
                "kappa is {kappa} and max_kappa {max_kappa} by the definition, \
                 but the library gives {tested} and {tested_max}"
            ),
            Fault::OrdinaryRank(rank) => {
                format!("κ is {kappa}, but the ordinary cycle rank is {rank}")
            }
            Fault::Degree((kappa, degree)) => {
                format!("a component has κ = {kappa}, but its least degree is {degree}")
            }
        };
        Some(Counterexample { n, edges: graph.edges().collect(), map: None, finding })
    }

    #[inline]
    fn facts(&self, graph: &BitGraph) -> Facts {
        let mut facts = Facts { has_cycle: graph.has_cycle(), ..Facts::default() };
        for component in graph.components() {
            let splits = self.table.splits(graph, component);
            facts.kappas.include(component, splits.kappa);
            facts.betti += graph.edges_between(component, component) + 1 - component.count_ones();
            facts.is_strongly_connected = component == graph.nodes();
            if splits.kappa != splits.least_degree {
                facts.unlike_degree = Some((splits.kappa, splits.least_degree));
            }
        }
        // The library is too slow for a billion graphs, but it must face those that need a flow.
        let is_tested = graph.n <= DEFAULT_GRAPH_N || facts.unlike_degree.is_some();
        if is_tested && self.claim == Claim::Theorem {
            facts.tested = Some((self.tested)(graph));
        }
        facts
    }

    #[inline]
    fn fault(&self, graph: &BitGraph, facts: &Facts) -> Option<Fault> {
        let is_positive = facts.kappas.kappa() > 0;
        match self.claim {
            Claim::Theorem => {
                if is_positive != facts.has_cycle || is_positive != (facts.betti > 0) {
                    return Some(Fault::Statement);
                }
                facts.tested.filter(|&tested| tested != facts.kappas.both()).map(Fault::Tested)
            }
            Claim::CycleRank => {
                let rank = graph.ordinary_cycle_rank();
                (is_positive != (rank > 0)).then_some(Fault::OrdinaryRank(rank))
            }
            Claim::LeastDegree => facts.unlike_degree.map(Fault::Degree),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two complete triangles, {0, 1, 2} and {3, 4, 5}, with the edges 2 → 3 and 3 → 2.
    const BARBELL: u64 = 0b11000_11000_11100_00111_00011_00011;

    #[test]
    fn the_barbell_refutes_the_least_degree() {
        let check = DigraphCheck::new(Claim::LeastDegree, library_kappa);
        let found = check.counterexample(6, BARBELL).unwrap();
        assert_eq!(found.finding, "a component has κ = 1, but its least degree is 2");
        assert_eq!(found.edges.len(), 14);
    }

    #[test]
    fn a_cut_that_only_looks_at_degrees_is_caught_at_six_nodes() {
        let refutes = |tested| DigraphCheck::new(Claim::Theorem, tested).counterexample(6, BARBELL);
        assert_eq!(refutes(library_kappa), None);
        assert!(refutes(|_| (2, 2)).unwrap().finding.ends_with("the library gives 2 and 2"));
    }
}
