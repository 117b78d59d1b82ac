//! The latest rows of one series, at about two bytes each.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{Axis, Row};
use crate::packed::Packed;
use crate::stats::quantile;

/// Rows are packed this many at a time.
const CHUNK: usize = 512;

/// Age is measured from this many rows back, since the latest dates may yet prove wrong.
const UNSURE_ROWS: usize = CHUNK / 2;

/// No series keeps more, however long its window.
const MOST_ROWS: usize = 200_000;

/// Values are rounded to a power of ten that goes at least this many times into a small change, and
/// this many into their range. The changes of a steep cycle do not show how small its noise is.
const FINENESS: (f64, f64) = (4.0, 10_000.0);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    chunks: VecDeque<Chunk>,
    /// The rows since the last chunk.
    #[serde(with = "exact")]
    latest: Vec<Row>,
    /// How many rows it has ever had.
    pub count: u64,
}

/// The ticks of some rows, then their offsets, and then their values.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Chunk {
    /// The tick of the last row.
    last: i64,
    /// The values are whole numbers of so many decimals; with none, they are the floats' bits.
    decimals: Option<i32>,
    lanes: Packed,
}

impl Chunk {
    fn new(rows: &[Row], decimals: Option<i32>) -> Self {
        let code = |row: &Row| match decimals {
            Some(decimals) => shifted(row.value, decimals).round() as i64,
            None => row.value.to_bits() as i64,
        };
        let times = rows.iter().map(|row| row.tick).chain(rows.iter().map(|row| row.offset.into()));
        let lanes = Packed::new(times.chain(rows.iter().map(code)));
        Self { last: rows.last().map_or(0, |row| row.tick), decimals, lanes }
    }

    /// None, if it is damaged.
    fn rows(&self) -> Vec<Row> {
        let lanes = self.lanes.numbers().unwrap_or_default();
        let count = lanes.len() / 3;
        let row = |place: usize| {
            let [tick, offset, code] = [0, 1, 2].map(|lane| lanes[lane * count + place]);
            let rounded = self.decimals.map(|decimals| shifted(code as f64, -decimals));
            Row {
                tick,
                offset: offset as i32,
                value: rounded.unwrap_or(f64::from_bits(code as u64)),
            }
        };
        (0..count).map(row).collect()
    }
}

/// Moves the decimal point. Dividing, and not multiplying by a tenth, gives 0.3 back as 0.3.
fn shifted(value: f64, places: i32) -> f64 {
    let scale = (0..places.abs()).fold(1.0, |scale, _| scale * 10.0);
    if places < 0 { value / scale } else { value * scale }
}

/// The powers of ten that a float holds exactly.
const MOST_DECIMALS: i32 = 22;

/// How many decimals keep all but a trifle of the values' noise. Values that mostly stand still or
/// rise evenly are small as they are, and get none.
fn decimals(rows: &[Row]) -> Option<i32> {
    let rises: Vec<f64> = rows.windows(2).map(|pair| pair[1].value - pair[0].value).collect();
    let bends: Vec<f64> = rises.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let small = |changes: &[f64]| {
        let mut sizes: Vec<f64> = changes.iter().map(|c| c.abs()).filter(|&c| c > 0.0).collect();
        (4 * sizes.len() > changes.len()).then(|| quantile(&mut sizes, 0.25))
    };
    let (least, most) = rows
        .iter()
        .fold((f64::MAX, f64::MIN), |all, row| (all.0.min(row.value), all.1.max(row.value)));
    // No value becomes zero, or its logarithm would be lost.
    let sizes = rows.iter().map(|row| row.value.abs()).filter(|&size| size > 0.0);
    let change = sizes.fold(small(&rises)?.min(small(&bends)?), f64::min);
    let finest = (FINENESS.0 / change).max(FINENESS.1 / (most - least)).log10().ceil();
    let finest = (finest.abs() <= MOST_DECIMALS.into()).then_some(finest as i32)?;
    let suffice = |&decimals: &i32| {
        rows.iter().all(|row| shifted(shifted(row.value, decimals).round(), -decimals) == row.value)
    };
    let fits = |&decimals: &i32| shifted(most.max(-least), decimals) < 2f64.powi(52);
    Some((0..finest).find(suffice).unwrap_or(finest)).filter(fits)
}

impl History {
    /// Adds a row, and lets go of those that are over `window` older.
    pub(super) fn push(&mut self, row: Row, axis: Axis, window: f64) {
        self.latest.push(row);
        self.count += 1;
        if self.latest.len() == CHUNK {
            let rows = std::mem::take(&mut self.latest);
            self.chunks.push_back(Chunk::new(&rows, decimals(&rows)));
        }
        let now = self.latest.iter().nth_back(UNSURE_ROWS).map(|row| axis.at(row.tick));
        let is_old = |chunk: &Chunk| now.is_some_and(|now| now - axis.at(chunk.last) > window);
        while self.len() > MOST_ROWS || self.chunks.front().is_some_and(is_old) {
            self.chunks.pop_front();
        }
    }

    pub(super) fn len(&self) -> usize {
        self.chunks.len() * CHUNK + self.latest.len()
    }

    /// How many of the rows from this `count` on it still has.
    pub(super) fn since(&self, count: u64) -> usize {
        self.count.saturating_sub(count).min(self.len() as u64) as usize
    }

    /// Its latest rows, up to so many.
    pub(super) fn tail(&self, rows: usize) -> Vec<Row> {
        let chunks = rows.saturating_sub(self.latest.len()).div_ceil(CHUNK);
        let packed = self.chunks.iter().skip(self.chunks.len().saturating_sub(chunks));
        let mut all: Vec<Row> = packed.flat_map(Chunk::rows).collect();
        all.extend(&self.latest);
        all.drain(..all.len().saturating_sub(rows));
        all
    }

    pub(super) fn is_sound(&self, axis: Axis) -> bool {
        let has_decimals = |chunk: &Chunk| chunk.decimals.is_none_or(are_exact);
        let is_whole = |rows: Vec<Row>| {
            rows.len() == self.len()
                && rows.is_sorted_by(|a, b| axis.at(a.tick) < axis.at(b.tick))
                && rows.iter().all(|row| row.value.is_finite())
        };
        self.latest.len() < CHUNK
            && self.len() <= MOST_ROWS
            && (self.len() as u64..u64::MAX / 2).contains(&self.count)
            && self.chunks.iter().all(has_decimals)
            && is_whole(self.tail(self.len()))
    }
}

fn are_exact(decimals: i32) -> bool {
    (-MOST_DECIMALS..=MOST_DECIMALS).contains(&decimals)
}

/// For `#[serde(with)]` on rows that are to be read back as they are.
mod exact {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub(super) fn serialize<S: Serializer>(rows: &[Row], to: S) -> Result<S::Ok, S::Error> {
        Chunk::new(rows, None).lanes.serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Row>, D::Error> {
        let lanes = Packed::deserialize(from)?;
        lanes.numbers().map_err(serde::de::Error::custom)?;
        Ok(Chunk { last: 0, decimals: None, lanes }.rows())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::{noise, wave};

    fn kept(values: impl IntoIterator<Item = f64>, window: f64) -> History {
        let mut history = History::default();
        for (minute, value) in (0..).zip(values) {
            history.push(Row { tick: minute * 60_000_000, offset: 3600, value }, Axis::Utc, window);
        }
        assert!(history.is_sound(Axis::Utc));
        history
    }

    fn read_back(values: &[f64]) -> Vec<f64> {
        kept(values.to_vec(), f64::MAX).tail(usize::MAX).iter().map(|row| row.value).collect()
    }

    #[test]
    fn counts_short_decimals_levels_and_extremes_come_back_exactly() {
        let made =
            |shape: fn(f64) -> f64| noise(1, 2000).into_iter().map(shape).collect::<Vec<_>>();
        for values in [
            made(|x| (20.0 + 4.0 * x).round()),
            made(|x| (500.0 + 4.0 * x).round() / 10.0),
            made(|x| if x > 2.0 { x } else { 1.0 / 3.0 }),
            made(|x| if x > 2.0 { 1e300 } else { x }),
            made(|x| x * 1e-300),
        ] {
            assert_eq!(read_back(&values), values);
        }
    }

    #[test]
    fn noise_is_kept_beside_a_steep_cycle_in_a_few_bytes_a_row() {
        for (scale, swing) in [(1e-9, 0.0), (0.03, 0.0), (7e11, 0.0), (1.0, 1000.0), (0.1, 300.0)] {
            let value = |(row, x)| scale * (3000.0 + swing * wave(f64::from(row), 24.0) + x);
            let values: Vec<f64> = (0..).zip(noise(2, 5120)).map(value).collect();
            let errors = values.iter().zip(read_back(&values)).map(|(a, b)| (a - b).powi(2));
            assert!((errors.sum::<f64>() / 5120.0).sqrt() < scale / 20.0);
            assert!(serde_json::to_string(&kept(values, f64::MAX)).unwrap().len() < 4 * 5120);
        }
        let wide: Vec<f64> = noise(3, 1024).iter().map(|x| (4.0 * x).exp()).collect();
        assert!(read_back(&wide).iter().all(|&value| value > 0.0));
    }

    #[test]
    fn rows_from_the_future_push_out_no_others_until_they_are_many() {
        for rows in [1500, 3 * CHUNK - 1, 3 * CHUNK, 1900] {
            let mut history = kept(noise(4, rows), f64::MAX);
            for minute in 0..2 * CHUNK {
                let row =
                    Row { tick: (500_000 + minute as i64) * 60_000_000, offset: 0, value: 1.0 };
                history.push(row, Axis::Utc, 7.0 * 86_400.0);
                assert!(minute >= UNSURE_ROWS || history.len() == rows + minute + 1);
            }
            assert!(history.len() < 3 * CHUNK);
        }
    }

    #[test]
    fn no_more_is_kept_than_the_window_or_the_limit() {
        let day = kept(noise(4, 10_000), 86_400.0);
        assert!((1440..1440 + CHUNK).contains(&day.len()), "{}", day.len());
        assert_eq!((day.count, day.tail(3)[2].tick), (10_000, 9999 * 60_000_000));
        assert!(kept(vec![1.0; 210_000], f64::MAX).len() <= MOST_ROWS);
    }
}
