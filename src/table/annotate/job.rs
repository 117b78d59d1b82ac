//! Fits or applies a model to every series of a source.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow::datatypes::Schema;

use super::AnnotateOptions;
use super::columns::Columns;
use super::model::{Key, Model};
use super::store::Rows;
use crate::model::{self, Row, Tracker};
use crate::series::{Series, Values};
use crate::table::layout::{listed, quoted};
use crate::table::{Engine, Item, Layout, OnProgress, Source};
use crate::{Error, Result, axis};

/// A table whose series are known, and what is to be done with them.
pub(crate) struct Job<'a> {
    source: &'a dyn Source,
    pub layout: Layout,
    options: &'a AnnotateOptions,
    /// The model to apply; with none, each series is fitted with hindsight.
    model: Option<&'a Model>,
}

/// The results of a [`Job`].
pub(crate) struct Scored {
    pub rows: Rows,
    /// The model as it stands after these rows, if that was asked for.
    pub model: Option<Model>,
    /// Those that the layout does not have.
    pub remarks: Vec<String>,
    pub series: usize,
    pub anomalies: usize,
}

/// What is kept of one series once its rows are stored.
#[derive(Default)]
struct Summary {
    /// Only where there is a tracker.
    key: Key,
    tracker: Option<Box<Tracker>>,
    /// The series' name, and why it is remarked on.
    trouble: Option<(String, Trouble)>,
    anomalies: usize,
    late: usize,
    /// How many rows have a value but no score.
    unplaced: usize,
    advice: Vec<String>,
}

enum Trouble {
    Unseen,
    Unsaved,
    Failed(Error),
}

impl<'a> Job<'a> {
    /// Finds the table's series: as the options say, then as the model's were, and else by inference.
    pub(crate) fn new(
        source: &'a dyn Source,
        options: &'a AnnotateOptions,
        model: Option<&'a Model>,
    ) -> Result<Self> {
        options.validate()?;
        let layout = match model {
            Some(model) => model.layout(source, &options.scan)?,
            None => Layout::infer(source, &options.scan)?,
        };
        if let Some(text) = (0..layout.values.len()).find(|&column| layout.is_text(column)) {
            return Err(Error::usage(format!(
                "column `{}` holds text, and only numbers can be annotated",
                layout.value_names()[text]
            )));
        }
        Ok(Self { source, layout, options, model })
    }

    /// Annotates every row. `own` has the columns that the source repeats.
    pub(crate) fn run(
        &self,
        own: &Schema,
        keeps_model: bool,
        on_progress: OnProgress<'_>,
    ) -> Result<Scored> {
        let (layout, names) = (&self.layout, self.layout.value_names());
        self.check_origin(keeps_model)?;
        let columns = Columns::new(own, &layout.ids, &names, layout.has_lists(), self.options)?;
        let rows = Rows::new(columns, layout, &self.options.scan);
        let (summaries, remarks) = self.summarise(Some(&rows), keeps_model, on_progress)?;
        let (series, anomalies) = (summaries.len(), summaries.iter().map(|s| s.anomalies).sum());
        let model = keeps_model.then(|| self.model_from(summaries));
        Ok(Scored { rows, model, remarks, series, anomalies })
    }

    /// Fits the model alone.
    pub(super) fn fit(&self) -> Result<(Model, Vec<String>)> {
        self.check_origin(true)?;
        let (summaries, remarks) = self.summarise(None, true, &|_, _| {})?;
        Ok((self.model_from(summaries), remarks))
    }

    /// A model holds its times as floats, and no origin from which they are counted.
    fn check_origin(&self, keeps_model: bool) -> Result<()> {
        match self.layout.time_origin() {
            origin if origin != 0 && (keeps_model || self.model.is_some()) => {
                Err(Error::data(format!(
                    "{} holds integers that a model would round; subtract a start from them, such as {origin}",
                    self.layout.describe_time()
                )))
            }
            _ => Ok(()),
        }
    }

    fn model_from(&self, summaries: Vec<Summary>) -> Model {
        let mut model =
            self.model.cloned().unwrap_or_else(|| Model::empty(&self.layout, &self.options.scan));
        model.extend(
            summaries.into_iter().filter_map(|series| Some((series.key, *series.tracker?))),
        );
        model
    }

    fn summarise(
        &self,
        store: Option<&Rows>,
        keeps_model: bool,
        on_progress: OnProgress<'_>,
    ) -> Result<(Vec<Summary>, Vec<String>)> {
        let mut search = self.options.scan.analysis()?;
        if let Some(model) = self.model {
            search.zone = model.zone()?;
        }
        let names = self.layout.value_names();
        let engine = Engine::new(self.source, &self.layout, &self.options.scan);
        let outcome = engine.progress(on_progress).with_row_numbers().run(|item| {
            let column = self
                .model
                .map_or(names[item.column], |model| model.column_for(&names, item.column));
            let key = Key { id: item.id(), column: column.to_owned() };
            let mut summary = Summary::default();
            // Not even a bug that one series sets off may cost the rest of the batch.
            let work =
                AssertUnwindSafe(|| self.score(item, &key, &search, keeps_model, &mut summary));
            let bug =
                |_| Err(Trouble::Failed(Error::data("a bug in periodik stopped this series")));
            let (rows, trouble) = match catch_unwind(work).unwrap_or_else(bug) {
                Ok(rows) => {
                    (rows, (keeps_model && summary.tracker.is_none()).then_some(Trouble::Unsaved))
                }
                Err(trouble) => (vec![Row::BLANK; item.rows.len()], Some(trouble)),
            };
            store.map(|store| store.put(item.column, item.rows, &rows)).transpose()?;
            summary.anomalies =
                rows.iter().filter(|row| row.is_anomaly(self.options.threshold)).count();
            summary.trouble = trouble.map(|trouble| (self.name(item, &names), trouble));
            summary.key = if summary.tracker.is_some() { key } else { Key::default() };
            Ok(summary)
        })?;
        let mut remarks = outcome.remarks;
        remarks.extend(remarks_on(&outcome.results));
        Ok((outcome.results, remarks))
    }

    fn score(
        &self,
        item: &Item<'_>,
        key: &Key,
        search: &axis::Options,
        keeps_model: bool,
        summary: &mut Summary,
    ) -> Result<Vec<Row>, Trouble> {
        let series = item.series.as_ref().map_err(|error| Trouble::Failed(error.clone()))?;
        let (rows, tracker) = match self.model {
            Some(model) => {
                let mut tracker = model.tracker(key).ok_or(Trouble::Unseen)?.clone();
                let applied =
                    tracker.apply(series, search.zone.as_ref()).map_err(Trouble::Failed)?;
                summary.late = applied.late;
                (applied.rows, Some(tracker))
            }
            None => item
                .analyse(search)
                .inspect(|analysis| summary.advice.clone_from(&analysis.advice))
                .and_then(|analysis| model::fit(series, &analysis, keeps_model))
                .map_err(Trouble::Failed)?,
        };
        summary.unplaced = unplaced(series, &rows);
        summary.tracker =
            tracker.filter(|tracker| keeps_model && tracker.can_be_saved()).map(Box::new);
        Ok(rows)
    }

    fn name(&self, item: &Item<'_>, values: &[&str]) -> String {
        match (self.layout.ids.is_empty(), values.len()) {
            (true, _) => format!("`{}`", values[item.column]),
            (false, 1) => quoted(&item.label()),
            (false, _) => format!("{} in `{}`", quoted(&item.label()), values[item.column]),
        }
    }
}

fn unplaced(series: &Series<'_>, rows: &[Row]) -> usize {
    let Values::Numbers(values) = series.values else { return 0 };
    values.iter().zip(rows).filter(|(value, row)| value.is_finite() && row.score.is_nan()).count()
}

fn remarks_on(summaries: &[Summary]) -> Vec<String> {
    let troubles = || summaries.iter().filter_map(|summary| summary.trouble.as_ref());
    let series = |fate: &str, describe: &dyn Fn(&String, &Trouble) -> Option<String>| {
        let names: Vec<String> =
            troubles().filter_map(|(name, trouble)| describe(name, trouble)).collect();
        (!names.is_empty())
            .then(|| format!("{} series {fate}: {}", names.len(), listed(names.into_iter())))
    };
    let rows = |count: usize, fate: &str| match count {
        0 => None,
        1 => Some(format!("1 row {fate}")),
        _ => Some(format!("{count} rows {fate}")),
    };
    let remarks = [
        series("not in the model, so left with nulls", &|name, trouble| {
            matches!(trouble, Trouble::Unseen).then(|| name.clone())
        }),
        series("left with nulls", &|name, trouble| match trouble {
            Trouble::Failed(cause) => Some(format!("{name} ({cause})")),
            _ => None,
        }),
        series("left out of the model, for too few usable values", &|name, trouble| {
            matches!(trouble, Trouble::Unsaved).then(|| name.clone())
        }),
        rows(
            summaries.iter().map(|summary| summary.unplaced).sum(),
            "left with nulls, for a time that is missing or far from the rest, or a value taken as a gap",
        ),
        rows(
            summaries.iter().map(|summary| summary.late).sum(),
            "older than the model's latest: scored, but not learnt from",
        ),
    ];
    let advice = summaries.iter().map(|summary| &summary.advice).find(|advice| !advice.is_empty());
    remarks.into_iter().flatten().chain(advice.into_iter().flatten().cloned()).collect()
}
