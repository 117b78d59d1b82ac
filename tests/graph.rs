//! `periodik graph`.

use serde_json::json;

use crate::run::{Outcome, Sandbox};

fn graph(edges: &str, flags: &[&str]) -> Outcome {
    let dir = Sandbox::new();
    dir.write("edges.csv", edges);
    dir.run(&[&["graph", "edges.csv"], flags].concat())
}

const LOOP_WITH_TAIL: &str = "source,target\nin,a\na,b\nb,a\nb,a\nb,b\n";

#[test]
fn the_json_has_the_documented_shape() {
    let budget = json!({"max_iterations": 2, "agent_count": 1,
                        "timeout_multiplier": 1.5, "confidence_threshold": 0.75});
    let expected = json!({
        "nodes": 3, "edges": 3, "kappa": 1, "max_kappa": 1, "scc_count": 1,
        "routing": "deliberate", "dag_nodes": ["in"],
        "sccs": [{"nodes": ["a", "b"], "kappa": 1, "routing": "deliberate",
                  "fault_line_edges": [{"source": "a", "target": "b"}],
                  "deliberation_budget": budget}],
    });
    assert_eq!(graph(LOOP_WITH_TAIL, &["--format", "json"]).ok().json(), expected);
}

#[test]
fn the_table_names_the_fault_lines_and_previews() {
    let text = graph(LOOP_WITH_TAIL, &["--remove", "a,b"]).ok().stdout;
    assert!(text.contains("fault lines  a → b\n"), "{text}");
    assert!(text.contains("dissolves a component and lowers κ from 1 to 0"), "{text}");
}

#[test]
fn names_are_kept_as_they_are_written() {
    let edges = "source,target\n007,7\n7,1.0\n1.0,NA\nNA,\"x, y\"\n";
    let report = graph(edges, &["--add", "\"x, y\",007", "--format", "json"]).ok().json();
    assert_eq!(report["dag_nodes"], json!(["007", "7", "1.0", "NA", "x, y"]));
    assert_eq!(report["previews"][0]["creates_new_scc"], true);
}

#[test]
fn weights_give_the_lightest_cut() {
    let edges = "u,v,w\na,b,5\nb,a,5\nc,d,5\nd,c,5\nb,c,2.5\nd,a,3\n";
    let flags = ["--source", "u", "--target", "v", "--weight", "w", "--format", "json"];
    let report = graph(edges, &flags).ok().json();
    assert_eq!(report["kappa"], 2.5);
    let cut = json!([{"source": "b", "target": "c", "weight": 2.5}]);
    assert_eq!(report["sccs"][0]["fault_line_edges"], cut);
}

#[test]
fn a_neighbourhood_can_be_drawn() {
    let dir = Sandbox::new();
    dir.write("edges.csv", "source,target\na,b\nb,a\nb,c\nc,far\n");
    dir.run(&["graph", "edges.csv", "--from", "a", "-o", "near.dot"]).ok();
    let dot = dir.read("near.dot");
    assert!(dot.contains("\"c\"") && dot.contains("fault-line") && !dot.contains("far"), "{dot}");
}

#[test]
fn bad_input_names_the_row_or_the_flag() {
    graph("source,to\na,b\n", &[]).fails(2, "no column `target`");
    graph("source,target\na,b\nb,\n", &[]).fails(1, "line 3: the target is blank");
    for (weight, cause) in [("-1", "not -1"), ("0", "not 0"), ("", "missing"), ("lots", "weight")] {
        let edges = format!("source,target,w\na,b,1\nb,a,{weight}\n");
        graph(&edges, &["--weight", "w"]).fails(1, "line 3").fails(1, cause);
    }
    graph(LOOP_WITH_TAIL, &["--weight", "w"]).fails(2, "unknown column `w` in --weight");
    graph(LOOP_WITH_TAIL, &["--add", "a,z"]).fails(2, "--add: the graph has no node `z`");
    graph(LOOP_WITH_TAIL, &["--add", "a"]).fails(2, "expected two nodes");
    graph(LOOP_WITH_TAIL, &["--remove", "a,in"]).fails(2, "--remove: the graph has no edge");
    graph(LOOP_WITH_TAIL, &["--from", "a,z"]).fails(2, "--from: the graph has no node `z`");
}
