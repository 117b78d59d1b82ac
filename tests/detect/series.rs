//! Matrices, timestamps, and the results as JSON.

use periodik::ndarray::Array2;
use periodik::table::ScanOptions;
use periodik::{Detector, ErrorKind, Times, Verdict, detect, detect_series};
use serde_json::json;

use super::{series, wave};

const HOUR: i64 = 3600;
const DAY: f64 = 86_400.0;
/// Monday 4 March 2024. Berlin's clocks change on the 31st.
const START: i64 = 1_709_510_400;

#[test]
fn each_row_of_a_matrix_is_judged_as_on_its_own_in_any_layout() {
    let rows: Vec<_> = (0..5).map(|k| series(k, 300, 1.0, |t| k as f64 * wave(t, 17.0))).collect();
    let expected: Vec<_> = rows.iter().map(|row| detect(row)).collect();
    let by_rows = Array2::from_shape_fn((5, 300), |(row, step)| rows[row][step]);
    let by_columns = Array2::from_shape_fn((300, 5), |(step, row)| rows[row][step]);
    for matrix in [by_rows.view(), by_columns.t()] {
        assert_eq!(Detector::new().detect_rows(matrix).unwrap(), expected);
    }
    let none = Array2::zeros((0, 300));
    assert_eq!(Detector::new().detect_rows(none.view()).unwrap(), []);
    assert!(Detector::new().alpha(7.0).detect_rows(none.view()).is_err());
}

#[test]
fn timestamps_of_any_unit_follow_the_wall_clock() {
    let seconds: Vec<i64> = (0..1200).map(|hour| START + HOUR * hour).collect();
    let local_hour = |t: f64| (t + if t < 649.0 { 1.0 } else { 2.0 }) % 24.0;
    let load = series(1, 1200, 0.5, |t| if local_hour(t) == 9.0 { 20.0 } else { 0.0 });
    let options = ScanOptions::new().tz("Europe/Berlin");
    let found = detect_series(&load, Times::Seconds(&seconds), &options).unwrap();
    assert_eq!((found.detection.period(), found.period_unit), (Some(DAY), "s"));
    assert_eq!(
        (found.peak.as_deref(), found.season_lengths.as_deref()),
        (Some("09:00"), Some(&[24][..]))
    );
    assert!((found.shapes[0].heights[9] - 20.0 * 23.0 / 24.0).abs() < 0.3);

    let nanos: Vec<i64> = seconds.iter().map(|second| second * 1_000_000_000).collect();
    assert_eq!(detect_series(&load, Times::Nanoseconds(&nanos), &options).unwrap(), found);
}

#[test]
fn a_counter_is_judged_by_its_increments_with_no_times_too() {
    let rises = series(2, 400, 0.3, |t| 5.0 + wave(t, 25.0));
    let total: Vec<f64> = (0..400).map(|step| rises[..step].iter().sum()).collect();
    let found = detect_series(&total, Times::Rows, &ScanOptions::new()).unwrap();
    assert_eq!((found.is_counter, found.season_length), (true, Some(25)));
    assert!(!detect_series(&total, Times::Rows, &ScanOptions::new().gauge()).unwrap().is_counter);
}

#[test]
fn under_eight_values_are_too_short_whatever_their_shape() {
    let rising = [0.0, 2.0, 5.0, 7.0, 10.0, 12.0, 15.0];
    let seconds: Vec<i64> = (0..7).map(|hour| START + HOUR * hour).collect();
    for count in 0..=7 {
        for times in [Times::Rows, Times::Seconds(&seconds[..count])] {
            let found = detect_series(&rising[..count], times, &ScanOptions::new()).unwrap();
            assert_eq!(found.detection.verdict, Verdict::TooShort, "{count} values");
        }
    }
}

#[test]
fn times_and_options_that_do_not_fit_are_refused() {
    let refusal = |times, options| detect_series(&[1.0; 9], times, &options).unwrap_err();
    let short = refusal(Times::Numbers(&[0.0; 8]), ScanOptions::new());
    assert_eq!(short.to_string(), "there are 8 times but 9 values; each value needs one time");
    assert_eq!(refusal(Times::Rows, ScanOptions::new().tz("UTC")).kind(), ErrorKind::Usage);
    assert_eq!(refusal(Times::Rows, ScanOptions::new().events(true)).kind(), ErrorKind::Usage);
}

#[test]
fn results_serialize_with_the_names_of_the_columns() {
    let saw: Vec<f64> = (0..60).map(|step| f64::from(step % 3)).collect();
    let found = detect_series(&saw, Times::Rows, &ScanOptions::new()).unwrap();
    let found = serde_json::to_value(found).unwrap();
    let detection = &found["detection"];
    assert_eq!([&detection["verdict"], &found["period_unit"]], ["periodic", "rows"]);
    assert_eq!(detection["periods"][0]["length"], 3.0);
    assert_eq!(detection["evidence"]["kind"], "value");
    assert_eq!(detection["evidence"]["map"], json!([1, 2, 0]));
    assert_eq!(serde_json::to_value(detect(&[1.0])).unwrap()["verdict"], "too_short");
}
