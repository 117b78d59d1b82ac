//! Maps of a finite set into itself: their orbits, transients and κ.

use crate::{Error, Result};

/// A map f: \[n\] → \[n\].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransitionMap {
    successors: Vec<usize>,
}

impl TransitionMap {
    /// The map with f(i) = `successors[i]`.
    pub fn new(successors: Vec<usize>) -> Result<Self> {
        let n = successors.len();
        match successors.iter().position(|&next| next >= n) {
            Some(i) => Err(Error::usage(format!(
                "f({i}) = {} is outside a map of {n} states",
                successors[i]
            ))),
            None => Ok(Self { successors }),
        }
    }

    /// The map with f(i) = `successor(i)`, where `None` or a state out of range is a fixed point.
    pub(crate) fn from_fn(n: usize, mut successor: impl FnMut(usize) -> Option<usize>) -> Self {
        let successors =
            (0..n).map(|i| successor(i).filter(|&next| next < n).unwrap_or(i)).collect();
        Self { successors }
    }

    /// f, as a list.
    pub fn successors(&self) -> &[usize] {
        &self.successors
    }

    /// κ of the transition graph i → f(i).
    pub fn kappa(&self) -> usize {
        let edges = self.successors.iter().enumerate().filter(|(i, next)| i != *next);
        let graph = petgraph::graph::DiGraph::<(), ()>::from_edges(
            edges.map(|(i, &next)| (i as u32, next as u32)),
        );
        usize::from(petgraph::algo::kosaraju_scc(&graph).iter().any(|scc| scc.len() > 1))
    }

    /// The cycles of more than one state, longest first, each in the order that f walks it.
    pub fn orbits(&self) -> Vec<Vec<usize>> {
        let mut visited_from = vec![usize::MAX; self.successors.len()];
        let mut orbits = Vec::new();
        for start in 0..self.successors.len() {
            let mut state = start;
            while visited_from[state] == usize::MAX {
                visited_from[state] = start;
                state = self.successors[state];
            }
            if visited_from[state] == start && self.successors[state] != state {
                let walk = std::iter::successors(Some(state), |&s| {
                    Some(self.successors[s]).filter(|&next| next != state)
                });
                orbits.push(walk.collect::<Vec<_>>());
            }
        }
        orbits.sort_by_key(|orbit| std::cmp::Reverse(orbit.len()));
        orbits
    }
}
