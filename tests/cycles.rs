//! `cycles` and `segment`, as users run them.

use std::f64::consts::TAU;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::run::Sandbox;

/// Monday, 1 January 2024.
const START: i64 = 1_704_067_200;

fn run(command: &str, csv: &str, flags: &[&str]) -> Vec<Value> {
    let args = [&[command, "-", "--format", "jsonl"], flags].concat();
    Sandbox::new().run_with_stdin(&args, csv).ok().json_lines()
}

/// `value` of each row number, with a little noise, under the header `t,y`.
fn numbered(rows: i32, value: impl Fn(f64) -> f64) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let row = |t: i32| format!("{t},{}\n", value(t.into()) + random.random_range(-0.15..0.15));
    std::iter::once("t,y\n".to_owned()).chain((0..rows).map(row)).collect()
}

fn numbers(rows: &[Value], column: &str) -> Vec<f64> {
    rows.iter().map(|row| row[column].as_f64().unwrap_or(f64::NAN)).collect()
}

fn wave(t: f64, period: f64) -> f64 {
    (TAU * t / period).sin()
}

/// Checks each stretch's change, its period to 3%, and its start to within `slack`.
#[track_caller]
fn assert_stretches(rows: &[Value], slack: f64, expected: &[(Option<&str>, f64, Option<f64>)]) {
    let agrees = |(row, &(change, start, period)): (&Value, &(Option<&str>, f64, Option<f64>))| {
        let is_period = match (row["period"].as_f64(), period) {
            (Some(found), Some(period)) => (found / period - 1.0).abs() < 0.03,
            (found, period) => found == period,
        };
        row["change"].as_str() == change
            && (row["start"].as_f64().unwrap() - start).abs() <= slack
            && is_period
    };
    assert!(rows.len() == expected.len() && rows.iter().zip(expected).all(agrees), "{rows:#?}");
    assert!(rows.windows(2).all(|pair| pair[0]["end"] == pair[1]["start"]));
}

#[test]
fn days_run_from_midnight_and_the_odd_one_is_unlike_the_rest() {
    let mut random = ChaCha8Rng::seed_from_u64(8);
    let row = |hour: i64| {
        let load =
            10.0 * wave(hour as f64, 24.0) * f64::from(hour / 24 != 6) + random.random::<f64>();
        format!(
            "{},{load}\n",
            jiff::Timestamp::from_second(START + 3600 * hour).unwrap().strftime("%F %T")
        )
    };
    let csv = "time,load\n".to_owned() + &(5..24 * 12 + 3).map(row).collect::<String>();
    let rows = run("cycles", &csv, &[]);
    assert_eq!(numbers(&rows, "cycle"), (0..11).map(f64::from).collect::<Vec<_>>());
    assert_eq!(
        (rows[0]["start"].as_str(), rows[0]["end"].as_str()),
        (Some("2024-01-02T00:00:00"), Some("2024-01-03T00:00:00"))
    );
    assert_eq!(numbers(&rows, "duration"), [86_400.0; 11]);
    let odd = numbers(&rows, "unlike").into_iter().map(|z| z > 5.0);
    assert_eq!(odd.enumerate().filter(|day| day.1).map(|day| day.0).collect::<Vec<_>>(), [5]);
    assert!(numbers(&rows, "high")[0] > 10.0 && numbers(&rows, "low")[0] < -9.0);
}

#[test]
fn the_laps_of_a_sawtooth_start_at_its_drops() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let lengths: Vec<usize> = (0..40).map(|_| random.random_range(35..100)).collect();
    let teeth: Vec<f64> =
        lengths.iter().flat_map(|&n| (0..n).map(move |t| 9.0 * t as f64 / n as f64)).collect();
    let rows = run("cycles", &numbered(teeth.len() as i32, |t| teeth[t as usize]), &[]);
    assert_eq!(
        numbers(&rows, "duration"),
        lengths[1..39].iter().map(|&n| n as f64).collect::<Vec<_>>()
    );
    assert_eq!(rows[0]["start"], lengths[0]);

    // The same teeth every five minutes, after rows that have no value.
    let row = |(row, value): (i64, String)| format!("{},{value}\n", START + 300 * row);
    let noisy = teeth.iter().map(|tooth| (tooth + random.random_range(-0.15..0.15)).to_string());
    let cells = std::iter::repeat_n(String::new(), 17).chain(noisy);
    let csv = "time,y\n".to_owned() + &(3..).zip(cells).map(row).collect::<String>();
    let dated = run("cycles", &csv, &[]);
    let starts = numbers(&rows, "start").into_iter().map(|t| START as f64 + 300.0 * (t + 20.0));
    assert_eq!(numbers(&dated, "start"), starts.collect::<Vec<_>>());
}

#[test]
fn events_give_a_cycle_from_each_beat_to_the_next() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let on_the_clock: Vec<i64> =
        (0..60).map(|beat| 600 * beat + random.random_range(0..5)).collect();
    let later = |time: &i64| Some(time + random.random_range(540..660));
    let drifting: Vec<i64> = std::iter::successors(Some(0), later).take(200).collect();
    for mut beats in [on_the_clock, drifting] {
        beats.remove(20);
        let retried = beats.iter().flat_map(|&beat| [beat, beat + 2]);
        let csv = "t\n".to_owned() + &retried.map(|time| format!("{time}\n")).collect::<String>();
        let rows = run("cycles", &csv, &["--events", "--time", "t"]);
        assert_eq!(
            numbers(&rows, "start"),
            beats[..beats.len() - 1].iter().map(|&t| t as f64).collect::<Vec<_>>()
        );
        assert!(numbers(&rows, "unlike")[19] > 5.0 && rows[0]["low"].is_null());
    }
}

#[test]
fn times_come_back_in_the_type_of_their_column() {
    let first_start = |time: fn(i64) -> String, flags: &[&str]| {
        let rows = (0..70).map(|day| format!("{},{}\n", time(day), day % 7));
        run("cycles", &("when,y\n".to_owned() + &rows.collect::<String>()), flags)[0]["start"]
            .clone()
    };
    let time = ["--time", "when"];
    assert_eq!(first_start(|day| (START + 86_400 * day).to_string(), &time), START);
    assert_eq!(first_start(|day| (1000 * (START + 86_400 * day)).to_string(), &time), 1000 * START);
    assert_eq!(first_start(|day| format!("{day}.5"), &time), 0.5);
    assert_eq!(first_start(|day| day.to_string(), &["--no-time", "--value", "y"]), 0);
    let date = |day| (jiff::civil::date(2024, 1, 1) + jiff::Span::new().days(day)).to_string();
    assert_eq!(first_start(date, &time), "2024-01-01");
}

#[test]
fn a_series_that_is_too_short_gets_a_remark_and_the_batch_goes_on() {
    let rows =
        |id: &'static str, count: i32| (0..count).map(move |t| format!("{id},{t},{}\n", t % 10));
    let csv =
        "id,t,y\n".to_owned() + &rows("long", 101).chain(rows("short", 35)).collect::<String>();
    for (command, counts) in [("cycles", [10, 0]), ("segment", [1, 1])] {
        let out = Sandbox::new().run_with_stdin(&[command, "-", "--format", "jsonl"], &csv).ok();
        let count = |id: &str| out.json_lines().iter().filter(|row| row["id"] == id).count();
        assert_eq!([count("long"), count("short")], counts);
        assert!(
            out.stderr.contains("1 series too short for five") && out.stderr.contains("`short`")
        );
    }
}

#[test]
fn a_cycle_starts_changes_and_stops() {
    let story = |t: f64| match t {
        ..500.0 | 1900.0.. => 0.0,
        ..1100.0 => wave(t, 20.0),
        _ => wave(t, 32.0),
    };
    let rows = run("segment", &numbered(2400, story), &[]);
    let expected = [
        (None, 0.0, None),
        (Some("started"), 500.0, Some(20.0)),
        (Some("changed"), 1100.0, Some(32.0)),
        (Some("stopped"), 1900.0, None),
    ];
    assert_stretches(&rows, 32.0, &expected);
    assert_eq!(rows[3]["end"], 2399);
}

#[test]
fn stretches_have_a_short_view_for_a_terminal() {
    let args = ["segment", "-", "--format", "table", "--prefix", "p_"];
    let shown = Sandbox::new().run_with_stdin(&args, numbered(600, |t| wave(t, 20.0))).ok().stdout;
    let words: Vec<&str> = shown.split_whitespace().collect();
    assert_eq!(words[..7], ["column", "start", "end", "change", "verdict", "period", "strength"]);
    assert_eq!(words[7..12], ["y", "0", "599", "periodic", "20"]);
}

#[test]
fn a_level_shift_or_a_gap_is_no_change_of_cycle() {
    let shifted = numbered(1500, |t| wave(t, 25.0) + 20.0 * f64::from(t > 700.0));
    assert_stretches(&run("segment", &shifted, &[]), 0.0, &[(None, 0.0, Some(25.0))]);
    let lines = numbered(1500, |t| wave(t, 25.0));
    let kept = lines.lines().enumerate().filter(|line| !(600..900).contains(&line.0));
    let holed: String = kept.map(|line| format!("{}\n", line.1)).collect();
    assert_stretches(&run("segment", &holed, &[]), 0.0, &[(None, 0.0, Some(25.0))]);
}

#[test]
fn a_long_run_of_uneven_laps_stays_in_one_piece() {
    let mut random = ChaCha8Rng::seed_from_u64(6);
    let lengths = std::iter::repeat_with(|| random.random_range(22..62));
    let teeth: Vec<f64> = lengths
        .flat_map(|n| (0..n).map(move |t| 3.0 * f64::from(t) / f64::from(n)))
        .take(12_000)
        .collect();
    assert_eq!(run("segment", &numbered(12_000, |t| teeth[t as usize]), &[]).len(), 1);
}

#[test]
fn office_hours_have_a_cycle_for_each_day() {
    let mut random = ChaCha8Rng::seed_from_u64(8);
    let hours = (0..30 * 24).filter(|hour| (9..17).contains(&(hour % 24)));
    let row = |hour: i64| {
        format!("{},{}\n", START + 3600 * hour, hour % 24 * 10 + random.random_range(0..7))
    };
    let rows = run("cycles", &("time,y\n".to_owned() + &hours.map(row).collect::<String>()), &[]);
    assert_eq!(numbers(&rows, "duration"), [7.0 * 3600.0; 29]);
}

#[test]
fn each_period_is_followed_by_itself() {
    let slow = |t: f64| 3.0 * wave(t, 288.0);
    let once = numbered(4000, |t| slow(t) + wave(t, 12.0) * f64::from(t > 2400.0));
    let rows = run("segment", &once, &[]);
    assert_stretches(
        &rows,
        24.0,
        &[(None, 0.0, Some(288.0)), (Some("started"), 2400.0, Some(288.0))],
    );
    assert_eq!(rows[1]["periods"][1], 12.0);
    // A fast cycle that comes every day is a part of the day.
    let daily = numbered(4000, |t| slow(t) + wave(t, 12.0) * f64::from(slow(t) > 0.0));
    assert_stretches(&run("segment", &daily, &[]), 0.0, &[(None, 0.0, Some(288.0))]);
}

#[test]
fn events_change_pace_and_turn_random() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let later = |&time: &f64| {
        let wait = match time {
            ..6000.0 => random.random_range(57.0..63.0),
            ..16_000.0 => random.random_range(97.0..103.0),
            _ => -80.0 * random.random::<f64>().ln(),
        };
        Some(time + wait).filter(|&time| time < 24_000.0)
    };
    let csv = "t\n".to_owned()
        + &std::iter::successors(Some(0.0), later).map(|t| format!("{t:.1}\n")).collect::<String>();
    let expected = [
        (None, 0.0, Some(60.0)),
        (Some("changed"), 6000.0, Some(100.0)),
        (Some("stopped"), 16_000.0, None),
    ];
    assert_stretches(&run("segment", &csv, &["--events", "--time", "t"]), 300.0, &expected);
}

#[test]
fn no_series_stops_either_command() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let mut csv = "id,t,y\n".to_owned();
    for id in 0..150 {
        let (period, size) = (random.random_range(2..40), [0.0, 1.0, 1e-300, 1e300][id % 4]);
        let (mut t, cut) = (0, random.random_range(1..400));
        for row in 0..[1, 2, 9, 50, 97, 400][id % 6] {
            t += if id % 5 == 0 {
                random.random_range(0..4)
            } else {
                1 + 300 * i32::from(row == cut)
            };
            let y = size
                * if row < cut {
                    f64::from(t % period)
                } else {
                    f64::from(id % 3 == 0) * random.random::<f64>()
                };
            csv += &format!(
                "{id},{t},{}\n",
                if id % 7 == 0 && row % 3 == 0 { String::new() } else { format!("{y:e}") }
            );
        }
    }
    for command in ["cycles", "segment"] {
        for kind in [&["--value", "y"][..], &["--events"]] {
            let args = [&[command, "-", "--id", "id", "--time", "t"], kind].concat();
            let out = Sandbox::new().run_with_stdin(&args, &csv).ok();
            assert!(!out.stderr.contains("bug"), "{}", out.stderr);
            assert!(command == "cycles" || out.stdout.lines().count() > 150);
        }
    }
}

#[test]
fn huge_integers_weeks_and_serial_dates_bound_the_rows_and_start_the_cycles() {
    const HUGE: i64 = (1 << 62) + 1;
    let day = |days: i64| jiff::civil::date(2018, 1, 1) + jiff::Span::new().days(days);
    let check = |name: &str, cell: &dyn Fn(i64) -> String, shown: &dyn Fn(i64) -> Value| {
        let row = |n| format!("{},{}\n", cell(n), wave(n as f64, 10.0) + (n * n % 7) as f64 / 70.0);
        let csv = format!("{name},y\n{}", (0..200).map(row).collect::<String>());
        let (since, until) = (cell(9), cell(156));
        let flags = ["--since", &since, "--until", &until];
        assert_eq!(run("scan", &csv, &flags)[0]["points"], 148, "{name}");
        assert_eq!(run("segment", &csv, &flags)[0]["start"], shown(9), "{name}");
        let cycles = run("cycles", &csv, &[]);
        let first = (0..20).find(|&n| cycles[0]["start"] == shown(n)).expect(name);
        assert_eq!(cycles[0]["end"], shown(first + 10), "{name}");
    };
    check("step", &|n| (HUGE + n).to_string(), &|n| (HUGE + n).into());
    check("week", &|n| day(7 * n).strftime("%G%V").to_string(), &|n| day(7 * n).to_string().into());
    check("date", &|n| (43_101 + n).to_string(), &|n| day(n).to_string().into());
}

#[test]
fn a_smooth_wave_of_uneven_pace_is_no_rolling_window() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for _ in 0..10 {
        let lengths = std::iter::repeat_with(|| random.random_range(24..48)).take(22);
        let lap = |n: i32| (0..n).map(move |t| 0.7 * wave(t.into(), n.into()));
        let waves: Vec<f64> = lengths.flat_map(lap).collect();
        let found = run("scan", &numbered(waves.len() as i32, |t| waves[t as usize]), &[]);
        assert!(!found[0]["note"].to_string().contains("rolling"), "{found:?}");
    }
}
