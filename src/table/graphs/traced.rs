//! A log's own rows, with the verdict on each hop.

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;
use arrow::array::{ArrayRef, ListBuilder, RecordBatch, StringBuilder};
use arrow::datatypes::{Field, Schema, SchemaRef};

use super::TraceOptions;
use super::hops::Log;
use crate::graph::{HopVerdict, Trace, digest};
use crate::table::{InMemory, Source, check_names};
use crate::{Error, Result};

const ADDED: [&str; 4] = ["verdict", "path", "loop", "digest"];

/// A batch ends once its paths hold this much text: one long journey has very many of them.
const BATCH_BYTES: usize = 1 << 24;

/// Gives every hop in `batches` back, in order, with its `verdict`, `path`, `loop` and `digest`.
/// There is always at least one batch, to carry the schema.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
/// use periodik::table::{TraceOptions, trace};
///
/// let column = |cells: [&str; 3]| Arc::new(StringArray::from(cells.to_vec())) as ArrayRef;
/// let hops = [("item", column(["m", "m", "m"])), ("node", column(["a", "b", "a"]))];
/// let hops = RecordBatch::try_from_iter(hops)?;
/// let judged = trace(hops.schema(), &[hops], &TraceOptions::new())?;
/// assert_eq!(judged[0]["verdict"].as_string::<i32>().value(2), "cycle_detected");
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// If a column is missing or has the name of an added one, an item or a node is blank, or a time
/// cannot be read.
pub fn trace(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &TraceOptions,
) -> Result<Vec<RecordBatch>> {
    let source = InMemory::new(schema.clone(), batches)?;
    let traced = Traced::new(&source, &schema, options)?;
    let mut judged = Vec::new();
    traced.replay(&source, |batch| {
        judged.push(batch);
        Ok(())
    })?;
    if judged.is_empty() {
        judged.push(RecordBatch::new_empty(traced.schema));
    }
    Ok(judged)
}

/// An item that came back to a node, or travelled too far.
pub(crate) struct LoopingItem<'a> {
    pub item: &'a str,
    /// How many of its hops are `cycle_detected`.
    pub hops: usize,
    /// The first loop that it closed; empty if its path was only too long.
    pub first_loop: Vec<&'a str>,
}

/// A log whose hops have been judged.
pub(crate) struct Traced {
    log: Log,
    trace: Trace,
    /// For each row, its verdict and its handle in `trace`.
    judged: Vec<(HopVerdict, usize)>,
    /// The user's columns that are repeated.
    kept: Vec<usize>,
    pub schema: SchemaRef,
}

impl Traced {
    /// `verbatim` is the schema of [`Source::read_verbatim`].
    pub(crate) fn new(
        source: &dyn Source,
        verbatim: &Schema,
        options: &TraceOptions,
    ) -> Result<Self> {
        let is_own =
            |&column: &usize| !verbatim.field(column).metadata().contains_key("periodik:file");
        let kept: Vec<usize> = (0..verbatim.fields().len()).filter(is_own).collect();
        let own = verbatim.project(&kept)?.fields;
        let names = ADDED.map(|name| format!("{}{name}", options.prefix));
        check_names(own.iter().map(|field| field.name()), &names)?;
        let added = names.into_iter().zip(Cells::default().finish());
        let added = added.map(|(name, cells)| Field::new(name, cells.data_type().clone(), true));
        let fields: Vec<_> = own.iter().cloned().chain(added.map(Arc::new)).collect();

        let log = Log::read(source, options)?;
        let mut order: Vec<usize> = (0..log.hops.len()).collect();
        order.sort_by_key(|&row| log.times.get(row));
        let mut trace = Trace::new(options.rules);
        let mut judged = vec![(HopVerdict::Fresh, 0); order.len()];
        for row in order {
            judged[row] = trace.judge(log.hops[row]);
        }
        Ok(Self { log, trace, judged, kept, schema: Arc::new(Schema::new(fields)) })
    }

    /// The columns that were found unasked, in the form of flags.
    pub(crate) fn inferred(&self) -> &[String] {
        &self.log.inferred
    }

    /// Reads `source` again, and hands on its rows with the added columns.
    pub(crate) fn replay(
        &self,
        source: &dyn Source,
        mut write: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        for part in 0..source.parts() {
            for batch in source.read_verbatim(part)? {
                let batch = batch?.project(&self.kept)?;
                let (first, end) = (done, done + batch.num_rows());
                if end > self.judged.len() {
                    return Err(Error::data("the log grew while it was being read"));
                }
                while done < end {
                    let added = self.cells(done..end);
                    let own = batch.slice(done - first, added[0].len());
                    done += own.num_rows();
                    let columns = own.columns().iter().cloned().chain(added).collect();
                    write(RecordBatch::try_new(self.schema.clone(), columns)?)?;
                }
            }
        }
        Ok(())
    }

    /// How many hops have each verdict.
    pub(crate) fn counts(&self) -> [(HopVerdict, usize); 4] {
        let count = |verdict| self.judged.iter().filter(|hop| hop.0 == verdict).count();
        HopVerdict::ALL.map(|verdict| (verdict, count(verdict)))
    }

    /// The items with a `cycle_detected` hop, those with the most first.
    pub(crate) fn looping_items(&self) -> Vec<LoopingItem<'_>> {
        let mut visits: AHashMap<usize, Vec<usize>> = AHashMap::new();
        for (hop, &(verdict, visit)) in self.log.hops.iter().zip(&self.judged) {
            if verdict == HopVerdict::CycleDetected {
                visits.entry(hop.item).or_default().push(visit);
            }
        }
        let summarise = |(item, mut visits): (usize, Vec<usize>)| {
            visits.sort_unstable();
            let mut loops = visits.iter().map(|&visit| self.trace.closed_loop(visit));
            let first_loop = loops.find(|nodes| !nodes.is_empty()).unwrap_or_default();
            let item = self.log.names.name(item);
            LoopingItem { item, hops: visits.len(), first_loop: self.names(first_loop) }
        };
        let mut items: Vec<_> = visits.into_iter().map(summarise).collect();
        items.sort_unstable_by(|a, b| b.hops.cmp(&a.hops).then(a.item.cmp(b.item)));
        items
    }

    /// The added columns for the first of `rows`, and for as many more as fit in a batch.
    fn cells(&self, rows: Range<usize>) -> [ArrayRef; 4] {
        let mut cells = Cells::default();
        for (hop, &(verdict, visit)) in self.log.hops[rows.clone()].iter().zip(&self.judged[rows]) {
            let name = |number| self.log.names.name(number);
            let path = self.names(self.trace.path(visit));
            cells.verdicts.append_value(verdict.as_str());
            cells.digests.append_value(digest(
                name(hop.item),
                &path,
                hop.origin.map(name),
                verdict,
            ));
            cells.paths.append_value(path.into_iter().map(Some));
            cells.loops.append_value(self.trace.closed_loop(visit).into_iter().map(name).map(Some));
            if cells.paths.values().values_slice().len() > BATCH_BYTES {
                break;
            }
        }
        cells.finish()
    }

    fn names(&self, numbers: Vec<usize>) -> Vec<&str> {
        numbers.into_iter().map(|number| self.log.names.name(number)).collect()
    }
}

#[derive(Default)]
struct Cells {
    verdicts: StringBuilder,
    paths: ListBuilder<StringBuilder>,
    loops: ListBuilder<StringBuilder>,
    digests: StringBuilder,
}

impl Cells {
    /// In the order of [`ADDED`].
    fn finish(mut self) -> [ArrayRef; 4] {
        [
            Arc::new(self.verdicts.finish()),
            Arc::new(self.paths.finish()),
            Arc::new(self.loops.finish()),
            Arc::new(self.digests.finish()),
        ]
    }
}
