//! Where the calendar starts a cycle.

use super::Axis;
use crate::series::{Calendar, Clock, DAY, MONTH, WEEK};

/// The first Monday of 1970.
const MONDAY: f64 = 4.0 * DAY;

/// The clock on which to count cycles of this `length` in a dated series that begins at `first`,
/// and a reading of it at which one starts: a midnight, a Monday, or the first of a month or a
/// year. `None` if the length is not the calendar's.
pub(crate) fn origin_of_cycles(
    calendar: &Calendar,
    axis: &Axis,
    length: f64,
    first: f64,
) -> Option<(Clock, f64)> {
    let is_whole = |ratio: f64| ratio >= 1.0 && (ratio - ratio.round()).abs() < 1e-9;
    let monday = -(calendar.origin as f64 - MONDAY).rem_euclid(length);
    let is_in_weeks = is_whole(length / WEEK);
    match axis.clock_of(length) {
        Clock::Elapsed | Clock::Wall | Clock::Workdays(_) if is_whole(length / MONTH) => {
            Some((Clock::MonthStarts, 0.0))
        }
        Clock::Elapsed | Clock::Wall if !is_whole(DAY / length) && !is_in_weeks => None,
        Clock::Elapsed => Some((Clock::Elapsed, monday - calendar.offset(first))),
        Clock::Wall => Some((Clock::Wall, monday)),
        clock => (is_in_weeks || is_whole(2.0 * length / MONTH)).then_some((clock, 0.0)),
    }
}
