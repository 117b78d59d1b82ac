use std::fs;
use std::io::Read;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, ListArray, StringArray};
use arrow::datatypes::Float64Type;

use super::*;

fn sample() -> RecordBatch {
    let periods = [Some(vec![Some(24.0), Some(168.5)]), Some(vec![])];
    RecordBatch::try_from_iter([
        ("id", Arc::new(StringArray::from(vec!["=1+1", "a,\"b\""])) as ArrayRef),
        ("y", Arc::new(Float64Array::from(vec![Some(-1.5), None]))),
        ("periods", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(periods))),
    ])
    .unwrap()
}

fn written(name: &str, format: Option<Format>, raw_text: bool, batch: &RecordBatch) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let format = format.or(Format::of_path(&path)).unwrap();
    let options = WriteOptions {
        path: Some(&path),
        format,
        format_is_guessed: false,
        raw_text,
        remark: |_| (),
    };
    let mut writer = TableWriter::create(&options, batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.finish().unwrap();
    fs::read(path).unwrap()
}

fn text(name: &str, batch: &RecordBatch) -> String {
    String::from_utf8(written(name, None, false, batch)).unwrap()
}

#[test]
fn csv_joins_lists_and_neutralises_formulas_unless_told_not_to() {
    let raw = "id,y,periods\n=1+1,-1.5,24.0;168.5\n\"a,\"\"b\"\"\",,\n";
    assert_eq!(text("out.csv", &sample()), raw.replace("=1", "'=1"));
    assert_eq!(written("out.csv", None, true, &sample()), raw.as_bytes());
}

#[test]
fn json_keeps_nulls_and_lists() {
    let first = r#"{"id":"=1+1","y":-1.5,"periods":[24.0,168.5]}"#;
    let second = r#"{"id":"a,\"b\"","y":null,"periods":[]}"#;
    assert_eq!(text("out.jsonl", &sample()), format!("{first}\n{second}\n"));
    assert_eq!(text("out.json", &sample()), format!("[\n{first},\n{second}\n]\n"));
    assert_eq!(text("out.json", &sample().slice(0, 0)), "[]\n");
}

#[test]
fn a_table_is_lined_up() {
    let table = written("out", Some(Format::Table), false, &sample());
    let expected = "id        y  periods\n=1+1   -1.5  24.0;168.5\na,\"b\"\n";
    assert_eq!(String::from_utf8(table).unwrap(), expected);
}

#[test]
fn rows_stay_in_order_across_slices_and_through_gzip() {
    let rows = 40 * SLICE_ROWS as i64 + 1;
    let column: ArrayRef = Arc::new(Int64Array::from_iter_values(0..rows));
    let packed =
        written("n.csv.gz", None, false, &RecordBatch::try_from_iter([("n", column)]).unwrap());
    let mut unpacked = String::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut unpacked).unwrap();
    assert!(unpacked.lines().skip(1).map(|line| line.parse::<i64>().unwrap()).eq(0..rows));
}

#[test]
fn json_at_a_terminal_escapes_every_control_character() {
    let ids: ArrayRef = Arc::new(StringArray::from(vec!["é\x1b\u{9b}"]));
    let lines = json_lines(&RecordBatch::try_from_iter([("id", ids)]).unwrap(), true).unwrap();
    assert_eq!(String::from_utf8(lines).unwrap(), "{\"id\":\"é\\u001b\\u009b\"}\n");
}
