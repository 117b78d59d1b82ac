//! A period with its harmonics, measured on the whitened series and tuned to fit it.

pub(super) mod phase_bins;
pub(super) mod significance;
pub(super) mod structure;

use std::f64::consts::{PI, TAU};

use super::false_alarm::{HarmonicSum, Origin, Scope};
use super::noise::Periodogram;
use crate::detect::candidates::harmonics::ROUNDING;
use crate::stats::vector::nearest;
use phase_bins::{Dial, PhaseBins, Waveform};

/// The most harmonics that a comb may have.
const MOST_HARMONICS: usize = 2048;
/// The harmonics that are measured at first. The number grows fourfold while over half are of use.
const FIRST_REACH: usize = 16;
/// The strongest harmonic spills at least this share of its power on each other, as phases are binned.
const LEAST_LEAK: f32 = 1e-5;
/// A harmonic with this many times the noise's power is credited with half of its variance.
const DOUBTFUL_POWER: f32 = 3.0;
/// A fit stops when a step explains less than this share of the noise at one frequency.
const FIT_TOLERANCE: f32 = 0.2;
/// Gauss-Newton steps on the frequency; two or three are usual.
const MOST_TUNINGS: usize = 8;
/// Tuning stops at a step under this share of the standard error, or of a cycle over the span.
const SETTLED: (f64, f64) = (0.3, 0.002);
/// An aliased harmonic is subtracted if its score is above this, which noise gives once in 400.
const ALIAS_SCORE: f32 = 6.0;
/// It must also lie this many cycles per span from the others, or the fit cannot part them.
const ALIAS_SPACING: f64 = 0.7;
/// Beyond this harmonic, an edge has too little power left to matter.
const MOST_ALIASED: usize = 256;
/// Aliases are far from orthogonal, so their fit runs on to this finer tolerance.
const ALIAS_TOLERANCE: f32 = 1e-3;

/// One harmonic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Harmonic {
    pub number: usize,
    /// 1, or down to ½ at the Nyquist frequency, where a sinusoid has no phase; 0 if it is left out.
    pub half_dof: f32,
    /// The log-likelihood ratio against the background.
    pub score: f32,
    /// The variance of the unwhitened series that it holds, discounted if noise might give it.
    pub variance: f32,
}

pub(crate) struct Comb {
    pub frequency: f64,
    pub origin: Origin,
    /// The frequency that fits best, which `frequency` may be rounded from, and its standard error.
    pub estimate: f64,
    pub error: f64,
    /// The harmonics measured, in order from the first.
    pub measured: Vec<Harmonic>,
    /// The sum over the harmonics that make it most significant.
    pub summed: HarmonicSum,
    /// Every `skip`-th harmonic belongs to a cycle already found.
    pub skip: Option<usize>,
    pub fold: PhaseBins,
    /// The fit of the harmonics in `summed` to the whitened series.
    pub waveform: Waveform,
}

/// Where a frequency appears once it is sampled.
#[inline]
pub(crate) fn alias(frequency: f64) -> f64 {
    (frequency - nearest(frequency)).abs()
}

fn harmonics_below_nyquist(frequency: f64, span: f64) -> usize {
    (((0.5 + 0.25 / span) / frequency) as usize).clamp(1, MOST_HARMONICS)
}

/// `leak` is the power that another harmonic spills onto this one; infinite to leave it out.
#[inline(always)]
fn measure(
    periodogram: &Periodogram,
    fold: &PhaseBins,
    frequency: f64,
    number: usize,
    leak: f32,
) -> Harmonic {
    let at = alias(frequency * number as i64 as f64);
    let noise = periodogram.noise_at(at).max(leak);
    if noise.is_infinite() {
        return Harmonic { number, half_dof: 0.0, score: 0.0, variance: 0.0 };
    }
    let from_mirror = (PI * (1.0 - 2.0 * at) * periodogram.span()).max(ROUNDING);
    let overlap = if from_mirror < PI { (from_mirror.sin() / from_mirror) as f32 } else { 0.0 };
    let (half_dof, count) = (1.0 / (1.0 + overlap), periodogram.coverage.count as f32);
    let power = fold.spectrum[number].norm_sqr() / count;
    let credit = 1.0 / (1.0 + (DOUBTFUL_POWER * noise / power).powi(2));
    let variance = 2.0 * half_dof * credit * power / count / periodogram.filter.power(at);
    Harmonic { number, half_dof, score: half_dof * power / noise, variance }
}

impl Comb {
    /// The comb at exactly `frequency`, with up to `reach` harmonics.
    fn at(
        periodogram: &Periodogram,
        frequency: f64,
        origin: Origin,
        reach: usize,
        skip: Option<usize>,
    ) -> Self {
        let reach = reach.min(harmonics_below_nyquist(frequency, periodogram.span()));
        let Periodogram { whitened, coverage, .. } = periodogram;
        let fold = PhaseBins::new(whitened, coverage, Dial::new(frequency, reach));
        let power = |number: usize| fold.spectrum[number].norm_sqr() / coverage.count as f32;
        let powers = (1..reach + 1).map(|number| (number, power(number)));
        let (top, most) = powers.fold((1, 0.0), |top, own| if own.1 >= top.1 { own } else { top });
        let spill = most / (PI * frequency * periodogram.span()).powi(2) as f32;
        let leak = |number: usize| match number.abs_diff(top) {
            _ if skip.is_some_and(|m| number.is_multiple_of(m)) => f32::INFINITY,
            0 => 0.0,
            distance => spill / (distance as f32).powi(2) + LEAST_LEAK * most,
        };
        let measured: Vec<Harmonic> =
            (1..reach + 1).map(|k| measure(periodogram, &fold, frequency, k, leak(k))).collect();
        let summed = HarmonicSum::best(measured.iter().map(|h| (h.half_dof, h.score)));
        let used = measured[..summed.order].iter().filter(|h| h.half_dof > 0.0);
        let mut numbers = Vec::with_capacity(summed.order);
        numbers.extend(used.map(|h| h.number));
        let noises = numbers.iter().map(|&k| periodogram.noise_at(alias(frequency * k as f64)));
        let waveform = fold.fit(&numbers, FIT_TOLERANCE * noises.fold(1.0, f32::min));
        let (estimate, error) = (frequency, 0.0);
        let mut comb =
            Self { frequency, origin, estimate, error, measured, summed, skip, fold, waveform };
        comb.estimate_frequency(periodogram);
        comb
    }

    /// Takes one Gauss-Newton step, weighting each harmonic by its noise.
    fn estimate_frequency(&mut self, periodogram: &Periodogram) {
        let (span, coverage) = (periodogram.span(), periodogram.coverage);
        let residual = self.fold.time_weighted_residual(&self.waveform);
        let (mut slope, mut curvature) = (0.0, 0.0);
        for &(number, amplitude) in &self.waveform.amplitudes {
            let h = self.measured[number - 1];
            // At the Nyquist frequency a small change of frequency is one of amplitude.
            let trust = f64::from((1.0 - 1.0 / h.score).max(0.0) * (2.0 * h.half_dof - 1.0));
            let weight = 2.0 * trust
                / f64::from(periodogram.noise_at(alias(self.frequency * number as f64)));
            let turn = TAU * number as f64;
            slope += weight * turn * span * f64::from((amplitude.conj() * residual[number]).im);
            curvature += weight * turn * turn * f64::from(amplitude.norm_sqr());
        }
        curvature *= coverage.count as f64 * coverage.spread;
        self.error = curvature.sqrt().recip().min(0.5 / span);
        let limit = 0.5 / span / self.typical_harmonic();
        if curvature > 0.0 {
            self.estimate = self.frequency + (slope / curvature).clamp(-limit, limit);
        }
    }

    /// The root mean square of the harmonics, weighted by their scores.
    pub fn typical_harmonic(&self) -> f64 {
        let harmonics = self.harmonics();
        let moment = |power: i32| {
            harmonics
                .iter()
                .map(|h| f64::from(h.score) * (h.number as f64).powi(power))
                .sum::<f64>()
        };
        (moment(2) / moment(0)).sqrt().max(1.0)
    }

    /// The comb at exactly `frequency`, with as many harmonics as it has use for.
    pub fn fixed(
        periodogram: &Periodogram,
        frequency: f64,
        origin: Origin,
        order: usize,
        skip: Option<usize>,
    ) -> Self {
        let mut comb = Self::at(periodogram, frequency, origin, (3 * order).max(FIRST_REACH), skip);
        while comb.wants_more_harmonics(periodogram) {
            comb = Self::at(periodogram, frequency, origin, 4 * comb.measured.len(), skip);
        }
        comb
    }

    fn wants_more_harmonics(&self, periodogram: &Periodogram) -> bool {
        2 * self.summed.order > self.measured.len()
            && self.measured.len() < harmonics_below_nyquist(self.frequency, periodogram.span())
    }

    /// The comb that fits best near `frequency`: at a whole period, if the data allow one.
    pub fn tuned(periodogram: &Periodogram, frequency: f64, order: usize) -> Self {
        let scope = Scope::whole(periodogram.span());
        let origin_of = |frequency: f64| {
            if alias(frequency.recip()) < ROUNDING { Origin::WholeNumber } else { Origin::Search }
        };
        let mut comb = Self::at(
            periodogram,
            frequency,
            origin_of(frequency),
            (3 * order).max(FIRST_REACH),
            None,
        );
        for _ in 0..MOST_TUNINGS {
            let grows = comb.wants_more_harmonics(periodogram);
            let target = comb
                .whole_frequency(scope)
                .unwrap_or(comb.estimate.clamp(scope.lowest, scope.highest));
            let shift = (target - comb.frequency).abs();
            let is_close = shift
                < (SETTLED.0 * comb.error).max(SETTLED.1 / scope.span / comb.typical_harmonic());
            if !grows && is_close && origin_of(target) == comb.origin {
                break;
            }
            let reach = comb.measured.len().max(FIRST_REACH) * if grows { 4 } else { 1 };
            comb = Self::at(periodogram, target, origin_of(target), reach, None);
        }
        comb
    }

    /// The frequency of the nearest whole period, if it loses less in fit than it saves in trials.
    fn whole_frequency(&self, scope: Scope) -> Option<f64> {
        let whole = self.estimate.recip().round().max(2.0).recip();
        let saving = scope.ln_trials(Origin::Search, whole, self.summed)
            - scope.ln_trials(Origin::WholeNumber, whole, self.summed);
        let loss = ((whole - self.estimate) / self.error).powi(2) / 2.0;
        (scope.holds(whole) && loss < saving).then_some(whole)
    }

    /// The harmonics that are in `summed`.
    pub fn harmonics(&self) -> &[Harmonic] {
        &self.measured[..self.summed.order]
    }

    /// The variance that the comb holds.
    pub fn variance(&self) -> f32 {
        self.harmonics().iter().map(|h| h.variance).sum()
    }

    /// The cycle in the series' own terms, with any aliased harmonics that stand out.
    pub fn wave(&self, periodogram: &Periodogram) -> Vec<f32> {
        let mut numbers: Vec<usize> = self.waveform.amplitudes.iter().map(|a| a.0).collect();
        // An edge sampled at a fractional period folds its high harmonics back among the low ones.
        let (reach, span) = (self.measured.len(), periodogram.span());
        let is_sharp = reach > 1 && 2 * self.summed.order > reach;
        if self.origin != Origin::WholeNumber && is_sharp && !self.wants_more_harmonics(periodogram)
        {
            let at = |k: usize| alias(self.frequency * k as f64) * span;
            for k in reach + 1..(4 * reach + 4).min(self.fold.dial.bins() / 3).min(MOST_ALIASED) {
                let is_apart = || numbers.iter().all(|&j| (at(j) - at(k)).abs() > ALIAS_SPACING);
                let score = || measure(periodogram, &self.fold, self.frequency, k, 0.0).score;
                if at(k) > 1.0 && score() > ALIAS_SCORE && is_apart() {
                    numbers.push(k);
                }
            }
        }
        let has_aliases = numbers.len() > self.waveform.amplitudes.len();
        let refitted = has_aliases.then(|| self.fold.fit(&numbers, ALIAS_TOLERANCE));
        let amplitudes = refitted.as_ref().unwrap_or(&self.waveform).amplitudes.iter();
        let unwhitened = amplitudes.map(|&(h, amplitude)| {
            (h, amplitude / periodogram.filter.response(self.frequency * h as f64))
        });
        self.fold.dial.unroll(&self.fold.dial.shape(unwhitened), periodogram.coverage.len)
    }
}
