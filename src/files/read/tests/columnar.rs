use std::sync::Arc;

use ::parquet::arrow::ArrowWriter;
use ::parquet::data_type::{Int96, Int96Type};
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use arrow::array::{ArrayRef, DictionaryArray, Int32Array, ListArray};
use arrow::datatypes::{Float64Type, Int8Type};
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
    let schema = Arc::new(parse_message_type("message m { required int96 ds; }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let julian_days = [2_460_311, 5_373_484].map(|day| Int96::from(vec![1_000_000_000, 0, day]));
    column.typed::<Int96Type>().write_batch(&julian_days, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let shown = read(writer.into_inner().unwrap()).shown();
    assert!(shown.ends_with("[2024-01-01T00:00:01Z|9999-12-31T00:00:01Z]"), "{shown}");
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
