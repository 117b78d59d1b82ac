//! The edges across every split of a small graph, counted for all the splits at once.

use super::bit_graph::{BitGraph, Set, members};

/// The most nodes that the table covers.
pub(super) const MOST_NODES: usize = 6;

const SUBSETS: usize = 1 << MOST_NODES;

/// One byte for each subset of the nodes. The compiler works on many of them in one instruction.
type BySide = [u8; SUBSETS];

/// A byte that is left out of a minimum.
const SKIP: u8 = u8::MAX;

/// What the splits of one component show.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Splits {
    /// The fewest edges that leave any side.
    pub kappa: u32,
    /// The least in- or out-degree: the same, where one side is a single node.
    pub least_degree: u32,
}

pub(super) struct CutTable {
    /// `[v][successors of v][side]`: how many of v's edges leave the side.
    leaving: Vec<[BySide; SUBSETS]>,
    /// `[component][side]`: [`SKIP`] unless the side splits the component.
    proper: Vec<BySide>,
    /// `[component][side]`: [`SKIP`] unless the side splits one node from the rest.
    single: Vec<BySide>,
}

impl CutTable {
    pub(super) fn new() -> Self {
        let leaving = |node: usize| {
            std::array::from_fn(|successors| {
                std::array::from_fn(|side| {
                    (side >> node & 1) as u8 * (successors & !side).count_ones() as u8
                })
            })
        };
        let sides_where = |keep: fn(u32) -> bool| {
            let sides = |component: usize| {
                std::array::from_fn(|side| {
                    let smaller =
                        (component & side).count_ones().min((component & !side).count_ones());
                    if keep(smaller) { 0 } else { SKIP }
                })
            };
            (0..SUBSETS).map(sides).collect()
        };
        Self {
            leaving: (0..MOST_NODES).map(leaving).collect(),
            proper: sides_where(|smaller| smaller >= 1),
            single: sides_where(|smaller| smaller == 1),
        }
    }

    /// Each split appears with its sides in both orders, so the least count is that of the weaker
    /// direction of the weakest split.
    pub(super) fn splits(&self, graph: &BitGraph, component: Set) -> Splits {
        let mut crossing = [0; SUBSETS];
        for node in members(component) {
            let leaving = &self.leaving[node][usize::from(graph.successors[node] & component)];
            for (total, edges) in crossing.iter_mut().zip(leaving) {
                *total += edges;
            }
        }
        let least = |skips: &BySide| {
            crossing.iter().zip(skips).map(|(edges, skip)| edges | skip).fold(SKIP, u8::min)
        };
        Splits {
            kappa: least(&self.proper[usize::from(component)]).into(),
            least_degree: least(&self.single[usize::from(component)]).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_table_agrees_with_plain_counting() {
        let table = CutTable::new();
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..3000 {
            let graph = BitGraph::numbered(6, rng.random_range(0..1 << 30));
            for component in graph.components() {
                let degrees = members(component).flat_map(|node| {
                    [(1 << node, component), (component, 1 << node)]
                        .map(|(from, to)| graph.edges_between(from, to))
                });
                let plain = Splits {
                    kappa: graph.least_split(component),
                    least_degree: degrees.min().unwrap(),
                };
                assert_eq!(table.splits(&graph, component), plain, "{graph:?}");
            }
        }
    }
}
