//! Whether `01/03/24` begins with the day, the month or the year.

use serde::{Deserialize, Serialize};

use super::day_number;
use super::spelling::{OpenDate, full_year};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::table) enum Order {
    Dmy,
    Mdy,
    Ymd,
}

impl Order {
    const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dmy => "dmy",
            Self::Mdy => "mdy",
            Self::Ymd => "ymd",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|order| order.name().eq_ignore_ascii_case(name.trim()))
    }

    pub(super) fn day_number(self, date: OpenDate) -> Option<i64> {
        let [first, second, third] = date.fields.map(i64::from);
        let year = if date.has_short_year { full_year(third) } else { third };
        match self {
            Self::Dmy => day_number(year, second, first),
            Self::Mdy => day_number(year, first, second),
            Self::Ymd if date.has_short_year => day_number(full_year(first), second, third),
            Self::Ymd => None,
        }
    }

    /// Whether `date` is no date in this order, but is one with day and month swapped.
    pub(in crate::table) fn is_contradicted_by(self, date: OpenDate) -> bool {
        let swapped = match self {
            Self::Dmy => Self::Mdy,
            Self::Mdy => Self::Dmy,
            Self::Ymd => return false,
        };
        self.day_number(date).is_none() && swapped.day_number(date).is_some()
    }
}

/// Whether `date` is a date in any order.
pub(in crate::table) fn is_possible(date: OpenDate) -> bool {
    any_day_number(date).is_some()
}

pub(super) fn any_day_number(date: OpenDate) -> Option<i64> {
    Order::ALL.iter().find_map(|order| order.day_number(date))
}

/// What the dates of a column have shown so far.
#[derive(Debug, Default)]
pub(in crate::table) struct OrderEvidence {
    example: Option<String>,
    /// For each of [`Order::ALL`], a date that rules it out.
    against: [Option<String>; 3],
    day_and_month_differ: bool,
    has_other_marks_than_dots: bool,
    /// The values seen in the first and in the third field, as bits.
    firsts: u128,
    thirds: u128,
}

impl OrderEvidence {
    pub(in crate::table) fn observe(&mut self, date: OpenDate, text: &str) {
        let fits = Order::ALL.map(|order| order.day_number(date).is_some());
        if !fits.contains(&true) {
            return;
        }
        for (against, fits) in self.against.iter_mut().zip(fits) {
            if !fits && against.is_none() {
                *against = Some(text.to_owned());
            }
        }
        let [first, second, third] = date.fields;
        if self.example.is_none() || (first != second && !self.day_and_month_differ) {
            self.example = Some(text.to_owned());
        }
        self.day_and_month_differ |= first != second;
        self.has_other_marks_than_dots |= !date.is_dotted;
        self.firsts |= 1 << (first % 100);
        self.thirds |= 1 << (third % 100);
    }

    /// Whether more dates could only contradict the answer, and not change it.
    pub(in crate::table) fn is_enough(&self) -> bool {
        self.possible().len() <= 1
    }

    /// Whether day and month could be either way round, and it has made no difference.
    pub(in crate::table) fn is_symmetric(&self) -> bool {
        self.has_other_marks_than_dots && !self.day_and_month_differ
    }

    fn possible(&self) -> Vec<Order> {
        let open = Order::ALL.into_iter().zip(&self.against);
        let mut orders: Vec<_> = open.filter(|(_, no)| no.is_none()).map(|(o, _)| o).collect();
        // Most dd/mm/yy are also yy/mm/dd. The year is the field that takes fewer values, unless
        // that field holds only the days on which monthly rows are dated.
        const MONTHLY_DAYS: u128 = 1 << 1 | 1 << 15 | 0b1111 << 28;
        let year_may_lead =
            self.firsts.count_ones() < self.thirds.count_ones() && self.firsts & !MONTHLY_DAYS != 0;
        if orders.len() > 1 && !year_may_lead {
            orders.retain(|order| *order != Order::Ymd);
        }
        orders
    }

    /// The order, once the whole column has been seen or the evidence is enough.
    pub(in crate::table) fn settle(&self) -> Result<Option<Order>> {
        let Some(example) = &self.example else { return Ok(None) };
        match self.possible()[..] {
            [order] => Ok(Some(order)),
            // No country writes the month first with dots.
            [Order::Dmy, Order::Mdy]
                if !self.day_and_month_differ || !self.has_other_marks_than_dots =>
            {
                Ok(Some(Order::Dmy))
            }
            [] => {
                let [month_first, day_first, _] =
                    self.against.each_ref().map(|text| text.as_deref().unwrap_or_default());
                Err(Error::data(format!(
                    "{day_first:?} has the day first and {month_first:?} the month; write them \
                     alike, or choose one order with --date-format dmy or mdy"
                )))
            }
            ref orders => {
                let names: Vec<_> = orders.iter().map(|order| order.name()).collect();
                Err(Error::usage(format!(
                    "no date shows which of day, month and year comes first in {example:?}; say \
                     which with --date-format {}",
                    names.join(" or ")
                )))
            }
        }
    }
}
