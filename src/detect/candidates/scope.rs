//! Sorted times: their resolution, and the frequencies to search in them.

use crate::detect::Detector;
use crate::stats::median;

/// The gaps between distinct times.
pub(crate) fn gaps(times: &[f64]) -> Vec<f64> {
    times.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect()
}

/// The longest step of which every gap is a whole number, or 0 if the times lie on no lattice.
pub(crate) fn resolution(times: &[f64]) -> f64 {
    /// A gap within this share of a step of a whole number is one, but for rounding.
    const OFF_STEP: f64 = 0.01;
    /// The least gap is split into at most this many steps, which bounds the cost.
    const MOST_PARTS: u32 = 1000;
    /// A step under this share of the typical gap is too fine to matter.
    const FINEST: f64 = 1e-4;
    let mut gaps = gaps(times);
    let Some(least) = gaps.iter().copied().reduce(f64::min) else { return 0.0 };
    let typical = median(&mut gaps);
    // A gap of many steps magnifies the rounding in the step, so the step is refitted as it goes.
    let refitted = |mut step: f64| {
        let (mut length, mut steps) = (0.0, 0.0);
        for &gap in &gaps {
            let count = (gap / step).round();
            if (gap / step - count).abs() > OFF_STEP {
                return None;
            }
            (length, steps) = (length + gap, steps + count);
            step = length / steps;
        }
        Some(step)
    };
    let steps = (1..=MOST_PARTS).map(|parts| least / f64::from(parts));
    steps.take_while(|&step| step > FINEST * typical).find_map(refitted).unwrap_or(0.0)
}

/// Above this many cycles per span, rounding leaves too little of a phase.
pub(crate) const MOST_GIVEN_CYCLES: f64 = 1e12;

/// The frequencies of the given periods, up to `highest`. `None` if that leaves none of them.
pub(crate) fn given(detector: &Detector, span: f64, highest: f64) -> Option<Vec<f64>> {
    let all = detector.periods.iter().map(|period| span / period);
    let given: Vec<f64> = all.filter(|frequency| (1.0..=highest).contains(frequency)).collect();
    (given.is_empty() == detector.periods.is_empty()).then_some(given)
}

/// The frequencies to search, in cycles per span.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpanScope {
    pub low: f64,
    pub high: f64,
    /// Above this, a lattice of times makes every frequency an alias of a lower one.
    pub nyquist: f64,
}

impl SpanScope {
    /// The scope that `detector` asks for, up to `default_high` if it sets no minimum period, and
    /// never above `limit`.
    pub fn new(
        detector: &Detector,
        span: f64,
        resolution: f64,
        (default_high, limit): (f64, f64),
        notes: &mut Vec<String>,
    ) -> Self {
        /// A maximum period below the usual minimum would leave no scope, so it spans this ratio.
        const LEAST_RATIO: f64 = 4.0;
        let nyquist = span / (2.0 * resolution);
        let low = detector.max_period.map_or(2.0, |max| (span / max).max(1.0));
        let high =
            detector.min_period.map_or(default_high.max(LEAST_RATIO * low), |min| span / min);
        if high.min(nyquist) > limit && detector.periods.is_empty() {
            notes.push(format!("periods under 1/{limit:.0} of the span were not searched"));
        }
        Self { low, high: high.min(nyquist).min(limit), nyquist }
    }

    /// Whether an estimate that may be off by `error` can lie in the scope.
    pub fn holds(&self, frequency: f64, error: f64) -> bool {
        frequency + error >= self.low && frequency - error <= self.high
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolution_is_the_greatest_common_step() {
        assert_eq!(resolution(&[0.0, 300.0, 420.0, 420.0, 600.0, 840.0]), 60.0);
        let tenths = [1e9, 1e9 + 0.3, 1e9 + 0.5, 1e9 + 7.1, 1e9 + 7.9];
        assert!((resolution(&tenths) - 0.1).abs() < 1e-6);
        let roots: Vec<f64> = (0..20).map(|i| f64::from(i).sqrt()).collect();
        assert_eq!(resolution(&roots), 0.0);
    }
}
