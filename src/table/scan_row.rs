//! The columns of a scan's results.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Int64Array, ListArray, RecordBatch, StringArray, new_null_array,
};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type, Int64Type, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::columns::unmarked;
use super::{Item, Layout, Outcome, ScanOptions};
use crate::axis::Analysis;
use crate::{Error, Result};

/// The columns up to `note`. An id may have the name of a later one, which then gives way, so that
/// a new column never makes a table unfit to scan.
const FIRST_COLUMNS: usize = 19;

/// What [`scan`](super::scan()) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scan {
    /// One row for each series and value column, sorted by id.
    pub table: RecordBatch,
    /// Sentences for the user: what was inferred, and what could not be read.
    pub remarks: Vec<String>,
    /// How many of the table's first columns are ids.
    pub(crate) id_columns: usize,
    /// For each row, its strongest cycle, or else the whole series; empty if none was asked for.
    pub(crate) shapes: Vec<Vec<f32>>,
    /// How many series were judged, of which the table may hold only some.
    pub(crate) judged: usize,
}

/// What is kept of one series' analysis.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ScanRow {
    verdict: Cow<'static, str>,
    kappa: Option<usize>,
    periods: Vec<f64>,
    interval: Option<(f64, f64)>,
    label: Option<String>,
    period_samples: Option<f64>,
    season_length: Option<u64>,
    strength: Option<f64>,
    regularity: Option<f64>,
    p_value: Option<f64>,
    cycles: Option<f64>,
    points: Option<usize>,
    missing: Option<f64>,
    note: String,
    advice: Vec<String>,
    season_lengths: Option<Vec<u64>>,
    amplitude: Option<f64>,
    peak: Option<String>,
    jitter: Option<f64>,
    pub shape: Vec<f32>,
}

impl ScanRow {
    pub(crate) fn new(item: &Item<'_>, analysis: &Result<Analysis>) -> Self {
        let analysis = match analysis {
            Ok(analysis) => analysis,
            Err(error) => return Self::failed(error.to_string()),
        };
        let notes = item.notes.iter().chain(&analysis.detection.notes).map(String::as_str);
        Self { note: notes.collect::<Vec<_>>().join("; "), ..Self::of(analysis) }
    }

    pub(super) fn failed(note: String) -> Self {
        Self { verdict: "error".into(), note, ..Self::default() }
    }

    /// The row with no note.
    pub(super) fn of(analysis: &Analysis) -> Self {
        let found = &analysis.detection;
        Self {
            verdict: found.verdict.as_str().into(),
            kappa: found.kappa,
            periods: found.periods.iter().map(|period| period.length).collect(),
            interval: found.periods.first().map(|period| (period.low, period.high)),
            label: analysis.label.clone(),
            period_samples: analysis.period_samples,
            season_length: analysis.season_length,
            strength: found.kappa.map(|_| found.strength),
            regularity: found.regularity(),
            p_value: found.p_value,
            cycles: found.cycles,
            points: Some(found.points),
            missing: Some(found.missing),
            note: String::new(),
            advice: analysis.advice.clone(),
            season_lengths: analysis.season_lengths(),
            amplitude: analysis.profile.as_ref().and_then(|profile| profile.amplitude),
            peak: analysis.profile.as_ref().and_then(|profile| Some(profile.peak?.to_string())),
            jitter: found.periods.first().map(|period| period.jitter),
            shape: Vec::new(),
        }
    }
}

/// The table for one result of each series.
pub(crate) fn scan_batch(
    layout: &Layout,
    options: &ScanOptions,
    outcome: Outcome<ScanRow>,
) -> Result<Scan> {
    let names = layout.value_names();
    let scanned = outcome.columns.iter().map(|&column| names.get(column).copied()).collect();
    let added = added_columns(&outcome.results, scanned, layout.period_unit().as_str(), options);
    let retyped = |(field, ids): (FieldRef, &ArrayRef)| {
        Arc::new(Field::clone(&field).with_data_type(ids.data_type().clone()))
    };
    let ids: Vec<_> = layout.id_fields().into_iter().zip(&outcome.ids).map(retyped).collect();
    let columns = outcome.ids.into_iter().chain(added.into_iter().map(|(_, cells)| cells));
    let advice = || outcome.results.iter().filter(|row| !row.advice.is_empty());
    let mut remarks = outcome.remarks;
    remarks.extend(advice().take(1).flat_map(|row| &row.advice).map(
        |text| match advice().count() {
            1 => text.clone(),
            count => format!("{text} ({count} series have such a note)"),
        },
    ));
    Ok(Scan {
        table: RecordBatch::try_new(schema_for(&ids, options)?, columns.collect())?,
        remarks,
        judged: outcome.results.len(),
        id_columns: ids.len(),
        shapes: outcome.results.into_iter().map(|row| row.shape).collect(),
    })
}

pub(super) fn schema_for(ids: &[FieldRef], options: &ScanOptions) -> Result<SchemaRef> {
    let added = added_columns(&[], StringArray::new_null(0), "", options).into_iter().enumerate();
    let field = |(place, (name, cells)): (usize, (&str, ArrayRef))| {
        let mut name = format!("{}{name}", options.prefix);
        while place >= FIRST_COLUMNS && ids.iter().any(|id| *id.name() == name) {
            name.insert_str(0, "periodik_");
        }
        Field::new(name, cells.data_type().clone(), true)
    };
    let added: Vec<Field> = added.map(field).collect();
    check_names(ids.iter().map(|id| id.name()), added.iter().map(Field::name))?;
    let own = ids.iter().map(|id| unmarked(id).with_nullable(true));
    Ok(Arc::new(Schema::new(own.chain(added).collect::<Vec<_>>())))
}

/// Some of a scan's columns, in the order of their `names`.
pub(super) fn named_columns(
    rows: &[ScanRow],
    layout: &Layout,
    names: &[&str],
) -> Vec<(&'static str, ArrayRef)> {
    let unit = layout.period_unit().as_str();
    let all = added_columns(rows, StringArray::new_null(0), unit, &ScanOptions::new());
    names.iter().filter_map(|name| all.iter().find(|column| column.0 == *name).cloned()).collect()
}

/// Refuses to add a column with a name that one of the user's has.
pub(crate) fn check_names(
    own: impl IntoIterator<Item = impl AsRef<str>>,
    added: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<()> {
    let own: ahash::AHashSet<String> = own.into_iter().map(|name| name.as_ref().into()).collect();
    match added.into_iter().find(|name| own.contains(name.as_ref())) {
        Some(name) => Err(Error::usage(format!(
            "the table has a column `{}`, and so have the results; set theirs apart with --prefix, \
             as in --prefix pk_",
            name.as_ref()
        ))),
        None => Ok(()),
    }
}

pub(super) fn added_columns(
    rows: &[ScanRow],
    scanned: StringArray,
    unit: &str,
    options: &ScanOptions,
) -> [(&'static str, ArrayRef); 23] {
    let numbers =
        |cell: fn(&ScanRow) -> Option<f64>| rows.iter().map(cell).collect::<Float64Array>();
    let floats = |cell| -> ArrayRef { Arc::new(numbers(cell)) };
    // Signed, since Spark has no unsigned integers.
    let counts = |cell: fn(&ScanRow) -> Option<u64>| -> ArrayRef {
        Arc::new(rows.iter().map(|row| cell(row)?.try_into().ok()).collect::<Int64Array>())
    };
    let texts = |cell: fn(&ScanRow) -> Option<&str>| -> ArrayRef {
        Arc::new(rows.iter().map(cell).collect::<StringArray>())
    };
    let periods = rows.iter().map(|row| Some(row.periods.iter().copied().map(Some)));
    let seasons = rows.iter().map(|row| {
        Some(row.season_lengths.as_ref()?.iter().map(|&steps| i64::try_from(steps).ok()))
    });
    let q_value: ArrayRef = match options.q_values {
        true => Arc::new(q_values(&numbers(|row| row.p_value))),
        false => new_null_array(&DataType::Float64, rows.len()),
    };
    [
        ("column", Arc::new(scanned)),
        ("verdict", texts(|row| Some(&row.verdict))),
        ("kappa", counts(|row| Some(row.kappa? as u64))),
        ("period", floats(|row| row.periods.first().copied())),
        ("period_unit", Arc::new(StringArray::from_iter_values(rows.iter().map(|_| unit)))),
        ("period_label", texts(|row| row.label.as_deref())),
        ("period_samples", floats(|row| row.period_samples)),
        ("season_length", counts(|row| row.season_length)),
        ("periods", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(periods))),
        ("period_low", floats(|row| Some(row.interval?.0))),
        ("period_high", floats(|row| Some(row.interval?.1))),
        ("strength", floats(|row| row.strength)),
        ("regularity", floats(|row| row.regularity)),
        ("p_value", floats(|row| row.p_value)),
        ("q_value", q_value),
        ("cycles", floats(|row| row.cycles)),
        ("points", counts(|row| Some(row.points? as u64))),
        ("missing", floats(|row| row.missing)),
        ("note", texts(|row| Some(row.note.as_str()).filter(|note| !note.is_empty()))),
        ("season_lengths", Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(seasons))),
        ("amplitude", floats(|row| row.amplitude)),
        ("peak", texts(|row| row.peak.as_deref())),
        ("jitter", floats(|row| row.jitter)),
    ]
}

/// Adjusts p-values for the size of their batch (Benjamini and Hochberg). Nulls and NaNs give
/// nulls, and are not counted.
///
/// ```
/// use periodik::arrow::array::Float64Array;
///
/// let p = Float64Array::from(vec![Some(0.01), None, Some(0.5)]);
/// assert_eq!(periodik::table::q_values(&p), Float64Array::from(vec![Some(0.02), None, Some(0.5)]));
/// ```
pub fn q_values(p_values: &Float64Array) -> Float64Array {
    let rows = p_values.iter().enumerate();
    let mut ranked: Vec<_> =
        rows.filter_map(|(row, p)| Some((p.filter(|p| !p.is_nan())?, row))).collect();
    ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut q_values, mut least) = (vec![None; p_values.len()], 1.0_f64);
    for (rank, &(p, row)) in ranked.iter().enumerate().rev() {
        least = least.min(p * (ranked.len() as f64 / (rank + 1) as f64));
        q_values[row] = Some(least);
    }
    q_values.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn q_values_never_fall_as_p_values_rise() {
        let p = Float64Array::from(vec![0.5, 0.015625, 0.1875, 0.25, f64::NAN]);
        let third = Some(0.25 * (4.0 / 3.0));
        assert_eq!(
            q_values(&p),
            Float64Array::from(vec![Some(0.5), Some(0.0625), third, third, None])
        );
    }
}
