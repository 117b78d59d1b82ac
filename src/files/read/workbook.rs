//! Excel and OpenDocument workbooks. A sheet is copied out as CSV, a line for each of its rows, so
//! that titles, footers and types are found as they are in text.

use std::io::Write;

use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible};

use super::content::Content;
use super::guard::damaged;
use super::{DecimalMark, Opened, Opening, ReadOptions, text};
use crate::table::listed;
use crate::{Error, Result};

/// A sheet with fewer rows of numbers than this, beside one with more, holds notes.
const FEWEST_ROWS: usize = 8;

pub(super) fn open(content: &Content, opening: &mut Opening) -> Result<Opened> {
    let Some(sheet) = chosen_sheet(content, opening)? else { return Ok(None) };
    let csv = Content::written(|to| {
        let above = sheet.start().map_or(0, |(row, _)| row as usize);
        to.write_all(&b"\n".repeat(above))?;
        sheet.rows().try_for_each(|row| {
            writeln!(to, "{}", row.iter().map(spelled).collect::<Vec<_>>().join(","))
        })
    })?;
    drop(sheet);
    let (delimiter, decimal) = (Some(b','), Some(DecimalMark::Point));
    let options = ReadOptions { delimiter, decimal, ..opening.options.clone() };
    let mut as_text = Opening { options: &options, advance: opening.advance, remarks: Vec::new() };
    let table = text::open(csv, &mut as_text);
    opening.remarks.append(&mut as_text.remarks);
    table
}

/// The sheet that `--sheet` names, or else the only one with a table. None if all are empty.
fn chosen_sheet(content: &Content, opening: &mut Opening) -> Result<Option<Range<Data>>> {
    let file = content.open()?;
    let mut book = calamine::open_workbook_auto_from_rs(&file).map_err(|_| {
        Error::data(
            "it is a zip archive, or an Excel workbook that is damaged or has a password; unpack \
             it, or save it again with none",
        )
    })?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let quoted = |name: &String| format!("`{name}`");
    if let Some(wanted) = &opening.options.sheet {
        let named = sheets.iter().find(|sheet| sheet.name.to_lowercase() == wanted.to_lowercase());
        let numbered = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let sheet = named.or_else(numbered).ok_or_else(|| {
            let all = listed(sheets.iter().map(|sheet| quoted(&sheet.name)));
            Error::usage(format!("there is no sheet `{wanted}` for --sheet; the sheets are {all}"))
        })?;
        return book.worksheet_range(&sheet.name).map(Some).map_err(damaged);
    }

    let (mut best, mut filled, mut tables) = (None, Vec::new(), Vec::new());
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let cells = book.worksheet_range(&sheet.name).map_err(damaged)?;
        let is_number =
            |cell: &Data| matches!(cell, Data::Int(_) | Data::Float(_) | Data::DateTime(_));
        let is_table = cells.rows().filter(|row| row.iter().any(is_number)).count() >= FEWEST_ROWS;
        tables.extend(is_table.then_some(&sheet.name));
        filled.extend((!cells.is_empty()).then_some(&sheet.name));
        if is_table || best.is_none() && !cells.is_empty() {
            best = Some(cells);
        }
    }
    match &(if tables.is_empty() { filled } else { tables })[..] {
        [] => {}
        [only] => opening.remarks.extend((sheets.len() > 1).then(|| {
            format!("took the sheet `{only}`, of {}; --sheet names another", sheets.len())
        })),
        several => {
            let all = listed(several.iter().copied().map(quoted));
            return Err(Error::usage(format!(
                "several sheets hold a table; choose one with --sheet: {all}"
            )));
        }
    }
    Ok(best)
}

fn spelled(cell: &Data) -> String {
    match cell {
        Data::String(text) if text.contains([',', '"', '\n', '\r']) => {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        Data::DateTime(time) => spelled_time(time),
        Data::DurationIso(text) => text.parse().map_or_else(
            |_| text.clone(),
            |span: jiff::SignedDuration| clock(span.as_millis() as i64),
        ),
        // Written out, it would have the digits of an id.
        Data::Float(number) if number.abs() >= 1e18 => format!("{number:e}"),
        Data::Error(_) => "#N/A".to_owned(),
        other => other.to_string(),
    }
}

fn spelled_time(time: &ExcelDateTime) -> String {
    const DAY_MILLIS: i64 = 86_400_000;
    let millis = (time.as_f64() * DAY_MILLIS as f64).round() as i64;
    // A time of day has no date, and 24:00 is no first of January 1900.
    if time.is_duration() || millis <= DAY_MILLIS {
        return clock(millis);
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let [hour, minute, second] = [hour, minute, second].map(i64::from);
    match ((hour * 60 + minute) * 60 + second) * 1000 + i64::from(milli) {
        0 => format!("{year:04}-{month:02}-{day:02}"),
        millis => format!("{year:04}-{month:02}-{day:02} {}", clock(millis)),
    }
}

fn clock(millis: i64) -> String {
    let (sign, seconds, rest) =
        (if millis < 0 { "-" } else { "" }, millis.abs() / 1000, millis.abs() % 1000);
    let fraction = if rest == 0 { String::new() } else { format!(".{rest:03}") };
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
