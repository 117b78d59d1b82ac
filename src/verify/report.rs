//! What a sweep found.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Claim;

/// Labelled acyclic digraphs from n = 2 up: OEIS A003024.
const ACYCLIC: [u64; 5] = [3, 25, 543, 29_281, 3_781_503];

/// Labelled strongly connected digraphs from n = 2 up: OEIS A003030.
const STRONGLY_CONNECTED: [u64; 5] = [1, 18, 1_606, 565_080, 734_774_776];

/// The result of a sweep. It serialises to the JSON of `periodik verify`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What was checked.
    pub claim: Claim,
    /// How many digraphs and maps it was checked on.
    pub total: u64,
    /// How many of them refute it.
    pub counterexamples: u64,
    /// The one with the fewest nodes, and then the fewest edges.
    pub smallest_counterexample: Option<Counterexample>,
    /// On how many the library's own κ was compared with the definition.
    pub compared_with_library: u64,
    /// The counts for each size of digraph.
    pub digraphs: Vec<DigraphCounts>,
    /// The counts for each size of map; empty for a claim about digraphs alone.
    pub maps: Vec<MapCounts>,
    /// Counts that are also known from elsewhere.
    pub cross_checks: Vec<CrossCheck>,
    /// How long the sweep took.
    pub seconds: f64,
}

impl Report {
    /// Whether there is no counterexample, and every cross-check agrees.
    pub fn holds(&self) -> bool {
        self.counterexamples == 0
            && self.cross_checks.iter().all(|check| check.counted == check.expected)
    }
}

/// The loop-free digraphs of one size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DigraphCounts {
    /// The number of nodes.
    pub n: usize,
    /// How many digraphs were visited.
    pub total: u64,
    /// How many are strongly connected.
    pub strongly_connected: u64,
    /// How many refute the claim.
    pub counterexamples: u64,
    /// How many have each `max_kappa`.
    pub kappa_histogram: BTreeMap<usize, u64>,
}

/// The maps of one size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MapCounts {
    /// The number of states.
    pub n: usize,
    /// How many maps were visited.
    pub total: u64,
    /// How many refute the claim.
    pub counterexamples: u64,
    /// How many have each κ.
    pub kappa_histogram: BTreeMap<usize, u64>,
    /// How many have each length of longest cycle; 1 where there are only fixed points.
    pub longest_cycle_histogram: BTreeMap<usize, u64>,
}

/// A digraph or a map that refutes the claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// The number of nodes, which are numbered from 0.
    pub n: usize,
    /// Every edge, as `(source, target)`.
    pub edges: Vec<(usize, usize)>,
    /// f as a list, if it is a map.
    pub map: Option<Vec<usize>>,
    /// What goes wrong on it.
    pub finding: String,
}

/// A count of the sweep, beside the value that is known for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CrossCheck {
    /// What is counted, and where the known value comes from.
    pub name: &'static str,
    /// The size.
    pub n: usize,
    /// What the sweep counted.
    pub counted: u64,
    /// The known value.
    pub expected: u64,
}

pub(super) fn cross_checks(digraphs: &[DigraphCounts], maps: &[MapCounts]) -> Vec<CrossCheck> {
    let zeros = |histogram: &BTreeMap<usize, u64>| histogram.get(&0).copied().unwrap_or(0);
    let acyclic = digraphs.iter().zip(ACYCLIC).map(|(size, expected)| CrossCheck {
        name: "digraphs with κ = 0 (OEIS A003024)",
        n: size.n,
        counted: zeros(&size.kappa_histogram),
        expected,
    });
    let connected = digraphs.iter().zip(STRONGLY_CONNECTED).map(|(size, expected)| CrossCheck {
        name: "strongly connected digraphs (OEIS A003030)",
        n: size.n,
        counted: size.strongly_connected,
        expected,
    });
    let forests = maps.iter().map(|size| CrossCheck {
        name: "maps with κ = 0 ((n+1)^(n-1))",
        n: size.n,
        counted: zeros(&size.kappa_histogram),
        expected: (size.n as u64 + 1).pow(size.n as u32 - 1),
    });
    acyclic.chain(connected).chain(forests).collect()
}
