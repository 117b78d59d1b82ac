//! Against a server on 127.0.0.1 that fails as it is told to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::now;
use crate::live::{Live, eventually};
use crate::run::{Outcome, Sandbox};

enum Reply {
    Whole(u16, String),
    /// The first half of a body.
    Cut(String),
    Redirect(String),
    Stall,
    HangUp,
}

type Fault = fn() -> Reply;

struct Mock {
    url: String,
    /// The head of each request.
    heads: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    /// `reply` gets the number of the request, from 0, and its head.
    fn start(reply: impl Fn(usize, &str) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            heads: Arc::default(),
        };
        let heads = mock.heads.clone();
        std::thread::spawn(move || {
            for (number, mut stream) in listener.incoming().map_while(Result::ok).enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                heads.lock().unwrap().push(head.clone());
                let start = |status, length| {
                    format!(
                        "HTTP/1.1 {status} Mock\r\nConnection: close\r\nContent-Length: {length}\r\n"
                    )
                };
                let text = match reply(number, &head) {
                    Reply::Whole(status, body) => {
                        format!("{}\r\n{body}", start(status, body.len()))
                    }
                    Reply::Cut(body) => {
                        format!("{}\r\n{}", start(200, body.len()), &body[..body.len() / 2])
                    }
                    Reply::Redirect(to) => format!("{}Location: {to}\r\n\r\n", start(302, 0)),
                    Reply::Stall => {
                        stream.read_to_end(&mut Vec::new()).ok();
                        continue;
                    }
                    Reply::HangUp => continue,
                };
                stream.write_all(text.as_bytes()).ok();
            }
        });
        mock
    }

    fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    /// A range that takes one request.
    fn scan_args(&self) -> [&str; 9] {
        ["scan", "--prometheus", &self.url, "--query", "load", "--since", "9m", "--format", "jsonl"]
    }

    fn scan(&self, more: &[&str]) -> Outcome {
        Sandbox::new().run(&[&self.scan_args()[..], more].concat())
    }
}

/// A sample each second for the last ten minutes, with a period of 20 s. It is zero after `down`.
fn answer(down: i64, warnings: &[&str]) -> String {
    // It does not repeat within the answer, so it adds no period of its own.
    let noise = |second: i64| (second % 1009).pow(3) % 1009 % 11;
    let load =
        |second: i64| if second > down { 0 } else { 500 + 10 * (second % 20) + noise(second) };
    let values: Vec<_> =
        (now() - 600..=now()).map(|second| json!([second, load(second).to_string()])).collect();
    let result = json!([{"metric": {"__name__": "load", "severity": "page"}, "values": values}]);
    json!({"status": "success", "data": {"resultType": "matrix", "result": result}, "warnings": warnings}).to_string()
}

fn sound() -> Reply {
    Reply::Whole(200, answer(i64::MAX, &[]))
}

fn error(status: u16, text: &str) -> Reply {
    Reply::Whole(status, json!({"status": "error", "errorType": "x", "error": text}).to_string())
}

#[test]
fn a_passing_failure_is_tried_again() {
    let mock = Mock::start(|number, _| match number {
        0 => error(503, "starting up"),
        1 => Reply::Cut(answer(i64::MAX, &[])),
        _ => Reply::Whole(200, answer(i64::MAX, &["one store is away"])),
    });
    let out = mock.scan(&[]).ok();
    assert_eq!(out.json()["period"].as_f64().map(f64::round), Some(20.0));
    assert!(out.stderr.contains("one store is away"), "{}", out.stderr);
}

#[test]
fn a_lasting_failure_is_tried_three_times_and_named() {
    let failures: [(Fault, &str, &str); 4] = [
        (|| error(503, "too busy"), "1m", "503 Service Unavailable: too busy"),
        (|| Reply::Cut(answer(i64::MAX, &[])), "1m", "cut short"),
        (|| Reply::Stall, "200ms", "timed out"),
        (|| Reply::HangUp, "1m", "cannot query Prometheus at http://127.0.0.1"),
    ];
    std::thread::scope(|scope| {
        for (reply, timeout, cause) in failures {
            scope.spawn(move || {
                let mock = Mock::start(move |_, _| reply());
                assert_eq!(mock.scan(&["--timeout", timeout]).fails(1, cause).stdout, "");
                assert_eq!(eventually(|| Some(mock.heads().len()).filter(|&tries| tries >= 3)), 3);
            });
        }
    });
}

#[test]
fn a_refusal_is_not_tried_again() {
    let refusals: [(Fault, &str); 3] = [
        (|| error(422, "many-to-many matching"), "many-to-many matching"),
        (|| Reply::Whole(401, "who are you?".into()), "PERIODIK_PROMETHEUS_TOKEN"),
        (|| Reply::Whole(200, "<html>Sign in</html>".into()), "no answer of the query API"),
    ];
    for (reply, cause) in refusals {
        let mock = Mock::start(move |_, _| reply());
        mock.scan(&[]).fails(1, cause);
        assert_eq!(mock.heads().len(), 1);
    }
}

#[test]
fn too_many_samples_are_asked_for_in_shorter_pieces() {
    for (status, text) in [
        (422, "query processing would load too many samples into memory"),
        (503, "query timed out in expression evaluation"),
    ] {
        let mock =
            Mock::start(move |number, _| if number == 0 { error(status, text) } else { sound() });
        let points = mock.scan(&[]).ok().json()["points"].as_u64().unwrap();
        assert!((540..=541).contains(&points) && mock.heads().len() > 4, "{points}");
    }
}

#[test]
fn the_token_is_neither_shown_nor_sent_on() {
    let other = Mock::start(|_, _| error(403, "sesame is no token here"));
    let there = format!("{}/api/v1/query", other.url);
    let (first, dir) = (Mock::start(move |_, _| Reply::Redirect(there.clone())), Sandbox::new());
    let out = dir
        .command(&first.scan_args())
        .env("PERIODIK_PROMETHEUS_TOKEN", "sesame")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&out.stderr);
    assert!(said.contains("[token] is no token here") && !said.contains("sesame"), "{said}");
    assert!(first.heads()[0].contains("Bearer sesame") && !other.heads()[0].contains("sesame"));
}

#[test]
fn watch_outlasts_a_server_that_goes_away_and_misses_nothing() {
    let (is_away, down) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(i64::MAX)));
    let mock = Mock::start({
        let (is_away, down) = (is_away.clone(), down.clone());
        move |_, _| match is_away.load(SeqCst) {
            true => Reply::HangUp,
            false => Reply::Whole(200, answer(*down.lock().unwrap(), &[])),
        }
    });
    let dir = Sandbox::new();
    let source =
        ["--prometheus", &mock.url, "--query", "load", "--since", "9m", "--every", "100ms"];
    let rules = ["--direction", "down", "--min-change", "400"];
    let live =
        Live::start(dir.command(&[&["watch", "--state", "state"], &source[..], &rules].concat()));
    eventually(|| (mock.heads().len() > 2).then_some(()));
    is_away.store(true, SeqCst);
    let last = now() + 1;
    *down.lock().unwrap() = last;
    live.remark("it will be asked again");
    is_away.store(false, SeqCst);
    live.remark("samples come from Prometheus again");
    let event = live.event();
    let start: jiff::Timestamp = event["start"].as_str().unwrap().parse().unwrap();
    assert_eq!((&event["kind"], start.as_second()), (&json!("low"), last + 1));
    assert_eq!(event["label_severity"], "page");
}
