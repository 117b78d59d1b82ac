//! Columns that a file's path gives: Hive's `key=value` folders, and the file's own name.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use arrow::datatypes::Field;

use super::find::Input;
use super::schema::{FILE, PARTITION, tagged};

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Each column's field, and its value for each input. `is_taken` tells the files' own names.
pub(super) fn path_columns(
    inputs: &[&Input],
    is_taken: impl Fn(&str) -> bool,
) -> Vec<(Field, ArrayRef)> {
    let keys: Vec<_> = inputs.iter().map(|input| keys_of(input.path.as_deref())).collect();
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in keys.iter().flatten() {
        if !is_taken(name) && !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    let column = |name: &str, values: ArrayRef, tag| {
        (tagged(Field::new(name, values.data_type().clone(), true), tag, "true"), values)
    };
    let mut columns = Vec::new();
    for name in &names {
        let values = keys.iter().map(|keys| keys.iter().rfind(|(key, _)| key == name));
        let values =
            values.map(|found| Some(found?.1.as_str()).filter(|value| *value != HIVE_NULL));
        columns.push(column(name, typed(values.collect()), PARTITION));
    }
    let free = ["file", "source_file"].into_iter().find(|n| !is_taken(n) && !names.contains(n));
    if let Some(name) = free.filter(|_| inputs.len() > 1) {
        let files = StringArray::from_iter_values(inputs.iter().map(|input| &input.name));
        columns.push(column(name, Arc::new(files), FILE));
    }
    columns
}

fn keys_of(path: Option<&Path>) -> Vec<(String, String)> {
    let folders = path.and_then(Path::parent).into_iter().flatten();
    let pairs = folders.filter_map(|folder| folder.to_str()?.split_once('='));
    pairs.filter(|(key, _)| !key.is_empty()).map(|(k, v)| (unescaped(k), unescaped(v))).collect()
}

/// Undoes the `%2F` with which Hive spells characters that a folder's name cannot hold.
fn unescaped(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
        let byte = digits.and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend(&piece.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

/// Integers if they would be written back the same, and else text.
fn typed(values: Vec<Option<&str>>) -> ArrayRef {
    let integer = |text: &str| text.parse::<i64>().ok().filter(|number| number.to_string() == text);
    if values.iter().flatten().all(|text| integer(text).is_some()) {
        Arc::new(values.iter().map(|text| integer((*text)?)).collect::<Int64Array>())
    } else {
        Arc::new(StringArray::from(values))
    }
}
