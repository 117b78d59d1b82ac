//! The clocks that a series may follow, and their readings.

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::{DAY, MONTH, WEEK};

/// On a month clock every month has this many days; those that it lacks are skipped.
pub(crate) const MONTH_SLOTS: usize = 31;

/// On [`Clock::MonthEnds`], later days than this are counted back from the month's end.
const DAYS_FROM_START: i64 = 20;

/// On [`Clock::MonthWorkdays`], later working days than this are counted back from the end.
const WORKDAYS_FROM_START: i64 = 12;

/// Where [`Clock::MonthWorkdays`] puts the days off; no working day falls there.
const DAY_OFF_SLOT: i64 = 14;

/// Days of the week, as bits from Monday up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Weekdays(pub u8);

impl Weekdays {
    pub(crate) const MONDAY_TO_FRIDAY: Self = Self(0b001_1111);

    /// The one weekday of a day since 1970, which began on a Thursday.
    pub(crate) fn of(day: i64) -> Self {
        Self(1 << (day + 3).rem_euclid(7))
    }

    pub(crate) fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub(crate) fn holds(self, day: i64) -> bool {
        self.0 & Self::of(day).0 != 0
    }

    /// The day since 1970 that has `count` of these weekdays before it, and is one itself.
    pub(crate) fn day(self, count: i64) -> i64 {
        let monday = count.div_euclid(self.count().into()) * 7 - 3;
        (monday..monday + 7)
            .find(|&day| self.holds(day) && self.before(day) == count)
            .unwrap_or(monday)
    }

    /// How many of these weekdays came before `day`, counted from a Monday of 1969.
    fn before(self, day: i64) -> i64 {
        let this_week = Self(self.0 & (Self::of(day).0 - 1));
        (day + 3).div_euclid(7) * i64::from(self.count()) + i64::from(this_week.count())
    }
}

/// A way to measure time. Every clock keeps pace with elapsed time in the long run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Clock {
    /// Time as it passes.
    Elapsed,
    /// The clock on the wall, which jumps for daylight saving.
    Wall,
    /// These days share the week between them, and the others take no time.
    Workdays(Weekdays),
    /// Months of equal length, with days counted from the first.
    MonthStarts,
    /// Months of equal length, whose last days line up too.
    MonthEnds,
    /// Months of equal length, whose first and last working days line up.
    MonthWorkdays(Weekdays),
}

impl Clock {
    /// The month clocks, for a series whose working days are `workdays`.
    pub(crate) fn monthly(workdays: Option<Weekdays>) -> [Self; 3] {
        let workdays = workdays.unwrap_or(Weekdays::MONDAY_TO_FRIDAY);
        [Self::MonthStarts, Self::MonthEnds, Self::MonthWorkdays(workdays)]
    }

    /// Whether a clock that was read from a file can be used.
    pub(crate) fn is_sound(self) -> bool {
        match self {
            Self::Workdays(days) | Self::MonthWorkdays(days) => (1..128).contains(&days.0),
            _ => true,
        }
    }

    /// Where a month clock puts a day of `month`, in its own days since 1970.
    pub(crate) fn month_day(self, month: Month, day: i64) -> i64 {
        let (passed, slots) = (day - month.first, MONTH_SLOTS as i64);
        let slot = match self {
            Self::MonthEnds if passed >= DAYS_FROM_START => slots - (month.end - day),
            Self::MonthWorkdays(workdays) if !workdays.holds(day) => DAY_OFF_SLOT,
            Self::MonthWorkdays(workdays) => {
                match workdays.before(day) - workdays.before(month.first) {
                    worked @ ..WORKDAYS_FROM_START => worked,
                    _ => slots - (workdays.before(month.end) - workdays.before(day)),
                }
            }
            _ => passed,
        };
        month.number * slots + slot
    }
}

/// A month of the calendar, in days since 1970.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Month {
    /// How many months since 1970 came before it.
    pub number: i64,
    pub first: i64,
    /// The first day of the next.
    pub end: i64,
}

impl Month {
    pub(crate) fn holding(day: i64) -> Self {
        let second = Timestamp::from_second(day.saturating_mul(DAY as i64));
        let date = Offset::UTC.to_datetime(second.unwrap_or(Timestamp::MAX)).date();
        let first = day - i64::from(date.day() - 1);
        let number = (i64::from(date.year()) - 1970) * 12 + i64::from(date.month() - 1);
        Self { number, first, end: first + i64::from(date.days_in_month()) }
    }
}

/// Ties a series' times, in seconds from `origin`, to dates and to the wall clock.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Calendar {
    /// A midnight in UTC, in seconds since 1970.
    pub origin: i64,
    /// From when each offset of the wall clock holds, ascending. The first also holds before that.
    pub offsets: Vec<(f64, f64)>,
}

impl Calendar {
    /// How far the wall clock is ahead at a time.
    pub(crate) fn offset(&self, at: f64) -> f64 {
        let passed = self.offsets.partition_point(|change| change.0 <= at);
        self.offsets.get(passed.saturating_sub(1)).map_or(0.0, |change| change.1)
    }

    /// The time at which the wall clock shows a reading.
    pub(crate) fn elapsed(&self, wall: f64) -> f64 {
        wall - self.offset(wall - self.offset(wall))
    }

    /// Whether the wall clock is ever set forward or back.
    pub(crate) fn changes(&self) -> bool {
        self.offsets.iter().any(|change| change.1 != self.offsets[0].1)
    }

    /// The date of a reading of the wall clock, in days since 1970.
    pub(crate) fn day(&self, wall: f64) -> i64 {
        ((wall / DAY).floor().clamp(-1e12, 1e12) as i64) + self.origin / DAY as i64
    }

    /// What `clock` shows at a time, in seconds. The elapsed and wall clocks count from the
    /// origin, and the others from about 1970.
    pub(crate) fn read(&self, clock: Clock, at: f64) -> f64 {
        if clock == Clock::Elapsed {
            return at;
        }
        let wall = at + self.offset(at);
        let days = |whole: i64| whole as f64 + wall.rem_euclid(DAY) / DAY;
        match clock {
            Clock::Elapsed | Clock::Wall => wall,
            Clock::Workdays(workdays) => {
                days(workdays.before(self.day(wall))) * WEEK / f64::from(workdays.count())
            }
            Clock::MonthStarts | Clock::MonthEnds | Clock::MonthWorkdays(_) => {
                let day = self.day(wall);
                days(clock.month_day(Month::holding(day), day)) * MONTH / MONTH_SLOTS as f64
            }
        }
    }

    /// The time at which `clock` shows a reading.
    pub(crate) fn time_of(&self, clock: Clock, reading: f64) -> f64 {
        match clock {
            Clock::Elapsed => reading,
            Clock::Wall => self.elapsed(reading),
            // The others stay within a week of the time since 1970.
            _ => {
                let near = reading - self.origin as f64;
                let halve = |(early, late): (f64, f64), _| match early.midpoint(late) {
                    middle if self.read(clock, middle) < reading => (middle, late),
                    middle => (early, middle),
                };
                (0..40).fold((near - WEEK, near + WEEK), halve).1
            }
        }
    }

    /// What `clock` shows at each of the times.
    pub(crate) fn readings(&self, clock: Clock, times: &[f64]) -> Vec<f64> {
        times.iter().map(|&at| self.read(clock, at)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Thursday, 29 February 2024.
    const LEAP_DAY: i64 = 19_782;

    fn slot(clock: Clock, day: i64) -> i64 {
        clock.month_day(Month::holding(day), day) % 31
    }

    #[test]
    fn the_ends_of_months_line_up() {
        let end_of_march = LEAP_DAY + 31;
        assert_eq!(slot(Clock::MonthStarts, LEAP_DAY), 28);
        assert_eq!(slot(Clock::MonthEnds, LEAP_DAY), 30);
        assert_eq!(slot(Clock::MonthEnds, end_of_march), 30);
        assert_eq!(slot(Clock::MonthEnds, LEAP_DAY + 1), 0);
    }

    #[test]
    fn last_working_days_line_up() {
        let clock = Clock::MonthWorkdays(Weekdays::MONDAY_TO_FRIDAY);
        let (friday_29_march, monday_3_june) = (LEAP_DAY + 29, LEAP_DAY + 95);
        assert_eq!(slot(clock, LEAP_DAY), 30);
        assert_eq!(slot(clock, friday_29_march), 30);
        assert_eq!(slot(clock, friday_29_march + 1), DAY_OFF_SLOT);
        assert_eq!(slot(clock, monday_3_june), 0);
    }

    #[test]
    fn a_weekend_takes_no_working_time() {
        let calendar = Calendar { origin: LEAP_DAY * 86_400, offsets: Vec::new() };
        let read = |day: f64| calendar.read(Clock::Workdays(Weekdays::MONDAY_TO_FRIDAY), day * DAY);
        assert_eq!(read(1.0) - read(0.0), WEEK / 5.0);
        assert_eq!(read(4.0) - read(1.0), WEEK / 5.0);
    }
}
