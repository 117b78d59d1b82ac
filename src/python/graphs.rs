//! `graph`, `trace` and `verify`.

use std::sync::atomic::Ordering;

use pyo3::prelude::*;

use super::frame::Table;
use super::options::count;
use super::{to_json, work};
use crate::graph::{Change, Rules};
use crate::table::{self, GraphOptions, TraceOptions};
use crate::verify::Verifier;
use crate::{Error, ErrorKind};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct GraphArguments {
    source: Option<String>,
    target: Option<String>,
    weight: Option<String>,
    from: Vec<String>,
    add: Vec<(String, String)>,
    remove: Vec<(String, String)>,
}

/// The report as JSON, and the graph as DOT.
#[pyfunction]
pub(super) fn graph(
    py: Python<'_>,
    edges: Table,
    arguments: GraphArguments,
) -> PyResult<(String, String)> {
    let GraphArguments { source, target, weight, from, add, remove } = arguments;
    let added = add.into_iter().map(|(from, to)| (Change::Add, from, to));
    let removed = remove.into_iter().map(|(from, to)| (Change::Remove, from, to));
    let changes = added.chain(removed).collect();
    let options = GraphOptions { source, target, weight, from, changes };
    work::run(py, None, move |_| {
        let report = table::graph(edges.schema, &edges.batches, &options)?;
        Ok((to_json(&report)?, report.graph.to_dot()))
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct TraceArguments {
    item: Option<String>,
    node: Option<String>,
    from: Option<String>,
    origin: Option<String>,
    time: Option<String>,
    no_time: bool,
    date_format: Option<String>,
    max_path: Option<i64>,
    require_origin: bool,
    prefix: String,
}

#[pyfunction]
pub(super) fn trace(py: Python<'_>, hops: Table, arguments: TraceArguments) -> PyResult<Table> {
    let TraceArguments { item, node, from, origin, time, no_time, date_format, prefix, .. } =
        arguments;
    let max_path = count("max_path", arguments.max_path)?;
    let rules = Rules { max_path, require_origin: arguments.require_origin };
    let options =
        TraceOptions { item, node, from, origin, time, no_time, date_format, rules, prefix };
    work::run(py, None, move |_| {
        let judged = table::trace(hops.schema, &hops.batches, &options)?;
        Ok(Table::new(judged[0].schema(), judged))
    })
}

/// The report as JSON, and whether the claim holds.
#[pyfunction]
pub(super) fn verify(
    py: Python<'_>,
    claim: Option<&str>,
    graph_n: Option<i64>,
    map_n: Option<i64>,
    threads: Option<i64>,
) -> PyResult<(String, bool)> {
    let claim = claim.map(str::parse).transpose()?;
    let verifier = claim.into_iter().fold(Verifier::new(), Verifier::claim);
    let verifier = count("graph_n", graph_n)?.into_iter().fold(verifier, Verifier::graph_n);
    let verifier = count("map_n", map_n)?.into_iter().fold(verifier, Verifier::map_n);
    work::run(py, count("threads", threads)?, move |cancel| {
        let report = verifier.run_watched(&|_| match cancel.load(Ordering::Relaxed) {
            true => Err(Error::new(ErrorKind::Interrupted, "interrupted")),
            false => Ok(()),
        })?;
        Ok((to_json(&report)?, report.holds()))
    })
}
