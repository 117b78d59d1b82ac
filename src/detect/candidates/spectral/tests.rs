//! The tuned kernels against plain versions of themselves.

use std::f64::consts::TAU;

use rustfft::num_complex::Complex64;

use super::comb::phase_bins::{Dial, PhaseBins};

use super::noise::Periodogram;

use crate::series::Coverage;
use crate::series::testing::{noise, singles};
use crate::stats::{fft, vector};

fn narrowed(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

fn plain_dft(values: &[f64], frequency: f64) -> Complex64 {
    let terms = values.iter().enumerate().filter(|(_, value)| value.is_finite());
    terms.map(|(t, value)| Complex64::cis(-TAU * frequency * t as f64) * value).sum()
}

#[test]
fn sums_and_peaks_match_plain_loops_at_every_length() {
    for len in 1..70 {
        let (a, b) = (singles(1, len), singles(2, len));
        let plain =
            |term: fn(f32, f32) -> f32| a.iter().zip(&b).map(|(&a, &b)| term(a, b)).sum::<f32>();
        assert!((vector::sum(&a) - plain(|a, _| a)).abs() < 1e-4);
        assert!((vector::dot(&a, &b) - plain(|a, b| a * b)).abs() < 1e-4);
        assert!((vector::squared_distance(&a, &b) - plain(|a, b| (a - b).powi(2))).abs() < 1e-3);
        assert_eq!(
            vector::peak(&a),
            a.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
        );
    }
}

#[test]
fn the_quick_logarithm_is_as_good_as_it_says() {
    for x in (-3000..3000).map(|i| (i as f32 / 100.0).exp()) {
        assert!((f64::from(vector::quick_ln(x)) - f64::from(x).ln()).abs() < 3e-5, "ln {x}");
    }
}

#[test]
fn the_high_pass_subtracts_a_centred_mean() {
    let values = singles(3, 40);
    for window in [3, 9, 39, 101] {
        for (i, passed) in vector::high_pass(&values, window as f64).into_iter().enumerate() {
            let reach = (window / 2).min(i).min(39 - i);
            let mean = values[i - reach..=i + reach].iter().sum::<f32>() / (2 * reach + 1) as f32;
            assert!((passed - (values[i] - mean)).abs() < 1e-5, "window {window}, sample {i}");
        }
    }
}

#[test]
fn the_periodogram_matches_a_plain_transform() {
    for len in [9, 37, 100, 577] {
        let (values, size) = (noise(4, len), fft::quick_size(2 * len));
        assert!(size >= 2 * len && size.is_multiple_of(4));
        for (bin, power) in
            fft::power_spectrum(&narrowed(&values), size, len, 0.0).into_iter().enumerate()
        {
            let exact = plain_dft(&values, bin as f64 / size as f64).norm_sqr() / len as f64;
            assert!((f64::from(power) - exact).abs() < 1e-3, "length {len}, bin {bin}");
        }
    }
}

#[test]
fn a_fold_gives_each_harmonic_of_a_series_with_gaps() {
    let mut values = noise(5, 700);
    values[100..180].fill(f64::NAN);
    let frequency = 1.0 / 37.3;
    let fold = PhaseBins::new(&narrowed(&values), &Coverage::of(&values), Dial::new(frequency, 64));
    for harmonic in 1..=8 {
        let folded =
            Complex64::new(fold.spectrum[harmonic].re.into(), fold.spectrum[harmonic].im.into());
        // Rounding to one of 512 bins turns each term by up to π·harmonic/512.
        let tolerance = 3.0 * 620f64.sqrt() * harmonic as f64 / 256.0;
        assert!((folded - plain_dft(&values, frequency * harmonic as f64)).norm() < tolerance);
    }
}

#[test]
fn a_fold_recovers_a_waveform_from_two_and_a_half_cycles() {
    let values: Vec<f64> = (0..160)
        .map(|t| TAU * f64::from(t) / 64.0)
        .map(|x| 1.0 + 2.0 * x.cos() + (3.0 * x).sin())
        .collect();
    let fit = PhaseBins::new(&narrowed(&values), &Coverage::of(&values), Dial::new(1.0 / 64.0, 3))
        .fit(&[1, 2, 3], 1e-9);
    for ((_, found), (re, im)) in
        fit.amplitudes.into_iter().zip([(1.0, 0.0), (0.0, 0.0), (0.0, -0.5)])
    {
        assert!((found.re - re).abs() < 1e-3 && (found.im - im).abs() < 1e-3, "{found}");
    }
}

#[test]
fn the_drift_model_follows_autoregressive_noise() {
    for phi in [-0.6, 0.0, 0.5, 0.95, 1.0] {
        let mut values = noise(6, 8192);
        (1..values.len()).for_each(|t| values[t] += phi * values[t - 1]);
        let spectrum =
            Periodogram::new(&narrowed(&values), 1e-12, &Coverage::of(&values)).spectrum();
        for (frequency, drift) in
            spectrum.frequencies.iter().zip(&spectrum.drift).filter(|bin| *bin.0 > 0.01)
        {
            let exact = 1.0 / (1.0 + phi * phi - 2.0 * phi * (TAU * frequency).cos());
            assert!(
                (drift / exact).ln().abs() < 0.45,
                "φ {phi}, frequency {frequency}: {drift} for {exact}"
            );
        }
    }
}
