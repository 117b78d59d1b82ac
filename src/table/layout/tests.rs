use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{Field, Schema};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use super::Layout;
use crate::table::ScanOptions;
use crate::table::testing::*;

const ROWS: i64 = 240;

fn column(cell: impl Fn(i64) -> i64) -> ArrayRef {
    ints((0..ROWS).map(cell))
}

fn labels(cell: impl Fn(i64) -> i64) -> ArrayRef {
    texts((0..ROWS).map(|row| format!("k{}", cell(row))))
}

fn hours(cell: impl Fn(i64) -> i64) -> ArrayRef {
    let stamp = |hour: i64| format!("2024-03-{:02} {:02}:00", 1 + hour / 24, hour % 24);
    texts((0..ROWS).map(cell).map(stamp))
}

fn noise() -> ArrayRef {
    floats((0..ROWS).map(|row| (row as f64 * 12.9898).sin()))
}

fn scatter(row: i64) -> i64 {
    ChaCha8Rng::seed_from_u64(row as u64).random_range(0..1_000_000)
}

fn marked(rows: &RecordBatch, name: &str, mark: &str) -> RecordBatch {
    let mark = |field: &Arc<Field>| match field.name() == name {
        true => Field::clone(field)
            .with_metadata(HashMap::from([(format!("periodik:{mark}"), "why".to_owned())])),
        false => Field::clone(field),
    };
    let schema = Schema::new(rows.schema().fields().iter().map(mark).collect::<Vec<_>>());
    RecordBatch::try_new(Arc::new(schema), rows.columns().to_vec()).unwrap()
}

fn said_with(rows: &RecordBatch, options: ScanOptions) -> String {
    match Layout::infer(&Cut::new(rows, 50_000, 8192), &options) {
        Ok(layout) => layout.remarks.join("\n").replacen("using ", "", 1),
        Err(error) => format!("{:?}: {error}", error.kind()),
    }
}

fn said<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> String {
    said_with(&table(columns), ScanOptions::new())
}

/// What is said of the rows as they are, and shuffled.
fn said_in_any_order<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> String {
    let rows = table(columns);
    let mut order: Vec<u64> = (0..rows.num_rows() as u64).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
    let shuffled = take_record_batch(&rows, &UInt64Array::from(order)).unwrap();
    let answer = said_with(&rows, ScanOptions::new());
    assert_eq!(said_with(&shuffled, ScanOptions::new()), answer);
    answer
}

#[test]
fn known_names_come_first() {
    let nixtla = [
        ("unique_id", column(|r| r / 60)),
        ("ds", hours(|r| r % 60)),
        ("y", noise()),
        ("x", noise()),
    ];
    assert_eq!(said_in_any_order(nixtla), "--id unique_id --time ds --value y");
    let plain = [("TimeStamp", column(|r| 1_700_000_000 + r)), ("Value", noise())];
    assert_eq!(said_in_any_order(plain), "--no-id --time TimeStamp --time-unit s --value Value");
    assert_eq!(said([("column_1", noise())]), "--no-id --no-time --value column_1");
}

#[test]
fn a_wide_table_has_a_series_in_each_numeric_column() {
    let columns = [
        ("id", column(|r| r)),
        ("when", hours(|r| r)),
        ("sky", labels(|r| scatter(r) % 4)),
        ("cpu load", noise()),
        ("response_time", column(scatter)),
        ("weekday", column(|r| r / 24 % 7)),
    ];
    assert_eq!(
        said_in_any_order(columns),
        "--no-id --time when --value 'cpu load,response_time,weekday'"
    );
}

#[test]
fn the_ids_are_the_fewest_columns_that_make_the_times_unique() {
    let columns = [
        ("bytes", column(scatter)),
        ("sky", labels(|r| scatter(r) % 4)),
        ("a", labels(|r| r / 120)),
        ("b", column(|r| r / 40 % 3)),
        ("when", hours(|r| r % 40)),
    ];
    assert_eq!(said_in_any_order(columns), "--id a,b --time when --value bytes");
    let beside_a_known_name = [
        ("id", column(|r| r / 120)),
        ("b", labels(|r| r / 40 % 3)),
        ("ds", hours(|r| r % 40)),
        ("y", noise()),
    ];
    assert_eq!(said_in_any_order(beside_a_known_name), "--id id,b --time ds --value y");
}

#[test]
fn a_few_repeats_make_no_id_but_a_short_second_series_does() {
    let when = || ("when", hours(|r| r % 228));
    let repeats = [when(), ("sky", labels(|r| scatter(r) % 3)), ("y", noise())];
    assert_eq!(said_in_any_order(repeats), "--no-id --time when --value y");
    let second = [when(), ("a", labels(|r| r / 228)), ("y", noise())];
    assert_eq!(said_in_any_order(second), "--id a --time when --value y");
}

#[test]
fn counts_are_not_taken_as_ids_of_repeated_times() {
    let sales =
        [("when", hours(|r| r / 3)), ("qty", column(|r| scatter(r) % 30)), ("price", noise())];
    assert_eq!(
        said_in_any_order(sales),
        "--no-id --time when --value qty,price\nmany rows repeat a time, and are averaged; if they \
         belong to different series, name the columns that tell them apart with --id"
    );
}

#[test]
fn an_id_that_changes_only_outside_the_sample_is_found() {
    let rows = || 0..150_000_i64;
    let is_other = |row: &i64| (34_000..49_000).contains(row);
    let columns = [
        ("a", ints(rows().map(|row| is_other(&row).into()))),
        ("t", ints(rows().map(|row| if is_other(&row) { row - 34_000 } else { row }))),
        ("y", floats(rows().map(|_| 0.0))),
    ];
    assert_eq!(said(columns), "--id a --time t --time-unit none --value y");
}

#[test]
fn numbered_series_that_come_and_go_are_told_apart() {
    let staggered =
        [("a", column(|r| r / 12)), ("ds", hours(|r| r / 12 * 5 + r % 12)), ("y", noise())];
    assert_eq!(said(staggered), "--id a --time ds --value y");
}

#[test]
fn a_heap_of_flags_is_no_id() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"].into_iter().zip(0..);
    let flags = names.map(|(name, bit)| (name, labels(|r| scatter(r) >> bit & 1)));
    let error = said(flags.chain([("ds", hours(|r| r / 20)), ("y", noise())]));
    assert!(error.starts_with("Usage") && error.contains("--id"), "{error}");
}

#[test]
fn plain_ids_cost_no_extra_pass() {
    let rows = table([
        ("a", labels(|r| r / 120)),
        ("b", labels(|r| r / 60 % 2)),
        ("ds", hours(|r| r % 60)),
        ("y", noise()),
    ]);
    let source = Cut::whole(&rows);
    assert_eq!(Layout::infer(&source, &ScanOptions::new()).unwrap().id_names(), ["a", "b"]);
    assert_eq!(source.reads.into_inner(), 2, "the sample reads each of the two parts once");
}

#[test]
fn two_equal_choices_are_an_error_unless_they_give_the_same_series() {
    let with = |b: ArrayRef| {
        [("a", labels(|r| r % 2)), ("b", b), ("when", hours(|r| r / 2)), ("y", noise())]
    };
    let error = said(with(labels(|r| (r + r / 2) % 2)));
    assert!(error.starts_with("Usage") && error.ends_with("choose --id a or --id b"), "{error}");
    assert_eq!(said(with(labels(|r| r % 2 + 5))), "--id a --time when --value y");
}

#[test]
fn series_that_share_no_time_are_told_apart() {
    let uneven = |r: i64| r % 60 * 1000 + scatter(r) % 997;
    let named = [("star", labels(|r| r / 60)), ("t", column(uneven)), ("y", noise())];
    assert!(said_in_any_order(named).starts_with("--id star "));
    let in_blocks = [("a", labels(|r| r / 60)), ("t", column(uneven)), ("y", noise())];
    assert!(said(in_blocks).starts_with("--id a "));
    let scrapes =
        [("a", labels(|r| r % 3)), ("t", column(|r| r / 3 * 1000 + r % 3 * 17)), ("y", noise())];
    assert!(said_in_any_order(scrapes).starts_with("--id a "));
    let doubtful =
        said([("a", labels(|r| scatter(r) % 3)), ("t", column(scatter)), ("y", noise())]);
    assert!(doubtful.starts_with("--no-id ") && doubtful.ends_with("add --id a"), "{doubtful}");
}

#[test]
fn numbers_with_a_vague_name_are_a_time_only_if_they_rise() {
    let time = |name, cells| said([(name, cells), ("y", noise())]);
    assert!(time("year", column(|r| 1700 + r)).contains("--time year --time-unit none"));
    assert!(time("month", column(|r| r % 12 + 1)).contains("--no-time"));
    assert!(time("wait_time", column(scatter)).contains("--no-time"));
    assert!(time("at", column(|r| 1_700_000_000_000 + scatter(r))).contains("--time-unit ms"));
    assert!(time("column_1", column(|r| 5 * r)).contains("--time column_1"));
    assert!(time("total", column(|r| 5 * r)).contains("--no-time"));
}

#[test]
fn years_and_steps_are_a_time_in_any_order() {
    for name in ["year", "step", "day", "Time (s)"] {
        let panel = [("a", labels(|r| r / 80)), (name, column(|r| 1900 + r % 80)), ("y", noise())];
        let answer = said_in_any_order(panel);
        assert!(answer.starts_with("--id a --time ") && answer.contains(name), "{answer}");
    }
    let unnamed = [("a", labels(|r| r / 80)), ("k", column(|r| r % 80)), ("v", noise())];
    assert_eq!(said(unnamed), "--id a --time k --time-unit none --value v");
}

#[test]
fn of_a_date_and_a_timestamp_on_it_the_finer_is_the_time() {
    let date = || ("date", texts((0..ROWS).map(|row| format!("2024-03-{:02}", 1 + row / 24))));
    assert!(said([date(), ("when", hours(|r| r)), ("y", noise())]).contains("--time when"));
    let loaded = ("loaded", hours(|r| r + 300));
    assert!(
        said([loaded, date(), ("a", labels(|r| r % 24)), ("y", noise())]).contains("--time date")
    );
}

#[test]
fn a_date_with_dots_is_no_time_of_day() {
    let dates = texts((0..ROWS).map(|row| format!("{}.{}.24", 1 + row % 20, 1 + row / 20)));
    let alone = said([("time", dates.clone()), ("load", noise())]);
    assert!(alone.contains("--time time --"), "{alone}");
    let twice = texts((0..ROWS).map(|row| format!("{}.{}.24", 1 + row / 2 % 20, 1 + row / 40)));
    let ids = ("id", labels(|row| row % 2));
    let two = said([("start_date", twice.clone()), ("end_date", twice), ids, ("y", noise())]);
    assert!(two.contains("--time start_date --"), "{two}");
}

#[test]
fn a_pandas_index_is_no_value_and_a_time_only_if_it_tells_something() {
    let with = |index| {
        said_with(&marked(&table([("i", index), ("a", noise())]), "i", "index"), ScanOptions::new())
    };
    assert_eq!(with(column(|r| r)), "--no-id --no-time --value a");
    assert_eq!(with(column(|r| r + r / 5)), "--no-id --time i --time-unit none --value a");
    assert_eq!(with(hours(|r| r)), "--no-id --time i --value a");
}

#[test]
fn the_file_is_an_id_only_as_a_last_resort() {
    let with = |time| {
        let rows = table([("ds", time), ("y", noise()), ("file", labels(|r| r / 60))]);
        said_with(&marked(&rows, "file", "file"), ScanOptions::new())
    };
    assert_eq!(with(hours(|r| r % 60)), "--id file --time ds --value y");
    assert_eq!(with(hours(|r| r)), "--no-id --time ds --value y");
}

#[test]
fn with_no_time_the_ids_are_named_or_in_blocks() {
    assert!(said([("host", labels(|r| r % 3)), ("y", noise())]).starts_with("--id host "));
    assert!(said([("a", labels(|r| r / 60)), ("y", noise())]).starts_with("--id a "));
    assert!(said([("a", labels(|r| r % 7)), ("y", noise())]).starts_with("--no-id "));
}

#[test]
fn named_columns_match_in_any_case_and_may_hold_commas() {
    let rows =
        table([("Date", hours(|r| r)), ("Rain, mm", noise()), ("Sun", noise()), ("Wind", noise())]);
    let options = ScanOptions::new().time("date").value(["rain, mm,SUN"]);
    let layout = Layout::infer(&Cut::whole(&rows), &options).unwrap();
    assert_eq!(layout.value_names(), ["Rain, mm", "Sun"]);
    assert_eq!(layout.remarks, ["using --no-id"]);
}

#[test]
fn what_cannot_be_done_names_the_flag() {
    let rows = table([("ds", hours(|r| r)), ("a", labels(|r| r % 2)), ("b", labels(|r| r % 3))]);
    let new = ScanOptions::new;
    for (options, message) in [
        (new(), "read one of `a`, `b` as states with --value"),
        (new().id(["c"]), "unknown column `c` in --id; the columns are `ds`, `a`, `b`"),
        (new().time("a").value(["b"]), "cannot read \"k0\" in column `a` as a time"),
        (new().time("ds").value(["ds"]), "only one of --id, --time and --value"),
        (new().time("ds,a").value(["b"]), "do not make one time"),
        (new().no_time().events(true), "--events needs a time column"),
        (new().value(["a"]).date_format("%d.%m.%Y"), "does not match --date-format"),
        (new().value(["a"]).date_format("YYYY"), "takes dmy, mdy, ymd or a pattern"),
        (new().value(["a"]).threads(0), "threads must be"),
    ] {
        let error = said_with(&rows, options);
        assert!(error.starts_with("Usage") && error.contains(message), "{error}");
    }
}

#[test]
fn a_column_that_is_nearly_numeric_is_not_left_out_in_silence() {
    let rows = table([("ds", hours(|r| r)), ("a", noise()), ("b", labels(|r| r))]);
    let remarks = said_with(&marked(&rows, "b", "not_numeric"), ScanOptions::new());
    assert!(remarks.ends_with("column `b` is left out, since it is not numeric: why"), "{remarks}");
}
