//! A series in time order, beside what the model expects of it.

use crate::alerts::{Followed, Follower, Incident, Kind, Rules, Task};
use crate::axis::{Analysis, Options, Samples};
use crate::model::Row;
use crate::series::{PeriodUnit, Series, Values, increments};

/// What the heights in a picture stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantity {
    Value,
    /// A counter's rise in a step.
    Rise,
    /// The code of a text state.
    State,
    /// Nothing: each time is an event.
    Event,
}

/// Each list has an entry for every distinct time, which is NaN where there is nothing to say.
pub(super) struct Course {
    pub quantity: Quantity,
    pub samples: Samples<'static>,
    /// For instants, the wall clock's seconds since `origin`.
    pub times: Vec<f64>,
    /// Seconds since 1970, if the times are instants.
    pub origin: Option<f64>,
    pub values: Vec<f64>,
    pub expected: Vec<f64>,
    pub trend: Vec<f64>,
    /// The model's score, and its phase in the strongest cycle.
    pub scores: Vec<f64>,
    pub phases: Vec<f64>,
    pub incidents: Vec<Marked>,
}

/// An incident, as `alerts` would list it.
pub(super) struct Marked {
    pub kind: Kind,
    /// Its start and its end, as `times` counts them.
    pub span: [f64; 2],
    pub severity: f64,
}

impl Course {
    pub(super) fn new(series: &Series<'_>, analysis: &Analysis) -> Self {
        let samples = Samples::new(series, analysis.zone.as_ref());
        let (line, at) = (&samples.line, &samples.at);
        let quantity = match series.values {
            Values::Numbers(_) if analysis.axis.is_counter => Quantity::Rise,
            Values::Numbers(_) => Quantity::Value,
            Values::States(_) => Quantity::State,
            Values::Events => Quantity::Event,
        };
        let search = &Options { zone: analysis.zone.clone(), ..Options::default() };
        let task = Task {
            search,
            own_zone: None,
            rules: &Rules::DEFAULT,
            ignored: &[],
            scores: true,
            band: None,
            watches: true,
        };
        // States have no model, and are drawn without one.
        let Followed { scores, incidents, .. } =
            Follower::of(series, &samples, analysis, &task).unwrap_or_default().1;
        let (rows, base) = (scores.rows, line.base(series));
        let marked = |Incident { kind, start, end, severity, .. }| {
            let span =
                [start, end].map(|time| base.place(time)).map(|at| at + line.calendar.offset(at));
            Marked { kind, span, severity }
        };
        let incidents = incidents.into_iter().map(marked).collect();
        let (mut fitted, mut first) = (Vec::with_capacity(at.len()), 0);
        let mut scores = Vec::with_capacity(at.len());
        for repeats in line.at.chunk_by(|a, b| a == b) {
            let members = (first..first + repeats.len()).filter_map(|i| rows.get(line.rows.row(i)));
            fitted.push(members.clone().next().copied().unwrap_or(Row::BLANK));
            scores.push(members.map(|row| row.score.abs()).fold(f64::NAN, f64::max));
            first += repeats.len();
        }

        let mut values = samples.values.to_vec();
        let mut expected: Vec<f64> = fitted.iter().map(Row::expected).collect();
        let mut trend: Vec<f64> = fitted.iter().map(|row| row.trend).collect();
        if quantity == Quantity::Rise {
            for (i, rise) in increments(&samples.values).into_iter().enumerate() {
                let elapsed = at[i] - at[i.saturating_sub(1)];
                let steps = analysis.axis.step.map_or(1.0, |step| elapsed / step);
                let before = values[i] - rise;
                for totals in [&mut values, &mut expected, &mut trend] {
                    totals[i] = (totals[i] - before) / steps;
                }
            }
        }
        let is_dated = analysis.unit == PeriodUnit::Seconds;
        Self {
            quantity,
            times: at.iter().map(|&at| at + line.calendar.offset(at)).collect(),
            origin: is_dated.then_some(line.anchor.origin as f64),
            values,
            expected,
            trend,
            scores,
            phases: fitted.iter().map(|row| row.phase).collect(),
            incidents,
            samples: samples.into_owned(),
        }
    }

    /// The places of the values whose score is beyond `threshold`.
    pub(super) fn anomalies(&self, threshold: f64) -> Vec<usize> {
        (0..self.scores.len()).filter(|&place| self.scores[place] > threshold).collect()
    }
}
