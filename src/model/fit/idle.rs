//! Where a series stands still: closed days, a stuck value, and orders that come now and then.

use std::borrow::Cow;

use super::super::learning::REOPENING;
use super::super::part::Part;
use super::super::transform::Transform;
use crate::stats::{Fold, quantile};

/// A knot is closed if this share of its rows, of which it has this many, are zero.
const CLOSED: (f64, usize) = (0.9, 3);

/// A closure lasts this share of its cycle, a day in a week. Together they take at most this much.
const CLOSURE: (f64, f64) = (1.0 / 7.0, 0.65);

/// With more zeros than this share while it is open, a series is sparse and not closed.
const MOST_OPEN_ZEROS: f64 = 0.25;

/// A value is stuck once it has been repeated this many times.
pub(in crate::model) const STUCK: u32 = 2;

/// For each knot of a part, 0 if it is open. Empty if it is never closed.
pub(super) fn closed_knots(part: &Part, quantities: &[f64]) -> Vec<u8> {
    let knots = part.cycle.shape.len();
    if !part.cycle.is_stepped || quantities.len() < CLOSED.1 * part.samples {
        return Vec::new();
    }
    let rows = part.places.nearest().zip(quantities).filter(|pair| pair.1.is_finite());
    let zeros = Fold::new(knots, rows.map(|(knot, &q)| (knot, f64::from(q == 0.0))));
    let is_closed = |knot: &usize| zeros.mean(knot % knots) >= CLOSED.0;
    let Some(open) = (0..knots).find(|knot| !is_closed(knot)) else { return Vec::new() };
    let (round, mut closed): (Vec<usize>, _) = ((open..open + knots).collect(), vec![0; knots]);
    let closures = round.split(|knot| !is_closed(knot));
    for closure in
        closures.filter(|closure| closure.len() as f64 + 1e-9 >= CLOSURE.0 * knots as f64)
    {
        closure.iter().for_each(|knot| closed[knot % knots] = REOPENING);
    }
    let open = (0..knots).filter(|&knot| closed[knot] == 0);
    let shares: Vec<f64> = open.map(|knot| zeros.mean(knot)).filter(|x| x.is_finite()).collect();
    let share = closed.iter().filter(|&&left| left > 0).count() as f64 / knots as f64;
    let is_sparse = shares.iter().sum::<f64>() > MOST_OPEN_ZEROS * shares.len() as f64;
    if share == 0.0 || share > CLOSURE.1 || is_sparse { Vec::new() } else { closed }
}

/// Blanks the runs of one quantity, if they are so rare among these `cycles` that they are faults.
/// Says whether they are.
pub(super) fn blank_stuck(quantities: &mut Cow<'_, [f64]>, cycles: f64) -> bool {
    /// A fault comes in under this share of the cycles, and takes up under this share of the rows.
    const RARE: (f64, f64) = (0.25, 0.5);
    let lengths = quantities.chunk_by(|a, b| a == b).map(<[f64]>::len);
    let is_stuck = |length: &usize| *length > STUCK as usize;
    let (runs, stuck) =
        lengths.filter(is_stuck).fold((0.0, 0), |all, length| (all.0 + 1.0, all.1 + length));
    let are_faults =
        runs <= (RARE.0 * cycles).max(1.0) && (stuck as f64) < RARE.1 * quantities.len() as f64;
    if are_faults && stuck > 0 {
        let runs = quantities.to_mut().chunk_by_mut(|a, b| a == b);
        runs.filter(|run| is_stuck(&run.len())).for_each(|run| run.fill(f64::NAN));
    }
    are_faults
}

/// The least noise of a series that is mostly zero and now and then has an order, so that orders of
/// the usual size are no anomalies. `None` for any other, and for rare single counts.
pub(super) fn order_noise(quantities: &[f64], lag: usize, transform: Transform) -> Option<f64> {
    /// There are this many orders, in this share of the rows. Rarer ones are anomalies.
    const FEWEST: (usize, f64) = (6, 0.015);
    /// The orders' 0.9 quantile gets this score, so that one of twice that size is flagged.
    const LARGE: f64 = 2.5;
    let zeros = quantities.iter().filter(|&&quantity| quantity == 0.0).count();
    let mut orders: Vec<f64> = quantities.iter().copied().filter(|&q| q > 0.0).collect();
    let pairs = quantities.iter().zip(quantities.iter().skip(lag));
    // Those that neither the row nor the cycle before foretold.
    let sudden = pairs.filter(|&(&before, &quantity)| before == 0.0 && quantity > 0.0).count();
    let is_intermittent = 2 * zeros > orders.len()
        && sudden >= FEWEST.0.max(orders.len() / 4)
        && sudden as f64 >= FEWEST.1 * (zeros + orders.len()) as f64;
    if !is_intermittent {
        return None;
    }
    let large = quantile(&mut orders, 0.9);
    let are_single = large <= 2.0 && orders.iter().all(|order| order.fract() == 0.0);
    // Counts that scatter as Poisson's do have zeros only where the rest are small.
    let is_lumpy = quantile(&mut orders, 0.25) > 1.0 || orders.iter().any(|q| q.fract() != 0.0);
    (is_lumpy && !are_single).then(|| (transform.apply(large) - transform.apply(0.0)) / LARGE)
}
