//! Tells from a comb's harmonics whether it is one period, a multiple of one, or several.

use super::Harmonic;
use crate::detect::candidates::harmonics::{LEAST_OWN_SHARE, is_calendar_unit, may_nest};
use crate::stats::tails::gamma_surprisal;

/// The fewest samples in a period that is reported beside a multiple of it.
const SHORTEST_DIVISOR: f64 = 4.0;
/// A harmonic with less of the variance has no say in the structure.
const NOTABLE_SHARE: f32 = 0.02;
/// Nor has one with a lower score, which noise gives once in 50.
pub(crate) const NOTABLE_SCORE: f32 = 4.0;
/// Two lines with this score, and nothing between them, are no accident of one shape.
const CLEAR_SCORE: f32 = 60.0;
/// Harmonics are more than noise at this surprisal, about p = 0.03.
const LEAST_SURPRISAL: f64 = 3.5;
/// A period this near a whole number of samples has its aliases on its own harmonics.
const WHOLE_TOLERANCE: f64 = 0.02;
/// Room for an edge's harmonics to vary about their 1/k² envelope.
const EDGE_MARGIN: f32 = 1.5;
/// The most of the variance that is put down to aliases; a sawtooth's overtones hold 0.39.
const MOST_ALIASED_SHARE: f32 = 0.3;
/// A divisor with this share of the variance is expected, as a calendar unit is.
const LARGE_SHARE: f32 = 0.3;
/// How many times its neighbours' variance a divisor needs, if it is expected and if not.
const LEAD: (f32, f32) = (2.5, 20.0);

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Structure {
    /// One period.
    Whole,
    /// Nothing but this many repeats of a shorter period.
    Repeats(usize),
    /// A period that also holds this many repeats of one that counts on its own, as a week holds days.
    Nested(usize),
    /// Unrelated periods that happen to share a multiple. This harmonic is the strongest of them.
    Mixed(usize),
}

impl Structure {
    /// The harmonic that should be looked at in the comb's place, if any.
    pub fn divisor(self) -> Option<usize> {
        match self {
            Self::Whole => None,
            Self::Repeats(m) | Self::Nested(m) | Self::Mixed(m) => Some(m),
        }
    }
}

/// Classifies the harmonics of `period`, given in order. `units` are the calendar's periods.
pub(crate) fn classify(harmonics: &[Harmonic], period: f64, units: &[f64]) -> Structure {
    let Some(top) = harmonics
        .iter()
        .max_by(|a, b| a.variance.total_cmp(&b.variance).then(a.score.total_cmp(&b.score)))
    else {
        return Structure::Whole;
    };
    let loudest = harmonics.iter().max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or(top);
    let total: f32 = harmonics.iter().map(|h| h.variance).sum();
    let divisors = || {
        (2..=top.number.max(loudest.number))
            .rev()
            .filter(|&m| top.number.is_multiple_of(m) || loudest.number.is_multiple_of(m))
    };
    let is_noise = |m: usize| {
        !is_significant(harmonics.iter().filter(|h| !h.number.is_multiple_of(m)), (m as f64).ln())
    };
    if let Some(m) = divisors().find(|&m| is_noise(m) || only_repeats(harmonics, m, period, total))
    {
        return Structure::Repeats(m);
    }

    let candidates =
        harmonics.iter().filter(|h| h.number > 1 && h.variance > NOTABLE_SHARE * total);
    if let Some(m) =
        candidates.map(|h| h.number).find(|&m| stands_apart(harmonics, m, period, total, units))
    {
        return Structure::Nested(m);
    }
    if is_mixture(harmonics, total) { Structure::Mixed(top.number) } else { Structure::Whole }
}

/// Whether a named `period` is only a multiple of a shorter one. The user expects it, so it is not
/// if its own harmonics hold a good share of the variance, however unsure they are.
pub(crate) fn is_multiple(harmonics: &[Harmonic], period: f64) -> bool {
    let Structure::Repeats(m) = classify(harmonics, period, &[]) else { return false };
    let total: f32 = harmonics.iter().map(|h| h.variance).sum();
    let own = harmonics.iter().filter(|h| !h.number.is_multiple_of(m)).map(|h| h.variance);
    own.sum::<f32>() < LARGE_SHARE * total || only_repeats(harmonics, m, period, total)
}

/// How a known cycle stands to one `m` times as long, whose own harmonics are significant. `harmonics` holds both.
pub(crate) fn relate(harmonics: &[Harmonic], m: usize, period: f64, units: &[f64]) -> Structure {
    let total: f32 = harmonics.iter().map(|h| h.variance).sum();
    if is_mixture(harmonics, total) {
        Structure::Mixed(m)
    } else if stands_apart(harmonics, m, period, total, units) {
        Structure::Nested(m)
    } else if only_repeats(harmonics, m, period, total) {
        Structure::Repeats(m)
    } else {
        Structure::Whole
    }
}

/// Whether the harmonics that `m` does not divide are a trifle, or aliases of the others.
fn only_repeats(harmonics: &[Harmonic], m: usize, period: f64, total: f32) -> bool {
    let rest: f32 =
        harmonics.iter().filter(|h| !h.number.is_multiple_of(m)).map(|h| h.variance).sum();
    let short = period / m as f64;
    let has_aliases =
        short > SHORTEST_DIVISOR + 1.0 && (short - short.round()).abs() > WHOLE_TOLERANCE;
    let aliased = if has_aliases {
        edge_tail(harmonics.iter().filter(|h| h.number.is_multiple_of(m)), m, short)
    } else {
        0.0
    };
    rest < LEAST_OWN_SHARE as f32 * total + aliased.min(MOST_ALIASED_SHARE * total)
}

/// The most variance that the harmonics of a period of `short` samples could have above the
/// Nyquist frequency, given the highest ones below it: those of an edge fall off as 1/k².
fn edge_tail<'a>(harmonics: impl Iterator<Item = &'a Harmonic>, m: usize, short: f64) -> f32 {
    /// The envelope is read off the harmonics above this frequency, where a smooth shape has none.
    const HIGH: f64 = 0.2;
    let rank = |h: &Harmonic| (h.number / m) as f32;
    let high = harmonics.filter(|h| f64::from(rank(h)) > HIGH * short);
    let envelope = high.map(|h| h.variance * rank(h).powi(2)).fold(0.0, f32::max);
    EDGE_MARGIN * envelope / ((short / 2.0).floor() as f32 + 0.5)
}

/// Whether some leading run of `harmonics` is more than noise, allowing for `ln_trials`.
fn is_significant<'a>(harmonics: impl Iterator<Item = &'a Harmonic>, ln_trials: f64) -> bool {
    let (mut shape, mut score) = (0.0, 0.0);
    harmonics.filter(|h| h.half_dof > 0.0).any(|h| {
        shape += f64::from(h.half_dof);
        score += f64::from(h.score);
        gamma_surprisal(shape, score) > LEAST_SURPRISAL + ln_trials + shape.max(1.0).ln()
    })
}

/// Whether the `m`-th harmonic and its own harmonics are a period in their own right.
fn stands_apart(harmonics: &[Harmonic], m: usize, period: f64, total: f32, units: &[f64]) -> bool {
    let (divisor, is_unit) = (period / m as f64, is_calendar_unit(period / m as f64, units));
    if !may_nest(divisor, m, units) || !is_unit && divisor < SHORTEST_DIVISOR {
        return false;
    }
    let family = || harmonics.iter().filter(|h| h.number.is_multiple_of(m));
    let Some(own) = family().next().filter(|own| own.number == m) else {
        return false;
    };
    let neighbours = harmonics
        .iter()
        .filter(|h| h.number != m && h.number.abs_diff(m) <= (m / 8).max(2).min(m - 1));
    let rival = neighbours.map(|h| h.variance).fold(0.0, f32::max);
    let share = family().map(|h| h.variance).sum::<f32>() / total;
    own.variance > rival * if is_unit || share > LARGE_SHARE { LEAD.0 } else { LEAD.1 }
}

/// Whether the comb lacks its fundamental and is too empty to be one shape.
fn is_mixture(harmonics: &[Harmonic], total: f32) -> bool {
    let strong =
        harmonics.iter().filter(|h| h.score > NOTABLE_SCORE && h.variance > NOTABLE_SHARE * total);

    let mut roots: Vec<&Harmonic> = Vec::new();
    for h in strong {
        if !roots.iter().any(|root| h.number.is_multiple_of(root.number)) {
            roots.push(h);
        }
    }
    let Some(last) = roots.last().filter(|_| roots.len() > 1) else {
        return false;
    };
    let is_clear =
        roots.len() == 2 && roots.iter().all(|root| root.score > CLEAR_SCORE) && last.number > 3;
    is_clear || last.number > 3 * roots.len()
}
