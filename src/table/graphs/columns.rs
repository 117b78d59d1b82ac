//! Columns of names, and errors that say which row is at fault.

use arrow::array::{Array, ArrayRef, StringArray};
use arrow::datatypes::Schema;

use crate::table::Source;
use crate::table::columns::Projection;
use crate::table::columns::cells::{self, Kind};
use crate::table::layout::listed;
use crate::{Error, Result};

/// The column with this name, or else the first that has it but for letter case.
pub(super) fn find(schema: &Schema, name: &str) -> Option<usize> {
    let alike = |own: &str| own.trim().to_lowercase() == name.trim().to_lowercase();
    schema.index_of(name).ok().or_else(|| schema.fields().iter().position(|f| alike(f.name())))
}

/// The column that the user chose with `flag`, or else the first of `usual` that is there.
pub(super) fn optional(
    schema: &Schema,
    flag: &str,
    chosen: Option<&str>,
    usual: &[&str],
) -> Result<Option<usize>> {
    let Some(name) = chosen else {
        return Ok(usual.iter().find_map(|name| find(schema, name)));
    };
    find(schema, name).map(Some).ok_or_else(|| {
        Error::usage(format!("unknown column `{name}` in {flag}; {}", inventory(schema)))
    })
}

/// The same for a column that must be there.
pub(super) fn required(
    schema: &Schema,
    flag: &str,
    chosen: Option<&str>,
    usual: &[&str],
) -> Result<usize> {
    optional(schema, flag, chosen, usual)?.ok_or_else(|| {
        Error::usage(format!(
            "there is no column `{}`, so name another with {flag}; {}",
            usual[0],
            inventory(schema)
        ))
    })
}

pub(super) fn inventory(schema: &Schema) -> String {
    let names = schema.fields().iter().map(|field| format!("`{}`", field.name()));
    format!("the columns are {}", listed(names))
}

/// Refuses a column in two roles, and one whose cells cannot be names.
pub(super) fn check_names(schema: &Schema, columns: &[usize]) -> Result<()> {
    for (place, &column) in columns.iter().enumerate() {
        let (name, data_type) = (schema.field(column).name(), schema.field(column).data_type());
        if columns[..place].contains(&column) {
            return Err(Error::usage(format!("column `{name}` cannot play two roles")));
        }
        if cells::plain_type(data_type).is_nested() {
            let held = cells::described(data_type);
            return Err(Error::data(format!("column `{name}` holds {held}, and not names")));
        }
    }
    Ok(())
}

/// The cells of a column, read as names.
pub(super) struct NameCells {
    texts: StringArray,
    are_floats: bool,
}

impl NameCells {
    pub(super) fn new(column: &ArrayRef) -> Result<Self> {
        let are_floats = Kind::of(column.data_type()) == Kind::Float;
        Ok(Self { texts: cells::text(column)?, are_floats })
    }

    /// The name without the spaces round it; `None` if that leaves nothing.
    pub(super) fn get(&self, row: usize) -> Option<&str> {
        let name = self.texts.is_valid(row).then(|| self.texts.value(row).trim())?;
        if self.are_floats {
            // A data frame turns whole numbers into floats when a column has a gap.
            return Some(name.strip_suffix(".0").unwrap_or(name)).filter(|name| *name != "NaN");
        }
        Some(name).filter(|name| !name.is_empty())
    }
}

/// Puts the place of a batch's row in front of an error.
pub(super) type Blame<'a> = &'a dyn Fn(usize, Error) -> Error;

/// Hands `columns` of every batch to `take`, in order.
pub(super) fn for_each_batch(
    source: &dyn Source,
    columns: &[usize],
    mut take: impl FnMut(&[ArrayRef], Blame<'_>) -> Result<()>,
) -> Result<()> {
    let projection = Projection::new(columns.iter().copied());
    for part in 0..source.parts() {
        let mut first_row = 0;
        for batch in projection.read(source, part)? {
            let batch = batch?;
            let blame = |row, error: Error| error.context(source.locate(part, first_row + row));
            take(&projection.columns(&batch), &blame)?;
            first_row += batch.num_rows();
        }
    }
    Ok(())
}
