use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, ListArray, RecordBatch, StringArray, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType as T, Field, Float32Type, Int64Type, TimeUnit as Unit};

use crate::table::testing::*;
use crate::table::{Engine, Layout, ScanOptions, TimeUnit, scan, scan_schema};

fn dictionary(keys: T, values: T) -> T {
    T::Dictionary(Box::new(keys), Box::new(values))
}

fn read(rows: &RecordBatch, options: ScanOptions) -> Vec<Seen> {
    series_of(&Cut::new(rows, 3, 2), &options).unwrap()
}

fn some(numbers: &[f64]) -> Vec<Option<f64>> {
    numbers.iter().copied().map(Some).collect()
}

#[test]
fn values_of_every_numeric_type_are_read() {
    let cells: ArrayRef = Arc::new(Int64Array::from(vec![Some(1), None, Some(0), Some(1)]));
    for data_type in [
        T::Int8,
        T::UInt16,
        T::Int32,
        T::Int64,
        T::UInt64,
        T::Float16,
        T::Float32,
        T::Float64,
        T::Boolean,
        T::Decimal32(5, 2),
        T::Decimal64(12, 2),
        T::Decimal128(20, 4),
        T::Decimal256(50, 10),
        T::Duration(Unit::Second),
        dictionary(T::Int8, T::Int32),
    ] {
        let rows = table([("load", cast(&cells, &data_type).unwrap())]);
        let values = &read(&rows, ScanOptions::new())[0].values;
        assert_eq!(values, &[Some(1.0), None, Some(0.0), Some(1.0)], "{data_type}");
    }
}

#[test]
fn ids_keep_their_type_and_sort_in_it() {
    let numbers = Int64Array::from(vec![Some(10), Some(10), None, Some(9), Some(9), Some(10)]);
    let text = cast(&numbers, &T::Utf8).unwrap();
    let run_ends = T::RunEndEncoded(
        Arc::new(Field::new("run_ends", T::Int32, false)),
        Arc::new(Field::new("values", T::Utf8, true)),
    );
    let as_numbers = [T::Int8, T::UInt16, T::Int32, T::Float64, T::Decimal128(9, 0), T::Date32];
    let as_text = [
        T::Utf8,
        T::LargeUtf8,
        T::Utf8View,
        T::Binary,
        dictionary(T::Int8, T::Utf8),
        dictionary(T::UInt32, T::Utf8View),
        run_ends,
    ];
    let numbers: ArrayRef = Arc::new(numbers);
    let cases = as_numbers.map(|t| (t, &numbers, [3, 0, 2], [2, 3, 1])).into_iter();
    for (data_type, cells, firsts, points) in
        cases.chain(as_text.map(|t| (t, &text, [0, 3, 2], [3, 2, 1])))
    {
        let ids = cast(cells, &data_type).unwrap();
        let rows = table([("key", ids.clone()), ("y", floats([0.0; 6]))]);
        let options = ScanOptions::new().id(["key"]);
        let found = scan(rows.schema(), &[rows.slice(0, 2), rows.slice(2, 4)], &options).unwrap();
        assert_eq!(found.table.schema(), scan_schema(&rows.schema(), &options).unwrap());
        let shown =
            |ids: &ArrayRef, row| arrow::util::display::array_value_to_string(ids, row).unwrap();
        assert_eq!(
            [0, 1, 2].map(|row| shown(&found.table["key"], row)),
            firsts.map(|r| shown(&ids, r))
        );
        assert_eq!(&found.table["points"], &ints(points), "{data_type}");
    }
}

#[test]
fn times_of_every_type_are_read() {
    let days = texts(["2024-03-01", "2024-03-02"]);
    let expected = some(&[1_709_251_200.0, 1_709_337_600.0]);
    let mut columns: Vec<ArrayRef> = [
        T::Date32,
        T::Date64,
        T::Timestamp(Unit::Second, None),
        T::LargeUtf8,
        T::Utf8View,
        T::Timestamp(Unit::Nanosecond, Some("+00:00".into())),
        dictionary(T::Int16, T::Utf8),
    ]
    .map(|data_type| cast(&days, &data_type).unwrap())
    .into();
    for scale in [1, 1_000, 1_000_000, 1_000_000_000] {
        columns.push(ints([1_709_251_200 * scale, 1_709_337_600 * scale]));
    }
    columns.push(floats([1_709_251_200.0, 1_709_337_600.0]));
    columns.push(ints([20_240_301, 20_240_302]));
    for column in columns {
        let rows = table([("ds", column.clone()), ("y", floats([1.0, 2.0]))]);
        assert_eq!(read(&rows, ScanOptions::new())[0].times, expected, "{column:?}");
    }
}

#[test]
fn the_time_unit_overrides_the_guess() {
    let rows = table([("t", ints([20_240_301, 20_240_302])), ("y", floats([1.0, 2.0]))]);
    let times = |unit| read(&rows, ScanOptions::new().time_unit(unit)).remove(0).times;
    assert_eq!(times(TimeUnit::Plain), some(&[20_240_301.0, 20_240_302.0]));
    assert_eq!(times(TimeUnit::Milliseconds), some(&[20_240.301, 20_240.302]));
}

#[test]
fn a_time_in_several_columns_is_added_up() {
    let y = ("y", floats([1.0, 2.0]));
    let date = ("Date", texts(["2024-03-01", "2024-03-01"]));
    let ymd = [("year", ints([2024; 2])), ("month", texts(["Mar"; 2])), ("day", ints([1; 2]))];
    for time in [
        vec![date.clone(), ("Time", texts(["01:00:00", "02:00:00"]))],
        vec![("Time", texts(["01.00.00", "02.00.00"])), date.clone()],
        vec![date, ("hr", ints([1, 2]))],
        [&ymd[..], &[("hour", ints([1, 2]))]].concat(),
    ] {
        let rows = table(time.into_iter().chain([y.clone()]));
        assert_eq!(
            read(&rows, ScanOptions::new())[0].times,
            some(&[1_709_254_800.0, 1_709_258_400.0])
        );
    }
    let rows = table([("year", floats([1970.0; 2])), ("quarter", floats([1.0, 2.0])), y]);
    assert_eq!(read(&rows, ScanOptions::new())[0].times, some(&[0.0, 90.0 * 86_400.0]));
}

#[test]
fn each_list_is_a_series() {
    let lists = |rows: &[&[i64]]| {
        let rows = rows.iter().map(|row| Some(row.iter().copied().map(Some)));
        Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(rows)) as ArrayRef
    };
    let values = [Some(vec![Some(1.0), None]), None, Some(vec![Some(3.0)]), Some(vec![Some(4.0)])];
    let values: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(values));
    let item = Arc::new(Field::new_list_field(T::Float32, true));
    for data_type in [T::List(item.clone()), T::LargeList(item.clone()), T::ListView(item)] {
        let rows = table([
            ("start", texts(["2024-01-01"; 4])),
            ("item_id", texts(["a", "b", "c", "a"])),
            ("t", lists(&[&[0, 1], &[], &[5, 6], &[2]])),
            ("target", cast(&values, &data_type).unwrap()),
        ]);
        let seen = read(&rows, ScanOptions::new());
        let seen: Vec<_> = seen.into_iter().map(|s| (s.id, s.times, s.values)).collect();
        assert_eq!(
            seen,
            [
                ("a".into(), some(&[0.0, 1.0, 2.0]), vec![Some(1.0), None, Some(4.0)]),
                ("b".into(), vec![], vec![]),
                ("c".into(), some(&[5.0, 6.0]), vec![Some(3.0), None]),
            ]
        );
    }
}

#[test]
fn the_fields_of_structs_are_columns() {
    let points: ArrayRef = Arc::new(StructArray::from(table([
        ("t", ints([0, 1, 0])),
        ("y", floats([5.0, 6.0, 7.0])),
    ])));
    let item = Arc::new(Field::new_list_field(points.data_type().clone(), true));
    let points = ListArray::new(item, OffsetBuffer::from_lengths([2, 1]), points, None);
    let tags = StructArray::from(table([("host", texts(["b", "a"]))]));
    let rows = table([("tags", Arc::new(tags) as ArrayRef), ("points", Arc::new(points))]);
    let layout = Layout::infer(&Cut::whole(&rows), &ScanOptions::new()).unwrap();
    assert_eq!(
        layout.remarks,
        ["using --id tags.host --time points.t --time-unit none --value points.y"]
    );
    let seen = read(&rows, ScanOptions::new());
    assert_eq!([&seen[0].values, &seen[1].values], [&some(&[7.0]), &some(&[5.0, 6.0])]);
}

#[test]
fn text_is_states_unless_it_is_measurements() {
    let modes = StringArray::from(vec![Some("on"), Some("none"), None, Some(" on"), Some("NA")]);
    let states =
        read(&table([("y", Arc::new(modes) as ArrayRef)]), ScanOptions::new()).remove(0).values;
    assert!(states[0] == states[3] && states[0] != states[1] && states[1].is_some());
    assert_eq!([states[2], states[4]], [None; 2]);

    let mut cells = vec!["1.5"; 20];
    cells[3] = "oops";
    let seen = read(&table([("y", texts(cells))]), ScanOptions::new()).remove(0);
    assert_eq!(seen.values[2..4], [Some(1.5), None]);
    assert_eq!(seen.notes, ["1 unreadable value"]);
}

#[test]
fn unreadable_times_are_counted_and_fail_only_a_series_that_has_many() {
    let day = |row: usize| match row {
        5 | 20..25 => "soon".to_owned(),
        6 => "NA".to_owned(),
        _ => format!("2024-03-{:02}", row % 20 + 1),
    };
    let ids = ints((0..60).map(|row| row / 20));
    let rows = table([("id", ids), ("ds", texts((0..60).map(day))), ("y", floats([0.0; 60]))]);
    let (source, options) = (Cut::whole(&rows), ScanOptions::new());
    let layout = Layout::infer(&source, &options).unwrap();
    let outcome = Engine::new(&source, &layout, &options).run(see).unwrap();
    assert_eq!(outcome.results[0].times[5..7], [None; 2]);
    assert_eq!(outcome.results[0].notes, ["1 unreadable time"]);
    assert!(outcome.results[1].notes[0].starts_with("5 of its 20 times cannot be read"));
    assert!(outcome.results[2].notes.is_empty());
    assert!(outcome.remarks[0].starts_with(r#"part 1, row 5: "soon" in column `ds`"#));
}
