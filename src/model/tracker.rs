//! A fitted series, applied to later rows one at a time. No row's result depends on a later row.
//!
//! These types are the saved form of a series: see `docs/anomalies.md` before changing one.
//! What version 1 lacks has a default that keeps its results.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::beat::{Beat, Moment};
use super::cycle::Cycle;
use super::expectation::{Expectation, Scale, Sighting, weaker};
use super::fit::idle::STUCK;
use super::lap::Lap;
use super::level::{Belief, Drift, LONGEST_GAP, UNKNOWN};
use super::noise::{Noise, loss, trust};
use super::observations::{Basis, Sampling, Total};
use super::outlook::{Extent, Outlook, shortfall};
use super::transform::{Transform, is_plausible};
use super::{Scores, numbers};
use crate::Result;
use crate::series::{Anchor, Calendar, Clock, Series, Spans, Timeline, Times, Zone};
use crate::stats::median;

/// Rows with scores beyond this, all on one side, may be the start of a new level.
const ASIDE: f64 = 2.0;

/// The lead of one clock over the other stays within this, so that it can change hands.
const MOST_LEAD: f64 = 30.0;

/// What was learnt of a series, and where it stood at its latest row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tracker {
    pub anchor: Anchor,
    pub(super) sampling: Sampling,
    pub(super) is_counter: bool,
    pub(super) transform: Transform,
    /// Strongest first.
    pub(super) cycles: Vec<Cycle>,
    /// How many states the strongest cycle's orbit has.
    pub(super) states: u32,
    pub(super) drift: Drift,
    #[serde(default)]
    pub(super) outlook: Option<Outlook>,
    /// After this many rows in a row on one side, the level has shifted.
    pub(super) patience: usize,
    /// Rows further ahead than this are strays, unless there are `patience` of them.
    pub(super) horizon: f64,
    pub(super) noise: Noise,
    /// Whether a value that stays the same is a fault, from which nothing is to be learnt.
    #[serde(default)]
    pub(super) never_rests: bool,
    #[serde(default)]
    pub(super) pulse: Option<Pulse>,
    /// How many rows in a row have lain beyond the horizon, in batches too small to confirm it.
    #[serde(default)]
    pub(super) strays: usize,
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
    #[serde(default)]
    pub lap: Option<Lap>,
    pub rivalry: Option<Rivalry>,
    #[serde(default)]
    pub extent: Option<Extent>,
    /// The steps since the latest value that was believed.
    #[serde(default)]
    pub blind: f64,
    /// The latest quantity, and how many times in a row it has been repeated.
    #[serde(default)]
    pub repeated: (f64, u32),
}

/// Cycles that lie at `rest` most of the time, and leap up by `height`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pulse {
    pub rest: f64,
    pub height: f64,
}

impl Pulse {
    /// Whether the cycles are well up a pulse, and a value that is `x` above the level is not.
    fn is_lacking(self, seasonal: f64, x: f64) -> bool {
        let due = seasonal - self.rest;
        due > self.height / 3.0 && (x - self.rest).abs() < due / 3.0
    }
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
            extent: None,
            blind: 0.0,
            repeated: (0.0, 0),
        }
    }
}

/// The state at the latest row with a value. Later rows only asked for a forecast, and their values
/// may yet come.
#[derive(Default)]
pub(super) struct Valued(Option<State>);

impl Valued {
    /// Notes the state before a row.
    pub(super) fn before(&mut self, state: &State, value: f64) {
        match value.is_finite() {
            true => self.0 = None,
            false => _ = self.0.get_or_insert_with(|| state.clone()),
        }
    }

    pub(super) fn or(self, latest: State) -> State {
        self.0.unwrap_or(latest)
    }
}

/// What one row came to.
pub(super) struct Seen {
    pub expectation: Expectation,
    /// Its deviation, as if the trend had been known exactly; NaN if it says nothing of the noise.
    pub deviation: f64,
    /// The phase of each cycle.
    pub phases: Vec<f64>,
    /// `None` for a row that is ignored, or repeats a time.
    pub sighting: Option<Sighting>,
}

impl Tracker {
    /// The new rows of a series in the order of their times, on this model's axis.
    pub(crate) fn timeline(&self, series: &Series<'_>, zone: Option<&Zone>) -> Timeline {
        let mut line = Timeline::anchored(series, zone, self.anchor);
        if matches!(series.times, Times::Rows) {
            Arc::make_mut(&mut line.at).iter_mut().for_each(|at| *at += self.rows as f64);
        }
        line
    }

    /// The usual time between rows.
    pub(crate) fn usual_step(&self) -> f64 {
        self.sampling.step
    }

    /// The time of the latest row.
    pub(crate) fn latest(&self) -> f64 {
        self.state.at
    }

    /// The lengths of the cycles, strongest first.
    pub(crate) fn periods(&self) -> Vec<f64> {
        self.cycles.iter().map(|cycle| cycle.length).collect()
    }

    /// Scores the rows on a [`Self::timeline`], and moves on past them. `on_row` is shown each one
    /// that it learns from.
    pub(crate) fn apply(
        &mut self,
        series: &Series<'_>,
        line: &Timeline,
        ignored: &Spans,
        threshold: Option<f64>,
        on_row: &mut dyn FnMut(&Sighting),
    ) -> Result<Scores> {
        let values = numbers(series)?;
        if matches!(series.times, Times::Rows) {
            self.rows = self.rows.saturating_add(values.len() as u64);
        }
        let mut scores = Scores::blank(values.len(), threshold);
        let mut state = self.state.clone();
        let (mut past, mut beyond, mut unconfirmed) = (None, Vec::new(), Vec::new());
        let mut valued = Valued::default();
        for (row, &at) in line.rows.iter().zip(line.at.iter()) {
            let is_late = at < state.at;
            let from = if is_late {
                scores.late += 1;
                past.get_or_insert_with(|| self.rewound(&line.calendar, at))
            } else {
                // The state before each leap is kept until the rows after it prove to be many.
                if at - state.at > self.horizon {
                    beyond.push((state.clone(), if beyond.is_empty() { self.strays } else { 0 }));
                }
                self.strays = 0;
                valued.before(&state, values[row]);
                beyond.last_mut().into_iter().for_each(|leap| leap.1 += 1);
                if beyond.last().is_some_and(|leap| leap.1 >= self.patience) {
                    beyond.clear();
                }
                &mut state
            };
            let is_ignored = ignored.holds(at);
            let seen = self.step(from, &line.calendar, at, values[row], is_ignored);
            scores.set(row, self.scale(), &seen.expectation, values[row], is_ignored);
            unconfirmed.extend(seen.sighting.filter(|_| !is_late));
            if !is_late && beyond.is_empty() {
                self.learn_shapes(&seen, true);
                unconfirmed.drain(..).for_each(|sighting| on_row(&sighting));
            }
        }
        self.strays =
            beyond.last().filter(|_| self.outlook.is_some()).map_or(self.strays, |leap| leap.1);
        self.state = beyond.into_iter().next().map_or(valued.or(state), |leap| leap.0);
        Ok(scores)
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
        State { beat, lap, rivalry: now.rivalry, extent: now.extent, ..State::new(at, trend) }
    }

    /// Scores a row that is no older than `state`, and learns from it unless it is ignored.
    pub(super) fn step(
        &self,
        state: &mut State,
        calendar: &Calendar,
        at: f64,
        value: f64,
        is_ignored: bool,
    ) -> Seen {
        if let Some(expectation) = state.latest.filter(|_| at == state.at) {
            return Seen { expectation, deviation: f64::NAN, phases: Vec::new(), sighting: None };
        }
        let basis = match self.is_counter {
            true => Basis::of_counter(state.total, Total { at, value }, &self.sampling, calendar),
            false => Basis::PLAIN,
        };
        let quantity = if is_ignored { f64::NAN } else { basis.quantity(value) };
        if quantity.is_finite() {
            let (before, times) = state.repeated;
            state.repeated =
                (quantity, if quantity == before { times.saturating_add(1) } else { 0 });
        }
        let is_stuck = self.never_rests && state.repeated.1 >= STUCK;
        let x = self.transform.apply(quantity);
        let mut trend = self.foreseen(state, self.sampling.steps_between(calendar, state.at, at));
        let (seasonal, phases) = self.seasonal(state, calendar, at, basis, x, trend.level);
        let cycles = || self.cycles.iter().zip(phases.iter().copied());
        let usual = self.noise.spread(trend.level, phases.iter().copied());
        let variance = self.noise.relative_variance(usual);
        let stretch = (1.0 + trend.level_variance / variance).sqrt();
        let mut free = Expectation {
            basis,
            level: trend.level,
            seasonal,
            spread: usual * stretch,
            phase: phases.first().copied(),
            weaker: weaker(cycles().skip(1).map(|(cycle, phase)| cycle.value(phase))),
            is_closed: cycles().any(|(cycle, phase)| cycle.is_closed(phase)),
        };
        let teaches = x.is_finite() && !is_stuck && !free.is_closed;
        trend.level -=
            teaches.then(|| self.returning(state, &free, quantity)).flatten().unwrap_or(0.0);
        free.level = trend.level;
        let bounds = state.extent.map_or([f64::MIN, f64::MAX], |seen| seen.bounds(self.transform));
        let expectation = free.within(bounds);
        let deviation =
            if teaches { self.scale().deviation(&expectation, quantity) } else { f64::NAN };
        let lacks_pulse =
            self.pulse.is_some_and(|pulse| pulse.is_lacking(seasonal, x - trend.level));
        if teaches {
            trend = self.learn(state, trend, x - seasonal, deviation / free.spread, variance);
        }
        if self.is_counter && value.is_finite() {
            state.total = Some(Total { at, value });
        }
        state.extent = state.extent.map(|seen| seen.with(quantity));
        (state.at, state.latest, state.trend) = (at, Some(expectation), trend);
        let scale = self.scale();
        let sighting =
            Sighting { at, value, is_stuck, lacks_pulse, scale, expectation: free, bounds, usual };
        Seen {
            expectation,
            deviation: deviation / stretch,
            phases,
            sighting: (!is_ignored).then_some(sighting),
        }
    }

    fn scale(&self) -> Scale {
        Scale { transform: self.transform, measure: self.noise.measure, states: self.states }
    }

    /// The trend so many steps on. Its slope fades while no value is believed.
    fn foreseen(&self, state: &mut State, steps: f64) -> Belief {
        let mut trend = state.trend.after(steps, self.drift);
        let short = |steps: f64| shortfall(self.outlook, self.transform, trend.slope, steps);
        let before = short(state.blind);
        state.blind += if steps > LONGEST_GAP { 1.0 } else { steps };
        let (now, noise) =
            (short(state.blind), self.noise.in_differences(trend.level, self.transform));
        trend.level -= now - before;
        // The slope may yet have held.
        let doubt = (now * now - before * before) / (noise * noise);
        trend.level_variance += if doubt > 0.0 { doubt.min(UNKNOWN) } else { 0.0 };
        trend
    }

    /// Lets the shapes take up some of a row's residual, the shortest cycle first. Unless they
    /// `may_move`, they only follow the level.
    pub(super) fn learn_shapes(&mut self, seen: &Seen, may_move: bool) {
        let Some(sighting) =
            seen.sighting.filter(|row| row.quantity().is_finite() && !row.is_stuck)
        else {
            return;
        };
        let Expectation { level, seasonal, is_closed, .. } = sighting.expectation;
        let mut residual = self.transform.apply(sighting.quantity()) - level - seasonal;
        let mut score = seen.deviation / sighting.usual;
        let noise = sighting.level_noise();
        let mut cycles: Vec<_> = self.cycles.iter_mut().zip(&seen.phases).collect();
        cycles.sort_by(|a, b| a.0.length.total_cmp(&b.0.length));
        for (cycle, &phase) in cycles {
            if is_closed {
                cycle.learn_closed(phase, sighting.quantity() == 0.0, residual);
            } else if !may_move {
                cycle.note(level + residual, score);
            } else {
                let taken = cycle.learn(phase, level, residual, score, noise);
                (residual, score) = (residual - taken, score - taken / noise);
            }
        }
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
    fn returning(
        &self,
        state: &mut State,
        expectation: &Expectation,
        quantity: f64,
    ) -> Option<f64> {
        let shift = state.shift.as_mut()?;
        let score =
            |level: f64| self.scale().score(&Expectation { level, ..*expectation }, quantity).abs();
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
        if trust(score) > 0.0 || state.lap.is_some() {
            state.blind = 0.0;
        }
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
            (state.shift, state.blind) = (Some(Shift { size, returned: 0 }), 0.0);
            state.run.clear();
        }
        trend
    }

    /// Its times and lengths.
    pub(crate) fn times(&self) -> impl Iterator<Item = f64> {
        let cycles = self.cycles.iter().flat_map(|cycle| [cycle.length, cycle.start]);
        cycles.chain([self.anchor.origin as f64, self.state.at, self.sampling.step])
    }

    /// Whether a model that was read from a file can be applied, and could have been fitted.
    pub(crate) fn is_sound(&self) -> bool {
        /// Far beyond any patience or number of states that a fit gives.
        const MOST_COUNT: usize = 1 << 26;
        let State { trend, latest, run, shift, blind, extent, .. } = &self.state;
        let Belief { level, slope, level_variance, covariance, slope_variance } = *trend;
        let variances =
            [self.drift.level, self.drift.slope, level_variance, slope_variance, *blind];
        let mut sizes = [level, slope, covariance.abs().sqrt()]
            .into_iter()
            .chain(variances.map(f64::sqrt))
            .chain(run.iter().copied())
            .chain(shift.map(|shift| shift.size))
            .chain(latest.iter().flat_map(|latest| [latest.level, latest.seasonal]))
            .chain(self.outlook.iter().flat_map(|outlook| [outlook.pace, outlook.lasts.ln()]));
        sizes.all(is_plausible)
            && self.transform.undo(level).is_finite()
            && extent.is_none_or(|extent| extent.0 <= extent.1)
            && extent.is_none_or(|extent| extent.suits(self.transform))
            && self.horizon >= 0.0
            && self.strays < MOST_COUNT
            && self.sampling.step > 0.0
            && self.sampling.clock.is_sound()
            && (2..MOST_COUNT).contains(&self.patience)
            && (1..MOST_COUNT).contains(&(self.states as usize))
            && self.transform.is_sound()
            && self.noise.is_sound(self.cycles.len())
            && self.cycles.iter().all(Cycle::is_sound)
            && self.state.beat.as_ref().is_none_or(Beat::is_sound)
            && self.state.lap.as_ref().is_none_or(|lap| {
                lap.is_sound(self.cycles.get(lap.cycle).map(|cycle| cycle.shape.len()))
            })
    }
}
