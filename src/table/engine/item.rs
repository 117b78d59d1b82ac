//! The rows of one id, and the series that they hold.

use std::borrow::Cow;
use std::ops::Range;

use arrow::buffer::Buffer;
use rayon::prelude::*;

use super::RowIds;
use crate::series::{NO_TIME, Series, Stamps, Times, Values};
use crate::table::columns::cells::{NO_STATE, UNREADABLE, is_word};
use crate::table::columns::{KeyCodec, Notation, Zoning};
use crate::table::decode::{Block, Decoder};
use crate::table::layout::Value;
use crate::{Error, Result};

/// The rows of a longer series are counted and not kept.
pub(super) const MOST_ROWS: usize = 50_000_000;

/// A series with a greater share of unreadable times is not judged on the rest.
const MOST_UNREADABLE: f64 = 0.1;

/// Rows that have the same id, in the order of the input.
pub(super) struct Group {
    pub key: Box<[u8]>,
    pub rows: usize,
    /// Empty past [`MOST_ROWS`].
    pieces: Vec<Block>,
}

impl Group {
    pub(super) fn new(key: &[u8], rows: usize, block: Block) -> Self {
        let pieces = if rows > MOST_ROWS { Vec::new() } else { vec![block] };
        Self { key: key.into(), rows, pieces }
    }

    pub(super) fn append(&mut self, later: Self) {
        self.rows += later.rows;
        self.pieces.extend(later.pieces);
        if self.rows > MOST_ROWS {
            self.pieces.clear();
        }
    }

    /// Runs `judge` on the series of each of `columns`, which are the value lanes that it has.
    pub(super) fn judge<T: Send>(
        &mut self,
        decoder: &Decoder<'_>,
        columns: Range<usize>,
        judge: &(dyn Fn(&Item<'_>) -> Result<T> + Sync),
    ) -> Result<Vec<T>> {
        let pieces = std::mem::take(&mut self.pieces);
        let mut block = (!pieces.is_empty()).then(|| Block::concat(&pieces));
        drop(pieces);
        let ids = block.as_mut().filter(|_| decoder.has_row_ids);
        let ids = ids.map(|block| std::mem::take(&mut block.lanes[decoder.row_id_lane()]));
        let rows = &RowIds::new(ids.map_or_else(|| Vec::new().into(), Into::into));
        let axis = block.as_ref().map(|block| Axis::new(block, decoder));
        let one = |column: usize| {
            let (mut notes, mut states) = (Vec::new(), Vec::new());
            let series = match block.as_ref().zip(axis.as_ref()) {
                Some((block, axis)) => {
                    let times = axis.times(block, decoder, &mut notes);
                    let values = match decoder.layout.values.get(column) {
                        Some(value) => {
                            let lane = &block.lanes[decoder.value_lane(column - columns.start)];
                            values(value, lane, &mut states, &mut notes)
                        }
                        None => Values::Events,
                    };
                    times.map(|times| Series { times, values })
                }
                None => Err(Error::data(format!(
                    "it has {} rows, and a series may have at most {MOST_ROWS}",
                    self.rows
                ))),
            };
            judge(&Item { series, column, notes, rows, key: &self.key, keys: &decoder.keys })
        };
        match columns.len() {
            0 | 1 => Ok(vec![one(columns.start)?]),
            _ => columns.clone().into_par_iter().map(one).collect(),
        }
    }
}

/// One series: the rows of one id in one value column.
pub(crate) struct Item<'a> {
    /// An error here concerns this series alone.
    pub series: Result<Series<'a>>,
    /// Which of the layout's value columns it is; 0 for events.
    pub column: usize,
    /// What could not be read.
    pub notes: Vec<String>,
    /// Where each element of the series came from, if the engine was asked for that.
    pub rows: &'a RowIds,
    key: &'a [u8],
    keys: &'a KeyCodec,
}

impl Item<'_> {
    /// The same item with other rows.
    pub(super) fn with<'b>(&'b self, series: Series<'b>, rows: &'b RowIds) -> Item<'b> {
        Item { series: Ok(series), notes: self.notes.clone(), rows, ..*self }
    }

    /// The ids as text, the same whatever their width or encoding; `None` for a null.
    pub(crate) fn id(&self) -> Vec<Option<String>> {
        self.keys.texts(self.key)
    }

    /// The ids joined with commas, as `--series` takes them.
    pub(crate) fn label(&self) -> String {
        self.keys.label(self.key)
    }
}

/// What the value columns of a group share.
#[derive(Default)]
struct Axis<'a> {
    ticks: Cow<'a, [i64]>,
    offsets: Vec<i32>,
    unreadable: usize,
}

impl<'a> Axis<'a> {
    fn new(block: &'a Block, decoder: &Decoder<'_>) -> Self {
        let Some(time) = &decoder.layout.time else { return Self::default() };
        let mut axis = Self { ticks: block.lane(0).into(), ..Self::default() };
        if time.may_be_unreadable {
            axis.unreadable = count_unreadable(block.lane(0));
        }
        if axis.unreadable > 0 {
            let marked = axis.ticks.to_mut().iter_mut().filter(|t| **t == UNREADABLE as i64);
            marked.for_each(|ticks| *ticks = NO_TIME);
        }
        if time.reader.has_offsets() {
            axis.offsets = block.lane::<i64>(1).iter().map(|&offset| offset as i32).collect();
        }
        axis
    }

    fn times(
        &'a self,
        block: &'a Block,
        decoder: &'a Decoder<'_>,
        notes: &mut Vec<String>,
    ) -> Result<Times<'a>> {
        let Some(time) = &decoder.layout.time else { return Ok(Times::Rows) };
        let (unreadable, rows) = (self.unreadable, self.ticks.len());
        if unreadable as f64 > MOST_UNREADABLE * rows as f64 {
            return Err(Error::data(format!(
                "{unreadable} of its {rows} times cannot be read (see --date-format)"
            )));
        }
        if unreadable > 0 {
            notes.push(counted(unreadable, "unreadable time"));
        }
        if time.reader.notation == Notation::Numbers {
            return Ok(Times::Numbers(block.lane(0)));
        }
        let zone = match &time.reader.zoning {
            Zoning::Naive => Stamps::Naive,
            Zoning::Zoned(zone) => Stamps::Zoned(zone),
            Zoning::Offsets { .. } => Stamps::Offsets(&self.offsets),
        };
        Ok(Times::Instants { ticks: &self.ticks, per_second: time.reader.per_second, zone })
    }
}

fn values<'a>(
    value: &Value,
    lane: &'a Buffer,
    states: &'a mut Vec<Option<u32>>,
    notes: &mut Vec<String>,
) -> Values<'a> {
    let cells: &[u64] = lane.typed_data();
    if value.is_states {
        return numbered(cells, |hash| hash != NO_STATE, states);
    }
    if value.may_be_unreadable
        && let words @ 1.. = cells.iter().filter(|&&cell| is_word(cell)).count()
    {
        if !cells.iter().any(|&cell| f64::from_bits(cell).is_finite()) {
            return numbered(cells, is_word, states);
        }
        notes.push(counted(words, "unreadable value"));
    }
    Values::Numbers(lane.typed_data())
}

/// States are numbered by hash and not by first appearance, so that row order changes nothing.
fn numbered<'a>(
    hashes: &[u64],
    is_state: fn(u64) -> bool,
    states: &'a mut Vec<Option<u32>>,
) -> Values<'a> {
    let mut known: Vec<u64> = hashes.iter().copied().filter(|&hash| is_state(hash)).collect();
    known.sort_unstable();
    known.dedup();
    states.extend(hashes.iter().map(|hash| known.binary_search(hash).ok().map(|i| i as u32)));
    Values::States(states)
}

fn count_unreadable(words: &[u64]) -> usize {
    words.iter().filter(|&&word| word == UNREADABLE).count()
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
