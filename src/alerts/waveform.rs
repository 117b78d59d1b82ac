//! Cycles unlike the others, in a smooth waveform: how far each window lies from the nearest one
//! in the history. It is the matrix profile, at five lengths and on sixteen means.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::tail::{BLOCK, BLOCKS};
use crate::packed;
use crate::stats::{median, quantile};

/// The windows' lengths in rows. Each is cut down to [`MEANS`] means.
const LENGTHS: [usize; 5] = [16, 32, 64, 128, 256];
const MEANS: usize = 16;

/// The history is kept as at most this many stretches of this many rows, or whole if it is no
/// longer than all of them.
const STRETCHES: usize = 8;
const STRETCH: usize = 1024;

/// A waveform has this many rows, and its successive rises correlate by this much: those of a
/// random walk do by 0, and those of noise by −0.5.
const SMOOTH: (usize, f64) = (1000, 0.2);

/// Values are kept in this many steps across their usual range.
const STEPS: f64 = 200.0;

/// A window is scaled as if it had this share of the usual one's spread besides its own, so that
/// a quiet one is not blown up.
const SOFTNESS: f64 = 0.3;

/// The usual distance is this quantile of the peaks of this many rows, and no less than this.
const USUAL: (f64, usize, f64) = (0.9, 100, 0.1);

/// An incident is this many times the usual distance, over all the lengths.
const THRESHOLD: f64 = 1.9;

const LANES: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Waveform {
    /// Whether it is a signal, which is judged by its shape, and not a metric that is also smooth.
    pub is_signal: bool,
    /// A value is `centre` plus its code times `grain`.
    centre: f64,
    grain: f64,
    stretches: Vec<Stretch>,
    /// The latest rows.
    recent: Stretch,
    /// For each length: the spread that softens it, its usual distance, and its latest.
    softs: [f32; LENGTHS.len()],
    usual: [f32; LENGTHS.len()],
    latest: [f32; LENGTHS.len()],
    /// How many of the latest rows have been unlike the history, less those that have not.
    unlike: usize,
    /// For how many more rows its windows hold an incident that has been told.
    told: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stretch {
    /// The number of its first row.
    first: u64,
    #[serde(with = "packed::whole")]
    codes: Vec<i16>,
}

/// The history's windows at each length, laid out for searching.
pub(crate) struct Library([Windows; LENGTHS.len()]);

#[derive(Default)]
struct Windows {
    /// Each block holds one window to a lane.
    blocks: Vec<[[f32; LANES]; MEANS]>,
    /// The first row of each window, ascending.
    firsts: Vec<u64>,
}

impl Waveform {
    /// For a history of finite `values`, if it is smooth. It is ready for the first of them.
    pub(super) fn of(values: &[f64], is_signal: bool) -> Option<Self> {
        let mut sorted = values.to_vec();
        let [low, centre, high] = [0.01, 0.5, 0.99].map(|share| quantile(&mut sorted, share));
        // One spike must not make it seem rough.
        let held = |value: f64| value.max(low).min(high);
        let rises = || values.windows(2).map(|pair| held(pair[1]) - held(pair[0]));
        let mean = rises().sum::<f64>() / values.len() as f64;
        let pairs = rises()
            .zip(rises().skip(1))
            .map(|(a, b)| ((a - mean) * (b - mean), (a - mean).powi(2)));
        let (both, own) = pairs.fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
        if !(values.len() >= SMOOTH.0 && both > SMOOTH.1 * own) {
            return None;
        }
        let mut waveform = Self {
            is_signal,
            centre,
            grain: Some((high - low) / STEPS).filter(|grain| grain.is_normal())?,
            stretches: Vec::new(),
            recent: Stretch::default(),
            softs: [0.0; LENGTHS.len()],
            usual: [1.0; LENGTHS.len()],
            latest: [0.0; LENGTHS.len()],
            unlike: 0,
            told: 0,
        };
        let codes: Vec<i16> = values.iter().map(|&value| waveform.code(value)).collect();
        let stretch = |first: usize, rows: usize| Stretch {
            first: first as u64,
            codes: codes[first..first + rows].to_vec(),
        };
        waveform.stretches = match codes.len() {
            rows if rows <= STRETCHES * STRETCH => vec![stretch(0, rows)],
            rows => (0..STRETCHES)
                .map(|k| stretch(k * (rows - STRETCH) / (STRETCHES - 1), STRETCH))
                .collect(),
        };
        let early = &codes[..codes.len().min(BLOCK * BLOCKS)];
        waveform.softs = LENGTHS.map(|length| {
            let spreads = early.chunks_exact(length).map(|window| f64::from(centred(window).1));
            (SOFTNESS * median(&mut spreads.collect::<Vec<_>>())).max(1.0) as f32
        });
        let library = waveform.library();
        waveform.usual = std::array::from_fn(|k| {
            let (length, windows) = (LENGTHS[k], &library.0[k]);
            let distance = |(first, window): (usize, &[i16])| {
                f64::from(windows.distance(
                    &scaled(window, waveform.softs[k]),
                    first as u64,
                    length,
                ))
            };
            let distances: Vec<f64> =
                early.windows(length).enumerate().step_by(stride(length)).map(distance).collect();
            let peaks = distances.chunks(USUAL.1.max(length) / stride(length));
            let mut peaks: Vec<f64> =
                peaks.map(|run| run.iter().copied().fold(0.0, f64::max)).collect();
            quantile(&mut peaks, USUAL.0).max(USUAL.2) as f32
        });
        Some(waveform)
    }

    fn code(&self, value: f64) -> i16 {
        ((value - self.centre) / self.grain).round() as i16
    }

    pub(super) fn library(&self) -> Library {
        Library(std::array::from_fn(|k| {
            let (length, mut windows) = (LENGTHS[k], Windows::default());
            for Stretch { first, codes } in &self.stretches {
                for (place, window) in
                    codes.windows(length).enumerate().step_by((length / 64).max(1))
                {
                    windows.push(first.saturating_add(place as u64), scaled(window, self.softs[k]));
                }
            }
            windows
        }))
    }

    /// Takes in a row. Returns how unlike the history the latest windows are, as a share of the
    /// threshold, and how many rows back the middle of the most telling one lies.
    pub(super) fn see(&mut self, library: &Library, value: f64) -> (f64, f64) {
        let code = self.code(value);
        let Stretch { first, codes } = &mut self.recent;
        codes.push(code);
        if codes.len() > STRETCH {
            codes.remove(0);
            *first = first.saturating_add(1);
        }
        let rows = first.saturating_add(codes.len() as u64);
        for (k, length) in LENGTHS.into_iter().enumerate() {
            if codes.len() >= length && rows.is_multiple_of(stride(length) as u64) {
                let window = scaled(&codes[codes.len() - length..], self.softs[k]);
                self.latest[k] =
                    library.0[k].distance(&window, rows - length as u64, length) / self.usual[k];
            }
        }
        let ratio = f64::from(self.latest.iter().sum::<f32>()) / LENGTHS.len() as f64 / THRESHOLD;
        self.told = self.told.saturating_sub(1);
        let ratio = if self.told > 0 { 0.0 } else { ratio };
        self.unlike =
            if ratio > 1.0 { self.unlike.saturating_add(4) } else { self.unlike.saturating_sub(1) };
        let telling = (0..LENGTHS.len()).max_by(|&a, &b| self.latest[a].total_cmp(&self.latest[b]));
        (ratio, telling.map_or(0, |k| LENGTHS[k].min(codes.len()) / 2) as f64)
    }

    /// Says nothing until the latest row has left every window that was looked up.
    pub(super) fn pass_over(&mut self) {
        let longest = LENGTHS[LENGTHS.len() - 1];
        self.told = longest + stride(longest);
    }

    /// Whether the latest rows have been unlike the history for so long that they are a new shape.
    pub(super) fn has_changed(&self) -> bool {
        self.unlike >= 4 * STRETCH
    }

    /// Adds the latest rows to the history, in place of its oldest if it is full.
    pub(super) fn adopt(&mut self) -> Library {
        self.stretches.push(self.recent.clone());
        self.stretches.drain(..self.stretches.len().saturating_sub(STRETCHES));
        self.stretches.sort_by_key(|stretch| stretch.first);
        self.unlike = 0;
        self.library()
    }

    pub(super) fn is_sound(&self) -> bool {
        self.grain > 0.0
            && self.stretches.len() <= STRETCHES
            && self.recent.codes.len() <= STRETCH
            && self.softs.iter().chain(&self.usual).all(|&size| size > 0.0)
    }
}

/// Every this many rows, the window of a length is looked up.
fn stride(length: usize) -> usize {
    (length / 8).max(4)
}

/// A window's means less their own mean, and their standard deviation.
fn centred(window: &[i16]) -> ([f32; MEANS], f32) {
    let width = window.len() / MEANS;
    let sum =
        |k: usize| window[k * width..][..width].iter().map(|&code| f32::from(code)).sum::<f32>();
    let means: [f32; MEANS] = std::array::from_fn(|k| sum(k) / width as f32);
    let mean = means.iter().sum::<f32>() / MEANS as f32;
    let means = means.map(|x| x - mean);
    (means, (means.iter().map(|x| x * x).sum::<f32>() / MEANS as f32).sqrt())
}

fn scaled(window: &[i16], soft: f32) -> [f32; MEANS] {
    let (means, spread) = centred(window);
    means.map(|x| x / spread.hypot(soft))
}

impl Windows {
    /// Further than any two scaled windows lie apart. It fills the lanes that have no window.
    const FAR: f32 = 8.0;

    fn push(&mut self, first: u64, window: [f32; MEANS]) {
        let (block, lane) = (self.firsts.len() / LANES, self.firsts.len() % LANES);
        self.blocks.resize(block + 1, [[Self::FAR; LANES]; MEANS]);
        self.blocks[block].iter_mut().zip(window).for_each(|(lanes, x)| lanes[lane] = x);
        self.firsts.push(first);
    }

    /// To the nearest window that does not overlap this one, which starts at row `first`.
    /// Windows that share a block with an overlapping one are skipped too.
    fn distance(&self, window: &[f32; MEANS], first: u64, length: usize) -> f32 {
        let before =
            self.firsts.partition_point(|&other| other.saturating_add(length as u64) <= first);
        let after =
            self.firsts.partition_point(|&other| other < first.saturating_add(length as u64));
        let (earlier, later) = match before >= after {
            true => (&self.blocks[..], &[][..]),
            false => (&self.blocks[..before / LANES], &self.blocks[after.div_ceil(LANES)..]),
        };
        least_square(earlier, window).min(least_square(later, window)).sqrt()
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn least_square(blocks: &[[[f32; LANES]; MEANS]], window: &[f32; MEANS]) -> f32 {
    let mut least = [Windows::FAR * Windows::FAR; LANES];
    for block in blocks {
        let mut squares = [0.0; LANES];
        for (lanes, x) in block.iter().zip(window) {
            for lane in 0..LANES {
                squares[lane] += (lanes[lane] - x) * (lanes[lane] - x);
            }
        }
        for lane in 0..LANES {
            least[lane] = if squares[lane] < least[lane] { squares[lane] } else { least[lane] };
        }
    }
    least.into_iter().fold(f32::MAX, f32::min)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn the_distance_is_the_least_of_those_taken_one_by_one() {
        const LENGTH: usize = 32;
        let codes: Vec<i16> = noise(1, 400).iter().map(|y| (50.0 * y) as i16).collect();
        let at = |first: usize| scaled(&codes[first..][..LENGTH], 10.0);
        for count in [0, 1, 16, 37, 90] {
            // Two stretches, with room between them for a window that overlaps neither.
            let firsts: Vec<usize> =
                (0..count).map(|i| 2 * i + if i < 53 { 40 } else { 140 }).collect();
            let mut windows = Windows::default();
            firsts.iter().for_each(|&first| windows.push(first as u64, at(first)));
            for first in 0..=codes.len() - LENGTH {
                let window = at(first);
                let square = |&other: &usize| -> f32 {
                    at(other).iter().zip(window).map(|(a, b)| (a - b).powi(2)).sum()
                };
                let is_clear =
                    |block: &&[usize]| block.iter().all(|other| other.abs_diff(first) >= LENGTH);
                let clear = firsts.chunks(LANES).filter(is_clear).flatten();
                let plain = clear.map(|other| square(other).sqrt()).fold(Windows::FAR, f32::min);
                let own = windows.distance(&window, first as u64, LENGTH);
                assert!((own - plain).abs() < 1e-5, "row {first}, among {count}");
            }
        }
    }
}
