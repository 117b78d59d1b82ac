//! The null hypothesis for text states: a Markov chain, or long stays with some wrong entries.
//!
//! Models are compared by their cost: the length, in nats, of the code that they give the states.

use ahash::AHashMap;

/// A chain that makes one move more surely than this is all but a cycle, and so is not in the null.
const SUREST_MOVE: f64 = 0.75;

/// How many wrong entries a change of state must mend.
const SWITCH_PENALTIES: [f64; 2] = [1.25, 3.25];

/// The cheapest model with no period.
pub(super) struct Null {
    pub cost: f64,
    /// The known states, without the entries that the model takes for wrong.
    pub mended: Vec<u32>,
}

impl Null {
    /// `shares` gives each state's share of `states`.
    pub fn fit(states: &[u32], shares: &[f64]) -> Self {
        let mut best = Self { cost: chain_cost(states, shares), mended: states.to_vec() };
        for penalty in SWITCH_PENALTIES {
            let mended = long_stays(states, shares.len(), penalty);
            let pairs = mended.iter().copied().zip(states.iter().copied());
            let cost = chain_cost(&mended, shares) + cost_of_errors(pairs, shares);
            if cost < best.cost {
                best = Self { cost, mended };
            }
        }
        best
    }
}

/// The cost of saying which of the `(expected, seen)` pairs differ, and what was seen there.
pub(super) fn cost_of_errors(pairs: impl Iterator<Item = (u32, u32)>, shares: &[f64]) -> f64 {
    let ln_shares: Vec<(f64, f64)> =
        shares.iter().map(|share| (share.ln(), (1.0 - share).ln())).collect();
    let (mut n, mut wrong, mut of_entries) = (0.0f64, 0.0, 0.0);
    for (expected, seen) in pairs {
        n += 1.0;
        if expected != seen {
            wrong += 1.0;
            of_entries += ln_shares[expected as usize].1 - ln_shares[seen as usize].0;
        }
    }
    let evenly = wrong * (shares.len() as f64 - 1.0).ln();
    cost_of_choice(wrong, n) + of_entries.min(evenly)
}

/// The cost of picking `some` out of `all`, their number included.
pub(super) fn cost_of_choice(some: f64, all: f64) -> f64 {
    statrs::function::factorial::ln_binomial(all as u64, some as u64) + (some + 2.0).ln()
}

/// The cost under a first-order chain that learns its moves as it goes, or under independent draws.
fn chain_cost(states: &[u32], shares: &[f64]) -> f64 {
    let independent: f64 = states.iter().map(|&state| -shares[state as usize].ln()).sum();
    let mut moves: AHashMap<(u32, u32), f64> = AHashMap::new();
    let (mut visits, mut exits) = (vec![0.0; shares.len()], vec![0.0; shares.len()]);
    let mut cost = -shares[states[0] as usize].ln();
    for pair in states.windows(2) {
        let (from, to) = (pair[0] as usize, pair[1] as usize);
        let leaves = (exits[from] + 0.5) / (visits[from] + 1.0);
        visits[from] += 1.0;
        if from == to {
            cost -= f64::ln(1.0 - leaves);
            continue;
        }
        let seen = moves.entry((pair[0], pair[1])).or_default();
        let onward = (*seen + shares[to] / (1.0 - shares[from])) / (exits[from] + 1.0);
        cost -= f64::min(leaves * onward, SUREST_MOVE).ln();
        *seen += 1.0;
        exits[from] += 1.0;
    }
    independent.min(cost)
}

/// The sequence of stays that matches most entries, less `penalty` for each change (Viterbi's).
fn long_stays(states: &[u32], state_count: usize, penalty: f64) -> Vec<u32> {
    // Each state's best score and where that stay began; and at each position, the leader's.
    let mut stays = vec![(0.0, 0); state_count];
    let mut leaders: Vec<(u32, usize)> = Vec::with_capacity(states.len());
    let (mut best, mut leader) = (0.0, (states[0], 0));
    for (position, &state) in states.iter().enumerate() {
        let stay = &mut stays[state as usize];
        if stay.0 < best - penalty {
            *stay = (best - penalty, position);
        }
        stay.0 += 1.0;
        if stay.0 > best {
            (best, leader) = (stay.0, (state, stay.1));
        }
        leaders.push(leader);
    }
    let mut mended = vec![0; states.len()];
    let mut end = states.len();
    while end > 0 {
        let (state, start) = leaders[end - 1];
        mended[start..end].fill(state);
        end = start;
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_entries_are_mended_and_real_changes_kept() {
        let states = [0, 0, 1, 0, 0, 0, 2, 2, 2, 0, 2, 2, 2];
        assert_eq!(long_stays(&states, 3, 1.25), [0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2, 2]);
    }
}
