//! All that is known of one series: learnt from its history, and carried on past new rows.

use serde::{Deserialize, Serialize};

use super::tail::BLOCK;
use super::watch::History;
use super::{Incident, Library, Rules, Watch, Young};
use crate::Result;
use crate::axis::{self, Analysis, Samples};
use crate::detect::Verdict;
use crate::model::{Fit, Scores, Tracker};
use crate::series::{PeriodUnit, Series, Spans, Time, Values, Zone, ordered_rows};
use crate::stats::fft;

/// What is asked of a series.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub search: &'a axis::Options,
    /// The zone of the table's timestamps, for times at which there are no rows.
    pub own_zone: Option<&'a Zone>,
    pub rules: &'a Rules,
    /// Stretches that teach nothing and raise nothing.
    pub ignored: &'a [[Time; 2]],
    /// Whether the rows of a history are to be scored with hindsight.
    pub scores: bool,
    /// The threshold of each row's band, if its details are wanted.
    pub band: Option<f64>,
    /// Whether incidents or a model are wanted.
    pub watches: bool,
}

impl Task<'_> {
    pub(super) fn zone(&self) -> Option<&Zone> {
        self.search.zone.as_ref().or(self.own_zone)
    }
}

/// What came of a series' rows.
#[derive(Debug, Default)]
pub(crate) struct Followed {
    pub scores: Scores,
    pub incidents: Vec<Incident>,
    /// The lengths of its cycles, strongest first.
    pub periods: Vec<f64>,
    pub advice: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Follower {
    /// For values.
    pub tracker: Option<Tracker>,
    pub watch: Option<Watch>,
    /// Not in the state of `watch`, which keeps every history.
    #[serde(skip)]
    pub young: Option<Young>,
}

impl Follower {
    /// Learns a series with hindsight. One that is too short keeps its rows, to be learnt later.
    pub(crate) fn learn(series: &Series<'_>, task: &Task<'_>) -> Result<(Self, Followed)> {
        let sampled = || Samples::new(series, task.search.zone.as_ref());
        let analysis = match series.values {
            Values::Numbers(values) if !task.ignored.is_empty() => {
                let (line, mut kept) = (sampled().line, values.to_vec());
                let ignored = Spans::new(task.ignored, &line.base(series));
                let rows = line.rows.iter().zip(line.at.iter().copied());
                rows.filter(|row| ignored.holds(row.1)).for_each(|row| kept[row.0] = f64::NAN);
                drop(line);
                axis::analyse(&Series { values: Values::Numbers(&kept), ..*series }, task.search)?
            }
            _ => axis::analyse(series, task.search)?,
        };
        fft::forget_long_plan();
        // Only now, so that they do not add to the memory that the search takes.
        let samples = sampled();
        let (mut follower, mut followed) = Self::of(series, &samples, &analysis, task)?;
        if task.watches && follower.watch.is_none() {
            let mut young = Young::new();
            young.add(series, &ordered_rows(series));
            follower.young = Some(young).filter(|young| !young.is_full());
        }
        followed.advice = analysis.advice;
        Ok((follower, followed))
    }

    /// The same for a series that has been analysed.
    pub(crate) fn of(
        series: &Series<'_>,
        samples: &Samples,
        analysis: &Analysis,
        task: &Task<'_>,
    ) -> Result<(Self, Followed)> {
        let base = &samples.line.base(series);
        let ignored = &Spans::new(task.ignored, base);
        let history = History { samples, analysis, base, ignored };
        let (mut follower, mut followed) = (Self::default(), Followed::default());
        let watches = task.watches && analysis.detection.verdict != Verdict::TooShort;
        let watched = if let Values::Events = series.values {
            watches.then(|| Watch::of_events(history, task)).flatten()
        } else {
            let fit = Fit::new(series, samples, analysis, ignored)?;
            if task.scores {
                followed.scores = fit.scores(task.band);
            }
            let watched = watches.then(|| Watch::of_values(fit, history, task)).flatten();
            watched.map(|(tracker, watch, incidents)| {
                follower.tracker = Some(tracker);
                (watch, incidents)
            })
        };
        if let Some((mut watch, incidents)) = watched {
            let ended = incidents.into_iter().map(|incident| incident.on(base));
            followed.incidents = ended.chain(watch.report(task)).collect();
            follower.watch = Some(watch);
        }
        followed.periods = analysis.detection.periods.iter().map(|period| period.length).collect();
        Ok((follower, followed))
    }

    /// For a series of which nothing is known yet.
    pub(crate) fn newborn() -> Self {
        Self { young: Some(Young::new()), ..Self::default() }
    }

    /// Judges new rows, each by earlier ones alone, and moves on past them.
    pub(crate) fn follow(&mut self, series: &Series<'_>, task: &Task<'_>) -> Result<Followed> {
        let mut followed = match self.young.take() {
            Some(young) => self.grow(young, series, task)?,
            None => self.carry_on(series, task, false, &mut None)?,
        };
        if self.young.is_none() && self.watch.as_ref().is_some_and(Watch::has_lost_schedule) {
            self.young = Some(Young::new());
        }
        followed.incidents.extend(self.watch.as_mut().and_then(|watch| watch.report(task)));
        followed.periods = self.tracker.as_ref().map_or(Vec::new(), Tracker::periods);
        Ok(followed)
    }

    /// A copy of its watch, or a new one for a tracker that was saved without.
    pub(crate) fn watch(&self, unit: PeriodUnit) -> Option<Watch> {
        let new = |tracker| Watch::beside(tracker, unit == PeriodUnit::Seconds);
        self.watch.clone().or_else(|| self.tracker.as_ref().map(new))
    }

    /// The length of its strongest cycle, or of its schedule.
    pub(crate) fn period(&self) -> Option<f64> {
        let strongest =
            self.tracker.as_ref().and_then(|tracker| tracker.periods().first().copied());
        strongest.or_else(|| self.watch.as_ref()?.period())
    }

    /// Judges new rows by the fit as it is, and gives the incidents that they end.
    pub(crate) fn carry_on(
        &mut self,
        series: &Series<'_>,
        task: &Task<'_>,
        is_young: bool,
        library: &mut Option<Library>,
    ) -> Result<Followed> {
        if self.watch.is_none() {
            self.watch = self.watch(series.times.unit());
        }
        let blank = || Scores::blank(series.rows(), task.band);
        let (scores, incidents) = match (&mut self.tracker, &mut self.watch) {
            (Some(tracker), Some(watch)) => {
                watch.follow_values(tracker, series, task, is_young, library)?
            }
            (None, Some(watch)) => {
                let ((late, incidents), mut scores) = (watch.follow_events(series, task), blank());
                scores.late = late;
                (scores, incidents)
            }
            (_, None) => (blank(), Vec::new()),
        };
        Ok(Followed { scores, incidents, ..Followed::default() })
    }

    /// Takes a new fit. Where only its hindsight sees an incident in a young series, that is most
    /// likely the turn of a cycle that is not known yet.
    pub(crate) fn give_way(&mut self, mut learnt: Self, is_young: bool) {
        let was_usual = self.watch.as_ref().is_some_and(|watch| !watch.is_in_incident());
        if is_young && was_usual && learnt.period().is_none() {
            learnt.watch.iter_mut().for_each(Watch::dismiss_incident);
        }
        *self = learnt;
    }

    /// Follows a young series, and fits it again at the same rows however they are cut into batches.
    fn grow(&mut self, mut young: Young, series: &Series<'_>, task: &Task<'_>) -> Result<Followed> {
        let scores = Scores::blank(series.rows(), task.band);
        let mut followed = Followed { scores, ..Followed::default() };
        // Rows that are replayed are scored, and not kept twice.
        let (replayed, order) = young.part(series, ordered_rows(series));
        let added = young.add(series, &replayed);
        if !replayed.is_empty() {
            let some = young
                .with(added.clone(), series, |some| self.carry_on(some, task, true, &mut None))?;
            followed.scores.fill(&replayed, some.scores);
            young.keep(added.start);
        }
        let (mut left, mut is_grown) = (order.as_slice(), false);
        while !left.is_empty() {
            let rows;
            (rows, left) = left.split_at(if is_grown {
                left.len()
            } else {
                young.room().clamp(1, left.len())
            });
            let added = young.add(series, rows);
            let some = young
                .with(added, series, |some| self.carry_on(some, task, !is_grown, &mut None))?;
            followed.scores.fill(rows, some.scores);
            followed.incidents.extend(some.incidents);
            if is_grown || young.room() > 0 {
                continue;
            }
            // A new fit would forget the incident at hand.
            if self.watch.as_ref().is_some_and(Watch::is_in_incident) && !young.is_full() {
                young.wait(BLOCK);
                continue;
            }
            let refit = Task { scores: false, watches: true, ..*task };
            let learnt = young.with(0..young.rows(), series, |all| Self::learn(all, &refit))?.0;
            is_grown = learnt.watch.is_some() && young.is_grown();
            if learnt.watch.is_some() {
                self.give_way(learnt, !is_grown);
            }
            match young.is_full() && !is_grown {
                true => young = Young::new(),
                false => young.wait(Young::next_fit(young.rows()) - young.rows()),
            }
        }
        self.young = Some(young).filter(|_| !is_grown);
        Ok(followed)
    }

    /// Whether one that was read from a file can be used, and could have been learnt.
    pub(crate) fn is_sound(&self, are_events: bool, unit: PeriodUnit) -> bool {
        /// Seconds beyond any date that can be written.
        const AGES: f64 = 1e16;
        let mut times = self
            .tracker
            .iter()
            .flat_map(Tracker::times)
            .chain(self.watch.iter().flat_map(Watch::times));
        let is_fitted = if are_events { self.watch.is_some() } else { self.tracker.is_some() };
        (is_fitted || self.young.is_some() && self.watch.is_none())
            && (unit == PeriodUnit::Time || times.all(|time| time.abs() < AGES))
            && !(are_events && self.tracker.is_some())
            && self.tracker.as_ref().is_none_or(Tracker::is_sound)
            && self.watch.as_ref().is_none_or(Watch::is_sound)
            && self.young.as_ref().is_none_or(Young::is_sound)
    }
}
