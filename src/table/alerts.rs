//! One row for each incident of each series.

use std::sync::Arc;

use ahash::AHashSet;
use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, StringArray, UInt64Array};
use arrow::compute::{cast, concat, take};
use arrow::datatypes::{DataType, SchemaRef};

use super::columns::cell_text;
use super::listing::{self, Listing, floats};
use super::moments::{self, Moment};
use super::tracking::{Job, Key, Run, Wants};
use super::window::{Edge, time};
use super::{InMemory, Layout, Long, Model, OnProgress, ScanOptions};
use crate::alerts::{Change, Direction, Incident, Rules, Task, Watch};
use crate::series::Time;
use crate::{Length, Result};

/// Which series to watch, and what counts as an incident.
///
/// ```
/// use periodik::table::{AlertOptions, Change, Direction, ScanOptions};
///
/// let options = AlertOptions::from(ScanOptions::new().id(["host"]))
///     .direction(Direction::Down)
///     .min_change(Change::Share(0.2))
///     .lasting(std::time::Duration::from_secs(600));
/// ```
#[derive(Clone, Debug)]
pub struct AlertOptions {
    pub(crate) scan: ScanOptions,
    pub(super) rules: Rules,
    pub(crate) ignore: Option<RecordBatch>,
    pub(crate) now: Option<String>,
}

impl Default for AlertOptions {
    fn default() -> Self {
        ScanOptions::default().into()
    }
}

impl From<ScanOptions> for AlertOptions {
    fn from(scan: ScanOptions) -> Self {
        Self { scan, rules: Rules::DEFAULT, ignore: None, now: None }
    }
}

impl AlertOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only values on this side of what was expected. Default: both.
    #[must_use]
    pub fn direction(mut self, direction: Direction) -> Self {
        self.rules.direction = direction;
        self
    }

    /// Only incidents that last this long, as `--for` asks.
    #[must_use]
    pub fn lasting(mut self, length: impl Into<Length>) -> Self {
        self.rules.lasting = Some(length.into());
        self
    }

    /// Only values at least this far from what was expected.
    #[must_use]
    pub fn min_change(mut self, change: Change) -> Self {
        self.rules.min_change = change;
        self
    }

    /// Scales every threshold: 2 halves them. Default: 1.
    #[must_use]
    pub fn sensitivity(mut self, sensitivity: f64) -> Self {
        self.rules.sensitivity = sensitivity;
        self
    }

    /// How long a shift stays an incident before it is the new level. Default: 12 hours, or 48
    /// steps if they are longer.
    #[must_use]
    pub fn hold(mut self, length: impl Into<Length>) -> Self {
        self.rules.hold = Some(length.into());
        self
    }

    /// Holidays and maintenance, which raise nothing and teach nothing: a table with `start` and
    /// `end`, or one `date`, and any of the id columns.
    #[must_use]
    pub fn ignore(self, table: RecordBatch) -> Self {
        Self { ignore: Some(table), ..self }
    }

    /// The time against which silence and missed runs are judged. Default: the table's latest.
    #[must_use]
    pub fn now(self, time: impl Into<String>) -> Self {
        Self { now: Some(time.into()), ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.rules.validate()
    }
}

/// Lists the incidents of every series in `batches`, with hindsight.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch};
/// use periodik::arrow::datatypes::Int64Type;
/// use periodik::table::{AlertOptions, alerts};
///
/// // The load drops out for twenty rows.
/// let load = (0..600).map(|row| if (400..420).contains(&row) { 0.0 } else { f64::from(50 + row % 12) });
/// let load: ArrayRef = Arc::new(Float64Array::from_iter_values(load));
/// let batch = RecordBatch::try_from_iter([("load", load)])?;
///
/// let found = alerts(batch.schema(), &[batch], &AlertOptions::new())?.table;
/// assert_eq!(found["start"].as_primitive::<Int64Type>().values(), &[400]);
/// assert_eq!(found["end"].as_primitive::<Int64Type>().values(), &[419]);
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// As for [`scan`](super::scan()), and if a value column holds text or an option makes no sense.
pub fn alerts(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &AlertOptions,
) -> Result<Listing> {
    Ok(in_memory(schema, batches, options, None, false)?.listing)
}

impl Model {
    /// Lists the incidents among rows that follow the history, each judged by earlier rows alone,
    /// and leaves the model as it is. A series of the model that has no rows may be `silent`.
    ///
    /// # Errors
    /// As for [`Model::annotate`], and if an option makes no sense.
    pub fn alerts(
        &self,
        schema: SchemaRef,
        batches: &[RecordBatch],
        options: &AlertOptions,
    ) -> Result<Listing> {
        Ok(in_memory(schema, batches, options, Some(self), false)?.listing)
    }

    /// Lists incidents as [`Model::alerts`] does, and carries the model on past the rows. An
    /// incident that spans several calls is listed by each, with one `start`.
    ///
    /// # Errors
    /// As for [`Model::alerts`]. The model is then unchanged.
    pub fn update_alerts(
        &mut self,
        schema: SchemaRef,
        batches: &[RecordBatch],
        options: &AlertOptions,
    ) -> Result<Listing> {
        let Alerted { listing, model, .. } = in_memory(schema, batches, options, Some(self), true)?;
        model.into_iter().for_each(|model| *self = model);
        Ok(listing)
    }
}

fn in_memory(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &AlertOptions,
    model: Option<&Model>,
    keeps_model: bool,
) -> Result<Alerted> {
    options.validate()?;
    let source = Long::new(InMemory::new(schema, batches)?, &Model::named(model, &options.scan)?)?;
    let job = Job::new(&source, &options.scan, model, options.ignore.as_ref())?;
    let mut alerted = job.alerts(options, keeps_model, &|_, _| {})?;
    alerted.listing.remarks.splice(..0, job.layout.remarks);
    Ok(alerted)
}

/// The latest time of a table that is no stray, as `--now` takes it. Shares of one table need it
/// to agree on which series are silent.
#[cfg(feature = "python")]
pub(crate) fn latest(source: &dyn super::Source, options: &ScanOptions) -> Result<Option<String>> {
    let layout = Layout::infer(source, options)?;
    let last = |series: &crate::series::Series<'_>| {
        let line = crate::series::Timeline::new(series, None);
        line.at.last().map(|&at| line.base(series).time(at))
    };
    let outcome = super::Engine::new(source, &layout, options)
        .run(|item| Ok(item.series.as_ref().ok().and_then(last)))?;
    Ok(outcome.results.into_iter().flatten().reduce(Time::later).and_then(|time| match time {
        Time::Number(at) if layout.time_origin() == 0 => Some(at.to_string()),
        Time::Number(at) => Some((layout.time_origin() + at as i128).to_string()),
        Time::Own(nanos) | Time::Wall(nanos) => {
            Some(jiff::Timestamp::from_nanosecond(nanos).ok()?.to_string())
        }
    }))
}

/// The incidents of a table.
pub(crate) struct Alerted {
    /// Its remarks are those that the layout does not have.
    pub listing: Listing,
    /// The model as it stands after these rows, if that was asked for.
    pub model: Option<Model>,
    pub series: usize,
    pub ongoing: usize,
}

impl Job<'_> {
    pub(crate) fn alerts(
        &self,
        options: &AlertOptions,
        keeps_model: bool,
        on_progress: OnProgress<'_>,
    ) -> Result<Alerted> {
        let layout = &self.layout;
        listing::check_added(layout, self.options, &columns(&[], layout)?)?;
        options.rules.check_unit(layout.period_unit())?;
        let now =
            options.now.as_ref().map(|now| time(now, "--now", Edge::Start, layout)).transpose()?;
        let wants = Wants { rules: Some(&options.rules), model: keeps_model, ..Wants::default() };
        let Run { mut ids, columns: scanned, mut results, mut watches, model, remarks } =
            self.run(wants, on_progress, |_, followed| Ok(followed.incidents))?;
        let (series, names) = (results.len(), layout.value_names());
        let mut scanned: Vec<Option<&str>> =
            scanned.iter().map(|&column| names.get(column).copied()).collect();

        // The model's series that have no rows here.
        let present: AHashSet<&Key> = watches.iter().map(|watch| &watch.0).collect();
        let absent = self
            .model
            .into_iter()
            .flat_map(Model::followers)
            .filter(|known| !present.contains(known.0));
        let is_chosen = |column: &str| {
            let own = |model: &Model| {
                names.iter().any(|name| model.column_for(name, names.len()) == column)
            };
            names.is_empty() || self.model.is_some_and(own)
        };
        let absent: Vec<_> = absent.filter(|known| is_chosen(&known.0.column)).collect();
        ids = ids
            .iter()
            .enumerate()
            .map(|(k, own)| with_ids(own, absent.iter().map(|known| known.0.id[k].as_deref())))
            .collect::<Result<_>>()?;
        for (key, follower) in absent {
            let mut watch = follower.watch(layout.period_unit());
            let open = |task: &Task<'_>| watch.as_mut()?.report(task);
            results.push(Vec::from_iter(self.with_task(&key.id, wants, open)));
            scanned.push(Some(key.column.as_str()).filter(|_| !names.is_empty()));
            watches.push((key.clone(), watch.as_ref().map(Watch::without_monitor)));
        }

        let watched = || watches.iter().map(|(key, watch)| Some((&key.id, watch.as_ref()?)));
        let latest = watched()
            .take(if series > 0 { series } else { usize::MAX })
            .flatten()
            .map(|(id, watch)| self.with_task(id, wants, |task| watch.latest(task)));
        let now = now.or_else(|| latest.reduce(Time::later)).filter(|_| layout.time.is_some());
        let (mut rows, mut owners) = (Vec::new(), Vec::new());
        for (series, (mut incidents, watch)) in results.into_iter().zip(watched()).enumerate() {
            let overdue = |((id, watch), now): ((&Vec<_>, &Watch), Time)| {
                self.with_task(id, wants, |task| watch.overdue(now, task))
            };
            incidents.extend(watch.zip(now).and_then(overdue));
            incidents
                .sort_by(|a, b| a.start.partial_cmp(&b.start).unwrap_or(std::cmp::Ordering::Equal));
            owners.extend(std::iter::repeat_n(series as u64, incidents.len()));
            rows.extend(incidents.into_iter().enumerate());
        }
        let scanned = owners.iter().map(|&series| scanned[series as usize]).collect();
        let owners = UInt64Array::from(owners);
        let ids = ids.iter().map(|ids| take(ids, &owners, None)).collect::<Result<_, _>>()?;
        let listing =
            Listing::new(layout, self.options, ids, scanned, columns(&rows, layout)?, remarks)?;
        let ongoing = rows.iter().filter(|row| row.1.is_ongoing).count();
        Ok(Alerted { listing, model, series, ongoing })
    }
}

/// A column of ids, followed by more that are given as text. It turns to text if its own type
/// cannot hold them as they are.
pub(super) fn with_ids<'a>(
    own: &ArrayRef,
    more: impl Iterator<Item = Option<&'a str>>,
) -> Result<ArrayRef> {
    let more: ArrayRef = Arc::new(more.collect::<StringArray>());
    if more.is_empty() {
        return Ok(own.clone());
    }
    let texts = |ids: &ArrayRef| -> ArrayRef {
        let nulls = ids.logical_nulls();
        let text = |row| {
            cell_text(ids, row).filter(|_| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
        };
        Arc::new((0..ids.len()).map(text).collect::<StringArray>())
    };
    let typed = cast(&more, own.data_type())
        .ok()
        .filter(|typed| *own.data_type() != DataType::Null && *texts(typed) == *more);
    let joined = typed.and_then(|typed| concat(&[own, &typed]).ok());
    joined.map_or_else(|| Ok(concat(&[&texts(own), &more])?), Ok)
}

pub(super) fn columns(
    rows: &[(usize, Incident)],
    layout: &Layout,
) -> Result<Vec<(&'static str, ArrayRef)>> {
    let moments = |time: fn(&Incident) -> Time| {
        rows.iter().map(|row| Some(Moment::at(time(&row.1), layout))).collect()
    };
    let times = moments::columns(
        layout,
        [moments(|i| i.start), moments(|i| i.end), moments(|i| i.raised)],
    )?;
    let worst = |which: usize| {
        floats(rows, |incident| incident.worst.map_or(f64::NAN, |worst| worst[which]))
    };
    Ok(vec![
        (
            "kind",
            Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.1.kind.as_str()))),
        ),
        ("start", times[0].clone()),
        ("end", times[1].clone()),
        ("raised", times[2].clone()),
        (
            "ongoing",
            Arc::new(rows.iter().map(|row| Some(row.1.is_ongoing)).collect::<BooleanArray>()),
        ),
        ("severity", floats(rows, |incident| incident.severity)),
        ("value", worst(0)),
        ("expected", worst(1)),
    ])
}
