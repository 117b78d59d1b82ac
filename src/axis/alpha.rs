//! Sharing alpha between the searches of one series, so that a second try adds no false alarms.

use super::{Answer, Options};
use crate::Result;

/// The share of alpha for a reading that few series need: the wall clock, a month clock, or a
/// counter's own values. It is set aside whenever that reading is possible, tried or not.
pub(super) const RARE: f64 = 0.2;

/// What that leaves for the usual reading.
pub(super) const USUAL: f64 = 1.0 - RARE;

/// The share for the periods that are known in advance, wherever one of them fits.
pub(super) const SEASONS: f64 = 0.5;

/// Runs `search` on a share of alpha, and scales its p-values to be read against the whole of it.
pub(super) fn on_share(
    options: &Options,
    share: f64,
    search: impl FnOnce(&Options) -> Result<Answer>,
) -> Result<Answer> {
    let (mut findings, axis) =
        search(&Options { alpha: share * options.alpha, ..options.clone() })?;
    let scale = |p_value: &mut f64| *p_value = (*p_value / share).min(1.0);
    findings.for_each_period(|period| scale(&mut period.p_value));
    findings.rejected.iter_mut().for_each(|candidate| scale(&mut candidate.p_value));
    Ok((findings, axis))
}
