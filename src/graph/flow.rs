//! Dinic's maximum flow, from a growing set of sources, with an early stop and the cut.
//!
//! petgraph's own has none of the three. The searches run backwards from the sink and touch only
//! what they reach, so that a flow along short paths costs little in a large graph.
//!
//! Wide paths are filled first (capacity scaling). Otherwise each of a long path's arcs may leave a
//! sliver of its own to fill, and the cost grows with the square of its length.

use std::ops::Range;

use super::link::Link;

const UNREACHED: usize = usize::MAX;

/// A residual network. Edge e is arc 2e, and the way back along it is arc 2e + 1.
pub(super) struct Network {
    /// The node that each arc leaves.
    tails: Vec<usize>,
    /// What each arc can still carry.
    spare: Vec<f64>,
    /// The arcs into node v are `incoming[starts[v]..starts[v + 1]]`.
    incoming: Vec<usize>,
    starts: Vec<usize>,
    is_source: Vec<bool>,
    /// Steps to the sink, for the nodes in `reached`.
    levels: Vec<usize>,
    reached: Vec<usize>,
    /// For each reached node, the first place in `incoming` that is not yet known to be useless.
    cursors: Vec<usize>,
    /// Arcs that can carry no more than this are passed over for now.
    sliver: f64,
}

impl Network {
    /// A network with no flow and no source; with every edge turned round if `is_reversed`.
    pub(super) fn new(node_count: usize, links: &[Link], is_reversed: bool) -> Self {
        let ends =
            |link: &Link| if is_reversed { [link.to, link.from] } else { [link.from, link.to] };
        let tails: Vec<usize> = links.iter().flat_map(ends).collect();
        let mut starts = vec![0; node_count + 1];
        for &node in &tails {
            starts[node + 1] += 1;
        }
        for node in 0..node_count {
            starts[node + 1] += starts[node];
        }
        let mut cursors = starts.clone();
        let mut incoming = vec![0; tails.len()];
        for arc in 0..tails.len() {
            let head = tails[arc ^ 1];
            incoming[cursors[head]] = arc;
            cursors[head] += 1;
        }
        let mut network = Self {
            spare: vec![0.0; tails.len()],
            tails,
            incoming,
            starts,
            is_source: vec![false; node_count],
            levels: vec![UNREACHED; node_count],
            reached: Vec::with_capacity(node_count),
            cursors,
            sliver: 0.0,
        };
        network.drain(links);
        network
    }

    /// Takes all flow out.
    pub(super) fn drain(&mut self, links: &[Link]) {
        for (arcs, link) in self.spare.chunks_exact_mut(2).zip(links) {
            arcs.copy_from_slice(&[link.weight, 0.0]);
        }
    }

    pub(super) fn add_source(&mut self, node: usize) {
        self.is_source[node] = true;
    }

    /// Sends `wanted` from the sources to `sink`, or else gives the edges of the cut that stops it.
    pub(super) fn cut_below(&mut self, sink: usize, mut wanted: f64) -> Option<Vec<usize>> {
        self.sliver = wanted / 2.0;
        while wanted > 0.0 {
            if self.label_until_source(sink) {
                wanted = self.send_along_levels(sink, wanted);
                continue;
            }
            let widest = self.arcs_into_reached().map(|arc| self.spare[arc]).fold(0.0, f64::max);
            if widest == 0.0 {
                let forward = self.arcs_into_reached().filter(|arc| arc % 2 == 0);
                let mut edges: Vec<usize> = forward.map(|arc| arc / 2).collect();
                edges.sort_unstable();
                return Some(edges);
            }
            self.sliver = widest / 2.0;
        }
        None
    }

    fn places(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    /// Labels nodes with their distance to `sink`, and tells whether that met a source.
    fn label_until_source(&mut self, sink: usize) -> bool {
        for node in self.reached.drain(..) {
            self.levels[node] = UNREACHED;
        }
        self.label(sink, 0);
        let mut done = 0;
        while let Some(&node) = self.reached.get(done) {
            done += 1;
            for place in self.places(node) {
                let arc = self.incoming[place];
                let tail = self.tails[arc];
                if self.spare[arc] > self.sliver && self.levels[tail] == UNREACHED {
                    if self.is_source[tail] {
                        return true;
                    }
                    self.label(tail, self.levels[node] + 1);
                }
            }
        }
        false
    }

    fn label(&mut self, node: usize, level: usize) {
        self.levels[node] = level;
        self.cursors[node] = self.starts[node];
        self.reached.push(node);
    }

    /// Fills the paths that go down the levels one at a time, and returns what is still wanted.
    fn send_along_levels(&mut self, sink: usize, mut wanted: f64) -> f64 {
        let mut path: Vec<usize> = Vec::new();
        while wanted > 0.0 {
            let node = path.last().map_or(sink, |&arc| self.tails[arc]);
            if self.is_source[node] {
                let sent = path.iter().map(|&arc| self.spare[arc]).fold(wanted, f64::min);
                for arc in path.drain(..) {
                    self.spare[arc] -= sent;
                    self.spare[arc ^ 1] += sent;
                }
                wanted -= sent;
            } else if let Some(arc) = self.next_useful_arc(node) {
                path.push(arc);
            } else if let Some(dead_end) = path.pop() {
                self.cursors[self.tails[dead_end ^ 1]] += 1;
            } else {
                break;
            }
        }
        wanted
    }

    fn next_useful_arc(&mut self, node: usize) -> Option<usize> {
        while self.cursors[node] < self.starts[node + 1] {
            let arc = self.incoming[self.cursors[node]];
            let tail = self.tails[arc];
            let is_next_level = self.levels[tail] == self.levels[node] + 1;
            if self.spare[arc] > self.sliver && (self.is_source[tail] || is_next_level) {
                return Some(arc);
            }
            self.cursors[node] += 1;
        }
        None
    }

    fn arcs_into_reached(&self) -> impl Iterator<Item = usize> {
        let arcs = self.reached.iter().flat_map(|&node| &self.incoming[self.places(node)]);
        arcs.copied().filter(|&arc| self.levels[self.tails[arc]] == UNREACHED)
    }
}
