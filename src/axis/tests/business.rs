//! Short dated series, the calendar's periods, and what people ask of them.

use super::*;
use crate::series::HOUR;

/// The first of each month, from April.
fn months(count: usize) -> Vec<i64> {
    (3..count + 3).map(|i| midnight(&format!("{}-{:02}-01", 1990 + i / 12, 1 + i % 12))).collect()
}

fn named(periods: &[&str]) -> Options {
    Options {
        periods: periods.iter().map(|text| text.parse().unwrap()).collect(),
        ..Options::default()
    }
}

fn peak(analysis: &Analysis) -> String {
    analysis.profile.as_ref().unwrap().peak.unwrap().to_string()
}

fn hour_of(second: i64) -> f64 {
    (second % 86_400) as f64 / HOUR
}

#[test]
fn two_christmases_are_a_year_in_months_and_in_weeks() {
    let is_christmas = |time| date_of(time).month() == 12 && date_of(time).day() < 22;
    for (times, steps) in [(months(24), 12), (steps("2021-02-05", 604_800, 104), 52)] {
        let values = noisy(&times, 3.0, |time| 100.0 + 5.0 * pulse(is_christmas(time)));
        let series = naive(&times, &values);
        for options in [Options::default(), named(&["1y"]), named(&[&format!("{steps}steps")])] {
            let analysis = analyse(&series, &options).unwrap();
            assert_eq!(
                (analysis.season_lengths(), peak(&analysis)),
                (Some(vec![steps]), "Dec".into())
            );
            let amplitude = analysis.profile.unwrap().amplitude.unwrap();
            assert!((amplitude - 55.0).abs() < 10.0, "{amplitude}");
        }
        let picture = judged(series).thumbnail(&series, 12);
        assert!(picture[..11].iter().all(|&height| height < picture[11] - 20.0), "{picture:?}");
    }
}

#[test]
fn a_named_period_that_only_repeats_a_shorter_one_is_a_multiple_and_the_note_says_so() {
    let times = steps("2024-01-01", 3600, 500);
    let values = noisy(&times, 0.3, |time| wave(time as f64, DAY / 2.0));
    let analysis = analyse(&naive(&times, &values), &named(&["1d"])).unwrap();
    assert!(!analysis.detection.is_periodic());
    assert_notes(&analysis, "1d is significant, but it is a multiple of a shorter period");
}

#[test]
fn a_period_that_cannot_be_tested_is_told_apart_from_one_that_is_absent() {
    let times = steps("2024-01-01", 86_400, 100);
    let values = noisy(&times, 1.0, |time| pulse(is_weekday(time)));
    let advice =
        |period| analyse(&naive(&times, &values), &named(&[period])).unwrap().advice.concat();
    assert!(advice("7").ends_with("write 7d or 7steps"), "{}", advice("7"));
    assert!(advice("1y").contains("must fit twice in 100d"));
    assert_eq!(advice("7steps") + &advice("10d") + &advice("52d"), "");
    let bounded = Options { max_period: "7d".parse().ok(), ..named(&["7steps", "10d"]) };
    let remarks = analyse(&naive(&times, &values), &bounded).unwrap().advice;
    assert_eq!(remarks, ["the period 10d is outside the range asked for"]);

    let late: Vec<i64> =
        times.iter().zip(0..).map(|(time, day)| time + day * day * 37 % 9000).collect();
    let advice = analyse(&naive(&late, &values), &named(&["7"])).unwrap().advice.concat();
    assert!(advice.ends_with("write 7d or 7steps"), "{advice}");
}

#[test]
fn years_of_hourly_demand_have_a_day_a_week_and_a_year() {
    let times = steps("2002-01-01", 3600, 8766 * 3);
    let values = noisy(&times, 1.0, |time| {
        let (at, summer) = (time as f64, wave(time as f64, YEAR).max(0.0));
        let day = (3.5 + 5.0 * summer * summer) * wave(at, DAY)
            + 1.5 * (1.0 - summer) * wave(at, DAY / 2.0);
        30.0 + day + 0.3 * pulse(is_weekday(time)) + 3.0 * wave(at, YEAR)
    });
    assert_eq!(judged(naive(&times, &values)).season_lengths(), Some(vec![24, 168, 8766]));
}

#[test]
fn a_day_on_an_unnamed_wall_clock_is_a_day() {
    for (first, days) in [("2024-03-19", 24), ("2024-03-01", 90), ("2024-03-10", 390)] {
        let times = steps(first, 3600, 24 * days);
        let rush = |time| 8.0 * (-((hour_of(in_berlin(time)) - 8.0) / 1.5).powi(2)).exp();
        let analysis = judged(naive(&times, &noisy(&times, 0.3, rush)));
        assert_eq!(analysis.detection.period(), Some(DAY), "{days} days");
    }
}

#[test]
fn monthly_rows_are_labelled_in_months_and_years() {
    let (times, rows): (_, Vec<u32>) = (months(240), (0..240).collect());
    for (cycle, label) in [(11.99, "1y"), (11.5, "11.5mo")] {
        let values = noisy(&rows, 0.01, |row| wave(row.into(), cycle));
        assert_eq!(judged(naive(&times, &values)).label.as_deref(), Some(label));
    }
}

#[test]
fn under_two_weeks_have_a_week_or_no_part_of_one() {
    let is_open = |time| (9.0..18.0).contains(&hour_of(time));
    let load = |time| 1.0 + pulse(is_open(time)) * if is_weekday(time) { 1.0 } else { 0.15 };
    for (rows, expected) in [(335, &["1d", "1w"][..]), (290, &["1d"])] {
        let times = steps("2024-05-06", 3600, rows);
        assert_eq!(labels(&judged(naive(&times, &noisy(&times, 0.1, load)))), expected);
    }
}

#[test]
fn jobs_at_fixed_hours_have_a_day_unless_they_are_evenly_spaced() {
    for (hours, label) in
        [(&[2, 9][..], "1d"), (&[2, 9, 16], "1d"), (&[8, 12, 18], "1d"), (&[1, 13], "12h")]
    {
        let mut rng = rng(5);
        let days = steps("2024-05-06", 86_400, 12).into_iter();
        let due = days.flat_map(|day| hours.iter().map(move |hour| day + 3600 * hour));
        let ticks: Vec<i64> = due.map(|time| time + rng.random_range(0..20)).collect();
        let times = Times::Instants { ticks: &ticks, per_second: 1, zone: Stamps::Naive };
        assert_eq!(labels(&judged(Series { times, values: Values::Events })), [label], "{hours:?}");
    }
}

#[test]
fn a_peak_is_named_on_the_clock_of_its_cycle() {
    let (days, minutes) = (steps("2023-01-04", 86_400, 400), steps("2024-01-03", 300, 2000));
    let workdays: Vec<i64> = days.iter().copied().filter(|&time| is_weekday(time)).collect();
    let is_friday = |time| is_weekday(time) && !is_weekday(time + 86_400);
    type IsOn<'a> = &'a dyn Fn(i64) -> bool;
    let cases: [(&[i64], IsOn<'_>, &str); 7] = [
        (&days, &|time| is_friday(time - 86_400), "Sat"),
        (&workdays, &is_friday, "Fri"),
        (&days, &|time| date_of(time).day() == 25, "day 25"),
        (&days, &is_month_end, "last day"),
        (&minutes, &|time| hour_of(time) == 14.5, "14:30"),
        (&minutes, &|time| time % 3600 == 900, ":15"),
        (&days, &|time| (time - days[0]) / 86_400 % 20 == 5, "25%"),
    ];
    for (times, is_on, expected) in cases {
        let values = noisy(times, 0.1, |time| pulse(is_on(time)));
        assert_eq!(peak(&judged(naive(times, &values))), expected);
    }
}

#[test]
fn the_amplitude_is_neither_the_noise_s_nor_the_trend_s() {
    let times = steps("2024-01-01", 60, 1440 * 5);
    let values =
        noisy(&times, 1.0, |time| 3.0 * wave(time as f64, DAY) + (time - times[0]) as f64 / 1e4);
    let amplitude = judged(naive(&times, &values)).profile.unwrap().amplitude.unwrap();
    assert!((amplitude - 6.0).abs() < 0.3, "{amplitude}");
}

#[test]
fn a_faint_period_with_a_twentieth_of_the_variance_is_named() {
    let rows: Vec<f64> = (0..600).map(f64::from).collect();
    let values =
        noisy(&rows, 0.1, |row| wave(row, 10.0) + 0.5 * wave(row, 37.0) + 0.1 * wave(row, 23.0));
    let mut findings =
        crate::detect::candidates::numbers::find(&crate::Detector::new().periods([10.0]), &values);
    let faint = |period| crate::Candidate { period, p_value: 0.0, reason: crate::Rejection::Faint };
    findings.rejected.extend([37.0, 23.0].map(faint));
    assert_eq!(
        notes::on_faint(&findings, &values, 1.0, PeriodUnit::Rows),
        ["37 left out as faint, with 19% of the variance"]
    );
}
