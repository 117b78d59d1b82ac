//! Results that have any number of rows for each series.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::{Field, Schema};

use super::columns::unmarked;
use super::layout::listed;
use super::{Engine, InMemory, Item, Layout, Long, OnProgress, ScanOptions, Source, check_names};
use crate::Result;
use crate::axis::{self, Analysis, Samples};
use crate::series::Series;

/// What [`cycles`](super::cycles()), [`segment`](super::segment()) or [`alerts`](super::alerts()) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The rows of each series and value column in time order, sorted by id.
    pub table: RecordBatch,
    /// Sentences for the user: what was inferred, and which series have no rows or too few laps.
    pub remarks: Vec<String>,
    /// How many of the table's first columns are ids.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub(crate) id_columns: usize,
}

/// Lists the rows of any source. The remarks are those that the layout does not have.
pub(crate) type Lister = fn(&dyn Source, &Layout, &ScanOptions, OnProgress<'_>) -> Result<Listing>;

/// A kind of row.
pub(super) trait Listed: Sized + Send {
    /// The rows of a series that has been judged, and what the user should be told of it.
    fn of(judged: Judged<'_>) -> Result<(Vec<Self>, Option<&'static str>)>;

    /// The row, if any, for a series that could not be judged.
    fn of_failure() -> Option<Self>;

    /// The columns for all the rows, given each one's number within its series.
    fn columns(rows: &[(usize, Self)], layout: &Layout) -> Result<Vec<(&'static str, ArrayRef)>>;
}

pub(super) struct Judged<'a> {
    pub series: &'a Series<'a>,
    pub samples: &'a Samples<'a>,
    pub analysis: Analysis,
    pub options: &'a axis::Options,
}

pub(super) fn in_memory(list: Lister, source: InMemory, options: &ScanOptions) -> Result<Listing> {
    let source = Long::new(source, options)?;
    let layout = Layout::infer(&source, options)?;
    let mut found = list(&source, &layout, options, &|_, _| {})?;
    found.remarks.splice(..0, layout.remarks);
    Ok(found)
}

pub(super) fn list<T: Listed>(
    source: &dyn Source,
    layout: &Layout,
    options: &ScanOptions,
    on_progress: OnProgress<'_>,
) -> Result<Listing> {
    check_added(layout, options, &T::columns(&[], layout)?)?;
    // These commands are asked for to look closely, so the screen may not turn a ring away.
    let search = axis::Options { is_thorough: true, ..options.analysis()? };
    let value_names = layout.value_names();
    let of_series = |item: &Item<'_>| {
        let found = item.guarded(|series| {
            let analysis = axis::analyse(series, &search)?;
            let samples = &Samples::new(series, search.zone.as_ref());
            T::of(Judged { series, samples, analysis, options: &search })
        });
        let (rows, remark) = match found {
            Ok((rows, remark)) => (rows, remark.map(str::to_owned)),
            Err(error) => {
                (Vec::from_iter(T::of_failure()), Some(format!("cannot be judged, as {error}")))
            }
        };
        let title = || super::explain::title(&item.label(), value_names.get(item.column).copied());
        Ok((rows, remark.map(|remark| (remark, title()))))
    };
    let outcome = Engine::new(source, layout, options).progress(on_progress).run(of_series)?;

    let (mut rows, mut owners, mut told) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (series, (own, remark)) in outcome.results.into_iter().enumerate() {
        owners.extend(std::iter::repeat_n(series as u64, own.len()));
        rows.extend(own.into_iter().enumerate());
        remark.into_iter().for_each(|(remark, title)| told.entry(remark).or_default().push(title));
    }
    let scanned =
        owners.iter().map(|&series| value_names.get(outcome.columns[series as usize]).copied());
    let (scanned, owners) = (scanned.collect(), UInt64Array::from(owners.clone()));
    let ids = outcome.ids.iter().map(|ids| take(ids, &owners, None)).collect::<Result<_, _>>()?;
    let remark = |(remark, titles): (String, Vec<String>)| {
        let count = titles.len();
        format!(
            "{count} series {remark}: {}",
            listed(titles.into_iter().map(|title| format!("`{title}`")))
        )
    };
    let remarks = outcome.remarks.into_iter().chain(told.into_iter().map(remark)).collect();
    Listing::new(layout, options, ids, scanned, T::columns(&rows, layout)?, remarks)
}

/// Refuses ids that have the name of one of the `added` columns.
pub(super) fn check_added(
    layout: &Layout,
    options: &ScanOptions,
    added: &[(&str, ArrayRef)],
) -> Result<()> {
    let names = added.iter().map(|column| column.0).chain(["column"]);
    check_names(layout.id_names(), names.map(|name| format!("{}{name}", options.prefix)))
}

impl Listing {
    /// From each row's ids, the name of its value column, and the columns that are `added`.
    pub(super) fn new(
        layout: &Layout,
        options: &ScanOptions,
        ids: Vec<ArrayRef>,
        scanned: StringArray,
        added: Vec<(&str, ArrayRef)>,
        remarks: Vec<String>,
    ) -> Result<Self> {
        let (id_columns, mut fields, mut columns) = (ids.len(), Vec::new(), ids);
        for (field, ids) in layout.id_fields().iter().zip(&columns) {
            fields
                .push(unmarked(field).with_nullable(true).with_data_type(ids.data_type().clone()));
        }
        for (name, cells) in std::iter::once(("column", Arc::new(scanned) as ArrayRef)).chain(added)
        {
            fields.push(Field::new(
                format!("{}{name}", options.prefix),
                cells.data_type().clone(),
                true,
            ));
            columns.push(cells);
        }
        let table = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
        Ok(Self { table, remarks, id_columns })
    }
}

/// A column of numbers, with null for NaN.
pub(super) fn floats<T>(rows: &[(usize, T)], cell: impl Fn(&T) -> f64) -> ArrayRef {
    let cells = rows.iter().map(|row| Some(cell(&row.1)).filter(|cell| !cell.is_nan()));
    Arc::new(cells.collect::<Float64Array>())
}
