//! Folds a series at a frequency, which gives every harmonic for one pass over the data.

use multiversion::multiversion;
use rustfft::num_complex::Complex32;

use crate::series::Coverage;
use crate::stats::{fft, vector};

/// Steps of conjugate gradients, which only a series of few cycles or long gaps uses up.
const MOST_STEPS: usize = 8;
/// A step this many times the usual is in a direction that the samples barely see.
const LONGEST_STEP: f32 = 30.0;

/// A short whole period is folded several cycles at a time, to fill this many lanes.
const FEWEST_COLUMNS: usize = 24;

/// The phase of each sample, as one of a power-of-two number of bins.
#[derive(Clone, Copy)]
pub(crate) struct Dial {
    /// Cycles per sample, in units of 2⁻⁶⁴.
    step: u64,
    bits: u32,
    /// The period, if it is whole, after which the bins repeat.
    whole: Option<usize>,
}

impl Dial {
    /// A dial fine enough for `harmonics` harmonics.
    pub fn new(frequency: f64, harmonics: usize) -> Self {
        let bits = (8 * harmonics).max(128).next_power_of_two().trailing_zeros();
        let period = vector::nearest(frequency.recip());
        let whole = (period.recip() == frequency).then_some(period as usize);
        Self { step: (frequency * 2f64.powi(64)) as u64, bits, whole }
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
        let (last, shape) = (self.bins() - 1, &shape[..self.bins()]);
        let distinct = self.whole.map_or(len, |period| period.min(len));
        let mut wave = vector::filled(distinct, self.from(0).map(|bin| shape[bin & last]));
        wave.reserve_exact(len - distinct);
        while wave.len() < len {
            wave.extend_from_within(..wave.len().min(len - wave.len()));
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
        let bins = match dial.whole.map(|period| FEWEST_COLUMNS.next_multiple_of(period)) {
            Some(width) if !coverage.has_gaps() && values.len() >= 3 * width => {
                by_columns(values, dial, width)
            }
            _ => binned(values, coverage, dial),
        };
        let spectrum = fft::forward(&bins.iter().map(|bin| bin[2]).collect::<Vec<_>>());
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
            let weighted: Vec<f32> =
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
            let response = fft::forward(&weighted);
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
            &self
                .bins
                .iter()
                .zip(&waveform.shape)
                .map(|(bin, fit)| bin[3] - bin[1] * fit)
                .collect::<Vec<_>>(),
        )
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn binned(values: &[f32], coverage: &Coverage, dial: Dial) -> Vec<[f32; 4]> {
    /// The terms of so many samples are made at once, which vectorises as their sums cannot.
    const BLOCK: usize = 64;
    let (mut bins, tick) = (vec![[0.0f32; 4]; dial.bins()], 1.0 / coverage.len as f32);
    let (mut terms, last) = ([[0.0; 4]; BLOCK], dial.bins() - 1);
    for run in &coverage.runs {
        for (block, first) in values[run.clone()].chunks(BLOCK).zip((run.start..).step_by(BLOCK)) {
            let start = (first as f64 - coverage.centre) as f32 * tick;
            for ((terms, &value), i) in terms.iter_mut().zip(block).zip(0..BLOCK as i32) {
                let time = start + i as f32 * tick;
                *terms = [1.0, time, value, value * time];
            }
            for (terms, bin) in terms[..block.len()].iter().zip(dial.from(first)) {
                let sums = &mut bins[bin & last];
                *sums = std::array::from_fn(|k| sums[k] + terms[k]);
            }
        }
    }
    bins
}

/// The same for a series with no gaps, whose bins repeat after `width` samples.
#[multiversion(targets("x86_64+avx2"))]
fn by_columns(values: &[f32], dial: Dial, width: usize) -> Vec<[f32; 4]> {
    let (tick, centre) = (1.0 / values.len() as f32, (values.len() - 1) as f64 / 2.0);
    let time = |position: f64| (position - centre) as f32 * tick;
    // For each column, the sum of the values, and of each times the time at which its row starts.
    let (mut sums, mut moments) = (vec![0.0; width], vec![0.0; width]);
    for (row, index) in values.chunks(width).zip(0u32..) {
        let start = time(f64::from(index) * width as f64);
        for ((sum, moment), value) in sums.iter_mut().zip(&mut moments).zip(row) {
            *sum += value;
            *moment += value * start;
        }
    }
    let mut bins = vec![[0.0f32; 4]; dial.bins()];
    let (rows, longer) = ((values.len() / width) as i32, (values.len() % width) as i32);
    for (((sum, moment), bin), column) in sums.iter().zip(moments).zip(dial.from(0)).zip(0i32..) {
        let count = rows + i32::from(column < longer);
        let middle = time(f64::from(column) + f64::from(count - 1) * width as f64 / 2.0);
        let terms =
            [count as f32, count as f32 * middle, *sum, moment + sum * column as f32 * tick];
        bins[bin] = std::array::from_fn(|k| bins[bin][k] + terms[k]);
    }
    bins
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn a_whole_period_is_folded_and_unrolled_as_any_other() {
        for (period, len) in [(2, 100), (7, 85), (24, 1001), (288, 900)] {
            let exact = noise(1, len);
            let values: Vec<f32> = exact.iter().map(|&value| value as f32).collect();
            let (dial, coverage) = (Dial::new(1.0 / period as f64, 16), Coverage::of(&exact));
            assert_eq!(dial.whole, Some(period));
            let plain = Dial { whole: None, ..dial };
            let [own, expected] =
                [dial, plain].map(|dial| PhaseBins::new(&values, &coverage, dial));
            let mut pairs = own.bins.as_flattened().iter().zip(expected.bins.as_flattened());
            assert!(pairs.all(|(own, expected)| (own - expected).abs() < 1e-4), "{period}");
            let shape: Vec<f32> = (0..dial.bins()).map(|bin| bin as f32).collect();
            assert_eq!(dial.unroll(&shape, len), plain.unroll(&shape, len));
        }
    }
}
