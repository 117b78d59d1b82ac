//! One series of a table, with all the evidence for its verdict.

use serde_json::{Map, Value, json};

use super::layout::listed;
use super::{Item, Layout, Outcome, Scan, ScanOptions, ScanRow, Source, fetch, scan_batch};
use crate::axis::{self, Analysis};
use crate::series::Series;
use crate::{Candidate, Error, Evidence, Result};

/// With more states than this, the square table of counts is left out: `moves` says the same.
const MOST_TABULATED: usize = 2000;

pub(crate) struct Explained<T> {
    /// The series' one row.
    pub scan: Scan,
    /// The turned-down candidates, the states, the counts and the map.
    pub evidence: Map<String, Value>,
    pub subject: T,
}

/// Judges the series `chosen`, and hands it to `study` with a title for it.
///
/// In a table with no ids, `chosen` may name one of the value columns.
pub(crate) fn explain<T: Send>(
    source: &dyn Source,
    layout: &Layout,
    options: &ScanOptions,
    chosen: Option<&str>,
    study: impl Fn(&str, &Series<'_>, &Analysis, &axis::Options) -> T + Sync,
) -> Result<Explained<T>> {
    let names = layout.value_names();
    let named = names.iter().position(|name| layout.ids.is_empty() && Some(*name) == chosen);
    if named.is_none() && names.len() > 1 {
        return Err(Error::usage(format!(
            "the table has {} value columns; choose one with --value: {}",
            names.len(),
            listed(names.iter().map(|name| format!("`{name}`")))
        )));
    }
    let column = named.unwrap_or(0);
    let search = axis::Options { explains: true, ..options.analysis()? };
    let judge = |item: &Item<'_>| {
        if item.column != column {
            return Ok(None);
        }
        let title = title(&item.label(), names.get(column).copied());
        let blame = |error: Error| error.context(format_args!("cannot judge {title}"));
        let mut analysis = item.analyse(&search).map_err(blame)?;
        let row = ScanRow::new(item, &Ok(analysis.clone()));
        analysis.detection.notes.splice(..0, item.notes.iter().cloned());
        let subject =
            study(&title, item.series.as_ref().map_err(Error::clone)?, &analysis, &search);
        Ok(Some((row, evidence(&analysis, &options.prefix), subject)))
    };
    let found = fetch(source, layout, options, chosen.filter(|_| named.is_none()), judge)?;
    let wanted = found.results.into_iter().flatten().next();
    let (row, evidence, subject) = wanted.ok_or_else(|| Error::data("the table has no rows"))?;
    let ids = found.ids.iter().map(|ids| ids.slice(0, 1)).collect();
    let outcome =
        Outcome { ids, columns: vec![column], results: vec![row], remarks: found.remarks };
    Ok(Explained { scan: scan_batch(layout, options, outcome)?, evidence, subject })
}

pub(super) fn title(id: &str, column: Option<&str>) -> String {
    match (id, column) {
        ("", column) => column.unwrap_or("The series of events").to_owned(),
        (id, None | Some("y" | "value")) => id.to_owned(),
        (id, Some(column)) => format!("{column} of {id}"),
    }
}

fn evidence(analysis: &Analysis, prefix: &str) -> Map<String, Value> {
    let candidate = |candidate: &Candidate| {
        json!({
            "period": candidate.period,
            "period_label": analysis.unit.label(candidate.period),
            "p_value": candidate.p_value,
            "reason": candidate.reason.to_string(),
        })
    };
    let counted = analysis.detection.evidence.as_ref();
    let field = |of: fn(&Evidence) -> Value| counted.map_or(Value::Null, of);
    let fields = [
        ("rejected", analysis.detection.rejected.iter().map(candidate).collect()),
        ("state_kind", field(|e| json!(e.kind.as_str()))),
        ("state_period", field(|e| json!(e.period))),
        ("stride", field(|e| json!(e.stride))),
        ("map", field(|e| json!(e.map.successors()))),
        (
            "counts",
            field(|e| json!((e.map.successors().len() <= MOST_TABULATED).then(|| e.counts()))),
        ),
        ("moves", field(|e| json!(e.moves))),
        ("state_sequence", field(|e| json!(e.states))),
    ];
    fields.into_iter().map(|(name, value)| (format!("{prefix}{name}"), value)).collect()
}
