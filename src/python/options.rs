//! Keyword arguments, as the library's options. What is not given keeps the library's default.

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::frame::Table;
use crate::table::{AlertOptions, AnnotateOptions, ScanOptions, WatchOptions, parse_memory};
use crate::{Error, Length, Result};

/// The options for a table of series.
#[derive(Default)]
pub(super) struct Options {
    pub scan: ScanOptions,
    pub threads: Option<usize>,
    pub judging: Judging,
}

/// What counts as an anomaly and as an incident. None has yet been told its series.
#[derive(Default)]
pub(super) struct Judging {
    annotate: AnnotateOptions,
    alerts: AlertOptions,
    watch: WatchOptions,
}

impl Judging {
    pub(super) fn annotating(mut self, scan: ScanOptions) -> AnnotateOptions {
        self.annotate.scan = scan;
        self.annotate
    }

    pub(super) fn alerting(mut self, scan: ScanOptions) -> AlertOptions {
        self.alerts.scan = scan;
        self.alerts
    }

    pub(super) fn watching(self, scan: ScanOptions) -> WatchOptions {
        let mut watch = self.watch.clone();
        watch.alerts = self.alerting(scan);
        watch
    }

    pub(super) fn ignored(&self) -> Option<&RecordBatch> {
        self.alerts.ignore.as_ref()
    }

    fn ignoring(self, table: &Table) -> Result<Self> {
        let table = concat_batches(&table.schema, &table.batches)?;
        Ok(Self {
            annotate: self.annotate.ignore(table.clone()),
            alerts: self.alerts.ignore(table),
            ..self
        })
    }

    fn with<G: Given>(mut self, name: &str, value: &G) -> Result<Self, G::Error> {
        let text = || value.read::<String>();
        let length =
            || Ok::<_, G::Error>(text()?.parse::<Length>().map_err(|error| error.context(name))?);
        match name {
            "threshold" => self.annotate = self.annotate.threshold(value.read()?),
            "band" => self.annotate = self.annotate.band(value.read()?),
            "components" => {
                self.annotate = match value.read::<bool>() {
                    Ok(all) => self.annotate.components(all),
                    Err(_) => {
                        self.annotate.ranked_components(count(name, value.read()?)?.unwrap_or(0))
                    }
                }
            }
            "direction" => self.alerts = self.alerts.direction(text()?.parse()?),
            "for_" => self.alerts = self.alerts.lasting(length()?),
            "min_change" => self.alerts = self.alerts.min_change(text()?.parse()?),
            "sensitivity" => self.alerts = self.alerts.sensitivity(value.read()?),
            "hold" => self.alerts = self.alerts.hold(length()?),
            "window" => self.watch = self.watch.window(length()?),
            "refit" => self.watch = self.watch.refit(length()?),
            "forget" => self.watch = self.watch.forget(length()?),
            "max_series" => {
                self.watch = self.watch.max_series(count(name, value.read()?)?.unwrap_or(0))
            }
            "now" => self.alerts = self.alerts.now(text()?),
            _ => return Err(Error::usage(format!("there is no option `{name}`")).into()),
        }
        Ok(self)
    }
}

/// The value of one option.
trait Given {
    type Error: From<Error>;

    fn read<T>(&self) -> Result<T, Self::Error>
    where
        T: DeserializeOwned + for<'py> FromPyObjectOwned<'py>;
}

impl Given for Bound<'_, PyAny> {
    type Error = PyErr;

    fn read<T: for<'py> FromPyObjectOwned<'py>>(&self) -> PyResult<T> {
        self.extract().map_err(Into::into)
    }
}

/// A value after its name.
impl Given for (&str, &Value) {
    type Error = Error;

    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self.1).map_err(|cause| Error::usage(format!("{}: {cause}", self.0)))
    }
}

impl Options {
    /// The Python side has turned columns and lengths into text, and refused unknown names.
    pub(super) fn new(given: &Bound<'_, PyDict>) -> PyResult<Self> {
        let mut options = Self::default();
        for (name, value) in given {
            let name: String = name.extract()?;
            if name == "ignore" {
                options.judging = options.judging.ignoring(&value.extract::<Table>()?)?;
                continue;
            }
            options = options.with(&name, &value).map_err(|error| {
                match error.is_instance_of::<PyTypeError>(given.py()) {
                    true => PyTypeError::new_err(format!("{name}: {}", error.value(given.py()))),
                    false => error,
                }
            })?;
        }
        Ok(options)
    }

    /// The same from plain values, with no need for the GIL.
    pub(super) fn from_values(given: &Map<String, Value>) -> Result<Self> {
        given.iter().try_fold(Self::default(), |options, (name, value)| {
            options.with(name, &(name.as_str(), value))
        })
    }

    fn with<G: Given>(self, name: &str, value: &G) -> Result<Self, G::Error> {
        let (text, texts) = (|| value.read::<String>(), || value.read::<Vec<String>>());
        let scan = self.scan;
        let scan = match name {
            "id" => scan.id(texts()?),
            "time" if texts()?.is_empty() => scan.no_time(),
            "time" => scan.time(texts()?.join(",")),
            "value" => scan.value(texts()?),
            "time_unit" => scan.time_unit(text()?.parse()?),
            "date_format" => scan.date_format(text()?),
            "across" => scan.across(value.read()?),
            "events" => scan.events(value.read()?),
            "tz" => scan.tz(text()?),
            "since" => scan.since(text()?),
            "until" => scan.until(text()?),
            "counter" | "gauge" if !value.read::<bool>()? => scan,
            "counter" => scan.counter(),
            "gauge" => scan.gauge(),
            "only" => scan.only(texts()?),
            "sort" => scan.sort(text()?),
            "min_period" => scan.min_period(text()?.parse::<Length>()?),
            "max_period" => scan.max_period(text()?.parse::<Length>()?),
            "period" => {
                let lengths = texts()?.into_iter().map(|length| length.parse::<Length>());
                scan.periods(lengths.collect::<Result<Vec<_>>>()?)
            }
            "alpha" => scan.alpha(value.read()?),
            "thorough" => scan.thorough(value.read()?),
            "memory" => scan.memory(parse_memory(&text()?)?),
            "prefix" => scan.prefix(text()?),
            "q_values" => scan.q_values(value.read()?),
            "reading" => scan.reading(text()?.parse()?),
            "threads" => return Ok(Self { scan, threads: count(name, value.read()?)?, ..self }),
            _ => return Ok(Self { scan, judging: self.judging.with(name, value)?, ..self }),
        };
        Ok(Self { scan, ..self })
    }
}

/// Refuses a negative number with a sentence, where PyO3 would report an overflow.
pub(super) fn count(name: &str, number: Option<i64>) -> Result<Option<usize>> {
    let refuse = |number| Error::usage(format!("{name} cannot be negative, and {number} is"));
    number.map(|number| usize::try_from(number).map_err(|_| refuse(number))).transpose()
}
