//! What watches one series for incidents: its monitor or its schedule, and its silences.

use serde::{Deserialize, Serialize};

use super::monitor::Monitor;
use super::rules::Terms;
use super::schedule::{Context, Schedule};
use super::silence::Silence;
use super::tail::{BLOCK, BLOCKS};
use super::waveform::{Library, Waveform};
use super::{Incident, Task};
use crate::Result;
use crate::axis::{Analysis, Samples};
use crate::model::{Fit, Scores, Sighting, Tracker};
use crate::series::{Anchor, DAY, Series, Spans, Time, TimeBase, Timeline};

/// An event this many times the history's span ahead is a stray, unless this many come together.
const STRAY: (f64, usize) = (10.0, 3);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Watch {
    anchor: Anchor,
    is_dated: bool,
    /// The wall clock's offset at the latest row, where one is known.
    offset: Option<f64>,
    /// The usual time between rows.
    step: f64,
    /// The time of the history's first row.
    first: f64,
    silence: Silence,
    /// For values.
    monitor: Option<Monitor>,
    /// For events that keep one.
    schedule: Option<Schedule>,
}

/// One series' history, with what was found in it.
#[derive(Clone, Copy)]
pub(super) struct History<'a> {
    pub samples: &'a Samples<'a>,
    pub analysis: &'a Analysis,
    pub base: &'a TimeBase,
    pub ignored: &'a Spans,
}

impl Watch {
    /// With nothing yet known of the series' tails, for a model that was saved without a watch.
    pub(super) fn beside(tracker: &Tracker, is_dated: bool) -> Self {
        Self {
            anchor: tracker.anchor,
            is_dated,
            offset: None,
            step: tracker.usual_step(),
            first: tracker.latest(),
            silence: Silence::after(tracker.latest()),
            monitor: Some(Monitor::default()),
            schedule: None,
        }
    }

    /// Learns the gaps of a history, and finds its silences. `None` if it has under two values.
    fn of(history: History<'_>, task: &Task<'_>) -> Option<(Self, Vec<Incident<f64>>)> {
        let History { samples, base, ignored, .. } = history;
        let times = samples.at.iter().zip(samples.values.iter()).filter(|row| row.1.is_finite());
        let times: Vec<f64> = times.map(|row| *row.0).collect();
        let step =
            Some(samples.typical_gap()).filter(|step| step.is_normal() && times.len() > 1)?;
        let (silence, incidents) =
            Silence::of(&times, &task.rules.at(step, base.is_dated), ignored);
        let mut watch = Self {
            anchor: base.anchor,
            is_dated: base.is_dated,
            offset: None,
            step,
            first: times[0],
            silence,
            monitor: None,
            schedule: None,
        };
        watch.note_offset(base);
        Some((watch, incidents))
    }

    /// Learns a history of values from its fit, and finds its incidents with hindsight.
    pub(super) fn of_values(
        fit: Fit<'_>,
        history: History<'_>,
        task: &Task<'_>,
    ) -> Option<(Tracker, Self, Vec<Incident<f64>>)> {
        let (mut watch, mut incidents) = Self::of(history, task)?;
        let mut monitor = Monitor::default();
        monitor.waveform = waveform(history);
        let library = &mut None;
        let mut monitoring = monitor.start(watch.terms(task), false, library);
        // The first rows are judged by the tails that they themselves will give.
        let mut early = Some(Vec::new());
        let tracker = fit.tracker(&mut |row: &Sighting| match &mut early {
            Some(rows) if rows.len() + 1 < BLOCK * BLOCKS => rows.push(*row),
            _ => {
                early.take().iter().for_each(|rows| monitoring.foresee(rows));
                monitoring.see(row);
            }
        })?;
        early.iter().for_each(|rows| monitoring.foresee(rows));
        incidents.extend(monitoring.closed);
        if let Some(longest) = tracker.periods().into_iter().reduce(f64::max) {
            monitor.gauges.expect_unseen((watch.silence.latest - watch.first) / longest);
        }
        watch.monitor = Some(monitor);
        Some((tracker, watch, incidents))
    }

    /// Learns a history of events, and finds the runs that it lacks, or else its silences.
    pub(super) fn of_events(
        history: History<'_>,
        task: &Task<'_>,
    ) -> Option<(Self, Vec<Incident<f64>>)> {
        let (mut watch, mut incidents) = Self::of(history, task)?;
        let (History { samples, analysis, base, ignored }, terms) = (history, &watch.terms(task));
        let context = Context { calendar: &base.calendar, terms, ignored };
        watch.schedule = Schedule::of(&samples.at, &analysis.detection.periods, context);
        if let Some(schedule) = &mut watch.schedule {
            incidents = samples.at.iter().filter_map(|&at| schedule.see(at, context)).collect();
        }
        Some((watch, incidents))
    }

    fn terms(&self, task: &Task<'_>) -> Terms {
        task.rules.at(self.step, self.is_dated)
    }

    fn note_offset(&mut self, base: &TimeBase) {
        let is_known = !base.calendar.offsets.is_empty();
        self.offset = is_known.then(|| base.calendar.offset(self.silence.latest)).or(self.offset);
    }

    /// Scores new values, and adds the incidents that they end.
    pub(super) fn follow_values(
        &mut self,
        tracker: &mut Tracker,
        series: &Series<'_>,
        task: &Task<'_>,
        is_young: bool,
        library: &mut Option<Library>,
    ) -> Result<(Scores, Vec<Incident>)> {
        let (line, terms) = (tracker.timeline(series, task.zone()), self.terms(task));
        let base = line.base(series);
        let (ignored, mut incidents) = (Spans::new(task.ignored, &base), Vec::new());
        if !task.watches {
            return Ok((
                tracker.apply(series, &line, &ignored, task.band, &mut |_| {})?,
                Vec::new(),
            ));
        }
        let is_young = is_young && tracker.periods().is_empty();
        let mut monitoring = self.monitor.get_or_insert_default().start(terms, is_young, library);
        let scores = tracker.apply(series, &line, &ignored, task.band, &mut |row| {
            if row.value.is_finite() {
                incidents.extend(self.silence.see(row.at, &terms, &ignored));
                monitoring.see(row);
            }
        })?;
        // Rows that were ignored have still come.
        incidents.extend(self.silence.see(tracker.latest(), &terms, &ignored));
        incidents.extend(monitoring.closed);
        self.note_offset(&base);
        Ok((scores, incidents.into_iter().map(|incident| incident.on(&base)).collect()))
    }

    /// Takes in new events. Returns how many are older than the latest, and the incidents that they end.
    pub(super) fn follow_events(
        &mut self,
        series: &Series<'_>,
        task: &Task<'_>,
    ) -> (usize, Vec<Incident>) {
        let (line, terms) =
            (Timeline::anchored(series, task.zone(), self.anchor), &self.terms(task));
        let (base, latest) = (line.base(series), self.silence.latest);
        let ignored = &Spans::new(task.ignored, &base);
        let context = Context { calendar: &base.calendar, terms, ignored };
        let new = &line.at[line.at.partition_point(|&at| at <= latest)..];
        let near = new.partition_point(|&at| at - latest <= STRAY.0 * (latest - self.first));
        let see = |&at: &f64| {
            let silence = self.silence.see(at, terms, ignored);
            if self.has_lost_schedule() {
                return silence;
            }
            self.schedule.as_mut().map_or(silence, |schedule| schedule.see(at, context))
        };
        let believed = if new.len() - near < STRAY.1 { &new[..near] } else { new };
        let incidents =
            believed.iter().filter_map(see).map(|incident| incident.on(&base)).collect();
        self.note_offset(&base);
        (line.at.partition_point(|&at| at < latest), incidents)
    }

    pub(crate) fn has_lost_schedule(&self) -> bool {
        self.schedule.as_ref().is_some_and(Schedule::is_lost)
    }

    pub(super) fn times(&self) -> [f64; 4] {
        [self.anchor.origin as f64, self.step, self.first, self.silence.latest]
    }

    pub(super) fn dismiss_incident(&mut self) {
        self.monitor.iter_mut().for_each(Monitor::dismiss);
    }

    pub(crate) fn is_in_incident(&self) -> bool {
        self.monitor.as_ref().is_some_and(Monitor::is_open)
    }

    /// The time of the latest value or event.
    pub(crate) fn latest(&self, task: &Task<'_>) -> Time {
        self.base(self.silence.latest, task).time(self.silence.latest)
    }

    /// How long a shift stays an incident.
    pub(crate) fn hold(&self, task: &Task<'_>) -> f64 {
        self.terms(task).hold
    }

    /// The period of a job's schedule.
    pub(super) fn period(&self) -> Option<f64> {
        self.schedule.as_ref().map(|schedule| schedule.period)
    }

    /// The incident among the values that later rows may yet add to.
    pub(crate) fn incident(&self, task: &Task<'_>) -> Option<Incident> {
        let incident = self.monitor.as_ref()?.incident()?;
        Some(incident.on(&self.base(incident.start, task)))
    }

    /// The same, unless it has been reported as it stands.
    pub(crate) fn report(&mut self, task: &Task<'_>) -> Option<Incident> {
        let incident = self.monitor.as_mut()?.report()?;
        Some(incident.on(&self.base(incident.start, task)))
    }

    /// What has failed to come by `now`.
    pub(crate) fn overdue(&self, now: Time, task: &Task<'_>) -> Option<Incident> {
        let base = self.base(self.base(self.silence.latest, task).place(now), task);
        let (now, terms, ignored) =
            (base.place(now), &self.terms(task), &Spans::new(task.ignored, &base));
        let incident = match self.schedule.as_ref().filter(|schedule| !schedule.is_lost()) {
            Some(schedule) => {
                schedule.until(now, Context { calendar: &base.calendar, terms, ignored })
            }
            None => self.silence.until(now, terms, ignored),
        };
        Some(incident?.on(&base))
    }

    /// A copy of only what [`Self::overdue`] needs.
    pub(crate) fn without_monitor(&self) -> Self {
        Self {
            monitor: None,
            silence: self.silence.clone(),
            schedule: self.schedule.clone(),
            ..*self
        }
    }

    /// The axis between the latest row and another time.
    fn base(&self, at: f64, task: &Task<'_>) -> TimeBase {
        let latest = self.silence.latest;
        let reach = [at.min(latest) - DAY, at.max(latest) + DAY];
        TimeBase::over(self.anchor, self.is_dated, reach, task.zone(), self.offset)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.step > 0.0
            && self.silence.is_sound()
            && self.monitor.as_ref().is_none_or(Monitor::is_sound)
            && self.schedule.as_ref().is_none_or(Schedule::is_sound)
    }
}

/// The history as a waveform, if it is a smooth cycle that is not the calendar's. A smooth day or
/// week is still a metric, whose level matters more than its shape.
fn waveform(History { samples, analysis, base, ignored }: History<'_>) -> Option<Waveform> {
    let period = analysis.detection.periods.first()?;
    if analysis.axis.is_counter
        || analysis.axis.step.is_none()
        || base.is_dated && period.length > DAY / 2.0 - 1.0
    {
        return None;
    }
    let is_seen = |row: &(&f64, &f64)| row.1.is_finite() && !ignored.holds(*row.0);
    let values: Vec<f64> =
        samples.at.iter().zip(samples.values.iter()).filter(is_seen).map(|row| *row.1).collect();
    // Dated rows that are a second or more apart are those of a metric.
    Waveform::of(&values, !base.is_dated || samples.typical_gap() < 1.0)
}
