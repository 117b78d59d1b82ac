//! The overview of a scan. The page holds the rows as JSON, and its script draws a few at a time.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, StringArray};
use arrow::datatypes::Float64Type;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use serde_json::{Value, json};

use super::page;
use crate::plot::frame::span_of;
use crate::series::PeriodUnit;
use crate::table::Scan;
use crate::table::columns::spelled_batch;
use crate::{Error, Result};

/// The page lists this many series at most, and has the pictures of this many: about 10 MB in all.
const MOST_LISTED: usize = 100_000;
const MOST_THUMBNAILS: usize = 5_000;

/// The digits that a number keeps: more than the page shows, so that it is not rounded twice.
const DIGITS: usize = 6;

/// The page for `scan`, whose added columns start with `prefix` and whose periods are in `unit`.
pub(crate) fn report(title: &str, scan: &Scan, prefix: &str, unit: PeriodUnit) -> Result<String> {
    let data = data(title, scan, prefix, unit, (MOST_LISTED, MOST_THUMBNAILS))?;
    // With no `<`, nothing in the data can end the script element.
    let data = data.to_string().replace('<', "\\u003c");
    let body = format!(
        "{}<script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n{}</script>\n",
        include_str!("report.html"),
        include_str!("report.js")
    );
    Ok(page(title, &body))
}

fn data(
    title: &str,
    scan: &Scan,
    prefix: &str,
    unit: PeriodUnit,
    (most_listed, most_thumbnails): (usize, usize),
) -> Result<Value> {
    let column = |name: &str| -> Result<&ArrayRef> {
        let found = scan.table.column_by_name(&format!("{prefix}{name}"));
        found.ok_or_else(|| Error::data(format!("the results have no column `{name}`")))
    };
    let texts = |name| -> Result<&StringArray> { Ok(column(name)?.as_string()) };
    let numbers = |name| -> Result<&Float64Array> { Ok(column(name)?.as_primitive()) };
    let (verdicts, labels, notes) = (texts("verdict")?, texts("period_label")?, texts("note")?);
    let (strengths, p_values) = (numbers("strength")?, numbers("p_value")?);
    let (periods, points) = (column("periods")?.as_list::<i32>(), column("points")?);
    let points = arrow::compute::cast(points, &arrow::datatypes::DataType::Float64)?;

    let options = FormatOptions::default();
    let ids = spelled_batch(&scan.table.project(&Vec::from_iter(0..scan.id_columns))?)?;
    let names = ids.columns().iter().chain([column("column")?]);
    let names = names.map(|cells| ArrayFormatter::try_new(cells, &options));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    let schema = scan.table.schema();
    let headings = schema.fields()[..scan.id_columns].iter().map(|field| field.name().as_str());

    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    verdicts.iter().flatten().for_each(|verdict| *counts.entry(verdict).or_default() += 1);
    let strength = |row: usize| number(strengths, row).unwrap_or(-1.0);
    let mut order: Vec<usize> = (0..scan.table.num_rows()).collect();
    order.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));

    let row = |(rank, &row): (usize, &usize)| {
        let lengths = periods.value(row);
        let lengths = lengths.as_primitive::<Float64Type>().values();
        let others = lengths.iter().skip(1).map(|&length| unit.label(length));
        let first = labels.is_valid(row).then(|| labels.value(row).to_owned());
        let shape = scan.shapes.get(row).filter(|_| rank < most_thumbnails);
        json!([
            names.iter().map(|name| name.value(row).to_string()).collect::<Vec<_>>(),
            verdicts.value(row),
            first.into_iter().chain(others).collect::<Vec<_>>().join(", "),
            lengths.first().map(|&length| rounded(length, DIGITS)),
            number(strengths, row).map(|strength| rounded(strength, DIGITS)),
            number(p_values, row).map(|p| rounded(p, DIGITS)),
            number(points.as_primitive(), row).map(|count| count as u64),
            if notes.is_valid(row) { notes.value(row) } else { "" },
            shape.map(|shape| thumbnail(shape)).unwrap_or_default(),
        ])
    };
    Ok(json!({
        "title": title,
        "names": headings.chain(["column"]).collect::<Vec<_>>(),
        "counts": counts,
        "total": order.len(),
        "thumbnails": most_thumbnails,
        "rows": order.iter().take(most_listed).enumerate().map(row).collect::<Vec<_>>(),
    }))
}

fn number(cells: &Float64Array, row: usize) -> Option<f64> {
    cells.is_valid(row).then(|| cells.value(row))
}

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}

/// A letter for each height, from `a` at the trough to `z` at the peak.
fn thumbnail(shape: &[f32]) -> String {
    let (low, high) = span_of(shape.iter().map(|&height| height.into()), 0.0);
    let level = |height: f32| (25.0 * (f64::from(height) - low) / (high - low)).round() as u8;
    shape.iter().map(|&height| char::from(b'a' + level(height).min(25))).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int32Array, RecordBatch};

    use super::*;
    use crate::table::{self, ScanOptions};

    #[test]
    fn a_large_scan_keeps_its_strongest_series_and_all_its_counts() {
        // Series 0 and 1 are constant, and series 2 and 3 repeat.
        let ids = Int32Array::from_iter_values((0..240).map(|row| row / 60));
        let values = Int32Array::from_iter_values((0..240).map(|row| row / 120 * (row % 3)));
        let columns: [(&str, ArrayRef); 2] = [("id", Arc::new(ids)), ("y", Arc::new(values))];
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        let mut scan = table::scan(batch.schema(), &[batch], &ScanOptions::new()).unwrap();
        scan.shapes = vec![vec![], vec![], vec![0.0, 1.0, 5.0], vec![0.0, 1.0, 5.0]];

        let data = data("", &scan, "", PeriodUnit::Rows, (3, 1)).unwrap();
        assert_eq!(data["counts"], json!({"constant": 2, "periodic": 2}));
        let rows = data["rows"].as_array().unwrap().iter();
        let kept: Vec<Value> = rows.map(|row| json!([row[0][0], row[2], row[8]])).collect();
        assert_eq!(kept, [json!(["2", "3", "afz"]), json!(["3", "3", ""]), json!(["0", "", ""])]);
    }
}
