//! Prometheus' query API, saved or live: a column for each label, then `time` and `value`.

mod answer;
mod client;
mod query;
mod table;

use std::collections::BTreeMap;
use std::io::{BufReader, Seek, SeekFrom};

pub(super) use self::answer::is_response;
use self::answer::{Answer, Series};
pub(crate) use self::client::{Client, TOKEN_VARIABLE};
pub(crate) use self::query::Query;
pub(crate) use self::table::Samples;
use super::content::{Content, failed};
use super::find::Input;
use super::{Dataset, Opened};
use crate::files::words::reason;
use crate::{Error, Result};

/// Opens a saved answer. Those to several queries may follow one another.
pub(super) fn open(content: &Content, remarks: &mut Vec<String>) -> Result<Opened> {
    let mut file = content.open()?;
    file.seek(SeekFrom::Start(content.text_start()?)).map_err(failed)?;
    let mut series = Vec::new();
    for answer in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter() {
        let answer: Answer = answer.map_err(|cause| {
            Error::data(format!(
                "it is no whole Prometheus response with series ({})",
                reason(&cause)
            ))
        })?;
        series.extend(answer.series(&[], remarks)?);
    }
    Ok(Some(Box::new(Samples::new(series, Vec::new())?)))
}

impl Query {
    /// Fetches the samples after one time and up to another, in milliseconds since 1970. `ids` are
    /// label columns that the table has in any case. `progress` hears how far it has come.
    pub(crate) fn fetch(
        mut self,
        [mut from, to]: [i64; 2],
        ids: Vec<String>,
        progress: &dyn Fn(i64),
    ) -> Result<Dataset> {
        let (mut all, mut remarks) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        while from < to {
            let series;
            (series, from) = self.piece([from, to], &mut remarks)?;
            series
                .into_iter()
                .for_each(|own| all.entry(own.labels).or_default().extend(own.points));
            progress(from);
        }
        let series = all.into_iter().map(|(labels, points)| Series { labels, points }).collect();
        let input = Input { name: "Prometheus".into(), path: None, bytes: 0 };
        Dataset::new(vec![(input, Box::new(Samples::new(series, ids)?))], remarks)
    }

    /// Fetches the first piece of a range, and says where it ends. New labels are added to `ids`.
    pub(crate) fn next(
        &mut self,
        range: [i64; 2],
        ids: &mut Vec<String>,
        remarks: &mut Vec<String>,
    ) -> Result<(Samples, i64)> {
        let (series, end) = self.piece(range, remarks)?;
        let samples = Samples::new(series, ids.clone())?;
        ids.clone_from(&samples.labels);
        Ok((samples, end))
    }
}
