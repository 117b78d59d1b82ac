//! What shows only once all the series are known.

use ahash::AHashMap;
use arrow::array::ArrayRef;

use crate::table::Layout;
use crate::table::columns::cells::{self, Kind};
use crate::table::layout::{SHORTEST_SERIES, quoted};
use crate::{Error, Result};

/// Fewer series than this may well all be short.
const MANY_SERIES: usize = 100;

/// Refuses an inferred layout that cuts the table into crumbs. Takes the rows of each series.
pub(super) fn check_lengths(layout: &Layout, rows: impl Iterator<Item = usize>) -> Result<()> {
    let count = |(short, all), rows| (short + usize::from(rows < SHORTEST_SERIES), all + 1);
    let (short, all) = rows.fold((0, 0), count);
    match &layout.guess {
        Some(guess) if all >= MANY_SERIES && 10 * short >= 9 * all => Err(Error::usage(format!(
            "{short} of the {all} series have fewer than {SHORTEST_SERIES} rows, which is too few \
             to judge, if {guess}"
        ))),
        _ => Ok(()),
    }
}

/// A remark for each id column in which two ids look the same.
pub(super) fn look_alikes(ids: &[ArrayRef], names: &[&str]) -> Result<Vec<String>> {
    let is_odd = |c: char| matches!(c, '\u{a0}' | '\u{2007}' | '\u{202f}');
    let mut remarks = Vec::new();
    for (column, name) in
        ids.iter().zip(names).filter(|(c, _)| Kind::of(c.data_type()) == Kind::Text)
    {
        let texts = cells::text(column)?;
        if texts.iter().flatten().all(|id| id.trim() == id && !id.contains(is_odd)) {
            continue;
        }
        let mut seen = AHashMap::new();
        remarks.extend(texts.iter().flatten().find_map(|id| {
            let other = *seen.entry(id.trim().replace(is_odd, " ")).or_insert(id);
            (other != id).then(|| format!(
                "the ids {} and {} in column `{name}` differ only by spaces, and are different series",
                quoted(other),
                quoted(id)
            ))
        }));
    }
    Ok(remarks)
}
