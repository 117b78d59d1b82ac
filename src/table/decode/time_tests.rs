//! Times as other programs write them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema};

use crate::table::ScanOptions;
use crate::table::testing::*;

fn times_in(rows: &RecordBatch, options: ScanOptions) -> Vec<f64> {
    let series = series_of(&Cut::whole(rows), &options).unwrap();
    series[0].times.iter().map(|time| time.unwrap()).collect()
}

fn with_values<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    let mut columns: Vec<_> = columns.into_iter().collect();
    columns.push(("y", floats(vec![0.5; columns[0].1.len()])));
    table(columns)
}

fn times(name: &str, cells: ArrayRef, options: ScanOptions) -> Vec<f64> {
    times_in(&with_values([(name, cells)]), options)
}

fn seconds<const N: usize>(instants: [&str; N]) -> [f64; N] {
    let utc = |text: &str| text.parse::<jiff::civil::DateTime>().unwrap().in_tz("UTC").unwrap();
    instants.map(|text| utc(text).timestamp().as_second() as f64)
}

#[test]
fn weeks_are_a_week_apart_across_a_53rd_in_any_numbering() {
    let any = ScanOptions::new;
    // 2020 has a week 53 in ISO 8601, and 2014 in American health statistics.
    for (year, expected) in [
        (2020, ["2020-12-21", "2020-12-28", "2021-01-04"]),
        (2014, ["2014-12-22", "2014-12-29", "2015-01-05"]),
    ] {
        let (years, weeks, expected) = ([year, year, year + 1], [52, 53, 1], seconds(expected));
        let codes = [0, 1, 2].map(|at| years[at] * 100 + weeks[at]);
        assert_eq!(
            times_in(&with_values([("YEAR", ints(years)), ("WEEK", ints(weeks))]), any()),
            expected
        );
        assert_eq!(times("yw", ints(codes), any()), expected);
        assert_eq!(
            times(
                "week",
                texts(codes.map(|code| format!("{}-{:02}", code / 100, code % 100))),
                any()
            ),
            expected
        );
    }
    assert_eq!(times("week", ints([202401, 202402]), any()), seconds(["2024-01-01", "2024-01-08"]));
}

#[test]
fn a_buoys_five_columns_are_one_time() {
    let parts = [("#YY", 2024), ("MM", 3), ("DD", 2), ("hh", 14), ("mm", 30)];
    let rows = with_values(parts.map(|(name, part)| (name, ints([part, part + 1]))));
    assert_eq!(
        times_in(&rows, ScanOptions::new()),
        seconds(["2024-03-02T14:30", "2025-04-03T15:31"])
    );
}

#[test]
fn serial_dates_need_the_name_of_a_date_or_the_flag() {
    let serials = || floats([45292.0, 45_292.041_666_666_7, 45293.5]);
    let expected = seconds(["2024-01-01", "2024-01-01T01:00", "2024-01-02T12:00"]);
    assert_eq!(times("Order Date", serials(), ScanOptions::new()), expected);
    assert_eq!(
        times("t", serials(), ScanOptions::new().time_unit("excel".parse().unwrap())),
        expected
    );
    let hours = floats((1..3).map(|hour| 45292.0 + f64::from(hour) / 24.0));
    assert_eq!(times("time", hours, ScanOptions::new())[0], expected[1]);
    assert_eq!(times("time", floats([45292.1, 45292.2]), ScanOptions::new())[0], 45292.1);
    assert_eq!(times("mjd", serials(), ScanOptions::new())[0], 45292.0);
    assert_eq!(
        times("date", serials(), ScanOptions::new().time_unit("none".parse().unwrap()))[0],
        45292.0
    );
}

#[test]
fn abbreviations_mean_what_they_do_in_the_given_zone() {
    let zone = |name| ScanOptions::new().tz(name);
    let chicago = || texts(["2024-11-03 01:30:00 CDT", "2024-11-03 01:30:00 CST"]);
    let expected = seconds(["2024-11-03T06:30", "2024-11-03T07:30"]);
    assert_eq!(times("when", chicago(), zone("America/Chicago")), expected);
    assert_eq!(times("when", chicago(), zone("America/Chicago").date_format("%F %T %Z")), expected);
    let noon = |name| texts([format!("Mon Jul 15 12:00:00 {name} 2024")]);
    for (name, place, utc) in [
        ("IST", "Asia/Kolkata", "2024-07-15T06:30"),
        ("IST", "Europe/Dublin", "2024-07-15T11:00"),
        ("PST", "Asia/Manila", "2024-07-15T04:00"),
    ] {
        assert_eq!(times("when", noon(name), zone(place)), seconds([utc]));
    }
    let unsaid = series_of(&Cut::whole(&with_values([("when", chicago())])), &ScanOptions::new());
    assert!(unsaid.unwrap_err().to_string().contains("name one that uses it with --tz"));
}

#[test]
fn a_pattern_takes_an_offset_in_any_spelling() {
    let cells = texts([
        "2024-01-01 01:00+01:00",
        "2024-01-01 01:00+0100",
        "2024-01-01 01:00+01",
        "2024-01-01 00:00Z",
    ]);
    let options = ScanOptions::new().date_format("%Y-%m-%d %H:%M%z");
    assert_eq!(times("ds", cells, options), seconds(["2024-01-01"; 4]));
}

#[test]
fn durations_as_text_are_times_or_values() {
    let cells =
        || texts(["-1 days +23:00:00", "0 days 00:00:01.500000", "1 day, 2:00:00", "2 days"]);
    let expected = [-3600.0, 1.5, 93_600.0, 172_800.0];
    assert_eq!(times("elapsed", cells(), ScanOptions::new()), expected);
    let rows = table([("t", ints(0..4)), ("took", cells())]);
    assert_eq!(
        series_of(&Cut::whole(&rows), &ScanOptions::new()).unwrap()[0].values,
        expected.map(Some)
    );
    assert_eq!(
        times("time", texts(["23:00:00", "49:30:00"]), ScanOptions::new()),
        [82_800.0, 178_200.0]
    );
}

#[test]
fn pandas_periods_are_dated_by_their_starts() {
    // Each ordinal and start is pandas' own.
    for (frequency, ordinal, start) in [
        ("Y-DEC", 54, "2024-01-01"),
        ("Y-JUN", 54, "2023-07-01"),
        ("Q-MAR", 219, "2024-01-01"),
        ("M", 649, "2024-02-01"),
        ("W-SUN", 2819, "2024-01-01"),
        ("W-WED", 2818, "2023-12-28"),
        ("B", 14087, "2024-01-01"),
        ("15min", 28_401_120, "2024-01-01"),
    ] {
        let extension = [
            ("name", "pandas.period".to_owned()),
            ("metadata", format!(r#"{{"freq": "{frequency}"}}"#)),
        ];
        let metadata =
            HashMap::from(extension.map(|(key, value)| (format!("ARROW:extension:{key}"), value)));
        let rows = with_values([("p", ints([ordinal]))]);
        let mut fields: Vec<Field> =
            rows.schema().fields().iter().map(|f| Field::clone(f)).collect();
        fields[0].set_metadata(metadata);
        let rows =
            RecordBatch::try_new(Arc::new(Schema::new(fields)), rows.columns().to_vec()).unwrap();
        assert_eq!(times_in(&rows, ScanOptions::new()), seconds([start]), "{frequency}");
    }
}

#[test]
fn large_integers_keep_their_steps() {
    let steps = |cells| {
        let times = times("t", cells, ScanOptions::new());
        [times[1] - times[0], times[2] - times[1]]
    };
    assert_eq!(steps(ints([1, 11, 12].map(|t| 638_400_000_000_000_000 + t))), [10.0, 1.0]);
    assert_eq!(steps(texts([1, 11, 12].map(|t| (10_i128.pow(25) + t).to_string()))), [10.0, 1.0]);
}

#[test]
fn long_text_is_no_id_unless_it_is_named_as_one() {
    let long = || texts((0..40).map(|row| format!("{}{}", "x".repeat(2000), row / 20)));
    let count = |name| {
        let rows = with_values([("t", ints((0..40).map(|row| row % 20))), (name, long())]);
        series_of(&Cut::whole(&rows), &ScanOptions::new()).unwrap().len()
    };
    assert_eq!([count("body"), count("key")], [1, 2]);
}
