//! One series, found by its id.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ahash::AHashMap;

use super::item::{Group, Item};
use super::{Judged, Outcome, collect, within};
use crate::table::decode::{Block, Decoder};
use crate::table::layout::{listed, quoted};
use crate::table::parallel::{self, lock, unlock};
use crate::table::window::Window;
use crate::table::{Layout, ScanOptions, Source};
use crate::{Error, Result};

/// Runs `judge` on each value column of the series whose ids, joined with commas, are `id`.
/// With no `id`, the table must hold only one.
pub(crate) fn fetch<T: Send>(
    source: &dyn Source,
    layout: &Layout,
    options: &ScanOptions,
    id: Option<&str>,
    judge: impl Fn(&Item<'_>) -> Result<T> + Sync,
) -> Result<Outcome<T>> {
    let within = within::Within::new(Window::new(layout, options)?, layout.has_lists());
    let judge = |item: &Item<'_>| within.judge(item, &judge);
    let decoder = Decoder::new(source, layout, false)?;
    let is_wanted: Mutex<AHashMap<Box<[u8]>, bool>> = Mutex::default();
    let pieces: Mutex<BTreeMap<(usize, usize), Vec<Group>>> = Mutex::default();
    let read = |part: usize| {
        for (index, chunk) in decoder.chunks(part)?.enumerate() {
            options.check_cancelled()?;
            let chunk = chunk?;
            let (mut is_wanted, mut found) = (lock(&is_wanted), BTreeMap::<_, Vec<_>>::new());
            for run in 0..chunk.runs.len() {
                let key = chunk.runs.key(run);
                if !is_wanted.contains_key(key) {
                    let first = is_wanted.is_empty();
                    is_wanted
                        .insert(key.into(), id.map_or(first, |id| decoder.keys.label(key) == id));
                }
                if is_wanted[key] {
                    found.entry(key).or_default().push(chunk.runs.rows(run));
                }
            }
            drop(is_wanted);
            let copy = |(key, ranges): (&[u8], Vec<std::ops::Range<usize>>)| {
                let rows = ranges.iter().map(ExactSizeIterator::len).sum();
                // An empty slice forces a copy, so that a few rows do not keep their batch alive.
                let slices: Vec<_> = ranges
                    .into_iter()
                    .chain(std::iter::once(0..0))
                    .map(|r| chunk.block.slice(r))
                    .collect();
                Group::new(key, rows, Block::concat(&slices))
            };
            lock(&pieces).insert((part, index), found.into_iter().map(copy).collect());
        }
        Ok(())
    };
    options.install(|| parallel::for_each(source.parts(), read))??;

    let is_wanted = unlock(is_wanted);
    let matches = is_wanted.values().filter(|wanted| **wanted).count();
    let known = || {
        let mut keys: Vec<_> = is_wanted.keys().collect();
        keys.sort_unstable();
        listed(keys.into_iter().map(|key| quoted(&decoder.keys.label(key))))
    };
    let mut pieces = unlock(pieces).into_values().flatten();
    let mut group = match (id, pieces.next()) {
        _ if is_wanted.is_empty() => return Err(Error::data("the table has no rows")),
        (None, Some(group)) if is_wanted.len() == 1 => group,
        (Some(_), Some(group)) if matches == 1 => group,
        (problem, _) => {
            return Err(Error::usage(match problem.map(quoted) {
                None => format!(
                    "the table holds {} series; choose one with --series: {}",
                    is_wanted.len(),
                    known()
                ),
                Some(id) if layout.ids.is_empty() => {
                    format!(
                        "there is no series {id}, since the table has no id column; name one with --id"
                    )
                }
                Some(id) if matches == 0 => {
                    format!("there is no series {id}; there are {}", known())
                }
                Some(id) => format!("{matches} series have ids that are written {id}"),
            }));
        }
    };
    pieces.for_each(|later| group.append(later));
    let results = options.install(|| group.judge(&decoder, 0..layout.values.len(), &judge))??;
    collect(&decoder, vec![(group.key, Judged { rows: group.rows, results })])
}
