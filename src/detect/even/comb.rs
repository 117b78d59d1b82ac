//! A period with its harmonics, measured on the whitened series and tuned to fit it.

use std::f64::consts::{PI, TAU};

use super::fold::{Dial, Fold, Waveform};
use super::odds::{Origin, Scope, Tally};
use super::survey::Survey;

/// The most harmonics that a comb may have.
const MOST_HARMONICS: usize = 2048;
/// A harmonic beyond the comb's order is subtracted with it only if its score is above this.
const STRAY_SCORE: f32 = 6.0;

/// One harmonic.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tooth {
    pub harmonic: usize,
    /// 1, or down to ½ at the Nyquist frequency, where a sinusoid has no phase; 0 if it is left out.
    pub shape: f32,
    /// The log-likelihood ratio against the background.
    pub score: f32,
    /// The variance of the unwhitened series that it holds, discounted if noise might give it.
    pub variance: f32,
}

pub(super) struct Comb {
    pub frequency: f64,
    pub origin: Origin,
    /// The frequency that fits best, which `frequency` may be rounded from, and its standard error.
    pub estimate: f64,
    pub error: f64,
    /// The harmonics measured, in order from the first.
    pub teeth: Vec<Tooth>,
    /// The sum over the harmonics that are worth their charge.
    pub tally: Tally,
    /// Every `skip`-th harmonic belongs to a cycle already found.
    pub skip: Option<usize>,
    pub fold: Fold,
    /// The fit of the harmonics in `tally` to the whitened series.
    pub waveform: Waveform,
}

/// Where a frequency appears once it is sampled.
pub(super) fn alias(frequency: f64) -> f64 {
    (frequency - frequency.round()).abs()
}

fn harmonics_below_nyquist(frequency: f64, span: f64) -> usize {
    (((0.5 + 0.25 / span) / frequency) as usize).clamp(1, MOST_HARMONICS)
}

/// `leak` is the power that another harmonic spills onto this one.
fn measure(survey: &Survey, fold: &Fold, frequency: f64, harmonic: usize, leak: f32) -> Tooth {
    let at = frequency * harmonic as f64;
    let noise = survey.noise_at(alias(at)).max(leak);
    if noise.is_infinite() {
        return Tooth { harmonic, shape: 0.0, score: 0.0, variance: 0.0 };
    }
    let from_mirror = PI * (1.0 - 2.0 * alias(at)) * survey.span();
    let overlap = if from_mirror < PI {
        (from_mirror.max(1e-6).sin() / from_mirror.max(1e-6)) as f32
    } else {
        0.0
    };
    let (shape, count) = (1.0 / (1.0 + overlap), survey.coverage.count as f32);
    let power = fold.spectrum[harmonic].norm_sqr() / count;
    let credit = 1.0 / (1.0 + (3.0 * noise / power).powi(2));
    let variance = 2.0 * shape * credit * power / count / survey.filter.response(at).norm_sqr();
    Tooth { harmonic, shape, score: shape * power / noise, variance }
}

impl Comb {
    /// The comb at exactly `frequency`, with up to `reach` harmonics.
    fn at(
        survey: &Survey,
        frequency: f64,
        origin: Origin,
        reach: usize,
        skip: Option<usize>,
    ) -> Self {
        let reach = reach.min(harmonics_below_nyquist(frequency, survey.span()));
        let fold = Fold::new(&survey.whitened, survey.coverage, Dial::new(frequency, reach));
        let power =
            |harmonic: usize| fold.spectrum[harmonic].norm_sqr() / survey.coverage.count as f32;
        let top = (1..=reach).max_by(|&a, &b| power(a).total_cmp(&power(b))).unwrap_or(1);
        let spill = power(top) / (PI * frequency * survey.span()).powi(2) as f32;
        let leak = |harmonic: usize| {
            if harmonic == top {
                0.0
            } else {
                spill / (harmonic.abs_diff(top) as f32).powi(2) + 1e-5 * power(top)
            }
        };
        let mut teeth: Vec<Tooth> = (1..=reach)
            .map(|harmonic| measure(survey, &fold, frequency, harmonic, leak(harmonic)))
            .collect();
        for tooth in
            teeth.iter_mut().filter(|tooth| skip.is_some_and(|m| tooth.harmonic.is_multiple_of(m)))
        {
            *tooth = Tooth { shape: 0.0, score: 0.0, variance: 0.0, ..*tooth };
        }
        let tally = Tally::best(teeth.iter().map(|tooth| (tooth.shape, tooth.score)));
        let harmonics: Vec<usize> = teeth[..tally.order]
            .iter()
            .filter(|tooth| tooth.shape > 0.0)
            .map(|tooth| tooth.harmonic)
            .collect();
        let tolerance = 0.2
            * harmonics
                .iter()
                .map(|&h| survey.noise_at(alias(frequency * h as f64)))
                .fold(1.0, f32::min);
        let waveform = fold.fit(&harmonics, tolerance);
        let mut comb = Self {
            frequency,
            origin,
            estimate: frequency,
            error: 0.0,
            teeth,
            tally,
            skip,
            fold,
            waveform,
        };
        comb.estimate_frequency(survey);
        comb
    }

    /// Takes one Gauss-Newton step, weighting each harmonic by its noise.
    fn estimate_frequency(&mut self, survey: &Survey) {
        let (span, coverage) = (survey.span(), survey.coverage);
        let residual = self.fold.time_weighted_residual(&self.waveform);
        let (mut slope, mut curvature) = (0.0, 0.0);
        for &(harmonic, amplitude) in &self.waveform.amplitudes {
            let tooth = self.teeth[harmonic - 1];
            // At the Nyquist frequency a small change of frequency is one of amplitude.
            let trust = f64::from((1.0 - 1.0 / tooth.score).max(0.0) * (2.0 * tooth.shape - 1.0));
            let weight =
                2.0 * trust / f64::from(survey.noise_at(alias(self.frequency * harmonic as f64)));
            let turn = TAU * harmonic as f64;
            slope += weight * turn * span * f64::from((amplitude.conj() * residual[harmonic]).im);
            curvature += weight
                * turn
                * turn
                * f64::from(amplitude.norm_sqr())
                * coverage.count as f64
                * coverage.spread;
        }
        self.error = curvature.sqrt().recip().min(0.5 / span);
        let limit = 0.5 / span / self.typical_harmonic();
        if curvature > 0.0 {
            self.estimate = self.frequency + (slope / curvature).clamp(-limit, limit);
        }
    }

    /// The root mean square of the harmonics, weighted by their scores.
    pub fn typical_harmonic(&self) -> f64 {
        let teeth = self.harmonics();
        let moment = |power: i32| {
            teeth
                .iter()
                .map(|tooth| f64::from(tooth.score) * (tooth.harmonic as f64).powi(power))
                .sum::<f64>()
        };
        (moment(2) / moment(0)).sqrt().max(1.0)
    }

    /// The comb at exactly `frequency`, with as many harmonics as it has use for.
    pub fn fixed(
        survey: &Survey,
        frequency: f64,
        origin: Origin,
        order: usize,
        skip: Option<usize>,
    ) -> Self {
        let mut comb = Self::at(survey, frequency, origin, (3 * order).max(16), skip);
        while comb.wants_more_harmonics(survey) {
            comb = Self::at(survey, frequency, origin, 4 * comb.teeth.len(), skip);
        }
        comb
    }

    fn wants_more_harmonics(&self, survey: &Survey) -> bool {
        2 * self.tally.order > self.teeth.len()
            && self.teeth.len() < harmonics_below_nyquist(self.frequency, survey.span())
    }

    /// The comb that fits best near `frequency`: at a whole period, if the data allow one.
    pub fn tuned(survey: &Survey, frequency: f64, order: usize) -> Self {
        let scope = Scope::whole(survey.span());
        let origin_of = |frequency: f64| {
            if alias(frequency.recip()) < 1e-9 { Origin::WholeNumber } else { Origin::Search }
        };
        let mut comb = Self::at(survey, frequency, origin_of(frequency), (3 * order).max(16), None);
        for _ in 0..8 {
            let grows = comb.wants_more_harmonics(survey);
            let target = comb
                .whole_frequency(scope)
                .unwrap_or(comb.estimate.clamp(scope.lowest, scope.highest));
            let shift = (target - comb.frequency).abs();
            let is_close =
                shift < (0.3 * comb.error).max(0.002 / scope.span / comb.typical_harmonic());
            if !grows && is_close && origin_of(target) == comb.origin {
                break;
            }
            let reach = comb.teeth.len().max(16) * if grows { 4 } else { 1 };
            comb = Self::at(survey, target, origin_of(target), reach, None);
        }
        comb
    }

    /// The frequency of the nearest whole period, if it loses less in fit than it saves in charge.
    fn whole_frequency(&self, scope: Scope) -> Option<f64> {
        let whole = self.estimate.recip().round().max(2.0).recip();
        let saving = scope.charge(Origin::Search, whole, self.tally)
            - scope.charge(Origin::WholeNumber, whole, self.tally);
        let loss = ((whole - self.estimate) / self.error).powi(2) / 2.0;
        (scope.holds(whole) && loss < saving.max(1.5)).then_some(whole)
    }

    /// The teeth that are in the tally.
    pub fn harmonics(&self) -> &[Tooth] {
        &self.teeth[..self.tally.order]
    }

    /// The variance that the comb holds.
    pub fn variance(&self) -> f32 {
        self.harmonics().iter().map(|tooth| tooth.variance).sum()
    }

    /// The cycle in the series' own terms, with every harmonic that stands out, even an aliased one.
    pub fn wave(&self, survey: &Survey) -> Vec<f32> {
        let mut harmonics: Vec<usize> =
            self.waveform.amplitudes.iter().map(|amplitude| amplitude.0).collect();
        let strays =
            self.teeth[self.tally.order..].iter().filter(|tooth| tooth.score > STRAY_SCORE);
        harmonics.extend(strays.map(|tooth| tooth.harmonic));
        // An edge sampled at a fractional period folds its high harmonics back among the low ones.
        let is_sharp = 2 * self.tally.order > self.teeth.len() && self.teeth.len() > 1;
        if self.origin != Origin::WholeNumber
            && is_sharp
            && self.teeth.len() == harmonics_below_nyquist(self.frequency, survey.span())
        {
            let at = |harmonic: usize| alias(self.frequency * harmonic as f64) * survey.span();
            for harmonic in self.teeth.len() + 1
                ..(4 * self.teeth.len() + 4).min(self.fold.dial.bins() / 3).min(256)
            {
                let is_apart = at(harmonic) > 1.0
                    && harmonics.iter().all(|&other| (at(other) - at(harmonic)).abs() > 0.7);
                if is_apart
                    && measure(survey, &self.fold, self.frequency, harmonic, 0.0).score
                        > STRAY_SCORE
                {
                    harmonics.push(harmonic);
                }
            }
        }
        let refitted = (harmonics.len() > self.waveform.amplitudes.len())
            .then(|| self.fold.fit(&harmonics, 1e-3));
        let amplitudes = refitted.as_ref().unwrap_or(&self.waveform).amplitudes.iter();
        let unwhitened = amplitudes.map(|&(h, amplitude)| {
            (h, amplitude / survey.filter.response(self.frequency * h as f64))
        });
        self.fold.dial.unroll(&self.fold.dial.shape(unwhitened), survey.coverage.len)
    }
}
