//! A model's saved form. See "The model file" in `docs/anomalies.md` before changing it.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::model::{Table, misfit};
use super::{Key, Model};
use crate::alerts::{Follower, Watch, Young};
use crate::files::Staged;
use crate::model::Tracker;
use crate::table::{Layout, ScanOptions};
use crate::{Error, Result};

const FORMAT: &str = "periodik-model";

/// The version that is written. Any change to what is saved, or to its meaning, needs a new one,
/// a sample under `tests/models/`, and a way to read the old ones.
const VERSION: u64 = 2;

/// What every saved file starts with.
#[derive(Deserialize)]
pub(in crate::table) struct Heading {
    format: String,
    version: u64,
}

impl Heading {
    /// Refuses JSON of another format, or of a version after the `latest`.
    pub(in crate::table) fn check(
        json: &[u8],
        (format, latest): (&str, u64),
        damaged: impl Fn(&dyn std::fmt::Display) -> Error,
    ) -> Result<()> {
        let heading: Self = serde_json::from_slice(json).map_err(|cause| damaged(&cause))?;
        match heading.version {
            _ if heading.format != format => {
                Err(damaged(&format_args!("its format is not {format}")))
            }
            0 => Err(damaged(&"there is no version 0")),
            version if version > latest => Err(misfit(format!(
                "it has version {version}, and this release reads up to version {latest}; use a newer periodik"
            ))),
            _ => Ok(()),
        }
    }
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
    series: Vec<Entry<'static>>,
}

/// One series: borrowed when it is written, and owned when it is read.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry<'a> {
    id: Cow<'a, [Option<String>]>,
    column: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fit: Option<Cow<'a, Tracker>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    watch: Option<Cow<'a, Watch>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    young: Option<Cow<'a, Young>>,
}

impl<'a> Entry<'a> {
    fn new(key: &'a Key, Follower { tracker, watch, young }: &'a Follower) -> Self {
        Self {
            id: key.id.as_slice().into(),
            column: key.column.as_str().into(),
            fit: tracker.as_ref().map(Cow::Borrowed),
            watch: watch.as_ref().map(Cow::Borrowed),
            young: young.as_ref().map(Cow::Borrowed),
        }
    }

    fn into_parts(self) -> (Key, Follower) {
        let follower = Follower {
            tracker: self.fit.map(Cow::into_owned),
            watch: self.watch.map(Cow::into_owned),
            young: self.young.map(Cow::into_owned),
        };
        (Key { id: self.id.into_owned(), column: self.column.into_owned() }, follower)
    }
}

impl Model {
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
        for (index, (key, follower)) in self.series.iter().enumerate() {
            out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            serde_json::to_writer(&mut *out, &Entry::new(key, follower))?;
        }
        out.write_all(b"\n]}\n")?;
        out.flush()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: &dyn std::fmt::Display| {
            misfit(format!("it is damaged, or not a periodik model ({cause})"))
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        Heading::check(bytes, (FORMAT, VERSION), damaged)?;
        let Saved { table, series, .. } =
            serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        let mut model = Self::of(table);
        for (index, (key, follower)) in series.into_iter().map(Entry::into_parts).enumerate() {
            let are_events = model.table.value.is_empty();
            let is_sound = follower.is_sound(are_events, model.table.period_unit)
                && key.id.len() == model.table.id.len()
                && (are_events || model.table.value.contains(&key.column));
            if !is_sound || model.series.insert(key, follower).is_some() {
                return Err(damaged(&format_args!(
                    "series {} has numbers that make no sense",
                    index + 1
                )));
            }
        }
        model.zone().and(model.options(&ScanOptions::new())).map_err(|cause| damaged(&cause))?;
        Ok(model)
    }

    /// Whether a series reads back from JSON, which has no way to write what overflowed.
    pub(super) fn can_hold(follower: &Follower, layout: &Layout) -> bool {
        let json = serde_json::to_vec(&Entry::new(&Key::default(), follower));
        let read_back = json.and_then(|json| serde_json::from_slice::<Entry<'_>>(&json));
        read_back.is_ok_and(|entry| {
            entry.into_parts().1.is_sound(layout.values.is_empty(), layout.period_unit())
        })
    }
}
