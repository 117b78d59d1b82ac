//! Where the laps of a cycle with no clock start.

use super::Spaced;
use crate::axis::Analysis;
use crate::detect::candidates::harmonics::ROUNDING;
use crate::ring::{Cuts, FEWEST_LAPS, Ring, SHORTEST_LAP, Scale, Totals};
use crate::stats::median;

/// The ring's usual lap is within this factor of the period that was detected.
const NEAR: f64 = 1.25;

/// A period is known to be there, so a ring need only fit a little better than no cycle.
const LEAST_LEAD: f64 = 4.0;

/// The first sample of each whole lap of a `period` that wanders, and of the lap after it. `None`
/// if a ring cannot make enough of them out.
pub(crate) fn laps(
    spaced: &Spaced,
    analysis: &Analysis,
    period: f64,
) -> Option<Vec<(usize, usize)>> {
    let (totals, lap) = (Totals::new(&spaced.values), period / spaced.step);
    let refitted = || {
        let scales = Scale::around(&totals, &[lap.max(SHORTEST_LAP)]);
        Some((Ring::best(&scales, lap / NEAR..=lap * NEAR, LEAST_LEAD)?.cuts(), 0))
    };
    let (cuts, first) = detected(spaced, analysis, period).or_else(refitted)?;
    let edges = sharpened(&totals, &cuts, first);
    let lead = onset(&spaced.values, &edges, lap);
    let sample = |slot: usize| {
        Some(spaced.sample_at(slot.checked_sub(lead)?))
            .filter(|&sample| sample < spaced.slots.len())
    };
    let laps = edges.iter().filter_map(|&(start, end)| sample(start).zip(sample(end)));
    let laps: Vec<_> = laps.filter(|(start, end)| start < end).collect();
    (laps.len() >= FEWEST_LAPS).then_some(laps)
}

/// The laps of the ring that found the `period`, if one did on these slots, and the slot of its first frame.
fn detected(spaced: &Spaced, analysis: &Analysis, period: f64) -> Option<(Cuts, usize)> {
    let found = &analysis.detection;
    let cuts = &found.evidence.as_ref()?.lap.as_ref()?.cuts;
    let first = ((cuts.start - spaced.start) / spaced.step).round();
    let last = first + (cuts.laps.starts.last()? * cuts.width) as f64;
    let is_alike = found.period() == Some(period)
        && (cuts.step / spaced.step - 1.0).abs() < ROUNDING
        && first >= 0.0
        && last < spaced.values.len() as f64;
    is_alike.then(|| (cuts.clone(), first as usize))
}

/// The slots at which each whole lap starts and ends. A ring places them to within a frame, and the
/// sharpest edge near each to the sample.
fn sharpened(
    totals: &Totals,
    Cuts { laps, width, .. }: &Cuts,
    first: usize,
) -> Vec<(usize, usize)> {
    let slot = |frame: usize| first + frame * width;
    let rise = |slot: usize| {
        let (from, to) = (slot.saturating_sub(*width), totals.len().min(slot + width));
        Some(totals.mean(slot..to) - totals.mean(from..slot)).filter(|rise| rise.is_finite())
    };
    let side = laps.starts.iter().filter_map(|&start| rise(slot(start))).sum::<f64>().signum();
    let sharpest = |start: usize| {
        let near = slot(start - 1) + 1..totals.len().min(slot(start + 1));
        let edges = near.filter_map(|slot| Some((slot, side * rise(slot)?)));
        edges.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(slot(start), |edge| edge.0)
    };
    laps.whole().map(|(start, end)| (sharpest(start), sharpest(end))).collect()
}

/// How many slots before its sharpest edge a beat begins, so that one beat is not cut in two.
fn onset(values: &[f64], laps: &[(usize, usize)], lap: f64) -> usize {
    /// A beat begins at most this share of a lap early, and is busier than the rest of the lap by
    /// this share of what its edge is.
    const EARLIEST: f64 = 0.125;
    const BUSY: f64 = 0.2;
    let activity = |back: usize| {
        let step = |&(_, end): &(usize, usize)| {
            let slot = end.checked_sub(back + 1)?;
            Some((values.get(slot + 1)? - values[slot]).abs()).filter(|step| step.is_finite())
        };
        median(&mut laps.iter().filter_map(step).collect::<Vec<_>>())
    };
    let before: Vec<f64> = (0..=(lap / 2.0) as usize).map(activity).collect();
    let (calm, early) = (median(&mut before.clone()), &before[..=(EARLIEST * lap) as usize]);
    early
        .iter()
        .rposition(|&own| own - calm > BUSY * (early[0] - calm))
        .filter(|_| early[0] > 2.0 * calm)
        .unwrap_or(0)
}
