//! Results for reading at a terminal: the columns that matter, and for a scan a closing count.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};

use super::shared::OutputArgs;
use crate::table::{Listing, VERDICTS};
use crate::{Error, Result};

/// The bars of a sparkline, from the trough to the peak.
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const SPARKLINE_WIDTH: usize = 12;

/// Writes `results`, whose first `ids` columns tell the series apart. `shapes` holds each
/// periodic row's cycle.
pub(super) fn write(
    output: &OutputArgs,
    results: &RecordBatch,
    ids: usize,
    prefix: &str,
    shapes: &[Vec<f32>],
) -> Result<()> {
    let column = |name: &str| added(results, prefix, name);
    let verdicts = cast(&column("verdict")?, &DataType::Utf8)?;
    let rows = verdicts.as_string::<i32>().iter().zip(shapes);
    let sparklines =
        rows.map(|(verdict, shape)| sparkline(shape).filter(|_| verdict == Some("periodic")));
    let details: [(&str, ArrayRef); 6] = [
        ("period", column("period_label")?),
        ("cycle", Arc::new(sparklines.collect::<StringArray>())),
        ("strength", shown(&column("strength")?, |share| format!("{share:.2}"))?),
        ("p_value", shown(&column("p_value")?, chance)?),
        ("points", column("points")?),
        ("note", column("note")?),
    ];

    let mut columns = id_columns(results, ids);
    columns.extend([("column", column("column")?), ("verdict", verdicts.clone())]);
    columns.extend(details.into_iter().filter(|(_, cells)| cells.null_count() < cells.len()));
    let view = RecordBatch::try_from_iter(columns)?;

    let mut writer = output.writer(view.schema())?;
    writer.write(&view)?;
    writer.finish_with(&closing_count(verdicts.as_string()))
}

/// The stretches that `segment` found.
pub(super) fn stretches(
    Listing { table, id_columns: ids, .. }: &Listing,
    prefix: &str,
) -> Result<RecordBatch> {
    let (column, mut columns) = (|name: &str| added(table, prefix, name), id_columns(table, *ids));
    for name in ["column", "start", "end", "change", "verdict"] {
        columns.push((name, column(name)?));
    }
    columns.push(("period", column("period_label")?));
    columns.push(("strength", shown(&column("strength")?, |share| format!("{share:.2}"))?));
    let periods = column("periods")?;
    if periods.as_list::<i32>().offsets().lengths().any(|count| count > 1) {
        columns.push(("periods", periods));
    }
    Ok(RecordBatch::try_from_iter(columns)?)
}

fn id_columns(results: &RecordBatch, ids: usize) -> Vec<(&str, ArrayRef)> {
    let names = results.schema_ref().fields().iter().map(|field| field.name().as_str());
    names.zip(results.columns().iter().cloned()).take(ids).collect()
}

fn added(results: &RecordBatch, prefix: &str, name: &str) -> Result<ArrayRef> {
    let found = results.column_by_name(&format!("{prefix}{name}")).cloned();
    found.ok_or_else(|| Error::data(format!("the results have no column `{name}`")))
}

fn shown(numbers: &ArrayRef, show: impl Fn(f64) -> String) -> Result<ArrayRef> {
    let numbers = cast(numbers, &DataType::Float64)?;
    let cells = numbers.as_primitive::<Float64Type>().iter().map(|number| number.map(&show));
    Ok(Arc::new(cells.collect::<StringArray>()))
}

fn chance(p: f64) -> String {
    match p {
        ..1e-99 => "<1e-99".to_owned(),
        ..1e-3 => format!("{p:.0e}"),
        _ => format!("{p:.3}"),
    }
}

fn sparkline(shape: &[f32]) -> Option<String> {
    let width = shape.len().min(SPARKLINE_WIDTH);
    let heights: Vec<f32> = (0..width)
        .map(|bar| {
            let stretch = &shape[bar * shape.len() / width..(bar + 1) * shape.len() / width];
            let known = || stretch.iter().filter(|value| value.is_finite());
            known().sum::<f32>() / known().count() as f32
        })
        .collect();
    let low = heights.iter().copied().reduce(f32::min)?;
    let high = heights.iter().copied().reduce(f32::max)?;
    let bar = |height: &f32| match (height - low) / (high - low) {
        _ if height.is_nan() => ' ',
        share => BARS[((share * BARS.len() as f32) as usize).min(BARS.len() - 1)],
    };
    Some(heights.iter().map(bar).collect())
}

fn closing_count(verdicts: &StringArray) -> String {
    let counts: Vec<String> = VERDICTS
        .iter()
        .map(|&name| (verdicts.iter().filter(|verdict| *verdict == Some(name)).count(), name))
        .filter(|&(count, name)| count > 0 || name == "periodic")
        .map(|(count, name)| format!("{count} {name}"))
        .collect();
    format!("{} series: {}", verdicts.len(), counts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparkline_runs_from_trough_to_peak() {
        assert_eq!(sparkline(&[5.0, 7.0, f32::NAN, 9.0]).unwrap(), "▁▅ █");
        assert_eq!(sparkline(&[]), None);
    }

    #[test]
    fn a_long_cycle_is_squeezed_and_keeps_its_spike() {
        let mut shape = vec![0.0; 48];
        shape[5] = 1.0;
        assert_eq!(sparkline(&shape).unwrap(), "▁█▁▁▁▁▁▁▁▁▁▁");
    }

    #[test]
    fn the_count_always_says_how_many_are_periodic() {
        let verdicts = StringArray::from(vec!["noise", "drift", "noise"]);
        assert_eq!(closing_count(&verdicts), "3 series: 0 periodic, 1 drift, 2 noise");
    }
}
