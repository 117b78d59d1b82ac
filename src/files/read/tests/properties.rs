//! Seeded: a table reads back the same in any dialect, and no bytes cause a panic.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, StringArray};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use super::*;

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

/// Hundredths, spelled with a decimal mark and perhaps a thousands separator.
fn spelled(hundredths: i64, decimal: char, thousands: &str) -> String {
    let (whole, sign) = (hundredths.abs() / 100, if hundredths < 0 { "-" } else { "" });
    let whole = match whole / 1000 {
        0 => whole.to_string(),
        high => format!("{high}{thousands}{:03}", whole % 1000),
    };
    format!("{sign}{whole}{decimal}{:02}", hundredths.abs() % 100)
}

/// A random table, and a file that holds it in a random dialect.
fn export(rng: &mut ChaCha8Rng) -> (RecordBatch, Vec<u8>) {
    let delimiter = pick(rng, b",;\t|");
    let (decimal, thousands) =
        pick(rng, &[('.', ""), ('.', ","), ('.', "'"), (',', ""), (',', "."), (',', "\u{a0}")]);
    let newline = pick(rng, &["\n", "\r\n", "\r"]);
    let quoting = pick(rng, &[csv::QuoteStyle::Necessary, csv::QuoteStyle::Always]);
    let line = |cells: &[&str]| {
        let mut builder = csv::WriterBuilder::new();
        let mut writer = builder.delimiter(delimiter).quote_style(quoting).from_writer(Vec::new());
        writer.write_record(cells).unwrap();
        let line = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        format!("{}{newline}", &line[..line.len() - 1])
    };

    let mut text = String::new();
    for _ in 0..pick(rng, &[0, 0, 1, 3]) {
        let title = pick(rng, &["Sales report", "Made on 2024-05-01, by us", "# note; a|b", ""]);
        text += &if rng.random() { line(&[title, "", ""]) } else { format!("{title}{newline}") };
    }
    text += &line(&pick(rng, &[["site", "when", "load"], [" site", "when ", " load "]]));
    let (mut sites, mut days, mut loads) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..rng.random_range(12..150) {
        let site = pick(rng, &["007", "NA", "Köln", "a,b;c|d", "say \"hi\"", "two\nlines", "#7"]);
        let day = format!("{}.{}.2024", row % 28 + 1, row / 28 + 1);
        let load =
            (row < 3 || rng.random_bool(0.9)).then(|| rng.random_range(-9_999_999..9_999_999));
        let null = pick(rng, &["", "NA", "null", "-", "#N/A"]);
        let cell = load.map_or(null.to_owned(), |load| spelled(load, decimal, thousands));
        text += &line(&[site, &day, &cell]);
        if rng.random_bool(0.03) {
            text += &if rng.random() { line(&["", "", ""]) } else { newline.to_owned() };
        }
        sites.push(site);
        days.push(day);
        loads.push(load.map(|hundredths| hundredths as f64 / 100.0));
    }
    text += &match rng.random_range(0..4) {
        0 => line(&["Total", "", "12"]),
        1 => format!("{newline}Source: the office"),
        _ => String::new(),
    };

    let marked = format!("\u{feff}{text}");
    let bytes = match rng.random_range(0..6) {
        0 => marked.into_bytes(),
        1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        2 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        3 => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
        _ => text.into_bytes(),
    };
    let table = RecordBatch::try_from_iter([
        ("site", Arc::new(StringArray::from(sites)) as ArrayRef),
        ("when", Arc::new(StringArray::from(days))),
        ("load", Arc::new(Float64Array::from(loads))),
    ]);
    (table.unwrap(), if rng.random_bool(0.2) { gzip(&bytes) } else { bytes })
}

#[test]
fn a_table_reads_back_the_same_in_any_dialect() {
    for seed in 0..400 {
        let (table, bytes) = export(&mut ChaCha8Rng::seed_from_u64(seed));
        let read = read_with(&bytes, &ReadOptions::default()).map(|read| read.shown());
        let file = String::from_utf8_lossy(&bytes);
        assert_eq!(read.map_err(|e| e.to_string()), Ok(shown(&table)), "seed {seed}: {file:?}");
    }
}

#[test]
fn cells_are_those_that_the_csv_crate_reads() {
    let roles = ["a", "b"].map(|name| (name.to_owned(), Role::Text)).to_vec();
    let options =
        ReadOptions { delimiter: Some(b','), header: Some(true), roles, ..Default::default() };
    for seed in 0..100 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(["a", "b"]).unwrap();
        for _ in 0..300 {
            let pieces = ["x", "é", "\"", ",", "\n", "\r\n", " ", "\\", "12345678"];
            let cell: String = (0..rng.random_range(0..6)).map(|_| pick(rng, &pieces)).collect();
            writer.write_record(["k", &cell]).unwrap();
        }
        let bytes = writer.into_inner().unwrap();
        let records = csv::Reader::from_reader(&bytes[..]).into_records();
        let expected: Vec<String> = records.map(|record| record.unwrap()[1].to_owned()).collect();

        let read = read_with(&bytes, &options).unwrap();
        let mut cells = Vec::new();
        for batch in (0..read.dataset.parts()).flat_map(|p| read.dataset.read_verbatim(p).unwrap())
        {
            let texts = batch.unwrap().column(1).as_string::<i32>().clone();
            cells.extend(texts.iter().map(|text| text.unwrap_or_default().to_owned()));
        }
        assert_eq!(cells, expected, "seed {seed}");
    }
}

fn damage(rng: &mut ChaCha8Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..rng.random_range(1..6) {
        let at = rng.random_range(0..bytes.len());
        match rng.random_range(0..8) {
            0 => bytes.truncate(at + 1),
            1..4 => bytes[at] = rng.random(),
            _ => bytes[at] = pick(rng, b"\"\n\r,;\\ #{}[]"),
        }
    }
    bytes
}

/// Text must not even panic behind the guard, which would call it corrupt.
#[test]
fn no_text_causes_a_panic() {
    let pieces = [
        "\"",
        "\"\"",
        ",",
        ",",
        ";",
        "\t",
        " ",
        "\n",
        "\n",
        "\n",
        "\r",
        "\\",
        "#",
        "# ",
        "1",
        "0",
        "2.5",
        "-",
        "é",
        "NA",
        "y",
        "Total",
        "2024-01-01",
        "\u{feff}",
        "sep=",
        "{\"a\":",
        "}",
        "[",
    ];
    for seed in 0..3000 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let bytes = match seed % 10 {
            0 => (0..rng.random_range(0..200)).map(|_| rng.random_range(1..=255)).collect(),
            1 => {
                let (_, bytes) = export(rng);
                damage(rng, bytes)
            }
            _ => (0..rng.random_range(0..40)).flat_map(|_| pick(rng, &pieces).bytes()).collect(),
        };
        let options = ReadOptions {
            delimiter: pick(rng, &[None, None, Some(b','), Some(b' '), Some(NO_DELIMITER)]),
            header: pick(rng, &[None, None, Some(true), Some(false)]),
            skip_rows: pick(rng, &[None, None, Some(0), Some(2)]),
            ..ReadOptions::default()
        };
        let message = read_with(&bytes, &options).err().map(|e| e.to_string()).unwrap_or_default();
        let file = String::from_utf8_lossy(&bytes);
        assert!(!message.contains(guard::GAVE_UP), "seed {seed}: {file:?}: {message}");
    }
}

#[test]
fn damage_to_a_binary_file_is_read_or_refused_by_name() {
    let batch = columnar::sample(40);
    let [file, stream] = columnar::ipc(&batch, 20);
    let mut refused = 0;
    for (seed, bytes) in
        [columnar::parquet(&batch, 20), file, stream].iter().cycle().take(600).enumerate()
    {
        let bytes = damage(&mut ChaCha8Rng::seed_from_u64(seed as u64), bytes.clone());
        if let Err(error) = read_with(bytes, &ReadOptions::default()) {
            assert!(error.to_string().contains("input"), "seed {seed}: {error}");
            refused += 1;
        }
    }
    assert!(refused > 300, "{refused}");
}
