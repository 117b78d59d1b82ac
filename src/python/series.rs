//! The calls on tables of series. Most give their result, and then the remarks.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::{Map, Value, json};

use super::frame::Table;
use super::json::cell;
use super::options::{Judging, Options};
use super::{to_json, work};
use crate::table::{self, Annotated, Explained, Layout, Listing, Reading, ScanOptions};
use crate::{Report, Result, plot};

type Remarks = Vec<String>;

fn run<T: Send + 'static>(
    options: &Bound<'_, PyDict>,
    job: impl FnOnce(ScanOptions, Judging) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let Options { scan, threads, judging } = Options::new(options)?;
    work::run(options.py(), threads, move |flag| job(scan.cancel(flag), judging))
}

/// The results, and how many of their first columns are ids.
#[pyfunction]
pub(super) fn scan(rows: Table, options: &Bound<'_, PyDict>) -> PyResult<(Table, usize, Remarks)> {
    let found = run(options, move |scan, _| table::scan(rows.schema, &rows.batches, &scan))?;
    Ok((found.table.into(), found.id_columns, found.remarks))
}

#[pyfunction]
pub(super) fn cycles(
    rows: Table,
    options: &Bound<'_, PyDict>,
) -> PyResult<(Table, usize, Remarks)> {
    run(options, move |scan, _| table::cycles(rows.schema, &rows.batches, &scan).map(listed))
}

#[pyfunction]
pub(super) fn segment(
    rows: Table,
    options: &Bound<'_, PyDict>,
) -> PyResult<(Table, usize, Remarks)> {
    run(options, move |scan, _| table::segment(rows.schema, &rows.batches, &scan).map(listed))
}

#[pyfunction]
pub(super) fn alerts(
    rows: Table,
    options: &Bound<'_, PyDict>,
) -> PyResult<(Table, usize, Remarks)> {
    run(options, move |scan, judging| {
        table::alerts(rows.schema, &rows.batches, &judging.alerting(scan)).map(listed)
    })
}

/// The latest time of a table, as `now` takes it.
#[pyfunction]
pub(super) fn latest(rows: Table, options: &Bound<'_, PyDict>) -> PyResult<Option<String>> {
    run(options, move |scan, _| table::latest(&rows.source()?, &scan))
}

fn listed(found: Listing) -> (Table, usize, Remarks) {
    (found.table.into(), found.id_columns, found.remarks)
}

#[pyfunction]
pub(super) fn scan_schema(rows: Table, options: &Bound<'_, PyDict>) -> PyResult<Table> {
    Ok(table::scan_schema(&rows.schema, &Options::new(options)?.scan)?.into())
}

/// The place of the column that `sort` names among a scan's, and whether its greatest comes first.
#[pyfunction]
pub(super) fn scan_order(
    rows: Table,
    options: &Bound<'_, PyDict>,
) -> PyResult<Option<(usize, bool)>> {
    let scan = Options::new(options)?.scan;
    Ok(table::Selection::new(&*table::scan_schema(&rows.schema, &scan)?, &scan)?.order)
}

#[pyfunction]
pub(super) fn annotate(rows: Table, options: &Bound<'_, PyDict>) -> PyResult<(Table, Remarks)> {
    run(options, move |scan, judging| {
        table::annotate(rows.schema, &rows.batches, &judging.annotating(scan)).map(unpack)
    })
}

#[pyfunction]
pub(super) fn annotate_schema(rows: Table, options: &Bound<'_, PyDict>) -> PyResult<Table> {
    let Options { scan, judging, .. } = Options::new(options)?;
    Ok(table::annotate_schema(&rows.schema, &judging.annotating(scan))?.into())
}

fn unpack(annotated: Annotated) -> (Table, Remarks) {
    (Table::new(annotated.schema, annotated.batches), annotated.remarks)
}

/// The options that make other rows of the same table be read as these are, as JSON.
#[pyfunction]
pub(super) fn layout(rows: Table, options: &Bound<'_, PyDict>) -> PyResult<(String, Remarks)> {
    run(options, move |scan, _| {
        let source = rows.source()?;
        let layout = Layout::infer(&source, &scan)?;
        table::check_window(&layout, &scan)?;
        let named = json!({
            "id": layout.id_names(),
            "time": layout.time_names(),
            "value": layout.value_names(),
            "time_unit": layout.time_unit().map(|unit| unit.to_string()),
            "reading": to_json(&Reading::of(&source, &layout)?)?,
            "has_lists": layout.has_lists(),
        });
        Ok((to_json(&named)?, layout.remarks))
    })
}

/// One series' row of results and its evidence, as JSON.
#[pyfunction]
pub(super) fn explain(
    rows: Table,
    series: Option<String>,
    options: &Bound<'_, PyDict>,
) -> PyResult<(String, Remarks)> {
    run(options, move |scan, _| {
        let source = table::Long::new(rows.source()?, &scan)?;
        let layout = Layout::infer(&source, &scan)?;
        let Explained { scan, mut evidence, .. } =
            table::explain(&source, &layout, &scan, series.as_deref(), |_, _, _, _| ())?;
        evidence.extend(first_row(&scan.table, scan.id_columns));
        Ok((to_json(&evidence)?, [layout.remarks, scan.remarks].concat()))
    })
}

/// The spectrum of one series and the shape of each period, as JSON.
#[pyfunction]
pub(super) fn report(
    rows: Table,
    series: Option<String>,
    options: &Bound<'_, PyDict>,
) -> PyResult<String> {
    run(options, move |scan, _| {
        let source = table::Long::new(rows.source()?, &scan)?;
        let layout = Layout::infer(&source, &scan)?;
        let found =
            table::explain(&source, &layout, &scan, series.as_deref(), |_, s, found, _| {
                Report::new(s, found.clone())
            })?;
        to_json(&found.subject)
    })
}

/// The first row of a scan's results, without its ids.
fn first_row(results: &RecordBatch, id_columns: usize) -> Map<String, Value> {
    let columns = results.schema_ref().fields().iter().zip(results.columns()).skip(id_columns);
    columns.map(|(field, cells)| (field.name().clone(), cell(cells, 0))).collect()
}

/// One series, ready to be told or drawn. It costs a fit, so it is made only when asked for.
#[pyclass(frozen, module = "periodik._native")]
pub(super) struct Explanation(plot::Explanation);

#[pymethods]
impl Explanation {
    #[new]
    fn new(rows: Table, series: Option<String>, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        run(options, move |scan, _| {
            let source = table::Long::new(rows.source()?, &scan)?;
            let layout = Layout::infer(&source, &scan)?;
            let study = plot::Explanation::new;
            Ok(Self(table::explain(&source, &layout, &scan, series.as_deref(), study)?.subject))
        })
    }

    fn sentences(&self) -> Vec<String> {
        self.0.sentences()
    }

    fn svg(&self, py: Python<'_>) -> Result<String> {
        py.detach(|| self.0.svg())
    }

    fn png(&self, py: Python<'_>) -> Result<Vec<u8>> {
        py.detach(|| self.0.png())
    }

    fn html(&self, py: Python<'_>) -> Result<String> {
        py.detach(|| self.0.html())
    }

    fn dot(&self) -> String {
        self.0.dot()
    }
}

#[pyfunction]
pub(super) fn fit(rows: Table, options: &Bound<'_, PyDict>) -> PyResult<(Model, Remarks)> {
    let fitted = run(options, move |scan, judging| match judging.ignored() {
        Some(ignore) => table::fit_ignoring(rows.schema, &rows.batches, &scan, ignore),
        None => table::fit(rows.schema, &rows.batches, &scan),
    })?;
    Ok((Model(Arc::new(fitted.model)), fitted.remarks))
}

#[pyclass(frozen, eq, module = "periodik._native")]
#[derive(PartialEq)]
pub(super) struct Model(Arc<table::Model>);

#[pymethods]
impl Model {
    #[staticmethod]
    fn from_json(py: Python<'_>, text: &str) -> Result<Self> {
        py.detach(|| table::Model::from_json(text)).map(Arc::new).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        py.detach(|| table::Model::load(path)).map(Arc::new).map(Self)
    }

    fn to_json(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_json())
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        py.detach(|| self.0.save(path))
    }

    fn series_count(&self) -> usize {
        self.0.series_count()
    }

    fn annotate(&self, rows: Table, options: &Bound<'_, PyDict>) -> PyResult<(Table, Remarks)> {
        let model = self.0.clone();
        run(options, move |scan, judging| {
            model.annotate(rows.schema, &rows.batches, &judging.annotating(scan)).map(unpack)
        })
    }

    /// Gives the model after these rows as a new one, so that Ctrl-C leaves this one whole.
    fn update(&self, rows: Table, options: &Bound<'_, PyDict>) -> PyResult<(Self, Table, Remarks)> {
        let mut model = self.0.clone();
        run(options, move |scan, judging| {
            let options = judging.annotating(scan);
            let annotated = Arc::make_mut(&mut model).update(rows.schema, &rows.batches, &options);
            let (rows, remarks) = unpack(annotated?);
            Ok((Self(model), rows, remarks))
        })
    }

    fn alerts(
        &self,
        rows: Table,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<(Table, usize, Remarks)> {
        let model = self.0.clone();
        run(options, move |scan, judging| {
            model.alerts(rows.schema, &rows.batches, &judging.alerting(scan)).map(listed)
        })
    }

    /// Gives a new model too, as `update` does.
    fn update_alerts(
        &self,
        rows: Table,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<(Self, (Table, usize, Remarks))> {
        let mut model = self.0.clone();
        run(options, move |scan, judging| {
            let options = judging.alerting(scan);
            let found =
                Arc::make_mut(&mut model).update_alerts(rows.schema, &rows.batches, &options)?;
            Ok((Self(model), listed(found)))
        })
    }
}
