//! `periodik scan`, end to end.

use std::f64::consts::TAU;

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::run::Sandbox;

const HEADER: &str = "host,when,load\n";

/// Twenty days of hourly rows for each host: `daily` has a cycle, `flat` and `noisy` have none.
fn rows() -> Vec<String> {
    let rng = &mut ChaCha8Rng::seed_from_u64(5);
    let mut rows = Vec::new();
    for (host, cycle, noise) in [("noisy", 0.0, 1.0), ("daily", 2.0, 1.0), ("flat", 0.0, 0.0)] {
        for hour in 0..480 {
            let load =
                9.0 + cycle * (TAU * f64::from(hour) / 24.0).sin() + noise * rng.random::<f64>();
            rows.push(format!(
                "{host},{:02}/05/2024 {:02}:00,{load:.3}\n",
                1 + hour / 24,
                hour % 24
            ));
        }
    }
    rows
}

fn sandbox(rows: &[String]) -> Sandbox {
    let dir = Sandbox::new();
    dir.write("in.csv", HEADER.to_owned() + &rows.concat());
    dir
}

fn scan(dir: &Sandbox, flags: &[&str]) -> Vec<Value> {
    dir.run(&[&["scan", "in.csv", "--format", "jsonl"], flags].concat()).ok().json_lines()
}

fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_table_needs_no_flags_and_the_inferred_ones_repeat_the_scan() {
    let dir = sandbox(&rows());
    let first = dir.run(&["scan", "in.csv"]).ok();
    assert_eq!(first.stderr, "using --id host --time when --date-format dmy --value load\n");
    assert_eq!(
        first.stdout.lines().next().unwrap(),
        "host,column,verdict,kappa,period,period_unit,period_label,period_samples,season_length,\
         periods,period_low,period_high,strength,regularity,p_value,q_value,cycles,points,missing,note,\
         season_lengths,amplitude,peak,jitter"
    );
    let flags = first.stderr.split_whitespace().skip(1);
    let again = dir.run(&["scan", "in.csv"].into_iter().chain(flags).collect::<Vec<_>>()).ok();
    assert_eq!((again.stdout, again.stderr), (first.stdout, String::new()));
}

#[test]
fn each_series_gets_its_row_in_the_order_of_the_ids() {
    let found = scan(&sandbox(&rows()), &[]);
    assert_eq!(column(&found, "host"), json!(["daily", "flat", "noisy"]));
    assert_eq!(column(&found, "verdict"), json!(["periodic", "constant", "noise"]));
    assert_eq!(column(&found, "kappa"), json!([1, 0, 0]));
    assert_eq!(column(&found, "period_label"), json!(["1d", null, null]));
    assert_eq!(column(&found, "season_length"), json!([24, 1, 1]));
    assert_eq!(column(&found, "period_unit"), json!(["s", "s", "s"]));
    assert_eq!(found[2]["periods"], json!([]));
    let daily = |name: &str| found[0][name].as_f64().unwrap();
    assert!(daily("period_low") <= 86_400.0 && 86_400.0 <= daily("period_high"));
    assert!(daily("p_value") <= daily("q_value") && daily("q_value") < 1e-6);
}

#[test]
fn row_order_and_threads_change_nothing() {
    let mut rows = rows();
    rows.push("daily,03/05/2024 07:00,11.5\n".to_owned());
    let expected = scan(&sandbox(&rows), &["--threads", "1"]);
    rows.shuffle(&mut ChaCha8Rng::seed_from_u64(6));
    assert_eq!(scan(&sandbox(&rows), &["--threads", "3"]), expected);
}

#[test]
fn a_bad_series_gets_a_row_and_the_batch_goes_on() {
    let mut rows = rows();
    rows.extend((0..20).map(|_| "lost,some day,1.5\n".to_owned()));
    rows.push("new,01/05/2024 00:00,1.5\n".to_owned());
    let out = sandbox(&rows).run(&["scan", "in.csv", "--format", "jsonl"]).ok();
    assert!(out.stderr.contains(r#"line 1442: "some day" in column `when`"#), "{}", out.stderr);
    let found = out.json_lines();
    assert_eq!(
        column(&found, "verdict"),
        json!(["periodic", "constant", "error", "too_short", "noise"])
    );
    assert_eq!(column(&found, "kappa"), json!([1, 0, null, null, 0]));
    assert!(found[2]["note"].as_str().unwrap().starts_with("20 of its 20 times cannot be read"));
}

#[test]
fn the_search_obeys_its_flags() {
    let dir = sandbox(&rows());
    let verdict = |flags: &[&str]| scan(&dir, flags)[0]["verdict"].clone();
    assert_eq!(verdict(&["--period", "7h,1d"]), "periodic");
    assert_ne!(verdict(&["--period", "7h"]), "periodic");
    assert_ne!(verdict(&["--max-period", "5h"]), "periodic");
    assert_eq!(scan(&dir, &["--no-time", "--id", "host"])[0]["period_unit"], "rows");
}

#[test]
fn the_view_for_people_has_a_sparkline_and_a_count() {
    let view = sandbox(&rows()).run(&["scan", "in.csv", "--format", "table"]).ok().stdout;
    let daily = view.lines().find(|line| line.contains("daily")).unwrap();
    assert!(daily.contains("1d") && daily.contains('█') && daily.contains('▁'), "{view}");
    assert!(view.trim_end().ends_with("3 series: 1 periodic, 1 noise, 1 constant"), "{view}");
}

#[test]
fn an_id_with_the_name_of_a_result_needs_a_prefix() {
    let dir = Sandbox::new();
    dir.write("in.csv", "note,when,load\n".to_owned() + &rows().concat());
    dir.run(&["scan", "in.csv"]).fails(2, "--prefix");
    let found = scan(&dir, &["--prefix", "pk_"]);
    assert_eq!((&found[0]["note"], &found[0]["pk_verdict"]), (&json!("daily"), &json!("periodic")));
}

#[test]
fn wrong_usage_is_one_sentence() {
    let dir = sandbox(&rows());
    for (flags, message) in [
        (["--value", "cpu"], "the columns are `host`, `when`, `load`"),
        (["--alpha", "1.5"], "alpha must be"),
        (["--min-period", "-3"], "--min-period"),
        (["--time-unit", "days"], "s, ms, us, ns, excel or none"),
        (["--tz", "Nowhere"], "is not a time zone"),
        (["--memory", "512"], "1MiB or more"),
    ] {
        dir.run(&["scan", "in.csv", flags[0], flags[1]]).fails(2, message);
    }
}

#[cfg(unix)]
#[test]
fn rows_beyond_the_budget_use_a_temporary_file_and_leave_none() {
    let dir = Sandbox::new();
    let rows = (0..40_000).map(|row| format!("{},{},{}\n", row % 100, row / 100, row % 100));
    dir.write("in.csv", "unique_id,t,y\n".to_owned() + &rows.collect::<String>());
    let run = |memory: &str| {
        let mut command = dir.command(&["scan", "in.csv", "--memory", memory]);
        command.env("TMPDIR", dir.path("spill")).output().unwrap()
    };
    let (held, refused) = (run("1GiB"), run("1MiB"));
    assert!(held.status.success());
    assert!(String::from_utf8_lossy(&refused.stderr).contains("cannot write a temporary file in"));

    std::fs::create_dir(dir.path("spill")).unwrap();
    assert_eq!(run("1MiB").stdout, held.stdout);
    assert_eq!(std::fs::read_dir(dir.path("spill")).unwrap().count(), 0);
}

#[test]
fn rows_of_the_results_are_chosen_and_sorted() {
    let dir = sandbox(&rows());
    let hosts = |flags: &[&str]| column(&scan(&dir, flags), "host");
    assert_eq!(hosts(&["--only", "noise,periodic"]), json!(["daily", "noisy"]));
    assert_eq!(hosts(&["--only", "error"]), json!([]));
    assert_eq!(hosts(&["--sort", "p_value:desc"]), json!(["noisy", "daily", "flat"]));
    assert_eq!(hosts(&["--sort", "host:DESC"])[0], "noisy");
    assert_eq!(hosts(&["--sort", "strength", "--prefix", "pk_"])[0], "daily");
    assert_eq!(scan(&dir, &["--only", "periodic"])[0], scan(&dir, &[])[0]);
    dir.run(&["scan", "in.csv", "--only", "cyclic"])
        .fails(2, "\"cyclic\" is none: periodic, drift");
    dir.run(&["scan", "in.csv", "--sort", "size"]).fails(2, "--sort names `size`");
}

#[test]
fn since_and_until_take_times_and_durations_in_every_command() {
    let dir = sandbox(&rows());
    for (flags, points) in [
        (&["--since", "2024-05-11"][..], 240),
        (&["--since", "11/05/2024", "--until", "20240512"], 48),
        (&["--until", "2024-05-02T02:00+02:00"], 25),
        (&["--since", "7d", "--until", "1d"], 145),
        (&["--since", "2030-01-01"], 0),
        (&["--since", "2024-05", "--until", "2024-05"], 480),
        (&["--until", "May 2024"], 480),
        (&["--until", "202405"], 480),
        (&["--until", "2024-Q2"], 480),
        (&["--since", "2024-W19", "--until", "2024-W19"], 168),
        (&["--since", "2024", "--until", "2024"], 480),
        (&["--until", "2023"], 0),
    ] {
        assert_eq!(scan(&dir, flags)[0]["points"], points, "{flags:?}");
    }
    assert_eq!(scan(&dir, &["--since", "2030-01-01"])[0]["note"], "no row is within --since");
    for (command, until) in ["scan", "cycles", "segment", "annotate"].into_iter().zip(2020..) {
        let remarks = dir.run(&[command, "in.csv", "--until", &until.to_string()]).ok().stderr;
        assert!(remarks.contains("no row of any series is within --until"), "{remarks}");
    }
    let explained = ["explain", "in.csv", "--series", "daily", "--since", "5d", "--format", "json"];
    assert_eq!(dir.run(&explained).ok().json()["points"], 121);
    let annotated =
        dir.run(&["annotate", "in.csv", "--since", "5d", "--format", "jsonl"]).ok().json_lines();
    let scored = annotated.iter().filter(|row| !row["score"].is_null());
    assert_eq!((annotated.len(), scored.count()), (1440, 363));
    dir.run(&["scan", "in.csv", "--since", "soon"]).fails(2, "is neither a time");
    dir.run(&["scan", "in.csv", "--since", "1d", "--until", "2d"]).fails(2, "later than --until");
    dir.run(&["scan", "in.csv", "--no-time", "--since", "1d"]).fails(2, "needs a time column");
}

#[test]
fn a_period_in_seconds_on_hourly_rows_gets_a_remark_and_one_in_steps_is_tested() {
    let dir = sandbox(&rows());
    for command in ["scan", "annotate"] {
        let remarks = dir.run(&[command, "in.csv", "--period", "24"]).ok().stderr;
        assert!(remarks.contains("write 24h or 24steps"), "{remarks}");
    }
    assert_eq!(scan(&dir, &["--period", "24steps"])[0]["period_label"], "1d");
    assert_eq!(
        scan(&dir, &["--min-period", "30steps", "--max-period", "5d"])[0]["periods"],
        json!([])
    );
}

#[test]
fn a_code_for_missing_is_a_gap_in_annotate_too() {
    let mut rows = rows();
    for row in &mut rows[600..620] {
        *row = format!("{},-9999\n", row.rsplit_once(',').unwrap().0);
    }
    let rows = sandbox(&rows).run(&["annotate", "in.csv", "--format", "jsonl"]).ok().json_lines();
    assert!(rows[600..620].iter().all(|row| row["score"].is_null()));
    assert!(
        rows[480..960].iter().all(|row| (6.0..13.0).contains(&row["expected"].as_f64().unwrap()))
    );
}

#[test]
fn the_report_has_a_picture_of_each_series_and_its_p_value_in_full() {
    let dir = sandbox(&rows());
    let found = scan(&dir, &["--report", "page.html"]);
    let page = dir.read("page.html");
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    let listed = data["rows"].as_array().unwrap();
    assert!(listed.iter().all(|row| row[8].as_str().unwrap().len() == 48), "{data}");
    let shown = listed.iter().find(|row| row[0][0] == "noisy").unwrap()[5].as_f64().unwrap();
    assert!((shown - found[2]["p_value"].as_f64().unwrap()).abs() < 1e-6);
}

#[test]
fn a_year_bounds_epochs_and_six_digits_may_be_a_day() {
    let points = |times: Vec<i64>, flags: &[&str]| {
        let rows: String = times.iter().map(|time| format!("{time},{}\n", time % 11)).collect();
        let args = [&["scan", "-", "--format", "jsonl"], flags].concat();
        Sandbox::new().run_with_stdin(&args, format!("time,y\n{rows}")).ok().json_lines()[0]["points"].clone()
    };
    let from_2022 = (0..400).map(|day| 1_640_995_200 + 86_400 * day).collect();
    assert_eq!(points(from_2022, &["--since", "2023"]), 35);
    let days = (211_201..=211_231).chain(220_101..=220_131).collect();
    assert_eq!(points(days, &["--date-format", "%y%m%d", "--until", "220101"]), 32);
}
