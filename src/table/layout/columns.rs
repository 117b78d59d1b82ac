//! A table's columns, and what their names suggest.

use std::sync::OnceLock;

use arrow::datatypes::{FieldRef, Schema};

use crate::table::columns::Addition;
use crate::table::columns::cells::{Kind, described, item_type};
use crate::{Error, Result};

/// How many names a message lists.
const MOST_LISTED: usize = 20;

const ID_NAMES: &str = "unique_id id series series_id series_name item_id ts_id timeseries_id \
                        time_series_id uid";
const ID_WORDS: &str = "id key name host hostname server instance node pod service job metric \
                        variable sensor device machine meter station site location city country \
                        region store shop item sku product dept symbol ticker channel tag entity \
                        object star subject patient customer user src dst ip uuid";
const TIME_NAMES: &str = "ds timestamp time datetime date_time date t ts time_stamp epoch \
                          unix_time unixtime event_time time_idx jd mjd hjd bjd";
const TIME_WORDS: &str = "time timestamp date datetime epoch ts at year quarter month week day \
                          hour minute second seconds sec step period tick frame sample index idx \
                          elapsed jd mjd hjd bjd dt datum zeit fecha";
const WEEK_NAMES: &str =
    "week wk ww woy weekno weeknum weeknumber weekofyear isoweek epiweek mmwrweek calendarweek";

/// How strongly a name suggests a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hint {
    Strong,
    Weak,
    None,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub index: usize,
    pub field: FieldRef,
    pub kind: Kind,
    /// The name's words, in lower case, joined by `_`.
    pub words: String,
    /// The part of a date or time that it is.
    addition: Option<Addition>,
    /// What the name suggests as an id and as a time, once that has been asked.
    hints: [OnceLock<Hint>; 2],
}

impl Column {
    pub(super) fn all(schema: &Schema) -> Vec<Self> {
        let column = |(index, field): (usize, &FieldRef)| Self {
            index,
            field: field.clone(),
            kind: Kind::of(field.data_type()),
            words: words(field.metadata().get("periodik:field").unwrap_or(field.name())),
            addition: None,
            hints: Default::default(),
        };
        let mut columns: Vec<Self> = schema.fields().iter().enumerate().map(column).collect();
        let mut before = None;
        for column in &mut columns {
            before = addition(&column.words, before);
            column.addition = before;
            // One that may be needed is read, so that it fails with its cause.
            if column.marked("unreadable").is_some() && !column.suggests_role() {
                column.kind = Kind::Other;
            }
        }
        columns
    }

    /// Whether its type or its name suggests the time, an id or the value.
    pub(super) fn suggests_role(&self) -> bool {
        self.kind == Kind::Instant
            || [self.time_hint(), self.id_hint()] != [Hint::None; 2]
            || matches!(self.words.as_str(), "y" | "value")
    }

    /// What it holds, for a message.
    pub(super) fn held(&self) -> String {
        match self.marked("unreadable") {
            Some(why) => format!("different types ({why})"),
            None => described(self.field.data_type()),
        }
    }

    pub(super) fn name(&self) -> &str {
        self.field.name()
    }

    pub(super) fn is_list(&self) -> bool {
        item_type(self.field.data_type()).is_some()
    }

    /// What the file reader has said of this column.
    pub(super) fn marked(&self, mark: &str) -> Option<&str> {
        self.field.metadata().get(&format!("periodik:{mark}")).map(String::as_str)
    }

    /// Whether it is the row labels that pandas saves.
    pub(super) fn is_index(&self) -> bool {
        // pandas and Polars give these names to the labels when they read such a file back.
        let is_read_back = self.index == 0 && matches!(self.name(), "" | "Unnamed: 0");
        self.marked("index").is_some() || is_read_back || self.name().starts_with("__index_level_")
    }

    /// Whether the file reader added it, from the files' paths.
    pub(super) fn is_from_path(&self) -> bool {
        self.marked("partition").is_some() || self.marked("file").is_some()
    }

    fn hint(&self, names: &str, words: &str) -> Hint {
        if names.split(' ').any(|name| name == self.words) {
            Hint::Strong
        } else if words.split(' ').any(|word| self.words.split('_').any(|own| own == word)) {
            Hint::Weak
        } else {
            Hint::None
        }
    }

    pub(super) fn id_hint(&self) -> Hint {
        *self.hints[0].get_or_init(|| self.find_id_hint())
    }

    fn find_id_hint(&self) -> Hint {
        // `user_count` and `item_price` are amounts: only the last word of a number's name tells.
        let last = self.words.rsplit('_').next().unwrap_or_default();
        let is_label = matches!(last, "nbr" | "no" | "number" | "code")
            || ID_WORDS.split(' ').any(|word| word == last);
        match self.hint(ID_NAMES, ID_WORDS) {
            Hint::Weak if self.kind != Kind::Text && !is_label => Hint::None,
            hint => hint,
        }
    }

    pub(super) fn time_hint(&self) -> Hint {
        *self.hints[1].get_or_init(|| self.hint(TIME_NAMES, TIME_WORDS))
    }

    /// Whether the name is a word for time and no more, but for a unit: `step`, or `Time (s)`.
    pub(super) fn is_time_word(&self) -> bool {
        let (word, unit) = self.words.split_once('_').unwrap_or((&self.words, "s"));
        let is_unit =
            matches!(unit, "s" | "ms" | "us" | "ns" | "sec" | "min" | "h" | "d" | "days" | "step");
        is_unit && TIME_WORDS.split(' ').any(|known| known == word)
    }

    /// The part of a date or time that the name stands for.
    pub(super) fn addition(&self) -> Option<Addition> {
        self.addition
    }

    pub(super) fn is_year(&self) -> bool {
        let name = self
            .words
            .trim_start_matches("iso")
            .trim_start_matches("epi")
            .trim_start_matches("mmwr");
        self.kind.is_number()
            && matches!(name.trim_start_matches('_'), "year" | "yr" | "yyyy" | "yy")
    }
}

/// The part of a date or time that a name stands for, after a column that is the part `before`.
fn addition(words: &str, before: Option<Addition>) -> Option<Addition> {
    Some(match words {
        "mm" | "mn" | "mi" | "min" if before == Some(Addition::Hour) => Addition::Minute,
        "ss" | "sec" if before == Some(Addition::Minute) => Addition::Second,
        "quarter" | "qtr" => Addition::Quarter,
        "month" | "mnth" | "mon" | "mo" | "mm" => Addition::Month,
        "day" | "dy" | "dd" | "dayofmonth" | "day_of_month" => Addition::Day,
        "hour" | "hr" | "hh" => Addition::Hour,
        "minute" => Addition::Minute,
        "second" => Addition::Second,
        _ if words.contains('w')
            && WEEK_NAMES.split(' ').any(|name| name == words.replace('_', "")) =>
        {
            Addition::Week
        }
        _ => return None,
    })
}

/// `Store ID`, `storeId` and `store-id` all give `store_id`.
fn words(name: &str) -> String {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(std::iter::once(' ').chain(name.chars())) {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The columns that the user named with `flag`, each once.
///
/// Names may be joined with commas, and a name may have commas of its own.
pub(super) fn resolve<'c>(
    columns: &'c [Column],
    names: &[String],
    flag: &str,
) -> Result<Vec<&'c Column>> {
    let mut found: Vec<&Column> = Vec::new();
    for joined in names {
        let pieces: Vec<&str> = joined.split(',').collect();
        let mut rest = &pieces[..];
        while let Some(first) = rest.first() {
            let named = |count: usize| Some((count, named(columns, &rest[..count].join(","))?));
            let Some((count, column)) = (1..=rest.len()).rev().find_map(named) else {
                return Err(Error::usage(format!(
                    "unknown column `{first}` in {flag}; the columns are {}",
                    listed_names(columns)
                )));
            };
            if found.iter().all(|earlier| earlier.index != column.index) {
                found.push(column);
            }
            rest = &rest[count..];
        }
    }
    Ok(found)
}

/// The column with exactly this name, or else the only one that has it but for case and spaces.
fn named<'c>(columns: &'c [Column], name: &str) -> Option<&'c Column> {
    columns.iter().find(|column| column.name() == name).or_else(|| {
        let wanted = name.trim().to_lowercase();
        let mut alike = columns.iter().filter(|c| c.name().trim().to_lowercase() == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

pub(super) fn listed_names<'c>(columns: impl IntoIterator<Item = &'c Column>) -> String {
    listed(columns.into_iter().map(|column| format!("`{}`", column.name())))
}

/// The first few of `items`, and a count of the rest.
pub(crate) fn listed(mut items: impl Iterator<Item = String>) -> String {
    let shown = items.by_ref().take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The start of a cell, in quotes.
pub(in crate::table) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A flag and its value, as a shell would take them.
pub(super) fn flag(name: &str, value: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-.,:/%@+=".contains(letter);
    let joint = if value.starts_with('-') { '=' } else { ' ' };
    match !value.is_empty() && value.chars().all(is_plain) {
        true => format!("--{name}{joint}{value}"),
        false => format!("--{name}{joint}'{}'", value.replace('\'', r"'\''")),
    }
}

pub(super) fn columns_flag(name: &str, columns: &[&Column]) -> String {
    flag(name, &columns.iter().map(|column| column.name()).collect::<Vec<_>>().join(","))
}
