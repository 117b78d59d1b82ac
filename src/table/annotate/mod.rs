//! The user's rows back, with the trend, the cycles and a score beside each value.

mod columns;
mod job;
mod model;
mod store;
#[cfg(test)]
mod tests;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

pub(crate) use job::{Job, Scored};
pub use model::Model;

use super::{InMemory, Layout, Long, ScanOptions, Source};
use crate::model::DEFAULT_THRESHOLD;
use crate::{Error, Result};
use columns::Columns;

/// Which series to annotate, and what counts as an anomaly.
///
/// ```
/// use periodik::table::{AnnotateOptions, ScanOptions};
///
/// let options = AnnotateOptions::from(ScanOptions::new().id(["host"])).threshold(4.0);
/// ```
#[derive(Clone, Debug)]
pub struct AnnotateOptions {
    pub(crate) scan: ScanOptions,
    threshold: f64,
}

impl Default for AnnotateOptions {
    fn default() -> Self {
        ScanOptions::default().into()
    }
}

impl From<ScanOptions> for AnnotateOptions {
    fn from(scan: ScanOptions) -> Self {
        Self { scan, threshold: DEFAULT_THRESHOLD }
    }
}

impl AnnotateOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// A row whose score is further than this from 0 is an anomaly. Default: 5.
    #[must_use]
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.scan.events {
            return Err(Error::usage("events have no values to annotate; leave out --events"));
        }
        if !(self.threshold > 0.0 && self.threshold.is_finite()) {
            return Err(Error::usage(format!(
                "the threshold must be a number above 0, not {}",
                self.threshold
            )));
        }
        Ok(())
    }
}

/// A table with its annotations.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Annotated {
    /// The input's columns, and then `trend`, `seasonal`, `expected`, `residual`, `score`,
    /// `phase`, `state` and `anomaly` for each value column.
    pub schema: SchemaRef,
    /// Every row of the input, in its order. Where time runs across the columns, a row for each
    /// of those cells, with its time and `value` in place of those columns.
    pub batches: Vec<RecordBatch>,
    /// Sentences for the user: what was inferred, and which rows got nulls and why.
    pub remarks: Vec<String>,
}

/// A model, and what came to light while fitting it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The model, ready for the rows that follow the history.
    pub model: Model,
    /// Sentences for the user: what was inferred, and which series were left out and why.
    pub remarks: Vec<String>,
}

/// Splits every series into trend, cycles and residual, with hindsight, and flags the anomalies.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch};
/// use periodik::table::{AnnotateOptions, annotate};
///
/// // A job runs on every tenth row, and fails to on row 120.
/// let load = (0..300).map(|row| if row % 10 == 0 && row != 120 { 9.0 } else { 1.0 });
/// let load: ArrayRef = Arc::new(Float64Array::from_iter_values(load));
/// let batch = RecordBatch::try_from_iter([("load", load)])?;
///
/// let annotated = annotate(batch.schema(), &[batch], &AnnotateOptions::new())?;
/// let flagged = annotated.batches[0]["anomaly"].as_boolean().values();
/// assert_eq!(flagged.set_indices().collect::<Vec<_>>(), [120]);
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// As for [`scan`](super::scan), and if a value column holds text or the table already has a
/// column of a name that is added.
pub fn annotate(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &AnnotateOptions,
) -> Result<Annotated> {
    Ok(in_memory(schema, batches, options, None, false)?.0)
}

/// Fits a [`Model`] to every series of a history, to be applied to the rows that follow it.
///
/// # Errors
/// As for [`scan`](super::scan), and if a value column holds text.
pub fn fit(schema: SchemaRef, batches: &[RecordBatch], options: &ScanOptions) -> Result<Fitted> {
    let (source, options) =
        (Long::new(InMemory::new(schema, batches)?, options)?, options.clone().into());
    let job = Job::new(&source, &options, None)?;
    let (model, mut remarks) = job.fit()?;
    remarks.splice(..0, job.layout.remarks);
    Ok(Fitted { model, remarks })
}

/// The schema that [`annotate`] will give for a table with this one.
///
/// # Errors
/// Unless `options` names the value columns, or if the table already has a column of a name that
/// is added.
pub fn annotate_schema(schema: &Schema, options: &AnnotateOptions) -> Result<SchemaRef> {
    options.validate()?;
    let values = Layout::named_values(schema, &options.scan)?;
    let has_lists = values.iter().any(|field| field.data_type().is_nested());
    let names: Vec<&str> = values.iter().map(|field| field.name().as_str()).collect();
    Ok(Columns::new(schema, &[], &names, has_lists, options)?.schema)
}

fn in_memory(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &AnnotateOptions,
    model: Option<&Model>,
    keeps_model: bool,
) -> Result<(Annotated, Option<Model>)> {
    let named =
        model.map_or_else(|| Ok(options.scan.clone()), |model| model.options(&options.scan))?;
    let source = Long::new(InMemory::new(schema, batches)?, &named)?;
    let job = Job::new(&source, options, model)?;
    let Scored { rows, model, mut remarks, .. } =
        job.run(&source.verbatim_schema(), keeps_model, &|_, _| {})?;
    let (schema, mut batches) = (rows.schema(), Vec::new());
    rows.replay(&source, |batch| {
        batches.push(batch);
        Ok(())
    })?;
    remarks.splice(..0, job.layout.remarks);
    Ok((Annotated { schema, batches, remarks }, model))
}
