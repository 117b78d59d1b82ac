//! What the user counts as an incident.

use std::str::FromStr;

use super::Incident;
use crate::series::{HOUR, PeriodUnit};
use crate::{Error, Length, Result};

/// A shift is an incident for this long, or for this many steps if they are longer.
const HOLD: (f64, f64) = (12.0 * HOUR, 48.0);

/// Flags with at most this many rows between them are one incident. With long steps they are
/// fewer, so as to span no more than this time, but never under this many.
const PAUSE: (f64, f64, f64) = (50.0, 6.0 * HOUR, 3.0);

/// On which side of what was expected a value must lie to be an incident.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// Above it.
    Up,
    /// Below it.
    Down,
    /// Either.
    #[default]
    Both,
}

impl FromStr for Direction {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "up" => Ok(Self::Up),
            "down" => Ok(Self::Down),
            "both" => Ok(Self::Both),
            _ => Err(Error::usage(format!("{text:?} is not a direction: give up, down or both"))),
        }
    }
}

/// A distance from what was expected. It is written as a number, or as a share such as `20%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// In the value's own unit.
    Amount(f64),
    /// As a share of what was expected: 0.2 for 20%.
    Share(f64),
}

impl FromStr for Change {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| text.trim().parse::<f64>().ok();
        let change = match text.trim().strip_suffix('%') {
            Some(percent) => number(percent).map(|percent| Self::Share(percent / 100.0)),
            None => number(text).map(Self::Amount),
        };
        change.filter(|change| change.is_sound()).ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a change: give a number of 0 or more, or a share such as 20%"
            ))
        })
    }
}

impl Change {
    fn is_sound(self) -> bool {
        let (Self::Amount(size) | Self::Share(size)) = self;
        size >= 0.0 && size.is_finite()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub direction: Direction,
    pub lasting: Option<Length>,
    pub min_change: Change,
    pub sensitivity: f64,
    pub hold: Option<Length>,
}

impl Rules {
    pub(crate) const DEFAULT: Self = Self {
        direction: Direction::Both,
        lasting: None,
        min_change: Change::Amount(0.0),
        sensitivity: 1.0,
        hold: None,
    };

    pub(crate) fn validate(&self) -> Result<()> {
        if !(self.sensitivity > 0.0 && self.sensitivity.is_finite()) {
            let given = self.sensitivity;
            return Err(Error::usage(format!("the sensitivity must be above 0, not {given}")));
        }
        match self.min_change.is_sound() {
            true => Ok(()),
            false => Err(Error::usage("the least change must be a number of 0 or more")),
        }
    }

    /// Refuses a duration where the times are not dated.
    pub(crate) fn check_unit(&self, unit: PeriodUnit) -> Result<()> {
        let lengths = [("--for", self.lasting), ("--hold", self.hold)];
        lengths.into_iter().try_for_each(|(flag, length)| {
            let measured = length.map(|length| length.measured_in(unit)).transpose();
            measured.map(drop).map_err(|error| error.context(flag))
        })
    }

    /// The rules for a series with this `step`.
    pub(super) fn at(&self, step: f64, is_dated: bool) -> Terms {
        let unit = if is_dated { PeriodUnit::Seconds } else { PeriodUnit::Time };
        let measured =
            |length: Option<Length>| length?.with_step(step, unit).measured_in(unit).ok();
        let dated = |seconds: f64| Some(seconds).filter(|_| is_dated);
        Terms {
            direction: self.direction,
            min_change: self.min_change,
            sensitivity: self.sensitivity,
            step,
            is_dated,
            lasting: measured(self.lasting).unwrap_or(0.0),
            hold: measured(self.hold).unwrap_or(dated(HOLD.0).unwrap_or(0.0).max(HOLD.1 * step)),
            pause: dated(PAUSE.1).map_or(PAUSE.0, |time| (time / step).clamp(PAUSE.2, PAUSE.0))
                as u32,
        }
    }
}

/// [`Rules`] on one series' axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    direction: Direction,
    min_change: Change,
    pub sensitivity: f64,
    pub step: f64,
    pub is_dated: bool,
    pub lasting: f64,
    pub hold: f64,
    /// How many usual rows may lie between the flags of one incident.
    pub pause: u32,
}

impl Terms {
    /// Whether a quantity that lies this far above what was expected counts. A shape has no side.
    pub(super) fn counts(&self, quantity: f64, difference: f64, is_shape: bool) -> bool {
        let least = match self.min_change {
            Change::Amount(amount) => amount,
            Change::Share(share) => share * (quantity - difference).abs(),
        };
        let is_wanted = match self.direction {
            Direction::Up => difference > 0.0 && !is_shape,
            Direction::Down => difference < 0.0 && !is_shape,
            Direction::Both => true,
        };
        is_wanted && difference.abs() >= least
    }

    /// An incident of rows that did not come, if it lasts long enough.
    pub(super) fn absence(&self, incident: Incident<f64>, until: f64) -> Option<Incident<f64>> {
        let raised = incident.raised.max(incident.start + self.lasting);
        (until - incident.start >= self.lasting).then_some(Incident { raised, ..incident })
    }
}
