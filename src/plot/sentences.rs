//! The evidence in words.

use super::Explanation;
use super::course::Quantity;
use crate::segment::Stretch;
use crate::series::PeriodUnit;
use crate::{Candidate, Evidence, Period, Rejection, StateKind, Verdict};

/// A longer ring is written with an ellipsis.
const MOST_WRITTEN_STATES: usize = 8;

/// The labels that have a word of their own.
const NAMED_PERIODS: [(&str, &str); 6] = [
    ("1h", "hour"),
    ("1d", "day"),
    ("1w", "week"),
    ("1mo", "month"),
    ("3mo", "quarter"),
    ("1y", "year"),
];

/// An amount to two digits, such as 0.25, 130 or 50k.
pub(super) fn amount(value: f64) -> String {
    let rounded: f64 = format!("{value:.1e}").parse().unwrap_or(value);
    let sizes = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    match sizes.into_iter().find(|size| rounded.abs() >= size.0) {
        _ if rounded != 0.0 && !(1e-4..1e15).contains(&rounded.abs()) => format!("{rounded:e}"),
        Some((size, letter)) => format!("{}{letter}", rounded / size),
        None => rounded.to_string(),
    }
}

/// A p-value to two digits.
pub(super) fn chance(p: f64) -> String {
    match p {
        ..1e-99 => "< 1e-99".to_owned(),
        ..0.001 => format!("= {p:.1e}"),
        ..0.01 => format!("= {p:.4}"),
        ..0.1 => format!("= {p:.3}"),
        _ => format!("= {p:.2}"),
    }
}

/// A share that reads 0% or 100% only if it is so.
pub(super) fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 0.0 && percent < 0.5 => "under 1%".to_owned(),
        percent if (99.5..100.0).contains(&percent) => "over 99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

pub(super) fn move_count(evidence: &Evidence) -> usize {
    evidence.moves.iter().map(|&(_, _, count)| count).sum()
}

impl Explanation {
    /// The verdict and the periods, in a few words.
    pub(super) fn headline(&self) -> String {
        let found = &self.analysis.detection;
        let labels: Vec<String> = found.periods.iter().map(|p| self.analysis.label_of(p)).collect();
        match found.verdict {
            Verdict::Periodic => format!("periodic: {}", labels.join(", ")),
            Verdict::TooShort => "too short to judge".to_owned(),
            other => format!("{other}: no period"),
        }
    }

    /// The main figures, on one line.
    pub(super) fn figures(&self) -> String {
        let found = &self.analysis.detection;
        let figures = [
            found.kappa.map(|kappa| format!("κ = {kappa}")),
            found.p_value.map(|p| format!("p {}", chance(p))),
            found.is_periodic().then(|| format!("strength {:.2}", found.strength)),
            found.cycles.map(|cycles| format!("{cycles:.1} cycles")),
            Some(format!("{} points", found.points)),
        ];
        figures.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    /// Why the series got its verdict, a sentence at a time.
    pub(crate) fn sentences(&self) -> Vec<String> {
        let (title, found) = (&self.title, &self.analysis.detection);
        let mut sentences = match found.verdict {
            Verdict::Periodic => self.about_periods(),
            Verdict::Drift => {
                vec![format!("{title} drifts: it trends or wanders, and has no period.")]
            }
            Verdict::Noise => vec![format!("{title} is noise: it neither repeats nor wanders.")],
            Verdict::Constant => {
                vec![format!("{title} is constant: it never leaves its one state, so κ = 0.")]
            }
            Verdict::TooShort => vec![format!(
                "{title} is too short to judge: it needs 8 values, and has {}.",
                found.points
            )],
        };
        sentences.extend(self.best_candidate().map(|best| self.about_candidate(best)));
        sentences.extend(found.evidence.as_ref().map(|evidence| self.about_states(evidence)));
        sentences.extend(found.periods.iter().skip(1).map(|period| {
            format!(
                "A further period of {} explains {} (p {}).",
                self.measured(period),
                percent(period.strength),
                chance(period.p_value)
            )
        }));
        sentences.extend(self.about_stretches());
        let is_judged = !matches!(found.verdict, Verdict::Constant | Verdict::TooShort);
        let has_values = matches!(self.course.quantity, Quantity::Value | Quantity::Rise);
        if is_judged && has_values || !self.course.incidents.is_empty() {
            let threshold = self.threshold.filter(|_| has_values);
            sentences.push(
                threshold.map_or_else(|| self.about_incidents(), |z| self.about_anomalies(z)),
            );
        }
        if !found.notes.is_empty() {
            sentences.push(format!("Note: {}.", found.notes.join("; ")));
        }
        sentences
    }

    fn about_anomalies(&self, threshold: f64) -> String {
        let subject = match self.course.anomalies(threshold).len() {
            0 => "No value is an anomaly".to_owned(),
            1 => "One value is an anomaly".to_owned(),
            count => format!("{count} values are anomalies"),
        };
        format!("{subject} (a score beyond {threshold}).")
    }

    fn about_incidents(&self) -> String {
        let incidents = &self.course.incidents;
        let Some(worst) = incidents.iter().max_by(|a, b| a.severity.total_cmp(&b.severity)) else {
            return "It has no incident.".to_owned();
        };
        let date =
            self.course.origin.and_then(|origin| super::ticks::civil(origin + worst.span[0]));
        let start = date
            .map_or(worst.span[0].to_string(), |date| date.strftime("%Y-%m-%d %H:%M").to_string());
        let (kind, start) = (worst.kind.as_str(), start.trim_end_matches(" 00:00"));
        match incidents.len() {
            1 => format!("It has one incident: {kind}, from {start}."),
            count => format!(
                "It has {count} incidents, which `alerts` lists. The worst is {kind}, from {start}."
            ),
        }
    }

    /// The period, the p-value and the reason of each candidate that was turned down.
    pub(crate) fn turned_down(&self) -> Vec<[String; 3]> {
        let describe = |candidate: &Candidate| {
            let period = self.analysis.unit.label(candidate.period);
            [period, format!("p {}", chance(candidate.p_value)), candidate.reason.to_string()]
        };
        self.analysis.detection.rejected.iter().map(describe).collect()
    }

    /// For a series with no period, the candidate whose states were counted, or else the likeliest.
    pub(super) fn best_candidate(&self) -> Option<&Candidate> {
        let found = &self.analysis.detection;
        let rank = |candidate: &Candidate| match &found.evidence {
            Some(evidence) => (candidate.period - evidence.period).abs(),
            None => candidate.p_value,
        };
        let best = found.rejected.iter().min_by(|a, b| rank(a).total_cmp(&rank(b)));
        best.filter(|_| !found.is_periodic())
    }

    pub(super) fn is_explained_by_noise(&self) -> bool {
        self.best_candidate().is_some_and(|best| best.reason == Rejection::NotSignificant)
    }

    fn about_periods(&self) -> Vec<String> {
        let found = &self.analysis.detection;
        let Some(first) = found.periods.first() else { return Vec::new() };
        let is_exact = found.evidence.as_ref().is_some_and(|e| e.kind == StateKind::Value);
        let rival = if is_exact { "Chance" } else { "Noise, even if it drifts," };
        let (cycles, share) = (found.cycles.unwrap_or(0.0), percent(first.strength));
        let weight = match self.course.quantity {
            Quantity::Value | Quantity::Rise => {
                format!("explains {share} of the detrended variance")
            }
            Quantity::State | Quantity::Event => format!("has a strength of {share}"),
        };
        vec![
            self.in_brief(first),
            format!("It is periodic, with a period of {}.", self.measured(first)),
            format!("That cycle is seen {cycles:.1} times, and {weight}."),
            format!("{rival} is unlikely to repeat so well (p {}).", chance(first.p_value)),
        ]
    }

    /// What the strongest cycle means, with no statistics.
    fn in_brief(&self, period: &Period) -> String {
        let label = self.analysis.label_of(period);
        let every = NAMED_PERIODS.iter().find(|named| named.0 == label);
        let every = every.map_or(label.as_str(), |named| named.1);
        let unit = if self.analysis.unit == PeriodUnit::Rows { " rows" } else { "" };
        let about = if period.wanders { "about " } else { "" };
        let repeats = format!("{} repeats {about}every {every}{unit}", self.title);
        let profile = self.analysis.profile.as_ref();
        let when = profile.and_then(|profile| profile.peak).map(|peak| peak.in_words());
        let height = profile.and_then(|profile| profile.above_trend).map(amount);
        let rate = if self.course.quantity == Quantity::Rise { " a step" } else { "" };
        match (when, height) {
            (Some(when), Some(height)) => {
                format!("{repeats} and peaks {when}, {height}{rate} above the trend.")
            }
            (Some(when), None) => format!("{repeats} and peaks {when}."),
            (None, Some(height)) => format!("{repeats} and peaks {height}{rate} above the trend."),
            (None, None) => format!("{repeats}."),
        }
    }

    fn measured(&self, period: &Period) -> String {
        let reach = (period.high - period.length).max(period.length - period.low);
        let label = self.analysis.label_of(period);
        let mean = if period.wanders { " on average" } else { "" };
        if reach <= period.length * 1e-9 {
            return format!("{label}{mean}");
        }
        let reach = self.analysis.unit.label_within(reach, reach / 10.0);
        format!("{label}{mean} (± {reach}, at 95%)")
    }

    fn about_candidate(&self, best: &Candidate) -> String {
        let why = match best.reason {
            Rejection::NotSignificant => "noise could well give as strong a cycle".to_owned(),
            Rejection::NoRing => best.reason.to_string(),
            other => format!("it is {other}"),
        };
        let (period, p) = (self.analysis.unit.label(best.period), chance(best.p_value));
        format!("The best candidate is {period} (p {p}), but {why}.")
    }

    fn about_stretches(&self) -> Option<String> {
        const MOST_TOLD: usize = 6;
        let told =
            |stretch: &Stretch| stretch.analysis.label.as_deref().unwrap_or("no period").to_owned();
        let mut periods: Vec<String> = self.stretches.iter().take(MOST_TOLD).map(told).collect();
        periods.extend((self.stretches.len() > MOST_TOLD).then(|| "more".to_owned()));
        let (count, periods) = (self.stretches.len(), periods.join(", then "));
        (count > 0).then(|| {
            format!("It has {count} stretches: {periods}. `segment` says when each starts.")
        })
    }

    fn about_states(&self, evidence: &Evidence) -> String {
        let states = match (evidence.map.successors().len(), evidence.kind) {
            (count, StateKind::Stage) => format!("{count} stages"),
            (count, kind) => format!("{count} {} states", kind.as_str()),
        };
        let Some(ring) = evidence.map.orbits().into_iter().next() else {
            return match self.is_explained_by_noise() {
                true => format!("So no move between its {states} enters the map, and κ = 0."),
                false => {
                    format!("The dominant moves between its {states} close no ring, so κ = 0.")
                }
            };
        };
        let mut stops: Vec<String> = ring.iter().chain(&ring[..1]).map(usize::to_string).collect();
        if ring.len() > MOST_WRITTEN_STATES {
            stops.splice(3..ring.len() - 1, ["…".to_owned()]);
        }
        format!(
            "Its {states} close the ring {}, which {} of the {} moves follow, so κ = {}.",
            stops.join(" → "),
            percent(evidence.regularity),
            move_count(evidence),
            evidence.kappa
        )
    }
}
