//! What a [`Watcher`](super::Watcher) watches, and how much it remembers.

use crate::series::PeriodUnit;
use crate::table::{AlertOptions, ScanOptions};
use crate::watch::Lengths;
use crate::{Error, Length, Result};

const DEFAULT_MAX_SERIES: usize = 20_000;

/// Which series to watch, what counts as an incident, and how much is remembered.
///
/// ```
/// use periodik::table::{AlertOptions, Direction, ScanOptions, WatchOptions};
///
/// let alerts = AlertOptions::from(ScanOptions::new().id(["host"])).direction(Direction::Down);
/// let options = WatchOptions::from(alerts).window("14d".parse::<periodik::Length>()?);
/// # Ok::<(), periodik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct WatchOptions {
    pub(crate) alerts: AlertOptions,
    pub(super) lengths: Lengths,
    pub(super) max_series: usize,
    /// Whether every text column is an id, even one that comes later.
    pub(crate) has_labels: bool,
}

impl Default for WatchOptions {
    fn default() -> Self {
        AlertOptions::default().into()
    }
}

impl From<AlertOptions> for WatchOptions {
    fn from(alerts: AlertOptions) -> Self {
        Self {
            alerts,
            lengths: Lengths::default(),
            max_series: DEFAULT_MAX_SERIES,
            has_labels: false,
        }
    }
}

impl From<ScanOptions> for WatchOptions {
    fn from(scan: ScanOptions) -> Self {
        AlertOptions::from(scan).into()
    }
}

impl WatchOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// How much history is kept of each series. Default: 28 days, or 400 steps if they are longer.
    #[must_use]
    pub fn window(mut self, length: impl Into<Length>) -> Self {
        self.lengths.window = Some(length.into());
        self
    }

    /// How often each series is fitted again. Default: each day, or 10 steps if they are longer.
    #[must_use]
    pub fn refit(mut self, length: impl Into<Length>) -> Self {
        self.lengths.refit = Some(length.into());
        self
    }

    /// When a silent series is dropped. Default: after 7 days, or 10 steps if they are longer.
    #[must_use]
    pub fn forget(mut self, length: impl Into<Length>) -> Self {
        self.lengths.forget = Some(length.into());
        self
    }

    /// How many series are watched at once; more are refused with a remark. Default: 20,000.
    #[must_use]
    pub fn max_series(self, max_series: usize) -> Self {
        Self { max_series, ..self }
    }

    fn lengths(&self) -> impl Iterator<Item = (&'static str, Length)> {
        let Lengths { window, refit, forget } = self.lengths;
        let all = [("--window", window), ("--refit", refit), ("--forget", forget)];
        all.into_iter().filter_map(|(flag, length)| Some((flag, length?)))
    }

    pub(super) fn validate(&self) -> Result<()> {
        let scan = &self.alerts.scan;
        let is_empty =
            |length: Length| !length.measured_in(PeriodUnit::Seconds).is_ok_and(|n| n > 0.0);
        if let Some((flag, _)) = self.lengths().find(|given| is_empty(given.1)) {
            return Err(Error::usage(format!("{flag} must be above 0")));
        } else if self.max_series == 0 {
            return Err(Error::usage("--max-series must be above 0"));
        } else if scan.since.is_some() || scan.until.is_some() {
            return Err(Error::usage(
                "every row is watched, so --since applies only to --prometheus and --until to \
                 nothing; --window says how much is kept",
            ));
        } else if scan.across == Some(true) {
            return Err(Error::usage(
                "only rows with one time each can be watched; leave out --across",
            ));
        } else if self.alerts.now.is_some() {
            return Err(Error::usage(
                "a watcher is told the time by `advance`, and takes no `now`",
            ));
        }
        scan.analysis().and(self.alerts.validate())
    }

    /// Refuses a duration where the times are not dated.
    pub(super) fn check_unit(&self, unit: PeriodUnit) -> Result<()> {
        for (flag, length) in self.lengths() {
            length.measured_in(unit).map_err(|error| error.context(flag))?;
        }
        self.alerts.rules.check_unit(unit)
    }
}
