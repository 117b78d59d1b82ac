//! Maps of a finite set into itself: their orbits, transients and κ.

use crate::graph::Digraph;
use crate::{Error, Result};

/// A map f: \[n\] → \[n\].
///
/// ```
/// use periodik::dynamics::TransitionMap;
///
/// let map = TransitionMap::new(vec![1, 2, 3, 1])?;
/// assert_eq!(map.kappa(), 1);
/// assert_eq!(map.orbits(), [[1, 2, 3]]);
/// assert_eq!(map.transients(), [1, 0, 0, 0]);
/// # Ok::<(), periodik::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(transparent)]
pub struct TransitionMap {
    successors: Vec<usize>,
}

impl TransitionMap {
    /// The map with f(i) = `successors[i]`.
    ///
    /// # Errors
    /// If a successor is not one of the states.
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

    /// κ of the transition graph i → f(i): 1 if f has an orbit, and otherwise 0. Takes linear time.
    pub fn kappa(&self) -> usize {
        let edges = self.successors.iter().copied().enumerate();
        Digraph::new(self.successors.len(), edges).decompose().kappa() as usize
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

    /// For each state, how many steps it takes to reach an orbit or a fixed point.
    pub fn transients(&self) -> Vec<usize> {
        // Peel off the states that nothing leads to, until only those that recur are left.
        let mut predecessors = vec![0_usize; self.successors.len()];
        for &next in &self.successors {
            predecessors[next] += 1;
        }
        let mut peeled: Vec<usize> =
            (0..predecessors.len()).filter(|&state| predecessors[state] == 0).collect();
        let mut done = 0;
        while let Some(&state) = peeled.get(done) {
            done += 1;
            let next = self.successors[state];
            predecessors[next] -= 1;
            if predecessors[next] == 0 {
                peeled.push(next);
            }
        }
        let mut steps = vec![0; self.successors.len()];
        for &state in peeled.iter().rev() {
            steps[state] = steps[self.successors[state]] + 1;
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orbits_and_transients_of_a_mixed_map() {
        let map = TransitionMap::new(vec![1, 0, 3, 4, 2, 5, 5, 6, 2]).unwrap();
        assert_eq!(map.orbits(), [vec![2, 3, 4], vec![0, 1]]);
        assert_eq!(map.transients(), [0, 0, 0, 0, 0, 0, 1, 2, 1]);
        assert_eq!(map.kappa(), 1);
    }

    #[test]
    fn fixed_points_are_no_orbit() {
        for successors in [vec![], vec![0], vec![0, 0, 1, 3]] {
            let map = TransitionMap::new(successors).unwrap();
            assert_eq!((map.kappa(), map.orbits().len()), (0, 0));
        }
    }

    #[test]
    fn a_long_tail_needs_no_deep_stack() {
        let n = 100_000;
        let map = TransitionMap::from_fn(n, |i| Some(if i + 1 < n { i + 1 } else { n - 2 }));
        assert_eq!((map.kappa(), map.transients()[0]), (1, n - 2));
    }

    #[test]
    fn a_successor_out_of_range_is_refused() {
        let error = TransitionMap::new(vec![0, 2]).unwrap_err();
        assert_eq!(error.to_string(), "f(1) = 2 is outside a map of 2 states");
    }
}
