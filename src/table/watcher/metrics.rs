//! How every series stands, in Prometheus' text format.

use std::fmt::Write;

use crate::alerts::{Key, Kind};
use crate::series::PeriodUnit;
use crate::table::tracking::Table;
use crate::watch::{Fleet, Status};

/// In the order of [`Status::band`].
const BAND: [(&str, &str); 4] = [
    ("value", "The latest value."),
    ("expected", "What the latest value was expected to be."),
    ("lower", "The lower edge of the band of usual values."),
    ("upper", "The upper edge of the band of usual values."),
];

pub(super) fn page(table: Option<&Table>, fleet: &Fleet) -> String {
    let mut page = String::new();
    let total = [(String::new(), fleet.len() as f64)];
    gauge(&mut page, ("series", "How many series are watched."), total.into_iter());
    let Some(table) = table else { return page };
    let names = label_names(&table.id);
    let all: Vec<(Vec<String>, Status)> =
        fleet.statuses().map(|(key, status)| (labels(key, &names, table), status)).collect();
    let each = |number: &dyn Fn(&Status) -> Option<f64>| -> Vec<(String, f64)> {
        all.iter()
            .filter_map(|(labels, status)| Some((labels.join(","), number(status)?)))
            .collect()
    };
    for (place, named) in BAND.into_iter().enumerate() {
        gauge(&mut page, named, each(&|status| status.band[place]).into_iter());
    }
    let is_dated = table.period_unit == PeriodUnit::Seconds;
    let periods = each(&|status| status.period.filter(|_| is_dated));
    gauge(&mut page, ("period_seconds", "The length of the strongest cycle."), periods.into_iter());
    let may_be =
        |kind: &Kind| !table.value.is_empty() || matches!(kind, Kind::Missed | Kind::Silent);
    let alerts = all.iter().flat_map(|(labels, status)| {
        Kind::ALL.into_iter().filter(may_be).map(move |kind| {
            let labels = [&labels[..], &[format!("kind=\"{}\"", kind.as_str())]].concat();
            (labels.join(","), f64::from(status.raised.contains(&Some(kind))))
        })
    });
    gauge(&mut page, ("alert", "1 from when an incident is raised until it is resolved."), alerts);
    page
}

fn gauge(
    page: &mut String,
    (name, help): (&str, &str),
    samples: impl Iterator<Item = (String, f64)>,
) {
    // A string takes any text.
    let _ = writeln!(page, "# HELP periodik_{name} {help}\n# TYPE periodik_{name} gauge");
    for (labels, value) in samples {
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        let value = format!("{value:?}");
        let _ = writeln!(
            page,
            "periodik_{name}{labels} {}",
            value.strip_suffix(".0").unwrap_or(&value)
        );
    }
}

/// A different legal name for each id column.
fn label_names(ids: &[String]) -> Vec<String> {
    /// Our own labels, and those that only histograms and summaries may have.
    const TAKEN: [&str; 4] = ["kind", "column", "le", "quantile"];
    let mut names: Vec<String> = Vec::new();
    for id in ids {
        let mut name = id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let starts_well =
            |name: &str| name.starts_with(|c: char| !c.is_ascii_digit()) && !name.starts_with("__");
        while !starts_well(&name) || TAKEN.contains(&name.as_str()) || names.contains(&name) {
            name.insert_str(0, "label_");
        }
        names.push(name);
    }
    names
}

fn labels(key: &Key, names: &[String], table: &Table) -> Vec<String> {
    let ids =
        names.iter().zip(&key.id).filter_map(|(name, id)| Some((name.as_str(), id.as_ref()?)));
    let column = (table.value.len() > 1).then_some(("column", &key.column));
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    ids.chain(column).map(|(name, text)| format!("{name}=\"{}\"", escaped(text))).collect()
}
