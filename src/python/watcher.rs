//! The watcher of a stream.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::frame::Table;
use super::options::Options;
use super::work;
use crate::table::parallel::lock;
use crate::table::{self, Feed};
use crate::{Error, Result};

#[pyclass(frozen, module = "periodik._native")]
pub(super) struct Watcher {
    /// `None` once it is closed.
    watcher: Arc<Mutex<Option<table::Watcher>>>,
    threads: Option<usize>,
}

impl Watcher {
    /// Events stay with the watcher, so that Ctrl-C loses none.
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mut table::Watcher) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let shared = self.watcher.clone();
        work::run(py, self.threads, move |flag| {
            let mut held = lock(&shared);
            let watcher = held.as_mut().ok_or_else(closed)?;
            let scan = &mut watcher.options.alerts.scan;
            *scan = scan.clone().cancel(flag);
            job(watcher)
        })
    }
}

fn closed() -> Error {
    Error::usage("this watcher is closed")
}

#[pymethods]
impl Watcher {
    #[new]
    fn new(state: Option<PathBuf>, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let Options { scan, threads, judging } = Options::new(options)?;
        let watcher = options.py().detach(|| match state {
            Some(path) => table::Watcher::open(path, judging.watching(scan)),
            None => table::Watcher::new(judging.watching(scan)),
        })?;
        Ok(Self { watcher: Arc::new(Mutex::new(Some(watcher))), threads })
    }

    /// Gives the remarks.
    fn feed(&self, py: Python<'_>, rows: Table, is_history: bool) -> PyResult<Vec<String>> {
        self.run(py, move |watcher| {
            watcher.feed(rows.schema, &rows.batches, Feed { is_history, ..Feed::BATCH })?;
            Ok(watcher.all_remarks())
        })
    }

    fn advance(&self, py: Python<'_>, now: String) -> PyResult<Vec<String>> {
        self.run(py, move |watcher| watcher.tell_time(&now).map(|()| watcher.all_remarks()))
    }

    /// Those since it was last called, and how many of their columns are ids.
    fn events(&self, py: Python<'_>) -> PyResult<(Table, usize)> {
        let found = py.detach(|| lock(&self.watcher).as_mut().ok_or_else(closed)?.hand_over())?;
        Ok((found.table.into(), found.id_columns))
    }

    fn metrics(&self, py: Python<'_>) -> PyResult<String> {
        self.run(py, |watcher| Ok(watcher.metrics()))
    }

    fn series_count(&self, py: Python<'_>) -> PyResult<usize> {
        self.run(py, |watcher| Ok(watcher.series_count()))
    }

    fn save(&self, py: Python<'_>) -> PyResult<()> {
        self.run(py, |watcher| watcher.save())
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(lock(&self.watcher).take()));
    }
}
