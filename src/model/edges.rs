//! Edges that come early in some cycles and late in others, as the end of a nightly job does.

use super::places::Places;
use super::shape::medians;
use crate::stats::vector;

/// A step between knots is an edge if it is this many times the noise, and this share of the range.
const SHARP: (f64, f64) = (10.0, 0.25);

/// An edge is loose if it has moved in this many cycles, and in this share of them.
const MOVED: (f64, f64) = (2.0, 0.1);

/// A shape with more edges is ragged, and not a job's.
pub(super) const MOST_EDGES: usize = 64;

/// Whether a shape is high enough beside the noise to have an edge.
pub(super) fn may_have(shape: &[f64], noise: f64) -> bool {
    let (low, high) = vector::range(shape);
    high - low > SHARP.0 * noise
}

/// The first knot and the length of each stretch in which an edge may fall. `values` hold one
/// cycle and the noise.
pub(super) fn loose(places: &Places, values: &[f64], noise: f64) -> Vec<[usize; 2]> {
    let knots = places.knots();
    let shape = medians(places.nearest(), values, knots);
    let (low, high) = vector::range(&shape);
    let sharp = (SHARP.0 * noise).max(SHARP.1 * (high - low));
    // Each edge lies before its knot.
    let step = |knot: usize| shape[knot] - shape[(knot + knots - 1) % knots];
    let mut edges: Vec<usize> = (0..knots).filter(|&knot| step(knot).abs() > sharp).collect();
    edges.dedup_by(|next, edge| *next - *edge <= 2 && step(*next) * step(*edge) > 0.0);
    if !(1..=MOST_EDGES).contains(&edges.len()) {
        return Vec::new();
    }
    // For each knot: its rows, and those that lie far below and far above it.
    let mut counts = vec![[0.0; 3]; knots];
    for (knot, value) in places.nearest().zip(values).filter(|pair| pair.1.is_finite()) {
        let miss = value - shape[knot];
        counts[knot][0] += 1.0;
        counts[knot][1 + usize::from(miss > 0.0)] += f64::from(miss.abs() > sharp);
    }
    let stretch = |(place, &edge): (usize, &usize)| {
        let rises = step(edge) > 0.0;
        let (before, after) =
            (edges[(place + edges.len() - 1) % edges.len()], edges[(place + 1) % edges.len()]);
        let knot = |is_after: bool, away: usize| {
            counts[if is_after { edge + away } else { edge + knots - 1 - away } % knots]
        };
        // The middle of a pulse stays fixed, so that a job that fails to run still shows.
        let room = [edge + knots - before, after + knots - edge].map(|gap| (gap - 1) % knots / 2);
        // Cycles that are off all the way to the middle say nothing of the edge.
        let strays = |is_after: bool, away: usize| {
            let off = |away: usize| knot(is_after, away)[1 + usize::from(rises != is_after)];
            off(away) - off(room[usize::from(is_after)])
        };
        let has_moved =
            |is_after| strays(is_after, 0) >= MOVED.0.max(MOVED.1 * knot(is_after, 0)[0]);
        let seen = |is_after: bool| {
            (0..room[usize::from(is_after)])
                .take_while(|&away| strays(is_after, away) > 0.0)
                .count()
        };
        // Later cycles will go a little further than those seen.
        let reach = seen(false).max(seen(true)) * 5 / 4 + 1;
        let [back, on] = room.map(|room| room.min(reach));
        (has_moved(false) || has_moved(true), [(edge + knots - back) % knots, back + on])
    };
    // A job whose end varies is no more exact about its start.
    let stretches: Vec<_> = edges.iter().enumerate().map(stretch).collect();
    let any_moves = stretches.iter().any(|stretch| stretch.0);
    stretches
        .into_iter()
        .map(|stretch| stretch.1)
        .filter(|stretch| any_moves && stretch[1] > 0)
        .collect()
}
