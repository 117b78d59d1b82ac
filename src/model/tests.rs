use rand::Rng;
use rand_distr::Poisson;

use super::*;
use crate::axis::{Options, Samples, analyse};
use crate::series::testing::*;
use crate::series::{DAY, NO_TIME, Spans, Stamps, YEAR};

const SPIKES: [usize; 4] = [101, 460, 830, 905];

/// Where the history ends and the new rows begin.
const CUT: usize = 720;

fn hours() -> Vec<i64> {
    steps("2024-01-01", 3600, 960)
}

fn rows() -> Vec<usize> {
    (0..960).collect()
}

fn spiked(mut values: Vec<f64>, size: f64) -> Vec<f64> {
    SPIKES.iter().for_each(|&row| values[row] += size);
    values
}

fn fitted(series: Series<'_>) -> (Vec<Row>, Option<Tracker>) {
    let (samples, ignored) = (Samples::new(&series, None), Spans::default());
    let analysis = analyse(&series, &Options::default()).unwrap();
    let fit = Fit::new(&series, &samples, &analysis, &ignored).unwrap();
    (fit.scores(None).rows, fit.tracker(&mut |_| {}))
}

fn applied(tracker: &mut Tracker, series: Series<'_>) -> Scores {
    let line = tracker.timeline(&series, None);
    tracker.apply(&series, &line, &Spans::default(), None, &mut |_| {}).unwrap()
}

/// What the history's model makes of the rows after it.
fn later(times: &[i64], values: &[f64]) -> Vec<Row> {
    applied(&mut tracker(times, values), naive(&times[CUT..], &values[CUT..])).rows
}

fn flagged(rows: &[Row]) -> Vec<usize> {
    (0..rows.len()).filter(|&row| rows[row].is_anomaly(DEFAULT_THRESHOLD)).collect()
}

fn tracker(times: &[i64], values: &[f64]) -> Tracker {
    fitted(naive(&times[..CUT], &values[..CUT])).1.unwrap()
}

/// The rows after the history that its model flags.
fn flagged_later(times: &[i64], values: &[f64]) -> Vec<usize> {
    flagged(&later(times, values)).iter().map(|row| CUT + row).collect()
}

#[track_caller]
fn assert_flags(times: &[i64], values: &[f64], anomalies: &[usize]) {
    assert_eq!(flagged(&fitted(naive(times, values)).0), anomalies, "with hindsight");
    let later: Vec<usize> = anomalies.iter().copied().filter(|&row| row >= CUT).collect();
    assert_eq!(flagged_later(times, values), later, "on new rows");
}

fn day_wave(row: usize) -> f64 {
    wave(row as f64, 24.0)
}

fn poisson(rate: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut rng = rng(5);
    rows().into_iter().map(|row| rng.sample(Poisson::new(rate(row)).unwrap())).collect()
}

#[test]
fn trend_and_cycle_are_recovered_across_a_shift() {
    let trend = |row: usize| 0.01 * row as f64 + 15.0 * f64::from(row >= 333);
    let values = spiked(noisy(&rows(), 1.0, |row| trend(row) + 3.0 * day_wave(row)), 50.0);
    let (fit, _) = fitted(naive(&hours(), &values));
    for (i, row) in fit.iter().enumerate() {
        assert!((row.trend - trend(i)).abs() < 0.5, "trend at {i}");
        assert!((row.seasonal - 3.0 * day_wave(i)).abs() < 0.5, "cycle at {i}");
        assert!((row.expected() + row.residual - values[i]).abs() < 1e-9);
        assert_eq!(row.phase, (i % 24) as f64 / 24.0);
    }
    assert_flags(&hours(), &values, &SPIKES);
}

#[test]
fn a_shift_is_never_taken_for_a_missed_cycle() {
    for start in 400..424 {
        let values =
            noisy(&rows(), 1.0, |row| 15.0 * f64::from(row >= start) + 3.0 * day_wave(row));
        assert_eq!(flagged(&fitted(in_rows(&values)).0), [0; 0], "from {start}");
    }
}

#[test]
fn a_zero_among_low_values_is_no_outage() {
    let mut values = noisy(&rows(), 0.3, |row| 2.0 + row as f64 / 900.0 + 2.0 * day_wave(row));
    values.iter_mut().for_each(|value| *value = (value.exp() - 0.95).max(0.0));
    assert!(values.contains(&0.0));
    assert_eq!(flagged(&fitted(in_rows(&values)).0), [0; 0]);
}

#[test]
fn a_series_with_no_period_gets_residuals() {
    let mut level = 0.0;
    let mut walk = noisy(&rows(), 1.0, |_| 0.0);
    walk.iter_mut().for_each(|step| (level, *step) = (level + *step, level + *step));
    let values = spiked(walk, 14.0);
    let (fit, _) = fitted(naive(&hours(), &values));
    assert!(fit.iter().all(|row| row.seasonal == 0.0 && row.phase.is_nan() && row.state.is_none()));
    assert_flags(&hours(), &values, &SPIKES);
}

#[test]
fn scores_have_unit_spread_on_new_rows_too() {
    let values = noisy(&rows(), 2.0, |row| 8.0 * f64::from(row % 24 > 8 && row / 24 % 7 < 5));
    let times = hours();
    for fit in [fitted(naive(&times, &values)).0, later(&times, &values)] {
        let spread =
            (fit.iter().map(|row| row.score.powi(2)).sum::<f64>() / fit.len() as f64).sqrt();
        assert!((spread - 1.0).abs() < 0.12, "{spread}");
    }
}

#[test]
fn cycles_may_multiply() {
    let logs = noisy(&rows(), 0.04, |row| row as f64 / 300.0 + 0.4 * day_wave(row));
    let values: Vec<f64> = spiked(logs, 0.4).into_iter().map(f64::exp).collect();
    assert_flags(&hours(), &values, &SPIKES);
}

#[test]
fn noise_may_vary_with_phase() {
    let sizes = spiked(noisy(&rows(), 1.0, |_| 0.0), 11.0);
    let value = |row: usize| 5.0 * day_wave(row) + (2.2 + 2.0 * day_wave(row)) * sizes[row];
    assert_flags(&hours(), &rows().into_iter().map(value).collect::<Vec<_>>(), &SPIKES);
}

#[test]
fn small_counts_are_scored_as_counts() {
    assert_flags(&hours(), &spiked(poisson(|_| 0.05), 12.0), &SPIKES);
    assert_flags(&hours(), &spiked(poisson(|row| 2.0 * day_wave(row).exp()), 30.0), &SPIKES);
}

#[test]
fn a_counter_is_scored_by_its_rises() {
    let mut totals = spiked(poisson(|row| 100.0 + 60.0 * day_wave(row)), 150.0);
    for row in (1..totals.len()).filter(|row| ![300, 800].contains(row)) {
        totals[row] += totals[row - 1];
    }
    [200, 201, 202, 850].iter().for_each(|&row| totals[row] = f64::NAN);
    assert_flags(&hours(), &totals, &SPIKES);
}

#[test]
fn a_steep_trend_is_not_a_counter() {
    let values = noisy(&rows(), 1.0, |row| 1e9 + 30.0 * row as f64 + 4.0 * day_wave(row));
    assert_flags(&hours(), &spiked(values, 10.0), &SPIKES);
}

#[test]
fn a_beat_that_fails_to_come_is_an_anomaly() {
    let missed = [4 + 24 * 10, 4 + 24 * 35];
    for noise in [0.0, 1.0] {
        let runs = |row: usize| row % 24 == 4 && !missed.contains(&row);
        assert_flags(&hours(), &noisy(&rows(), noise, |row| 12.0 * f64::from(runs(row))), &missed);
    }
}

#[test]
fn a_missed_cycle_is_not_a_bend_in_the_trend() {
    let values =
        noisy(&rows(), 1.0, |row| 12.0 * wave(row as f64, 48.0) * f64::from(row / 48 != 7));
    let flags = flagged(&fitted(in_rows(&values)).0);
    assert!(flags.len() >= 24 && flags.iter().all(|row| row / 48 == 7), "{flags:?}");
}

#[test]
fn beats_that_wander_are_followed() {
    let phase = |row: usize| {
        row as f64 / 30.0 + 0.15 * wave(row as f64, 410.0) + 0.1 * wave(row as f64, 270.0)
    };
    let is_missed = |row: usize| [9.0, 27.0].contains(&phase(row).floor());
    let beat = |row: usize| (-((phase(row).rem_euclid(1.0) - 0.5) / 0.06).powi(2)).exp();
    let values = noisy(&rows(), 0.7, |row| 15.0 * beat(row) * f64::from(!is_missed(row)));
    let cycles = |flags: Vec<usize>| {
        let mut cycles: Vec<f64> = flags.into_iter().map(|row| phase(row).floor()).collect();
        cycles.dedup();
        cycles
    };
    assert_eq!(cycles(flagged(&fitted(naive(&hours(), &values)).0)), [9.0, 27.0]);
    assert_eq!(cycles(flagged_later(&hours(), &values)), [27.0]);
}

/// A heap of 800 on a floor of 200, in laps of about 24 rows. `next` draws each lap's pace and height.
fn heap(next: impl Fn(f64) -> (f64, f64)) -> Vec<f64> {
    let (mut random, mut level, mut lap) = (rng(3), 0.0, (1.0, 1.0));
    let row = |_| {
        level += lap.0 * random.random_range(0.7..1.3) / 24.0;
        if level > lap.1 {
            (level, lap) = (0.0, next(random.random_range(0.65..1.5)));
        }
        200.0 + 800.0 * level
    };
    rows().into_iter().map(row).collect()
}

#[test]
fn a_healthy_heap_leaves_a_flat_residual_and_a_spike_in_it_is_flagged() {
    let heaps = [heap(|_| (1.0, 1.0)), heap(|pace| (pace, 1.0)), heap(|top| (1.0, top.min(1.3)))];
    for values in heaps {
        for rows in [fitted(naive(&hours(), &values)).0, later(&hours(), &values)] {
            let worst = rows.iter().map(|row| row.residual.abs()).fold(0.0, f64::max);
            assert!(worst < 60.0 && flagged(&rows).is_empty(), "{worst}, {:?}", flagged(&rows));
        }
        let values = spiked(values, 600.0);
        assert_eq!(flagged(&fitted(naive(&hours(), &values)).0), SPIKES);
        // A spike may hide a collection, which then shows at the row after it.
        let mut later = flagged_later(&hours(), &values);
        later.dedup_by(|next, row| *next == *row + 1);
        assert_eq!(later, SPIKES[SPIKES.partition_point(|&row| row < CUT)..]);
    }
}

#[test]
fn shapes_without_noise_raise_no_alarm() {
    let shapes: [&dyn Fn(f64) -> f64; 5] = [
        &|_| 0.1,
        &|at| 0.3 * at,
        &|at| wave(at, 37.3) + at / 500.0,
        &|at| at / 7.5 % 1.0,
        &|at| (at / 200.0).exp() * (2.0 + wave(at, 24.0)),
    ];
    for shape in shapes {
        assert_flags(&hours(), &noisy(&rows(), 0.0, |row| shape(row as f64)), &[]);
    }
}

#[test]
fn the_phase_runs_at_the_period_that_was_detected() {
    let values = noisy(&rows(), 0.05, |row| row as f64 / 37.3 % 1.0);
    let series = in_rows(&values);
    let period = analyse(&series, &Options::default()).unwrap().detection.period().unwrap();
    let fit = fitted(series).0;
    assert!(
        ((fit[900].phase - fit[0].phase).rem_euclid(1.0) - (900.0 / period).fract()).abs() < 1e-9
    );
}

#[test]
fn uneven_times_are_annotated() {
    let mut rng = rng(3);
    let times: Vec<f64> = (0..960).map(|_| rng.random_range(0.0..500.0)).collect();
    let values = spiked(noisy(&times, 1.0, |time| 5.0 * wave(time, 7.3)), 10.0);
    assert_eq!(flagged(&fitted(numbered(&times, &values)).0), SPIKES);
}

#[test]
fn calendar_cycles_add_up() {
    let days = steps("2020-01-01", 86_400, 1200);
    let values = noisy(&days, 1.0, |day| {
        let is_month_end = date_of(day + 86_400).day() == 1;
        let is_weekend = date_of(day).weekday().to_monday_zero_offset() >= 5;
        12.0 * f64::from(is_month_end) - 4.0 * f64::from(is_weekend) + 5.0 * wave(day as f64, YEAR)
    });
    assert_eq!(flagged(&fitted(naive(&days, &spiked(values, 10.0))).0), SPIKES);
}

#[test]
fn new_rows_show_which_clock_a_series_follows() {
    let (times, zone) = (steps("2024-02-25", 3600, 1200), berlin());
    let stamps = Stamps::Zoned(&zone);
    for clock in [in_berlin, |second| second] {
        let values =
            noisy(&times, 1.0, |time| 12.0 * f64::from(clock(time) % DAY as i64 == 18_000));
        let mut tracker = fitted(stamped(&times[..CUT], stamps, &values[..CUT])).1.unwrap();
        let later = applied(&mut tracker, stamped(&times[CUT..], stamps, &values[CUT..]));
        assert_eq!(flagged(&later.rows), [0; 0]);
    }
}

#[test]
fn a_lasting_shift_stops_alarming_and_so_does_its_end() {
    let level = |row: usize| 12.0 * f64::from((760..860).contains(&row));
    let values = noisy(&rows(), 1.0, |row| level(row) + 3.0 * day_wave(row));
    assert_eq!(flagged_later(&hours(), &values), (760..772).chain(860..862).collect::<Vec<_>>());
}

#[test]
fn a_stray_time_does_not_move_the_model() {
    let (times, values) = (hours(), noisy(&rows(), 1.0, |row| 3.0 * day_wave(row)));
    let mut tracker = tracker(&times, &values);
    let before = tracker.clone();
    let strays = [0, midnight("9999-12-31"), NO_TIME];
    assert_eq!(applied(&mut tracker, naive(&strays, &[1.0; 3])).late, 1);
    assert_eq!(tracker, Tracker { strays: 1, ..before });
}

#[test]
fn odd_series_never_panic() {
    let odd = [0.0, 1.0, -1.0, 1e300, -1e300, 1e-300, f64::MAX, f64::NAN, f64::INFINITY];
    for seed in 0..200 {
        let mut rng = rng(seed);
        let (count, share) = (rng.random_range(0..70), rng.random::<f64>().powi(3));
        let usual = |row: usize| [5.0, (row % 4) as f64, (row * row) as f64][seed as usize % 3];
        let value =
            |row| if rng.random_bool(share) { odd[rng.random_range(0..9)] } else { usual(row) };
        let values: Vec<f64> = (0..count).map(value).collect();
        let times: Vec<i64> = (0..count as i64)
            .map(|row| row * 3600 / rng.random_range(1..2 + seed as i64 % 2))
            .collect();
        let series = naive(&times, &values);
        let (fit, tracker) = fitted(series);
        assert_eq!(fit.len(), count);
        if let Some(mut tracker) = tracker.filter(Tracker::is_sound) {
            assert_eq!(applied(&mut tracker, series).rows.len(), count);
        }
    }
}

#[test]
fn a_forecast_keeps_the_long_runs_pace_and_forgets_the_last_swerve() {
    let swerve = |row: usize| 0.04 * (row.saturating_sub(CUT - 24) as f64).powi(2);
    let usual =
        |row: usize| 40.0 + 0.02 * row as f64 + 3.0 * day_wave(row) + 4.0 * wave(row as f64, 131.0);
    let mut values = noisy(&rows(), 0.1, |row| usual(row) - swerve(row));
    values[CUT..].fill(f64::NAN);
    let ahead = later(&hours(), &values);
    assert!(ahead.iter().all(|row| (10.0..60.0).contains(&row.expected())));
    assert!((0.0..4.8).contains(&(ahead[239].trend - ahead[48].trend)));
}

#[test]
fn nothing_below_zero_is_expected_unless_it_has_been_seen() {
    for floor in [0.0, -50.0] {
        let fall = |row: usize| 75.0 - 0.1 * row as f64 + 3.0 * day_wave(row);
        let mut values: Vec<f64> = noisy(&rows(), 1.0, fall).into_iter().map(f64::abs).collect();
        values[100] = floor;
        values[CUT..].fill(f64::NAN);
        let least = later(&hours(), &values).iter().map(Row::expected).fold(f64::MAX, f64::min);
        assert!(if floor < 0.0 { least < -5.0 } else { least == 0.0 }, "{least}");
    }
}

#[test]
fn a_dead_source_is_flagged_throughout_and_teaches_nothing() {
    let mut values = noisy(&rows(), 1.0, |row| 50.0 + 20.0 * day_wave(row));
    values[760..860].fill(0.0);
    assert_flags(&hours(), &values, &(760..860).collect::<Vec<_>>());
}

#[test]
fn a_swing_that_grows_or_a_shape_that_changes_leaves_spikes_in_sight() {
    let grows = noisy(&rows(), 0.7, |row| 100.0 + (5.0 + row as f64 / 30.0) * day_wave(row));
    assert_eq!(flagged(&fitted(naive(&hours(), &spiked(grows, 12.0))).0), SPIKES);
    let job = |row: usize| 30.0 * f64::from(row % 24 == if row < 600 { 3 } else { 15 });
    let moves = spiked(noisy(&rows(), 1.0, |row| 20.0 * day_wave(row) + job(row)), 15.0);
    let mut flags = flagged(&fitted(naive(&hours(), &moves)).0);
    flags.retain(|row| !(576..624).contains(row));
    assert_eq!(flags, SPIKES);
}

#[test]
fn a_saved_shape_learns_a_lasting_change_and_stays_put_under_a_lively_level() {
    let (times, rows) = (steps("2024-01-01", 3600, 4800), (0..4800).collect::<Vec<usize>>());
    let new_job = |row: usize| 25.0 * f64::from(row >= CUT && row % 24 == 7);
    let flags =
        flagged(&later(&times, &noisy(&rows, 1.0, |row| 9.0 * day_wave(row) + new_job(row))));
    assert!((3..8).contains(&flags.len()) && flags.iter().all(|row| *row < 8 * 24), "{flags:?}");

    let mut smooth = (0.0, 0.0);
    let warm = |gust: f64| {
        smooth = (0.9 * smooth.0 + gust, 0.9 * smooth.1 + smooth.0);
        smooth.1 / 2.0
    };
    let weather: Vec<f64> = noise(3, 4800).into_iter().map(warm).collect();
    let ahead = later(&times, &noisy(&rows, 0.1, |row| 20.0 * day_wave(row) + weather[row]));
    assert!(
        ahead
            .iter()
            .enumerate()
            .all(|(row, fit)| (fit.seasonal - 20.0 * day_wave(row)).abs() < 8.0)
    );
}

#[test]
fn orders_of_the_usual_size_are_no_anomalies() {
    let mut random = rng(8);
    let order = |_| f64::from(random.random_bool(0.1)) * f64::from(random.random_range(6..15));
    assert_flags(&hours(), &spiked(rows().into_iter().map(order).collect(), 60.0), &SPIKES);
}

#[test]
fn nothing_is_expected_on_a_closed_day_however_the_others_grow() {
    let days = steps("2022-01-03", 86_400, 960);
    let sales =
        noisy(&rows(), 0.03, |row| 4.0 + row as f64 / 500.0 + 0.3 * f64::from(row % 7 == 5));
    let mut values: Vec<f64> =
        (0..960).map(|row| sales[row].exp() * f64::from(row % 7 < 6)).collect();
    (values[300], values[800], values[902]) = (90.0, 0.0, 300.0);
    assert_flags(&days, &values, &[300, 800, 902]);
    assert!(
        later(&days, &values).iter().skip(6 - CUT % 7).step_by(7).all(|row| row.expected() == 0.0)
    );
}

#[test]
fn the_end_of_a_job_may_come_early_or_late() {
    let (mut random, times) = (rng(6), steps("2024-01-01", 1800, 960));
    let lengths: Vec<usize> = (0..20).map(|_| random.random_range(7..12)).collect();
    let runs = |row: usize| (4..4 + lengths[row / 48]).contains(&(row % 48));
    assert_flags(
        &times,
        &spiked(noisy(&rows(), 1.0, |row| 60.0 * f64::from(runs(row))), 20.0),
        &SPIKES,
    );
}

#[test]
fn a_forecast_or_a_mistyped_year_does_not_make_later_rows_late() {
    let (times, values) = (hours(), noisy(&rows(), 1.0, |row| 3.0 * day_wave(row)));
    let with_blanks: Vec<f64> = values[..CUT].iter().copied().chain([f64::NAN; 50]).collect();
    let mut tracker = fitted(naive(&times[..CUT + 50], &with_blanks)).1.unwrap();
    applied(&mut tracker, naive(&times[CUT..], &[f64::NAN; 240]));
    applied(&mut tracker, naive(&[midnight("2024-08-01")], &[1.0]));
    assert_eq!(applied(&mut tracker, naive(&times[CUT..], &values[CUT..])).late, 0);

    // Rows that keep coming are no strays, however small their batches.
    for hour in steps("2024-08-01", 3600, 12) {
        applied(&mut tracker, naive(&[hour], &[1.0]));
    }
    assert_eq!(applied(&mut tracker, naive(&times[CUT..=CUT], &[1.0])).late, 1);
    assert!(tracker.latest() > 100.0 * DAY);
}

#[test]
fn a_disk_that_fills_a_unit_at_a_time_is_not_odd() {
    assert_flags(&hours(), &noisy(&rows(), 0.0, |row| (40 + row / 110) as f64), &[]);
}

#[test]
fn a_week_that_changes_its_shape_is_no_wandering_beat() {
    let weeks = [[5, 6, 6, 7, 9, 14, 12], [11, 12, 12, 11, 9, 4, 3]];
    for seed in 0..24 {
        let value = |(row, e): (usize, f64)| 10.0 * f64::from(weeks[row / 550][row % 7]) + 3.0 * e;
        let values = spiked(noise(seed, 960).into_iter().enumerate().map(value).collect(), 45.0);
        let mut flags = flagged(&fitted(naive(&steps("2018-01-01", 86_400, 960), &values)).0);
        flags.retain(|row| !(536..564).contains(row));
        assert_eq!(flags, SPIKES, "seed {seed}");
    }
}
