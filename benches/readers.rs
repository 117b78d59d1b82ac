//! Opening and decoding one table of hourly metrics in each input format.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use periodik::arrow::array::{
    ArrayRef, Float64Array, Int64Array, RecordBatch, TimestampMillisecondArray,
};
use periodik::arrow::util::display::array_value_to_string;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

#[path = "../src/allocator.rs"]
mod allocator;

const POINTS: i64 = 1024;
const ROWS: i64 = 1000 * POINTS;
const BATCH_ROWS: usize = 128_000;

fn metrics() -> RecordBatch {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let ids = Int64Array::from_iter_values((0..ROWS).map(|row| row / POINTS));
    let hours = (0..ROWS).map(|row| 1_704_067_200_000 + row % POINTS * 3_600_000);
    let values = Float64Array::from_iter_values((0..ROWS).map(|_| rng.random_range(-50.0..50.0)));
    RecordBatch::try_from_iter([
        ("unique_id", Arc::new(ids) as ArrayRef),
        ("ds", Arc::new(TimestampMillisecondArray::from_iter_values(hours))),
        ("y", Arc::new(values)),
    ])
    .unwrap()
}

fn text(table: &RecordBatch, header: &str, line: impl Fn([String; 3]) -> String) -> String {
    let cell =
        |column: usize, row: usize| array_value_to_string(table.column(column), row).unwrap();
    let lines = (0..table.num_rows()).map(|row| line([0, 1, 2].map(|column| cell(column, row))));
    std::iter::once(header.to_owned()).chain(lines).collect()
}

fn write_files(folder: &Path) -> [PathBuf; 6] {
    let names =
        ["zstd.parquet", "plain.arrow", "plain.csv", "quoted.csv", "plain.csv.gz", "plain.jsonl"];
    let paths = names.map(|name| folder.join(name));
    let [parquet, arrow, csv, quoted, packed, json] = &paths;
    let (table, create) = (metrics(), |path: &Path| File::create(path).unwrap());

    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_column_dictionary_enabled("y".into(), false)
        .set_max_row_group_row_count(Some(BATCH_ROWS));
    let mut writer =
        ArrowWriter::try_new(create(parquet), table.schema(), Some(properties.build())).unwrap();
    writer.write(&table).unwrap();
    writer.close().unwrap();

    let mut writer =
        arrow_ipc::writer::FileWriter::try_new(create(arrow), &table.schema()).unwrap();
    for start in (0..table.num_rows()).step_by(BATCH_ROWS) {
        writer.write(&table.slice(start, BATCH_ROWS)).unwrap();
    }
    writer.finish().unwrap();

    let plain = text(&table, "unique_id,ds,y\n", |[id, ds, y]| format!("{id},{ds},{y}\n"));
    fs::write(csv, &plain).unwrap();
    let mut encoder = flate2::write::GzEncoder::new(create(packed), flate2::Compression::default());
    encoder.write_all(plain.as_bytes()).unwrap();
    encoder.finish().unwrap();

    let german =
        |[id, ds, y]: [String; 3]| format!("\"{id}\";\"{ds}\";\"{}\"\r\n", y.replace('.', ","));
    fs::write(quoted, text(&table, "unique_id;ds;y\r\n", german)).unwrap();
    let object =
        |[id, ds, y]: [String; 3]| format!("{{\"unique_id\":{id},\"ds\":\"{ds}\",\"y\":{y}}}\n");
    fs::write(json, text(&table, "", object)).unwrap();
    paths
}

fn readers(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let mut group = criterion.benchmark_group("read");
    group.sample_size(10).throughput(Throughput::Elements(ROWS as u64));
    for path in write_files(folder.path()) {
        let name = path.file_name().unwrap().to_string_lossy().into_owned();
        let inputs = [path];
        group.bench_function(name, |bencher| {
            bencher.iter(|| assert_eq!(periodik::cli::read_all(&inputs).unwrap(), ROWS as usize));
        });
    }
    group.finish();
}

criterion_group!(benches, readers);
criterion_main!(benches);
