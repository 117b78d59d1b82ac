//! A watcher's saved state. See "The state" in `docs/monitoring.md` before changing it.

use std::fmt::Display;
use std::io::{self, BufRead, Write};

use serde::{Deserialize, Serialize};

use super::{WatchOptions, columns};
use crate::table::tracking::{Heading, Table, misfit};
use crate::table::{Model, ScanOptions};
use crate::watch::{Clock, Fleet, Forgotten};
use crate::{Error, Result};

/// The format, and the version that is written. Any change to what is saved, or to its meaning,
/// needs a new one, a sample under `tests/states/`, and a way to read the old ones.
const FORMAT: (&str, u64) = ("periodik-watch", 1);

/// The first line. Each of the others holds one series, so that none need be in memory twice.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Head {
    format: String,
    version: u64,
    /// `None` until rows have come.
    table: Option<Table>,
    clock: Clock,
    series: usize,
    forgotten: Forgotten,
}

pub(super) fn write(model: Option<&Model>, fleet: &Fleet, mut out: impl Write) -> io::Result<()> {
    let (table, clock) = (model.map(|model| model.table.clone()), fleet.clock);
    let (series, forgotten) = (fleet.len(), fleet.forgotten.clone());
    let head = Head { format: FORMAT.0.into(), version: FORMAT.1, table, clock, series, forgotten };
    serde_json::to_writer(&mut out, &head)?;
    for series in fleet.saved() {
        out.write_all(b"\n")?;
        serde_json::to_writer(&mut out, series)?;
    }
    out.write_all(b"\n")?;
    out.flush()
}

pub(super) fn read(from: impl BufRead, options: &WatchOptions) -> Result<(Option<Model>, Fleet)> {
    let damaged = |cause: &dyn Display| {
        misfit(format!("it is damaged, or not a state of periodik watch ({cause})"))
    };
    let unread = |cause: io::Error| Error::new(crate::ErrorKind::Io, cause.to_string());
    let mut lines = from.split(b'\n');
    let mut fleet = Fleet::default();
    // As `mktemp` or `touch` leaves it.
    let Some(first) = lines.next().transpose().map_err(unread)? else { return Ok((None, fleet)) };
    Heading::check(&first, FORMAT, damaged)?;
    let head: Head = serde_json::from_slice(&first).map_err(|cause| damaged(&cause))?;
    let model = head.table.map(Model::of);
    if let Some(model) = &model {
        model
            .zone()
            .and(Model::named(Some(model), &ScanOptions::new()))
            .map_err(|cause| damaged(&cause))?;
        let setting = columns::setting(model, options);
        for (line, text) in (2..).zip(lines) {
            let in_line = |cause: &dyn Display| damaged(&format_args!("line {line}: {cause}"));
            let series =
                serde_json::from_slice(&text.map_err(unread)?).map_err(|cause| in_line(&cause))?;
            if !fleet.restore(series, &setting) {
                return Err(in_line(&"its numbers make no sense"));
            }
        }
    }
    if fleet.len() != head.series {
        return Err(damaged(&format_args!(
            "it holds {} of its {} series",
            fleet.len(),
            head.series
        )));
    }
    (fleet.clock, fleet.forgotten) = (head.clock, head.forgotten);
    Ok((model, fleet))
}
