use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Explanation;
use super::folded::Folded;
use crate::axis::{Options, analyse};
use crate::series::{DAY, Series, Stamps, Times, Values};

fn explain(times: Times<'_>, values: Values<'_>) -> Explanation {
    let series = Series { times, values };
    let analysis = analyse(&series, &Options { explains: true, ..Options::default() }).unwrap();
    Explanation::new("load", &series, &analysis, &Options::default())
}

fn noise(count: usize) -> impl Iterator<Item = f64> {
    ChaCha8Rng::seed_from_u64(5).random_iter::<f64>().take(count)
}

/// Twenty days of hours from 05:00, with a bump at 18:00 and one spike.
fn evenings() -> Explanation {
    let hours: Vec<i64> = (5..485).map(|hour| 1_709_251_200 + 3600 * hour).collect();
    let bump = |hour: usize| (-(((hour + 5) % 24) as f64 - 18.0).powi(2) / 8.0).exp();
    let mut values: Vec<f64> = noise(480).enumerate().map(|(i, e)| 9.0 * bump(i) + e).collect();
    values[240] += 20.0;
    let times = Times::Instants { ticks: &hours, per_second: 1, zone: Stamps::Naive };
    explain(times, Values::Numbers(&values))
}

#[test]
fn a_daily_cycle_is_folded_on_the_clock() {
    let subject = evenings();
    let folded = Folded::new(&subject.course, &subject.analysis, DAY, false, None);
    let peak = folded.shape.iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    assert_eq!((folded.shape.len(), (24.0 * peak.0).round()), (24, 18.0));
    assert_eq!(folded.ticks[3], (0.75, "18:00".to_owned()));
}

#[test]
fn a_ring_is_drawn_by_its_laps_and_stretches_are_named() {
    let tooth = |share: f64| {
        (0..(20.0 + 30.0 * share) as usize).map(move |t| t as f64 / (20.0 + 30.0 * share))
    };
    let teeth: Vec<f64> =
        noise(40).flat_map(tooth).zip(noise(2000)).map(|(y, e)| y + e / 5.0).collect();
    let svg = explain(Times::Rows, Values::Numbers(&teeth)).svg().unwrap();
    assert!(
        svg.contains("38 laps, stretched to one length") && svg.contains("The length of each lap")
    );
    assert_eq!(svg.matches("near 0.").count(), 4);

    let value = |(t, e): (usize, f64)| e + 3.0 * f64::from(t >= 600 && t % 20 < 10);
    let late: Vec<f64> = noise(1000).enumerate().map(value).collect();
    let sentences = explain(Times::Rows, Values::Numbers(&late)).sentences();
    assert!(
        sentences.iter().any(|text| text.starts_with("It has 2 stretches: no period, then 20."))
    );
}

#[test]
fn a_weak_cycle_is_folded_clear_of_the_strong_one() {
    let wave = |i: usize, period: f64| (i as f64 * std::f64::consts::TAU / period).sin();
    let value = |(i, e): (usize, f64)| 5.0 * wave(i, 31.0) + wave(i, 7.0) + e / 5.0;
    let values: Vec<f64> = noise(700).enumerate().map(value).collect();
    let Explanation { course, analysis, .. } = explain(Times::Rows, Values::Numbers(&values));
    let strong = Folded::new(&course, &analysis, 31.0, false, None);
    let weak = Folded::new(&course, &analysis, 7.0, false, Some(&strong));
    assert_eq!(weak.points.len(), 700);
    assert!(weak.points.iter().all(|point| point.1.abs() < 2.0));
}

#[test]
fn the_words_and_the_picture_give_the_period_the_ring_and_the_anomaly() {
    let subject = evenings();
    assert!(
        subject.sentences().join(" ").contains("It has one incident: high, from 2024-03-11 05:00.")
    );
    assert!(subject.svg().unwrap().contains("1 incident"));
    let subject = subject.threshold(5.0).unwrap();
    assert_eq!(subject.course.anomalies(5.0), [240]);
    let words = subject.sentences().join(" ");
    for part in ["a period of 1d", "ring 0 → 1 → 2 → 3 → 0", "κ = 1", "One value is an anomaly"]
    {
        assert!(words.contains(part), "{part} is not in {words}");
    }
    let svg = subject.svg().unwrap();
    assert!(svg.starts_with("<svg width=\"1100\" height=\"760\""));
    for part in ["periodic: 1d", "Mon 4 Mar", "1 anomaly", "follow the ring", "drift model"] {
        assert!(svg.contains(part), "{part} is not in the picture");
    }
}

#[test]
fn drift_is_told_with_its_best_candidate() {
    let step = |level: &mut f64, change: f64| {
        *level += change - 0.5;
        Some(*level)
    };
    let walk: Vec<f64> = noise(400).scan(0.0, step).collect();
    let subject = explain(Times::Rows, Values::Numbers(&walk));
    let words = subject.sentences().join(" ");
    assert!(words.starts_with("load drifts") && words.contains("κ = 0"), "{words}");
    assert!(subject.svg().unwrap().contains("Folded at the best candidate"));
    assert!(!subject.dot().contains("#1d64d8"));
}

#[test]
fn a_png_has_its_title_in_ink() {
    let png = evenings().png().unwrap();
    let mut reader = png::Decoder::new(&png[..]).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size()];
    let info = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((info.width, info.height), (1650, 1140));
    let dark = pixels[..info.line_size * 70].iter().filter(|&&byte| byte < 100).count();
    assert!(dark > 3 * 200, "{dark}");
}

#[test]
fn every_kind_of_series_is_drawn_within_the_picture() {
    let repeated = |period: u32, scale: f64| -> Vec<f64> {
        (0..400).map(|i| scale * (f64::from(i % period) / f64::from(period) - 0.5)).collect()
    };
    let numbers = [
        vec![],
        vec![1.0],
        vec![f64::NAN; 20],
        vec![0.0; 20],
        repeated(2, 1e308),
        repeated(50, 1e-300),
        noise(100).map(|value| 1e15 + value).collect(),
        (0..400).map(|i| f64::from(i / 7 * 20 + (i % 7) * (i % 7) / 3)).collect(),
    ];
    let mut subjects: Vec<_> =
        numbers.iter().map(|v| explain(Times::Rows, Values::Numbers(v))).collect();
    let states: Vec<_> = (0..90).map(|i| Some(i % 3)).collect();
    subjects.push(explain(Times::Rows, Values::States(&states)));
    let beats: Vec<f64> = noise(80).enumerate().map(|(i, e)| 60.0 * i as f64 + e).collect();
    subjects.push(explain(Times::Numbers(&beats), Values::Events));
    for subject in subjects {
        let page = subject.html().unwrap();
        assert!(!page.contains("NaN") && !page.contains("inf"), "{:?}", subject.sentences());
        let places = page.split("points=\"").skip(1).flat_map(|rest| {
            rest[..rest.find('"').unwrap()].split([' ', ',']).filter_map(|n| n.parse::<i32>().ok())
        });
        assert!(places.into_iter().all(|n| (1..3300).contains(&n)), "{:?}", subject.sentences());
    }
}
