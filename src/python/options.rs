//! Keyword arguments, as the library's options. What is not given keeps the library's default.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::table::{AnnotateOptions, ScanOptions, parse_memory};
use crate::{Error, Length, Result};

/// The options for a table of series.
pub(super) struct Options {
    pub scan: ScanOptions,
    pub threads: Option<usize>,
    pub threshold: Option<f64>,
}

impl Options {
    /// The Python side has turned columns and lengths into text, and refused unknown names.
    pub(super) fn new(given: &Bound<'_, PyDict>) -> PyResult<Self> {
        let mut options = Self { scan: ScanOptions::new(), threads: None, threshold: None };
        for (name, value) in given {
            let name: String = name.extract()?;
            options = options.with(&name, &value).map_err(|error| {
                match error.is_instance_of::<PyTypeError>(given.py()) {
                    true => PyTypeError::new_err(format!("{name}: {}", error.value(given.py()))),
                    false => error,
                }
            })?;
        }
        Ok(options)
    }

    fn with(self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<Self> {
        let text = || value.extract::<String>();
        let texts = || value.extract::<Vec<String>>();
        let scan = self.scan;
        let scan = match name {
            "id" => scan.id(texts()?),
            "time" if texts()?.is_empty() => scan.no_time(),
            "time" => scan.time(texts()?.join(",")),
            "value" => scan.value(texts()?),
            "time_unit" => scan.time_unit(text()?.parse()?),
            "date_format" => scan.date_format(text()?),
            "across" => scan.across(value.extract()?),
            "events" => scan.events(value.extract()?),
            "tz" => scan.tz(text()?),
            "since" => scan.since(text()?),
            "until" => scan.until(text()?),
            "counter" | "gauge" if !value.extract::<bool>()? => scan,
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
            "alpha" => scan.alpha(value.extract()?),
            "thorough" => scan.thorough(value.extract()?),
            "memory" => scan.memory(parse_memory(&text()?)?),
            "prefix" => scan.prefix(text()?),
            "q_values" => scan.q_values(value.extract()?),
            "threads" => return Ok(Self { scan, threads: count(name, value.extract()?)?, ..self }),
            "threshold" => return Ok(Self { scan, threshold: value.extract()?, ..self }),
            _ => return Err(PyTypeError::new_err("there is no such option")),
        };
        Ok(Self { scan, ..self })
    }
}

pub(super) fn annotating(scan: ScanOptions, threshold: Option<f64>) -> AnnotateOptions {
    threshold.into_iter().fold(scan.into(), AnnotateOptions::threshold)
}

/// Refuses a negative number with a sentence, where PyO3 would report an overflow.
pub(super) fn count(name: &str, number: Option<i64>) -> Result<Option<usize>> {
    let refuse = |number| Error::usage(format!("{name} cannot be negative, and {number} is"));
    number.map(|number| usize::try_from(number).map_err(|_| refuse(number))).transpose()
}
