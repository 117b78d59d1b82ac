//! Seeded randomness and checks for the tests of uneven times, events and text states.

use periodik::Detection;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

pub struct Dice(pub ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub fn exponential(&mut self) -> f64 {
        self.0.sample(Exp1)
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    pub fn below(&mut self, count: u32) -> u32 {
        self.0.random_range(0..count)
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.0.random_bool(share)
    }

    /// `n` ascending times from 0 to `span`.
    pub fn times(&mut self, n: usize, span: f64) -> Vec<f64> {
        let mut times: Vec<f64> = (0..n).map(|_| self.between(0.0, span)).collect();
        times.sort_by(f64::total_cmp);
        times
    }
}

/// Checks that the periods are these and no others, in any order, each to within 2%.
#[track_caller]
pub fn assert_periods(detection: &Detection, expected: &[f64]) {
    let mut found: Vec<f64> = detection.periods.iter().map(|period| period.length).collect();
    found.sort_by(f64::total_cmp);
    let is_near = |(found, expected): (&f64, &f64)| (found / expected - 1.0).abs() < 0.02;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "found {found:?}, expected {expected:?}; turned down {:?}",
        detection.rejected
    );
}

/// Checks that no more than `alpha` of the series are periodic, with room for two standard errors.
#[track_caller]
pub fn assert_rare(name: &str, alpha: f64, runs: u32, mut judge: impl FnMut() -> Detection) {
    let alarms = (0..runs).filter(|_| judge().is_periodic()).count() as f64;
    let expected = alpha * f64::from(runs);
    assert!(alarms <= expected + 2.0 * expected.sqrt(), "{name}: {alarms} alarms in {runs}");
}

/// Checks that the 95% interval holds `period` in at least 85 of 100 series.
#[track_caller]
pub fn assert_covers(period: f64, mut judge: impl FnMut() -> Detection) {
    let covers = |found: Detection| {
        found.periods.first().is_some_and(|p| p.low <= period && period <= p.high)
    };
    let covered = (0..100).filter(|_| covers(judge())).count();
    assert!(covered >= 85, "covered {covered} of 100");
}
