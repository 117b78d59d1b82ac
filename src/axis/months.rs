//! The last step for any numbers on a grid: cycles that follow the calendar's unequal months.

use std::ops::Range;

use super::alpha::{RARE, USUAL, on_share};
use super::grid::Grid;
use super::naming::matching;
use super::{Answer, Axis, Options};
use crate::Result;
use crate::detect::Findings;
use crate::detect::candidates::harmonics::is_same_cycle;
use crate::detect::candidates::numbers;
use crate::series::{
    Clock, DAY, MONTH, MONTH_SLOTS, Merge, Month, PeriodUnit, WEEK, Weekdays, fill_grid,
};
use crate::stats::{Fold, detrended, median};

/// A shorter series is not tried on a month clock.
const FEWEST_MONTHS: f64 = 3.5;

/// How far the fold by day of the month must stand out before a month clock is tried. This only
/// saves time: the search has its own test.
const PROMINENT: f64 = 7.0;

/// The cycles that a month clock can hold, in months.
const MONTHLY: [f64; 6] = [0.5, 1.0, 2.0, 3.0, 4.0, 6.0];

/// Periods under this are the week and its parts, with room for an estimate's error.
const ABOUT_A_WEEK: f64 = 1.1 * WEEK;

/// A period within this share of a harmonic of the monthly one is what its mean shape left behind.
const ECHO_TOLERANCE: f64 = 0.01;

/// Whether a cycle of this length can belong to a month clock.
pub(super) fn is_monthly(length: f64) -> bool {
    MONTHLY.iter().any(|months| months * MONTH == length)
}

/// Searches `values` on the grid's own clock, and on a month clock if they show a monthly cycle.
/// On the grid's clock such a cycle is smeared, or reads as a multiple.
/// If there is one, `without` becomes the values without it.
pub(super) fn search(
    grid: &Grid<'_>,
    values: &[f64],
    options: &Options,
    without: &mut Option<Vec<f64>>,
) -> Result<Answer> {
    let Some(days) = Days::of(grid) else { return grid.search(values, options) };
    let on_grid = |values: &[f64]| on_share(options, USUAL, |options| grid.search(values, options));
    let (plain, axis) = on_grid(values)?;
    let rest = days.without_weeks(values);
    let Some((clock, starts)) = days.best_month_clock(&rest) else { return Ok((plain, axis)) };

    let short = || plain.periods().filter(|period| period.length < ABOUT_A_WEEK);
    let by_month = {
        let searched =
            days.places(&starts).zip(if short().next().is_some() { &rest } else { values });
        let (known, kept): (Vec<usize>, Vec<f64>) =
            searched.filter_map(|(slot, value)| Some((slot?, *value))).unzip();
        fill_grid(&known, &kept, Merge::Mean)
    };
    drop(rest);
    let step = MONTH / (MONTH_SLOTS * days.per_day) as f64;
    let (mut monthly, month_axis) = on_share(options, RARE, |options| {
        let findings = numbers::find(&options.detector(grid.unit, step)?, &by_month);
        Ok((findings.rescaled(step), Axis { month_clock: Some(clock), ..axis }))
    })?;
    let in_months = std::mem::take(&mut monthly.significant).into_iter().filter_map(|found| {
        Some((matching(&found.period, monthly.span, MONTHLY.map(|count| count * MONTH))?, found))
    });
    let strongest = in_months.max_by(|a, b| a.1.period.strength.total_cmp(&b.1.period.strength));
    let Some((length, mut found)) = strongest else { return Ok((plain, axis)) };
    found.period.round_to(length);
    found.fallback = None;
    found.period.strength *= (1.0 - short().map(|period| period.strength).sum::<f64>()).max(0.0);

    // The other periods are those that the grid shows once the monthly shape is taken out.
    let bins = (length.max(MONTH) / step).round() as usize;
    let shape = mean_shape(by_month, bins, days.places(&starts));
    let without =
        without.insert(values.iter().zip(shape).map(|(value, mean)| value - mean).collect());
    let (mut others, _) = on_grid(without)?;
    others.significant.retain(|other| !is_same_cycle(other.period.length, length, ECHO_TOLERANCE));
    others.for_each_period(|period| period.strength *= 1.0 - found.period.strength);
    // The spectrum and the rejected candidates are those of the search that found the strongest.
    let is_strongest = others.periods().all(|period| period.strength <= found.period.strength);
    let significant =
        std::iter::once(found).chain(std::mem::take(&mut others.significant)).collect();
    let Findings { background, points, missing, .. } = plain;
    let leader = if is_strongest { monthly } else { others };
    Ok((Findings { significant, background, points, missing, ..leader }, month_axis))
}

/// The mean cycle of `bins` places on a month clock, at each of a grid's `slots`.
fn mean_shape(
    by_month: Vec<f64>,
    bins: usize,
    slots: impl Iterator<Item = Option<usize>>,
) -> impl Iterator<Item = f64> {
    let shape = Fold::new(bins, (0..bins).cycle().zip(detrended(&by_month, bins)));
    // Days off have no place on the clock, and are taken to be ordinary days.
    let means = (0..bins).map(|bin| shape.mean(bin)).filter(|mean| mean.is_finite());
    let ordinary = median(&mut means.collect::<Vec<_>>());
    slots.map(move |slot| slot.map_or(ordinary, |slot| shape.mean(slot % bins)))
}

/// The dates of a grid's slots.
struct Days {
    per_day: usize,
    /// Each day that has a slot, counted from 1970.
    days: Vec<i64>,
    /// Which of those days' slots the grid has.
    slots: Range<usize>,
    workdays: Option<Weekdays>,
}

impl Days {
    fn of(grid: &Grid<'_>) -> Option<Self> {
        let (start, step, count) = (grid.lattice.start, grid.lattice.step, grid.values.len());
        if grid.unit != PeriodUnit::Seconds || (count as f64) * step < FEWEST_MONTHS * MONTH {
            return None;
        }
        if let Clock::Workdays(workdays) = grid.clock {
            let days =
                (workdays.day((start / step).floor() as i64)..).filter(|&d| workdays.holds(d));
            let days = days.take(count).collect();
            return Some(Self { per_day: 1, days, slots: 0..count, workdays: Some(workdays) });
        }
        let per_day = (DAY / step).round();
        if (per_day * step / DAY - 1.0).abs() > 1e-6 {
            return None;
        }
        let offset = if grid.clock == Clock::Wall { 0.0 } else { grid.calendar.offset(start) };
        let wall = start + offset + step * 0.01;
        let (first, passed) = (grid.calendar.day(wall), (wall.rem_euclid(DAY) / step) as usize);
        let per_day = per_day as usize;
        let days = (first..).take((passed + count).div_ceil(per_day)).collect();
        Some(Self { per_day, days, slots: passed..passed + count, workdays: None })
    }

    /// Each slot's place on a clock, from that of each day's start; `None` for a day off.
    fn places(&self, starts: &[Option<usize>]) -> impl Iterator<Item = Option<usize>> {
        let of_day = |start: Option<usize>| (0..self.per_day).map(move |slot| Some(start? + slot));
        starts.iter().copied().flat_map(of_day).skip(self.slots.start).take(self.slots.len())
    }

    /// The values less their mean weekly cycle.
    fn without_weeks(&self, values: &[f64]) -> Vec<f64> {
        let start = |day: &i64| Some(day.rem_euclid(7) as usize * self.per_day);
        let starts: Vec<_> = self.days.iter().map(start).collect();
        let bins = || self.places(&starts).flatten();
        let per_week = self.workdays.map_or(7, Weekdays::count) as usize * self.per_day;
        let fold = Fold::new(7 * self.per_day, bins().zip(detrended(values, per_week)));
        let mut rest = values.to_vec();
        rest.iter_mut().zip(bins()).for_each(|(value, bin)| *value -= fold.mean(bin));
        rest
    }

    /// The month clock on which the values change most alike from month to month, and where each
    /// day starts on it. `None` if they do on none.
    fn best_month_clock(&self, values: &[f64]) -> Option<(Clock, Vec<Option<usize>>)> {
        let per_month = MONTH_SLOTS * self.per_day;
        // A trend changes alike in every month too, and jumps where a month clock skips days.
        let mut changes: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        changes = detrended(&changes, per_month);
        let tried = Clock::monthly(self.workdays).map(|clock| {
            let starts = self.starts(clock);
            let in_month: Vec<_> = starts.iter().map(|&at| Some(at? % per_month)).collect();
            let placed = self.places(&in_month).skip(1).zip(&changes);
            let binned = placed.filter_map(|(at, &change)| Some((at?, change)));
            (Fold::new(per_month, binned).prominence(), clock, starts)
        });
        let best = tried.into_iter().reduce(|a, b| if b.0 > a.0 { b } else { a })?;
        (best.0 > PROMINENT).then_some((best.1, best.2))
    }

    /// The slot at which each day starts on a month clock, counted from the first; `None` for a day off.
    fn starts(&self, clock: Clock) -> Vec<Option<usize>> {
        let is_off = |day| matches!(clock, Clock::MonthWorkdays(workdays) if !workdays.holds(day));
        let (mut month, mut first) = (Month::holding(self.days[0]), None);
        let start = |&day: &i64| {
            if day >= month.end {
                month = Month::holding(day);
            }
            let day = (!is_off(day)).then(|| clock.month_day(month, day))?;
            Some((day - *first.get_or_insert(day)).max(0) as usize * self.per_day)
        };
        self.days.iter().map(start).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_may_start_and_end_within_a_day() {
        let days = Days { per_day: 3, days: vec![0, 1, 2], slots: 1..8, workdays: None };
        let places: Vec<_> = days.places(&[Some(0), None, Some(30)]).collect();
        assert_eq!(places, [Some(1), Some(2), None, None, None, Some(30), Some(31)]);
    }
}
