//! Phase states for evenly spaced values.
//!
//! The steps, each in its own file: make the [`view`]s, [`survey`] the spectrum against the [`drift`]
//! model, [`propose`] periods, fit each as a [`comb`] and test its [`significance`], allow the beats
//! to [`wander`], and read the [`states`] whose map decides.

mod beats;
mod cells;
mod comb;
mod coverage;
mod drift;
mod fft;
mod fold;
mod harmonic_sum;
mod lags;
mod mixing;
mod odds;
mod propose;
mod pulses;
mod search;
mod significance;
mod states;
mod steady;
mod structure;
mod survey;
#[cfg(test)]
mod testing;
mod vector;
mod view;
mod wander;
mod whiten;

use coverage::Coverage;
use search::{Cycle, FAINT_SHARE, Search};
use states::Subject;
use view::View;

use super::outcome::Findings;
use super::{Detection, Detector, Evidence, Period, Rejection, Spectrum, recurrence};

/// A cycle that explains less of the detrended variance is not reported beside a much stronger one.
const MINOR_SHARE: f32 = 0.02;

pub(super) fn judge(detector: &Detector, values: &[f64]) -> Detection {
    let first = values.iter().position(|value| value.is_finite()).unwrap_or(0);
    let end = values.iter().rposition(|value| value.is_finite()).map_or(0, |last| last + 1);
    let observed = &values[first..end];
    let coverage = Coverage::of(observed);
    let missing = 1.0 - coverage.count as f64 / values.len().max(1) as f64;
    let is_constant = observed.iter().all(|value| !value.is_finite() || *value == observed[0]);
    if let Some(detection) = Findings::screen(coverage.count, missing, is_constant) {
        return detection;
    }
    let by_phase = || phase_findings(detector, observed, &coverage, missing).decide();
    let Some(by_value) = recurrence::find(detector, values).map(Findings::decide) else {
        return by_phase();
    };
    let parts = by_value
        .period()
        .filter(|&whole| whole > 8.0)
        .and_then(|whole| Some(by_phase()).filter(|parts| makes_up(parts, whole)));
    parts.unwrap_or(by_value)
}

/// Whether an exact recurrence is only the common multiple of the periods in `parts`: a sampled
/// wave of period 7.5 recurs every 15 samples, and waves of 13 and 31 every 403.
fn makes_up(parts: &Detection, whole: f64) -> bool {
    let repeats = |period: &Period| whole / period.length;
    let fits = |period: &Period| {
        (repeats(period) - repeats(period).round()).abs() < 0.02 * repeats(period).min(5.0)
    };
    let is_fraction = |period: &Period| {
        repeats(period) > 1.5 && !(whole as usize).is_multiple_of(repeats(period).round() as usize)
    };
    match parts.periods.as_slice() {
        [] => false,
        [only] => fits(only) && is_fraction(only) && only.length > 2.0 && parts.strength > 0.7,
        several => several.iter().all(fits) && parts.strength > 0.95,
    }
}

fn phase_findings(
    detector: &Detector,
    values: &[f64],
    coverage: &Coverage,
    missing: f64,
) -> Findings {
    let views = view::views(values, coverage);
    let (view, spectrum, mut search) = search_best_view(detector, coverage, &views);
    let mut findings = Findings::new(coverage.count, missing, coverage.len as f64);
    findings.spectrum = spectrum;

    let (scope, cycles) = (search.scope, std::mem::take(&mut search.cycles));
    let strongest = cycles
        .iter()
        .filter(|cycle| scope.holds(cycle.frequency))
        .map(Cycle::variance)
        .fold(0.0, f32::max);
    let mut kept = Vec::new();
    for cycle in cycles {
        if !scope.holds(cycle.frequency) {
            search.reject(cycle.frequency, cycle.p_value, Rejection::OutOfRange);
        } else if cycle.variance() < FAINT_SHARE * strongest && detector.periods.is_empty() {
            search.reject(cycle.frequency, cycle.p_value, Rejection::Faint);
        } else {
            kept.push(cycle);
        }
    }
    if let Some(slowest) = kept.iter().map(|cycle| cycle.frequency).reduce(f64::min) {
        let noise = wander::energy(&search.residual, coverage, (2.0 / slowest).max(16.0))
            / coverage.count as f32;
        let total = noise + kept.iter().map(Cycle::variance).sum::<f32>();
        for cycle in &kept {
            if cycle.variance() < MINOR_SHARE * total
                && cycle.variance() < 0.25 * strongest
                && detector.periods.is_empty()
            {
                search.reject(cycle.frequency, cycle.p_value, Rejection::Faint);
                continue;
            }
            // A longer cycle whose states close no ring gives way to the shorter one that it absorbed.
            for cycle in std::iter::successors(Some(cycle), |cycle| cycle.part.as_deref()) {
                let evidence = count_states(cycle, &search.residual, coverage);
                let has_ring = evidence.kappa > 0;
                findings.cycles.push((period_of(cycle, total), evidence));
                if has_ring {
                    break;
                }
            }
        }
        if coverage.len as f64 * slowest < states::FEW_CYCLES {
            findings.notes.push("few cycles".to_owned());
        }
    }
    if findings.cycles.iter().all(|(_, evidence)| evidence.kappa == 0) {
        findings.drifts = views.iter().any(View::drifts);
    }
    search.rejected.retain(|candidate| {
        findings
            .cycles
            .iter()
            .all(|(period, _)| (candidate.period / period.length - 1.0).abs() > 0.01)
    });
    search.rejected.sort_by(|a, b| a.p_value.total_cmp(&b.p_value));
    let runner_up = search
        .rejected
        .iter()
        .find(|candidate| (2.0..=coverage.len as f64 / 2.0).contains(&candidate.period));
    if let Some(best) = runner_up.filter(|_| kept.is_empty() && detector.explains) {
        let subject = Subject {
            values: &view.values,
            coverage,
            period: best.period,
            harmonics: 4,
            track: None,
        };
        findings.runner_up = Some(states::count(&subject, false));
    }
    findings.rejected = search.rejected;
    findings
}

/// Searches whichever view gives the stronger first cycle.
fn search_best_view<'a>(
    detector: &'a Detector,
    coverage: &'a Coverage,
    views: &'a [View],
) -> (&'a View, Option<Spectrum>, Search<'a>) {
    let begin = |view: &View, values: Vec<f32>| {
        Search::new(detector, coverage, values, view.floor, views.len())
    };
    let mut opened: Vec<_> = views
        .iter()
        .map(|view| {
            let mut search = begin(view, view.values.clone());
            let spectrum = detector.explains.then(|| search.survey.spectrum());
            let first = if detector.periods.is_empty() { search.next_cycle() } else { None };
            if !detector.periods.is_empty() {
                search.test_listed();
            }
            (view, spectrum, search, first)
        })
        .collect();
    let merit = |index: usize| {
        let (_, _, search, first) = &opened[index];
        let listed = search
            .cycles
            .iter()
            .map(|cycle| -cycle.p_value.max(f64::MIN_POSITIVE).ln())
            .sum::<f64>();
        first.as_ref().map_or(listed, |first| first.nats)
    };
    let last = opened.len() - 1;
    // Steadying shrinks a train of spikes, and may leave a lesser cycle in front of it.
    let is_overshadowed = match (&opened[0].3, &opened[last].3) {
        (Some(plain), Some(steadied)) => plain.nats > 12.0 && plain.outweighs(steadied),
        _ => false,
    };
    let chosen = if is_overshadowed || merit(0) > 1.25 * merit(last) { 0 } else { last };
    let (view, spectrum, mut search, first) = opened.swap_remove(chosen);
    if !detector.periods.is_empty() {
        return (view, spectrum, search);
    }
    if let Some(first) = first {
        search.accept(first);
        search.exhaust();
    }
    if let Some(cycle) = wander::wandering_cycle(
        &view.values,
        view.floor,
        coverage,
        &search,
        views.len() > 1,
        detector.alpha,
    ) {
        search = begin(view, view.values.clone());
        search.subtract(cycle);
        search.exhaust();
    }
    (view, spectrum, search)
}

/// The harmonic below which most of the evidence for a cycle lies.
fn telling_harmonics(cycle: &Cycle) -> usize {
    let mut remaining = 0.9 * cycle.teeth.iter().map(|tooth| tooth.score).sum::<f32>();
    let reaches = |tooth: &&comb::Tooth| {
        remaining -= tooth.score;
        remaining <= 0.0
    };
    cycle.teeth.iter().find(reaches).map_or(1, |tooth| tooth.harmonic)
}

fn period_of(cycle: &Cycle, total_variance: f32) -> Period {
    let margin = 1.96 * cycle.error;
    Period {
        length: tidy(cycle.frequency.recip()),
        low: tidy((cycle.estimate + margin).max(cycle.frequency).recip()),
        high: tidy(
            (cycle.estimate - margin).max(cycle.frequency / 2.0).min(cycle.frequency).recip(),
        ),
        strength: f64::from(cycle.variance() / total_variance.max(f32::MIN_POSITIVE)),
        p_value: cycle.p_value,
        wanders: cycle.track.is_some(),
    }
}

/// Undoes the rounding error of turning a whole period into a frequency and back.
fn tidy(period: f64) -> f64 {
    if (period - period.round()).abs() < 1e-9 * period { period.round() } else { period }
}

fn count_states(cycle: &Cycle, residual: &[f32], coverage: &Coverage) -> Evidence {
    let mut values: Vec<f32> =
        residual.iter().zip(&cycle.wave).map(|(rest, wave)| rest + wave).collect();
    coverage.bridge(&mut values);
    let (period, harmonics) = (tidy(cycle.frequency.recip()), telling_harmonics(cycle));
    states::count(
        &Subject { values: &values, coverage, period, harmonics, track: cycle.track.as_deref() },
        true,
    )
}
