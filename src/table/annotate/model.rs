//! The fitted series of a table, and their saved form.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};

use super::{AnnotateOptions, Annotated, in_memory};
use crate::files::Staged;
use crate::model::Tracker;
use crate::series::{PeriodUnit, Zone};
use crate::table::columns::Zoning;
use crate::table::{Layout, ScanOptions, Source};
use crate::{Error, ErrorKind, Result};

const FORMAT: &str = "periodik-model";

/// The version that is written. Any change to what is saved, or to its meaning, needs a new one,
/// a sample under `tests/models/`, and a way to read the old ones.
const VERSION: u64 = 2;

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
    table: Table,
    series: BTreeMap<Key, Tracker>,
}

/// What names a series.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub id: Vec<Option<String>>,
    pub column: String,
}

/// How the history held its series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    id: Vec<String>,
    time: Vec<String>,
    value: Vec<String>,
    time_unit: Option<String>,
    date_format: Option<String>,
    period_unit: PeriodUnit,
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

#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u64,
}

/// A file of either version. What version 1 lacks has a default that keeps its results.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    #[serde(rename = "format")]
    _format: String,
    #[serde(rename = "version")]
    _version: u64,
    table: Table,
    series: Vec<Entry<Vec<Option<String>>, String, Tracker>>,
}

/// One series: borrowed when it is written, and owned when it is read.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry<I, C, T> {
    id: I,
    column: C,
    fit: T,
}

fn misfit(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Model, message)
}

impl Model {
    /// Annotates rows that follow the history, and leaves the model as it is.
    ///
    /// Columns that `options` does not name are those of the history, and its options for the
    /// search are not used. A series that the model has not seen gets nulls, and a remark.
    ///
    /// # Errors
    /// If the table lacks the history's columns, or its times are of another kind.
    pub fn annotate(
        &self,
        schema: SchemaRef,
        batches: &[RecordBatch],
        options: &AnnotateOptions,
    ) -> Result<Annotated> {
        Ok(in_memory(schema, batches, options, Some(self), false)?.0)
    }

    /// Annotates rows as [`Model::annotate`] does, and carries the model on past them. However a
    /// stream is cut into calls, the results are the same.
    ///
    /// # Errors
    /// As for [`Model::annotate`]. The model is then unchanged.
    pub fn update(
        &mut self,
        schema: SchemaRef,
        batches: &[RecordBatch],
        options: &AnnotateOptions,
    ) -> Result<Annotated> {
        let (annotated, model) = in_memory(schema, batches, options, Some(self), true)?;
        model.into_iter().for_each(|model| *self = model);
        Ok(annotated)
    }

    /// How many series it holds.
    pub fn series_count(&self) -> usize {
        self.series.len()
    }

    /// The saved form, which every later release can read.
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("memory takes any JSON");
        String::from_utf8(bytes).expect("JSON is text")
    }

    /// Reads the saved form.
    ///
    /// # Errors
    /// If it is damaged, or was written by a later release in a version that this one does not know.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_bytes(text.as_bytes())
    }

    /// Writes the saved form beside `path` and renames it, so that a failure leaves an earlier
    /// file whole.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.replace(path)
            .map_err(|cause| Error::io(format_args!("cannot write {}", path.display()), cause))
    }

    /// Reads a file that [`Model::save`] or `periodik annotate --save-model` wrote.
    ///
    /// # Errors
    /// If it cannot be read, and as for [`Model::from_json`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let task = format!("cannot read the model {}", path.as_ref().display());
        let bytes = std::fs::read(path).map_err(|cause| Error::io(&task, cause))?;
        Self::from_bytes(&bytes).map_err(|error| error.context(task))
    }

    fn replace(&self, path: &Path) -> io::Result<()> {
        let staged = Staged::replacing(path)?;
        self.write(&mut BufWriter::new(staged.file()))?;
        staged.commit()
    }

    /// Writes one series to a line, so that models can be searched and compared as text.
    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\n\"table\":")?;
        serde_json::to_writer(&mut *out, &self.table)?;
        out.write_all(b",\n\"series\":[")?;
        for (index, (key, fit)) in self.series.iter().enumerate() {
            out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            serde_json::to_writer(&mut *out, &Entry { id: &key.id, column: &key.column, fit })?;
        }
        out.write_all(b"\n]}\n")?;
        out.flush()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: &dyn std::fmt::Display| {
            misfit(format!("it is damaged, or not a periodik model ({cause})"))
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let heading: Heading = serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        match (heading.format.as_str(), heading.version) {
            (FORMAT, 1..=VERSION) => {}
            (FORMAT, 0) => return Err(damaged(&"there is no version 0")),
            (FORMAT, version) => {
                return Err(misfit(format!(
                    "it has version {version}, and this release reads up to version {VERSION}; \
                     use a newer periodik"
                )));
            }
            _ => return Err(damaged(&format_args!("its format is not {FORMAT}"))),
        }
        let Saved { table, series, .. } =
            serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        let mut model = Self { table, series: BTreeMap::new() };
        for (index, Entry { id, column, fit }) in series.into_iter().enumerate() {
            let is_sound = fit.is_sound()
                && id.len() == model.table.id.len()
                && model.table.value.contains(&column);
            if !is_sound || model.series.insert(Key { id, column }, fit).is_some() {
                return Err(damaged(&format_args!("series {} makes no sense", index + 1)));
            }
        }
        model.zone().and(model.options(&ScanOptions::new())).map_err(|cause| damaged(&cause))?;
        Ok(model)
    }

    /// A model of no series, for a table with this layout.
    pub(super) fn empty(layout: &Layout, options: &ScanOptions) -> Self {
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
        Self { table, series: BTreeMap::new() }
    }

    pub(super) fn extend(&mut self, series: impl Iterator<Item = (Key, Tracker)>) {
        self.series.extend(series);
    }

    pub(super) fn tracker(&self, key: &Key) -> Option<&Tracker> {
        self.series.get(key)
    }

    pub(super) fn zone(&self) -> Result<Option<Zone>> {
        self.table.tz.as_deref().map(Zone::parse).transpose()
    }

    /// The history's name for one of a table's value columns. A lone one may have been renamed.
    pub(super) fn column_for<'a>(&'a self, names: &[&'a str], column: usize) -> &'a str {
        let (own, name) = (&self.table.value, names[column]);
        let is_same = |own: &&String| own.eq_ignore_ascii_case(name);
        match (own.as_slice(), names.len()) {
            ([only], 1) => only,
            _ if own.iter().any(|own| own == name) => name,
            _ => own.iter().find(is_same).map_or(name, String::as_str),
        }
    }

    /// `given`, with the history's columns and notation where it names none.
    pub(crate) fn options(&self, given: &ScanOptions) -> Result<ScanOptions> {
        let (table, mut options) = (&self.table, given.clone());
        options.id.get_or_insert_with(|| table.id.clone());
        options.time.get_or_insert_with(|| table.time.clone());
        options.value.get_or_insert_with(|| table.value.clone());
        options.time_unit =
            given.time_unit.or(table.time_unit.as_deref().map(str::parse).transpose()?);
        options.date_format = given.date_format.clone().or_else(|| table.date_format.clone());
        Ok(options)
    }

    /// The layout of a table of new rows, if it fits the model.
    pub(super) fn layout(&self, source: &dyn Source, given: &ScanOptions) -> Result<Layout> {
        let does_not_fit = |cause: &dyn std::fmt::Display| {
            misfit(format!("the model does not fit this table: {cause}"))
        };
        let options = self.options(given)?;
        let mut layout = Layout::infer(source, &options).or_else(|error| {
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
        let default = ScanOptions::new().analysis()?;
        if (crate::axis::Options { zone: None, ..search }) != default {
            layout
                .remarks
                .push("the periods are the model's, so the search's options are not used".into());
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
