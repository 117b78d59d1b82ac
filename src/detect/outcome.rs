//! What the detector answers.

use std::fmt;

use super::Evidence;

/// What a series is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Debug, PartialEq)]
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
}

/// Why a candidate was turned down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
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

/// What a search has seen of a series, before κ decides.
pub(crate) struct Findings {
    /// Periods with the evidence for each. Only those whose map has κ > 0 are reported.
    pub cycles: Vec<(Period, Evidence)>,
    pub rejected: Vec<Candidate>,
    /// The evidence for the best of `rejected`.
    pub runner_up: Option<Evidence>,
    pub spectrum: Option<Spectrum>,
    /// Whether a series with no period is `drift` and not `noise`.
    pub drifts: bool,
    /// The length of the series, in the unit of the periods.
    pub span: f64,
    pub points: usize,
    pub missing: f64,
    pub notes: Vec<String>,
}

impl Findings {
    pub(crate) fn new(points: usize, missing: f64, span: f64) -> Self {
        Self {
            cycles: Vec::new(),
            rejected: Vec::new(),
            runner_up: None,
            spectrum: None,
            drifts: false,
            span,
            points,
            missing,
            notes: Vec::new(),
        }
    }

    /// The only way to [`Verdict::Periodic`]: κ > 0 for a map counted from the series' states.
    pub(crate) fn decide(mut self) -> Detection {
        self.cycles.sort_by(|a, b| b.0.strength.total_cmp(&a.0.strength));
        let (mut periods, mut evidence) = (Vec::new(), None);
        for (period, counted) in self.cycles {
            if counted.kappa > 0 {
                periods.push(period);
                evidence.get_or_insert(counted);
            } else {
                self.rejected.push(Candidate {
                    period: period.length,
                    p_value: period.p_value,
                    reason: Rejection::NoRing,
                });
                self.runner_up.get_or_insert(counted);
            }
        }
        let kappa = evidence.as_ref().map_or(0, |counted| counted.kappa);
        let p_value = periods.iter().map(|period| period.p_value).reduce(f64::min);
        Detection {
            verdict: match (kappa, self.drifts) {
                (1.., _) => Verdict::Periodic,
                (0, true) => Verdict::Drift,
                (0, false) => Verdict::Noise,
            },
            kappa: Some(kappa),
            strength: periods.iter().fold(0.0, |sum, period| sum + period.strength).min(1.0),
            p_value: p_value.or(self
                .rejected
                .iter()
                .map(|candidate| candidate.p_value)
                .reduce(f64::min)),
            cycles: periods.first().map(|period| self.span / period.length),
            periods,
            rejected: self.rejected,
            evidence: evidence.or(self.runner_up.filter(|counted| counted.kappa == 0)),
            spectrum: self.spectrum,
            points: self.points,
            missing: self.missing,
            notes: self.notes,
        }
    }

    /// The answer for a series that is too short or constant, and so needs no search.
    pub(crate) fn screen(points: usize, missing: f64, is_constant: bool) -> Option<Detection> {
        let (verdict, kappa) = match (points, is_constant) {
            (..FEWEST_POINTS, _) => (Verdict::TooShort, None),
            (_, true) => (Verdict::Constant, Some(0)),
            _ => return None,
        };
        Some(Detection { verdict, kappa, ..Self::new(points, missing, 0.0).decide() })
    }
}

/// A series with fewer values is [`Verdict::TooShort`].
pub(crate) const FEWEST_POINTS: usize = 8;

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
