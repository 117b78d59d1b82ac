//! Beats locked to a clock: the events crowd into one arc of the cycle.

use super::keeps_going;
use crate::detect::candidates::estimate::Estimate;
use crate::detect::candidates::scope::SpanScope;
use crate::stats::bin_of;
use crate::stats::nufft::periodogram;
use crate::stats::peaks::{OVERSAMPLING, Peaks, flatten, level};
use crate::stats::tails::{binomial_surprisal, interval_factor};

/// Phase bins in which arcs are sought. The narrowest arc is four of them.
const BINS: usize = 1024;

/// Arcs are 1/2, 1/4, … of the cycle wide, down to 1/2^this.
const HALVINGS: usize = 8;

/// The most harmonics that are summed, and the most cycles per span for each event in the spectrum.
const HARMONICS: usize = 16;

/// The most cycles per span in the spectrum, which is held whole.
pub(crate) const MOST_CYCLES: f64 = 4e6;

/// The arc of a cycle in which the beats fall. Phases and widths are in cycles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arc {
    pub frequency: f64,
    pub centre: f64,
    pub width: f64,
    /// The log-likelihood ratio, were all events independent, less the log of the arcs like it.
    score: f64,
}

impl Arc {
    pub fn new(frequency: f64, centre: f64, width: f64) -> Self {
        Self { frequency, centre, width, score: 0.0 }
    }

    /// The same arc, twice as wide but no wider than `most`, to take in the tails of the jitter.
    pub fn widened(self, most: f64) -> Self {
        Self { width: (2.0 * self.width).min(most), ..self }
    }

    /// The number of the nearest beat to `time`, and how late `time` is for it.
    pub fn place(&self, time: f64) -> (f64, f64) {
        let cycles = time * self.frequency - self.centre;
        let beat = (cycles + 1.5) as i64 as f64 - 1.0;
        (beat, cycles - beat)
    }

    /// The numbers of the beats that came, in order.
    pub fn beats(&self, times: &[f64]) -> Vec<f64> {
        let places = times.iter().map(|&time| self.place(time));
        let mut beats: Vec<f64> =
            places.filter(|p| p.1.abs() <= self.width / 2.0).map(|p| p.0).collect();
        beats.dedup();
        beats
    }
}

/// A search among ascending times from 0 to 1. Frequencies are in cycles per span.
pub(crate) struct ArcSearch<'a> {
    pub times: &'a [f64],
    pub scope: SpanScope,
    /// Frequencies to test instead of the scope.
    pub given: &'a [f64],
}

impl ArcSearch<'_> {
    /// The most significant period. A `hint` is tried along with the peaks of the spectrum.
    pub fn best(&self, hint: Option<f64>) -> Option<(Estimate, Arc)> {
        /// A smaller gain in score is a tie, and keeps the period.
        const MARGIN: f64 = 0.3;
        let powers = self.powers();
        let tested = |arc: Arc| (self.surprisal(arc, &powers), arc);

        let sought = if self.given.is_empty() { self.proposals(&powers, hint) } else { Vec::new() };
        let given = self.given.iter().map(|&frequency| self.arc_at(frequency));
        let arcs = sought.into_iter().map(|frequency| self.refined(frequency)).chain(given);
        let (mut surprisal, mut arc) = arcs.map(tested).max_by(|a, b| a.0.total_cmp(&b.0))?;
        // A sharp beat has many harmonics as strong as its fundamental.
        while surprisal > 0.0 {
            let ratios = [2.0, 3.0, 5.0, 7.0].into_iter().flat_map(|ratio| [ratio, 1.0 / ratio]);
            let kin = ratios.map(|ratio| arc.frequency * ratio);
            let kin = kin.filter(|&frequency| frequency >= 2.0 && frequency <= self.scope.nyquist);
            let kin = kin.map(|frequency| tested(self.refined(frequency)));
            match kin.max_by(|a, b| a.1.score.total_cmp(&b.1.score)) {
                Some(kin) if kin.1.score > arc.score + MARGIN => {
                    (surprisal, arc) = (surprisal.max(kin.0), kin.1)
                }
                _ => break,
            }
        }
        Some((self.estimate(arc, surprisal), arc))
    }

    /// The periodogram, from frequency 0.
    fn powers(&self) -> Vec<f32> {
        let wanted = (HARMONICS * self.times.len()) as f64;
        let top = wanted.min(HARMONICS as f64 * self.scope.high).max(self.scope.high);
        let count = (top.min(self.scope.nyquist).min(MOST_CYCLES) as usize + 2) * OVERSAMPLING;
        let (points, mut powers) = (self.times.iter().map(|&time| (time, 1.0)), Vec::new());
        periodogram(points, 1.0 / OVERSAMPLING as f64, (0, count), |_, block| {
            powers.extend(&*block)
        });
        powers
    }

    /// The highest peaks of the flattened periodogram, summed over 1, 2, 4, … harmonics.
    fn proposals(&self, powers: &[f32], hint: Option<f64>) -> Vec<f64> {
        /// A peak under this share of the highest is not worth refining.
        const LEAST_HEIGHT: f32 = 0.5;
        /// Peaks times events, which is what refining them costs.
        const BUDGET: usize = 3000;
        let mut flat = powers.to_vec();
        flatten(&mut flat, 0, self.times.len() as f32);
        let mut frequencies = Vec::from_iter(hint);
        for harmonics in (0..=HARMONICS.ilog2()).map(|doublings| 1usize << doublings) {
            // Sums are indexed by their highest harmonic, which needs the finest grid.
            let per_cycle = (harmonics * OVERSAMPLING) as f64;
            let first = ((self.scope.low * per_cycle) as usize).saturating_sub(2);
            let end = ((self.scope.high * per_cycle) as usize + 3).min(flat.len());
            let mut sums = vec![0.0; end.saturating_sub(first)];
            let shift = harmonics.ilog2();
            for harmonic in 1..=harmonics {
                for (sum, top) in sums.iter_mut().zip(first..) {
                    *sum += flat[(top * harmonic + harmonics / 2) >> shift];
                }
            }
            let mut peaks = Peaks::new((BUDGET / self.times.len()).clamp(2, 4));
            peaks.feed(&sums);
            frequencies.extend(
                peaks.positions(LEAST_HEIGHT).iter().map(|at| (first as f64 + at) / per_cycle),
            );
        }
        frequencies
    }

    /// The chance that an event with no period falls in an arc, on a lattice and over part cycles too.
    fn chance(&self, frequency: f64, width: f64) -> f64 {
        (width + frequency / (2.0 * self.scope.nyquist)) * frequency.ceil() / frequency
    }

    /// The arc into which the events crowd most at `frequency`.
    pub fn arc_at(&self, frequency: f64) -> Arc {
        let mut counts = [0u32; BINS];
        self.times.iter().for_each(|time| counts[bin_of(time * frequency, BINS)] += 1);
        let mut below = [0u32; BINS + BINS / 2 + 1];
        for bin in 0..below.len() - 1 {
            below[bin + 1] = below[bin] + counts[bin % BINS];
        }
        let best_of = |halvings: usize| {
            let bins = BINS >> halvings;
            let starts = (0..BINS).step_by((bins / 8).max(1));
            let (count, start) = starts
                .map(|start| (below[start + bins] - below[start], start))
                .max()
                .unwrap_or_default();
            let width = bins as f64 / BINS as f64;
            let chance = self.chance(frequency, width);
            let score = binomial_surprisal(count.into(), self.times.len() as f64, chance);
            let centre = ((start as f64 - 0.5) / BINS as f64 + width / 2.0).fract();
            Arc { frequency, centre, width, score: score + (width * width / frequency).ln() }
        };
        (2..=HALVINGS)
            .map(best_of)
            .fold(best_of(1), |best, arc| if arc.score > best.score { arc } else { best })
    }

    /// Fits a line through the beats and narrows the arc, for as long as that helps.
    fn refined(&self, frequency: f64) -> Arc {
        /// Bounds the cost where the line does not settle.
        const ROUNDS: usize = 4;
        let mut arc = self.arc_at(frequency);
        for _ in 0..ROUNDS {
            let frequency = arc.frequency - self.lateness(arc).0;
            let next = self.arc_at(frequency.max(1.0));
            if next.score <= arc.score {
                break;
            }
            arc = next;
        }
        arc
    }

    /// The slope of the beats' lateness against time, half the width of its interval, and the
    /// correlation of one beat's lateness with the next one's.
    fn lateness(&self, arc: Arc) -> (f64, f64, f64) {
        /// Keeps the correlation of exact beats at 0.
        const ROUNDING: f64 = 1e-14;
        // A beat's retries are one observation. The reach takes in the tails of the jitter.
        let reach = arc.width.min(0.5);
        let places = self.times.iter().map(|&time| arc.place(time)).filter(|p| p.1.abs() <= reach);
        let places: Vec<(f64, f64)> = places.collect();
        let beats = places.chunk_by(|a, b| a.0 == b.0).map(|events| {
            let late = events.iter().map(|p| p.1).sum::<f64>() / events.len() as f64;
            (events[0].0 / arc.frequency, late)
        });
        let beats: Vec<(f64, f64)> = beats.collect();
        let n = beats.len() as f64;
        if n < 3.0 {
            return (0.0, 0.5, 0.0);
        }
        let (time, late) =
            beats.iter().fold((0.0, 0.0), |sum, beat| (sum.0 + beat.0 / n, sum.1 + beat.1 / n));
        let spread: f64 = beats.iter().map(|beat| (beat.0 - time).powi(2)).sum();
        let slope =
            beats.iter().map(|beat| (beat.0 - time) * (beat.1 - late)).sum::<f64>() / spread;
        let error = |beat: &(f64, f64)| beat.1 - late - slope * (beat.0 - time);
        let squares = beats.iter().map(|beat| error(beat).powi(2)).sum::<f64>() + n * ROUNDING;
        let lagged: f64 = beats.windows(2).map(|pair| error(&pair[0]) * error(&pair[1])).sum();
        (slope, interval_factor(n - 2.0) * (squares / (n - 2.0) / spread).sqrt(), lagged / squares)
    }

    /// Tests an arc, with each burst counted once so that bursts cannot crowd it.
    fn surprisal(&self, arc: Arc, powers: &[f32]) -> f64 {
        /// The level around a line needs enough powers for a median, and few enough to be local.
        const REACH: (usize, usize) = (8 * OVERSAMPLING, 60 * OVERSAMPLING);
        /// The level is itself noisy, so only this share of it counts against the beat.
        const DISCOUNT: f64 = 0.8;
        /// A beat follows another that is at most this many cycles before it.
        const IN_RUN: f64 = 3.0;
        let beats = arc.beats(self.times);
        // An arc can be hit once a cycle, so the tries are the stretches of its width with an event.
        let stretch = arc.width / arc.frequency;
        let cells = self.times.chunk_by(|a, b| (a / stretch) as i64 == (b / stretch) as i64);
        let tries = cells.count().max(beats.len()) as f64;
        let crowding =
            binomial_surprisal(beats.len() as f64, tries, self.chance(arc.frequency, arc.width));
        // Runs of evenly spaced retries raise the spectrum all round their own frequency.
        let at = (arc.frequency * OVERSAMPLING as f64) as usize;
        let reach = (at / 3).min(REACH.1);
        let around =
            powers.get(at - reach..at + reach).filter(|_| reach > REACH.0).unwrap_or_default();
        let level = f64::from(level(around));
        let dispersion = (DISCOUNT * level * tries / (self.times.len() as f64).powi(2)).max(1.0);
        let frequencies = if self.given.contains(&arc.frequency) {
            self.given.len() as f64
        } else {
            // Each octave has the same share of the false alarms.
            arc.frequency * (self.scope.high / self.scope.low).ln().max(1.0) / arc.width
        };
        let surprisal = crowding / dispersion - (frequencies * HALVINGS as f64 / arc.width).ln();
        let near = beats.windows(2).filter(|pair| pair[1] - pair[0] <= IN_RUN).count() as f64;
        let is_kept_up =
            keeps_going(beats.len() as f64 / arc.frequency, near / (beats.len() as f64 - 1.0));
        if is_kept_up && beats.len() >= 3 { surprisal } else { surprisal.min(0.0) }
    }

    fn estimate(&self, arc: Arc, surprisal: f64) -> Estimate {
        /// Background events drag the line towards its start; this bounds the allowance for that.
        const LEAST_PURITY: f64 = 0.2;
        /// Jitter on a clock leaves one beat's lateness less correlated with the next than this.
        const WANDERING: f64 = 0.35;
        let (slope, error, correlation) = self.lateness(arc);
        let reach = arc.width.min(0.25);
        let inside =
            self.times.iter().filter(|&&time| arc.place(time).1.abs() <= reach).count() as f64;
        let share = (inside / self.times.len() as f64 - 2.0 * reach) / (1.0 - 2.0 * reach);

        let purity = (share * self.times.len() as f64 / inside).clamp(LEAST_PURITY, 1.0);
        let is_given = self.given.contains(&arc.frequency);

        Estimate {
            frequency: if is_given { arc.frequency } else { arc.frequency - slope },
            error: error / purity,
            strength: share.clamp(0.0, 1.0),
            surprisal,
            wanders: correlation > WANDERING,
        }
    }
}
