//! The best cycle in what is left of a series.

use super::compound_noise;
use super::found::{Found, Trial};
use super::least_squares::Fitter;
use super::noise::{Noise, NoiseModel, RED_NOISE_COST};
use super::propose::{self, FEW_POINTS, SAME_PEAK};
use super::significance::{self, SHAPES, Trials};
use crate::detect::candidates::harmonics::{LEAST_OWN_SHARE, is_nested};
use crate::detect::candidates::scope::SpanScope;
use crate::stats::tails::interval_factor;
use crate::stats::variance;

/// The surprisal that a multiple of a period must add before it is taken for the period.
const MULTIPLE_MARGIN: f64 = 3.0;

/// A gain in log-likelihood that no misfit of the noise model comes near.
const BEYOND_DISPUTE: f64 = 2000.0;

/// Among more than `FEW_POINTS`, a cycle that lacks this much surprisal is not pursued.
const HOPELESS: f64 = 2.0;

/// The highest harmonic that a proposal may be, or may have as its fundamental.
pub(super) const FAMILY: usize = 8;

/// Where to look, at times from 0 to 1.
pub(super) struct UnevenSearch<'a> {
    pub times: &'a [f64],
    pub scope: SpanScope,
    pub trials: Trials,
    /// The lengths of the day, week and year, in spans.
    pub calendar: Vec<f64>,
    /// The surprisal at which a cycle is significant.
    pub enough: f64,
}

impl UnevenSearch<'_> {
    /// The most significant cycle in detrended `values`, whose likeliest noise model is `null`.
    pub fn best(&self, values: &[f64], null: NoiseModel) -> Option<Found> {
        let among = |peaks: Vec<f64>, first: NoiseModel| {
            let noise = first.at(self.times);
            let ranked = self.ranked(Fitter::new(self.times, values, &noise), &peaks)?;
            Some(self.tested(values, noise, null, ranked))
        };
        // A strong cycle passes for red noise under the null, so it is also sought in white noise.
        let mut best =
            among(propose::highest(self.times, values, self.scope), NoiseModel::default())?;
        if !null.is_white() {
            let weighted = null.at(self.times).weighted(values);
            let peaks = propose::sharpest(self.times, &weighted, self.scope);
            drop(weighted);
            if let Some(other) = among(peaks, null) {
                best = more_significant(best, other);
            }
        }
        Some(best)
    }

    /// Tests a given frequency, and says whether a multiple of it does as well.
    pub fn given(&self, values: &[f64], null: NoiseModel, frequency: f64) -> (Found, bool) {
        let tested = |first: Noise| {
            let trial = self.tried(Fitter::new(self.times, values, &first), frequency);
            self.tested(values, first, null, vec![trial])
        };
        let found = more_significant(tested(Noise::default()), tested(null.at(self.times)));
        let noise = found.noise.at(self.times);
        let fitter = Fitter::new(self.times, values, &noise);
        let own = self.tried(fitter, frequency);
        let is_multiple = (2..=own.harmonics).any(|times| {
            let shorter = self.tried(fitter, frequency * times as f64);
            shorter.frequency <= self.scope.nyquist && !adds_to(own, shorter)
        });
        (found, is_multiple)
    }

    pub fn is_significant(&self, found: &Found) -> bool {
        found.trial.surprisal >= self.enough
    }

    /// Whether a trial is too far from significant to be worth the dear steps that might save it.
    fn is_hopeless(&self, trial: Trial) -> bool {
        trial.surprisal < self.enough - HOPELESS && self.times.len() > FEW_POINTS
    }

    /// The noise that a trial leaves, if it is fitted in this `noise`.
    fn noise_beside(&self, values: &[f64], noise: Noise, trial: Trial) -> Noise {
        if self.is_hopeless(trial) {
            return noise;
        }
        let fit = Fitter::new(self.times, values, &noise).fit(trial.frequency, trial.harmonics);
        drop(noise);
        let model = NoiseModel::fit(self.times, &difference(values, &fit.cycle(self.times)));
        model.at(self.times)
    }

    /// Refits each peak with a few harmonics and the best of them in full; best first.
    fn ranked(&self, fitter: Fitter, peaks: &[f64]) -> Option<Vec<Trial>> {
        /// Enough harmonics to tell most periods from their aliases.
        const ROUGH_HARMONICS: usize = 4;
        /// A step, in cycles per span, that stays on the peak of the highest of them.
        const ROUGH_STEP: f64 = 0.08;
        /// The cost of the full fits is bounded in trials times points, and in trials.
        const POLISHED: (usize, usize) = (1000, 8);
        /// A trial this much surprisal, plus this share, behind the best is not worth a full fit.
        const BEHIND: (f64, f64) = (10.0, 0.3);
        let harmonics = significance::most_harmonics(self.times.len()).min(ROUGH_HARMONICS);
        let rough = |&peak: &f64| {
            self.tried_up_to(fitter, lowest_near(fitter, peak, harmonics, ROUGH_STEP).0, harmonics)
        };
        let best_first = |trials: &mut Vec<Trial>| {
            trials.sort_by(|a, b| b.surprisal.total_cmp(&a.surprisal));
            trials.dedup_by(|a, b| (a.frequency - b.frequency).abs() < SAME_PEAK);
        };
        let mut trials: Vec<Trial> = peaks.iter().map(rough).collect();
        best_first(&mut trials);
        let top = trials.first()?.surprisal;
        trials.truncate((POLISHED.0 / self.times.len()).clamp(1, POLISHED.1));
        trials.retain(|trial| trial.surprisal >= top - BEHIND.0 - BEHIND.1 * top.abs());
        trials.iter_mut().for_each(|trial| *trial = self.polished(fitter, *trial));
        best_first(&mut trials);
        Some(trials)
    }

    /// Takes the first of `ranked` to its fundamental, and tests it in the noise that it leaves.
    fn tested(
        &self,
        values: &[f64],
        first: Noise,
        null: NoiseModel,
        mut ranked: Vec<Trial>,
    ) -> Found {
        let lead = ranked.remove(0);
        let mut noise = self.noise_beside(values, first, lead);
        let fitter = Fitter::new(self.times, values, &noise);
        let trial = self.fundamental(fitter, self.tried(fitter, lead.frequency));
        let trial = self.polished(fitter, trial);

        // Noise that was fitted beside a part of the cycle has taken in the rest.
        if (trial.frequency - lead.frequency).abs() > SAME_PEAK || trial.harmonics > lead.harmonics
        {
            noise = self.noise_beside(values, noise, trial);
        }
        let fitter = Fitter::new(self.times, values, &noise);
        let mut found = Found::new(fitter, trial, null.likelihood(self.times, values));
        found.trial.surprisal = self.surprisal(values, &found);
        if self.is_significant(&found) {
            found.gains.1 = found.gains.1.min(self.gain_in_compound_noise(fitter, &found));
            found.trial.surprisal = self.surprisal(values, &found);
        }
        ranked.retain(|rival| (rival.frequency - trial.frequency).abs() > SAME_PEAK);
        ranked.iter_mut().for_each(|rival| rival.surprisal -= lead.surprisal);
        Found { rivals: ranked, ..found }
    }

    fn surprisal(&self, values: &[f64], found: &Found) -> f64 {
        let (n, harmonics, (own_gain, gain)) = (values.len(), found.trial.harmonics, found.gains);
        let discounted = significance::allowing_for_skew(gain, values, &found.cycle);
        significance::surprisal(discounted, n, harmonics, self.trials)
            - significance::tuning_cost(gain, own_gain, n, harmonics)
    }

    fn gain_in_compound_noise(&self, fitter: Fitter, found: &Found) -> f64 {
        /// Red noise with a memory of this share of a period looks most like the cycle.
        const MEMORY: f64 = 0.2;
        let Some(base) = found.noise.red.filter(|_| found.gains.1 < BEYOND_DISPUTE) else {
            return f64::INFINITY;
        };
        let (values, harmonics) = (fitter.values, found.trial.harmonics);
        let white_variance = found.fit.residual(harmonics) / values.len() as f64;
        let like_the_cycle =
            (MEMORY / found.trial.frequency, variance(&found.cycle) / white_variance);
        let compound = |values: &[f64]| {
            compound_noise::likelihood_beside(self.times, values, base, like_the_cycle)
        };
        let with_cycle = compound(&difference(values, &found.cycle)) - RED_NOISE_COST;
        with_cycle.max(fitter.likelihood(&found.fit, harmonics))
            - (compound(values) - RED_NOISE_COST)
    }

    /// The fundamental of which `trial` is a harmonic or a multiple.
    fn fundamental(&self, fitter: Fitter, mut trial: Trial) -> Trial {
        /// A fundamental is sought down to two cycles, less the error of an estimate.
        const TWO_CYCLES: f64 = 1.95;
        if self.is_hopeless(trial) || matches!(self.trials, Trials::Fixed(_)) {
            return trial;
        }
        let most_significant = |a: &Trial, b: &Trial| a.surprisal.total_cmp(&b.surprisal);

        let longer = (2..=FAMILY).filter_map(|times| {
            let frequency = trial.frequency / times as f64;
            let longer = (frequency >= self.scope.low.min(TWO_CYCLES))
                .then(|| self.tried(fitter, frequency))?;
            self.is_fundamental(longer, trial, times).then_some(longer)
        });
        if let Some(longer) = longer.max_by(most_significant) {
            trial = self.polished(fitter, longer);
        }
        let shorter = (2..=trial.harmonics).filter_map(|times| {
            let frequency = trial.frequency * times as f64;
            let shorter = (frequency <= self.scope.nyquist + SAME_PEAK)
                .then(|| self.tried(fitter, frequency))?;
            (!self.is_fundamental(trial, shorter, times)).then_some(shorter)
        });
        shorter.max_by(most_significant).unwrap_or(trial)
    }

    /// Whether `longer` is the period and `shorter`, which goes into it so many `times`, a harmonic.
    fn is_fundamental(&self, longer: Trial, shorter: Trial, times: usize) -> bool {
        let share = shorter.explained / longer.explained;
        adds_to(longer, shorter)
            && !is_nested(shorter.frequency.recip(), times, share, &self.calendar)
    }

    fn tried(&self, fitter: Fitter, frequency: f64) -> Trial {
        self.tried_up_to(fitter, frequency, significance::most_harmonics(self.times.len()))
    }

    /// The most significant shape at `frequency`, were the fitter's noise the true one.
    fn tried_up_to(&self, fitter: Fitter, frequency: f64, most: usize) -> Trial {
        let n = self.times.len();
        let fit = fitter.fit(frequency, most);
        let trial = |harmonics: usize| {
            let left = fit.residual(harmonics) / fit.residual(0);
            let gain = -0.5 * (n as f64 - 2.0) * left.ln();
            let surprisal = significance::surprisal(gain, n, harmonics, self.trials);
            Trial { frequency, harmonics, surprisal, explained: 1.0 - left, error: 0.5 }
        };
        let others = SHAPES[1..].iter().filter(|shape| shape.0 <= most).map(|shape| trial(shape.0));
        others
            .fold(trial(1), |best, next| if next.surprisal > best.surprisal { next } else { best })
    }

    /// Refines the frequency and the shape in turn.
    fn polished(&self, fitter: Fitter, mut trial: Trial) -> Trial {
        /// In cycles per span of the highest harmonic: well inside its peak.
        const FIRST_STEP: f64 = 0.15;
        /// Bounds the cost where the frequency does not settle.
        const ROUNDS: usize = 6;
        /// A move under this share of the standard error changes nothing that is reported.
        const SETTLED: f64 = 0.3;
        /// Over a shorter step, rounding hides the curvature.
        const LEAST_STEP: f64 = 1e-5;
        /// The step follows the moves down, but shrinks at most this many times a round.
        const SHRINK: f64 = 30.0;
        let mut step = FIRST_STEP;
        let mut variance = f64::INFINITY;
        for _ in 0..ROUNDS {
            let (frequency, harmonics) = (trial.frequency, trial.harmonics);
            let (frequency, relative_curvature) =
                lowest_near(fitter, frequency, harmonics, step / harmonics as f64);
            let dof = (self.times.len() - 2 * trial.harmonics - 3) as f64;
            variance = 2.0 / (relative_curvature * dof);
            if matches!(self.trials, Trials::Fixed(_)) {
                break;
            }
            let moved = (frequency - trial.frequency).abs();

            trial = self.tried(fitter, frequency);
            if trial.harmonics == harmonics {
                if moved < SETTLED * variance.sqrt() {
                    break;
                }
                step = (2.0 * moved * harmonics as f64).clamp(step / SHRINK, step).max(LEAST_STEP);
            }
        }
        let dof = (self.times.len() - 2 * trial.harmonics - 3) as f64;
        Trial { error: (interval_factor(dof) * variance.sqrt()).min(0.5), ..trial }
    }
}

fn more_significant(a: Found, b: Found) -> Found {
    if b.trial.surprisal > a.trial.surprisal { b } else { a }
}

fn difference(values: &[f64], cycle: &[f64]) -> Vec<f64> {
    values.iter().zip(cycle).map(|(value, cycle)| value - cycle).collect()
}

/// Whether `longer` explains clearly more than its divisor does.
fn adds_to(longer: Trial, shorter: Trial) -> bool {
    longer.surprisal > shorter.surprisal + MULTIPLE_MARGIN
        && shorter.explained < (1.0 - LEAST_OWN_SHARE) * longer.explained
}

/// The bottom of a parabola through three residuals `step` apart, and its curvature over its height.
fn lowest_near(fitter: Fitter, frequency: f64, harmonics: usize, step: f64) -> (f64, f64) {
    /// The parabola is trusted this many steps out.
    const REACH: f64 = 1.5;
    let [below, at, above] = [-step, 0.0, step]
        .map(|shift| fitter.fit(frequency + shift, harmonics).residual(harmonics));
    let bend = below + above - 2.0 * at;
    let shift = if bend > 0.0 { 0.5 * (below - above) / bend } else { (below - above).signum() };
    ((frequency + shift.clamp(-REACH, REACH) * step).max(0.5), bend.max(0.0) / (step * step * at))
}
