//! The topology of a table of edges.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use serde::Serialize;

use super::columns::{self, NameCells};
use crate::graph::{Change, Graph, GraphBuilder, Preview, Topology};
use crate::table::columns::cell_text;
use crate::table::columns::cells;
use crate::table::layout::quoted;
use crate::table::{InMemory, Source};
use crate::{Error, Result};

/// The usual names of the columns; the second of each is that of a file with no header.
const SOURCE: [&str; 2] = ["source", "column_1"];
const TARGET: [&str; 2] = ["target", "column_2"];

/// Which columns hold the edges, and what to ask of the graph.
#[derive(Clone, Debug, Default)]
pub struct GraphOptions {
    pub(crate) source: Option<String>,
    pub(crate) target: Option<String>,
    pub(crate) weight: Option<String>,
    pub(crate) from: Vec<String>,
    pub(crate) changes: Vec<(Change, String, String)>,
}

impl GraphOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The column of the nodes that the edges leave. Default: `source`.
    #[must_use]
    pub fn source(self, column: impl Into<String>) -> Self {
        Self { source: Some(column.into()), ..self }
    }

    /// The column of the nodes that the edges enter. Default: `target`.
    #[must_use]
    pub fn target(self, column: impl Into<String>) -> Self {
        Self { target: Some(column.into()), ..self }
    }

    /// A column of positive weights, which makes κ the weight of a cut. Default: none.
    #[must_use]
    pub fn weight(self, column: impl Into<String>) -> Self {
        Self { weight: Some(column.into()), ..self }
    }

    /// Reports on the [neighbourhood](Graph::neighbourhood) of these nodes, and not the whole graph.
    #[must_use]
    pub fn from_nodes(self, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { from: nodes.into_iter().map(Into::into).collect(), ..self }
    }

    /// Previews a change to one edge. Each preview starts from the graph as it is.
    #[must_use]
    pub fn preview(
        mut self,
        change: Change,
        source: impl Into<String>,
        target: impl Into<String>,
    ) -> Self {
        self.changes.push((change, source.into(), target.into()));
        self
    }

    /// The columns that may hold names, which a file reader must keep as they are written.
    pub(crate) fn name_columns(&self) -> Vec<&str> {
        let chosen = self.source.iter().chain(&self.target).map(String::as_str);
        let names = chosen.chain(SOURCE).chain(TARGET);
        names.filter(|name| Some(*name) != self.weight.as_deref()).collect()
    }
}

/// What [`graph`] found. It serialises to the JSON of `periodik graph`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GraphReport {
    /// The components and their κ.
    #[serde(flatten)]
    pub topology: Topology,
    /// One for each change that was asked about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub previews: Vec<Preview>,
    /// The graph, or the neighbourhood, that these describe.
    #[serde(skip)]
    pub graph: Graph,
}

/// The topology of the graph that has an edge for each row of `batches`.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, Int32Array, RecordBatch};
/// use periodik::table::{GraphOptions, graph};
///
/// let column = |nodes: [i32; 3]| Arc::new(Int32Array::from(nodes.to_vec())) as ArrayRef;
/// let ring = RecordBatch::try_from_iter([("source", column([1, 2, 3])), ("target", column([2, 3, 1]))])?;
/// let report = graph(ring.schema(), &[ring], &GraphOptions::new())?;
/// assert_eq!(report.topology.sccs[0].nodes, ["1", "2", "3"]);
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// If a column is missing, a name is blank, a weight is not a positive number, or an option names
/// a node or an edge that is not there.
pub fn graph(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &GraphOptions,
) -> Result<GraphReport> {
    graph_source(&InMemory::new(schema, batches)?, options)
}

/// The same for any source.
pub(crate) fn graph_source(source: &dyn Source, options: &GraphOptions) -> Result<GraphReport> {
    let mut graph = read_graph(source, options)?;
    let mut scope = "";
    if !options.from.is_empty() {
        graph = graph.neighbourhood(&options.from).map_err(|error| error.context("--from"))?;
        scope = ", within the neighbourhood of --from";
    }
    let preview = |(change, source, target): &(Change, String, String)| {
        let (flag, preview) = match change {
            Change::Add => ("--add", graph.preview_add(source, target)),
            Change::Remove => ("--remove", graph.preview_remove(source, target)),
        };
        preview.map_err(|error| error.context(format_args!("{flag}{scope}")))
    };
    let previews = options.changes.iter().map(preview).collect::<Result<_>>()?;
    Ok(GraphReport { topology: graph.topology(), previews, graph })
}

/// The whole graph, whatever else the options ask of it.
pub(crate) fn read_graph(source: &dyn Source, options: &GraphOptions) -> Result<Graph> {
    let schema = source.schema();
    let mut wanted = vec![
        columns::required(&schema, "--source", options.source.as_deref(), &SOURCE)?,
        columns::required(&schema, "--target", options.target.as_deref(), &TARGET)?,
    ];
    wanted.extend(columns::optional(&schema, "--weight", options.weight.as_deref(), &[])?);
    columns::check_names(&schema, &wanted)?;

    let mut builder = GraphBuilder::new(options.weight.is_some());
    columns::for_each_batch(source, &wanted, |batch, blame| {
        let (sources, targets) = (NameCells::new(&batch[0])?, NameCells::new(&batch[1])?);
        let weights = batch.get(2).map(cells::numbers).transpose()?;
        for row in 0..batch[0].len() {
            let weight = weights.as_ref().map_or(1.0, |weights| weights[row]);
            if weight.is_nan() {
                return Err(blame(row, unreadable_weight(&batch[2], row)));
            }
            let (from, to) = (sources.get(row), targets.get(row));
            builder
                .add(from.unwrap_or_default(), to.unwrap_or_default(), weight)
                .map_err(|error| blame(row, error))?;
        }
        Ok(())
    })?;
    Ok(builder.finish())
}

pub(super) fn unreadable_weight(weights: &ArrayRef, row: usize) -> Error {
    match cell_text(weights, row).unwrap_or_default().as_str() {
        "" => Error::data("the weight is missing, or is not a number"),
        text => Error::data(format!("a weight must be a positive number, not {}", quoted(text))),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{DictionaryArray, Float64Array, Int64Array};
    use arrow::datatypes::Int8Type;

    use super::*;

    fn topology(source: ArrayRef, target: ArrayRef) -> Result<Topology> {
        let batch = RecordBatch::try_from_iter([("Source", source), ("Target", target)])?;
        Ok(graph(batch.schema(), &[batch], &GraphOptions::new())?.topology)
    }

    #[test]
    fn a_node_is_the_same_in_columns_of_any_type() {
        let integers = || Arc::new(Int64Array::from(vec![1, 2]));
        let floats = Arc::new(Float64Array::from(vec![2.0, 1.0]));
        let categories = Arc::new(DictionaryArray::<Int8Type>::from_iter(["2", " 1"]));
        assert_eq!(topology(integers(), floats).unwrap().sccs[0].nodes, ["1", "2"]);
        assert_eq!(topology(integers(), categories).unwrap().sccs[0].nodes, ["1", "2"]);
    }

    #[test]
    fn a_gap_among_float_nodes_is_blank() {
        let floats = Arc::new(Float64Array::from(vec![2.0, f64::NAN]));
        let error = topology(floats.clone(), floats).unwrap_err();
        assert_eq!(error.to_string(), "row 2: the source is blank, and a node needs a name");
    }
}
