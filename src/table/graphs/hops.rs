//! Reads a log of hops.

use arrow::array::ArrayRef;

use super::columns::{self, Blame, NameCells};
use crate::graph::{Hop, Names, Rules};
use crate::series::NO_TIME;
use crate::table::columns::cell_text;
use crate::table::columns::cells::UNREADABLE;
use crate::table::columns::{Notation, TimeReader};
use crate::table::layout::quoted;
use crate::table::{Layout, ScanOptions, Source};
use crate::{Error, Result};

const TIME_NAMES: [&str; 5] = ["time", "timestamp", "ts", "datetime", "date"];

/// Which columns hold the hops, and which rules apply to them.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    pub(crate) item: Option<String>,
    pub(crate) node: Option<String>,
    pub(crate) from: Option<String>,
    pub(crate) origin: Option<String>,
    pub(crate) time: Option<String>,
    pub(crate) no_time: bool,
    pub(crate) date_format: Option<String>,
    pub(crate) rules: Rules,
    pub(crate) prefix: String,
}

impl TraceOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The column of the things that travel. Default: `item`.
    #[must_use]
    pub fn item(self, column: impl Into<String>) -> Self {
        Self { item: Some(column.into()), ..self }
    }

    /// The column of the nodes that they reach. Default: `node`.
    #[must_use]
    pub fn node(self, column: impl Into<String>) -> Self {
        Self { node: Some(column.into()), ..self }
    }

    /// The column of the nodes that they come from. Default: `from`, if it is there.
    #[must_use]
    pub fn from(self, column: impl Into<String>) -> Self {
        Self { from: Some(column.into()), ..self }
    }

    /// The column of the origins that they claim. Default: `origin`, if it is there.
    #[must_use]
    pub fn origin(self, column: impl Into<String>) -> Self {
        Self { origin: Some(column.into()), ..self }
    }

    /// The column that orders the hops. Default: `time`, `timestamp`, `ts`, `datetime` or `date`.
    #[must_use]
    pub fn time(self, column: impl Into<String>) -> Self {
        Self { time: Some(column.into()), no_time: false, ..self }
    }

    /// Takes the hops in the order of the rows, even if there is a time column.
    #[must_use]
    pub fn no_time(self) -> Self {
        Self { time: None, no_time: true, ..self }
    }

    /// How dates are written, as for [`ScanOptions::date_format`].
    #[must_use]
    pub fn date_format(self, format: impl Into<String>) -> Self {
        Self { date_format: Some(format.into()), ..self }
    }

    /// Calls a hop a cycle if more than this many led to it, and keeps only the last `hops + 1` of
    /// its path. Default: no limit.
    #[must_use]
    pub fn max_path(self, hops: usize) -> Self {
        Self { rules: Rules { max_path: Some(hops), ..self.rules }, ..self }
    }

    /// Whether every hop must name its item's first origin. Default: no.
    #[must_use]
    pub fn require_origin(self, require_origin: bool) -> Self {
        Self { rules: Rules { require_origin, ..self.rules }, ..self }
    }

    /// Text to put in front of the name of every added column. Default: none.
    #[must_use]
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// The columns that may hold names, which a file reader must keep as they are written.
    pub(crate) fn name_columns(&self) -> [&str; 4] {
        [(&self.item, "item"), (&self.node, "node"), (&self.from, "from"), (&self.origin, "origin")]
            .map(|(chosen, usual)| chosen.as_deref().unwrap_or(usual))
    }

    fn time_column(&self, source: &dyn Source) -> Option<String> {
        let schema = source.schema();
        let usual = TIME_NAMES.iter().find_map(|name| columns::find(&schema, name));
        let inferred = usual.map(|column| schema.field(column).name().clone());
        self.time.clone().or(inferred).filter(|_| !self.no_time)
    }
}

/// The hops of a table, in the order of its rows.
#[derive(Default)]
pub(super) struct Log {
    /// Those of items, nodes and origins alike.
    pub names: Names,
    pub hops: Vec<Hop>,
    /// A number for each hop that sorts as its time does; empty with no time column.
    pub times: Vec<i64>,
    /// The columns that were found unasked, in the form of flags.
    pub inferred: Vec<String>,
}

impl Log {
    pub(super) fn read(source: &dyn Source, options: &TraceOptions) -> Result<Self> {
        let schema = source.schema();
        let item = columns::required(&schema, "--item", options.item.as_deref(), &["item"])?;
        let node = columns::required(&schema, "--node", options.node.as_deref(), &["node"])?;
        let from = columns::optional(&schema, "--from", options.from.as_deref(), &["from"])?;
        let origin = options.origin.as_deref();
        let origin = match options.rules.require_origin {
            true => Some(columns::required(&schema, "--origin", origin, &["origin"])?),
            false => columns::optional(&schema, "--origin", origin, &["origin"])?,
        };
        let mut wanted: Vec<usize> = [item, node].into_iter().chain(from).chain(origin).collect();
        columns::check_names(&schema, &wanted)?;
        let name_count = wanted.len();

        let mut log = Self::default();
        let time = options.time_column(source);
        let layout = time.as_ref().map(|time| time_layout(source, time, options)).transpose()?;
        wanted.extend(layout.iter().flat_map(Layout::time_columns));
        let clock = layout.as_ref().and_then(|layout| layout.time.as_ref());
        log.inferred.extend(time.filter(|_| options.time.is_none()).map(|t| format!("--time {t}")));
        let format = layout.as_ref().and_then(Layout::date_format);
        let format = format.filter(|_| options.date_format.is_none());
        log.inferred.extend(format.map(|format| format!("--date-format {format}")));

        columns::for_each_batch(source, &wanted, |batch, blame| {
            let (names, times) = batch.split_at(name_count);
            let cells: Vec<NameCells> = names.iter().map(NameCells::new).collect::<Result<_>>()?;
            let (from, origin) = (from.map(|_| &cells[2]), origin.and(cells.last()));
            for row in 0..batch[0].len() {
                let mut number = |cells: &NameCells| Some(log.names.add(cells.get(row)?));
                let blank = |role| blame(row, Error::data(format!("the {role} is blank")));
                log.hops.push(Hop {
                    item: number(&cells[0]).ok_or_else(|| blank("item"))?,
                    node: number(&cells[1]).ok_or_else(|| blank("node"))?,
                    from: from.and_then(&mut number),
                    origin: origin.and_then(&mut number),
                });
            }
            if let Some(clock) = clock {
                log.times.extend(sortable_times(&clock.reader, times, blame)?);
            }
            Ok(())
        })?;
        Ok(log)
    }
}

/// Hops are events, so their times are read as `scan --events` reads them.
fn time_layout(source: &dyn Source, time: &str, options: &TraceOptions) -> Result<Layout> {
    let as_events = ScanOptions::new().no_id().events(true).time(time);
    Layout::infer(source, &options.date_format.iter().fold(as_events, ScanOptions::date_format))
}

fn sortable_times(reader: &TimeReader, columns: &[ArrayRef], blame: Blame<'_>) -> Result<Vec<i64>> {
    let lanes = reader.read(columns)?;
    let sortable = |word: i64| match reader.notation {
        // Floats sort as their bits do, but for the negative ones, which sort backwards.
        Notation::Numbers if f64::from_bits(word as u64).is_nan() => None,
        Notation::Numbers if word < 0 => Some(-(word & i64::MAX)),
        _ => Some(word).filter(|&word| word != NO_TIME && word as u64 != UNREADABLE),
    };
    let unreadable = |row: usize| {
        let text = cell_text(&columns[0], row).unwrap_or_default();
        Error::data(format!(
            "the time {} cannot be read; mend it, or use --no-time to go by the order of the rows",
            quoted(&text)
        ))
    };
    let words = lanes[0].typed_data::<i64>().iter().enumerate();
    words.map(|(row, &word)| sortable(word).ok_or_else(|| blame(row, unreadable(row)))).collect()
}
