use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::Float64Type;
use rand::seq::SliceRandom;

use super::*;
use crate::ErrorKind;
use crate::series::testing::{noisy, rng, wave};
use crate::table::AlertOptions;
use crate::table::testing::{floats, ints, table, texts};

const SPIKES: [usize; 2] = [305, 700];

/// Two series in the order of time, the first with a cycle.
fn fleet() -> RecordBatch {
    let rows: Vec<usize> = (0..800).collect();
    let values = noisy(&rows, 1.0, |row| {
        4.0 * wave(row as f64, 24.0) * f64::from(row % 2 == 0)
            + 15.0 * f64::from(SPIKES.contains(&row))
    });
    table([
        ("unique_id", texts(rows.iter().map(|row| ["a", "b"][row % 2]))),
        ("ds", ints((0..800).map(|row| row / 2))),
        ("y", floats(values)),
    ])
}

fn whole(annotated: Result<Annotated>) -> RecordBatch {
    let Annotated { schema, batches, .. } = annotated.unwrap();
    concat_batches(&schema, &batches).unwrap()
}

fn annotated(batch: &RecordBatch, options: impl Into<AnnotateOptions>) -> Result<Annotated> {
    annotate(batch.schema(), std::slice::from_ref(batch), &options.into())
}

fn flagged(flags: &dyn Array) -> Vec<usize> {
    (0..flags.len()).filter(|&row| flags.is_valid(row) && flags.as_boolean().value(row)).collect()
}

fn model() -> Model {
    fit(fleet().schema(), &[fleet().slice(0, 600)], &ScanOptions::new()).unwrap().model
}

fn applied(model: &Model, batch: RecordBatch) -> Result<Annotated> {
    model.annotate(batch.schema(), &[batch], &AnnotateOptions::new())
}

#[test]
fn a_long_series_is_annotated_alike_backwards() {
    const ROWS: u32 = 70_000;
    let rows: Vec<u32> = (0..ROWS).collect();
    let values = noisy(&rows, 1.0, |row| 4.0 * wave(row.into(), 24.0));
    let batch = table([("ds", ints(0..ROWS.into())), ("y", floats(values))]);
    let order = UInt32Array::from_iter_values(rows.into_iter().rev());
    let turned = |batch: &RecordBatch| take_record_batch(batch, &order).unwrap();
    let parts = [batch.slice(0, 30_000), batch.slice(30_000, 40_000)];
    for (options, left_out) in [(ScanOptions::new(), 0), (ScanOptions::new().since("100"), 100)] {
        let forwards = whole(annotate(batch.schema(), &parts, &options.clone().into()));
        assert_eq!(forwards["score"].null_count(), left_out);
        assert_eq!(turned(&whole(annotated(&turned(&batch), options))), forwards);
    }
}

#[test]
fn rows_come_back_in_their_order_whatever_it_is() {
    let sorted = whole(annotated(&fleet(), ScanOptions::new()));
    assert_eq!(sorted.project(&[0, 1, 2]).unwrap(), fleet());
    assert_eq!(flagged(&sorted["anomaly"]), SPIKES);
    assert_eq!((sorted["phase"].null_count(), sorted["state"].null_count()), (400, 400));

    let mut order: Vec<u32> = (0..800).collect();
    order.shuffle(&mut rng(1));
    let shuffled =
        |batch: &RecordBatch| take_record_batch(batch, &UInt32Array::from(order.clone())).unwrap();
    let cramped = ScanOptions::new().memory(1 << 10).threads(3);
    assert_eq!(whole(annotated(&shuffled(&fleet()), cramped)), shuffled(&sorted));
}

#[test]
fn several_value_columns_name_their_own() {
    let y = fleet()["y"].clone();
    let wide = table([("cpu", y.clone()), ("disk", y)]);
    let options = AnnotateOptions::from(ScanOptions::new().value(["cpu", "disk"]).prefix("pk_"));
    let result = whole(annotated(&wide, options.clone()));
    assert_eq!(flagged(&result["pk_disk_anomaly"]), SPIKES);
    assert_eq!(result.schema(), annotate_schema(&wide.schema(), &options).unwrap());
}

#[test]
fn lists_get_lists() {
    let cycle = |spike: usize| {
        Some((0..60).map(move |i| Some(if i == spike { 30.0 } else { (i % 4) as f64 })))
    };
    let lists = ListArray::from_iter_primitive::<Float64Type, _, _>([cycle(7), None, cycle(41)]);
    let batch = table([("id", texts(["c", "b", "a"])), ("y", Arc::new(lists) as ArrayRef)]);
    let result = whole(annotated(&batch, ScanOptions::new().memory(64)));
    let flags: Vec<_> =
        result["anomaly"].as_list::<i32>().iter().map(|list| flagged(&list.unwrap())).collect();
    assert_eq!(flags, [vec![7], vec![], vec![41]]);
}

#[test]
fn what_cannot_be_annotated_is_refused() {
    let refusal = |batch: &RecordBatch, options: AnnotateOptions| {
        annotated(batch, options).unwrap_err().to_string()
    };
    let taken = table([("y", floats([1.0])), ("score", floats([2.0]))]);
    assert!(refusal(&taken, AnnotateOptions::new()).contains("--prefix"));
    let states = ScanOptions::new().value(["unique_id"]).no_id();
    assert!(refusal(&fleet(), states.into()).contains("`unique_id` holds text"));
    assert!(
        refusal(&fleet(), ScanOptions::new().events(true).into()).contains("events have no values")
    );
    assert!(refusal(&fleet(), AnnotateOptions::new().threshold(f64::NAN)).contains("threshold"));
}

#[test]
fn cutting_a_stream_changes_no_result() {
    // The last row of each cut is repeated as the first of the next.
    let cuts = [(600, 1), (600, 42), (641, 60), (700, 100)]
        .map(|(first, rows)| fleet().slice(first, rows));
    let (mut at_once, options) = (model(), AnnotateOptions::new());
    let expected = whole(at_once.update(fleet().schema(), &cuts, &options));
    assert_eq!(flagged(&expected["anomaly"]), [102, 103]);

    let mut saved = model().to_json();
    let pieces = cuts.map(|cut| {
        let mut model = Model::from_json(&saved).unwrap();
        let piece = whole(model.update(cut.schema(), &[cut], &options));
        saved = model.to_json();
        piece
    });
    assert_eq!(concat_batches(&expected.schema(), &pieces).unwrap(), expected);
    assert_eq!(saved, at_once.to_json());
}

#[test]
fn rows_with_no_times_carry_on_from_the_history() {
    let values =
        |rows: std::ops::Range<i32>| table([("y", floats(rows.map(|row| f64::from(row % 5))))]);
    let model = fit(values(0..0).schema(), &[values(0..103)], &ScanOptions::new()).unwrap().model;
    assert_eq!(flagged(&whole(applied(&model, values(103..110)))["anomaly"]), [0; 0]);
    assert_eq!(flagged(&whole(applied(&model, values(100..101)))["anomaly"]), [0]);
}

#[test]
fn an_unseen_series_keeps_its_rows() {
    let new = table([
        ("unique_id", texts(["c", "a"])),
        ("ds", ints([300, 300])),
        ("y", floats([0.0, 0.0])),
    ]);
    let result = applied(&model(), new).unwrap();
    assert_eq!(result.remarks, ["1 series not in the model, so left with nulls: \"c\""]);
    let anomaly = &result.batches[0]["anomaly"];
    assert!(anomaly.is_null(0) && anomaly.is_valid(1));
}

#[test]
fn a_table_of_another_kind_is_refused() {
    let error = applied(&model(), table([("y", floats([0.0]))])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Model);
    assert!(error.to_string().contains("unique_id"), "{error}");
}

#[test]
fn a_model_is_saved_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    model().save(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap(), model());
    assert_eq!(model().save(folder.path()).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_model_is_saved_behind_a_link_that_leads_to_no_file_yet() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("model.json"), folder.path().join("latest"));
    std::os::unix::fs::symlink("model.json", &link).unwrap();
    model().save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(Model::load(&file).unwrap(), model());
}

#[test]
fn a_newer_or_damaged_model_is_refused() {
    let saved = model().to_json();
    let refusal = |text: &str| Model::from_json(text).unwrap_err().to_string();
    assert!(
        refusal(&saved.replace("\"version\":2", "\"version\":3")).contains("use a newer periodik")
    );
    let edits =
        [("\"step\":1.0", "\"step\":0.0"), ("\"patience\"", "\"other\""), ("[\"b\"]", "[\"a\"]")];
    for text in edits.map(|(from, to)| saved.replace(from, to)).iter().map(String::as_str).chain([
        &saved[..saved.len() / 2],
        "",
        "{}",
    ]) {
        assert!(refusal(text).contains("damaged"));
    }
}

#[test]
fn no_number_in_a_model_can_cause_a_bug() {
    let sample: serde_json::Value = serde_json::from_str(&model().to_json()).unwrap();
    let mut places = vec![String::from("/series/0")];
    while let Some(place) = places.pop() {
        match sample.pointer(&place).unwrap() {
            serde_json::Value::Object(fields) => {
                places.extend(fields.keys().map(|key| format!("{place}/{key}")))
            }
            serde_json::Value::Array(items) if !items.is_empty() => {
                places.push(format!("{place}/0"))
            }
            serde_json::Value::Number(_) => {
                for number in ["0", "-1", "1e308", "-1e308", "9223372036854775807"] {
                    let mut edited = sample.clone();
                    *edited.pointer_mut(&place).unwrap() = number.parse().unwrap();
                    if let Ok(model) = Model::from_json(&edited.to_string()) {
                        let remarks = applied(&model, fleet().slice(590, 60)).unwrap().remarks;
                        let rows = [fleet().slice(590, 160)];
                        let found =
                            model.alerts(fleet().schema(), &rows, &AlertOptions::new()).unwrap();
                        assert!(
                            ![remarks, found.remarks].concat().concat().contains("a bug"),
                            "{place} = {number}"
                        );
                    }
                }
            }
            _ => {}
        }
    }
}

#[test]
fn a_model_with_absurd_numbers_is_refused() {
    let sample: serde_json::Value = serde_json::from_str(&model().to_json()).unwrap();
    for place in
        ["state/trend/level", "state/trend/slope", "noise/scale", "cycles/0/shape/0", "drift/level"]
    {
        let mut edited = sample.clone();
        *edited.pointer_mut(&format!("/series/0/fit/{place}")).unwrap() = 1e200.into();
        let error = Model::from_json(&edited.to_string()).unwrap_err().to_string();
        assert!(error.contains("series 1 has numbers that make no sense"), "{place}: {error}");
    }
}

#[test]
fn a_new_series_is_learnt_from_batches_that_are_each_too_short() {
    let new = |rows: std::ops::Range<usize>| {
        let values = noisy(&(0..200).collect::<Vec<_>>(), 0.1, |row| {
            f64::from(row % 6 + 20 * i32::from(row == 190))
        });
        let ids = texts(rows.clone().map(|_| "c"));
        table([
            ("unique_id", ids),
            ("ds", ints(rows.clone().map(|row| row as i64))),
            ("y", floats(values[rows].to_vec())),
        ])
    };
    let (mut saved, mut flags) = (model().to_json(), Vec::new());
    for first in (0..200).step_by(5) {
        let (mut model, rows) = (Model::from_json(&saved).unwrap(), new(first..first + 5));
        let result = whole(model.update(rows.schema(), &[rows], &AnnotateOptions::new()));
        assert!(first < 20 || result["score"].null_count() == 0);
        flags.extend(flagged(&result["anomaly"]).iter().map(|row| first + row));
        saved = model.to_json();
    }
    assert_eq!(flags, [190]);
}

#[test]
fn components_add_up_and_the_band_bounds_the_anomalies() {
    let rows: Vec<usize> = (0..1000).collect();
    let sum = |row: usize| {
        3.0 * wave(row as f64, 12.0) + 2.0 * wave(row as f64, 31.0) + 9.0 * f64::from(row == 500)
    };
    let sums = noisy(&rows, 0.5, sum);
    let products = sums.iter().map(|sum| (sum / 4.0).exp()).collect();
    let counts = noisy(&rows, 1.0, |row| 2.0 + sum(row) / 4.0 + 20.0 * f64::from(row == 500));
    for values in
        [sums.clone(), products, counts.into_iter().map(|count| count.round().max(0.0)).collect()]
    {
        let options = AnnotateOptions::new().threshold(2.5).band(true).ranked_components(2);
        let result = whole(annotated(&table([("y", floats(values.clone()))]), options));
        let cell = |name: &str, row: usize| result[name].as_primitive::<Float64Type>().value(row);
        let outside = rows
            .iter()
            .filter(|&&row| !(cell("lower", row)..=cell("upper", row)).contains(&values[row]));
        assert_eq!(outside.copied().collect::<Vec<_>>(), flagged(&result["anomaly"]));
        let adds_up = |&row: &usize| {
            (cell("seasonal_1", row) + cell("seasonal_2", row) - cell("seasonal", row)).abs() < 1e-9
        };
        assert!(flagged(&result["anomaly"]).contains(&500) && rows.iter().all(adds_up));
    }
    let named =
        whole(annotated(&table([("y", floats(sums))]), AnnotateOptions::new().components(true)));
    assert!((named["seasonal_31"].as_primitive::<Float64Type>().value(8) - 2.0).abs() < 0.3);
    assert!(
        whole(annotated(&fleet(), AnnotateOptions::new().components(true)))
            .column_by_name("seasonal_1")
            .is_some()
    );
}

#[test]
fn a_weekly_model_at_one_minute_steps_stays_under_20_kilobytes() {
    let minutes: Vec<i64> = (0..6 * 10_080).collect();
    let office =
        |minute: i64| f64::from(minute / 1440 % 7 < 5 && (540..1080).contains(&(minute % 1440)));
    let values =
        noisy(&minutes, 1.0, |minute| 20.0 * wave(minute as f64, 1440.0) + 50.0 * office(minute));
    let times = arrow::array::TimestampSecondArray::from_iter_values(
        minutes.iter().map(|minute| 60 * minute),
    );
    let rows = table([("ds", Arc::new(times) as ArrayRef), ("y", floats(values))]);
    let mut model =
        fit(rows.schema(), &[rows.slice(0, 30_240)], &ScanOptions::new()).unwrap().model;
    assert!(model.to_json().contains("604800"));
    let later =
        whole(model.update(rows.schema(), &[rows.slice(30_240, 30_240)], &AnnotateOptions::new()));
    assert!(model.to_json().len() < 20_000, "{}", model.to_json().len());
    assert_eq!(
        (flagged(&later["anomaly"]), Model::from_json(&model.to_json()).unwrap()),
        (vec![], model)
    );
}
