//! Text states, exact or with wrong entries. Frequencies are in cycles per span.

mod null;
mod onsets;
mod pattern;
mod sequence;

use super::estimate::{Estimate, record};
use super::harmonics::{is_nested, whole_ratio};
use super::recurrence;
use crate::detect::findings::{Background, Findings, Significant};
use crate::detect::states::Observations;
use crate::detect::{Detector, Period};
use crate::stats::tails::surprisal_of;
use null::Null;
use onsets::Onset;
use sequence::Symbols;

/// The tests that share the false alarms: a pattern, onsets on a clock, and returns on time.
const TESTS: f64 = 3.0;

/// A pattern whose stays are this long on average may have a period that is no whole number.
const LONG_STAY: usize = 4;

/// The periods in evenly spaced `states`. `None` is a gap.
pub(crate) fn find(detector: &Detector, states: &[Option<u32>]) -> Findings {
    let symbols = Symbols::new(states);
    let points = states.iter().flatten().count();
    let missing = 1.0 - points as f64 / states.len().max(1) as f64;
    if let Some(trivial) = Findings::of_trivial(points, missing, symbols.shares.len() == 1) {
        return trivial;
    }
    let span = states.len() as f64;
    let mut findings = Findings::new(points, missing, span);
    let exact = recurrence::find_in_states(detector, states);
    let longest = match exact {
        Some(exact) => {
            findings = exact;
            if let Some(cycle) =
                findings.significant.first_mut().filter(|_| detector.periods.is_empty())
                && let Some(period) = between_steps(&symbols, &cycle.period)
                    .filter(|period| detector.min_period.is_none_or(|min| period.length >= min))
            {
                let observations = symbols.at(period.length);
                let whole = std::mem::replace(cycle, Significant::new(period, observations));
                cycle.fallback = Some(Box::new(whole));
            }
            findings.periods().next().cloned()
        }
        None => search(detector, &symbols, &mut findings),
    };
    if let Some(longest) = longest {
        add_divisors(detector, &symbols, &longest, &mut findings);
    }
    findings
}

/// The period that is no whole number of steps, and so recurs exactly only at a multiple, `exact`.
fn between_steps(symbols: &Symbols, exact: &Period) -> Option<Period> {
    let lag = exact.length as usize;
    let last = symbols.states[symbols.states.len() - lag - 1..].iter().flatten();
    let changes = last.clone().zip(last.skip(1)).filter(|(a, b)| a != b).count();
    let span = symbols.states.len() as f64;
    // Rounding moves each change by a step at most, and costs about half an entry's agreement.
    let least = 1.0 - changes as f64 / exact.length;
    let divisors = (2..=changes / 2)
        .rev()
        .filter(|&times| changes.is_multiple_of(times) && !lag.is_multiple_of(times));
    divisors.filter(|_| lag >= LONG_STAY * changes).find_map(|times| {
        let length = exact.length / times as f64;
        let strength = symbols.agreement(span / length);
        let period = Period { length, low: length, high: length, strength, ..*exact };
        (strength >= least).then_some(period)
    })
}

/// Records the best period, and gives it back if it is significant and keeps to a clock.
fn search(detector: &Detector, symbols: &Symbols, findings: &mut Findings) -> Option<Period> {
    /// A clock with less than this share of the returns' strength fits only by luck.
    const SLIPPING: f64 = 0.7;
    let span = findings.span;
    let enough = surprisal_of(detector.alpha);
    let (positions, known): (Vec<usize>, Vec<u32>) =
        symbols.states.iter().enumerate().filter_map(|(i, state)| Some((i, (*state)?))).unzip();
    let null = Null::fit(&known, &symbols.shares);
    let changes = (1..known.len()).filter(|&i| null.mended[i] != null.mended[i - 1]);
    let onsets: Vec<Onset> = changes
        .map(|i| Onset { time: positions[i] as f64 / span, state: null.mended[i] })
        .collect();
    findings.background = Background::drift_if(symbols.is_persistent());

    let mut beats = Vec::new();
    let mut is_settled = false;
    if let Some(pattern) = pattern::cheapest(detector, symbols) {
        let lag = pattern.states.len();
        let (frequency, surprisal) = (span / lag as f64, null.cost - pattern.cost);
        let beat = Estimate { frequency, surprisal, ..Estimate::default() };
        is_settled = beat.among(TESTS).surprisal >= enough && lag < LONG_STAY * pattern.changes();
        beats.push(beat);
    }
    if !is_settled {
        beats.extend(onsets::locked(detector, &onsets, span));
    }
    let rated = |beat: Estimate| Estimate {
        strength: symbols.agreement(beat.frequency),
        ..beat.among(TESTS)
    };
    let mut beats: Vec<Estimate> = beats.into_iter().map(rated).collect();
    beats.sort_by(|a, b| b.surprisal.total_cmp(&a.surprisal));
    let candidate = beats.first().copied();
    beats.retain(|beat| beat.surprisal >= enough && beat.strength > 0.0);
    let locked = fundamental(&beats);

    let returning = onsets::returning(&onsets, enough + TESTS.ln());
    if let Some((beat, times)) = returning
        && locked.is_none_or(|locked| locked.wanders || locked.strength < SLIPPING * beat.strength)
    {
        let times = times.iter().map(|time| time * beat.frequency).collect();
        let period = beat.among(TESTS).period(span);
        record(detector, findings, period, Observations::Drifting { times });
        return None;
    }
    let beat = locked.or(candidate.filter(|beat| beat.surprisal < enough))?;
    let mut period = beat.period(span);
    if beat.error == 0.0 {
        let lag = period.length.round();
        period = Period { length: lag, low: lag, high: lag, ..period };
    }
    record(detector, findings, period.clone(), symbols.at(period.length));
    locked.map(|_| period)
}

/// Whether a longer period explains clearly more than a shorter one, given their agreements.
fn is_clearly_better(longer: f64, shorter: f64) -> bool {
    /// It must gain this share of its own agreement, or of what the shorter one lacks.
    const OF_ROOM: f64 = 0.3;
    /// Near full agreement that is too easy, so it must also gain this share of its own.
    const OF_OWN: f64 = 0.08;
    longer - shorter > (OF_ROOM * longer.min(1.0 - shorter)).max(OF_OWN * longer)
}

/// The shortest of the beats that no other clearly outdoes. Of near-equal ones, the best.
fn fundamental(beats: &[Estimate]) -> Option<Estimate> {
    /// Frequencies above this share of the fastest are estimates of the same cycle.
    const NEAR: f64 = 0.9;
    let most = beats.iter().map(|beat| beat.strength).reduce(f64::max)?;
    let good = || beats.iter().filter(|beat| !is_clearly_better(most, beat.strength));
    let fastest = good().map(|beat| beat.frequency).reduce(f64::max)?;
    let fast = || good().filter(|beat| beat.frequency > NEAR * fastest);
    let best = *fast().max_by(|a, b| a.strength.total_cmp(&b.strength))?;
    // A whole lag is exact only if the onsets keep to it exactly.
    let error = fast()
        .filter(|beat| beat.error > 0.0)
        .map(|beat| beat.error + (beat.frequency - best.frequency).abs());
    let error = if best.error > 0.0 { best.error } else { error.reduce(f64::min).unwrap_or(0.0) };
    Some(Estimate { error, ..best })
}

/// Reports a divisor that is a period of its own, as the day is in a working week.
fn add_divisors(detector: &Detector, symbols: &Symbols, longest: &Period, findings: &mut Findings) {
    /// The most times that a divisor goes in, which makes a day of a month.
    const MOST_TIMES: u32 = 31;
    /// In steps. At a shorter divisor, long stays agree with themselves.
    const SHORTEST: f64 = 8.0;
    /// A ratio within this share of a whole number is taken for it.
    const WHOLE: f64 = 0.01;
    let span = findings.span;
    let whole = symbols.agreement(span / longest.length);
    let shorter = detector.calendar_units.iter().filter(|&&unit| unit < longest.length);
    let by_calendar = shorter.filter_map(|&unit| whole_ratio(unit, longest.length, WHOLE));
    let plain = (2..=MOST_TIMES)
        .map(f64::from)
        .filter(|times| symbols.is_persistent() && longest.length >= SHORTEST * times);
    let mut divisors =
        by_calendar.filter(|&m| m > 1).map(|m| m as f64).chain(plain).filter_map(|times| {
            let share = symbols.agreement(span * times / longest.length);
            is_nested(
                longest.length / times,
                times as usize,
                share / whole,
                &detector.calendar_units,
            )
            .then_some((times, share.min(whole)))
        });
    let Some((times, strength)) = divisors.next() else { return };
    findings.for_each_period(|period| period.strength = (period.strength - strength).max(0.0));
    let [length, low, high] =
        [longest.length, longest.low, longest.high].map(|length| length / times);
    let period = Period { length, low, high, strength, ..*longest };
    record(detector, findings, period, symbols.at(length));
}
