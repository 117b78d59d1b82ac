//! One row of results for each series of a table.

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

use super::scan_row::{Scan, ScanRow, scan_batch, schema_for};
use super::select::Selection;
use super::{Engine, InMemory, Item, Layout, Long, OnProgress, ScanOptions, Source};
use crate::axis::{self, Analysis};
use crate::series::Series;
use crate::{Error, Result};

/// How many parts a cycle's shape is folded into.
const SHAPE_BINS: usize = 48;

/// Judges every series in `batches`, whose rows may come in any order.
///
/// A series that cannot be judged gets a row with the verdict `error`, and the cause in `note`.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch, StringArray};
/// use periodik::table::{ScanOptions, scan};
///
/// let hosts = StringArray::from_iter_values((0..200).map(|row| ["a", "b"][row / 100]));
/// let loads = Float64Array::from_iter_values((0..200).map(|row| f64::from(row % 5 * (row / 100))));
/// let columns: [(&str, ArrayRef); 2] = [("host", Arc::new(hosts)), ("load", Arc::new(loads))];
/// let batch = RecordBatch::try_from_iter(columns)?;
///
/// let found = scan(batch.schema(), &[batch], &ScanOptions::new())?;
/// assert_eq!(found.remarks, ["using --id host --no-time --value load"]);
/// let verdicts = found.table["verdict"].as_string::<i32>();
/// assert_eq!([verdicts.value(0), verdicts.value(1)], ["constant", "periodic"]);
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// If an option makes no sense or names a column that is not there, if the columns or the order
/// of day and month cannot be inferred, or if the scan is cancelled.
pub fn scan(schema: SchemaRef, batches: &[RecordBatch], options: &ScanOptions) -> Result<Scan> {
    let source = Long::new(InMemory::new(schema, batches)?, options)?;
    let layout = Layout::infer(&source, options)?;
    let mut found = scan_source(&source, &layout, options, false, &|_, _| {})?;
    found.remarks.splice(..0, layout.remarks);
    Ok(found)
}

/// The schema that [`scan`] will give for a table with this one.
///
/// # Errors
/// Unless `options` has [`id`](ScanOptions::id) or [`no_id`](ScanOptions::no_id), or if it names
/// a column that is not there.
pub fn scan_schema(schema: &Schema, options: &ScanOptions) -> Result<SchemaRef> {
    let results = schema_for(&Layout::named_ids(schema, options)?, options)?;
    Selection::new(&results, options)?;
    Ok(results)
}

/// Scans any source. The remarks are those that the layout does not have.
pub(crate) fn scan_source(
    source: &dyn Source,
    layout: &Layout,
    options: &ScanOptions,
    keeps_shapes: bool,
    on_progress: OnProgress<'_>,
) -> Result<Scan> {
    let selection = Selection::new(&*schema_for(&layout.id_fields(), options)?, options)?;
    let search = options.analysis()?;
    let outcome = Engine::new(source, layout, options).progress(on_progress).run(|item| {
        let analysis = item.analyse(&search);
        let mut row = ScanRow::new(item, &analysis);
        if let (true, Ok(series), Ok(analysis)) = (keeps_shapes, &item.series, &analysis) {
            row.shape = relative(&analysis.thumbnail(series, SHAPE_BINS));
        }
        Ok(row)
    })?;
    selection.apply(scan_batch(layout, options, outcome)?)
}

/// Heights above the first, so that single precision keeps a small swing on a high base.
fn relative(heights: &[f64]) -> Box<[f32]> {
    heights.iter().map(|height| (height - heights[0]) as f32).collect()
}

impl Item<'_> {
    pub(crate) fn analyse(&self, options: &axis::Options) -> Result<Analysis> {
        self.guarded(|series| axis::analyse(series, options))
    }

    /// Works on the series. Not even a bug that one series sets off may cost the rest of the batch.
    pub(super) fn guarded<T>(&self, work: impl FnOnce(&Series<'_>) -> Result<T>) -> Result<T> {
        let series = self.series.as_ref().map_err(Error::clone)?;
        crate::error::guarded(|| work(series))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::testing::{floats, table, texts};

    #[test]
    fn the_schema_is_known_in_advance_even_for_no_rows_and_q_values_can_be_left_out() {
        let saw = floats((0..60).map(|row| f64::from(row % 5)));
        let rows = table([("Host", texts(["a"; 60])), ("y", saw)]);
        let options = ScanOptions::new().id(["host"]).prefix("pk_").q_values(false);
        let promised = scan_schema(&rows.schema(), &options).unwrap();
        let none = scan(rows.schema(), &[], &options).unwrap().table;
        assert_eq!((none.num_rows(), none.schema()), (0, promised.clone()));
        assert!(scan_schema(&rows.schema(), &ScanOptions::new()).is_err());

        let one = scan(rows.schema(), &[rows], &options).unwrap().table;
        assert_eq!(one.schema(), promised);
        assert_eq!([one["pk_p_value"].null_count(), one["pk_q_value"].null_count()], [0, 1]);
    }
}
