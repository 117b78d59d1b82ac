//! The second and third statements, on every map.

use std::ops::Range;

use super::Counterexample;
use super::bit_graph::{BitGraph, Kappas, Set, members, splits};
use super::sweep::Tally;
use crate::dynamics::TransitionMap;

pub(super) const DEFAULT_MAP_N: usize = 7;

/// Works out the κ of a map.
pub(super) type MapKappa = fn(&[usize]) -> u32;

/// The very call that gives a series its verdict.
pub(super) fn library_kappa(map: &[usize]) -> u32 {
    TransitionMap::from_fn(map.len(), |state| Some(map[state])).kappa() as u32
}

/// What the oracles say of one map.
struct Facts {
    of_map: Kappas,
    of_graph: Kappas,
    longest_cycle: u32,
    /// The answer of the κ under test, where it was asked.
    tested: Option<u32>,
}

impl Facts {
    fn new(map: &[usize], tested: MapKappa) -> Self {
        let graph = BitGraph::of_map(map);
        let mut of_graph = Kappas::default();
        for component in graph.components() {
            of_graph.include(component, graph.least_split(component));
        }
        Self {
            of_map: kappas_from_map_alone(map),
            of_graph,
            longest_cycle: longest_cycle(map),
            tested: (map.len() <= DEFAULT_MAP_N).then(|| tested(map)),
        }
    }

    fn hold(&self) -> bool {
        let kappa = self.of_graph.kappa();
        (kappa > 0) == (self.longest_cycle > 1)
            && self.of_map == self.of_graph
            && self.tested.is_none_or(|tested| tested == kappa)
    }
}

pub(super) fn tally(n: usize, indices: Range<u64>, tested: MapKappa) -> Tally {
    let mut tally = Tally::default();
    let mut map = numbered(n, indices.start);
    for index in indices {
        let facts = Facts::new(&map, tested);
        tally.total += 1;
        tally.compared += u64::from(facts.tested.is_some());
        tally.kappas.count(facts.of_graph.kappa());
        tally.longest_cycles.count(facts.longest_cycle);
        if !facts.hold() {
            tally.refute(BitGraph::of_map(&map).edges().count() as u32, index);
        }
        advance(&mut map);
    }
    tally
}

/// Map number `index`, if it refutes the theorem.
pub(super) fn counterexample(n: usize, index: u64, tested: MapKappa) -> Option<Counterexample> {
    let map = numbered(n, index);
    let facts = Some(Facts::new(&map, tested)).filter(|facts| !facts.hold())?;
    let library = facts.tested.map(|kappa| format!(", and the library gives κ = {kappa}"));
    let finding = format!(
        "κ is {} from the map and {} from its graph, the longest cycle has length {}{}",
        facts.of_map.kappa(),
        facts.of_graph.kappa(),
        facts.longest_cycle,
        library.unwrap_or_default()
    );
    let edges = BitGraph::of_map(&map).edges().collect();
    Some(Counterexample { n, edges, map: Some(map), finding })
}

/// Map number `index` of the nⁿ: f(i) is digit i in base n.
fn numbered(n: usize, index: u64) -> Vec<usize> {
    (0..n as u32).map(|place| (index / (n as u64).pow(place)) as usize % n).collect()
}

fn advance(map: &mut [usize]) {
    let n = map.len();
    for digit in map {
        *digit += 1;
        if *digit < n {
            return;
        }
        *digit = 0;
    }
}

/// κ with no graph in between: an edge from A to B is an i in A with f(i) in B.
fn kappas_from_map_alone(map: &[usize]) -> Kappas {
    let image = |set: Set| members(set).fold(0, |image: Set, state| image | 1 << map[state]);
    let moves =
        |a: Set, b: Set| members(a).map(|state| u32::from(b >> map[state] & 1)).sum::<u32>();
    // The images of the whole set shrink until f only permutes them.
    let mut recurrent: Set = (1 << map.len()) - 1;
    while let Some(smaller) = Some(image(recurrent)).filter(|&next| next != recurrent) {
        recurrent = smaller;
    }
    let mut kappas = Kappas::default();
    while let Some(first) = members(recurrent).next() {
        let (mut class, mut state): (Set, usize) = (0, first);
        while class >> state & 1 == 0 {
            class |= 1 << state;
            state = map[state];
        }
        recurrent &= !class;
        if let Some(kappa) = splits(class).map(|(a, b)| moves(a, b).min(moves(b, a))).min() {
            kappas.include(class, kappa);
        }
    }
    kappas
}

/// Walks from each state until it meets a footprint, and measures the cycle if that is its own.
fn longest_cycle(map: &[usize]) -> u32 {
    let mut stepped_at = [0; Set::BITS as usize];
    let (mut clock, mut longest) = (1, 0);
    for start in 0..map.len() {
        let (set_out_at, mut state) = (clock, start);
        while stepped_at[state] == 0 {
            stepped_at[state] = clock;
            clock += 1;
            state = map[state];
        }
        if stepped_at[state] >= set_out_at {
            longest = longest.max(clock - stepped_at[state]);
        }
    }
    longest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advancing_follows_the_numbering() {
        let mut map = numbered(4, 0);
        for index in 1..256 {
            advance(&mut map);
            assert_eq!(map, numbered(4, index));
        }
        assert_eq!(map, [3; 4]);
    }
}
