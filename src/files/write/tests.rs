use std::fs;
use std::io::Read;
use std::sync::Arc;

use ::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use ::parquet::file::reader::{FileReader, SerializedFileReader};
use ::parquet::schema::printer::print_schema;
use arrow::array::*;
use arrow::datatypes::{Field, Float64Type, IntervalMonthDayNano, Schema, TimestampSecondType};

use super::*;
use crate::files::{ReadOptions, open};
use crate::table::Source;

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

#[test]
fn a_cell_that_another_delimiter_would_make_a_formula_is_quoted() {
    let ids: ArrayRef = Arc::new(StringArray::from(vec!["a;=1+1", "a\t@x", "a;b", "a;-1", ""]));
    let batch = RecordBatch::try_from_iter([("k;+A1", ids)]).unwrap();
    assert_eq!(text("out.csv", &batch), "\"k;+A1\"\n\"a;=1+1\"\n\"a\t@x\"\na;b\na;-1\n\"\"\n");
}

/// A row in the types that Parquet or text has no direct way to hold.
fn awkward_types() -> RecordBatch {
    let seconds = [Some([Some(86_400)])];
    let uuid = FixedSizeBinaryArray::try_from_iter([[0xab; 16]].into_iter()).unwrap();
    let interval = IntervalMonthDayNano::new(14, 3, 5_000_000);
    let columns: [(&str, ArrayRef); 6] = [
        ("at", Arc::new(TimestampSecondArray::from(vec![0]).with_timezone("Asia/Kolkata"))),
        ("day", Arc::new(Date64Array::from(vec![86_400_000]))),
        ("clock", Arc::new(Time32SecondArray::from(vec![61]))),
        ("all", Arc::new(ListArray::from_iter_primitive::<TimestampSecondType, _, _>(seconds))),
        ("span", Arc::new(IntervalMonthDayNanoArray::from(vec![interval]))),
        ("key", Arc::new(uuid)),
    ];
    let mut fields: Vec<_> = columns
        .iter()
        .map(|(name, cells)| Field::new(*name, cells.data_type().clone(), true))
        .collect();
    let extension = [("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())];
    fields[5].set_metadata(std::collections::HashMap::from(extension));
    RecordBatch::try_new(Arc::new(Schema::new(fields)), columns.map(|c| c.1).to_vec()).unwrap()
}

#[test]
fn seconds_dates_intervals_and_uuids_keep_their_meaning_in_parquet_and_in_text() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&written("out.parquet", None, false, &awkward_types())).unwrap();
    let (stored, mut schema) =
        (SerializedFileReader::new(file.reopen().unwrap()).unwrap(), Vec::new());
    print_schema(&mut schema, stored.metadata().file_metadata().schema());
    let schema = String::from_utf8(schema).unwrap();
    for column in [
        "at (TIMESTAMP(MILLIS,true))",
        "day (DATE)",
        "clock (TIME(MILLIS,false))",
        "item (TIMESTAMP(MILLIS,false))",
        "span (INTERVAL)",
        "key (UUID)",
    ] {
        assert!(schema.contains(column), "{column} is not in {schema}");
    }

    let dataset = open(&[file.path().into()], &ReadOptions::default(), &|_, _| ()).unwrap();
    let back = dataset.read_verbatim(0).unwrap().next().unwrap().unwrap();
    let row = "1970-01-01T05:30:00+05:30,1970-01-02,00:01:01,1970-01-02T00:00:00,\
               14 mons 3 days 0.005000000 secs,abababab-abab-abab-abab-abababababab";
    assert_eq!(text("out.csv", &back).lines().nth(1), Some(row));
}

#[test]
fn a_long_batch_comes_back_whole_from_several_row_groups() {
    let values = (0..1_100_000).map(|row| (row % 1000 != 0).then(|| f64::from(row).sqrt()));
    let batch =
        RecordBatch::try_from_iter([("y", Arc::new(values.collect::<Float64Array>()) as ArrayRef)])
            .unwrap();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&written("out.parquet", None, false, &batch)).unwrap();
    let stored = ParquetRecordBatchReaderBuilder::try_new(file.reopen().unwrap()).unwrap();
    assert_eq!(stored.metadata().num_row_groups(), 2);
    let back: Vec<RecordBatch> = stored.build().unwrap().map(|batch| batch.unwrap()).collect();
    assert!(arrow::compute::concat_batches(&batch.schema(), &back).unwrap() == batch);
}
