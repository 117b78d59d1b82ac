//! Folds a series at a frequency, which gives every harmonic for one pass over the data.

use rustfft::num_complex::Complex32;

use crate::series::Coverage;
use crate::stats::{fft, vector};

/// Steps of conjugate gradients, which only a series of few cycles or long gaps uses up.
const MOST_STEPS: usize = 8;
/// A step this many times the usual is in a direction that the samples barely see.
const LONGEST_STEP: f32 = 30.0;

/// The phase of each sample, as one of a power-of-two number of bins.
#[derive(Clone, Copy)]
pub(crate) struct Dial {
    /// Cycles per sample, in units of 2⁻⁶⁴.
    step: u64,
    bits: u32,
}

impl Dial {
    /// A dial fine enough for `harmonics` harmonics.
    pub fn new(frequency: f64, harmonics: usize) -> Self {
        let bits = (8 * harmonics).max(128).next_power_of_two().trailing_zeros();
        Self { step: (frequency * 2f64.powi(64)) as u64, bits }
    }

    pub fn bins(self) -> usize {
        1 << self.bits
    }

    /// The bins of the samples from `start` on.
    #[inline(always)]
    fn from(self, start: usize) -> impl Iterator<Item = usize> {
        // Just over half a bin, so that a phase on the line between two bins always rounds one way.
        let rounding = (1u64 << (63 - self.bits)) + (1 << (53 - self.bits));
        let mut phase = self.step.wrapping_mul(start as u64).wrapping_add(rounding);
        std::iter::repeat_with(move || {
            let bin = (phase >> (64 - self.bits)) as usize;
            phase = phase.wrapping_add(self.step);
            bin
        })
    }

    /// A shape with one value for each bin, repeated over `len` samples.
    pub fn unroll(self, shape: &[f32], len: usize) -> Vec<f32> {
        let mut wave = vec![0.0; len];
        for (value, bin) in wave.iter_mut().zip(self.from(0)) {
            *value = shape[bin];
        }
        wave
    }

    /// The shape whose complex amplitude at each harmonic is given.
    pub fn shape(self, amplitudes: impl Iterator<Item = (usize, Complex32)>) -> Vec<f32> {
        let mut spectrum = vec![Complex32::ZERO; self.bins() / 2 + 1];
        amplitudes.for_each(|(harmonic, amplitude)| spectrum[harmonic] = amplitude);
        fft::inverse(spectrum)
    }
}

/// For each phase bin: the count, and the sums of time, value and their product. Time is measured
/// from the centre of the series, in spans.
pub(crate) struct PhaseBins {
    pub dial: Dial,
    bins: Vec<[f32; 4]>,
    count: f32,
    /// The DFT of the series at each harmonic.
    pub spectrum: Vec<Complex32>,
}

/// The least-squares fit of some harmonics and a constant.
pub(crate) struct Waveform {
    /// The waveform is the sum of 2·Re(amplitude·exp(2πi·harmonic·phase)).
    pub amplitudes: Vec<(usize, Complex32)>,
    /// Its value in each phase bin.
    pub shape: Vec<f32>,
}

impl PhaseBins {
    pub fn new(values: &[f32], coverage: &Coverage, dial: Dial) -> Self {
        let mut bins = vec![[0.0f32; 4]; dial.bins()];
        let tick = 1.0 / coverage.len as f32;
        for run in &coverage.runs {
            let start = (run.start as f64 - coverage.centre) as f32 * tick;
            for ((&value, bin), i) in
                values[run.clone()].iter().zip(dial.from(run.start)).zip(0i32..)
            {
                let time = start + i as f32 * tick;
                let (sums, terms) = (&mut bins[bin], [1.0, time, value, value * time]);
                *sums = std::array::from_fn(|k| sums[k] + terms[k]);
            }
        }
        let spectrum = fft::forward(&mut bins.iter().map(|bin| bin[2]).collect::<Vec<_>>());
        Self { dial, bins, count: coverage.count as f32, spectrum }
    }

    /// Fits `harmonics` by conjugate gradients, until a step explains less than `tolerance`.
    ///
    /// With many cycles and no gaps the harmonics are orthogonal, and the first step is the answer.
    pub fn fit(&self, harmonics: &[usize], tolerance: f32) -> Waveform {
        let harmonics = || std::iter::once(0).chain(harmonics.iter().copied());
        let energy = |z: &[Complex32]| {
            2.0 * z.iter().map(Complex32::norm_sqr).sum::<f32>() - z[0].norm_sqr()
        };
        let mut gradient: Vec<Complex32> = harmonics().map(|h| self.spectrum[h]).collect();
        let mut direction = gradient.clone();
        let mut fit = Waveform {
            amplitudes: harmonics().map(|h| (h, Complex32::ZERO)).collect(),
            shape: vec![0.0; self.bins.len()],
        };
        for _ in 0..MOST_STEPS {
            let slope = energy(&gradient);
            let shape = self.dial.shape(harmonics().zip(direction.iter().copied()));
            let mut weighted: Vec<f32> =
                shape.iter().zip(&self.bins).map(|(value, bin)| value * bin[0]).collect();
            let step = slope / vector::dot(&weighted, &shape);
            if !(step > 0.0 && step * self.count < LONGEST_STEP) {
                break;
            }
            fit.amplitudes
                .iter_mut()
                .zip(&direction)
                .for_each(|(amplitude, d)| amplitude.1 += d * step);
            fit.shape.iter_mut().zip(&shape).for_each(|(value, d)| *value += d * step);
            let response = fft::forward(&mut weighted);
            gradient.iter_mut().zip(harmonics()).for_each(|(g, h)| *g -= response[h] * step);
            let remaining = energy(&gradient);
            if remaining / self.count < tolerance {
                break;
            }
            direction
                .iter_mut()
                .zip(&gradient)
                .for_each(|(d, g)| *d = g + *d * (remaining / slope));
        }
        fit.amplitudes.remove(0);
        fit
    }

    /// The DFT, at each harmonic, of time multiplied by what `waveform` leaves unexplained.
    pub fn time_weighted_residual(&self, waveform: &Waveform) -> Vec<Complex32> {
        fft::forward(
            &mut self
                .bins
                .iter()
                .zip(&waveform.shape)
                .map(|(bin, fit)| bin[3] - bin[1] * fit)
                .collect::<Vec<_>>(),
        )
    }
}
