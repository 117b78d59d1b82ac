//! Learns or follows every series of a source.

use arrow::array::{ArrayRef, RecordBatch};

use super::ignore::{self, Ignored};
use super::{Key, Model};
use crate::alerts::{Followed, Follower, Rules, Task, Watch};
use crate::model::Scores;
use crate::series::{Series, Values, Zone};
use crate::table::layout::{listed, quoted};
use crate::table::{Engine, Item, Layout, OnProgress, ScanOptions, Source};
use crate::{Error, Result, axis};

/// A table whose series are known.
pub(crate) struct Job<'a> {
    source: &'a dyn Source,
    pub layout: Layout,
    /// Whether the table has no rows to tell its layout by, so that the model's stands in.
    is_bare: bool,
    pub(in crate::table) options: &'a ScanOptions,
    /// The model to apply; with none, each series is fitted with hindsight.
    pub(in crate::table) model: Option<&'a Model>,
    ignored: Ignored,
    search: axis::Options,
    own_zone: Option<Zone>,
}

/// What is wanted of a [`Job`].
#[derive(Clone, Copy, Default)]
pub(in crate::table) struct Wants<'a> {
    pub scores: bool,
    /// The threshold of each row's band, if its details are wanted.
    pub band: Option<f64>,
    /// The rules for incidents, if those are wanted.
    pub rules: Option<&'a Rules>,
    pub model: bool,
}

/// The results of a [`Job`], one for each series, sorted by id and then by value column.
pub(in crate::table) struct Run<T> {
    pub ids: Vec<ArrayRef>,
    pub columns: Vec<usize>,
    pub results: Vec<T>,
    /// If incidents were wanted: each series' name, and what knows when it is overdue.
    pub watches: Vec<(Key, Option<Watch>)>,
    /// The model as it stands after these rows, if that was wanted.
    pub model: Option<Model>,
    /// Those that the layout does not have.
    pub remarks: Vec<String>,
}

/// What is kept of one series beside its result.
#[derive(Default)]
struct Summary {
    /// Empty unless incidents or a model are wanted.
    key: Key,
    follower: Option<Box<Follower>>,
    watch: Option<Box<Watch>>,
    /// The series' name, and why it is remarked on.
    trouble: Option<(String, Trouble)>,
    late: usize,
    /// How many rows have a value but no score.
    unplaced: usize,
    advice: Vec<String>,
}

enum Trouble {
    Unseen,
    Young,
    Unsaved,
    Failed(Error),
}

impl<'a> Job<'a> {
    /// Finds the table's series: as the options say, then as the model's were, and else by inference.
    pub(crate) fn new(
        source: &'a dyn Source,
        options: &'a ScanOptions,
        model: Option<&'a Model>,
        ignore: Option<&RecordBatch>,
    ) -> Result<Self> {
        let (mut layout, is_bare) = match model.map(|model| (model, model.layout(source, options)))
        {
            None => (Layout::infer(source, options)?, false),
            Some((model, Err(_))) if source.count_rows(0..source.parts())? == 0 => {
                (model.own_layout()?, true)
            }
            Some((_, layout)) => (layout?, false),
        };
        layout.check_numbers()?;
        let mut search = options.analysis()?;
        if let Some(model) = model {
            let default = ScanOptions::new().analysis()?;
            if (axis::Options { zone: None, ..search.clone() }) != default && !is_bare {
                let remark =
                    "the periods are the model's, so the search's options are for new series alone";
                layout.remarks.push(remark.into());
            }
            search.zone = model.zone()?;
        }
        let own_zone = Model::empty(&layout, options).zone()?;
        let ignored = Ignored::new(ignore, &layout)?;
        layout.remarks.extend(ignore.and_then(|table| ignore::unused(table, &layout)));
        Ok(Self { source, layout, is_bare, options, model, ignored, search, own_zone })
    }

    /// The table's id columns, unless it has no rows to tell them by.
    pub(in crate::table) fn ids(&self) -> &[usize] {
        if self.is_bare { &[] } else { &self.layout.ids }
    }

    /// Calls `work` with what is asked of the series that has these ids.
    pub(in crate::table) fn with_task<T>(
        &self,
        id: &[Option<String>],
        wants: Wants<'_>,
        work: impl FnOnce(&Task<'_>) -> T,
    ) -> T {
        work(&Task {
            search: &self.search,
            own_zone: self.own_zone.as_ref(),
            rules: wants.rules.unwrap_or(&Rules::DEFAULT),
            ignored: &self.ignored.of(id),
            scores: wants.scores,
            band: wants.band,
            watches: wants.model || wants.rules.is_some(),
        })
    }

    /// Keeps what `keep` makes of each series.
    pub(in crate::table) fn run<T: Send>(
        &self,
        wants: Wants<'_>,
        on_progress: OnProgress<'_>,
        keep: impl Fn(&Item<'_>, Followed) -> Result<T> + Sync,
    ) -> Result<Run<T>> {
        if wants.model || self.model.is_some() {
            self.layout.check_origin()?;
        }
        let mut model = wants.model.then(|| {
            self.model.cloned().unwrap_or_else(|| Model::empty(&self.layout, self.options))
        });
        if self.is_bare {
            let no_ids =
                |id: &arrow::datatypes::FieldRef| arrow::array::new_empty_array(id.data_type());
            let ids = self.layout.id_fields().iter().map(no_ids).collect();
            return Ok(Run {
                ids,
                columns: vec![],
                results: vec![],
                watches: vec![],
                model,
                remarks: vec![],
            });
        }
        let engine = Engine::new(self.source, &self.layout, self.options).progress(on_progress);
        let engine = if wants.scores { engine.with_row_numbers() } else { engine };
        let outcome = engine.run(|item| {
            let (summary, followed) = self.summarise(item, wants);
            Ok((summary, keep(item, followed)?))
        })?;
        let (summaries, results): (Vec<_>, _) = outcome.results.into_iter().unzip();
        let remarks = [outcome.remarks, remarks_on(&summaries, wants.scores)].concat();
        let mut watches = Vec::new();
        for Summary { key, follower, watch, .. } in summaries {
            if let Some((model, follower)) = model.as_mut().zip(follower) {
                model.insert(key.clone(), *follower);
            }
            watches.extend(wants.rules.map(|_| (key, watch.map(|watch| *watch))));
        }
        Ok(Run { ids: outcome.ids, columns: outcome.columns, results, watches, model, remarks })
    }

    fn summarise(&self, item: &Item<'_>, wants: Wants<'_>) -> (Summary, Followed) {
        let names = self.layout.value_names();
        let own = names.get(item.column).copied().unwrap_or_default();
        let column = self.model.map_or(own, |model| model.column_for(own, names.len()));
        let key = Key { id: item.id(), column: column.to_owned() };
        let mut summary = Summary::default();
        let (followed, trouble) =
            match self.with_task(&key.id, wants, |task| self.follow(item, &key, wants, task)) {
                Ok((follower, mut followed, unplaced)) => {
                    let is_young = follower.watch.is_none() && follower.young.is_some()
                        || self.model.is_some() && unplaced > 0 && follower.young.is_some();
                    summary.unplaced = if is_young { 0 } else { unplaced };
                    (summary.late, summary.advice) =
                        (followed.scores.late, std::mem::take(&mut followed.advice));
                    summary.watch = wants
                        .rules
                        .and(follower.watch.as_ref())
                        .map(|watch| Box::new(watch.without_monitor()));
                    summary.follower = (wants.model && Model::can_hold(&follower, &self.layout))
                        .then(|| Box::new(follower));
                    let is_unsaved = wants.model && summary.follower.is_none();
                    (
                        followed,
                        if is_unsaved {
                            Some(Trouble::Unsaved)
                        } else {
                            is_young.then_some(Trouble::Young)
                        },
                    )
                }
                Err(trouble) => {
                    let scores = Scores::blank(item.rows.len(), wants.band);
                    (Followed { scores, ..Followed::default() }, Some(trouble))
                }
            };
        summary.trouble = trouble.map(|trouble| (self.name(item, &names), trouble));
        summary.key = if wants.model || wants.rules.is_some() { key } else { Key::default() };
        (summary, followed)
    }

    /// What is now known of a series, what came of its rows, and how many of them got no score.
    fn follow(
        &self,
        item: &Item<'_>,
        key: &Key,
        wants: Wants<'_>,
        task: &Task<'_>,
    ) -> Result<(Follower, Followed, usize), Trouble> {
        let known = match self.model.map(|model| model.follower(key).cloned()) {
            Some(None) if !wants.model => return Err(Trouble::Unseen),
            known => known.map(|known| known.unwrap_or_else(Follower::newborn)),
        };
        let work = |series: &Series<'_>| {
            let (follower, followed) = match known {
                Some(mut follower) => {
                    follower.follow(series, task).map(|followed| (follower, followed))?
                }
                None => Follower::learn(series, task)?,
            };
            let unplaced = unplaced(series, &followed.scores);
            Ok((follower, followed, unplaced))
        };
        item.guarded(work).map_err(Trouble::Failed)
    }

    fn name(&self, item: &Item<'_>, values: &[&str]) -> String {
        match (self.layout.ids.is_empty(), values.len()) {
            (true, 0) => "the events".to_owned(),
            (true, _) => format!("`{}`", values[item.column]),
            (false, 0 | 1) => quoted(&item.label()),
            (false, _) => format!("{} in `{}`", quoted(&item.label()), values[item.column]),
        }
    }
}

fn unplaced(series: &Series<'_>, scores: &Scores) -> usize {
    let Values::Numbers(values) = series.values else { return 0 };
    values
        .iter()
        .zip(&scores.rows)
        .filter(|(value, row)| value.is_finite() && row.score.is_nan())
        .count()
}

fn remarks_on(summaries: &[Summary], gives_rows: bool) -> Vec<String> {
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
    let (left, scored) = match gives_rows {
        true => ("left with nulls", "scored, but not learnt from"),
        false => ("not judged", "passed over"),
    };
    let remarks = [
        series(&format!("not in the model, so {left}"), &|name, trouble| {
            matches!(trouble, Trouble::Unseen).then(|| name.clone())
        }),
        series(left, &|name, trouble| match trouble {
            Trouble::Failed(cause) => Some(format!("{name} ({cause})")),
            _ => None,
        }),
        series(
            "with too few earlier values, to be learnt once a model has saved enough",
            &|name, trouble| matches!(trouble, Trouble::Young).then(|| name.clone()),
        ),
        series("left out of the model, for too few usable values", &|name, trouble| {
            matches!(trouble, Trouble::Unsaved).then(|| name.clone())
        }),
        rows(
            summaries.iter().map(|summary| summary.unplaced).sum(),
            &format!(
                "{left}, for a time that is missing or far from the rest, or a value taken as a gap"
            ),
        ),
        rows(
            summaries.iter().map(|summary| summary.late).sum(),
            &format!("older than the model's latest: {scored}"),
        ),
    ];
    let advice = summaries.iter().map(|summary| &summary.advice).find(|advice| !advice.is_empty());
    remarks.into_iter().flatten().chain(advice.into_iter().flatten().cloned()).collect()
}
