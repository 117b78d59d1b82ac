//! Loops in a log of hops.

use ahash::AHashMap;
use sha2::{Digest, Sha256};

/// An item reaching a node. Items, nodes and origins are numbered by the caller.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hop {
    pub item: usize,
    pub node: usize,
    pub from: Option<usize>,
    pub origin: Option<usize>,
}

/// What a hop is, by the first rule that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HopVerdict {
    CycleDetected,
    RepeatSuppressed,
    OriginMisattribution,
    Fresh,
}

impl HopVerdict {
    pub(crate) const ALL: [Self; 4] =
        [Self::Fresh, Self::CycleDetected, Self::RepeatSuppressed, Self::OriginMisattribution];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::CycleDetected => "cycle_detected",
            Self::RepeatSuppressed => "repeat_suppressed",
            Self::OriginMisattribution => "origin_misattribution",
            Self::Fresh => "fresh",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub max_path: Option<usize>,
    pub require_origin: bool,
}

/// An item's stay at a node. Visits form a tree, so that paths share their beginnings.
struct Visit {
    node: usize,
    parent: Option<usize>,
    path_length: usize,
}

#[derive(Default)]
struct Item {
    latest_visit: Option<usize>,
    first_origin: Option<usize>,
}

/// Judges hops in the order in which they happened.
#[derive(Default)]
pub(crate) struct Trace {
    rules: Rules,
    visits: Vec<Visit>,
    items: AHashMap<usize, Item>,
    /// The latest visit of each item to each node.
    latest: AHashMap<(usize, usize), usize>,
}

impl Trace {
    pub(crate) fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    /// Records the next hop, and gives its verdict and a handle for [`Self::path`].
    pub(crate) fn judge(&mut self, hop: Hop) -> (HopVerdict, usize) {
        let parent = match hop.from {
            // A sender that the log never showed receiving the item is where its path starts.
            Some(from) => Some(match self.latest.get(&(hop.item, from)) {
                Some(&visit) => visit,
                None => self.visit(hop.item, from, None),
            }),
            None => self.items.get(&hop.item).and_then(|item| item.latest_visit),
        };
        let was_here = self.latest.contains_key(&(hop.item, hop.node));
        let visit = self.visit(hop.item, hop.node, parent);
        let item = self.items.entry(hop.item).or_default();
        item.latest_visit = Some(visit);
        item.first_origin = item.first_origin.or(hop.origin);
        let has_its_origin = hop.origin.is_some() && hop.origin == item.first_origin;
        let is_too_long =
            self.rules.max_path.is_some_and(|most| self.visits[visit].path_length > most);
        let verdict =
            if is_too_long || was_here && self.back_from(visit).any(|node| node == hop.node) {
                HopVerdict::CycleDetected
            } else if was_here {
                HopVerdict::RepeatSuppressed
            } else if self.rules.require_origin && !has_its_origin {
                HopVerdict::OriginMisattribution
            } else {
                HopVerdict::Fresh
            };
        (verdict, visit)
    }

    /// The nodes that led to a hop, earliest first, without its own.
    pub(crate) fn path(&self, visit: usize) -> Vec<usize> {
        let mut path: Vec<usize> = self.back_from(visit).collect();
        path.reverse();
        path
    }

    /// The loop that a hop closes, from its node round to its node; empty if it closes none.
    pub(crate) fn closed_loop(&self, visit: usize) -> Vec<usize> {
        let node = self.visits[visit].node;
        let Some(between) = self.back_from(visit).position(|earlier| earlier == node) else {
            return Vec::new();
        };
        let mut nodes: Vec<usize> = self.back_from(visit).take(between + 1).collect();
        nodes.reverse();
        nodes.push(node);
        nodes
    }

    /// The nodes of a hop's path, latest first. One past the limit shows that a path is too long,
    /// and any more would make a journey cost the square of its length.
    fn back_from(&self, visit: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.visits[visit].parent, |&earlier| self.visits[earlier].parent)
            .map(|earlier| self.visits[earlier].node)
            .take(self.rules.max_path.map_or(usize::MAX, |most| most.saturating_add(1)))
    }

    fn visit(&mut self, item: usize, node: usize, parent: Option<usize>) -> usize {
        let path_length = parent.map_or(0, |parent| self.visits[parent].path_length + 1);
        self.latest.insert((item, node), self.visits.len());
        self.visits.push(Visit { node, parent, path_length });
        self.visits.len() - 1
    }
}

/// SHA-256, in hex, of the compact JSON `[item, path, origin, verdict]`. JSON keeps the fields
/// apart whatever the names hold, and any language can write it.
pub(crate) fn digest(
    item: &str,
    path: &[&str],
    origin: Option<&str>,
    verdict: HopVerdict,
) -> String {
    let record = serde_json::json!([item, path, origin, verdict.as_str()]);
    format!("{:x}", Sha256::digest(record.to_string()))
}

#[cfg(test)]
mod tests {
    use super::HopVerdict::*;
    use super::*;

    /// Traces one item through words such as "b" (it reaches b) and "ab" (it reaches b from a).
    fn traced(rules: Rules, hops: &str) -> Vec<(HopVerdict, String, String)> {
        let letters = |nodes: Vec<usize>| nodes.into_iter().map(|n| n as u8 as char).collect();
        let mut trace = Trace::new(rules);
        let judge = |word: &str| {
            let mut nodes = word.bytes().rev().map(usize::from);
            let hop =
                Hop { item: 0, node: nodes.next().unwrap(), from: nodes.next(), origin: None };
            let (verdict, visit) = trace.judge(hop);
            (verdict, letters(trace.path(visit)), letters(trace.closed_loop(visit)))
        };
        hops.split(' ').map(judge).collect()
    }

    fn last(hops: &str) -> (HopVerdict, String, String) {
        traced(Rules::default(), hops).pop().unwrap()
    }

    #[test]
    fn a_return_along_the_path_is_a_cycle() {
        assert_eq!(last("a b c b"), (CycleDetected, "abc".into(), "bcb".into()));
        assert_eq!(last("a b a b"), (CycleDetected, "aba".into(), "bab".into()));
        assert_eq!(last("a ab ax bc ca"), (CycleDetected, "abc".into(), "abca".into()));
        assert_eq!(last("a aa"), (CycleDetected, "a".into(), "aa".into()));
    }

    #[test]
    fn a_second_way_to_a_node_is_a_repeat() {
        assert_eq!(last("a ab ac bd cd"), (RepeatSuppressed, "ac".into(), String::new()));
        assert_eq!(last("a ab ab").0, RepeatSuppressed);
    }

    #[test]
    fn an_unlogged_sender_starts_the_path() {
        assert_eq!(last("ab ba"), (CycleDetected, "ab".into(), "aba".into()));
    }

    #[test]
    fn a_path_over_the_limit_is_a_cycle_without_a_loop() {
        let hops = traced(Rules { max_path: Some(2), ..Rules::default() }, "a b c d");
        assert_eq!(hops[2].0, Fresh);
        assert_eq!(hops[3], (CycleDetected, "abc".into(), String::new()));
    }

    #[test]
    fn a_path_far_over_the_limit_keeps_its_end() {
        let hops = traced(Rules { max_path: Some(2), ..Rules::default() }, "a b c d e f e a");
        assert_eq!(hops[5], (CycleDetected, "cde".into(), String::new()));
        assert_eq!(hops[6], (CycleDetected, "def".into(), "efe".into()));
        assert_eq!(hops[7], (CycleDetected, "efe".into(), String::new()));
    }

    #[test]
    fn origins_are_compared_within_an_item_and_last_of_all() {
        let mut trace = Trace::new(Rules { require_origin: true, ..Rules::default() });
        let mut judge = |item, node, origin| trace.judge(Hop { item, node, from: None, origin }).0;
        assert_eq!(judge(0, 0, Some(7)), Fresh);
        assert_eq!(judge(1, 0, Some(8)), Fresh);
        assert_eq!(judge(0, 1, Some(8)), OriginMisattribution);
        assert_eq!(judge(0, 2, None), OriginMisattribution);
        assert_eq!(judge(0, 3, Some(7)), Fresh);
        assert_eq!(judge(0, 0, None), CycleDetected);
    }

    #[test]
    fn the_digest_is_that_of_the_documented_record() {
        // printf '["m1",["a","b"],null,"fresh"]' | sha256sum
        assert_eq!(
            digest("m1", &["a", "b"], None, Fresh),
            "949949b24901a58733d23b36bde2fba4bc540e898abcdb2646d522faa9ba6d66"
        );
    }
}
