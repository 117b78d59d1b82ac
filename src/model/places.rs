//! Where each observation lies among the knots of a cycle, in four bytes.

use std::rc::Rc;

/// The way from one knot to the next has this many bits. The rest count the knots.
const BITS: u32 = 17;
const STEPS: u32 = 1 << BITS;

/// The phases of a series' observations. Copies share them.
#[derive(Clone, Debug)]
pub(super) struct Places {
    knots: usize,
    codes: Rc<Vec<u32>>,
    /// Whether each lies on a knot.
    are_on_knots: bool,
}

/// One observation's place.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The knot at or before it, and the next.
    pub knot: usize,
    pub next: usize,
    /// How far it is towards the next.
    pub share: f64,
}

impl Place {
    pub(super) fn value(self, shape: &[f64]) -> f64 {
        shape[self.knot] + self.share * (shape[self.next] - shape[self.knot])
    }
}

impl Places {
    /// For `phases` from 0 up to 1, in a cycle of under 2¹⁵ knots.
    pub(super) fn new(knots: usize, phases: impl IntoIterator<Item = f64>) -> Self {
        let whole = knots as u32 * STEPS;
        let code = |phase: f64| (phase * f64::from(whole) + 0.5) as u32;
        let codes = phases.into_iter().map(code).map(|code| if code < whole { code } else { 0 });
        let codes: Vec<u32> = codes.collect();
        let are_on_knots = codes.iter().fold(0, |all, code| all | code) % STEPS == 0;
        Self { knots, codes: Rc::new(codes), are_on_knots }
    }

    pub(super) fn knots(&self) -> usize {
        self.knots
    }

    pub(super) fn are_on_knots(&self) -> bool {
        self.are_on_knots
    }

    fn place(&self, code: u32) -> Place {
        let knot = (code >> BITS) as usize;
        let next = if knot + 1 < self.knots { knot + 1 } else { 0 };
        Place { knot, next, share: f64::from(code % STEPS) / f64::from(STEPS) }
    }

    pub(super) fn get(&self, i: usize) -> Place {
        self.place(self.codes[i])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Place> + Clone {
        self.codes.iter().map(|&code| self.place(code))
    }

    pub(super) fn phase(&self, i: usize) -> f64 {
        f64::from(self.codes[i]) / f64::from(self.knots as u32 * STEPS)
    }

    /// The knot that is nearest to each.
    pub(super) fn nearest(&self) -> impl Iterator<Item = usize> + Clone {
        let knots = self.codes.iter().map(|code| ((code + STEPS / 2) >> BITS) as usize);
        knots.map(|knot| if knot < self.knots { knot } else { 0 })
    }

    /// Which of so many equal parts of the cycle each lies in.
    pub(super) fn groups(&self, groups: usize) -> impl Iterator<Item = usize> + Clone {
        /// The product below is then exact enough, and cannot overflow.
        const SHIFT: u32 = 47;
        let factor = ((groups as u64) << (SHIFT - BITS)).div_ceil(self.knots as u64);
        let group = move |&code: &u32| ((u64::from(code) * factor) >> SHIFT) as usize;
        self.codes.iter().map(move |code| group(code).min(groups - 1))
    }

    /// Calls `visit` with each item and the value of `shape` at its place.
    pub(super) fn zip_values<T>(
        &self,
        shape: &[f64],
        items: impl IntoIterator<Item = T>,
        mut visit: impl FnMut(T, f64),
    ) {
        let pairs = items.into_iter().zip(self.iter());
        match self.are_on_knots {
            true => pairs.for_each(|(item, place)| visit(item, shape[place.knot])),
            false => pairs.for_each(|(item, place)| visit(item, place.value(shape))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::shape::value_at;
    use crate::series::testing::noise;
    use crate::stats::bin_of;

    #[test]
    fn places_agree_with_the_phases_that_they_stand_for() {
        for (knots, groups) in [(2, 2), (24, 8), (1440, 360), (20_160, 400), (997, 400)] {
            let shape = noise(1, knots);
            let on_knots = (0..knots).map(|knot| knot as f64 / knots as f64);
            let between = noise(2, 500).into_iter().map(|x| x.rem_euclid(1.0));
            let phases: Vec<f64> = on_knots.chain(between).collect();
            let places = Places::new(knots, phases.iter().copied());
            let found = places.nearest().zip(places.groups(groups));
            for (i, (&phase, (nearest, group))) in phases.iter().zip(found).enumerate() {
                assert!(i >= knots || places.phase(i) == phase);
                assert!((places.get(i).value(&shape) - value_at(&shape, phase)).abs() < 1e-4);
                assert_eq!(nearest, bin_of(phase, knots));
                assert_eq!(group, (phase * groups as f64 + 1e-9) as usize);
            }
        }
    }
}
