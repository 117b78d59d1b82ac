//! How large a deviation is usual, at each phase.

use serde::{Deserialize, Serialize};

use super::transform::{Transform, is_plausible};
use crate::stats::quantile;

/// A spread is judged from at least this many deviations.
const FEWEST_IN_GROUP: usize = 14;

/// The noise is judged in at most this many parts of a cycle.
const MOST_GROUPS: usize = 400;

/// The noise is judged at up to this many levels of the trend, each from this many deviations.
const MOST_LEVELS: usize = 10;
const FEWEST_AT_LEVEL: usize = 60;

/// The variance of the logarithm of [`robust_scale`], times the number of values.
const SCALE_VARIANCE: f64 = 0.7;

/// No phase is taken to be quieter than this share of the whole.
const QUIETEST: f64 = 0.1;

/// A count is never expected to be rarer than this.
const LEAST_RATE: f64 = 0.05;

/// What a deviation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Measure {
    /// The difference on the model's scale.
    Difference,
    /// Poisson's deviance residual, for small counts, whose noise is far from symmetric.
    Deviance,
}

impl Measure {
    /// How far `x` lies from `expected`, both on the model's scale.
    pub(super) fn deviation(self, x: f64, expected: f64, transform: Transform) -> f64 {
        if self == Self::Difference || x.is_nan() {
            return x - expected;
        }
        let (count, rate) =
            (transform.undo(x).max(1e-12), transform.undo(expected).max(LEAST_RATE));
        (2.0 * (count * (count / rate).ln() - (count - rate)))
            .max(0.0)
            .sqrt()
            .copysign(x - expected)
    }
}

/// The usual size of a deviation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Noise {
    pub measure: Measure,
    pub scale: f64,
    /// The least that the spread may be at any phase.
    pub floor: f64,
    /// For each cycle, factors on `scale` in equal parts of it; empty where it makes no difference.
    pub by_phase: Vec<Vec<f64>>,
    /// Levels of the trend, ascending, each with a further factor; empty if the level makes no
    /// difference.
    pub by_level: Vec<(f64, f64)>,
}

/// Where the observations lie in one cycle.
pub(super) struct Phases<'a> {
    pub phases: &'a [f64],
    /// How many knots the cycle's shape has.
    pub knots: usize,
}

impl Noise {
    /// Fits the finite `deviations`. `levels` has the trend at each, or is empty.
    pub(super) fn fit(
        measure: Measure,
        floor: f64,
        deviations: &[f64],
        cycles: &[Phases<'_>],
        levels: &[f64],
    ) -> Self {
        let mut sizes: Vec<f64> = deviations.iter().map(|deviation| deviation.abs()).collect();
        let mut known: Vec<f64> = sizes.iter().copied().filter(|size| size.is_finite()).collect();
        let count = known.len();
        let mut scale = robust_scale(&mut known);
        let mut by_phase = vec![Vec::new(); cycles.len()];
        let mut order: Vec<usize> = (0..cycles.len()).collect();
        order.sort_by_key(|&cycle| cycles[cycle].knots);
        for cycle in order {
            let Phases { phases, knots } = cycles[cycle];
            let groups = group_count(knots, count);
            let Some((overall, factors)) = profile(&sizes, phases, groups, floor) else { continue };
            for (size, &phase) in sizes.iter_mut().zip(phases) {
                *size /= factors[group_of(phase, groups)];
            }
            (scale, by_phase[cycle]) = (overall, factors);
        }
        let (ranks, middles) = ranked(levels, (count / FEWEST_AT_LEVEL).min(MOST_LEVELS));
        let mut by_level = Vec::new();
        if let Some((overall, factors)) = profile(&sizes, &ranks, middles.len(), floor) {
            (scale, by_level) = (overall, middles.into_iter().zip(factors).collect());
            for (size, &level) in sizes.iter_mut().zip(levels) {
                *size /= interpolated(&by_level, level);
            }
        }
        // However the noise is shaped, one row in eight cannot be unusual.
        sizes.retain(|size| size.is_finite());
        scale = scale.max(quantile(&mut sizes, 0.875) / 2.5);
        let scale = (scale * allowance(SCALE_VARIANCE / count.max(1) as f64)).max(floor);
        Self { measure, scale, floor, by_phase, by_level }
    }

    /// The usual size of a deviation at a level, and at these phases of the cycles.
    pub(super) fn spread(&self, level: f64, phases: impl Iterator<Item = f64>) -> f64 {
        let tables = self.by_phase.iter().zip(phases).filter(|(table, _)| !table.is_empty());
        let factor: f64 =
            tables.map(|(table, phase)| table[group_of(phase, table.len())]).product();
        (self.scale * factor.max(QUIETEST) * interpolated(&self.by_level, level)).max(self.floor)
    }

    /// The least spread at any phase, as a difference on the model's scale near enough.
    pub(super) fn quietest(&self) -> f64 {
        /// Counts scatter by this share of their range at least.
        const OF_COUNTS: f64 = 0.01;
        let least = |factors: &Vec<f64>| factors.iter().copied().fold(1.0, f64::min);
        let factor = self.by_phase.iter().map(least).product::<f64>().max(QUIETEST);
        match self.measure {
            Measure::Difference => (self.scale * factor).max(self.floor),
            Measure::Deviance => OF_COUNTS,
        }
    }

    /// The same with short factors, which take less room in a file.
    pub(super) fn rounded(mut self) -> Self {
        self.by_phase
            .iter_mut()
            .flatten()
            .for_each(|factor| *factor = (*factor * 100.0).ceil() / 100.0);
        self
    }

    /// The variance of an observation with this spread, relative to the usual one.
    pub(super) fn relative_variance(&self, spread: f64) -> f64 {
        (spread / self.scale).powi(2)
    }

    /// The usual difference from a level, on the model's scale.
    pub(super) fn in_differences(&self, level: f64, transform: Transform) -> f64 {
        match self.measure {
            Measure::Difference => self.scale * interpolated(&self.by_level, level),
            Measure::Deviance => {
                let rate = transform.undo(level).max(1.0);
                transform.apply(rate + self.scale * rate.sqrt()) - transform.apply(rate)
            }
        }
    }

    pub(super) fn is_sound(&self, cycles: usize) -> bool {
        let factors = self.by_phase.iter().flatten().chain(self.by_level.iter().map(|at| &at.1));
        let mut sizes = factors.chain([&self.scale, &self.floor]);
        self.by_phase.len() == cycles && sizes.all(|&size| size > 0.0 && is_plausible(size))
    }
}

/// The weight of an observation with this score: full up to 3, and none from 5.
pub(super) fn trust(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { ((5.0 - score.abs()) / 2.0).clamp(0.0, 1.0) }
}

/// The negative log-likelihood of a score: Gaussian near 0, with heavy tails.
pub(super) fn loss(score: f64) -> f64 {
    let square = score * score;
    if square <= 9.0 { square / 2.0 } else { 4.5 + 3.0 * (square / 9.0).ln() }
}

/// The standard deviation behind absolute deviations, of which some are outliers. Reorders them.
pub(super) fn robust_scale(sizes: &mut [f64]) -> f64 {
    // The divisors are these quantiles of the absolute value of a standard normal.
    let rough = (quantile(sizes, 0.5) / 0.6745).max(quantile(sizes, 0.7) / 1.036);
    let usual = sizes.iter().filter(|&&size| size <= 4.0 * rough);
    let (squares, count) = usual.fold((0.0, 0.0), |sum, size| (sum.0 + size * size, sum.1 + 1.0));
    (squares / f64::max(count, 1.0)).sqrt()
}

/// Widens a scale whose logarithm has this variance, as Student's t widens the normal far out.
fn allowance(variance: f64) -> f64 {
    1.0 + 5.0 * variance
}

/// Each level's rank from 0 up to 1, and the middle level of each of `groups` equal groups. A level
/// that hardly moves gets none, since its ranks would only stand for time.
fn ranked(levels: &[f64], groups: usize) -> (Vec<f64>, Vec<f64>) {
    const LEAST_RANGE: f64 = 0.3;
    let n = levels.len();
    let mut sorted = levels.to_vec();
    if groups < 2 || n == 0 || quantile(&mut sorted, 0.9) - quantile(&mut sorted, 0.1) < LEAST_RANGE
    {
        return (Vec::new(), Vec::new());
    }
    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by(|&a, &b| levels[a].total_cmp(&levels[b]));
    let mut ranks = vec![0.0; n];
    order.iter().enumerate().for_each(|(rank, &i)| ranks[i] = rank as f64 / n as f64);
    (ranks, (0..groups).map(|group| levels[order[(2 * group + 1) * n / (2 * groups)]]).collect())
}

/// The factor at a level, on straight lines between those of a table; 1 if it is empty.
fn interpolated(table: &[(f64, f64)], level: f64) -> f64 {
    let above = table.partition_point(|point| point.0 <= level);
    match (above.checked_sub(1).map(|below| table[below]), table.get(above)) {
        (Some(a), Some(b)) => a.1 + (b.1 - a.1) * ((level - a.0) / (b.0 - a.0)).clamp(0.0, 1.0),
        (Some(end), None) | (None, Some(&end)) => end.1,
        (None, None) => 1.0,
    }
}

/// As many groups as the data allows, each of whole knots if that costs little.
fn group_count(knots: usize, count: usize) -> usize {
    let most = knots.min(count / FEWEST_IN_GROUP).min(MOST_GROUPS);
    (most.div_ceil(2).max(1)..=most)
        .rev()
        .find(|groups| knots.is_multiple_of(*groups))
        .unwrap_or(most)
}

fn group_of(phase: f64, groups: usize) -> usize {
    (phase * groups as f64 + 1e-6) as usize % groups
}

/// The overall scale and each group's factor on it, if the groups differ by more than chance.
/// Small differences are shrunk towards none.
fn profile(sizes: &[f64], phases: &[f64], groups: usize, floor: f64) -> Option<(f64, Vec<f64>)> {
    if groups < 2 {
        return None;
    }
    let mut members = vec![Vec::new(); groups];
    for (&size, &phase) in sizes.iter().zip(phases).filter(|pair| pair.0.is_finite()) {
        members[group_of(phase, groups)].push(size);
    }
    let judge = |sizes: &mut Vec<f64>| {
        // Among so few, one spike could make its own group look loud, and hide in it.
        sizes.sort_by(f64::total_cmp);
        let [_, _, .., second, largest] = sizes.as_mut_slice() else { return None };
        *largest = largest.min(1.3 * *second);
        Some((robust_scale(sizes), SCALE_VARIANCE / sizes.len() as f64))
    };
    let scales: Vec<Option<(f64, f64)>> = members.iter_mut().map(judge).collect();
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        let terms = scales.iter().flatten().map(|&(scale, variance)| of(scale, variance));
        terms.sum::<f64>() / scales.iter().flatten().count() as f64
    };
    let overall = Some(mean(&|scale, _| scale * scale).sqrt()).filter(|&scale| scale > floor)?;
    let log = |scale: f64| (scale / overall).max(QUIETEST).ln();
    let centre = mean(&|scale, _| log(scale));
    let chance = mean(&|_, variance| variance);
    let excess = mean(&|scale, _| (log(scale) - centre).powi(2)) - chance;
    let between = if excess > chance * 4.0 * (2.0 / groups as f64).sqrt() { excess } else { 0.0 };
    let is_loud = |&(scale, variance): &(f64, f64)| log(scale) - centre > 4.0 * variance.sqrt();
    if between == 0.0 && !scales.iter().flatten().any(is_loud) {
        return None;
    }
    let factor = |group: &Option<(f64, f64)>| {
        let Some(group @ (scale, variance)) = *group else { return 1.0 };
        let kept = if is_loud(&group) { 1.0 } else { between / (between + variance) };
        (centre + kept * (log(scale) - centre)).exp() * allowance(kept * variance)
    };
    Some((overall, scales.iter().map(factor).collect()))
}
