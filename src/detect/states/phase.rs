//! Phase states: where in its cycle each window of a series says it is, by its observations alone.
//!
//! A window slides along the series, one state at a time. Its offset is the rotation of the cycle's
//! shape that it matches best, the shape being learned outside it. Its state is the clock's plus
//! that offset, so only windows that agree on the offset step round a ring.

use multiversion::multiversion;

/// Scores this close, as a share of the best, differ only by rounding.
const TIE: f32 = 1e-4;

/// A window whose best score is under this share of the windows' mean is silent.
const SILENT: f32 = 0.3;

/// Rotations that are scored at once.
const LANES: usize = 8;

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
        let rows = channels + usize::from(self.is_mean);
        let add = |table: &mut [f64], bin: u16, mark: &Mark, sign: f64| {
            let bin = usize::from(bin);
            table[usize::from(mark.channel) * self.bins + bin] += sign * f64::from(mark.weight);
            if self.is_mean {
                table[channels * self.bins + bin] += sign;
            }
        };
        let (mut inside, mut outside) = (vec![0.0; rows * self.bins], vec![0.0; rows * self.bins]);
        self.marks.iter().for_each(|mark| add(&mut outside, mark.shape_bin, mark, 1.0));

        let lanes = self.bins.next_multiple_of(LANES);
        let (mut shape, mut scores) = (vec![0.0; rows * (self.bins + lanes)], vec![0.0; lanes]);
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
    fn learn_shape(&self, sums: &[f64], shape: &mut [f32]) {
        let (bins, width) = (self.bins, self.bins + self.bins.next_multiple_of(LANES));
        for (row, sums) in shape.chunks_exact_mut(width).zip(sums.chunks_exact(bins)) {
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
            let (means, last) = shape.split_at_mut(shape.len() - width);
            for bin in 0..bins {
                let count = std::mem::take(&mut last[bin]).max(LEAST_COUNT);
                for mean in means[bin..].iter_mut().step_by(width) {
                    *mean /= count;
                    last[bin] -= 0.5 * *mean * *mean;
                }
            }
        }
        for row in shape.chunks_exact_mut(width) {
            // A row's mean adds the same to every score, and would swamp a narrow pulse in rounding.
            let mean = row[..bins].iter().sum::<f32>() / bins as f32;
            row[..bins].iter_mut().for_each(|cell| *cell -= mean);
            row.copy_within(..bins, bins);
        }
    }

    /// The circular correlation of a window's sums with the shape.
    fn score_rotations(&self, sums: &[f64], shape: &[f32], scores: &mut [f32]) {
        let width = self.bins + scores.len();
        for (block, out) in scores.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut totals = [0.0; LANES];
            for (sums, row) in sums.chunks_exact(self.bins).zip(shape.chunks_exact(width)) {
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
    (winners.is_power_of_two().then_some(winners.trailing_zeros() as usize), best)
}

/// The readings of marks with one channel and a shape of plain sums, as evenly spaced numbers
/// have. Their few bins fit in registers. `None` for any other marks.
#[multiversion(targets("x86_64+avx2"))]
fn plain_readings(folded: &Folded, window: usize) -> Option<Vec<Offset>> {
    if folded.is_mean || folded.smoothing > 0 || folded.marks.iter().any(|mark| mark.channel > 0) {
        return None;
    }
    match folded.bins {
        8 => Some(in_registers::<8>(folded, 8, window)),
        bins @ ..=16 => Some(in_registers::<16>(folded, bins, window)),
        bins @ ..=48 => Some(in_registers::<48>(folded, bins, window)),
        bins @ ..=96 => Some(in_registers::<96>(folded, bins, window)),
        _ => None,
    }
}

#[inline(always)]
fn in_registers<const MOST: usize>(folded: &Folded, bins: usize, window: usize) -> Vec<Offset> {
    let (mut inside, mut outside) = ([0.0; MOST], [0.0; MOST]);
    for mark in &folded.marks {
        outside[usize::from(mark.shape_bin)] += f64::from(mark.weight);
    }
    let (mut shape, offsets) = ([[0.0f32; MOST]; 2], folded.offsets());
    let mut readings = Vec::with_capacity(folded.marks.len() * folded.state_count / folded.run);
    let shape = shape.as_flattened_mut();
    for slide in folded.slides(window) {
        for (marks, sign) in slide {
            for mark in marks {
                inside[usize::from(mark.bin)] += sign * f64::from(mark.weight);
                outside[usize::from(mark.shape_bin)] -= sign * f64::from(mark.weight);
            }
        }
        let mean = outside[..bins].iter().map(|&sum| sum as f32).sum::<f32>() / bins as f32;
        for start in [0, bins] {
            for (cell, &sum) in shape[start..][..MOST].iter_mut().zip(&outside) {
                *cell = sum as f32 - mean;
            }
        }
        let mut scores = [0.0; MOST];
        for (bin, &sum) in inside[..bins].iter().enumerate() {
            // The barrier keeps the compiler from vectorising across bins, which is slower.
            std::hint::black_box(());
            let (sum, turned) = (sum as f32, &shape[bin..][..MOST]);
            for rotation in 0..MOST {
                scores[rotation] += sum * turned[rotation];
            }
        }
        readings.push(best_offset(&std::hint::black_box(scores)[..bins], &offsets[..bins]));
    }
    readings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn readings_in_registers_are_the_general_ones() {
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
