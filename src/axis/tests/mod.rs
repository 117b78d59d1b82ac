mod business;
mod pipelines;

use rand::Rng;
use rand::seq::SliceRandom;

use super::*;
use crate::Verdict;
use crate::series::testing::*;
use crate::series::{DAY, MONTH, NO_TIME, Stamps, Times, Values, WEEK, YEAR};

fn judged(series: Series<'_>) -> Analysis {
    analyse(&series, &Options::default()).unwrap()
}

fn labels(analysis: &Analysis) -> Vec<String> {
    let mut labels: Vec<_> =
        analysis.detection.periods.iter().map(|period| analysis.label_of(period)).collect();
    labels.sort();
    labels
}

#[track_caller]
fn assert_notes(analysis: &Analysis, text: &str) {
    let notes = analysis.detection.notes.join("; ");
    assert!(notes.contains(text), "{notes}");
}

fn daily_wave(times: &[i64]) -> Vec<f64> {
    noisy(times, 0.3, |time| wave(time as f64, DAY))
}

fn pulse(is_on: bool) -> f64 {
    10.0 * f64::from(is_on)
}

fn is_month_end(second: i64) -> bool {
    date_of(second + 86_400).day() == 1
}

fn is_weekday(second: i64) -> bool {
    date_of(second).weekday().to_monday_zero_offset() < 5
}

#[test]
fn hourly_rows_give_a_day() {
    let times = steps("2024-01-01", 3600, 500);
    let analysis = judged(naive(&times, &daily_wave(&times)));
    assert_eq!(analysis.detection.period(), Some(DAY));
    assert_eq!(analysis.label.as_deref(), Some("1d"));
    assert_eq!((analysis.period_samples, analysis.season_length), (Some(24.0), Some(24)));
    assert!(analysis.detection.notes.is_empty());
}

#[test]
fn a_near_miss_is_not_called_a_day() {
    let times = steps("2024-01-01", 3600, 2000);
    let values = noisy(&times, 0.1, |time| wave(time as f64, 86_164.0));
    assert_eq!(judged(naive(&times, &values)).label.as_deref(), Some("23h56m"));
}

#[test]
fn row_order_changes_nothing() {
    let mut rng = rng(1);
    let mut times = steps("2024-01-01", 3600, 700);
    times.retain(|_| rng.random_bool(0.9));
    times.extend_from_within(100..140);
    times.extend_from_within(100..110);
    let values = daily_wave(&times);
    let first = judged(naive(&times, &values));
    assert_eq!(labels(&first), ["1d"]);
    assert_notes(&first, "50 duplicates averaged");
    assert!((first.detection.missing - 0.1).abs() < 0.03);

    let mut rows: Vec<_> = times.into_iter().zip(values).collect();
    rows.shuffle(&mut rng);
    let (times, values): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    assert_eq!(judged(naive(&times, &values)).detection, first.detection);
}

#[test]
fn stray_and_blank_times_are_left_out() {
    let mut times = steps("2024-01-01", 3600, 500);
    let values = daily_wave(&times);
    (times[7], times[8], times[90], times[300]) = (0, 0, midnight("9999-12-31"), NO_TIME);
    let analysis = judged(stamped(&times, Stamps::Zoned(&berlin()), &values));
    assert_eq!(labels(&analysis), ["1d"]);
    assert_notes(&analysis, "1 row with no time left out; 3 stray times left out");
    assert!(analysis.detection.missing < 0.01);
}

#[test]
fn a_distant_batch_of_rows_is_left_out() {
    let times = [steps("1970-01-01", 60, 200), steps("2024-01-01", 60, 900)].concat();
    let analysis = judged(naive(&times, &noisy(&times, 0.3, |time| wave(time as f64, 3600.0))));
    assert_eq!(labels(&analysis), ["1h"]);
    assert_notes(&analysis, "200 of 1100 rows");
}

#[test]
fn jittered_scrapes_keep_their_step() {
    let mut rng = rng(2);
    let ticks: Vec<i64> = (0..1500).map(|i| i * 15_000 + rng.random_range(-2000..2000)).collect();
    let values = noisy(&ticks, 0.3, |tick| wave(tick as f64, 600_000.0));
    let times = Times::Instants { ticks: &ticks, per_second: 1000, zone: Stamps::Naive };
    let analysis = judged(Series { times, values: Values::Numbers(&values) });
    assert_eq!((analysis.label.as_deref(), analysis.season_length), (Some("10m"), Some(40)));
    assert_eq!(analysis.detection.missing, 0.0);
}

#[test]
fn a_business_week_is_five_steps() {
    let mut times = steps("2023-01-04", 86_400, 400);
    let is_friday = |time| is_weekday(time) && !is_weekday(time + 86_400);
    let blanks = noisy(&times, 1.0, |t| if is_weekday(t) { pulse(is_friday(t)) } else { f64::NAN });
    let with_blank_weekends = judged(naive(&times, &blanks));
    times.retain(|&time| is_weekday(time));
    let without = judged(naive(&times, &noisy(&times, 1.0, |time| pulse(is_friday(time)))));
    for analysis in [with_blank_weekends, without] {
        assert_eq!((analysis.detection.period(), analysis.season_length), (Some(WEEK), Some(5)));
        assert_eq!(analysis.detection.missing, 0.0);
    }
}

#[test]
fn a_cycle_may_run_on_through_weekends() {
    let mut times = steps("2023-01-04", 86_400, 500);
    times.retain(|&time| is_weekday(time));
    let values = noisy(&times, 0.1, |time| wave(time as f64, 10.0 * DAY));
    assert_eq!(labels(&judged(naive(&times, &values))), ["10d"]);
}

#[test]
fn calendar_rows_count_in_months() {
    for (months, cycle, label) in [(1, 12, "1y"), (3, 4, "1y"), (12, 11, "11y")] {
        for is_at_end in [false, true] {
            let rows: Vec<i64> = (0..90).collect();
            let time = |row: &i64| {
                let first = format!("{}-{:02}-01", 1900 + row * months / 12, 1 + row * months % 12);
                midnight(&first) - 86_400 * i64::from(is_at_end)
            };
            let times: Vec<i64> = rows.iter().map(time).collect();
            let values = noisy(&rows, 0.2, |row| wave(row as f64, cycle as f64));
            let analysis = judged(naive(&times, &values));
            assert_eq!(
                (analysis.label.as_deref(), analysis.season_length),
                (Some(label), Some(cycle))
            );
            assert_eq!(analysis.axis.step, Some(months as f64 * MONTH));
            assert!(analysis.detection.notes.is_empty(), "{:?}", analysis.detection.notes);
        }
    }
}

#[test]
fn monthly_jobs_are_a_month() {
    let times = steps("2021-01-10", 86_400, 1100);
    let is_last_weekday = |time: i64| {
        let next = (1..).map(|days| time + days * 86_400).find(|&day| is_weekday(day)).unwrap();
        is_weekday(time) && date_of(next).month() != date_of(time).month()
    };
    let jobs: [&dyn Fn(i64) -> bool; 4] = [
        &is_month_end,
        &|time| date_of(time).day() == 1,
        &|time| date_of(time).day() == 25,
        &is_last_weekday,
    ];
    for (job, runs) in jobs.into_iter().enumerate() {
        let analysis = judged(naive(&times, &noisy(&times, 1.0, |time| pulse(runs(time)))));
        assert_eq!(labels(&analysis), ["1mo"], "job {job}");
        assert_eq!(analysis.detection.period(), Some(MONTH));
        assert_eq!(analysis.detection.cycles.map(f64::round), Some(36.0));
    }
}

#[test]
fn a_month_end_job_is_found_beside_other_cycles() {
    let times = steps("2021-01-01", 86_400, 1461);
    let values = noisy(&times, 1.0, |time| {
        pulse(is_month_end(time)) + 0.4 * pulse(is_weekday(time)) + 3.0 * wave(time as f64, YEAR)
    });
    assert_eq!(labels(&judged(naive(&times, &values))), ["1mo", "1w", "1y"]);

    let times = steps("2023-01-01", 3600, 24 * 300);
    let values = noisy(&times, 0.3, |time| {
        pulse(is_month_end(time) && time % 86_400 >= 72_000) + wave(time as f64, DAY)
    });
    assert_eq!(labels(&judged(naive(&times, &values))), ["1d", "1mo"]);
}

#[test]
fn quarter_ends_and_thirty_days_are_not_a_month() {
    let times = steps("2019-01-01", 86_400, 1800);
    let values = noisy(&times, 0.5, |t| pulse(is_month_end(t) && date_of(t).month() % 3 == 0));
    assert_eq!(labels(&judged(naive(&times, &values))), ["3mo"]);
    let values = noisy(&times, 0.5, |time| pulse(time / 86_400 % 30 == 0));
    assert_eq!(labels(&judged(naive(&times, &values))), ["30d"]);
}

#[test]
fn each_series_follows_its_own_clock() {
    let zone = berlin();
    for first in ["2024-03-04", "2024-10-01"] {
        let times = steps(first, 3600, 1344);
        let offsets: Vec<i32> = times.iter().map(|&second| zone.offset_at(second)).collect();
        let local = noisy(&times, 0.5, |time| pulse(in_berlin(time) % 86_400 == 4 * 3600));
        let utc = noisy(&times, 0.5, |time| pulse(time % 86_400 == 4 * 3600));
        for stamps in [Stamps::Zoned(&zone), Stamps::Offsets(&offsets)] {
            for (values, clock) in [(&local, Clock::Wall), (&utc, Clock::Elapsed)] {
                let analysis = judged(stamped(&times, stamps, values));
                assert_eq!((labels(&analysis), analysis.axis.clock), (vec!["1d".into()], clock));
            }
        }
    }
}

#[test]
fn a_zone_can_be_given_for_utc_and_for_local_timestamps() {
    let options = Options { zone: Some(berlin()), ..Options::default() };
    for first in ["2024-03-04", "2024-10-01"] {
        let utc = steps(first, 3600, 1344);
        let values = noisy(&utc, 0.5, |time| pulse(in_berlin(time) % 86_400 == 4 * 3600));
        let analysis = analyse(&naive(&utc, &values), &options).unwrap();
        assert_eq!((labels(&analysis), analysis.axis.clock), (vec!["1d".into()], Clock::Wall));

        let local: Vec<i64> = utc.iter().map(|&time| in_berlin(time)).collect();
        let values = noisy(&utc, 0.5, |time| pulse(time % 25_200 == 0));
        let analysis = analyse(&naive(&local, &values), &options).unwrap();
        assert_eq!((labels(&analysis), analysis.detection.missing), (vec!["7h".into()], 0.0));
    }
}

#[test]
fn local_midnights_are_whole_days_apart() {
    let dates = steps("2024-01-01", 86_400, 400);
    let times: Vec<i64> = dates.iter().map(|date| date - (in_berlin(*date) - date)).collect();
    let values = noisy(&dates, 1.0, |date| pulse(is_weekday(date)));
    let analysis = judged(stamped(&times, Stamps::Zoned(&berlin()), &values));
    assert_eq!((analysis.label.as_deref(), analysis.season_length), (Some("1w"), Some(7)));
    assert!(analysis.detection.notes.is_empty());
}

fn totals(rises: &[f64], resets: &[usize]) -> Vec<f64> {
    let add = |total: &mut f64, (row, rise): (usize, &f64)| {
        *total = if resets.contains(&row) { *rise } else { *total + rise };
        Some(*total)
    };
    rises.iter().enumerate().scan(0.0, add).collect()
}

#[test]
fn a_dated_series_keeps_shares_of_alpha_for_the_calendar_and_for_another_clock() {
    let zone = berlin();
    // Hours over a change of the wall clock, and days over enough months for a month clock.
    for (step, stamps) in [(3600, Stamps::Zoned(&zone)), (86_400, Stamps::Naive)] {
        let times = steps("2024-03-20", step, 600);
        let values = noisy(&times, 2.0, |time| wave((time / step) as f64, 17.0));
        let alone = judged(in_rows(&values)).detection.p_value.unwrap();
        let with = |alpha: f64| {
            let options = Options { alpha, ..Options::default() };
            analyse(&stamped(&times, stamps, &values), &options).unwrap().detection
        };
        assert!((with(0.01).p_value.unwrap() / alone - 2.5).abs() < 1e-6);
        assert!(with(2.6 * alone).is_periodic() && !with(2.4 * alone).is_periodic());
    }
}

#[test]
fn a_counter_is_judged_by_its_increments() {
    let times = steps("2024-05-01", 3600, 1000);
    let rises = noisy(&times, 5.0, |time| 100.0 + 60.0 * wave(time as f64, DAY));
    let analysis = judged(naive(&times, &totals(&rises, &[333, 666])));
    assert_eq!((labels(&analysis), analysis.detection.points), (vec!["1d".into()], 1000));
    assert_notes(&analysis, "counter with 2 resets");

    let steady = totals(&noisy(&times, 5.0, |_| 100.0), &[150, 800]);
    assert_eq!(judged(naive(&times, &steady)).detection.verdict, Verdict::Drift);
}

#[test]
fn ramps_and_sawteeth_are_not_counters() {
    let rows: Vec<i32> = (0..600).collect();
    let ramp = judged(in_rows(&noisy(&rows, 0.0, |row| 0.1 * f64::from(row))));
    assert_eq!((ramp.detection.verdict, ramp.axis.is_counter), (Verdict::Drift, false));
    let stairs = noisy(&rows, 0.0, |row| f64::from(row / 5 % 12));
    assert_eq!(judged(in_rows(&stairs)).season_length, Some(60));
    let teeth = noisy(&rows, 0.1, |row| 1.0 + f64::from(row % 75));
    assert_eq!(judged(in_rows(&teeth)).season_length, Some(75));
}

#[test]
fn nightly_rows_can_show_a_period_of_under_a_night() {
    let mut rng = rng(3);
    let times: Vec<f64> =
        (0..200).map(|night| f64::from(night) + rng.random_range(-0.1..0.1)).collect();
    let values = noisy(&times, 0.1, |time| wave(time, 0.61));
    let options = Options { min_period: Some(0.2.into()), ..Options::default() };
    let analysis = analyse(&numbered(&times, &values), &options).unwrap();
    assert_eq!((analysis.label.as_deref(), analysis.season_length), (Some("0.61"), None));
}

#[test]
fn events_follow_the_wall_clock_too() {
    let mut ticks = steps("2024-03-04", 3600, 1344);
    ticks.retain(|&time| in_berlin(time) % 86_400 == 4 * 3600);
    let times = Times::Instants { ticks: &ticks, per_second: 1, zone: Stamps::Zoned(&berlin()) };
    let analysis = judged(Series { times, values: Values::Events });
    assert_eq!((labels(&analysis), analysis.axis.clock), (vec!["1d".into()], Clock::Wall));
    assert_eq!(analysis.season_length, None);
}

#[test]
fn states_are_judged_on_a_grid_or_as_a_sequence() {
    let states: Vec<_> = (0..200).map(|row| Some([0, 1, 0, 2, 3][row % 5])).collect();
    let values = Values::States(&states);
    let even: Vec<f64> = (0..200).map(|row| f64::from(row) * 3.0).collect();
    let analysis = judged(Series { times: Times::Numbers(&even), values });
    assert_eq!((analysis.detection.period(), analysis.season_length), (Some(15.0), Some(5)));

    let mut rng = rng(4);
    let uneven = totals(&(0..200).map(|_| rng.random_range(0.0..6.0)).collect::<Vec<_>>(), &[]);
    let analysis = judged(Series { times: Times::Numbers(&uneven), values });
    assert!((analysis.detection.period().unwrap() - 15.0).abs() < 1.5);
    assert_notes(&analysis, "a cycle of 5 rows");
}

#[test]
fn durations_limit_the_search() {
    let times = steps("2024-01-01", 3600, 2000);
    let values = noisy(&times, 0.3, |t| wave(t as f64, DAY) + wave(t as f64, 5.0 * 3600.0));
    let options = Options { max_period: Some("12h".parse().unwrap()), ..Options::default() };
    assert_eq!(labels(&analyse(&naive(&times, &values), &options).unwrap()), ["5h"]);
}

#[test]
fn the_cycle_is_folded_from_midnight() {
    let times = steps("2024-01-01", 3600, 500);
    let values = noisy(&times, 0.3, |time| pulse(time % 86_400 == 6 * 3600));
    let series = naive(&times, &values);
    let shape = judged(series).thumbnail(&series, 24);
    assert_eq!(
        shape.iter().map(|value| *value > 5.0).collect::<Vec<_>>(),
        (0..24).map(|hour| hour == 6).collect::<Vec<_>>()
    );
}

#[test]
fn odd_times_never_panic() {
    let odd = [NO_TIME, NO_TIME + 1, i64::MAX, 0, 1, 86_400, 1 << 40, -(1 << 50), 1_711_846_800];
    let zone = berlin();
    for seed in 0..300 {
        let mut rng = rng(seed);
        let (rows, step) =
            (rng.random_range(0..40), [0, 1, 3600, 86_400, 1 << 56][seed as usize % 5]);
        let share = rng.random_range(0.0..0.5f64).powi(2);
        let tick = |row: i64| {
            if rng.random_bool(share) { odd[rng.random_range(0..9)] } else { row * step }
        };
        let ticks: Vec<i64> = (0..rows).map(tick).collect();
        let values = noisy(&ticks, 1.0, |tick| if tick % 7 == 1 { f64::NAN } else { 0.0 });
        let numbers: Vec<f64> = ticks.iter().map(|&tick| tick as f64 * 1e289).collect();
        for series in [stamped(&ticks, Stamps::Zoned(&zone), &values), numbered(&numbers, &values)]
        {
            if let Ok(analysis) = analyse(&series, &Options::default()) {
                assert!(analysis.detection.points <= rows as usize, "seed {seed}");
            }
        }
    }
}
