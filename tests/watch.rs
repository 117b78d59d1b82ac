//! `periodik watch` on pipes and files.

use std::ops::Range;

use serde_json::Value;

use crate::live::{Live, eventually, get, page_with};
use crate::run::Sandbox;

const HEADER: &str = "host,time,load\n";
const WATCH: [&str; 4] = ["watch", "-", "--state", "state"];

/// The host, time and load at these hours of January 2024. `a` is down from 10:00 to 15:00 on the 25th.
fn cells(hours: Range<u32>) -> impl Iterator<Item = (&'static str, String, f64)> {
    hours.flat_map(|hour| {
        let usual =
            50.0 + 20.0 * (f64::from(hour % 24) / 3.82).sin() + f64::from(hour * hour % 17) / 8.0;
        let time = format!("2024-01-{:02} {:02}:00", 1 + hour / 24, hour % 24);
        let usual = (100.0 * usual).round() / 100.0;
        [
            ("a", time.clone(), if (586..592).contains(&hour) { 0.0 } else { usual }),
            ("b", time, usual),
        ]
    })
}

fn lines(hours: Range<u32>) -> String {
    cells(hours).map(|(host, time, load)| format!("{host},{time},{load}\n")).collect()
}

fn csv(hours: Range<u32>) -> String {
    HEADER.to_owned() + &lines(hours)
}

fn told(event: &Value) -> String {
    ["event", "host", "kind", "start"].map(|name| event[name].as_str().unwrap()).join(" ")
}

const OUTAGE: [&str; 2] =
    ["raised a low 2024-01-25T10:00:00", "resolved a low 2024-01-25T10:00:00"];

fn events(dir: &Sandbox, input: impl AsRef<[u8]>) -> Vec<String> {
    dir.run_with_stdin(&WATCH, input).ok().json_lines().iter().map(told).collect()
}

#[test]
fn csv_json_lines_and_files_give_the_same_events() {
    let expected = Sandbox::new().run_with_stdin(&WATCH, csv(0..700)).ok();
    assert_eq!(expected.json_lines().iter().map(told).collect::<Vec<_>>(), OUTAGE);
    let object = |(host, time, load)| {
        format!("{{\"host\":\"{host}\",\"time\":\"{time}\",\"load\":{load}}}\n")
    };
    let windows = format!("\u{feff}{}", csv(0..700).replace('\n', "\r\n").replace(',', ";"));
    let rotated = csv(0..300) + &csv(300..700);
    let moved: String =
        cells(300..700).map(|(host, time, load)| format!("{load},x,{host},{time}\n")).collect();
    let reordered = csv(0..300) + "load,new,host,time\n" + &moved;
    for input in [cells(0..700).map(object).collect(), windows, rotated, reordered] {
        assert_eq!(Sandbox::new().run_with_stdin(&WATCH, input).ok().stdout, expected.stdout);
    }
    let dir = Sandbox::new();
    dir.write("load.csv", csv(0..700));
    assert_eq!(dir.run(&["watch", "load.csv", "--state", "state"]).ok().stdout, expected.stdout);
}

#[test]
fn a_restart_in_an_incident_and_a_replay_change_nothing() {
    let (dir, once) = (Sandbox::new(), Sandbox::new());
    assert_eq!(events(&dir, csv(0..588)), OUTAGE[..1]);
    assert_eq!(events(&dir, csv(500..700)), OUTAGE[1..]);
    assert_eq!(events(&dir, csv(0..700)), [""; 0]);
    assert_eq!(events(&dir, ""), [""; 0]);
    events(&once, csv(0..700));
    assert!(dir.read("state") == once.read("state"));
}

#[test]
fn history_is_learnt_from_a_file_and_a_pipe_goes_on_from_it() {
    let dir = Sandbox::new();
    dir.write("past.csv", csv(0..580));
    assert_eq!(dir.run(&["watch", "past.csv", "--state", "state", "--learn"]).ok().stdout, "");
    assert_eq!(events(&dir, csv(580..700)), OUTAGE);
}

#[test]
fn an_incident_is_the_one_that_alerts_finds_with_a_model() {
    let dir = Sandbox::new();
    dir.write("past.csv", csv(0..584));
    dir.write("new.csv", csv(584..600));
    dir.run(&["alerts", "past.csv", "--save-model", "model"]).ok();
    let expected =
        dir.run(&["alerts", "new.csv", "--model", "model", "--format", "jsonl"]).ok().json();
    dir.run(&["watch", "past.csv", "--state", "state", "--learn"]).ok();
    let events = dir.run(&["watch", "new.csv", "--state", "state"]).ok().json_lines();
    for name in ["host", "kind", "start", "end", "raised", "value", "expected", "severity"] {
        assert!(
            !expected[name].is_null() && events[1][name] == expected[name],
            "{name}: {events:?} {expected}"
        );
    }
}

#[test]
fn a_bad_first_line_after_a_restart_is_skipped() {
    let dir = Sandbox::new();
    events(&dir, csv(0..580));
    let mut live = Live::start(dir.command(&WATCH));
    live.send(&format!("{HEADER}a,noon,1\n"));
    live.remark("waiting for more rows");
    live.send(&lines(580..587));
    live.remark("line 2: ");
    assert_eq!(told(&live.event()), OUTAGE[0]);
}

#[test]
fn a_bad_line_is_reported_and_skipped() {
    let bad = b"a,2024-01-05\na,noon,1\na,2024-01-05 04:30,high\n\xff\xfe\n";
    let input = [csv(0..100).as_bytes(), bad, lines(100..700).as_bytes()].concat();
    let out = Sandbox::new().run_with_stdin(&WATCH, input).ok();
    assert_eq!(out.json_lines().iter().map(told).collect::<Vec<_>>(), OUTAGE);
    for (line, cause) in
        [(202, "has 2 cells"), (203, "noon"), (204, "not a number"), (205, "not UTF-8")]
    {
        let is_said = |said: &str| said.contains(&format!("line {line}: ")) && said.contains(cause);
        assert!(out.stderr.lines().any(is_said), "{cause}: {}", out.stderr);
    }
}

#[test]
fn a_cell_that_reads_as_its_column_makes_no_header() {
    let runs: String = (10..30).map(|day| format!("2024-01-{day} 02:00,job\n")).collect();
    let (dir, args) =
        (Sandbox::new(), [&WATCH[..], &["--events", "--id", "job", "--time", "time"]].concat());
    dir.run_with_stdin(&args, format!("time,job\n{runs}")).ok();
    assert!(dir.read("state").contains("\"count\":20"));
}

#[test]
fn a_rotated_header_may_have_names_that_start_with_digits() {
    let rows = |days: Range<u32>, cells: &str| -> String {
        days.map(|day| format!("2024-01-{day},{cells}\n")).collect()
    };
    for (header, cells) in [("time,2xx,5xx", "200,500"), ("time,2xx,3xx,5xx", "200,300,500")] {
        let (before, after) = (rows(10..20, "200,400,500"), rows(20..30, cells));
        let dir = Sandbox::new();
        let args = [&WATCH[..], &["--time", "time", "--value", "5xx"]].concat();
        dir.run_with_stdin(&args, format!("time,2xx,4xx,5xx\n{before}{header}\n{after}")).ok();
        assert!(dir.read("state").contains("\"count\":20"), "{header}");
    }
}

#[test]
fn what_cannot_be_watched_is_refused() {
    let dir = Sandbox::new();
    dir.run_with_stdin(&WATCH, format!("Load report\n{}", csv(0..50).replace(' ', "T")))
        .fails(1, "--skip-rows");
    dir.run_with_stdin(&WATCH, lines(0..50)).fails(1, "is no header");
    dir.run_with_stdin(&[&WATCH[..], &["--since", "1d"]].concat(), csv(0..50)).fails(2, "--window");
    dir.run_with_stdin(&WATCH, csv(0..20).replace("2024-01-01", "03/03/2024"))
        .fails(2, "--date-format");
    dir.write("load.csv", csv(0..50));
    dir.run(&["watch", "load.csv", "--state", "load.csv"])
        .fails(1, "not a state of periodik watch");
    assert_eq!(dir.read("load.csv"), csv(0..50));
}

#[test]
fn it_speaks_at_once_holds_its_lock_and_opens_after_a_kill() {
    let dir = Sandbox::new();
    let mut live = Live::start(dir.command(&[&WATCH[..], &["--save-every", "10ms"]].concat()));
    live.send(&csv(0..580));
    let saved = || std::fs::read_to_string(dir.path("state")).ok();
    eventually(|| saved().filter(|state| state.contains("\"count\":580")));
    dir.run(&WATCH).fails(1, "another watcher is using it");
    live.send(&lines(580..587));
    assert_eq!(told(&live.event()), OUTAGE[0]);
    drop(live);
    // The kill may have come before the latest save or after it.
    let replayed = events(&dir, csv(0..700));
    assert!(replayed == OUTAGE || replayed == OUTAGE[1..], "{replayed:?}");
}

#[cfg(unix)]
#[test]
fn sigterm_saves_the_state() {
    let dir = Sandbox::new();
    let mut live = Live::start(dir.command(&WATCH));
    live.send(&csv(0..587));
    assert_eq!(told(&live.event()), OUTAGE[0]);
    assert_eq!(live.stop(), (Some(0), vec![]));
    assert_eq!(events(&dir, csv(0..700)), OUTAGE[1..]);
}

#[test]
fn events_that_nobody_read_come_again() {
    let dir = Sandbox::new();
    dir.write("load.csv", csv(0..700));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let out =
        dir.command(&["watch", "load.csv", "--state", "state"]).stdout(writer).output().unwrap();
    assert_eq!(out.status.code(), Some(1));
    assert_eq!(events(&dir, csv(0..700)), OUTAGE);
}

#[test]
fn a_bare_port_serves_the_band_and_the_alerts_on_loopback() {
    let dir = Sandbox::new();
    let mut live = Live::start(dir.command(&[&WATCH[..], &["--listen", "0"]].concat()));
    let url = live.url();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    live.send(&csv(0..588));
    let page = page_with(&url, "periodik_alert{host=\"a\",kind=\"low\"} 1\n");
    let [lower, value, expected, upper] = ["lower", "value", "expected", "upper"].map(|name| {
        let start = format!("periodik_{name}{{host=\"b\"}} ");
        page.lines().find_map(|line| line.strip_prefix(&start)).unwrap().parse::<f64>().unwrap()
    });
    assert!(
        lower < value.min(expected) && value.max(expected) < upper && upper - lower < 15.0,
        "{page}"
    );
    assert!(page.contains("periodik_period_seconds{host=\"b\"} 86400\n"), "{page}");
    assert!(matches!(get(&url.replace("metrics", "state")), Err(ureq::Error::StatusCode(404))));
}

/// `tests/states/v1` was saved after `csv(0..588)`, in the middle of the outage.
#[test]
fn a_state_of_version_1_opens_whole() {
    let dir = Sandbox::new();
    dir.write("state", include_str!("states/v1"));
    assert_eq!(events(&dir, csv(0..700)), OUTAGE[1..]);
    assert_eq!(dir.read("state").matches("\"count\":700").count(), 2);
}
