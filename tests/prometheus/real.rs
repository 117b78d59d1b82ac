//! Against a Prometheus of the test's own, on 127.0.0.1.

use std::f64::consts::TAU;
use std::fmt::Write as _;
use std::process::{Command, Stdio};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use super::now;
use crate::live::{Live, get, page_with};
use crate::run::{Outcome, Sandbox};

/// More than the 11,000 points that one range query gives.
const MINUTES: i64 = 10 * 1440;

struct Server {
    url: String,
    // Before its folder, so that it stops first.
    _process: Live,
    dir: Sandbox,
}

fn program(dir: &Sandbox, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(dir.path(""));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// `daily` has been down for five minutes, `idle` is noise, and `total` is a counter.
fn samples() -> String {
    let (mut rng, last, mut text) = (ChaCha8Rng::seed_from_u64(1), now() / 60 - 1, String::new());
    for pod in ["daily", "idle", "total"] {
        let mut total = 0.0;
        for minute in last + 1 - MINUTES..=last {
            let noise = rng.random::<f64>() + rng.random::<f64>();
            let load = 50.0 + 9.0 * (TAU * minute as f64 / 1440.0).sin() + noise;
            total += load;
            let value = match pod {
                "daily" if minute > last - 5 => 0.0,
                "daily" => load,
                "idle" if minute == last - 100 => f64::NAN,
                "idle" => noise,
                _ => total,
            };
            writeln!(text, "demo{{pod=\"{pod}\",at=\"\\\"b\\\\\"}} {value:.3} {}", 60 * minute)
                .unwrap();
        }
    }
    text + "# EOF\n"
}

impl Server {
    /// `None` where Prometheus is not installed, except in CI.
    fn start() -> Option<Self> {
        let dir = Sandbox::new();
        let is_there = |name| program(&dir, &format!("{name} --version")).output().is_ok();
        if !["prometheus", "promtool"].into_iter().all(is_there) {
            assert!(std::env::var_os("CI").is_none(), "prometheus and promtool are not installed");
            // `eprintln!` is hidden in a test that passes.
            let note = b"skipped: prometheus and promtool are not installed\n";
            std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
            return None;
        }
        dir.write("samples", samples());
        dir.write("config", "scrape_configs: []");
        let fill =
            "promtool tsdb create-blocks-from openmetrics --max-block-duration=1000h samples tsdb";
        assert!(program(&dir, fill).output().unwrap().status.success());
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let serve = format!(
            "prometheus --config.file=config --storage.tsdb.path=tsdb --storage.tsdb.retention.time=90d --web.listen-address={port}"
        );
        let (_process, url) = (Live::start(program(&dir, &serve)), format!("http://{port}"));
        page_with(&format!("{url}/-/ready"), "Ready");
        Some(Self { url, _process, dir })
    }

    fn run(&self, command: &str, query: &str, more: &[&str]) -> Outcome {
        let args = [command, "--prometheus", &self.url, "--query", query, "--since", "11d"];
        self.dir.run(&[&args[..], &["--format", "jsonl"], more].concat())
    }
}

fn cells(outcome: Outcome, names: &[&str]) -> Vec<String> {
    let text = |cell: &Value| cell.as_str().map_or(cell.to_string(), str::to_owned);
    let row =
        |row: &Value| names.iter().map(|&name| text(&row[name])).collect::<Vec<_>>().join(" ");
    outcome.ok().json_lines().iter().map(row).collect()
}

#[test]
fn a_selector_gives_every_raw_sample_once_as_its_saved_answer_does() {
    let Some(server) = Server::start() else { return };
    let names = ["metric", "at", "pod", "period_label", "points"];
    let expected =
        [r#"demo "b\ daily 1d 14400"#, r#"demo "b\ idle null 14399"#, r#"demo "b\ total 1d 14400"#];
    assert_eq!(cells(server.run("scan", "demo", &[]), &names), expected);
    let answer = get(&format!("{}/api/v1/query?query=demo%5B11d%5D", server.url)).unwrap();
    server.dir.write("answer.json", answer);
    assert_eq!(
        cells(server.dir.run(&["scan", "answer.json", "--format", "jsonl"]), &names),
        expected
    );
}

#[test]
fn an_expression_is_evaluated_in_pieces() {
    let Some(server) = Server::start() else { return };
    let out = server.run("annotate", "sum(demo{pod='total'})", &["--until", "1h"]);
    let times = cells(out, &["time"]);
    assert!(times.is_sorted_by(|a, b| a < b), "a time came twice");
    assert!((14_339..=14_343).contains(&times.len()), "{}", times.len());
}

#[test]
fn every_series_command_reads_it() {
    let Some(server) = Server::start() else { return };
    let daily = "demo{pod='daily'}";
    let incidents = cells(server.run("alerts", "demo", &[]), &["pod", "kind", "ongoing"]);
    assert_eq!(incidents, ["daily low true"]);
    assert_eq!(cells(server.run("segment", daily, &[]), &["period_label"]), ["1d"]);
    assert!((9..=10).contains(&cells(server.run("cycles", daily, &[]), &["pod"]).len()));
    let explain = ["explain", "--prometheus", &server.url, "--query", daily, "--since", "11d"];
    assert!(server.dir.run(&explain).ok().stdout.contains("1d"));
}

#[test]
fn a_wrong_query_and_an_empty_answer_are_named() {
    let Some(server) = Server::start() else { return };
    server.run("scan", "rate(demo", &[]).fails(1, "parse error");
    server.run("scan", "nothing", &[]).fails(1, "no samples for this --query");
    let watch = ["watch", "--prometheus", &server.url, "--query", "rate(demo", "--state", "state"];
    server.dir.run(&watch).fails(1, "parse error");
}

#[test]
fn watch_learns_the_past_raises_the_present_and_serves_a_page_that_promtool_passes() {
    let Some(Server { url, dir, _process }) = &Server::start() else { return };
    let watch =
        ["watch", "--prometheus", url, "--query", "demo", "--state", "state", "--listen", "0"];
    let live = Live::start(dir.command(&watch));
    let (url, event) = (live.url(), live.event());
    assert_eq!([&event["event"], &event["pod"], &event["kind"]], ["raised", "daily", "low"]);
    dir.write("page", page_with(&url, r#"{metric="demo",at="\"b\\",pod="daily",kind="low"} 1"#));
    let page = std::fs::File::open(dir.path("page")).unwrap();
    let checked = program(dir, "promtool check metrics").stdin(page).output().unwrap();
    assert!(checked.status.success(), "{checked:?}");
}

#[test]
fn the_configuration_and_the_rules_in_the_docs_are_valid() {
    let Some(Server { dir, .. }) = &Server::start() else { return };
    let docs = include_str!("../../docs/monitoring.md");
    for name in ["prometheus.yml", "rules.yml"] {
        let (_, rest) = docs.split_once(&format!("cat > {name} <<'END'\n")).unwrap();
        dir.write(name, rest.split_once("END\n").unwrap().0);
    }
    let checked = program(dir, "promtool check config prometheus.yml").output().unwrap();
    assert!(String::from_utf8_lossy(&checked.stdout).contains("2 rules found"), "{checked:?}");
}
