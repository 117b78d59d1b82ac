//! Which columns are the ids, the time and the values: as the user says, and else inferred.

mod candidate;
mod columns;
mod ids;
mod notation;
mod sample;
mod search;
mod survey;
#[cfg(test)]
mod tests;
mod time;
mod values;

use arrow::datatypes::{FieldRef, Schema, SchemaRef};

pub(super) use columns::{listed, quoted};
pub(super) use values::Value;

use super::columns::Notation;
use super::columns::cells::Kind;
use super::flatten::{Flattened, flattened_schema};
use super::{ScanOptions, Source, TimeUnit};
use crate::series::PeriodUnit;
use crate::{Error, Result};
use columns::{Column, Hint, columns_flag, flag, listed_names, resolve};
use notation::Time;
use sample::Sample;

/// Integer columns this far along with no telling name are taken to be values, unread.
const MOST_SAMPLED_INTEGERS: usize = 32;

/// More inferred value columns than this are counted and not named.
const MOST_NAMED_VALUES: usize = 30;

/// How a table holds its series.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    schema: SchemaRef,
    pub ids: Vec<usize>,
    pub(super) time: Option<Time>,
    /// Empty for events.
    pub(super) values: Vec<Value>,
    has_lists: bool,
    /// What was inferred, in the form of flags; then whatever is doubtful.
    pub remarks: Vec<String>,
}

/// What inference works from.
struct Table<'a> {
    source: &'a dyn Source,
    options: &'a ScanOptions,
    columns: &'a [Column],
    sample: Sample,
    /// Whether the values are lists, each cell a series.
    has_lists: bool,
    /// Whether the values are whatever the ids and the time leave over.
    needs_values: bool,
}

/// The columns in each role; `None` where that is still to be inferred.
struct Roles<'a> {
    ids: Option<Vec<&'a Column>>,
    time: Option<Vec<&'a Column>>,
    values: Option<Vec<&'a Column>>,
}

impl<'a> Roles<'a> {
    fn named(columns: &'a [Column], options: &ScanOptions) -> Result<Self> {
        let named = |names: &Option<Vec<String>>, flag| {
            names.as_ref().map(|names| resolve(columns, names, flag)).transpose()
        };
        let mut roles = Self {
            ids: named(&options.id, "--id")?,
            time: named(&options.time, "--time")?,
            values: named(&options.value, "--value")?,
        };
        let mut taken: Vec<_> = roles.taken().collect();
        taken.sort_by_key(|column| column.index);
        if let Some(pair) = taken.windows(2).find(|pair| pair[0].index == pair[1].index) {
            return Err(Error::usage(format!(
                "column `{}` can be only one of --id, --time and --value",
                pair[0].name()
            )));
        }
        match (options.events, roles.values.as_ref().map(Vec::len)) {
            (true, Some(1..)) => return Err(Error::usage("--events takes no --value")),
            (true, _) => roles.values = Some(Vec::new()),
            (false, Some(0)) => return Err(Error::usage("--value names no column")),
            (false, _) => {}
        }
        Ok(roles)
    }

    fn taken(&self) -> impl Iterator<Item = &'a Column> {
        [&self.ids, &self.time, &self.values].into_iter().flatten().flatten().copied()
    }

    fn free(&self, columns: &'a [Column]) -> Vec<&'a Column> {
        let mut free: Vec<_> = columns.iter().map(Some).collect();
        self.taken().for_each(|column| free[column.index] = None);
        free.into_iter().flatten().collect()
    }

    /// The columns whose cells can bear on the layout.
    fn to_sample(&self, columns: &'a [Column]) -> Vec<&'a Column> {
        let mut integers = 0;
        let mut free = self.free(columns);
        free.retain(|column| match column.kind {
            Kind::Other | Kind::Empty => false,
            Kind::Text if self.values.is_none() => true,
            _ if self.ids.is_some() && self.time.is_some() => false,
            _ if column.time_hint() != Hint::None || column.id_hint() != Hint::None => true,
            _ if column.addition().is_some() || column.is_year() || column.is_index() => true,
            Kind::Float => column.index == 0 || self.values.as_ref().is_some_and(Vec::is_empty),
            Kind::Integer | Kind::Boolean => {
                integers += 1;
                integers <= MOST_SAMPLED_INTEGERS
            }
            _ => true,
        });
        let texts = self.values.iter().flatten().filter(|column| column.kind == Kind::Text);
        let ids = self.ids.iter().flatten().filter(|_| self.time.is_none());
        free.into_iter()
            .chain(texts.chain(ids).chain(self.time.iter().flatten()).copied())
            .collect()
    }
}

impl Layout {
    /// Finds the layout, and checks that the options fit it.
    pub(crate) fn infer(source: &dyn Source, options: &ScanOptions) -> Result<Self> {
        let source = &Flattened::new(source);
        let columns = Column::all(&source.schema());
        if columns.is_empty() {
            return Err(Error::data("the table has no columns"));
        }
        let layout = options.install(|| Self::from_columns(source, options, &columns))??;
        options.analysis()?.validate(layout.period_unit())?;
        Ok(layout)
    }

    fn from_columns(
        source: &dyn Source,
        options: &ScanOptions,
        columns: &[Column],
    ) -> Result<Self> {
        let mut roles = Roles::named(columns, options)?;
        let (names_ids, names_time) = (roles.ids.is_some(), roles.time.is_some());
        let names_values = roles.values.is_some();
        if !names_values {
            roles.values = values::named_value(&roles.free(columns)).map(|column| vec![column]);
        }
        let has_lists = has_lists(&roles, columns)?;
        let sample = Sample::take(source, &roles.to_sample(columns))?;
        let needs_values = roles.values.is_none();
        let table = Table { source, options, columns, sample, has_lists, needs_values };

        let mut free = roles.free(columns);
        free.retain(|column| column.is_list() == has_lists);
        let time_columns =
            roles.time.take().map_or_else(|| table.find_time(&free, roles.ids.as_deref()), Ok)?;
        let time =
            (!time_columns.is_empty()).then(|| table.time_from(&time_columns)).transpose()?;
        check_time(time.as_ref(), options)?;
        roles.time = Some(time_columns.clone());
        let ids = match roles.ids.take() {
            Some(ids) => ids,
            None => table.find_ids(&roles.free(columns), time.as_ref())?,
        };
        check_ids(&ids)?;
        roles.ids = Some(ids.clone());
        let values =
            roles.values.take().map_or_else(|| table.find_values(&roles.free(columns)), Ok)?;
        roles.values = Some(values.clone());

        let mut flags = Vec::new();
        for (name, columns, is_named) in
            [("id", &ids, names_ids), ("time", &time_columns, names_time)]
        {
            flags.extend((!is_named).then(|| match columns.is_empty() {
                true => format!("--no-{name}"),
                false => columns_flag(name, columns),
            }));
        }
        if let Some(time) = &time {
            let unit = time.unit.filter(|_| options.time_unit.is_none());
            flags.extend(unit.map(|unit| flag("time-unit", &unit.to_string())));
            let format = time.date_format().filter(|_| options.date_format.is_none());
            flags.extend(format.map(|format| flag("date-format", &format)));
        }
        flags.extend((!names_values).then(|| match values.len() {
            ..=MOST_NAMED_VALUES => columns_flag("value", &values),
            count => format!("and all {count} numeric columns as values"),
        }));
        let mut remarks =
            Vec::from_iter((!flags.is_empty()).then(|| format!("using {}", flags.join(" "))));
        let unused = if needs_values { roles.free(columns) } else { Vec::new() };
        remarks.extend(doubts(&values, &unused));
        if !names_ids {
            remarks.extend(table.doubt_about_ids(&ids, &roles.free(columns), time.as_ref())?);
        }
        Ok(Self {
            schema: source.schema(),
            ids: ids.iter().map(|column| column.index).collect(),
            time,
            values: values.iter().map(|column| table.value_from(column)).collect::<Result<_>>()?,
            has_lists,
            remarks,
        })
    }

    /// The id columns that `options` names, with no look at any row.
    pub(super) fn named_ids(schema: &Schema, options: &ScanOptions) -> Result<Vec<FieldRef>> {
        let columns = Column::all(&flattened_schema(schema));
        let ids = Roles::named(&columns, options)?.ids.ok_or_else(|| {
            Error::usage(
                "the id columns must be named, since they cannot be inferred from a schema",
            )
        })?;
        check_ids(&ids)?;
        Ok(ids.iter().map(|column| column.field.clone()).collect())
    }

    /// The value columns that `options` names, with no look at any row.
    pub(super) fn named_values(schema: &Schema, options: &ScanOptions) -> Result<Vec<FieldRef>> {
        let columns = Column::all(schema);
        let values = Roles::named(&columns, options)?.values.ok_or_else(|| {
            Error::usage(
                "the value columns must be named, since they cannot be inferred from a schema",
            )
        })?;
        Ok(values.iter().map(|column| column.field.clone()).collect())
    }

    fn names<'c>(&self, columns: impl IntoIterator<Item = &'c usize>) -> Vec<&str> {
        columns.into_iter().map(|&column| self.schema.field(column).name().as_str()).collect()
    }

    pub(crate) fn id_fields(&self) -> Vec<FieldRef> {
        self.ids.iter().map(|&column| self.schema.fields()[column].clone()).collect()
    }

    pub(crate) fn id_names(&self) -> Vec<&str> {
        self.names(&self.ids)
    }

    pub(super) fn time_columns(&self) -> &[usize] {
        self.time.as_ref().map_or(&[], |time| &time.columns)
    }

    pub(crate) fn time_names(&self) -> Vec<&str> {
        self.names(self.time_columns())
    }

    /// How a time column of numbers is read.
    pub(crate) fn time_unit(&self) -> Option<TimeUnit> {
        self.time.as_ref()?.unit
    }

    /// The order or pattern of text dates, where they need one.
    pub(crate) fn date_format(&self) -> Option<String> {
        self.time.as_ref()?.date_format()
    }

    /// Empty for events.
    pub(crate) fn value_names(&self) -> Vec<&str> {
        self.names(self.values.iter().map(|value| &value.column))
    }

    /// Whether the value column at this place in [`Self::value_names`] is read as states.
    pub(crate) fn is_text(&self, column: usize) -> bool {
        self.values.get(column).is_some_and(|value| value.is_states)
    }

    /// Whether each cell holds a whole series.
    pub(crate) fn has_lists(&self) -> bool {
        self.has_lists
    }

    pub(crate) fn period_unit(&self) -> PeriodUnit {
        match &self.time {
            None => PeriodUnit::Rows,
            Some(time) if time.reader.notation == Notation::Numbers => PeriodUnit::Time,
            Some(_) => PeriodUnit::Seconds,
        }
    }

    pub(super) fn describe_time(&self) -> String {
        format!("column `{}`", self.time_names().join(","))
    }
}

fn has_lists(roles: &Roles<'_>, columns: &[Column]) -> Result<bool> {
    let named = [&roles.time, &roles.values].into_iter().flatten().flatten();
    let (lists, others): (Vec<&Column>, Vec<&Column>) = named.partition(|column| column.is_list());
    let is_series = |c: &&Column| c.is_list() && (c.kind.is_number() || c.kind == Kind::Instant);
    match (lists.first(), others.first()) {
        (Some(list), Some(other)) => Err(Error::usage(format!(
            "`{}` holds a list in each row and `{}` does not; the time and the values must be alike",
            list.name(),
            other.name()
        ))),
        (None, None) => {
            // Beside a time and a measurement in each row, a list is some other thing.
            let free = roles.free(columns);
            let cells = || free.iter().filter(|column| !column.is_list());
            let is_long_form = cells().any(|column| column.kind == Kind::Float)
                && cells().any(|c| c.kind == Kind::Instant || c.time_hint() == Hint::Strong);
            Ok(free.iter().any(is_series) && !is_long_form)
        }
        (list, _) => Ok(list.is_some()),
    }
}

fn check_ids(ids: &[&Column]) -> Result<()> {
    match ids.iter().find(|column| column.is_list() || column.kind == Kind::Other) {
        Some(column) => Err(Error::usage(format!(
            "column `{}` holds {}, which cannot be an id; name others with --id",
            column.name(),
            column.field.data_type()
        ))),
        None => Ok(()),
    }
}

fn check_time(time: Option<&Time>, options: &ScanOptions) -> Result<()> {
    let needs_time = [
        ("--events", options.events),
        ("--time-unit", options.time_unit.is_some_and(|unit| unit != TimeUnit::Plain)),
        ("--date-format", options.date_format.is_some()),
    ];
    match needs_time.iter().find(|(_, is_given)| *is_given && time.is_none()) {
        Some((flag, _)) => {
            Err(Error::usage(format!("{flag} needs a time column; name one with --time")))
        }
        None => Ok(()),
    }
}

/// Remarks on columns that nearly hold numbers, and on those that cannot be scanned.
fn doubts(values: &[&Column], unused: &[&Column]) -> Vec<String> {
    let mut remarks = Vec::new();
    for (columns, fate) in [(values, "is read as text states"), (unused, "is left out")] {
        remarks.extend(columns.iter().filter_map(|column| {
            let cause = column.marked("not_numeric")?;
            Some(format!("column `{}` {fate}, since it is not numeric: {cause}", column.name()))
        }));
    }
    let empty: Vec<_> =
        unused.iter().copied().filter(|column| column.kind == Kind::Empty).collect();
    if !empty.is_empty() {
        remarks.push(format!("left out for being empty: {}", listed_names(empty)));
    }
    remarks
}
