//! A cycle that has kept its shape and changed its height, as when traffic doubles.

use serde::{Deserialize, Serialize};

/// The shape explains this share of the variance of a cycle's misses.
const EXPLAINED: f64 = 0.8;

/// The height has changed by this share at least. With less left than this, it is an outage.
const CHANGE: (f64, f64) = (0.15, 0.3);

/// A regression of each cycle's misses on the shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Swing {
    rows: f64,
    /// The totals of the heights and the misses, of their squares, and of their products.
    totals: [f64; 5],
    /// How many cycles in a row have been too high, or too low if negative.
    streak: i16,
}

impl Swing {
    /// Takes in a row that lies `miss` above a shape of this `height`. At the end of a cycle of
    /// so many `samples`, gives the factor by which the shape should grow, if it has been off for
    /// half of the cycles of its `patience`.
    pub(super) fn see(
        &mut self,
        height: f64,
        miss: f64,
        samples: f64,
        patience: i16,
    ) -> Option<f64> {
        let terms = [height, miss, height * height, miss * miss, height * miss];
        self.totals.iter_mut().zip(terms).for_each(|(total, term)| *total += term);
        self.rows += 1.0;
        if self.rows < samples {
            return None;
        }
        let Self { rows, totals, streak } = std::mem::take(self);
        let [height, miss, heights, misses, both] = totals.map(|total| total / rows);
        let (heights, misses, both) =
            (heights - height * height, misses - miss * miss, both - height * miss);
        let gain = both / heights;
        let has_changed = both * both > EXPLAINED * heights * misses
            && gain.abs() > CHANGE.0
            && 1.0 + gain > CHANGE.1;
        let side = if has_changed { gain.signum() as i16 } else { 0 };
        self.streak = if streak.signum() == side { streak.saturating_add(side) } else { side };
        let is_due = self.streak.saturating_abs() >= (patience / 2).max(2);
        self.streak *= i16::from(!is_due);
        is_due.then_some(1.0 + gain)
    }
}
