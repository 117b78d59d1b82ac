//! `periodik watch`.

mod feeds;
mod listen;
mod poll;
mod running;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use super::rules::{INCIDENTS, RuleArgs, duration};
use super::series::SeriesArgs;
use super::shared::{InputArgs, stop_gently, wait};
use super::tracking::read_ignore;
use crate::table::{WatchOptions, Watcher};
use crate::{Length, Result};
use listen::Page;
use running::Running;

const EXAMPLES: &str = "\
Examples:
  tail -n +1 -F load.csv | periodik watch - --state load.state
  periodik watch history.parquet --state load.state --learn
  periodik watch --prometheus http://localhost:9090 --query node_load1 --state load.state --listen 9464

Each event is a line of JSON: `raised` and `resolved` have the columns of `alerts`, and `cycle` those
of `segment`.";

const WATCHING: &str = "Watching";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Where to keep what has been learnt; made if missing
    #[arg(long, value_name = "PATH", help_heading = WATCHING)]
    state: PathBuf,

    /// The history kept of each series [default: 28d, or 400 steps if longer]
    #[arg(long, value_name = "D", value_parser = duration, allow_negative_numbers = true, help_heading = WATCHING)]
    window: Option<Length>,

    /// How often each series is fitted again [default: 1d, or 10 steps if longer]
    #[arg(long, value_name = "D", value_parser = duration, allow_negative_numbers = true, help_heading = WATCHING)]
    refit: Option<Length>,

    /// When a silent series is dropped [default: 7d, or 10 steps if longer]
    #[arg(long, value_name = "D", value_parser = duration, allow_negative_numbers = true, help_heading = WATCHING)]
    forget: Option<Length>,

    /// Refuse new series beyond this many [default: 20000]
    #[arg(long, value_name = "N", help_heading = WATCHING)]
    max_series: Option<NonZeroUsize>,

    /// Serve /metrics at this address; a bare port binds 127.0.0.1
    #[arg(long, value_name = "ADDR", help_heading = WATCHING)]
    listen: Option<String>,

    /// How often to ask Prometheus [default: 1m]
    #[arg(long, value_name = "D", value_parser = wait, conflicts_with = "inputs", help_heading = WATCHING)]
    every: Option<Duration>,

    /// How often to save the state, besides at the end; less often if that takes long
    #[arg(long, value_name = "D", value_parser = wait, default_value = "1m", help_heading = WATCHING)]
    save_every: Duration,

    /// The rows are of the past: learn from them quickly, and write no event
    #[arg(long, conflicts_with = "prometheus", help_heading = WATCHING)]
    learn: bool,

    #[command(flatten)]
    rules: RuleArgs,

    /// Holidays or maintenance, which raise nothing and teach nothing: a table with `start` and
    /// `end`, or one `date`, and any of the id columns
    #[arg(long, value_name = "FILE", help_heading = INCIDENTS)]
    ignore: Option<PathBuf>,

    #[command(flatten)]
    series: SeriesArgs,

    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    fn options(&self) -> Result<WatchOptions> {
        let mut alerts = self.rules.options(self.series.options()?);
        alerts.ignore =
            self.ignore.as_ref().map(|path| read_ignore(path, &self.input, None)).transpose()?;
        let mut options = WatchOptions::from(alerts);
        options = self.window.into_iter().fold(options, WatchOptions::window);
        options = self.refit.into_iter().fold(options, WatchOptions::refit);
        options = self.forget.into_iter().fold(options, WatchOptions::forget);
        options = self
            .max_series
            .map(NonZeroUsize::get)
            .into_iter()
            .fold(options, WatchOptions::max_series);
        options.has_labels = self.series.prometheus.is_given();
        Ok(options)
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let options = args.options()?;
    let polled = poll::Poll::new(&args, &options.alerts.scan)?;
    let watcher = Watcher::open(&args.state, options)?;
    // With Prometheus, the saved alerts may be long over.
    let first = || if polled.is_some() { String::new() } else { watcher.metrics() };
    let page = args.listen.as_deref().map(|address| Page::serve(address, first())).transpose()?;
    stop_gently();
    let mut running = Running::new(watcher, page, args.save_every);
    let fed = match polled {
        Some(polled) => polled.feed(&mut running),
        None => feeds::feed(&args, &mut running),
    };
    running.finish(fed)
}
