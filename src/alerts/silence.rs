//! Rows that stop coming: a gap far longer than the series' own, outside its closures.

use serde::{Deserialize, Serialize};

use super::rules::Terms;
use super::{Incident, Kind};
use crate::series::{DAY, HOUR, Spans, WEEK};

/// No gap of this many steps or fewer is a silence.
const FEWEST_STEPS: f64 = 5.0;

/// This many of the longest gaps are remembered, and as many recent ones and closures.
const KEPT: usize = 12;

/// The usual long gap is the third longest, and one further down for each this many gaps, but no
/// further than this. Those above it are the silences themselves.
const RANK: (u64, usize) = (100, 7);

/// A silence is this many times the usual long gap.
const BEYOND: f64 = 3.0;

/// A gap is a closure once it has come this many times, so far apart.
const RECURS: [(u8, f64); 2] = [(3, DAY), (2, WEEK)];

/// The gaps of one closure start within an hour, and differ in length by under this share.
const ALIKE: f64 = 0.25;

/// A gap is followed across at most this many closures and ignored stretches.
const MOST_PAUSES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Silence {
    /// The time of the latest row with a value.
    pub latest: f64,
    /// The start and the length of the longest gaps, longest first, and of the latest long ones.
    longest: Vec<[f64; 2]>,
    recent: Vec<[f64; 2]>,
    /// The start, the length and the cycle of each gap that keeps coming, such as a weekend.
    closures: Vec<[f64; 3]>,
    gaps: u64,
}

impl Silence {
    pub(super) fn after(latest: f64) -> Self {
        Self { latest, longest: Vec::new(), recent: Vec::new(), closures: Vec::new(), gaps: 0 }
    }

    /// Learns from ascending `times`, of which there is one at least, and finds the silences among
    /// them with hindsight.
    pub(super) fn of(times: &[f64], terms: &Terms, ignored: &Spans) -> (Self, Vec<Incident<f64>>) {
        let mut silence = Self::after(times[0]);
        times.iter().for_each(|&at| silence.learn(at, terms, ignored));
        let ended = |pair: &[f64]| silence.between(pair[0], pair[1], false, terms, ignored);
        let incidents = times.windows(2).filter_map(ended).collect();
        (silence, incidents)
    }

    /// Takes in a row's time. Returns the silence that it ends.
    pub(super) fn see(&mut self, at: f64, terms: &Terms, ignored: &Spans) -> Option<Incident<f64>> {
        let ended = self.between(self.latest, at, false, terms, ignored);
        self.learn(at, terms, ignored);
        ended
    }

    /// The silence that lasts until `now`.
    pub(super) fn until(&self, now: f64, terms: &Terms, ignored: &Spans) -> Option<Incident<f64>> {
        self.between(self.latest, now, true, terms, ignored)
    }

    fn learn(&mut self, at: f64, terms: &Terms, ignored: &Spans) {
        let gap @ [start, length] = [self.latest, at - self.latest];
        if length <= 0.0 {
            return;
        }
        (self.latest, self.gaps) = (at, self.gaps.saturating_add(1));
        let is_long = |silence: &Self, [start, length]: [f64; 2]| {
            let least = FEWEST_STEPS / BEYOND * terms.step;
            length > least
                && silence.after_waiting(start, least, start + length, ignored) < start + length
        };
        if !is_long(self, gap) {
            return;
        }
        let has_come = |ago: f64| {
            let is_twin = |other: &[f64; 2]| {
                (start - other[0] - ago).abs() <= HOUR + terms.step.min(HOUR)
                    && (other[1] / length - 1.0).abs() < ALIKE
            };
            self.recent.iter().chain(&self.longest).any(is_twin)
        };
        let recurs = |&(times, cycle): &(u8, f64)| {
            terms.is_dated
                && length < cycle
                && (1..times).all(|back| has_come(f64::from(back) * cycle))
        };
        if let Some((_, cycle)) =
            RECURS.into_iter().find(recurs).filter(|_| self.closures.len() < KEPT)
        {
            // It allows for a change of the clocks, and for a shop that shuts a little early.
            let play = (HOUR + length / 20.0).min((cycle - length) / 3.0);
            self.closures.push([start - play, length + 2.0 * play, cycle]);
            self.longest = self.longest.iter().copied().filter(|&gap| is_long(self, gap)).collect();
            return;
        }
        self.longest.insert(self.longest.partition_point(|gap| gap[1] >= length), gap);
        self.longest.truncate(KEPT);
        self.recent.push(gap);
        self.recent.drain(..self.recent.len().saturating_sub(KEPT));
    }

    /// When a `wait` that starts at a time is over, if closures and ignored stretches do not count.
    /// It is not followed beyond `to`.
    fn after_waiting(&self, from: f64, wait: f64, to: f64, ignored: &Spans) -> f64 {
        let (mut passed, mut over) = (from, from + wait);
        for _ in 0..MOST_PAUSES {
            let next = |&[start, length, cycle]: &[f64; 3]| {
                let first = start + (((passed - start - length) / cycle).floor() + 1.0) * cycle;
                [first, first + length]
            };
            let pauses = self.closures.iter().map(next).chain(ignored.within(passed, over).take(2));
            let pause =
                pauses.filter(|pause| pause[1] > passed).min_by(|a, b| a[0].total_cmp(&b[0]));
            let Some([first, last]) = pause.filter(|pause| pause[0] < over && over < to) else {
                break;
            };
            (passed, over) = (last, over + last - first.max(passed));
        }
        over
    }

    fn between(
        &self,
        from: f64,
        to: f64,
        is_ongoing: bool,
        terms: &Terms,
        ignored: &Spans,
    ) -> Option<Incident<f64>> {
        if to - from <= 1.5 * terms.step {
            return None;
        }
        let usual = self.longest.get((2 + (self.gaps / RANK.0) as usize).min(RANK.1));
        let steps = usual.map_or(0.0, |gap| BEYOND * gap[1] / terms.step).max(FEWEST_STEPS);
        let limit = (steps / terms.sensitivity).max(1.5).ceil() * terms.step;
        let due = self.after_waiting(from, limit, to, ignored);
        // Long steps are the calendar's, and its days start at one time.
        let whole = |at: f64| match terms.is_dated && terms.step > 0.9 * DAY {
            true => from + ((at - from) / DAY).round() * DAY,
            false => at,
        };
        let incident = Incident {
            kind: Kind::Silent,
            start: whole(from + terms.step),
            end: if is_ongoing { to } else { whole((to - terms.step).max(from + terms.step)) },
            raised: whole(from + ((due - from) / terms.step).round() * terms.step).min(to),
            is_ongoing,
            severity: 1.0 + (to - due) / limit,
            worst: None,
        };
        (to > due).then(|| terms.absence(incident, incident.end))?
    }

    pub(super) fn is_sound(&self) -> bool {
        [self.longest.len(), self.recent.len(), self.closures.len()]
            .iter()
            .all(|&count| count <= KEPT)
            && self
                .closures
                .iter()
                .all(|&[_, length, cycle]| (0.0..=cycle).contains(&length) && cycle >= DAY)
    }
}
