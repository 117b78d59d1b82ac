//! Data that a pipeline has filled, smoothed, rounded, thinned or padded.

use super::*;

fn walk(seed: u64, len: usize) -> Vec<f64> {
    totals(&noise(seed, len), &[])
}

fn filled(coarse: &[f64], times: usize) -> Vec<f64> {
    coarse.iter().flat_map(|&value| std::iter::repeat_n(value, times)).collect()
}

/// Joined by straight lines, and written with two decimals.
fn joined(coarse: &[f64], times: u32) -> Vec<f64> {
    let at = |ends: &[f64], i: u32| ends[0] + (ends[1] - ends[0]) * f64::from(i) / f64::from(times);
    let pieces = coarse.windows(2).flat_map(|ends| (0..times).map(move |i| at(ends, i)));
    pieces.chain(coarse.last().copied()).map(|value| (100.0 * value).round() / 100.0).collect()
}

#[test]
fn filled_values_are_judged_at_their_true_step_and_counted_in_their_own() {
    let season = noisy(&(0..60).collect::<Vec<u32>>(), 0.2, |row| wave(row.into(), 5.0));
    for (values, note, steps) in [
        (filled(&season, 7), "forward-filled: judged at steps of 7", 35),
        (joined(&season, 7), "interpolated: judged at steps of 7", 35),
        (joined(&season, 40), "interpolated: judged at steps of 40", 200),
    ] {
        let analysis = judged(in_rows(&values));
        assert_notes(&analysis, note);
        assert_eq!(
            (analysis.season_length, analysis.detection.points),
            (Some(steps), values.len())
        );
    }
    let p_value = |values: &[f64]| judged(in_rows(values)).detection.p_value;
    for seed in 0..20 {
        let coarse = joined(&walk(seed, 40), 1);
        assert_eq!(p_value(&filled(&coarse, 12)), p_value(&coarse), "seed {seed}");
        assert_eq!(p_value(&joined(&coarse, 12)), p_value(&coarse), "seed {seed}");
    }
}

#[test]
fn values_with_empty_rows_between_them_have_no_aliases() {
    for (seed, apart) in (0..12).zip([2, 3, 4].into_iter().cycle()) {
        let value = |(row, noise): (usize, f64)| match row % apart {
            1 => wave(row as f64, 24.0) + 0.3 * noise,
            _ => f64::NAN,
        };
        let values: Vec<f64> = noise(seed, 960).into_iter().enumerate().map(value).collect();
        let analysis = judged(in_rows(&values));
        assert_eq!(analysis.season_lengths(), Some(vec![24]), "seed {seed}");
        assert_notes(&analysis, &format!("empty rows between values: judged at steps of {apart}"));
    }
}

#[test]
fn months_copied_to_days_are_judged_as_months() {
    let (times, levels) = (steps("2015-01-01", 86_400, 1800), walk(1, 60));
    let month =
        |time| (date_of(time).year() as usize - 2015) * 12 + date_of(time).month() as usize - 1;
    let analysis = judged(naive(&times, &noisy(&times, 0.0, |time| levels[month(time)])));
    assert_eq!(analysis.detection.verdict, Verdict::Drift);
    assert_notes(&analysis, "forward-filled: judged at steps of 1mo");
}

#[test]
fn weekends_that_copy_friday_are_closed_up_and_those_of_a_shut_shop_are_not() {
    let (times, mut prices) = (steps("2024-01-01", 86_400, 200), walk(1, 200));
    for day in (0..200).filter(|&day| !is_weekday(times[day])) {
        prices[day] = prices[day - 1];
    }
    let analysis = judged(naive(&times, &prices));
    assert_eq!((analysis.detection.verdict, analysis.detection.points), (Verdict::Drift, 200));
    assert_notes(&analysis, "days off forward-filled: judged on 5 days a week");

    let is_open = |day: usize| day % 7 < 4;
    let sales: Vec<f64> = (0..200).map(|day| pulse(is_open(day)) * (50.0 + prices[day])).collect();
    let analysis = judged(naive(&times, &sales));
    assert_eq!((analysis.season_length, analysis.detection.notes.len()), (Some(7), 0));
}

#[test]
fn a_square_wave_is_not_taken_for_filled() {
    let analysis = judged(in_rows(&filled(&[1.0, 4.0].repeat(3), 20)));
    assert_eq!((analysis.season_length, analysis.detection.notes.len()), (Some(40), 0));
}

#[test]
fn a_rounded_trend_drifts_and_a_cycle_on_it_is_kept() {
    let rows: Vec<f64> = (0..500).map(f64::from).collect();
    let rounded = |size, curve: &dyn Fn(f64) -> f64| {
        judged(in_rows(&noisy(&rows, size, curve).into_iter().map(f64::round).collect::<Vec<_>>()))
    };
    for (slope, size) in [(0.03, 0.0), (0.5, 0.0), (-1.37, 0.0), (2.1, 0.05)] {
        let analysis = rounded(size, &|row| 20.2 + slope * row);
        assert_eq!(analysis.detection.verdict, Verdict::Drift, "slope {slope}");
        assert_notes(&analysis, "rounded");
    }
    assert_eq!(rounded(0.0, &|row| 0.37 * row + 3.0 * wave(row, 25.0)).season_length, Some(25));
}

#[test]
fn a_smooth_trend_has_no_monthly_cycle() {
    let times = steps("2021-01-04", 86_400, 800);
    for seed in 0..10 {
        let analysis = judged(naive(&times, &totals(&walk(seed, 800), &[])));
        assert_eq!(analysis.axis.month_clock, None, "seed {seed}");
    }
}

#[test]
fn rolling_means_keep_to_alpha_and_say_so_where_it_matters() {
    let rolled =
        |seed| -> Vec<f64> { noise(seed, 523).windows(24).map(|w| w.iter().sum()).collect() };
    let all: Vec<Analysis> = (0..150).map(|seed| judged(in_rows(&rolled(seed)))).collect();
    assert!(all.iter().filter(|analysis| analysis.detection.is_periodic()).count() <= 4);
    let note = "a rolling window of 24 steps: judged at steps of 24".to_owned();
    assert!(all.iter().any(|analysis| analysis.detection.notes.contains(&note)));
}

#[test]
fn a_smooth_wave_of_uneven_pace_is_no_rolling_window() {
    for seed in 0..30 {
        let paces = noise(100 + seed, 60).into_iter().map(|noise| 24.0 * (0.12 * noise).exp());
        let lap = |length: f64| (0..length as u32).map(move |t| f64::from(t) / length.floor());
        let two_peaks = |(phase, noise): (f64, f64)| {
            0.8 * wave(phase, 1.0) + 1.2 * wave(phase + 0.1, 0.5) + 0.25 * noise
        };
        let values: Vec<f64> = paces.flat_map(lap).zip(noise(seed, 600)).map(two_peaks).collect();
        let notes = judged(in_rows(&values)).detection.notes;
        assert!(!notes.iter().any(|note| note.contains("rolling")), "seed {seed}: {notes:?}");
    }
}

#[test]
fn old_rows_by_the_hour_and_new_ones_by_the_minute_each_show_their_periods() {
    let times = [steps("2024-01-01", 3600, 24 * 30), steps("2024-01-31", 60, 1500)].concat();
    let values = noisy(&times, 0.2, |time| 2.0 * wave(time as f64, DAY) + wave(time as f64, 600.0));
    let analysis = judged(naive(&times, &values));
    assert_eq!(labels(&analysis), ["10m", "1d"]);
    assert_eq!(analysis.season_lengths(), Some(vec![10, 1440]));
    assert_notes(&analysis, "mixed steps of 1h and 1m");
}

#[test]
fn codes_and_leading_zeros_are_gaps() {
    let times = steps("2024-01-01", 3600, 600);
    let mut values = daily_wave(&times);
    values[..200].fill(0.0);
    values[300..330].fill(-9999.0);
    let analysis = judged(naive(&times, &values));
    assert_eq!((labels(&analysis), analysis.detection.points), (vec!["1d".into()], 370));
    assert_notes(&analysis, "200 leading zeros taken as gaps; 30 values of -9999 taken as gaps");
}

#[test]
fn a_sawtooth_on_a_high_base_is_no_counter_unless_the_user_says_so() {
    let rises: Vec<f64> = noise(2, 6000).iter().map(|rise| rise.abs()).collect();
    let cleared: Vec<usize> = (0..6000).step_by(750).collect();
    let used: Vec<f64> = totals(&rises, &cleared).iter().map(|used| 1e9 + used).collect();
    let judged_as = |values: &[f64], is_counter| {
        let analysis =
            analyse(&in_rows(values), &Options { is_counter, ..Options::default() }).unwrap();
        (analysis.axis.is_counter, analysis.season_length)
    };
    assert_eq!(judged_as(&used, None), (false, Some(750)));
    assert!(judged_as(&used, Some(true)).0);
    let total = totals(&rises, &[]);
    assert!(judged_as(&total, None).0 && !judged_as(&total, Some(false)).0);
}
