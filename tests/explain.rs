//! `periodik explain`, and the page of `scan --report`.

use periodik::dynamics::TransitionMap;
use rand::{Rng, SeedableRng};
use serde_json::{Value, from_value};

use crate::run::Sandbox;

const HOSTILE: &str = "</script><b>&amp;\\N\u{1b}[2J";

/// A noisy cycle of 12 rows called `wave`, and a constant with a name that looks like markup.
fn sandbox() -> Sandbox {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut text = String::from("id,y\n");
    for row in 0..240 {
        let wave = (f64::from(row) * std::f64::consts::TAU / 12.0).sin();
        text += &format!("wave,{:.3}\n{HOSTILE},7\n", wave + rng.random_range(-0.5..0.5));
    }
    let dir = Sandbox::new();
    dir.write("a.csv", text);
    dir
}

#[test]
fn the_json_is_enough_to_work_kappa_out_again() {
    let dir = sandbox();
    let json = dir.run(&["explain", "a.csv", "--series", "wave", "--format", "json"]).ok().json();
    let states: Vec<Option<usize>> = from_value(json["state_sequence"].clone()).unwrap();
    let map: Vec<usize> = from_value(json["map"].clone()).unwrap();
    let mut counts = vec![vec![0; map.len()]; map.len()];
    for pair in states.iter().zip(&states[json["stride"].as_u64().unwrap() as usize..]) {
        if let (&Some(from), &Some(to)) = pair {
            counts[from][to] += 1;
        }
    }
    assert_eq!(json["counts"], serde_json::json!(counts));
    assert!(counts.iter().zip(&map).all(|(row, &next)| row.iter().max() == Some(&row[next])));
    assert_eq!(TransitionMap::new(map).unwrap().kappa(), 1);

    let scanned = dir.run(&["scan", "a.csv", "--format", "jsonl"]).ok().json_lines();
    for (name, cell) in scanned[1].as_object().unwrap() {
        assert_eq!(json.get(name), Some(cell), "{name}");
    }
}

#[test]
fn the_terminal_gets_sentences() {
    let text = sandbox().run(&["explain", "a.csv", "--series", "wave"]).ok().stdout;
    let (first, rest) = text.split_once('\n').unwrap();
    assert!(
        first.starts_with("wave repeats every 12") && first.ends_with("above the trend."),
        "{text}"
    );
    assert!(rest.starts_with("It is periodic, with a period of 12"), "{text}");
    assert!(text.contains("so κ = 1."), "{text}");
}

#[test]
fn the_extension_chooses_the_format() {
    let dir = sandbox();
    let starts: [(&str, &[u8]); 4] = [
        ("a.svg", b"<svg"),
        ("a.PNG", b"\x89PNG"),
        ("a.dot", b"digraph"),
        ("a.html", b"<!doctype html>"),
    ];
    for (name, start) in starts {
        dir.run(&["explain", "a.csv", "--series", "wave", "-o", name]).ok();
        assert!(std::fs::read(dir.path(name)).unwrap().starts_with(start), "{name}");
    }
    dir.run(&["explain", "a.csv", "--series", "wave", "-o", "a.pdf"]).fails(2, "no .pdf file");
}

#[test]
fn names_stay_text_in_every_format() {
    let dir = sandbox();
    let markup = "&lt;/script&gt;&lt;b&gt;&amp;amp;\\N";
    for (format, shown) in
        [("svg", markup), ("html", markup), ("dot", "<b>&amp;amp;\\\\N"), ("table", "<b>&amp;\\N")]
    {
        let text =
            dir.run(&["explain", "a.csv", "--series", HOSTILE, "--format", format]).ok().stdout;
        assert!(text.contains(shown) && !text.contains('\u{1b}'), "{format}");
        assert!(shown != markup || !text.contains("<b>"), "{format}");
    }
}

#[test]
fn one_series_must_be_chosen() {
    let dir = sandbox();
    dir.run(&["explain", "a.csv"]).fails(2, "choose one with --series");
    dir.run(&["explain", "a.csv", "--series", "wav"]).fails(2, "\"wave\"");
    dir.run(&["explain", "a.csv", "--series", "wave", "--threshold", "0"]).fails(2, "above 0");
    dir.write("wide.csv", format!("up,flat\n{}", "1.5,3.5\n2.5,3.5\n".repeat(30)));
    dir.run(&["explain", "wide.csv"]).fails(2, "choose one with --value: `up`, `flat`");
    for flag in ["--series", "--value"] {
        let json = dir.run(&["explain", "wide.csv", flag, "flat", "--format", "json"]).ok().json();
        assert_eq!((&json["column"], &json["verdict"]), (&"flat".into(), &"constant".into()));
    }
}

#[test]
fn the_report_holds_every_series_and_leaves_the_output_alone() {
    let dir = sandbox();
    let out = dir.run(&["scan", "a.csv", "--prefix", "pk_", "--report", "all.html"]).ok();
    assert_eq!(out.stdout, dir.run(&["scan", "a.csv", "--prefix", "pk_"]).ok().stdout);
    let page = dir.read("all.html");
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let rows = serde_json::from_str::<Value>(data).unwrap()["rows"].clone();
    assert_eq!((&rows[0][0][0], &rows[0][2]), (&"wave".into(), &"12".into()));
    let thumbnail = rows[0][8].as_str().unwrap();
    assert!(thumbnail.contains('a') && thumbnail.contains('z'), "{thumbnail}");
    assert_eq!((&rows[1][0][0], &rows[1][1]), (&HOSTILE.into(), &"constant".into()));
    dir.run(&["scan", "a.csv", "--report", "none/all.html"]).fails(1, "none");
    dir.run(&["scan", "a.csv", "--report", "a.csv"]).fails(2, ".html");
}
