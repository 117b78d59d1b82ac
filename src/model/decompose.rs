//! Splitting a series into trend, cycles and residuals, with hindsight.
//!
//! Medians give a start that no spike can move. Trend and shapes are then refitted in turn, and
//! each observation is weighted by how well the rest of the fit bears it out.

use super::cycle::Cycle;
use super::edges;
use super::level::{Belief, Course, Drift};
use super::noise::{Measure, Noise, Phases, loss, robust_scale, trust};
use super::shape::{self, Residuals};
use super::shifts::Outline;
use super::transform::Transform;
use crate::stats::{detrended, median, quantile};

/// How often trend and shapes are refitted, and in which of those rounds the trend's drift is chosen.
const ROUNDS: usize = 5;
const TUNING_ROUNDS: [usize; 2] = [0, 2];

/// The longest burst that is not a new level, in observations, is a cycle but within these.
const SHORTEST_REACH: usize = 8;
const LONGEST_REACH: usize = 48;

/// A cycle and where the observations lie in it.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub cycle: Cycle,
    pub phases: Vec<f64>,
    /// How many observations one cycle holds, and how many a whole number of cycles that is wide
    /// enough to average over.
    pub samples: usize,
    pub window: usize,
    /// What the shape of the time adds to the usual one, at each observation. Empty if it holds still.
    pub change: Vec<f64>,
}

impl Part {
    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        (0..self.phases.len()).map(|i| self.value(i))
    }

    pub(super) fn value(&self, i: usize) -> f64 {
        self.cycle.value(self.phases[i]) + self.change.get(i).unwrap_or(&0.0)
    }

    /// Takes the median shape of what `rest` holds, and subtracts it.
    pub(super) fn take_from(&mut self, rest: &mut [f64]) {
        let mut level = without_trend(rest, self.window);
        level.iter_mut().zip(&self.change).for_each(|(x, change)| *x -= change);
        self.cycle.shape = shape::medians(&self.phases, &level, self.cycle.shape.len());
        rest.iter_mut().zip(self.values()).for_each(|(x, seasonal)| *x -= seasonal);
    }
}

/// The values less their moving mean, which wild ones are kept from moving far.
pub(super) fn without_trend(values: &[f64], window: usize) -> Vec<f64> {
    let mut known: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
    let [low, high] = [0.02, 0.98].map(|share| quantile(&mut known, share));
    let held =
        |x: &f64| if x.is_nan() { *x } else { x.max(2.0 * low - high).min(2.0 * high - low) };
    let held: Vec<f64> = values.iter().map(held).collect();
    let rest = detrended(&held, window);
    values.iter().zip(held).zip(rest).map(|((x, held), rest)| x - held + rest).collect()
}

/// The observations, on the scale that is being tried.
pub(super) struct Problem<'a> {
    /// The steps from the observation before.
    pub gaps: &'a [f64],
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
    pub trend: Vec<Belief>,
    pub drift: Drift,
    pub seasonal: Vec<f64>,
    pub noise: Noise,
    /// The usual size of each observation's deviation from this fit.
    pub spreads: Vec<f64>,
    /// The mean variance of the cycles' shapes, relative to the noise's.
    pub shape_variance: f64,
    /// The negative log-likelihood of the user's values.
    pub cost: f64,
}

impl Problem<'_> {
    pub(super) fn solve(&self, mut parts: Vec<Part>) -> Decomposition {
        let n = self.values.len();
        let mut rest = self.values.clone();
        parts.iter_mut().for_each(|part| part.cycle.loose.clear());
        let mut order: Vec<usize> = (0..parts.len()).collect();
        order.sort_by(|&a, &b| parts[a].cycle.length.total_cmp(&parts[b].cycle.length));
        order.iter().for_each(|&part| parts[part].take_from(&mut rest));
        let shortest = order.first().map(|&part| &parts[part]);
        let reach = shortest.map_or(12, |part| part.samples).clamp(SHORTEST_REACH, LONGEST_REACH);
        let skipped = shortest.map_or(vec![false; n], |part| missed_beats(part, &rest));
        let (mut shifts, mut trusts) = self.outline(&rest, &skipped, reach, &parts);

        // An odd day is an anomaly and not a trend, unless the series never comes back from one.
        let slowest = (!parts.is_empty() && comes_back(&rest, reach)).then_some(3.0 * reach as f64);

        let mut fit = Decomposition {
            transform: self.transform,
            parts,
            trend: Vec::new(),
            drift: Drift::default(),
            seasonal: Vec::new(),
            noise: Noise::fit(self.measure, self.floor, &[], &[], &[]),
            spreads: Vec::new(),
            shape_variance: 0.0,
            cost: 0.0,
        };
        let mut variances = vec![1.0; n];
        for round in 0..ROUNDS {
            let weights: Vec<f64> = trusts.iter().zip(&variances).map(|(t, v)| t / v).collect();
            if round == TUNING_ROUNDS[1] {
                shifts = self.outline(&rest, &skipped, reach, &fit.parts).0;
            }
            let course =
                Course { gaps: self.gaps, values: &rest, weights: &weights, shifts: &shifts };
            if TUNING_ROUNDS.contains(&round) {
                fit.drift = course.best_drift(self.floor);
            }
            fit.trend =
                course.smooth(slowest.map_or(fit.drift, |steps| fit.drift.slower_than(steps)));
            let doubts = self.refit_shapes(&mut fit, &order, &mut rest, &weights);
            // Only now, since a row that an edge gives way to would be trusted to move the shape.
            if round + 1 == ROUNDS {
                self.loosen_edges(&mut fit, &rest);
            }
            self.weigh(&mut fit, &doubts, &mut trusts, &mut variances);
            trusts.iter_mut().zip(&skipped).for_each(|(trust, &skip)| *trust *= f64::from(!skip));
        }
        fit
    }

    /// The level shifts in `rest`, and how far each observation can be trusted at first.
    fn outline(
        &self,
        rest: &[f64],
        skipped: &[bool],
        reach: usize,
        parts: &[Part],
    ) -> (Vec<usize>, Vec<f64>) {
        let rows: Vec<usize> =
            (0..rest.len()).filter(|&i| rest[i].is_finite() && !skipped[i]).collect();
        let one_count = if self.measure == Measure::Deviance { self.one_count() } else { 0.0 };
        let known: Vec<f64> = rows.iter().map(|&i| rest[i]).collect();
        let outline = Outline::of(&known, reach, self.floor.max(one_count));
        let (mut deviations, mut levels) = (vec![f64::NAN; rest.len()], vec![0.0; rest.len()]);
        for (&i, level) in rows.iter().zip(&outline.levels) {
            deviations[i] = self.deviation(i, self.values[i] - rest[i] + level);
            levels[i] = *level;
        }
        let noise = self.noise(&deviations, parts, &levels);
        let mut trusts = vec![0.0; rest.len()];
        for (&i, doubt) in rows.iter().zip(&outline.doubts) {
            let spread = noise.spread(levels[i], parts.iter().map(|part| part.phases[i]));
            trusts[i] = trust(deviations[i] / spread.hypot(*doubt) / 1.1);
        }
        (outline.shifts.iter().map(|&shift| rows[shift]).collect(), trusts)
    }

    /// The size of one count on the model's scale, at the usual level.
    fn one_count(&self) -> f64 {
        let usual =
            median(&mut self.values.iter().copied().filter(|x| x.is_finite()).collect::<Vec<_>>());
        self.transform.apply(self.transform.undo(usual) + 1.0) - usual
    }

    fn deviation(&self, i: usize, expected: f64) -> f64 {
        self.measure.deviation(self.values[i], expected, self.transform)
    }

    fn noise(&self, deviations: &[f64], parts: &[Part], levels: &[f64]) -> Noise {
        let height = |part: &Part| part.cycle.shape.iter().fold(0.0, |most, x| x.abs().max(most));
        let floor = match self.measure {
            // Straight lines between knots only come so close to a shape with no noise.
            Measure::Difference => {
                let share = |part: &Part| if part.cycle.is_stepped { 1e-3 } else { 5e-3 };
                parts.iter().map(|part| share(part) * height(part)).fold(self.floor, f64::max)
            }
            Measure::Deviance => 1.0,
        };
        Noise::fit(self.measure, floor, deviations, &phases_of(parts), levels)
    }

    /// Refits each shape to what the trend and the others leave, and updates `rest`. Returns the
    /// variance of the shapes at each observation.
    fn refit_shapes(
        &self,
        fit: &mut Decomposition,
        order: &[usize],
        rest: &mut [f64],
        weights: &[f64],
    ) -> Vec<f64> {
        let mut residuals: Vec<f64> =
            rest.iter().zip(&fit.trend).map(|(x, t)| x - t.level).collect();
        let believed = residuals.iter().zip(weights).filter(|pair| *pair.1 > 0.0);
        let (squares, count) =
            believed.fold((0.0, 0.0), |sum, (r, w)| (sum.0 + r * r * w, sum.1 + 1.0));
        let free = f64::max(count, 1.0) * (1.0 - fit.shape_variance).max(0.5);
        let noise = (squares / free).sqrt().max(self.floor);
        let mut doubts = vec![0.0; rest.len()];
        for &part in order {
            let Part { cycle, phases, .. } = &mut fit.parts[part];
            let old = cycle.shape.clone();
            let left = Residuals { values: &residuals, weights, noise };
            let variances = shape::improve(&mut cycle.shape, phases, &left);
            let mean = cycle.shape.iter().sum::<f64>() / cycle.shape.len() as f64;
            cycle.shape.iter_mut().for_each(|value| *value -= mean);
            for (i, &phase) in phases.iter().enumerate() {
                let change = cycle.value(phase) - shape::value_at(&old, phase);
                (rest[i], residuals[i]) = (rest[i] - change, residuals[i] - change - mean);
                fit.trend[i].level += mean;
                doubts[i] += shape::value_at(&variances, phase);
            }
        }
        fit.shape_variance = doubts.iter().sum::<f64>() / doubts.len() as f64;
        doubts
    }

    /// Finds the edges that come early and late. `rest` is what the cycles leave.
    fn loosen_edges(&self, fit: &mut Decomposition, rest: &[f64]) {
        let residuals = || rest.iter().zip(&fit.trend).map(|(x, trend)| x - trend.level);
        let mut sizes: Vec<f64> = residuals().map(f64::abs).filter(|x| x.is_finite()).collect();
        let noise = robust_scale(&mut sizes).max(self.floor);
        let may_have_edges = |part: &&mut Part| edges::may_have(&part.cycle.shape, noise);
        for part in fit.parts.iter_mut().filter(may_have_edges) {
            let value = |(residual, &phase)| residual + part.cycle.value(phase);
            let own: Vec<f64> = residuals().zip(&part.phases).map(value).collect();
            part.cycle.loose = edges::loose(&part.phases, &own, part.cycle.shape.len(), noise);
        }
    }

    /// Scores every observation against the fit, and from that sets its trust and its variance.
    fn weigh(
        &self,
        fit: &mut Decomposition,
        doubts: &[f64],
        trusts: &mut [f64],
        variances: &mut [f64],
    ) {
        let n = self.values.len();
        fit.seasonal = vec![0.0; n];
        for part in &fit.parts {
            fit.seasonal.iter_mut().zip(part.values()).for_each(|(sum, value)| *sum += value);
        }
        if self.measure == Measure::Difference && fit.parts.iter().any(|part| part.cycle.may_give())
        {
            let residual = |i: usize, seasonal: f64| self.values[i] - fit.trend[i].level - seasonal;
            let sizes = fit.seasonal.iter().enumerate().map(|(i, &s)| residual(i, s).abs());
            let noise =
                robust_scale(&mut sizes.filter(|size| size.is_finite()).collect::<Vec<_>>());
            for part in &fit.parts {
                for (i, seasonal) in fit.seasonal.iter_mut().enumerate() {
                    *seasonal += part.cycle.give(part.phases[i], residual(i, *seasonal), noise);
                }
            }
        }
        // The fit is drawn towards an observation that it believes, and is unsure at one that it
        // does not, so the first's residual is smaller than the noise and the second's larger.
        let stretch = |i: usize| {
            let doubt = (fit.trend[i].level_variance + doubts[i]) / variances[i];
            (1.0 + (1.0 - 2.0 * trusts[i]) * doubt).max(0.2).sqrt()
        };
        let stretches: Vec<f64> = (0..n).map(stretch).collect();
        let expected = |i: usize| fit.trend[i].level + fit.seasonal[i];
        let deviations: Vec<f64> =
            (0..n).map(|i| self.deviation(i, expected(i)) / stretches[i]).collect();
        let levels: Vec<f64> = fit.trend.iter().map(|belief| belief.level).collect();
        let noise = self.noise(&deviations, &fit.parts, &levels);
        let (mut spreads, mut cost) = (Vec::with_capacity(n), 0.0);
        for i in 0..n {
            let spread = noise.spread(levels[i], fit.parts.iter().map(|part| part.phases[i]));
            let score = deviations[i] / spread;
            if score.is_finite() {
                // Each observation is charged as if the fit had been made without it.
                let unseen = spread / stretches[i].min(1.0);
                cost += loss(score) + unseen.ln() + self.transform.log_stretch(expected(i));
            }
            (trusts[i], variances[i]) = (trust(score), noise.relative_variance(spread));
            spreads.push(spread * stretches[i]);
        }
        (fit.noise, fit.spreads, fit.cost) = (noise, spreads, cost);
    }
}

/// Whether values far apart differ little more than those `near` apart do. In a random walk they
/// would differ nearly three times as much.
fn comes_back(values: &[f64], near: usize) -> bool {
    let spread = |lag: usize| {
        let changes = values.iter().zip(values.iter().skip(lag)).map(|(a, b)| b - a);
        let mut changes: Vec<f64> = changes.filter(|change| change.is_finite()).collect();
        let usual = median(&mut changes);
        median(&mut changes.iter().map(|change| (change - usual).abs()).collect::<Vec<_>>())
    };
    values.len() >= 16 * near && spread(8 * near) < 1.5 * spread(near)
}

pub(super) fn phases_of(parts: &[Part]) -> Vec<Phases<'_>> {
    parts
        .iter()
        .map(|part| Phases { phases: &part.phases, knots: part.cycle.shape.len() })
        .collect()
}

/// Marks each cycle in which `rest` is the shape upside down, since the beat did not come. It
/// would pass for a bend in the trend, or for two shifts.
fn missed_beats(part: &Part, rest: &[f64]) -> Vec<bool> {
    let (width, mut missed) = (part.samples, vec![false; rest.len()]);
    if width <= 2 * SHORTEST_REACH || rest.len() < 4 * width {
        return missed;
    }
    let mut totals = vec![[0.0; 3]];
    for (left, shape) in without_trend(rest, width).into_iter().zip(part.values()) {
        let terms =
            if left.is_finite() { [left * shape, shape * shape, left * left] } else { [0.0; 3] };
        let before = totals[totals.len() - 1];
        totals.push([0, 1, 2].map(|k| before[k] + terms[k]));
    }
    let sums = |first: usize| [0, 1, 2].map(|k| totals[first + width][k] - totals[first][k]);
    let loss =
        |first: usize| Some(-sums(first)[0] / sums(first)[1]).filter(|loss| loss.is_finite());
    let losses: Vec<f64> =
        (0..=rest.len() - width).map(|first| loss(first).unwrap_or(0.0)).collect();
    let usual = median(&mut losses.iter().map(|loss| loss.abs()).collect::<Vec<_>>()) / 0.6745;
    // A shift of the level can look the same from inside the window, but not from beside it.
    let level = |first: usize| {
        let beside = rest.iter().skip(first).take(width / 2).copied().filter(|x| x.is_finite());
        median(&mut beside.collect::<Vec<_>>())
    };
    let rise = |first: usize| level(first + width) - level(first.saturating_sub(width / 2));
    let rises = (0..losses.len()).step_by(width).map(rise).filter(|rise| rise.is_finite());
    let usual_rise = median(&mut rises.collect::<Vec<_>>());
    let height = part.cycle.shape.iter().fold(0.0, |most, x| x.abs().max(most));
    let is_missed = |first: &usize| {
        let [both, _, left] = sums(*first);
        (f64::max(0.6, 5.0 * usual)..1.5).contains(&losses[*first])
            && -both * losses[*first] > 0.5 * left
    };
    let starts: Vec<usize> = (0..losses.len()).filter(is_missed).collect();
    for run in starts.chunk_by(|a, b| b - a < width) {
        // Of a run of windows that all see the loss, the ends reach past it.
        let slack = ((run[run.len() - 1] - run[0]) / 2).min(width / 3);
        let is_shift = (rise(run[run.len() / 2]) - usual_rise).abs() > 0.7 * height;
        missed[run[0] + slack..run[run.len() - 1] + width - slack].fill(!is_shift);
    }
    missed
}
