//! `periodik annotate`.

use crate::run::Sandbox;

const CO2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/co2.csv");
const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models");

/// Days of January 2024 by the hour, with a job at 04:00 that fails on the 9th and the 25th.
fn cron(days: std::ops::Range<u32>) -> String {
    let line = |(day, hour): (u32, u32)| {
        let load = if hour == 4 && day != 9 && day != 25 { "9.50" } else { "1.00" };
        format!("007,{day:02}/01/2024 {hour:02}:00,{load}\n")
    };
    let lines = days.flat_map(|day| (0..24).map(move |hour| (day, hour))).map(line);
    format!("host,time,load\n{}", lines.collect::<String>())
}

fn flagged(csv: &str) -> Vec<&str> {
    csv.lines().filter(|line| line.ends_with(",true")).map(|line| &line[..25]).collect()
}

#[test]
fn rows_come_back_as_they_were_written() {
    let dir = Sandbox::new();
    dir.write("load.csv", cron(1..21));
    let out = dir.run(&["annotate", "load.csv"]).ok();
    let header = "host,time,load,trend,seasonal,expected,residual,score,phase,state,anomaly\n";
    assert!(out.stdout.starts_with(header));
    assert_eq!(out.stdout.lines().count(), 481);
    assert!(out.stdout.lines().zip(cron(1..21).lines()).all(|(new, old)| new.starts_with(old)));
    assert_eq!(flagged(&out.stdout), ["007,09/01/2024 04:00,1.00"]);
    assert!(out.stderr.contains("1 anomaly in 1 series"), "{}", out.stderr);

    let typed = dir.run(&["annotate", "load.csv", "--format", "jsonl"]).ok().json_lines();
    assert_eq!((&typed[4]["host"], &typed[4]["load"]), (&"007".into(), &9.5.into()));
}

#[test]
fn a_model_is_carried_from_run_to_run() {
    let dir = Sandbox::new();
    dir.write("history.csv", cron(1..21));
    dir.run(&["annotate", "history.csv", "--save-model", "first.json", "-o", "history.parquet"])
        .ok();
    let at_once =
        dir.run_with_stdin(&["annotate", "-", "--model", "first.json"], cron(21..29)).ok();
    assert_eq!(flagged(&at_once.stdout), ["007,25/01/2024 04:00,1.00"]);

    let carry = |model: &str, days| {
        let args = ["annotate", "-", "--model", model, "--save-model", "next.json"];
        dir.run_with_stdin(&args, cron(days)).ok().stdout
    };
    let (first, second) = (carry("first.json", 21..24), carry("next.json", 24..29));
    assert_eq!(first + second.split_once('\n').unwrap().1, at_once.stdout);
}

#[test]
fn wrong_usage_and_bad_models_are_explained() {
    let dir = Sandbox::new();
    dir.write("load.csv", cron(1..21));
    dir.write("cut.json", r#"{"format":"periodik-model","version":1,"tab"#);
    dir.write("next.json", r#"{"format":"periodik-model","version":99}"#);
    let run = |args: &[&str]| dir.run(&[&["annotate", "load.csv"], args].concat());
    run(&["--model", "none.json"]).fails(1, "cannot read the model none.json");
    run(&["--model", "cut.json"]).fails(1, "damaged");
    run(&["--model", "next.json"]).fails(1, "it has version 99");
    run(&["--threshold", "-1"]).fails(2, "threshold must be a number above 0");
    run(&["--save-model", "out.json", "-o", "out.json"]).fails(2, "both the model and the output");
    run(&["--save-model", "load.csv"]).fails(2, "would replace the input");
    run(&["--save-model", "nowhere/model.json"]).fails(1, "its folder does not exist");
}

#[test]
fn a_real_series_keeps_its_gaps_and_loses_its_seasons() {
    let rows = Sandbox::new().run(&["annotate", CO2, "--format", "jsonl"]).ok().json_lines();
    assert!(rows.iter().all(|row| row["co2"].is_null() == row["anomaly"].is_null()));
    assert!(rows.iter().all(|row| row["expected"].is_f64()));
    let largest = |name: &str| rows.iter().filter_map(|row| row[name].as_f64()).fold(0.0, f64::max);
    assert!((2.5..4.0).contains(&largest("seasonal")));
    assert!(largest("residual") < 2.0);
}

/// Each sample holds a model as a release saved it, new rows, and what that release made of them.
/// No sample may ever be changed or removed.
#[test]
fn every_saved_version_still_gives_its_results() {
    let samples: Vec<_> =
        std::fs::read_dir(MODELS).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!samples.is_empty());
    for sample in samples {
        let [rows, model] =
            ["rows.csv", "model.json"].map(|name| sample.join(name).display().to_string());
        if let Ok(saved) = std::fs::read_to_string(sample.join("incidents.csv")) {
            let found = Sandbox::new().run(&["alerts", &rows, "--model", &model]).ok().stdout;
            let without_figures = found.lines().map(|line| line.rsplitn(4, ',').last().unwrap());
            assert_eq!(without_figures.collect::<Vec<_>>(), saved.lines().collect::<Vec<_>>());
        }
        if sample.ends_with("v2-events") {
            continue;
        }
        let args = ["annotate", &rows, "--model", &model, "--format", "jsonl"];
        for row in Sandbox::new().run(&args).ok().json_lines() {
            for name in ["expected", "score"] {
                let [now, then] =
                    [name, &format!("saved_{name}")].map(|key| row[key].as_f64().unwrap());
                assert!((now - then).abs() < 1e-3, "{}: {row}", sample.display());
            }
        }
    }
}

#[test]
fn a_counter_with_empty_rows_between_its_values_is_annotated() {
    let total = |hour: u32| 10.0 * f64::from(hour) + 20.0 * (f64::from(hour % 24) / 3.82).sin();
    let line = |hour: u32| match hour.is_multiple_of(2) || hour == 101 {
        true => format!("{hour},{:.1}\n", total(hour) + f64::from(hour * hour % 7) / 4.0),
        false => format!("{hour},\n"),
    };
    let csv = format!("time,y\n{}", (0..600).map(line).collect::<String>());
    let out = Sandbox::new().run_with_stdin(&["annotate", "-", "--counter"], csv).ok().stdout;
    assert!(out.matches(",false").count() >= 300, "{out}");
}
