//! The JSON that Prometheus answers a query with.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{Error as _, IgnoredAny};

use crate::files::read::content::Content;
use crate::files::words::reason;
use crate::{Error, Result};

#[derive(Deserialize)]
pub(super) struct Answer {
    pub error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    /// Milder than warnings, from version 2.54 on.
    #[serde(default)]
    infos: Vec<String>,
    data: Option<Data>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Written>,
}

#[derive(Deserialize)]
struct Written {
    metric: BTreeMap<String, String>,
    /// Of a range query, and of an instant one.
    #[serde(default)]
    values: Vec<Point>,
    value: Option<Point>,
    #[serde(alias = "histogram")]
    histograms: Option<IgnoredAny>,
}

/// Seconds since 1970, and a number in quotes.
#[derive(Deserialize)]
pub(super) struct Point(f64, #[serde(deserialize_with = "quoted_number")] pub f64);

impl Point {
    pub(super) fn millis(&self) -> i64 {
        (self.0 * 1000.0).round() as i64
    }
}

fn quoted_number<'a, D: serde::Deserializer<'a>>(from: D) -> Result<f64, D::Error> {
    String::deserialize(from)?.parse().map_err(D::Error::custom)
}

pub(super) struct Series {
    /// By the names of their columns.
    pub labels: BTreeMap<String, String>,
    pub points: Vec<Point>,
}

/// Whether the file starts as such an answer does, in any order of its keys.
pub(in crate::files::read) fn is_response(content: &Content) -> Result<bool> {
    let head = content.head(1024)?;
    let ink = head.iter().filter(|byte| byte.is_ascii_graphic()).map(|&byte| char::from(byte));
    let ink: String = ink.collect();
    let marks = [
        r#""data":{"resultType":"#,
        r#""data":{"result":[{"metric":{"#,
        r#""status":"error","errorType":"#,
    ];
    Ok(ink.starts_with('{') && marks.iter().any(|mark| ink.contains(mark)))
}

impl Answer {
    /// Its warnings, which a server may have put the token in.
    pub(super) fn warnings(&mut self) -> impl Iterator<Item = &mut String> {
        self.warnings.iter_mut().chain(&mut self.infos)
    }

    /// Its series, with no label under a name that is `taken`. Its warnings are added to `remarks`.
    pub(super) fn series(
        mut self,
        taken: &[String],
        remarks: &mut Vec<String>,
    ) -> Result<Vec<Series>> {
        remarks
            .extend(self.warnings().map(|text| format!("Prometheus warned: \"{}\"", reason(text))));
        let written = match (self.error, self.data) {
            (None, Some(data)) => data.result,
            (None, None) => return Err(Error::data("the answer has neither data nor an error")),
            (Some(error), _) => {
                return Err(Error::data(format!(
                    "Prometheus answered with an error: {}",
                    crate::error::shortened(&error)
                )));
            }
        };
        if written.iter().any(|series| series.histograms.is_some()) {
            return Err(Error::data(
                "it holds native histograms; query a number, as with histogram_count or histogram_quantile",
            ));
        }
        let is_ours = |name: &str| {
            ["metric", "time", "value"].contains(&name) || taken.iter().any(|own| own == name)
        };
        // `label_value` gives way to `value` in turn, so that no two labels share a name.
        let named = |(label, text): (String, String)| match label.as_str() {
            "__name__" => ("metric".to_owned(), text),
            name if is_ours(name.trim_start_matches("label_")) => (format!("label_{label}"), text),
            _ => (label, text),
        };
        let series = |Written { metric, mut values, value, .. }| {
            values.extend(value);
            Series { labels: metric.into_iter().map(named).collect(), points: values }
        };
        Ok(written.into_iter().map(series).collect())
    }
}
