//! Phase states: where in its cycle each window of a series says it is, by its observations alone.
//!
//! A window slides along the series, one state at a time. Its offset is the rotation of the cycle's
//! shape that it matches best, the shape being learned outside it. Its state is the clock's plus
//! that offset, so only windows that agree on the offset step round a ring.

use multiversion::multiversion;
use ndarray::{Array2, Axis};

use crate::stats::lanes::{LANES as WINDOWS, Lanes, by_lanes};
use crate::stats::matrix::{rows, rows_mut};

/// Scores this close, as a share of the best, differ only by rounding.
const TIE: f32 = 1e-4;

/// A window whose best score is under this share of the windows' mean is silent.
const SILENT: f32 = 0.3;

/// Rotations that are scored at once: for one window, and for a register of them.
const LANES: usize = 8;
const ROTATIONS: usize = 4;

/// A window's best rotation in states, unless another state ties with it; and its score.
type Offset = (Option<usize>, f32);

/// One observation, folded at the period.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    /// Its place in the cycle, by the clock.
    pub bin: u16,
    /// Its place when the shape is learned, which differs if the beats wander.
    pub shape_bin: u16,
    /// The row of the shape for its symbol; 0 for numbers and events.
    pub channel: u16,
    pub weight: f32,
}

impl Mark {
    pub fn new(bin: usize, weight: f32) -> Self {
        Self { bin: bin as u16, shape_bin: bin as u16, channel: 0, weight }
    }
}

/// A series' marks, in time order.
pub(crate) struct Folded {
    pub marks: Vec<Mark>,
    /// The marks in a run, which is the shortest window: one cycle, or more if cycles hold too few.
    pub run: usize,
    pub bins: usize,
    pub state_count: usize,
    /// A mark also shapes this many bins on each side.
    pub smoothing: usize,
    /// Whether the shape is the mean of each bin and not its sum, as where bins fill unevenly.
    pub is_mean: bool,
}

impl Folded {
    /// The length of the series, in runs.
    pub fn runs(&self) -> f64 {
        self.marks.len() as f64 / self.run as f64
    }

    /// The steps from a window to the first one that shares no mark with it and is one state on.
    pub fn stride(&self, window: usize) -> usize {
        window * self.state_count + 1
    }

    /// The state of each window of `window` runs; `None` where it is silent or fits two states alike.
    pub fn states(&self, window: usize) -> Vec<Option<u32>> {
        let readings = plain_readings(self, window).unwrap_or_else(|| self.readings(window));
        let least =
            SILENT * readings.iter().map(|reading| reading.1).sum::<f32>() / readings.len() as f32;
        let state = |((offset, score), clock): (Offset, usize)| {
            let state = clock + offset.filter(|_| score > least)?;
            Some(if state < self.state_count { state } else { state - self.state_count } as u32)
        };
        readings.into_iter().zip((0..self.state_count).cycle()).map(state).collect()
    }

    /// The marks that enter each window in turn, and those that leave it.
    #[inline(always)]
    fn slides(&self, window: usize) -> impl Iterator<Item = [(&[Mark], f64); 2]> {
        let mut held = 0..0;
        (0..).map_while(move |step| {
            let start = step * self.run / self.state_count;
            let before = std::mem::replace(&mut held, start..start + window * self.run);
            let entering = self.marks.get(before.end..held.end)?;
            Some([(entering, 1.0), (&self.marks[before.start..start], -1.0)])
        })
    }

    fn readings(&self, window: usize) -> Vec<Offset> {
        let channels =
            self.marks.iter().map(|mark| usize::from(mark.channel) + 1).max().unwrap_or(1);
        // A row of sums by bin for each channel, and then one of counts if means are needed.
        let height = channels + usize::from(self.is_mean);
        let add = |table: &mut Array2<f64>, bin: u16, mark: &Mark, sign: f64| {
            table[[mark.channel.into(), bin.into()]] += sign * f64::from(mark.weight);
            if self.is_mean {
                table[[channels, bin.into()]] += sign;
            }
        };
        let [mut inside, mut outside] = [(); 2].map(|()| Array2::zeros((height, self.bins)));
        self.marks.iter().for_each(|mark| add(&mut outside, mark.shape_bin, mark, 1.0));

        let lanes = self.bins.next_multiple_of(LANES);
        let (mut shape, mut scores) =
            (Array2::zeros((height, self.bins + lanes)), vec![0.0; lanes]);
        let (mut readings, offsets) = (Vec::new(), self.offsets());
        for slide in self.slides(window) {
            for (marks, sign) in slide {
                for mark in marks {
                    add(&mut inside, mark.bin, mark, sign);
                    add(&mut outside, mark.shape_bin, mark, -sign);
                }
            }
            self.learn_shape(&outside, &mut shape);
            self.score_rotations(&inside, &shape, &mut scores);
            readings.push(best_offset(&scores[..self.bins], &offsets));
        }
        readings
    }

    /// Writes each row of the shape, with its start repeated so that any rotation is one slice.
    fn learn_shape(&self, sums: &Array2<f64>, shape: &mut Array2<f32>) {
        let bins = self.bins;
        for (row, sums) in rows_mut(shape).zip(rows(sums)) {
            row.iter_mut().zip(sums).for_each(|(cell, &sum)| *cell = sum as f32);
            for distance in 1..=self.smoothing {
                let share = 1.0 - distance as f64 / (self.smoothing + 1) as f64;
                for shift in [distance, bins - distance] {
                    let rotated = sums[shift..].iter().chain(&sums[..shift]);
                    row.iter_mut()
                        .zip(rotated)
                        .for_each(|(cell, sum)| *cell += (share * sum) as f32);
                }
            }
        }
        if self.is_mean {
            /// A bin that only the edge of a mark reaches is shrunk towards zero.
            const LEAST_COUNT: f32 = 0.25;
            // The row of counts becomes −½ Σ mean², which makes the match one of least squares.
            let last = shape.nrows() - 1;
            for mut column in shape.axis_iter_mut(Axis(1)).take(bins) {
                let count = std::mem::take(&mut column[last]).max(LEAST_COUNT);
                for channel in 0..last {
                    column[channel] /= count;
                    column[last] -= 0.5 * column[channel] * column[channel];
                }
            }
        }
        for row in rows_mut(shape) {
            // A row's mean adds the same to every score, and would swamp a narrow pulse in rounding.
            let mean = row[..bins].iter().sum::<f32>() / bins as f32;
            row[..bins].iter_mut().for_each(|cell| *cell -= mean);
            row.copy_within(..bins, bins);
        }
    }

    /// The circular correlation of a window's sums with the shape.
    fn score_rotations(&self, sums: &Array2<f64>, shape: &Array2<f32>, scores: &mut [f32]) {
        for (block, out) in scores.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut totals = [0.0; LANES];
            for (sums, row) in rows(sums).zip(rows(shape)) {
                for (&sum, turned) in sums.iter().zip(row[LANES * block..].windows(LANES)) {
                    for (total, turned) in totals.iter_mut().zip(turned) {
                        *total += sum as f32 * turned;
                    }
                }
            }
            *out = totals;
        }
    }

    /// Each rotation, in states.
    fn offsets(&self) -> Vec<usize> {
        let offset = |rotation| (rotation * self.state_count + self.bins / 2) / self.bins;
        (0..self.bins).map(|rotation| offset(rotation) % self.state_count).collect()
    }
}

#[inline(always)]
fn best_offset(scores: &[f32], offsets: &[usize]) -> Offset {
    let best = scores.iter().fold(f32::NEG_INFINITY, |a, &b| if b > a { b } else { a });
    let (least, mut winners) = (best - TIE * best.abs(), 0u32);
    for (&score, offset) in scores.iter().zip(offsets) {
        winners |= u32::from(score >= least) << offset;
    }
    (sole(winners), best)
}

/// The readings of marks with one channel and a shape of plain sums, as evenly spaced numbers
/// have, with a window in each lane. `None` for any other marks.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn plain_readings(folded: &Folded, window: usize) -> Option<Vec<Offset>> {
    let has_channels = folded.marks.iter().fold(false, |any, mark| any | (mark.channel > 0));
    if folded.is_mean || folded.smoothing > 0 || has_channels {
        return None;
    }
    let (bins, offsets) = (folded.bins, folded.offsets());
    // For each bin, the sum of the marks inside the window and of those outside it.
    let mut sums = vec![[0.0; 2]; bins];
    for mark in &folded.marks {
        sums[usize::from(mark.shape_bin)][1] += f64::from(mark.weight);
    }
    let mut table = vec![Lanes::default(); 4 * bins + 2 * ROTATIONS];
    let (inside, rest) = table.split_at_mut(bins);
    let (shape, scores) = rest.split_at_mut(2 * bins + ROTATIONS);
    let mut readings = Vec::with_capacity(folded.marks.len() * folded.state_count / folded.run);
    let mut slides = folded.slides(window);
    loop {
        let mut windows = 0;
        while windows < WINDOWS
            && let Some(slide) = slides.next()
        {
            for (marks, sign) in slide {
                for mark in marks {
                    let weight = sign * f64::from(mark.weight);
                    sums[usize::from(mark.bin)][0] += weight;
                    sums[usize::from(mark.shape_bin)][1] -= weight;
                }
            }
            for ((inside, shape), sums) in inside.iter_mut().zip(&mut *shape).zip(&sums) {
                by_lanes();
                (inside.0[windows], shape.0[windows]) = (sums[0] as f32, sums[1] as f32);
            }
            windows += 1;
        }
        if windows == 0 {
            return Some(readings);
        }
        correlate(inside, shape, scores);
        let (winners, best) = best_offsets(&scores[..bins], &offsets);
        readings.extend((0..windows).map(|lane| (sole(winners[lane]), best[lane])));
    }
}

/// The circular correlation of each window's sums with its shape, which has room to be repeated.
#[inline(always)]
fn correlate(inside: &[Lanes], shape: &mut [Lanes], scores: &mut [Lanes]) {
    let (bins, mut total) = (inside.len(), Lanes::default());
    for &cell in &shape[..bins] {
        by_lanes();
        total += cell;
    }
    let mean = total / bins as f32;
    for bin in 0..bins {
        by_lanes();
        let cell = shape[bin] - mean;
        (shape[bin], shape[bin + bins]) = (cell, cell);
    }
    for first in (0..bins).step_by(ROTATIONS) {
        // With a loop over these, the compiler would vectorise across them.
        let [mut a, mut b, mut c, mut d] = [Lanes::default(); ROTATIONS];
        for (&sum, turned) in inside.iter().zip(shape[first..].windows(ROTATIONS)) {
            by_lanes();
            a += sum * turned[0];
            b += sum * turned[1];
            c += sum * turned[2];
            d += sum * turned[3];
        }
        scores[first..][..ROTATIONS].copy_from_slice(&[a, b, c, d]);
    }
}

/// For each window, a bit for each offset that has the best score; and that score.
#[inline(always)]
fn best_offsets(scores: &[Lanes], offsets: &[usize]) -> ([u32; WINDOWS], Lanes) {
    let mut best = Lanes::all(f32::NEG_INFINITY);
    for &score in scores {
        by_lanes();
        best = best.max(score);
    }
    let (least, mut winners) = (best - best.map(f32::abs) * TIE, [0; WINDOWS]);
    for (score, offset) in scores.iter().zip(offsets) {
        by_lanes();
        for lane in 0..WINDOWS {
            winners[lane] |= if score[lane] >= least[lane] { 1 << offset } else { 0 };
        }
    }
    (std::hint::black_box(winners), best)
}

/// The one bit that is set, if no other is.
#[inline(always)]
fn sole(bits: u32) -> Option<usize> {
    bits.is_power_of_two().then_some(bits.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn readings_in_lanes_are_the_general_ones() {
        for (bins, state_count) in [(2, 2), (7, 7), (8, 4), (12, 4), (20, 4), (48, 4), (92, 4)] {
            let mark = |(i, weight): (usize, f64)| Mark {
                shape_bin: ((i + i / 100) % bins) as u16,
                ..Mark::new(i % bins, weight as f32)
            };
            let marks = noise(1, 11 * bins + 3).into_iter().enumerate().map(mark).collect();
            let folded =
                Folded { marks, run: bins, bins, state_count, smoothing: 0, is_mean: false };
            for window in [1, 3] {
                assert_eq!(
                    plain_readings(&folded, window),
                    Some(folded.readings(window)),
                    "{bins}"
                );
            }
        }
    }
}
