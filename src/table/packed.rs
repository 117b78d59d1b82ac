//! A scan's row as a few bytes.
//!
//! A query engine has its groups judged in shares, or one by one. It pays for every array that
//! comes back, and a row has two dozen. So each group gives one cell, and all are unpacked together.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, StringArray, StructArray};
use arrow::datatypes::{Field, Int64Type};
use serde::{Deserialize, Serialize};

use super::groups::{self, Groups};
use super::one_series::of_no_rows;
use super::scan_row::added_columns;
use super::{Engine, Item, Layout, ScanOptions, ScanRow};
use crate::series::PeriodUnit;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    column: Option<&'a str>,
    unit: PeriodUnit,
    row: ScanRow,
}

/// A cell for each of the groups, which is null unless it is in this `share` of them.
pub(crate) fn scan(groups: &Groups, share: usize, options: ScanOptions) -> Result<BinaryViewArray> {
    let options = options.id([groups::ID]);
    // From all the groups, so that every share is read alike.
    let (layout, search) = (Layout::infer(groups, &options)?, options.analysis()?);
    let pack = |row: ScanRow| {
        let column = layout.value_names().first().copied();
        let packed = Packed { column, unit: layout.period_unit(), row };
        postcard::to_extend(&packed, Vec::new()).map_err(spoilt)
    };
    let (own, mut cells) = (groups.share(share), vec![None; groups.count]);
    let judge = |item: &Item<'_>| pack(ScanRow::new(item, &item.analyse(&search)));
    let found = Engine::new(&own, &layout, &options).run(judge)?;
    let ids = found.ids[0].as_primitive::<Int64Type>().values();
    ids.iter().zip(found.results).for_each(|(&group, cell)| cells[group as usize] = Some(cell));
    for group in own.empty() {
        cells[group] = Some(pack(ScanRow::of(&of_no_rows(&layout, &search)?.1))?);
    }
    Ok(cells.into_iter().collect())
}

/// The columns that a scan adds, with a row for each cell. `q_value` is null, since the cells may
/// be only some of the batch.
pub(crate) fn unpack<'a>(
    cells: impl Iterator<Item = Option<&'a [u8]>>,
    options: &ScanOptions,
) -> Result<StructArray> {
    let (mut rows, mut scanned, mut units) = (Vec::new(), Vec::new(), Vec::new());
    for cell in cells {
        let packed = cell.map(postcard::from_bytes::<Packed<'_>>).transpose().map_err(spoilt)?;
        scanned.push(packed.as_ref().and_then(|packed| packed.column));
        units.push(packed.as_ref().map(|packed| packed.unit.as_str()));
        rows.push(packed.map(|packed| packed.row).unwrap_or_default());
    }
    let known = units.iter().map(Option::is_some).collect();
    let units: ArrayRef = Arc::new(StringArray::from(units));
    let added = added_columns(&rows, scanned.into(), "", &options.clone().q_values(false));
    let column = |(name, cells): (&str, ArrayRef)| {
        let cells = if name == "period_unit" { units.clone() } else { cells };
        (Field::new(format!("{}{name}", options.prefix), cells.data_type().clone(), true), cells)
    };
    let (fields, columns): (Vec<_>, _) = added.into_iter().map(column).unzip();
    Ok(StructArray::try_new(fields.into(), columns, Some(known))?)
}

fn spoilt(cause: postcard::Error) -> Error {
    Error::data(format!("cannot pass on a series' results: {cause}"))
}
