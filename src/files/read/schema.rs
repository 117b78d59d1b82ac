//! One set of columns for files whose own differ a little.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::{DataType, Field, Fields, TimeUnit};

use crate::table::columns::described;
use crate::{Error, Result};

/// Marks a data frame's row labels.
const INDEX: &str = "periodik:index";
/// Marks text that might be taken for numbers, and says why it is not.
pub(super) const NOT_NUMERIC: &str = "periodik:not_numeric";
/// Marks text that is mostly numbers, and whose words may be the states of some of the series.
pub(super) const MIXED: &str = "periodik:mixed";
/// Marks a column that cannot be read, and says why. That is an error only if it is needed.
pub(super) const UNREADABLE: &str = "periodik:unreadable";
/// Marks a column that is known to be an id.
pub(super) const ID: &str = "periodik:id";
/// Marks a Hive partition's key.
pub(super) const PARTITION: &str = "periodik:partition";
/// Marks the column that names each row's file.
pub(super) const FILE: &str = "periodik:file";

pub(super) fn tagged(field: Field, tag: &str, value: impl Into<String>) -> Field {
    let mut metadata = field.metadata().clone();
    metadata.insert(tag.to_owned(), value.into());
    field.with_metadata(metadata)
}

pub(super) fn as_index(field: Field) -> Field {
    tagged(field, INDEX, "true")
}

/// The columns of several files, and where each file keeps them.
pub(super) struct Union {
    pub(super) fields: Vec<Field>,
    /// For each file and each column of the union, the file's own column.
    pub(super) places: Vec<Vec<Option<usize>>>,
    pub(super) remarks: Vec<String>,
}

/// Matches columns by name. A file may lack some of the others' columns, or add some, but one
/// that does both is another table.
pub(super) fn unite(files: &[(&str, &Fields)]) -> Result<Union> {
    let mut union = Union { fields: Vec::new(), places: Vec::new(), remarks: Vec::new() };
    let mut known: HashMap<String, usize> = HashMap::new();
    let mut origins: Vec<&str> = Vec::new();
    for &(file, fields) in files {
        let earlier = union.fields.len();
        let mut places = vec![None; earlier];
        // Where one file was cut into several, only the first piece has the header.
        let is_numbered =
            (1..).zip(fields).all(|(n, field)| *field.name() == format!("column_{n}"));
        let named =
            if is_numbered && fields.len() == files[0].1.len() { files[0].1 } else { fields };
        for (own, (field, key)) in fields.iter().zip(keys(named)).enumerate() {
            if let Some(&place) = known.get(&key) {
                union.fields[place] = merged(&union.fields[place], origins[place], field, file);
                places[place] = Some(own);
            } else {
                known.insert(key, union.fields.len());
                union.fields.push(field.as_ref().clone().with_nullable(true));
                origins.push(file);
                places.push(Some(own));
            }
        }
        let lacking = places.iter().position(Option::is_none);
        if let Some((lacking, added)) = lacking.zip(union.fields.get(earlier)) {
            return Err(Error::data(format!(
                "{file} and {} do not hold the same table: only the first has a column `{}`, and \
                 only the second `{}`; give them one at a time",
                origins[lacking],
                added.name(),
                union.fields[lacking].name()
            )));
        }
        union.places.push(places);
    }
    union.places.iter_mut().for_each(|places| places.resize(union.fields.len(), None));
    let gap = |(file, places): (&(&str, _), &Vec<Option<usize>>)| {
        let name = union.fields[places.iter().position(Option::is_none)?].name();
        Some(format!("{} has no column `{name}`; what a file lacks is missing in its rows", file.0))
    };
    union.remarks.extend(files.iter().zip(&union.places).find_map(gap));
    union.fields = union.fields.into_iter().map(finished).collect();
    Ok(union)
}

/// What each column is matched by: its name in lower case, unless that is not its own.
fn keys(fields: &Fields) -> impl Iterator<Item = String> {
    let mut taken = HashSet::new();
    fields.iter().enumerate().map(move |(place, field)| {
        let key = field.name().trim().to_lowercase();
        if taken.insert(key.clone()) { key } else { format!("{key}\0{place}") }
    })
}

fn finished(field: Field) -> Field {
    let name = field.name();
    let is_index = name == "Unnamed: 0" || name.starts_with("__index_level_");
    let field = if is_index { as_index(field) } else { field };
    if field.data_type().is_null() { field.with_data_type(DataType::Float64) } else { field }
}

fn merged(field: &Field, origin: &str, other: &Field, file: &str) -> Field {
    let (own, others) = (field.data_type(), other.data_type());
    let Some(kind) = common_type(own, others) else {
        let (name, own, others) = (field.name(), described(own), described(others));
        let why = format!("column `{name}` holds {own} in {origin} but {others} in {file}");
        return tagged(field.clone(), UNREADABLE, why);
    };
    let field = field.clone().with_data_type(kind);
    if other.metadata().contains_key(MIXED) && own.is_numeric() {
        return tagged(field, MIXED, "true");
    }
    let is_marked = |mark| field.metadata().contains_key(mark);
    if !field.data_type().is_string() || is_marked(NOT_NUMERIC) || is_marked(MIXED) {
        return field;
    }
    match other.metadata().get(NOT_NUMERIC) {
        Some(why) => tagged(field, NOT_NUMERIC, format!("in {file}, {why}")),
        None if own.is_numeric() => tagged(field, NOT_NUMERIC, format!("it is text in {file}")),
        None if others.is_numeric() => {
            tagged(field, NOT_NUMERIC, format!("it is text in {origin}"))
        }
        None => field,
    }
}

/// A type to which both can be cast with their meaning kept.
pub(super) fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let item = |kind: &DataType| match kind {
        List(item) | LargeList(item) | FixedSizeList(item, _) => Some(item.data_type().clone()),
        _ => None,
    };
    let is_number = |kind: &DataType| kind.is_numeric() || *kind == Boolean;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => {
            common_type(values, other)?
        }
        _ if a.is_nested() || b.is_nested() => {
            DataType::new_list(common_type(&item(a)?, &item(b)?)?, true)
        }
        _ if a.is_string() || b.is_string() => Utf8,
        (UInt64, other) | (other, UInt64) if other.is_unsigned_integer() => UInt64,
        (UInt64 | Decimal128(20, 0), other) | (other, UInt64 | Decimal128(20, 0))
            if other.is_integer() =>
        {
            Decimal128(20, 0)
        }
        _ if a.is_integer() && b.is_integer() => Int64,
        _ if is_number(a) && is_number(b) => Float64,
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone))
            if zone.is_some() == other_zone.is_some() =>
        {
            // Not nanoseconds, which reach only from 1677 to 2262.
            let unit = if unit == other_unit { *unit } else { TimeUnit::Microsecond };
            Timestamp(unit, if zone == other_zone { zone.clone() } else { Some("UTC".into()) })
        }
        (Date32 | Date64, time @ (Timestamp(_, None) | Date64))
        | (time @ (Timestamp(_, None) | Date64), Date32 | Date64) => time.clone(),
        _ => return None,
    })
}
