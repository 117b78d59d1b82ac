//! Times of a series' rows, given back in the type of the table's time column.

use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Decimal128Array, Float64Array, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, TimeUnit};

use super::Layout;
use super::columns::{Addition, Notation, Zoning};
use super::dates::{DAY_SECONDS, NANOS};
use crate::Result;
use crate::axis::Samples;
use crate::series::{Series, Time, Times};

/// The time of one row, as the series holds it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Moment {
    /// Ticks since 1970, or the row's number in its series.
    Whole(i64),
    Number(f64),
}

impl Moment {
    /// The nearest to a time that the table's time column can hold.
    pub(super) fn at(time: Time, layout: &Layout) -> Self {
        match (time, &layout.time) {
            (Time::Number(at), None) => Self::Whole(at.round() as i64),
            (Time::Number(at), Some(_)) => Self::Number(at),
            (Time::Own(nanos) | Time::Wall(nanos), column) => {
                let tick =
                    i128::from(NANOS / column.as_ref().map_or(1, |time| time.reader.per_second));
                Self::Whole(
                    (nanos + tick / 2).div_euclid(tick).clamp(i64::MIN.into(), i64::MAX.into())
                        as i64,
                )
            }
        }
    }

    /// The time of the sample at this `place`.
    pub(super) fn of(series: &Series<'_>, samples: &Samples, place: usize) -> Self {
        let row = samples.row_of(place);
        match series.times {
            Times::Rows => Self::Whole(row as i64),
            Times::Numbers(times) => Self::Number(times[row]),
            Times::Instants { ticks, .. } => Self::Whole(ticks[row]),
        }
    }
}

/// A column of times for each of the lists, all of one type. Times that were written as text,
/// digits, weeks or serial dates, or in several columns, come back as dates or timestamps.
pub(super) fn columns<const N: usize>(
    layout: &Layout,
    lists: [Vec<Option<Moment>>; N],
) -> Result<Vec<ArrayRef>> {
    let whole = |moment: &Option<Moment>| match *moment {
        Some(Moment::Whole(ticks)) => Some(ticks),
        _ => None,
    };
    let number = |moment: &Option<Moment>| match *moment {
        Some(Moment::Number(number)) => Some(number),
        _ => None,
    };
    let Some(time) = &layout.time else {
        return Ok(lists
            .iter()
            .map(|list| Arc::new(list.iter().map(whole).collect::<Int64Array>()) as _)
            .collect());
    };
    let (reader, own) = (&time.reader, layout.time_type());
    let day = DAY_SECONDS * reader.per_second;
    let is_naive = matches!(reader.zoning, Zoning::Naive);
    let are_midnights = || lists.iter().flatten().filter_map(whole).all(|ticks| ticks % day == 0);
    let is_timed =
        time.has_time_of_day || reader.additions.iter().any(|part| *part >= Addition::Hour);
    let are_dates = is_naive && !is_timed && time.are_dates.unwrap_or_else(are_midnights);
    let column = |list: &Vec<Option<Moment>>| -> Result<ArrayRef> {
        let ticks = || list.iter().map(whole).collect::<Int64Array>();
        let as_own = |numbers: &dyn arrow::array::Array| match own.filter(|own| own.is_numeric()) {
            Some(own) => cast(numbers, own),
            None => Ok(arrow::array::make_array(numbers.to_data())),
        };
        let dates = || -> Date32Array { ticks().unary(|ticks| ticks.div_euclid(day) as i32) };
        Ok(match (&reader.notation, own) {
            (Notation::Numbers, _) if reader.origin != 0 => {
                let exact = |moment| reader.origin.checked_add(number(moment)? as i128);
                let exact = list.iter().map(exact).collect::<Decimal128Array>();
                as_own(&exact.with_precision_and_scale(38, 0)?)?
            }
            (Notation::Numbers, _) => as_own(&list.iter().map(number).collect::<Float64Array>())?,
            (
                _,
                Some(own @ (DataType::Timestamp(..) | DataType::Date64 | DataType::Duration(_))),
            ) if reader.notation == Notation::Ticks(reader.per_second) => cast(&ticks(), own)?,
            (Notation::Ticks(per_second), Some(own)) if own.is_numeric() => {
                as_own(&ticks().unary::<_, arrow::datatypes::Int64Type>(|ticks| {
                    ticks / (reader.per_second / per_second)
                }))?
            }
            (Notation::FractionalTicks(per_second), Some(own)) if own.is_numeric() => {
                let scale = (reader.per_second / per_second) as f64;
                as_own(
                    &ticks()
                        .unary::<_, arrow::datatypes::Float64Type>(|ticks| ticks as f64 / scale),
                )?
            }
            (Notation::Year, Some(_)) => {
                as_own(&arrow::compute::date_part(&dates(), arrow::compute::DatePart::Year)?)?
            }
            _ if are_dates => Arc::new(dates()),
            _ => cast(&ticks(), &timestamps(reader.per_second, &reader.zoning))?,
        })
    };
    lists.iter().map(column).collect()
}

fn timestamps(per_second: i64, zoning: &Zoning) -> DataType {
    let unit = match per_second {
        1 => TimeUnit::Second,
        1_000 => TimeUnit::Millisecond,
        1_000_000 => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    };
    let zone = match zoning {
        Zoning::Naive => None,
        Zoning::Zoned(zone) => Some(zone.name().into()),
        Zoning::Offsets { .. } => Some("UTC".into()),
    };
    DataType::Timestamp(unit, zone)
}
