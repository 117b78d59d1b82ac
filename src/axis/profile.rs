//! The mean shape of a series' strongest cycle: how far it swings, and when it peaks.

use std::borrow::Cow;
use std::sync::Arc;

use super::peak::{Peak, start_of};
use super::{Axis, Samples};
use crate::detect::Period;
use crate::series::{Calendar, Clock, DAY, Fillers, MONTH, MONTH_SLOTS, PeriodUnit, Regular};
use crate::series::{Series, Values, Zone};
use crate::stats::bin_of;

/// How many cycles are folded for the shape of a beat that wanders; more would blur it.
const WANDERING_CYCLES: f64 = 3.0;

/// The bins of a cycle that is no whole number of steps, and the most of any: a day's minutes.
const BINS: (usize, usize) = (48, 1440);

/// The bins for events, which have no step: five minutes of a day.
const EVENT_BINS: usize = 288;

/// One cycle, less the trend. For events it is their number, and for a counter its rise in a step.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    /// The height in each of its equal parts, from January, Monday or midnight where it has one.
    heights: Vec<f64>,
    /// From trough to peak, and from the trend to the peak. `None` for events and text states.
    pub amplitude: Option<f64>,
    pub above_trend: Option<f64>,
    /// `None` for text states, and for events that keep no clock.
    pub peak: Option<Peak>,
}

/// A series' values, and when each was taken.
struct Course<'a> {
    values: Cow<'a, [f64]>,
    /// The times, unless they are `first` and each step after it.
    at: Option<Arc<Vec<f64>>>,
    first: f64,
    calendar: Calendar,
}

impl<'a> Course<'a> {
    fn new(series: &Series<'a>, zone: Option<&Zone>, axis: &Axis) -> Self {
        if let (Values::Numbers(values), Some(Regular { first, step, calendar })) =
            (series.values, Regular::find(series, zone))
            && axis.step == Some(step)
            && !axis.is_counter
            && Fillers::find(values).is_none()
        {
            return Self { values: values.into(), at: None, first, calendar };
        }
        let samples = Samples::new(series, zone);
        let step = axis.step.unwrap_or_else(|| samples.typical_gap());
        let values = match axis.is_counter {
            true => samples.rates().into_iter().map(|rate| rate * step).collect(),
            false => samples.values,
        };
        let first = samples.at.first().copied().unwrap_or(0.0);
        Self { values, at: Some(samples.at), first, calendar: samples.line.calendar }
    }
}

impl Profile {
    pub(super) fn new(
        series: &Series<'_>,
        zone: Option<&Zone>,
        axis: &Axis,
        period: &Period,
    ) -> Self {
        let course = Course::new(series, zone, axis);
        let Course { values, calendar, first, .. } = &course;
        let (length, clock) = (period.length, axis.clock_of(period.length));
        let time = |i: usize| match &course.at {
            Some(at) => at[i],
            None => first + i as f64 * axis.step.unwrap_or(0.0),
        };
        let (is_events, is_numbers) =
            (matches!(series.values, Values::Events), matches!(series.values, Values::Numbers(_)));
        let (bins, is_whole) = if is_events { (EVENT_BINS, false) } else { bins(axis, length) };
        let origin = calendar.read(clock, *first);
        let cycles = |i: usize| (calendar.read(clock, time(i)) - origin) / length;
        let count = values.len();
        let is_in_turn = is_whole && course.at.is_none() && clock == Clock::Elapsed;
        let place = |i: usize| if is_in_turn { i % bins } else { bin_of(cycles(i), bins) };
        let per_cycle = (count as f64 / cycles(count - 1).max(1.0)).round() as usize;
        let mut heights = match is_events {
            true => vec![1.0; count],
            false => without_trend(
                values,
                if is_whole && course.at.is_none() { bins } else { per_cycle },
            ),
        };
        let is_dated = series.times.unit() == PeriodUnit::Seconds;
        let start = is_dated.then(|| start_of(calendar, axis, length, *first)).flatten();
        let wanders = period.wanders && start.is_none();
        if wanders {
            let middle = cycles(count / 2);
            let is_far = |i: &usize| (cycles(*i) - middle).abs() > WANDERING_CYCLES / 2.0;
            (0..count).filter(is_far).for_each(|i| heights[i] = f64::NAN);
        }
        let fold = match is_in_turn {
            true => Bins::in_turn(bins, &heights),
            false => Bins::new(bins, (0..count).map(place), &heights),
        };
        let mut heights = if is_events { fold.sums.clone() } else { fold.smoothed() };

        let top = (0..bins).filter(|&bin| fold.counts[bin] > 0.0);
        let top = top.max_by(|&a, &b| heights[a].total_cmp(&heights[b]).then(b.cmp(&a)));
        let known = || heights.iter().copied().filter(|height| height.is_finite());
        let (low, mean) =
            (known().fold(f64::NAN, f64::min), known().sum::<f64>() / known().count() as f64);
        let high =
            top.filter(|_| is_numbers).map(|top| heights[top]).filter(|high| high.is_finite());
        // A series that ignores daylight saving keeps its first offset.
        let wall =
            |at: f64| at + calendar.offset(if clock == Clock::Elapsed { *first } else { at });
        // Beats that wander have no start but their own, so they are counted from the trough.
        let trough = heights.iter().position(|&height| height == low).filter(|_| wanders);
        let turn =
            trough.map_or((start.unwrap_or(0.0) * bins as f64 + 1e-6) as usize, |at| bins - at);
        let peak = top.filter(|_| is_numbers || is_events && !wanders).map(|top| {
            let row = start.and_then(|_| (0..count).find(|&i| place(i) == top));
            let named = row.and_then(|row| Peak::at(calendar, length, wall(time(row))));
            named.unwrap_or(Peak::Share(((top + turn) % bins) as f64 / bins as f64))
        });
        heights.rotate_right(turn % bins);
        Self {
            heights,
            amplitude: high.map(|y| y - low),
            above_trend: high.map(|y| y - mean),
            peak,
        }
    }

    /// From the mean lap of a ring, which is counted from its trough as wandering beats are.
    pub(super) fn of_lap(lap: &[f64]) -> Self {
        let mut heights = outline(lap, lap.len());
        let by_height = |a: &usize, b: &usize| heights[*a].total_cmp(&heights[*b]);
        let parts = 0..heights.len();
        let (trough, top) = (parts.clone().min_by(by_height), parts.max_by(by_height));
        let mean = heights.iter().sum::<f64>() / heights.len() as f64;
        let ends = trough.zip(top);
        let amplitude = ends.map(|(trough, top)| heights[top] - heights[trough]);
        let above_trend = top.map(|top| heights[top] - mean);
        let share = |(trough, top): (usize, usize)| {
            ((top + lap.len() - trough) % lap.len()) as f64 / lap.len() as f64
        };
        heights.rotate_left(trough.unwrap_or(0));
        Self { heights, amplitude, above_trend, peak: ends.map(share).map(Peak::Share) }
    }

    /// How many equal parts it was folded into.
    pub(super) fn parts(&self) -> usize {
        self.heights.len()
    }

    /// The mean height in each of `parts` equal parts. One with no value repeats the last that has one.
    pub(crate) fn outline(&self, parts: usize) -> Vec<f64> {
        outline(&self.heights, parts)
    }
}

/// The mean of each of `parts` equal stretches of `values`. One with no value repeats the last
/// that has one. Empty if there is none at all.
pub(super) fn outline(values: &[f64], parts: usize) -> Vec<f64> {
    let Some(mut last) = values.iter().copied().find(|value| value.is_finite()) else {
        return Vec::new();
    };
    let mean = |part: usize| {
        let start = part * values.len() / parts;
        let end = ((part + 1) * values.len() / parts).max(start + 1);
        let known = || values[start..end].iter().filter(|value| value.is_finite());
        if known().next().is_some() {
            last = known().sum::<f64>() / known().count() as f64;
        }
        last
    };
    (0..parts).map(mean).collect()
}

/// The bins of a cycle, and whether each is one step.
fn bins(axis: &Axis, length: f64) -> (usize, bool) {
    let Some(step) = axis.step else { return (BINS.0, false) };
    let steps = match axis.clock_of(length) == axis.clock {
        true => length / step,
        false => length / MONTH * MONTH_SLOTS as f64 * (DAY / step).max(1.0),
    };
    let whole = steps.round() as usize;
    match (steps - steps.round()).abs() < 1e-9 && (2..=BINS.1).contains(&whole) {
        true => (whole, true),
        false => (whole.clamp(BINS.0, BINS.1), false),
    }
}

/// The values less their mean over the cycle of `width` around each. Near the ends that cycle is
/// not centred, and its mean is carried along the slope of the whole series.
fn without_trend(values: &[f64], width: usize) -> Vec<f64> {
    let (width, count) = (width.clamp(1, values.len()), values.len());
    let base = values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
    let term = |value: f64| if value.is_finite() { (value - base, 1.0) } else { (0.0, 0.0) };
    let total = |cycle: &[f64]| {
        cycle.iter().map(|&value| term(value)).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1))
    };
    let ((mut sum, mut known), last) = (total(&values[..width]), total(&values[count - width..]));
    let slope = (last.0 / last.1 - sum / known) / (count - width) as f64;
    let (slope, half) = (if slope.is_finite() { slope } else { 0.0 }, width / 2);
    let carried =
        |mean: f64| move |(value, from): (&f64, i32)| value - base - mean - slope * f64::from(from);
    let mut rest = Vec::with_capacity(count);
    rest.extend(values[..=half].iter().zip(-(half as i32)..).map(carried(sum / known)));
    let edges = values[width..].iter().zip(values);
    rest.extend(values[half + 1..].iter().zip(edges).map(move |(value, (&entering, &leaving))| {
        let change = entering - leaving;
        if change.is_finite() {
            sum += change;
        } else {
            let (entering, leaving) = (term(entering), term(leaving));
            sum += entering.0 - leaving.0;
            known += entering.1 - leaving.1;
        }
        value - base - sum / known
    }));
    rest.extend(values[rest.len()..].iter().zip(1..).map(carried(last.0 / last.1)));
    rest
}

/// Heights gathered by their place in a cycle.
struct Bins {
    sums: Vec<f64>,
    counts: Vec<f64>,
    squares: f64,
}

impl Bins {
    fn new(bins: usize, places: impl Iterator<Item = usize>, heights: &[f64]) -> Self {
        let (mut sums, mut counts, mut squares) = (vec![0.0; bins], vec![0.0; bins], 0.0);
        for (place, height) in places.zip(heights).filter(|pair| pair.1.is_finite()) {
            sums[place] += height;
            counts[place] += 1.0;
            squares += height * height;
        }
        Self { sums, counts, squares }
    }

    /// The same where the heights fill the bins in turn, which vectorises.
    fn in_turn(bins: usize, heights: &[f64]) -> Self {
        let [mut sums, mut counts, mut squares] = [(); 3].map(|()| vec![0.0; bins]);
        for cycle in heights.chunks(bins) {
            let bins = sums.iter_mut().zip(&mut counts).zip(&mut squares);
            for (((sum, count), square), &height) in bins.zip(cycle) {
                let is_known = height.abs() < f64::INFINITY;
                let height = if is_known { height } else { 0.0 };
                *sum += height;
                *count += if is_known { 1.0 } else { 0.0 };
                *square += height * height;
            }
        }
        Self { sums, counts, squares: squares.iter().sum() }
    }

    /// The means, over as many neighbours as generalised cross-validation chooses. Noise would
    /// otherwise add to the swing of a cycle with many bins.
    fn smoothed(&self) -> Vec<f64> {
        let bins = self.sums.len();
        let wider = std::iter::successors(Some(1), |reach| Some(2 * reach));
        let reaches = std::iter::once(0).chain(wider.take_while(|reach| 12 * reach <= bins));
        let scored = reaches.map(|reach| self.averaged(reach));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1
    }

    /// The score and the means with `reach` neighbours on each side.
    fn averaged(&self, reach: usize) -> (f64, Vec<f64>) {
        let bins = self.sums.len();
        let around = |of: &[f64]| of[..reach].iter().chain(&of[bins - reach - 1..]).sum::<f64>();
        let (mut sum, mut count) = (around(&self.sums), around(&self.counts));
        let (mut misfit, mut parameters) = (self.squares, 0.0);
        let round = |bin: usize| if bin < bins { bin } else { bin - bins };
        let mean = |bin: usize| {
            let (entering, leaving) = (round(bin + reach), round(bin + bins - reach - 1));
            sum += self.sums[entering] - self.sums[leaving];
            count += self.counts[entering] - self.counts[leaving];
            let mean = if count > 0.0 { sum / count } else { f64::NAN };
            if self.counts[bin] > 0.0 {
                misfit += mean * (mean * self.counts[bin] - 2.0 * self.sums[bin]);
                parameters += self.counts[bin] / count;
            }
            mean
        };
        let means = (0..bins).map(mean).collect();
        (misfit / (self.counts.iter().sum::<f64>() - parameters).max(1.0).powi(2), means)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_all_trend_up_to_both_ends() {
        let line: Vec<f64> = (0..20).map(|i| f64::from(100 + 3 * i)).collect();
        for width in [1, 3, 7, 19] {
            assert_eq!(without_trend(&line, width), [0.0; 20], "{width}");
        }
    }

    #[test]
    fn gaps_are_left_out_of_the_trend_and_the_bins() {
        let rest = without_trend(&[1.0, 4.0, 1.0, f64::NAN, 5.0, 1.0, 0.0], 3);
        let fold = Bins::in_turn(3, &rest);
        assert_eq!(fold.sums, [-3.0, 4.0, -2.5]);
        assert_eq!((fold.counts, fold.squares), (vec![2.0; 3], 16.25));
    }
}
