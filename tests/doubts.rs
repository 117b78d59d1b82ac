//! Where inference would give nonsense, the run stops and names the cause and the flag.

use crate::run::{Outcome, Sandbox};

fn scan(header: &str, rows: usize, row: impl Fn(usize) -> String, flags: &[&str]) -> Outcome {
    let rows: String = (0..rows).map(|at| row(at) + "\n").collect();
    let args = [&["scan", "-", "--format", "jsonl"], flags].concat();
    Sandbox::new().run_with_stdin(&args, format!("{header}\n{rows}"))
}

#[test]
fn whole_lines_are_not_states() {
    let row = |t| format!("a~{t}~{}.5", t % 4);
    scan("k~t~y", 100, row, &[]).fails(1, "split them with --delimiter");
    assert_eq!(scan("k~t~y", 100, row, &["--delimiter", "~"]).ok().json()["period"], 4.0);
    let titled = |t| if t < 1500 { format!("title {t}") } else { format!("{t},{}.5", t % 4) };
    scan("report", 4000, titled, &[]).fails(1, "--skip-rows");
}

#[test]
fn an_id_that_is_part_of_the_time_is_refused_with_the_flag_that_joins_it() {
    let row = |at| format!("{},{},{}.5", 1990 + at / 12, at % 12 + 1, at % 12);
    scan("year,mes,y", 240, row, &[]).fails(2, "give --time year,mes");
    assert_eq!(
        scan("year,mes,y", 240, row, &["--time", "year,mes"]).ok().json()["period_label"],
        "1y"
    );
    assert_eq!(scan("year,mes,y", 240, row, &["--id", "mes"]).ok().json_lines().len(), 12);
    assert_eq!(scan("year,store,y", 240, row, &[]).ok().json_lines().len(), 12);

    let row = |at| format!("2024-01-{:02},{},1.5", 1 + at / 48, at % 48 + 1);
    scan("date,SettlementPeriod,y", 480, row, &[]).fails(2, "looks like the rest of the time");
}

#[test]
fn hundreds_of_short_series_are_refused_unless_the_ids_were_named() {
    let row = |at| format!("o{},2024-01-0{},1.5", at / 3, 1 + at % 3);
    scan("order,date,y", 900, row, &[]).fails(2, "300 of the 300 series have fewer than 8 rows");
    assert_eq!(scan("order,date,y", 900, row, &["--id", "order"]).ok().json_lines().len(), 300);
}

#[test]
fn times_that_lack_a_part_are_right_or_refused() {
    let minutes = |t| format!("{:02}:{:02}.0,{}.5", t / 60 % 60, t % 60, t % 20);
    assert_eq!(scan("time,y", 600, minutes, &[]).ok().json()["period"], 20.0);
    scan("time,y", 4000, minutes, &[]).fails(1, "have no hour");
    scan("time,y", 100, |t| format!("{:02}:00,1.5", t % 24), &[]).fails(1, "have no date");

    let days = |month, pattern: &'static str| {
        let first = jiff::civil::date(2023, month, 1);
        move |t| {
            format!("{},{}.5", (first + jiff::Span::new().days(t as i64)).strftime(pattern), t % 7)
        }
    };
    let flags = ["--date-format", "%b %d"];
    assert_eq!(scan("date,y", 70, days(4, "%b %d"), &flags).ok().json()["period_label"], "1w");
    for month in [2, 12] {
        scan("date,y", 70, days(month, "%b %d"), &flags).fails(1, "have no year");
    }
    scan("date,y", 70, days(4, "%b-%d"), &[]).fails(1, "have no year");
}

#[test]
fn a_column_of_numbers_for_some_ids_and_states_for_others_is_read_as_each() {
    // A switch in one row of four, and in one of forty.
    for (name, readings) in [("state", 90), ("state", 1200), ("value", 90), ("level", 90)] {
        let row = |t| match t < 30 {
            true => format!("door,{t},{}", ["on", "off", "ajar"][t % 3]),
            false => format!("loft,{t},{}{}", t % 5, if name == "level" { "" } else { ".5" }),
        };
        let rows = scan(&format!("entity_id,t,{name}"), 30 + readings, row, &[]).ok().json_lines();
        assert_eq!([&rows[0]["period"], &rows[1]["period"]], [3.0, 5.0], "{name} {readings}");
    }
}

#[test]
fn ids_that_differ_only_by_spaces_get_a_remark() {
    let row = |at: usize| format!("\"{}\",{},1.5", ["New York", "New\u{a0}York"][at / 10], at % 10);
    let said = scan("id,t,y", 20, row, &[]).ok().stderr;
    assert!(said.contains("in column `id` differ only by spaces"), "{said}");
}

#[test]
fn a_column_whose_types_clash_blocks_the_files_only_if_it_is_needed() {
    let dir = Sandbox::new();
    let rows = |from: usize, extra: &str| -> String {
        (from..from + 20)
            .map(|t| format!("{{\"t\":{t},\"y\":{},\"extra\":{extra}}}\n", t % 4))
            .collect()
    };
    dir.write("in/a.jsonl", rows(0, "1"));
    dir.write("in/b.jsonl", rows(20, r#"{"a":{"b":1,"c":2}}"#));
    assert_eq!(dir.run(&["scan", "in", "--format", "jsonl"]).ok().json()["period"], 4.0);
    dir.run(&["scan", "in", "--value", "extra"])
        .fails(2, "integers in in/a.jsonl but structs in in/b.jsonl");
}
