//! The second step for any numbers on a grid: a running total is searched by its increments.

use super::alpha::{RARE, USUAL, on_share};
use super::grid::Grid;
use super::{Answer, Axis, Options, seasons};
use crate::Result;
use crate::detect::Background;
use crate::series::Counter;

/// Searches the numbers of a grid, or their increments if they are a counter.
pub(super) fn search(grid: &Grid<'_>, options: &Options) -> Result<Answer> {
    let as_values = |options: &Options| seasons::search(grid, &grid.values, options);
    let Some(counter) = Counter::of(&grid.values, options.is_counter) else {
        return as_values(options);
    };
    // Resets on a schedule, or at one height, may be a sawtooth, whose increments have no period.
    let may_be_sawtooth = options.is_counter.is_none()
        && (counter.is_capped || counter.resets_regularly(grid.values.len()));
    let share = if may_be_sawtooth { USUAL } else { 1.0 };
    let (findings, axis) =
        on_share(options, share, |options| seasons::search(grid, &grid.increments(), options))?;
    if matches!(findings.background, Background::TooShort | Background::Constant) {
        // Nothing was searched, so no alpha was spent.
        return as_values(options);
    }
    if may_be_sawtooth && findings.significant.is_empty() {
        return on_share(options, RARE, as_values);
    }
    Ok(of_counter((grid.counted(findings), axis), &counter))
}

/// The answer for a counter, from that for its increments. A total that only rises is not noise.
pub(super) fn of_counter((mut findings, axis): Answer, counter: &Counter) -> Answer {
    if findings.background == Background::Noise {
        findings.background = Background::Drift;
    }
    findings.notes.push(match counter.resets.len() {
        0 => "counter: judged by its increments".to_owned(),
        1 => "counter with 1 reset: judged by its increments".to_owned(),
        resets => format!("counter with {resets} resets: judged by its increments"),
    });
    (findings, Axis { is_counter: true, ..axis })
}
