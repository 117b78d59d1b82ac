//! The sweep's options, and the sweep over all sizes.

use std::time::Instant;

use super::digraphs::{self, DEFAULT_GRAPH_N, DigraphCheck, GraphKappa};
use super::maps::{self, DEFAULT_MAP_N, MapKappa};
use super::report::cross_checks;
use super::sweep::{Tally, Watcher, sweep};
use super::{Claim, DigraphCounts, MapCounts, Report, cut_table};
use crate::{Error, Result};

/// The next size takes days.
const LARGEST_MAP_N: usize = 11;

/// Roughly what one core spends on an object, for the estimate in a refusal.
const SECONDS_PER_DIGRAPH: f64 = 120e-9;
const SECONDS_PER_MAP: f64 = 200e-9;

/// A sweep with its options.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    claim: Claim,
    graph_n: Option<usize>,
    map_n: Option<usize>,
    threads: Option<usize>,
}

impl Verifier {
    /// A sweep of the theorem at the default sizes.
    pub fn new() -> Self {
        Self::default()
    }

    /// What to check. Default: [`Claim::Theorem`].
    #[must_use]
    pub fn claim(self, claim: Claim) -> Self {
        Self { claim, ..self }
    }

    /// The most nodes in a digraph, from 2 to 6. Default: 5, or 6 for [`Claim::LeastDegree`].
    #[must_use]
    pub fn graph_n(self, n: usize) -> Self {
        Self { graph_n: Some(n), ..self }
    }

    /// The most states in a map, from 2 to 11. Default: 7.
    #[must_use]
    pub fn map_n(self, n: usize) -> Self {
        Self { map_n: Some(n), ..self }
    }

    /// How many threads to use; it changes no count. Default: all cores.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Visits every digraph and map from n = 2 up to the largest sizes.
    ///
    /// # Errors
    /// If a size is below 2, or would take days. A counterexample is no error: see [`Report::holds`].
    pub fn run(&self) -> Result<Report> {
        self.run_watched(&|_| Ok(()))
    }

    /// The same, telling `watcher` how many more objects are done. Its error stops the sweep.
    pub(crate) fn run_watched(&self, watcher: Watcher<'_>) -> Result<Report> {
        let check = || self.check(digraphs::library_kappa, maps::library_kappa, watcher);
        match self.threads {
            None => check(),
            Some(0) => Err(Error::usage("--threads must be at least 1")),
            Some(threads) => rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .map_err(|cause| Error::io("cannot start the worker threads", cause))?
                .install(check),
        }
    }

    /// How many objects the sweep will visit, for a progress bar.
    pub(crate) fn workload(&self) -> Result<u64> {
        let (graph_n, map_n) = self.sizes()?;
        let counts = (2..=graph_n).map(digraph_count).chain((2..=map_n).map(map_count));
        Ok(counts.sum())
    }

    /// The largest digraph and the largest map; the latter is 0 if the claim is not about maps.
    fn sizes(&self) -> Result<(usize, usize)> {
        let first_false = (self.claim == Claim::LeastDegree).then_some(cut_table::MOST_NODES);
        let graph_n = self.graph_n.or(first_false).unwrap_or(DEFAULT_GRAPH_N);
        let map_n = self.map_n.unwrap_or(DEFAULT_MAP_N);
        let (nodes, states) = (graph_n as f64, map_n as f64);
        let digraphs = (nodes * (nodes - 1.0)).exp2();
        admit("--graph-n", graph_n, cut_table::MOST_NODES, digraphs, SECONDS_PER_DIGRAPH)?;
        admit("--map-n", map_n, LARGEST_MAP_N, states.powf(states), SECONDS_PER_MAP)?;
        Ok((graph_n, if self.claim == Claim::Theorem { map_n } else { 0 }))
    }

    fn check(
        &self,
        of_graph: GraphKappa,
        of_map: MapKappa,
        watcher: Watcher<'_>,
    ) -> Result<Report> {
        let (graph_n, map_n) = self.sizes()?;
        let started = Instant::now();
        let (mut digraphs, mut maps, mut refuting) = (Vec::new(), Vec::new(), Vec::new());
        let (mut total, mut counterexamples, mut compared_with_library) = (0, 0, 0);
        let check = DigraphCheck::new(self.claim, of_graph);
        let mut add = |tally: &Tally| {
            total += tally.total;
            counterexamples += tally.counterexamples;
            compared_with_library += tally.compared;
        };
        for n in 2..=graph_n {
            let tally = sweep(digraph_count(n), watcher, |indices| check.tally(n, indices))?;
            add(&tally);
            refuting.extend(tally.smallest.and_then(|(_, index)| check.counterexample(n, index)));
            digraphs.push(DigraphCounts {
                n,
                total: tally.total,
                strongly_connected: tally.strongly_connected,
                counterexamples: tally.counterexamples,
                kappa_histogram: tally.kappas.to_map(),
            });
        }
        for n in 2..=map_n {
            let tally = sweep(map_count(n), watcher, |indices| maps::tally(n, indices, of_map))?;
            add(&tally);
            refuting.extend(
                tally.smallest.and_then(|(_, index)| maps::counterexample(n, index, of_map)),
            );
            maps.push(MapCounts {
                n,
                total: tally.total,
                counterexamples: tally.counterexamples,
                kappa_histogram: tally.kappas.to_map(),
                longest_cycle_histogram: tally.longest_cycles.to_map(),
            });
        }
        Ok(Report {
            claim: self.claim,
            total,
            counterexamples,
            smallest_counterexample: refuting.into_iter().min_by_key(|c| (c.n, c.edges.len())),
            compared_with_library,
            cross_checks: cross_checks(&digraphs, &maps),
            digraphs,
            maps,
            seconds: started.elapsed().as_secs_f64(),
        })
    }
}

fn digraph_count(n: usize) -> u64 {
    1 << (n * (n - 1))
}

fn map_count(n: usize) -> u64 {
    (n as u64).pow(n as u32)
}

fn admit(flag: &str, n: usize, largest: usize, objects: f64, seconds_each: f64) -> Result<()> {
    if n < 2 {
        return Err(Error::usage(format!("{flag} must be at least 2, not {n}")));
    }
    if n <= largest {
        return Ok(());
    }
    let days = objects * seconds_each / 86_400.0;
    let years = days / 365.25;
    let estimate = match years {
        ..2.0 => format!("about {days:.0} days"),
        ..1e6 => format!("about {years:.0} years"),
        _ => "over a million years".to_owned(),
    };
    Err(Error::usage(format!(
        "{flag} {n} would take {estimate} of one core's time; the largest size is {largest}"
    )))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::ErrorKind;

    fn small() -> Verifier {
        Verifier::new().graph_n(4).map_n(5)
    }

    fn with(of_graph: GraphKappa, of_map: MapKappa) -> Report {
        small().check(of_graph, of_map, &|_| Ok(())).unwrap()
    }

    #[test]
    fn the_theorem_holds_with_the_known_counts() {
        let report = small().run().unwrap();
        assert!(report.holds());
        assert_eq!((report.total, report.compared_with_library), (7576, 7576));
        assert_eq!(report.total, small().workload().unwrap());
        let kappas = BTreeMap::from([(0, 543), (1, 3385), (2, 167), (3, 1)]);
        assert_eq!(report.digraphs[2].kappa_histogram, kappas);
        let cycles = BTreeMap::from([(1, 1296), (2, 1155), (3, 500), (4, 150), (5, 24)]);
        assert_eq!(report.maps[3].longest_cycle_histogram, cycles);
    }

    #[test]
    fn a_kappa_that_stops_at_one_is_caught() {
        let capped: GraphKappa = |graph| {
            let (kappa, max_kappa) = digraphs::library_kappa(graph);
            (kappa.min(1), max_kappa.min(1))
        };
        let report = with(capped, maps::library_kappa);
        assert_eq!((report.holds(), report.counterexamples), (false, 1 + 167 + 1));
        let complete = report.smallest_counterexample.unwrap();
        assert_eq!((complete.n, complete.edges.len()), (3, 6));
    }

    #[test]
    fn a_kappa_that_sees_only_swaps_is_caught() {
        let swaps: MapKappa = |f| (0..f.len()).any(|i| f[i] != i && f[f[i]] == i).into();
        let found = with(digraphs::library_kappa, swaps).smallest_counterexample.unwrap();
        assert_eq!(found.map, Some(vec![1, 2, 0]));
    }

    #[test]
    fn a_miscount_fails_its_cross_check() {
        let mut report = small().run().unwrap();
        report.digraphs[1].strongly_connected += 1;
        report.cross_checks = cross_checks(&report.digraphs, &report.maps);
        assert!(!report.holds());
    }

    #[test]
    fn the_ordinary_cycle_rank_fails_on_a_triangle_without_a_cycle() {
        let report = small().claim(Claim::CycleRank).run().unwrap();
        // The acyclic digraphs, less the oriented forests.
        assert_eq!(report.counterexamples, (25 - 19) + (543 - 201));
        assert_eq!(report.smallest_counterexample.unwrap().edges, [(0, 1), (0, 2), (1, 2)]);
    }

    #[test]
    fn sizes_out_of_reach_are_refused_with_an_estimate() {
        let refusal = |verifier: Verifier| verifier.run().unwrap_err().to_string();
        assert!(refusal(small().graph_n(7)).contains(" days "));
        assert!(refusal(small().map_n(14)).contains(" years "));
        assert!(refusal(small().graph_n(usize::MAX)).contains("over a million years"));
        assert_eq!(refusal(small().map_n(1)), "--map-n must be at least 2, not 1");
    }

    #[test]
    fn the_watcher_can_stop_the_sweep() {
        let stopped = small().run_watched(&|_| Err(Error::new(ErrorKind::Interrupted, "stop")));
        assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
