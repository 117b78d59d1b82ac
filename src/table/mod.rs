//! Arrow batches in, Arrow batches out.
//!
//! Name Arrow's types through [`periodik::arrow`](crate::arrow), so that they are of the version
//! that this crate uses.

mod alerts;
mod annotate;
#[cfg(any(feature = "polars", feature = "python"))]
pub(crate) mod chunked;
pub(crate) mod columns;
mod cycles;
pub(crate) mod dates;
mod decode;
mod engine;
mod explain;
mod flatten;
mod graphs;
#[cfg(feature = "python")]
pub(crate) mod groups;
mod in_memory;
mod layout;
mod listing;
mod long;
mod moments;
mod one_series;
mod options;
#[cfg(feature = "python")]
pub(crate) mod packed;
pub(crate) mod parallel;
mod scan;
mod scan_row;
mod segment;
mod select;
mod source;
#[cfg(test)]
mod testing;
mod tracking;
mod watcher;
mod window;

pub use crate::alerts::{Change, Direction};
pub use alerts::{AlertOptions, alerts};
pub use annotate::{
    AnnotateOptions, Annotated, Fitted, annotate, annotate_schema, fit, fit_ignoring,
};
pub use cycles::cycles;
pub use graphs::{GraphOptions, GraphReport, TraceOptions, graph, trace};
pub use listing::Listing;
pub use one_series::{Times, detect_series};
pub use options::{ScanOptions, TimeUnit};
pub use scan::{scan, scan_schema};
pub use scan_row::{Scan, q_values};
pub use segment::segment;
pub use tracking::Model;
pub use watcher::{WatchOptions, Watcher};

#[cfg(feature = "python")]
pub(crate) use alerts::latest;
pub(crate) use decode::RowId;
pub(crate) use engine::{Engine, Item, OnProgress, Outcome, RowStore, fetch};
pub(crate) use explain::{Explained, explain};
pub(crate) use graphs::{Changes, Traced, graph_source, read_graph};
pub(crate) use in_memory::InMemory;
#[cfg(feature = "cli")]
pub(crate) use layout::listed;
pub(crate) use layout::{Layout, Reading};
pub(crate) use long::Long;
#[cfg(feature = "python")]
pub(crate) use options::check_threads;
#[cfg(any(feature = "cli", feature = "python"))]
pub(crate) use options::parse_memory;
pub(crate) use scan::scan_source;
pub(crate) use scan_row::{ScanRow, check_names, scan_batch};
#[cfg(feature = "python")]
pub(crate) use select::Selection;
pub(crate) use select::VERDICTS;
pub(crate) use source::{Batches, Source};
#[cfg(any(feature = "cli", feature = "python"))]
pub(crate) use watcher::Feed;
#[cfg(feature = "python")]
pub(crate) use window::check_window;
#[cfg(feature = "cli")]
pub(crate) use {
    alerts::Alerted,
    annotate::Scored,
    tracking::{IGNORE_COLUMNS, Job},
    watcher::{added_names, by_kind},
    window::millis_of,
};
#[cfg(feature = "cli")]
pub(crate) use {cycles::CYCLES, listing::Lister, segment::SEGMENT};
