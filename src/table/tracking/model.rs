//! The fitted series of a table, and whether another table suits them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use serde::{Deserialize, Serialize};

use crate::alerts::{Follower, Key};
use crate::series::{PeriodUnit, Zone};
use crate::table::columns::Zoning;
use crate::table::{InMemory, Layout, ScanOptions, Source};
use crate::{Error, ErrorKind, Result};

/// The trend, cycles and noise of each series of a history, to be applied to the rows that follow.
///
/// It is causal: a row's result may depend on earlier rows, and never on later ones.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch};
/// use periodik::table::{AnnotateOptions, Model, ScanOptions, fit};
///
/// let table = |load: Vec<f64>| {
///     RecordBatch::try_from_iter([("load", Arc::new(Float64Array::from(load)) as ArrayRef)])
/// };
/// let history = table([9.0, 1.0, 2.0, 1.0].repeat(50))?;
/// let saved = fit(history.schema(), &[history], &ScanOptions::new())?.model.to_json();
///
/// let new = table(vec![9.0, 1.0, 9.0, 1.0])?;
/// let annotated = Model::from_json(&saved)?.annotate(new.schema(), &[new], &AnnotateOptions::new())?;
/// let flagged = annotated.batches[0]["anomaly"].as_boolean().values();
/// assert_eq!(flagged.set_indices().collect::<Vec<_>>(), [2]);
/// # Ok::<(), periodik::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(in crate::table) table: Table,
    pub(super) series: BTreeMap<Key, Follower>,
}

/// How the history held its series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::table) struct Table {
    pub id: Vec<String>,
    pub time: Vec<String>,
    /// Empty for events.
    pub value: Vec<String>,
    time_unit: Option<String>,
    date_format: Option<String>,
    pub period_unit: PeriodUnit,
    timestamps: Timestamps,
    tz: Option<String>,
}

/// What the time column says of its zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Timestamps {
    Naive,
    Utc,
    Zoned,
}

impl Table {
    pub(in crate::table) fn is_naive(&self) -> bool {
        self.timestamps == Timestamps::Naive
    }
}

pub(in crate::table) fn misfit(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Model, message)
}

impl Model {
    /// How many series it has fitted. Those with too few rows so far are not counted.
    pub fn series_count(&self) -> usize {
        self.series
            .values()
            .filter(|series| series.tracker.is_some() || series.watch.is_some())
            .count()
    }

    /// A model of no series, for a table with this layout.
    pub(in crate::table) fn empty(layout: &Layout, options: &ScanOptions) -> Self {
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let (timestamps, own_zone) = timestamps(layout);
        let zone = options.tz.as_deref().and_then(|name| Zone::parse(name).ok()).or(own_zone);
        let table = Table {
            id: owned(layout.id_names()),
            time: owned(layout.time_names()),
            value: owned(layout.value_names()),
            time_unit: layout.time_unit().map(|unit| unit.to_string()),
            date_format: layout.date_format(),
            period_unit: layout.period_unit(),
            timestamps,
            tz: zone.map(|zone| zone.name()),
        };
        Self::of(table)
    }

    /// A model of no series.
    pub(in crate::table) fn of(table: Table) -> Self {
        Self { table, series: BTreeMap::new() }
    }

    pub(super) fn insert(&mut self, key: Key, follower: Follower) {
        self.series.insert(key, follower);
    }

    pub(super) fn follower(&self, key: &Key) -> Option<&Follower> {
        self.series.get(key)
    }

    pub(in crate::table) fn followers(&self) -> impl Iterator<Item = (&Key, &Follower)> {
        self.series.iter()
    }

    pub(in crate::table) fn zone(&self) -> Result<Option<Zone>> {
        self.table.tz.as_deref().map(Zone::parse).transpose()
    }

    /// The history's name for one of a table's so many value columns. A lone one may have been renamed.
    pub(in crate::table) fn column_for<'a>(&'a self, name: &'a str, columns: usize) -> &'a str {
        let own = &self.table.value;
        let is_same = |own: &&String| own.eq_ignore_ascii_case(name);
        match (own.as_slice(), columns) {
            ([only], 1) => only,
            _ if own.iter().any(|own| own == name) => name,
            _ => own.iter().find(is_same).map_or(name, String::as_str),
        }
    }

    /// `given`, with the columns and notation of a model's history where it names none.
    pub(crate) fn named(model: Option<&Self>, given: &ScanOptions) -> Result<ScanOptions> {
        model.map_or_else(|| Ok(given.clone()), |model| model.options(given))
    }

    pub(super) fn options(&self, given: &ScanOptions) -> Result<ScanOptions> {
        let (table, mut options) = (&self.table, given.clone());
        options.id.get_or_insert_with(|| table.id.clone());
        options.time.get_or_insert_with(|| table.time.clone());
        match (table.value.is_empty(), given.events, &given.value) {
            (true, _, None) => options.events = true,
            (false, false, _) => options.value = options.value.or(Some(table.value.clone())),
            (true, ..) => return Err(misfit("the model is of events, which have no value column")),
            (false, ..) => return Err(misfit("the model is of values; leave out --events")),
        }
        options.time_unit =
            given.time_unit.or(table.time_unit.as_deref().map(str::parse).transpose()?);
        options.date_format = given.date_format.clone().or_else(|| table.date_format.clone());
        Ok(options)
    }

    /// A layout like the history's, for a table that has no rows to tell its own by.
    pub(in crate::table) fn own_layout(&self) -> Result<Layout> {
        let table = &self.table;
        let number = || Arc::new(Float64Array::from(vec![0.5])) as ArrayRef;
        let zone = match table.timestamps {
            Timestamps::Naive => None,
            Timestamps::Zoned if table.tz.is_some() => table.tz.as_deref(),
            Timestamps::Utc | Timestamps::Zoned => Some("UTC"),
        };
        let time = table.time.first().map(|name| match table.period_unit {
            PeriodUnit::Seconds => (
                name,
                Arc::new(TimestampMicrosecondArray::from(vec![0]).with_timezone_opt(zone)) as _,
            ),
            _ => (name, number()),
        });
        let ids =
            table.id.iter().map(|name| (name, Arc::new(StringArray::from(vec!["a"])) as ArrayRef));
        let row = RecordBatch::try_from_iter(
            ids.chain(time).chain(table.value.iter().map(|name| (name, number()))),
        )?;
        let mut options = self.options(&ScanOptions::new())?;
        options.time = Some(table.time.iter().take(1).cloned().collect());
        options.time_unit = options.time_unit.filter(|_| table.period_unit != PeriodUnit::Seconds);
        options.date_format = None;
        Layout::infer(&InMemory::new(row.schema(), &[row])?, &options)
    }

    /// The layout of a table of new rows, if it fits the model.
    pub(in crate::table) fn layout(
        &self,
        source: &dyn Source,
        given: &ScanOptions,
    ) -> Result<Layout> {
        let does_not_fit = |cause: &dyn std::fmt::Display| {
            misfit(format!("the model does not fit this table: {cause}"))
        };
        let options = self.options(given)?;
        let layout = Layout::infer(source, &options).or_else(|error| {
            // The same times may now come as timestamps, which need no notation.
            let mut options = options.clone();
            (options.time_unit, options.date_format) = (given.time_unit, given.date_format.clone());
            let names_any = given.id.is_some() || given.time.is_some() || given.value.is_some();
            let is_misfit = error.kind() == ErrorKind::Usage && !names_any;
            Layout::infer(source, &options)
                .map_err(|_| if is_misfit { does_not_fit(&error) } else { error })
        })?;
        let table = &self.table;
        if layout.ids.len() != table.id.len() {
            let (own, theirs) = (table.id.len(), layout.ids.len());
            return Err(does_not_fit(&format_args!(
                "the history had {own} id columns, not {theirs}"
            )));
        }
        if layout.period_unit() != table.period_unit {
            let kind = |unit| match unit {
                PeriodUnit::Seconds => "timestamps",
                PeriodUnit::Time => "plain numbers for times",
                PeriodUnit::Rows => "no time column",
            };
            let (own, theirs) = (kind(table.period_unit), kind(layout.period_unit()));
            return Err(does_not_fit(&format_args!(
                "the history had {own}, and this has {theirs}"
            )));
        }
        let kinds = [table.timestamps, timestamps(&layout).0];
        let is_local = kinds.contains(&Timestamps::Zoned) || table.tz.is_some();
        if kinds[0] != kinds[1] && kinds.contains(&Timestamps::Naive) && is_local {
            return Err(does_not_fit(&match kinds[0] {
                Timestamps::Naive => "the history's timestamps had no zone, and these have one",
                _ => "the history's timestamps had a zone, and these have none",
            }));
        }
        let search = given.analysis()?;
        if search.zone.as_ref().is_some_and(|zone| Some(zone.name()) != table.tz) {
            let own = table.tz.as_deref().unwrap_or("none");
            return Err(Error::usage(format!(
                "the model's zone is {own}; fit it again to change --tz"
            )));
        }
        Ok(layout)
    }
}

/// What a table's timestamps say of their zone, and its name if they have one but UTC.
fn timestamps(layout: &Layout) -> (Timestamps, Option<Zone>) {
    match layout.time.as_ref().map(|time| &time.reader.zoning) {
        None | Some(Zoning::Naive) => (Timestamps::Naive, None),
        Some(Zoning::Zoned(zone)) if zone.is_utc() => (Timestamps::Utc, None),
        Some(Zoning::Zoned(zone)) => (Timestamps::Zoned, Some(zone.clone())),
        Some(Zoning::Offsets { bare_is_utc: true }) => (Timestamps::Utc, None),
        Some(Zoning::Offsets { .. }) => (Timestamps::Zoned, None),
    }
}
