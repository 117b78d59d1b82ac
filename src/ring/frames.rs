//! A series as block means, each with what a model may know of those before it.

use std::ops::Range;

use crate::stats::{bin_of, quantile, upper_quantile, vector};

/// The regressors of a frame: four earlier frames and two running means.
pub(super) const REGRESSORS: usize = 6;
/// A frame's terms are its regressors, its value, and 1. That fills a vector register.
pub(super) const TERMS: usize = REGRESSORS + 2;

/// The spans of the running means, in frames. The last is the level, and is taken off every term.
const SPANS: [f32; 3] = [4.0, 16.0, 64.0];

/// Noise of this size is added, so that no model gains from ties, clipping or very smooth detail.
const DITHER: f32 = 0.15;

/// This share of the frames at each end may be wild, and is held within the others' range of them.
const WILD: f64 = 0.01;

/// One block mean.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    /// All zero in a gap.
    pub(super) terms: [f32; TERMS],
    /// The value less the mean of three laps around it.
    pub(super) height: f32,
    /// Whether it does not follow the frame before it, as at a cut in an excerpt.
    pub(super) is_first: bool,
}

impl Frame {
    pub(crate) fn is_known(&self) -> bool {
        self.presence() > 0.0
    }

    /// 1, or 0 in a gap.
    pub(super) fn presence(&self) -> f32 {
        self.terms[TERMS - 1]
    }
}

/// Evenly spaced numbers, from which block means of any width are quick to take.
pub(crate) struct Totals {
    /// Entry i is the sum and the count of the values among the first i.
    running: Vec<(f64, f64)>,
}

impl Totals {
    /// NaN and infinities are gaps.
    pub(crate) fn new(values: &[f64]) -> Self {
        let known = || values.iter().copied().filter(|value| value.is_finite());
        let size = known().fold(f64::MIN_POSITIVE, |size, value| size.max(value.abs()));
        let base = known().next().unwrap_or(0.0) / size;
        let mut total = (0.0, 0.0);
        let add = |value: &f64| {
            if value.is_finite() {
                total = (total.0 + (value / size - base), total.1 + 1.0);
            }
            total
        };
        Self { running: std::iter::once((0.0, 0.0)).chain(values.iter().map(add)).collect() }
    }

    pub(crate) fn len(&self) -> usize {
        self.running.len() - 1
    }

    /// The mean of some samples, on a scale of its own; NaN if none has a value.
    pub(crate) fn mean(&self, samples: Range<usize>) -> f64 {
        let (before, after) = (self.running[samples.start], self.running[samples.end]);
        (after.0 - before.0) / (after.1 - before.1)
    }

    /// How many of some samples have a value.
    pub(crate) fn count(&self, samples: Range<usize>) -> f64 {
        self.running[samples.end].1 - self.running[samples.start].1
    }

    /// The frames of `width` samples, scaled for laps of `lap` samples. `None` if they are flat.
    pub(crate) fn frames(&self, width: usize, lap: f64) -> Option<Vec<Frame>> {
        let mean = |block: usize| self.mean(block * width..(block + 1) * width);
        let means: Vec<f64> = (0..self.len() / width).map(mean).collect();
        let known: Vec<f64> = means.iter().copied().filter(|mean| mean.is_finite()).collect();
        let (mut last, count) = (*known.first()?, known.len());
        let (low, high) = wild_bounds(known);
        // A gap holds the last value, which tells a model nothing of what comes after it.
        let held = |&mean: &f64| {
            last = if mean.is_finite() { mean } else { last };
            ((last.clamp(low, high) - low) / (high - low)) as f32
        };
        let mut values: Vec<f32> = means.iter().map(held).collect();

        let lap = lap / width as f64;
        let is_known: Vec<bool> = means.iter().map(|mean| mean.is_finite()).collect();
        drop(means);
        let fast = heights(&values, 2.0 * lap);
        let unit = (vector::dot(&fast, &fast) / count as f32).sqrt();
        drop(fast);
        // Anything less is the rounding of a straight line.
        const FLAT: f32 = 1e-6;
        if unit.is_nan() || unit <= FLAT {
            return None;
        }
        for (index, value) in values.iter_mut().enumerate() {
            *value = *value / unit + DITHER * scatter(index);
        }
        let mut frames = with_terms(&values, heights(&values, 3.0 * lap));
        for (frame, _) in frames.iter_mut().zip(is_known).filter(|pair| !pair.1) {
            (frame.terms, frame.height) = ([0.0; TERMS], 0.0);
        }
        Some(frames)
    }
}

/// The values less their mean over about `window` of them. If a spike or a level shift leaves a few
/// that outweigh all the rest, those are cut back.
pub(crate) fn heights(values: &[f32], window: f64) -> Vec<f32> {
    /// A few outweigh the rest at this kurtosis. They are cut to this multiple of the rest's range.
    const KURTOSIS: f32 = 25.0;
    const REST: f64 = 0.96;
    const MARGIN: f32 = 1.5;
    let mut heights = vector::high_pass(values, window);
    if vector::effective_count(&heights) * KURTOSIS < heights.len() as f32 {
        let sizes: Vec<f32> = heights.iter().map(|height| height.abs()).collect();
        let most = MARGIN * upper_quantile(&sizes, REST);
        if most > 0.0 {
            heights.iter_mut().for_each(|height| *height = height.clamp(-most, most));
        }
    }
    heights
}

/// The least and the greatest of some values, once any wild ones are held back.
fn wild_bounds(mut values: Vec<f64>) -> (f64, f64) {
    let [low, high] = [WILD, 1.0 - WILD].map(|share| quantile(&mut values, share));
    bounds_beyond((low, high), vector::range(&values))
}

/// `values` with any wild ones held back.
pub(crate) fn held(values: &[f32]) -> Vec<f32> {
    let negated: Vec<f32> = values.iter().map(|value| -value).collect();
    let [low, high] = [&negated, values].map(|side| f64::from(upper_quantile(side, 1.0 - WILD)));
    let (low, high) = bounds_beyond((-low, high), (f32::MIN.into(), f32::MAX.into()));
    values.iter().map(|value| value.clamp(low as f32, high as f32)).collect()
}

/// One more range on each side of that of the usual values, if they have any.
fn bounds_beyond((low, high): (f64, f64), (least, most): (f64, f64)) -> (f64, f64) {
    if high > low {
        (least.max(2.0 * low - high), most.min(2.0 * high - low))
    } else {
        (least, most)
    }
}

/// The frame of each value and height, with its terms about their means.
fn with_terms(values: &[f32], heights: Vec<f32>) -> Vec<Frame> {
    let (mut lags, mut means, mut sums) = ([values[0]; 4], [values[0]; 3], [0.0; TERMS]);
    let of_value = |(index, (&value, height)): (usize, (&f32, f32))| {
        let ([a, b, c, d], [fast, slow, level]) = (lags, means);
        let terms = [a, b, c, d, fast, slow, value, level].map(|term| term - level);
        lags = [value, a, b, c];
        for (mean, span) in means.iter_mut().zip(SPANS) {
            *mean += (value - *mean) / span.min((index + 1) as f32);
        }
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(term));
        Frame { terms, height, is_first: false }
    };
    let mut all: Vec<Frame> = values.iter().zip(heights).enumerate().map(of_value).collect();
    let centre = sums.map(|sum| (sum / values.len() as f64) as f32);
    for Frame { terms, .. } in &mut all {
        *terms = std::array::from_fn(|i| terms[i] - centre[i]);
        terms[TERMS - 1] = 1.0;
    }
    all
}

/// A fixed draw of nearly normal noise: the sum of the four parts of a SplitMix64 hash.
fn scatter(index: usize) -> f32 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    let sum: u64 = [0, 16, 32, 48].map(|shift| (bits ^ bits >> 31) >> shift & 0xffff).iter().sum();
    (sum as f32 / 65_536.0 - 2.0) * 3f32.sqrt()
}

/// The frames less their mean cycle of `lap` frames, which is learned in `parts` on `pieces`. A
/// regression on them is one with a level for each part.
pub(crate) fn off_the_clock(
    frames: &[Frame],
    pieces: &[Range<usize>],
    lap: f64,
    parts: usize,
) -> Vec<Frame> {
    let part = |t: usize| bin_of(t as f64 / lap, parts);
    let mut sums = vec![[0.0; TERMS]; parts];
    for t in pieces.iter().cloned().flatten() {
        sums[part(t)].iter_mut().zip(frames[t].terms).for_each(|(sum, term)| *sum += term);
    }
    let rest = |(t, frame): (usize, &Frame)| {
        let (mut frame, sums) = (*frame, &sums[part(t)]);
        let share = frame.presence() / sums[TERMS - 1].max(1.0);
        frame.terms[..TERMS - 1].iter_mut().zip(sums).for_each(|(term, sum)| *term -= share * sum);
        frame
    };
    frames.iter().enumerate().map(rest).collect()
}

/// Stretches of `frames`, end to end.
pub(crate) fn excerpt(frames: &[Frame], pieces: &[Range<usize>]) -> Vec<Frame> {
    let piece = |piece: &Range<usize>| {
        let marked = |(i, frame): (usize, &Frame)| Frame { is_first: i == 0, ..*frame };
        frames[piece.clone()].iter().enumerate().map(marked)
    };
    pieces.iter().flat_map(piece).collect()
}

/// Evenly spread parts of `pieces` that hold about `most` frames, or all of them if they hold no more.
pub(crate) fn thinned(pieces: &[Range<usize>], most: usize) -> Vec<Range<usize>> {
    const PARTS: usize = 6;
    let (all, size) = (pieces.iter().map(Range::len).sum::<usize>(), most / PARTS);
    if all <= most {
        return pieces.to_vec();
    }
    let cut = |piece: &Range<usize>| {
        let end = piece.end;
        piece.clone().step_by(size).map(move |start| start..end.min(start + size))
    };
    let mut passed = 0;
    let is_kept = |part: &Range<usize>| {
        // A part is kept where the running share of frames to keep passes a whole number of parts.
        let due =
            |passed: usize| (passed as f64 * most as f64 / (all * size) as f64 + 0.5) as usize;
        passed += part.len();
        due(passed) > due(passed - part.len())
    };
    pieces.iter().flat_map(cut).filter(is_kept).collect()
}
