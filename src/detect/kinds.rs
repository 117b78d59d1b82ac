//! The entry points for series other than evenly spaced numbers.

use super::{Detection, Detector, events, symbols, uneven};
use crate::{Error, Result};

impl Detector {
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
        Ok(uneven::judge(self, times, values))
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
        Ok(events::judge(self, times))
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
        Ok(symbols::judge(self, states))
    }
}
