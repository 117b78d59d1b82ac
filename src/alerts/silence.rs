//! Rows that stop coming: a gap far longer than the series' own.

use serde::{Deserialize, Serialize};

use super::rules::Terms;
use super::{Incident, Kind};
use crate::series::{DAY, HOUR, Spans, WEEK};

/// No gap of this many steps or fewer is a silence.
const FEWEST_STEPS: f64 = 5.0;

/// This many of the longest gaps are remembered.
const KEPT: usize = 12;

/// The usual long gap is the third longest, and one further down for each this many gaps, but no
/// further than this. Those above it are the silences themselves.
const RANK: (u64, usize) = (100, 7);

/// A silence is this many times the usual long gap, and this many times a closure.
const BEYOND: (f64, f64) = (3.0, 1.25);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Silence {
    /// The time of the latest row with a value.
    pub latest: f64,
    /// The start and the length of the longest gaps, longest first.
    longest: Vec<[f64; 2]>,
    gaps: u64,
}

impl Silence {
    pub(super) fn after(latest: f64) -> Self {
        Self { latest, longest: Vec::new(), gaps: 0 }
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
        let (start, length) = (self.latest, at - self.latest);
        if length <= 0.0 {
            return;
        }
        (self.latest, self.gaps) = (at, self.gaps.saturating_add(1));
        if length > FEWEST_STEPS / BEYOND.0 * terms.step
            && ignored.within(start, at).next().is_none()
        {
            self.longest
                .insert(self.longest.partition_point(|gap| gap[1] >= length), [start, length]);
            self.longest.truncate(KEPT);
        }
    }

    /// The longest gap that is no silence.
    fn limit(&self, terms: &Terms) -> f64 {
        // A gap that comes again a day or a week later is a closure, such as a night or a weekend.
        let is_closure = |gap: &&[f64; 2]| {
            let is_twin = |other: &[f64; 2], cycle: f64| {
                ((other[0] - gap[0]).abs() - cycle).abs() <= HOUR + terms.step.min(HOUR)
                    && gap[1].max(other[1]) < BEYOND.1 * gap[1].min(other[1])
            };
            terms.is_dated
                && self.longest.iter().any(|other| is_twin(other, DAY) || is_twin(other, WEEK))
        };
        let usual = self.longest.get((2 + (self.gaps / RANK.0) as usize).min(RANK.1));
        let usual = usual.filter(|gap| !is_closure(gap)).map_or(0.0, |gap| BEYOND.0 * gap[1]);
        let closure = self.longest.iter().find(is_closure).map_or(0.0, |gap| BEYOND.1 * gap[1]);
        (usual.max(FEWEST_STEPS * terms.step) / terms.sensitivity)
            .max(closure)
            .max(1.5 * terms.step)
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
        // Ignored time does not count, so it puts the alert off.
        let limit = (self.limit(terms) / terms.step).ceil() * terms.step;
        let put_off = |due: f64, [first, last]: [f64; 2]| match first < due {
            true => due + ((last - first.max(from)) / terms.step).ceil() * terms.step,
            false => due,
        };
        let due = ignored.within(from, to).fold(from + limit, put_off);
        // Long steps are the calendar's, and its days start at one time.
        let whole = |at: f64| match terms.is_dated && terms.step > 0.9 * DAY {
            true => from + ((at - from) / DAY).round() * DAY,
            false => at,
        };
        let incident = Incident {
            kind: Kind::Silent,
            start: whole(from + terms.step),
            end: if is_ongoing { to } else { whole((to - terms.step).max(from + terms.step)) },
            raised: whole(due).min(to),
            is_ongoing,
            severity: 1.0 + (to - due) / limit,
            worst: None,
        };
        (to > due).then(|| terms.absence(incident, incident.end))?
    }

    pub(super) fn is_sound(&self) -> bool {
        self.longest.len() <= KEPT
    }
}
