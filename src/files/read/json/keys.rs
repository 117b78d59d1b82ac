//! The keys of a file's objects, and what each of them holds.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use arrow::datatypes::{DataType, Field};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Number, Value};

use crate::files::read::check_width;
use crate::files::read::schema::common_type;
use crate::files::read::text::column::{Nulls, Tally};
use crate::files::words::excerpt;
use crate::{Error, Result};

/// The most keys in a nested object, and the most by which a file's keys may outnumber a row's.
pub(super) const MAX_KEYS: usize = 1000;

/// The most by which the keys of a nested object may outnumber those in its fullest row. Each takes
/// room in every row.
pub(super) const MAX_SPARE_KEYS: usize = 200;

pub(super) struct Key {
    pub(super) name: String,
    /// The line and the place where it first appears, which order the columns.
    first: (u64, usize),
    /// What its values would be decoded as.
    pub(super) data_type: DataType,
    pub(super) has_numbers: bool,
    /// The most keys within one of its values.
    fullest: usize,
    /// Why it has no type, and is kept as JSON text.
    pub(super) untyped: Option<Untyped>,
    /// Its strings, which may spell numbers. Numbers count too, but not by their spelling.
    pub(super) tally: Tally,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Untyped {
    /// With the line on which that showed.
    Shapes(u64),
    TooManyKeys,
}

#[derive(Default)]
pub(super) struct Keys {
    /// The most members in one row.
    widest: usize,
    keys: Vec<Key>,
    places: HashMap<String, usize>,
}

impl Keys {
    pub(super) fn observe(&mut self, record: &str, line: u64, nulls: &Nulls) -> Result<()> {
        let Members(members) = serde_json::from_str(record).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            Error::data(format!("expected a JSON object for each row ({cause})"))
        })?;
        self.widest = self.widest.max(members.len());
        for (place, (Name(name), value)) in members.into_iter().enumerate() {
            let key = self.find(&name, (line, place))?;
            if key.untyped.is_none() {
                key.widen(type_of(&value, record), line);
            }
            key.has_numbers |= value.is_number();
            let (spelling, nulls) = match &value {
                Value::String(text) => (text.trim(), nulls),
                Value::Number(number) if number.is_i64() => ("0", &Nulls::default()),
                Value::Number(number) if number.is_u64() => (&*number.to_string(), nulls),
                // Any digits will do that are too many for an integer.
                Value::Number(number) if is_long_integer(number, record) => {
                    ("10000000000000000000", nulls)
                }
                Value::Number(_) => ("0.5", &Nulls::default()),
                Value::Bool(_) => ("true", nulls),
                _ => continue,
            };
            key.tally.observe(spelling, line, nulls);
        }
        Ok(())
    }

    /// The key of this name, which is added if it is new.
    fn find(&mut self, name: &str, first: (u64, usize)) -> Result<&mut Key> {
        // Most files list the same keys in the same order on every line.
        let place = match self.keys.get(first.1) {
            Some(key) if key.name == name => first.1,
            _ => *self.places.entry(name.to_owned()).or_insert(self.keys.len()),
        };
        if place == self.keys.len() {
            check_width(place + 1)?;
            if place >= self.widest + MAX_KEYS {
                return Err(Error::data(format!(
                    "its rows keep bringing new keys, such as {}, and the limit is {MAX_KEYS} more \
                     than the fullest row has; make each such name a value, under one key",
                    excerpt(name)
                )));
            }
            let (name, tally) = (name.to_owned(), Tally::default());
            self.keys.push(Key {
                name,
                first,
                data_type: DataType::Null,
                has_numbers: false,
                untyped: None,
                fullest: 0,
                tally,
            });
        }
        Ok(&mut self.keys[place])
    }

    /// The keys that all the workers saw, in the order of their first appearance.
    pub(super) fn merged(seen: Vec<Self>) -> Result<Vec<Key>> {
        let widest = seen.iter().map(|seen| seen.widest).max().unwrap_or(0);
        let mut all: Vec<Key> = seen.into_iter().flat_map(|seen| seen.keys).collect();
        all.sort_by_key(|key| key.first);
        let mut merged = Self { widest, ..Self::default() };
        for other in all {
            let key = merged.find(&other.name, other.first)?;
            let fullest = key.fullest.max(other.fullest);
            key.untyped = key.untyped.into_iter().chain(other.untyped).min();
            if key.untyped.is_none() {
                key.widen(Some(other.data_type), other.first.0);
            }
            key.fullest = fullest;
            key.has_numbers |= other.has_numbers;
            key.tally.add(other.tally);
        }
        // Only now is the fullest row known.
        for key in &mut merged.keys {
            if nested_keys(&key.data_type) > key.fullest + MAX_SPARE_KEYS {
                key.untyped.get_or_insert(Untyped::TooManyKeys);
            }
        }
        Ok(merged.keys)
    }
}

impl Key {
    fn widen(&mut self, other: Option<DataType>, line: u64) {
        if other.as_ref() != Some(&self.data_type) {
            self.fullest = self.fullest.max(other.as_ref().map_or(0, nested_keys));
            match other.and_then(|other| widened(&self.data_type, &other)) {
                None => self.untyped = Some(Untyped::Shapes(line)),
                Some(wider) if nested_keys(&wider) > MAX_KEYS => {
                    self.untyped = Some(Untyped::TooManyKeys)
                }
                Some(wider) => self.data_type = wider,
            }
        }
    }
}

fn nested_keys(data_type: &DataType) -> usize {
    match data_type {
        DataType::List(item) => nested_keys(item.data_type()),
        DataType::Struct(fields) => fields.iter().map(|f| 1 + nested_keys(f.data_type())).sum(),
        _ => 0,
    }
}

/// Whether `record` writes out as an integer what was too long to be parsed as one.
fn is_long_integer(number: &Number, record: &str) -> bool {
    let tokens = || record.split(|c: char| !c.is_ascii_alphanumeric() && !".+-".contains(c));
    let is_integer = |token: &&str| token.len() > 18 && !token.contains(['.', 'e', 'E']);
    number.as_f64().is_some_and(|float| {
        // The parser may be a bit out, this far beyond its own integers.
        let is_it =
            |token: &str| token.parse().is_ok_and(|own: f64| (own / float - 1.0).abs() < 1e-12);
        float.abs() >= i64::MAX as f64 && tokens().filter(is_integer).any(is_it)
    })
}

fn type_of(value: &Value, record: &str) -> Option<DataType> {
    Some(match value {
        Value::Null => DataType::Null,
        Value::Bool(_) => DataType::Boolean,
        Value::Number(number) if number.is_i64() => DataType::Int64,
        // Beyond 63 bits it is a hash or an id, which a float would round.
        Value::Number(number) if number.is_u64() || is_long_integer(number, record) => {
            DataType::Utf8
        }
        Value::Number(_) => DataType::Float64,
        Value::String(_) => DataType::Utf8,
        Value::Array(items) => {
            let item = items
                .iter()
                .try_fold(DataType::Null, |all, one| widened(&all, &type_of(one, record)?));
            DataType::new_list(item?, true)
        }
        Value::Object(members) => {
            let fields =
                members.iter().map(|(name, v)| Some(Field::new(name, type_of(v, record)?, true)));
            DataType::Struct(fields.collect::<Option<_>>()?)
        }
    })
}

/// A type in which the decoder can hold the values of both.
fn widened(a: &DataType, b: &DataType) -> Option<DataType> {
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (DataType::List(a), DataType::List(b)) => {
            Some(DataType::new_list(widened(a.data_type(), b.data_type())?, true))
        }
        (DataType::Struct(many), DataType::Struct(_)) if many.len() > MAX_KEYS => Some(a.clone()),
        (DataType::Struct(a), DataType::Struct(b)) => {
            let mut fields = a.to_vec();
            // Past the limit the type is of no use, and the search takes ever longer.
            for other in b.iter().take(MAX_KEYS + 1) {
                match fields.iter_mut().find(|field| field.name() == other.name()) {
                    Some(field) => {
                        let wider = widened(field.data_type(), other.data_type())?;
                        *field = Field::new(field.name(), wider, true).into();
                    }
                    None => fields.push(other.clone()),
                }
            }
            Some(DataType::Struct(fields.into()))
        }
        (DataType::Boolean, other) | (other, DataType::Boolean) if other.is_numeric() => {
            Some(DataType::Utf8)
        }
        _ => common_type(a, b),
    }
}

/// One member of a record as text: a string as it is, and anything else as JSON.
pub(super) fn member_text(record: &str, key: &str) -> Option<String> {
    let Members(members) = serde_json::from_str(record).ok()?;
    match members.into_iter().rfind(|(Name(name), _)| name == key)?.1 {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}

/// An object's members, without the cost of a map.
struct Members<'a>(Vec<(Name<'a>, Value)>);

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
