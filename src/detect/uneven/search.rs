//! The best cycle in what is left of a series.

use super::harmonics::Fitter;
use super::noise::Noise;
use super::propose;
use super::significance::{self, SHAPES, Trials};
use crate::detect::irregular::interval_factor;
use crate::detect::irregular::timeline::Band;

/// Surprise that a multiple of a period must add before it is taken for the period.
const MULTIPLE_MARGIN: f64 = 3.0;

/// The highest harmonic that a proposal may be, or may have as its fundamental.
const FAMILY: usize = 8;

/// A frequency, in cycles per span, and the number of harmonics that suits it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub frequency: f64,
    pub harmonics: usize,
    pub surprise: f64,
    /// The share of the whitened variance that it explains.
    explained: f64,
}

/// A trial, judged against the null hypothesis with the noise refitted under both.
pub(super) struct Found {
    pub trial: Trial,
    /// Half the width of the frequency's 95% interval.
    pub error: f64,
    pub cycle: Vec<f64>,
    pub is_noise_white: bool,
    /// Other peaks that fit well, best first, with their surprise on the same scale.
    pub rivals: Vec<Trial>,
}

/// Where to look, at times from 0 to 1.
pub(super) struct Search<'a> {
    pub times: &'a [f64],
    pub band: Band,
    pub trials: Trials,
    /// The frequencies of the day, week and year.
    pub calendar: Vec<f64>,
}

impl Search<'_> {
    /// The most surprising cycle in detrended `values`, whose likeliest noise model is `null`.
    pub fn best(&self, values: &[f64], null: &Noise) -> Option<Found> {
        let white = Noise::default();
        let plain = Fitter::new(self.times, values, &white);
        let against = Fitter::new(self.times, values, null);
        let peaks = propose::highest(self.times, values, self.band);
        // A strong cycle passes for wandering under the null, so it is also sought in white noise.
        let strong = self.ranked(plain, &peaks).map(|ranked| self.judged(plain, against, ranked));
        if null.is_white() {
            return strong;
        }
        let peaks = propose::sharpest(self.times, &null.weighted(values), self.band);
        let sharp =
            self.ranked(against, &peaks).map(|ranked| self.judged(against, against, ranked));
        strong.into_iter().chain(sharp).max_by(|a, b| a.trial.surprise.total_cmp(&b.trial.surprise))
    }

    /// Judges a given frequency, and says whether a multiple of it does as well.
    pub fn given(&self, values: &[f64], null: &Noise, frequency: f64) -> (Found, bool) {
        let white = Noise::default();
        let against = Fitter::new(self.times, values, null);
        let judged =
            |first: Fitter| self.judged(first, against, vec![self.tried(first, frequency)]);
        let (plain, weighted) = (judged(Fitter { noise: &white, ..against }), judged(against));
        let found = if plain.trial.surprise > weighted.trial.surprise { plain } else { weighted };
        let noise = self.noise_beside(values, &found.cycle);
        let fitter = Fitter { noise: &noise, ..against };
        let own = self.tried(fitter, frequency);
        let is_multiple = (2..=own.harmonics).any(|times| {
            let shorter = self.tried(fitter, frequency * times as f64);
            shorter.frequency <= self.band.nyquist && shorter.surprise >= own.surprise
        });
        (found, is_multiple)
    }

    /// Fits a cycle again, once the others are known.
    pub fn refitted(&self, values: &[f64], found: &mut Found, noise: &Noise) {
        let fitter = Fitter::new(self.times, values, noise);
        let (trial, error) = self.polished(fitter, found.trial);
        found.trial = Trial { surprise: found.trial.surprise, ..trial };
        found.error = error;
        found.cycle = fitter.fit(trial.frequency, trial.harmonics).cycle(self.times);
    }

    fn noise_beside(&self, values: &[f64], cycle: &[f64]) -> Noise {
        let rest: Vec<f64> = values.iter().zip(cycle).map(|(value, cycle)| value - cycle).collect();
        Noise::fit(self.times, &rest)
    }

    /// Refits each peak with a few harmonics and the best of them in full; best first.
    fn ranked(&self, fitter: Fitter, peaks: &[f64]) -> Option<Vec<Trial>> {
        let harmonics = significance::most_harmonics(self.times.len()).min(4);
        let rough = |&peak: &f64| {
            self.tried_up_to(fitter, lowest_near(fitter, peak, harmonics, 0.08).0, harmonics)
        };
        let best_first = |trials: &mut Vec<Trial>| {
            trials.sort_by(|a, b| b.surprise.total_cmp(&a.surprise));
            trials.dedup_by(|a, b| (a.frequency - b.frequency).abs() < 0.25);
        };
        let mut trials: Vec<Trial> = peaks.iter().map(rough).collect();
        best_first(&mut trials);
        let top = trials.first()?.surprise;
        trials.truncate((1000 / self.times.len()).clamp(1, 8));
        trials.retain(|trial| trial.surprise >= top - 10.0 - 0.3 * top.abs());
        trials.iter_mut().for_each(|trial| *trial = self.polished(fitter, *trial).0);
        best_first(&mut trials);
        Some(trials)
    }

    /// Takes the first of `ranked` to its fundamental, in the noise that it leaves.
    fn judged(&self, first: Fitter, against: Fitter, mut ranked: Vec<Trial>) -> Found {
        let (n, values) = (self.times.len(), first.values);
        let cycle_of = |fitter: Fitter, trial: Trial| {
            fitter.fit(trial.frequency, trial.harmonics).cycle(self.times)
        };
        let lead = ranked[0];
        let noise = self.noise_beside(values, &cycle_of(first, lead));
        let fitter = Fitter { noise: &noise, ..first };
        let mut trial = self.fundamental(fitter, self.tried(fitter, lead.frequency));
        let error;
        (trial, error) = self.polished(fitter, trial);
        let fit = fitter.fit(trial.frequency, trial.harmonics);
        let cycle = fit.cycle(self.times);
        let mut gain = fitter.likelihood(fit.residual(trial.harmonics)) - against.null_likelihood();
        if trial.surprise > 0.0 && (trial.frequency - lead.frequency).abs() > 0.25 {
            // The noise was fitted beside a part of this cycle, and has taken in the rest.
            let noise = self.noise_beside(values, &cycle);
            let fitter = Fitter { noise: &noise, ..first };
            let residual = fitter.fit(trial.frequency, trial.harmonics).residual(trial.harmonics);
            gain = gain.max(fitter.likelihood(residual) - against.null_likelihood());
        }
        let gain = significance::allowing_for_skew(gain, values, &cycle);
        trial.surprise = significance::surprise(gain, n, trial.harmonics, self.trials);
        ranked.remove(0);
        ranked.retain(|rival| (rival.frequency - trial.frequency).abs() > 0.25);
        ranked.iter_mut().for_each(|rival| rival.surprise += trial.surprise - lead.surprise);
        Found { trial, error, cycle, is_noise_white: noise.is_white(), rivals: ranked }
    }

    /// The fundamental of which `trial` is a harmonic or a multiple.
    fn fundamental(&self, fitter: Fitter, mut trial: Trial) -> Trial {
        if matches!(self.trials, Trials::Fixed(_)) {
            return trial;
        }
        let most_surprising = |a: &Trial, b: &Trial| a.surprise.total_cmp(&b.surprise);
        for _ in 0..3 {
            let longer = (2..=FAMILY).filter_map(|times| {
                let frequency = trial.frequency / times as f64;
                let longer = (frequency >= self.band.low.min(1.95))
                    .then(|| self.tried(fitter, frequency))?;
                self.is_fundamental(longer, trial, times).then_some(longer)
            });
            let Some(longer) = longer.max_by(most_surprising) else { break };
            trial = self.polished(fitter, longer).0;
        }
        let shorter = (2..=trial.harmonics).filter_map(|times| {
            let frequency = trial.frequency * times as f64;
            let shorter =
                (frequency <= self.band.nyquist + 0.25).then(|| self.tried(fitter, frequency))?;
            (!self.is_fundamental(trial, shorter, times)).then_some(shorter)
        });
        shorter.max_by(most_surprising).unwrap_or(trial)
    }

    /// Whether `longer` is the period and `shorter`, which goes into it so many `times`, a harmonic.
    ///
    /// A divisor that dominates is a period of its own if it goes in five times or is a calendar unit.
    fn is_fundamental(&self, longer: Trial, shorter: Trial, times: usize) -> bool {
        let is_calendar = self.calendar.iter().any(|unit| (unit - shorter.frequency).abs() < 0.5);
        let own_share_needed = match times {
            ..5 => 0.015,
            _ if is_calendar => 0.75,
            _ => 0.5,
        };
        longer.surprise > shorter.surprise + MULTIPLE_MARGIN
            && shorter.explained < (1.0 - own_share_needed) * longer.explained
    }

    fn tried(&self, fitter: Fitter, frequency: f64) -> Trial {
        self.tried_up_to(fitter, frequency, significance::most_harmonics(self.times.len()))
    }

    /// The most surprising shape at `frequency`, were the fitter's noise the true one.
    fn tried_up_to(&self, fitter: Fitter, frequency: f64, most: usize) -> Trial {
        let n = self.times.len();
        let fit = fitter.fit(frequency, most);
        let trial = |harmonics: usize| {
            let left = fit.residual(harmonics) / fit.residual(0);
            let surprise =
                significance::surprise(-0.5 * n as f64 * left.ln(), n, harmonics, self.trials);
            Trial { frequency, harmonics, surprise, explained: 1.0 - left }
        };
        let others = SHAPES[1..].iter().filter(|shape| shape.0 <= most).map(|shape| trial(shape.0));
        others.fold(trial(1), |best, next| if next.surprise > best.surprise { next } else { best })
    }

    /// Refines the frequency and the shape in turn. Also gives the frequency's error.
    fn polished(&self, fitter: Fitter, mut trial: Trial) -> (Trial, f64) {
        let mut step = 0.15;
        let mut variance = f64::INFINITY;
        for _ in 0..6 {
            let (frequency, relative_curvature) = lowest_near(
                fitter,
                trial.frequency,
                trial.harmonics,
                step / trial.harmonics as f64,
            );
            let dof = (self.times.len() - 2 * trial.harmonics - 3) as f64;
            variance = 2.0 / (relative_curvature * dof);
            if matches!(self.trials, Trials::Fixed(_)) {
                break;
            }
            let moved = (frequency - trial.frequency).abs();
            let before = trial.harmonics;
            trial = self.tried(fitter, frequency);
            if trial.harmonics == before {
                if moved < 0.3 * variance.sqrt() && step < 30.0 * variance.sqrt() * before as f64 {
                    break;
                }
                step = (2.0 * moved * before as f64).clamp(step / 30.0, step).max(1e-5);
            }
        }
        let dof = (self.times.len() - 2 * trial.harmonics - 3) as f64;
        (trial, (interval_factor(dof) * variance.sqrt()).min(0.5))
    }
}

/// The bottom of a parabola through three residuals `step` apart, and its curvature over its height.
fn lowest_near(fitter: Fitter, frequency: f64, harmonics: usize, step: f64) -> (f64, f64) {
    let [below, at, above] = [-step, 0.0, step]
        .map(|shift| fitter.fit(frequency + shift, harmonics).residual(harmonics));
    let bend = below + above - 2.0 * at;
    let shift = if bend > 0.0 { 0.5 * (below - above) / bend } else { (below - above).signum() };
    ((frequency + shift.clamp(-1.5, 1.5) * step).max(0.5), bend.max(0.0) / (step * step * at))
}
