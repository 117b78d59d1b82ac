//! A cycle that was fitted in full, and how sure its frequency is.

use super::least_squares::{Fit, Fitter};
use super::noise::NoiseModel;

/// The parts of a series whose phases are compared, to tell whether its beats wander.
const STRETCHES: usize = 10;

/// A frequency, in cycles per span, and the number of harmonics that suits it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub frequency: f64,
    pub harmonics: usize,
    pub surprisal: f64,
    /// The share of the whitened variance that it explains.
    pub explained: f64,
    /// Half the width of the frequency's 95% interval, were the noise model exact.
    pub error: f64,
}

/// A trial, judged against the null hypothesis with the noise refitted under both.
pub(super) struct Found {
    pub trial: Trial,
    pub fit: Fit,
    pub cycle: Vec<f64>,
    /// The noise beside the cycle.
    pub noise: NoiseModel,
    /// The log-likelihood that the cycle gains in that noise, and over the null hypothesis.
    pub gains: (f64, f64),
    /// Other peaks that fit well, best first, each with its surprisal less the leader's.
    pub rivals: Vec<Trial>,
}

impl Found {
    /// Fits `trial`, against a null hypothesis of this log-likelihood.
    pub fn new(fitter: Fitter, trial: Trial, null: f64) -> Self {
        let (times, noise) = (fitter.times, fitter.noise.model);
        let fit = fitter.fit(trial.frequency, trial.harmonics);
        let (without, with) =
            (fitter.likelihood(&fit, 0), fitter.likelihood(&fit, trial.harmonics));
        let gains = (with - without, with - without.max(null));
        Self { trial, cycle: fit.cycle(times), fit, noise, gains, rivals: Vec::new() }
    }

    /// Whether `frequency` is a harmonic, or a side band such as a change in size or phase leaves.
    pub fn has_echo_at(&self, frequency: f64) -> bool {
        /// A change in size or phase spreads a line by this share of its frequency.
        const SIDE_BAND: f64 = 0.04;
        /// At few cycles, side bands stop at one part in this many, to leave room for other periods.
        const WIDEST: f64 = 8.0;
        let own = self.trial.frequency;
        let harmonic = (frequency / own).round().max(1.0);
        let is_in_shape = harmonic <= (self.trial.harmonics + 1) as f64;
        let width = (SIDE_BAND * own).max(2.0).min(own / WIDEST);
        let side = if is_in_shape { width * harmonic.sqrt() } else { 0.0 };
        (frequency - harmonic * own).abs() < side.max(0.5)
    }

    /// Half the width of the frequency's interval, and whether the beats wander, given the `errors`.
    ///
    /// The interval widens where errors fall on the steep parts of the shape (a sandwich estimate),
    /// and where the phase walks from one stretch of the series to the next.
    pub fn error(&self, times: &[f64], mut errors: Vec<f64>) -> (f64, bool) {
        /// A stretch holds a cycle, and at least this many points, to give a phase.
        const SHORTEST: usize = 8;
        /// Beats wander if the phase's squared steps are this many times what noise gives.
        const WANDERING: f64 = 5.0;
        /// Less than this, in squared cycles, is the misfit of a shape in little noise.
        const LEAST_WALK: f64 = 1e-3;
        /// A walk this many times what noise gives widens the interval, to as many times its size.
        const WIDENING: f64 = 3.0;
        const NUDGE: f64 = 1e-3;
        let later: Vec<f64> =
            times.iter().map(|time| time + NUDGE / self.trial.frequency).collect();
        let mut slopes = self.fit.cycle(&later);
        slopes.iter_mut().zip(&self.cycle).for_each(|(slope, now)| *slope = (*slope - now) / NUDGE);
        drop(later);
        self.noise.whiten(times, [&mut errors, &mut slopes]);
        let sum = |errors: &[f64], slopes: &[f64], term: fn(f64, f64) -> f64| {
            errors.iter().zip(slopes).map(|(&error, &slope)| term(error, slope)).sum::<f64>()
        };
        let n = times.len();
        let apart = sum(&errors, &slopes, |e, _| e * e) * sum(&errors, &slopes, |_, s| s * s);
        let unevenness = sum(&errors, &slopes, |e, s| (e * s).powi(2)) * n as f64 / apart;
        let error = self.trial.error * unevenness.sqrt().max(1.0);

        let length =
            n.div_ceil(STRETCHES).max(SHORTEST).max((n as f64 / self.trial.frequency) as usize);
        let stretches = errors.chunks(length).zip(slopes.chunks(length)).map(|(errors, slopes)| {
            let steepness = sum(errors, slopes, |_, s| s * s);
            let lead = sum(errors, slopes, |e, s| e * s) / steepness;
            let scatter = errors.iter().zip(slopes).map(|(e, s)| ((e - lead * s) * s).powi(2));
            (lead, scatter.sum::<f64>() / (steepness * steepness))
        });
        let leads: Vec<(f64, f64)> = stretches.take(n / length).collect();
        let walked: f64 = leads.windows(2).map(|pair| (pair[1].0 - pair[0].0).powi(2)).sum();
        let by_chance: f64 = leads.windows(2).map(|pair| pair[0].1 + pair[1].1).sum();
        let wanders = leads.len() > 3 && walked > WANDERING * by_chance && walked > LEAST_WALK;
        let of_walk = if walked > WIDENING * by_chance { WIDENING * walked.sqrt() } else { 0.0 };
        (error.max(of_walk), wanders)
    }
}
