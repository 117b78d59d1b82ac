//! From a fit with hindsight to the model for later rows.

use super::{History, Timing, on_a_ring};
use crate::model::Sighting;
use crate::model::beat::Beat;
use crate::model::cycle::Cycle;
use crate::model::decompose::{Decomposition, places_of};
use crate::model::learning::Pace;
use crate::model::level::{Belief, Drift};
use crate::model::noise::Noise;
use crate::model::outlook::Outlook;
use crate::model::part::Part;
use crate::model::places::Places;
use crate::model::ranks::sample;
use crate::model::tracker::{Pulse, Rivalry, State, Tracker, Valued};
use crate::series::{Clock, DAY, PeriodUnit};
use crate::stats::quantile;
use crate::stats::vector::range;

/// Later rows may drift where the history did not, so a saved trend is at least this lively.
const LEAST_DRIFT: Drift = Drift { level: 1e-3, slope: 1e-8 };

/// A row may be a stray if it is further ahead than this share of the history's span, and this many steps.
const HORIZON: (f64, f64) = (0.5, 200.0);

impl History<'_> {
    /// The model for later rows. Its noise is that of its own forecasts over the history, since
    /// residuals that had hindsight are too small. `on_row` is shown those forecasts.
    pub(super) fn tracker(
        &self,
        fit: Decomposition,
        timing: Timing,
        on_row: &mut dyn FnMut(&Sighting),
    ) -> Tracker {
        let mut start = self.at_the_start(&fit, timing);
        // The shapes have seen these rows, and will not have seen the next.
        let unseen = fit.shape_variance.min(0.6);
        let widening = ((1.0 + unseen) / (1.0 - unseen)).sqrt();
        let Decomposition { mut parts, .. } = { fit };
        let changes = parts.iter().any(|part| !part.change.is_empty());
        let mut rehearse = |start: &Tracker, on_row: &mut dyn FnMut(&Sighting)| {
            let (mut tracker, rows) = (start.clone(), self.samples.at.len());
            let (mut state, mut valued) = (tracker.state.clone(), Valued::default());
            let (mut deviations, mut levels) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
            let phases =
                self.samples.at.iter().zip(self.samples.values.iter()).map(|(&at, &value)| {
                    valued.before(&state, value);
                    let seen = tracker.step(
                        &mut state,
                        self.calendar(),
                        at,
                        value,
                        self.ignored.holds(at),
                    );
                    // A shape that held still has nothing to learn from rows that it was fitted to.
                    tracker.learn_shapes(&seen, changes);
                    seen.sighting.iter().for_each(&mut *on_row);
                    levels.push(state.trend.level);
                    deviations.push((seen.deviation * widening) as f32);
                    seen.expectation.phase.unwrap_or(0.0)
                });
            match parts.first_mut() {
                Some(strongest) => strongest.places = Places::new(strongest.places.knots(), phases),
                None => phases.for_each(drop),
            }
            let Noise { measure, floor, .. } = tracker.noise;
            let noise = Noise::fit(measure, floor, &deviations, &places_of(&parts), &levels);
            Tracker { noise: noise.rounded(), state: valued.or(state), ..tracker }
        };
        start.noise = rehearse(&start, &mut |_| {}).noise;
        rehearse(&start, on_row)
    }

    /// The model as it would stand before the history's first row, with a rough noise.
    fn at_the_start(&self, fit: &Decomposition, timing: Timing) -> Tracker {
        let (calendar, at) = (self.calendar(), &self.samples.at);
        let shortest = fit.parts.iter().map(|part| part.samples).min();
        let (wanders, is_clocked) =
            (matches!(timing, Timing::Beat), matches!(timing, Timing::Clocks));
        let lap = if let Timing::Ring(lap) = timing { Some(lap) } else { None };
        let mut drift = Drift {
            level: fit.drift.level.max(LEAST_DRIFT.level),
            slope: fit.drift.slope.max(LEAST_DRIFT.slope),
        };
        let (mut first, mut outlook) = (fit.first, Outlook::new(&fit.levels, &self.gaps));
        if let Some(lap) = &lap {
            let stiff =
                drift.slower_than(on_a_ring::STIFF_LAPS * fit.parts[lap.cycle].samples as f64);
            // A slope would take up a lap's own ramp.
            drift = Drift { slope: 0.0, ..stiff };
            (first.slope, first.slope_variance, outlook.pace) = (0.0, 0.0, 0.0);
        }
        let belief = Belief {
            level_variance: 1.0,
            covariance: 0.0,
            slope_variance: first.slope_variance.min(1.0),
            ..first
        };
        // A cycle whose phase is fitted to each row would learn its own errors.
        let followed = lap.as_ref().map(|lap| lap.cycle).or(wanders.then_some(0));
        let cycle = |(rank, part): (usize, &Part)| match followed == Some(rank) {
            true => part.cycle.clone(),
            false => self.learner(part, fit.noise.quietest()),
        };
        let cycles: Vec<Cycle> = fit.parts.iter().enumerate().map(cycle).collect();
        let grains = cycles.iter().filter_map(|cycle| Some(cycle.learning.as_ref()?.grain));
        let floor = grains.fold(fit.noise.floor, |floor, grain| floor.max(grain / 2.0));
        let is_open =
            !calendar.offsets.is_empty() && !calendar.changes() && self.sampling.step < DAY / 4.0;
        let may_shift = |cycle: &Cycle| cycle.clock == Clock::Elapsed && cycle.keeps_times_of_day();
        let state = State {
            beat: wanders.then(|| Beat::new(fit.parts[0].samples as f64)),
            rivalry: (is_open && is_clocked && cycles.iter().any(may_shift))
                .then(|| Rivalry::new(calendar.offset(at[0]))),
            lap,
            extent: Some(self.extent),
            ..State::new(at[0], belief)
        };
        Tracker {
            anchor: self.samples.line.anchor,
            sampling: self.sampling,
            is_counter: self.is_counter,
            transform: fit.transform,
            cycles,
            states: self.states(),
            drift,
            outlook: Some(outlook),
            patience: shortest.map_or(8, |samples| (samples / 2).clamp(6, 24)),
            horizon: (HORIZON.0 * (at[at.len() - 1] - at[0])).max(HORIZON.1 * self.sampling.step),
            strays: 0,
            noise: Noise { scale: 2.0 * fit.noise.scale, floor, ..fit.noise.clone() },
            never_rests: self.never_rests,
            pulse: pulse(&fit.seasonal),
            rows: if self.analysis.unit == PeriodUnit::Rows { at.len() as u64 } else { 0 },
            state,
        }
    }

    /// A part's cycle with the shape that it first had, ready to learn.
    fn learner(&self, part: &Part, quietest: f64) -> Cycle {
        let mut cycle = part.cycle.clone();
        for (knot, &change) in part.places.nearest().zip(&part.change).take(part.samples) {
            cycle.shape[knot] = part.cycle.shape[knot] + f64::from(change);
        }
        let pace = if part.change.is_empty() { Pace::SLOW } else { Pace::BRISK };
        let is_dated = self.analysis.unit == PeriodUnit::Seconds;
        cycle.start_learning(pace, part.samples as f64, is_dated, quietest);
        cycle
    }
}

/// The pulse in the cycles' sum, if it lies near one value most of the time and leaps up from it.
fn pulse(seasonal: &[f64]) -> Option<Pulse> {
    /// A pulse is this many times as high as the middle half of the values is wide.
    const STANDS_OUT: f64 = 4.0;
    let (mut sums, (_, top)) = (sample(seasonal.iter().copied()), range(seasonal));
    let [low, rest, high] = [0.25, 0.5, 0.75].map(|share| quantile(&mut sums, share));
    (top - rest > STANDS_OUT * (high - low)).then_some(Pulse { rest, height: top - rest })
}
