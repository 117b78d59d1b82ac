//! Cycles with no steady clock: a ring, which may take the place of the spectrum's lines.

use std::f64::consts::TAU;

use super::estimate::record;
use super::harmonics::is_faint;
use crate::detect::findings::Significant;
use crate::detect::map::{Lap, Stage};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Detector, Findings, Period, Rejection};
use crate::ring::screen::{self, Rises};
use crate::ring::{FEWEST_LAPS, Ring, Scale, Totals, jitter};
use crate::series::Coverage;
use crate::stats::{Fold, bin_of, detrended, vector};

/// The ring's share of alpha, in a series that is long enough for one.
pub(super) const SHARE: f64 = 0.45;

/// The screen's laps are worth a ring above the first promise, which 1 in 200 noise series has. The
/// second will do if the series has edges, or a candidate with a p-value under `SUGGESTIVE`.
const LEAST_PROMISE: (f64, f64) = (1.2, 0.5);
const SUGGESTIVE: f64 = 0.1;

/// A ring that gains less log-likelihood than this could not be significant.
const LEAST_GAIN: f64 = 20.0;

/// Rings are fitted for this many of the screen's laps.
const MOST_TRIED: usize = 3;

/// Laps keep to a clock if their phases on it have this mean resultant length.
const LOCKED: f64 = 0.7;

/// Laps of uneven length soon lose any clock, so for them a Rayleigh statistic of this much will do.
const RAYLEIGH: f64 = 6.0;

/// A weaker period accounts neither for such laps, nor for several in each of its cycles.
const LEAST_HOLDING: f64 = 0.3;

/// A ring sees what is faster than this many laps. Slower lines are other cycles.
const SLOWEST_LINE: f64 = 3.0;

/// Beyond this harmonic of a lap, a line is not its smear but another cycle.
const HIGHEST_LINE: f64 = 12.5;

/// A line within this share of a lap vouches for it.
const SMEAR: f64 = 0.15;

/// A ring can bend to the noise, so it must explain this much more of the variance than the lines do.
const LEAST_LEAD: f64 = 0.1;

/// A lap's shape has no more parts than this.
const MOST_PARTS: usize = 64;

/// Adds a ring to the `findings` for `values`, if it explains them better. Their ends are known.
pub(super) fn add(
    detector: &Detector,
    values: &[f64],
    coverage: &Coverage,
    findings: &mut Findings,
) {
    let bridged = screen::bridged(values, coverage);
    let (rises, is_edged) = screen::rises(&bridged, FEWEST_LAPS);
    findings.may_repeat_in_part = rises
        .iter()
        .any(|rises| detector.may_have_lap(rises.lap) && screen::has_steady_run(&rises.at));
    let laps = worth_trying(detector, &rises, is_edged, findings);
    if laps.is_empty() {
        return;
    }
    let scales = Scale::around(&Totals::new(values), &laps);
    let Some(ring) = Ring::best(&scales, 0.0..=f64::INFINITY, LEAST_GAIN) else { return };
    let width = ring.width() as f64;
    let (length, error) = ring.laps.usual();
    let (length, error) = (length * width, error * width);
    let starts: Vec<f64> = ring.laps.starts.iter().map(|&start| start as f64 * width).collect();
    if findings.periods().any(|period| keeps_time(&starts, length, period)) {
        return;
    }

    // Strengths are shares of what is faster than two of the slowest cycle.
    let held = screen::held(&bridged);
    let fast = |scale: f64| {
        let mut fast = vector::high_pass(&held, scale);
        coverage.blank(&mut fast);
        fast
    };
    let energy = |fast: &[f32]| f64::from(vector::dot(fast, fast));
    let total = |slowest: Option<f64>| slowest.map_or(0.0, |slowest| energy(&fast(2.0 * slowest)));
    let of_lines = total(findings.periods().map(|period| period.length).reduce(f64::max));
    let heights = fast(SLOWEST_LINE * length);
    let phases = ring.phases(values.len());
    let own = explained(&heights, &phases, coverage, length);
    let is_rival =
        |period: &Period| (length / HIGHEST_LINE..SLOWEST_LINE * length).contains(&period.length);
    let is_near = |period: &&Period| (period.length / length - 1.0).abs() < SMEAR;
    let rivals = || findings.periods().filter(|period| is_rival(period));
    let lead =
        own - of_lines * rivals().map(|period| period.strength).sum::<f64>() / energy(&heights);
    let is_better = match rivals().max_by(|a, b| a.strength.total_cmp(&b.strength)) {
        None => true,
        // Beats that are tracked bend to the noise as well, and are often half laps.
        Some(rival) if rival.wanders && !is_near(&rival) => lead > -LEAST_LEAD,
        Some(_) => lead > LEAST_LEAD,
    };

    // A ring that is no better than a line still stands in for it, should the line's states not close.
    let own_chance = if is_better { ring.p_value() / SHARE } else { 1.0 };
    let replaces = own_chance <= detector.alpha;
    let vouching = rivals().filter(is_near).map(|period| period.p_value);
    let p_value = vouching.fold(own_chance, f64::min).min(1.0);
    let others = findings.periods().filter(|period| !is_rival(period));
    let slowest = others.map(|period| period.length).fold(length, f64::max);
    let all = total(Some(slowest)).max(energy(&heights));
    let period = Period {
        length,
        low: length - error,
        high: length + error,
        strength: own * energy(&heights) / all,
        p_value,
        wanders: true,
        jitter: jitter(&ring.laps.lengths()),
    };
    let strongest = findings.periods().map(|period| period.strength).fold(0.0, f64::max);
    if is_faint(period.strength * all, strongest * of_lines) {
        return;
    }
    let mut recorded = Findings::default();
    let passed = if p_value <= detector.alpha { ring.stages() } else { Vec::new() };
    let lap = mean_lap(values, &phases, &ring.stage_ends(), length);
    record(detector, &mut recorded, period, Observations::Stages { passed, lap });
    // A ring that noise explains is listed only where it is the best that the series has.
    let is_best =
        |ring: &Candidate| findings.rejected.iter().all(|other| ring.p_value < other.p_value);
    recorded.rejected.retain(|ring| ring.reason != Rejection::NotSignificant || is_best(ring));
    match (recorded.significant.pop(), replaces) {
        (Some(found), true) => replace(findings, found, is_rival, of_lines / all),
        (Some(found), false) => {
            let rival = findings.significant.iter_mut().find(|found| is_near(&&found.period));
            if let Some(rival) = rival {
                rival.fallback.get_or_insert(Box::new(found));
            }
        }
        (None, _) => findings.rejected.append(&mut recorded.rejected),
    }
}

/// The lengths of lap that the screen suggests and no strict period accounts for, or else those named.
fn worth_trying(
    detector: &Detector,
    found: &[Rises],
    is_edged: bool,
    findings: &Findings,
) -> Vec<f64> {
    let is_suggestive =
        is_edged || findings.rejected.iter().any(|other| other.p_value < SUGGESTIVE);
    let least = if is_suggestive { LEAST_PROMISE.1 } else { LEAST_PROMISE.0 };
    let is_open = |rises: &&Rises| {
        (detector.is_thorough || rises.promise() > least) && detector.may_have_lap(rises.lap)
    };
    let is_free = |rises: &&Rises| !findings.periods().any(|p| keeps_time(&rises.at, rises.lap, p));
    let open = found.iter().filter(is_open).take(MOST_TRIED);
    let mut laps: Vec<f64> = open.filter(is_free).map(|rises| rises.lap).collect();
    // A lap with two rises looks to the screen like two laps.
    laps.extend(laps.first().map(|lap| 2.0 * lap));
    laps
}

/// Whether laps of about this length start on the clock of a strict `period`, or of a part of it.
fn keeps_time(starts: &[f64], lap: f64, period: &Period) -> bool {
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

/// The share of the variance of `heights` that their `phases` explain.
fn explained(heights: &[f32], phases: &[f64], coverage: &Coverage, lap: f64) -> f64 {
    let fold = |parts: usize| {
        let known = coverage.runs.iter().cloned().flatten();
        Fold::new(parts, known.map(|i| (bin_of(phases[i], parts), heights[i].into())))
    };
    (1.0 - fold((lap as usize).min(MOST_PARTS)).left() / fold(1).left()).max(0.0)
}

/// What the series is like through a lap of this `length`, whose stages end at the phases `ends`.
fn mean_lap(values: &[f64], phases: &[f64], ends: &[f64], length: f64) -> Lap {
    let parts = (length as usize).min(MOST_PARTS);
    let places = phases.iter().map(|phase| ((phase * parts as f64) as usize).min(parts - 1));
    let shape = Fold::new(parts, places.zip(detrended(values, (SLOWEST_LINE * length) as usize)));
    let stage_of = |&phase: &f64| ends.partition_point(|&end| end < phase).min(ends.len() - 1);
    let fold = Fold::new(ends.len(), phases.iter().map(stage_of).zip(values.iter().copied()));
    let stage = |(stage, (end, start)): (usize, (&f64, &f64))| Stage {
        level: fold.mean(stage),
        share: end - start,
    };
    Lap {
        stages: ends.iter().zip([0.0].iter().chain(ends)).enumerate().map(stage).collect(),
        heights: (0..parts).map(|part| shape.mean(part)).collect(),
    }
}

/// Puts a ring in the place of its rivals. The strongest of them comes back if it has no ring of stages.
fn replace(
    findings: &mut Findings,
    mut ring: Significant,
    is_rival: impl Fn(&Period) -> bool,
    scale: f64,
) {
    let mut rivals: Vec<_> =
        findings.significant.extract_if(.., |found| is_rival(&found.period)).collect();
    findings.for_each_period(|period| period.strength *= scale);
    rivals.sort_by(|a, b| a.period.strength.total_cmp(&b.period.strength));
    let turned_down = |found: &Significant, reason: Rejection| Candidate {
        period: found.period.length,
        p_value: found.period.p_value,
        reason,
    };
    findings.rejected.extend(rivals.iter().map(|found| turned_down(found, Rejection::Harmonic)));
    let faint = findings
        .significant
        .extract_if(.., |found| is_faint(found.period.strength, ring.period.strength));
    findings.rejected.extend(faint.map(|found| turned_down(&found, Rejection::Faint)));
    ring.fallback = rivals.pop().map(Box::new);
    findings.significant.push(ring);
}
