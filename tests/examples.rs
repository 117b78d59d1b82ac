//! The verdicts on the real series in `data/`.

use crate::run::Sandbox;

/// Each series of a file as "name verdict period".
fn verdicts(file: &str) -> Vec<String> {
    let path = format!("{}/data/{file}", env!("CARGO_MANIFEST_DIR"));
    let rows = Sandbox::new().run(&["scan", &path, "--format", "jsonl"]).ok().json_lines();
    let describe = |row: &serde_json::Value| {
        let name = row.get("series").unwrap_or(&row["column"]);
        let cells = [name, &row["verdict"], &row["period_label"]];
        cells.iter().filter_map(|cell| cell.as_str()).collect::<Vec<_>>().join(" ")
    };
    rows.iter().map(describe).collect()
}

#[test]
fn the_readme_s_first_command_gives_the_verdicts_that_it_shows() {
    let expected = [
        "co2 periodic 1y",
        "nile_flow drift",
        "sea_temperature periodic 1y",
        "sunspots periodic 11y",
        "us_gdp drift",
        "us_investment_growth noise",
    ];
    assert_eq!(verdicts("sampler.csv"), expected);
}

#[test]
fn each_example_file_gives_its_verdicts() {
    assert_eq!(verdicts("co2.csv"), ["co2 periodic 1y"]);
    assert_eq!(verdicts("elnino.csv"), ["sea_temperature periodic 1y"]);
    assert_eq!(verdicts("nile.csv"), ["flow drift"]);
    assert_eq!(verdicts("sunspots.csv"), ["sunspots periodic 11"]);
    assert_eq!(verdicts("us_macro.csv"), ["real_gdp drift", "cpi drift", "population periodic 1y"]);
}

#[test]
fn the_heap_is_periodic_by_its_ring() {
    assert_eq!(verdicts("heap.csv"), ["heap_mb periodic 1.35"]);
}

#[test]
fn the_blizzard_is_one_incident() {
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/data/departures.csv");
    let found = Sandbox::new().run(&["alerts", data, "--direction", "down", "--format", "jsonl"]);
    let [blizzard] = &found.ok().json_lines()[..] else { panic!("there is not one incident") };
    assert_eq!(
        [&blizzard["start"], &blizzard["end"]],
        ["2013-02-08T15:00:00", "2013-02-09T13:00:00"]
    );
}
