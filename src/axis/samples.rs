//! A series' distinct times, each with one value.

use std::borrow::Cow;
use std::sync::Arc;

use crate::series::{Fillers, Merge, Order, Series, Timeline, Values, Zone, increments};
use crate::stats::median;

/// A series in time order, with rows of one time merged. One that is so already is not copied.
#[derive(Clone, Debug)]
pub(crate) struct Samples<'a> {
    pub line: Timeline,
    /// The distinct times, ascending.
    pub at: Arc<Vec<f64>>,
    /// The number or the state's code at each; NaN where there is none, and 1 for an event.
    pub values: Cow<'a, [f64]>,
    /// How many rows repeat a time with another value than the row before.
    pub conflicts: usize,
    /// What was taken as gaps.
    pub notes: Vec<String>,
}

impl<'a> Samples<'a> {
    pub(crate) fn new(series: &Series<'a>, zone: Option<&Zone>) -> Self {
        Self::on(Timeline::new(series, zone), series.values)
    }

    pub(super) fn on(line: Timeline, values: Values<'a>) -> Self {
        let mut ordered: Cow<'a, [f64]> = match (values, &line.rows) {
            (Values::Numbers(numbers), Order::InTurn(rows)) => numbers[rows.clone()].into(),
            _ => line.rows.iter().map(|row| value_of(values, row)).collect(),
        };
        let fillers = matches!(values, Values::Numbers(_)).then(|| Fillers::find(&ordered));
        let notes =
            fillers.flatten().map(|fillers| fillers.blank(ordered.to_mut())).unwrap_or_default();
        if line.at.is_sorted_by(|a, b| a < b) && !ordered.iter().any(|value| value.is_infinite()) {
            return Self { at: line.at.clone(), line, values: ordered, conflicts: 0, notes };
        }
        let (mut at, mut merged) = (Vec::with_capacity(ordered.len()), Vec::new());
        let (mut rest, mut conflicts) = (&ordered[..], 0);
        for times in line.at.chunk_by(|a, b| a == b) {
            let (run, later) = rest.split_at(times.len());
            rest = later;
            at.push(times[0]);
            merged.push(merge_for(values).of(run));
            conflicts += run.windows(2).filter(|pair| (pair[1] - pair[0]).abs() > 0.0).count();
        }
        Self { line, at: Arc::new(at), values: merged.into(), conflicts, notes }
    }

    pub(crate) fn into_owned(self) -> Samples<'static> {
        let Self { line, at, values, conflicts, notes } = self;
        Samples { line, at, values: values.into_owned().into(), conflicts, notes }
    }

    /// The samples from `first` to `last`, both included.
    pub(super) fn between(&self, first: f64, last: f64, values: Values<'a>) -> Self {
        let mut line = self.line.clone();
        line.keep(line.at.partition_point(|&t| t < first)..line.at.partition_point(|&t| t <= last));
        Self::on(line, values)
    }

    /// The series' first row that has the time of the sample at this `place`.
    pub(crate) fn row_of(&self, place: usize) -> usize {
        self.line.rows.row(self.line.at.partition_point(|&at| at < self.at[place]))
    }

    /// How many rows repeat the time of another.
    pub(super) fn duplicates(&self) -> usize {
        self.line.rows.len() - self.at.len()
    }

    /// The median time between samples; NaN if there are under two.
    pub(crate) fn typical_gap(&self) -> f64 {
        median(&mut self.at.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>())
    }

    /// A counter's rise in each unit of time since the sample before; NaN at a reset.
    pub(crate) fn rates(&self) -> Vec<f64> {
        let mut rates = increments(&self.values);
        for (rate, times) in rates.iter_mut().skip(1).zip(self.at.windows(2)) {
            *rate /= times[1] - times[0];
        }
        rates
    }
}

pub(super) fn merge_for(values: Values<'_>) -> Merge {
    if matches!(values, Values::States(_)) { Merge::Least } else { Merge::Mean }
}

fn value_of(values: Values<'_>, row: usize) -> f64 {
    match values {
        Values::Numbers(numbers) => numbers[row],
        Values::States(states) => states[row].map_or(f64::NAN, f64::from),
        Values::Events => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Times;

    #[test]
    fn only_a_series_that_needs_work_is_copied() {
        let check = |times: [f64; 3], values: [f64; 3], expected: &[f64], is_shared: bool| {
            let series = Series { times: Times::Numbers(&times), values: Values::Numbers(&values) };
            let samples = Samples::new(&series, None);
            assert_eq!(format!("{:?}", samples.values), format!("{expected:?}"));
            assert_eq!(matches!(samples.values, Cow::Borrowed(_)), is_shared);
        };
        check([1.0, 2.0, 4.0], [5.0, f64::NAN, 7.0], &[5.0, f64::NAN, 7.0], true);
        check([f64::NAN, 2.0, 4.0], [5.0, 6.0, 7.0], &[6.0, 7.0], true);
        check([1.0, 2.0, 4.0], [5.0, f64::INFINITY, 7.0], &[5.0, f64::NAN, 7.0], false);
        check([2.0, 1.0, 4.0], [5.0, 6.0, 7.0], &[6.0, 5.0, 7.0], false);
        check([1.0, 1.0, 4.0], [5.0, 6.0, 7.0], &[5.5, 7.0], false);
    }
}
