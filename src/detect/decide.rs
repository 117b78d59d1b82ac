//! The decision: a series is periodic exactly when a map counted from its states has κ > 0.

use super::findings::{Background, Findings};
use super::map::{Evidence, Reading, StateKind};
use super::outcome::{Candidate, Detection, Rejection, Verdict};
use super::states::Observations;

/// With fewer runs, which are cycles unless a cycle holds too few observations, windows that share
/// none are too few to visit every state.
const FEW_RUNS: f64 = 3.5;

/// Each window is this many times as long as the one before.
const WINDOW_GROWTH: usize = 3;

/// The longest window fits this many times. Two halves would each learn their shape from the other.
const FEWEST_WINDOWS: f64 = 3.0;

/// The only way to a verdict.
pub(crate) fn decide(findings: Findings) -> Detection {
    let Findings { significant, mut rejected, mut notes, .. } = findings;
    let (mut rings, mut refused) = (Vec::new(), None);
    for found in significant {
        let mut next = Some(found);
        while let Some(found) = next.take() {
            let (period, p_value) = (found.period.length, found.period.p_value);
            let evidence = count(period, &found.observations, true);
            if evidence.kappa > 0 {
                rings.push((found.period, evidence, found.note));
            } else {
                rejected.push(Candidate { period, p_value, reason: Rejection::NoRing });
                refused.get_or_insert(evidence);
                next = found.fallback.map(|fallback| *fallback);
            }
        }
    }
    rings.sort_by(|a, b| b.0.strength.total_cmp(&a.0.strength));
    if rings
        .iter()
        .any(|(_, evidence, _)| evidence.kind == StateKind::Phase && evidence.stride == 1)
    {
        notes.push("few cycles".to_owned());
    }
    notes.extend(rings.first_mut().and_then(|(_, _, note)| note.take()));
    let is_excluded = rejected.iter().any(|candidate| candidate.reason == Rejection::OutOfRange);
    if rings.is_empty() && findings.may_repeat_in_part && !is_excluded {
        notes.push("a part of it may repeat: see `segment`".to_owned());
    }
    let periods: Vec<_> = rings.iter().map(|(period, ..)| period.clone()).collect();
    rejected.retain(|candidate| !periods.iter().any(|period| period.is_like(candidate.period)));
    rejected.sort_by(|a, b| a.p_value.total_cmp(&b.p_value));

    let runner_up =
        || findings.runner_up.map(|(period, observations)| count(period, &observations, false));
    let evidence = rings.into_iter().next().map(|ring| ring.1).or(refused).or_else(runner_up);
    let kappa = evidence.as_ref().map_or(0, |evidence| evidence.kappa);
    let verdict = match findings.background {
        _ if kappa > 0 => Verdict::Periodic,
        Background::TooShort => Verdict::TooShort,
        Background::Constant => Verdict::Constant,
        Background::Drift => Verdict::Drift,
        Background::Noise => Verdict::Noise,
    };
    let p_value = periods.iter().map(|period| period.p_value).reduce(f64::min);
    Detection {
        verdict,
        kappa: (verdict != Verdict::TooShort).then_some(kappa),
        strength: periods.iter().fold(0.0, |sum, period| sum + period.strength).min(1.0),
        p_value: p_value.or(rejected.first().map(|candidate| candidate.p_value)),
        cycles: periods.first().map(|period| findings.span / period.length),
        periods,
        rejected,
        evidence,
        spectrum: findings.spectrum,
        points: findings.points,
        missing: findings.missing,
        notes,
    }
}

/// The states, moves and map at one period: from the first reading that closes a ring, or else the last.
///
/// A ring's stages are states already. Values that recur exactly are read as words. Gaps may break those, and then phase states are
/// read as for any other series. A period that is not significant gets no arrows, so one reading serves.
pub(super) fn count(period: f64, observations: &Observations, is_significant: bool) -> Evidence {
    let counted = |reading| Evidence::count(reading, period, is_significant);
    if let Observations::Stages { passed, lap } = observations {
        let (kind, states, state_count) = (StateKind::Stage, passed.clone(), lap.stages.len());
        let evidence = counted(Reading { kind, states, state_count, stride: 1, window: 1 });
        return Evidence { lap: Some(lap.clone()), ..evidence };
    }
    if let Some(evidence) = observations.words().map(counted).filter(|evidence| evidence.kappa > 0)
    {
        return evidence;
    }
    let folded = observations.folded();
    let read = |window: usize| {
        let (states, state_count, apart) =
            (folded.states(window), folded.state_count, folded.stride(window));
        // Where separate windows are too few they overlap, and the map is then no evidence apart from
        // the p-value. That goes by which windows have a state, and not by which state they have.
        // Drifting events have no gaps, and their windows lack a state when they fit two alike.
        let has_gaps = !matches!(observations, Observations::Drifting { .. })
            && !moves_all_round(&states, state_count, apart);
        let is_few = window == 1 && (folded.runs() < FEW_RUNS || has_gaps);
        let stride = if is_few { 1 } else { apart };
        counted(Reading { kind: StateKind::Phase, states, state_count, stride, window })
    };
    let mut evidence = read(1);
    for window in windows(folded.runs()).skip(1) {
        if evidence.kappa > 0 || !is_significant {
            break;
        }
        evidence = read(window);
    }
    evidence
}

/// Whether gaps and silence leave a move of this `stride` from every place on the clock.
fn moves_all_round(states: &[Option<u32>], places: usize, stride: usize) -> bool {
    let has_move = |i: usize| states[i].is_some() && states[i + stride].is_some();
    (0..places)
        .all(|place| (place..states.len().saturating_sub(stride)).step_by(places).any(has_move))
}

/// The window schedule, for every kind of series. It depends on the number of runs alone, so it is
/// fixed before any state is read. A longer window sees a weaker cycle, but gives fewer moves.
fn windows(runs: f64) -> impl Iterator<Item = usize> {
    let longest = (runs / FEWEST_WINDOWS) as usize;
    let next =
        move |&window: &usize| (window < longest).then(|| longest.min(WINDOW_GROWTH * window));
    std::iter::successors(Some(1), next)
}
