//! Which columns are the ids, the time and the values: as the user says, and else inferred.

mod across;
mod candidate;
mod columns;
mod doubts;
mod headings;
mod ids;
mod notation;
mod numeric_time;
mod reading;
mod roles;
mod sample;
mod search;
mod survey;
#[cfg(test)]
mod tests;
mod time;
mod values;

use arrow::datatypes::{FieldRef, Schema, SchemaRef};

pub(super) use across::Across;
pub(super) use candidate::SHORTEST_SERIES;
pub(crate) use columns::listed;
pub(super) use columns::quoted;
pub(crate) use reading::Reading;
pub(super) use values::Value;

use super::columns::Notation;
use super::columns::cells::Kind;
use super::flatten::{Flattened, flattened_schema};
use super::{ScanOptions, Source, TimeUnit};
use crate::series::PeriodUnit;
use crate::{Error, Result};
use columns::{Column, columns_flag, flag};
use notation::Time;
use roles::{Roles, has_lists, set_aside_unreadable};
use sample::Sample;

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
    /// What was inferred that may have cut the table into too many series, and how to overrule it.
    pub(super) guess: Option<String>,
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

impl Layout {
    /// Finds the layout, and checks that the options fit it.
    pub(crate) fn infer(source: &dyn Source, options: &ScanOptions) -> Result<Self> {
        let source = &Flattened::new(source);
        let mut columns = Column::all(&source.schema());
        if columns.is_empty() {
            return Err(Error::data("the table has no columns"));
        }
        let layout = options.install(|| {
            Self::from_columns(source, options, &columns).or_else(|error| {
                let remarks = set_aside_unreadable(source, options, &mut columns)?;
                if remarks.is_empty() {
                    return Err(error);
                }
                let layout = Self::from_columns(source, options, &columns).map_err(|_| error)?;
                Ok(Self { remarks: [layout.remarks, remarks].concat(), ..layout })
            })
        })??;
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
        let settled = options.reading.as_deref();
        let time = match settled {
            Some(settled) => settled.time(&time_columns),
            None if time_columns.is_empty() => None,
            None => Some(table.time_from(&time_columns)?),
        };
        check_time(time.as_ref(), options)?;
        roles.time = Some(time_columns.clone());
        let ids = match roles.ids.take() {
            Some(ids) => ids,
            None => table.find_ids(&roles.free(columns), time.as_ref())?,
        };
        check_ids(&ids)?;
        if !names_ids {
            table.check_ids_are_not_times(&ids, &time_columns)?;
        }
        if let (Some(time), None) = (&time, settled) {
            table.check_partial_times(time, &ids)?;
        }
        roles.ids = Some(ids.clone());
        let values = roles
            .values
            .take()
            .map_or_else(|| table.find_values(&roles.free(columns), &ids), Ok)?;
        roles.values = Some(values.clone());
        let scanned = match settled {
            Some(settled) => settled.values(&values),
            None => values.iter().map(|c| table.value_from(c, &ids)).collect::<Result<_>>()?,
        };
        if !names_values {
            table.check_values(&scanned, time.is_some())?;
        }

        let across = values.first().and_then(|column| column.marked("across"));
        let mut flags = Vec::from_iter(
            across.filter(|_| options.across.is_none()).map(|_| "--across".to_owned()),
        );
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
        remarks.extend(across.filter(|_| options.across.is_none()).map(|columns| {
            format!("took time to run across the columns {columns}; --no-across scans each of them")
        }));
        let states: Vec<_> =
            scanned.iter().filter(|v| v.is_states).map(|v| &columns[v.column]).collect();
        remarks.extend(doubts::remarks(&states, &unused));
        let unreadable = columns.iter().filter_map(|column| column.marked("unreadable"));
        remarks.extend(unreadable.map(|why| format!("{why}, and is left out")));
        if !names_ids {
            remarks.extend(table.doubt_about_ids(&ids, &roles.free(columns), time.as_ref())?);
        }
        Ok(Self {
            schema: source.schema(),
            ids: ids.iter().map(|column| column.index).collect(),
            time,
            guess: guess(options, across.is_some(), &ids, needs_values),
            values: scanned,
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

    /// The type of the time column, if there is just one.
    pub(super) fn time_type(&self) -> Option<&arrow::datatypes::DataType> {
        let [column] = self.time_columns() else { return None };
        Some(self.schema.field(*column).data_type())
    }

    pub(crate) fn time_names(&self) -> Vec<&str> {
        self.names(self.time_columns())
    }

    /// How a time column of numbers is read.
    pub(crate) fn time_unit(&self) -> Option<TimeUnit> {
        self.time.as_ref()?.unit
    }

    /// What was taken off a time column of integers that floats would round; else 0.
    pub(crate) fn time_origin(&self) -> i128 {
        self.time.as_ref().map_or(0, |time| time.reader.origin)
    }

    /// The order or pattern of text dates, where they need one.
    pub(crate) fn date_format(&self) -> Option<String> {
        self.time.as_ref()?.date_format()
    }

    /// Empty for events.
    pub(crate) fn value_names(&self) -> Vec<&str> {
        self.names(self.values.iter().map(|value| &value.column))
    }

    /// Refuses text as values, for the commands that fit a model.
    pub(super) fn check_numbers(&self) -> Result<()> {
        match self.values.iter().position(|value| value.is_states) {
            Some(text) => Err(Error::usage(format!(
                "column `{}` holds text, and only numbers can be annotated or watched",
                self.value_names()[text]
            ))),
            None => Ok(()),
        }
    }

    /// A saved model holds its times as floats, and no origin from which they are counted.
    pub(super) fn check_origin(&self) -> Result<()> {
        match self.time_origin() {
            0 => Ok(()),
            origin => Err(Error::data(format!(
                "{} holds integers that a model would round; subtract a start from them, such as {origin}",
                self.describe_time()
            ))),
        }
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

fn check_ids(ids: &[&Column]) -> Result<()> {
    match ids.iter().find(|column| column.is_list() || column.kind == Kind::Other) {
        Some(column) => Err(Error::usage(format!(
            "column `{}` holds {}, which cannot be an id; name others with --id",
            column.name(),
            column.held()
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

fn guess(
    options: &ScanOptions,
    is_across: bool,
    ids: &[&Column],
    needs_values: bool,
) -> Option<String> {
    let is_certain = |id: &&Column| id.words == "unique_id" || id.marked("id").is_some();
    if options.id.is_some() && !ids.is_empty() {
        None
    } else if is_across && options.across.is_none() {
        Some("time runs across the columns; say that it does with --across and --id, or that it does not with --no-across".into())
    } else if !ids.iter().all(is_certain) {
        Some(format!(
            "the ids are right; confirm them with {}, or name others, or give --no-id",
            columns_flag("id", ids)
        ))
    } else {
        let advice =
            "each column is a series; name them with --value, or give --across if each row is one";
        (ids.is_empty() && needs_values).then(|| advice.into())
    }
}
