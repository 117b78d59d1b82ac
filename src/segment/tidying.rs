//! Joining pieces that are alike, or too short to stand alone.

use super::pieces::Piece;
use crate::ring::{FEWEST_LAPS, Totals};

/// The rules for joining pieces.
#[derive(Clone, Copy)]
pub(super) struct Tidying<'a> {
    pub totals: &'a Totals,
    /// Whether a new shape is a change. Events have none but that of the slots that they fall in.
    pub by_shape: bool,
}

impl Tidying<'_> {
    /// Merges neighbours of one rhythm, and gives each piece of too few laps to its neighbours, the shortest first.
    pub(super) fn tidied(self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        for least in (1..=2 * FEWEST_LAPS).map(|halves| halves as f64 / 2.0) {
            pieces = self.without_short(self.merged(pieces), least);
        }
        self.merged(pieces)
    }

    /// Gives each piece of under `least` laps to its neighbours.
    fn without_short(self, pieces: Vec<Piece>, least: f64) -> Vec<Piece> {
        let mut kept: Vec<Piece> = Vec::with_capacity(pieces.len());
        let mut rest = pieces.into_iter().peekable();
        while let Some(piece) = rest.next() {
            let (before, after) = (kept.last_mut(), rest.peek_mut());
            let beside =
                [before.as_deref(), after.as_deref()].into_iter().flatten().filter_map(Piece::lap);
            let known = self.totals.count(piece.range.clone());
            let is_short =
                piece.lap().or(beside.reduce(f64::max)).is_some_and(|lap| known < least * lap);
            match (before, after) {
                (Some(before), Some(after)) if is_short => {
                    before.range.end = piece.range.start.midpoint(piece.range.end);
                    after.range.start = before.range.end;
                }
                (Some(before), None) if is_short => before.range.end = piece.range.end,
                (None, Some(after)) if is_short => after.range.start = piece.range.start,
                _ => kept.push(piece),
            }
        }
        kept
    }

    fn merged(self, pieces: Vec<Piece>) -> Vec<Piece> {
        let mut kept: Vec<Piece> = Vec::with_capacity(pieces.len());
        for mut piece in pieces {
            while let Some(last) = kept.pop_if(|last| match (&last.rhythm, &piece.rhythm) {
                (Some(own), Some(other)) => {
                    own.has_pace_of(other) && (!self.by_shape || own.shape.is_like(&other.shape))
                }
                (own, other) => own.is_none() && other.is_none(),
            }) {
                let rhythm = last.rhythm.zip(piece.rhythm).map(|(own, other)| own.joined(&other));
                piece = Piece { range: last.range.start..piece.range.end, rhythm };
            }
            kept.push(piece);
        }
        kept
    }
}
