//! Which rows of a scan's results are given, and in what order.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::compute::{SortColumn, SortOptions, lexsort_to_indices, take_record_batch};
use arrow::datatypes::Schema;

use super::{Scan, ScanOptions};
use crate::{Error, Result};

/// What the `verdict` column may hold, in the order in which they are counted.
pub(crate) const VERDICTS: [&str; 6] =
    ["periodic", "drift", "noise", "constant", "too_short", "error"];

/// People sort by these to see the greatest.
const GREATEST_FIRST: [&str; 3] = ["strength", "amplitude", "regularity"];

/// `--only` and `--sort`, checked against the columns of the results.
pub(crate) struct Selection {
    only: Vec<&'static str>,
    verdict: usize,
    /// The column to sort by, and whether its greatest comes first.
    pub order: Option<(usize, bool)>,
}

impl Selection {
    pub(crate) fn new(results: &Schema, options: &ScanOptions) -> Result<Self> {
        let verdict = |name: &str| {
            let known = VERDICTS.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
            known.ok_or_else(|| {
                let all = VERDICTS.join(", ");
                Error::usage(format!("--only takes verdicts, and {name:?} is none: {all}"))
            })
        };
        let only = options.only.iter().flat_map(|list| list.split(',')).map(verdict);
        let order = options.sort.as_ref().map(|key| order(results, key, &options.prefix));
        Ok(Self {
            only: only.collect::<Result<_>>()?,
            verdict: results.index_of(&format!("{}verdict", options.prefix))?,
            order: order.transpose()?,
        })
    }

    /// Nulls come last, and ties keep the order of their ids.
    pub(super) fn apply(&self, mut scan: Scan) -> Result<Scan> {
        if self.only.is_empty() && self.order.is_none() {
            return Ok(scan);
        }
        let mut rows: Vec<u64> = (0..scan.table.num_rows() as u64).collect();
        if let Some((column, descending)) = self.order {
            let options = Some(SortOptions { descending, nulls_first: false });
            let places: ArrayRef = Arc::new(UInt64Array::from(rows));
            let keys = [
                SortColumn { values: scan.table.column(column).clone(), options },
                SortColumn { values: places, options: None },
            ];
            rows =
                lexsort_to_indices(&keys, None)?.values().iter().map(|&row| row.into()).collect();
        }
        let verdicts = scan.table.column(self.verdict).as_string::<i32>();
        rows.retain(|&row| {
            self.only.is_empty() || self.only.contains(&verdicts.value(row as usize))
        });
        scan.shapes =
            rows.iter().map(|&row| std::mem::take(&mut scan.shapes[row as usize])).collect();
        scan.table = take_record_batch(&scan.table, &UInt64Array::from(rows))?;
        Ok(scan)
    }
}

fn order(results: &Schema, key: &str, prefix: &str) -> Result<(usize, bool)> {
    let (name, direction) = match key.rsplit_once(':') {
        Some((name, way)) if way.eq_ignore_ascii_case("asc") => (name, Some(false)),
        Some((name, way)) if way.eq_ignore_ascii_case("desc") => (name, Some(true)),
        _ => (key, None),
    };
    let names = || results.fields().iter().map(|field| field.name());
    let find = |name: &str| {
        let alike = || names().position(|known| known.eq_ignore_ascii_case(name));
        names().position(|known| known == name).or_else(alike)
    };
    let column = find(name).or_else(|| find(&format!("{prefix}{name}"))).ok_or_else(|| {
        let all = names().cloned().collect::<Vec<_>>().join(", ");
        Error::usage(format!("--sort names `{name}`, but the results have only {all}"))
    })?;
    let own = results.field(column).name().strip_prefix(prefix);
    Ok((column, direction.unwrap_or(own.is_some_and(|own| GREATEST_FIRST.contains(&own)))))
}
