//! A day on a wall clock that nobody named, which moves by an hour once in the series.

use std::f64::consts::TAU;

use rustfft::num_complex::Complex64;

use crate::series::{DAY, HOUR};
use crate::stats::{detrended, variance};

/// A line through a shift of an hour climbs by an hour and a half at most. This allows for noise.
const MOST_SLIP: f64 = 2.5 * HOUR;

/// The shift must fit better than a steady slip by this many variances of a day's lateness.
const LEAST_GAIN: f64 = 6.0;

/// The day's timing is read off the strongest of this many harmonics.
const HARMONICS: u32 = 3;

/// Whether a cycle that was measured at `length` is a day with one shift, and no steady slip.
pub(super) fn is_shifted_day(values: &[f64], step: f64, length: f64) -> bool {
    let days = values.len() as f64 * step / DAY;
    if length == DAY || (length - DAY).abs() * days > MOST_SLIP || days < 6.0 || step > 2.0 * HOUR {
        return false;
    }
    let late = lateness(values, DAY / step);
    let (count, total) = (late.len() as f64, variance(&late) * late.len() as f64);
    let mean = late.iter().sum::<f64>() / count;
    let trend: f64 = late.iter().zip(0..).map(|(late, day)| (late - mean) * f64::from(day)).sum();
    let by_slip = total - 12.0 * trend * trend / (count * (count * count - 1.0));
    let shifts = late[..late.len() - 1].iter().zip(1..).scan(0.0, |sum, (late, before)| {
        *sum += late - mean;
        Some(*sum * *sum * count / (f64::from(before) * (count - f64::from(before))))
    });
    let by_shift = total - shifts.fold(0.0, f64::max);
    by_slip - by_shift > LEAST_GAIN * by_shift / (count - 3.0)
}

/// How late each whole day is for the mean one, in an arbitrary unit.
fn lateness(values: &[f64], per_day: f64) -> Vec<f64> {
    let rest = detrended(values, per_day.round() as usize);
    let by_day = |harmonic: u32| {
        let mut days = vec![Complex64::ZERO; (values.len() as f64 / per_day) as usize];
        let turn = Complex64::cis(TAU * f64::from(harmonic) / per_day);
        for (day, sum) in days.iter_mut().enumerate() {
            let [start, end] = [day, day + 1].map(|day| (day as f64 * per_day).ceil() as usize);
            let mut wave = Complex64::cis(TAU * f64::from(harmonic) * start as f64 / per_day);
            for value in rest.iter().take(end).skip(start) {
                *sum += if value.is_finite() { value * wave } else { Complex64::ZERO };
                wave *= turn;
            }
        }
        (days.iter().sum::<Complex64>(), days)
    };
    let strongest = (1..=HARMONICS).map(by_day).max_by(|a, b| a.0.norm().total_cmp(&b.0.norm()));
    let (mean, days) = strongest.unwrap_or_default();
    days.iter().map(|day| (day / mean).im).collect()
}
