//! A table of changes to a graph, and κ after each.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::Schema;

use super::columns::{self, NameCells};
use super::edges::{GraphOptions, unreadable_weight};
use crate::graph::{Change, LiveGraph, Routing, check_ends};
use crate::table::Source;
use crate::table::columns::cells;
use crate::table::layout::quoted;
use crate::{Error, Result};

/// The columns that every table of changes has.
const NAMES: [&str; 3] = ["change", "source", "target"];

/// A sum of weights this close to the one in a row is the same, but for rounding.
const SAME_WEIGHT: f64 = 1e-9;

/// Changes that are ready to be applied.
pub(crate) struct Changes<'a> {
    table: &'a dyn Source,
    /// The change, the source, the target and perhaps the weight.
    columns: Vec<usize>,
    is_weighted: bool,
}

/// A change, and the graph after it.
struct Row {
    change: Change,
    source: String,
    target: String,
    weight: f64,
    kappa: f64,
    max_kappa: f64,
    scc_count: usize,
    routing: Routing,
}

impl<'a> Changes<'a> {
    /// The columns that a file reader must keep as they are written.
    pub(crate) fn name_columns(options: &GraphOptions) -> Vec<&str> {
        [&options.name_columns()[..], &NAMES].concat()
    }

    /// Finds the columns: under the names that they have among the edges, or else the usual ones.
    pub(crate) fn new(table: &'a dyn Source, options: &GraphOptions) -> Result<Self> {
        let schema = table.schema();
        let [change, source, target] = NAMES;
        let chosen = [
            change,
            options.source.as_deref().unwrap_or(source),
            options.target.as_deref().unwrap_or(target),
        ];
        let find_all = |names: [&str; 3]| -> Option<Vec<usize>> {
            names.iter().map(|name| columns::find(&schema, name)).collect()
        };
        let mut columns =
            find_all(chosen).or_else(|| find_all(NAMES)).ok_or_else(|| no_columns(&schema))?;
        if let Some(weight) = &options.weight {
            columns.extend([weight, "weight"].iter().find_map(|name| columns::find(&schema, name)));
        }
        columns::check_names(&schema, &columns).map_err(|error| error.context("--changes"))?;
        Ok(Self { table, columns, is_weighted: options.weight.is_some() })
    }

    /// Whether the graph has weights and the changes have none.
    pub(crate) fn lack_weights(&self) -> bool {
        self.is_weighted && self.columns.len() == NAMES.len()
    }

    /// Applies the changes in order, and gives a row for each.
    pub(crate) fn apply(&self, graph: &mut LiveGraph) -> Result<RecordBatch> {
        let mut rows = Vec::new();
        columns::for_each_batch(self.table, &self.columns, |batch, blame| {
            let names: Vec<_> = batch[..3].iter().map(NameCells::new).collect::<Result<_>>()?;
            let weights = batch.get(3).map(Weights::new).transpose()?;
            for row in 0..batch[0].len() {
                let words = [0, 1, 2].map(|column| names[column].get(row).unwrap_or_default());
                let done = apply_row(graph, words, weights.as_ref(), row);
                // An unknown edge is a fault of the file here, and not of a flag.
                rows.push(done.map_err(|error| blame(row, Error::data(error.to_string())))?);
            }
            Ok(())
        })?;
        self.batch(&rows)
    }

    fn batch(&self, rows: &[Row]) -> Result<RecordBatch> {
        let texts = |cell: fn(&Row) -> &str| -> ArrayRef {
            Arc::new(StringArray::from_iter_values(rows.iter().map(cell)))
        };
        let numbers = |cell: fn(&Row) -> f64, are_whole: bool| -> ArrayRef {
            let cells = rows.iter().map(cell);
            match are_whole {
                true => Arc::new(Int64Array::from_iter_values(cells.map(|cell| cell as i64))),
                false => Arc::new(Float64Array::from_iter_values(cells)),
            }
        };
        let mut columns = vec![
            ("change", texts(|row| row.change.as_str())),
            ("source", texts(|row| &row.source)),
            ("target", texts(|row| &row.target)),
        ];
        columns.extend(self.is_weighted.then(|| ("weight", numbers(|row| row.weight, false))));
        columns.extend([
            ("kappa", numbers(|row| row.kappa, !self.is_weighted)),
            ("max_kappa", numbers(|row| row.max_kappa, !self.is_weighted)),
            ("scc_count", numbers(|row| row.scc_count as f64, true)),
            ("routing", texts(|row| row.routing.as_str())),
        ]);
        Ok(RecordBatch::try_from_iter(columns)?)
    }
}

fn no_columns(schema: &Schema) -> Error {
    Error::usage(format!(
        "--changes needs a table with the columns `change`, `source` and `target`; {}",
        columns::inventory(schema)
    ))
}

/// A column of weights, in which a removal may leave a gap.
struct Weights<'a> {
    cells: &'a ArrayRef,
    numbers: Vec<f64>,
}

impl<'a> Weights<'a> {
    fn new(cells: &'a ArrayRef) -> Result<Self> {
        Ok(Self { cells, numbers: cells::numbers(cells)?.to_vec() })
    }

    fn get(&self, row: usize) -> Result<f64> {
        let weight = Some(self.numbers[row]).filter(|weight| !weight.is_nan());
        weight.ok_or_else(|| unreadable_weight(self.cells, row))
    }

    fn is_gap(&self, row: usize) -> bool {
        self.numbers[row].is_nan() && self.numbers[row].to_bits() != cells::UNREADABLE
    }
}

fn apply_row(
    graph: &mut LiveGraph,
    [change, source, target]: [&str; 3],
    weights: Option<&Weights>,
    row: usize,
) -> Result<Row> {
    let change = parse_change(change)?;
    check_ends(source, target)?;
    let weights = weights.filter(|weights| change == Change::Add || !weights.is_gap(row));
    let stated = weights.map(|weights| weights.get(row)).transpose()?;
    let weight = match (change, stated) {
        (Change::Add, None) => graph.add_edge(source, target).map(|()| 1.0)?,
        (Change::Add, Some(weight)) => {
            graph.add_weighted_edge(source, target, weight).map(|()| weight)?
        }
        (Change::Remove, _) => remove(graph, source, target, stated)?,
    };
    Ok(Row {
        change,
        source: source.to_owned(),
        target: target.to_owned(),
        weight,
        kappa: graph.kappa(),
        max_kappa: graph.max_kappa(),
        scc_count: graph.scc_count(),
        routing: graph.routing(),
    })
}

fn parse_change(word: &str) -> Result<Change> {
    let changes = [Change::Add, Change::Remove];
    changes.into_iter().find(|change| word.eq_ignore_ascii_case(change.as_str())).ok_or_else(|| {
        let found = if word.is_empty() { "blank".to_owned() } else { quoted(word) };
        Error::data(format!("a change must be `add` or `remove`, not {found}"))
    })
}

/// Gives the weight that went. A row that states another may mean to take off only a part.
fn remove(graph: &mut LiveGraph, source: &str, target: &str, stated: Option<f64>) -> Result<f64> {
    let whole = graph.weight(source, target)?;
    if let Some(stated) = stated.filter(|stated| (stated - whole).abs() > SAME_WEIGHT * whole) {
        return Err(Error::data(format!(
            "`remove` takes the whole edge, which weighs {whole} and not {stated}; leave the \
             weight empty"
        )));
    }
    graph.remove_edge(source, target)?;
    Ok(whole)
}
