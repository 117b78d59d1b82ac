//! The first step for any numbers on a grid: values that a pipeline made from fewer.
//!
//! Filling, rolling windows and rounding each leave a pattern that is no cycle of what was measured.

mod filled;
mod ramp;
mod rolling;
mod sparse;
mod weekends;

use std::borrow::Cow;

use super::grid::Grid;
use super::{Answer, Axis, Options, counters};
use crate::Result;
use crate::detect::{Background, Findings};
use crate::series::{Clock, Lattice};

/// This many of the first values show whether a closer look is worth its time.
const GLANCE: usize = 64;

/// The values that a series was made from.
struct Source {
    values: Vec<f64>,
    /// The place of the first and their step, in samples of the series.
    first: f64,
    step: f64,
    note: String,
}

impl Source {
    /// `made` says what was done to the values.
    fn new(grid: &Grid<'_>, values: Vec<f64>, (first, step): (f64, f64), made: &str) -> Self {
        let label = grid.unit.label(step * grid.lattice.step);
        Self { values, first, step, note: format!("{made}: judged at steps of {label}") }
    }
}

/// Searches the numbers of a grid, at their true step.
pub(super) fn search(grid: &Grid<'_>, options: &Options) -> Result<Answer> {
    if let Some(source) = sparse::source(grid) {
        // A counter is modelled by its rise from row to row, which these lack, so none is guessed.
        let is_counter = options.is_counter.or(Some(false));
        return search_source(grid, source, &Options { is_counter, ..options.clone() });
    }
    // The steps of a declared counter are its events.
    if options.is_counter == Some(true) {
        return counters::search(grid, options);
    }
    if ramp::is_rounded(&grid.values) {
        let span = grid.values.len() as f64 * grid.lattice.step;
        let notes = vec!["a smooth trend in rounded values".to_owned()];
        let findings =
            Findings { span, notes, background: Background::Drift, ..Findings::default() };
        return Ok((grid.counted(findings), Axis::even(grid.clock, grid.lattice)));
    }
    if let Some(source) = filled::source(grid).or_else(|| weekends::source(grid)) {
        return search_source(grid, source, options);
    }
    let answer = counters::search(grid, options)?;
    // The second search needs no alpha of its own, as it only follows one that has found a period.
    match rolling::source(grid, &answer.0).filter(|_| !answer.1.is_counter) {
        Some(source) => search_source(grid, source, options),
        None => Ok(answer),
    }
}

/// Judges the source. Periods are still counted in the series' own steps.
fn search_source(grid: &Grid<'_>, source: Source, options: &Options) -> Result<Answer> {
    let Lattice { start, step, .. } = grid.lattice;
    let (start, step) = (start + source.first * step, source.step * step);
    let coarse = Grid {
        values: Cow::Owned(source.values),
        times: None,
        lattice: Lattice { start, step, is_exact: true },
        clock: if grid.clock == Clock::Wall { Clock::Wall } else { Clock::Elapsed },
        ..*grid
    };
    let (mut findings, axis) = counters::search(&coarse, options)?;
    let mut note = source.note;
    if matches!(findings.background, Background::TooShort | Background::Constant) {
        findings.background = Background::Drift;
        note += ", which are too few";
    }
    findings.notes.insert(0, note);
    let Axis { month_clock, is_counter, .. } = axis;
    let axis = Axis { month_clock, is_counter, ..Axis::even(grid.clock, grid.lattice) };
    Ok((grid.counted(findings), axis))
}

/// The change from each value to the next.
fn changes(values: &[f64]) -> impl Iterator<Item = f64> + Clone {
    values.windows(2).map(|pair| pair[1] - pair[0])
}

/// The change in that change, at each value but the first and the last.
fn bends(values: &[f64]) -> impl Iterator<Item = f64> + Clone {
    values.windows(3).map(|near| (near[2] - near[1]) - (near[1] - near[0]))
}

/// The size of the largest known value.
fn largest(values: &[f64]) -> f64 {
    values.iter().filter(|value| value.is_finite()).fold(0.0, |most, value| most.max(value.abs()))
}
