//! Seeded: a table whose time runs across the columns reads as its long form does.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::run::Sandbox;

/// The headings, and for each row its own cells, its id and the time of each of its values.
struct Layout {
    header: Vec<String>,
    rows: Vec<(String, String, Vec<String>)>,
    /// In steps.
    period: usize,
}

fn series_a_row(rng: &mut ChaCha8Rng, headings: Vec<String>, times: Vec<String>) -> Layout {
    let row = |k| (format!("shop {k}"), format!("shop {k}"), times.clone());
    let rows = (0..rng.random_range(1..5)).map(row).collect();
    Layout { header: [vec!["name".into()], headings].concat(), rows, period: 7 }
}

fn layout(kind: u64, rng: &mut ChaCha8Rng) -> Layout {
    let first = date(rng.random_range(1990..2020), 1, rng.random_range(1..29));
    let days = |count| (0..count).map(move |day: i32| first + day.days());
    let spelled = |days: &[Date], pattern| {
        days.iter().map(|d| d.strftime(pattern).to_string()).collect::<Vec<_>>()
    };
    let numbered = |word: &str, range: std::ops::Range<i16>| {
        range.map(|n| format!("{word}{n}")).collect::<Vec<_>>()
    };
    let sites = if rng.random() { &["north", "south"][..] } else { &["north"] };
    let keyed = |key: &str, headings: Vec<String>, keys: Vec<(String, Vec<String>)>| Layout {
        period: headings.len(),
        header: [vec!["name".into(), key.into()], headings].concat(),
        rows: (sites.iter())
            .flat_map(|site| {
                keys.iter().map(move |(key, times)| {
                    (format!("{site},{key}"), site.to_string(), times.clone())
                })
            })
            .collect(),
    };
    match kind {
        0 => {
            let days: Vec<_> = days(56).collect();
            let pattern =
                ["%F", "%-m/%-d/%y", "%d.%m.%Y", "X%Y.%m.%d", "%Y%m%d", "%F 00:00:00", "%d %b %Y"];
            let headings = spelled(&days, *pattern.choose(rng).unwrap());
            series_a_row(rng, headings, spelled(&days, "%F"))
        }
        1 => {
            let word = *["d_", "Day ", "t", "V", ""].choose(rng).unwrap();
            series_a_row(rng, numbered(word, 1..57), numbered("", 1..57))
        }
        2 => {
            let word = *["", "Y", "sales_"].choose(rng).unwrap();
            series_a_row(rng, numbered(word, 1960..2016), numbered("", 1960..2016))
        }
        3 => {
            let months = |year| (1..=12).map(|month| date(year, month, 1)).collect::<Vec<_>>();
            let headings =
                spelled(&months(2000), *["%b", "%B", "%^b", "M%m", "%-m"].choose(rng).unwrap());
            let years = (first.year()..first.year() + 9)
                .map(|y| (y.to_string(), spelled(&months(y), "%F")));
            keyed("Year", headings, years.collect())
        }
        _ => {
            let slots = *[24, 48].choose(rng).unwrap();
            let clock = |slot: i16| {
                format!("{:02}:{:02}", slot * 24 / slots, slot * 24 % slots * 60 / slots)
            };
            let headings = match rng.random_range(0..6) {
                5 if slots == 24 => (0..24)
                    .map(|hour| jiff::civil::time(hour, 0, 0, 0).strftime("%-I %p").to_string())
                    .collect(),
                0 => (0..slots).map(clock).collect(),
                1 => {
                    (0..slots).map(|slot| format!("{}-{}", clock(slot), clock(slot + 1))).collect()
                }
                2 => numbered("", 0..slots),
                3 => numbered("H", 1..slots + 1),
                _ => numbered("hour_", 0..slots),
            };
            let day = |day: Date| {
                (day.to_string(), (0..slots).map(|slot| format!("{day} {}", clock(slot))).collect())
            };
            keyed("date", headings, days(8).map(day).collect())
        }
    }
}

/// The table in its layout, and in long form.
fn files(layout: &Layout, rng: &mut ChaCha8Rng) -> (String, String) {
    let (mut wide, mut long) = (layout.header.join(","), "name,time,value".to_owned());
    let (flag, gap) = *[("", ""), (" e", ":"), ("", "NA")].choose(rng).unwrap();
    for (own, id, times) in &layout.rows {
        wide += &format!("\n{own}");
        for (step, time) in times.iter().enumerate() {
            let angle = std::f64::consts::TAU * step as f64 / layout.period as f64;
            let value = (60.0 + 50.0 * angle.sin()) as i32 + rng.random_range(0..3);
            let cell = if rng.random_bool(0.02) { String::new() } else { format!("{value}.5") };
            let dress = if cell.is_empty() {
                gap
            } else if rng.random_bool(0.1) {
                flag
            } else {
                ""
            };
            wide += &format!(",{cell}{dress}");
            long += &format!("\n{id},{time},{cell}");
        }
    }
    (wide + "\n", long + "\n")
}

fn picked(rows: &[Value], columns: &[&str]) -> Vec<Vec<Value>> {
    rows.iter().map(|row| columns.iter().map(|column| row[column].clone()).collect()).collect()
}

#[test]
fn a_table_reads_back_the_same_in_any_layout() {
    for seed in 0..50 {
        let (dir, rng) = (Sandbox::new(), &mut ChaCha8Rng::seed_from_u64(seed));
        let layout = layout(seed % 5, rng);
        let (wide, long) = files(&layout, rng);
        dir.write("wide.csv", &wide);
        dir.write("long.csv", long);
        let run = |command, file| dir.run(&[command, file, "--format", "jsonl"]).ok().json_lines();
        let [found, expected] = ["wide.csv", "long.csv"].map(|file| run("scan", file));
        let columns = ["name", "verdict", "periods", "period_unit", "points", "p_value"];
        assert_eq!(picked(&found, &columns), picked(&expected, &columns), "seed {seed}: {wide}");
        assert!(
            found.iter().all(|row| row["season_length"] == layout.period),
            "seed {seed}: {found:?}"
        );
        let [found, expected] = ["wide.csv", "long.csv"].map(|file| run("annotate", file));
        let columns = ["name", "value", "expected", "score"];
        assert_eq!(picked(&found, &columns), picked(&expected, &columns), "seed {seed}");
    }
}

/// Three shops, with a weekly cycle under these headings.
fn shops(headings: impl Iterator<Item = String>) -> Sandbox {
    let (dir, headings) = (Sandbox::new(), headings.collect::<Vec<_>>());
    let cells: String = (0..headings.len()).map(|day| format!(",{}.50", day % 7)).collect();
    dir.write("in.csv", format!("shop,{}\na{cells}\nb{cells}\nc{cells}\n", headings.join(",")));
    dir
}

#[test]
fn annotate_gives_the_long_form_and_its_model_reads_the_next_table() {
    let dir = shops((1..29).map(|day| format!("2024-02-{day:02}")));
    let out = dir.run(&["annotate", "in.csv", "--save-model", "m.json"]).ok();
    assert!(
        out.stderr.contains("using --across --id shop --time time --value value"),
        "{}",
        out.stderr
    );
    assert!(out.stdout.starts_with("shop,time,value,trend,"));
    assert!(out.stdout.lines().nth(30).unwrap().starts_with("b,2024-02-02,1.50,"));
    dir.run(&["annotate", "in.csv", "-o", "in.csv"]).fails(2, "lose its rows as they are");

    dir.write("next.csv", "shop,2024-02-29\na,0.5\nb,9\n");
    let next =
        dir.run(&["annotate", "next.csv", "--across", "--model", "m.json", "--format", "jsonl"]);
    assert_eq!(picked(&next.ok().json_lines(), &["anomaly"]), [[false], [true]]);
}

#[test]
fn flags_overrule_the_guess() {
    let count = |dir: &Sandbox, flags: &[&str]| {
        dir.run(&[&["scan", "in.csv", "--format", "jsonl"], flags].concat()).ok().json_lines().len()
    };
    let dated = shops((1..29).map(|day| format!("2024-02-{day:02}")));
    assert_eq!(count(&dated, &[]), 3);
    assert_eq!(count(&dated, &["--no-across"]), 28);
    assert_eq!(count(&dated, &["--value", "2024-02-01"]), 1);

    let unknown = shops((0..70).map(|day| format!("reading{day}")));
    unknown.run(&["scan", "in.csv"]).fails(2, "give --across if each row is a series");
    assert_eq!(count(&unknown, &["--across"]), 3);
}

#[test]
fn numbered_series_beside_a_time_are_not_taken_for_times() {
    let dir = Sandbox::new();
    for (word, time) in [("", "2024-01-01 10:"), ("d", "2024-01-01 10:"), ("s", "2024-01-")] {
        let header: String = (1..=24).map(|n| format!(",{word}{n}")).collect();
        let rows: String = (10..30).map(|t| format!("{time}{t}{}\n", ",1.5".repeat(24))).collect();
        dir.write("in.csv", format!("time{header}\n{rows}"));
        assert_eq!(dir.run(&["scan", "in.csv", "--format", "jsonl"]).ok().json_lines().len(), 24);
    }
}

#[test]
fn columns_with_no_names_are_times_only_beside_a_label_or_with_the_flag() {
    let dir = Sandbox::new();
    let cells =
        |count: usize| (0..count).map(|step| format!(",{}.5", step % 12)).collect::<String>();
    let header: String = (2..50).map(|n| format!(",V{n}")).collect();
    dir.write("m4.csv", format!("V1{header}\nM1{0}\nM2{0}\n", cells(48)));
    let rows = dir.run(&["scan", "m4.csv", "--format", "jsonl"]).ok().json_lines();
    assert_eq!(
        picked(&rows, &["period", "points"]),
        [[Value::from(12.0), 48.into()], [12.0.into(), 48.into()]]
    );

    dir.write(
        "years.csv",
        (1990..2000).map(|year| format!("{year}{}\n", cells(12))).collect::<String>(),
    );
    dir.run(&["scan", "years.csv"]).fails(2, "give --across if they are its months");
    let row = dir.run(&["scan", "years.csv", "--across", "--format", "jsonl"]).ok().json();
    assert_eq!(row["period_label"], "1y");
}

#[test]
fn months_need_their_years_which_may_have_any_name_and_place() {
    let (dir, months) = (Sandbox::new(), "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec");
    let cells = "1,3,6,8,9,9,8,6,4,2,1,0";
    let rows: String =
        (0..20).map(|n| format!("{cells},{},{}\n", 1800 + 7 * n, 2000 + n)).collect();
    dir.write("in.csv", format!("{months},Summe,Jahr\n{rows}"));
    let out = dir.run(&["scan", "in.csv", "--format", "jsonl"]).ok();
    assert!(out.stderr.contains("--time Jahr,month"), "{}", out.stderr);
    assert_eq!(out.json()["period_label"], "1y");

    dir.write("in.csv", format!("{months}\n{}", format!("{cells}\n").repeat(20)));
    dir.run(&["scan", "in.csv"]).fails(2, "no other column says which");
}

#[test]
fn no_heading_is_lost_to_its_language_or_to_a_footnote() {
    let dir = Sandbox::new();
    let rows: String =
        (2000..2020).map(|year| format!("{year},1,3,6,8,9,9,8,6,4,2,1,0\n")).collect();
    for months in [
        "Jan,Feb,Mär,Apr,Mai,Jun,Jul,Aug,Sep,Okt,Nov,Dez",
        "janv.,févr.,mars,avr.,mai,juin,juil.,août,sept.,oct.,nov.,déc.",
        "Ene,Feb,Mar,Abr,May,Jun,Jul,Ago,Sep,Oct,Nov,Dic",
    ] {
        dir.write("in.csv", format!("Year,{months}\n{rows}"));
        assert_eq!(dir.run(&["scan", "in.csv", "--format", "jsonl"]).ok().json()["points"], 240);
    }

    let years = "2014,2015,2016,2017,2018,2019,Mean,2020*,2021,2022 (e),2023(p)";
    dir.write("in.csv", format!("name,{years}\nnorth,3,1,4,1,5,9,4,2,6,5,3\n"));
    let out = dir.run(&["scan", "in.csv", "--format", "jsonl"]).ok();
    assert_eq!(out.json()["points"], 10);
    assert!(out.stderr.contains("`2014` to `2023(p)`, but for `Mean`"), "{}", out.stderr);
}
