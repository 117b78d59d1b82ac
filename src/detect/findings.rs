//! What a source of candidates hands to the decision.

use super::outcome::{Candidate, Period, Spectrum};
use super::states::Observations;
use crate::ring::Cuts;

/// A series with fewer values is too short to search.
pub(crate) const FEWEST_POINTS: usize = 8;

/// What a search has seen of a series. It holds no verdict.
#[derive(Default)]
pub(crate) struct Findings {
    pub significant: Vec<Significant>,
    pub rejected: Vec<Candidate>,
    /// For `explain`: the period of one of `rejected`, and the series as seen at it.
    pub runner_up: Option<(f64, Observations)>,
    pub spectrum: Option<Spectrum>,
    pub background: Background,
    /// Whether the periods leave nothing in which another cycle could hide.
    pub leaves_white_noise: bool,
    /// Whether cheap evidence shows a cycle in some part of the series.
    pub may_repeat_in_part: bool,
    /// The length of the series, in the unit of the periods.
    pub span: f64,
    pub points: usize,
    pub missing: f64,
    pub notes: Vec<String>,
}

/// What a series is like, apart from any cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Background {
    TooShort,
    Constant,
    Drift,
    #[default]
    Noise,
}

impl Background {
    pub fn drift_if(drifts: bool) -> Self {
        if drifts { Self::Drift } else { Self::Noise }
    }
}

/// A period that noise does not explain. It is reported only if its states close a ring.
pub(crate) struct Significant {
    pub period: Period,
    pub observations: Observations,
    /// What the user is told if this is the strongest period reported.
    pub note: Option<String>,
    /// Another period that explains the same lines, and takes this one's place if it has no ring.
    pub fallback: Option<Box<Significant>>,
}

impl Period {
    /// Sets the length, and stretches the interval to hold it.
    pub(crate) fn round_to(&mut self, length: f64) {
        (self.length, self.low, self.high) = (length, self.low.min(length), self.high.max(length));
    }
}

impl Significant {
    pub fn new(period: Period, observations: Observations) -> Self {
        Self { period, observations, note: None, fallback: None }
    }
}

impl Findings {
    pub fn new(points: usize, missing: f64, span: f64) -> Self {
        Self { points, missing, span, ..Self::default() }
    }

    /// The findings for a series that is too short or constant, and so needs no search.
    pub fn of_trivial(points: usize, missing: f64, is_constant: bool) -> Option<Self> {
        let background = match (points, is_constant) {
            (..FEWEST_POINTS, _) => Background::TooShort,
            (_, true) => Background::Constant,
            _ => return None,
        };
        Some(Self { background, ..Self::new(points, missing, 0.0) })
    }

    /// The significant periods.
    pub fn periods(&self) -> impl Iterator<Item = &Period> {
        self.significant.iter().map(|found| &found.period)
    }

    /// Whether one of them is a ring's.
    pub fn has_ring(&self) -> bool {
        self.significant
            .iter()
            .any(|found| matches!(found.observations, Observations::Stages { .. }))
    }

    /// Changes each significant period, and each fallback.
    pub fn for_each_period(&mut self, mut change: impl FnMut(&mut Period)) {
        self.for_each(|found| change(&mut found.period));
    }

    fn for_each(&mut self, mut change: impl FnMut(&mut Significant)) {
        for found in &mut self.significant {
            let mut next = Some(found);
            while let Some(found) = next {
                change(found);
                next = found.fallback.as_deref_mut();
            }
        }
    }

    fn for_each_ring(&mut self, change: impl Fn(&mut Cuts)) {
        self.for_each(|found| {
            if let Observations::Stages { lap, .. } = &mut found.observations {
                change(&mut lap.cuts);
            }
        });
    }

    /// The same findings, for a series that starts this much later.
    pub fn delayed(mut self, by: f64) -> Self {
        self.for_each_ring(|cuts| cuts.start += by);
        self
    }

    /// The findings of a search on a `share` of alpha, with p-values to be read against the whole of it.
    pub fn on_share(mut self, share: f64) -> Self {
        let scale = |p_value: &mut f64| *p_value = (*p_value / share).min(1.0);
        self.for_each_period(|period| scale(&mut period.p_value));
        self.rejected.iter_mut().for_each(|candidate| scale(&mut candidate.p_value));
        self
    }

    /// The same findings, with every length multiplied by `step`.
    pub fn rescaled(mut self, step: f64) -> Self {
        self.span *= step;
        self.for_each_ring(|cuts| (cuts.start, cuts.step) = (cuts.start * step, cuts.step * step));
        self.for_each_period(|period| {
            period.length *= step;
            period.low *= step;
            period.high *= step;
        });
        self.rejected.iter_mut().for_each(|candidate| candidate.period *= step);
        self.runner_up.iter_mut().for_each(|(period, _)| *period *= step);
        let frequencies = self.spectrum.iter_mut().flat_map(|spectrum| &mut spectrum.frequencies);
        frequencies.for_each(|frequency| *frequency /= step);
        self
    }
}
