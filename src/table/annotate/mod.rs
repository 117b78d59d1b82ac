//! The user's rows back, with the trend, the cycles and a score beside each value.

mod columns;
mod store;
#[cfg(test)]
mod tests;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

use super::tracking::{Job, Run, Wants};
use super::{InMemory, Layout, Long, Model, OnProgress, ScanOptions, Source};
use crate::model::{DEFAULT_THRESHOLD, MOST_COMPONENTS};
use crate::{Error, Result};
use columns::{Cells, Columns};
use store::{Rows, Store};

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
    has_band: bool,
    components: Components,
    /// Wrapped, so that the options stay `UnwindSafe`. The table is never changed.
    ignore: Option<Arc<AssertUnwindSafe<RecordBatch>>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Components {
    None,
    /// As many as there are, named by their period if there is one series.
    All,
    Ranked(usize),
}

impl Default for AnnotateOptions {
    fn default() -> Self {
        ScanOptions::default().into()
    }
}

impl From<ScanOptions> for AnnotateOptions {
    fn from(scan: ScanOptions) -> Self {
        Self {
            scan,
            threshold: DEFAULT_THRESHOLD,
            has_band: false,
            components: Components::None,
            ignore: None,
        }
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

    /// Adds `lower` and `upper`, the values beyond which a row would be an anomaly.
    #[must_use]
    pub fn band(self, has_band: bool) -> Self {
        Self { has_band, ..self }
    }

    /// Adds a column for each cycle, such as `seasonal_1d`. With several series they go by rank,
    /// from `seasonal_1` for each one's strongest.
    #[must_use]
    pub fn components(self, has_components: bool) -> Self {
        Self { components: if has_components { Components::All } else { Components::None }, ..self }
    }

    /// Adds this many columns by rank, from 1 to 6, whatever the series have. The last holds all
    /// the weaker cycles.
    #[must_use]
    pub fn ranked_components(self, count: usize) -> Self {
        Self { components: Components::Ranked(count), ..self }
    }

    /// Holidays and maintenance, which are scored but are not flagged and teach nothing: a table
    /// with `start` and `end`, or one `date`, and any of the id columns.
    #[must_use]
    pub fn ignore(self, table: RecordBatch) -> Self {
        Self { ignore: Some(Arc::new(AssertUnwindSafe(table))), ..self }
    }

    pub(crate) fn ignored(&self) -> Option<&RecordBatch> {
        self.ignore.as_ref().map(|table| &table.0)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if let Components::Ranked(count) = self.components
            && !(1..=MOST_COMPONENTS).contains(&count)
        {
            return Err(Error::usage(format!(
                "there can be 1 to {MOST_COMPONENTS} components, not {count}"
            )));
        }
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
    /// `phase`, `state`, `anomaly` and any that were asked for, for each value column.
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
    fitted(InMemory::new(schema, batches)?, options, None)
}

/// Fits as [`fit`] does, but learns nothing from the times in `ignore`, which is as for
/// [`AnnotateOptions::ignore`].
///
/// # Errors
/// As for [`fit`], and if `ignore` cannot be read.
pub fn fit_ignoring(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &ScanOptions,
    ignore: &RecordBatch,
) -> Result<Fitted> {
    fitted(InMemory::new(schema, batches)?, options, Some(ignore))
}

fn fitted(source: InMemory, options: &ScanOptions, ignore: Option<&RecordBatch>) -> Result<Fitted> {
    let source = Long::new(source, options)?;
    let job = Job::new(&source, options, None, ignore)?;
    let run = job.run(Wants { model: true, ..Wants::default() }, &|_, _| {}, |_, _| Ok(()))?;
    let model = run.model.expect("a model was wanted");
    Ok(Fitted { model, remarks: [job.layout.remarks, run.remarks].concat() })
}

impl Model {
    /// Annotates rows that follow the history, and leaves the model as it is.
    ///
    /// Columns that `options` does not name are those of the history, and its options for the
    /// search are not used. A series that the model has not seen gets nulls, and a remark.
    ///
    /// # Errors
    /// If the table lacks the history's columns, or its times are of another kind.
    pub fn annotate(
        &self,
        schema: SchemaRef,
        batches: &[RecordBatch],
        options: &AnnotateOptions,
    ) -> Result<Annotated> {
        Ok(in_memory(schema, batches, options, Some(self), false)?.0)
    }

    /// Annotates rows as [`Model::annotate`] does, and carries the model on past them. However a
    /// stream is cut into calls, the results are the same. A series that is new is learnt once it has
    /// enough rows.
    ///
    /// # Errors
    /// As for [`Model::annotate`]. The model is then unchanged.
    pub fn update(
        &mut self,
        schema: SchemaRef,
        batches: &[RecordBatch],
        options: &AnnotateOptions,
    ) -> Result<Annotated> {
        let (annotated, model) = in_memory(schema, batches, options, Some(self), true)?;
        model.into_iter().for_each(|model| *self = model);
        Ok(annotated)
    }
}

/// The schema that [`annotate`] will give for a table with this one.
///
/// # Errors
/// Unless `options` names the value columns and how many components it wants, or if the table already has a column of a name that
/// is added.
pub fn annotate_schema(schema: &Schema, options: &AnnotateOptions) -> Result<SchemaRef> {
    options.validate()?;
    let values = Layout::named_values(schema, &options.scan)?;
    let has_lists = values.iter().any(|field| field.data_type().is_nested());
    let names: Vec<&str> = values.iter().map(|field| field.name().as_str()).collect();
    if options.components == Components::All {
        return Err(Error::usage(
            "a schema cannot tell how many cycles there are; ask for a number of components",
        ));
    }
    Ok(Columns::new(schema, &[], &names, has_lists, options, &component_names(options, 0))?.schema)
}

fn in_memory(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &AnnotateOptions,
    model: Option<&Model>,
    keeps_model: bool,
) -> Result<(Annotated, Option<Model>)> {
    options.validate()?;
    let source = Long::new(InMemory::new(schema, batches)?, &Model::named(model, &options.scan)?)?;
    let job = Job::new(&source, &options.scan, model, options.ignored())?;
    let Scored { rows, model, mut remarks, .. } =
        job.annotate(&source.verbatim_schema(), options, keeps_model, &|_, _| {})?;
    let (schema, mut batches) = (rows.schema(), Vec::new());
    rows.replay(&source, |batch| {
        batches.push(batch);
        Ok(())
    })?;
    remarks.splice(..0, job.layout.remarks);
    Ok((Annotated { schema, batches, remarks }, model))
}

/// The annotations of a table.
pub(crate) struct Scored {
    pub rows: Rows,
    /// The model as it stands after these rows, if that was asked for.
    pub model: Option<Model>,
    /// Those that the layout does not have.
    pub remarks: Vec<String>,
    pub series: usize,
    pub anomalies: usize,
}

impl Job<'_> {
    /// Annotates every row. `own` has the columns that the source repeats.
    pub(crate) fn annotate(
        &self,
        own: &Schema,
        options: &AnnotateOptions,
        keeps_model: bool,
        on_progress: OnProgress<'_>,
    ) -> Result<Scored> {
        let (layout, names) = (&self.layout, self.layout.value_names());
        if names.is_empty() {
            return Err(Error::usage("the model is of events, which have no values to annotate"));
        }
        let columns = |components: &[String]| {
            Columns::new(own, self.ids(), &names, layout.has_lists(), options, components)
        };
        // A clash of names is told before the work.
        columns(&component_names(options, 1))?;
        let (cells, threshold) = (Cells::new(options), options.threshold);
        let store = Store::new(cells, layout, self.options);
        let wants = Wants {
            scores: true,
            band: cells.are_detailed().then_some(threshold),
            rules: None,
            model: keeps_model,
        };
        let Run { results, model, remarks, .. } =
            self.run(wants, on_progress, |item, followed| {
                store.put(item.column, item.rows, &followed.scores)?;
                let periods = if options.components == Components::All {
                    followed.periods
                } else {
                    Vec::new()
                };
                Ok((followed.scores.anomalies(threshold), periods))
            })?;
        // Every batch of a stream gets the columns of all the model's series.
        let known = self.model.into_iter().flat_map(Model::followers);
        let known: Vec<Vec<f64>> =
            known.filter_map(|known| Some(known.1.tracker.as_ref()?.periods())).collect();
        let periods: Vec<&Vec<f64>> =
            results.iter().map(|series| &series.1).chain(&known).collect();
        let most = periods.iter().copied().max_by_key(|periods| periods.len());
        let components = match most {
            Some(periods)
                if options.components == Components::All
                    && results.len().max(known.len()) == 1
                    && !periods.is_empty() =>
            {
                periods
                    .iter()
                    .take(MOST_COMPONENTS)
                    .map(|&length| layout.period_unit().label(length))
                    .collect()
            }
            _ => component_names(options, most.map_or(0, Vec::len)),
        };
        let anomalies = results.iter().map(|series| series.0).sum();
        Ok(Scored {
            rows: Rows { columns: columns(&components)?, store },
            model,
            remarks,
            series: results.len(),
            anomalies,
        })
    }
}

/// The components' names by rank, where a series has up to this many cycles.
fn component_names(options: &AnnotateOptions, cycles: usize) -> Vec<String> {
    let count = match options.components {
        Components::None => 0,
        Components::All => cycles.clamp(1, MOST_COMPONENTS),
        Components::Ranked(count) => count,
    };
    (1..=count).map(|rank| rank.to_string()).collect()
}
