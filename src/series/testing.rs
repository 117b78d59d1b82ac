//! Series for tests.

use std::f64::consts::TAU;

use jiff::civil::Date;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::{Series, Stamps, Times, Values, Zone};

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn normal(rng: &mut ChaCha8Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// Standard Gaussian white noise.
pub fn noise(seed: u64, len: usize) -> Vec<f64> {
    rng(seed).sample_iter(StandardNormal).take(len).collect()
}

/// The same in single precision.
pub fn singles(seed: u64, len: usize) -> Vec<f32> {
    noise(seed, len).into_iter().map(|value| value as f32).collect()
}

/// The values less their least-squares line, and its slope.
pub fn less_line(values: &[f64]) -> (Vec<f64>, f64) {
    let n = values.len() as f64;
    let points = || values.iter().enumerate().map(|(i, y)| (i as f64 - (n - 1.0) / 2.0, y));
    let mean = values.iter().sum::<f64>() / n;
    let slope =
        points().map(|(t, y)| t * y).sum::<f64>() / points().map(|(t, _)| t * t).sum::<f64>();
    (points().map(|(t, y)| y - mean - slope * t).collect(), slope)
}

pub fn wave(at: f64, period: f64) -> f64 {
    (TAU * at / period).sin()
}

/// `shape` of each time, plus noise of the given size.
pub fn noisy<T: Copy>(times: &[T], size: f64, shape: impl Fn(T) -> f64) -> Vec<f64> {
    let mut rng = rng(7);
    times.iter().map(|&time| shape(time) + size * normal(&mut rng)).collect()
}

const EPOCH: Date = jiff::civil::date(1970, 1, 1);

/// The midnight that begins a date, in seconds since 1970.
pub fn midnight(date: &str) -> i64 {
    date.parse::<Date>().unwrap().duration_since(EPOCH).as_secs()
}

pub fn date_of(second: i64) -> Date {
    EPOCH + jiff::SignedDuration::from_secs(second)
}

pub fn steps(first: &str, step: i64, count: i64) -> Vec<i64> {
    (0..count).map(|i| midnight(first) + i * step).collect()
}

pub fn berlin() -> Zone {
    Zone::parse("Europe/Berlin").unwrap()
}

/// The reading of Berlin's wall clock at a second since 1970.
pub fn in_berlin(second: i64) -> i64 {
    second + i64::from(berlin().offset_at(second))
}

pub fn stamped<'a>(seconds: &'a [i64], zone: Stamps<'a>, values: &'a [f64]) -> Series<'a> {
    Series {
        times: Times::Instants { ticks: seconds, per_second: 1, zone },
        values: Values::Numbers(values),
    }
}

pub fn naive<'a>(seconds: &'a [i64], values: &'a [f64]) -> Series<'a> {
    stamped(seconds, Stamps::Naive, values)
}

pub fn in_rows(values: &[f64]) -> Series<'_> {
    Series { times: Times::Rows, values: Values::Numbers(values) }
}

pub fn numbered<'a>(times: &'a [f64], values: &'a [f64]) -> Series<'a> {
    Series { times: Times::Numbers(times), values: Values::Numbers(values) }
}
