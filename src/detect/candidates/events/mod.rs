//! Event times: beacons, cron jobs and arrivals.
//!
//! Inside this module times run from 0 to 1, and frequencies are in cycles per span.

mod drifting;
mod lattice;
pub(super) mod locked;
mod rates;
mod schedule;
mod search;

use super::estimate::record;
use super::scope::{self, SpanScope};
use crate::detect::states::Observations;
use crate::detect::{Background, Detector, Findings};
use crate::ring::screen::has_steady_run;
use locked::ArcSearch;

/// A beat must come in this share of the span's cycles, unless it comes in long runs.
const LEAST_ATTENDANCE: f64 = 0.15;

/// The share of beats that another follows in such runs. Fewer are a burst's retries.
const LONG_RUNS: f64 = 0.92;

/// The periods in finite, ascending `times`.
pub(crate) fn find(detector: &Detector, times: &[f64]) -> Findings {
    if let Some(trivial) = Findings::of_trivial(times.chunk_by(|a, b| a == b).count(), 0.0, false) {
        return Findings { points: times.len(), ..trivial };
    }
    let span = times[times.len() - 1] - times[0];
    let resolution = scope::resolution(times);
    let highest = (times.len() as f64 / LEAST_ATTENDANCE).min(locked::MOST_CYCLES);
    let mut findings = Findings::new(times.len(), 0.0, span);
    let scope = SpanScope::new(
        detector,
        span,
        resolution,
        (highest, locked::MOST_CYCLES),
        &mut findings.notes,
    );
    findings.may_repeat_in_part = has_steady_run(times);
    let times: Vec<f64> = times.iter().map(|time| (time - times[0]) / span).collect();
    findings.background = Background::drift_if(is_lopsided(&times));
    let scope = SpanScope { high: scope.high.min(highest), ..scope };
    for (beat, events) in search::beats(&rates::in_units_of(detector, span), &times, scope) {
        let times = events.iter().map(|time| time * beat.frequency).collect();
        let observations = if beat.wanders {
            Observations::Drifting { times }
        } else {
            let arc = ArcSearch { times: &events, scope, given: &[] }.arc_at(beat.frequency);
            Observations::Locked { times, width: arc.width }
        };
        record(detector, &mut findings, beat.period(span), observations);
    }
    findings
}

/// Whether the rate changes over the span, by a Kolmogorov-Smirnov distance that is large and clear.
fn is_lopsided(times: &[f64]) -> bool {
    /// A smaller distance is too slight to call drift, however sure it is.
    const LARGE: f64 = 0.1;
    let n = times.len() as f64;
    let distance =
        times.iter().enumerate().map(|(i, time)| (time - i as f64 / n).abs()).fold(0.0, f64::max);
    distance > (2.0 / n.sqrt()).max(LARGE)
}

/// Whether a beat is kept up, given the shares of cycles that have it and of beats that another follows.
fn keeps_going(attendance: f64, following: f64) -> bool {
    attendance >= LEAST_ATTENDANCE || following >= LONG_RUNS
}
