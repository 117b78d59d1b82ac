//! Where the series that were forgotten had ended, so that a replay does not bring them back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Axis;
use crate::alerts::Key;

/// Beyond this many, the half that ended first is let go.
const MOST: usize = 200_000;

/// The tick of each one's last row, by the [`digest`] of its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Forgotten(BTreeMap<u64, i64>);

impl Forgotten {
    pub(super) fn add(&mut self, key: &Key, last: i64, axis: Axis) {
        self.0.insert(digest(key), last);
        if self.0.len() > MOST {
            let mut ends: Vec<f64> = self.0.values().map(|&last| axis.at(last)).collect();
            let middle = *ends.select_nth_unstable_by(MOST / 2, f64::total_cmp).1;
            self.0.retain(|_, last| axis.at(*last) > middle);
        }
    }

    /// Whether a row is no later than the end of a series that was forgotten.
    pub(super) fn has_seen(&self, key: &Key, tick: i64, axis: Axis) -> bool {
        self.0.get(&digest(key)).is_some_and(|&last| axis.at(tick) <= axis.at(last))
    }
}

/// The same number for the same name, on every machine and in every release.
pub(super) fn digest(key: &Key) -> u64 {
    let names = key.id.iter().map(|id| id.as_deref().unwrap_or_default()).chain([&*key.column]);
    // No text holds the byte between the names.
    let add = |hash: Sha256, name: &str| hash.chain_update(name).chain_update([0xff]);
    let hash = names.fold(Sha256::new(), add).finalize();
    u64::from_le_bytes(std::array::from_fn(|byte| hash[byte]))
}
