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

/// What [`cycles`](super::cycles()) or [`segment`](super::segment()) found.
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
    pub samples: &'a Samples,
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
    let named = |name: &str| format!("{}{name}", options.prefix);
    let added = T::columns(&[], layout)?.into_iter().map(|column| column.0);
    check_names(layout.id_names(), added.chain(["column"]).map(named))?;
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
    let scanned: ArrayRef = Arc::new(scanned.collect::<StringArray>());
    let (mut fields, mut columns, owners) = (Vec::new(), Vec::new(), UInt64Array::from(owners));
    for (field, ids) in layout.id_fields().iter().zip(&outcome.ids) {
        fields.push(unmarked(field).with_nullable(true).with_data_type(ids.data_type().clone()));
        columns.push(take(ids, &owners, None)?);
    }
    for (name, cells) in std::iter::once(("column", scanned)).chain(T::columns(&rows, layout)?) {
        fields.push(Field::new(named(name), cells.data_type().clone(), true));
        columns.push(cells);
    }
    let remark = |(remark, titles): (String, Vec<String>)| {
        let count = titles.len();
        format!(
            "{count} series {remark}: {}",
            listed(titles.into_iter().map(|title| format!("`{title}`")))
        )
    };
    Ok(Listing {
        table: RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?,
        remarks: outcome.remarks.into_iter().chain(told.into_iter().map(remark)).collect(),
        id_columns: outcome.ids.len(),
    })
}

/// A column of numbers, with null for NaN.
pub(super) fn floats<T>(rows: &[(usize, T)], cell: impl Fn(&T) -> f64) -> ArrayRef {
    let cells = rows.iter().map(|row| Some(cell(&row.1)).filter(|cell| !cell.is_nan()));
    Arc::new(cells.collect::<Float64Array>())
}
