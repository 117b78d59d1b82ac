//! Choosing the axis for a series, and the source of candidates for that axis.

use std::borrow::Cow;
use std::ops::Range;

use super::alpha::{RARE, USUAL, on_share};
use super::grid::{Grid, detector};
use super::naming::{is_locked_to_days, matching};
use super::samples::{Samples, merge_for};
use super::{Answer, Axis, Options, clocks, counters, derived, tiers};
use crate::detect::candidates::{events, symbols, uneven};
use crate::detect::{Findings, Period};
use crate::series::{
    Clock, Counter, DAY, Fillers, Lattice, MONTH, Merge, PeriodUnit, Regular, Series, Timeline,
    Times, Values, WEEK, Weekdays, fill_grid, increments, note_on_strays,
};
use crate::{Error, Result};

/// A grid has at most this many slots for each row, which bounds its memory.
const MOST_SLOTS_PER_ROW: f64 = 20.0;

/// Jittered times fill at least this share of their grid; sparser ones are better taken as they are.
const LEAST_JITTERED_FILL: f64 = 0.25;

/// Rows this far apart cannot show the hour by which the wall clock changes.
const COARSEST_WALL_STEP: f64 = DAY / 4.0;

/// A period under this many steps is beyond a lattice. It is under 2, as a step is only an estimate.
const NYQUIST_STEPS: f64 = 1.9;

/// Text states that clash at over one time in this many are a sequence, not readings of one state.
const TIMES_PER_CLASH: usize = 10;

/// Searches a series on the axis that suits its times.
pub(super) fn search(series: &Series<'_>, options: &Options) -> Result<Answer> {
    let (unit, zone) = (series.times.unit(), options.zone.as_ref());
    match (series.times, series.values) {
        (Times::Rows, Values::Events) => return Err(Error::usage("events need a time column")),
        (_, Values::Numbers(values)) => {
            if let Some(Regular { first, step, calendar }) = Regular::find(series, zone)
                && !(unit == PeriodUnit::Seconds && step == DAY && has_blank_weekday(values))
                && Fillers::find(values).is_none()
            {
                let lattice = Lattice { start: first, step, is_exact: true };
                let (values, clock, calendar) = (Cow::Borrowed(values), Clock::Elapsed, &calendar);
                return derived::search(
                    &Grid { values, times: None, lattice, clock, calendar, unit },
                    options,
                );
            }
        }
        _ => {}
    }
    let line = Timeline::new(series, zone);
    let mut notes = match series.rows() - line.rows.len() - line.strays {
        0 => Vec::new(),
        1 => vec!["1 row with no time left out".to_owned()],
        untimed => vec![format!("{untimed} rows with no time left out")],
    };
    notes.extend(note_on_strays(line.strays));
    let samples = Samples::on(line, series.values);
    notes.extend_from_slice(&samples.notes);
    let mut task = Task { samples, values: series.values, unit, options, notes };
    let (mut findings, axis) = task.search()?;
    findings.notes.splice(..0, task.notes);
    Ok((findings, axis))
}

/// Whether daily values are missing on some day of every week.
fn has_blank_weekday(values: &[f64]) -> bool {
    (0..7).any(|day| values.iter().skip(day).step_by(7).all(|value| !value.is_finite()))
}

/// A series whose times need work.
struct Task<'a> {
    samples: Samples<'a>,
    values: Values<'a>,
    unit: PeriodUnit,
    options: &'a Options,
    notes: Vec<String>,
}

impl Task<'_> {
    fn search(&mut self) -> Result<Answer> {
        let is_crowded = self.samples.conflicts * TIMES_PER_CLASH > self.samples.at.len();
        match self.values {
            Values::Events => return self.search_events(),
            Values::States(states) if is_crowded => return self.search_sequence(states),
            _ => {}
        }
        if let Some(answer) = self.search_tiers()? {
            return Ok(answer);
        }
        let found = self.lattice();
        let (duplicates, fate) = match self.values {
            Values::States(_) if found.is_none() => (0, ""),
            Values::States(_) => (self.samples.duplicates(), "merged"),
            _ => (self.samples.duplicates(), "averaged"),
        };
        if duplicates > 0 {
            let plural = if duplicates == 1 { "" } else { "s" };
            self.notes.push(format!("{duplicates} duplicate{plural} {fate}"));
        }
        match (found, self.values) {
            (Some((clock, lattice)), _) => self.search_lattice(clock, lattice),
            (None, Values::States(states)) => self.search_sequence(states),
            (None, _) => self.search_uneven(),
        }
    }

    /// Numbers whose step changes are averaged to the coarsest. The finer stretches, which share
    /// a little of alpha, add the periods that are too short for that.
    fn search_tiers(&mut self) -> Result<Option<Answer>> {
        let at = &self.samples.at;
        let tiers = tiers::find(at);
        let is_dense = |tier: &tiers::Tier| {
            let slots = (at[tier.times.end - 1] - at[tier.times.start]) / tier.step;
            slots <= MOST_SLOTS_PER_ROW * tier.times.len() as f64
        };
        if tiers.is_empty()
            || !matches!(self.values, Values::Numbers(_))
            || !tiers.iter().all(is_dense)
        {
            return Ok(None);
        }
        let mut answers = Vec::new();
        for (rank, tier) in tiers.iter().enumerate() {
            let (start, last) = (at[tier.times.start], at[tier.times.end - 1]);
            let share = if rank == 0 { USUAL } else { RARE / (tiers.len() - 1) as f64 };
            answers.push(on_share(self.options, share, |options| {
                let samples = self.samples.between(start, last, self.values);
                let lattice = Lattice { start, step: tier.step, is_exact: true };
                Task { samples, options, notes: Vec::new(), ..*self }
                    .search_lattice(Clock::Elapsed, lattice)
            })?);
        }
        let steps: Vec<String> = tiers.iter().map(|tier| self.unit.label(tier.step)).collect();
        self.notes.push(format!("mixed steps of {}: judged at each", steps.join(" and ")));
        let points = self.samples.values.iter().filter(|value| value.is_finite()).count();
        Ok(answers.into_iter().reduce(tiers::merge).map(|(findings, axis)| {
            (Findings { points, ..findings }, Axis { is_exact: false, ..axis })
        }))
    }

    /// The lattice to search on, and the clock by which the rows were taken. If most rows lie in
    /// one stretch far from the others, only that stretch is kept.
    fn lattice(&mut self) -> Option<(Clock, Lattice)> {
        let (at, calendar) = (&self.samples.at, &self.samples.line.calendar);
        let in_seconds = self.unit == PeriodUnit::Seconds;
        let elapsed = Lattice::find(at, in_seconds);
        let wall = calendar.changes().then(|| calendar.readings(Clock::Wall, at));
        let wall = wall
            .filter(|_| !elapsed.is_some_and(|lattice| lattice.is_exact))
            .and_then(|times| Lattice::find(&times, true))
            .filter(|lattice| lattice.is_exact);
        let (clock, lattice) = match wall {
            Some(lattice) => (Clock::Wall, lattice),
            None => (Clock::Elapsed, elapsed?),
        };
        let fill = |times: &[f64]| {
            times.len() as f64 / ((times[times.len() - 1] - times[0]) / lattice.step + 1.0)
        };
        // Only times that are off the lattice can show a period of under two steps.
        let asked = self.options.detector(self.unit, lattice.step).ok()?;
        let is_fine =
            asked.min_period.iter().chain(&asked.periods).any(|&steps| steps < NYQUIST_STEPS);
        if !lattice.is_exact && is_fine && matches!(self.values, Values::Numbers(_)) {
            return None;
        }
        if fill(at) * MOST_SLOTS_PER_ROW >= 1.0 {
            return (lattice.is_exact || fill(at) >= LEAST_JITTERED_FILL)
                .then_some((clock, lattice));
        }
        let stretch = main_stretch(at, |times| fill(times) >= LEAST_JITTERED_FILL)?;
        let kept = self.samples.between(at[stretch.start], at[stretch.end - 1], self.values);
        let all = self.samples.line.rows.len();
        let left_out = all - kept.line.rows.len();
        self.notes
            .push(format!("{left_out} of {all} rows lie far from the rest and were left out"));
        self.samples = kept;
        self.lattice()
    }

    fn search_lattice(&mut self, clock: Clock, lattice: Lattice) -> Result<Answer> {
        let Samples { at, values, line, .. } = &self.samples;
        let calendar = &line.calendar;
        if !lattice.is_exact {
            let step = self.unit.label(lattice.step);
            self.notes.push(format!("jittered times put on steps of {step}"));
        }
        if self.unit == PeriodUnit::Seconds
            && lattice.step == DAY
            && let Some(workdays) = clocks::workdays(calendar, at, values)
        {
            return self.search_workdays(workdays, clock, lattice);
        }
        if clock != Clock::Elapsed || lattice.step >= COARSEST_WALL_STEP {
            return self.search_grid(clock, lattice, self.options);
        }
        let prefers_wall = || {
            let searched = if Counter::of(values, self.options.is_counter).is_some() {
                &increments(values)
            } else {
                &values[..]
            };
            clocks::follows_wall_clock(calendar, at, searched, lattice.step)
        };
        self.on_either_clock(prefers_wall, |clock, options| {
            let offset = if clock == Clock::Wall { calendar.offset(at[0]) } else { 0.0 };
            self.search_grid(clock, Lattice { start: lattice.start + offset, ..lattice }, options)
        })
    }

    /// Searches by the wall clock if that lines the series up better and shows a daily rhythm, and
    /// else by elapsed time. The two share alpha.
    fn on_either_clock(
        &self,
        prefers_wall: impl FnOnce() -> bool,
        search: impl Fn(Clock, &Options) -> Result<Answer>,
    ) -> Result<Answer> {
        if !self.samples.line.calendar.changes() {
            return search(Clock::Elapsed, self.options);
        }
        if prefers_wall() {
            let (mut findings, axis) =
                on_share(self.options, RARE, |options| search(Clock::Wall, options))?;
            if findings.periods().any(|period| is_locked_to_days(period, findings.span)) {
                findings.notes.insert(0, "follows the wall clock".to_owned());
                return Ok((findings, axis));
            }
        }
        on_share(self.options, USUAL, |options| search(Clock::Elapsed, options))
    }

    /// Closes up the days off, so that a week is five steps. That would distort a cycle that runs
    /// on through the weekend, so one that is not the calendar's is tried with the gaps too.
    /// That try needs no alpha of its own, as it only follows a search that has found a period.
    fn search_workdays(
        &mut self,
        workdays: Weekdays,
        clock: Clock,
        daily: Lattice,
    ) -> Result<Answer> {
        let Samples { at, values, line, .. } = &self.samples;
        let first = at
            .iter()
            .zip(values.iter())
            .find(|pair| pair.1.is_finite())
            .map_or(0.0, |pair| *pair.0);
        let (closed, step) = (Clock::Workdays(workdays), WEEK / f64::from(workdays.count()));
        let start = line.calendar.read(closed, first) + step * 1e-6;
        let answer = self.search_grid(closed, Lattice { start, step, ..daily }, self.options)?;

        let is_free = |period: &Period| {
            period.length < 2.0 * MONTH
                && matching(period, answer.0.span, [WEEK, 2.0 * WEEK, MONTH]).is_none()
        };
        if answer.0.periods().any(is_free) {
            let open = self.search_grid(clock, daily, self.options)?;
            let strongest =
                |answer: &Answer| answer.0.periods().map(|p| p.strength).reduce(f64::max);
            if strongest(&open) > strongest(&answer) {
                return Ok(open);
            }
        }
        self.notes.push(format!("business days: {} a week", workdays.count()));
        Ok(answer)
    }

    fn search_grid(&self, clock: Clock, lattice: Lattice, options: &Options) -> Result<Answer> {
        let Samples { at, values, line, .. } = &self.samples;
        let (calendar, unit) = (&line.calendar, self.unit);
        let slots = lattice.slots(&calendar.readings(clock, at));
        let mut values = fill_grid(&slots, values, merge_for(self.values));
        values.truncate(values.iter().rposition(|v| v.is_finite()).map_or(0, |last| last + 1));
        let times = (!lattice.is_exact).then(|| fill_grid(&slots, at, Merge::Mean));
        drop(slots);
        let grid = Grid { values: Cow::Owned(values), times, lattice, clock, calendar, unit };
        match self.values {
            Values::States(_) => grid.search_states(options),
            _ => derived::search(&grid, options),
        }
    }

    fn search_uneven(&self) -> Result<Answer> {
        let Samples { at, values, line, .. } = &self.samples;
        let counter = Counter::of(values, self.options.is_counter);
        let searched = if counter.is_some() { &self.samples.rates() } else { &values[..] };
        let prefers_wall = || {
            at.len() > 1
                && clocks::follows_wall_clock(
                    &line.calendar,
                    at,
                    searched,
                    self.samples.typical_gap(),
                )
        };
        let answer = self.on_either_clock(prefers_wall, |clock, options| {
            let (times, values) = match clock {
                Clock::Elapsed if searched.iter().all(|value| value.is_finite()) => {
                    (Cow::Borrowed(&at[..]), Cow::Borrowed(searched))
                }
                _ => {
                    let (times, values) = in_order(line.calendar.readings(clock, at), searched);
                    (times.into(), values.into())
                }
            };
            let findings = uneven::find(&detector(options, self.unit, 1.0)?, &times, &values);
            Ok((findings, Axis { clock, ..Axis::UNEVEN }))
        })?;
        Ok(match counter {
            Some(counter) => counters::of_counter(answer, &counter),
            None => answer,
        })
    }

    /// States at uneven times are a sequence of steps, whose period is the mean time round it.
    fn search_sequence(&self, states: &[Option<u32>]) -> Result<Answer> {
        let Timeline { rows, at, .. } = &self.samples.line;
        let sequence: Vec<_> = rows.iter().map(|row| states[row]).collect();
        let step = match at.as_slice() {
            [first, .., last] if last > first => (last - first) / (at.len() - 1) as f64,
            [_, _, ..] => return Err(Error::data("all its rows have the same time")),
            _ => 1.0,
        };
        let mut findings = symbols::find(&detector(self.options, self.unit, step)?, &sequence);
        for found in &mut findings.significant {
            let rows = PeriodUnit::Rows.label(found.period.length);
            found.note =
                Some(format!("a cycle of {rows} rows at uneven times; the period is its mean"));
        }
        Ok((findings.rescaled(step), Axis::UNEVEN))
    }

    fn search_events(&self) -> Result<Answer> {
        let Timeline { at, calendar, .. } = &self.samples.line;
        let prefers_wall = || clocks::events_follow_wall_clock(calendar, &self.samples.at);
        self.on_either_clock(prefers_wall, |clock, options| {
            let mut times = calendar.readings(clock, at);
            times.sort_by(f64::total_cmp);
            let findings = events::find(&detector(options, self.unit, 1.0)?, &times);
            Ok((findings, Axis { clock, ..Axis::UNEVEN }))
        })
    }
}

/// The finite values at ascending times. Of a time that the wall clock shows twice, the first is kept.
fn in_order(times: Vec<f64>, values: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let mut pairs: Vec<_> = times.into_iter().zip(values.iter().copied()).collect();
    pairs.retain(|pair| pair.1.is_finite());
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.dedup_by_key(|pair| pair.0);
    pairs.into_iter().unzip()
}

/// Cuts at the widest gaps, keeping the larger side, until the times are dense. `None` if that
/// leaves under a third of them.
fn main_stretch(times: &[f64], is_dense: impl Fn(&[f64]) -> bool) -> Option<Range<usize>> {
    const MOST_CUTS: usize = 16;
    let mut kept = 0..times.len();
    for _ in 0..MOST_CUTS {
        let gap = |i: &usize| times[*i] - times[i - 1];
        let cut = (kept.start + 1..kept.end).max_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        kept = if cut - kept.start > kept.end - cut { kept.start..cut } else { cut..kept.end };
        if 3 * kept.len() < times.len() {
            return None;
        }
        if is_dense(&times[kept.clone()]) {
            return Some(kept);
        }
    }
    None
}
