//! Numbered weeks of a year.

use serde::{Deserialize, Serialize};

use super::day_number;

/// Which week of a year is its first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::table) enum Weeks {
    /// ISO 8601: the one from a Monday that holds 4 January.
    #[default]
    Iso,
    /// The one from a Sunday that holds 4 January, as in American health statistics.
    Epidemiological,
    /// The one from 1 January, so that any year may have a week 53, and a week 0 before it.
    FromNewYear,
}

impl Weeks {
    /// The first numbering in which all these weeks exist.
    pub(in crate::table) fn of(weeks: impl Iterator<Item = (i64, i64)> + Clone) -> Self {
        let weeks = weeks.filter(|&(year, week)| Self::FromNewYear.start(year, week).is_some());
        let fits = |own: &Self| weeks.clone().all(|(year, week)| own.start(year, week).is_some());
        [Self::Iso, Self::Epidemiological].into_iter().find(fits).unwrap_or(Self::FromNewYear)
    }

    /// Days since 1970. A week from a Sunday is dated by its Monday, so that it has the same date
    /// in either numbering wherever they agree.
    pub(in crate::table) fn start(self, year: i64, week: i64) -> Option<i64> {
        let first_monday = |year: i64| {
            let day = day_number(year, 1, if self == Self::Iso { 4 } else { 5 })?;
            // 1970 began on a Thursday.
            Some(day - (day + 3).rem_euclid(7))
        };
        let later = 7 * (0..=53).contains(&week).then(|| week - 1)?;
        match self {
            Self::FromNewYear => Some(day_number(year, 1, 1)? + later),
            _ => {
                let (start, end) = (first_monday(year)? + later, first_monday(year + 1)?);
                (week > 0 && start < end).then_some(start)
            }
        }
    }
}

/// The year and week of `202053`, `2020-53` or `2020_7`.
pub(in crate::table) fn read_week_code(text: &str) -> Option<(i64, i64)> {
    let (year, week) = text.trim().trim_end_matches(".0").split_at_checked(4)?;
    let week = week.strip_prefix(['-', '_', '/']).or((week.len() == 2).then_some(week))?;
    let (year, week) = (year.parse().ok()?, week.parse().ok()?);
    ((1700..=2200).contains(&year) && (0..=53).contains(&week)).then_some((year, week))
}
