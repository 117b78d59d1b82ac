//! The stages of the search one at a time, for the benchmarks.

use std::hint::black_box;

use super::comb::{Comb, significance};
use super::condition;
use super::false_alarm::Scope;
use super::noise::Periodogram;
use super::search::propose;
use super::wandering::beats;
use super::wandering::lags::Lags;

use crate::series::Coverage;

pub(crate) fn each_stage(values: &[f64], period: f64, measure: &mut impl FnMut(&str, &dyn Fn())) {
    let coverage = &Coverage::of(values);
    let views = condition::views(values, coverage);
    let (plain, scope) = (&views[0], Scope::whole(values.len() as f64));
    let periodogram = &Periodogram::new(&plain.values, plain.floor, coverage);
    let comb = Comb::tuned(periodogram, period.recip(), 1);

    measure("views", &|| drop(black_box(condition::views(values, coverage))));
    measure("periodogram", &|| {
        drop(black_box(Periodogram::new(&plain.values, plain.floor, coverage)))
    });
    measure("propose", &|| drop(black_box(propose::propose(periodogram, scope))));
    measure("comb", &|| drop(black_box(Comb::tuned(periodogram, period.recip(), 1))));
    measure("significance", &|| _ = black_box(significance::surprisal(periodogram, &comb, scope)));
    measure("lags", &|| _ = black_box(Lags::new(periodogram, &periodogram.ratios, 1).strongest()));
    measure("beats", &|| drop(black_box(beats::follow(&plain.values, coverage, period))));
}
