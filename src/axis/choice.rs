//! Choosing the axis for a series, and the detector's method for that axis.

use std::borrow::Cow;
use std::ops::Range;

use super::grid::{Grid, as_counter, detector};
use super::naming::{is_locked_to_days, matching, rescaled, span};
use super::samples::{Samples, merge_for};
use super::{Axis, Options, clocks};
use crate::detect::{Detection, Period};
use crate::series::{
    Clock, Counter, DAY, Lattice, MONTH, Merge, PeriodUnit, Regular, Series, Timeline, Times,
    Values, WEEK, Weekdays, fill_grid, increments,
};
use crate::stats::quantile;
use crate::{Error, Result};

/// A grid has at most this many slots for each row, which bounds its memory.
const MOST_SLOTS_PER_ROW: f64 = 20.0;

/// Jittered times fill at least this share of their grid; sparser ones are better taken as they are.
const LEAST_JITTERED_FILL: f64 = 0.25;

type Answer = (Detection, Axis);

/// The detector's answer in the series' own unit, and the axis on which it was reached.
pub(super) fn judge(series: &Series<'_>, options: &Options) -> Result<Answer> {
    let (unit, zone) = (series.times.unit(), options.zone.as_ref());
    match (series.times, series.values) {
        (Times::Rows, Values::Events) => return Err(Error::usage("events need a time column")),
        (_, Values::Numbers(values)) => {
            if let Some(Regular { first, step, calendar }) = Regular::find(series, zone)
                && !(unit == PeriodUnit::Seconds && step == DAY && has_blank_weekday(values))
            {
                let lattice = Lattice { start: first, step, is_exact: true };
                let (values, clock, calendar) = (Cow::Borrowed(values), Clock::Elapsed, &calendar);
                return Grid { values, times: None, lattice, clock, calendar, unit }
                    .judge_numbers(options);
            }
        }
        _ => {}
    }
    let line = Timeline::new(series, zone);
    let mut notes = Vec::new();
    let mut note = |count: usize, one: &str, many: &str| match count {
        0 => {}
        1 => notes.push(format!("1 {one}")),
        _ => notes.push(format!("{count} {many}")),
    };
    let untimed = series.rows() - line.rows.len() - line.strays;
    note(untimed, "row with no time left out", "rows with no time left out");
    note(line.strays, "stray time left out", "stray times left out");
    let samples = Samples::on(line, series.values);
    let mut task = Task { samples, values: series.values, unit, options, notes };
    let (mut detection, axis) = task.judge()?;
    task.notes.append(&mut detection.notes);
    detection.notes = task.notes;
    Ok((detection, axis))
}

/// Whether daily values are missing on some day of every week.
fn has_blank_weekday(values: &[f64]) -> bool {
    (0..7).any(|day| values.iter().skip(day).step_by(7).all(|value| !value.is_finite()))
}

/// A series whose times need work.
struct Task<'a> {
    samples: Samples,
    values: Values<'a>,
    unit: PeriodUnit,
    options: &'a Options,
    notes: Vec<String>,
}

impl Task<'_> {
    fn judge(&mut self) -> Result<Answer> {
        let is_crowded = self.samples.conflicts * 10 > self.samples.at.len();
        match self.values {
            Values::Events => return self.judge_events(),
            Values::States(states) if is_crowded => return self.judge_sequence(states),
            _ => {}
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
            (Some((clock, lattice)), _) => self.judge_lattice(clock, lattice),
            (None, Values::States(states)) => self.judge_sequence(states),
            (None, _) => self.judge_uneven(),
        }
    }

    /// The lattice to judge on, and the clock by which the rows were taken. If most rows lie in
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
        let is_fine = asked.min_period.iter().chain(&asked.periods).any(|&steps| steps < 1.9);
        if !lattice.is_exact && is_fine && matches!(self.values, Values::Numbers(_)) {
            return None;
        }
        if fill(at) * MOST_SLOTS_PER_ROW >= 1.0 {
            return (lattice.is_exact || fill(at) >= LEAST_JITTERED_FILL)
                .then_some((clock, lattice));
        }
        let stretch = main_stretch(at, |times| fill(times) >= LEAST_JITTERED_FILL)?;
        let mut line = self.samples.line.clone();
        let (first, last, all) = (at[stretch.start], at[stretch.end - 1], line.rows.len());
        line.keep(line.at.partition_point(|&t| t < first)..line.at.partition_point(|&t| t <= last));
        let left_out = all - line.rows.len();
        self.notes
            .push(format!("{left_out} of {all} rows lie far from the rest and were left out"));
        self.samples = Samples::on(line, self.values);
        self.lattice()
    }

    fn judge_lattice(&mut self, clock: Clock, lattice: Lattice) -> Result<Answer> {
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
            return self.judge_workdays(workdays, clock, lattice);
        }
        if clock == Clock::Elapsed && lattice.step < DAY / 4.0 && calendar.changes() {
            let is_counter = Counter::find(values).is_some();
            let judged = if is_counter { &increments(values) } else { values };
            if clocks::follows_wall_clock(calendar, at, judged, lattice.step) {
                let start = lattice.start + calendar.offset(at[0]);
                let answer = self.judge_grid(Clock::Wall, Lattice { start, ..lattice })?;
                if has_daily_rhythm(&answer.0) {
                    self.notes.push("follows the wall clock".to_owned());
                    return Ok(answer);
                }
            }
        }
        self.judge_grid(clock, lattice)
    }

    /// Closes up the days off, so that a week is five steps. That would distort a cycle that runs
    /// on through the weekend, so one that is not the calendar's is tried with the gaps too.
    fn judge_workdays(
        &mut self,
        workdays: Weekdays,
        clock: Clock,
        daily: Lattice,
    ) -> Result<Answer> {
        let Samples { at, values, line, .. } = &self.samples;
        let first =
            at.iter().zip(values).find(|pair| pair.1.is_finite()).map_or(0.0, |pair| *pair.0);
        let (closed, step) = (Clock::Workdays(workdays), WEEK / f64::from(workdays.count()));
        let start = line.calendar.read(closed, first) + step * 1e-6;
        let answer = self.judge_grid(closed, Lattice { start, step, ..daily })?;
        let length = span(&answer.0);
        let is_free = |period: &Period| {
            period.length < 2.0 * MONTH
                && matching(period, length, [WEEK, 2.0 * WEEK, MONTH]).is_none()
        };
        if answer.0.periods.iter().any(is_free) {
            let open = self.judge_grid(clock, daily)?;
            if open.0.periods.first().map(|p| p.strength)
                > answer.0.periods.first().map(|p| p.strength)
            {
                return Ok(open);
            }
        }
        self.notes.push(format!("business days: {} a week", workdays.count()));
        Ok(answer)
    }

    fn judge_grid(&self, clock: Clock, lattice: Lattice) -> Result<Answer> {
        let Samples { at, values, line, .. } = &self.samples;
        let (calendar, unit) = (&line.calendar, self.unit);
        let slots = lattice.slots(&calendar.readings(clock, at));
        let mut values = fill_grid(&slots, values, merge_for(self.values));
        values.truncate(values.iter().rposition(|v| v.is_finite()).map_or(0, |last| last + 1));
        let times = (!lattice.is_exact).then(|| fill_grid(&slots, at, Merge::Mean));
        let grid = Grid { values: Cow::Owned(values), times, lattice, clock, calendar, unit };
        match self.values {
            Values::States(_) => grid.judge_states(self.options),
            _ => grid.judge_numbers(self.options),
        }
    }

    fn judge_uneven(&mut self) -> Result<Answer> {
        let Samples { at, values, line, .. } = &self.samples;
        let counter = Counter::find(values);
        let judged = if counter.is_some() { &self.samples.rates() } else { values };
        let detector = detector(self.options, self.unit, 1.0)?;
        let judge_on = |clock: Clock| {
            let readings = line.calendar.readings(clock, at);
            let mut pairs: Vec<_> = readings.into_iter().zip(judged.iter().copied()).collect();
            pairs.retain(|pair| pair.1.is_finite());
            pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
            pairs.dedup_by_key(|pair| pair.0);
            let (times, values): (Vec<f64>, Vec<f64>) =
                pairs.iter().map(|&(time, value)| (time - pairs[0].0, value)).unzip();
            detector.detect_uneven(&times, &values)
        };
        let by_wall = line.calendar.changes()
            && at.len() > 1
            && clocks::follows_wall_clock(&line.calendar, at, judged, typical_gap(at));
        let wall = by_wall.then(|| judge_on(Clock::Wall)).transpose()?.filter(has_daily_rhythm);
        let (detection, clock) = match wall {
            Some(detection) => (detection, Clock::Wall),
            None => (judge_on(Clock::Elapsed)?, Clock::Elapsed),
        };
        if clock == Clock::Wall {
            self.notes.push("follows the wall clock".to_owned());
        }
        let axis = Axis { clock, is_counter: counter.is_some(), ..Axis::UNEVEN };
        Ok(match counter {
            Some(counter) => (as_counter(detection, &counter), axis),
            None => (detection, axis),
        })
    }

    /// States at uneven times are a sequence of steps, whose period is the mean time round it.
    fn judge_sequence(&mut self, states: &[Option<u32>]) -> Result<Answer> {
        let Timeline { rows, at, .. } = &self.samples.line;
        let sequence: Vec<_> = rows.iter().map(|&row| states[row]).collect();
        let step = match at.as_slice() {
            [first, .., last] if last > first => (last - first) / (at.len() - 1) as f64,
            [_, _, ..] => return Err(Error::data("all its rows have the same time")),
            _ => 1.0,
        };
        let detection = detector(self.options, self.unit, step)?.detect_states(&sequence)?;
        if let Some(steps) = detection.period() {
            let steps = PeriodUnit::Rows.label(steps);
            self.notes
                .push(format!("a cycle of {steps} rows at uneven times; the period is its mean"));
        }
        Ok((rescaled(detection, step), Axis::UNEVEN))
    }

    fn judge_events(&mut self) -> Result<Answer> {
        let Timeline { at, calendar, .. } = &self.samples.line;
        let detector = detector(self.options, self.unit, 1.0)?;
        let judge_on = |clock: Clock| {
            let mut times = calendar.readings(clock, at);
            times.sort_by(f64::total_cmp);
            detector.detect_events(&times.iter().map(|time| time - times[0]).collect::<Vec<_>>())
        };
        if calendar.changes() && clocks::events_follow_wall_clock(calendar, &self.samples.at) {
            let wall = judge_on(Clock::Wall)?;
            if has_daily_rhythm(&wall) {
                self.notes.push("follows the wall clock".to_owned());
                return Ok((wall, Axis { clock: Clock::Wall, ..Axis::UNEVEN }));
            }
        }
        Ok((judge_on(Clock::Elapsed)?, Axis::UNEVEN))
    }
}

fn has_daily_rhythm(detection: &Detection) -> bool {
    detection.periods.iter().any(|period| is_locked_to_days(period, span(detection)))
}

fn typical_gap(times: &[f64]) -> f64 {
    quantile(&mut times.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>(), 0.5)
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
