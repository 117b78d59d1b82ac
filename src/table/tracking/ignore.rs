//! The table of holidays and maintenance that `--ignore` names.

use ahash::AHashMap;
use arrow::array::{Array, ArrayRef, RecordBatch};

use crate::series::Time;
use crate::table::Layout;
use crate::table::columns::cell_text;
use crate::table::window::{Edge, time};
use crate::{Error, Result};

/// The columns that hold its times.
pub(crate) const IGNORE_COLUMNS: [&str; 3] = ["start", "end", "date"];

/// The stretches for each set of ids. An id that is `None` stands for any.
#[derive(Default)]
pub(in crate::table) struct Ignored(AHashMap<Vec<Option<String>>, Vec<[Time; 2]>>);

impl Ignored {
    pub(in crate::table) fn new(table: Option<&RecordBatch>, layout: &Layout) -> Result<Self> {
        let Some(table) = table else { return Ok(Self::default()) };
        let column = |name: &str| {
            let fields = table.schema_ref().fields().iter();
            let mut columns = fields.zip(table.columns());
            columns.find(|pair| pair.0.name().trim().eq_ignore_ascii_case(name)).map(|pair| pair.1)
        };
        let [start, end, date] = IGNORE_COLUMNS.map(column);
        if !(start.is_some() && end.is_some() || date.is_some()) {
            return Err(Error::usage("--ignore needs the columns `start` and `end`, or `date`"));
        }
        let ids: Vec<_> = layout.id_names().into_iter().map(column).collect();
        let mut ignored = Self::default();
        for row in 0..table.num_rows() {
            let text = |column: Option<&ArrayRef>| {
                let cell = column?.slice(row, 1);
                cell_text(&cell, 0)
                    .filter(|text| cell.logical_null_count() == 0 && !text.is_empty())
            };
            let flag = format!("--ignore, row {}:", row + 1);
            let read = |text: &str, edge: Edge| time(text, &flag, edge, layout);
            let stretch = match (text(start), text(end), text(date)) {
                (Some(start), Some(end), _) => [read(&start, Edge::Start)?, read(&end, Edge::End)?],
                (None, None, Some(date)) => {
                    [read(&date, Edge::Start)?, read(&date, Edge::EndOfDay)?]
                }
                _ => {
                    return Err(Error::data(format!(
                        "{flag} it needs both a start and an end, or a date"
                    )));
                }
            };
            if std::mem::discriminant(&stretch[0]) == std::mem::discriminant(&stretch[1])
                && stretch[1] < stretch[0]
            {
                return Err(Error::data(format!("{flag} it ends before it starts")));
            }
            ignored.0.entry(ids.iter().copied().map(text).collect()).or_default().push(stretch);
        }
        Ok(ignored)
    }

    /// The stretches of the series with these ids.
    pub(in crate::table) fn of(&self, ids: &[Option<String>]) -> Vec<[Time; 2]> {
        let names = |own: &[Option<String>]| {
            own.iter().zip(ids).all(|(own, id)| own.is_none() || own == id)
        };
        self.0
            .iter()
            .filter(|entry| names(entry.0))
            .flat_map(|entry| entry.1.iter().copied())
            .collect()
    }
}

/// A remark on the columns that are not read, since a misspelt id would silence every series.
pub(in crate::table) fn unused(table: &RecordBatch, layout: &Layout) -> Option<String> {
    let known = [&IGNORE_COLUMNS[..], &layout.id_names()].concat();
    let is_unused =
        |name: &&String| !known.iter().any(|known| name.trim().eq_ignore_ascii_case(known));
    let fields = table
        .schema_ref()
        .fields()
        .iter()
        .filter(|field| !field.metadata().contains_key("periodik:file"));
    let unused: Vec<_> = fields
        .map(|field| field.name())
        .filter(is_unused)
        .map(|name| format!("`{name}`"))
        .collect();
    (!unused.is_empty()).then(|| {
        format!(
            "in --ignore, these are no ids of the series and are not read: {}",
            unused.join(", ")
        )
    })
}
