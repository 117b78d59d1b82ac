//! Which columns of a stream are watched. They are settled by its first rows, and then hold.

use arrow::datatypes::SchemaRef;

use super::{WatchOptions, events};
use crate::series::PeriodUnit;
use crate::table::columns::cells::Kind;
use crate::table::flatten::flattened_schema;
use crate::table::layout::listed;
use crate::table::tracking::{Ignored, unused};
use crate::table::{Layout, Model, ScanOptions, Source, listing};
use crate::watch::{Axis, Setting};
use crate::{Error, Result};

/// How the rows at hand are read.
pub(super) struct Columns {
    /// That of the rows that it was settled on; `None` if there have been none since the state was read.
    schema: Option<SchemaRef>,
    pub layout: Layout,
    pub ignored: Ignored,
}

impl Columns {
    /// For these rows, or else for rows like the first that were ever watched.
    pub(super) fn new(
        model: &mut Model,
        source: Option<&dyn Source>,
        options: &WatchOptions,
    ) -> Result<Self> {
        let mut layout = match source {
            Some(source) => {
                if options.has_labels {
                    model.table.id.extend(unused_text(source, &model.table.id, &[]));
                }
                model.layout(source, &options.alerts.scan)?
            }
            None => model.own_layout()?,
        };
        check(&layout, options)?;
        // A few rows are too few to tell whole numbers in text from states, or midnights from dates.
        layout.values.iter_mut().for_each(|value| value.is_states = false);
        layout.time.iter_mut().for_each(|time| time.are_dates = Some(false));
        let names = layout.value_names();
        let is_new = |name: &&&str| {
            !model.table.value.iter().any(|own| own == model.column_for(name, names.len()))
        };
        if let Some(new) = names.iter().find(is_new) {
            return Err(Error::usage(format!(
                "column `{new}` is not among the values of this state; start another"
            )));
        }
        let ignore = options.alerts.ignore.as_ref();
        layout.remarks = Vec::from_iter(ignore.and_then(|table| unused(table, &layout)));
        Ok(Self {
            schema: source.map(Source::schema),
            ignored: Ignored::new(ignore, &layout)?,
            layout,
        })
    }

    /// Whether rows with this schema are read in the same way.
    pub(super) fn suit(&self, schema: &SchemaRef, options: &WatchOptions) -> bool {
        self.schema.as_ref().is_some_and(|own| match options.has_labels {
            true => own.fields() == schema.fields(),
            false => schema.fields().starts_with(own.fields()),
        })
    }
}

/// The columns of a stream's first rows, as a model of no series, and what was inferred.
pub(super) fn infer(source: &dyn Source, options: &WatchOptions) -> Result<(Model, Vec<String>)> {
    let scan = &options.alerts.scan;
    let mut layout = Layout::infer(source, scan)?;
    let taken = [layout.id_names(), layout.time_names(), layout.value_names()].concat();
    // A column that holds one name so far may hold a second tomorrow.
    let more = unused_text(source, &[], &taken);
    if scan.id.is_none() && !more.is_empty() {
        let ids: Vec<String> =
            layout.id_names().into_iter().map(str::to_owned).chain(more).collect();
        let said = listed(ids.iter().map(|id| format!("`{id}`")));
        layout = Layout::infer(source, &ScanOptions::id(scan.clone(), ids))?;
        layout
            .remarks
            .insert(0, format!("using as ids every column of text: {said}; --id names others"));
    }
    if layout.time.as_ref().is_some_and(|time| time.may_be_month_first) {
        return Err(Error::usage(
            "no date so far shows whether the day or the month comes first; say which with --date-format dmy or mdy",
        ));
    }
    layout.check_numbers()?;
    check(&layout, options)?;
    Ok((Model::empty(&layout, scan), layout.remarks))
}

/// The names of the columns of text that are neither `known` nor `taken`.
fn unused_text(source: &dyn Source, known: &[String], taken: &[&str]) -> Vec<String> {
    let schema = flattened_schema(&source.schema());
    let fields = schema.fields().iter().filter(|field| {
        Kind::of(field.data_type()) == Kind::Text && !field.metadata().contains_key("periodik:file")
    });
    let names = fields.map(|field| field.name().clone());
    names.filter(|name| !known.contains(name) && !taken.contains(&name.as_str())).collect()
}

fn check(layout: &Layout, options: &WatchOptions) -> Result<()> {
    if layout.period_unit() == PeriodUnit::Rows {
        return Err(Error::usage(
            "rows can be watched only with a time, which tells a new one from a replayed one; name its column with --time",
        ));
    } else if layout.has_lists() {
        return Err(Error::usage(
            "only rows with one value each can be watched, and these hold lists",
        ));
    }
    layout.check_origin()?;
    options.check_unit(layout.period_unit())?;
    listing::check_added(layout, &options.alerts.scan, &events::columns(&[], layout)?)
}

pub(super) fn setting(model: &Model, options: &WatchOptions) -> Setting {
    let axis = match model.table.period_unit {
        PeriodUnit::Seconds if model.table.is_naive() => Axis::Naive,
        PeriodUnit::Seconds => Axis::Utc,
        _ => Axis::Numbers,
    };
    let (are_events, WatchOptions { lengths, max_series, .. }) =
        (model.table.value.is_empty(), options);
    Setting { axis, are_events, lengths: *lengths, most_series: *max_series }
}
