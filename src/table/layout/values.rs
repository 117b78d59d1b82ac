//! Which columns are scanned, and whether as numbers or as states.

use ahash::AHashMap;
use serde::{Deserialize, Serialize};

use super::Table;
use super::candidate::SHORTEST_SERIES;
use super::columns::{Column, Hint, listed_names};
use super::notation::MOST;
use super::sample::{distinct, share};
use crate::table::columns::cells::{self, Kind};
use crate::{Error, Result};

/// Text with more different whole numbers than this counts something, and does not name states.
const MOST_NUMBERED_STATES: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::table) struct Value {
    pub column: usize,
    pub is_states: bool,
    /// Whether a cell can fail to be a number. A series in which all do is read as states.
    pub may_be_unreadable: bool,
}

/// The cells of a table whose time runs across, or else the column named `y` or `value`.
pub(super) fn named_value<'a>(free: &[&'a Column]) -> Option<&'a Column> {
    let named = |name: &str| free.iter().copied().find(|column| column.words == name);
    let across = free.iter().copied().find(|column| column.marked("across").is_some());
    across.or_else(|| named("y")).or_else(|| named("value"))
}

impl<'a> Table<'a> {
    /// Whether it could be scanned if it is no id and no time.
    pub(super) fn may_be_value(&self, column: &Column) -> bool {
        !column.is_index()
            && !column.is_from_path()
            && (is_numeric(column) || column.kind == Kind::Text)
    }

    /// Whether a text column holds measurements, and neither ids such as `007` nor states.
    pub(super) fn is_measurement_text(&self, column: &Column) -> Result<bool> {
        if column.kind != Kind::Text || !self.sample.has(column) {
            return Ok(false);
        } else if column.marked("mixed").is_some() {
            return Ok(true);
        } else if !self.is_number_text(column)? {
            return Ok(
                share(self.sample.texts(column)?, |text| cells::timedelta(&text).is_some()) >= MOST
            );
        }
        let is_fraction = |text: &String| text.contains('.') && text.parse::<f64>().is_ok();
        Ok(column.id_hint() == Hint::None && self.sample.texts(column)?.iter().any(is_fraction))
    }

    /// Whether a text column holds measurements for at least one of the ids.
    fn measures_some(&self, column: &Column, ids: &[&Column]) -> Result<bool> {
        if column.kind != Kind::Text || ids.is_empty() || self.has_lists || !self.sample.has(column)
        {
            return Ok(false);
        }
        let mut series: AHashMap<u64, Vec<f64>> = AHashMap::new();
        for (key, &number) in
            self.keys(ids)?.into_iter().zip(&cells::numbers(self.sample.cells(column))?)
        {
            if number.is_finite() || number.to_bits() == cells::UNREADABLE {
                series.entry(key).or_default().push(number);
            }
        }
        // Beside a series of words alone, a few whole numbers are no codes for states.
        let are_words =
            |cells: &Vec<f64>| cells.len() >= SHORTEST_SERIES && cells.iter().all(|n| n.is_nan());
        let has_states = series.values().any(are_words);
        Ok(column.id_hint() == Hint::None
            && series.values().any(|cells| {
                let numbers = || cells.iter().filter(|number| number.is_finite());
                numbers().count() >= SHORTEST_SERIES.max(cells.len() / 2)
                    && (has_states
                        || numbers().any(|number| number.fract() != 0.0)
                        || distinct(numbers().map(|number| number.to_bits()))
                            > MOST_NUMBERED_STATES)
            }))
    }

    /// Every numeric column among `free`, or else its only text column.
    pub(super) fn find_values(
        &self,
        free: &[&'a Column],
        ids: &[&Column],
    ) -> Result<Vec<&'a Column>> {
        let free = free.iter().copied();
        let free: Vec<_> =
            free.filter(|c| self.may_be_value(c) && c.is_list() == self.has_lists).collect();
        let (mut values, mut mixed) = (Vec::new(), Vec::new());
        for &column in &free {
            // An `id` that was not needed to tell series apart numbers the rows.
            let is_serial = column.words == "id" && free.len() > 1;
            if (is_numeric(column) && !is_serial) || self.is_measurement_text(column)? {
                values.push(column);
            } else if values.is_empty() && self.measures_some(column, ids)? {
                mixed.push(column);
            }
        }
        match (values.is_empty(), &free[..]) {
            (false, _) => Ok(values),
            (true, _) if !mixed.is_empty() => Ok(mixed),
            (true, &[only]) => match only.marked("not_numeric") {
                Some(cause) => Err(Error::data(format!(
                    "column `{}` is not numeric: {cause}; to read it as states, name it with --value",
                    only.name()
                ))),
                None => Ok(vec![only]),
            },
            (true, []) => Err(Error::usage(format!(
                "there is no column of values among {}; if each row is an event, use --events",
                listed_names(self.columns)
            ))),
            (true, texts) => Err(Error::usage(format!(
                "no column is numeric; read one of {} as states with --value, or use --events if \
                 each row is an event",
                listed_names(texts.iter().copied())
            ))),
        }
    }

    pub(super) fn value_from(&self, column: &Column, ids: &[&Column]) -> Result<Value> {
        let is_text = column.kind == Kind::Text;
        if !is_text && !is_numeric(column) && column.kind != Kind::Empty {
            return Err(Error::usage(format!(
                "column `{}` holds {}, which is neither numbers nor text; name another with --value",
                column.name(),
                column.held()
            )));
        }
        let is_numbers = !is_text
            || self.is_measurement_text(column)?
            || (self.is_number_text(column)?
                && distinct(self.sample.texts(column)?) > MOST_NUMBERED_STATES)
            || self.measures_some(column, ids)?;
        Ok(Value {
            column: column.index,
            is_states: !is_numbers,
            may_be_unreadable: is_text && is_numbers,
        })
    }
}

fn is_numeric(column: &Column) -> bool {
    column.kind.is_number() || matches!(column.kind, Kind::Boolean | Kind::Duration)
}
