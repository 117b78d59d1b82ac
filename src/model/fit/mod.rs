//! Choosing the model for a series: its cycles, its scale and its kind of noise.

pub(super) mod idle;
mod on_a_ring;
mod tracking;

use std::borrow::Cow;

use super::beat::{self, Alignment};
use super::cycle::{Cycle, Planner};
use super::decompose::{Decomposition, Problem};
use super::expectation::{Expectation, Scale, weaker};
use super::lap::Lap;
use super::noise::{Measure, loss, robust_scale};
use super::observations::{Bases, Basis, Sampling};
use super::outlook::Extent;
use super::part::{Part, without_trend};
use super::places::Places;
use super::ranks::sample;
use super::transform::Transform;
use super::{Scores, Sighting, Tracker, change, numbers};
use crate::Result;
use crate::axis::{Analysis, Samples};
use crate::detect::{Period, StateKind, Verdict};
use crate::series::{Calendar, Series, Spans, is_sparse};
use crate::stats::{median, quantile, tamed};

/// The least noise, on a scale where the series' range is about 1.
const LEAST_NOISE: f64 = 1e-5;

/// A series fitted with hindsight.
pub(crate) struct Fit<'a> {
    values: &'a [f64],
    /// `None` if there is no value to fit.
    best: Option<(History<'a>, Decomposition, Timing)>,
}

impl<'a> Fit<'a> {
    /// Fits the `samples` of `series`. Those that are `ignored` teach it nothing.
    pub(crate) fn new(
        series: &Series<'a>,
        samples: &'a Samples<'a>,
        analysis: &'a Analysis,
        ignored: &'a Spans,
    ) -> Result<Self> {
        let values = numbers(series)?;
        let fitted = |is_counter: bool| {
            let mut history = History::new(samples, analysis, ignored, is_counter)?;
            let (fit, timing) = history.best_fit();
            Some((history, fit, timing))
        };
        // A counter is modelled by its rise from row to row, which sparse values lack.
        let best = match fitted(analysis.axis.is_counter && !is_sparse(&samples.values)) {
            Some((history, fit, _)) if !analysis.is_declared && history.is_steep_trend(&fit) => {
                fitted(false)
            }
            best => best,
        };
        Ok(Self { values, best })
    }

    /// What it says of each row. With a `threshold`, the details too.
    pub(crate) fn scores(&self, threshold: Option<f64>) -> Scores {
        let mut scores = Scores::blank(self.values.len(), threshold);
        let Some((history, fit, timing)) = &self.best else { return scores };
        let (samples, bounds) = (history.samples, history.extent.bounds(fit.transform));
        let scale = Scale {
            transform: fit.transform,
            measure: fit.noise.measure,
            states: history.states(),
        };
        let mut members = samples.line.rows.iter().zip(samples.line.at.iter()).peekable();
        for (i, at) in samples.at.iter().enumerate() {
            let expectation = history.expectation(fit, timing, i).within(bounds);
            while let Some((row, _)) = members.next_if(|member| member.1 == at) {
                // A code for "missing" is a gap here as it was in the search.
                let value = if samples.values[i].is_nan() { f64::NAN } else { self.values[row] };
                scores.set(row, scale, &expectation, value, history.ignored.holds(*at));
            }
        }
        scores
    }

    /// The model for the rows that follow, if the series is long enough. `on_row` is shown how it
    /// would have met each row of the history.
    pub(crate) fn tracker(self, on_row: &mut dyn FnMut(&Sighting)) -> Option<Tracker> {
        let (history, fit, timing) = self.best?;
        let is_judged = history.analysis.detection.verdict != Verdict::TooShort;
        is_judged.then(|| history.tracker(fit, timing, on_row))
    }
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
    samples: &'a Samples<'a>,
    analysis: &'a Analysis,
    ignored: &'a Spans,
    sampling: Sampling,
    is_counter: bool,
    gaps: Vec<f32>,
    /// Empty unless it is a counter.
    bases: Bases,
    /// The values, or a counter's rises; NaN where they would mislead the fit.
    quantities: Cow<'a, [f64]>,
    extent: Extent,
    /// Whether it has cycles, and a value that stays the same is a fault.
    never_rests: bool,
    /// For each cycle, the knots at which nothing is expected.
    closed: Vec<Vec<u8>>,
}

impl<'a> History<'a> {
    fn new(
        samples: &'a Samples<'a>,
        analysis: &'a Analysis,
        ignored: &'a Spans,
        is_counter: bool,
    ) -> Option<Self> {
        let (axis, calendar, at) = (&analysis.axis, &samples.line.calendar, &samples.at);

        let step = Some(axis.step.unwrap_or_else(|| samples.typical_gap()))
            .filter(|step| step.is_normal());
        let sampling =
            Sampling { clock: axis.clock, step: step.unwrap_or(1.0), is_exact: axis.is_exact };
        let gap = |i: usize| {
            (sampling.steps_between(calendar, at[i.saturating_sub(1)], at[i]) as f32).min(f32::MAX)
        };
        let bases = if is_counter { Bases::of_counter(samples) } else { Bases::default() };
        let quantity = |i: usize| {
            let basis = bases.get(i, samples, &sampling);
            let misleads = basis.steps > 1.5 && axis.step.is_some() || ignored.holds(at[i]);
            if misleads { f64::NAN } else { basis.quantity(samples.values[i]) }
        };
        let are_plain =
            !is_counter && ignored.is_empty() && !samples.values.iter().any(|x| x.is_infinite());
        let mut quantities = if are_plain {
            Cow::from(&samples.values[..])
        } else {
            (0..at.len()).map(quantity).collect()
        };
        let extent = Some(Extent::of(&quantities)).filter(|extent| extent.0 <= extent.1)?;
        let longest =
            analysis.detection.periods.iter().map(|period| period.length).reduce(f64::max);
        let cycles = longest.map(|length| (at[at.len() - 1] - at[0]) / length);
        let never_rests = cycles.is_some_and(|cycles| idle::blank_stuck(&mut quantities, cycles));
        Some(Self {
            samples,
            analysis,
            ignored,
            sampling,
            is_counter,
            gaps: (0..at.len()).map(gap).collect(),
            bases,
            quantities,
            extent,
            never_rests,
            closed: Vec::new(),
        })
    }

    fn calendar(&self) -> &Calendar {
        &self.samples.line.calendar
    }

    fn basis(&self, i: usize) -> Basis {
        self.bases.get(i, self.samples, &self.sampling)
    }

    /// Whether what passed for a counter is noise on a trend so steep that it never falls. Noise in
    /// one value then shows in two rises, with opposite signs.
    fn is_steep_trend(&self, fit: &Decomposition) -> bool {
        let mut starts = (0..self.gaps.len()).filter(|&i| self.basis(i).steps == 0.0);
        if !self.is_counter || starts.nth(1).is_some() {
            return false;
        }
        let residual = |(i, &quantity): (usize, &f64)| {
            fit.transform.apply(quantity) - fit.levels[i] - fit.seasonal[i]
        };
        let residuals: Vec<f64> = self.quantities.iter().enumerate().map(residual).collect();
        let products = || residuals.windows(2).map(|r| r[0] * r[1]).filter(|p| p.is_finite());
        let (turns, count) = (products().filter(|&p| p < 0.0).count(), products().count() as f64);
        // The sign turns two times in three then, and one in two for a true counter.
        turns as f64 > (0.58 * count).max(count / 2.0 + count.sqrt())
    }

    /// The fit that explains the series best, and what its cycles keep time by.
    fn best_fit(&mut self) -> (Decomposition, Timing) {
        self.set_closed_aside();
        let plain = self.problem(Transform::linear(&self.quantities), Measure::Difference);
        let mut fit = plain.solve(self.parts(&plain.values));
        drop(plain);

        // A job that keeps the calendar's time and varies in length only seems to wander.
        let is_round = |part: &Part| self.planner().is_round_length(part.cycle.length);
        let is_clocked =
            fit.parts.first().is_some_and(|part| !part.cycle.loose.is_empty() && is_round(part));
        if let Some((fit, lap)) =
            self.on_a_ring(&fit).filter(|other| !is_clocked && other.0.cost < fit.cost)
        {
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
            let mut bar = fit.cost - self.least_gain();
            for log in logs {
                let problem = self.problem(log, Measure::Difference);
                // Only a cycle that is not stepped has knots that depend on the scale.
                let is_laid_out = fit.parts.iter().all(|part| part.cycle.is_stepped);
                let parts =
                    if is_laid_out { fit.parts.clone() } else { self.parts(&problem.values) };
                if let Some(other) =
                    problem.solve_under(parts, bar).filter(|other| other.cost < bar)
                {
                    (bar, fit) = (other.cost, other);
                }
            }
        }
        let problem = self.problem(fit.transform, Measure::Difference);
        let changed = |fit: Decomposition| {
            let bar = fit.cost - self.least_gain();
            changing(&problem, &fit).filter(|other| other.cost < bar).unwrap_or(fit)
        };
        // A week whose shape has changed can pass for one that has slipped by some days, so there
        // a wandering beat must outdo the changing shape, and not only the rigid one.
        let is_round = fit.parts.first().is_some_and(is_round);
        if is_round {
            fit = changed(fit);
        }
        let aligned = (!is_clocked).then(|| self.aligned(&problem, &fit)).flatten();
        let timing;
        (fit, timing) = match aligned.filter(|other| other.cost < fit.cost) {
            Some(aligned) => (aligned, Timing::Beat),
            None if is_round => (fit, Timing::Clocks),
            None => (changed(fit), Timing::Clocks),
        };
        if is_counts && self.is_counts(&fit) {
            let Decomposition { parts, .. } = { fit };
            fit = Problem { measure: Measure::Deviance, ..problem }.solve(parts);
        }
        (fit, timing)
    }

    /// Leaves out the rows at which the series is closed, so that its zeros bend neither the level
    /// nor the choice of scale.
    fn set_closed_aside(&mut self) {
        if self.analysis.detection.periods.is_empty() || !self.quantities.contains(&0.0) {
            return;
        }
        let plain = self.problem(Transform::linear(&self.quantities), Measure::Difference);
        let mut parts = self.parts(&plain.values);
        let periods = self.analysis.detection.periods.iter();
        for (part, _) in parts.iter_mut().zip(periods).filter(|pair| !pair.1.wanders) {
            part.cycle.closed = idle::closed_knots(part, &self.quantities);
            if !part.cycle.closed.is_empty() {
                let rows = self.quantities.to_mut().iter_mut().zip(part.places.nearest());
                rows.filter(|row| part.cycle.closed[row.1] > 0).for_each(|row| *row.0 = f64::NAN);
            }
        }
        self.closed = parts.into_iter().map(|part| part.cycle.closed).collect();
    }

    /// The least noise of intermittent demand.
    fn order_noise(&self, transform: Transform) -> Option<f64> {
        let may_be = self.extent.0 == 0.0;
        may_be.then(|| idle::order_noise(&self.quantities, self.lag(), transform))?
    }

    /// The rows in the strongest cycle, or 1.
    fn lag(&self) -> usize {
        self.analysis.season_length.unwrap_or(1).max(1) as usize
    }

    fn problem(&self, transform: Transform, measure: Measure) -> Problem<'_> {
        let values: Vec<f64> =
            self.quantities.iter().map(|&value| transform.apply(value)).collect();
        let floor = LEAST_NOISE.max(rounding_noise(&values, self.lag()));
        let floor = self.order_noise(transform).map_or(floor, |noise| noise.max(floor));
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
        let known = values.iter().filter(|value| value.is_finite()).count();
        let mut parts: Vec<(usize, Part)> = Vec::new();
        for (rank, period) in periods {
            let samples = self.samples_in(period.length);
            let fewest = if self.analysis.axis.step.is_some() { 8 } else { 32 };
            let laps = (fewest as f64 * self.sampling.step / period.length).ceil();
            let window = self.samples_in(laps * period.length);
            let mut cycle = self.planner().plan(period, known, || {
                let mut rest = values.to_vec();
                parts.iter_mut().for_each(|shorter| shorter.1.take_from(&mut rest));
                tamed(without_trend(&rest, window))
            });
            let closed = self.closed.get(rank).filter(|closed| closed.len() == cycle.shape.len());
            cycle.closed = closed.cloned().unwrap_or_default();
            let phases =
                self.samples.at.iter().map(|&at| cycle.phase(cycle.turns(self.calendar(), at)));
            let places = Places::new(cycle.shape.len(), phases);
            parts.push((rank, Part { cycle, places, samples, window, change: Vec::new() }));
        }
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
        if !can_wander
            || !first.cycle.closed.is_empty()
            || !period.wanders && self.planner().is_round_length(period.length)
        {
            return None;
        }
        let mut own = vec![0.0; self.gaps.len()];
        first.add_to(&mut own, 1.0);
        let mut rest = problem.values.clone();
        for other in &fit.parts[1..] {
            other.add_to(&mut rest, -1.0);
        }
        rest = without_trend(&rest, 2 * first.window);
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
        let noise = robust_scale(rigid.iter().copied()).max(floor);
        let (known, log) = (rigid.iter().filter(|miss| miss.is_finite()), noise.ln());
        let rigid_cost: f64 = known.map(|miss| loss(miss / noise) + log).sum();
        drop((own, rigid));
        let Alignment { phases, knots, cost } =
            beat::align(&self.turns(&cycle), &rest, first.samples, floor);
        drop(rest);
        let mut parts = fit.parts.clone();
        parts[0].cycle = Cycle { shape: vec![0.0; knots], ..cycle };
        (parts[0].places, parts[0].change) = (Places::new(knots, phases), Vec::new());
        (cost < rigid_cost - self.least_gain()).then(|| problem.solve(parts))
    }

    /// What a richer model must gain in log-likelihood.
    fn least_gain(&self) -> f64 {
        3.0 + 0.015 * self.quantities.len() as f64
    }

    /// Whether the quantities are small whole numbers that scatter about as much as Poisson's.
    fn is_counts(&self, fit: &Decomposition) -> bool {
        let known = || self.quantities.iter().copied().filter(|q| q.is_finite());
        // The mean of duplicates need not be whole.
        let most_broken = known().count() / 20;
        if self.extent.0 < 0.0
            || known().filter(|count| count.fract() != 0.0).nth(most_broken).is_some()
            || self.order_noise(fit.transform).is_some()
        {
            return false;
        }
        let square = |i: usize| {
            let rate = fit.transform.undo(fit.levels[i] + fit.seasonal[i]);
            self.quantities[i]
                .is_finite()
                .then(|| (self.quantities[i] - rate).powi(2).min(9.0 * rate.max(1.0)))
        };
        let scatter = || (0..self.quantities.len()).filter_map(square).sum::<f64>();
        quantile(&mut sample(known()), 0.05) < 20.0 && scatter() > 0.5 * known().sum::<f64>()
    }

    fn expectation(&self, fit: &Decomposition, timing: &Timing, i: usize) -> Expectation {
        let basis = self.basis(i);
        // Between knots, a clock tells the phase more exactly than the fit has kept it.
        let phase = |Part { cycle, places, .. }: &Part| match timing {
            Timing::Clocks if !cycle.is_stepped => {
                cycle.phase(cycle.turns(self.calendar(), self.samples.at[i]))
            }
            _ => places.phase(i),
        };
        let gathered =
            |part: &Part| part.cycle.mean_before(phase(part), self.sampling.step, basis.steps);
        let is_gathered = basis.steps > 1.5 && self.sampling.is_exact;
        Expectation {
            basis,
            level: fit.levels[i],
            seasonal: if is_gathered {
                fit.parts.iter().map(gathered).sum()
            } else {
                fit.seasonal[i]
            },
            spread: fit.spreads[i].into(),
            phase: fit.parts.first().map(phase),
            weaker: weaker(fit.parts.iter().skip(1).map(|part| part.value(i))),
            is_closed: fit.parts.iter().any(|part| part.cycle.is_closed(part.places.phase(i))),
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
}

/// The fit with shapes that change over time, if there is a sign that they do.
fn changing(problem: &Problem<'_>, fit: &Decomposition) -> Option<Decomposition> {
    let mut rest: Vec<f64> = problem.values.iter().zip(&fit.seasonal).map(|(x, s)| x - s).collect();
    let mut order: Vec<usize> = (0..fit.parts.len()).collect();
    order.sort_by_key(|&part| fit.parts[part].samples);
    let mut parts = None;
    for part in order {
        let Some(change) = change::of(&fit.parts[part], &rest) else { continue };
        rest.iter_mut().zip(&change).for_each(|(x, &change)| *x -= f64::from(change));
        parts.get_or_insert_with(|| fit.parts.clone())[part].change = change;
    }
    drop(rest);
    parts.map(|parts| problem.solve(parts))
}

/// Whether the fit is at times well above what it is at others, so that a logarithm could matter.
fn spans_a_wide_ratio(fit: &Decomposition) -> bool {
    let expected = fit.levels.iter().zip(&fit.seasonal).map(|(level, seasonal)| level + seasonal);
    let Extent(least, most) = expected.fold(Extent(f64::MAX, f64::MIN), Extent::with);
    let (least, most) = (fit.transform.undo(least), fit.transform.undo(most).max(0.0));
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
    quantile(&mut slips, 0.7) > 1.7 * robust_scale(rows.iter().map(|&i| residuals[i]))
}

/// The noise of values that are rounded so coarsely that most repeat exactly, but that often
/// differ by one grain from the cycle before, or climb a grain at a time.
fn rounding_noise(values: &[f64], lag: usize) -> f64 {
    let changes = values.iter().zip(values.iter().skip(lag)).map(|(a, b)| (b - a).abs());
    let pairs = changes.clone().filter(|change| change.is_finite()).count();
    let changes = changes.filter(|change| *change > LEAST_NOISE);
    let moves = changes.clone().count();
    if 4 * moves >= 3 * pairs {
        return 0.0;
    }
    let grain = changes.clone().fold(f64::INFINITY, f64::min);
    let single = changes.filter(|&change| change < 1.5 * grain).count();
    let is_frequent = single >= 8 && single * 25 > values.len();
    let (low, high) =
        values.iter().fold((f64::MAX, f64::MIN), |all, &x| (all.0.min(x), all.1.max(x)));
    let is_staircase = 10 * single >= 9 * moves && high - low > 2.5 * grain;
    if is_frequent || is_staircase { grain / 3.0 } else { 0.0 }
}
