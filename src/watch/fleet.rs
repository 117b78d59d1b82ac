//! All the series of a stream, and when they fall silent and are forgotten.

use std::sync::Arc;

use ahash::AHashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::forgotten::{Forgotten, digest};
use super::gate::{Gate, Passed};
use super::member::{Context, Member};
use super::{Event, Row, Setting, Status};
use crate::alerts::{Key, Task};
use crate::error::guarded;
use crate::series::{Time, WEEK};
use crate::{Error, Result};

/// Silence is sought once in as many rows as a tenth of the series, which keeps its cost per row flat.
const SWEEPS_IN_A_ROUND: usize = 10;

/// How many names of one kind a [`Tally`] keeps.
const NAMED: usize = 5;

/// One series, as it is saved.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Saved {
    id: Vec<Option<String>>,
    column: String,
    gate: Gate,
    /// The time that had elapsed on the fleet's clock when its latest row came.
    heard: f64,
    member: Member,
}

struct Entry {
    key: Arc<Key>,
    turn: f64,
    saved: Saved,
    /// What its member has yet to do, each after its place among all the fleet's.
    work: Vec<(usize, Work)>,
    is_forgotten: bool,
}

#[derive(Clone, Copy)]
enum Work {
    /// With the usual time between rows.
    Keep(Row, f64),
    See(Row, f64),
    /// With the time since the latest row, and the usual one.
    Check(f64, f64),
    /// To the row with this tick, with the usual time between rows.
    Rewind(i64, f64),
    Forget,
}

/// How often something happened, and the first few series to which it did.
#[derive(Default)]
pub(crate) struct Count {
    pub times: usize,
    pub series: Vec<Arc<Key>>,
}

impl Count {
    fn add(&mut self, key: &Key) {
        self.times += 1;
        if self.series.len() < NAMED && !self.series.iter().any(|named| **named == *key) {
            self.series.push(Arc::new(key.clone()));
        }
    }
}

/// What the user should hear of, apart from events.
#[derive(Default)]
pub(crate) struct Tally {
    pub late: Count,
    pub strays: Count,
    pub rewound: Count,
    pub refused: Count,
    pub forgotten: Count,
    pub failed: Count,
    /// Why the first of those failed.
    pub cause: Option<Error>,
}

#[derive(Default)]
pub(crate) struct Fleet {
    pub clock: Clock,
    pub forgotten: Forgotten,
    pub tally: Tally,
    /// In the order in which they first came.
    entries: Vec<Entry>,
    places: AHashMap<Arc<Key>, usize>,
    planned: usize,
}

impl Fleet {
    pub(crate) fn len(&self) -> usize {
        self.places.len()
    }

    /// Takes in a row, to be judged by the next [`Self::run`] unless it `is_history`.
    pub(crate) fn add(&mut self, key: &Key, row: Row, is_history: bool, setting: &Setting) {
        let place = match self.places.get(key) {
            Some(&place) => place,
            None if self.forgotten.has_seen(key, row.tick, setting.axis) => {
                return self.tally.late.add(key);
            }
            None if self.len() >= setting.most_series => return self.tally.refused.add(key),
            None => self.insert(Saved::new(key)),
        };
        let (Entry { saved, work, .. }, clock) = (&mut self.entries[place], &mut self.clock);
        // One gap alone may be a wrong date, and shows no pace.
        let (axis, before) = (setting.axis, saved.gate.step.and(saved.gate.latest));
        let Passed { leap, row, is_late, had_stray, rewound } = saved.gate.pass(row, setting);
        if had_stray {
            self.tally.strays.add(key);
        }
        if is_late {
            return self.tally.late.add(key);
        }
        let step = saved.gate.step.unwrap_or(0.0);
        if let Some(tick) = rewound {
            self.tally.rewound.add(key);
            work.push((self.planned, Work::Rewind(tick, step)));
            self.planned += 1;
        }
        let mut before = rewound.or(before).map(|tick| axis.at(tick));
        let leads = saved.heard == clock.elapsed;
        for row in leap.into_iter().chain(row) {
            let next = if is_history { Work::Keep(row, step) } else { Work::See(row, step) };
            work.push((self.planned, next));
            self.planned += 1;
            let at = axis.at(row.tick);
            if let Some(before) = &mut before {
                clock.follow([std::mem::replace(before, at), at], step, leads, setting);
            }
        }
        saved.heard = clock.elapsed;
        if rewound.is_some() {
            // Series that are put right in turn leave the wrong dates at the end, which saves a search.
            let latest = self.entries.iter().rev().filter_map(|entry| entry.saved.gate.latest);
            clock.take_back(latest.map(|tick| axis.at(tick)));
        }
        clock.rows += 1;
        if clock.rows > self.places.len() / SWEEPS_IN_A_ROUND {
            clock.rows = 0;
            let clock = *clock;
            self.sweep(|saved| clock.wait(saved.heard, &saved.gate, setting), is_history, setting);
        }
    }

    /// Takes in that it is now this time, by the series' own clocks.
    pub(crate) fn advance(&mut self, now: f64, setting: &Setting) {
        self.clock.told = Some(now);
        self.sweep(|saved| now - saved.gate.heard(now, setting.axis), false, setting);
    }

    /// Plans what is due to each series, of which nothing has been heard for its `wait`.
    fn sweep(&mut self, wait: impl Fn(&Saved) -> f64, is_history: bool, setting: &Setting) {
        // After one row, the pace is unknown. A job may well be weekly.
        let unknown = if setting.are_events { WEEK } else { self.clock.step };
        for entry in self.entries.iter_mut().filter(|entry| !entry.is_forgotten) {
            let (wait, step) = (wait(&entry.saved), entry.saved.gate.step.unwrap_or(unknown));
            if step == 0.0 || wait <= if setting.are_events { 0.0 } else { step } {
                continue;
            }
            entry.is_forgotten = wait > setting.forget(step);
            let check = (!is_history).then_some(Work::Check(wait, step));
            for work in check.into_iter().chain(entry.is_forgotten.then_some(Work::Forget)) {
                entry.work.push((self.planned, work));
                self.planned += 1;
            }
            if entry.is_forgotten {
                self.places.remove(&entry.key);
                if let Some(last) = entry.saved.gate.latest {
                    self.forgotten.add(&entry.key, last, setting.axis);
                }
                self.tally.forgotten.add(&entry.key);
            }
        }
    }

    /// Does what has been planned, each series on its own. Returns the events in order.
    pub(crate) fn run(
        &mut self,
        setting: &Setting,
        task: &Task<'_>,
        ignored: impl Fn(&Key) -> Vec<[Time; 2]> + Sync,
    ) -> Vec<(Arc<Key>, Event)> {
        let busy = self.entries.par_iter_mut().filter(|entry| !entry.work.is_empty());
        let mut done: Vec<_> = busy
            .flat_map_iter(|entry| {
                entry.run(setting, &Task { ignored: &ignored(&entry.key), ..*task })
            })
            .collect();
        done.sort_by_key(|(place, ..)| *place);
        self.planned = 0;
        if self.entries.len() > self.places.len() {
            self.entries.retain(|entry| !entry.is_forgotten);
            self.places.extend(self.entries.iter().map(|entry| entry.key.clone()).zip(0..));
        }
        let event = |(_, key, outcome): (usize, Arc<Key>, Result<Event>)| {
            let failed = |cause| {
                self.tally.failed.add(&key);
                self.tally.cause.get_or_insert(cause);
            };
            outcome.map_err(failed).ok().map(|event| (key, event))
        };
        done.into_iter().filter_map(event).collect()
    }

    fn insert(&mut self, saved: Saved) -> usize {
        let key = Arc::new(Key { id: saved.id.clone(), column: saved.column.clone() });
        let turn = f64::from(digest(&key) as u16) / 65_536.0;
        self.places.insert(key.clone(), self.entries.len());
        self.entries.push(Entry { key, turn, saved, work: Vec::new(), is_forgotten: false });
        self.entries.len() - 1
    }

    /// Adds a series that was read from a file. Says whether it made sense.
    pub(crate) fn restore(&mut self, saved: Saved, setting: &Setting) -> bool {
        let Some(member) = saved.member.checked(setting).filter(|_| saved.gate.is_sound()) else {
            return false;
        };
        self.insert(Saved { member, ..saved });
        self.entries.len() == self.places.len()
    }

    pub(crate) fn saved(&self) -> impl Iterator<Item = &Saved> {
        self.entries.iter().map(|entry| &entry.saved)
    }

    pub(crate) fn statuses(&self) -> impl Iterator<Item = (&Key, Status)> {
        self.entries.iter().map(|entry| (&*entry.key, entry.saved.member.status()))
    }
}

impl Saved {
    fn new(Key { id, column }: &Key) -> Self {
        let (id, column) = (id.clone(), column.clone());
        Self { id, column, gate: Gate::default(), heard: 0.0, member: Member::default() }
    }
}

impl Entry {
    fn run(&mut self, setting: &Setting, task: &Task<'_>) -> Vec<(usize, Arc<Key>, Result<Event>)> {
        let (context, member) =
            (Context { setting, task, turn: self.turn }, &mut self.saved.member);
        let (mut done, mut events) = (Vec::new(), Vec::new());
        for (place, work) in std::mem::take(&mut self.work) {
            let outcome = guarded(|| {
                match work {
                    Work::Keep(row, step) => member.keep(row, step, setting),
                    Work::See(row, step) => member.see(row, step, context, &mut events)?,
                    Work::Check(wait, step) => member.check(wait, step, context, &mut events)?,
                    Work::Rewind(tick, step) => member.rewind(tick, step, setting, &mut events),
                    Work::Forget => member.forget(setting, &mut events),
                }
                Ok(())
            });
            let outcomes = events.drain(..).map(Ok).chain(outcome.err().map(Err));
            done.extend(outcomes.map(|outcome| (place, self.key.clone(), outcome)));
        }
        done
    }
}
