//! Which columns tell the series apart.

use ahash::AHashMap;

use super::candidate::{Candidate, FEW_REPEATS, SHORTEST_SERIES};
use super::columns::{Column, Hint, columns_flag};
use super::sample::{distinct, share};
use super::search::Search;
use super::survey::{Survey, combine, hashes, moments};
use super::{Table, Time};
use crate::table::columns::Notation;
use crate::table::columns::cells::Kind;
use crate::{Error, Result};

/// The search tries sets of the likeliest this many columns.
const MOST_CANDIDATES: usize = 12;

impl<'a> Table<'a> {
    /// The id columns among `free`, in the order of the table.
    pub(super) fn find_ids(
        &self,
        free: &[&'a Column],
        time: Option<&Time>,
    ) -> Result<Vec<&'a Column>> {
        if let Some(&nixtla) = free.iter().find(|column| column.words == "unique_id") {
            return Ok(vec![nixtla]);
        }
        if free.iter().any(|column| column.marked("id").is_some()) {
            return Ok(free
                .iter()
                .copied()
                .filter(|column| column.marked("id").is_some())
                .collect());
        }
        let candidates = self.candidates(free)?;
        let mut ids = match time {
            _ if self.has_lists => self.ids_of_lists(&candidates)?,
            Some(time) => self.ids_by_time(&candidates, time)?,
            None => ids_without_time(&candidates),
        };
        ids.sort_by_key(|column| column.index);
        Ok(ids)
    }

    /// Says so if the inferred ids leave many times repeated, or if a text column might split
    /// what is taken as one series.
    pub(super) fn doubt_about_ids(
        &self,
        ids: &[&'a Column],
        free: &[&'a Column],
        time: Option<&Time>,
    ) -> Result<Option<String>> {
        let is_settled = ids.iter().any(|id| id.words == "unique_id") || self.has_lists;
        if let Some(time) = time.filter(|_| !is_settled && !self.options.events) {
            let times = self.sampled_moments(time)?;
            if self.repeated_share(&times, ids)? > 2.0 * FEW_REPEATS {
                return Ok(Some(
                    "many rows repeat a time, and are averaged; if they belong to different series, name the \
                     columns that tell them apart with --id".to_owned(),
                ));
            }
        }
        if !ids.is_empty() {
            return Ok(None);
        }
        let candidates = self.candidates(free)?;
        let is_doubtful = |c: &&Candidate| {
            (c.column.kind == Kind::Text || c.column.id_hint() != Hint::None)
                && c.has_long_series()
                && !c.column.is_from_path()
        };
        let Some(doubtful) = candidates.iter().find(is_doubtful) else { return Ok(None) };
        if let Some(time) = time.filter(|_| !self.has_lists)
            && is_evenly_spaced(&as_numbers(time, &self.sampled_moments(time)?))
        {
            return Ok(None);
        }
        Ok(Some(format!(
            "all rows are taken as one series; if `{}` tells series apart, add {}",
            doubtful.column.name(),
            columns_flag("id", &[doubtful.column])
        )))
    }

    /// The share of the sample's rows whose time and ids are those of an earlier row.
    pub(super) fn repeated_share(&self, times: &[Option<u64>], ids: &[&Column]) -> Result<f64> {
        let keys = self.keys(ids)?;
        let rows = times.iter().zip(&keys).filter(|(time, _)| time.is_some());
        Ok((rows.clone().count() - distinct(rows)) as f64 / times.len().max(1) as f64)
    }

    /// A hash of the ids in each row of the sample.
    pub(super) fn keys(&self, ids: &[&Column]) -> Result<Vec<u64>> {
        let mut keys = vec![0; self.sample.rows];
        for id in ids.iter().filter(|id| self.sample.has(id)) {
            let cells = hashes(id, self.sample.cells(id))?;
            keys.iter_mut().zip(cells).for_each(|(key, cell)| *key = combine(*key, cell));
        }
        Ok(keys)
    }

    pub(super) fn sampled_moments(&self, time: &Time) -> Result<Vec<Option<u64>>> {
        let cells =
            time.columns.iter().map(|&index| self.sample.cells(&self.columns[index]).clone());
        moments(time, &cells.collect::<Vec<_>>())
    }

    /// Likeliest first.
    fn candidates(&self, free: &[&'a Column]) -> Result<Vec<Candidate<'a>>> {
        let could_be_value = |c: &&&Column| !c.is_from_path() && !c.is_index();
        let only_value = self.needs_values && free.iter().filter(could_be_value).count() == 1;
        let mut candidates = Vec::new();
        for &column in free {
            let is_discrete = match column.kind {
                Kind::Text => !self.is_measurement_text(column)?,
                Kind::Integer | Kind::Boolean | Kind::Bytes => true,
                // pandas turns whole numbers into floats when one is missing.
                Kind::Float => {
                    column.id_hint() != Hint::None
                        && self.sample.has(column)
                        && self.sample.numbers(column)?.iter().all(|number| number.fract() == 0.0)
                }
                _ => false,
            };
            let is_value = only_value && could_be_value(&&column);
            let is_row_label = column.is_index() && column.kind != Kind::Text;
            if is_discrete
                && !is_value
                && !is_row_label
                && !column.is_list()
                && self.sample.has(column)
                && (column.id_hint() != Hint::None || !self.sample.is_long(column))
            {
                let cells = hashes(column, self.sample.cells(column))?;
                let runs = cells.chunk_by(|a, b| a == b).count();
                candidates.push(Candidate { column, distinct: distinct(&cells), runs, cells });
            }
        }
        candidates.sort_by_key(|c| {
            (c.is_file(), c.column.id_hint(), !c.is_label(), c.column.kind != Kind::Text)
        });
        Ok(candidates)
    }

    /// Each row holds a series, so the ids are what makes the rows unique.
    fn ids_of_lists(&self, candidates: &[Candidate<'a>]) -> Result<Vec<&'a Column>> {
        let rows = self.sample.rows;
        let is_named = |c: &&Candidate| c.column.id_hint() == Hint::Strong;
        let unique = candidates.iter().find(|c| c.distinct == rows);
        let likeliest = candidates.iter().filter(is_named).chain(unique).chain(candidates);
        let mut ids = refining(likeliest.filter(|c| !c.is_file()), rows);
        // One id may have its lists in several rows.
        let has_named = ids.iter().any(|id| id.column.id_hint() != Hint::None);
        if !has_named && series_count(&ids, rows) < rows {
            ids = Vec::from_iter(unique);
        }
        if ids.is_empty() && rows > 1 {
            return Err(Error::usage(
                "each row holds a list, and no column tells the rows apart; name one with --id, or \
                 join the lists end to end with --no-id",
            ));
        }
        Ok(ids.iter().map(|id| id.column).collect())
    }

    fn ids_by_time(&self, candidates: &[Candidate<'a>], time: &Time) -> Result<Vec<&'a Column>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let moments = self.sampled_moments(time)?;
        let repeats = |ids: &[&Candidate]| {
            let rows =
                moments.iter().enumerate().filter_map(|(row, at)| Some(((*at)?, key(ids, row))));
            rows.clone().count() - distinct(rows)
        };
        let are_times_unique = repeats(&[]) as f64 <= FEW_REPEATS * moments.len() as f64;
        // An `id` that differs in every row numbers the rows, unless the rows are ordered by time.
        let is_serial = |c: &Candidate| {
            2 * c.distinct > c.cells.len().max(2) && (are_times_unique || self.sample.is_whole)
        };
        let is_named = |c: &&Candidate| c.column.id_hint() == Hint::Strong && !is_serial(c);
        let mut ids: Vec<&Candidate> = candidates.iter().filter(is_named).collect();
        if ids.is_empty() && (are_times_unique || self.options.events) {
            ids = self.ids_of_unshared_times(candidates, time, &moments);
        }
        if self.options.events && !ids.is_empty() {
            return Ok(ids.iter().map(|id| id.column).collect());
        }

        // Where no time repeats in the sample, only a column that seldom changes can be hiding
        // further series in the rest of the table.
        let is_settled = repeats(&ids) == 0;
        let is_open = |c: &&Candidate| {
            let is_steady = c.runs <= 3.max(c.cells.len() / 64) && !self.sample.is_whole;
            ids.iter().all(|id| id.column.index != c.column.index)
                && (!is_settled || is_steady)
                && (c.is_label() || !self.options.events)
        };
        let (files, own): (Vec<_>, Vec<_>) =
            candidates.iter().filter(is_open).partition(|c| c.is_file());
        let open: Vec<_> = own.into_iter().take(MOST_CANDIDATES).chain(files).collect();
        if open.is_empty() {
            return Ok(ids.iter().map(|id| id.column).collect());
        }
        ids.truncate(MOST_CANDIDATES);
        let all = [&ids[..], &open[..]].concat();
        let columns: Vec<_> = all.iter().map(|candidate| candidate.column).collect();

        // No pass over the table is needed if the sample shows that there is no label to spare.
        let few = FEW_REPEATS * moments.len() as f64;
        let is_needed =
            |place: usize| repeats(&[&all[..place], &all[place + 1..]].concat()) as f64 > few;
        if all.iter().all(|candidate| candidate.is_label())
            && repeats(&all) as f64 <= few
            && 2 * series_count(&all, moments.len()) <= moments.len()
            && (ids.len()..all.len()).all(is_needed)
        {
            return Ok(columns);
        }
        let survey = Survey::take(self, time, &columns)?;
        Search { survey, candidates: &all }.fewest((1 << ids.len()) - 1)
    }

    /// Series that never share a time, such as light curves, logs and jittered scrapes.
    fn ids_of_unshared_times<'c>(
        &self,
        candidates: &'c [Candidate<'a>],
        time: &Time,
        moments: &[Option<u64>],
    ) -> Vec<&'c Candidate<'a>> {
        let times = as_numbers(time, moments);
        let own =
            || candidates.iter().filter(|c| c.is_label() && c.has_long_series() && !c.is_file());
        let is_even = is_evenly_spaced(&times);
        let is_named = |c: &&Candidate| {
            c.column.id_hint() == Hint::Weak
                && (!is_even || self.options.events || c.is_in_blocks())
        };
        let mut ids = refining(own().filter(is_named), times.len() / SHORTEST_SERIES);
        if ids.is_empty() {
            let in_blocks = candidates.iter().filter(|c| c.is_in_blocks());
            let steadier = own().filter(|c| !is_even && each_is_evenly_spaced(c, &times));
            ids.extend(in_blocks.filter(|c| blocks_overlap(c, &times)).chain(steadier).take(1));
        }
        ids
    }
}

fn as_numbers(time: &Time, moments: &[Option<u64>]) -> Vec<f64> {
    let number = |word: u64| match time.reader.notation {
        Notation::Numbers => f64::from_bits(word),
        _ => word as i64 as f64,
    };
    moments.iter().map(|at| at.map_or(f64::NAN, number)).collect()
}

fn key(ids: &[&Candidate<'_>], row: usize) -> u64 {
    ids.iter().fold(0, |key, id| combine(key, id.cells[row]))
}

fn series_count(ids: &[&Candidate<'_>], rows: usize) -> usize {
    distinct((0..rows).map(|row| key(ids, row)))
}

/// The first of `candidates`, and each later one that splits the series further, up to `most`.
fn refining<'c, 'a>(
    candidates: impl Iterator<Item = &'c Candidate<'a>>,
    most: usize,
) -> Vec<&'c Candidate<'a>> {
    let (mut ids, mut series) = (Vec::new(), 0);
    for candidate in candidates {
        ids.push(candidate);
        match series_count(&ids, candidate.cells.len()) {
            more if more > series && more <= most => series = more,
            _ => _ = ids.pop(),
        }
    }
    ids
}

fn ids_without_time<'a>(candidates: &[Candidate<'a>]) -> Vec<&'a Column> {
    let own = || candidates.iter().filter(|c| !c.is_file());
    let named = own().filter(|c| match c.column.id_hint() {
        Hint::Strong => 2 * c.distinct <= c.cells.len().max(2),
        Hint::Weak => c.has_long_series(),
        Hint::None => false,
    });
    let mut ids: Vec<_> = named.map(|c| c.column).collect();
    if ids.is_empty() {
        let is_text = |c: &&Candidate| c.column.kind == Kind::Text && !c.column.is_from_path();
        ids.extend(own().filter(is_text).find(|c| c.is_in_blocks()).map(|c| c.column));
    }
    ids
}

pub(super) fn is_evenly_spaced(times: &[f64]) -> bool {
    let mut times: Vec<f64> = times.iter().copied().filter(|time| time.is_finite()).collect();
    times.sort_unstable_by(f64::total_cmp);
    let mut steps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    steps.sort_unstable_by(f64::total_cmp);
    let typical = steps.get(steps.len() / 2).copied().unwrap_or(0.0);
    share(&steps, |step| (step - typical).abs() <= 0.25 * typical) >= 0.7
}

/// Whether each value of the column has a steady step of its own, over much the same span.
fn each_is_evenly_spaced(candidate: &Candidate<'_>, times: &[f64]) -> bool {
    let mut series: AHashMap<u64, Vec<f64>> = AHashMap::new();
    for (&cell, &time) in candidate.cells.iter().zip(times) {
        series.entry(cell).or_default().push(time);
    }
    !candidate.is_in_blocks() && share(series.values(), |times| is_evenly_spaced(times)) >= 0.9
}

/// Whether the time starts again with each new value of the column.
fn blocks_overlap(candidate: &Candidate<'_>, times: &[f64]) -> bool {
    let mut rest = times;
    let span = |block: &[u64]| {
        let own;
        (own, rest) = rest.split_at(block.len());
        own.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(a, b), &t| (a.min(t), b.max(t)))
    };
    let spans: Vec<(f64, f64)> = candidate.cells.chunk_by(|a, b| a == b).map(span).collect();
    share(spans.windows(2), |pair| pair[1].0 < pair[0].1 && pair[0].0 < pair[1].1) >= 0.5
}
