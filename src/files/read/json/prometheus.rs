//! A saved answer of Prometheus' query API: a column for each label, then `time` and `value`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufReader, Seek, SeekFrom};
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, StringArray, TimestampMillisecondArray};
use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use serde::Deserialize;
use serde::de::{Error as _, IgnoredAny};

use crate::files::read::content::{Content, failed};
use crate::files::read::dataset::unnamed_batch;
use crate::files::read::schema::{ID, tagged};
use crate::files::read::{FileTable, Opened, Reading, check_width};
use crate::files::words::{excerpt, reason};
use crate::table::Batches;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Answer {
    error: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    data: Option<Data>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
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
struct Point(f64, #[serde(deserialize_with = "quoted_number")] f64);

fn quoted_number<'a, D: serde::Deserializer<'a>>(from: D) -> Result<f64, D::Error> {
    String::deserialize(from)?.parse().map_err(D::Error::custom)
}

struct Response {
    fields: Fields,
    labels: Vec<String>,
    series: Vec<Series>,
}

/// Whether the file starts as such an answer does, in any order of its keys.
pub(super) fn is_response(content: &Content) -> Result<bool> {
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

pub(super) fn open(content: &Content, remarks: &mut Vec<String>) -> Result<Opened> {
    let mut file = content.open()?;
    file.seek(SeekFrom::Start(content.text_start()?)).map_err(failed)?;
    let mut series = Vec::new();
    // The answers to several queries may follow one another.
    for answer in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter() {
        let Answer { error, warnings, data } = answer.map_err(|cause| {
            Error::data(format!(
                "it is no whole Prometheus response with series ({})",
                reason(&cause)
            ))
        })?;
        if let Some(error) = error {
            return Err(Error::data(format!(
                "Prometheus answered with an error: {}",
                reason(&error)
            )));
        }
        remarks.extend(warnings.iter().map(|text| format!("Prometheus warned: {}", excerpt(text))));
        series.extend(data.into_iter().flat_map(|data| data.result));
    }
    if series.iter().any(|series| series.histograms.is_some()) {
        return Err(Error::data(
            "it holds native histograms; query a number, as with histogram_count or histogram_quantile",
        ));
    }
    series.iter_mut().for_each(|series| series.values.extend(series.value.take()));

    let labels: BTreeSet<&String> = series.iter().flat_map(|series| series.metric.keys()).collect();
    let mut labels: Vec<String> = labels.into_iter().cloned().collect();
    labels.sort_by_key(|label| label != "__name__");
    check_width(labels.len())?;
    let name = |label: &String| match label.as_str() {
        "__name__" => "metric".to_owned(),
        "metric" | "time" | "value" => format!("label_{label}"),
        _ => label.clone(),
    };
    let ids = labels
        .iter()
        .map(|label| tagged(Field::new(name(label), DataType::Utf8, true), ID, "true"));
    let time =
        Field::new("time", DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())), true);
    let fields = ids.chain([time, Field::new("value", DataType::Float64, true)]).collect();
    Ok(Some(Box::new(Response { fields, labels, series })))
}

impl FileTable for Response {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn part_rows(&self) -> Vec<Option<u64>> {
        self.series.iter().map(|series| Some(series.values.len() as u64)).collect()
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        let Series { metric, values, .. } = &self.series[part];
        let column = |&(column, _): &(usize, Reading)| -> ArrayRef {
            match self.labels.get(column) {
                Some(label) => {
                    Arc::new(values.iter().map(|_| metric.get(label)).collect::<StringArray>())
                }
                None if column == self.labels.len() => {
                    let millis = values.iter().map(|point| (point.0 * 1000.0).round() as i64);
                    Arc::new(
                        TimestampMillisecondArray::from_iter_values(millis).with_timezone("UTC"),
                    )
                }
                None => {
                    Arc::new(Float64Array::from_iter_values(values.iter().map(|point| point.1)))
                }
            }
        };
        Ok(Box::new(std::iter::once(unnamed_batch(
            columns.iter().map(column).collect(),
            values.len(),
        ))))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        format!("series {}, point {}", part + 1, row + 1)
    }
}
