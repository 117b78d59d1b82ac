//! A series without its rows outside `--since` and `--until`.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Item, RowIds};
use crate::series::Times;
use crate::table::window::Window;

pub(super) struct Within {
    window: Option<Window>,
    /// Where a cell holds a whole series, its results must be as many, so there the rows outside
    /// stay and lose their times.
    has_lists: bool,
    /// Whether any series had a row inside, and whether any had one outside.
    has_kept: AtomicBool,
    has_dropped: AtomicBool,
}

impl Within {
    pub(super) fn new(window: Option<Window>, has_lists: bool) -> Self {
        Self { window, has_lists, has_kept: false.into(), has_dropped: false.into() }
    }

    /// Runs `judge` on the rows of `item` that lie in the window.
    pub(super) fn judge<T>(&self, item: &Item<'_>, judge: impl Fn(&Item<'_>) -> T) -> T {
        let (Some(window), Ok(series)) = (&self.window, &item.series) else { return judge(item) };
        if matches!(series.times, Times::Rows) {
            return judge(item);
        }
        let inside = window.holds(series.times);
        let (keeps, drops) = (inside.contains(&true), inside.contains(&false));
        self.has_kept.fetch_or(keeps, Ordering::Relaxed);
        self.has_dropped.fetch_or(drops, Ordering::Relaxed);
        let all = item.rows.at(0..item.rows.len());
        let keeps_length = self.has_lists && !all.is_empty();
        let rows: Vec<usize> =
            (0..inside.len()).filter(|&row| inside[row] || keeps_length).collect();
        let ids = RowIds::new(rows.iter().filter_map(|&row| all.get(row).copied()).collect());
        drop(all);
        series.picked(&rows, &|row| !inside[row], |series| {
            let mut item = item.with(series, &ids);
            item.notes
                .extend((drops && !keeps).then(|| format!("no row is within {}", window.flags())));
            judge(&item)
        })
    }

    /// Says so if the window has left nothing at all.
    pub(super) fn remark(&self) -> Option<String> {
        let is_empty =
            self.has_dropped.load(Ordering::Relaxed) && !self.has_kept.load(Ordering::Relaxed);
        let flags = self.window.as_ref().filter(|_| is_empty)?.flags();
        Some(format!("no row of any series is within {flags}"))
    }
}
