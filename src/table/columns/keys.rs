//! The id columns of a row as one string of bytes, which sorts as the ids do.

use arrow::array::{
    Array, ArrayRef, AsArray, GenericStringArray, OffsetSizeTrait, UInt64Array, make_comparator,
};
use arrow::compute::{SortOptions, cast, take};
use arrow::datatypes::{ArrowNativeType, DataType, FieldRef};
use arrow::row::{RowConverter, Rows, SortField};

use super::cell_text;
use super::cells::{plain, plain_type};
use crate::Result;

/// The rows that are compared at once. Most such stretches hold no change of id.
const STRIDE: usize = 64;

pub(in crate::table) struct KeyCodec {
    types: Vec<DataType>,
    converter: RowConverter,
}

/// The stretches of a batch in which the ids do not change.
pub(in crate::table) struct Runs {
    /// Where each run starts, and then where the last one ends.
    pub bounds: Vec<usize>,
    keys: Option<Rows>,
}

impl Runs {
    pub(in crate::table) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(in crate::table) fn key(&self, run: usize) -> &[u8] {
        self.keys.as_ref().map_or(&[], |keys| keys.row(run).data())
    }

    pub(in crate::table) fn rows(&self, run: usize) -> std::ops::Range<usize> {
        self.bounds[run]..self.bounds[run + 1]
    }
}

impl KeyCodec {
    pub(in crate::table) fn new(fields: &[FieldRef]) -> Result<Self> {
        let types: Vec<_> = fields.iter().map(|field| field.data_type().clone()).collect();
        let order = SortOptions { descending: false, nulls_first: false };
        let sorted =
            types.iter().map(|t| SortField::new_with_options(plain_type(t).clone(), order));
        Ok(Self { converter: RowConverter::new(sorted.collect())?, types })
    }

    /// Finds the runs of a batch of `rows` rows, at least one. Only the first row of each run is
    /// encoded. Two runs side by side may have the same key.
    pub(in crate::table) fn runs(&self, columns: &[ArrayRef], rows: usize) -> Result<Runs> {
        if columns.is_empty() {
            return Ok(Runs { bounds: vec![0, rows], keys: None });
        }
        let mut bounds = vec![0];
        for column in columns {
            changes(column.as_ref(), &mut bounds)?;
        }
        if columns.len() > 1 {
            bounds.sort();
            bounds.dedup();
        }
        let starts = (bounds.len() < rows)
            .then(|| UInt64Array::from_iter_values(bounds.iter().map(|&row| row as u64)));
        let firsts = columns.iter().map(|column| match &starts {
            Some(starts) => plain(&take(column, starts, None)?),
            None => plain(column),
        });
        let keys = self.converter.convert_columns(&firsts.collect::<Result<Vec<_>>>()?)?;
        bounds.push(rows);
        Ok(Runs { bounds, keys: Some(keys) })
    }

    fn plain_columns<'k>(&self, keys: impl Iterator<Item = &'k [u8]>) -> Result<Vec<ArrayRef>> {
        if self.types.is_empty() {
            return Ok(Vec::new());
        }
        let parser = self.converter.parser();
        Ok(self.converter.convert_rows(keys.map(|key| parser.parse(key)))?)
    }

    /// The id columns for `keys`, in their own types.
    pub(in crate::table) fn columns<'k>(
        &self,
        keys: impl Iterator<Item = &'k [u8]>,
    ) -> Result<Vec<ArrayRef>> {
        let columns = self.plain_columns(keys)?.into_iter().zip(&self.types);
        // The ids of many files may be more than the keys of one file's dictionary can number.
        Ok(columns.map(|(column, own)| cast(&column, own).unwrap_or(column)).collect())
    }

    /// The ids of one key as text; `None` for a null.
    pub(in crate::table) fn texts(&self, key: &[u8]) -> Vec<Option<String>> {
        let columns = self.plain_columns(std::iter::once(key)).unwrap_or_default();
        let text =
            |column: &ArrayRef| cell_text(column, 0).filter(|_| column.logical_null_count() == 0);
        columns.iter().map(text).collect()
    }

    /// The ids of one key, joined with commas.
    pub(in crate::table) fn label(&self, key: &[u8]) -> String {
        let texts: Vec<_> = self.texts(key).into_iter().map(Option::unwrap_or_default).collect();
        texts.join(",")
    }
}

/// Adds the rows whose cell may differ from the one above.
fn changes(column: &dyn Array, found: &mut Vec<usize>) -> Result<()> {
    let rows = 1..column.len();
    if let Some(dictionary) = column.as_any_dictionary_opt() {
        return changes(dictionary.keys(), found);
    }
    match (column.null_count(), column.data_type(), column.data_type().primitive_width()) {
        (0, _, Some(1)) => word_changes::<u8>(column, found),
        (0, _, Some(2)) => word_changes::<u16>(column, found),
        (0, _, Some(4)) => word_changes::<u32>(column, found),
        (0, wide, Some(8)) if !matches!(wide, DataType::Interval(_)) => {
            word_changes::<u64>(column, found);
        }
        (0, DataType::Utf8, _) => text_changes(column.as_string::<i32>(), found),
        (0, DataType::LargeUtf8, _) => text_changes(column.as_string::<i64>(), found),
        (0, DataType::Utf8View, _) => {
            let (text, views) = (column.as_string_view(), column.as_string_view().views());
            found.extend(rows.filter(|&row| {
                views[row] != views[row - 1] && text.value(row) != text.value(row - 1)
            }));
        }
        _ => {
            let compare = make_comparator(column, column, SortOptions::default())?;
            found.extend(rows.filter(|&row| compare(row - 1, row).is_ne()));
        }
    }
    Ok(())
}

fn text_changes<O: OffsetSizeTrait>(text: &GenericStringArray<O>, found: &mut Vec<usize>) {
    let (offsets, bytes) = (text.value_offsets(), text.value_data());
    for start in (1..text.len()).step_by(STRIDE) {
        let end = (start + STRIDE).min(text.len());
        let (bounds, width) = (&offsets[start..=end], text.value_length(start - 1));
        let is_even =
            bounds.iter().zip(&bounds[1..]).fold(true, |all, (a, b)| all & (*b - *a == width));
        let cells =
            |from: usize, to: usize| &bytes[offsets[from].as_usize()..offsets[to].as_usize()];
        if !is_even || cells(start, end) != cells(start - 1, end - 1) {
            found.extend((start..end).filter(|&row| text.value(row) != text.value(row - 1)));
        }
    }
}

fn word_changes<W: ArrowNativeType + Eq>(column: &dyn Array, found: &mut Vec<usize>) {
    let data = column.to_data();
    let words = &data.buffer::<W>(0)[..column.len()];
    for start in (1..words.len()).step_by(STRIDE) {
        let end = (start + STRIDE).min(words.len());
        // Comparing slices is a `memcmp`.
        if words[start..end] != words[start - 1..end - 1] {
            found.extend((start..end).filter(|&row| words[row] != words[row - 1]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_changes_where_a_cell_differs_from_the_one_above() {
        let runs =
            [("ab", 200), ("a", 1), ("bab", 1), ("ab", 130), ("", 140), ("ac", 70), ("ad", 90)];
        let cells = runs.into_iter().flat_map(|(cell, rows)| std::iter::repeat_n(cell, rows));
        let text = arrow::array::StringArray::from_iter_values(cells);
        for text in (0..STRIDE).map(|start| text.slice(start, text.len() - start)) {
            let mut found = Vec::new();
            text_changes(&text, &mut found);
            let plain = (1..text.len()).filter(|&row| text.value(row) != text.value(row - 1));
            assert_eq!(found, plain.collect::<Vec<_>>());
        }
    }
}
