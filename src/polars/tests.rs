use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, Float64Array, RecordBatch, StringArray, TimestampMillisecondArray,
};
use arrow::datatypes::Float64Type;
use polars_core::df;
use polars_core::prelude::{Categories, Column, DataType, TimeUnit};

use super::{DataFrame, annotate, bridge, scan};
use crate::ErrorKind;
use crate::table::{self, AnnotateOptions, ScanOptions};

const HOURS: usize = 240;

/// Two hosts, of which the first has a daily cycle, a gap, and a spike in its row 100.
fn rows() -> (Vec<&'static str>, Vec<i64>, Vec<Option<f64>>) {
    let load = |row: usize| match row {
        7 => None,
        100 => Some(90.0),
        ..HOURS => Some((row % 24) as f64 + (row as f64).powi(2).sin()),
        _ => Some(3.0),
    };
    let all = 0..2 * HOURS;
    (
        all.clone().map(|row| ["a", "b"][row / HOURS]).collect(),
        all.clone().map(|row| 1_704_067_200_000 + 3_600_000 * (row % HOURS) as i64).collect(),
        all.map(load).collect(),
    )
}

fn batch() -> RecordBatch {
    let (hosts, times, loads) = rows();
    let columns: [(&str, ArrayRef); 3] = [
        ("host", Arc::new(StringArray::from(hosts))),
        ("ts", Arc::new(TimestampMillisecondArray::from(times))),
        ("load", Arc::new(Float64Array::from(loads))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// The same rows, with a category for an id, and with columns that are cut in different places.
fn frame() -> DataFrame {
    let (hosts, times, loads) = rows();
    let cut = |column: Column, at: i64| {
        let (mut head, tail) = column.split_at(at);
        head.append(&tail).unwrap();
        head
    };
    let category = DataType::from_categories(Categories::global());
    let timestamp = DataType::Datetime(TimeUnit::Milliseconds, None);
    DataFrame::new_infer_height(vec![
        Column::new("host".into(), hosts).cast(&category).unwrap(),
        cut(Column::new("ts".into(), times).cast(&timestamp).unwrap(), 301),
        cut(Column::new("load".into(), loads), 3),
    ])
    .unwrap()
}

fn in_polars(batches: &[RecordBatch], first: usize) -> Vec<Column> {
    bridge::to_polars(&batches[0].schema(), batches, first).unwrap()
}

#[test]
fn a_scan_equals_that_of_the_same_batch_and_keeps_the_type_of_the_ids() {
    let (frame, options) = (frame(), ScanOptions::new());
    let found = scan(&frame, &options).unwrap();
    let expected = table::scan(batch().schema(), &[batch()], &options).unwrap();
    assert_eq!(found.remarks, ["using --id host --time ts --value load"]);
    assert_eq!(found.frame.columns()[1..], in_polars(&[expected.table], 1));
    assert_eq!(found.frame["host"].dtype(), frame["host"].dtype());
    assert_eq!(found.frame["period_label"].str().unwrap().get(0), Some("1d"));
}

#[test]
fn annotate_adds_to_the_columns_as_they_were() {
    let (frame, options) = (frame(), AnnotateOptions::new());
    let found = annotate(&frame, &options).unwrap().frame;
    let expected = table::annotate(batch().schema(), &[batch()], &options).unwrap();
    assert_eq!(found.columns()[..3], *frame.columns());
    assert_eq!(found.columns()[3..], in_polars(&expected.batches, 3));
    assert_eq!(found["anomaly"].bool().unwrap().get(100), Some(true));
}

#[test]
fn the_values_are_not_copied() {
    let frame = df!("load" => [1.0, 2.0, 3.0]).unwrap();
    let (_, batches) = bridge::to_arrow(&frame).unwrap();
    let shared = batches[0]["load"].as_primitive::<Float64Type>().values().as_ptr();
    assert_eq!(shared, frame["load"].f64().unwrap().cont_slice().unwrap().as_ptr());
}

#[test]
fn odd_columns_and_no_rows_do_no_harm() {
    let voids = DataType::List(DataType::Null.into());
    let nulls = |name: &str, kind| Column::full_null(name.into(), 2 * HOURS, &kind);
    let odd = [nulls("void", DataType::Null), nulls("voids", DataType::List(voids.into()))];
    let (frame, options) = (frame().hstack(&odd).unwrap(), ScanOptions::new().value(["load"]));
    let found = scan(&frame, &options).unwrap();
    assert_eq!(found.frame.height(), 2);
    assert!(found.remarks[1].starts_with("column `voids` is of a type"), "{:?}", found.remarks);
    let annotated = annotate(&frame, &options.clone().into()).unwrap().frame;
    assert_eq!(annotated["voids"].dtype(), odd[1].dtype());

    let (none, options) = (frame.clear(), options.id(["host"]).time("ts"));
    assert_eq!(scan(&none, &options).unwrap().frame.height(), 0);
    assert_eq!(annotate(&none, &options.into()).unwrap().frame.shape(), (0, annotated.width()));
}

#[test]
fn errors_are_the_tables() {
    let error = scan(&frame(), &ScanOptions::new().value(["lode"])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
    assert!(error.to_string().starts_with("unknown column `lode`"), "{error}");
}
