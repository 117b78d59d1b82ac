//! Turns a finished search into findings: which cycles matter, and the series as seen at each.

use super::cycle::Cycle;
use super::false_alarm::Scope;
use super::search::SpectralSearch;
use super::search::multiples::LONGEST_MULTIPLE;
use super::wandering::energy;
use crate::detect::candidates::harmonics::{ROUNDING, is_calendar_unit, is_faint, whole_ratio};
use crate::detect::findings::{Findings, Significant};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Period, Rejection};
use crate::stats::tails::Z_95;

/// A cycle that explains less of the detrended variance is not reported beside a much stronger one.
const MINOR_SHARE: f32 = 0.02;

/// A rejected period has no fitted shape, so its states are read with this many harmonics.
const RUNNER_UP_HARMONICS: usize = 4;
/// "Much stronger" means that the lesser cycle has under this share of its variance.
const MINOR_RATIO: f32 = 0.25;
/// A pair of one-off events can pass for under this many cycles, so those need this larger share.
const DOUBTFUL: (f64, f32) = (4.5, 0.06);
/// Movement over fewer samples than this is noise and not trend, however fast the cycles.
const SHORTEST_TREND: f64 = 16.0;

pub(super) fn findings(mut search: SpectralSearch, missing: f64) -> Findings {
    let (coverage, view, scope) = (search.coverage, search.view, search.scope);
    let mut findings = Findings::new(coverage.count, missing, scope.span);
    let (kept, total) = take_cycles_that_matter(&mut search);
    findings.significant =
        kept.into_iter().filter_map(|cycle| significant(cycle, &search, total)).collect();
    if !scope.holds(scope.lowest) {
        let note = "the periods asked for are not between two samples and half the span";
        findings.notes.push(note.to_owned());
    }

    findings.rejected = std::mem::take(&mut search.rejected);
    findings.rejected.iter_mut().for_each(|candidate| candidate.period = tidy(candidate.period));
    if search.detector.explains {
        findings.spectrum = Some(search.original().spectrum());
        let in_range = |other: &&Candidate| Scope::whole(scope.span).holds(other.period.recip());
        let possible = findings.rejected.iter().filter(in_range);
        let best = possible.min_by(|a, b| a.p_value.total_cmp(&b.p_value));
        findings.runner_up = best.map(|&Candidate { period, .. }| {
            let (values, coverage, harmonics) =
                (view.values.clone(), coverage.clone(), RUNNER_UP_HARMONICS);
            (period, Observations::Even { values, coverage, period, harmonics, track: None })
        });
    }
    findings
}

/// The cycles to report, and the detrended variance that their strengths are shares of.
fn take_cycles_that_matter(search: &mut SpectralSearch) -> (Vec<Cycle>, f32) {
    let (scope, strongest) = (search.scope, search.strongest_variance());
    let is_named = !search.detector.periods.is_empty();
    let cycles = std::mem::take(&mut search.cycles);
    let stands_out = |cycle: &Cycle| is_named || !is_faint(cycle.variance(), strongest);
    let counted = || cycles.iter().filter(|cycle| cycle.is_within(scope) && stands_out(cycle));
    let total = counted().map(|cycle| cycle.frequency).reduce(f64::min).map_or(0.0, |slowest| {
        let noise = energy(&search.residual, search.coverage, (2.0 / slowest).max(SHORTEST_TREND));
        let is_faster = |cycle: &&Cycle| cycle.frequency >= slowest;
        noise / search.coverage.count as f32
            + cycles.iter().filter(is_faster).map(Cycle::variance).sum::<f32>()
    });
    let frequencies: Vec<f64> = cycles.iter().map(|cycle| cycle.frequency).collect();
    let mut kept = Vec::new();
    for cycle in cycles {
        let divides = |other: &f64| {
            *other > cycle.frequency
                && whole_ratio(*other, cycle.frequency, ROUNDING)
                    .is_some_and(|m| m <= LONGEST_MULTIPLE)
        };
        let is_doubtful =
            cycle.frequency * scope.span < DOUBTFUL.0 && !frequencies.iter().any(divides);
        let share = if is_doubtful { DOUBTFUL.1 } else { MINOR_SHARE };
        let is_expected =
            is_named || is_calendar_unit(cycle.frequency.recip(), &search.detector.calendar_units);
        let is_minor =
            !is_expected && cycle.variance() < (share * total).min(MINOR_RATIO * strongest);
        if !cycle.is_within(scope) {
            search.reject(cycle.frequency, cycle.p_value, Rejection::OutOfRange);
        } else if is_minor || !stands_out(&cycle) {
            search.reject(cycle.frequency, cycle.p_value, Rejection::Faint);
        } else {
            kept.push(cycle);
        }
    }
    (kept, total)
}

/// A cycle in the range asked for. The shorter one that it absorbed, if any, is its fallback.
fn significant(cycle: Cycle, search: &SpectralSearch, total_variance: f32) -> Option<Significant> {
    let period =
        cycle.is_within(search.scope).then(|| period_of(&cycle, search.scope, total_variance))?;
    let (harmonics, coverage) = (cycle.telling_harmonics(), search.coverage.clone());
    let Cycle { wave: mut values, frequency, track, part, .. } = cycle;
    values.iter_mut().zip(&search.residual).for_each(|(value, rest)| *value += rest);
    coverage.bridge(&mut values);
    let observations =
        Observations::Even { values, coverage, period: tidy(frequency.recip()), harmonics, track };
    let fallback = part.and_then(|part| significant(*part, search, total_variance)).map(Box::new);
    Some(Significant { fallback, ..Significant::new(period, observations) })
}

fn period_of(cycle: &Cycle, scope: Scope, total_variance: f32) -> Period {
    let (frequency, margin) =
        (cycle.frequency.max(scope.lowest).min(scope.highest), Z_95 * cycle.error);
    Period {
        length: tidy(frequency.recip()),
        low: tidy((cycle.estimate + margin).min(0.5).max(frequency).recip()),
        high: tidy((cycle.estimate - margin).clamp(frequency / 2.0, frequency).recip()),
        strength: f64::from(cycle.variance() / total_variance.max(f32::MIN_POSITIVE)).min(1.0),
        p_value: cycle.p_value,
        wanders: cycle.track.is_some(),
        jitter: f64::from(cycle.track.is_some()) * cycle.error * (scope.span / frequency).sqrt(),
    }
}

/// Undoes the rounding error of turning a whole period into a frequency and back.
fn tidy(period: f64) -> f64 {
    if (period - period.round()).abs() < ROUNDING * period { period.round() } else { period }
}
