//! Phase states: where in its cycle each window of a series says it is, by its observations alone.
//!
//! A window slides along the series, one state at a time. Its offset is the rotation of the cycle's
//! shape that it matches best, the shape being learned outside it. Its state is the clock's plus
//! that offset, so only windows that agree on the offset step round a ring.

/// Scores this close, as a share of the best, differ only by rounding.
const TIE: f32 = 1e-4;

/// A window whose best score is under this share of the windows' mean is silent.
const SILENT: f32 = 0.3;

/// Rotations that are scored at once.
const LANES: usize = 8;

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
        let (mut readings, mut held) = (Vec::new(), 0..0);
        for start in (0..).map(|step| step * self.run / self.state_count) {
            let end = start + window * self.run;
            let Some(entering) = self.marks.get(held.end..end) else { break };
            for (marks, sign) in [(entering, 1.0), (&self.marks[held.start..start], -1.0)] {
                for mark in marks {
                    add(&mut inside, mark.bin, mark, sign);
                    add(&mut outside, mark.shape_bin, mark, -sign);
                }
            }
            held = start..end;
            self.learn_shape(&outside, &mut shape);
            self.score_rotations(&inside, &shape, &mut scores);
            readings.push(self.best_offset(&scores[..self.bins]));
        }
        let least =
            SILENT * readings.iter().map(|reading| reading.1).sum::<f32>() / readings.len() as f32;
        let state = |((offset, score), clock): ((Option<usize>, f32), usize)| {
            let state = clock + offset.filter(|_| score > least)?;
            Some(if state < self.state_count { state } else { state - self.state_count } as u32)
        };
        readings.into_iter().zip((0..self.state_count).cycle()).map(state).collect()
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

    /// The best rotation in states, unless another state ties with it; and its score.
    fn best_offset(&self, scores: &[f32]) -> (Option<usize>, f32) {
        let best = scores.iter().fold(f32::NEG_INFINITY, |a, &b| if b > a { b } else { a });
        let mut winners = (0..self.bins)
            .filter(|&rotation| scores[rotation] >= best - TIE * best.abs())
            .map(|rotation| {
                (rotation * self.state_count + self.bins / 2) / self.bins % self.state_count
            });
        let offset = winners.next().filter(|&first| winners.all(|other| other == first));
        (offset, best)
    }
}
