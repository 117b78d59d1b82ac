//! Cycles with no steady clock: a ring, which may take the place of the spectrum's lines.

mod shares;
mod trying;

use super::estimate::record;
use super::harmonics::is_faint;
use crate::detect::findings::Significant;
use crate::detect::map::{Lap, Stage};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Detector, Findings, Period, Rejection};
use crate::ring::{FEWEST_LAPS, Ring, Scale, Totals, jitter, screen};
use crate::series::Coverage;
use crate::stats::{Fold, detrended};
use shares::Shares;
use trying::{keeps_time, worth_trying};

/// The ring's share of alpha, in a series that is long enough for one.
pub(super) const SHARE: f64 = 0.45;

/// A ring that gains less log-likelihood than this could not be significant.
const LEAST_GAIN: f64 = 20.0;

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
    drop(rises);
    let totals = Totals::new(values);
    let scales = Scale::around(&totals, &laps);
    let Some(ring) = Ring::best(&scales, 0.0..=f64::INFINITY, LEAST_GAIN) else { return };
    let (length, error) = ring.usual_lap();
    let starts: Vec<f64> =
        ring.laps.starts.iter().map(|start| (start * ring.width()) as f64).collect();
    if findings.periods().any(|period| keeps_time(&starts, length, period)) {
        return;
    }
    let others = findings.periods().filter(|period| !is_rival(period, length));
    let slowest = others.map(|period| period.length).fold(length, f64::max);
    let phases = ring.phases(values.len());
    let shares = Shares::new(&bridged, coverage, &phases, (length, slowest), findings);
    let strongest = findings.periods().map(|period| period.strength).fold(0.0, f64::max);
    if is_faint(shares.own, strongest * shares.of_lines) {
        return;
    }
    // A ring that is no better than a line still stands in for it, should the line's states not close.
    let own_chance =
        if is_better(findings, length, &shares) { ring.p_value() / SHARE } else { 1.0 };
    let vouching = findings.periods().filter(|period| is_near(period, length));
    let period = Period {
        length,
        low: length - error,
        high: length + error,
        strength: shares.own / shares.all,
        p_value: vouching.map(|period| period.p_value).fold(own_chance, f64::min).min(1.0),
        wanders: true,
        jitter: jitter(&ring.laps.lengths()),
    };
    let passed = if period.p_value <= detector.alpha { ring.stages() } else { Vec::new() };
    let observations = Observations::Stages { passed, lap: mean_lap(values, &phases, &ring) };
    let mut recorded = Findings::default();
    record(detector, &mut recorded, period, observations);
    match recorded.significant.pop() {
        Some(found) if own_chance <= detector.alpha => {
            replace(findings, found, shares.of_lines / shares.all);
        }
        Some(found) => stand_by(findings, found),
        None => turn_down(findings, recorded.rejected),
    }
}

/// Whether a line may be the smear of laps of this `length`.
fn is_rival(line: &Period, length: f64) -> bool {
    (length / HIGHEST_LINE..SLOWEST_LINE * length).contains(&line.length)
}

fn is_near(line: &Period, length: f64) -> bool {
    (line.length / length - 1.0).abs() < SMEAR
}

/// Whether a ring with laps of this `length` explains the series better than its rivals do.
fn is_better(findings: &Findings, length: f64, shares: &Shares) -> bool {
    let rivals = || findings.periods().filter(|period| is_rival(period, length));
    let lead = shares.lead_over(rivals().map(|period| period.strength).sum());
    match rivals().max_by(|a, b| a.strength.total_cmp(&b.strength)) {
        None => true,
        // Beats that are tracked bend to the noise as well, and are often half laps.
        Some(rival) if rival.wanders && !is_near(rival, length) => lead > -LEAST_LEAD,
        Some(_) => lead > LEAST_LEAD,
    }
}

/// What the series is like through a lap of the `ring`, which gives it these `phases`.
fn mean_lap(values: &[f64], phases: &[f64], ring: &Ring<'_>) -> Lap {
    let (length, ends) = (ring.usual_lap().0, ring.stage_ends());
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
        stages: ends.iter().zip([0.0].iter().chain(&ends)).enumerate().map(stage).collect(),
        heights: (0..parts).map(|part| shape.mean(part)).collect(),
        cuts: ring.cuts(),
    }
}

/// Makes a ring the fallback of the line that vouches for it.
fn stand_by(findings: &mut Findings, ring: Significant) {
    let length = ring.period.length;
    if let Some(line) = findings.significant.iter_mut().find(|line| is_near(&line.period, length)) {
        line.fallback.get_or_insert(Box::new(ring));
    }
}

/// A ring that noise explains is listed only where it is the best that the series has.
fn turn_down(findings: &mut Findings, mut rings: Vec<Candidate>) {
    let is_best =
        |ring: &Candidate| findings.rejected.iter().all(|other| ring.p_value < other.p_value);
    rings.retain(|ring| ring.reason != Rejection::NotSignificant || is_best(ring));
    findings.rejected.append(&mut rings);
}

/// Puts a ring in the place of its rivals. The strongest of them comes back if it has no ring of stages.
/// The other lines' strengths are multiplied by `scale`.
fn replace(findings: &mut Findings, mut ring: Significant, scale: f64) {
    let length = ring.period.length;
    let mut rivals: Vec<_> =
        findings.significant.extract_if(.., |found| is_rival(&found.period, length)).collect();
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
