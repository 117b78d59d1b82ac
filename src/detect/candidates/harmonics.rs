//! The rules for periods that are multiples of each other, shared by every source of candidates.

/// A period with less than this share of the strongest one's variance is not reported.
const FAINT_SHARE: f64 = 0.02;

/// A multiple of a period is the fundamental only if it adds this share of their variance.
pub(super) const LEAST_OWN_SHARE: f64 = 0.03;

/// A divisor that goes in fewer times is a harmonic that shapes the cycle, as half a day shapes a day.
const LEAST_NESTING: usize = 5;

/// A divisor with this share of a cycle leads it. A calendar unit, being expected, needs half as much.
pub(super) const LEADING_SHARE: f64 = 0.5;

/// A period within this share of a calendar unit is taken for it.
const UNIT_TOLERANCE: f64 = 0.02;

/// Periods or frequencies this close, as a share, differ only by rounding.
pub(crate) const ROUNDING: f64 = 1e-9;

/// Whether a cycle is a trifle beside the strongest, given their variances.
pub(crate) fn is_faint<T: Into<f64>>(variance: T, strongest: T) -> bool {
    variance.into() < FAINT_SHARE * strongest.into()
}

/// How many times the lesser of two periods or frequencies goes into the greater, if that is a whole
/// number to within the share `tolerance`.
pub(super) fn whole_ratio(a: f64, b: f64, tolerance: f64) -> Option<usize> {
    let ratio = (a / b).max(b / a);
    ((ratio / ratio.round() - 1.0).abs() <= tolerance).then_some(ratio.round() as usize)
}

/// Whether two periods or frequencies are one cycle: the same, or one a low harmonic of the other.
pub(crate) fn is_same_cycle(a: f64, b: f64, tolerance: f64) -> bool {
    whole_ratio(a, b, tolerance).is_some_and(|times| times < LEAST_NESTING)
}

/// Whether a period is one of the calendar's `units`.
pub(super) fn is_calendar_unit(period: f64, units: &[f64]) -> bool {
    units.iter().any(|unit| (period / unit - 1.0).abs() < UNIT_TOLERANCE)
}

/// Whether a `divisor` that goes into a period so many `times` can be reported beside it.
pub(super) fn may_nest(divisor: f64, times: usize, units: &[f64]) -> bool {
    times >= LEAST_NESTING || is_calendar_unit(divisor, units)
}

/// Whether such a divisor, which explains this `share` of what the period does, is a period of its own.
pub(super) fn is_nested(divisor: f64, times: usize, share: f64, units: &[f64]) -> bool {
    let needed = if is_calendar_unit(divisor, units) { LEADING_SHARE / 2.0 } else { LEADING_SHARE };
    may_nest(divisor, times, units) && share > needed
}
