//! Which lengths of lap are worth a ring.

use std::f64::consts::TAU;

use super::{LEAST_LEAD, is_near};
use crate::detect::{Detector, Findings, Period};
use crate::ring::screen::Rises;
use crate::ring::{SHORTEST_LAP, jitter};

/// The screen's laps are worth a ring above this promise, which 1 in 200 noise series has.
const LEAST_PROMISE: f64 = 1.2;

/// This will do if the series has edges, or a candidate with a p-value under `SUGGESTIVE`.
const LEAST_BACKED_PROMISE: f64 = 0.5;
const SUGGESTIVE: f64 = 0.1;

/// Any noise rises about every eight samples, and so often that a trace of order adds up to a
/// promise. Laps under the first length need the second order.
const NOISE_LAP: f64 = 1.5 * SHORTEST_LAP;
const LEAST_ORDER_AMONG_NOISE: f64 = 0.25;

/// Under the first number of laps are significant only if they are very steady, which gives the second order.
const FEW_LAPS: usize = 8;
const LEAST_ORDER_OF_FEW: f64 = 0.5;

/// Laps need this order within a period that leaves them little, whose own shape gives them some.
const LEAST_ORDER_OF_MINOR: f64 = 0.4;

/// Rings are fitted for this many of the screen's laps.
const MOST_TRIED: usize = 3;

/// Laps keep to a clock if their phases on it have this mean resultant length.
const LOCKED: f64 = 0.7;

/// Laps of uneven length soon lose any clock, so for them a Rayleigh statistic of this much will do.
const RAYLEIGH: f64 = 6.0;

/// A weaker period accounts neither for such laps, nor for several in each of its cycles.
const LEAST_HOLDING: f64 = 0.3;

/// The lengths of lap that the screen suggests and no strict period accounts for, or else those named.
pub(super) fn worth_trying(
    detector: &Detector,
    found: &[Rises],
    is_edged: bool,
    findings: &Findings,
) -> Vec<f64> {
    let is_backed = is_edged || findings.rejected.iter().any(|other| other.p_value < SUGGESTIVE);
    let least = if is_backed { LEAST_BACKED_PROMISE } else { LEAST_PROMISE };
    let is_hopeful = |rises: &Rises| {
        // A ring could not lead a period that leaves so little.
        let is_ample = |period: &Period| {
            let is_minor = rises.lap < period.length && rises.order < LEAST_ORDER_OF_MINOR;
            (is_near(period, rises.lap) || is_minor) && period.strength > 1.0 - LEAST_LEAD
        };
        rises.promise() > least
            && (rises.lap >= NOISE_LAP || rises.order >= LEAST_ORDER_AMONG_NOISE)
            && (rises.at.len() > FEW_LAPS || rises.order >= LEAST_ORDER_OF_FEW)
            && !findings.periods().any(is_ample)
    };
    let is_open = |rises: &&Rises| detector.may_have_lap(rises.lap);
    let is_free = |rises: &&Rises| !findings.periods().any(|p| keeps_time(&rises.at, rises.lap, p));
    let open = found.iter().filter(is_open).take(MOST_TRIED);
    let mut laps: Vec<f64> = open
        .filter(|rises| detector.is_thorough || is_hopeful(rises))
        .filter(is_free)
        .map(|rises| rises.lap)
        .collect();
    // A lap with two rises looks to the screen like two laps.
    laps.extend(laps.first().map(|lap| 2.0 * lap));
    laps
}

/// Whether laps of about this length start on the clock of a strict `period`, or of a part of it.
pub(super) fn keeps_time(starts: &[f64], lap: f64, period: &Period) -> bool {
    let laps = (period.length / lap).round();
    if period.wanders || laps == 0.0 || laps > 1.0 && period.strength < LEAST_HOLDING {
        return false;
    }
    let turn = |sums: (f64, f64), start: &f64| {
        let (sin, cos) = (TAU * start * laps / period.length).sin_cos();
        (sums.0 + sin, sums.1 + cos)
    };
    let ((sin, cos), count) = (starts.iter().fold((0.0, 0.0), turn), starts.len() as f64);
    let lengths: Vec<f64> = starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
    // How many independent phases the starts would have, if each lap's error were passed on.
    let independent = count * ((TAU * jitter(&lengths)).powi(2) / 4.0).min(1.0);
    let resultant = sin.hypot(cos) / count;
    resultant > LOCKED
        || period.strength >= LEAST_HOLDING && independent * resultant * resultant > RAYLEIGH
}
