//! Which columns are scanned, and whether as numbers or as states.

use super::Table;
use super::columns::{Column, Hint, listed_names};
use super::sample::distinct;
use crate::table::columns::cells::Kind;
use crate::{Error, Result};

/// Text with more different whole numbers than this counts something, and does not name states.
const MOST_NUMBERED_STATES: usize = 32;

#[derive(Clone, Debug)]
pub(in crate::table) struct Value {
    pub column: usize,
    pub is_states: bool,
    /// Whether a cell can fail to be a number.
    pub may_be_unreadable: bool,
}

/// The column named `y` or `value`.
pub(super) fn named_value<'a>(free: &[&'a Column]) -> Option<&'a Column> {
    let named = |name: &str| free.iter().copied().find(|column| column.words == name);
    named("y").or_else(|| named("value"))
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
        if !self.sample.has(column) || !self.is_number_text(column)? {
            return Ok(false);
        }
        let is_fraction = |text: &String| text.contains('.') && text.parse::<f64>().is_ok();
        Ok(column.id_hint() == Hint::None && self.sample.texts(column)?.iter().any(is_fraction))
    }

    /// Every numeric column among `free`, or else its only text column.
    pub(super) fn find_values(&self, free: &[&'a Column]) -> Result<Vec<&'a Column>> {
        let free = free.iter().copied();
        let free: Vec<_> =
            free.filter(|c| self.may_be_value(c) && c.is_list() == self.has_lists).collect();
        let mut values = Vec::new();
        for &column in &free {
            // An `id` that was not needed to tell series apart numbers the rows.
            let is_serial = column.words == "id" && free.len() > 1;
            if (is_numeric(column) && !is_serial) || self.is_measurement_text(column)? {
                values.push(column);
            }
        }
        match (values.is_empty(), &free[..]) {
            (false, _) => Ok(values),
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

    pub(super) fn value_from(&self, column: &Column) -> Result<Value> {
        let is_text = column.kind == Kind::Text;
        if !is_text && !is_numeric(column) && column.kind != Kind::Empty {
            return Err(Error::usage(format!(
                "column `{}` holds {}, which is neither numbers nor text; name another with --value",
                column.name(),
                column.field.data_type()
            )));
        }
        let is_numbers = !is_text
            || self.is_measurement_text(column)?
            || (self.is_number_text(column)?
                && distinct(self.sample.texts(column)?) > MOST_NUMBERED_STATES);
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
