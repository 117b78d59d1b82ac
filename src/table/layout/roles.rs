//! The columns that the user has named, and those that are left to inference.

use super::columns::{Column, Hint, resolve};
use super::sample::Sample;
use crate::table::columns::cells::Kind;
use crate::table::{ScanOptions, Source};
use crate::{Error, Result};

/// Integer columns this far along with no telling name are taken to be values, unread.
const MOST_SAMPLED_INTEGERS: usize = 32;

/// The columns in each role; `None` where that is still to be inferred.
pub(super) struct Roles<'a> {
    pub ids: Option<Vec<&'a Column>>,
    pub time: Option<Vec<&'a Column>>,
    pub values: Option<Vec<&'a Column>>,
}

impl<'a> Roles<'a> {
    pub(super) fn named(columns: &'a [Column], options: &ScanOptions) -> Result<Self> {
        let named = |names: &Option<Vec<String>>, flag| {
            names.as_ref().map(|names| resolve(columns, names, flag)).transpose()
        };
        let mut roles = Self {
            ids: named(&options.id, "--id")?,
            time: named(&options.time, "--time")?,
            values: named(&options.value, "--value")?,
        };
        let mut taken: Vec<_> = roles.taken().collect();
        taken.sort_by_key(|column| column.index);
        if let Some(pair) = taken.windows(2).find(|pair| pair[0].index == pair[1].index) {
            return Err(Error::usage(format!(
                "column `{}` can be only one of --id, --time and --value",
                pair[0].name()
            )));
        }
        match (options.events, roles.values.as_ref().map(Vec::len)) {
            (true, Some(1..)) => return Err(Error::usage("--events takes no --value")),
            (true, _) => roles.values = Some(Vec::new()),
            (false, Some(0)) => return Err(Error::usage("--value names no column")),
            (false, _) => {}
        }
        Ok(roles)
    }

    pub(super) fn taken(&self) -> impl Iterator<Item = &'a Column> {
        [&self.ids, &self.time, &self.values].into_iter().flatten().flatten().copied()
    }

    pub(super) fn free(&self, columns: &'a [Column]) -> Vec<&'a Column> {
        let mut free: Vec<_> = columns.iter().map(Some).collect();
        self.taken().for_each(|column| free[column.index] = None);
        free.into_iter().flatten().collect()
    }

    /// The columns whose cells can bear on the layout.
    pub(super) fn to_sample(&self, columns: &'a [Column]) -> Vec<&'a Column> {
        let mut integers = 0;
        let mut free = self.free(columns);
        free.retain(|column| match column.kind {
            Kind::Other | Kind::Empty => false,
            Kind::Text if self.values.is_none() => true,
            _ if self.ids.is_some() && self.time.is_some() => false,
            _ if column.marked("time").is_some() => true,
            _ if column.time_hint() != Hint::None || column.id_hint() != Hint::None => true,
            _ if column.addition().is_some() || column.is_year() || column.is_index() => true,
            Kind::Float => column.index == 0 || self.values.as_ref().is_some_and(Vec::is_empty),
            Kind::Integer | Kind::Boolean => {
                integers += 1;
                integers <= MOST_SAMPLED_INTEGERS
            }
            _ => true,
        });
        let texts = self.values.iter().flatten().filter(|column| column.kind == Kind::Text);
        // They also tell whether text is numbers in some series, and whether times go round.
        let has_text =
            self.taken().skip(self.ids.as_ref().map_or(0, Vec::len)).any(|c| c.kind == Kind::Text);
        let needs_ids =
            self.time.is_none() || has_text || free.iter().any(|c| c.kind == Kind::Text);
        let ids = self.ids.iter().flatten().filter(|id| needs_ids && id.kind != Kind::Other);
        free.into_iter()
            .chain(texts.chain(ids).chain(self.time.iter().flatten()).copied())
            .collect()
    }
}

pub(super) fn has_lists(roles: &Roles<'_>, columns: &[Column]) -> Result<bool> {
    let named = [&roles.time, &roles.values].into_iter().flatten().flatten();
    let (lists, others): (Vec<&Column>, Vec<&Column>) = named.partition(|column| column.is_list());
    let is_series = |c: &&Column| c.is_list() && (c.kind.is_number() || c.kind == Kind::Instant);
    match (lists.first(), others.first()) {
        (Some(list), Some(other)) => Err(Error::usage(format!(
            "`{}` holds a list in each row and `{}` does not; the time and the values must be alike",
            list.name(),
            other.name()
        ))),
        (None, None) => {
            // Beside a time and a measurement in each row, a list is some other thing.
            let free = roles.free(columns);
            let cells = || free.iter().filter(|column| !column.is_list());
            let is_long_form = cells().any(|column| column.kind == Kind::Float)
                && cells().any(|c| c.kind == Kind::Instant || c.time_hint() == Hint::Strong);
            Ok(free.iter().any(is_series) && !is_long_form)
        }
        (list, _) => Ok(list.is_some()),
    }
}

/// Takes out of inference the text that cannot be decoded, unless its name or the user gives it a
/// role. Gives a remark for each such column.
pub(super) fn set_aside_unreadable(
    source: &dyn Source,
    options: &ScanOptions,
    columns: &mut [Column],
) -> Result<Vec<String>> {
    /// With more such columns, it is the file that is damaged.
    const MOST: usize = 8;
    let mut spare = Roles::named(columns, options)?.free(columns);
    spare.retain(|column| {
        matches!(column.kind, Kind::Text | Kind::Bytes) && !column.suggests_role()
    });
    let mut unreadable = Vec::new();
    if Sample::take(source, &spare).is_err() {
        let failure =
            |&column: &&Column| Some((column.index, Sample::take(source, &[column]).err()?));
        unreadable.extend(spare.iter().filter_map(failure).take(MOST));
    }
    let set_aside = |(index, cause): (usize, Error)| {
        columns[index].kind = Kind::Other;
        format!("left out column `{}`: {cause}", columns[index].name())
    };
    Ok(unreadable.into_iter().map(set_aside).collect())
}
