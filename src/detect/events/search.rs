//! Takes beacons out of the events one by one, then looks for cycles in the rate of the rest.

use super::locked::{Arc, Search};
use super::{Beat, drifting, lattice, rates, thinned};
use crate::detect::Detector;
use crate::detect::irregular::timeline::Band;

/// The tests that share the false alarms: locked beats, drifting beats and rates.
const TESTS: f64 = 3.0;

/// The most beacons that are taken out, echoes included.
const MOST_ROUNDS: usize = 6;

/// A beat that another follows less often than this is only the grid on which a pattern lies.
const LEAST_FOLLOWING: f64 = 0.6;

/// Each beat, with the events in which it was found.
type Found = Vec<(Beat, Vec<f64>)>;

/// The significant beats, or else the best candidate. The `detector`'s lengths are in spans.
pub(super) fn beats(detector: &Detector, times: &[f64], band: Band) -> Found {
    let resolution = 0.5 / band.nyquist;
    let is_significant = |beat: &Beat| beat.surprise >= -detector.alpha.ln();
    let shared = Detector { alpha: detector.alpha / TESTS, ..detector.clone() };
    let given: Vec<f64> = detector.periods.iter().map(|period| 1.0 / period).collect();
    let given: Vec<f64> =
        given.into_iter().filter(|frequency| (1.0..1e12).contains(frequency)).collect();
    let mut found = Found::new();
    if let Some(beat) =
        lattice::beat(times, resolution).map(|beat| beat.among(TESTS)).filter(is_significant)
    {
        let arc = Search { times, band, given: &[] }.arc_at(beat.frequency);
        add_with_attendance(
            &mut found,
            &shared,
            beat,
            Arc { centre: 0.0, width: 0.5, ..arc },
            times,
        );
        return found;
    }
    if given.is_empty() && !detector.periods.is_empty() {
        return found;
    }
    let mut rest = times.to_vec();
    let mut candidate = None;
    for _ in 0..MOST_ROUNDS {
        // Events closer than this are one beat at every frequency searched.
        let apart = thinned(&rest, 0.02 / times.len() as f64);
        let drifting =
            drifting::best(&rest, resolution).map(|beat| beat.among(TESTS)).filter(is_significant);
        let hint = drifting.map(|beat| beat.frequency);
        let is_dense = hint.is_some_and(|frequency| frequency > band.high);
        let search = Search { times: if is_dense { &rest } else { &apart }, band, given: &given };
        let locked = search.best(hint).map(|(beat, arc)| (beat.among(TESTS), arc));
        candidate = candidate.or(locked.map(|locked| locked.0));
        match (locked.filter(|locked| is_significant(&locked.0)), drifting) {
            (Some((beat, arc)), _)
                if drifting.is_none_or(|drifting| outdoes(beat, arc, drifting, &rest)) =>
            {
                let is_pulse = arc.width <= 0.125 || drifting.is_some();
                if is_new(&found, beat) && is_pulse {
                    add_with_attendance(&mut found, &shared, beat, arc, &rest);
                } else if is_new(&found, beat) {
                    found.push((beat, rest.clone()));
                }
                if !is_pulse {
                    break;
                }
                rest = without(&rest, arc);
            }
            (locked, Some(beat)) => {
                // A beacon that sleeps at night has the day as well.
                let slower = locked
                    .map(|locked| locked.0)
                    .filter(|slow| 5.0 * slow.frequency < beat.frequency);
                for beat in [beat].into_iter().chain(slower) {
                    if is_new(&found, beat) {
                        found.push((beat, rest.clone()));
                    }
                }
                break;
            }
            _ => break,
        }
        if rest.len() < (times.len() / 100).max(8) {
            break;
        }
    }
    if 4 * rest.len() >= times.len() {
        for beat in rates::of_arrivals(&shared, &rest, resolution) {
            if is_new(&found, beat) {
                found.push((beat.among(TESTS), rest.clone()));
            }
        }
    }
    for (beat, events) in &mut found {
        beat.strength *= events.len() as f64 / times.len() as f64;
    }
    if found.is_empty() {
        found.extend(candidate.map(|beat| (beat, times.to_vec())));
    }
    found
}

/// Whether the clock describes the events better than the wait from one to the next does.
fn outdoes(locked: Beat, arc: Arc, drifting: Beat, times: &[f64]) -> bool {
    if (locked.frequency / drifting.frequency - 1.0).abs() > 0.2 {
        return locked.surprise > drifting.surprise && !locked.wanders;
    }
    let beats = Arc { width: (2.0 * arc.width).min(0.9), ..arc }.beats(times).len() as f64;
    !locked.wanders && beats >= 0.9 * drifting.strength * drifting.frequency
}

/// Whether a beat is neither one already found, nor a harmonic or a small multiple of one.
fn is_new(found: &Found, beat: Beat) -> bool {
    found.iter().all(|(known, _)| {
        let (slow, fast) =
            if known.frequency < beat.frequency { (*known, beat) } else { (beat, *known) };
        let ratio = (fast.frequency / slow.frequency).round();
        let slack = 1.0 + 2.0 * (fast.error + ratio * slow.error);
        ratio >= 5.0
            || (fast.frequency - ratio * slow.frequency).abs() > slack.min(0.2 * fast.frequency)
    })
}

/// Adds a beat and the cycles in its attendance, such as office hours.
fn add_with_attendance(
    found: &mut Found,
    detector: &Detector,
    beat: Beat,
    arc: Arc,
    times: &[f64],
) {
    let (cycles, following) = rates::of_attendance(detector, times, arc);
    let is_only_a_grid =
        following < LEAST_FOLLOWING && cycles.iter().any(|cycle| cycle.strength > 0.3);
    if !is_only_a_grid {
        found.push((beat, times.to_vec()));
    }
    for cycle in cycles {
        let ratio = cycle.frequency / arc.frequency;
        let cycle = Beat {
            frequency: beat.frequency * ratio,
            error: cycle.error.max(beat.error * ratio),
            strength: cycle.strength * beat.strength * if is_only_a_grid { 1.0 } else { 0.5 },
            ..cycle.among(TESTS)
        };
        found.push((cycle, times.to_vec()));
    }
}

/// The events without a beat's. As many stay in its arc as the background puts there, to leave no notch.
fn without(times: &[f64], arc: Arc) -> Vec<f64> {
    let reach = arc.width.min(0.45);
    let is_inside = |time: f64| arc.place(time).1.abs() <= reach;
    let inside = times.iter().filter(|&&time| is_inside(time)).count() as f64;
    let kept_share = (times.len() as f64 - inside) / (0.5 / reach - 1.0) / inside;
    // Keeping every nth would make a new beat, so the choice goes by a hash of the time.
    let draw = |time: f64| {
        (time.to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as f64 / f64::from(1 << 24)
    };
    times.iter().copied().filter(|&time| !is_inside(time) || draw(time) < kept_share).collect()
}
