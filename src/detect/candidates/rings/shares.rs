//! How much of a series a ring explains, beside the spectrum's lines.

use super::{MOST_PARTS, SLOWEST_LINE};
use crate::detect::Findings;
use crate::ring;
use crate::series::Coverage;
use crate::stats::{Fold, bin_of, vector};

/// Sums of squares. A strength is a share of what is faster than two of the slowest cycle, so the
/// lines' strengths and the ring's have different wholes.
pub(super) struct Shares {
    /// What the ring explains, of what it `sees`.
    pub own: f64,
    pub sees: f64,
    /// The whole for the lines as they stand, and for the ring with the lines that it leaves.
    pub of_lines: f64,
    pub all: f64,
}

impl Shares {
    /// For a ring that gives each of the `bridged` values one of the `phases`. `slowest` is the
    /// longest cycle that would be left if it replaced its rivals.
    pub fn new(
        bridged: &[f32],
        coverage: &Coverage,
        phases: &[f64],
        (lap, slowest): (f64, f64),
        findings: &Findings,
    ) -> Self {
        let held = ring::held(bridged);
        let fast = |scale: f64| {
            let mut fast = vector::high_pass(&held, scale);
            coverage.blank(&mut fast);
            fast
        };
        let energy = |fast: &[f32]| f64::from(vector::dot(fast, fast));
        let total = |slowest: f64| energy(&fast(2.0 * slowest));
        let of_lines =
            findings.periods().map(|line| line.length).reduce(f64::max).map_or(0.0, total);
        let (heights, parts) = (fast(SLOWEST_LINE * lap), (lap as usize).min(MOST_PARTS));
        let known = coverage.runs.iter().cloned().flatten();
        let fold = Fold::new(parts, known.map(|i| (bin_of(phases[i], parts), heights[i].into())));
        let sees = energy(&heights);
        Self { own: fold.explained() * sees, sees, of_lines, all: total(slowest).max(sees) }
    }

    /// The share of what the ring sees that it explains beyond lines of this `strength`.
    pub fn lead_over(&self, strength: f64) -> f64 {
        (self.own - self.of_lines * strength) / self.sees
    }
}
