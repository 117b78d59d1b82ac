//! Where to label an axis, and with what.
//!
//! Plotters' key points do not serve. Its years and weeks count from the first date (1749, 1799,
//! ...), its numbers give one tick on a span below 2e-16, and it hangs on a span that overflows.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use crate::series::{DAY, HOUR, MONTH, PeriodUnit, WEEK, YEAR};

/// A place on an axis, and its label.
pub(super) type Tick = (f64, String);

/// The least and the greatest value on an axis.
pub(super) type Span = (f64, f64);

const MINUTE: f64 = 60.0;

/// The round lengths of time between a second and a year.
#[rustfmt::skip]
const ROUND_DURATIONS: [f64; 23] = [
    1.0, 2.0, 5.0, 10.0, 15.0, 30.0,
    MINUTE, 2.0 * MINUTE, 5.0 * MINUTE, 10.0 * MINUTE, 15.0 * MINUTE, 30.0 * MINUTE,
    HOUR, 2.0 * HOUR, 3.0 * HOUR, 6.0 * HOUR, 12.0 * HOUR,
    DAY, 2.0 * DAY, WEEK, MONTH, 3.0 * MONTH, 6.0 * MONTH,
];

/// 1970 began on a Thursday.
pub(super) const FIRST_MONDAY: f64 = 4.0 * DAY;

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_number(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0)
}

fn round_duration(least: f64) -> f64 {
    match ROUND_DURATIONS.into_iter().find(|&length| length >= least) {
        _ if least < 1.0 => round_number(least),
        Some(length) => length,
        None => YEAR * round_number(least / YEAR).max(1.0),
    }
}

fn multiples(step: f64, (low, high): Span) -> impl Iterator<Item = f64> {
    // The bound ends it where the step is lost in the rounding of the values.
    let all = (0..50).map(move |index| ((low / step).ceil() + f64::from(index)) * step + 0.0);
    all.take_while(move |value| *value <= high + step * 1e-9)
}

/// At most `most` + 1 round numbers.
pub(super) fn numbers(span: Span, most: usize) -> Vec<Tick> {
    let step = round_number(span.1 / most as f64 - span.0 / most as f64);
    let exponent = |value: f64| (value.log10() + 1e-9).floor() as i32;
    let (finest, coarsest) = (exponent(step), exponent(span.0.abs().max(span.1.abs())));
    let decimals = |below: i32| below.saturating_sub(finest).clamp(0, 16) as usize;
    let label = |value: f64| match coarsest {
        _ if value == 0.0 => "0".to_owned(),
        ..-4 | 12.. if coarsest.saturating_sub(finest) < 8 || coarsest.abs() > 15 => {
            format!("{value:.0$e}", decimals(exponent(value.abs())))
        }
        9.. if finest >= 7 => format!("{:.1$}G", value / 1e9, decimals(9)),
        6.. if finest >= 4 => format!("{:.1$}M", value / 1e6, decimals(6)),
        4.. if finest >= 3 => format!("{:.0}k", value / 1e3),
        _ => format!("{value:.0$}", decimals(0)),
    };
    multiples(step, span).map(|value| (value, label(value).replace('-', "−"))).collect()
}

/// Round lengths from 0 up to `length`.
pub(super) fn lengths(length: f64, unit: PeriodUnit, most: usize) -> Vec<Tick> {
    if unit != PeriodUnit::Seconds {
        return numbers((0.0, length), most);
    }
    let label = |at: f64| if at == 0.0 { "0".to_owned() } else { unit.label_within(at, at * 1e-6) };
    let step = round_duration(length / most as f64);
    multiples(step, (0.0, length)).map(|at| (at, label(at))).collect()
}

/// Round lengths for an axis of their logarithms, none nearer to the last than `apart`.
pub(super) fn log_lengths((low, high): Span, unit: PeriodUnit, apart: f64) -> Vec<Tick> {
    let decades = |scale: f64, from: i32| {
        let powers = (from..=(high - scale.log10()).ceil() as i32).map(|power| 10f64.powi(power));
        powers.flat_map(move |power| [1.0, 2.0, 5.0].map(|factor| factor * power * scale))
    };
    let small = decades(1.0, low.floor() as i32);
    // Earlier ones have the first claim on the room.
    let mut lengths: Vec<f64> = match unit {
        PeriodUnit::Seconds => {
            let units = [YEAR, DAY, WEEK, HOUR, MINUTE, MONTH];
            let tens = decades(YEAR, 0).step_by(3).chain(small.take_while(|length| *length < 20.0));
            units.into_iter().chain(tens).chain(decades(YEAR, 0)).chain(ROUND_DURATIONS).collect()
        }
        _ => small.clone().step_by(3).chain(small).collect(),
    };
    lengths.retain(|length| (low..=high).contains(&length.log10()));
    let mut ticks: Vec<Tick> = Vec::new();
    for length in lengths {
        if ticks.iter().all(|(at, _)| (at - length.log10()).abs() >= apart) {
            ticks.push((length.log10(), unit.label(length)));
        }
    }
    ticks
}

/// The reading of a wall clock, from its seconds since 1970.
pub(super) fn civil(seconds: f64) -> Option<DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_second(seconds.floor() as i64).ok()?))
}

/// Round dates or times of day, on an axis of seconds since `origin`.
pub(super) fn dates(origin: f64, span: Span, most: usize) -> Vec<Tick> {
    let step = round_duration((span.1 - span.0) / most as f64);
    let since_1970 = (origin + span.0, origin + span.1);
    let (pattern, places): (&str, Vec<f64>) = match step {
        ..1.0 => {
            let elapsed = lengths(span.1 - span.0, PeriodUnit::Seconds, most).into_iter();
            return elapsed.map(|(at, label)| (span.0 + at, format!("+{label}"))).collect();
        }
        ..MINUTE => ("%H:%M:%S", multiples(step, since_1970).collect()),
        ..DAY => ("%-d %b %H:%M", multiples(step, since_1970).collect()),
        ..MONTH => {
            let from_monday = (since_1970.0 - FIRST_MONDAY, since_1970.1 - FIRST_MONDAY);
            ("%a %-d %b", multiples(step, from_monday).map(|at| at + FIRST_MONDAY).collect())
        }
        ..YEAR => ("%b %Y", month_starts(step, since_1970)),
        _ => ("%Y", month_starts(step, since_1970)),
    };
    let tick = |at: f64| Some((at - origin, civil(at)?.strftime(pattern).to_string()));
    places.into_iter().filter_map(tick).collect()
}

fn month_starts(step: f64, (low, high): Span) -> Vec<f64> {
    let months = |seconds: f64| seconds / MONTH + 1970.0 * 12.0;
    let start = |month: f64| {
        let date = Date::new((month / 12.0).floor() as i16, month.rem_euclid(12.0) as i8 + 1, 1);
        Some(Offset::UTC.to_timestamp(date.ok()?.into()).ok()?.as_second() as f64)
    };
    let near = multiples((step / MONTH).round(), (months(low) - 1.0, months(high) + 1.0));
    near.filter_map(start).filter(|at| (low..=high).contains(at)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ticks: Vec<Tick>) -> String {
        ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn numbers_keep_the_digits_that_tell_them_apart() {
        assert_eq!(labels(numbers((-0.25, 0.45), 4)), "−0.2|0|0.2|0.4");
        assert_eq!(labels(numbers((1e6, 2.1e6), 3)), "1.0M|1.5M|2.0M");
        assert_eq!(labels(numbers((1e12, 1e12 + 1.0), 1)), "1000000000000|1000000000001");
        assert_eq!(labels(numbers((0.0, 3e-9), 2)), "0|2e−9");
    }

    #[test]
    fn dates_fall_on_the_calendar() {
        let march_2024 = 1_709_251_200.0;
        assert_eq!(labels(dates(march_2024, (0.0, 15.0 * DAY), 3)), "Mon 4 Mar|Mon 11 Mar");
        assert_eq!(labels(dates(march_2024, (0.0, 200.0 * DAY), 3)), "Apr 2024|Jul 2024");
        assert_eq!(labels(dates(0.0, (-25.0 * YEAR, 5.0 * YEAR), 3)), "1950|1960|1970");
        assert_eq!(labels(dates(march_2024, (1.0, 13.0 * HOUR), 3)), "1 Mar 06:00|1 Mar 12:00");
    }

    #[test]
    fn a_spectrum_is_labelled_in_calendar_units() {
        let span = ((2.0 * HOUR).log10(), (5.0 * WEEK).log10());
        assert_eq!(labels(log_lengths(span, PeriodUnit::Seconds, 0.6)), "1d|1w|1mo|2h");
    }
}
