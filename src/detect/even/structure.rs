//! Tells from a comb's harmonics whether it is one period, a multiple of one, or several.

use super::comb::Tooth;
use super::odds::gamma_nats;

/// A longer period must hold this share of the variance to be more than a multiple.
const LEAST_SHARE: f32 = 0.03;
/// A divisor is a period of its own only if it goes in this many times, or is a calendar unit.
const LEAST_NESTING: usize = 5;
/// The fewest samples in a period that is reported beside a multiple of it.
const SHORTEST_DIVISOR: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Structure {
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
pub(super) fn classify(teeth: &[Tooth], period: f64, units: &[f64]) -> Structure {
    let Some(top) = teeth
        .iter()
        .max_by(|a, b| a.variance.total_cmp(&b.variance).then(a.score.total_cmp(&b.score)))
    else {
        return Structure::Whole;
    };
    let loudest = teeth.iter().max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or(top);
    let total: f32 = teeth.iter().map(|tooth| tooth.variance).sum();
    let divisors = || {
        (2..=top.harmonic.max(loudest.harmonic))
            .rev()
            .filter(|&m| top.harmonic.is_multiple_of(m) || loudest.harmonic.is_multiple_of(m))
    };
    let is_noise = |m: usize| {
        !is_significant(
            teeth.iter().filter(|tooth| !tooth.harmonic.is_multiple_of(m)),
            (m as f64).ln(),
        )
    };
    if let Some(m) = divisors().find(|&m| is_noise(m) || only_repeats(teeth, m, period, total)) {
        return Structure::Repeats(m);
    }

    let candidates =
        teeth.iter().rev().filter(|tooth| tooth.harmonic > 1 && tooth.variance > 0.02 * total);
    if let Some(m) = candidates
        .map(|tooth| tooth.harmonic)
        .filter(|&m| stands_apart(teeth, m, period, total, units))
        .min()
    {
        return Structure::Nested(m);
    }
    if is_mixture(teeth, total) { Structure::Mixed(top.harmonic) } else { Structure::Whole }
}

/// How a known cycle stands to one `m` times as long, whose own harmonics are significant. `teeth` holds both.
pub(super) fn relate(teeth: &[Tooth], m: usize, period: f64, units: &[f64]) -> Structure {
    let total: f32 = teeth.iter().map(|tooth| tooth.variance).sum();
    if is_mixture(teeth, total) {
        Structure::Mixed(m)
    } else if stands_apart(teeth, m, period, total, units) {
        Structure::Nested(m)
    } else if only_repeats(teeth, m, period, total) {
        Structure::Repeats(m)
    } else {
        Structure::Whole
    }
}

/// Whether the harmonics that `m` does not divide are a trifle, or aliases of the others.
fn only_repeats(teeth: &[Tooth], m: usize, period: f64, total: f32) -> bool {
    let others = || teeth.iter().filter(move |tooth| !tooth.harmonic.is_multiple_of(m));

    let rest: f32 = others().map(|tooth| tooth.variance).sum();
    let short = period / m as f64;
    let has_aliases = short > SHORTEST_DIVISOR + 1.0 && (short - short.round()).abs() > 0.02;
    let aliased = if has_aliases {
        edge_tail(teeth.iter().filter(|tooth| tooth.harmonic.is_multiple_of(m)), m, short)
    } else {
        0.0
    };
    rest < LEAST_SHARE * total + aliased.min(0.3 * total)
}

/// The most variance that the harmonics of a period of `short` samples could have above the
/// Nyquist frequency, given the highest ones below it: those of an edge fall off as 1/k².
fn edge_tail<'a>(teeth: impl Iterator<Item = &'a Tooth>, m: usize, short: f64) -> f32 {
    let rank = |tooth: &Tooth| (tooth.harmonic / m) as f32;
    let high = teeth.filter(|tooth| f64::from(rank(tooth)) > short / 5.0);
    let envelope = high.map(|tooth| tooth.variance * rank(tooth).powi(2)).fold(0.0, f32::max);
    1.5 * envelope / ((short / 2.0).floor() as f32 + 0.5)
}

/// Whether some leading run of `teeth` is more than noise, after a `charge` in nats for picking them.
fn is_significant<'a>(teeth: impl Iterator<Item = &'a Tooth>, charge: f64) -> bool {
    let (mut shape, mut score) = (0.0, 0.0);
    teeth.filter(|tooth| tooth.shape > 0.0).any(|tooth| {
        shape += f64::from(tooth.shape);
        score += f64::from(tooth.score);
        gamma_nats(shape, score) > 3.5 + charge + shape.max(1.0).ln()
    })
}

/// Whether the `m`-th harmonic and its own harmonics are a period in their own right.
fn stands_apart(teeth: &[Tooth], m: usize, period: f64, total: f32, units: &[f64]) -> bool {
    let is_unit = units.iter().any(|unit| (period / m as f64 / unit - 1.0).abs() < 0.02);
    if !is_unit && (m < LEAST_NESTING || period / (m as f64) < SHORTEST_DIVISOR) {
        return false;
    }
    let family = || teeth.iter().filter(|tooth| tooth.harmonic.is_multiple_of(m));
    let Some(own) = family().next().filter(|own| own.harmonic == m && own.score > 8.0) else {
        return false;
    };
    let neighbours = teeth.iter().filter(|tooth| {
        tooth.harmonic != m && tooth.harmonic.abs_diff(m) <= (m / 8).max(2).min(m - 1)
    });
    let rival = neighbours.map(|tooth| tooth.variance).fold(0.0, f32::max);
    let share = family().map(|tooth| tooth.variance).sum::<f32>() / total;
    own.variance > rival * if is_unit || share > 0.3 { 2.5 } else { 20.0 }
}

/// Whether the comb lacks its fundamental and is too empty to be one shape.
fn is_mixture(teeth: &[Tooth], total: f32) -> bool {
    let mut strong: Vec<&Tooth> =
        teeth.iter().filter(|tooth| tooth.score > 4.0 && tooth.variance > 0.02 * total).collect();
    strong.sort_by_key(|tooth| tooth.harmonic);
    let mut roots: Vec<&Tooth> = Vec::new();
    for tooth in strong {
        if !roots.iter().any(|root| tooth.harmonic.is_multiple_of(root.harmonic)) {
            roots.push(tooth);
        }
    }
    let Some(last) = roots.last().filter(|_| roots.len() > 1) else {
        return false;
    };
    let is_clear =
        roots.len() == 2 && roots.iter().all(|root| root.score > 60.0) && last.harmonic > 3;
    is_clear || last.harmonic > 3 * roots.len()
}
