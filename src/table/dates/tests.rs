use jiff::civil::{DateTime, date};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::table::ScanOptions;
use crate::table::testing::*;
use crate::{ErrorKind, Result};

fn seconds_with(cells: &[impl AsRef<str>], options: ScanOptions) -> Result<Vec<Option<f64>>> {
    let rows = table([("when", texts(cells)), ("y", floats(cells.iter().map(|_| 0.0)))]);
    Ok(series_of(&Cut::new(&rows, 40_000, 9000), &options.time("when"))?.remove(0).times)
}

fn seconds(cells: &[impl AsRef<str>]) -> Result<Vec<Option<f64>>> {
    seconds_with(cells, ScanOptions::new())
}

fn utc(time: DateTime) -> Option<f64> {
    Some(Offset::UTC.to_timestamp(time).unwrap().as_second() as f64)
}

fn iso(text: &str) -> Option<f64> {
    Some(text.parse::<Timestamp>().unwrap().as_millisecond() as f64 / 1e3)
}

#[test]
fn dates_written_in_any_usual_way_read_back_the_same() {
    let days = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%-m.%-d",
        "%d/%m/%Y",
        "%-m/%-d/%Y",
        "%-d.%-m.%Y",
        "%d-%m-%Y",
        "%m/%d/%y",
        "%d.%m.%y",
        "%b %-d %Y",
        "%B %-d, %Y",
        "%-d %B %Y",
        "%d-%b-%y",
        "%d%^b%Y",
        "%a, %d %b %Y",
        "%A, %B %d, %Y",
        "%Y-%b-%d",
        "%Y年%-m月%-d日",
        "%G-W%V-%u",
    ];
    let clocks = [
        ("", 86_400),
        (" %H:%M", 60),
        (" %-H:%M:%S", 1),
        ("T%H:%M:%S.000", 1),
        (" %-I:%M %p", 60),
        (", %I:%M:%S%P", 1),
        (" %H.%M.%S", 1),
        (" %H", 3600),
    ];
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for (day, (clock, step)) in days.iter().flat_map(|day| clocks.map(|clock| (day, clock))) {
        let start = date(rng.random_range(1970..2060), 1, 1).at(0, 0, 0, 0);
        let later = |_| SignedDuration::from_secs(rng.random_range(0..90_000_000) / step * step);
        let times: Vec<DateTime> = (0..80).map(later).map(|later| start + later).collect();
        let pattern = format!("{day}{clock}");
        let cells: Vec<_> = times.iter().map(|time| time.strftime(&pattern).to_string()).collect();
        let expected: Vec<_> = times.into_iter().map(utc).collect();
        assert_eq!(seconds(&cells).expect(&pattern), expected, "{pattern}: {}", cells[0]);
        let named = ScanOptions::new().date_format(pattern.replace("%^", "%"));
        assert_eq!(seconds_with(&cells, named).expect(&pattern), expected, "given {pattern}");
    }
}

#[test]
fn mixed_offsets_give_the_right_instants() {
    let patterns = [
        "%Y-%m-%dT%H:%M:%S%:z",
        "%Y-%m-%d %H:%M:%S %z",
        "%Y%m%dT%H%M%S%z",
        "%d/%b/%Y:%H:%M:%S %z",
        "%a, %d %b %Y %H:%M:%S %z",
        "%a %b %e %H:%M:%S %z %Y",
        "%F %T %z %Z",
        "%FT%T%:z[%Q]",
        "%a %b %d %Y %T GMT%z (%Z)",
    ];
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    for zone in ["Europe/London", "America/St_Johns", "Australia/Adelaide"] {
        let zone = TimeZone::get(zone).unwrap();
        for pattern in patterns {
            let instants: Vec<i64> = (0..50).map(|_| rng.random_range(0..2_000_000_000)).collect();
            let local = |&second: &i64| {
                Timestamp::from_second(second).unwrap().to_zoned_datetime(zone.clone())
            };
            let cells: Vec<_> =
                instants.iter().map(|s| local(s).strftime(pattern).to_string()).collect();
            let expected: Vec<_> = instants.iter().map(|&second| Some(second as f64)).collect();
            assert_eq!(seconds(&cells).unwrap(), expected, "{}", cells[0]);
        }
    }
}

#[test]
fn single_spellings() {
    for (text, meaning) in [
        ("2024-03", "2024-03-01T00:00Z"),
        ("03/2024", "2024-03-01T00:00Z"),
        ("Mar 2024", "2024-03-01T00:00Z"),
        ("Mar-24", "2024-03-01T00:00Z"),
        ("2024M03", "2024-03-01T00:00Z"),
        ("2024Q2", "2024-04-01T00:00Z"),
        ("2024-Q3", "2024-07-01T00:00Z"),
        ("Q4 1959", "1959-10-01T00:00Z"),
        ("2020-W01", "2019-12-30T00:00Z"),
        ("2024-061", "2024-03-01T00:00Z"),
        ("20240301", "2024-03-01T00:00Z"),
        ("202403011230", "2024-03-01T12:30Z"),
        ("Sept. 1st, 2024", "2024-09-01T00:00Z"),
        ("1.3.2024", "2024-03-01T00:00Z"),
        ("2024-02-29 24:00", "2024-03-01T00:00Z"),
        ("2024-03-01 12:00 a.m.", "2024-03-01T00:00Z"),
        ("2024-03-01_12-30-05", "2024-03-01T12:30:05Z"),
        ("2024-03-01 12:30:05,25", "2024-03-01T12:30:05.25Z"),
        ("2024-03-01 12:30:05.500000000 UTC", "2024-03-01T12:30:05.5Z"),
        ("2024-03-01 12:30:05-05", "2024-03-01T17:30:05Z"),
        ("2024-07-01 12:00 CEST", "2024-07-01T10:00Z"),
        ("9999-12-01", "9999-12-01T00:00Z"),
        ("1709251200", "2024-03-01T00:00Z"),
        ("07:30:00", "1970-01-01T07:30Z"),
    ] {
        assert_eq!(seconds(&[text]).expect(text), [iso(meaning)], "{text}");
    }
}

#[test]
fn other_text_is_no_date() {
    for text in [
        "",
        "12",
        "2024",
        "2024.10",
        "1,2024",
        "2024-13",
        "2023-02-29",
        "2024Q5",
        "Mar 1",
        "24-Mar",
        "May",
        "10.0.0.1",
        "2024-03-01 25:00",
        "2024-03-01 13:00 pm",
        "2024-03-01 12:00 CST",
        "Total",
        "M1",
        "T1",
        "web-01",
        "2024-03-01 to 2024-03-07",
        "1.2.3",
    ] {
        assert_eq!(super::read(text), None, "{text}");
    }
}

#[test]
fn no_text_causes_a_panic() {
    let pieces = [
        "2024",
        "03",
        "1",
        "31",
        "99",
        "0",
        "999999999999999999",
        "9999999999999999999999",
        "-",
        "/",
        ".",
        ":",
        " ",
        "T",
        "Z",
        "+",
        "Mar",
        "Q",
        "W",
        "pm",
        "a.m",
        "年",
        "é",
        "[",
        "\0",
        "20240301",
    ];
    let rng = &mut ChaCha8Rng::seed_from_u64(3);
    let mut dates = Vec::new();
    for _ in 0..100_000 {
        let count = rng.random_range(1..10);
        let text: String = (0..count).map(|_| *pieces.choose(rng).unwrap()).collect();
        if let Some(written) = super::read(&text) {
            assert!((0..=86_400 * super::NANOS).contains(&written.nanos), "{text}");
            dates.push(text);
        }
    }
    assert!(dates.len() > 100);
    for date in &dates {
        let read = seconds_with(&[date], ScanOptions::new().date_format("ymd"));
        assert!(read.is_ok_and(|times| times.len() <= 1), "{date}");
    }
}

#[test]
fn the_quick_reader_agrees_with_the_general_one() {
    let rng = &mut ChaCha8Rng::seed_from_u64(4);
    let mut quick = 0;
    for _ in 0..20_000 {
        let ending = ["", "Z", "-03:30", ".5", ".123456789+14:00"].choose(rng).unwrap();
        let mut text = format!("2024-02-19T23:40:50{ending}").into_bytes();
        for _ in 0..rng.random_range(0..3) {
            *text.choose_mut(rng).unwrap() = *b"0123456789 -:.+Z".choose(rng).unwrap();
        }
        text.truncate(rng.random_range(9..60));
        if let Some(written) = super::spelling::read_iso(&text) {
            let text = String::from_utf8(text).unwrap();
            assert_eq!(super::spelling::read_any(&text), Some(written), "{text}");
            quick += 1;
        }
    }
    assert!(quick > 5000);
}

#[test]
fn the_order_is_settled_by_one_date_anywhere_in_the_column() {
    for (decider, first) in
        [("13/02/2024", "2024-02-01T00:00Z"), ("02/13/2024", "2024-01-02T00:00Z")]
    {
        let mut cells = vec!["01/02/2024"; 80_000];
        cells[39_000] = decider;
        assert_eq!(seconds(&cells).unwrap()[0], iso(first));
    }
}

#[test]
fn an_order_that_cannot_be_settled_is_asked_for() {
    let cells = ["01/02/2024", "01/03/2024"];
    let error = seconds(&cells).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
    assert!(error.to_string().ends_with("--date-format dmy or mdy"), "{error}");
    let told = seconds_with(&cells, ScanOptions::new().date_format("mdy")).unwrap();
    assert_eq!(told, [iso("2024-01-02T00:00Z"), iso("2024-01-03T00:00Z")]);

    let year_first: Vec<_> = (1..=28).map(|day| format!("24-03-{day:02}")).collect();
    assert!(seconds(&year_first).unwrap_err().to_string().ends_with("dmy or ymd"));
}

#[test]
fn a_column_with_both_orders_is_refused() {
    let error = seconds(&["13/01/2024", "01/14/2024"]).unwrap_err().to_string();
    assert!(
        error.contains(r#""13/01/2024" has the day first and "01/14/2024" the month"#),
        "{error}"
    );
    let mut cells = vec!["13/01/2024"; 80_000];
    cells[39_000] = "01/14/2024";
    assert!(seconds(&cells).unwrap_err().to_string().contains("01/14/2024"));
}

#[test]
fn patterns_may_leave_fields_out() {
    for (pattern, text, meaning) in [
        ("%Y", "1984", "1984-01-01T00:00Z"),
        ("%m.%Y", "03.2024", "2024-03-01T00:00Z"),
        ("%b %e %H:%M:%S", "Feb 29 01:02:03", "2000-02-29T01:02:03Z"),
        ("%Y%j", "2024061", "2024-03-01T00:00Z"),
        ("%s", "86401", "1970-01-02T00:00:01Z"),
    ] {
        let read = seconds_with(&[text], ScanOptions::new().date_format(pattern));
        assert_eq!(read.unwrap(), [iso(meaning)], "{pattern}");
    }
}
