//! Cycles that follow the calendar's months, which differ in length.

use super::Options;
use super::grid::Grid;
use super::naming::{matching, rescaled, round_to, span};
use crate::Result;
use crate::detect::{Detection, Period, Verdict};
use crate::series::{
    Clock, DAY, MONTH, MONTH_SLOTS, Merge, Month, PeriodUnit, WEEK, Weekdays, fill_grid,
};
use crate::stats::{Fold, detrended, median};

/// A shorter series is not tried on a month clock.
const FEWEST_MONTHS: f64 = 3.5;

/// How far the fold by day of the month must stand out before a month clock is tried. This only
/// saves time: the detector is the judge.
const PROMINENT: f64 = 7.0;

/// The cycles that a month clock can hold, in months.
const MONTHLY: [f64; 6] = [0.5, 1.0, 2.0, 3.0, 4.0, 6.0];

/// Whether a cycle of this length can belong to a month clock.
pub(super) fn is_monthly(length: f64) -> bool {
    MONTHLY.iter().any(|months| months * MONTH == length)
}

/// The answer for values that have a monthly cycle, and its clock. `plain` is the answer on the
/// grid's own clock, where such a cycle is smeared or reads as a multiple.
pub(super) fn judge(
    grid: &Grid<'_>,
    values: &[f64],
    plain: &Detection,
    options: &Options,
) -> Result<Option<(Detection, Clock)>> {
    let Some(days) = Days::of(grid).filter(|_| plain.verdict != Verdict::Constant) else {
        return Ok(None);
    };
    let (weekly, per_month) = (days.weekly_cycle(values), MONTH_SLOTS * days.per_day);
    let rest: Vec<f64> = values.iter().zip(&weekly).map(|(value, cycle)| value - cycle).collect();
    let Some((clock, slots)) = days.best_month_clock(&rest) else { return Ok(None) };

    let has_week = plain.periods.iter().any(|period| period.length < 1.1 * WEEK);
    let judged = if has_week { &rest } else { values };
    let (known, kept): (Vec<usize>, Vec<f64>) =
        slots.iter().zip(judged).filter_map(|(slot, value)| Some(((*slot)?, *value))).unzip();
    let step = MONTH / per_month as f64;
    let by_month = fill_grid(&known, &kept, Merge::Mean);
    let mut monthly = rescaled(options.detector(grid.unit, step)?.detect(&by_month)?, step);
    let length = span(&monthly);
    let in_months = |period: &Period| matching(period, length, MONTHLY.map(|count| count * MONTH));
    let Some((rank, cycle)) =
        monthly.periods.iter().enumerate().find_map(|(rank, p)| Some((rank, in_months(p)?)))
    else {
        return Ok(None);
    };
    let mut period = monthly.periods.swap_remove(rank);
    round_to(&mut period, cycle);
    if rank > 0 {
        // The evidence is the strongest period's, so count this one's own.
        let only = options.detector(grid.unit, step)?.periods([cycle / step]);
        monthly = rescaled(only.detect(&by_month)?, step);
        if !monthly.is_periodic() {
            return Ok(None);
        }
    }

    let bins = (cycle.max(MONTH) / step).round() as usize;
    let level = detrended(&by_month, bins);
    let shape =
        Fold::new(bins, level.iter().enumerate().map(|(slot, value)| (slot % bins, *value)));
    // Days off have no place on the clock, and are taken to be ordinary days.
    let means = (0..bins).map(|bin| shape.mean(bin)).filter(|mean| mean.is_finite());
    let ordinary = median(&mut means.collect::<Vec<_>>());
    let without = |(slot, value): (&Option<usize>, &f64)| {
        value - slot.map_or(ordinary, |slot| shape.mean(slot % bins))
    };
    let others =
        grid.detect(&slots.iter().zip(values).map(without).collect::<Vec<_>>(), options)?;
    let short = plain.periods.iter().filter(|period| period.length < 1.1 * WEEK);
    period.strength *= 1.0 - short.map(|period| period.strength).sum::<f64>().min(0.99);
    Ok(Some((joined(period, length, monthly, others, plain), clock)))
}

/// One answer from the monthly period and from what was found once it was taken out.
/// `length` is the series'.
fn joined(
    period: Period,
    length: f64,
    monthly: Detection,
    mut others: Detection,
    plain: &Detection,
) -> Detection {
    let is_echo = |other: &Period| {
        let ratio = (other.length / period.length).max(period.length / other.length);
        ratio < 6.5 && (ratio / ratio.round() - 1.0).abs() < 0.01
    };
    let leads = others.periods.first().is_some_and(|first| {
        !is_echo(first) && first.strength * (1.0 - period.strength) > period.strength
    });
    let mut periods = std::mem::take(&mut others.periods);
    periods.retain(|other| !is_echo(other));
    periods.iter_mut().for_each(|other| other.strength *= 1.0 - period.strength);
    let place =
        periods.iter().take_while(|other| leads && other.strength > period.strength).count();
    periods.insert(place, period);
    Detection {
        strength: periods.iter().map(|period| period.strength).sum::<f64>().min(1.0),
        p_value: periods.iter().map(|period| period.p_value).reduce(f64::min),
        cycles: Some(length / periods[0].length),
        periods,
        points: plain.points,
        missing: plain.missing,
        ..if leads { others } else { monthly }
    }
}

/// The dates of a grid's slots.
struct Days {
    per_day: usize,
    /// Each slot's day since 1970, and its place in that day.
    slots: Vec<(i64, usize)>,
    workdays: Option<Weekdays>,
}

impl Days {
    fn of(grid: &Grid<'_>) -> Option<Self> {
        let (start, step, count) = (grid.lattice.start, grid.lattice.step, grid.values.len());
        if grid.unit != PeriodUnit::Seconds || (count as f64) * step < FEWEST_MONTHS * MONTH {
            return None;
        }
        if let Clock::Workdays(workdays) = grid.clock {
            let slots =
                (workdays.day((start / step).floor() as i64)..).filter(|&d| workdays.holds(d));
            let slots = slots.map(|day| (day, 0)).take(count).collect();
            return Some(Self { per_day: 1, slots, workdays: Some(workdays) });
        }
        let per_day = (DAY / step).round();
        if (per_day * step / DAY - 1.0).abs() > 1e-6 {
            return None;
        }
        let offset = if grid.clock == Clock::Wall { 0.0 } else { grid.calendar.offset(start) };
        let wall = start + offset + step * 0.01;
        let (first, passed) = (grid.calendar.day(wall), (wall.rem_euclid(DAY) / step) as usize);
        let per_day = per_day as usize;
        let slots = (first..).flat_map(|day| (0..per_day).map(move |place| (day, place)));
        Some(Self { per_day, slots: slots.skip(passed).take(count).collect(), workdays: None })
    }

    /// The mean weekly cycle, at each slot.
    fn weekly_cycle(&self, values: &[f64]) -> Vec<f64> {
        let bin = |&(day, place): &(i64, usize)| day.rem_euclid(7) as usize * self.per_day + place;
        let per_week = self.workdays.map_or(7, Weekdays::count) as usize * self.per_day;
        let level = detrended(values, per_week);
        let fold = Fold::new(7 * self.per_day, self.slots.iter().map(bin).zip(level));
        self.slots.iter().map(|slot| fold.mean(bin(slot))).collect()
    }

    /// The month clock on which the values change most alike from month to month, and each
    /// slot's place on it. `None` if they do on none.
    fn best_month_clock(&self, values: &[f64]) -> Option<(Clock, Vec<Option<usize>>)> {
        let per_month = MONTH_SLOTS * self.per_day;
        let tried = Clock::monthly(self.workdays).map(|clock| {
            let places = self.places(clock);
            let changes = places.iter().skip(1).zip(values.windows(2));
            let binned =
                changes.filter_map(|(at, pair)| Some(((*at)? % per_month, pair[1] - pair[0])));
            (Fold::new(per_month, binned).prominence(), clock, places)
        });
        let best = tried.into_iter().reduce(|a, b| if b.0 > a.0 { b } else { a })?;
        (best.0 > PROMINENT).then_some((best.1, best.2))
    }

    /// Each slot's place on a month clock, counted from the first; `None` for a day off.
    fn places(&self, clock: Clock) -> Vec<Option<usize>> {
        let is_off = |day| matches!(clock, Clock::MonthWorkdays(workdays) if !workdays.holds(day));
        let (mut places, mut first) = (Vec::with_capacity(self.slots.len()), None);
        let mut month = Month::holding(self.slots[0].0);
        for slots in self.slots.chunk_by(|a, b| a.0 == b.0) {
            let day = slots[0].0;
            if day >= month.end {
                month = Month::holding(day);
            }
            let day = (!is_off(day)).then(|| clock.month_day(month, day));
            let passed = day.map(|day| (day - *first.get_or_insert(day)).max(0) as usize);
            places.extend(slots.iter().map(|slot| Some(passed? * self.per_day + slot.1)));
        }
        places
    }
}
