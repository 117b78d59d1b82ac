//! Splitting a series into trend, cycles and residuals, with hindsight.
//!
//! Medians give a start that no spike can move. Trend and shapes are then refitted in turn, and
//! each observation is weighted by how well the rest of the fit bears it out.

use super::course::{Course, Smoothed, Weight};
use super::edges;
use super::level::{Belief, Drift};
use super::noise::{Measure, Noise, loss, robust_scale, trust};
use super::part::Part;
use super::places::Places;
use super::ranks::sample;
use super::shape::{self, Residuals};
use super::shifts::Outline;
use super::transform::Transform;
use crate::stats::median;

/// How often trend and shapes are refitted at most, and in which of those rounds the trend's drift
/// and shifts are chosen.
const ROUNDS: usize = 5;
const TUNING_ROUNDS: [usize; 2] = [0, 2];

/// A fit has converged once a round moves its cost by less than this for each observation.
const CONVERGED: f64 = 0.002;

/// The longest burst that is not a new level, in observations, is a cycle but within these.
const SHORTEST_REACH: usize = 8;
const LONGEST_REACH: usize = 48;

/// The observations, on the scale that is being tried.
pub(super) struct Problem<'a> {
    /// The steps from the observation before.
    pub gaps: &'a [f32],
    /// NaN where there is nothing to learn from.
    pub values: Vec<f64>,
    pub transform: Transform,
    pub measure: Measure,
    /// The least size of the noise on that scale.
    pub floor: f64,
}

/// A fit with hindsight.
pub(super) struct Decomposition {
    pub transform: Transform,
    pub parts: Vec<Part>,
    pub levels: Vec<f64>,
    /// The trend at the first observation.
    pub first: Belief,
    pub drift: Drift,
    pub seasonal: Vec<f64>,
    pub noise: Noise,
    /// The usual size of each observation's deviation from this fit.
    pub spreads: Vec<f32>,
    /// The mean variance of the cycles' shapes, relative to the noise's.
    pub shape_variance: f64,
    /// The negative log-likelihood of the user's values.
    pub cost: f64,
}

/// What each round hands to the next.
struct Progress {
    /// The values less the cycles, and from each round's smoothing on less the trend too.
    rest: Vec<f64>,
    weights: Vec<Weight>,
    /// The observations in beats that did not come.
    skipped: Vec<bool>,
}

impl Problem<'_> {
    pub(super) fn solve(&self, parts: Vec<Part>) -> Decomposition {
        self.solve_under(parts, f64::INFINITY).expect("no cost is above that bar")
    }

    /// The same, unless it is so far above the cost `bar` that the rounds left would not close the gap.
    pub(super) fn solve_under(&self, mut parts: Vec<Part>, bar: f64) -> Option<Decomposition> {
        let mut rest = self.values.clone();
        parts.iter_mut().for_each(|part| part.cycle.loose.clear());
        let mut order: Vec<usize> = (0..parts.len()).collect();
        order.sort_by(|&a, &b| parts[a].cycle.length.total_cmp(&parts[b].cycle.length));
        order.iter().for_each(|&part| parts[part].take_from(&mut rest));
        let shortest = order.first().map(|&part| &parts[part]);
        let reach = shortest.map_or(12, |part| part.samples).clamp(SHORTEST_REACH, LONGEST_REACH);
        let skipped =
            shortest.map_or_else(|| vec![false; rest.len()], |part| part.missed_beats(&rest));

        // An odd day is an anomaly and not a trend, unless the series never comes back from one.
        let slowest = (!parts.is_empty() && comes_back(&rest, reach)).then_some(3.0 * reach as f64);

        let mut progress = Progress { rest, weights: Vec::new(), skipped };
        let (mut shifts, mut drift, mut shape_variance) = (Vec::new(), Drift::default(), 0.0);
        let known = self.values.iter().filter(|value| value.is_finite()).count() as f64;
        let (mut round, mut cost, mut has_converged) = (0, f64::INFINITY, false);
        loop {
            let is_tuning = TUNING_ROUNDS.contains(&round);
            if is_tuning {
                let found = self.outline(&mut progress, reach, &parts);
                has_converged &= found == shifts;
                shifts = found;
            }
            let Progress { rest, weights, .. } = &mut progress;
            let course = Course { gaps: self.gaps, values: rest, weights, shifts: &shifts };
            if is_tuning {
                let found = course.best_drift(self.floor);
                has_converged &= found == drift;
                drift = found;
            }
            let mut trend = course.smooth(slowest.map_or(drift, |steps| drift.slower_than(steps)));
            rest.iter_mut().zip(&trend.levels).for_each(|(x, level)| *x -= level);
            shape_variance =
                self.refit_shapes(&mut parts, &order, &mut progress, &mut trend, shape_variance);
            round += 1;
            if has_converged || round == ROUNDS {
                return Some(self.finish(parts, progress, trend, drift, shape_variance));
            }
            let before = std::mem::replace(&mut cost, self.reweigh(&parts, &mut progress, trend));
            let moved = (before - cost).abs();
            if cost - (ROUNDS - round) as f64 * moved > bar {
                return None;
            }
            has_converged = moved < CONVERGED * known;
        }
    }

    /// The level shifts in what the cycles leave. If there are no weights yet, gives the first.
    fn outline(&self, progress: &mut Progress, reach: usize, parts: &[Part]) -> Vec<usize> {
        let Progress { rest, weights, skipped } = progress;
        let rows = || (0..rest.len()).filter(|&i| rest[i].is_finite() && !skipped[i]);
        let one_count = if self.measure == Measure::Deviance { self.one_count() } else { 0.0 };
        let floor = self.floor.max(one_count);
        let outline = match rows().count() == rest.len() {
            true => Outline::of(rest, reach, floor),
            false => Outline::of(&rows().map(|i| rest[i]).collect::<Vec<_>>(), reach, floor),
        };
        if weights.is_empty() {
            let (mut deviations, mut levels) = (vec![f32::NAN; rest.len()], vec![0.0; rest.len()]);
            for (i, &level) in rows().zip(&outline.levels) {
                (deviations[i], levels[i]) = (self.deviation(i, rest[i] - level) as f32, level);
            }
            let spreads =
                self.noise(&deviations, parts, &levels).spreads(&places_of(parts), &levels);
            drop(levels);
            *weights = vec![Weight { trust: 0.0, precision: 1.0 }; rest.len()];
            for (known, i) in rows().enumerate() {
                let spread = (f64::from(spreads[i]).powi(2) + outline.doubt(known).powi(2)).sqrt();
                weights[i].trust = trust(f64::from(deviations[i]) / (1.1 * spread)) as f32;
            }
        }
        let mut shifts = outline.shifts.iter().peekable();
        let found = rows().enumerate().filter(|(known, _)| shifts.next_if_eq(&known).is_some());
        found.map(|(_, i)| i).take(outline.shifts.len()).collect()
    }

    /// The size of one count on the model's scale, at the usual level.
    fn one_count(&self) -> f64 {
        let usual = median(&mut sample(self.values.iter().copied()));
        self.transform.apply(self.transform.undo(usual) + 1.0) - usual
    }

    /// The deviation of an observation that lies `residual` above the fit.
    #[inline(always)]
    fn deviation(&self, i: usize, residual: f64) -> f64 {
        match self.measure {
            Measure::Difference => residual,
            _ => self.measure.deviation(self.values[i], self.values[i] - residual, self.transform),
        }
    }

    fn noise(&self, deviations: &[f32], parts: &[Part], levels: &[f64]) -> Noise {
        let floor = match self.measure {
            // Straight lines between knots only come so close to a shape with no noise.
            Measure::Difference => {
                let share = |part: &Part| if part.cycle.is_stepped { 1e-3 } else { 5e-3 };
                parts.iter().map(|part| share(part) * part.height()).fold(self.floor, f64::max)
            }
            Measure::Deviance => 1.0,
        };
        Noise::fit(self.measure, floor, deviations, &places_of(parts), levels)
    }

    /// Refits each shape to the residuals, and adds its variance to the trend's. Returns the mean
    /// variance of the shapes, which was `before`.
    fn refit_shapes(
        &self,
        parts: &mut [Part],
        order: &[usize],
        Progress { rest: residuals, weights, .. }: &mut Progress,
        trend: &mut Smoothed,
        before: f64,
    ) -> f64 {
        if parts.is_empty() {
            return 0.0;
        }
        let (mut squares, mut count) = (0.0, 0);
        for (residual, weight) in residuals.iter().zip(weights.iter().map(|weight| weight.get())) {
            squares += if weight > 0.0 { residual * residual * weight } else { 0.0 };
            count += usize::from(weight > 0.0);
        }
        let free = count.max(1) as f64 * (1.0 - before).max(0.5);
        let noise = (squares / free).sqrt().max(self.floor);
        let (mut means, mut doubts) = (0.0, 0.0);
        for &part in order {
            let Part { cycle, places, .. } = &mut parts[part];
            let mut moves = cycle.shape.clone();
            let left = Residuals { values: residuals, weights, noise };
            let variances = shape::improve(&mut cycle.shape, places, &left);
            moves.iter_mut().zip(&cycle.shape).for_each(|(old, new)| *old = new - *old);
            places.zip_values(&moves, residuals.iter_mut(), |residual, by| *residual -= by);
            places.zip_values(&variances, &mut trend.variances, |sum, variance| {
                *sum += variance as f32;
                doubts += variance;
            });
            // The shape's mean belongs to the trend.
            let mean = cycle.shape.iter().sum::<f64>() / cycle.shape.len() as f64;
            cycle.shape.iter_mut().for_each(|value| *value -= mean);
            means += mean;
        }
        trend.levels.iter_mut().for_each(|level| *level += means);
        trend.first.level += means;
        doubts / residuals.len() as f64
    }

    /// Finds the edges that come early and late.
    fn loosen_edges(&self, parts: &mut [Part], residuals: &[f64]) {
        let noise = robust_scale(residuals.iter().copied()).max(self.floor);
        for part in parts.iter_mut().filter(|part| edges::may_have(&part.cycle.shape, noise)) {
            let mut own = residuals.to_vec();
            part.places.zip_values(&part.cycle.shape, &mut own, |x, value| *x += value);
            part.cycle.loose = edges::loose(&part.places, &own, noise);
        }
    }

    /// How far the cycles give way to each observation because it lies on an edge. Empty if none can.
    fn gives(&self, parts: &[Part], residuals: &[f64]) -> Vec<f32> {
        if self.measure != Measure::Difference || !parts.iter().any(|part| part.cycle.may_give()) {
            return Vec::new();
        }
        let (noise, mut gives) =
            (robust_scale(residuals.iter().copied()), vec![0.0; residuals.len()]);
        for Part { cycle, places, .. } in parts.iter().filter(|part| part.cycle.may_give()) {
            for (i, (given, residual)) in gives.iter_mut().zip(residuals).enumerate() {
                *given += cycle.give(places.phase(i), residual - f64::from(*given), noise) as f32;
            }
        }
        gives
    }

    /// The noise, and each observation's deviation as if the fit were known exactly. The trend's
    /// variances become the factors that the deviations were divided by.
    fn measured(
        &self,
        parts: &[Part],
        progress: &Progress,
        gives: &[f32],
        trend: &mut Smoothed,
    ) -> (Noise, Vec<f32>) {
        // The fit is drawn towards an observation that it believes, and is unsure at one that it
        // does not, so the first's residual is smaller than the noise and the second's larger.
        for (doubt, Weight { trust, precision }) in
            trend.variances.iter_mut().zip(&progress.weights)
        {
            *doubt = (1.0 + (1.0 - 2.0 * trust) * *doubt * precision).max(0.2).sqrt();
        }
        let deviation = |(i, &residual): (usize, &f64)| self.deviation(i, residual) as f32;
        let mut deviations: Vec<f32> = progress.rest.iter().enumerate().map(deviation).collect();
        deviations.iter_mut().zip(gives).for_each(|(deviation, given)| *deviation -= given);
        deviations.iter_mut().zip(&trend.variances).for_each(|(deviation, by)| *deviation /= by);
        (self.noise(&deviations, parts, &trend.levels), deviations)
    }

    /// Scores every observation against the fit, and from that sets its weight in the next round.
    /// Returns the fit's cost.
    fn reweigh(&self, parts: &[Part], progress: &mut Progress, mut trend: Smoothed) -> f64 {
        let gives = self.gives(parts, &progress.rest);
        let (noise, deviations) = self.measured(parts, progress, &gives, &mut trend);
        let (spreads, scale) =
            (noise.spreads(&places_of(parts), &trend.levels), noise.scale as f32);
        let Progress { rest, weights, skipped } = progress;
        let cost = self.cost(&deviations, &spreads, &trend.variances, |i| self.values[i] - rest[i]);
        for ((weight, &skip), (deviation, spread)) in
            weights.iter_mut().zip(&*skipped).zip(deviations.iter().zip(spreads))
        {
            let inverse = 1.0 / spread;
            let trust = trust(f64::from(deviation * inverse)) as f32;
            *weight = Weight {
                trust: if skip { 0.0 } else { trust },
                precision: (scale * inverse).powi(2),
            };
        }
        rest.iter_mut().zip(&trend.levels).for_each(|(x, level)| *x += level);
        cost
    }

    /// The negative log-likelihood of the user's values, each as if the fit had been made without it.
    fn cost(
        &self,
        deviations: &[f32],
        spreads: &[f32],
        stretches: &[f32],
        expected: impl Fn(usize) -> f64,
    ) -> f64 {
        let (mut cost, mut product, mut count, mut total) = (0.0, 1.0, 0.0, 0.0);
        for (i, (deviation, spread)) in deviations.iter().zip(spreads).enumerate() {
            let score = f64::from(deviation / spread);
            if score.is_finite() {
                (cost, count, total) = (cost + loss(score), count + 1.0, total + expected(i));
                product *= f64::from(spread / stretches[i].min(1.0));
                // One logarithm for many factors.
                if !(1e-200..1e200).contains(&product) {
                    cost += std::mem::replace(&mut product, 1.0f64).ln();
                }
            }
        }
        cost + product.ln() + count * self.transform.log_stretch(total / f64::max(count, 1.0))
    }

    /// The fit after the last round.
    fn finish(
        &self,
        mut parts: Vec<Part>,
        progress: Progress,
        mut trend: Smoothed,
        drift: Drift,
        shape_variance: f64,
    ) -> Decomposition {
        // Only now, since a row that an edge gives way to would be trusted to move the shape.
        if !parts.is_empty() {
            self.loosen_edges(&mut parts, &progress.rest);
        }
        let gives = self.gives(&parts, &progress.rest);
        let (noise, deviations) = self.measured(&parts, &progress, &gives, &mut trend);
        let Smoothed { levels, variances: stretches, first } = trend;
        let mut seasonal = progress.rest;
        seasonal.fill(0.0);
        seasonal.iter_mut().zip(gives).for_each(|(sum, given)| *sum = given.into());
        parts.iter().for_each(|part| part.add_to(&mut seasonal, 1.0));

        let mut spreads = noise.spreads(&places_of(&parts), &levels);
        let cost = self.cost(&deviations, &spreads, &stretches, |i| levels[i] + seasonal[i]);
        spreads.iter_mut().zip(stretches).for_each(|(spread, stretch)| *spread *= stretch);
        let transform = self.transform;
        Decomposition {
            transform,
            parts,
            levels,
            first,
            drift,
            seasonal,
            noise,
            spreads,
            shape_variance,
            cost,
        }
    }
}

/// Whether values far apart differ little more than those `near` apart do. In a random walk they
/// would differ nearly three times as much.
fn comes_back(values: &[f64], near: usize) -> bool {
    let spread = |lag: usize| {
        let mut changes = sample(values.iter().zip(&values[lag..]).map(|(a, b)| b - a));
        let usual = median(&mut changes);
        changes.iter_mut().for_each(|change| *change = (*change - usual).abs());
        median(&mut changes)
    };
    values.len() >= 16 * near && spread(8 * near) < 1.5 * spread(near)
}

pub(super) fn places_of(parts: &[Part]) -> Vec<&Places> {
    parts.iter().map(|part| &part.places).collect()
}
