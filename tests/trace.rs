//! `periodik trace`.

use serde_json::json;

use crate::run::{Outcome, Sandbox};

fn trace(hops: &str, flags: &[&str]) -> Outcome {
    let dir = Sandbox::new();
    dir.write("hops.csv", hops);
    dir.run(&[&["trace", "hops.csv", "--format", "jsonl"], flags].concat())
}

fn verdicts(hops: &str, flags: &[&str]) -> String {
    let rows = trace(hops, flags).ok().json_lines();
    rows.iter().map(|row| &row["verdict"].as_str().unwrap()[..1]).collect()
}

#[test]
fn all_four_verdicts_come_with_their_evidence() {
    let hops = "item,node,from,origin\n\
                007,a,,me\n007,b,a,me\n7,a,,you\n007,c,a,me\n007,c,b,me\n007,d,c,you\n007,a,d,me\n";
    assert_eq!(verdicts(hops, &["--require-origin"]), "ffffroc");
    assert_eq!(verdicts(hops, &[]), "ffffrfc");
    assert_eq!(verdicts(hops, &["--max-path", "1"]), "ffffccc");
    let out = trace(hops, &[]).ok();
    let last = &out.json_lines()[6];
    assert_eq!(last["item"], "007");
    assert_eq!(last["path"], json!(["a", "b", "c", "d"]));
    assert_eq!(last["loop"], json!(["a", "b", "c", "d", "a"]));
    // printf '["007",["a","b","c","d"],"me","cycle_detected"]' | sha256sum
    assert_eq!(last["digest"], "d1652b7502b91e06a1a4621160fa5410175e5e3ecb31a183f22fad3f1300f751");
    assert!(out.stderr.contains("1 item loops:\n  007: a → b → c → d → a"), "{}", out.stderr);
}

#[test]
fn hops_are_judged_by_time_and_written_in_row_order() {
    let orders = [
        ["10", "-2.5", "-1"],
        ["2024-03-01T09:00:00Z", "2024-03-01T10:00:00+02:00", "2024-03-01T08:30:00Z"],
        ["01/02/2024", "30/01/2024", "31/01/2024"],
    ];
    for [last, first, second] in orders {
        let hops = format!("item,node,time\nm,a,{last}\nm,a,{first}\nm,b,{second}\n");
        assert_eq!(verdicts(&hops, &[]), "cff", "{hops}");
        assert_eq!(verdicts(&hops, &["--no-time"]), "fcf");
    }
}

#[test]
fn bad_input_names_the_row_or_the_flag() {
    trace("item,place\nm,a\n", &[]).fails(2, "no column `node`, so name another with --node");
    trace("item,node\nm,a\nm,\n", &[]).fails(1, "line 3: the node is blank");
    trace("item,node\nm,a\n", &["--require-origin"]).fails(2, "no column `origin`");
    trace("item,node,time\nm,a,1\nm,b,\n", &[]).fails(1, "line 3: the time");
    trace("item,node,path\nm,a,/\n", &[]).fails(2, "--prefix");
    let prefixed = trace("item,node,path\nm,a,/\n", &["--prefix", "pk_"]).ok().json();
    assert_eq!((&prefixed["path"], &prefixed["pk_path"]), (&json!("/"), &json!([])));
}
