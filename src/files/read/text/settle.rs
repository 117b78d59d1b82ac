//! The types of a file's columns, each settled from all of its cells and from its neighbours.

use arrow::datatypes::{DataType, Field};

use super::column::{Kind, Tally};
use super::measure::Neighbours;
use super::number::Form;
use crate::Result;
use crate::files::read::schema::{MIXED, NOT_NUMERIC, tagged};
use crate::files::words::counted;
use crate::files::{DecimalMark, ReadOptions};

/// Gives each named tally its field and kind.
pub(crate) fn settle(
    columns: &[(&str, &Tally)],
    delimiter: u8,
    options: &ReadOptions,
    remarks: &mut Vec<String>,
) -> Result<Vec<(Field, Kind)>> {
    let alone = Neighbours::named(&columns.iter().map(|column| column.0).collect::<Vec<_>>());
    let mut neighbours = alone.clone();
    let evident =
        columns.iter().filter_map(|(name, tally)| tally.meaning(options.role(name), &alone));
    evident.for_each(|(measures, meaning)| neighbours.add(measures, meaning));
    let resolve = |(place, &(name, tally)): (usize, &(&str, &Tally))| {
        let role = options.role(name);
        let suffixes = tally.meaning(role, &neighbours).map(|(_, meaning)| meaning);
        let tally = tally.resolved(suffixes.is_some());
        let (kind, doubt) = match tally.kind(role, place + 1 == columns.len()) {
            (Kind::Integer | Kind::Float(..), _) if suffixes.is_some() => {
                (Kind::Float(DecimalMark::Point, suffixes), None)
            }
            other => other,
        };
        (tally, kind, doubt)
    };
    let kinds: Vec<_> = columns.iter().enumerate().map(resolve).collect();
    let floats = kinds.iter().filter(|(_, kind, _)| matches!(kind, Kind::Float(..)));
    let mut marks = floats.filter_map(|(tally, ..)| tally.evident_mark());
    let file_mark = marks.next().filter(|&first| marks.all(|mark| mark == first));
    // Only a table with ids can hold numbers for some series and states for others.
    let may_have_ids = columns.len() != 2 && options.nulls.is_empty();

    let mut settled = Vec::with_capacity(columns.len());
    for (&(name, own), (tally, mut kind, doubt)) in columns.iter().zip(kinds) {
        if let Kind::Float(mark, _) = &mut kind {
            *mark = match options.decimal.or(tally.evident_mark()).or(file_mark) {
                Some(mark) => mark,
                None => tally.likely_mark(name, delimiter, remarks)?,
            };
            if tally.count(&[Form::Point]) > 0 && tally.count(&[Form::Comma]) > 0 {
                remarks.push(format!(
                    "found both decimal points and decimal commas in column `{name}`"
                ));
            }
            let measures = own.meaning(options.role(name), &neighbours);
            remarks.extend(measures.and_then(|(found, meaning)| found.remark(meaning, name)));
        }
        let is_plain = matches!(kind, Kind::Integer | Kind::Float(DecimalMark::Point, None));
        let is_mixed = is_plain && may_have_ids && tally.may_hold_states();
        if is_mixed {
            kind = Kind::Text;
        } else if matches!(kind, Kind::Integer | Kind::Float(..)) && tally.strays() > 0 {
            remarks.push(format!(
                "read as missing {} of column `{name}` with no number: {}",
                counted(tally.strays(), "cell"),
                tally.example(&[Form::Word, Form::Boolean])
            ));
        } else if kind == Kind::Text && (1..tally.filled()).contains(&tally.padded) {
            remarks.push(format!(
                "dropped the spaces around {} of column `{name}`, so cells that differ only by \
                 them are the same",
                counted(tally.padded, "cell")
            ));
        }
        let data_type = match kind {
            Kind::Empty => DataType::Null,
            Kind::Boolean => DataType::Boolean,
            Kind::Integer => DataType::Int64,
            Kind::Float(..) => DataType::Float64,
            Kind::Text => DataType::Utf8,
        };
        let field = Field::new(name, data_type, true);
        let field = if is_mixed { tagged(field, MIXED, "true") } else { field };
        settled.push((doubt.into_iter().fold(field, |f, why| tagged(f, NOT_NUMERIC, why)), kind));
    }
    Ok(settled)
}
