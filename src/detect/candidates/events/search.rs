//! Takes beacons out of the events one by one, then looks for cycles in the rate of the rest.

use super::locked::{Arc, ArcSearch};
use super::{drifting, lattice, rates, schedule};
use crate::detect::Detector;
use crate::detect::candidates::estimate::Estimate;
use crate::detect::candidates::harmonics::is_same_cycle;
use crate::detect::candidates::scope::{self, MOST_GIVEN_CYCLES, SpanScope};
use crate::detect::findings::FEWEST_POINTS;
use crate::stats::tails::surprisal_of;

/// The share of the false alarms for a schedule, which needs little as it is seldom in doubt.
const SCHEDULE_SHARE: f64 = 0.01;

/// The tests that share the others: locked beats, drifting beats and rates.
const TESTS: f64 = 3.0 / (1.0 - SCHEDULE_SHARE);

/// The most beacons that are taken out, echoes included.
const MOST_ROUNDS: usize = 6;

/// A beat that another follows less often than this is only the grid on which a pattern lies.
const LEAST_FOLLOWING: f64 = 0.6;

/// Each beat, with the events in which it was found.
type Found = Vec<(Estimate, Vec<f64>)>;

/// The significant beats, or else the best candidate. The `detector`'s lengths are in spans.
pub(super) fn beats(detector: &Detector, times: &[f64], scope: SpanScope) -> Found {
    let mut found = single_beats(detector, times, scope);
    let is_significant = |beat: &Estimate| beat.surprisal >= surprisal_of(detector.alpha);
    if detector.periods.is_empty()
        && let Some(schedule) = schedule::find(times, 0.5 / scope.nyquist, &detector.calendar_units)
        && let beat = schedule.beat.among(SCHEDULE_SHARE.recip())
        && is_significant(&beat)
    {
        found.retain(|(other, _)| is_significant(other));
        if found.is_empty() || found.iter().any(|(other, _)| schedule.explains(other)) {
            found.retain(|(other, _)| !schedule.explains(other));
            // Whatever else was found is a pattern in the jobs' attendance, and comes second.
            let others: f64 = found.iter().map(|(other, _)| other.strength).sum();
            found.insert(0, (beat.scaled(1.0, (1.0 - others).max(0.5)), times.to_vec()));
        }
    }
    found
}

fn single_beats(detector: &Detector, times: &[f64], scope: SpanScope) -> Found {
    /// A wider arc is a swell in the rate, and has no beats to take out.
    const WIDEST_PULSE: f64 = 0.125;
    let resolution = 0.5 / scope.nyquist;
    let is_significant = |beat: &Estimate| beat.surprisal >= surprisal_of(detector.alpha);
    let shared = Detector { alpha: detector.alpha / TESTS, ..detector.clone() };
    let mut found = Found::new();
    let on_lattice = lattice::step(times, resolution).map(|beat| beat.among(TESTS));
    if let Some(beat) = on_lattice.filter(is_significant) {
        let all = with_attendance(&shared, times, beat, Arc::new(beat.frequency, 0.0, 0.5));
        return all.into_iter().map(|beat| (beat, times.to_vec())).collect();
    }
    let Some(given) = scope::given(detector, 1.0, MOST_GIVEN_CYCLES) else { return found };
    let mut rest = times.to_vec();
    let mut candidate = None;
    for _ in 0..MOST_ROUNDS {
        let (drifting, beats) = drifting::best(&rest, resolution).unzip();
        let drifting = drifting.map(|beat| beat.among(TESTS)).filter(is_significant);
        let hint = drifting.map(|beat| beat.frequency);
        let search = ArcSearch { times: &rest, scope, given: &given };
        let locked = search.best(hint).map(|(beat, arc)| (beat.among(TESTS), arc));
        candidate = candidate.or(locked.map(|locked| locked.0));
        let on_clock = locked.filter(|locked| is_significant(&locked.0));
        let wins = |locked: &(Estimate, Arc)| {
            drifting
                .is_none_or(|drifting| outdoes(*locked, (drifting, beats.unwrap_or(0.0)), &rest))
        };
        let Some((beat, arc)) = on_clock.filter(wins) else {
            drifting.into_iter().for_each(|beat| add(&mut found, beat, &rest));
            break;
        };
        if arc.width > WIDEST_PULSE && drifting.is_none() {
            add(&mut found, beat, &rest);
            break;
        }
        if is_new(&found, beat) {
            let all = with_attendance(&shared, times, beat, arc);
            found.extend(all.into_iter().map(|beat| (beat, rest.clone())));
        }
        rest = without(&rest, arc);
        if rest.len() < FEWEST_POINTS {
            break;
        }
    }

    for beat in rates::of_arrivals(&shared, &rest, resolution) {
        // The waits from one busy spell to the next look like a drifting beat.
        found.retain(|(known, _)| {
            !known.wanders || beat.wanders || (known.frequency - beat.frequency).abs() > 0.5
        });
        add(&mut found, beat.among(TESTS), &rest);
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
fn outdoes(
    (locked, arc): (Estimate, Arc),
    (drifting, beats): (Estimate, f64),
    times: &[f64],
) -> bool {
    /// Frequencies that differ by more than this share belong to different beacons.
    const APART: f64 = 0.3;
    /// A wider arc would hold the beats of any beacon.
    const WIDEST: f64 = 0.75;
    /// The clock must keep this share of the beats that the waits show.
    const LEAST_KEPT: f64 = 0.9;
    let distance = (locked.frequency - drifting.frequency).abs();
    if distance > APART * drifting.frequency {
        return locked.surprisal > drifting.surprisal && !locked.wanders;
    }
    let on_the_clock = arc.widened(WIDEST).beats(times).len() as f64;

    !locked.wanders && on_the_clock >= LEAST_KEPT * beats
}

fn add(found: &mut Found, beat: Estimate, events: &[f64]) {
    if is_new(found, beat) {
        found.push((beat, events.to_vec()));
    }
}

/// Whether a period is neither one already found, nor a harmonic or a small multiple of one.
fn is_new(found: &Found, beat: Estimate) -> bool {
    /// With more slack, every ratio would be near a whole one.
    const MOST_SLACK: f64 = 0.2;
    found.iter().all(|(known, _)| {
        let (slow, fast) =
            if known.frequency < beat.frequency { (*known, beat) } else { (beat, *known) };
        let ratio = (fast.frequency / slow.frequency).round();

        let slack = 1.0 + 2.0 * (fast.error + ratio * slow.error);
        !is_same_cycle(fast.frequency, slow.frequency, (slack / fast.frequency).min(MOST_SLACK))
    })
}

/// A beat and the clear cycles in its attendance, such as office hours.
fn with_attendance(detector: &Detector, times: &[f64], beat: Estimate, arc: Arc) -> Vec<Estimate> {
    /// Cycles that explain less of the attendance are no schedule.
    const LEAST_STRENGTH: f64 = 0.3;
    let (mut cycles, following) = rates::of_attendance(detector, times, arc);
    if cycles.iter().map(|cycle| cycle.strength).sum::<f64>() < LEAST_STRENGTH {
        cycles.clear();
    }
    let is_only_a_grid = following < LEAST_FOLLOWING && !cycles.is_empty();
    let cycles = cycles.into_iter().map(move |cycle| {
        let ratio = cycle.frequency / arc.frequency;
        Estimate {
            frequency: beat.frequency * ratio,
            error: cycle.error.max(beat.error * ratio),
            strength: cycle.strength * beat.strength * if is_only_a_grid { 1.0 } else { 0.5 },
            ..cycle.among(TESTS)
        }
    });
    (!is_only_a_grid).then_some(beat).into_iter().chain(cycles).collect()
}

/// The events without a beat's. As many stay in its arc as the background puts there, to leave no notch.
fn without(times: &[f64], arc: Arc) -> Vec<f64> {
    /// Leaves a tenth of the cycle in which to measure the background.
    const MOST_REACH: f64 = 0.45;
    let reach = arc.width.min(MOST_REACH);
    let is_inside = |time: f64| arc.place(time).1.abs() <= reach;
    let inside = times.iter().filter(|&&time| is_inside(time)).count() as f64;
    let kept_share = (times.len() as f64 - inside) / (0.5 / reach - 1.0) / inside;
    // Keeping every nth would make a new beat, so the choice goes by a hash of the time.
    let draw = |time: f64| {
        (time.to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as f64 / f64::from(1 << 24)
    };
    times.iter().copied().filter(|&time| !is_inside(time) || draw(time) < kept_share).collect()
}
