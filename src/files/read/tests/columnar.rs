use std::sync::Arc;

use ::parquet::arrow::arrow_writer::ArrowWriterOptions;
use ::parquet::arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata};
use ::parquet::data_type::{Int96, Int96Type};
use ::parquet::file::properties::{EnabledStatistics, WriterProperties};
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use arrow::array::{
    ArrayRef, DictionaryArray, Int32Array, ListArray, StringArray, TimestampMillisecondArray,
};
use arrow::datatypes::{DataType, Field, Float64Type, Int8Type, Schema, TimeUnit};
use arrow_ipc::writer::{FileWriter, StreamWriter};

use super::*;

pub(super) fn sample(rows: i32) -> RecordBatch {
    let keys = (0..rows).map(|row| if row % 3 == 0 { "a" } else { "b" });
    let lists = (0..rows).map(|row| Some(vec![Some(f64::from(row)); row as usize % 3]));
    RecordBatch::try_from_iter([
        ("key", Arc::new(keys.collect::<DictionaryArray<Int8Type>>()) as ArrayRef),
        ("n", Arc::new(Int32Array::from_iter_values(0..rows))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lists))),
    ])
    .unwrap()
}

pub(super) fn parquet(batch: &RecordBatch, group_rows: usize) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(group_rows))
        .set_data_page_row_count_limit(300)
        .set_write_batch_size(100);
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// The batch as an IPC file and as a stream.
pub(super) fn ipc(batch: &RecordBatch, batch_rows: usize) -> [Vec<u8>; 2] {
    let mut file = FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    for start in (0..batch.num_rows()).step_by(batch_rows) {
        let slice = batch.slice(start, batch_rows.min(batch.num_rows() - start));
        file.write(&slice).unwrap();
        stream.write(&slice).unwrap();
    }
    [file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

#[test]
fn every_container_gives_back_the_same_rows() {
    let batch = sample(5000);
    let [file, stream] = ipc(&batch, 700);
    let packed = zstd::encode_all(&file[..], 1).unwrap();
    let (small_groups, one_group) = (parquet(&batch, 700), parquet(&batch, 5000));
    for (bytes, parts) in [(small_groups, 8), (one_group, 4), (file, 8), (packed, 8), (stream, 1)] {
        let read = read(bytes);
        assert_eq!(read.shown(), shown(&batch));
        assert_eq!(read.dataset.parts(), parts);
        assert_eq!(read.locate(4321), "input, row 4322");
    }
}

#[test]
fn columns_come_in_the_order_asked_for() {
    let batch = sample(5);
    let [file, _] = ipc(&batch, 5);
    for bytes in [parquet(&batch, 5), file] {
        let read = read(bytes);
        let some = read.dataset.read(0, &[2, 0, 2]).unwrap().next().unwrap().unwrap();
        assert_eq!(shown(&some), shown(&batch.project(&[2, 0, 2]).unwrap()));
    }
}

#[test]
fn int96_is_an_instant_even_in_the_year_9999() {
    let top = int96("message m { required int96 ds; }");
    assert!(top.ends_with("[2024-01-01T00:00:01Z|9999-12-31T00:00:01Z]"), "{top}");
    let nested = int96("message m { required group g { required int96 ds; } }");
    assert!(nested.ends_with("|{ds: 9999-12-31T00:00:01Z}]"), "{nested}");
}

fn int96(message: &str) -> String {
    let schema = Arc::new(parse_message_type(message).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let julian_days = [2_460_311, 5_373_484].map(|day| Int96::from(vec![1_000_000_000, 0, day]));
    column.typed::<Int96Type>().write_batch(&julian_days, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    read(writer.into_inner().unwrap()).shown()
}

#[test]
fn a_file_cut_short_is_named() {
    let batch = sample(500);
    let [file, stream] = ipc(&batch, 100);
    for bytes in [parquet(&batch, 100), file, stream] {
        let read = read_with(&bytes[..bytes.len() - 101], &ReadOptions::default());
        assert_refused(read, "input: the file is truncated or corrupt");
    }
}

#[test]
fn a_zone_survives_seconds_that_were_stored_as_milliseconds() {
    let berlin = |unit| DataType::Timestamp(unit, Some("Europe/Berlin".into()));
    let stored = TimestampMillisecondArray::from(vec![1_719_792_000_000]).with_timezone("UTC");
    let batch = RecordBatch::try_from_iter([("ds", Arc::new(stored) as ArrayRef)]).unwrap();
    let (mut properties, own) = (WriterProperties::default(), berlin(TimeUnit::Second));
    add_encoded_arrow_schema_to_metadata(
        &Schema::new(vec![Field::new("ds", own, false)]),
        &mut properties,
    );
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer =
        ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    let expected = format!("ds:{}[2024-07-01T02:00:00+02:00]", berlin(TimeUnit::Millisecond));
    assert_eq!(read(writer.into_inner().unwrap()).shown(), expected);
}

#[test]
fn long_text_in_a_dictionary_makes_the_batches_short() {
    let long = StringArray::from(vec!["x".repeat(100_000)]);
    let texts = DictionaryArray::new(Int32Array::from(vec![0; 1000]), Arc::new(long));
    let batch = RecordBatch::try_from_iter([("body", Arc::new(texts) as ArrayRef)]).unwrap();
    for statistics in [EnabledStatistics::Page, EnabledStatistics::None] {
        let properties = WriterProperties::builder().set_statistics_enabled(statistics).build();
        let options =
            ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let mut writer =
            ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
        writer.write(&batch).unwrap();
        let read = read(writer.into_inner().unwrap());
        let first = read.dataset.read(0, &[0]).unwrap().next().unwrap().unwrap();
        assert_eq!(first.num_rows(), (32 << 20) / 100_000);
    }
}

/// Written by pyarrow with `write_page_checksum=True`, and by Polars with a column of `Int128`.
const CHECKSUMS: &[u8] = include_bytes!("checksums.parquet");
const WIDE_INTEGERS: [&[u8]; 3] = [
    include_bytes!("int128.parquet"),
    include_bytes!("int128.arrow"),
    include_bytes!("int128.arrows"),
];

#[test]
fn a_page_that_fails_its_checksum_is_refused() {
    assert_eq!(read(CHECKSUMS).shown(), "y:Float64[1.5|2.5]");
    let mut damaged = CHECKSUMS.to_vec();
    let at = damaged.windows(8).position(|bytes| bytes == 2.5_f64.to_le_bytes()).unwrap();
    damaged[at + 6] ^= 1;
    assert_refused(read_with(damaged, &ReadOptions::default()), "checksum mismatch");
}

#[test]
fn a_column_of_128_bit_integers_does_not_block_the_others() {
    for bytes in WIDE_INTEGERS {
        let shown = read(bytes).shown();
        assert!(shown.contains("[1970-01-01T09:00:00+09:00] big:FixedSizeBinary(16)["), "{shown}");
    }
}

#[test]
fn zstd_may_start_with_a_skippable_frame() {
    let packed = zstd::encode_all(&b"y\n1\n"[..], 1).unwrap();
    let skipped = [&b"\x50\x2a\x4d\x18\x04\0\0\0"[..], &[0; 4], &packed].concat();
    assert_eq!(read(skipped).shown(), "y:Int64[1]");
}

#[test]
fn text_that_cannot_be_decoded_blocks_a_scan_only_if_it_is_needed() {
    let columns: [(&str, ArrayRef); 2] = [
        ("y", Arc::new(Int32Array::from_iter_values(0..20))),
        ("remark", Arc::new(StringArray::from(vec!["spoilt"; 20]))),
    ];
    let mut bytes = parquet(&RecordBatch::try_from_iter(columns).unwrap(), 20);
    let at = bytes.windows(6).position(|text| text == b"spoilt").unwrap();
    bytes[at] = 0xff;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let dataset = open(&[file.path().into()], &ReadOptions::default(), &|_, _| ()).unwrap();
    let infer = |options| crate::table::Layout::infer(&dataset, &options);
    let remarks = infer(crate::table::ScanOptions::new()).unwrap().remarks;
    assert!(remarks[1].starts_with("left out column `remark`: cannot read"), "{remarks:?}");
    assert!(infer(crate::table::ScanOptions::new().value(["remark"])).is_err());
}
