//! pandas' periods, which Arrow holds as a count of them since 1970.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Field, Int64Type, TimeUnit};

use crate::Result;
use crate::table::dates::{day_number, month_named};

#[derive(Clone, Copy)]
pub(in crate::table) enum Periods {
    /// So many months each, and the month in which period 0 starts.
    Months(i64, i64),
    /// Likewise in days.
    Days(i64, i64),
    Workdays,
    /// So many ticks each.
    Ticks(i64, TimeUnit),
}

impl Periods {
    /// None unless the field holds periods.
    pub(in crate::table) fn of(field: &Field) -> Option<Self> {
        if field.extension_type_name()? != "pandas.period" || *field.data_type() != DataType::Int64
        {
            return None;
        }
        let metadata: serde_json::Value =
            serde_json::from_str(field.extension_type_metadata()?).ok()?;
        // A multiple, as in `15min`, is still counted in the plain unit.
        let frequency = metadata["freq"].as_str()?.trim_start_matches(char::is_numeric);
        let (unit, end) = frequency.split_once('-').unwrap_or((frequency, ""));
        let first_month = month_named(end).map_or(0, |last| last - 12);
        let weekdays = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
        let last_weekday = weekdays.iter().position(|day| *day == end).unwrap_or(0) as i64;
        Some(match unit {
            "Y" | "A" => Self::Months(12, first_month),
            "Q" => Self::Months(3, first_month),
            "M" => Self::Months(1, 0),
            // Week 1 ends on Sunday, 4 January 1970, or on a day after it.
            "W" => Self::Days(7, last_weekday - 10),
            "D" => Self::Days(1, 0),
            "B" => Self::Workdays,
            "h" | "H" => Self::Ticks(3600, TimeUnit::Second),
            "min" | "T" => Self::Ticks(60, TimeUnit::Second),
            "s" | "S" => Self::Ticks(1, TimeUnit::Second),
            "ms" | "L" => Self::Ticks(1, TimeUnit::Millisecond),
            "us" | "U" => Self::Ticks(1, TimeUnit::Microsecond),
            "ns" | "N" => Self::Ticks(1, TimeUnit::Nanosecond),
            _ => return None,
        })
    }

    pub(in crate::table) fn data_type(self) -> DataType {
        match self {
            Self::Ticks(_, unit) => DataType::Timestamp(unit, None),
            _ => DataType::Date32,
        }
    }

    /// When each period starts.
    pub(in crate::table) fn starts(self, ordinals: &ArrayRef) -> Result<ArrayRef> {
        let ordinals = ordinals.as_primitive::<Int64Type>();
        let start = |ordinal: i64| match self {
            Self::Months(each, first) => {
                let month = ordinal.checked_mul(each)?.checked_add(first)?;
                day_number(1970 + month.div_euclid(12), month.rem_euclid(12) + 1, 1)
            }
            Self::Days(each, first) => ordinal.checked_mul(each)?.checked_add(first),
            Self::Workdays => {
                // 1970 began on a Thursday.
                let since_monday = ordinal.checked_add(3)?;
                since_monday
                    .div_euclid(5)
                    .checked_mul(7)?
                    .checked_add(since_monday.rem_euclid(5) - 3)
            }
            Self::Ticks(each, _) => ordinal.checked_mul(each),
        };
        Ok(match self {
            Self::Ticks(..) => cast(&ordinals.unary_opt::<_, Int64Type>(start), &self.data_type())?,
            _ => Arc::new(ordinals.unary_opt::<_, Date32Type>(|at| start(at)?.try_into().ok())),
        })
    }
}
