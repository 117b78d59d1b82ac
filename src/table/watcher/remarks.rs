//! What a watcher has to say of rows and series that gave no event.

use crate::alerts::Key;
use crate::table::layout::quoted;
use crate::watch::{Count, Tally};

pub(super) fn on(tally: Tally, max_series: usize) -> Vec<String> {
    let Tally { late, strays, rewound, refused, forgotten, failed, cause } = tally;
    let said = |Count { times, series }: Count, (one, many): (&str, &str), fate: &str| {
        let names: Vec<String> = series.iter().map(|key| name(key)).collect();
        let noun = if times == 1 { one } else { many };
        (times > 0).then(|| format!("{times} {noun} {fate}, as in {}", names.join(", ")))
    };
    let (rows, cause) = (("row", "rows"), cause.map_or(String::new(), |cause| cause.to_string()));
    [
        said(late, rows, "passed over, for a time no later than the series' latest"),
        said(strays, rows, "passed over, for a time far ahead of the next row's"),
        said(rewound, ("leap", "leaps"), "in time undone, since later rows fell into the gap"),
        said(refused, rows, &format!("of new series refused, since --max-series is {max_series}")),
        said(forgotten, ("series", "series"), "forgotten after a long silence"),
        said(failed, ("fit", "fits"), &format!("failed ({cause})")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn name(key: &Key) -> String {
    let ids: Vec<&str> = key.id.iter().flatten().map(String::as_str).collect();
    match (ids.is_empty(), key.column.is_empty()) {
        (false, _) => quoted(&ids.join(",")),
        (true, false) => format!("`{}`", key.column),
        (true, true) => "the events".to_owned(),
    }
}
