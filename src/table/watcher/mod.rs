//! Batches of a stream in, events out.

mod columns;
mod events;
mod intake;
mod metrics;
mod options;
mod remarks;
mod state;
#[cfg(test)]
mod tests;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, SchemaRef};

#[cfg(feature = "cli")]
pub(crate) use events::{added_names, by_kind};
pub use options::WatchOptions;

use super::tracking::misfit;
use super::window::{Edge, time};
use super::{InMemory, Listing, Model, Source};
use crate::alerts::{Key, Task};
use crate::files::{Lock, Staged};
use crate::model::DEFAULT_THRESHOLD;
use crate::series::Time;
use crate::watch::{Axis, Event, Fleet, Setting};
use crate::{Error, Result};
use columns::Columns;
use intake::Intake;

/// Values are judged about this many at a time, which bounds the work that waits in memory.
const ROWS_AT_A_TIME: usize = 1 << 16;

/// So many bad rows of a batch are named, and the others counted.
const NAMED_FAULTS: usize = 10;

/// Watches rows as they come, and says when an incident is raised or resolved, and when a cycle
/// starts, stops or changes. It learns each new series, fits it again on a schedule, and forgets it
/// once it has long been silent.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch};
/// use periodik::table::{ScanOptions, Watcher};
///
/// let mut watcher = Watcher::new(ScanOptions::new().time("t"))?;
/// let mut events = Vec::new();
/// for t in 0..600 {
///     // The load drops out for twenty rows.
///     let load = if (400..420).contains(&t) { 0 } else { 50 + t % 4 };
///     let row = RecordBatch::try_from_iter([
///         ("t", Arc::new(Int64Array::from(vec![i64::from(t)])) as ArrayRef),
///         ("load", Arc::new(Float64Array::from(vec![f64::from(load)]))),
///     ])?;
///     let found = watcher.update(row.schema(), &[row])?.table;
///     events.extend(found["event"].as_string::<i32>().iter().flatten().map(str::to_owned));
/// }
/// assert_eq!(events, ["raised", "resolved"]);
/// # Ok::<(), periodik::Error>(())
/// ```
pub struct Watcher {
    pub(crate) options: WatchOptions,
    /// The columns of the first rows, as a model of no series.
    model: Option<Model>,
    columns: Option<Columns>,
    fleet: Fleet,
    /// What has not yet been handed over.
    events: Vec<(Arc<Key>, Event)>,
    remarks: Vec<String>,
    file: Option<(PathBuf, Lock)>,
}

pub(crate) struct Names {
    pub ids: Vec<String>,
    pub others: Vec<String>,
}

/// How rows are to be taken.
#[derive(Clone, Copy)]
pub(crate) struct Feed<'a> {
    /// Whether they are only to be learnt from.
    pub is_history: bool,
    /// Whether they are first put in the order of their times.
    pub sorts: bool,
    /// Whether rows that have been seen are to be expected, and are not remarked on.
    pub overlaps: bool,
    /// Names a row by its number from 0.
    pub locate: &'a dyn Fn(usize) -> String,
}

impl Feed<'static> {
    pub(crate) const BATCH: Self = Self {
        is_history: false,
        sorts: true,
        overlaps: false,
        locate: &|row| format!("row {}", row + 1),
    };
}

impl Watcher {
    /// A watcher that knows nothing, and has no file.
    ///
    /// # Errors
    /// If an option makes no sense.
    pub fn new(options: impl Into<WatchOptions>) -> Result<Self> {
        let options = options.into();
        options.validate()?;
        let (fleet, events, remarks) = Default::default();
        Ok(Self { options, model: None, columns: None, fleet, events, remarks, file: None })
    }

    /// A watcher that goes on from the state at `path`, which is made if it is missing. No other can
    /// open that state until this one is dropped.
    ///
    /// # Errors
    /// If the state is in use, cannot be read or made, is damaged, or is of a later release.
    pub fn open(path: impl AsRef<Path>, options: impl Into<WatchOptions>) -> Result<Self> {
        let (mut watcher, path) = (Self::new(options)?, path.as_ref());
        let task = format!("cannot open the state {}", path.display());
        let failed = |cause: io::Error| Error::io(&task, cause);
        let lock = Lock::beside(path).map_err(failed)?;
        let lock = lock.ok_or_else(|| Error::io(&task, "another watcher is using it"))?;
        watcher.file = Some((std::path::absolute(path).map_err(failed)?, lock));
        match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => watcher.save()?,
            file => {
                let read = state::read(BufReader::new(file.map_err(failed)?), &watcher.options);
                (watcher.model, watcher.fleet) = read.map_err(|error| error.context(&task))?;
            }
        }
        Ok(watcher)
    }

    /// Writes the state to the file that it was opened from. A failure leaves the earlier one whole.
    ///
    /// # Errors
    /// If it has no file, that cannot be written, or a call that was cut short has left events that
    /// the next [`Self::update`] is yet to give.
    pub fn save(&self) -> Result<()> {
        let no_file = || Error::usage("this watcher was given no file for its state");
        let (path, _) = self.file.as_ref().ok_or_else(no_file)?;
        if !self.events.is_empty() {
            return Err(Error::usage(
                "a call was cut short, and saving would lose its events; update once more to get them",
            ));
        }
        let replace = || {
            let staged = Staged::replacing_locked(path)?;
            state::write(self.model.as_ref(), &self.fleet, BufWriter::new(staged.file()))?;
            staged.commit()
        };
        replace().map_err(|cause| Error::io(format_args!("cannot write {}", path.display()), cause))
    }

    /// Judges the next rows in the order of their times, and gives the events that they lead to.
    /// A row that is no later than its series' latest is passed over, so a replay changes nothing.
    ///
    /// # Errors
    /// If the columns cannot be found, or are not those of earlier rows. A bad cell is no error.
    pub fn update(&mut self, schema: SchemaRef, batches: &[RecordBatch]) -> Result<Listing> {
        self.feed(schema, batches, Feed::BATCH)?;
        self.hand_over_all()
    }

    /// Takes in rows of the past, which lead to no event. It is much quicker than [`Self::update`].
    /// Gives the remarks.
    ///
    /// # Errors
    /// As for [`Self::update`].
    pub fn learn(&mut self, schema: SchemaRef, batches: &[RecordBatch]) -> Result<Vec<String>> {
        self.feed(schema, batches, Feed { is_history: true, ..Feed::BATCH })?;
        Ok(self.all_remarks())
    }

    /// Says what time it is, and gives the events for what has failed to come by then. Without it,
    /// only the rows of other series show that one has fallen silent.
    ///
    /// # Errors
    /// If `now` is no time, or has no offset although the rows' times have one.
    pub fn advance(&mut self, now: &str) -> Result<Listing> {
        self.tell_time(now)?;
        self.hand_over_all()
    }

    pub(crate) fn tell_time(&mut self, now: &str) -> Result<()> {
        if let Some(columns) = self.columns()? {
            match time(now, "now", Edge::Start, &columns.layout)? {
                Time::Wall(_) => {
                    return Err(Error::usage(format!(
                        "now {now:?} needs an offset such as Z, since the rows' times have a zone"
                    )));
                }
                now => self.advance_to(Axis::tick(now))?,
            }
        }
        Ok(())
    }

    /// How many series it watches.
    pub fn series_count(&self) -> usize {
        self.fleet.len()
    }

    /// Each series' band, period and alerts, as the page that Prometheus scrapes.
    pub fn metrics(&self) -> String {
        metrics::page(self.model.as_ref().map(|model| &model.table), &self.fleet)
    }

    /// The columns that are read, once rows have shown them.
    pub(crate) fn names(&self) -> Option<Names> {
        let table = &self.model.as_ref()?.table;
        Some(Names { ids: table.id.clone(), others: [&table.time[..], &table.value].concat() })
    }

    /// Whether nothing is left to be inferred of which columns are read.
    pub(crate) fn knows_columns(&self) -> bool {
        let scan = &self.options.alerts.scan;
        self.model.is_some()
            || scan.id.is_some() && scan.time.is_some() && (scan.value.is_some() || scan.events)
    }

    /// The time that it was last advanced to.
    pub(crate) fn advanced_to(&self) -> Option<f64> {
        self.fleet.clock.told
    }

    /// Settles which columns are watched, unless earlier rows have.
    pub(crate) fn name_columns(&mut self, sample: &dyn Source) -> Result<()> {
        if self.model.is_none() {
            let (model, remarks) = columns::infer(sample, &self.options)?;
            self.model = Some(model);
            self.remarks.extend(remarks);
        }
        Ok(())
    }

    /// Finds out how to read these rows, unless they are like the last.
    pub(crate) fn settle(&mut self, rows: &dyn Source) -> Result<()> {
        self.name_columns(rows)?;
        let is_known =
            self.columns.as_ref().is_some_and(|own| own.suit(&rows.schema(), &self.options));
        if let Some(model) = self.model.as_mut().filter(|_| !is_known) {
            let columns = self.columns.insert(Columns::new(model, Some(rows), &self.options)?);
            self.remarks.append(&mut columns.layout.remarks);
        }
        Ok(())
    }

    /// Takes in rows. An error that is no interruption has left the series as they were.
    pub(crate) fn feed(
        &mut self,
        schema: SchemaRef,
        batches: &[RecordBatch],
        feed: Feed<'_>,
    ) -> Result<()> {
        let source = InMemory::new(schema, batches)?;
        if source.parts() == 0 {
            return Ok(());
        }
        self.settle(&source)?;
        let (model, Columns { layout, .. }) =
            self.model.as_ref().zip(self.columns.as_ref()).ok_or_else(unsettled)?;
        let (parts, setting) =
            (Intake::of(&source, layout, model)?, columns::setting(model, &self.options));
        let width = layout.values.len().max(1);
        self.remark_on_faults(&parts, feed.locate);
        let timed = |(part, rows): (usize, &Intake)| -> Vec<(i64, usize, usize)> {
            (0..rows.len()).filter_map(|row| Some((rows.tick(row)?, part, row))).collect()
        };
        let mut order: Vec<_> = parts.iter().enumerate().flat_map(timed).collect();
        if feed.sorts {
            order.sort_by(|a, b| setting.axis.at(a.0).total_cmp(&setting.axis.at(b.0)));
        }
        let mut key = Key::default();
        for rows in order.chunks(ROWS_AT_A_TIME.div_ceil(width)) {
            self.options.alerts.scan.check_cancelled()?;
            for &(_, part, row) in rows {
                parts[part].each(row, &mut key, |key, row| {
                    self.fleet.add(key, row, feed.is_history, &setting)
                });
            }
            self.run(&setting)?;
        }
        if feed.overlaps {
            (self.fleet.tally.late, self.fleet.tally.strays) = Default::default();
        }
        Ok(())
    }

    /// `now` is a tick, as a row has.
    pub(crate) fn advance_to(&mut self, now: i64) -> Result<()> {
        let Some(model) = &self.model else { return Ok(()) };
        let setting = columns::setting(model, &self.options);
        self.columns()?;
        self.fleet.advance(setting.axis.at(now), &setting);
        self.run(&setting)
    }

    fn hand_over_all(&mut self) -> Result<Listing> {
        self.remarks = self.all_remarks();
        self.hand_over()
    }

    pub(crate) fn all_remarks(&mut self) -> Vec<String> {
        [std::mem::take(&mut self.remarks), self.sum_up()].concat()
    }

    /// The events so far, and the remarks that cannot wait.
    pub(crate) fn hand_over(&mut self) -> Result<Listing> {
        self.columns()?;
        let (remarks, scan) = (std::mem::take(&mut self.remarks), &self.options.alerts.scan);
        let Some(columns) = &self.columns else {
            let event = (format!("{}event", scan.prefix), new_empty_array(&DataType::Utf8));
            return Ok(Listing {
                table: RecordBatch::try_from_iter([event])?,
                remarks,
                id_columns: 0,
            });
        };
        events::listing(&std::mem::take(&mut self.events), &columns.layout, scan, remarks)
    }

    /// Remarks on the rows and series that have been passed over since it was last called.
    pub(crate) fn sum_up(&mut self) -> Vec<String> {
        remarks::on(std::mem::take(&mut self.fleet.tally), self.options.max_series)
    }

    /// Those of the latest rows, or else like those that the state was learnt from.
    fn columns(&mut self) -> Result<Option<&Columns>> {
        if let (Some(model), None) = (&mut self.model, &self.columns) {
            self.columns = Some(Columns::new(model, None, &self.options)?);
        }
        Ok(self.columns.as_ref())
    }

    fn remark_on_faults(&mut self, parts: &[Intake], locate: &dyn Fn(usize) -> String) {
        let (mut before, mut count) = (0, 0);
        for part in parts {
            for (row, fault) in part.faults.iter().take(NAMED_FAULTS.saturating_sub(count)) {
                self.remarks.push(format!("{}: {fault}; skipped", locate(before + row)));
            }
            (before, count) = (before + part.len(), count + part.faults.len());
        }
        let more = count.saturating_sub(NAMED_FAULTS);
        self.remarks.extend((more > 0).then(|| format!("and {more} more such cells skipped")));
    }

    fn run(&mut self, setting: &Setting) -> Result<()> {
        let (model, columns) =
            self.model.as_ref().zip(self.columns.as_ref()).ok_or_else(unsettled)?;
        let (alerts, fleet) = (&self.options.alerts, &mut self.fleet);
        let search = crate::axis::Options { zone: model.zone()?, ..alerts.scan.analysis()? };
        let task = Task {
            search: &search,
            own_zone: None,
            rules: &alerts.rules,
            ignored: &[],
            scores: true,
            band: Some(DEFAULT_THRESHOLD / alerts.rules.sensitivity),
            watches: true,
        };
        let ignored = |key: &Key| {
            let mut id = key.id.clone();
            id.resize(model.table.id.len(), None);
            columns.ignored.of(&id)
        };
        self.events.extend(alerts.scan.install(|| fleet.run(setting, &task, ignored))?);
        Ok(())
    }
}

fn unsettled() -> Error {
    misfit("no rows have been watched yet")
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watcher").field("series", &self.series_count()).finish_non_exhaustive()
    }
}
