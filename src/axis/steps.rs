//! Lengths that were given in sampling steps, such as `12steps`.

use std::borrow::Cow;

use super::{Options, Samples, clocks};
use crate::series::{Clock, DAY, Lattice, Length, PeriodUnit, Series, Values, WEEK};
use crate::{Error, Result};

/// The options with each such length in the unit of the series' times.
pub(crate) fn resolved<'a>(series: &Series<'_>, options: &'a Options) -> Result<Cow<'a, Options>> {
    let Some(counted) = options.lengths().find(|length| length.is_in_steps()) else {
        return Ok(Cow::Borrowed(options));
    };
    if matches!(series.values, Values::Events) {
        return Err(Error::usage(format!(
            "the period {counted} is in steps, and events have none"
        )));
    }
    // A series with under two times has no step, and is too short for any period.
    let step = Some(step(series, options)).filter(|step| step.is_normal()).unwrap_or(1.0);
    let resolve = |length: Length| length.with_step(step, series.times.unit());
    Ok(Cow::Owned(Options {
        min_period: options.min_period.map(resolve),
        max_period: options.max_period.map(resolve),
        periods: options.periods.iter().copied().map(resolve).collect(),
        ..options.clone()
    }))
}

/// The step that `season_length` counts in, or the typical gap between uneven times.
fn step(series: &Series<'_>, options: &Options) -> f64 {
    let samples = Samples::new(series, options.zone.as_ref());
    let (calendar, is_dated) = (&samples.line.calendar, series.times.unit() == PeriodUnit::Seconds);
    let lattices = [Clock::Elapsed, Clock::Wall]
        .map(|clock| Lattice::find(&calendar.readings(clock, &samples.at), is_dated));
    let exact = lattices.into_iter().flatten().find(|lattice| lattice.is_exact);
    match exact.or(lattices[0]).map(|lattice| lattice.step) {
        Some(DAY) if is_dated => clocks::workdays(calendar, &samples.at, &samples.values)
            .map_or(DAY, |workdays| WEEK / f64::from(workdays.count())),
        Some(step) => step,
        None => samples.typical_gap(),
    }
}
