//! How a table's times and values are read, settled once for every share of it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Value;
use super::columns::Column;
use super::notation::Time;
use crate::{Error, Result};

/// All that inference takes from the cells, once the columns are named. It travels as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reading {
    time: Option<Time>,
    values: Vec<Value>,
}

impl Reading {
    /// How `source`, which is a sample of the table, was found to be written.
    #[cfg(feature = "python")]
    pub(crate) fn of(source: &dyn crate::table::Source, layout: &super::Layout) -> Result<Self> {
        use crate::series::NO_TIME;
        use crate::table::columns::cells::UNREADABLE;
        use crate::table::dates::DAY_SECONDS;
        use crate::table::decode::Decoder;

        let mut time = layout.time.clone();
        if let Some(time) = &mut time {
            let day = DAY_SECONDS * time.reader.per_second;
            let is_date =
                |&ticks: &i64| ticks % day == 0 || [NO_TIME, UNREADABLE as i64].contains(&ticks);
            let (decoder, mut are_dates) = (Decoder::new(source, layout, false)?, true);
            for part in 0..source.parts() {
                for chunk in decoder.chunks(part)? {
                    are_dates &= chunk?.block.lane(0).iter().all(is_date);
                }
            }
            time.are_dates = Some(are_dates);
        }
        Ok(Self { time, values: layout.values.clone() })
    }

    /// The time, from `columns` in the order of [`Layout::time_names`](super::Layout::time_names).
    pub(super) fn time(&self, columns: &[&Column]) -> Option<Time> {
        let columns = columns.iter().map(|column| column.index).collect();
        self.time.clone().map(|time| Time { columns, ..time })
    }

    pub(super) fn values(&self, columns: &[&Column]) -> Vec<Value> {
        let placed = |(value, column): (&Value, &&Column)| Value { column: column.index, ..*value };
        self.values.iter().zip(columns).map(placed).collect()
    }
}

impl FromStr for Reading {
    type Err = Error;

    fn from_str(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|cause| {
            Error::usage(format!("the driver runs another release of periodik ({cause})"))
        })
    }
}
