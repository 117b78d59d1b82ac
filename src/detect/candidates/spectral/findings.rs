//! Turns a finished search into findings: which cycles matter, and the states of each.

use super::comb::alias;
use super::cycle::Cycle;
use super::false_alarm::Scope;
use super::noise::Periodogram;
use super::search::{FAINT_SHARE, SpectralSearch};
use super::wandering::energy;
use crate::detect::outcome::Findings;
use crate::detect::states::phase::{self, Subject};
use crate::detect::{Evidence, Period, Rejection};
use crate::stats::tails::Z_95;

/// A cycle that explains less of the detrended variance is not reported beside a much stronger one.
const MINOR_SHARE: f32 = 0.02;

pub(super) fn findings(mut search: SpectralSearch, missing: f64) -> Findings {
    let (coverage, view, scope) = (search.coverage, search.view, search.scope);
    let mut findings = Findings::new(coverage.count, missing, scope.span);
    let (kept, total) = take_cycles_that_matter(&mut search);
    for cycle in &kept {
        // A longer cycle whose states close no ring gives way to the shorter one that it absorbed.
        let parts = std::iter::successors(Some(cycle), |cycle| cycle.part.as_deref());
        for cycle in parts.filter(|cycle| cycle.is_within(scope)) {
            let evidence = count_states(cycle, &search);
            let has_ring = evidence.kappa > 0;
            findings.cycles.push((period_of(cycle, scope, total), evidence));
            if has_ring {
                break;
            }
        }
    }
    if findings.cycles.iter().any(|(_, evidence)| evidence.kappa > 0 && evidence.stride == 1) {
        findings.notes.push("few cycles".to_owned());
    }
    if !scope.holds(scope.lowest) {
        findings
            .notes
            .push("the periods asked for are not between two samples and half the span".to_owned());
    }

    findings.rejected = search.rejected;
    let is_listed = |length: f64| {
        findings.cycles.iter().any(|(period, _)| (length / period.length - 1.0).abs() < 0.01)
    };
    findings.rejected.retain(|candidate| !is_listed(candidate.period));
    findings.rejected.iter_mut().for_each(|candidate| candidate.period = tidy(candidate.period));
    findings.rejected.sort_by(|a, b| a.p_value.total_cmp(&b.p_value));
    if search.detector.explains {
        findings.spectrum = Some(Periodogram::new(&view.values, view.floor, coverage).spectrum());
        let mut periods = findings.rejected.iter().map(|candidate| candidate.period);
        let best = periods
            .find(|period| kept.is_empty() && Scope::whole(scope.span).holds(period.recip()));
        let subject =
            |period| Subject { values: &view.values, coverage, period, harmonics: 4, track: None };
        findings.runner_up = best.map(|period| phase::count(&subject(period), false));
    }
    findings
}

/// The cycles to report, and the detrended variance that their strengths are shares of.
fn take_cycles_that_matter(search: &mut SpectralSearch) -> (Vec<Cycle>, f32) {
    let (scope, strongest) = (search.scope, search.strongest_variance());
    let is_named = !search.detector.periods.is_empty();
    let cycles = std::mem::take(&mut search.cycles);
    let stands_out = |cycle: &Cycle| is_named || cycle.variance() >= FAINT_SHARE * strongest;
    let counted = || cycles.iter().filter(|cycle| cycle.is_within(scope) && stands_out(cycle));
    let total = counted().map(|cycle| cycle.frequency).reduce(f64::min).map_or(0.0, |slowest| {
        let noise = energy(&search.residual, search.coverage, (2.0 / slowest).max(16.0));
        let is_faster = |cycle: &&Cycle| cycle.frequency >= slowest;
        noise / search.coverage.count as f32
            + cycles.iter().filter(is_faster).map(Cycle::variance).sum::<f32>()
    });
    let frequencies: Vec<f64> = cycles.iter().map(|cycle| cycle.frequency).collect();
    let mut kept = Vec::new();
    for cycle in cycles {
        // A pair of one-off events can pass for a few cycles of a period that is no small multiple of another.
        let divides = |other: &f64| {
            (1.5..7.5).contains(&(other / cycle.frequency)) && alias(other / cycle.frequency) < 1e-6
        };
        let is_doubtful = cycle.frequency * scope.span < 4.5 && !frequencies.iter().any(divides);
        let share = if is_doubtful { 3.0 * MINOR_SHARE } else { MINOR_SHARE };
        let is_minor = !is_named && cycle.variance() < (share * total).min(0.25 * strongest);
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

fn count_states(cycle: &Cycle, search: &SpectralSearch) -> Evidence {
    let mut values: Vec<f32> =
        search.residual.iter().zip(&cycle.wave).map(|(rest, wave)| rest + wave).collect();
    search.coverage.bridge(&mut values);
    let subject = Subject {
        values: &values,
        coverage: search.coverage,
        period: tidy(cycle.frequency.recip()),
        harmonics: cycle.telling_harmonics(),
        track: cycle.track.as_deref(),
    };
    phase::count(&subject, true)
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
    }
}

/// Undoes the rounding error of turning a whole period into a frequency and back.
fn tidy(period: f64) -> f64 {
    if (period - period.round()).abs() < 1e-9 * period { period.round() } else { period }
}
