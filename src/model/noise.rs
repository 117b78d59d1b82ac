//! How large a deviation is usual, at each phase.

use serde::{Deserialize, Serialize};

use super::places::Places;
use super::ranks::{Groups, scattered, size_quantiles};
use super::transform::{Transform, is_plausible};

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

impl Noise {
    /// Fits the finite `deviations`, which lie at these places in the `cycles`. `levels` has the
    /// trend at each, or is empty.
    pub(super) fn fit(
        measure: Measure,
        floor: f64,
        deviations: &[f32],
        cycles: &[&Places],
        levels: &[f64],
    ) -> Self {
        let mut sizes: Vec<f32> = deviations.iter().map(|deviation| deviation.abs()).collect();
        let count = sizes.iter().filter(|size| size.is_finite()).count();
        let (mut scale, mut by_phase) = (None, vec![Vec::new(); cycles.len()]);
        let mut order: Vec<usize> = (0..cycles.len()).collect();
        order.sort_by_key(|&cycle| cycles[cycle].knots());
        for cycle in order {
            let groups = group_count(cycles[cycle].knots(), count);
            let members = cycles[cycle].groups(groups);
            let Some((overall, factors)) = profile(&sizes, members.clone(), groups, floor) else {
                continue;
            };
            let inverses: Vec<f32> = factors.iter().map(|&factor| 1.0 / factor as f32).collect();
            sizes.iter_mut().zip(members).for_each(|(size, group)| *size *= inverses[group]);
            (scale, by_phase[cycle]) = (Some(overall), factors);
        }
        let (bounds, middles) = bands(levels, (count / FEWEST_AT_LEVEL).min(MOST_LEVELS));
        let (mut by_level, mut band) = (Vec::new(), Band::default());
        let bounds = &bounds[..];
        let members = levels.iter().map(move |&level| band.of(level, bounds));
        if let Some((overall, factors)) = profile(&sizes, members, middles.len(), floor) {
            (scale, by_level) = (Some(overall), middles.into_iter().zip(factors).collect());
            let factors = level_factors(&by_level, levels);
            sizes.iter_mut().zip(factors).for_each(|(size, factor)| *size /= factor);
        }
        if count < sizes.len() {
            sizes.retain(|size| size.is_finite());
        }
        let mut scale = scale.unwrap_or_else(|| scale_of(&mut sizes));
        // However the noise is shaped, one row in eight cannot be unusual.
        let unusual = (2.5 * scale) as f32;
        if 9 * sizes.iter().filter(|&&size| size > unusual).count() > count {
            scale = scale.max(f64::from(size_quantiles(&mut sizes, [0.875; 2])[0]) / 2.5);
        }
        let scale = (scale * allowance(SCALE_VARIANCE / count.max(1) as f64)).max(floor);
        Self { measure, scale, floor, by_phase, by_level }
    }

    /// [`Self::spread`] at each observation.
    pub(super) fn spreads(&self, cycles: &[&Places], levels: &[f64]) -> Vec<f32> {
        let mut spreads = vec![1.0; levels.len()];
        for (table, places) in self.by_phase.iter().zip(cycles).filter(|pair| !pair.0.is_empty()) {
            let rows = spreads.iter_mut().zip(places.groups(table.len()));
            rows.for_each(|(spread, group)| *spread *= table[group] as f32);
        }
        let (scale, floor) = (self.scale as f32, self.floor as f32);
        spreads.iter_mut().for_each(|spread| *spread = scale * f32::max(*spread, QUIETEST as f32));
        if !self.by_level.is_empty() {
            let factors = level_factors(&self.by_level, levels);
            spreads.iter_mut().zip(factors).for_each(|(spread, factor)| *spread *= factor);
        }
        spreads.iter_mut().for_each(|spread| *spread = spread.max(floor));
        spreads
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
    let share = (5.0 - score.abs()) / 2.0;
    if share > 0.0 { share.min(1.0) } else { 0.0 }
}

/// The negative log-likelihood of a score: Gaussian near 0, with heavy tails.
pub(super) fn loss(score: f64) -> f64 {
    let square = score * score;
    if square <= 9.0 { square / 2.0 } else { 4.5 + 3.0 * (square / 9.0).ln() }
}

/// The standard deviation behind the finite `deviations`, of which some are outliers.
pub(super) fn robust_scale(deviations: impl IntoIterator<Item = f64>) -> f64 {
    let mut sizes: Vec<f32> = deviations.into_iter().map(|x| x.abs() as f32).collect();
    if sizes.iter().fold(false, |any, size| any | !size.is_finite()) {
        sizes.retain(|size| size.is_finite());
    }
    scale_of(&mut sizes)
}

/// The same from their sizes, all finite. May reorder them.
fn scale_of(sizes: &mut [f32]) -> f64 {
    /// The quantiles only say which are outliers, and this many sizes tell them well enough.
    const ENOUGH: usize = 256;
    const SHARES: [f64; 2] = [0.5, 0.7];
    let [half, most] = match sizes.len() {
        0 => return 0.0,
        count if count <= 2 * ENOUGH => size_quantiles(sizes, SHARES),
        count => size_quantiles(
            &mut scattered(count, ENOUGH).map(|i| sizes[i]).collect::<Vec<_>>(),
            SHARES,
        ),
    };
    // The divisors are these quantiles of the absolute value of a standard normal.
    let usual = 4.0 * (half / 0.6745).max(most / 1.036);
    let (mut squares, mut count) = (0.0, 0);
    for &size in &*sizes {
        squares += f64::from(if size <= usual { size } else { 0.0 }).powi(2);
        count += usize::from(size <= usual);
    }
    (squares / count as f64).sqrt()
}

/// Widens a scale whose logarithm has this variance, as Student's t widens the normal far out.
fn allowance(variance: f64) -> f64 {
    1.0 + 5.0 * variance
}

/// The bounds between `groups` equal groups of the levels, and the middle level of each. A level
/// that hardly moves gets none, since its groups would only stand for time.
fn bands(levels: &[f64], groups: usize) -> (Vec<f64>, Vec<f64>) {
    const LEAST_RANGE: f64 = 0.3;
    /// A trend moves slowly, so this many levels stand for them all.
    const ENOUGH: usize = 200;
    let mut sorted: Vec<f64> = scattered(levels.len(), ENOUGH).map(|i| levels[i]).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let at = |part: usize, parts: usize| sorted[part * sorted.len() / parts];
    if groups < 2 || sorted.is_empty() || at(9, 10) - at(1, 10) < LEAST_RANGE {
        return (Vec::new(), Vec::new());
    }
    // Where many levels are equal, their groups are one.
    let mut bounds: Vec<f64> = (0..groups).map(|group| at(group, groups)).collect();
    bounds.dedup();
    let start = |group: usize| {
        bounds.get(group).map_or(sorted.len(), |bound| sorted.partition_point(|x| x < bound))
    };
    let middle =
        |group: usize| sorted[start(group).midpoint(start(group + 1)).min(sorted.len() - 1)];
    (bounds[1..].to_vec(), (0..bounds.len()).map(middle).collect())
}

/// Where the latest level lay among ascending bounds, as the next one nearly always does too.
#[derive(Clone, Copy, Default)]
struct Band {
    passed: usize,
    from: f64,
    to: f64,
}

impl Band {
    /// How many of the bounds a level has reached.
    #[inline(always)]
    fn of(&mut self, level: f64, bounds: &[f64]) -> usize {
        if !(level >= self.from && level < self.to) {
            self.passed = bounds.iter().filter(|&&bound| bound <= level).count();
            self.from = self.passed.checked_sub(1).map_or(f64::MIN, |below| bounds[below]);
            self.to = bounds.get(self.passed).copied().unwrap_or(f64::MAX);
        }
        self.passed
    }
}

/// [`interpolated`] at each level, in a table that is not empty.
fn level_factors(table: &[(f64, f64)], levels: &[f64]) -> impl Iterator<Item = f32> {
    let line = |above: usize| {
        let (a, b) = (table[above.saturating_sub(1)], table[above.min(table.len() - 1)]);
        (a, if b.0 > a.0 { (b.1 - a.1) / (b.0 - a.0) } else { 0.0 })
    };
    let lines: Vec<_> = (0..=table.len()).map(line).collect();
    let (bounds, mut band): (Vec<f64>, _) =
        (table.iter().map(|point| point.0).collect(), Band::default());
    levels.iter().map(move |&level| {
        let ((from, factor), slope) = lines[band.of(level, &bounds)];
        (factor + slope * (level - from)) as f32
    })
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
    let group = (phase * f64::from(groups as u32) + 1e-6) as u32 as usize;
    if group < groups { group } else { group % groups }
}

/// The overall scale and each group's factor on it, if the groups differ by more than chance.
/// Small differences are shrunk towards none.
fn profile(
    sizes: &[f32],
    members: impl Iterator<Item = usize> + Clone,
    groups: usize,
    floor: f64,
) -> Option<(f64, Vec<f64>)> {
    if groups < 2 {
        return None;
    }
    let mut members =
        Groups::new(groups, members.zip(sizes.iter().copied()).filter(|pair| pair.1.is_finite()));
    let judge = |group: usize| {
        let sizes = Some(members.get(group)).filter(|sizes| sizes.len() >= 4)?;
        // Among so few, one spike could make its own group look loud, and hide in it.
        let (mut second, mut largest) = (0, 0);
        for size in sizes.iter().map(|size| size.to_bits()) {
            (second, largest) = (second.max(size.min(largest)), largest.max(size));
        }
        let most = 1.3 * f32::from_bits(second);
        sizes.iter_mut().for_each(|size| *size = if *size > most { most } else { *size });
        Some((scale_of(sizes), SCALE_VARIANCE / sizes.len() as f64))
    };
    let mut scales: Vec<Option<(f64, f64)>> = (0..groups).map(judge).collect();
    let judged = scales.iter().flatten().count() as f64;
    let squares: f64 = scales.iter().flatten().map(|group| group.0 * group.0).sum();
    let overall = Some((squares / judged).sqrt()).filter(|&scale| scale > floor)?;
    scales.iter_mut().flatten().for_each(|group| group.0 = (group.0 / overall).max(QUIETEST).ln());
    let logs = || scales.iter().flatten();
    let centre = logs().map(|group| group.0).sum::<f64>() / judged;
    let chance = logs().map(|group| group.1).sum::<f64>() / judged;
    let excess = logs().map(|group| (group.0 - centre).powi(2)).sum::<f64>() / judged - chance;
    let between = if excess > chance * 4.0 * (2.0 / groups as f64).sqrt() { excess } else { 0.0 };
    let is_loud = |&(log, variance): &(f64, f64)| log - centre > 4.0 * variance.sqrt();
    if between == 0.0 && !logs().any(is_loud) {
        return None;
    }
    let factor = |group: &Option<(f64, f64)>| {
        let Some(group @ (log, variance)) = *group else { return 1.0 };
        let kept = if is_loud(&group) { 1.0 } else { between / (between + variance) };
        (centre + kept * (log - centre)).exp() * allowance(kept * variance)
    };
    Some((overall, scales.iter().map(factor).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::{noise, wave};

    #[test]
    fn the_spreads_of_a_whole_series_are_those_of_its_rows() {
        let places = Places::new(24, (0..4800).map(|i| (i % 24) as f64 / 24.0));
        let levels: Vec<f64> = (0..4800).map(|i| wave(f64::from(i), 1000.0)).collect();
        let size = |i: usize| (2.0 + levels[i]) * if i % 24 < 6 { 3.0 } else { 1.0 };
        let deviation = |(i, e): (usize, f64)| (e * size(i)) as f32;
        let deviations: Vec<f32> = noise(1, 4800).into_iter().enumerate().map(deviation).collect();
        let fit = Noise::fit(Measure::Difference, 0.0, &deviations, &[&places], &levels);
        for (i, spread) in fit.spreads(&[&places], &levels).into_iter().map(f64::from).enumerate() {
            assert!(
                (spread / fit.spread(levels[i], [places.phase(i)].into_iter()) - 1.0).abs() < 1e-5
            );
            assert!((spread / size(i)).ln().abs() < 0.4, "{spread} at {i}");
        }
    }
}
