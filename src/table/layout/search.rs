//! The search for the fewest columns that make the times unique.

use super::candidate::{Candidate, FEW_REPEATS};
use super::columns::{Column, Hint, columns_flag};
use super::survey::{Set, Survey};
use crate::{Error, Result};

/// Sets of more columns than this are not tried one by one.
const MOST_COLUMNS: usize = 4;

/// A column may part fewer repeats than this by chance.
const TELLING_REPEATS: usize = 12;

pub(super) struct Search<'c, 'a> {
    pub survey: Survey,
    /// One for each column of the survey.
    pub candidates: &'c [&'c Candidate<'a>],
}

impl<'a> Search<'_, 'a> {
    fn members(&self, set: Set) -> impl Iterator<Item = &Candidate<'a>> {
        let places = self.candidates.iter().enumerate();
        places.filter(move |(place, _)| set >> place & 1 == 1).map(|(_, candidate)| *candidate)
    }

    fn columns(&self, set: Set) -> Vec<&'a Column> {
        self.members(set).map(|candidate| candidate.column).collect()
    }

    /// Whether it gives about as many series as there are rows at one time, as most real ids do.
    fn is_tight(&self, set: Set) -> bool {
        2 * self.survey.series(set) <= self.survey.rows.min(3 * self.survey.busiest())
    }

    /// Any column of counts makes times unique, by cutting the table into crumbs. Series that
    /// come and go are believed only of labels.
    fn is_plausible(&self, set: Set) -> bool {
        match self.members(set).all(Candidate::is_label) {
            true => 2 * self.survey.series(set) <= self.survey.rows,
            false => self.is_tight(set),
        }
    }

    fn repeats(&self, set: Set) -> usize {
        self.survey.repeats(set, usize::MAX)
    }

    /// The ids, which include `given`.
    pub(super) fn fewest(&self, given: Set) -> Result<Vec<&'a Column>> {
        let bits = |is_file: bool| {
            let places = (0..self.candidates.len())
                .filter(move |&p| self.candidates[p].is_file() == is_file);
            places.map(|place| 1 << place).filter(move |bit| given & bit == 0)
        };
        let useful: Vec<Set> = bits(false).filter(|bit| self.is_plausible(given | bit)).collect();
        let few = (FEW_REPEATS * self.survey.rows as f64) as usize;
        let mut ids = match self.smallest(given, &useful, few, Self::is_tight)? {
            Some(ids) => ids,
            None => {
                let grow = |set: Set, bit: &Set| {
                    let helps = self.repeats(set | bit) < self.repeats(set);
                    if helps && self.is_plausible(set | bit) { set | bit } else { set }
                };
                let finest = useful.iter().fold(given, grow);
                let most = self.repeats(finest) + few;
                match self.smallest(given, &useful, most, Self::is_plausible)? {
                    Some(ids) => ids,
                    None if self.is_tight(finest) => finest,
                    None => {
                        return Err(Error::usage(
                            "the times repeat, and no few columns tell the series apart; name them with \
             --id, or average the repeats with --no-id",
                        ));
                    }
                }
            }
        };

        // A short series beside a long one is few repeats, but its id removes them all.
        for &bit in &useful {
            let is_named = self.members(bit).all(|member| member.column.id_hint() != Hint::None);
            let before = self.repeats(ids);
            if before >= TELLING_REPEATS
                && 20 * self.repeats(ids | bit) <= before
                && (self.is_tight(ids | bit) || (is_named && self.is_plausible(ids | bit)))
            {
                ids |= bit;
            }
        }
        for file in bits(true) {
            if self.repeats(ids) > few && 10 * self.repeats(ids | file) <= self.repeats(ids) {
                ids |= file;
            }
        }
        Ok(self.columns(ids))
    }

    /// The smallest acceptable set that leaves at most `most` repeats.
    fn smallest(
        &self,
        given: Set,
        bits: &[Set],
        most: usize,
        is_acceptable: fn(&Self, Set) -> bool,
    ) -> Result<Option<Set>> {
        let bits: Vec<Set> =
            bits.iter().copied().filter(|bit| is_acceptable(self, given | bit)).collect();
        if self.repeats(bits.iter().fold(given, |set, bit| set | bit)) > most {
            return Ok(None);
        }
        let mut level = vec![given];
        for _ in 0..=MOST_COLUMNS {
            let works = |set: &&Set| {
                self.survey.repeats(**set, most) <= most
                    && (**set == given || is_acceptable(self, **set))
            };
            let rank = |&set: &Set| {
                let amounts = self.members(set).filter(|member| !member.is_label()).count();
                let unnamed =
                    self.members(set).filter(|m| m.column.id_hint() == Hint::None).count();
                ((amounts, self.survey.series(set), self.repeats(set), unnamed), set)
            };
            let mut ranked: Vec<_> = level.iter().filter(works).map(rank).collect();
            ranked.sort_unstable();
            if let Some(&(rank, best)) = ranked.first() {
                let is_rival = |&&(other, set): &&(_, Set)| {
                    other == rank && self.survey.series(set | best) > rank.1
                };
                return match ranked.iter().find(is_rival) {
                    Some(&(_, rival)) => Err(Error::usage(format!(
                        "two choices of columns make the times unique, and give different series; \
                         choose {} or {}",
                        columns_flag("id", &self.columns(best)),
                        columns_flag("id", &self.columns(rival))
                    ))),
                    None => Ok(Some(best)),
                };
            }
            let larger =
                |&set: &Set| bits.iter().filter(move |&&bit| bit > set).map(move |bit| set | bit);
            level = level.iter().flat_map(larger).collect();
        }
        Ok(None)
    }
}
