use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Float64Type;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::ErrorKind;
use crate::series::Values;
use crate::table::testing::*;

type Row = (i64, i64, f64);

fn options() -> ScanOptions {
    ScanOptions::new().id(["id"]).time("t").value(["y"])
}

fn long_form(rows: &[Row]) -> RecordBatch {
    table([
        ("id", ints(rows.iter().map(|row| row.0))),
        ("t", ints(rows.iter().map(|row| row.1))),
        ("y", floats(rows.iter().map(|row| row.2))),
    ])
}

/// Series of many lengths, grouped by id but not sorted by it.
fn grouped_rows(rng: &mut ChaCha8Rng) -> Vec<Row> {
    let mut ids: Vec<i64> = (-20..rng.random_range(-19..150)).collect();
    ids.shuffle(rng);
    let mut rows = Vec::new();
    for id in ids {
        let length = *[1, 2, 9, 30, 200].choose(rng).unwrap();
        rows.extend((0..length).map(|t| (id, t, rng.random())));
    }
    rows
}

fn arranged(seed: u64) -> (Vec<Row>, Cut, ScanOptions) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut rows = grouped_rows(rng);
    match seed % 5 {
        0 => {}
        1 => rows.sort_by_key(|row| row.1),
        2 => rows.shuffle(rng),
        3 => rows.push((rows[0].0, 999, 0.5)),
        _ => rows.sort_by_key(|row| row.1 >= 20),
    }
    let source = Cut::new(&long_form(&rows), rng.random_range(1..900), rng.random_range(1..400));
    let memory = *[0, 20_000, 1 << 30].choose(rng).unwrap();
    (rows, source, options().threads(rng.random_range(1..5)).memory(memory))
}

fn plainly_grouped(rows: &[Row]) -> Vec<Seen> {
    let mut series: BTreeMap<i64, Seen> = BTreeMap::new();
    for &(id, t, y) in rows {
        let seen = series.entry(id).or_insert(Seen { id: id.to_string(), ..Seen::default() });
        seen.times.push(Some(t as f64));
        seen.values.push(Some(y));
    }
    series.into_values().collect()
}

#[test]
fn each_series_gets_its_rows_in_order_whatever_the_arrangement_threads_and_memory() {
    for seed in 0..60 {
        let (rows, source, options) = arranged(seed);
        assert_eq!(series_of(&source, &options).unwrap(), plainly_grouped(&rows), "seed {seed}");
    }
}

#[test]
fn each_value_column_is_a_series_with_or_without_ids() {
    let cells = |column: i64| (0..500).map(move |row| (1000 * column + row) as f64);
    let names = ["t", "a", "b", "c"].into_iter().zip(0..);
    let columns = names.map(|(name, column)| (name, floats(cells(column))));
    let rows = table(columns.chain([("id", ints([4; 500]))]));
    let wide = ScanOptions::new().value(["c", "a", "b"]).threads(3);
    for options in [wide.clone().no_id(), wide.clone().no_id().memory(5000), wide.id(["id"])] {
        let seen = series_of(&Cut::new(&rows, 70, 32), &options).unwrap();
        let own = |column| cells(column).map(Some).collect::<Vec<_>>();
        let found: Vec<_> = seen.into_iter().map(|seen| (seen.times, seen.values)).collect();
        assert_eq!(found, [3, 1, 2].map(|column| (own(0), own(column))));
    }
}

#[test]
fn a_series_past_the_limit_is_an_error_and_is_not_kept() {
    let source = Cut::whole(&long_form(&[(1, 0, 0.0)]));
    let layout = Layout::infer(&source, &options()).unwrap();
    let decoder = Decoder::new(&source, &layout, false).unwrap();
    let chunk = decoder.chunks(1).unwrap().next().unwrap().unwrap();
    let claiming = |rows| Group::new(chunk.runs.key(0), rows, chunk.block.clone());
    let mut group = claiming(item::MOST_ROWS);
    group.append(claiming(1));
    let seen = group.judge(&decoder, 0..1, &see).unwrap().remove(0);
    assert_eq!(seen.notes, ["it has 50000001 rows, and a series may have at most 50000000"]);
}

#[test]
fn row_results_come_back_in_input_order() {
    for seed in 0..30 {
        let (rows, source, options) = arranged(seed);
        let layout = Layout::infer(&source, &options).unwrap();
        let store = RowStore::new(1, 2, &options);
        let engine = Engine::new(&source, &layout, &options).with_row_numbers();
        let put = |item: &Item<'_>| {
            let Values::Numbers(values) = item.series.clone()?.values else { panic!() };
            let cells: Vec<f64> = values.iter().flat_map(|&y| [y, values.len() as f64]).collect();
            store.put(item.column, &item.rows.at(0..item.rows.len()), &cells)
        };
        engine.run(put).unwrap();

        let mut given = Vec::new();
        let take = |batch: RecordBatch, cells: &[f64]| {
            let own = batch["y"].as_primitive::<Float64Type>().values().iter();
            given.extend(own.zip(cells.chunks(2)).map(|(&y, cells)| [y, cells[0], cells[1]]));
            Ok(())
        };
        store.replay(&source, take).unwrap();
        let mut lengths = BTreeMap::new();
        rows.iter().for_each(|row| *lengths.entry(row.0).or_insert(0.0) += 1.0);
        let expected: Vec<_> = rows.iter().map(|row| [row.2, row.2, lengths[&row.0]]).collect();
        assert_eq!(given, expected, "seed {seed}");
    }
}

#[test]
fn wide_row_results_span_pages_and_are_nan_where_none_was_put() {
    let (columns, width, rows) = (3, 4000, 150);
    let source = Cut::new(&table([("y", floats((0..rows).map(f64::from)))]), 1000, 100);
    let store = RowStore::new(columns, width, &options().memory(0));
    for row in (0..rows as usize).rev().step_by(2) {
        store.put(1, &[crate::table::decode::row_id(1, row)], &vec![row as f64; width]).unwrap();
    }
    let mut seen = 0;
    let check = |batch: RecordBatch, cells: &[f64]| {
        assert_eq!(cells.len(), batch.num_rows() * columns * width);
        for row in cells.chunks(columns * width) {
            assert!(row[0].is_nan() && row[2 * width].is_nan());
            assert_eq!(row[width] == seen as f64, seen % 2 == 1);
            seen += 1;
        }
        Ok(())
    };
    store.replay(&source, check).unwrap();
    assert_eq!(seen, rows);
}

/// How often each part was read, and how often the closure ran.
fn effort(rows: &[Row]) -> (usize, usize) {
    let (source, options) = (Cut::new(&long_form(rows), 70, 32), options().threads(1));
    let layout = Layout::infer(&source, &options).unwrap();
    source.reads.store(0, Ordering::Relaxed);
    let calls = AtomicUsize::new(0);
    let count = |_: &Item<'_>| Ok(calls.fetch_add(1, Ordering::Relaxed));
    Engine::new(&source, &layout, &options).run(count).unwrap();
    (source.reads.load(Ordering::Relaxed).div_ceil(source.parts()), calls.into_inner())
}

#[test]
fn grouped_rows_are_read_once_and_a_late_row_does_not_redo_the_other_series() {
    let mut rows: Vec<Row> = (0..5000).map(|row| (row / 100, row % 100, 0.0)).collect();
    assert_eq!(effort(&rows), (1, 50));
    rows.push((7, 100, 0.0));
    assert_eq!(effort(&rows), (2, 51));
}

#[test]
fn one_series_is_fetched_by_its_id() {
    for seed in 1..6 {
        let (rows, source, options) = arranged(seed);
        let layout = Layout::infer(&source, &options).unwrap();
        let get = |id| fetch(&source, &layout, &options, id, see).map(|outcome| outcome.results);
        assert_eq!(get(Some("-20")).unwrap(), plainly_grouped(&rows)[..1]);
        let unknown = get(Some("x")).unwrap_err().to_string();
        assert!(unknown.contains(r#"no series "x"; there are "-20", "-19""#), "{unknown}");
        assert!(get(None).unwrap_err().to_string().contains("--series"));
    }
}

#[test]
fn cancelling_stops_before_the_next_series() {
    let (_, source, options) = arranged(0);
    let flag = Arc::new(AtomicBool::new(false));
    let options = options.threads(1).cancel(flag.clone());
    let layout = Layout::infer(&source, &options).unwrap();
    let cancel = |_: &Item<'_>| {
        assert!(!flag.swap(true, Ordering::Relaxed));
        Ok(())
    };
    let outcome = Engine::new(&source, &layout, &options).run(cancel);
    assert_eq!(outcome.err().unwrap().kind(), ErrorKind::Interrupted);
}

#[test]
fn progress_reaches_the_end() {
    for seed in 0..5 {
        let (_, source, options) = arranged(seed);
        let layout = Layout::infer(&source, &options).unwrap();
        let furthest = AtomicU64::new(0);
        let note = |done, _| _ = furthest.fetch_max(done, Ordering::Relaxed);
        Engine::new(&source, &layout, &options).progress(&note).run(see).unwrap();
        assert!(furthest.into_inner() > ALL_WORK / 100 * 99);
    }
}
