//! `periodik verify`.

use serde_json::json;

use crate::run::Sandbox;

#[test]
fn the_counts_are_those_of_the_theorem() {
    let args = ["verify", "--graph-n", "3", "--map-n", "4", "--format", "json"];
    let report = Sandbox::new().run(&args).ok().json();
    assert_eq!((&report["total"], &report["counterexamples"]), (&json!(355), &json!(0)));
    assert_eq!(report["digraphs"][1]["strongly_connected"], 18);
    assert_eq!(report["digraphs"][1]["kappa_histogram"], json!({"0": 25, "1": 38, "2": 1}));
    let cycles = json!({"1": 125, "2": 93, "3": 32, "4": 6});
    assert_eq!(report["maps"][2]["longest_cycle_histogram"], cycles);
}

#[test]
fn a_false_claim_fails_with_its_smallest_counterexample() {
    let out = Sandbox::new().run(&["verify", "--claim", "cycle-rank"]);
    let out = out.fails(1, "the claim `cycle-rank` has 26,548 counterexamples");
    assert!(out.stdout.contains("3 nodes and 3 edges:\n  0→1  0→2  1→2\n"), "{}", out.stdout);
}

#[test]
fn sizes_and_claims_that_make_no_sense_are_refused() {
    let dir = Sandbox::new();
    dir.run(&["verify", "--graph-n", "7"]).fails(2, "--graph-n 7 would take about");
    dir.run(&["verify", "--map-n", "12"]).fails(2, "days");
    dir.run(&["verify", "--claim", "riemann"]).fails(2, "theorem, cycle-rank, least-degree");
    dir.run(&["verify", "-o", "counts.png"]).fails(2, "writes no .png file");
}
