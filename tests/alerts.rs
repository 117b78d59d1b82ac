//! `periodik alerts`, and what it shares with `annotate`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::ops::Range;
use std::process::Stdio;

use crate::run::Sandbox;

const HEADER: &str = "host,column,kind,start,end,raised,ongoing,severity,value,expected\n";

/// Hours of January 2024 for these hosts. Host 1 is down from 10:00 to 15:00 on the 25th.
fn load(hosts: &[u32], hours: Range<u32>) -> String {
    let mut csv = "host,time,load\n".to_owned();
    for (hour, host) in hours.flat_map(|hour| hosts.iter().map(move |host| (hour, host))) {
        let usual =
            50.0 + 20.0 * (f64::from(hour % 24) / 3.82).sin() + f64::from(hour * hour % 17) / 8.0;
        let load = if *host == 1 && (586..592).contains(&hour) { 0.0 } else { usual };
        writeln!(csv, "{host},2024-01-{:02} {:02}:00,{load:.2}", 1 + hour / 24, hour % 24).unwrap();
    }
    csv
}

/// The host, kind, start, end and whether it is ongoing, of each incident.
fn told(csv: &str) -> Vec<String> {
    let row = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        format!("{} {} {} {} {}", cells[0], cells[2], &cells[3][8..13], &cells[4][8..13], cells[6])
            .replace('T', "-")
    };
    csv.lines().skip(1).map(row).collect()
}

fn with_model() -> Sandbox {
    let dir = Sandbox::new();
    dir.write("history.csv", load(&[1, 2], 0..480));
    let args = ["alerts", "history.csv", "--id", "host", "--save-model", "model.json"];
    assert_eq!(dir.run(&args).ok().stdout, HEADER);
    dir
}

const CARRY: [&str; 6] = ["alerts", "-", "--model", "model.json", "--save-model", "model.json"];

#[test]
fn an_outage_is_followed_from_run_to_run_and_sets_the_exit_status() {
    let (dir, args) = (with_model(), [&CARRY[..], &["--exit-code"]].concat());
    let first = dir.run_with_stdin(&args, load(&[1, 2], 480..588));
    assert_eq!(
        (first.status, told(&first.stdout)),
        (Some(3), vec!["1 low 25-10 25-11 true".into()])
    );
    assert!(first.stderr.contains("1 incident in 2 series, 1 ongoing"), "{}", first.stderr);
    let second = dir.run_with_stdin(&args, load(&[1, 2], 588..700)).ok();
    assert_eq!(told(&second.stdout), ["1 low 25-10 25-15 false"]);
}

#[test]
fn a_series_with_no_rows_falls_silent_even_in_a_batch_with_only_a_header() {
    let dir = with_model();
    let out = dir.run_with_stdin(&CARRY, load(&[1], 480..500)).ok();
    assert_eq!(told(&out.stdout), ["2 silent 21-00 21-19 true"]);
    let out =
        dir.run_with_stdin(&[&CARRY[..], &["--now", "2024-01-23"]].concat(), load(&[], 0..0)).ok();
    assert_eq!(told(&out.stdout), ["1 silent 21-20 23-00 true", "2 silent 21-00 23-00 true"]);

    let before = dir.read("model.json");
    let out = dir.run_with_stdin(&[&["annotate"], &CARRY[1..]].concat(), load(&[], 0..0)).ok();
    assert!(out.stdout.starts_with("host,time,load,trend,") && out.stdout.lines().count() == 1);
    assert_eq!(dir.read("model.json"), before);
}

#[test]
fn ignored_times_raise_nothing_for_the_series_that_they_name() {
    let dir = Sandbox::new();
    dir.write("load.csv", load(&[1, 2], 0..700));
    let tables = [
        ("date\n2024-01-25\n", 0),
        ("Start,End,host,why\n2024-01-25 10:00,2024-01-25 15:00,1,patching\n", 0),
        ("start,end,host\n2024-01-24,2024-01-25,\n", 0),
        ("date,host\n2024-01-25,2\n", 1),
        ("date\n2024-01-24\n", 1),
        ("start,end\n", 1),
    ];
    for (table, incidents) in tables {
        dir.write("ignore.csv", table);
        let run = |command| {
            dir.run(&[command, "load.csv", "--id", "host", "--ignore", "ignore.csv"]).ok().stdout
        };
        assert_eq!(told(&run("alerts")).len(), incidents, "{table}");
        assert_eq!(run("annotate").matches(",true").count(), 6 * incidents, "{table}");
    }
}

#[test]
fn wrong_usage_is_explained() {
    let dir = with_model();
    let run = |args: &[&str]| dir.run(&[&["alerts", "history.csv", "--id", "host"], args].concat());
    run(&["--direction", "sideways"]).fails(2, "up, down or both");
    run(&["--min-change", "-5%"]).fails(2, "is not a change");
    run(&["--sensitivity", "0"]).fails(2, "must be above 0");
    run(&["--for", "soon"]).fails(2, "expected a duration");
    run(&["--no-time", "--value", "load", "--hold", "1h"]).fails(2, "--hold");
    run(&["--now", "7d"]).fails(2, "is a duration, and not a time");
    run(&["--model", "model.json", "--events"]).fails(1, "leave out --events");
    for (table, status, message) in [
        ("day\n2024-01-25\n", 2, "`start` and `end`, or `date`"),
        ("date\n2024-01-25\nsoon\n", 2, "row 2"),
        ("start,end\n2024-01-25,2024-01-20\n", 1, "ends before it starts"),
    ] {
        dir.write("ignore.csv", table);
        run(&["--ignore", "ignore.csv"]).fails(status, message);
    }
}

#[test]
fn a_second_run_waits_for_the_model_and_no_update_is_lost() {
    let dir = with_model();
    let start = |rows: &[&str]| {
        let mut command = dir.command(&[&["alerts"], rows, &CARRY[2..]].concat());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let (model, is_locked) =
        (std::fs::File::open(dir.path("model.json")).unwrap(), |file: &std::fs::File| {
            file.try_lock()
                .and_then(|()| file.unlock().map_err(std::fs::TryLockError::Error))
                .is_err()
        });
    let mut slow = start(&["-"]);
    while !is_locked(&model) {
        assert!(slow.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    dir.write("two.csv", load(&[2], 480..500));
    let mut quick = start(&["two.csv"]);
    let mut said = [0; 7];
    std::io::Read::read_exact(quick.stderr.as_mut().unwrap(), &mut said).unwrap();
    assert_eq!(&said, b"waiting");
    slow.stdin.take().unwrap().write_all(load(&[1], 480..500).as_bytes()).unwrap();
    assert!(
        slow.wait_with_output().unwrap().status.success()
            && quick.wait_with_output().unwrap().status.success()
    );
    assert_eq!(dir.run_with_stdin(&CARRY, load(&[1, 2], 500..510)).ok().stdout, HEADER);
}

#[test]
fn a_closed_pipe_does_not_skip_the_save_in_silence() {
    let dir = with_model();
    dir.write("new.csv", load(&[1, 2], 480..700));
    let (before, (reader, writer)) = (dir.read("model.json"), std::io::pipe().unwrap());
    drop(reader);
    let mut command = dir.command(&[&["annotate", "new.csv"], &CARRY[2..]].concat());
    let out = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((out.status.code(), dir.read("model.json")), (Some(1), before));
    assert!(String::from_utf8_lossy(&out.stderr).contains("model.json was not saved"));
}

#[test]
fn a_model_of_events_knows_when_a_job_is_due() {
    let dir = Sandbox::new();
    let runs = |days: Range<u32>| {
        days.fold("time\n".to_owned(), |csv, day| format!("{csv}2024-01-{day:02} 02:00\n"))
    };
    dir.run_with_stdin(&["alerts", "-", "--events", "--save-model", "model.json"], runs(1..21))
        .ok();
    let args = [&CARRY[..], &["--format", "jsonl", "--now", "2024-01-25T12:00"]].concat();
    let found = dir.run_with_stdin(&args, runs(21..24)).ok().json_lines();
    let [incident] = &found[..] else { panic!("{found:?}") };
    assert_eq!((&incident["kind"], &incident["ongoing"]), (&"missed".into(), &true.into()));
    assert_eq!(
        [&incident["start"], &incident["end"]],
        ["2024-01-24T02:00:00", "2024-01-25T02:00:00"]
    );
}
