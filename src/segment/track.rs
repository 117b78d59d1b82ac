//! Follows each family of periods through a series by itself.

use std::ops::Range;

use super::contest::Contest;
use super::judge::Judge;
use super::pieces::{Piece, Rhythm, of_run};
use super::proposals::{Proposal, propose};
use super::tidying::Tidying;
use crate::detect::candidates::harmonics::is_faint;
use crate::ring::{FEWEST_LAPS, Totals};
use crate::series::Values;
use crate::{Period, Result};

/// Periods within this factor of the most credible one are followed together, as one cycle whose pace may change.
const FAMILY: f64 = 4.5;

/// No more families than this are followed.
const MOST_FAMILIES: usize = 3;

/// Beside the strongest family, another is on only where it explains this share of the variance within its laps.
const LEAST_STRENGTH: f64 = 0.3;

/// A cycle that a test finds, where the models saw none, must have this share of its variance elsewhere.
const LEAST_KEPT: f64 = 0.1;

/// The pieces of each family that is on somewhere, the strongest first. `whole` are the series' periods.
pub(super) fn tracks(judge: &Judge<'_>, whole: &[Period]) -> Result<Vec<Vec<Piece>>> {
    let (values, step) = (&judge.spaced.values, judge.spaced.step);
    let detector = judge.options.detector(judge.series.times.unit(), step)?;
    let are_events = matches!(judge.series.values, Values::Events);
    let (mut proposals, totals) = (propose(values, &detector, are_events), &Totals::new(values));
    let mut tracks: Vec<Vec<Piece>> = Vec::new();
    for _ in 0..MOST_FAMILIES {
        let Some(lap) = proposals.first().map(|best| best.lap) else { break };
        let is_kin = |other: f64| (lap / FAMILY..=lap * FAMILY).contains(&other);
        let family: Vec<Proposal> = proposals.extract_if(.., |other| is_kin(other.lap)).collect();
        let Some(contest) = Contest::new(totals, &family) else { continue };
        let runs = contest.run(&family).into_iter();
        let mut pieces: Vec<Piece> =
            runs.flat_map(|(run, cycle)| of_run(totals, run, cycle)).collect();
        pieces.last_mut().into_iter().for_each(|last| last.range.end = values.len());
        let known = whole.iter().filter(|period| is_kin(period.length / step)).collect();
        let pieces = Family { judge, totals, lap, known }.confirmed(pieces);
        tracks.extend(pieces.iter().any(|piece| piece.rhythm.is_some()).then_some(pieces));
    }
    Ok(without_faint(tracks))
}

/// The strongest track, and then those that stand out beside it.
fn without_faint(mut tracks: Vec<Vec<Piece>>) -> Vec<Vec<Piece>> {
    tracks.sort_by(|a, b| variance(b).total_cmp(&variance(a)));
    let strongest = tracks.first().map_or(0.0, |track| variance(track));
    let stands_out = |piece: &Piece| {
        let shape = piece.rhythm.as_ref().map(|rhythm| &rhythm.shape);
        shape.is_some_and(|shape| {
            shape.strength() >= LEAST_STRENGTH && !is_faint(shape.variance(), strongest)
        })
    };
    let mut places = 0..;
    tracks.retain(|track| places.next() == Some(0) || track.iter().any(stands_out));
    tracks
}

/// The greatest variance of the cycle in any of the pieces.
fn variance(pieces: &[Piece]) -> f64 {
    let rhythms = pieces.iter().filter_map(|piece| piece.rhythm.as_ref());
    rhythms.map(|rhythm| rhythm.shape.variance()).fold(0.0, f64::max)
}

struct Family<'a> {
    judge: &'a Judge<'a>,
    totals: &'a Totals,
    /// That of its most credible proposal.
    lap: f64,
    /// Its periods in the whole series.
    known: Vec<&'a Period>,
}

impl Family<'_> {
    /// The pieces that the models gave, each on only if it is periodic by itself.
    fn confirmed(&self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        let by_shape = !matches!(self.judge.series.values, Values::Events);
        let tidying = Tidying { totals: self.totals, by_shape };
        if pieces.len() > 1 && pieces.iter().all(|piece| piece.rhythm.is_none()) {
            pieces.iter_mut().for_each(|piece| piece.rhythm = self.resonance(&piece.range));
        }
        let pieces = tidying.tidied(pieces);
        if pieces.len() == 1 && pieces[0].rhythm.is_some() && !self.known.is_empty() {
            return pieces;
        }
        let pieces = tidying.tidied(self.turn_off_unproven(pieces));
        tidying.tidied(self.turn_on_overlooked(pieces))
    }

    fn turn_off_unproven(&self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        let chance =
            |piece: &Piece| Some(self.judge.near(piece.range.clone(), piece.lap()?)?.1.p_value);
        let chances: Vec<Option<f64>> = pieces.iter().map(chance).collect();
        let is_clear = |(piece, chance): (&Piece, &Option<f64>)| {
            chance.is_some_and(|p| p <= self.alpha(&piece.range))
        };
        let is_real = !self.known.is_empty() || pieces.iter().zip(&chances).any(is_clear);
        for (piece, chance) in pieces.iter_mut().zip(chances) {
            piece.rhythm.take_if(|_| !is_real || chance.is_none());
        }
        pieces
    }

    fn turn_on_overlooked(&self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        let least = LEAST_KEPT * variance(&pieces);
        for place in 0..pieces.len() {
            let beside = pieces[place.saturating_sub(1)..pieces.len().min(place + 2)].iter();
            let known = self.known.iter().map(|period| period.length / self.judge.spaced.step);
            let mut laps: Vec<f64> = beside.filter_map(Piece::lap).chain(known).collect();
            laps.dedup_by(|a, b| Judge::is_near(*a, *b));
            let piece = &mut pieces[place];
            if piece.rhythm.is_none() {
                let mut found =
                    laps.into_iter().filter_map(|lap| self.overlooked(&piece.range, lap));
                piece.rhythm = found.find(|rhythm| rhythm.shape.variance() >= least);
            }
        }
        pieces
    }

    /// The share of alpha for a piece, which was picked from among all the starts and ends at its scale.
    fn alpha(&self, range: &Range<usize>) -> f64 {
        self.judge.options.alpha * (range.len() as f64 / self.totals.len() as f64).powi(2)
    }

    /// A model with no cycle can follow a smooth wave by its past alone. Such a run has the family's
    /// cycle if it shows that more clearly than the whole series does.
    fn resonance(&self, range: &Range<usize>) -> Option<Rhythm> {
        let is_long = range.len() as f64 >= FEWEST_LAPS as f64 * self.lap;
        let (_, period) = is_long.then(|| self.judge.near(range.clone(), self.lap))??;
        let bar = self.known.iter().map(|known| known.p_value).fold(self.alpha(range), f64::min);
        (period.p_value < bar).then(|| self.rhythm(range, &period))
    }

    /// The cycle near `lap`, if a test finds one in a piece where the models saw none.
    fn overlooked(&self, range: &Range<usize>, lap: f64) -> Option<Rhythm> {
        /// So many laps beside a neighbour are left out, as they may be the neighbour's.
        const MARGIN: f64 = 2.0;
        let margin = |is_inside: bool| (MARGIN * lap) as usize * usize::from(is_inside);
        let end = range.end.saturating_sub(margin(range.end < self.totals.len()));
        let inner = Some(range.start + margin(range.start > 0)..end)
            .filter(|inner| inner.len() as f64 > MARGIN * lap)?;
        Some(self.rhythm(range, &self.judge.near(inner, lap)?.1))
    }

    fn rhythm(&self, range: &Range<usize>, period: &Period) -> Rhythm {
        let lap = period.length / self.judge.spaced.step;
        Rhythm::of_period(self.totals, range, lap, period)
    }
}
