//! Rings, clocks and models with no cycle compete for each frame of a series.

use std::ops::Range;

use super::labels::{choose, label};
use super::proposals::Proposal;
use crate::ring::{
    Chain, Frame, Laps, MOST_TRAINED, Totals, Training, excerpt, off_the_clock, seeded, thinned,
};

/// What a change of model costs, in log-likelihood.
const SWITCH: f32 = 12.0;

/// What a ring and a model with no cycle cost. A clock costs the latter, and this for each part of its shape.
const RING_COST: f64 = 25.0;
const FLAT_COST: f64 = 8.0;
const PART_COST: f64 = 0.7;

/// A clock's shape has no more parts than this, and a ring no more states.
const MOST_PARTS: usize = 24;
const MOST_STATES: usize = 16;

/// A ring needs this many frames in a lap for its four states, and a clock needs two, less an error.
const FEWEST_IN_RING: f64 = 6.0;
const FEWEST_IN_CLOCK: f64 = 1.9;

/// No more rings, and no more clocks, than this are tried.
const MOST_TRIED: usize = 10;

/// Proposals are the same if this share of the shorter window is in the other, and their laps are within this share.
const SAME_WINDOW: f64 = 0.6;
const SAME_LAP: f64 = 0.15;

/// Models with no cycle are fitted to the whole, and to each of this many parts.
const FLAT_PARTS: usize = 6;

/// No model is fitted to fewer frames.
const FEWEST_FITTED: usize = 24;

/// How often the chosen models are refitted to the frames that they won.
const REFITS: usize = 2;

/// Models are chosen on no more scores than this each, which are then those of blocks of frames.
const MOST_SCORES: usize = 4000;

/// What a run has. Lengths and places are in samples.
pub(super) enum Cycle {
    None,
    Clock(f64),
    Ring(Laps),
}

enum Kind {
    Flat,
    Clock(f64),
    Ring(Box<Chain>),
}

struct Model {
    kind: Kind,
    /// The log density of each frame.
    scores: Vec<f32>,
}

pub(super) struct Contest {
    frames: Vec<Frame>,
    /// The samples in a frame.
    width: usize,
}

impl Contest {
    /// For cycles near those of `proposals`, whose first is the most credible. `None` if the series is flat.
    pub(super) fn new(totals: &Totals, proposals: &[Proposal]) -> Option<Self> {
        /// A proposal with this share of the best one's merit has a say in the width.
        const CREDIBLE: f64 = 0.5;
        /// The frames in the shortest credible lap, which leave a ring room for its states.
        const IN_SHORTEST: f64 = 14.0;
        /// The frames in the best one's lap. The most bounds the cost.
        const FEWEST_IN_BEST: f64 = 20.0;
        const MOST_IN_BEST: f64 = 60.0;
        let best = proposals.first()?;
        let credible = proposals.iter().filter(|other| other.merit >= CREDIBLE * best.merit);
        let shortest = credible.map(|other| other.lap).fold(best.lap, f64::min);
        let width = (shortest / IN_SHORTEST)
            .min(best.lap / FEWEST_IN_BEST)
            .round()
            .max(best.lap / MOST_IN_BEST);
        let width = (width as usize).max(1);
        Some(Self { frames: totals.frames(width, best.lap)?, width })
    }

    /// The runs of samples that one model wins, each with its cycle.
    pub(super) fn run(&self, proposals: &[Proposal]) -> Vec<(Range<usize>, Cycle)> {
        let count = self.frames.len();
        let parts =
            (0..FLAT_PARTS).map(|part| count * part / FLAT_PARTS..count * (part + 1) / FLAT_PARTS);
        let mut models: Vec<Model> =
            parts.chain(std::iter::once(0..count)).filter_map(|part| self.flat(&[part])).collect();
        models
            .extend(distinct(proposals).into_iter().filter_map(|proposal| self.proposed(proposal)));
        let mut runs = self.settle(&mut models);
        for _ in 0..REFITS {
            models = self.refitted(&models, &runs);
            runs = self.settle(&mut models);
        }
        let cycle = |(run, model): (Range<usize>, usize)| {
            let cycle = match &models[model].kind {
                Kind::Flat => Cycle::None,
                Kind::Clock(lap) => Cycle::Clock(lap * self.width as f64),
                Kind::Ring(chain) => Cycle::Ring(self.laps(chain, run.clone())),
            };
            (run.start * self.width..run.end * self.width, cycle)
        };
        runs.into_iter().map(cycle).collect()
    }

    /// Keeps the models that pay, and labels the frames with them.
    fn settle(&self, models: &mut Vec<Model>) -> Vec<(Range<usize>, usize)> {
        let block = self.frames.len().div_ceil(MOST_SCORES);
        let pooled =
            |model: &Model| model.scores.chunks(block).map(|scores| scores.iter().sum()).collect();
        let cost = |model: &Model| match model.kind {
            Kind::Flat => FLAT_COST,
            Kind::Clock(lap) => FLAT_COST + PART_COST * parts(lap) as f64,
            Kind::Ring(_) => RING_COST,
        };
        let scores: Vec<Vec<f32>> = models.iter().map(pooled).collect();
        let chosen = choose(&scores, &models.iter().map(cost).collect::<Vec<_>>(), SWITCH);
        let mut places = 0..;
        models.retain(|_| places.next().is_some_and(|place| chosen.contains(&place)));
        label(&models.iter().map(|model| model.scores.as_slice()).collect::<Vec<_>>(), SWITCH).1
    }

    /// Each model fitted to the frames that it won, beside a rival with no cycle.
    fn refitted(&self, models: &[Model], runs: &[(Range<usize>, usize)]) -> Vec<Model> {
        let won = |model: usize| -> Vec<Range<usize>> {
            runs.iter().filter(|run| run.1 == model).map(|run| run.0.clone()).collect()
        };
        let mut fitted = Vec::from_iter(self.flat(std::slice::from_ref(&(0..self.frames.len()))));
        let mut last_ring: Option<(&Chain, Vec<Range<usize>>)> = None;
        for (place, model) in models.iter().enumerate() {
            let own = won(place);
            fitted.extend(self.flat(&own));
            match &model.kind {
                Kind::Flat => {}
                Kind::Clock(lap) => fitted.extend(self.clock(*lap, &own)),
                Kind::Ring(chain) => {
                    fitted.extend(self.ring_again(chain, &own));
                    // One ring may serve for two.
                    if let Some((other, theirs)) = last_ring.replace((chain, own.clone())) {
                        fitted.extend(self.ring_again(other, &[theirs, own].concat()));
                    }
                }
            }
        }
        fitted
    }

    fn trained(&self, frames: &[Frame], pieces: &[Range<usize>]) -> Option<Vec<Frame>> {
        let trained = excerpt(frames, &thinned(pieces, MOST_TRAINED));
        (trained.iter().filter(|frame| frame.is_known()).count() >= FEWEST_FITTED)
            .then_some(trained)
    }

    fn flat(&self, pieces: &[Range<usize>]) -> Option<Model> {
        let chain = Training::flat(&self.trained(&self.frames, pieces)?).chain;
        Some(Model { kind: Kind::Flat, scores: chain.ln_densities(&self.frames) })
    }

    fn clock(&self, lap: f64, pieces: &[Range<usize>]) -> Option<Model> {
        let rest = off_the_clock(&self.frames, pieces, lap, parts(lap));
        let chain = Training::flat(&self.trained(&rest, pieces)?).chain;
        Some(Model { kind: Kind::Clock(lap), scores: chain.ln_densities(&rest) })
    }

    fn ring(&self, trained: &[Frame], phases: &[f32], lap: f64) -> Option<Model> {
        const ROUNDS: usize = 6;
        let chain = (lap >= FEWEST_IN_RING)
            .then(|| seeded(trained, phases, lap, MOST_STATES).run(ROUNDS).chain)?;
        Some(Model { scores: chain.ln_densities(&self.frames), kind: Kind::Ring(Box::new(chain)) })
    }

    fn proposed(&self, Proposal { window, lap, starts, .. }: &Proposal) -> Option<Model> {
        let width = self.width as f64;
        let (own, lap) = (window.start / self.width..window.end / self.width, lap / width);
        if starts.is_empty() {
            return (lap >= FEWEST_IN_CLOCK).then(|| self.clock(lap, &[own]))?;
        }
        let phase = |frame: usize| {
            let at = (frame as f64 + 0.5) * width;
            let next = starts.partition_point(|&start| start <= at).clamp(1, starts.len() - 1);
            ((at - starts[next - 1]) / (starts[next] - starts[next - 1])) as f32
        };
        self.ring(&self.frames[own.clone()], &own.map(phase).collect::<Vec<_>>(), lap)
    }

    fn ring_again(&self, chain: &Chain, pieces: &[Range<usize>]) -> Option<Model> {
        let trained = self.trained(&self.frames, pieces)?;
        let path = chain.path(&trained);
        let phases: Vec<f32> =
            path.iter().map(|&s| (f32::from(s) + 0.5) / chain.states as f32).collect();
        self.ring(&trained, &phases, Laps::new(&trained, &path, chain.states, 0).usual().0)
    }

    /// The laps of a run, from the state whose entries are most regular.
    fn laps(&self, chain: &Chain, run: Range<usize>) -> Laps {
        let frames = &self.frames[run.clone()];
        let path = chain.path(frames);
        let roughness = |laps: &Laps| {
            let lengths = laps.lengths();
            let changes = lengths.windows(2).map(|pair| (pair[1] / pair[0]).ln().abs());
            // With no two laps to compare, this is NaN, which comes last.
            (changes.sum::<f64>() / lengths.len().saturating_sub(1) as f64).abs()
        };
        let tried = (0..chain.states).map(|gate| Laps::new(frames, &path, chain.states, gate));
        let best = tried.map(|laps| (roughness(&laps), laps)).min_by(|a, b| a.0.total_cmp(&b.0));
        let mut laps = best.map(|best| best.1).unwrap_or_default();
        laps.starts.iter_mut().for_each(|start| *start = (*start + run.start) * self.width);
        laps
    }
}

/// The parts of a clock's shape: one for each frame, or more where frames fall between them.
fn parts(lap: f64) -> usize {
    const FEWEST_BETWEEN: f64 = 8.0;
    (if lap.fract() == 0.0 { lap } else { lap.ceil().max(FEWEST_BETWEEN) } as usize).min(MOST_PARTS)
}

/// The most credible rings and clocks, of which no two are the same.
fn distinct(proposals: &[Proposal]) -> Vec<&Proposal> {
    let mut kept: Vec<&Proposal> = Vec::new();
    for proposal in proposals {
        let mut alike =
            kept.iter().filter(|other| other.starts.is_empty() == proposal.starts.is_empty());
        let (count, own) = (alike.clone().count(), &proposal.window);
        let is_same = |other: &&Proposal| {
            let shared =
                own.end.min(other.window.end).saturating_sub(own.start.max(other.window.start));
            // A clock's longer window knows its period better, so only a shorter one is a repeat.
            let whole = if proposal.starts.is_empty() {
                own.len()
            } else {
                own.len().min(other.window.len())
            };
            shared as f64 > SAME_WINDOW * whole as f64
                && (proposal.lap / other.lap - 1.0).abs() < SAME_LAP
        };
        if count < MOST_TRIED && !alike.any(is_same) {
            kept.push(proposal);
        }
    }
    kept
}
