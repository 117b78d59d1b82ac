//! Which of some events are the beats of a period.

use crate::stats::bin_of;

/// The parts of a cycle in which the busiest is sought.
const PARTS: usize = 64;

/// A beat on a clock lies within this share of a cycle of the busiest part.
const REACH: f64 = 0.3;

/// Events within this share of a cycle of the one before are its retries.
const BURST: f64 = 0.05;

/// Beats with no clock are followed across up to this many cycles.
const MOST_MISSED: f64 = 3.0;

/// A beat's predecessor is sought among this many events, which bounds the cost.
const MOST_BEFORE: usize = 64;

/// Waits are taken to vary by at least this share.
const LEAST_JITTER: f64 = 0.03;

/// The places of the beats among ascending `turns`, which are times in cycles of a strict clock.
pub(super) fn on_the_clock(turns: &[f64]) -> Vec<usize> {
    let mut counts = [0; PARTS];
    turns.iter().for_each(|&turn| counts[bin_of(turn, PARTS)] += 1);
    let crowd = |part: &usize| {
        [PARTS - 1, 0, 0, 1].map(|by| counts[(part + by) % PARTS]).iter().sum::<usize>()
    };
    let usual = (0..PARTS).max_by_key(crowd).unwrap_or(0) as f64 / PARTS as f64;
    let cycle = |event: usize| (turns[event] - usual).round();
    let miss = |event: &usize| (turns[*event] - usual - cycle(*event)).abs();
    let near: Vec<usize> = (0..turns.len()).filter(|event| miss(event) <= REACH).collect();
    let nearest = |events: &[usize]| {
        let best = *events.iter().min_by(|a, b| miss(a).total_cmp(&miss(b)))?;
        Some(first_of_burst(turns, best))
    };
    near.chunk_by(|a, b| cycle(*a) == cycle(*b)).filter_map(nearest).collect()
}

/// The same for beats that each follow the last: the longest chain of them with the steadiest waits.
pub(super) fn drifting(turns: &[f64], jitter: f64) -> Vec<usize> {
    /// A beat is worth as much as a wait that is this many standard deviations off.
    const WORTH: f64 = 3.0;
    let variance = jitter.max(LEAST_JITTER).powi(2);
    // For each event as a beat: the score of its best chain, and the beat before it.
    let mut chains: Vec<(f64, Option<usize>)> = Vec::with_capacity(turns.len());
    // The best chain among those that ended too long ago to be followed.
    let (mut ended, mut passed) = ((0.0, None), 0);
    for &turn in turns {
        while turn - turns[passed] > MOST_MISSED + 0.5 {
            ended =
                if chains[passed].0 > ended.0 { (chains[passed].0, Some(passed)) } else { ended };
            passed += 1;
        }
        let latest = turns.partition_point(|&other| other < turn - REACH);
        let link = |before: usize| {
            let wait = turn - turns[before];
            let cycles = wait.round().max(1.0);
            let cost = (wait - cycles).powi(2) / (cycles * variance) / (WORTH * WORTH);
            (chains[before].0 + 1.0 - cost.min(2.0), Some(before))
        };
        let links = (passed.max(latest.saturating_sub(MOST_BEFORE))..latest).map(link);
        chains.push(links.fold(ended, |best, link| if link.0 > best.0 { link } else { best }));
    }
    let last = (0..turns.len()).rev().max_by(|&a, &b| chains[a].0.total_cmp(&chains[b].0));
    let chain = std::iter::successors(last, |&beat| chains[beat].1);
    let mut beats: Vec<usize> = chain.map(|beat| first_of_burst(turns, beat)).collect();
    beats.reverse();
    beats
}

/// Where retries follow a beat, the first of them is the beat. A crowd has no first.
fn first_of_burst(turns: &[f64], event: usize) -> usize {
    let first = turns.partition_point(|&turn| turn < turns[event] - BURST);
    if first == 0 || turns[first] - turns[first - 1] > 2.0 * BURST { first } else { event }
}
