//! The entry point for each kind of series.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::candidates::{events, numbers, symbols, uneven};
use super::{Detection, Detector, Findings, decide};
use crate::series::{note_on_strays, without_strays};
use crate::{Error, Result};

impl Detector {
    /// Judges evenly spaced values. NaN and infinities are gaps.
    ///
    /// ```
    /// let values: Vec<f64> = (0..700).map(|day| if day % 7 < 5 { 10.0 } else { 2.0 }).collect();
    /// let detection = periodik::Detector::new().alpha(0.001).max_period(30.0).detect(&values)?;
    /// assert_eq!((detection.period(), detection.kappa), (Some(7.0), Some(1)));
    /// # Ok::<(), periodik::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an option makes no sense.
    pub fn detect(&self, values: &[f64]) -> Result<Detection> {
        self.validate()?;
        Ok(decide(numbers::find(self, values)))
    }

    /// Judges each row of a matrix as [`detect`](Self::detect) does, on rayon's current pool.
    ///
    /// For one series in each column, give `matrix.t()`. A row is copied only if its values are not
    /// side by side in memory.
    ///
    /// ```
    /// use periodik::ndarray::Array2;
    ///
    /// let saws = Array2::from_shape_fn((3, 120), |(row, step)| (step % (row + 4)) as f64);
    /// let found = periodik::Detector::new().detect_rows(saws.view())?;
    /// let periods: Vec<_> = found.iter().map(|detection| detection.period()).collect();
    /// assert_eq!(periods, [Some(4.0), Some(5.0), Some(6.0)]);
    /// # Ok::<(), periodik::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an option makes no sense.
    pub fn detect_rows(&self, matrix: ArrayView2<'_, f64>) -> Result<Vec<Detection>> {
        self.validate()?;
        let detect = |row: usize| {
            let row = matrix.row(row);
            row.as_slice().map_or_else(|| self.detect(&row.to_vec()), |row| self.detect(row))
        };
        (0..matrix.nrows()).into_par_iter().map(detect).collect()
    }

    /// Judges values taken at uneven times, such as a light curve. Periods are in the unit of `times`.
    ///
    /// The times may come in any order. A pair with a NaN or an infinity is left out. To find a
    /// period shorter than two typical steps, set [`min_period`](Self::min_period).
    ///
    /// ```
    /// let times: Vec<f64> = (0..150).map(|i| f64::from(i).powf(1.2)).collect();
    /// let values: Vec<f64> = times.iter().map(|t| (std::f64::consts::TAU * t / 3.3).sin()).collect();
    /// let detection = periodik::Detector::new().min_period(1.0).detect_uneven(&times, &values)?;
    /// assert!((detection.period().unwrap() - 3.3).abs() < 1e-3);
    /// # Ok::<(), periodik::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an option makes no sense, or the two slices differ in length.
    pub fn detect_uneven(&self, times: &[f64], values: &[f64]) -> Result<Detection> {
        self.validate()?;
        if times.len() != values.len() {
            return Err(Error::usage(format!(
                "there are {} times but {} values; each value needs one time",
                times.len(),
                values.len()
            )));
        }
        let mut pairs: Vec<_> = times.iter().copied().zip(values.iter().copied()).collect();
        pairs.retain(|(time, value)| time.is_finite() && value.is_finite());
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let missing = (times.len() - pairs.len()) as f64 / times.len().max(1) as f64;
        let (times, values): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
        let kept = without_strays(&times);
        let mut findings = uneven::find(self, &times[kept.clone()], &values[kept.clone()]);
        findings.notes.splice(..0, note_on_strays(times.len() - kept.len()));
        Ok(decide(Findings { missing, ..findings }))
    }

    /// Judges the times at which something happened. Periods are in the unit of `times`.
    ///
    /// The times may come in any order, and may repeat. NaN and infinities are left out.
    ///
    /// ```
    /// let beats = (0..100).filter(|i| i % 11 != 3).map(f64::from);
    /// let times: Vec<f64> = beats.map(|i| 300.0 * i + 10.0 * (i * i).sin()).collect();
    /// let detection = periodik::Detector::new().detect_events(&times)?;
    /// assert_eq!(detection.period().map(f64::round), Some(300.0));
    /// # Ok::<(), periodik::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an option makes no sense.
    pub fn detect_events(&self, times: &[f64]) -> Result<Detection> {
        self.validate()?;
        let mut times: Vec<f64> = times.iter().copied().filter(|time| time.is_finite()).collect();
        times.sort_unstable_by(f64::total_cmp);
        let kept = &times[without_strays(&times)];
        let mut findings = events::find(self, kept);
        findings.notes.splice(..0, note_on_strays(times.len() - kept.len()));
        Ok(decide(findings))
    }

    /// Judges evenly spaced states, such as a machine's modes. Give each distinct state any number
    /// of its own; `None` is a gap.
    ///
    /// ```
    /// let steps: Vec<_> = [0, 1, 0, 2, 3].repeat(20).into_iter().map(Some).collect();
    /// assert_eq!(periodik::Detector::new().detect_states(&steps)?.period(), Some(5.0));
    /// # Ok::<(), periodik::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an option makes no sense.
    pub fn detect_states(&self, states: &[Option<u32>]) -> Result<Detection> {
        self.validate()?;
        Ok(decide(symbols::find(self, states)))
    }
}
