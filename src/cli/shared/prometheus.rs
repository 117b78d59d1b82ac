//! The arguments that take the series from a Prometheus server.

use std::time::{Duration, SystemTime};

use super::{Progress, remark};
use crate::files::{Client, Dataset, Query, TOKEN_VARIABLE};
use crate::series::PeriodUnit;
use crate::table::Source;
use crate::{Error, Length, Result};

const HEADING: &str = "Prometheus, in place of INPUT";

/// Prometheus' own limit on a query.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct PrometheusArgs {
    /// The server, such as http://localhost:9090; a token is taken from PERIODIK_PROMETHEUS_TOKEN
    #[arg(long, value_name = "URL", requires = "query", conflicts_with = "inputs", help_heading = HEADING)]
    #[allow(rustdoc::bare_urls)]
    prometheus: Option<String>,

    /// What to fetch, in PromQL, from --since before the present
    #[arg(long, value_name = "Q", requires = "prometheus", conflicts_with = "inputs", allow_hyphen_values = true, help_heading = HEADING)]
    query: Option<String>,

    /// The time between evaluations; make it a multiple of the scrape interval [default: a plain
    /// selector's raw samples, and else 1m]
    #[arg(long, value_name = "D", value_parser = wait, requires = "prometheus", conflicts_with = "inputs", help_heading = HEADING)]
    step: Option<Duration>,

    /// How long one request may take; it is tried three times [default: 2m]
    #[arg(long, value_name = "D", value_parser = wait, requires = "prometheus", conflicts_with = "inputs", help_heading = HEADING)]
    timeout: Option<Duration>,
}

/// A time by the machine's clock, where a bare number is seconds.
pub(crate) fn wait(text: &str) -> Result<Duration, &'static str> {
    let length = text.parse::<Length>().ok().filter(|length| !length.is_in_steps());
    let seconds = length.and_then(|length| length.measured_in(PeriodUnit::Seconds).ok());
    let seconds = seconds.filter(|seconds| (0.001..=crate::series::YEAR).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected a duration from 1ms to 1y, such as 30s or 5m")
}

/// Milliseconds since 1970.
pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

impl PrometheusArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.prometheus.is_some()
    }

    pub(crate) fn text(&self) -> Option<&str> {
        self.query.as_deref()
    }

    pub(crate) fn query(&self) -> Result<Option<Query>> {
        let Some((url, text)) = self.prometheus.as_ref().zip(self.text()) else { return Ok(None) };
        let token =
            std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into_owned());
        let client = Client::new(url, token, self.timeout.unwrap_or(DEFAULT_TIMEOUT))?;
        let query = Query::new(client, text, self.step.map(|step| step.as_millis() as i64));
        if self.step.is_none() && query.step().is_some() {
            remark(
                "evaluating the query at --step 1m; a step that is no multiple of the scrape interval can invent periods",
            );
        }
        Ok(Some(query))
    }
}

/// The samples in a range of milliseconds. With no `ids` from a model, it is an error if there are none.
pub(crate) fn fetch(query: Query, [from, to]: [i64; 2], ids: Option<&[String]>) -> Result<Dataset> {
    let progress = Progress::new("fetching", 0);
    let on_progress = |end: i64| progress.set((end - from) as u64, (to - from) as u64);
    let dataset = query.fetch([from, to], ids.unwrap_or_default().to_vec(), &on_progress)?;
    drop(progress);
    dataset.remarks().iter().for_each(remark);
    let empty = "Prometheus has no samples for this --query and --since";
    match (dataset.parts(), ids) {
        (0, None) => return Err(Error::data(empty)),
        (0, Some(_)) => remark(empty),
        _ => {}
    }
    Ok(dataset)
}
