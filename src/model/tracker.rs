//! A fitted series, applied to later rows one at a time. No row's result depends on a later row.
//!
//! These types are the saved form of a series: see `docs/anomalies.md` before changing one.

use serde::{Deserialize, Serialize};

use super::beat::{Beat, Moment};
use super::cycle::Cycle;
use super::lap::Lap;
use super::level::{Belief, Drift};
use super::noise::{Noise, loss, trust};
use super::observations::{Basis, Expectation, Sampling, Total};
use super::transform::Transform;
use super::{Row, numbers};
use crate::Result;
use crate::series::{Anchor, Calendar, Clock, Series, Timeline, Times, Zone};
use crate::stats::median;

/// Rows with scores beyond this, all on one side, may be the start of a new level.
const ASIDE: f64 = 2.0;

/// The lead of one clock over the other stays within this, so that it can change hands.
const MOST_LEAD: f64 = 30.0;

/// What was learnt of a series, and where it stood at its latest row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tracker {
    pub(super) anchor: Anchor,
    pub(super) sampling: Sampling,
    pub(super) is_counter: bool,
    pub(super) transform: Transform,
    /// Strongest first.
    pub(super) cycles: Vec<Cycle>,
    /// How many states the strongest cycle's orbit has.
    pub(super) states: u32,
    pub(super) drift: Drift,
    /// After this many rows in a row on one side, the level has shifted.
    pub(super) patience: usize,
    /// Rows further ahead than this are strays, unless there are `patience` of them.
    pub(super) horizon: f64,
    pub(super) noise: Noise,
    /// For a series with no times, how many rows it has had.
    pub(super) rows: u64,
    pub(super) state: State,
}

/// What changes from row to row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct State {
    /// The time of the latest row.
    pub at: f64,
    /// What was expected of it, for any duplicate.
    pub latest: Option<Expectation>,
    pub trend: Belief,
    /// How far each of the latest rows lay from the trend, while they keep to one side.
    pub run: Vec<f64>,
    /// How far the level moved in the latest shift, while it may yet move back.
    pub shift: Option<Shift>,
    pub total: Option<Total>,
    pub beat: Option<Beat>,
    /// Version 1 has none.
    #[serde(default)]
    pub lap: Option<Lap>,
    pub rivalry: Option<Rivalry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shift {
    size: f64,
    /// How many rows in a row have been back at the old level.
    returned: u32,
}

/// A history with no change of the clocks cannot say which clock a series follows, so later rows
/// are tried against both.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rivalry {
    /// The wall clock's offset in the history.
    offset: f64,
    /// How much better the wall clock has done than elapsed time, in log-likelihood.
    lead: f64,
}

impl Rivalry {
    pub(super) fn new(offset: f64) -> Self {
        Self { offset, lead: 1.0 }
    }
}

impl State {
    pub(super) fn new(at: f64, trend: Belief) -> Self {
        Self {
            at,
            latest: None,
            trend,
            run: Vec::new(),
            shift: None,
            total: None,
            beat: None,
            lap: None,
            rivalry: None,
        }
    }
}

/// What one row came to.
pub(super) struct Seen {
    pub row: Row,
    /// Its deviation, as if the trend had been known exactly.
    pub deviation: f64,
}

/// The results for a series' new rows.
pub(crate) struct Applied {
    /// One for each row, in the series' order.
    pub rows: Vec<Row>,
    /// How many rows are older than the latest that the model had seen.
    pub late: usize,
}

impl Tracker {
    /// Scores new rows in the order of their times, and moves on past them.
    pub(crate) fn apply(&mut self, series: &Series<'_>, zone: Option<&Zone>) -> Result<Applied> {
        let values = numbers(series)?;
        let mut line = Timeline::anchored(series, zone, self.anchor);
        if matches!(series.times, Times::Rows) {
            line.at.iter_mut().for_each(|at| *at += self.rows as f64);
            self.rows = self.rows.saturating_add(values.len() as u64);
        }
        let mut applied = Applied { rows: vec![Row::BLANK; values.len()], late: 0 };
        let mut state = self.state.clone();
        let (mut past, mut beyond) = (None, Vec::new());
        for (&row, &at) in line.rows.iter().zip(&line.at) {
            let from = if at < state.at {
                applied.late += 1;
                past.get_or_insert_with(|| self.rewound(&line.calendar, at))
            } else {
                // The state before each leap is kept until the rows after it prove to be many.
                if at - state.at > self.horizon {
                    beyond.push((state.clone(), 0));
                }
                beyond.last_mut().into_iter().for_each(|leap| leap.1 += 1);
                if beyond.last().is_some_and(|leap| leap.1 >= self.patience) {
                    beyond.clear();
                }
                &mut state
            };
            applied.rows[row] = self.step(from, &line.calendar, at, values[row]).row;
        }
        self.state = beyond.into_iter().next().map_or(state, |leap| leap.0);
        Ok(applied)
    }

    /// A state to score older rows from, which leaves the true one alone.
    fn rewound(&self, calendar: &Calendar, at: f64) -> State {
        let now = &self.state;
        let trend = match self.sampling.steps_between(calendar, at, now.at) {
            back if back > self.patience as f64 => now.trend.loosened(),
            back => Belief { level: now.trend.level - back * now.trend.slope, ..now.trend },
        };
        let beat = now.beat.as_ref().map(Beat::forgetting);
        let lap = now.lap.as_ref().map(Lap::forgetting);
        State { beat, lap, rivalry: now.rivalry, ..State::new(at, trend) }
    }

    /// Scores a row that is no older than `state`, and learns from it.
    pub(super) fn step(&self, state: &mut State, calendar: &Calendar, at: f64, value: f64) -> Seen {
        if let Some(latest) = state.latest.filter(|_| at == state.at) {
            return Seen { row: self.row(&latest, value).0, deviation: f64::NAN };
        }
        let steps = self.sampling.steps_between(calendar, state.at, at);
        let basis = match self.is_counter {
            true => Basis::of_counter(state.total, Total { at, value }, &self.sampling, calendar),
            false => Basis::PLAIN,
        };
        let x = self.transform.apply(basis.quantity(value));
        let mut trend = state.trend.after(steps, self.drift);
        let (seasonal, phases) = self.seasonal(state, calendar, at, basis, x, trend.level);
        let usual = self.noise.spread(trend.level, phases.iter().copied());
        let variance = self.noise.relative_variance(usual);
        let stretch = (1.0 + trend.level_variance / variance).sqrt();
        let (spread, phase) = (usual * stretch, phases.first().copied());
        let mut expectation = Expectation { basis, level: trend.level, seasonal, spread, phase };
        trend.level -= self.returning(state, &expectation, value).unwrap_or(0.0);
        expectation.level = trend.level;
        let (row, deviation) = self.row(&expectation, value);
        if x.is_finite() {
            trend = self.learn(state, trend, x - seasonal, deviation / spread, variance);
        }
        if self.is_counter && value.is_finite() {
            state.total = Some(Total { at, value });
        }
        (state.at, state.latest, state.trend) = (at, Some(expectation), trend);
        Seen { row, deviation: deviation / stretch }
    }

    fn row(&self, expectation: &Expectation, value: f64) -> (Row, f64) {
        let x = self.transform.apply(expectation.basis.quantity(value));
        let deviation = self.deviation(x, expectation.level + expectation.seasonal);
        (expectation.row(value, deviation, self.transform, self.states), deviation)
    }

    fn deviation(&self, x: f64, expected: f64) -> f64 {
        self.noise.measure.deviation(x, expected, self.transform)
    }

    /// The sum of the cycles at a time, and the phase of each.
    fn seasonal(
        &self,
        state: &mut State,
        calendar: &Calendar,
        at: f64,
        basis: Basis,
        x: f64,
        level: f64,
    ) -> (f64, Vec<f64>) {
        let noise = self.noise.in_differences(level, self.transform);
        let is_gathered = basis.steps > 1.5 && self.sampling.is_exact;
        let value = |cycle: &Cycle, phase: f64| match is_gathered {
            true => cycle.mean_before(phase, self.sampling.step, basis.steps),
            false => cycle.value(phase),
        };
        let read = |shift: f64| {
            let phase = |cycle: &Cycle| {
                let moves = cycle.clock == Clock::Elapsed && cycle.keeps_times_of_day();
                cycle.phase(cycle.turns(calendar, if moves { at + shift } else { at }))
            };
            let phases: Vec<f64> = self.cycles.iter().map(phase).collect();
            (self.cycles.iter().zip(&phases).map(|(c, &p)| value(c, p)).sum::<f64>(), phases)
        };
        let (mut seasonal, mut phases) = read(0.0);
        if let Some(rivalry) = state.rivalry.as_mut().filter(|r| r.offset != calendar.offset(at)) {
            let by_wall = read(calendar.offset(at) - rivalry.offset);
            let cost = |seasonal: f64| loss((x - level - seasonal) / noise);
            if x.is_finite() {
                rivalry.lead =
                    (rivalry.lead + cost(seasonal) - cost(by_wall.0)).clamp(-MOST_LEAD, MOST_LEAD);
            }
            if rivalry.lead >= 0.0 {
                (seasonal, phases) = by_wall;
            }
        }
        if let Some(lap) = &mut state.lap {
            let cycle = &self.cycles[lap.cycle];
            let others = seasonal - value(cycle, phases[lap.cycle]);
            let own = if is_gathered { f64::NAN } else { x - level - others };
            let advance = (cycle.turns(calendar, at) - cycle.turns(calendar, state.at)).abs();
            phases[lap.cycle] = lap.follow(&cycle.shape, advance, own, noise);
            seasonal = others + cycle.value(phases[lap.cycle]);
        }
        if let (Some(beat), Some(cycle)) = (&mut state.beat, self.cycles.first()) {
            let others = seasonal - value(cycle, phases[0]);
            let moment = Moment {
                turns: cycle.turns(calendar, at),
                advance: (at - state.at) / cycle.length,
            };
            let own = if is_gathered { f64::NAN } else { x - level - others };
            let (phase, due) = beat.follow(&cycle.shape, moment, own, noise);
            (phases[0], seasonal) = (phase, others + due.unwrap_or(value(cycle, phase)));
            if due.is_some() {
                return (seasonal, phases);
            }
        }
        for (cycle, &phase) in self.cycles.iter().zip(&phases) {
            seasonal += cycle.give(phase, x - level - seasonal, noise);
        }
        (seasonal, phases)
    }

    /// The size of the latest shift, if this row is the third in a row to be back at the old level.
    /// An outage that lasts becomes a new level, and its end should not alarm for as long again.
    fn returning(&self, state: &mut State, expectation: &Expectation, value: f64) -> Option<f64> {
        let shift = state.shift.as_mut().filter(|_| value.is_finite())?;
        let score =
            |level: f64| self.row(&Expectation { level, ..*expectation }, value).0.score.abs();
        let (size, now) = (shift.size, score(expectation.level));
        let is_back = now > ASIDE && score(expectation.level - size) < now.min(3.0);
        shift.returned = if is_back { shift.returned.saturating_add(1) } else { 0 };
        if shift.returned >= 3 {
            state.shift = None;
            state.run.clear();
            return Some(size);
        }
        None
    }

    /// The trend after a row whose value, with the cycles taken out, is `x`.
    fn learn(
        &self,
        state: &mut State,
        before: Belief,
        x: f64,
        score: f64,
        variance: f64,
    ) -> Belief {
        let shows_level = |lap: &Lap| {
            let noise = self.noise.in_differences(before.level, self.transform);
            lap.shows_level(&self.cycles[lap.cycle].shape, noise)
        };
        let mut trend = match state.lap.as_ref().map(shows_level) {
            None => before.seeing(x, trust(score) / variance),
            // Few rows show a ring's level, so one that is far off must still pull at it.
            Some(true) => before.seeing(
                before.level + (x - before.level) * (ASIDE / score.abs()).min(1.0),
                1.0 / variance,
            ),
            Some(false) => before,
        };
        if score.abs() < ASIDE || state.run.last().is_some_and(|aside| aside * score < 0.0) {
            state.run.clear();
        }
        if score.abs() >= ASIDE {
            state.run.push(x - before.level);
        }
        if state.run.len() >= self.patience {
            let (earlier, later) = state.run.split_at(state.run.len() / 2);
            let [start, size] = [earlier, later].map(|half| median(&mut half.to_vec()));
            let noise = self.noise.in_differences(trend.level, self.transform);
            // A run that keeps growing is a bend and not a step, so the slope must be learnt anew.
            let bend = ((size - start) / noise).powi(2).min(1e6);
            trend.level += size;
            trend.level_variance += 1.0 + bend;
            if bend > 4.0 && state.lap.is_none() {
                trend.slope_variance += bend / (later.len() as f64).powi(2);
            }
            state.shift = Some(Shift { size, returned: 0 });
            state.run.clear();
        }
        trend
    }

    /// Whether it reads back from JSON, which has no way to write what overflowed.
    pub(crate) fn can_be_saved(&self) -> bool {
        let read_back =
            serde_json::to_vec(self).and_then(|json| serde_json::from_slice::<Self>(&json));
        read_back.is_ok_and(|tracker| tracker.is_sound())
    }

    /// Whether a model that was read from a file can be applied.
    pub(crate) fn is_sound(&self) -> bool {
        let Belief { level_variance, slope_variance, .. } = self.state.trend;
        let sizes =
            [self.drift.level, self.drift.slope, level_variance, slope_variance, self.horizon];
        sizes.iter().all(|&size| size >= 0.0)
            && self.sampling.step > 0.0
            && self.sampling.clock.is_sound()
            && self.patience >= 2
            && self.states >= 1
            && self.transform.is_sound()
            && self.noise.is_sound(self.cycles.len())
            && self.cycles.iter().all(Cycle::is_sound)
            && self.state.beat.as_ref().is_none_or(Beat::is_sound)
            && self.state.lap.as_ref().is_none_or(|lap| {
                lap.is_sound(self.cycles.get(lap.cycle).map(|cycle| cycle.shape.len()))
            })
    }
}
