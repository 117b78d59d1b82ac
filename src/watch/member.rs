//! One watched series: judged row by row, and fitted again from its history.

use serde::{Deserialize, Deserializer, Serialize};

use super::history::History;
use super::rhythm::{self, Rhythm, Turn};
use super::told::Told;
use super::{Event, Row, Setting};
use crate::Result;
use crate::alerts::{Follower, Incident, Kind, Library, Task, Watch, Young};
use crate::error::guarded;
use crate::series::PeriodUnit;

/// A new fit would end the incident at hand, so it waits: for one hold after a change of cycle,
/// and else for this many.
const MOST_HOLDS: f64 = 6.0;

/// A gap is no silence if it is within this factor of the one before: the pace has changed.
const SAME_PACE: f64 = 1.5;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Member {
    #[serde(deserialize_with = "if_readable")]
    follower: Follower,
    /// The windows of a smooth waveform, which take too long to lay out for each row.
    #[serde(skip)]
    library: Option<Library>,
    plan: Plan,
    rhythm: Rhythm,
    /// Of the values, and of what does not come.
    unusual: Told,
    absent: Told,
    /// The tick of the latest row, and the time since the one before.
    latest: Option<(i64, f64)>,
    /// Its value, what was expected, and the band's two edges.
    band: [Option<f64>; 4],
    history: History,
}

/// When a series is next fitted, and to which rows.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    /// The number and the time of the first row since the series began, or its cycle changed.
    first: (u64, f64),
    /// How many rows the latest fit had; 0 after a change.
    fitted: usize,
    /// The time of the next fit on the schedule.
    next: Option<f64>,
    /// Since when a fit has been waiting for an incident to end.
    waiting: Option<f64>,
    /// Whether there is a fit, and whether the history has rows that it has not followed.
    has_fit: bool,
    is_behind: bool,
}

/// A fit that overflowed is saved with nulls. The history gives a new one.
fn if_readable<'de, D: Deserializer<'de>>(from: D) -> Result<Follower, D::Error> {
    Ok(Follower::deserialize(serde_json::Value::deserialize(from)?).unwrap_or_default())
}

/// What a series is judged by.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub setting: &'a Setting,
    pub task: &'a Task<'a>,
    /// Where in each round of fits its own lies, from 0 to 1, so that a fleet's are spread out.
    pub turn: f64,
}

/// How a series stands at its latest row.
pub(crate) struct Status {
    /// The value, what was expected, and the band's two edges.
    pub band: [Option<f64>; 4],
    /// The length of the strongest cycle.
    pub period: Option<f64>,
    pub raised: [Option<Kind>; 2],
}

impl Member {
    /// Adds a row to the history, and judges nothing.
    pub(super) fn keep(&mut self, row: Row, step: f64, setting: &Setting) {
        self.add(row, step, setting);
        self.plan.is_behind = true;
    }

    fn add(&mut self, row: Row, step: f64, setting: &Setting) {
        let at = setting.axis.at(row.tick);
        if self.latest.is_none() {
            self.plan.first = (0, at);
        }
        self.latest = Some((row.tick, self.since_latest(at, setting)));
        self.history.push(row, setting.axis, setting.window(step));
    }

    /// Judges a row by earlier ones, and learns from it. `step` is the usual time between rows.
    pub(super) fn see(
        &mut self,
        row: Row,
        step: f64,
        context: Context<'_>,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let Context { setting, task, turn } = context;
        let (caught_up, at) = (self.catch_up(step, context), setting.axis.at(row.tick));
        let is_silence = self.may_be_silent(self.since_latest(at, setting), setting);
        let was_lost = self.has_lost_schedule();
        self.add(row, step, setting);
        guarded(|| self.judge(row, is_silence, context, events))
            .inspect_err(|_| self.drop_fit())?;
        let turn = self.rhythm.follow(&self.history, turn, setting, task.search, events)?;
        if let Some(Turn { first: (count, tick), .. }) = turn.filter(|turn| self.is_outdated(turn))
        {
            (self.plan.first, self.plan.fitted) = ((count, setting.axis.at(tick)), 0);
        }
        if !was_lost && self.has_lost_schedule() && self.plan.fitted > 0 {
            (self.plan.first, self.plan.fitted) = ((self.history.count, at), 0);
        }
        if self.is_due(at, step, context) {
            self.refit(at, step, context)?;
        }
        caught_up
    }

    /// Fits the rows that were only kept.
    fn catch_up(&mut self, step: f64, context: Context<'_>) -> Result<()> {
        let is_behind = std::mem::take(&mut self.plan.is_behind);
        let is_enough = self.history.since(self.plan.first.0) >= Young::next_fit(0);
        match self.latest.filter(|_| is_behind && is_enough) {
            Some((tick, _)) => guarded(|| self.refit(context.setting.axis.at(tick), step, context)),
            None => Ok(()),
        }
    }

    fn is_young(&self, at: f64, setting: &Setting) -> bool {
        let (count, first) = self.plan.first;
        let age = (setting.axis.unit() == PeriodUnit::Seconds).then_some(at - first);
        !Young::is_enough(self.history.count.saturating_sub(count) as usize, age)
    }

    fn has_lost_schedule(&self) -> bool {
        self.follower.watch.as_ref().is_some_and(Watch::has_lost_schedule)
    }

    fn since_latest(&self, at: f64, setting: &Setting) -> f64 {
        self.latest.map_or(0.0, |(tick, _)| (at - setting.axis.at(tick)).min(f64::MAX))
    }

    fn may_be_silent(&self, wait: f64, setting: &Setting) -> bool {
        setting.are_events || self.latest.is_some_and(|(_, gap)| wait > SAME_PACE * gap)
    }

    fn judge(
        &mut self,
        row: Row,
        is_silence: bool,
        Context { setting, task, .. }: Context<'_>,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let Setting { axis, are_events, .. } = *setting;
        let is_young = self.is_young(axis.at(row.tick), setting);
        let followed = axis.with(&[row], are_events, |series| {
            self.follower.carry_on(series, task, is_young, &mut self.library)
        })?;
        let (scores, now) = (&followed.scores, (axis, row.tick));
        if let Some((scored, detail)) =
            scores.rows.iter().zip(&scores.details).find(|_| !are_events)
        {
            let band = [row.value, scored.expected(), detail.lower, detail.upper];
            self.band = band.map(|value| value.is_finite().then_some(value));
        }
        for ended in followed.incidents {
            match are_events || ended.kind == Kind::Silent {
                true if is_silence => self.absent.close(ended, now, events),
                true => {}
                false => self.unusual.close(ended, now, events),
            }
        }
        let watch = self.follower.watch.as_ref();
        // An event that is no run of the job does not make up for one that is missing.
        let overdue = |_| watch?.overdue(axis.time(row.tick), task);
        let absence = self.absent.raised().and_then(overdue);
        self.absent.update(absence, now, events);
        self.unusual.update(watch.and_then(|watch| watch.incident(task)), now, events);
        Ok(())
    }

    /// Tells of what has failed to come, so long after the latest row.
    pub(super) fn check(
        &mut self,
        wait: f64,
        step: f64,
        context: Context<'_>,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let Context { setting, task, .. } = context;
        self.catch_up(step, context)?;
        let Some(((tick, _), watch)) = self.latest.zip(self.follower.watch.as_ref()) else {
            return Ok(());
        };
        let overdue = watch.overdue(setting.axis.after(tick, wait), task);
        if let Some(absence) = overdue.filter(|_| self.may_be_silent(wait, setting)) {
            let absence = Incident { is_ongoing: true, ..absence };
            self.absent.update(Some(absence), (setting.axis, tick), events);
        }
        Ok(())
    }

    /// Resolves whatever is raised, and lets go of all that was learnt.
    pub(super) fn forget(&mut self, setting: &Setting, events: &mut Vec<Event>) {
        let Self { mut unusual, mut absent, .. } = std::mem::take(self);
        unusual.update(None, (setting.axis, 0), events);
        absent.update(None, (setting.axis, 0), events);
    }

    /// The same, but the rows up to this tick are kept.
    pub(super) fn rewind(
        &mut self,
        tick: i64,
        step: f64,
        setting: &Setting,
        events: &mut Vec<Event>,
    ) {
        let rows = self.history.tail(self.history.since(self.plan.first.0));
        self.forget(setting, events);
        let is_earlier = |row: &Row| setting.axis.at(row.tick) <= setting.axis.at(tick);
        rows.into_iter().take_while(is_earlier).for_each(|row| self.keep(row, step, setting));
    }

    /// Whether the rows before a change would mislead the next fit. A new cycle beside the one
    /// that is followed does not make them worthless.
    fn is_outdated(&self, turn: &Turn) -> bool {
        let is_lost = |own: f64| turn.lost.iter().any(|&lost| rhythm::is_same(own, lost));
        self.follower.period().is_none_or(is_lost)
    }

    fn is_due(&mut self, at: f64, step: f64, Context { setting, task, turn }: Context<'_>) -> bool {
        let (plan, watch) = (&mut self.plan, self.follower.watch.as_ref());
        let rows = self.history.since(plan.first.0);
        if rows < Young::next_fit(0) {
            return false;
        }
        let next = *plan.next.get_or_insert(at + setting.refit(step) * (0.5 + turn));
        if at < next && rows < Young::next_fit(plan.fitted) {
            return false;
        }
        let holds = if plan.fitted == 0 { 1.0 } else { MOST_HOLDS };
        watch
            .filter(|watch| watch.is_in_incident())
            .is_none_or(|watch| at - *plan.waiting.get_or_insert(at) > holds * watch.hold(task))
    }

    fn refit(&mut self, at: f64, step: f64, context: Context<'_>) -> Result<()> {
        let Context { setting: setting @ &Setting { axis, are_events, .. }, task, .. } = context;
        let (plan, refit) = (&mut self.plan, setting.refit(step));
        let rows = self.history.tail(self.history.since(plan.first.0));
        let later = |next: f64| if at < next { next } else { at + refit - (at - next) % refit };
        (plan.fitted, plan.next, plan.waiting) = (rows.len(), plan.next.map(later), None);
        let old = rows.partition_point(|row| at - axis.at(row.tick) > setting.window(step));
        let (follower, _) = axis.with(&rows[old..], are_events, |series| {
            Follower::learn(series, &Task { scores: false, ..*task })
        })?;
        if follower.watch.is_some() {
            self.follower.give_way(follower, self.is_young(at, setting));
            (self.library, self.plan.has_fit) = (None, true);
            let incident = self.follower.watch.as_ref().and_then(|watch| watch.incident(task));
            incident.into_iter().for_each(|incident| self.unusual.recall(incident));
        }
        Ok(())
    }

    /// Drops a fit that cannot be used. The next comes on the schedule.
    fn drop_fit(&mut self) {
        (self.follower, self.library, self.plan.has_fit) = Default::default();
    }

    pub(super) fn status(&self) -> Status {
        let raised = [self.unusual.raised(), self.absent.raised()];
        Status { band: self.band, period: self.follower.period(), raised }
    }

    /// Checks one that was read from a file. A senseless fit is dropped, as the history gives another.
    pub(super) fn checked(mut self, setting: &Setting) -> Option<Self> {
        if !self.follower.is_sound(setting.are_events, setting.axis.unit()) {
            self.plan.is_behind |= self.plan.has_fit;
            self.drop_fit();
        }
        self.history.is_sound(setting.axis).then_some(self)
    }
}
