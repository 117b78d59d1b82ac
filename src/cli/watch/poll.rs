//! Rows from Prometheus: the history first, and then what is new at every turn.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::Args;
use super::running::Running;
use crate::cli::shared::{now, remark};
use crate::files::{Query, Samples};
use crate::series::{PeriodUnit, WEEK};
use crate::table::{Feed, ScanOptions, added_names};
use crate::{Error, ErrorKind, Result};

const DEFAULT_EVERY: Duration = Duration::from_secs(60);

/// A sample is stored some time after its own, so this many milliseconds are asked for again.
const OVERLAP: i64 = 120_000;

/// For the same reason, an expression is evaluated no later than this long ago.
const SETTLING: i64 = 15_000;

/// Of a new state's history, this many milliseconds or steps are judged, so that there is a band at once.
const JUDGED: (i64, i64) = (15 * 60_000, 3);

pub(super) struct Poll {
    query: Query,
    /// From when a new state asks, and from when at the earliest one that has fallen behind.
    since: (i64, i64),
    every: Duration,
}

/// The samples up to a time.
struct Piece {
    samples: Samples,
    end: i64,
    is_history: bool,
    is_behind: bool,
}

impl Poll {
    pub(super) fn new(args: &Args, scan: &ScanOptions) -> Result<Option<Self>> {
        let Some(mut query) = args.series.prometheus.query()? else { return Ok(None) };
        if args.series.has_until() {
            return Err(Error::usage("watching has no end; leave out --until"));
        } else if scan.id.is_some() {
            return Err(Error::usage(
                "every label is an id, so leave out --id; to merge series, query `sum by (pod) (...)`",
            ));
        }
        // A label that turns up later is not to end the run.
        query.taken = added_names(&scan.prefix)?;
        let window = args.window.filter(|window| !window.is_in_steps() && !window.is_bare());
        let window =
            window.map_or(Ok(4.0 * WEEK), |window| window.measured_in(PeriodUnit::Seconds))?;
        let [since, now] = args.series.range(Some(&format!("{window}s")))?;
        let since = (since, since.min(now.saturating_sub((1000.0 * window) as i64)).max(0));
        Ok(Some(Self { query, since, every: args.every.unwrap_or(DEFAULT_EVERY) }))
    }

    pub(super) fn feed(self, running: &mut Running) -> Result<()> {
        let ids = running.watcher.names().map(|names| names.ids).unwrap_or_default();
        let reached = running.watcher.advanced_to().map(|seconds| (seconds * 1000.0) as i64);
        let (sender, pieces) = sync_channel(1);
        let ask = move || {
            if let Err(error) = self.ask(reached, ids, &sender) {
                // Nobody may be left to hear of it.
                let _ = sender.send(Err(error));
            }
        };
        std::thread::Builder::new()
            .spawn(ask)
            .map_err(|cause| Error::io("cannot start a thread", cause))?;
        while let Some(piece) = running.receive(&pieces, None) {
            let Piece { samples, end, is_history, is_behind } = piece?;
            let (schema, batches) = samples.batches()?;
            running.is_behind = is_behind;
            running.apply(|watcher| {
                watcher.feed(
                    schema,
                    &batches,
                    Feed { is_history, overlaps: true, ..Feed::BATCH },
                )?;
                if is_history { Ok(()) } else { watcher.advance_to(end * 1000) }
            })?;
        }
        Ok(())
    }

    /// Asks for ever. While the server is away, the time stands still and nothing falls silent.
    fn ask(
        mut self,
        reached: Option<i64>,
        mut ids: Vec<String>,
        to: &SyncSender<Result<Piece>>,
    ) -> Result<()> {
        let step = self.query.step();
        let (overlap, settling) = if step.is_some() { (0, SETTLING) } else { (OVERLAP, 0) };
        let judged = JUDGED.0.max(JUDGED.1 * step.unwrap_or(0));
        let history_end = if reached.is_some() { 0 } else { now() - settling - judged };
        let since = if reached.is_some() { self.since.1 } else { self.since.0 };
        let mut from = since.max(reached.map_or(0, |reached| reached.min(now()) - overlap));
        let (mut trouble, mut has_answered, mut heard) = (None, false, 0);
        loop {
            let (started, present) = (Instant::now(), now() - settling);
            let (mut is_empty, mut failure) = (true, None);
            while from < present && failure.is_none() {
                let (is_history, mut remarks) = (from < history_end, Vec::new());
                let end = if is_history { history_end } else { present };
                match self.query.next([from, end], &mut ids, &mut remarks) {
                    Ok((samples, end)) => {
                        remarks.iter().for_each(remark);
                        (from, is_empty) = (end, is_empty && samples.is_empty());
                        if to
                            .send(Ok(Piece { samples, end, is_history, is_behind: end < present }))
                            .is_err()
                        {
                            return Ok(());
                        }
                    }
                    // A query that has never worked is most likely wrong.
                    Err(error) if error.kind() != ErrorKind::Io && !has_answered => {
                        return Err(error);
                    }
                    Err(error) => failure = Some(format!("{error}; it will be asked again")),
                }
            }
            if failure.is_none() {
                from = since.max(from.min(present - overlap));
            }
            heard = if is_empty { heard } else { present };
            let is_empty = present - heard > OVERLAP.max(2 * step.unwrap_or(0));
            has_answered |= failure.is_none();
            let latest = failure
                .or(is_empty.then(|| "Prometheus has no new samples for this --query".into()));
            if latest != trouble {
                remark(latest.as_deref().unwrap_or("samples come from Prometheus again"));
            }
            trouble = latest;
            std::thread::sleep(self.every.saturating_sub(started.elapsed()));
        }
    }
}
