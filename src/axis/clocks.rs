//! Which clock a series follows.

use crate::series::{Calendar, Clock, DAY, WEEK, Weekdays};
use crate::stats::{Fold, bin_of, detrended, tamed};

/// A daily or weekly fold that stands out by less than this says nothing about the clock.
const PROMINENT: f64 = 3.0;

/// A fold's bins are no narrower than this many seconds, which is ample to see an hour's shift.
const FINEST_BIN: f64 = 600.0;

/// Fewer rows than this may miss a weekday by chance.
const FEWEST_WORKDAYS: usize = 12;

/// Whether the values' daily or weekly cycle lines up better by the wall clock than by elapsed
/// time. `step` is their typical spacing.
pub(super) fn follows_wall_clock(
    calendar: &Calendar,
    at: &[f64],
    values: &[f64],
    step: f64,
) -> bool {
    let rest = tamed(detrended(values, (DAY / step).round().max(4.0) as usize));
    let wall = calendar.readings(Clock::Wall, at);
    let gain = |length: f64| {
        let bins = (length / step.max(FINEST_BIN)).round().max(2.0) as usize;
        let fold = |times: &[f64]| {
            let places = times.iter().map(|time| bin_of((time - times[0]) / length, bins));
            Fold::new(bins, places.zip(rest.iter().copied()))
        };
        let (by_wall, by_elapsed) = (fold(&wall), fold(at));
        (by_wall.prominence(), by_wall.left() < by_elapsed.left())
    };
    let (daily, weekly) = (gain(DAY), gain(WEEK));
    let (prominence, is_better) = if weekly.0 > daily.0 { weekly } else { daily };
    prominence > PROMINENT && is_better
}

/// Whether events crowd into fewer times of day by the wall clock than by elapsed time.
pub(super) fn events_follow_wall_clock(calendar: &Calendar, at: &[f64]) -> bool {
    const BINS: usize = 48;
    let crowding = |clock: Clock| {
        let mut counts = [0.0f64; BINS];
        let times = calendar.readings(clock, at);
        times.iter().for_each(|time| counts[bin_of((time - times[0]) / DAY, BINS)] += 1.0);
        counts.iter().map(|count| count * count).sum::<f64>()
    };
    crowding(Clock::Wall) > 1.02 * crowding(Clock::Elapsed)
}

/// The days of the week that have values, if daily rows leave out some and keep at least four.
pub(super) fn workdays(calendar: &Calendar, at: &[f64], values: &[f64]) -> Option<Weekdays> {
    let known = at.iter().zip(values).filter(|pair| pair.1.is_finite());
    let days = known.map(|(&at, _)| Weekdays::of(calendar.day(calendar.read(Clock::Wall, at))));
    let (count, seen) =
        days.fold((0, Weekdays(0)), |all, day| (all.0 + 1, Weekdays(all.1.0 | day.0)));
    (count >= FEWEST_WORKDAYS && (4..7).contains(&seen.count())).then_some(seen)
}
