//! Remarks, errors and progress, which all go to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::Error;
use crate::files::printable;

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

static QUIET: AtomicBool = AtomicBool::new(false);
/// Draws only at a terminal, and lets a remark push the bars down.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub(crate) fn set_quiet(quiet: bool) {
    QUIET.store(quiet, Relaxed);
}

/// Says one line on standard error, unless `--quiet` was given.
pub(crate) fn remark(text: impl Display) {
    if !QUIET.load(Relaxed) {
        say(printable(&text.to_string()));
    }
}

/// Says why the run failed.
pub(crate) fn report(error: &Error) {
    let label = console::style("error:").for_stderr().red().bold();
    say(format_args!("{label} {}", printable(&error.to_string())));
}

fn say(line: impl Display) {
    // With standard error gone, there is nobody left to tell.
    let _ = BARS.suspend(|| writeln!(io::stderr(), "{line}"));
}

/// A progress bar that appears once the work proves long, and clears itself when dropped.
pub(crate) struct Progress {
    task: &'static str,
    started: Instant,
    done: AtomicU64,
    total: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub(crate) fn new(task: &'static str, total: u64) -> Self {
        let (done, total) = (AtomicU64::new(0), AtomicU64::new(total));
        Self { task, started: Instant::now(), done, total, bar: OnceLock::new() }
    }

    pub(crate) fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
        self.draw();
    }

    pub(crate) fn set(&self, done: u64, total: u64) {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
        self.draw();
    }

    fn draw(&self) {
        if QUIET.load(Relaxed) || self.started.elapsed() < PATIENCE {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{prefix} {bar:30} {percent:>3}%  {eta} left")
                .expect("the template is valid");
            let bar = ProgressBar::hidden().with_style(style).with_prefix(self.task);
            // What was done before the bar appeared would count as done in no time.
            bar.set_position(self.done.load(Relaxed));
            bar.reset_eta();
            BARS.add(bar)
        });
        bar.set_length(self.total.load(Relaxed).max(1));
        bar.set_position(self.done.load(Relaxed));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
            BARS.remove(bar);
        }
    }
}
