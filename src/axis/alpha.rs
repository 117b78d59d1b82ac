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
    let (alpha, screen_alpha) = (share * options.alpha, share * options.screen_alpha);
    let (findings, axis) = search(&Options { alpha, screen_alpha, ..options.clone() })?;
    Ok((findings.on_share(share), axis))
}
