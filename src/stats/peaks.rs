//! The highest peaks of a spectrum that arrives in blocks, and the level that they stand on.

use super::median;

/// Frequencies tried for each cycle per span, which is the width of a peak.
pub(crate) const OVERSAMPLING: usize = 4;

/// Keeps the highest local maxima of the scores fed to it.
pub(crate) struct Peaks {
    wanted: usize,
    /// Height and position, the latter interpolated between scores.
    found: Vec<(f32, f64)>,
    floor: f32,
    last_two: [f32; 2],
    fed: usize,
}

impl Peaks {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, found: Vec::new(), floor: 0.0, last_two: [f32::INFINITY; 2], fed: 0 }
    }

    /// Takes the next scores.
    pub fn feed(&mut self, scores: &[f32]) {
        for run in scores.chunks(32) {
            let floor = self.floor;
            let is_high = run.iter().fold(self.last_two[1] > floor, |any, &s| any | (s > floor));
            if let (false, &[.., before, last]) = (is_high, run) {
                self.last_two = [before, last];
                self.fed += run.len();
            } else {
                run.iter().for_each(|&score| self.take(score));
            }
        }
    }

    fn take(&mut self, after: f32) {
        /// The floor is this share of the last peak kept, as a peak can top its highest score.
        const MARGIN: f32 = 0.9;
        let [before, top] = self.last_two;
        if top > self.floor && top > before && top >= after {
            let shift = 0.5 * (after - before) / (2.0 * top - before - after);
            let height = top + 0.25 * (after - before) * shift;
            self.found.push((height, self.fed as f64 - 1.0 + f64::from(shift)));
            if self.found.len() >= 2 * self.wanted {
                self.prune();
                self.floor = MARGIN * self.found[self.wanted - 1].0;
            }
        }
        self.last_two = [top, after];
        self.fed += 1;
    }

    fn prune(&mut self) {
        self.found.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.found.truncate(self.wanted);
    }

    /// The positions of the peaks that reach `share` of the highest, highest first.
    pub fn positions(mut self, share: f32) -> Vec<f64> {
        self.prune();
        let least = self.found.first().map_or(0.0, |peak| share * peak.0);
        self.found.iter().filter(|peak| peak.0 >= least).map(|peak| peak.1).collect()
    }
}

/// The mean of exponentially distributed powers, from their median so that lines do not raise it.
pub(crate) fn level(powers: &[f32]) -> f32 {
    let mut powers: Vec<f64> = powers.iter().step_by(OVERSAMPLING).map(|&p| p.into()).collect();
    (median(&mut powers).max(0.0) / std::f64::consts::LN_2) as f32
}

/// Divides `powers`, which start at index `first` of a spectrum, by their local level or by `least`.
pub(crate) fn flatten(powers: &mut [f32], first: usize, least: f32) {
    /// A band holds enough powers for a median, and few enough to follow a slope.
    const WIDTHS: (usize, usize) = (10 * OVERSAMPLING, 400 * OVERSAMPLING);
    let mut start = 0;
    while start < powers.len() {
        let width = ((first + start) / 3).clamp(WIDTHS.0, WIDTHS.1);
        let end = if start + 2 * width > powers.len() { powers.len() } else { start + width };
        let band = &mut powers[start..end];
        let level = level(band).max(least);
        band.iter_mut().for_each(|power| *power /= level);
        start = end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peaks_are_found_across_blocks_and_between_scores() {
        let bump = |i: usize, at: f32, height: f32| (height - (i as f32 - at).powi(2)).max(0.0);
        let bumps = [(20.0, 5.0), (63.6, 9.0), (100.0, 4.0), (130.0, 4.5), (160.25, 7.0)];
        let scores: Vec<f32> =
            (0..200).map(|i| bumps.iter().map(|&(at, height)| bump(i, at, height)).sum()).collect();
        let mut peaks = Peaks::new(2);
        scores.chunks(64).for_each(|block| peaks.feed(block));
        let rounded: Vec<f64> =
            peaks.positions(0.0).iter().map(|at| (at * 100.0).round()).collect();
        assert_eq!(rounded, [6360.0, 16025.0]);
    }
}
