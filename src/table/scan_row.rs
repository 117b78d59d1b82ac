//! The columns of a scan's results.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Int64Array, ListArray, RecordBatch, StringArray, new_null_array,
};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type, Int64Type, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::columns::unmarked;
use super::{Item, Layout, Outcome, ScanOptions, VERDICTS};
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

/// What is kept of one series' analysis. It is small, as there is one for every series at once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ScanRow {
    /// Its place in [`VERDICTS`].
    verdict: u8,
    /// Whether there was an analysis, and whether it had a κ. Without them, the numbers are null.
    is_judged: bool,
    has_kappa: bool,
    kappa: u32,
    points: usize,
    missing: f64,
    p_value: Option<f64>,
    /// Whether it has a sampling step, in which its seasons are counted.
    has_step: bool,
    cycle: Option<Box<Cycle>>,
    words: Option<Box<Words>>,
    pub shape: Box<[f32]>,
}

/// What only a periodic series has.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Cycle {
    periods: Box<[f64]>,
    interval: (f64, f64),
    label: Option<Box<str>>,
    period_samples: Option<f64>,
    season_length: u64,
    season_lengths: Box<[u64]>,
    strength: f64,
    regularity: Option<f64>,
    cycles: Option<f64>,
    amplitude: Option<f64>,
    peak: Option<Box<str>>,
    jitter: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Words {
    note: Box<str>,
    advice: Box<[String]>,
}

impl Words {
    fn boxed(note: String, advice: &[String]) -> Option<Box<Self>> {
        (!note.is_empty() || !advice.is_empty())
            .then(|| Box::new(Self { note: note.into(), advice: advice.into() }))
    }
}

impl ScanRow {
    pub(crate) fn new(item: &Item<'_>, analysis: &Result<Analysis>) -> Self {
        let analysis = match analysis {
            Ok(analysis) => analysis,
            Err(error) => return Self::failed(error.to_string()),
        };
        let notes = item.notes.iter().chain(&analysis.detection.notes).map(String::as_str);
        Self::with_note(analysis, notes.collect::<Vec<_>>().join("; "))
    }

    pub(super) fn failed(note: String) -> Self {
        Self { verdict: place_of("error"), words: Words::boxed(note, &[]), ..Self::default() }
    }

    /// The row with no note.
    pub(super) fn of(analysis: &Analysis) -> Self {
        Self::with_note(analysis, String::new())
    }

    fn with_note(analysis: &Analysis, note: String) -> Self {
        let (found, profile) = (&analysis.detection, analysis.profile.as_ref());
        let cycle = found.periods.first().map(|strongest| Cycle {
            periods: found.periods.iter().map(|period| period.length).collect(),
            interval: (strongest.low, strongest.high),
            label: analysis.label.as_deref().map(Box::from),
            period_samples: analysis.period_samples,
            season_length: analysis.season_length.unwrap_or(1),
            season_lengths: analysis.season_lengths().unwrap_or_default().into(),
            strength: found.strength,
            regularity: found.regularity(),
            cycles: found.cycles,
            amplitude: profile.and_then(|profile| profile.amplitude),
            peak: profile.and_then(|profile| Some(profile.peak?.to_string().into())),
            jitter: strongest.jitter,
        });
        Self {
            verdict: place_of(found.verdict.as_str()),
            is_judged: true,
            has_kappa: found.kappa.is_some(),
            kappa: found.kappa.unwrap_or(0) as u32,
            points: found.points,
            missing: found.missing,
            p_value: found.p_value,
            has_step: analysis.season_length.is_some(),
            cycle: cycle.map(Box::new),
            words: Words::boxed(note, &analysis.advice),
            shape: Box::default(),
        }
    }

    fn cycle(&self) -> Option<&Cycle> {
        self.cycle.as_deref()
    }

    fn advice(&self) -> &[String] {
        self.words.as_ref().map_or(&[], |words| &words.advice)
    }
}

fn place_of(verdict: &str) -> u8 {
    VERDICTS.iter().take_while(|&&other| other != verdict).count() as u8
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
    let advice = || outcome.results.iter().filter(|row| !row.advice().is_empty());
    let mut remarks = outcome.remarks;
    remarks.extend(advice().take(1).flat_map(ScanRow::advice).map(|text| match advice().count() {
        1 => text.clone(),
        count => format!("{text} ({count} series have such a note)"),
    }));
    Ok(Scan {
        table: RecordBatch::try_new(schema_for(&ids, options)?, columns.collect())?,
        remarks,
        judged: outcome.results.len(),
        id_columns: ids.len(),
        shapes: outcome.results.into_iter().map(|row| row.shape.into()).collect(),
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
    let periods = rows.iter().map(|row| {
        Some(row.cycle().into_iter().flat_map(|cycle| &cycle.periods).copied().map(Some))
    });
    let seasons = rows.iter().map(|row| {
        let lengths = row.cycle().into_iter().flat_map(|cycle| &cycle.season_lengths);
        row.has_step.then(|| lengths.map(|&steps| i64::try_from(steps).ok()))
    });
    let season_length =
        |row: &ScanRow| row.has_step.then(|| row.cycle().map_or(1, |cycle| cycle.season_length));
    let strength =
        |row: &ScanRow| row.has_kappa.then(|| row.cycle().map_or(0.0, |cycle| cycle.strength));
    let q_value: ArrayRef = match options.q_values {
        true => Arc::new(q_values(&numbers(|row| row.p_value))),
        false => new_null_array(&DataType::Float64, rows.len()),
    };
    [
        ("column", Arc::new(scanned)),
        ("verdict", texts(|row| VERDICTS.get(usize::from(row.verdict)).copied())),
        ("kappa", counts(|row| row.has_kappa.then_some(row.kappa.into()))),
        ("period", floats(|row| row.cycle()?.periods.first().copied())),
        ("period_unit", Arc::new(StringArray::from_iter_values(rows.iter().map(|_| unit)))),
        ("period_label", texts(|row| row.cycle()?.label.as_deref())),
        ("period_samples", floats(|row| row.cycle()?.period_samples)),
        ("season_length", counts(season_length)),
        ("periods", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(periods))),
        ("period_low", floats(|row| Some(row.cycle()?.interval.0))),
        ("period_high", floats(|row| Some(row.cycle()?.interval.1))),
        ("strength", floats(strength)),
        ("regularity", floats(|row| row.cycle()?.regularity)),
        ("p_value", floats(|row| row.p_value)),
        ("q_value", q_value),
        ("cycles", floats(|row| row.cycle()?.cycles)),
        ("points", counts(|row| row.is_judged.then_some(row.points as u64))),
        ("missing", floats(|row| row.is_judged.then_some(row.missing))),
        ("note", texts(|row| Some(&*row.words.as_ref()?.note).filter(|note| !note.is_empty()))),
        ("season_lengths", Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(seasons))),
        ("amplitude", floats(|row| row.cycle()?.amplitude)),
        ("peak", texts(|row| row.cycle()?.peak.as_deref())),
        ("jitter", floats(|row| Some(row.cycle()?.jitter))),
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
