//! A watcher at work: its events go out, its page is kept fresh, and its state is saved.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::listen::Page;
use crate::cli::shared::{OutputArgs, is_stopped, remark};
use crate::files::Format;
use crate::table::{Watcher, by_kind};
use crate::{Error, ErrorKind, Result};

/// How long a signal may go unnoticed while no rows come.
const PATIENCE: Duration = Duration::from_millis(100);

/// A chore waits at least this many times as long as it last took.
const IDLE: u32 = 20;

const PUBLISHING: Duration = Duration::from_millis(200);

/// Late and refused rows are summed up no more often than this.
const SUMMING_UP: Duration = Duration::from_secs(60);

/// Something that is done from time to time, if anything has happened since.
struct Chore {
    every: Duration,
    next: Instant,
    is_needed: bool,
}

impl Chore {
    fn new(every: Duration, first: Duration) -> Self {
        Self { every, next: Instant::now() + first, is_needed: false }
    }

    fn if_due<T>(&mut self, work: impl FnOnce() -> T) -> Option<T> {
        let start = Some(Instant::now()).filter(|&now| self.is_needed && now >= self.next)?;
        let outcome = work();
        (self.next, self.is_needed) =
            (Instant::now() + self.every.max(IDLE * start.elapsed()), false);
        Some(outcome)
    }
}

pub(super) struct Running {
    pub watcher: Watcher,
    page: Option<Page>,
    /// While it catches up, the page would page someone for what is long over.
    pub is_behind: bool,
    saving: Chore,
    publishing: Chore,
    next_sum: Instant,
    /// Whether events were lost, so that their rows must not count as seen.
    has_lost_events: bool,
}

impl Running {
    pub(super) fn new(watcher: Watcher, page: Option<Page>, save_every: Duration) -> Self {
        Self {
            watcher,
            page,
            is_behind: false,
            saving: Chore::new(save_every, save_every),
            publishing: Chore::new(PUBLISHING, Duration::ZERO),
            next_sum: Instant::now(),
            has_lost_events: false,
        }
    }

    /// Gives the watcher something, and writes the events that come of it.
    pub(super) fn apply(&mut self, work: impl FnOnce(&mut Watcher) -> Result<()>) -> Result<()> {
        work(&mut self.watcher)?;
        (self.saving.is_needed, self.publishing.is_needed, self.has_lost_events) =
            (true, true, true);
        let listing = self.watcher.hand_over()?;
        listing.remarks.iter().for_each(remark);
        if listing.table.num_rows() > 0 {
            let output = OutputArgs::new(None, Some(Format::Jsonl), false);
            let runs = by_kind(&listing, &self.watcher.options.alerts.scan.prefix)?;
            runs.iter().try_for_each(|run| output.write_all(run))?;
        }
        self.has_lost_events = false;
        self.do_chores();
        Ok(())
    }

    /// The next message, unless a signal, the sender's end or the `deadline` comes first.
    pub(super) fn receive<T>(
        &mut self,
        from: &Receiver<T>,
        deadline: Option<Instant>,
    ) -> Option<T> {
        while !is_stopped() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            match from.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => self.do_chores(),
                message => return message.ok(),
            }
        }
        None
    }

    fn do_chores(&mut self) {
        if let Some(page) = self.page.as_ref().filter(|_| !self.is_behind) {
            self.publishing.if_due(|| page.publish(&self.watcher));
        }
        // A full disk is no reason to stop raising incidents.
        if let Some(Err(error)) = self.saving.if_due(|| self.watcher.save()) {
            remark(format_args!("{error}; it will be tried again"));
            self.saving.is_needed = true;
        }
        if Instant::now() >= self.next_sum && self.sum_up() {
            self.next_sum = Instant::now() + SUMMING_UP;
        }
    }

    /// Says whether there was anything to say.
    fn sum_up(&mut self) -> bool {
        self.watcher.sum_up().iter().map(remark).count() > 0
    }

    /// Saves what was learnt before the input ended, well or badly.
    pub(super) fn finish(mut self, fed: Result<()>) -> Result<()> {
        self.sum_up();
        match fed {
            Err(error) if self.has_lost_events => Err(Error::new(
                ErrorKind::Model,
                format!(
                    "{error}; the state stays as it was last saved, so that a replay gives the events"
                ),
            )),
            fed if self.saving.is_needed => self.watcher.save().and(fed),
            fed => fed,
        }
    }
}
