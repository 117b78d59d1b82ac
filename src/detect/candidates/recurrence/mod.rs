//! Series that repeat exactly, perhaps after a transient.

mod chance;
mod lag;
#[cfg(test)]
mod tests;

use super::harmonics::ROUNDING;
use crate::detect::findings::{Background, FEWEST_POINTS, Findings, Significant};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Detector, Period, Rejection};
use lag::{Repeat, differ};

/// Numbers this close, as a share of their range, are the same.
const TOLERANCE: f64 = 1e-5;

/// How many values are looked at for a range. Reading them all would cost more than the search.
const SAMPLE: usize = 32;

/// The findings for numbers that recur or settle; `None` for all others.
///
/// Noisy values are given up on after one pass over half of them. The cost is O(n log n) at worst.
pub(crate) fn find(detector: &Detector, values: &[f64]) -> Option<Findings> {
    let known = &values[..=values.iter().rposition(|value| value.is_finite())?];
    if known.len() < FEWEST_POINTS {
        return None;
    }
    let last = known[known.len() - 1];
    let recent = &known[known.len() / 2..];
    let newest = recent.iter().rev().take(SAMPLE);
    let range = reach(newest.chain(recent.iter().step_by(recent.len() / SAMPLE + 1)), last);
    let rounding = 4.0 * f64::EPSILON * last.abs();
    if settles(known, rounding) {
        let findings = blank(values, "settles on a fixed point");
        return Some(Findings { background: Background::Drift, ..findings });
    }
    let tolerance = TOLERANCE * range + rounding;
    let repeat = lag::longest_repeat(known, tolerance)?;
    tested(detector, values, known, &shortened(known, repeat, tolerance), tolerance)
}

/// The findings for text states that recur exactly.
pub(crate) fn find_in_states(detector: &Detector, states: &[Option<u32>]) -> Option<Findings> {
    let values: Vec<f64> = states.iter().map(|state| state.map_or(f64::NAN, f64::from)).collect();
    let known = &values[..=states.iter().rposition(Option::is_some)?];
    tested(detector, &values, known, &lag::longest_repeat(known, 0.0)?, 0.0)
}

/// How far the known values get from `level`.
fn reach<'a>(values: impl IntoIterator<Item = &'a f64>, level: f64) -> f64 {
    let distances = values.into_iter().map(|value| (value - level).abs());
    distances.fold(0.0, |most, far| if far > most && far < f64::INFINITY { far } else { most })
}

/// Whether the series closes in on its last value by degrees. One that just stops does not.
fn settles(values: &[f64], rounding: f64) -> bool {
    /// Within this share of its first distance, the series has arrived.
    const ARRIVED: f64 = 1e-4;
    /// A series that arrives from further than this share has jumped.
    const GRADUAL: f64 = 1e-2;
    let n = values.len();
    let last = values[n - 1];
    let first_reach = reach(values.iter().take(SAMPLE), last);
    let near = ARRIVED * first_reach;
    let Some(arrival) = values.iter().rposition(|&value| differ(value, last, near)) else {
        return false;
    };
    arrival < n - n / 4
        && (values[arrival] - last).abs() < GRADUAL * first_reach
        && reach(&values[n - n / 8..], last)
            <= rounding.max(reach(&values[n - n / 4..], last) / 2.0)
}

/// An orbit that is still being neared can match at a multiple of its period first. Goes down to
/// the least divisor whose copies are the same, or close and still closing.
fn shortened(values: &[f64], mut repeat: Repeat, tolerance: f64) -> Repeat {
    /// Copies are closing within this many tolerances, and this share of their first distance.
    const CLOSING: (f64, f64) = (30.0, 0.9);
    let lag = repeat.cycle.len();
    let repeats_every = |divisor: usize| {
        let split = |cycle: &[f64]| {
            let distances = (divisor..lag).map(|i| (cycle[i] - cycle[i % divisor]).abs());
            distances.filter(|distance| distance.is_finite()).fold(0.0, f64::max)
        };
        let (now, at_first) = (split(&repeat.cycle), split(&values[repeat.start..]));
        now > 0.0
            && (now <= tolerance || (now < CLOSING.0 * tolerance && now < CLOSING.1 * at_first))
    };
    if let Some(divisor) = (2..=lag / 2).find(|&d| lag.is_multiple_of(d) && repeats_every(d)) {
        repeat.cycle.truncate(divisor);
    }
    repeat
}

fn blank(values: &[f64], note: &str) -> Findings {
    let points = values.iter().filter(|value| value.is_finite()).count();
    let span = values.len() as f64;
    let notes = if note.is_empty() { Vec::new() } else { vec![note.to_owned()] };
    Findings { notes, ..Findings::new(points, 1.0 - points as f64 / span, span) }
}

/// The findings for a repeat that chance does not explain. `known` is `values` without the gaps at its end.
fn tested(
    detector: &Detector,
    values: &[f64],
    known: &[f64],
    repeat: &Repeat,
    tolerance: f64,
) -> Option<Findings> {
    let lag = repeat.cycle.len();
    let length = lag as f64;
    let is_asked_for = |period: &f64| (period - length).abs() <= ROUNDING * length;
    if detector.max_period.is_some_and(|max| length > max * (1.0 + ROUNDING))
        || !(detector.periods.is_empty() || detector.periods.iter().any(is_asked_for))
    {
        return None;
    }
    let symbol = chance::quantiser(&repeat.cycle, tolerance);
    let mut symbols = vec![None; repeat.start];
    symbols.extend(values[repeat.start..].iter().map(&symbol));
    let tail = &symbols[repeat.start..known.len()];
    let p_value = chance::chance_of_repeat(tail, lag);
    let cycle: Vec<Option<u32>> = repeat.cycle.iter().map(&symbol).collect();
    let by_slips = chance::chance_of_slips(&cycle, tail.len(), known.len());
    if p_value.is_nan() || p_value.max(by_slips) > detector.alpha {
        return None;
    }
    let note = match repeat.start {
        0 => String::new(),
        1 => "repeats exactly after the first value".to_owned(),
        start => format!("repeats exactly after the first {start} values"),
    };
    let mut findings = blank(values, &note);
    if detector.min_period.is_some_and(|min| length < min * (1.0 - ROUNDING)) {
        let reason = Rejection::OutOfRange;
        findings.rejected.push(Candidate { period: length, p_value, reason });
        return Some(findings);
    }
    let strength = strength(known, repeat);
    findings.significant.push(Significant::new(
        Period {
            length,
            low: length,
            high: length,
            strength,
            p_value,
            wanders: false,
            jitter: 0.0,
        },
        Observations::Symbols { symbols, period: length, is_exact: true },
    ));
    Some(findings)
}

/// The tail counts in full, and the transient by how near it keeps to the cycle.
fn strength(values: &[f64], repeat: &Repeat) -> f64 {
    let phases = || repeat.cycle.iter().filter(|value| value.is_finite());
    let mean = phases().sum::<f64>() / phases().count() as f64;
    let range = reach(phases(), mean);
    let squares = phases().map(|value| ((value - mean) / range).powi(2));
    let variance = squares.sum::<f64>() / phases().count() as f64;
    let errors = (0..repeat.start).map(|i| (values[i] - repeat.expected(i, values.len())) / range);
    let lost: f64 = errors.filter(|e| e.is_finite()).map(|e| (e * e / variance).min(1.0)).sum();
    1.0 - lost / values.iter().filter(|value| value.is_finite()).count() as f64
}
