//! From estimated periods to the lengths and names that people use.

use super::Options;
use crate::Result;
use crate::detect::{Detection, Findings, Period};
use crate::series::{DAY, HOUR, MONTH, PeriodUnit, WEEK, YEAR, label_in_months};

/// The lengths that an estimate is rounded to when it cannot be told from them.
const CALENDAR: [f64; 9] =
    [HOUR, DAY / 2.0, DAY, WEEK, 2.0 * WEEK, MONTH, 3.0 * MONTH, 6.0 * MONTH, YEAR];

/// Widens a 95% interval to 99.9%. At 95%, one true day in twenty would be called something else.
const WIDENING: f64 = 1.68;

/// Two lengths are alike if they drift apart by less than this share of a cycle over the series.
const HARMLESS_DRIFT: f64 = 0.02;

/// However wide its interval, an estimate is never moved by more than this share.
const MOST_ROUNDING: f64 = 0.05;

/// A shape that follows the season moves by up to this share of its cycle: six hours of a day.
const SEASONAL_SLIP: f64 = 0.25;

/// How far that may move the estimate of each unit, as a share. A day stops half way to the sidereal one.
const CHANGING_SHAPE: [(f64, f64); 3] = [(DAY, 118.0 / DAY), (WEEK, 0.01), (YEAR, 0.01)];

/// The length of a periodic series.
pub(super) fn span(detection: &Detection) -> f64 {
    detection.cycles.zip(detection.period()).map_or(f64::INFINITY, |(count, length)| count * length)
}

/// How far the true length may lie from the estimate.
fn slack(period: &Period, span: f64) -> f64 {
    let half_width = (period.high - period.length).max(period.length - period.low);
    let drift = HARMLESS_DRIFT * period.length * period.length / span;
    (WIDENING * half_width).max(drift).min(MOST_ROUNDING * period.length)
}

/// The nearest of `lengths` that the period cannot be told from.
pub(super) fn matching(
    period: &Period,
    span: f64,
    lengths: impl IntoIterator<Item = f64>,
) -> Option<f64> {
    let distance = |length: &f64| (length - period.length).abs();
    let nearest = lengths.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.filter(|length| distance(length) <= slack(period, span).max(length * 1e-9))
}

/// Whether the period is a whole number of days, or goes into a day a whole number of times.
pub(super) fn is_locked_to_days(period: &Period, span: f64) -> bool {
    let lengths = [(period.length / DAY).round() * DAY, DAY / (DAY / period.length).round()];
    matching(period, span, lengths).is_some()
}

/// Rounds a period to the day, week or year, if it `is_asked` for and only the shape's changes with
/// the season or the wall clock can have moved the estimate off it.
pub(super) fn settle(period: &mut Period, span: f64, is_asked: impl Fn(f64) -> bool) {
    for (unit, reach) in CHANGING_SHAPE {
        let off = (period.length / unit - 1.0).abs();
        if off <= reach && off * span / unit <= SEASONAL_SLIP && is_asked(unit) {
            period.round_to(unit);
        }
    }
}

/// Rounds each period to the calendar unit that it cannot be told from, if there is one in range.
pub(super) fn round_to_calendar(
    findings: &mut Findings,
    unit: PeriodUnit,
    options: &Options,
) -> Result<()> {
    if unit != PeriodUnit::Seconds || findings.significant.is_empty() {
        return Ok(());
    }
    let asked = options.detector(unit, 1.0)?;
    let range = asked.min_period.unwrap_or(0.0)..=asked.max_period.unwrap_or(f64::INFINITY);
    let lengths = if asked.periods.is_empty() { &CALENDAR[..] } else { &asked.periods };
    let span = findings.span;
    findings.for_each_period(|period| {
        if let Some(length) = matching(period, span, lengths.iter().copied())
            && range.contains(&length)
        {
            period.round_to(length);
        }
        settle(period, span, |unit| asked.periods.is_empty() && range.contains(&unit));
    });
    Ok(())
}

/// The plainest way to write the period that its uncertainty allows.
pub(super) fn label(period: &Period, unit: PeriodUnit, span: f64, step: Option<f64>) -> String {
    let is_settled = unit == PeriodUnit::Seconds && CALENDAR.contains(&period.length);
    let slack = if is_settled { 0.0 } else { slack(period, span).min(0.01 * period.length) };
    let slack = slack.max(period.length * 1e-6);
    let is_in_months = unit == PeriodUnit::Seconds && step.is_some_and(|step| step % MONTH == 0.0);
    match is_in_months && period.length + slack < 2.0 * YEAR && (period.length - YEAR).abs() > slack
    {
        true => label_in_months(period.length, slack),
        false => unit.label_within(period.length, slack),
    }
}
