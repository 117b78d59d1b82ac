//! When a job is due, learnt from its runs, and which runs it has missed.

use serde::{Deserialize, Serialize};

use super::rules::Terms;
use super::{Incident, Kind};
use crate::series::{Calendar, Clock, DAY, HOUR, MONTH, Spans, WEEK};
use crate::stats::quantile;
use crate::{Period, packed};

/// The shares of a cycle within which the runs of one slot may fall, as they are tried.
const WIDTHS: [f64; 5] = [1.0 / 1024.0, 1.0 / 256.0, 1.0 / 64.0, 1.0 / 16.0, 0.2];

/// A slot has a run in this share of the cycles, as one for three days a week has.
const LEAST_FILLED: f64 = 0.35;

const MOST_SLOTS: usize = 64;

/// A slot would be filled by other events in at most this share of the cycles.
const MOST_BY_CHANCE: f64 = 0.1;

/// A job rests where it has run in no more than this share of the days or weeks.
const RESTS: f64 = 0.25;
const MOST_RESTS: usize = 20_160;

/// A job keeps to its schedule if it makes this share of its runs. An outage counts as at most this many.
const RELIABLE: (f64, i64) = (0.8, 3);

/// Beats with no clock are followed up to this jitter, and are waited for this many times as long.
const JITTER: (f64, f64) = (0.15, 4.0);

/// A clock's slots move by this share of each run's lateness, since its period is only an estimate.
const NUDGE: f64 = 0.05;

/// A schedule is lost when, of about this many recent runs, this share came after a miss.
const LOST: (f64, f64) = (10.0, 0.5);

/// At most this many runs are looked through for one that was not to be skipped.
const MOST_SKIPPED: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Schedule {
    clock: Clock,
    pub period: f64,
    /// The clock's reading at the start of cycle 0.
    zero: f64,
    /// The phases at which it runs, ascending.
    slots: Vec<f64>,
    /// How far from its time a run may come.
    grace: f64,
    /// Whether each run is timed from the one before.
    drifts: bool,
    /// For each run of a day or a week, 1 if the job rests then.
    #[serde(with = "packed::whole")]
    rests: Vec<u8>,
    /// The number of the next run, counted from cycle 0.
    due: i64,
    /// The first and the last of the runs missed since it last ran.
    missed: Option<[i64; 2]>,
    /// The reading at the latest event.
    latest: f64,
    /// The share of the recent runs that came after a miss.
    failing: f64,
}

/// What a schedule is read against.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub calendar: &'a Calendar,
    pub terms: &'a Terms,
    pub ignored: &'a Spans,
}

impl Schedule {
    /// The schedule that accounts for most of the ascending `times`, ready for the first of them.
    pub(super) fn of(times: &[f64], periods: &[Period], context: Context<'_>) -> Option<Self> {
        let (mut best, is_dated) = (None::<(Self, f64)>, context.terms.is_dated);
        for period in periods.iter().filter(|period| period.jitter <= JITTER.0) {
            let clocks = match is_dated {
                true if period.length % MONTH == 0.0 => vec![Clock::MonthStarts, Clock::MonthEnds],
                true if !context.calendar.offsets.is_empty() => vec![Clock::Wall, Clock::Elapsed],
                _ => vec![Clock::Elapsed],
            };
            let readings: Vec<_> =
                clocks.iter().map(|&clock| context.calendar.readings(clock, times)).collect();
            // Of those that do as well, the narrowest is taken.
            for width in WIDTHS.map(Some).into_iter().chain(period.wanders.then_some(None)) {
                for (&clock, readings) in clocks.iter().zip(&readings) {
                    let bare = Self::bare(clock, period, readings[0]);
                    let tried = width.map_or(Some(bare.clone()), |width| {
                        bare.slotted(readings, width, is_dated)
                    });
                    let Some(mut schedule) = tried else { continue };
                    schedule.learn_grace(readings);
                    let worth = schedule.learn_rests(readings, is_dated);
                    if worth > best.as_ref().map_or(0.0, |best| best.1) {
                        best = Some((schedule, worth));
                    }
                }
            }
        }
        best.map(|best| best.0)
    }

    /// One run in each cycle, from a first at this `reading`.
    fn bare(clock: Clock, period: &Period, reading: f64) -> Self {
        Self {
            clock,
            period: period.length,
            zero: reading,
            slots: vec![0.0],
            grace: period.length * (JITTER.1 * period.jitter).clamp(0.25, 0.5),
            drifts: period.wanders,
            rests: vec![0],
            due: 0,
            missed: None,
            latest: reading,
            failing: 0.0,
        }
    }

    /// The same on a strict clock, with the slots of this `width` that the events keep filling.
    fn slotted(&self, readings: &[f64], width: f64, is_dated: bool) -> Option<Self> {
        let mut turns: Vec<f64> =
            readings.iter().map(|at| (at - self.zero) / self.period).collect();
        // Retries are no runs of their own.
        turns.dedup_by(|next, run| *next - *run < width);
        let cycles = turns[turns.len() - 1] + 1.0;
        let mut phases: Vec<f64> =
            turns.iter().map(|turn| (turn + width).rem_euclid(1.0) - width).collect();
        phases.sort_by(f64::total_cmp);
        let mut slots = Vec::new();
        while slots.len() <= MOST_SLOTS {
            let end =
                |first: usize| phases.partition_point(|&phase| phase <= phases[first] + width);
            let fullest =
                (0..phases.len()).map(|first| first..end(first)).max_by_key(|runs| runs.len());
            let Some(runs) =
                fullest.filter(|runs| runs.len() as f64 >= (LEAST_FILLED * cycles).max(2.0))
            else {
                break;
            };
            slots.push(phases[runs.start + runs.len() / 2]);
            phases.drain(runs);
        }
        let by_chance = phases.len() as f64 * width / cycles;
        if !(1..=MOST_SLOTS).contains(&slots.len())
            || by_chance > MOST_BY_CHANCE
            || slots.len() as f64 * width > 0.5
        {
            return None;
        }
        slots.sort_by(f64::total_cmp);
        // A quarter of a short cycle, but no more than a change of the clocks needs.
        let patience = if is_dated { (2.0 * HOUR).max(self.period / 50.0) } else { f64::MAX };
        let grace = patience.min(self.period / 4.0).max(width * self.period);
        Some(Self { rests: vec![0; slots.len()], slots, grace, drifts: false, ..self.clone() })
    }

    /// Widens the grace to suit how late the runs come.
    fn learn_grace(&mut self, readings: &[f64]) {
        /// It is this many times this quantile of their lateness.
        const LATE: (f64, f64) = (2.0, 0.98);
        let mut patient = Self { grace: self.period, ..self.clone() };
        let lateness = |&reading: &f64| {
            let zero = patient.zero;
            let run = patient.take(reading, 1.0)?;
            Some((reading - patient.reading(run) + patient.zero - zero).abs())
        };
        let mut lateness: Vec<f64> = readings.iter().filter_map(lateness).collect();
        self.grace = self.grace.max(LATE.0 * quantile(&mut lateness, LATE.1));
    }

    /// Whether it has lately been missed so often that the job must have another by now.
    pub(super) fn is_lost(&self) -> bool {
        self.failing > LOST.1
    }

    /// Finds the runs of the day or the week that are never made. Returns how many events the
    /// schedule accounts for, less those that it lacks; 0 if the job does not keep to it.
    fn learn_rests(&mut self, readings: &[f64], is_dated: bool) -> f64 {
        let mut trial = self.clone();
        let made: Vec<i64> =
            readings.iter().filter_map(|&reading| trial.take(reading, 1.0)).collect();
        let (Some(&first), Some(&last)) = (made.first(), made.last()) else { return 0.0 };
        let runs_in = |frame: f64| {
            let cycles = frame / self.period;
            let runs = cycles.round() as usize * self.slots.len();
            let is_whole = cycles >= 1.0 && (cycles - cycles.round()).abs() < 1e-6;
            let is_seen_twice = (last - first) as f64 >= 1.5 * runs as f64;
            (is_dated && !self.drifts && is_whole && is_seen_twice && runs <= MOST_RESTS)
                .then_some(runs)
        };
        if let Some(runs) = runs_in(WEEK).or_else(|| runs_in(DAY)) {
            let mut counts = vec![0.0; runs];
            made.iter().for_each(|run| counts[run.rem_euclid(runs as i64) as usize] += 1.0);
            let frames = (last - first) as f64 / runs as f64;
            self.rests = counts.iter().map(|&count| u8::from(count <= RESTS * frames)).collect();
        }
        let lacking = |pair: &[i64]| {
            let due = (pair[0] + 1..pair[1]).take(MOST_SKIPPED).filter(|&run| !self.rests_at(run));
            due.take(RELIABLE.1 as usize).count() as f64
        };
        let lacking: f64 = made.windows(2).map(lacking).sum();
        let made = made.iter().filter(|&&run| !self.rests_at(run)).count() as f64;
        self.due = first;
        if made >= RELIABLE.0 * (made + lacking) { made - lacking } else { 0.0 }
    }

    fn rests_at(&self, run: i64) -> bool {
        self.rests[run.rem_euclid(self.rests.len() as i64) as usize] > 0
    }

    /// The clock's reading at which a run is due.
    fn reading(&self, run: i64) -> f64 {
        let slots = self.slots.len() as i64;
        self.zero
            + (run.div_euclid(slots) as f64 + self.slots[run.rem_euclid(slots) as usize])
                * self.period
    }

    /// The grace at this sensitivity. It never reaches past half-way to another slot.
    fn grace(&self, sensitivity: f64) -> f64 {
        let gaps =
            (0..self.slots.len() as i64).map(|run| self.reading(run + 1) - self.reading(run));
        gaps.fold(self.grace / sensitivity, |grace, gap| grace.min(gap / 2.0))
    }

    /// Marks as missed the runs whose grace is over at a reading.
    fn pass(&mut self, reading: f64, grace: f64) {
        const MOST_CYCLES: f64 = 1e15;
        let cycle =
            ((reading - grace - self.zero) / self.period - 1.0).clamp(-MOST_CYCLES, MOST_CYCLES);
        let runs = (cycle.floor() as i64 * self.slots.len() as i64).max(self.due)..;
        let next = runs.take(4 * MOST_SLOTS).find(|&run| self.reading(run) + grace >= reading);
        if let Some(next) = next.filter(|&next| next > self.due) {
            self.missed = Some([self.missed.map_or(self.due, |missed| missed[0]), next - 1]);
            self.due = next;
        }
    }

    /// Takes in an event. Returns the run that it is, if any.
    fn take(&mut self, reading: f64, sensitivity: f64) -> Option<i64> {
        let grace = self.grace(sensitivity);
        self.pass(reading, grace);
        let wait = reading - std::mem::replace(&mut self.latest, reading);
        let lateness = reading - self.reading(self.due);
        // A job that has been moved to another time keeps its period.
        let has_moved = self.missed.is_some_and(|[first, last]| {
            self.drifts
                || self.slots.len() == 1 && last - first >= 2 && (wait - self.period).abs() < grace
        });
        if lateness < -grace && !has_moved {
            return None;
        }
        self.zero += lateness * if self.drifts || lateness < -grace { 1.0 } else { NUDGE };
        self.due += 1;
        Some(self.due - 1)
    }

    /// Takes in an event. Returns the runs that were missed before it, if it is one.
    pub(super) fn see(&mut self, at: f64, context: Context<'_>) -> Option<Incident<f64>> {
        let (reading, sensitivity) =
            (context.calendar.read(self.clock, at), context.terms.sensitivity);
        self.pass(reading, self.grace(sensitivity));
        let missed = self.incident(at, false, context);
        self.take(reading, sensitivity)?;
        self.failing += (f64::from(missed.is_some()) - self.failing) / LOST.0;
        self.missed = None;
        missed
    }

    /// The runs that have been missed since the last, up to `now`.
    pub(super) fn until(&self, now: f64, context: Context<'_>) -> Option<Incident<f64>> {
        let mut later = self.clone();
        later.pass(context.calendar.read(self.clock, now), self.grace(context.terms.sensitivity));
        later.incident(now, true, context)
    }

    fn incident(&self, now: f64, is_ongoing: bool, context: Context<'_>) -> Option<Incident<f64>> {
        let ([first, last], Context { calendar, terms, ignored }) = (self.missed?, context);
        let time = |run: i64| {
            let at = calendar.time_of(self.clock, self.reading(run));
            // The runs' own times say no more than the second.
            if terms.is_dated && self.grace >= 10.0 { at.round() } else { at }
        };
        let is_owed = |run: &i64| !self.rests_at(*run) && !ignored.holds(time(*run));
        let start = time((first..=last).take(MOST_SKIPPED).find(is_owed)?);
        let end = (first..=last).rev().take(MOST_SKIPPED).find(is_owed).map_or(start, time);
        let grace = self.grace(terms.sensitivity);
        let (raised, severity) = (
            (start + if grace >= 10.0 { grace.round() } else { grace }).min(now),
            ((now - start) / grace).max(1.0),
        );
        let incident =
            Incident { kind: Kind::Missed, start, end, raised, is_ongoing, severity, worst: None };
        terms.absence(incident, now)
    }

    pub(super) fn is_sound(&self) -> bool {
        const MOST_RUNS: u64 = 1 << 56;
        let runs = self.missed.into_iter().flatten().chain([self.due]);
        self.clock.is_sound()
            && self.period > 0.0
            && self.grace > 0.0
            && (1..=MOST_SLOTS).contains(&self.slots.len())
            && self.slots.iter().all(|slot| slot.abs() <= 1.0)
            && (1..=MOST_RESTS).contains(&self.rests.len())
            && runs.map(i64::unsigned_abs).all(|run| run < MOST_RUNS)
    }
}
