//! What the detector answers.

use std::fmt;

use serde::Serialize;

use super::map::Evidence;

/// What a series is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Its transition graph has κ > 0.
    Periodic,
    /// It has a trend or wanders, and does not repeat.
    Drift,
    /// It neither repeats nor wanders.
    Noise,
    /// All its values are the same.
    Constant,
    /// It has fewer than eight values.
    TooShort,
}

impl Verdict {
    /// The name used in the `verdict` column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Periodic => "periodic",
            Self::Drift => "drift",
            Self::Noise => "noise",
            Self::Constant => "constant",
            Self::TooShort => "too_short",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One period of a series. Lengths are in samples, or in the unit of the times where they are given.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Period {
    /// The length of one cycle.
    pub length: f64,
    /// The lower end of a 95% interval for `length`.
    pub low: f64,
    /// The upper end of that interval.
    pub high: f64,
    /// The share of the detrended variance that this period explains, from 0 to 1.
    pub strength: f64,
    /// The chance that a series with no period shows so strong a one anywhere in the range searched.
    pub p_value: f64,
    /// Whether the beats run early and late, so that `length` is their mean.
    pub wanders: bool,
    /// The standard deviation of the cycles' lengths over their mean; 0 for a strict clock.
    pub jitter: f64,
}

impl Period {
    /// Whether a length is too near this one to be listed beside it.
    pub(super) fn is_like(&self, length: f64) -> bool {
        const TOLERANCE: f64 = 0.01;
        (length / self.length - 1.0).abs() < TOLERANCE
    }
}

/// Why a candidate was turned down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rejection {
    /// Noise that does not oscillate explains it well enough.
    NotSignificant,
    /// Its transition graph has κ = 0.
    NoRing,
    /// It is a harmonic, an alias or a side band of a reported period.
    Harmonic,
    /// It is a multiple of a shorter period, and adds nothing to it.
    Multiple,
    /// It is real, but a trifle beside the periods that are reported.
    Faint,
    /// It lies outside the range asked for.
    OutOfRange,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotSignificant => "noise explains it",
            Self::NoRing => "its states form no ring",
            Self::Harmonic => "an echo of a reported period",
            Self::Multiple => "a multiple of a shorter period",
            Self::Faint => "too faint beside the reported periods",
            Self::OutOfRange => "outside the range asked for",
        })
    }
}

/// A period that was tried and turned down.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The length of one cycle.
    pub period: f64,
    /// Its p-value, allowing for the search.
    pub p_value: f64,
    /// Why it was turned down.
    pub reason: Rejection,
}

/// The periodogram, and the noise that it was judged against.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spectrum {
    /// Cycles per sample, or per unit of time; ascending and above zero.
    pub frequencies: Vec<f64>,
    /// The power at each frequency, in arbitrary units.
    pub power: Vec<f64>,
    /// The power that the drift model expects at each frequency, in the same units.
    pub drift: Vec<f64>,
}

/// The detector's answer for one series.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Detection {
    /// [`Verdict::Periodic`] exactly when `kappa` is above 0.
    pub verdict: Verdict,
    /// κ of the series' transition graph; `None` when the series is too short to have one.
    pub kappa: Option<usize>,
    /// Every distinct period, strongest first; empty when there is none.
    pub periods: Vec<Period>,
    /// The share of the detrended variance that the periods explain, from 0 to 1.
    pub strength: f64,
    /// The least p-value among the periods, or else among the candidates.
    pub p_value: Option<f64>,
    /// The candidates that were turned down.
    pub rejected: Vec<Candidate>,
    /// The states, counts and map for the strongest period, or else for the best candidate.
    pub evidence: Option<Evidence>,
    /// The spectrum, where one was taken.
    pub spectrum: Option<Spectrum>,
    /// How many cycles of the strongest period the series spans.
    pub cycles: Option<f64>,
    /// How many values were used.
    pub points: usize,
    /// The share of the samples that have no value.
    pub missing: f64,
    /// What was repaired or is doubtful.
    pub notes: Vec<String>,
}

impl Detection {
    /// The length of the strongest period.
    pub fn period(&self) -> Option<f64> {
        self.periods.first().map(|period| period.length)
    }

    /// Whether the verdict is [`Verdict::Periodic`].
    pub fn is_periodic(&self) -> bool {
        self.verdict == Verdict::Periodic
    }

    /// The share of observed transitions that follow the orbit; `None` with no period.
    pub fn regularity(&self) -> Option<f64> {
        self.evidence.as_ref().filter(|_| self.is_periodic()).map(|evidence| evidence.regularity)
    }
}
