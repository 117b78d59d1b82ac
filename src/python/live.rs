//! `LiveGraph`.

use std::sync::Mutex;

use pyo3::prelude::*;

use super::frame::Table;
use super::{to_json, work};
use crate::table::parallel::lock;
use crate::table::{self, GraphOptions};
use crate::{Result, graph};

/// Names lose the spaces round them, as they do in a table.
#[pyclass(frozen, module = "periodik._native")]
pub(super) struct LiveGraph(Mutex<graph::LiveGraph>);

impl LiveGraph {
    /// Waits for the lock without the GIL, so that a long change stalls no other Python thread.
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        act: impl FnOnce(&mut graph::LiveGraph) -> T + Send,
    ) -> T {
        py.detach(|| act(&mut lock(&self.0)))
    }
}

#[pymethods]
impl LiveGraph {
    #[new]
    fn new(
        py: Python<'_>,
        edges: Table,
        source: Option<String>,
        target: Option<String>,
        weight: Option<String>,
    ) -> PyResult<Self> {
        let options = GraphOptions { source, target, weight, ..GraphOptions::default() };
        work::run(py, None, move |_| {
            Ok(Self(Mutex::new(table::read_graph(&edges.source()?, &options)?.into())))
        })
    }

    fn copy(&self, py: Python<'_>) -> Self {
        Self(Mutex::new(self.with(py, |graph| graph.clone())))
    }

    fn add_edge(
        &self,
        py: Python<'_>,
        source: &str,
        target: &str,
        weight: Option<f64>,
    ) -> Result<()> {
        self.with(py, |graph| match weight {
            Some(weight) => graph.add_weighted_edge(source.trim(), target.trim(), weight),
            None => graph.add_edge(source.trim(), target.trim()),
        })
    }

    fn remove_edge(&self, py: Python<'_>, source: &str, target: &str) -> Result<()> {
        self.with(py, |graph| graph.remove_edge(source.trim(), target.trim()))
    }

    fn kappa(&self, py: Python<'_>) -> f64 {
        self.with(py, |graph| graph.kappa())
    }

    fn max_kappa(&self, py: Python<'_>) -> f64 {
        self.with(py, |graph| graph.max_kappa())
    }

    fn scc_count(&self, py: Python<'_>) -> usize {
        self.with(py, |graph| graph.scc_count())
    }

    fn routing(&self, py: Python<'_>) -> &'static str {
        self.with(py, |graph| graph.routing().as_str())
    }

    /// As JSON, which is `null` for a node on no cycle.
    fn component(&self, py: Python<'_>, node: &str) -> Result<String> {
        self.with(py, |graph| to_json(&graph.component(node.trim())?))
    }

    /// As JSON.
    fn topology(&self, py: Python<'_>) -> Result<String> {
        self.with(py, |graph| to_json(&graph.topology()))
    }
}
