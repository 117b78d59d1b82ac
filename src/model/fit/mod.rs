//! Choosing the model for a series: its cycles, its scale and its kind of noise.

mod on_a_ring;

use super::beat::{self, Alignment, Beat};
use super::cycle::{Cycle, Planner};
use super::decompose::{Decomposition, Part, Problem, phases_of, without_trend};
use super::lap::Lap;
use super::level::{Belief, Drift};
use super::noise::{Measure, Noise, loss, robust_scale};
use super::observations::{Basis, Expectation, Sampling, Total};
use super::tracker::{Rivalry, State, Tracker};
use super::transform::Transform;
use super::{Row, numbers};
use crate::Result;
use crate::axis::{Analysis, Samples};
use crate::detect::{Period, StateKind, Verdict};
use crate::series::{Calendar, Clock, DAY, Series, Times};
use crate::stats::{median, quantile, tamed};

/// The least noise, on a scale where the series' range is about 1.
const LEAST_NOISE: f64 = 1e-5;

/// Later rows may drift where the history did not, so a saved trend is at least this lively.
const LEAST_DRIFT: Drift = Drift { level: 1e-3, slope: 1e-8 };

/// Fits a series with hindsight. Returns one [`Row`] for each of its own and, if `tracks` and the
/// series is long enough, a model for the rows that follow.
pub(crate) fn fit(
    series: &Series<'_>,
    analysis: &Analysis,
    tracks: bool,
) -> Result<(Vec<Row>, Option<Tracker>)> {
    let values = numbers(series)?;
    let mut rows = vec![Row::BLANK; values.len()];
    let samples = Samples::new(series, analysis.zone.as_ref());
    let mut history = History::new(&samples, analysis, analysis.axis.is_counter);
    if !history.quantities.iter().any(|quantity| quantity.is_finite()) {
        return Ok((rows, None));
    }
    let (mut fit, mut timing) = history.best_fit();
    if !analysis.is_declared && history.is_steep_trend(&fit) {
        history = History::new(&samples, analysis, false);
        (fit, timing) = history.best_fit();
    }
    let mut members = samples.line.rows.iter().zip(&samples.line.at).peekable();
    for (i, at) in samples.at.iter().enumerate() {
        let expectation = history.expectation(&fit, i);
        while let Some((&row, _)) = members.next_if(|member| member.1 == at) {
            // A code for "missing" is a gap here as it was in the search.
            let value = if samples.values[i].is_nan() { f64::NAN } else { values[row] };
            let x = fit.transform.apply(expectation.basis.quantity(value));
            let expected = expectation.level + expectation.seasonal;
            let deviation = fit.noise.measure.deviation(x, expected, fit.transform);
            rows[row] = expectation.row(value, deviation, fit.transform, history.states());
        }
    }
    let is_kept = tracks && analysis.detection.verdict != Verdict::TooShort;
    let counts_rows = matches!(series.times, Times::Rows);
    Ok((rows, is_kept.then(|| history.tracker(fit, timing, counts_rows))))
}

/// What a series' cycles keep time by.
enum Timing {
    Clocks,
    /// The strongest runs early and late.
    Beat,
    /// One goes round a ring.
    Ring(Lap),
}

/// A series' observations, one for each distinct time.
struct History<'a> {
    samples: &'a Samples,
    analysis: &'a Analysis,
    sampling: Sampling,
    is_counter: bool,
    gaps: Vec<f64>,
    bases: Vec<Basis>,
    /// The values, or a counter's rises; NaN where they would mislead the fit.
    quantities: Vec<f64>,
}

impl<'a> History<'a> {
    fn new(samples: &'a Samples, analysis: &'a Analysis, is_counter: bool) -> Self {
        let (axis, calendar, at) = (&analysis.axis, &samples.line.calendar, &samples.at);

        let step = Some(axis.step.unwrap_or_else(|| samples.typical_gap()))
            .filter(|step| step.is_normal());
        let sampling =
            Sampling { clock: axis.clock, step: step.unwrap_or(1.0), is_exact: axis.is_exact };
        let gap = |i: usize| sampling.steps_between(calendar, at[i.saturating_sub(1)], at[i]);
        let mut last = None;
        let basis = |(&at, &value): (&f64, &f64)| {
            if !is_counter {
                return Basis::PLAIN;
            }
            let basis = Basis::of_counter(last, Total { at, value }, &sampling, calendar);
            last = value.is_finite().then_some(Total { at, value }).or(last);
            basis
        };
        let bases: Vec<Basis> = at.iter().zip(&samples.values).map(basis).collect();
        let quantity = |(basis, &value): (&Basis, &f64)| {
            if basis.steps > 1.5 && axis.step.is_some() { f64::NAN } else { basis.quantity(value) }
        };
        let quantities = bases.iter().zip(&samples.values).map(quantity).collect();
        Self {
            samples,
            analysis,
            sampling,
            is_counter,
            gaps: (0..at.len()).map(gap).collect(),
            bases,
            quantities,
        }
    }

    fn calendar(&self) -> &Calendar {
        &self.samples.line.calendar
    }

    /// Whether what passed for a counter is noise on a trend so steep that it never falls. Noise in
    /// one value then shows in two rises, with opposite signs.
    fn is_steep_trend(&self, fit: &Decomposition) -> bool {
        if !self.is_counter || self.bases.iter().filter(|basis| basis.steps == 0.0).count() > 1 {
            return false;
        }
        let residual = |(i, &quantity): (usize, &f64)| {
            fit.transform.apply(quantity) - fit.trend[i].level - fit.seasonal[i]
        };
        let residuals: Vec<f64> = self.quantities.iter().enumerate().map(residual).collect();
        let products = || residuals.windows(2).map(|r| r[0] * r[1]).filter(|p| p.is_finite());
        let (turns, count) = (products().filter(|&p| p < 0.0).count(), products().count() as f64);
        // The sign turns two times in three then, and one in two for a true counter.
        turns as f64 > (0.58 * count).max(count / 2.0 + count.sqrt())
    }

    /// The fit that explains the series best, and what its cycles keep time by.
    fn best_fit(&self) -> (Decomposition, Timing) {
        let plain = self.problem(Transform::linear(&self.quantities), Measure::Difference);
        let mut fit = plain.solve(self.parts(&plain.values));

        if let Some((fit, lap)) = self.on_a_ring(&fit).filter(|other| other.0.cost < fit.cost) {
            return (fit, Timing::Ring(lap));
        }
        let is_counts = self.is_counts(&fit);
        // With no cycle to multiply, a value of zero or less outweighs what a logarithm could gain.
        let has_zero = self.quantities.iter().any(|&value| value <= 0.0);
        if (!fit.parts.is_empty() || !has_zero) && spans_a_wide_ratio(&fit) {
            // A count of zero is no outage, so there only the shifted logarithm will do.
            let logs = Transform::logs(&self.quantities)
                .into_iter()
                .skip(usize::from(is_counts && has_zero));
            let fits = logs.map(|log| {
                let problem = self.problem(log, Measure::Difference);
                problem.solve(self.parts(&problem.values))
            });
            let best = fits.min_by(|a, b| a.cost.total_cmp(&b.cost));
            fit = best.filter(|other| other.cost < fit.cost - self.least_gain()).unwrap_or(fit);
        }
        let problem = self.problem(fit.transform, Measure::Difference);
        let aligned = self.aligned(&problem, &fit).filter(|other| other.cost < fit.cost);
        let timing = if aligned.is_some() { Timing::Beat } else { Timing::Clocks };
        fit = aligned.unwrap_or(fit);
        if is_counts && self.is_counts(&fit) {
            fit = self.problem(fit.transform, Measure::Deviance).solve(fit.parts);
        }
        (fit, timing)
    }

    fn problem(&self, transform: Transform, measure: Measure) -> Problem<'_> {
        let values: Vec<f64> =
            self.quantities.iter().map(|&value| transform.apply(value)).collect();
        let floor = LEAST_NOISE.max(rounding_noise(&values, self.analysis));
        Problem { gaps: &self.gaps, values, transform, measure, floor }
    }

    fn planner(&self) -> Planner<'_> {
        let Analysis { axis, unit, .. } = self.analysis;
        Planner { calendar: self.calendar(), at: &self.samples.at, axis, unit: *unit }
    }

    /// The cycles in the detector's order, each laid out on what the shorter ones leave.
    fn parts(&self, values: &[f64]) -> Vec<Part> {
        let mut periods: Vec<(usize, &Period)> =
            self.analysis.detection.periods.iter().enumerate().collect();
        periods.sort_by(|a, b| a.1.length.total_cmp(&b.1.length));
        let mut rest = values.to_vec();
        let lay_out = |(rank, period): (usize, &Period)| {
            let samples = self.samples_in(period.length);
            let fewest = if self.analysis.axis.step.is_some() { 8 } else { 32 };
            let laps = (fewest as f64 * self.sampling.step / period.length).ceil();
            let window = self.samples_in(laps * period.length);
            let cycle = self.planner().plan(period, &tamed(without_trend(&rest, window)));
            let phases = self.turns(&cycle).into_iter().map(|turns| cycle.phase(turns)).collect();
            let mut part = Part { cycle, phases, samples, window };
            part.take_from(&mut rest);
            (rank, part)
        };
        let mut parts: Vec<(usize, Part)> = periods.into_iter().map(lay_out).collect();
        parts.sort_by_key(|part| part.0);
        parts.into_iter().map(|part| part.1).collect()
    }

    fn turns(&self, cycle: &Cycle) -> Vec<f64> {
        self.samples.at.iter().map(|&at| cycle.turns(self.calendar(), at)).collect()
    }

    /// How many observations a stretch of this length usually holds.
    fn samples_in(&self, length: f64) -> usize {
        let at = &self.samples.at;
        let reach = (length - self.sampling.step / 2.0).max(length / 2.0);
        let starts = at.partition_point(|&time| time + length <= at[at.len() - 1]).max(1);
        let count = |first: usize| (at.partition_point(|&t| t < at[first] + reach) - first) as f64;
        let mut counts: Vec<f64> = (0..15).map(|probe| count(probe * starts / 15)).collect();
        (median(&mut counts) as usize).max(2)
    }

    /// The fit with the strongest cycle on its local phase, if there is a sign that it wanders.
    fn aligned(&self, problem: &Problem<'_>, fit: &Decomposition) -> Option<Decomposition> {
        let (period, first) = (self.analysis.detection.periods.first()?, fit.parts.first()?);
        let can_wander = first.samples >= 4 && self.gaps.len() >= 4 * first.samples;
        if !can_wander || !period.wanders && self.planner().is_round_length(period.length) {
            return None;
        }
        let own: Vec<f64> = first.values().collect();
        let mut rest = problem.values.clone();
        for other in &fit.parts[1..] {
            rest.iter_mut().zip(other.values()).for_each(|(x, seasonal)| *x -= seasonal);
        }
        let rest = without_trend(&rest, 2 * first.window);
        let rigid: Vec<f64> = rest.iter().zip(&own).map(|(x, own)| x - own).collect();
        if !(period.wanders || slips(&own, &rigid, first.samples)) {
            return None;
        }
        // With no noise at all, a slight error in the shape would pass for wandering.
        let floor = own.iter().fold(problem.floor, |floor, height| floor.max(0.02 * height.abs()));
        let cycle = Cycle {
            length: period.length,
            is_stepped: false,
            slack: 2.0 * first.cycle.slack,
            ..first.cycle.clone()
        };
        let Alignment { phases, knots, cost } =
            beat::align(&self.turns(&cycle), &rest, first.samples, floor);
        let mut sizes: Vec<f64> = rigid.iter().map(|r| r.abs()).filter(|r| r.is_finite()).collect();
        let noise = robust_scale(&mut sizes).max(floor);
        let rigid_cost: f64 = sizes.iter().map(|size| loss(size / noise) + noise.ln()).sum();
        let mut parts = fit.parts.clone();
        parts[0] = Part { cycle: Cycle { shape: vec![0.0; knots], ..cycle }, phases, ..parts[0] };
        (cost < rigid_cost - self.least_gain()).then(|| problem.solve(parts))
    }

    /// What a richer model must gain in log-likelihood.
    fn least_gain(&self) -> f64 {
        3.0 + 0.015 * self.quantities.len() as f64
    }

    /// Whether the quantities are small whole numbers that scatter about as much as Poisson's.
    fn is_counts(&self, fit: &Decomposition) -> bool {
        let mut known: Vec<f64> =
            self.quantities.iter().copied().filter(|q| q.is_finite()).collect();
        // The mean of duplicates need not be whole.
        let broken = known.iter().filter(|count| count.fract() != 0.0).count();
        if broken * 20 > known.len() || known.iter().any(|count| *count < 0.0) {
            return false;
        }
        let square = |i: usize| {
            let rate = fit.transform.undo(fit.trend[i].level + fit.seasonal[i]);
            self.quantities[i]
                .is_finite()
                .then(|| (self.quantities[i] - rate).powi(2).min(9.0 * rate.max(1.0)))
        };
        let scatter: f64 = (0..self.quantities.len()).filter_map(square).sum();
        scatter > 0.5 * known.iter().sum::<f64>() && quantile(&mut known, 0.05) < 20.0
    }

    fn expectation(&self, fit: &Decomposition, i: usize) -> Expectation {
        let basis = self.bases[i];
        let gathered =
            |part: &Part| part.cycle.mean_before(part.phases[i], self.sampling.step, basis.steps);
        let is_gathered = basis.steps > 1.5 && self.sampling.is_exact;
        Expectation {
            basis,
            level: fit.trend[i].level,
            seasonal: if is_gathered {
                fit.parts.iter().map(gathered).sum()
            } else {
                fit.seasonal[i]
            },
            spread: fit.spreads[i],
            phase: fit.parts.first().map(|part| part.phases[i]),
        }
    }

    /// How many states the orbit has.
    fn states(&self) -> u32 {
        let Some(evidence) = &self.analysis.detection.evidence else { return 1 };
        match (evidence.kind, self.analysis.season_length) {
            (StateKind::Value, Some(length)) => length as u32,
            _ => evidence.map.successors().len() as u32,
        }
        .max(1)
    }

    /// The model for later rows. Its noise is that of its own forecasts over the history, since
    /// residuals that had hindsight are too small.
    fn tracker(&self, fit: Decomposition, timing: Timing, counts_rows: bool) -> Tracker {
        let (calendar, at) = (self.calendar(), &self.samples.at);
        let shortest = fit.parts.iter().map(|part| part.samples).min();
        let (wanders, is_clocked) =
            (matches!(timing, Timing::Beat), matches!(timing, Timing::Clocks));
        let lap = if let Timing::Ring(lap) = timing { Some(lap) } else { None };
        let mut drift = Drift {
            level: fit.drift.level.max(LEAST_DRIFT.level),
            slope: fit.drift.slope.max(LEAST_DRIFT.slope),
        };
        let mut first = fit.trend[0];
        if let Some(lap) = &lap {
            let stiff =
                drift.slower_than(on_a_ring::STIFF_LAPS * fit.parts[lap.cycle].samples as f64);
            // A slope would take up a lap's own ramp.
            drift = Drift { slope: 0.0, ..stiff };
            (first.slope, first.slope_variance) = (0.0, 0.0);
        }
        let belief = Belief {
            level_variance: 1.0,
            covariance: 0.0,
            slope_variance: first.slope_variance.min(1.0),
            ..first
        };
        let is_open =
            !calendar.offsets.is_empty() && !calendar.changes() && self.sampling.step < DAY / 4.0;
        let may_shift =
            |part: &Part| part.cycle.clock == Clock::Elapsed && part.cycle.keeps_times_of_day();
        let start = State {
            beat: wanders.then(|| Beat::new(fit.parts[0].samples as f64)),
            rivalry: (is_open && is_clocked && fit.parts.iter().any(may_shift))
                .then(|| Rivalry::new(calendar.offset(at[0]))),
            lap,
            ..State::new(at[0], belief)
        };
        let mut tracker = Tracker {
            anchor: self.samples.line.anchor,
            sampling: self.sampling,
            is_counter: self.is_counter,
            transform: fit.transform,
            cycles: fit.parts.iter().map(|part| part.cycle.clone()).collect(),
            states: self.states(),
            drift,
            patience: shortest.map_or(8, |samples| (samples / 2).clamp(6, 24)),
            horizon: 10.0 * (at[at.len() - 1] - at[0]),
            noise: Noise { scale: 2.0 * fit.noise.scale, ..fit.noise.clone() },
            rows: if counts_rows { at.len() as u64 } else { 0 },
            state: start.clone(),
        };
        // The shapes have seen these rows, and will not have seen the next.
        let unseen = fit.shape_variance.min(0.6);
        let widening = ((1.0 + unseen) / (1.0 - unseen)).sqrt();
        for _ in 0..2 {
            let mut state = start.clone();
            let (mut parts, mut levels) = (fit.parts.clone(), Vec::with_capacity(at.len()));
            let deviation = |(i, (&at, &value)): (usize, (&f64, &f64))| {
                let seen = tracker.step(&mut state, calendar, at, value);
                parts.iter_mut().take(1).for_each(|part| part.phases[i] = seen.row.phase);
                levels.push(state.trend.level);
                seen.deviation * widening
            };
            let deviations: Vec<f64> =
                at.iter().zip(&self.samples.values).enumerate().map(deviation).collect();
            tracker.noise = Noise::fit(
                fit.noise.measure,
                fit.noise.floor,
                &deviations,
                &phases_of(&parts),
                &levels,
            );
            tracker.state = state;
        }
        tracker
    }
}

/// Whether the fit is at times well above what it is at others, so that a logarithm could matter.
fn spans_a_wide_ratio(fit: &Decomposition) -> bool {
    let expected =
        fit.trend.iter().zip(&fit.seasonal).map(|(t, s)| fit.transform.undo(t.level + s));
    let (least, most) =
        expected.fold((f64::INFINITY, 0.0f64), |all, y| (all.0.min(y), all.1.max(y)));
    most > 1.15 * least
}

/// Whether the residuals of many cycles look like the shape moved early or late.
fn slips(shape: &[f64], residuals: &[f64], samples: usize) -> bool {
    let rows: Vec<usize> = (1..shape.len() - 1).filter(|&i| residuals[i].is_finite()).collect();
    let slip = |rows: &[usize]| {
        let (mut along, mut norm) = (0.0, f64::MIN_POSITIVE);
        for &i in rows {
            let rise = shape[i + 1] - shape[i - 1];
            (along, norm) = (along + rise * residuals[i], norm + rise * rise);
        }
        along.abs() / norm.sqrt()
    };
    let mut slips: Vec<f64> = rows.chunks(2 * samples).map(slip).collect();
    let mut sizes: Vec<f64> = rows.iter().map(|&i| residuals[i].abs()).collect();
    quantile(&mut slips, 0.7) > 1.7 * robust_scale(&mut sizes)
}

/// The noise of values that are rounded so coarsely that most repeat exactly, but that often
/// differ by one grain from the cycle before.
fn rounding_noise(values: &[f64], analysis: &Analysis) -> f64 {
    let lag = analysis.season_length.unwrap_or(1).max(1) as usize;
    let changes = values.iter().zip(values.iter().skip(lag)).map(|(a, b)| (b - a).abs());
    let pairs = changes.clone().filter(|change| change.is_finite()).count();
    let changes: Vec<f64> = changes.filter(|change| *change > LEAST_NOISE).collect();
    let grain = changes.iter().copied().fold(f64::INFINITY, f64::min);
    let single = changes.iter().filter(|&&change| change < 1.5 * grain).count();
    let is_coarse = 4 * changes.len() < 3 * pairs;
    if is_coarse && single >= 8 && single * 25 > values.len() { grain / 3.0 } else { 0.0 }
}
