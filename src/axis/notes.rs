//! Notes on what is missing from an answer, and why.

use super::{Axis, Options, seasons};
use crate::detect::candidates::calendar::{about_level, mean_cycle};
use crate::detect::candidates::harmonics::ROUNDING;
use crate::detect::{Candidate, Detection, Findings, Rejection};
use crate::series::{DAY, Length, PeriodUnit, steps_as_duration};

/// A faint period is named if it holds over this share of the variance.
const NOTABLE_SHARE: f64 = 0.05;

/// Names the faint periods that are not so faint in the `values` as they stand. The search may have
/// measured them with logarithms taken or spikes cut back.
pub(super) fn on_faint(
    findings: &Findings,
    values: &[f64],
    step: f64,
    unit: PeriodUnit,
) -> Vec<String> {
    let faint = findings.rejected.iter().filter(|candidate| candidate.reason == Rejection::Faint);
    let faint: Vec<f64> = faint.map(|candidate| candidate.period).collect();
    if faint.is_empty() {
        return Vec::new();
    }
    let reported = || findings.periods().map(|period| period.length);
    let slowest = reported().chain(faint.iter().copied()).fold(0.0, f64::max) / step;
    let total = about_level(values, slowest);
    let mut rest = values.to_vec();
    let mut take_out = |length: f64| {
        let cycle = mean_cycle(&rest, length / step);
        rest.iter_mut().zip(cycle).for_each(|(value, mean)| *value -= mean);
        about_level(&rest, slowest)
    };
    let mut left = reported().map(&mut take_out).last().unwrap_or(total);
    let name = |&length: &f64| {
        let before = std::mem::replace(&mut left, take_out(length));
        // A mean of a few cycles takes some of the noise with it.
        let share = (before - left / (1.0 - length / findings.span)) / total;
        (share > NOTABLE_SHARE).then(|| {
            let (label, percent) = (unit.label(length), 100.0 * share);
            format!("{label} left out as faint, with {percent:.0}% of the variance")
        })
    };
    faint.iter().filter_map(name).collect()
}

/// Why a series has no period although its p-value is under alpha.
pub(super) fn on_refusal(detection: &Detection, unit: PeriodUnit, alpha: f64) -> Option<String> {
    // A line that a ring took for its echo is left with no period to be the echo of.
    let is_refused = |candidate: &&Candidate| candidate.reason == Rejection::NoRing;
    let first = detection.rejected.first().filter(|best| best.p_value <= alpha)?;
    let refused = detection.rejected.iter().find(is_refused);
    let best = refused.filter(|_| first.reason == Rejection::Harmonic).unwrap_or(first);
    let why = match best.reason {
        _ if detection.is_periodic() => return None,
        Rejection::NoRing => best.reason.to_string(),
        Rejection::NotSignificant => "it fails on the share of alpha that its test has".to_owned(),
        reason => format!("it is {reason}"),
    };
    Some(format!("{} is significant, but {why}", unit.label(best.period)))
}

/// Says which of the named periods are too short or too long to be tested, and what may be meant.
pub(super) fn on_untestable(
    options: &Options,
    unit: PeriodUnit,
    axis: &Axis,
    findings: &Findings,
) -> Vec<String> {
    /// Uneven times can show a period under their mean gap, but not one that is this far under it.
    const FINEST_UNEVEN: f64 = 1e-3;
    let span = findings.span;
    if span == 0.0 {
        return Vec::new();
    }
    let step = axis.step.unwrap_or_else(|| (span / findings.points as f64 / DAY).round() * DAY);
    let advise = |period: &Length| {
        let length = period.measured_in(unit).ok()?;
        let is_far_under =
            unit == PeriodUnit::Seconds && period.is_bare() && length < FINEST_UNEVEN * step;
        if axis.step.map_or(!is_far_under, |step| seasons::fits(length / step, span / step)) {
            let is_passed_over = |other: &Candidate| {
                let is_untested = other.reason == Rejection::OutOfRange && other.p_value == 1.0;
                is_untested && (other.period / length - 1.0).abs() < ROUNDING
            };
            let remark = || format!("the period {period} is {}", Rejection::OutOfRange);
            let limit = |limit: Option<Length>| limit?.measured_in(unit).ok();
            let is_outside = limit(options.min_period).is_some_and(|min| length < min)
                || limit(options.max_period).is_some_and(|max| length > max);
            return (is_outside && findings.rejected.iter().any(is_passed_over)).then(remark);
        }
        if length >= 2.0 * step {
            let span = unit.label(span);
            return Some(format!(
                "the period {period} cannot be tested: it must fit twice in {span}"
            ));
        }
        let apart = if axis.workdays().is_some() { DAY } else { step };
        let problem = format!("cannot be tested on rows {} apart", unit.label(apart));
        Some(match (period.is_bare(), unit) {
            (true, PeriodUnit::Seconds) => {
                let duration = steps_as_duration(length, apart);
                format!(
                    "the period {period} is in seconds, and {problem}: write {duration} or {period}steps"
                )
            }
            (true, PeriodUnit::Time) => {
                format!(
                    "the period {period} is in the time's unit, and {problem}: write {period}steps"
                )
            }
            _ => format!("the period {period} {problem}"),
        })
    };
    options.periods.iter().filter_map(advise).collect()
}
