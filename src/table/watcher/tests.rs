use std::ops::Range;

use arrow::array::{AsArray, TimestampSecondArray};
use arrow::compute::concat_batches;
use arrow::datatypes::{Float64Type, TimestampSecondType};
use rand::Rng;

use super::*;
use crate::Length;
use crate::series::testing::{midnight, noise, rng, wave};
use crate::table::ScanOptions;
use crate::table::columns::cell_text;
use crate::table::testing::{floats, ints, table, texts};

/// Rows are ten minutes apart.
const STEP: i64 = 600;
const DAY: i64 = 144;

/// A host, the number of a step, and a value.
type Cells = (&'static str, i64, f64);

fn batch(rows: &[Cells]) -> RecordBatch {
    let seconds = rows.iter().map(|row| midnight("2024-01-01") + STEP * row.1);
    table([
        ("host", texts(rows.iter().map(|row| row.0))),
        ("time", Arc::new(TimestampSecondArray::from_iter_values(seconds))),
        ("load", floats(rows.iter().map(|row| row.2))),
    ])
}

/// A daily cycle that drops to zero in the `outage`.
fn load(host: &'static str, steps: Range<i64>, outage: Range<i64>) -> Vec<Cells> {
    let noise = noise(host.len() as u64, steps.end as usize);
    let usual = |step: i64| 100.0 + 30.0 * wave(step as f64, DAY as f64) + noise[step as usize];
    steps.map(|step| (host, step, if outage.contains(&step) { 0.0 } else { usual(step) })).collect()
}

fn merged(series: impl IntoIterator<Item = Vec<Cells>>) -> Vec<Cells> {
    let mut rows: Vec<Cells> = series.into_iter().flatten().collect();
    rows.sort_by_key(|row| row.1);
    rows
}

fn options() -> WatchOptions {
    ScanOptions::new().id(["host"]).time("time").value(["load"]).into()
}

fn length(text: &str) -> Length {
    text.parse().unwrap()
}

fn update(watcher: &mut Watcher, rows: &[Cells]) -> Listing {
    let batch = batch(rows);
    watcher.update(batch.schema(), &[batch]).unwrap()
}

fn watched(rows: &[Cells]) -> Listing {
    update(&mut Watcher::new(options()).unwrap(), rows)
}

/// The events of rows that come in this order, as from a pipe.
fn in_order(watcher: &mut Watcher, rows: &[Cells]) -> Vec<String> {
    let batch = batch(rows);
    watcher.feed(batch.schema(), &[batch], Feed { sorts: false, ..Feed::BATCH }).unwrap();
    told(&watcher.hand_over().unwrap())
}

/// Each event as "event host kind-or-change step-of-its-start".
fn told(Listing { table, .. }: &Listing) -> Vec<String> {
    let told = |row: usize| {
        let cells = ["event", "host", "kind", "change"].map(|name| cell_text(&table[name], row));
        let start = table["start"].as_primitive::<TimestampSecondType>().value(row);
        let words: Vec<String> =
            cells.into_iter().flatten().filter(|word| !word.is_empty()).collect();
        format!("{} {}", words.join(" "), (start - midnight("2024-01-01")) / STEP)
    };
    (0..table.num_rows()).map(told).collect()
}

fn saved(watcher: &Watcher) -> Vec<u8> {
    let mut bytes = Vec::new();
    state::write(watcher.model.as_ref(), &watcher.fleet, &mut bytes).unwrap();
    bytes
}

fn reopened(bytes: &[u8]) -> Result<Watcher> {
    let (model, fleet) = state::read(bytes, &options())?;
    Ok(Watcher { model, fleet, ..Watcher::new(options())? })
}

#[test]
fn an_outage_is_raised_at_its_first_row_and_resolved_once() {
    let (mut watcher, rows) = (Watcher::new(options()).unwrap(), load("a", 0..1600, 1400..1420));
    assert_eq!(told(&update(&mut watcher, &rows[..1400])), [""; 0]);
    assert_eq!(told(&update(&mut watcher, &rows[1400..1401])), ["raised a low 1400"]);
    assert!(watcher.metrics().contains("periodik_alert{host=\"a\",kind=\"low\"} 1\n"));
    assert_eq!(told(&update(&mut watcher, &rows[1401..1420])), [""; 0]);
    assert_eq!(told(&update(&mut watcher, &rows[1420..1430])), ["resolved a low 1400"]);
    assert_eq!(told(&update(&mut watcher, &rows[1430..])), [""; 0]);
    let page = watcher.metrics();
    assert!(page.contains("kind=\"low\"} 0\n") && page.contains("_seconds{host=\"a\"} 86400\n"));
}

#[test]
fn neither_cuts_nor_restarts_nor_replays_change_the_events_or_the_state() {
    let rows = merged([
        load("a", 0..1500, 1300..1320),
        load("bb", 500..1500, 1400..1410),
        load("ccc", 0..900, 0..0),
    ]);
    let mut whole = Watcher::new(options()).unwrap();
    let expected = update(&mut whole, &rows).table;
    assert!(expected.num_rows() >= 5);
    let (mut rng, mut done, mut events) = (rng(1), 0, Vec::new());
    let mut watcher = Watcher::new(options()).unwrap();
    while done < rows.len() {
        let from = done.saturating_sub(rng.random_range(0..2) * rng.random_range(0..300));
        done = rows.len().min(done + rng.random_range(1..120));
        events.push(update(&mut watcher, &rows[from..done]).table);
        watcher = reopened(&saved(&watcher)).unwrap();
    }
    assert_eq!(concat_batches(&expected.schema(), &events).unwrap(), expected);
    assert!(saved(&watcher) == saved(&whole));
}

#[test]
fn history_that_is_learnt_gives_no_event_and_serves_at_once() {
    let (mut watcher, past) =
        (Watcher::new(options()).unwrap(), batch(&load("a", 0..1400, 700..720)));
    assert_eq!(watcher.learn(past.schema(), &[past]).unwrap(), [""; 0]);
    let events = update(&mut watcher, &load("a", 1400..1440, 1400..1410));
    assert_eq!(told(&events), ["raised a low 1400", "resolved a low 1400"]);
}

#[test]
fn a_series_falls_silent_by_the_rows_of_others_and_is_forgotten() {
    let mut watcher = Watcher::new(options().forget(length("2d"))).unwrap();
    let first = merged([load("a", 0..720, 0..0), load("bb", 0..700, 0..0)]);
    let events = update(&mut watcher, &first);
    assert_eq!((told(&events), watcher.series_count()), (vec!["raised bb silent 700".into()], 2));
    let events = update(&mut watcher, &load("a", 720..1000, 0..0));
    assert_eq!((told(&events), watcher.series_count()), (vec!["resolved bb silent 700".into()], 1));
    assert!(events.remarks[0].starts_with("1 series forgotten"), "{:?}", events.remarks);
    let before = saved(&watcher);
    let mut watcher = reopened(&before).unwrap();
    assert_eq!(told(&update(&mut watcher, &first)), [""; 0]);
    assert!(saved(&watcher) == before);
}

#[test]
fn a_gap_is_one_silence_in_a_fleet_and_beside_a_slower_series() {
    let with_gap = |host| [load(host, 0..400, 0..0), load(host, 460..800, 0..0)].concat();
    let hosts = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    let mut slow = load("slow", 0..800, 0..0);
    slow.retain(|row| row.1 % 72 == 36);
    let beside_slow = merged([with_gap("a"), slow]);
    for (rows, hosts) in [(merged(hosts.map(with_gap)), &hosts[..]), (beside_slow, &hosts[..1])] {
        let mut events = told(&watched(&rows));
        events.retain(|event| event.starts_with("raised") && event.contains("silent"));
        let expected: Vec<_> =
            hosts.iter().map(|host| format!("raised {host} silent 400")).collect();
        assert_eq!(events, expected);
    }
}

#[test]
fn a_slow_series_with_wrong_times_silences_no_other() {
    for (ahead, from) in [(4, 0), (365 * DAY, 0), (24, 400)] {
        let mut rows = merged([load("a", 0..700, 0..0), load("bb", 0..700, 0..0)]);
        rows.retain(|row| row.0 == "a" || row.1 % 12 == 0 && row.1 > 200);
        rows.iter_mut().filter(|row| row.0 == "bb" && row.1 >= from).for_each(|row| row.1 += ahead);
        let events = in_order(&mut Watcher::new(options()).unwrap(), &rows);
        assert!(!events.iter().any(|event| event.contains(" a ")), "{ahead}: {events:?}");
    }
}

#[test]
fn silence_is_raised_after_a_first_series_from_the_future_has_ended() {
    let first = [("ccc", 365 * DAY, 1.0), ("ccc", 365 * DAY + 1, 1.0)];
    let rows = [&first[..], &merged([load("a", 0..720, 0..0), load("bb", 0..700, 0..0)])].concat();
    assert_eq!(in_order(&mut Watcher::new(options()).unwrap(), &rows), ["raised bb silent 700"]);
}

#[test]
fn a_series_is_judged_again_once_its_clock_has_been_put_right() {
    let mut rows = load("a", 0..1500, 1450..1460);
    rows[1400..1404].iter_mut().for_each(|row| row.1 += 365 * DAY);
    let events = in_order(&mut Watcher::new(options()).unwrap(), &rows);
    assert_eq!(events[events.len() - 2..], ["raised a low 1450", "resolved a low 1450"]);
}

#[test]
fn an_older_and_longer_gap_does_not_hide_a_wrong_leap() {
    let mut rows = load("a", 0..1500, 1450..1460);
    rows[1400..1403].iter_mut().for_each(|row| row.1 += DAY);
    let after_1970 = [&[("a", -54 * 365 * DAY, 100.0)], &rows[..]].concat();
    rows.retain(|row| !(800..800 + 3 * DAY).contains(&row.1));
    for rows in [after_1970, rows] {
        let events = in_order(&mut Watcher::new(options()).unwrap(), &rows);
        assert!(events.contains(&"raised a low 1450".to_owned()), "{events:?}");
    }
}

#[test]
fn a_series_whose_dates_race_ahead_costs_no_other_its_history() {
    let (before, after) = (load("a", 0..700, 0..0), load("a", 700..800, 780..790));
    let racing = |from: i64| (0..60).map(move |week| ("bb", from + 7 * DAY * week, 1.0));
    let burst: Vec<Cells> = racing(365 * DAY).take(20).chain(after.clone()).collect();
    // They take turns, and change places once.
    let turn = |(round, (own, other))| if round < 5 { [own, other] } else { [other, own] };
    let turns = |from| {
        let rounds = after.iter().copied().zip(racing(from)).enumerate();
        rounds.flat_map(turn).chain(after[60..].iter().copied()).collect()
    };
    let mut once_wrong = before.clone();
    once_wrong[600..604].iter_mut().for_each(|row| row.1 += 3650 * DAY);
    let streams = [
        (&before, burst.clone()),
        (&before, turns(365 * DAY)),
        (&before, turns(700)),
        (&once_wrong, burst),
    ];
    for (before, rows) in streams {
        let events =
            in_order(&mut Watcher::new(options()).unwrap(), &[&before[..], &rows].concat());
        assert!(events.contains(&"raised a low 780".to_owned()), "{events:?}");
        assert!(events.contains(&"resolved a low 780".to_owned()), "{events:?}");
    }
}

#[test]
fn the_clock_goes_on_when_only_slow_series_far_ahead_are_left() {
    let daily = |host, days| (0..days).map(move |day| (host, (365 + day) * DAY, 1.0)).collect();
    let rows = [load("a", 0..700, 0..0), merged([daily("bb", 200), daily("ccc", 180)])].concat();
    let events = in_order(&mut Watcher::new(options()).unwrap(), &rows);
    assert!(events.contains(&format!("raised ccc silent {}", (365 + 180) * DAY)), "{events:?}");
}

#[test]
fn neither_a_hasty_newcomer_nor_an_old_fast_series_holds_up_a_slow_fleet() {
    let daily = |host, days: Range<i64>| days.map(|day| (host, day * DAY, 1.0)).collect();
    let fleet = |days: Range<i64>| {
        merged([daily("a", days.clone()), daily("bb", days.start..days.end.min(65))])
    };
    let hasty = vec![("ccc", 60 * DAY, 1.0), ("ccc", 60 * DAY + 1, 1.0)];
    let with_newcomer = merged([fleet(0..72), hasty, daily("ccc", 61..72)]);
    let with_backfill = [fleet(0..60), load("ccc", 0..1000, 0..0), fleet(60..72)].concat();
    let mut once_wrong = with_backfill.clone();
    once_wrong[60..68].iter_mut().for_each(|row| row.1 += 3650 * DAY);
    let mut out_of_order = with_backfill.clone();
    out_of_order[520..560].rotate_left(20);
    let strayed = |ahead: i64| {
        let mut rows = with_backfill.clone();
        rows[620..622].iter_mut().for_each(|row| row.1 += ahead);
        rows
    };
    let [to_the_present, far] = [59 * DAY - 501, 3650 * DAY].map(strayed);
    for rows in [with_newcomer, with_backfill, once_wrong, out_of_order, to_the_present, far] {
        let events = in_order(&mut Watcher::new(options()).unwrap(), &rows);
        assert!(events.contains(&format!("raised bb silent {}", 65 * DAY)), "{events:?}");
    }
}

#[test]
fn wrong_dates_cost_no_other_series_and_do_not_last() {
    let rows = merged([load("a", 0..700, 0..0), load("bb", 300..700, 650..655)]);
    for wrong in [301..302, 400..403] {
        let mut rows = rows.clone();
        let rows_of_bb = rows.iter_mut().filter(|row| row.0 == "bb" && wrong.contains(&row.1));
        rows_of_bb.zip(70..).for_each(|(row, years)| row.1 += years * 365 * DAY);
        let events = in_order(&mut Watcher::new(options()).unwrap(), &rows);
        assert!(events.iter().all(|event| event.contains(" bb ")), "{events:?}");
        assert!(events.contains(&"raised bb low 650".to_owned()), "{events:?}");
    }
}

#[test]
fn a_slow_cycle_raises_nothing_before_it_is_known_but_its_outage() {
    let value = |(step, x): (i64, f64)| match step {
        900..910 => 0.0,
        _ => 100.0 + 30.0 * wave(step as f64, 1440.0) + 2.0 * x,
    };
    for seed in 0..4 {
        let row = |(step, x)| ("a", step, value((step, x)));
        let rows: Vec<_> = (200 * seed as i64..1300).zip(noise(seed, 1300)).map(row).collect();
        assert_eq!(told(&watched(&rows)), ["raised a low 900", "resolved a low 900"]);
    }
}

#[test]
fn a_host_whose_clock_is_a_year_ahead_silences_no_other() {
    let ahead =
        |host| load(host, 0..700, 0..0).into_iter().map(|row| (row.0, row.1 + 365 * DAY, row.2));
    let rows = load("a", 0..700, 0..0).into_iter().zip(ahead("bb")).zip(ahead("ccc"));
    let mut watcher = Watcher::new(options()).unwrap();
    for ((a, b), c) in rows {
        assert_eq!(told(&update(&mut watcher, &[a, b, c])), [""; 0]);
    }
    assert_eq!(watcher.series_count(), 3);
}

#[test]
fn the_last_series_falls_silent_when_it_is_told_the_time() {
    let mut watcher = Watcher::new(options()).unwrap();
    update(&mut watcher, &load("a", 0..5 * DAY, 0..0));
    assert_eq!(told(&watcher.advance("2024-01-06 00:10").unwrap()), [""; 0]);
    assert_eq!(told(&watcher.advance("2024-01-06 03:00").unwrap()), ["raised a silent 720"]);
    assert_eq!(told(&update(&mut watcher, &load("a", 750..760, 0..0))), ["resolved a silent 720"]);
}

#[test]
fn a_row_from_the_far_future_silences_nothing_and_blocks_nothing() {
    let mut watcher = Watcher::new(options()).unwrap();
    let both =
        |steps: Range<i64>| merged([load("a", steps.clone(), 1010..1015), load("bb", steps, 0..0)]);
    update(&mut watcher, &both(0..1000));
    assert_eq!(told(&update(&mut watcher, &[("a", 500_000, 1.0)])), [""; 0]);
    let events = update(&mut watcher, &both(1000..1040));
    assert_eq!(told(&events), ["raised a low 1010", "resolved a low 1010"]);
    assert!(events.remarks[0].contains("far ahead"), "{:?}", events.remarks);
}

#[test]
fn late_rows_and_series_past_the_limit_get_a_remark() {
    let mut watcher = Watcher::new(options().max_series(1)).unwrap();
    update(&mut watcher, &load("a", 0..50, 0..0));
    let before = saved(&watcher);
    let expected = [
        "1 row passed over, for a time no later than the series' latest, as in \"a\"",
        "1 row of new series refused, since --max-series is 1, as in \"bb\"",
    ];
    assert_eq!(update(&mut watcher, &[("a", 20, 1e9), ("bb", 50, 1.0)]).remarks, expected);
    assert!(saved(&watcher) == before);
}

#[test]
fn a_collector_that_changes_pace_is_one_change_and_is_learnt_again() {
    let (mut rng, mut heap) = (rng(3), 0.0);
    let row = |step: i64| {
        let pace = if step < 3000 { 10.0 } else { 30.0 };
        heap = if heap > 400.0 { 0.0 } else { heap + pace * rng.random_range(0.3..1.7) };
        ("a", step, 200.0 + heap)
    };
    let (rows, mut watcher) =
        ((0..5000).map(row).collect::<Vec<_>>(), Watcher::new(options()).unwrap());
    update(&mut watcher, &rows[..3000]);
    let events = update(&mut watcher, &rows[3000..]);
    let (cycles, incidents): (Vec<_>, Vec<_>) =
        told(&events).into_iter().partition(|event| event.starts_with("cycle"));
    let [cycle] = &cycles[..] else { panic!("{cycles:?}") };
    let start: i64 = cycle.rsplit(' ').next().unwrap().parse().unwrap();
    let is_one =
        incidents.iter().all(|event| event.rsplit(' ').next() == incidents[0].rsplit(' ').next());
    assert!((start - 3000).abs() < 50 && is_one, "{cycle} {incidents:?}");
    let period = events.table["period"].as_primitive::<Float64Type>().iter().flatten().next();
    assert!((13.0..17.0).contains(&(period.unwrap() / STEP as f64)), "{period:?}");
    assert!(
        !watcher
            .metrics()
            .lines()
            .any(|line| line.starts_with("periodik_alert") && line.ends_with('1'))
    );
}

#[test]
fn a_cycle_that_starts_and_stops_is_told_of_twice() {
    let swing =
        |step: i64| if (1000..2000).contains(&step) { 4.0 * wave(step as f64, 17.0) } else { 0.0 };
    let rows: Vec<_> =
        (0..).zip(noise(5, 3000)).map(|(step, x)| ("a", step, 50.0 + x + swing(step))).collect();
    let cycles: Vec<_> =
        told(&watched(&rows)).into_iter().filter(|event| event.starts_with("cycle")).collect();
    let [started, stopped] = &cycles[..] else { panic!("{cycles:?}") };
    for (event, words, step) in
        [(started, "cycle a started ", 1000), (stopped, "cycle a stopped ", 2000)]
    {
        let start: i64 = event.strip_prefix(words).expect(event).parse().unwrap();
        assert!((start - step).abs() < 34, "{event}");
    }
}

#[test]
fn a_job_that_misses_its_run_is_raised() {
    let runs = |days: Range<i64>| {
        let rows: Vec<_> = days.map(|day| ("a", day * DAY + 12, 0.0)).collect();
        batch(&rows).project(&[0, 1]).unwrap()
    };
    let mut watcher =
        Watcher::new(ScanOptions::new().id(["host"]).time("time").events(true)).unwrap();
    watcher.learn(runs(0..30).schema(), &[runs(0..30)]).unwrap();
    let mut update = |runs: RecordBatch, now| {
        let events = watcher.update(runs.schema(), &[runs]).unwrap();
        [told(&events), told(&watcher.advance(now).unwrap())].concat()
    };
    assert_eq!(update(runs(0..0), "2024-01-31 01:00"), [""; 0]);
    assert_eq!(update(runs(0..0), "2024-01-31 06:00"), ["raised a missed 4332"]);
    assert_eq!(update(runs(31..32), "2024-02-01 06:00"), ["resolved a missed 4332"]);
}

#[test]
fn the_state_stops_growing_once_the_window_is_full() {
    let mut watcher = Watcher::new(options().window(length("7d"))).unwrap();
    let mut size = |days: Range<i64>| {
        update(&mut watcher, &load("a", days.start * DAY..days.end * DAY, 0..0));
        saved(&watcher).len()
    };
    // 32 days are a whole number of chunks.
    let (early, late) = (size(0..16), size(16..48));
    assert!(late < early + early / 10, "{early} {late}");
}

#[test]
fn labels_are_escaped_and_get_legal_names() {
    let rows = table([
        ("1 kind", texts(["a\"b\\c\nd"; 20])),
        ("kind", texts(["x"; 20])),
        ("t", ints(0..20)),
        ("y", floats(noise(1, 20))),
    ]);
    let mut watcher =
        Watcher::new(ScanOptions::new().id(["1 kind", "kind"]).time("t").prefix("p_")).unwrap();
    watcher.update(rows.schema(), &[rows]).unwrap();
    let page = watcher.metrics();
    assert!(
        page.contains(r#"periodik_value{label_1_kind="a\"b\\c\nd",label_kind="x"} "#),
        "{page}"
    );
}

#[test]
fn a_damaged_or_later_state_is_refused() {
    let mut watcher = Watcher::new(options()).unwrap();
    update(&mut watcher, &merged([load("a", 0..600, 0..0), load("bb", 0..600, 0..0)]));
    let whole = String::from_utf8(saved(&watcher)).unwrap();
    let lines: Vec<&str> = whole.lines().collect();
    for (text, cause) in [
        (whole[..whole.len() - 40].to_owned(), "line 3"),
        (lines[..2].join("\n"), "it holds 1 of its 2 series"),
        ([lines[0], lines[1], lines[1]].join("\n"), "line 3: its numbers make no sense"),
        (whole.replace("\"count\":600", "\"count\":3"), "line 2: its numbers make no sense"),
        (whole.replacen("\"version\":1", "\"version\":2", 1), "version 2"),
        ("host,time,load\n".to_owned(), "not a state of periodik watch"),
    ] {
        let error = reopened(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn nothing_in_the_sample_of_version_1_is_dropped() {
    let sample = include_bytes!("../../../tests/states/v1");
    assert!(saved(&reopened(sample).unwrap()) == sample);
}

#[test]
fn a_fit_that_makes_no_sense_is_made_again_at_once() {
    let (mut watcher, rows) = (Watcher::new(options()).unwrap(), load("a", 0..1440, 1400..1410));
    update(&mut watcher, &rows[..1400]);
    let text = String::from_utf8(saved(&watcher)).unwrap().replace("\"tracker\":", "\"lost\":");
    let events = update(&mut reopened(text.as_bytes()).unwrap(), &rows[1400..]);
    assert_eq!(told(&events), ["raised a low 1400", "resolved a low 1400"]);
}

#[test]
fn rows_with_no_time_are_refused() {
    let rows = table([("y", floats(noise(1, 40)))]);
    let error =
        Watcher::new(WatchOptions::new()).unwrap().update(rows.schema(), &[rows]).unwrap_err();
    assert!(error.to_string().contains("--time"), "{error}");
}
