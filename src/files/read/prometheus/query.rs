//! A query over a long range, in pieces that the server will answer.

use std::collections::BTreeSet;

use super::Client;
use super::answer::Series;
use super::client::Failure;
use crate::Result;

const MINUTE: i64 = 60_000;

/// The milliseconds in the first piece, and in the longest and the shortest.
const PIECE: (i64, i64, i64) = (10 * MINUTE, 7 * 1440 * MINUTE, 1000);

/// A piece is to hold about this many samples.
const SAMPLES: f64 = 250_000.0;

/// Prometheus refuses a range of over 11,000 steps.
const MOST_STEPS: i64 = 10_000;

/// No more warnings than this are passed on.
const MOST_WARNINGS: usize = 20;

pub(crate) struct Query {
    client: Client,
    text: String,
    /// The milliseconds between evaluations; `None` for the raw samples of a selector.
    step: Option<i64>,
    /// The most samples to a millisecond that have been met, once any have been asked for.
    density: Option<f64>,
    /// The longest piece that has not lately been too large.
    longest: i64,
    /// Names that the labels are to keep clear of.
    pub taken: Vec<String>,
    warned: BTreeSet<String>,
}

impl Query {
    /// With no `step`, a plain selector gives its raw samples and anything else a value a minute.
    pub(crate) fn new(client: Client, text: &str, step: Option<i64>) -> Self {
        let text = text.trim().to_owned();
        let step = step.or((!is_selector(&text)).then_some(MINUTE));
        let (longest, taken) = (longest(step), Vec::new());
        Self { client, text, step, density: None, longest, taken, warned: BTreeSet::new() }
    }

    pub(crate) fn step(&self) -> Option<i64> {
        self.step
    }

    /// The series of the first piece after `from`, and where that ends.
    pub(super) fn piece(
        &mut self,
        [from, to]: [i64; 2],
        remarks: &mut Vec<String>,
    ) -> Result<(Vec<Series>, i64)> {
        // The oldest samples may be gone, so the latest show how long a piece can be.
        let probe = self.step.map_or(PIECE.0, |step| step.max(PIECE.0));
        if self.density.is_none() && to - from > probe {
            self.within([to - probe, to], remarks)?;
        }
        self.within([from, to], remarks)
    }

    fn within(
        &mut self,
        [from, to]: [i64; 2],
        remarks: &mut Vec<String>,
    ) -> Result<(Vec<Series>, i64)> {
        let shortest = self.step.unwrap_or(PIECE.2);
        loop {
            let wanted = self.density.map_or(i64::MAX, |density| (SAMPLES / density) as i64);
            let length = wanted.min(self.longest).max(shortest).min(to - from);
            let answer = match self.request([from, from + length]) {
                Some((endpoint, fields)) => self.client.get(endpoint, &fields),
                None => return Ok((Vec::new(), from + length)),
            };
            let answer = match answer {
                Ok(answer) => answer,
                Err(Failure::TooLarge(_)) if length > shortest => {
                    self.longest = length / 4;
                    continue;
                }
                Err(Failure::TooLarge(error) | Failure::Other(error)) => return Err(error),
            };
            let mut warnings = Vec::new();
            let series = answer.series(&self.taken, &mut warnings);
            let mut series = series.map_err(|error| self.client.error(error.kind(), &error))?;
            for warning in warnings {
                if self.warned.len() < MOST_WARNINGS && self.warned.insert(warning.clone()) {
                    remarks.push(warning);
                }
            }
            // Before version 3, a range holds its start too.
            let inside = from + 1..=from + length;
            series
                .iter_mut()
                .for_each(|own| own.points.retain(|point| inside.contains(&point.millis())));
            series.retain(|own| !own.points.is_empty());
            let samples: usize = series.iter().map(|own| own.points.len()).sum();
            self.density = Some(self.density.unwrap_or(0.0).max(samples as f64 / length as f64));
            // The server may only have been busy.
            self.longest = longest(self.step).min(self.longest.saturating_add(length / 8));
            return Ok((series, from + length));
        }
    }

    /// `None` if no step falls in the range.
    fn request(&self, [from, to]: [i64; 2]) -> Option<(&'static str, Vec<(&'static str, String)>)> {
        let seconds = |millis: i64| (millis as f64 / 1000.0).to_string();
        let Some(step) = self.step else {
            // In whole seconds, which every server takes.
            let query = format!("{}[{}s]", self.text, (to - from) / 1000 + 1);
            return Some(("query", vec![("query", query), ("time", seconds(to))]));
        };
        // Whole steps since 1970, so that every run asks for the same times.
        let [start, end] = [(from / step + 1) * step, to / step * step];
        let times = [("start", start), ("end", end), ("step", step)];
        let fields = times.map(|(name, millis)| (name, seconds(millis)));
        (start <= end)
            .then(|| ("query_range", [&[("query", self.text.clone())], &fields[..]].concat()))
    }
}

fn longest(step: Option<i64>) -> i64 {
    step.map_or(PIECE.1, |step| step.saturating_mul(MOST_STEPS))
}

/// Whether a query is a metric's name, some matchers in braces, or both.
fn is_selector(query: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == ':';
    let rest = query.trim_start_matches(is_in_name).trim_start();
    let (mut quote, mut is_escaped) = (None, false);
    let is_closing = |c: char| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        match quote {
            Some(_) if was_escaped => {}
            Some(open) if c == open => quote = None,
            Some(open) => is_escaped = c == '\\' && open != '`',
            None if "\"'`".contains(c) => quote = Some(c),
            None => return c == '}',
        }
        false
    };
    let are_matchers = rest.starts_with('{') && rest.find(is_closing) == Some(rest.len() - 1);
    !query.starts_with(|c: char| c.is_ascii_digit())
        && !query.is_empty()
        && (rest.is_empty() || are_matchers)
}

#[cfg(test)]
mod tests {
    use super::is_selector;

    #[test]
    fn only_a_plain_selector_has_raw_samples() {
        for query in
            ["up", "job:rate:5m", "up{a='b'}", r#"{__name__=~"a{2}", b="\"}"}"#, "up {a=`\\`}"]
        {
            assert!(is_selector(query), "{query}");
        }
        for query in
            ["", "1", "rate(up[5m])", "a{b='c'} / d{e='f'}", "up offset 1d", "up[5m]", "up{"]
        {
            assert!(!is_selector(query), "{query}");
        }
    }
}
