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

fn changed(edges: &str, changes: &str, flags: &[&str]) -> Outcome {
    let dir = Sandbox::new();
    dir.write("edges.csv", edges);
    dir.write("changes.csv", changes);
    dir.run(&[&["graph", "edges.csv", "--changes", "changes.csv"], flags].concat())
}

#[test]
fn each_change_gets_a_row_with_kappa_after_it() {
    let expected = "\
change,source,target,kappa,max_kappa,scc_count,routing
remove,b,a,0,0,0,fast
add,b,in,1,1,1,deliberate
add,b,a,1,1,1,deliberate
add,a,in,1,1,1,deliberate
add,in,b,2,2,1,deliberate
add,007,7,2,2,1,deliberate
add,7,x,2,2,1,deliberate
add,x,NA,2,2,1,deliberate
add,NA,007,1,2,2,deliberate
add,a,x,1,2,2,deliberate
add,x,a,1,1,1,deliberate
";
    let first_three = |line: &str| line.split(',').take(3).collect::<Vec<_>>().join(",") + "\n";
    let changes: String = expected.lines().map(first_three).collect();
    assert_eq!(changed(LOOP_WITH_TAIL, &changes, &[]).ok().stdout, expected);
    changed(LOOP_WITH_TAIL, "change,source,target\n", &[]).fails(1, "changes.csv has no rows");
}

#[test]
fn changes_take_weights_and_the_columns_of_the_edges() {
    let edges = "u,v,w\na,b,5\nb,a,2\n";
    let flags = ["--source", "u", "--target", "v", "--weight", "w", "--format", "jsonl"];
    let after = |changes: &str| {
        let rows = changed(edges, changes, &flags).ok().json_lines();
        json!(rows.iter().map(|row| [&row["weight"], &row["kappa"]]).collect::<Vec<_>>())
    };
    for header in ["change,u,v,w", "Change,Source,Target,Weight"] {
        let changes = format!("{header}\nADD,b,a,0.5\nremove,a,b,\nadd,a,b,9\nremove,b,a,2.5\n");
        assert_eq!(after(&changes), json!([[0.5, 2.5], [5.0, 0.0], [9.0, 2.5], [2.5, 0.0]]));
    }
    let unweighted = "change,u,v\nadd,b,a\n";
    assert_eq!(after(unweighted), json!([[1.0, 3.0]]));
    assert!(changed(edges, unweighted, &flags).stderr.contains("an added edge weighs 1"));
    for (row, cause) in [
        ("add,a,b,", "missing"),
        ("add,a,b,-1", "not -1"),
        ("remove,a,b,2", "weighs 5 and not 2"),
        ("remove,a,b,half", "weight"),
    ] {
        let changes = format!("change,u,v,w\nadd,x,y,1\n{row}\n");
        changed(edges, &changes, &flags).fails(1, "changes.csv, line 3").fails(1, cause);
    }
}

#[test]
fn changes_come_and_go_in_any_format() {
    let dir = Sandbox::new();
    dir.write("edges.csv", "title\nsource;target\n1;=2+2\n");
    let graph = ["graph", "edges.csv", "--skip-rows", "1", "--delimiter", ";", "--changes"];
    let change = r#"{"change": "add", "source": "=2+2", "target": 1}"#;
    dir.run_with_stdin(&[&graph[..], &["-", "-o", "rows.parquet"]].concat(), change).ok();
    let again = [&graph[..], &["rows.parquet", "-o", "rows.csv"]].concat();
    dir.run(&again).ok();
    assert!(dir.read("rows.csv").ends_with("\nadd,'=2+2,1,1,1,1,deliberate\n"));
    dir.run(&[&again[..], &["--raw-text"]].concat()).ok();
    assert!(dir.read("rows.csv").ends_with("\nadd,=2+2,1,1,1,1,deliberate\n"));
}

#[test]
fn a_bad_change_names_its_row_and_writes_nothing() {
    for (row, cause) in [
        ("remove,a,b", "the graph has no edge from `a` to `b`"),
        ("remove,a,z", "the graph has no node `z`"),
        ("drop,b,a", "a change must be `add` or `remove`, not"),
        (",b,a", "a change must be `add` or `remove`, not blank"),
        ("remove,b,", "the target is blank"),
    ] {
        let changes = format!("change,source,target\nremove,a,b\n{row}\n");
        let message = format!("changes.csv, line 3: {cause}");
        assert_eq!(changed(LOOP_WITH_TAIL, &changes, &[]).fails(1, &message).stdout, "");
    }
}

#[test]
fn flags_that_make_no_sense_with_changes_are_refused() {
    let with = |flags| changed(LOOP_WITH_TAIL, "change,source,target\nadd,a,in\n", flags);
    with(&["--add", "a,b"]).fails(2, "cannot be used with");
    with(&["--remove", "a,b"]).fails(2, "cannot be used with");
    with(&["--from", "a"]).fails(2, "cannot be used with");
    with(&["--format", "dot"]).fails(2, "--format dot draws one graph");
    with(&["-o", "rows.dot"]).fails(2, "cannot tell a format");
    changed(LOOP_WITH_TAIL, LOOP_WITH_TAIL, &[]).fails(2, "the columns `change`, `source` and");
    graph(LOOP_WITH_TAIL, &["--format", "csv"]).fails(2, "is for the rows of --changes");
    Sandbox::new().run(&["graph", "-", "--changes", "-"]).fails(2, "both be standard input");
}
