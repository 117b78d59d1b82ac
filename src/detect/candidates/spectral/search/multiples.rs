//! Looks for a longer cycle of which a known one is a part.

use super::SpectralSearch;
use super::propose::Proposal;
use crate::detect::Rejection;
use crate::detect::candidates::spectral::comb::structure::{Structure, classify, relate};
use crate::detect::candidates::spectral::comb::{Comb, Harmonic};
use crate::detect::candidates::spectral::false_alarm::{Origin, Scope};

/// A cycle may be part of one up to this many times as long, as a day is of a week.
pub(crate) const LONGEST_MULTIPLE: usize = 7;
/// The harmonics of a multiple that are read off the periodogram to rank it.
const PROPOSED_HARMONICS: usize = 24;
/// The most multiples that get a full test, which bounds the cost.
const MOST_TESTED: usize = 3;
/// A line that is this many standard errors and bins off the multiple is a period of its own.
const SLIP: (f64, f64) = (3.5, 0.25);
/// A line with under this many times the variance of the harmonics beside it is just one more of them.
const ALIKE: f32 = 4.0;

impl SpectralSearch<'_> {
    /// Absorbs each earlier cycle that is only a harmonic of the last one found. Those of a spike
    /// train are all alike, so any of them may be found before the train is.
    pub(super) fn absorb_harmonics(&mut self) {
        for index in (0..self.cycles.len() - 1).rev() {
            let (part, whole) = (&self.cycles[index], &self.cycles[self.cycles.len() - 1]);
            let m = (part.frequency / whole.frequency).round() as usize;
            let slip = (part.frequency - whole.frequency * m as f64).abs() * self.scope.span;
            let line = part.harmonics.iter().map(|h| h.variance).fold(0.0, f32::max);
            let beside = whole.harmonics.iter().filter(|h| h.number.abs_diff(m) == 1);
            let rival = beside.map(|h| h.variance).reduce(f32::min).unwrap_or(0.0);
            if m > 1 && slip < SLIP.1 && line < ALIKE * rival {
                self.absorb(index, m, joined(&whole.harmonics, &part.harmonics, m));
            }
        }
    }

    /// Looks for a multiple of a cycle already found, as a strong harmonic can hide its fundamental.
    pub(super) fn lengthen(&mut self) -> bool {
        let whole = Scope::whole(self.scope.span);
        let mut proposals: Vec<(Proposal, usize, usize)> = Vec::new();
        for (index, cycle) in self.cycles.iter().enumerate() {
            for m in (2..=LONGEST_MULTIPLE).filter(|&m| whole.holds(cycle.frequency / m as f64)) {
                let (at, origin) =
                    (cycle.frequency / m as f64, Origin::Listed(cycle.trials_for_multiple(m)));
                let proposal =
                    Proposal::at(&self.periodogram, whole, at, origin, PROPOSED_HARMONICS, Some(m));
                proposals.extend(self.is_promising(&proposal).then_some((proposal, index, m)));
            }
        }
        proposals.sort_by(|a, b| b.0.surprisal.total_cmp(&a.0.surprisal));
        proposals.truncate(MOST_TESTED);
        proposals.into_iter().any(|(proposal, index, m)| self.try_multiple(proposal, index, m))
    }

    fn try_multiple(&mut self, proposal: Proposal, index: usize, m: usize) -> bool {
        let Proposal { frequency, origin, order, .. } = proposal;
        let comb = Comb::fixed(&self.periodogram, frequency, origin, order, Some(m));
        let slip = (comb.estimate - comb.frequency).abs();
        if slip > SLIP.0 * comb.error && slip * self.scope.span * comb.typical_harmonic() > SLIP.1 {
            return false;
        }
        let (cycle, period, own) = (&self.cycles[index], comb.frequency.recip(), comb.harmonics());
        let harmonics = joined(own, &cycle.harmonics, m);
        let structure = relate(&harmonics, m, period, &self.detector.calendar_units);
        let is_nested = structure == Structure::Nested(m);
        // Without its fundamental, the comb may be an unrelated period that falls near one of its harmonics.
        let is_unrelated = match classify(own, period, &[]) {
            Structure::Repeats(k) => {
                is_nested || k.max(m) >= LONGEST_MULTIPLE || m.is_multiple_of(k)
            }
            _ => false,
        };
        if is_unrelated
            || !(is_nested || structure == Structure::Whole && cycle.track.is_none())
            || self.reason_to_dismiss(&comb).is_some()
        {
            return false;
        }
        let tested = self.test(comb);
        let passes = self.passes(tested.surprisal);
        if passes {
            self.accept(tested);
            if !is_nested {
                self.absorb(index, m, harmonics);
            }
        }
        passes
    }

    /// Makes the cycle at `index` a harmonic of the last one found, which is `m` times as long.
    fn absorb(&mut self, index: usize, m: usize, harmonics: Vec<Harmonic>) {
        let part = self.cycles.remove(index);
        self.reject(part.frequency, part.p_value, Rejection::Harmonic);
        if let Some(whole) = self.cycles.last_mut() {
            whole.wave.iter_mut().zip(&part.wave).for_each(|(value, more)| *value += more);
            (whole.estimate, whole.error) = (part.estimate / m as f64, part.error / m as f64);
            whole.p_value = whole.p_value.min(part.p_value);
            whole.harmonics = harmonics;
            whole.part = Some(Box::new(part));
        }
    }
}

/// The harmonics of a cycle, with those of a part that goes into it `m` times.
fn joined(own: &[Harmonic], part: &[Harmonic], m: usize) -> Vec<Harmonic> {
    let mut harmonics: Vec<Harmonic> = own.iter().filter(|h| h.half_dof > 0.0).copied().collect();
    harmonics.extend(part.iter().map(|h| Harmonic { number: h.number * m, ..*h }));
    harmonics.sort_by_key(|h| h.number);
    harmonics
}
