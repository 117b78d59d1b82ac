//! Coarse values that were copied to finer rows, or joined by straight lines.

use super::{GLANCE, Source, bends, changes, largest};
use crate::axis::grid::Grid;
use crate::series::{Clock, DAY, Lattice, MONTH, Month, PeriodUnit};
use crate::stats::vector::nearest;

/// Filling every other row leaves half of them plain. This allows for gaps.
const LEAST_PLAIN: f64 = 0.4;

/// A value is near the line through its neighbours if it bends by under this share of the slope.
const SLIGHT_BEND: f64 = 0.25;

/// A knot may lie this many samples from its slot, or this far from the start of a mean month.
const REACH: (f64, f64) = (0.6, 3.0 * DAY);

/// The least step of a source: two samples, less an error of its estimate.
const FINEST: f64 = 1.99;

/// This share of the knots must lie on the lattice. The others may be corrections.
const ON_LATTICE: f64 = 0.9;

/// −ln of the chance that as many knots at random lie on it: about one in a thousand.
const LEAST_SURPRISAL: f64 = 7.0;

/// The values at the knots, if a series changes or bends only at evenly spaced ones.
pub(super) fn source(grid: &Grid<'_>) -> Option<Source> {
    let values = &grid.values[grid.values.iter().position(|value| value.is_finite())?..];
    let first = &values[..values.len().min(GLANCE)];
    let is_mostly = |plain: usize| plain as f64 >= LEAST_PLAIN * first.len() as f64;
    let held = || {
        is_mostly(changes(first).filter(|&change| change == 0.0).count())
            .then(|| at_knots(grid, knots(changes(&grid.values), 0.0), 0.5, "forward-filled"))?
    };
    let joined = || {
        let pairs = bends(first).zip(changes(first));
        let straight = pairs.filter(|(bend, change)| bend.abs() < SLIGHT_BEND * change.abs());
        is_mostly(straight.count()).then(|| {
            at_knots(grid, knots(bends(&grid.values), rounding(values)), 0.0, "interpolated")
        })?
    };
    // A square or a triangular wave is made of such pieces too, and is best read as it is.
    let gently_joined = || {
        let tolerance = rounding(first);
        let is_straight = bends(first).filter(|bend| bend.abs() <= tolerance).count();
        is_mostly(is_straight).then(|| at_knots(grid, hidden_knots(grid)?, 0.0, "interpolated"))?
    };
    held().or_else(joined).or_else(gently_joined).filter(|source| !recurs(&source.values))
}

/// The places, from 1, at which a change or a bend is over `tolerance`.
fn knots(sizes: impl Iterator<Item = f64>, tolerance: f64) -> Vec<usize> {
    sizes.zip(1..).filter(|pair| pair.0.abs() > tolerance).map(|pair| pair.1).collect()
}

/// Knots at which a series bends by less than its rounding. Interpolation starts and ends at one,
/// so they are tried at each even division of the series, and at the calendar's months.
fn hidden_knots(grid: &Grid<'_>) -> Option<Vec<usize>> {
    /// With fewer samples between them, the knots are plain to see if they matter.
    const SHORTEST_PIECE: usize = 6;
    /// Fewer pieces would fit many a smooth curve.
    const FEWEST_PIECES: usize = 8;
    let (values, last) = (&grid.values, grid.values.len() - 1);
    let tolerance = rounding(values) / 2.0;
    let is_straight = |ends: &[usize], tolerance: f64| {
        let piece = &values[ends[0]..=ends[1]];
        let slope = (piece[piece.len() - 1] - piece[0]) / (piece.len() - 1) as f64;
        piece.iter().zip(0..).all(|(y, i)| (y - piece[0] - slope * f64::from(i)).abs() <= tolerance)
    };
    // A curve that is merely smooth would be as straight across the knots as between them.
    let fits = |knots: &Vec<usize>| {
        let across = |near: &[usize]| [near[0].midpoint(near[1]), near[1].midpoint(near[2])];
        knots.len() > FEWEST_PIECES
            && knots.windows(2).all(|ends| is_straight(ends, tolerance))
            && 2 * knots
                .windows(3)
                .filter(|near| !is_straight(&across(near), 2.0 * tolerance))
                .count()
                > knots.len()
    };
    let by_months =
        [0, 1].into_iter().flat_map(|eve| [12, 3, 1].map(|months| month_knots(grid, months, eve)));
    let even =
        (SHORTEST_PIECE..=last / FEWEST_PIECES).rev().filter(|&step| last.is_multiple_of(step));
    by_months.chain(even.map(|step| (0..=last).step_by(step).collect())).find(fits)
}

/// The daily rows that lie `eve` days before every so many `months` begin.
fn month_knots(grid: &Grid<'_>, months: i64, eve: i64) -> Vec<usize> {
    if grid.unit != PeriodUnit::Seconds || grid.lattice.step != DAY {
        return Vec::new();
    }
    let first = grid.calendar.day(grid.calendar.read(Clock::Wall, grid.lattice.start)) + eve;
    let all =
        std::iter::successors(Some(Month::holding(first)), |month| Some(Month::holding(month.end)));
    let begun = all.take(grid.values.len() / 28 + 2).filter(|month| month.number % months == 0);
    let rows = begun.filter_map(|month| usize::try_from(month.first - first).ok());
    rows.filter(|&row| row < grid.values.len()).collect()
}

/// The largest bend that rounding can put in a straight line: two units of the last digit.
fn rounding(values: &[f64]) -> f64 {
    /// Single precision keeps about this many digits.
    const DIGITS: i32 = 7;
    let size = largest(values);
    let is_unit = |unit: &f64| {
        let off = |value: &f64| (value / unit - nearest(value / unit)).abs();
        !values.iter().any(|value| off(value) > 0.1)
    };
    let top = size.log10().floor() as i32;
    let unit = (1..DIGITS).map(|digit| 10f64.powi(top.saturating_sub(digit))).find(is_unit);
    2.01 * unit.unwrap_or(0.0) + 4.0 * f64::from(f32::EPSILON) * size
}

/// The source whose values lie at `knots`. Where one is missing, because it did not change, the
/// series is read this `share` of a step after its slot.
pub(super) fn at_knots(
    grid: &Grid<'_>,
    knots: Vec<usize>,
    share: f64,
    made: &str,
) -> Option<Source> {
    let crowded = knots.windows(2).filter(|pair| pair[1] - pair[0] == 1).count();
    if knots.len() < 3 || crowded as f64 > (1.0 - ON_LATTICE) * knots.len() as f64 {
        return None;
    }
    let (fine, is_dated) = (grid.lattice.step, grid.unit == PeriodUnit::Seconds);
    let times: Vec<f64> = knots.iter().map(|&knot| knot as f64 * fine).collect();
    let lattice = Lattice::find(&times, is_dated)?;
    let (start, step) = (lattice.start / fine, lattice.step / fine);
    let is_monthly = is_dated && lattice.step % (MONTH / 2.0) == 0.0;
    let reach = if is_monthly { REACH.0 + REACH.1 / fine } else { REACH.0 };
    let first = start - (start / step + share).floor() * step;
    let slot = |knot: usize| ((knot as f64 - first) / step).round();
    let is_on = |knot: &&usize| (first + slot(**knot) * step - **knot as f64).abs() <= reach;
    let on_lattice = knots.iter().filter(is_on).count() as f64;
    if step < FINEST
        || on_lattice < ON_LATTICE * knots.len() as f64
        || (on_lattice - 1.0) * (step / (2.0 * reach)).ln() < LEAST_SURPRISAL
    {
        return None;
    }
    let places = (0..).map(|slot| (first + (f64::from(slot) + share) * step).round() as usize);
    let mut values: Vec<f64> = places.map_while(|place| grid.values.get(place).copied()).collect();
    for &knot in knots.iter().filter(is_on) {
        let slot = slot(knot) as usize;
        values.resize(values.len().max(slot + 1), f64::NAN);
        values[slot] = grid.values[knot];
    }
    Some(Source::new(grid, values, (first, step), made))
}

/// Whether the values repeat exactly, at least twice.
fn recurs(values: &[f64]) -> bool {
    /// A longer pattern is found at the coarse step just as well, and this bounds the cost.
    const LONGEST: usize = 256;
    let tolerance = 1e-9 * largest(values);
    (1..=LONGEST.min(values.len() / 2))
        .any(|lag| !values.iter().zip(&values[lag..]).any(|(a, b)| (a - b).abs() > tolerance))
}
