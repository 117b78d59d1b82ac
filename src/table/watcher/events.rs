//! Events as a table: `event`, the ids, the columns of `alerts`, and those of `segment`.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, RecordBatch, StringArray, UInt64Array, new_empty_array, new_null_array,
};
use arrow::compute::{concat, take};
use arrow::datatypes::FieldRef;

use crate::Result;
use crate::alerts::Key;
use crate::table::listing::Listed;
use crate::table::moments::Moment;
use crate::table::{Layout, Listing, ScanOptions, ScanRow, alerts, segment};
use crate::watch::Event;

type Named = Vec<(&'static str, ArrayRef)>;

pub(super) fn listing(
    events: &[(Arc<Key>, Event)],
    layout: &Layout,
    options: &ScanOptions,
    remarks: Vec<String>,
) -> Result<Listing> {
    let ids = |(place, field): (usize, &FieldRef)| {
        let texts = events.iter().map(|(key, _)| key.id.get(place)?.as_deref());
        alerts::with_ids(&new_empty_array(field.data_type()), texts)
    };
    let ids = layout.id_fields().iter().enumerate().map(ids).collect::<Result<_>>()?;
    let scanned = events.iter().map(|(key, _)| Some(&key.column).filter(|name| !name.is_empty()));
    let mut listing =
        Listing::new(layout, options, ids, scanned.collect(), columns(events, layout)?, remarks)?;
    let event = listing.id_columns + 1;
    let rest = (0..listing.table.num_columns()).filter(|&place| place != event);
    listing.table =
        listing.table.project(&std::iter::once(event).chain(rest).collect::<Vec<_>>())?;
    Ok(listing)
}

/// The columns that are added, each with nulls for the events that do not have it.
pub(super) fn columns(events: &[(Arc<Key>, Event)], layout: &Layout) -> Result<Named> {
    let (mut incidents, mut stretches, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (place, (_, event)) in events.iter().enumerate() {
        names.push(match event {
            Event::Raised(_) => "raised",
            Event::Resolved(_) => "resolved",
            Event::Cycle { .. } => CYCLE,
        });
        match *event {
            Event::Raised(incident) | Event::Resolved(incident) => {
                incidents.push((place, incident))
            }
            Event::Cycle { start, end, change, ref analysis } => {
                let [start, end] = [start, end].map(|time| Some(Moment::at(time, layout)));
                let (change, scanned) = (Some(change), ScanRow::of(analysis));
                stretches.push((place, segment::Row { start, end, change, scanned }));
            }
        }
    }
    let mut order = vec![0; events.len()];
    let places = incidents.iter().map(|row| row.0).chain(stretches.iter().map(|row| row.0));
    places.zip(0..).for_each(|(place, row)| order[place] = row);
    let order = UInt64Array::from(order);
    let kinds = [alerts::columns(&incidents, layout)?, segment::Row::columns(&stretches, layout)?];
    let mut all: Named = vec![("event", Arc::new(StringArray::from(names)))];
    for (name, like) in kinds.iter().flatten() {
        let cells = |(kind, rows): (&Named, usize)| {
            let own = kind.iter().find(|column| column.0 == *name);
            own.map_or_else(|| new_null_array(like.data_type(), rows), |column| column.1.clone())
        };
        if all.iter().all(|column| column.0 != *name) {
            let [first, second] =
                [(&kinds[0], incidents.len()), (&kinds[1], stretches.len())].map(cells);
            all.push((name, take(&concat(&[&first, &second])?, &order, None)?));
        }
    }
    Ok(all)
}

const CYCLE: &str = "cycle";

/// The names that no id column can have.
#[cfg(feature = "cli")]
pub(crate) fn added_names(prefix: &str) -> Result<Vec<String>> {
    let number = || Arc::new(UInt64Array::from(vec![0])) as ArrayRef;
    let row = RecordBatch::try_from_iter([("t", number()), ("y", number())])?;
    let source = crate::table::InMemory::new(row.schema(), &[row])?;
    let added = columns(&[], &Layout::infer(&source, &ScanOptions::new().time("t"))?)?;
    let names = added.iter().map(|column| column.0).chain(["column"]);
    Ok(names.map(|name| format!("{prefix}{name}")).collect())
}

/// The events in runs of one kind, each without the columns of the other.
#[cfg(feature = "cli")]
pub(crate) fn by_kind(listing: &Listing, prefix: &str) -> Result<Vec<RecordBatch>> {
    use arrow::array::AsArray;
    let table = &listing.table;
    let place = |name: &str| table.schema().index_of(&format!("{prefix}{name}"));
    let (kind, end, change) = (place("kind")?, place("end")?, place("change")?);
    let of_cycles = (0..=end).filter(|&place| place != kind).chain(change..table.num_columns());
    let columns: [Vec<usize>; 2] = [(0..change).collect(), of_cycles.collect()];
    let are_cycles: Vec<bool> =
        table.column(0).as_string::<i32>().iter().map(|event| event == Some(CYCLE)).collect();
    let mut end = 0;
    let run = |run: &[bool]| {
        end += run.len();
        Ok(table.slice(end - run.len(), run.len()).project(&columns[usize::from(run[0])])?)
    };
    are_cycles.chunk_by(|a, b| a == b).map(run).collect()
}
