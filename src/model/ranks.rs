//! Quantiles and medians, as cheaply as the many rounds of a fit need them.

use multiversion::multiversion;

/// A quantile that only sets a bound or a scale is taken from this many values at most.
const ENOUGH: usize = 4096;

/// One place in each of `most` equal parts of `0..count`, or all if there are no more. They keep no
/// rhythm, which might be that of a cycle.
pub(super) fn scattered(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    let width = count as f64 / taken as f64;
    (0..taken as u32).map(move |part| {
        let (first, end) = (f64::from(part) * width, f64::from(part + 1) * width);
        let (first, end) = (first as u64, (end as u64).min(count as u64));
        let mixed = (part ^ part >> 3).wrapping_mul(0x9e37_79b9);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
        (first + (((end - first) * u64::from(mixed)) >> 32)) as usize
    })
}

/// The finite ones of `values`, or enough of them to tell their quantiles by.
pub(super) fn sample(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut known = Vec::with_capacity(values.size_hint().0);
    known.extend(values.filter(|value| value.is_finite()));
    match known.len() > ENOUGH {
        true => scattered(known.len(), ENOUGH).map(|i| known[i]).collect(),
        false => known,
    }
}

/// The quantiles at two ascending `shares`, by nearest rank, of some finite sizes that are not
/// negative. May reorder them.
pub(super) fn size_quantiles(sizes: &mut [f32], shares: [f64; 2]) -> [f32; 2] {
    let ranks = shares.map(|share| ((sizes.len() - 1) as f64 * share + 0.5) as usize);
    match sizes.len() {
        ..=16 => by_counting::<16>(sizes, ranks),
        17..=32 => by_counting::<32>(sizes, ranks),
        33..=64 => by_counting::<64>(sizes, ranks),
        _ => {
            let (_, &mut upper, _) = sizes.select_nth_unstable_by_key(ranks[1], |x| x.to_bits());
            let below = &mut sizes[..=ranks[1]];
            [*below.select_nth_unstable_by_key(ranks[0], |x| x.to_bits()).1, upper]
        }
    }
}

/// Compares each size with every other, which for a few is quicker than guessing at branches.
#[multiversion(targets("x86_64+avx2"))]
fn by_counting<const N: usize>(sizes: &[f32], ranks: [usize; 2]) -> [f32; 2] {
    // The bits of such sizes are in the same order as they are.
    let mut lanes = [i32::MAX; N];
    for (lane, size) in lanes.iter_mut().zip(sizes) {
        *lane = size.to_bits() as i32;
    }
    let mut below = [0; N];
    for size in sizes {
        for lane in 0..N {
            below[lane] += i32::from((size.to_bits() as i32) < lanes[lane]);
        }
    }
    let mut found = [0.0; 2];
    for (found, rank) in found.iter_mut().zip(ranks) {
        let mut most = 0;
        for lane in 0..N {
            most = most.max(if below[lane] <= rank as i32 { lanes[lane] } else { 0 });
        }
        *found = f32::from_bits(most as u32);
    }
    found
}

/// Values sorted into numbered groups, in one allocation.
pub(super) struct Groups<T> {
    values: Vec<T>,
    /// Where each group starts, and then where the last one ends.
    starts: Vec<usize>,
}

impl<T: Copy + Default> Groups<T> {
    /// Each member's group is below `groups`. Members keep their order.
    pub(super) fn new(groups: usize, members: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; groups + 2];
        members.clone().for_each(|(group, _)| starts[group + 2] += 1);
        (2..groups + 2).for_each(|group| starts[group] += starts[group - 1]);
        let mut values = vec![T::default(); starts.pop().unwrap_or(0)];
        members.for_each(|(group, value)| {
            values[starts[group + 1]] = value;
            starts[group + 1] += 1;
        });
        Self { values, starts }
    }

    pub(super) fn get(&mut self, group: usize) -> &mut [T] {
        &mut self.values[self.starts[group]..self.starts[group + 1]]
    }
}

/// The median, in single precision, of the finite values within `reach` of each; near the ends, of
/// the nearest whole window.
pub(super) fn running_median(values: &[f64], reach: usize) -> Vec<f64> {
    let (n, width) = (values.len(), (2 * reach + 1).min(values.len()));
    let mut medians = vec![0.0; n];
    let (first, end) = (width / 2, width / 2 + n - width + 1);
    window_medians(values, width, &mut medians[first..end]);
    let ends = (medians[first], medians[end - 1]);
    medians[..first].fill(ends.0);
    medians[end..].fill(ends.1);
    medians
}

/// The median of each window. A sorted window slides along each of a few stretches, side by side,
/// and one pass with no branch both drops its oldest value and takes in the next.
#[multiversion(targets("x86_64+avx2"))]
fn window_medians(values: &[f64], width: usize, medians: &mut [f64]) {
    const LANES: usize = 8;
    let steps = medians.len().div_ceil(LANES);
    let starts: [usize; LANES] =
        std::array::from_fn(|lane| (lane * steps).min(medians.len() - steps));
    // Each starts full of infinities, which are dropped as its first values come.
    let mut sorted = vec![[f32::INFINITY; LANES]; width + 1];
    for step in 0..width + steps - 1 {
        let (mut old, mut new) = ([f32::INFINITY; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            new[lane] = values[starts[lane] + step] as f32;
            if step >= width {
                old[lane] = values[starts[lane] + step - width] as f32;
            }
        }
        let (mut before, mut here) = ([f32::NEG_INFINITY; LANES], sorted[0]);
        for place in 0..width.min(step + 1) {
            let (above, mut out) = (sorted[place + 1], [0.0; LANES]);
            for lane in 0..LANES {
                let kept = if here[lane] < old[lane] { here[lane] } else { above[lane] };
                let lower = if kept < new[lane] { kept } else { new[lane] };
                out[lane] = if before[lane] > lower { before[lane] } else { lower };
                before[lane] = kept;
            }
            (sorted[place], here) = (out, above);
            // Or the compiler would vectorise across the places, and not across the lanes.
            std::hint::black_box(());
        }
        if let Some(window) = (step + 1).checked_sub(width) {
            for lane in 0..LANES {
                medians[starts[lane] + window] = sorted[width / 2][lane].into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;
    use crate::stats::{median, quantile};

    /// Noise with many ties.
    fn coarse(seed: u64, count: usize) -> Vec<f64> {
        noise(seed, count).into_iter().map(|x| (4.0 * x).round()).collect()
    }

    #[test]
    fn the_running_median_matches_a_plain_one() {
        for (count, reach) in [(1, 3), (5, 4), (9, 4), (10, 4), (60, 4), (301, 48)] {
            let width = count.min(2 * reach + 1);
            for values in [noise(1, count), coarse(2, count)] {
                for (i, level) in running_median(&values, reach).into_iter().enumerate() {
                    let from = i.saturating_sub(reach).min(count - width);
                    let plain = median(&mut values[from..from + width].to_vec());
                    assert_eq!(level, f64::from(plain as f32));
                }
            }
        }
    }

    #[test]
    fn quantiles_of_sizes_match_plain_ones() {
        for count in 1..140 {
            let mut sizes: Vec<f64> = coarse(count as u64, count).iter().map(|x| x.abs()).collect();
            let mut short: Vec<f32> = sizes.iter().map(|&size| size as f32).collect();
            let plain = [0.5, 0.7].map(|share| quantile(&mut sizes, share) as f32);
            assert_eq!(size_quantiles(&mut short, [0.5, 0.7]), plain);
        }
    }

    #[test]
    fn scattered_places_ascend_and_favour_no_phase() {
        assert_eq!(scattered(5, 9).collect::<Vec<_>>(), [0, 1, 2, 3, 4]);
        let places: Vec<usize> = scattered(24 * ENOUGH, ENOUGH).collect();
        assert!(places.is_sorted_by(|a, b| a < b) && places[ENOUGH - 1] < 24 * ENOUGH);
        for hour in 0..24 {
            let count = places.iter().filter(|&&place| place % 24 == hour).count();
            assert!(count.abs_diff(ENOUGH / 24) < 50, "{count} at {hour}");
        }
    }

    #[test]
    fn groups_keep_their_members_in_order() {
        let mut groups = Groups::new(4, [(2, 'a'), (0, 'b'), (2, 'c'), (3, 'd')].into_iter());
        let words = [0, 1, 2, 3].map(|group| groups.get(group).iter().collect::<String>());
        assert_eq!(words, ["b", "", "ac", "d"]);
    }
}
