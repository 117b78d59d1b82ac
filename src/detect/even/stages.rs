//! The stages of the search one at a time, for the benchmarks.

use std::hint::black_box;

use super::comb::Comb;
use super::coverage::Coverage;
use super::lags::Lags;
use super::odds::Scope;
use super::states::{self, Subject};
use super::survey::Survey;
use super::{beats, propose, significance, view};
use crate::Detector;

/// Calls `measure` with each stage's name and a closure that runs it on `values`, which have this `period`.
pub fn each_stage(values: &[f64], period: f64, mut measure: impl FnMut(&str, &dyn Fn())) {
    let coverage = &Coverage::of(values);
    let views = view::views(values, coverage);
    let (plain, scope) = (&views[0], Scope::whole(values.len() as f64));
    let survey = &Survey::new(&plain.values, plain.floor, coverage);
    let comb = Comb::tuned(survey, period.recip(), 1);
    let subject = Subject { values: &plain.values, coverage, period, harmonics: 1, track: None };
    measure("views", &|| drop(black_box(view::views(values, coverage))));
    measure("survey", &|| drop(black_box(Survey::new(&plain.values, plain.floor, coverage))));
    measure("propose", &|| drop(black_box(propose::propose(survey, scope))));
    measure("comb", &|| drop(black_box(Comb::tuned(survey, period.recip(), 1))));
    measure("significance", &|| _ = black_box(significance::evidence(survey, &comb, scope)));
    measure("lags", &|| _ = black_box(Lags::new(survey, &survey.ratios, 1).first_echo()));
    measure("beats", &|| drop(black_box(beats::follow(&plain.values, coverage, period))));
    measure("states", &|| drop(black_box(states::count(&subject, true))));
}

/// The detector as `scan` runs it, which keeps no spectrum.
pub fn scanning() -> Detector {
    Detector { explains: false, ..Detector::default() }
}
