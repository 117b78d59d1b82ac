//! Any series as evenly spaced numbers, which is how a ring reads it.

use crate::axis::{Axis, Samples};
use crate::series::{Merge, Values, fill_grid};

/// Events are counted in this many slots for each typical wait.
const SLOTS_PER_WAIT: f64 = 12.0;

/// Slots are widened until there are no more than this for each sample, which bounds the memory.
const MOST_SLOTS_PER_SAMPLE: f64 = 32.0;

pub(crate) struct Spaced {
    /// The values, a counter's rates, the codes of text states or the counts of events. NaN is a gap.
    pub values: Vec<f64>,
    /// The time of the first slot and the length of each, on the series' clock.
    pub start: f64,
    pub step: f64,
    /// The slot of each sample.
    pub slots: Vec<usize>,
}

impl Spaced {
    /// `None` if the samples span no time.
    pub(crate) fn new(samples: &Samples, kind: Values<'_>, axis: &Axis) -> Option<Self> {
        let readings = samples.line.calendar.readings(axis.clock, &samples.at);
        let (first, count) = (*readings.first()?, readings.len() as f64);
        let span = readings[readings.len() - 1] - first;
        let step = match (kind, axis.step) {
            (Values::Events, _) => samples.typical_gap() / SLOTS_PER_WAIT,
            (_, Some(step)) => step,
            (Values::States(_), None) => span / (count - 1.0),
            (Values::Numbers(_), None) => samples.typical_gap(),
        };
        let step =
            Some(step.max(span / (MOST_SLOTS_PER_SAMPLE * count))).filter(|s| s.is_normal())?;
        let mut last = 0;
        let slot = |(sample, reading): (usize, &f64)| match (kind, axis.step) {
            // States at uneven times are a sequence of steps.
            (Values::States(_), None) => sample,
            // A wall clock may be set back, and the slots must keep their order.
            _ => {
                last = last.max(((reading - first) / step).round() as usize);
                last
            }
        };
        let slots: Vec<usize> = readings.iter().enumerate().map(slot).collect();
        let values = match kind {
            Values::Events => {
                let mut counts = vec![0.0; slots[slots.len() - 1] + 1];
                slots.iter().for_each(|&slot| counts[slot] += 1.0);
                counts
            }
            _ if axis.is_counter => fill_grid(&slots, &samples.rates(), Merge::Mean),
            _ => fill_grid(&slots, &samples.values, Merge::Mean),
        };
        Some(Self { values, start: first, step, slots })
    }

    /// The first sample in or after a slot.
    pub(crate) fn sample_at(&self, slot: usize) -> usize {
        self.slots.partition_point(|&own| own < slot)
    }
}
