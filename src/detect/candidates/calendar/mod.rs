//! Periods that are known in advance: the calendar's, or those that the user names.
//!
//! Two years of months are too few for a spectrum, and a Christmas peak is no smooth comb. So each
//! such season that passes a `screen` is tested in the time domain, by a `regression` under a
//! ladder of `noises`. The spectrum's periods are its `rivals`: taken out first, or absorbed.

mod ladder;
mod noises;
mod regression;
mod rivals;
mod scale;
mod screen;
#[cfg(test)]
mod tests;

use super::harmonics::{ROUNDING, is_calendar_unit, is_faint, is_nested};
use crate::detect::findings::{Findings, Significant};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Detector, Period, Rejection};
use crate::series::Coverage;
use crate::stats::tails::Z_95;
use crate::stats::{Fold, bin_of, detrended, variance};
use regression::{Fit, share_of_multiples, waves};
use rivals::{CLEARANCE, Relation};
use scale::Scale;

/// A season must fit about twice: 104 weeks and 13 days will do.
pub(crate) const FEWEST_CYCLES: f64 = 1.85;

/// With fewer cycles the spectrum's estimates, and the screen, cannot be trusted.
const MANY_CYCLES: f64 = 3.5;

/// A season that the spectrum has found over this many cycles, or at this p-value, needs no second test.
const BEYOND_DOUBT: (f64, f64) = (8.0, 1e-6);

/// A cycle may have this many cells: a year of weeks. One with more is cut to the second number,
/// which bounds the cost; finer shapes have samples enough for the spectrum.
const CELLS: (f64, f64) = (53.0, 24.0);

/// On long walks the screen passes about this many times the share that its p-value says.
const SCREEN_EXCESS: f64 = 4.0;

/// Movement over fewer samples than this is noise and not trend, however fast the cycles.
const SHORTEST_TREND: f64 = 16.0;

/// A period to test. Lengths are in samples.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Season {
    period: f64,
    /// The samples that are averaged into one cell.
    cell: usize,
}

impl Season {
    /// A season whose cells are `part` long, such as a week's days, so that a cycle of that length
    /// leaves no trace in them. They are longer if there would be too many.
    pub fn new(period: f64, part: f64) -> Self {
        let part = part.round().max(1.0);
        let cell = if period / part <= CELLS.0 { part } else { (period / CELLS.1).ceil() };
        Self { period, cell: cell as usize }
    }

    fn most_harmonics(&self) -> usize {
        (self.period / self.cell as f64 / 2.0 + 1e-6) as usize
    }

    /// The period in cells. Holidays keep to weekdays, so over a few years a year is 52 weeks.
    fn in_cells(&self, cycles: f64) -> f64 {
        let cells = self.period / self.cell as f64;
        if (cells - cells.round()).abs() * (cycles - 1.0) <= 0.5 { cells.round() } else { cells }
    }

    /// The mean of each cell; NaN where it has no value.
    fn cells(&self, values: &[f64]) -> Vec<f64> {
        let mean = |cell: &[f64]| match cell.iter().sum::<f64>() {
            sum if sum.is_finite() => sum / cell.len() as f64,
            _ => Fold::new(1, cell.iter().map(|&value| (0, value))).mean(0),
        };
        if self.cell == 1 { values.to_vec() } else { values.chunks(self.cell).map(mean).collect() }
    }
}

/// The tests of some seasons in one series.
pub(crate) struct Seasons<'a> {
    pub detector: &'a Detector,
    /// Evenly spaced numbers, whose first and last are known.
    pub values: &'a [f64],
    /// The same before any cycle was taken out of them. Strengths are shares of their variance.
    pub whole: &'a [f64],
    /// Shortest first.
    pub seasons: &'a [Season],
    /// The share of alpha that they have between them.
    pub share: f64,
    /// The length of a sample, in the unit of the findings.
    pub step: f64,
}

impl Seasons<'_> {
    /// Adds the seasons that are significant to the spectrum's `findings`.
    pub fn extend(&self, findings: &mut Findings) {
        for season in self.seasons {
            self.try_season(season, findings);
        }
    }

    fn try_season(&self, season: &Season, findings: &mut Findings) {
        let (span, tests) = (self.values.len() as f64, self.open_tests(season, findings));
        let cycles = span / season.period;
        let relate = |rival: &Period| season.relation(rival, self.step, span, self.seasons);
        let rivals: Vec<(f64, bool, Relation)> =
            findings.periods().map(|p| (p.length / self.step, p.wanders, relate(p))).collect();
        let is_season = |length: f64| self.seasons.iter().any(|s| (s.period - length).abs() < 0.5);
        let is_it = |p: &&Period| {
            is_calendar_unit(p.length / self.step, &[season.period])
                && relate(p) == Relation::Harmonic(1)
        };
        let is_certain = cycles >= MANY_CYCLES
            && findings.periods().filter(is_it).any(|period| period.p_value < BEYOND_DOUBT.1);
        let is_settled = rivals.iter().any(|&(length, _, relation)| match relation {
            Relation::Harmonic(number) => number == 1 && (cycles >= BEYOND_DOUBT.0 || is_certain),
            Relation::Parent => !is_season(length),
            Relation::Neighbour => true,
            Relation::Unrelated => false,
        });
        let unrelated = || rivals.iter().filter(|rival| rival.2 == Relation::Unrelated);
        // What is left of a faster cycle, once it is taken out, must not count for the season.
        let below = unrelated().map(|rival| season.period / rival.0).filter(|&times| times > 1.0);
        let most = below
            .filter(|&times| times < CLEARANCE * season.most_harmonics() as f64)
            .fold(season.most_harmonics(), |most, times| most.min((times / CLEARANCE) as usize));
        if is_settled || most == 0 || !self.is_promising(season, most, tests) {
            return;
        }

        let (scale, scaled) = Scale::of(self.values, self.whole, season.period);
        let mut rest = scaled.clone();
        for &(length, ..) in unrelated().filter(|rival| !rival.1 && span >= MANY_CYCLES * rival.0) {
            let cycle = mean_cycle(&rest, length);
            rest.iter_mut().zip(cycle).for_each(|(value, mean)| *value -= mean);
        }
        let Some(mut fit) = regression::fit(&season.cells(&rest), season.in_cells(cycles), most)
        else {
            return;
        };
        fit.p_value = (fit.p_value * tests / self.share).min(1.0);
        let (length, p_value) = (season.period * self.step, fit.p_value);
        let outcome = match p_value <= self.detector.alpha {
            true => {
                let is_whole = std::ptr::eq(self.values, self.whole);
                let scaled = if is_whole { scaled } else { scale.apply(self.whole) };
                Tested { season, fit, scaled, rest, rivals }.join(self, findings)
            }
            false => Err(Rejection::NotSignificant),
        };
        if let Err(reason) = outcome {
            turn_down(findings, Candidate { period: length, p_value, reason });
        }
    }

    /// Among how many seasons the share of alpha is split for this one. Another that has been found
    /// already hands its part on, as in Holm's method.
    fn open_tests(&self, season: &Season, findings: &Findings) -> f64 {
        let is_found = |other: &Season| {
            let is_it = |p: &Period| (p.length / self.step / other.period - 1.0).abs() < ROUNDING;
            other.period != season.period && findings.periods().any(is_it)
        };
        self.seasons.iter().filter(|other| !is_found(other)).count() as f64
    }

    /// Whether the rough test comes near enough. It is the rougher the fewer the cycles.
    fn is_promising(&self, season: &Season, most: usize, tests: f64) -> bool {
        let cycles = self.values.len() as f64 / season.period;
        let alpha = self.detector.alpha.max(self.detector.screen_alpha) * self.share / tests;
        let bar = -(alpha / SCREEN_EXCESS).max(cycles.powi(-2)).ln();
        cycles < MANY_CYCLES
            || screen::surprisal(&season.cells(self.values), season.in_cells(cycles), most) > bar
    }
}

/// A significant season.
struct Tested<'a> {
    season: &'a Season,
    fit: Fit,
    /// The values on the scale of the test, and the same without the unrelated cycles.
    scaled: Vec<f64>,
    rest: Vec<f64>,
    /// For each period already found: its length, whether it wanders, and what it is to the season.
    rivals: Vec<(f64, bool, Relation)>,
}

impl Tested<'_> {
    /// Takes its place among the periods already found, or says why it has none.
    fn join(self, all: &Seasons<'_>, findings: &mut Findings) -> Result<(), Rejection> {
        let (detector, repeats) = (all.detector, self.fit.repeats);
        let period = self.season.period / repeats as f64;
        let has = |wanted: fn(Relation) -> bool| self.rivals.iter().position(|r| wanted(r.2));
        let is_known = has(|relation| matches!(relation, Relation::Harmonic(_))).is_some();
        let is_named = !detector.periods.is_empty();
        if repeats > 1 && (is_known || is_named || detector.min_period > Some(period)) {
            return Err(Rejection::Multiple);
        }
        let wave = self.wave();
        let own = known_variance(wave.clone());
        let slowest = self.rivals.iter().map(|rival| rival.0).reduce(f64::max);
        let reach = slowest.map_or(period, |slowest| slowest.max(period));
        let left: Vec<f64> = self.scaled.iter().zip(&wave).map(|(a, b)| a - b).collect();
        let total = own + about_level(&left, reach);
        let mut found = self.significant(all, period, own / total);
        if let Some(same) = has(|relation| relation == Relation::Harmonic(1)) {
            // The spectrum's estimate has the better interval, and this reading is a second chance.
            let known = &mut findings.significant[same];
            known.period.round_to(found.period.length);
            known.period.p_value = known.period.p_value.min(found.period.p_value);
            found.fallback = known.fallback.take();
            known.fallback = Some(Box::new(found));
            return Ok(());
        }
        // Strengths are shares of what moves no slower than the slowest cycle.
        let dilution = slowest.map_or(1.0, |at| (about_level(&self.scaled, at) / total).min(1.0));
        let dilution = if reach == period { dilution } else { 1.0 };
        let strongest = findings.periods().map(|p| p.strength * dilution).fold(0.0, f64::max);
        if !is_named && !is_known && is_faint(found.period.strength, strongest) {
            return Err(Rejection::Faint);
        }
        if let Some(parent) = has(|relation| relation == Relation::Parent) {
            let length = self.rivals[parent].0;
            let whole = variance(&mean_cycle(&self.rest, length));
            let (share, times) = ((own / whole).min(1.0), (length / period).round() as usize);
            if !is_nested(period, times, share, &detector.calendar_units) {
                return Err(Rejection::Harmonic);
            }
            let strength = &mut findings.significant[parent].period.strength;
            (found.period.strength, *strength) = (*strength * share, *strength * (1.0 - share));
        }
        findings.for_each_period(|other| other.strength *= dilution);
        self.absorb(&mut found, findings);
        findings.significant.push(found);
        Ok(())
    }

    /// Takes over the periods that are only its harmonics. One of them is its fallback.
    fn absorb(&self, found: &mut Significant, findings: &mut Findings) {
        for (index, &(length, _, relation)) in self.rivals.iter().enumerate().rev() {
            let Relation::Harmonic(number) = relation else { continue };
            let share = share_of_multiples(&self.fit.harmonics, number);
            if length >= rivals::SHORTEST_NESTED && is_nested(length, number, share, &[]) {
                found.period.strength *= 1.0 - share;
                continue;
            }
            let part = findings.significant.remove(index);
            let (period, p_value) = (part.period.length, part.period.p_value);
            findings.rejected.push(Candidate { period, p_value, reason: Rejection::Harmonic });
            found.period.p_value = found.period.p_value.min(p_value);
            found.fallback = Some(Box::new(part));
        }
    }

    /// The period that was fitted, in samples.
    fn steps(&self) -> f64 {
        let Season { period, cell } = *self.season;
        self.season.in_cells(self.rest.len() as f64 / period) * cell as f64
    }

    /// The fitted season at each sample; NaN in the gaps.
    fn wave(&self) -> Vec<f64> {
        let (period, cell) = (self.steps(), self.season.cell);
        let height = |sample: usize| -> f64 {
            let cycles = (sample as f64 - (cell - 1) as f64 / 2.0) / period;
            let terms = waves(cycles).zip(&self.fit.harmonics);
            terms.map(|([cos, sin], [a, b])| a * cos + b * sin).sum()
        };
        let distinct = if period.fract() == 0.0 { period as usize } else { self.rest.len() };
        let heights: Vec<f64> = (0..distinct).map(height).collect();
        let known = |(y, height): (&f64, &f64)| if y.is_nan() { *y } else { *height };
        self.rest.iter().zip(heights.iter().cycle()).map(known).collect()
    }

    fn significant(&self, all: &Seasons<'_>, period: f64, strength: f64) -> Significant {
        /// The Cramér-Rao bound on a sinusoid's slip over the series, at unit evidence: √3 / π.
        const SLIP: f64 = 0.55;
        let slip = (Z_95 * SLIP / self.fit.evidence.sqrt()).min(0.5);
        let (cycles, length) = (self.rest.len() as f64 / period, period * all.step);
        let steps = self.steps() / self.fit.repeats as f64;
        // A ring needs two whole cycles, so the last few rows of the second count as a gap.
        let coverage = Coverage::of(&self.rest).padded((2.0 * steps).ceil() as usize);
        let mut values = screen::about_line(&self.rest);
        values.resize(coverage.len, 0.0);
        let harmonics = self.fit.harmonics.len() / self.fit.repeats;
        let observations =
            Observations::Even { values, coverage, period: steps, harmonics, track: None };
        let period = Period {
            length,
            low: length * cycles / (cycles + slip),
            high: length * cycles / (cycles - slip),
            strength,
            p_value: self.fit.p_value,
            wanders: false,
            jitter: 0.0,
        };
        Significant::new(period, observations)
    }
}

/// Lists a candidate, unless the spectrum has turned it down at a smaller p-value.
fn turn_down(findings: &mut Findings, candidate: Candidate) {
    let is_same = |other: &&mut Candidate| (other.period / candidate.period - 1.0).abs() < 1e-6;
    match findings.rejected.iter_mut().find(is_same) {
        Some(other) if other.p_value > candidate.p_value => *other = candidate,
        Some(_) => {}
        None => findings.rejected.push(candidate),
    }
}

/// The mean cycle of this `period`, at each sample.
pub(crate) fn mean_cycle(values: &[f64], period: f64) -> Vec<f64> {
    let bins = (period.round() as usize).max(2);
    let places = || (0..values.len()).map(|i| bin_of(i as f64 / period, bins));
    let fold = Fold::new(bins, places().zip(detrended(values, bins)));
    places().map(|bin| fold.mean(bin)).map(|mean| if mean.is_nan() { 0.0 } else { mean }).collect()
}

/// The variance of what moves faster than two cycles of this `period`.
pub(crate) fn about_level(values: &[f64], period: f64) -> f64 {
    let line_free = screen::about_line(values).into_iter().zip(values);
    let scale = screen::size(values);
    let known =
        line_free.map(|(rest, y)| if y.is_finite() { f64::from(rest) * scale } else { f64::NAN });
    known_variance(detrended(
        &known.collect::<Vec<_>>(),
        (2.0 * period).max(SHORTEST_TREND) as usize,
    ))
}

fn known_variance(mut values: Vec<f64>) -> f64 {
    values.retain(|value| value.is_finite());
    variance(&values)
}
