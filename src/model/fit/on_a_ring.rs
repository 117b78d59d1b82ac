//! The fit of a series with a cycle that keeps no clock.

use super::History;
use crate::cycles::{Spaced, laps};
use crate::model::cycle::Cycle;
use crate::model::decompose::{Decomposition, Problem};
use crate::model::lap::{Laid, Lap, lay, least_noise};
use crate::model::noise::{Measure, robust_scale};
use crate::model::part::Part;
use crate::model::places::Places;
use crate::series::Values;

/// Laps that vary by more than this share, but for the odd ones, are beyond a wandering beat.
const LOOSE: f64 = 0.12;

/// A sawtooth drops by this share of its range in one step, and this many times as fast as it rises.
const DROP: (f64, f64) = (0.6, 3.0);

/// The trend may not turn within this many laps, or it would take up the laps themselves.
pub(super) const STIFF_LAPS: f64 = 6.0;

impl History<'_> {
    /// The fit with the strongest cycle that wanders on a ring, if its laps are loose or it is a
    /// sawtooth. Steadier beats are better followed on their clock, which shows when one is missed.
    pub(super) fn on_a_ring(&self, fit: &Decomposition) -> Option<(Decomposition, Lap)> {
        let periods = &self.analysis.detection.periods;
        let rank = periods.iter().position(|period| period.wanders)?;
        let (period, own) = (&periods[rank], fit.parts.get(rank)?);
        let spaced = Spaced::new(self.samples, Values::Numbers(&[]), &self.analysis.axis)?;
        let laps = laps(&spaced, self.analysis, period.length)?;
        drop(spaced);
        let length = period.length;
        let cycle = Cycle { length, is_stepped: true, ..own.cycle.clone() };
        let turns = self.turns(&cycle);
        let spread = robust_scale(laps.iter().map(|lap| turns[lap.1] - turns[lap.0] - 1.0));

        let problem = self.problem(fit.transform, Measure::Difference);
        let mut rest = problem.values.clone();
        for other in fit.parts[..rank].iter().chain(&fit.parts[rank + 1..]) {
            other.add_to(&mut rest, -1.0);
        }
        if spread <= LOOSE && !is_sawtooth(&rest, &laps) {
            return None;
        }
        let Laid { lap, phases, shape, .. } = lay(rank, &turns, &rest, &laps);
        let problem = Problem { floor: problem.floor.max(least_noise(&shape)), ..problem };
        let mut parts = fit.parts.clone();
        let window = (STIFF_LAPS * own.window as f64) as usize;
        let places = Places::new(shape.len(), phases);
        drop((turns, rest));
        let cycle = Cycle { shape, closed: Vec::new(), ..cycle };
        parts[rank] = Part { cycle, places, samples: own.samples, window, change: Vec::new() };
        Some((problem.solve(parts), lap))
    }
}

/// Whether the laps start with a leap, from which the values come back slowly.
fn is_sawtooth(values: &[f64], laps: &[(usize, usize)]) -> bool {
    let is_tooth = |&&(start, end): &&(usize, usize)| {
        let lap = &values[start.saturating_sub(1)..end];
        let steps = || lap.windows(2).map(|pair| pair[1] - pair[0]);
        let (fall, rise) = (-steps().fold(0.0, f64::min), steps().fold(0.0, f64::max));
        let range = lap.iter().copied().fold(f64::MIN, f64::max)
            - lap.iter().copied().fold(f64::MAX, f64::min);
        fall.max(rise) > (DROP.0 * range).max(DROP.1 * fall.min(rise))
    };
    2 * laps.iter().filter(is_tooth).count() > laps.len()
}
