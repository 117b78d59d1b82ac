//! The trend through a whole series: the search for its drift, and the smoother.

use multiversion::multiversion;

use super::level::{Belief, Drift, LONGEST_GAP, UNKNOWN};

/// The drifts that are tried. Larger ones would follow the noise, and leave no residual.
const LEVEL_DRIFTS: [f64; 6] = [1e-4, 1e-3, 5e-3, 0.02, 0.08, 0.25];
const SLOPE_DRIFTS: [f64; 7] = [1e-12, 1e-10, 1e-8, 1e-6, 3e-5, 1e-3, 0.02];

/// What a livelier trend must gain in log-likelihood.
const LEAST_GAIN: f64 = 2.0;

/// The variance of a slope of which nothing is known.
const UNKNOWN_SLOPE: f64 = 1e4;

/// How much an observation counts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weight {
    /// From 0, for a value that is missing or not believed, to 1.
    pub trust: f32,
    /// The inverse of its variance, relative to the noise's.
    pub precision: f32,
}

impl Weight {
    pub(super) fn get(self) -> f64 {
        f64::from(self.trust * self.precision)
    }
}

/// Values to draw a trend through.
pub(super) struct Course<'a> {
    /// The steps from the observation before.
    pub gaps: &'a [f32],
    pub values: &'a [f64],
    pub weights: &'a [Weight],
    /// The observations at which the level jumps, ascending.
    pub shifts: &'a [usize],
}

/// The trend, given all the observations.
pub(super) struct Smoothed {
    pub levels: Vec<f64>,
    pub variances: Vec<f32>,
    /// All that is believed at the first observation.
    pub first: Belief,
}

impl Course<'_> {
    /// The first observation that is believed, and what is known before it.
    fn start(&self) -> (usize, Belief) {
        let first = self.weights.iter().position(|weight| weight.get() > 0.0);
        let belief = Belief {
            level: first.map_or(0.0, |first| self.values[first]),
            slope: 0.0,
            level_variance: UNKNOWN,
            covariance: 0.0,
            slope_variance: UNKNOWN_SLOPE,
        };
        (first.unwrap_or(0), belief)
    }

    /// For each observation after `first`: the steps that lead to it, and the variance that the
    /// level gains there by a jump.
    #[inline(always)]
    fn moves(&self, first: usize) -> impl Iterator<Item = (usize, f64, f64)> {
        let mut next = self.shifts.partition_point(|&shift| shift <= first);
        (first + 1..self.gaps.len()).map(move |i| {
            let is_shift = self.shifts.get(next) == Some(&i);
            next += usize::from(is_shift);
            let jumps = is_shift || f64::from(self.gaps[i]) > LONGEST_GAP;
            (i, self.steps(i), if jumps { UNKNOWN } else { 0.0 })
        })
    }

    #[inline(always)]
    fn steps(&self, i: usize) -> f64 {
        Some(f64::from(self.gaps[i])).filter(|&gap| gap <= LONGEST_GAP).unwrap_or(1.0)
    }

    /// The stiffest drift that explains the values about as well as any. Their noise has at least
    /// the size `floor`.
    pub(super) fn best_drift(&self, floor: f64) -> Drift {
        let best = |start: (Drift, f64), others: &[(Drift, f64)]| {
            let better = |best: (Drift, f64), &other: &(Drift, f64)| {
                if other.1 < best.1 - LEAST_GAIN { other } else { best }
            };
            others.iter().fold(start, better)
        };
        let slopes = |level: f64| SLOPE_DRIFTS.map(|slope| Drift { level, slope });
        let walks = LEVEL_DRIFTS.map(|level| Drift { level, slope: 0.0 });
        let tried =
            costs::<16>(self, &[&[Drift::default()][..], &slopes(0.0), &walks].concat(), floor);
        let (straight, (bends, walks)) = (tried[0], tried[1..].split_at(SLOPE_DRIFTS.len()));
        let (smooth, walk) = (best(straight, bends), best(straight, walks));
        let rough = match walk == straight {
            true => walk,
            false => best(walk, &costs::<8>(self, &slopes(walk.0.level), floor)),
        };
        if rough.1 < smooth.1 - LEAST_GAIN { rough.0 } else { smooth.0 }
    }

    /// The smoother of Bryson and Frazier, as modified by Bierman. It gives what that of Rauch,
    /// Tung and Striebel does, but keeps three numbers of each observation and not ten.
    pub(super) fn smooth(&self, drift: Drift) -> Smoothed {
        let (n, (first, start)) = (self.values.len(), self.start());
        let (mut levels, mut priors) = (vec![start.level; n], vec![[UNKNOWN, 0.0]; n]);
        let mut belief = start.seeing(self.values[first], self.weights[first].get());
        for (i, steps, jump) in self.moves(first) {
            // Each step waits for the last, so the usual one is spared all that it can be.
            let mut before =
                if steps == 1.0 { belief.moved(1.0, drift) } else { belief.moved(steps, drift) };
            if jump > 0.0 {
                before = before.loosened();
            }
            (levels[i], priors[i]) = (before.level, [before.level_variance, before.covariance]);
            belief = before.seeing(self.values[i], self.weights[i].get());
        }

        // How the later observations pull at the level and the slope, and the variance of that.
        let (mut pull, mut firmness) = ([0.0; 2], [0.0; 3]);
        let (mut variances, mut earliest) = (vec![0.0; n], start);
        for i in (first..n).rev() {
            let weight = self.weights[i].get();
            let surprise = if weight > 0.0 { (self.values[i] - levels[i]) * weight } else { 0.0 };
            let kept = 1.0 / (1.0 + priors[i][0] * weight);
            let (own, shared) = (priors[i][0] * kept, priors[i][1] * kept);
            let [on_level, on_both, on_slope] = firmness;
            levels[i] += own * (surprise + pull[0]) + shared * pull[1];
            let learnt =
                own * (own * on_level + 2.0 * shared * on_both) + shared * shared * on_slope;
            variances[i] = (own - learnt).max(0.0) as f32;
            if i == first {
                earliest = Belief {
                    level: levels[i],
                    slope: UNKNOWN_SLOPE * pull[1],
                    level_variance: variances[i].into(),
                    covariance: -own * on_both * UNKNOWN_SLOPE,
                    slope_variance: (UNKNOWN_SLOPE * (1.0 - UNKNOWN_SLOPE * on_slope)).max(0.0),
                };
            }
            let (gain, steps) = (shared * weight, self.steps(i));
            let level_pull = kept * (surprise + pull[0]) - gain * pull[1];
            pull = [level_pull, pull[1] + steps * level_pull];
            let both = kept * on_both - gain * on_slope;
            let level = kept * (weight + kept * on_level - gain * on_both) - gain * both;
            firmness =
                [level, both + steps * level, on_slope + steps * (2.0 * both + steps * level)];
        }

        // Before the first value that is believed, the trend is a forecast back in time.
        let mirrored = |b: Belief| Belief { slope: -b.slope, covariance: -b.covariance, ..b };
        for i in (0..first).rev() {
            earliest = mirrored(mirrored(earliest).after(self.gaps[i + 1].into(), drift));
            if self.shifts.binary_search(&(i + 1)).is_ok() {
                earliest = earliest.loosened();
            }
            (levels[i], variances[i]) = (earliest.level, earliest.level_variance.max(0.0) as f32);
        }
        Smoothed { levels, variances, first: earliest }
    }
}

/// Each of up to `N` drifts, with the negative log-likelihood of the values. Their filters run side
/// by side, in little more time than one would take.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn costs<const N: usize>(course: &Course<'_>, drifts: &[Drift], floor: f64) -> Vec<(Drift, f64)> {
    /// One logarithm serves for this many factors.
    const FACTORS: usize = 8;
    let (mut level_drifts, mut slope_drifts) = ([0.0; N], [0.0; N]);
    for (lane, drift) in drifts.iter().enumerate() {
        (level_drifts[lane], slope_drifts[lane]) = (drift.level, drift.slope);
    }
    let (first, start) = course.start();
    let start = start.seeing(course.values[first], course.weights[first].get());
    let (mut level, mut slope) = ([start.level; N], [0.0; N]);
    let (mut own, mut shared, mut turn) = ([start.level_variance; N], [0.0; N], [UNKNOWN_SLOPE; N]);
    let (mut squares, mut logs, mut product, mut count) = ([0.0; N], [0.0; N], [1.0f64; N], 1);
    for (i, steps, jump) in course.moves(first) {
        let weight = course.weights[i].get();
        let x = if weight > 0.0 { course.values[i] } else { 0.0 };
        let (half, third) = (steps * steps / 2.0, steps * steps * steps / 3.0);
        for k in 0..N {
            let carried = shared[k] + steps * turn[k];
            let gained = steps * level_drifts[k] + third * slope_drifts[k] + jump;
            let variance = (own[k] + gained) + steps * (shared[k] + carried);
            let covariance = carried + half * slope_drifts[k];
            let inflation = 1.0 + variance * weight;
            let kept = 1.0 / inflation;
            let expected = level[k] + steps * slope[k];
            let (miss, weighted) = (x - expected, (x - expected) * weight);
            (own[k], shared[k]) = (variance * kept, covariance * kept);
            let left =
                (turn[k] + steps * slope_drifts[k]) - covariance * covariance * weight * kept;
            turn[k] = if left > 0.0 { left } else { 0.0 };
            level[k] = expected + own[k] * weighted;
            slope[k] += shared[k] * weighted;
            squares[k] += miss * weighted * kept;
            product[k] *= inflation;
        }
        count += usize::from(weight > 0.0);
        if i % FACTORS == 0 && product.iter().fold(false, |any, &product| any | (product > 1e60)) {
            for k in 0..N {
                logs[k] += std::mem::replace(&mut product[k], 1.0).ln();
            }
        }
    }
    let free = f64::max(count as f64 - 2.0 - course.shifts.len() as f64, 1.0);
    let cost = |k: usize| {
        (free * (squares[k] / free + floor * floor).ln() + logs[k] + product[k].ln()) / 2.0
    };
    drifts.iter().enumerate().map(|(k, &drift)| (drift, cost(k))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    /// The beliefs before and after each observation.
    fn plain_filter(course: &Course<'_>, drift: Drift) -> Vec<(Belief, Belief)> {
        let mut belief = course.start().1;
        let step = |i: usize| {
            let before = belief.after(course.gaps[i].into(), drift);
            let before = if course.shifts.contains(&i) { before.loosened() } else { before };
            belief = before.seeing(course.values[i], course.weights[i].get());
            (before, belief)
        };
        (0..course.values.len()).map(step).collect()
    }

    /// Rauch, Tung and Striebel: revises `earlier`, from which `prior` was foreseen `steps` ahead
    /// where `later` came true.
    fn revised(earlier: Belief, steps: f64, prior: Belief, later: Belief) -> Belief {
        let determinant = prior.level_variance * prior.slope_variance - prior.covariance.powi(2);
        let gain = |with_level: f64, with_slope: f64| {
            let ahead = with_level + steps * with_slope;
            [
                (ahead * prior.slope_variance - with_slope * prior.covariance) / determinant,
                (with_slope * prior.level_variance - ahead * prior.covariance) / determinant,
            ]
        };
        let on_level = gain(earlier.level_variance, earlier.covariance);
        let on_slope = gain(earlier.covariance, earlier.slope_variance);
        let moved =
            |g: [f64; 2]| g[0] * (later.level - prior.level) + g[1] * (later.slope - prior.slope);
        let learnt = |a: [f64; 2], b: [f64; 2]| {
            a[0] * b[0] * (later.level_variance - prior.level_variance)
                + (a[0] * b[1] + a[1] * b[0]) * (later.covariance - prior.covariance)
                + a[1] * b[1] * (later.slope_variance - prior.slope_variance)
        };
        Belief {
            level: earlier.level + moved(on_level),
            slope: earlier.slope + moved(on_slope),
            level_variance: earlier.level_variance + learnt(on_level, on_level),
            covariance: earlier.covariance + learnt(on_level, on_slope),
            slope_variance: earlier.slope_variance + learnt(on_slope, on_slope),
        }
    }

    const DRIFTS: [Drift; 3] = [
        Drift { level: 0.0, slope: 0.0 },
        Drift { level: 0.08, slope: 0.0 },
        Drift { level: 1e-3, slope: 1e-3 },
    ];

    /// Calls `check` with a course that has uneven gaps, a shift, and `blank` values at its start.
    fn with_course(blank: usize, check: impl Fn(&Course<'_>)) {
        let is_known = |i: usize| i >= blank && i % 11 != 5;
        let value = |(i, e): (usize, f64)| e + 0.05 * i as f64 + 9.0 * f64::from(i >= 120);
        let mut values: Vec<f64> = noise(4, 300).into_iter().enumerate().map(value).collect();
        (0..300).filter(|&i| !is_known(i)).for_each(|i| values[i] = f64::NAN);
        let weight = |i| Weight { trust: is_known(i).into(), precision: 0.5 + (i % 3) as f32 };
        let mut gaps: Vec<f32> = (0..300).map(|i| [1.0, 1.0, 2.5, 1.0, 0.5][i % 5]).collect();
        (gaps[0], gaps[200]) = (0.0, 1e6);
        let weights: Vec<Weight> = (0..300).map(weight).collect();
        check(&Course { gaps: &gaps, values: &values, weights: &weights, shifts: &[120] });
    }

    #[test]
    fn the_smoother_matches_a_plain_one() {
        for (blank, drift) in [0, 4].into_iter().flat_map(|blank| DRIFTS.map(|d| (blank, d))) {
            with_course(blank, |course| {
                let (filtered, found) = (plain_filter(course, drift), course.smooth(drift));
                let mut later = filtered[299].1;
                for i in (0..299).rev() {
                    later = revised(filtered[i].1, course.steps(i + 1), filtered[i + 1].0, later);
                    assert!((found.levels[i] - later.level).abs() < 1e-4, "level at {i}");
                    assert!((f64::from(found.variances[i]) - later.level_variance).abs() < 1e-4);
                }
                assert!((found.first.slope - later.slope).abs() < 1e-5);
                assert!((found.first.slope_variance - later.slope_variance).abs() < 1e-5);
            });
        }
    }

    #[test]
    fn filters_side_by_side_give_the_costs_of_plain_ones() {
        with_course(0, |course| {
            for (drift, cost) in costs::<8>(course, &DRIFTS, 0.1) {
                let (mut squares, mut logs, mut free) = (0.0, 0.0, -2.0);
                for (i, (before, _)) in plain_filter(course, drift).into_iter().enumerate().skip(1)
                {
                    let weight = course.weights[i].get();
                    if weight > 0.0 {
                        let inflation = 1.0 + before.level_variance * weight;
                        squares += (course.values[i] - before.level).powi(2) * weight / inflation;
                        (logs, free) = (logs + inflation.ln(), free + 1.0);
                    }
                }
                assert!((cost - (free * (squares / free + 0.01).ln() + logs) / 2.0).abs() < 1e-6);
            }
        });
    }

    #[test]
    fn with_no_drift_the_smoother_is_least_squares() {
        let values = [1.0, 3.0, 2.0, 100.0, 6.0];
        let weights = [1.0, 1.0, 1.0, 0.0, 1.0].map(|trust| Weight { trust, precision: 1.0 });
        let course = Course { gaps: &[1.0; 5], values: &values, weights: &weights, shifts: &[] };
        let Smoothed { levels, variances, .. } = course.smooth(Drift::default());
        for (i, (level, variance)) in levels.into_iter().zip(variances).enumerate() {
            let from_mean = i as f64 - 1.75;
            assert!((level - (3.0 + from_mean * 10.0 / 8.75)).abs() < 1e-3);
            assert!((f64::from(variance) - (0.25 + from_mean.powi(2) / 8.75)).abs() < 1e-3);
        }
    }
}
