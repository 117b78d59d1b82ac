//! How the periods that the spectrum found stand to a season.

use super::{MANY_CYCLES, Season};
use crate::detect::Period;
use crate::detect::candidates::harmonics::{may_nest, whole_ratio};

/// A period that slips by more of its cycle over the series is no harmonic of the season.
const MOST_SLIP: f64 = 0.5;

/// With few cycles, a shape that changes moves the estimate by this much, whatever its interval.
const HARMLESS_SLIP: f64 = 0.125;

/// Widens a 95% interval to 99.9%.
const WIDENING: f64 = 1.68;

/// The fewest samples in a cycle that can stand apart from a season that it divides.
pub(super) const SHORTEST_NESTED: f64 = 4.0;

/// Another period within this ratio of a season would be mistaken for it.
pub(super) const CLEARANCE: f64 = 1.33;

/// A period of up to this many seasons, to within this share of one, may have it as a harmonic.
const PARENT: (f64, f64) = (31.5, 0.02);

/// What a period is to a season.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Relation {
    /// The season itself, or this harmonic of it.
    Harmonic(usize),
    /// A period with the season among its harmonics.
    Parent,
    /// Near the season, and yet not it.
    Neighbour,
    Unrelated,
}

impl Season {
    /// `rival` is in a unit of which a sample is `step` long. `seasons` are all that are tested.
    pub(super) fn relation(
        &self,
        rival: &Period,
        step: f64,
        span: f64,
        seasons: &[Self],
    ) -> Relation {
        let (length, number) = (rival.length / step, (self.period * step / rival.length).round());
        let reach = (rival.high - rival.length).max(rival.length - rival.low) / step;
        let slip = span * (1.0 / length - number / self.period).abs();
        let is_few = span < MANY_CYCLES * self.period;
        let is_alike = slip < MOST_SLIP
            && ((length - self.period / number).abs() <= (WIDENING * reach).max(1e-9 * length)
                || is_few && slip < HARMLESS_SLIP);
        let is_season = seasons.iter().any(|other| (other.period / length - 1.0).abs() < 1e-6);
        // Sharp edges would be aliased onto the other harmonics, so a clear cycle is taken out.
        let stands_apart = is_season
            || number > self.most_harmonics() as f64
            || !is_few && may_nest(length, number as usize, &[]) && length >= SHORTEST_NESTED;
        let times = length / self.period;
        if is_alike && (number == 1.0 || number > 1.0 && !stands_apart) {
            Relation::Harmonic(number as usize)
        } else if times.max(times.recip()) < CLEARANCE {
            Relation::Neighbour
        } else if (1.0..PARENT.0).contains(&times)
            && whole_ratio(length, self.period, (PARENT.1 / times).max(reach / length)).is_some()
        {
            Relation::Parent
        } else {
            Relation::Unrelated
        }
    }
}
