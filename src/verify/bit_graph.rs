//! Small graphs as bit masks, with plain oracles that share no code with [`crate::graph`].

/// A set of nodes, one bit each.
pub(super) type Set = u16;

/// The most nodes that a [`Set`] holds.
pub(super) const MOST_NODES: usize = Set::BITS as usize;

/// The nodes of a set, ascending.
pub(super) fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let node = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(node)
    })
}

/// Each way to split a set into two non-empty sides, once.
pub(super) fn splits(set: Set) -> impl Iterator<Item = (Set, Set)> {
    // The lowest node stays on the second side.
    let movable = set & set.wrapping_sub(1);
    std::iter::successors(Some(movable), move |side| Some(side.wrapping_sub(1) & movable))
        .take_while(|&side| side != 0)
        .map(move |side| (side, set & !side))
}

/// Both κ of a graph, gathered from those of its components.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Kappas {
    /// The size and κ of the largest component.
    largest: (u32, u32),
    pub max_kappa: u32,
}

impl Kappas {
    pub(super) fn include(&mut self, component: Set, kappa: u32) {
        self.largest = self.largest.max((component.count_ones(), kappa));
        self.max_kappa = self.max_kappa.max(kappa);
    }

    pub(super) fn kappa(self) -> u32 {
        self.largest.1
    }

    pub(super) fn both(self) -> (u32, u32) {
        (self.kappa(), self.max_kappa)
    }
}

/// A loop-free digraph: `successors[v]` is the set that v has an edge to.
#[derive(Clone, Copy, Debug)]
pub(super) struct BitGraph {
    pub n: usize,
    pub successors: [Set; MOST_NODES],
}

impl BitGraph {
    /// Digraph number `index` of the 2^(n(n−1)): each node has n − 1 bits, one for every other.
    pub(super) fn numbered(n: usize, index: u64) -> Self {
        let mut successors = [0; MOST_NODES];
        for (node, row) in successors.iter_mut().enumerate().take(n) {
            let others = (index >> (node * (n - 1))) as Set & ((1 << (n - 1)) - 1);
            let below = (1 << node) - 1;
            *row = others & below | (others & !below) << 1;
        }
        Self { n, successors }
    }

    /// The transition graph of a map, without its self-loops.
    pub(super) fn of_map(map: &[usize]) -> Self {
        let mut successors = [0; MOST_NODES];
        for (state, (row, &next)) in successors.iter_mut().zip(map).enumerate() {
            *row = 1 << next & !(1 << state);
        }
        Self { n: map.len(), successors }
    }

    pub(super) fn nodes(&self) -> Set {
        (1 << self.n) - 1
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.n).flat_map(|from| members(self.successors[from]).map(move |to| (from, to)))
    }

    pub(super) fn edges_between(&self, from: Set, to: Set) -> u32 {
        members(from).map(|node| (self.successors[node] & to).count_ones()).sum()
    }

    /// The strongly connected components of more than one node, by Warshall's closure.
    pub(super) fn components(&self) -> impl Iterator<Item = Set> + use<> {
        let mut reach = self.successors;
        for via in 0..self.n {
            let (bit, onward): (Set, Set) = (1 << via, reach[via]);
            for row in &mut reach {
                *row |= if *row & bit == 0 { 0 } else { onward };
            }
        }
        let mut left = (0..self.n).fold(0, |set, node| set | reach[node] & 1 << node);
        std::iter::from_fn(move || {
            let first = members(left).next()?;
            let component = members(reach[first] & left)
                .fold(0, |set, node| set | (reach[node] >> first & 1) << node);
            left &= !component;
            Some(component)
        })
    }

    /// κ of a component, word for word as it is defined.
    pub(super) fn least_split(&self, component: Set) -> u32 {
        let weaker = |(a, b)| self.edges_between(a, b).min(self.edges_between(b, a));
        splits(component).map(weaker).min().unwrap_or(0)
    }

    /// Walks along edges, backing out of dead ends, until it steps on its own trail.
    pub(super) fn has_cycle(&self) -> bool {
        let mut open = self.nodes();
        let (mut trail, mut depth, mut on_trail) = ([0; MOST_NODES], 0, 0);
        while open != 0 {
            let ways = if depth == 0 { open } else { self.successors[trail[depth - 1]] & open };
            if ways & on_trail != 0 {
                return true;
            }
            if let Some(next) = members(ways).next() {
                trail[depth] = next;
                depth += 1;
                on_trail |= 1 << next;
            } else {
                depth -= 1;
                on_trail &= !(1 << trail[depth]);
                open &= !(1 << trail[depth]);
            }
        }
        false
    }

    /// Edges − nodes + connected pieces, with the directions ignored.
    pub(super) fn ordinary_cycle_rank(&self) -> u32 {
        let mut piece_of: [Set; MOST_NODES] = std::array::from_fn(|node| 1 << node);
        let mut rank = 0;
        for (from, to) in self.edges() {
            // Each edge either joins two pieces or adds one to the rank.
            rank += u32::from(piece_of[from] == piece_of[to]);
            let joined = piece_of[from] | piece_of[to];
            members(joined).for_each(|node| piece_of[node] = joined);
        }
        rank
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn numbering_gives_every_loop_free_digraph_once() {
        let graphs: HashSet<Vec<_>> =
            (0..4096).map(|index| BitGraph::numbered(4, index).edges().collect()).collect();
        assert_eq!(graphs.len(), 4096);
        assert!(graphs.iter().flatten().all(|&(from, to)| from != to && to < 4));
    }

    #[test]
    fn each_split_comes_once() {
        let all: Vec<_> = splits(0b10110).collect();
        assert_eq!(all, [(0b10100, 0b00010), (0b10000, 0b00110), (0b00100, 0b10010)]);
    }
}
