//! What the model sees of each row: its value, or for a counter its rise in one step.

use serde::{Deserialize, Serialize};

use crate::axis::Samples;
use crate::series::{Calendar, Clock};

/// How a series was sampled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sampling {
    /// The clock on which the steps are even.
    pub clock: Clock,
    /// The typical time between rows.
    pub step: f64,
    /// Whether rows are a whole number of steps apart.
    pub is_exact: bool,
}

impl Sampling {
    pub(super) fn steps_between(&self, calendar: &Calendar, from: f64, to: f64) -> f64 {
        // The wall clock may run backwards, and rounding makes up for its hour.
        let clock = if self.clock == Clock::Wall { Clock::Elapsed } else { self.clock };
        let steps = (calendar.read(clock, to) - calendar.read(clock, from)) / self.step;
        if self.is_exact && steps > 0.5 { steps.round() } else { steps.abs() }
    }
}

/// A counter's value at a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Total {
    pub at: f64,
    pub value: f64,
}

/// How the model's quantity becomes a row's value: `base + steps * quantity`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Basis {
    pub base: f64,
    /// 0 where a counter starts or is reset, so that nothing is known of its rise.
    pub steps: f64,
}

impl Basis {
    pub(super) const PLAIN: Self = Self { base: 0.0, steps: 1.0 };

    /// For a counter that stood at `last`, and shows `value` at a time.
    pub(super) fn of_counter(
        last: Option<Total>,
        Total { at, value }: Total,
        sampling: &Sampling,
        calendar: &Calendar,
    ) -> Self {
        match last {
            Some(last) if !value.is_finite() || value >= last.value / 2.0 => {
                Self { base: last.value, steps: sampling.steps_between(calendar, last.at, at) }
            }
            _ => Self { base: 0.0, steps: 0.0 },
        }
    }

    /// The model's quantity for a value; NaN if it has none.
    pub(super) fn quantity(self, value: f64) -> f64 {
        let quantity = (value - self.base) / self.steps;
        if quantity.is_finite() { quantity } else { f64::NAN }
    }
}

/// The basis of each sample, kept as the place of the last total before it. Empty for a gauge.
#[derive(Default)]
pub(super) struct Bases(Vec<u32>);

impl Bases {
    const NONE: u32 = u32::MAX;

    pub(super) fn of_counter(samples: &Samples) -> Self {
        let mut last = Self::NONE;
        let before = |(value, place): (&f64, u32)| {
            let next = if value.is_finite() { place } else { last };
            std::mem::replace(&mut last, next)
        };
        Self(samples.values.iter().zip(0..Self::NONE).map(before).collect())
    }

    #[inline]
    pub(super) fn get(&self, i: usize, samples: &Samples, sampling: &Sampling) -> Basis {
        let Some(&last) = self.0.get(i) else { return Basis::PLAIN };
        let total = |i: usize| Total { at: samples.at[i], value: samples.values[i] };
        let last = (last != Self::NONE).then(|| total(last as usize));
        Basis::of_counter(last, total(i), sampling, &samples.line.calendar)
    }
}
