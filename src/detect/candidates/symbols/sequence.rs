//! A sequence of text states, and how it looks when folded at a period.

use ahash::AHashMap;

use crate::detect::states::Observations;

/// States numbered from the commonest, so that the numbers they came with change nothing.
pub(super) struct Symbols {
    pub states: Vec<Option<u32>>,
    /// Each state's share of the known entries.
    pub shares: Vec<f64>,
}

impl Symbols {
    pub fn new(states: &[Option<u32>]) -> Self {
        let mut seen: AHashMap<u32, (usize, usize)> = AHashMap::new();
        for (position, &state) in states.iter().flatten().enumerate() {
            seen.entry(state).or_insert((0, position)).0 += 1;
        }
        let mut order: Vec<_> = seen.into_iter().collect();
        order.sort_by_key(|&(_, (count, first))| (std::cmp::Reverse(count), first));
        let ranks: AHashMap<u32, u32> = order.iter().map(|entry| entry.0).zip(0..).collect();
        let known = states.iter().flatten().count() as f64;
        Self {
            states: states.iter().map(|state| Some(ranks[&(*state)?])).collect(),
            shares: order.iter().map(|(_, (count, _))| *count as f64 / known).collect(),
        }
    }

    /// How far a share of agreeing pairs is from chance (0) towards all of them (1).
    fn beyond_chance(&self, share: f64) -> f64 {
        let chance: f64 = self.shares.iter().map(|share| share * share).sum();
        ((share - chance) / (1.0 - chance)).max(0.0)
    }

    /// Whether a state is much likelier than chance to last.
    pub fn is_persistent(&self) -> bool {
        /// On the scale of `beyond_chance`; a state then lasts about twice as long as by chance.
        const PERSISTENT: f64 = 0.4;
        let known = || self.states.iter().flatten();
        let stays = known().zip(known().skip(1)).filter(|(a, b)| a == b).count();
        self.beyond_chance(stays as f64 / known().count() as f64) > PERSISTENT
    }

    /// How well entries of the same phase agree at `frequency`, beyond chance. No entry is compared
    /// with itself, so a longer period gains nothing by having fewer cycles.
    pub fn agreement(&self, frequency: f64) -> f64 {
        let period = self.states.len() as f64 / frequency;
        let mut votes = vec![0.0; self.shares.len()];
        let (mut agreeing, mut pairs) = (0.0, 0.0);
        for phase in 0..period.round() as usize {
            let positions =
                (0u32..).map(|cycle| (f64::from(cycle) * period + 0.5) as usize + phase);
            let column = positions.map_while(|position| self.states.get(position)).flatten();
            for (earlier, &state) in column.clone().enumerate() {
                agreeing += votes[state as usize];
                pairs += earlier as f64;
                votes[state as usize] += 1.0;
            }
            column.for_each(|&state| votes[state as usize] = 0.0);
        }
        self.beyond_chance(agreeing / pairs)
    }

    /// The states as seen at `period`.
    pub fn at(&self, period: f64) -> Observations {
        Observations::Symbols { symbols: self.states.clone(), period, is_exact: false }
    }
}
