//! Time zones.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A zone of the time-zone database, or a fixed offset from UTC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Zone(TimeZone);

impl Zone {
    pub(crate) const UTC: Self = Self(TimeZone::UTC);

    /// Reads a name such as `Europe/Berlin`, or an offset such as `+02:00`.
    pub(crate) fn parse(name: &str) -> Result<Self> {
        let zone = match name.trim() {
            "Z" | "z" | "UTC" | "utc" => Some(TimeZone::UTC),
            offset if offset.starts_with(['+', '-']) => parse_offset(offset).map(TimeZone::fixed),
            // Never the system's database, so that every machine gives the same answer.
            name => TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown()),
        };
        zone.map(Self).ok_or_else(|| {
            Error::usage(format!(
                "{name:?} is not a time zone: give a name such as Europe/Berlin, or an offset \
                 such as +02:00"
            ))
        })
    }

    /// The text that [`Zone::parse`] reads back.
    pub(crate) fn name(&self) -> String {
        self.0.iana_name().map(str::to_owned).unwrap_or_else(|| {
            let minutes = self.offset_at(0) / 60;
            let sign = if minutes < 0 { '-' } else { '+' };
            format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
        })
    }

    /// Whether its wall clock has shown UTC since 1970.
    pub(crate) fn is_utc(&self) -> bool {
        self.offset_at(0) == 0 && self.changes(0, i64::MAX).next().is_none()
    }

    /// How many seconds the wall clock is ahead of UTC at a second since 1970.
    pub(crate) fn offset_at(&self, second: i64) -> i32 {
        self.0.to_offset(timestamp(second)).seconds()
    }

    /// The offset that an abbreviation such as `CST` stands for here, in the year around `second`.
    pub(crate) fn offset_called(&self, abbreviation: &str, second: i64) -> Option<i32> {
        [0, -2, 2, -91, 91, -182, 182].into_iter().find_map(|days| {
            let info = self.0.to_offset_info(timestamp(second + days * 86_400));
            (info.abbreviation() == abbreviation).then(|| info.offset().seconds())
        })
    }

    /// Each change of the clock after `first` and up to `last`: its second, and the new offset.
    pub(crate) fn changes(&self, first: i64, last: i64) -> impl Iterator<Item = (i64, i32)> {
        self.0
            .following(timestamp(first))
            .map(|change| (change.timestamp().as_second(), change.offset().seconds()))
            .take_while(move |change| change.0 <= last)
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name()
    }
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::parse(&name)
    }
}

fn timestamp(second: i64) -> Timestamp {
    let nearest_end = if second < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(second).unwrap_or(nearest_end)
}

fn parse_offset(text: &str) -> Option<Offset> {
    let digits = text[1..].replacen(':', "", 1);
    let (hours, minutes): (u8, u8) = match digits.len() {
        1 | 2 if !text.contains(':') => (digits.parse().ok()?, 0),
        3 | 4 => {
            let (hours, minutes) = digits.split_at_checked(digits.len() - 2)?;
            (hours.parse().ok()?, minutes.parse().ok().filter(|&minutes| minutes < 60)?)
        }
        _ => return None,
    };
    let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(if text.starts_with('-') { -seconds } else { seconds }).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back() {
        for name in ["UTC", "Europe/Berlin", "+05:30", "-03:00"] {
            assert_eq!(Zone::parse(name).unwrap().name(), name);
        }
        assert_eq!(Zone::parse("-0330").unwrap().offset_at(0), -12_600);
    }

    #[test]
    fn unknown_zones_are_refused() {
        for name in ["", "Mars/Olympus", "+", "+99:00", "+01:75", "+1é", "Etc/Unknown"] {
            assert!(Zone::parse(name).is_err(), "{name}");
        }
    }

    #[test]
    fn changes_are_listed() {
        let berlin = Zone::parse("Europe/Berlin").unwrap();
        let in_2024: Vec<_> = berlin.changes(1_704_067_200, 1_735_689_600).collect();
        assert_eq!(in_2024, [(1_711_846_800, 7200), (1_729_990_800, 3600)]);
    }
}
