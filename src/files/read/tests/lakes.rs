use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, Int16Array};

use super::columnar::parquet;
use super::*;

fn lake(files: &[(&str, &[u8])], inputs: &[&str]) -> Result<Read> {
    read_files(files, inputs, &ReadOptions::default())
}

#[test]
fn a_folder_is_read_in_natural_order_without_its_bookkeeping() {
    let packed = gzip(b"y\n10\n");
    let files: [(&str, &[u8]); 7] = [
        ("d/part-10.csv.gz", &packed),
        ("d/part-2.csv", b"Y\n2\n"),
        ("d/part-3.csv", b""),
        ("d/_SUCCESS", b""),
        ("d/.part-2.csv.crc", b"\0"),
        ("d/_temporary/part-9.csv", b"y\n9\n"),
        ("d/notes.md", b"# Notes"),
    ];
    for inputs in [&["d"][..], &["d/**/part-*"], &["d/part-2.csv", "d"]] {
        let read = lake(&files, inputs).unwrap();
        assert_eq!(read.shown(), "Y:Int64[2|10] file:Utf8[d/part-2.csv|d/part-10.csv.gz]");
        assert!(read.remarks().contains("d/part-3.csv is empty"));
        assert!(read.tag("file", "periodik:file").is_some());
    }
    assert!(lake(&files, &["d"]).unwrap().remarks().contains("left out 1 file"));
}

#[test]
fn hive_keys_become_columns() {
    let files: [(&str, &[u8]); 3] = [
        ("d/site=a%2Fb/year=2023/0.csv", b"y\n1\n"),
        ("d/site=007/year=2024/0.csv", b"y\n2\n"),
        ("d/site=__HIVE_DEFAULT_PARTITION__/year=2024/0.csv", b"y\n3\n"),
    ];
    let read = lake(&files, &["d"]).unwrap();
    let expected = "y:Int64[2|3|1] site:Utf8[007||a/b] year:Int64[2024|2024|2023]";
    assert!(read.shown().starts_with(expected), "{}", read.shown());
    assert!(read.tag("year", "periodik:partition").is_some());
}

#[test]
fn types_are_widened_across_files_and_formats() {
    let batch = RecordBatch::try_from_iter([
        ("v", Arc::new(Float32Array::from(vec![0.5])) as ArrayRef),
        ("key", Arc::new(Int16Array::from(vec![3]))),
    ]);
    let stored = parquet(&batch.unwrap(), 1);
    let files: [(&str, &[u8]); 4] = [
        ("a.csv", b"key,v\n007,1\n"),
        ("b.csv", b"key,v,extra\nNA,2,5\n"),
        ("c.parquet", &stored),
        ("d.jsonl", b"{\"key\": 4, \"v\": null}"),
    ];
    let read = lake(&files, &["*"]).unwrap();
    let expected = "key:Utf8[007|NA|3|4] v:Float64[1.0|2.0|0.5|] extra:Int64[|5||]";
    assert!(read.shown().starts_with(expected), "{}", read.shown());
    assert!(read.remarks().contains("a.csv has no column `extra`"));
}

#[test]
fn later_pieces_of_a_file_need_no_header() {
    let files: [(&str, &[u8]); 2] = [("xaa", b"k,y\nEU,1.5\n"), ("xab", b"NA,2.5\nNA,3.5\n")];
    let shown = lake(&files, &["x*"]).unwrap().shown();
    assert!(shown.starts_with("k:Utf8[EU|NA|NA] y:Float64[1.5|2.5|3.5]"), "{shown}");
}

#[test]
fn a_remark_is_not_repeated_for_every_file() {
    let names: Vec<_> = (0..9).map(|number| format!("{number}.csv")).collect();
    let mut files: Vec<(&str, &[u8])> =
        names.iter().map(|name| (name.as_str(), &b"Title\nt,y\n1,2\n2,3\n"[..])).collect();
    files.push(("z.csv", b"t,y\n1,2\n2,3\n3,oops\n4,5\n5,6\n"));
    let remarks = lake(&files, &["."]).unwrap().remarks();
    assert_eq!(remarks.lines().count(), 4, "{remarks}");
    assert!(remarks.contains("and 6 more such remarks") && remarks.contains("oops"));
}

#[test]
fn what_is_not_one_table_is_refused() {
    let files: [(&str, &[u8]); 3] =
        [("a.csv", b"t,a\n1,2\n"), ("b.csv", b"t,b\n1,2\n"), ("d/x.png", b"")];
    assert_refused(lake(&files, &["*.csv"]), "do not hold the same table");
    assert_refused(lake(&files, &["*.tsv"]), "*.tsv: no file matches");
    assert_refused(lake(&files, &["c.csv"]), "c.csv: No such file");
    assert_refused(lake(&files, &["d"]), "holds no CSV");
}

#[test]
fn whoever_reads_a_lakehouses_files_is_told_of_its_deleted_rows() {
    for (format, log) in [
        ("a Delta", "t/_delta_log/0.json"),
        ("an Iceberg", "t/metadata/v1.metadata.json"),
        ("a Hudi", "t/.hoodie/hoodie.properties"),
    ] {
        let files: [(&str, &[u8]); 2] = [(log, b"{\"a\":1}"), ("t/data/0.csv", b"y\n1\n")];
        for input in ["t", "t/data", "t/data/0.csv", "*/*/*.csv", "."] {
            let read = lake(&files, &[input]).unwrap();
            assert_eq!(read.shown(), "y:Int64[1]");
            let told = format!("t is {format} table, whose log is not read, so deleted");
            assert_eq!(read.remarks().matches(&told).count(), 1, "{}", read.remarks());
        }
        let deletes = ("t/data/1.csv", &b"pos\n0\n"[..]);
        assert_refused(lake(&[files[0], files[1], deletes], &["t"]), "export its current rows");
    }
    let plain: [(&str, &[u8]); 2] = [("metadata/notes.md", b""), ("0.csv", b"y\n1\n")];
    assert_eq!(lake(&plain, &["0.csv"]).unwrap().remarks(), "");
}

#[test]
fn integers_are_not_rounded_to_fit_another_files_floats() {
    let files: [(&str, &[u8]); 2] = [("a.csv", b"k\n9007199254740993\n"), ("b.csv", b"k\n1.0\n")];
    assert_refused(lake(&files, &["."]), "integers here that a float would round");
}
