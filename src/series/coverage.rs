//! Which samples of a series have a value.

use std::ops::{Add, Mul, Range, Sub};

use multiversion::multiversion;

/// The stretches with values. The first and last samples have one, unless it was padded.
#[derive(Clone)]
pub(crate) struct Coverage {
    pub len: usize,
    pub runs: Vec<Range<usize>>,
    /// How many samples have a value.
    pub count: usize,
    /// The mean and the variance of those samples' positions.
    pub centre: f64,
    pub spread: f64,
}

impl Coverage {
    pub fn of(values: &[f64]) -> Self {
        let mut runs = Vec::new();
        if are_finite(values) {
            runs.push(0..values.len());
        } else {
            let mut start = 0;
            for run in values.chunk_by(|a, b| a.is_finite() == b.is_finite()) {
                if run[0].is_finite() {
                    runs.push(start..start + run.len());
                }
                start += run.len();
            }
        }
        let count: usize = runs.iter().map(Range::len).sum();
        let middle = |run: &Range<usize>| (run.start + run.end) as f64 / 2.0 - 0.5;
        let mean = |of: &dyn Fn(&Range<usize>) -> f64| {
            runs.iter().map(|run| run.len() as f64 * of(run)).sum::<f64>() / count.max(1) as f64
        };
        let centre = mean(&middle);
        let spread =
            mean(&|run| (middle(run) - centre).powi(2) + ((run.len() as f64).powi(2) - 1.0) / 12.0);
        Self { len: values.len(), runs, count, centre, spread }
    }

    /// The same with a gap at the end, if it is shorter than `len`.
    pub fn padded(mut self, len: usize) -> Self {
        if len > self.len {
            self.runs.push(len..len);
            self.len = len;
        }
        self
    }

    pub fn has_gaps(&self) -> bool {
        self.count < self.len
    }

    pub fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.windows(2).map(|pair| pair[0].end..pair[1].start)
    }

    /// Draws a straight line across each gap.
    pub fn bridge<T>(&self, values: &mut [T])
    where
        T: Copy + From<f32> + Add<Output = T> + Sub<Output = T> + Mul<Output = T>,
    {
        for gap in self.gaps() {
            let (before, after, steps) =
                (values[gap.start - 1], values[gap.end], (gap.len() + 1) as f32);
            for (i, value) in values[gap].iter_mut().enumerate() {
                *value = before + (after - before) * T::from((i + 1) as f32 / steps);
            }
        }
    }

    /// Sets each gap to zero.
    pub fn blank(&self, values: &mut [f32]) {
        self.gaps().for_each(|gap| values[gap].fill(0.0));
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn are_finite(values: &[f64]) -> bool {
    let mut gaps = 0u64;
    for value in values {
        gaps |= u64::from(!value.is_finite());
    }
    gaps == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_value_that_is_not_finite_is_seen_wherever_it_is() {
        assert!(are_finite(&[f64::MAX; 70]));
        for (place, gap) in (0..70).zip([f64::NAN, f64::INFINITY, -f64::INFINITY].repeat(24)) {
            let mut values = [1.0; 70];
            values[place] = gap;
            assert!(!are_finite(&values), "{place}");
        }
    }
}
