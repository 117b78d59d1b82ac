//! The third step for any numbers on a grid: the periods that are known in advance get their own test.

use super::alpha::{SEASONS, on_share};
use super::grid::{Grid, detector};
use super::naming::{matching, settle};
use super::{Answer, Options, daylight, months, notes};
use crate::Result;
use crate::detect::candidates::calendar::{FEWEST_CYCLES, Season, Seasons};
use crate::detect::{Background, Candidate, Detector, Findings, Rejection};
use crate::series::{DAY, PeriodUnit, WEEK, YEAR};

/// The calendar's periods, each with the shorter one that is averaged out of its test.
const CALENDAR: [(f64, f64); 3] = [(DAY, 0.0), (WEEK, DAY), (YEAR, WEEK)];

/// A period must have two steps. This allows for a year of two halves in mean months.
const FEWEST_STEPS: f64 = 1.99;

/// Searches `values`, which are in the grid's slots, and tests the seasons that fit in them.
pub(super) fn search(grid: &Grid<'_>, values: &[f64], options: &Options) -> Result<Answer> {
    let first = values.iter().position(|value| value.is_finite()).unwrap_or(0);
    let end = values.iter().rposition(|value| value.is_finite()).map_or(0, |last| last + 1);
    let (known, step) = (&values[first..end], grid.lattice.step);
    let detector = detector(options, grid.unit, step)?;
    let seasons = seasons(grid, &detector, known.len());
    let share = if seasons.is_empty() { 1.0 } else { 1.0 - SEASONS };
    let mut without_months = None;
    let (mut findings, axis) = on_share(options, share, |options| {
        months::search(grid, values, options, &mut without_months)
    })?;
    if matches!(findings.background, Background::TooShort | Background::Constant) {
        return Ok((findings, axis));
    }
    let is_calendar = grid.unit == PeriodUnit::Seconds && detector.periods.is_empty();
    if is_calendar {
        let (span, is_asked) = (findings.span, |length: f64| is_in_range(&detector, length / step));
        findings.for_each_period(|period| {
            settle(period, span, is_asked);
            if is_asked(DAY) && daylight::is_shifted_day(known, step, period.length) {
                period.round_to(DAY);
            }
        });
    }
    // A monthly job that keeps to working days favours Fridays, and that is no weekly cycle.
    let rest = without_months.as_ref().map_or(known, |rest| &rest[first..end]);
    if rest[0].is_finite() && rest[rest.len() - 1].is_finite() {
        let (seasons, share) = (&seasons, SEASONS);
        Seasons { detector: &detector, values: rest, whole: known, seasons, share, step }
            .extend(&mut findings);
    }
    if is_calendar {
        drop_parts_of_a_week(&mut findings);
    }
    findings.notes.extend(notes::on_faint(&findings, known, step, grid.unit));
    Ok((findings, axis))
}

fn is_in_range(detector: &Detector, period: f64) -> bool {
    detector.min_period.is_none_or(|min| period >= min)
        && detector.max_period.is_none_or(|max| period <= max)
}

/// Whether a period of so many `steps` can be tested in a series of so many `samples`.
pub(super) fn fits(steps: f64, samples: f64) -> bool {
    steps >= FEWEST_STEPS && samples >= FEWEST_CYCLES * steps
}

/// The named periods, or else the calendar's, that can be tested. Shortest first.
fn seasons(grid: &Grid<'_>, detector: &Detector, samples: usize) -> Vec<Season> {
    let calendar = CALENDAR.map(|(length, part)| [length, part].map(|x| x / grid.lattice.step));
    let mut periods = match grid.unit {
        PeriodUnit::Seconds if detector.periods.is_empty() => calendar.to_vec(),
        _ => detector.periods.iter().map(|&period| [period, 0.0]).collect(),
    };
    periods.retain(|&[period, _]| fits(period, samples as f64) && is_in_range(detector, period));
    periods.sort_by(|a, b| a[0].total_cmp(&b[0]));
    periods.dedup();
    periods.into_iter().map(|[period, part]| Season::new(period, part)).collect()
}

/// One weekend or two are too few for a week, and their harmonics are no periods beside a day.
fn drop_parts_of_a_week(findings: &mut Findings) {
    let span = findings.span;
    if span >= FEWEST_CYCLES * WEEK || !findings.periods().any(|period| period.length == DAY) {
        return;
    }
    let parts = [2.0, 3.0, 4.0].map(|times| WEEK / times);
    let dropped = findings
        .significant
        .extract_if(.., |found| span >= WEEK && matching(&found.period, span, parts).is_some());
    for found in dropped {
        let (period, p_value) = (found.period.length, found.period.p_value);
        findings.rejected.push(Candidate { period, p_value, reason: Rejection::Harmonic });
        let label = PeriodUnit::Seconds.label(period);
        findings.notes.push(format!("{label} left out: it may be part of a week, which needs 13d"));
    }
}
