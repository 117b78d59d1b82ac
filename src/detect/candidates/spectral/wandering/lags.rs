//! Finds the lag at which a series resembles itself, which survives beats that run early and late.

use multiversion::multiversion;
use rustfft::num_complex::Complex32;

use crate::detect::candidates::spectral::noise::Periodogram;
use crate::stats::{fft, vector};

/// The autocorrelation is summed over the lags within one part in this many.
const TOLERANCES: [usize; 3] = [100, 25, 7];
/// The fewest beats that can be told from chance when they wander.
const FEWEST_BEATS: usize = 4;
/// The shortest lag, in samples. Below it noise has too much say.
const SHORTEST_LAG: usize = 5;
/// A resemblance under this many standard errors is not worth following.
pub(super) const WEAKEST_Z: f64 = 3.5;
/// Ratios above this are softened, so that one narrow line cannot decide.
const KNEE: f32 = 6.0;

/// The autocorrelation of the whitened series, as running totals in standard errors.
pub(crate) struct Lags {
    totals: Vec<f64>,
    longest: usize,
}

/// A lag at which the series resembles itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Echo {
    pub lag: f64,
    /// The resemblance, in standard errors.
    pub z: f64,
}

impl Lags {
    /// From the ratios of a periodogram to its noise, for up to `repeats` times the longest period.
    pub fn new(periodogram: &Periodogram, ratios: &[f32], repeats: usize) -> Self {
        // Half the bins are enough for lags under half the span.
        let step = if repeats == 1 { 2 } else { 1 };
        let mut excess = excess(ratios, step);
        excess[..periodogram.bands.edges[0] / step].fill(0.0);
        let mut correlations = fft::inverse(excess.into_iter().map(Complex32::from).collect());
        let longest = periodogram.coverage.len / FEWEST_BEATS;
        correlations.truncate(repeats * periodogram.coverage.len / 3 + 2);
        let scale = (periodogram.coverage.count as f32).sqrt() / (periodogram.size / step) as f32;
        correlations.iter_mut().for_each(|value| *value *= scale);
        Self { totals: vector::running_totals(&correlations), longest }
    }

    /// The best resemblance within `slack` (a share) of a lag, over all the tolerances.
    pub fn near(&self, lag: f64, slack: f64) -> Echo {
        self.best(
            ((lag * (1.0 - slack)) as usize).max(1),
            ((lag * (1.0 + slack)).ceil() as usize).min(self.totals.len() - 2),
        )
    }

    fn best(&self, from: usize, to: usize) -> Echo {
        let mut best = Echo { lag: from as f64, z: f64::NEG_INFINITY };
        for lags_per_step in TOLERANCES {
            let mut lag = from;
            while lag <= to {
                let half_width = (lag + lags_per_step / 3) / lags_per_step;
                let scale = ((2 * half_width + 1) as f64).sqrt().recip();
                let same_width = to.min((half_width + 1) * lags_per_step - lags_per_step / 3 - 1);
                while lag <= same_width {
                    let end = (lag + half_width + 1).min(self.totals.len() - 1);
                    let z = (self.totals[end] - self.totals[lag - half_width]) * scale;
                    if z > best.z {
                        best = Echo { lag: lag as f64, z };
                    }
                    lag += 1 + half_width / 2;
                }
            }
        }
        best
    }

    /// The strongest resemblance, or one nearly as strong at a whole fraction of its lag. That saves
    /// following the beats at a multiple of their period first.
    pub fn strongest(&self) -> Echo {
        const MOST_MULTIPLE: u32 = 8;
        const SLACK: f64 = 0.04;
        const NEARLY: f64 = 0.7;
        let best = self.best(SHORTEST_LAG, self.longest);
        let fractions = (2..=MOST_MULTIPLE).rev().map(|m| best.lag / f64::from(m));
        let echoes = fractions.filter(|&lag| lag >= SHORTEST_LAG as f64 && best.z > WEAKEST_Z);
        echoes.map(|lag| self.near(lag, SLACK)).find(|e| e.z > NEARLY * best.z).unwrap_or(best)
    }
}

/// Every `step`-th ratio less 1.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn excess(ratios: &[f32], step: usize) -> Vec<f32> {
    let soft = |ratio: f32| vector::soften(ratio, KNEE) - 1.0;
    if step == 1 {
        return vector::combine(ratios, ratios, |ratio, _| soft(ratio));
    }
    let pairs = ratios.as_chunks::<2>().0;
    let mut excess = vector::filled(pairs.len() + 1, pairs.iter().map(|pair| soft(pair[0])));
    excess.push(soft(ratios[ratios.len() - 1]));
    excess
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_excess_is_every_step_th_ratio_less_one_and_softened_over_the_knee() {
        let (ratios, softened) = ([0.5, 6.0, 24.0, 2.0, 96.0], [0.5, 6.0, 9.0, 2.0, 15.0]);
        for (len, step) in [(3, 1), (3, 2), (129, 1), (129, 2)] {
            let ratios: Vec<f32> = ratios.into_iter().cycle().take(len).collect();
            let plain = softened.into_iter().cycle().take(len).step_by(step).map(|r| r - 1.0);
            assert_eq!(excess(&ratios, step), plain.collect::<Vec<f32>>());
        }
    }
}
