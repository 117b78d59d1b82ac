//! Times that are no row's: between what users write and a series' own axis.

use super::timeline::{Reading, zone_offsets};
use super::{Anchor, Calendar, Zone};

const NANOS: i128 = 1_000_000_000;

/// A time, whatever series it is for.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Time {
    /// On an axis of plain numbers or of rows.
    Number(f64),
    /// Nanoseconds since 1970, counted as the time column counts them.
    Own(i128),
    /// The same on the wall clock, for a column that counts in UTC.
    Wall(i128),
}

impl Time {
    /// The later of two of one kind.
    pub(crate) fn later(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

/// What ties one series' elapsed times to [`Time`]s.
#[derive(Clone, Debug)]
pub(crate) struct TimeBase {
    pub anchor: Anchor,
    pub calendar: Calendar,
    pub is_dated: bool,
}

impl TimeBase {
    /// For a stretch with no rows. The wall clock is the zone's, or else keeps its last `offset`.
    pub(crate) fn over(
        anchor: Anchor,
        is_dated: bool,
        [first, last]: [f64; 2],
        zone: Option<&Zone>,
        offset: Option<f64>,
    ) -> Self {
        let offsets = match zone {
            _ if anchor.reading == Reading::Plain => Vec::new(),
            Some(zone) => zone_offsets(zone, anchor.origin, first, last),
            None => Vec::from_iter(offset.map(|offset| (first, offset))),
        };
        Self { anchor, calendar: Calendar { origin: anchor.origin, offsets }, is_dated }
    }

    /// Where a time lies on the axis.
    pub(crate) fn place(&self, time: Time) -> f64 {
        let seconds = |nanos: i128| {
            let nanos = nanos - i128::from(self.anchor.origin) * NANOS;
            (nanos / NANOS) as f64 + (nanos % NANOS) as f64 / NANOS as f64
        };
        match time {
            Time::Number(at) => at,
            Time::Own(nanos) if self.anchor.reading != Reading::Local => seconds(nanos),
            Time::Own(nanos) | Time::Wall(nanos) => self.calendar.elapsed(seconds(nanos)),
        }
    }

    /// The time at a place on the axis.
    pub(crate) fn time(&self, at: f64) -> Time {
        /// From here on a float no longer holds every nanosecond, so microseconds are kept.
        const FAR: f64 = 1e6;
        if !self.is_dated {
            return Time::Number(at);
        }
        let is_local = self.anchor.reading == Reading::Local;
        let at = if is_local { at + self.calendar.offset(at) } else { at };
        let grain: i128 = if at.abs() > FAR { 1000 } else { 1 };
        let part = (at.fract() * (NANOS / grain) as f64).round() as i128 * grain;
        Time::Own((i128::from(self.anchor.origin) + i128::from(at as i64)) * NANOS + part)
    }
}

/// Stretches of a series' axis, such as holidays. Both ends are inside.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spans(Vec<[f64; 2]>);

impl Spans {
    pub(crate) fn new(stretches: &[[Time; 2]], base: &TimeBase) -> Self {
        // A day's last nanosecond must not be rounded up to the next midnight.
        let end = |time: Time| match time {
            Time::Own(nanos) => Time::Own(nanos - nanos.rem_euclid(1000)),
            Time::Wall(nanos) => Time::Wall(nanos - nanos.rem_euclid(1000)),
            Time::Number(_) => time,
        };
        let place = |&[first, last]: &[Time; 2]| [base.place(first), base.place(end(last))];
        let mut spans: Vec<[f64; 2]> = stretches.iter().map(place).collect();
        spans.sort_by(|a, b| a[0].total_cmp(&b[0]));
        spans.dedup_by(|next, span| {
            let overlaps = next[0] <= span[1];
            span[1] = if overlaps { span[1].max(next[1]) } else { span[1] };
            overlaps
        });
        Self(spans)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn holds(&self, at: f64) -> bool {
        self.within(at, at).next().is_some()
    }

    /// Those that reach between two times.
    pub(crate) fn within(&self, first: f64, last: f64) -> impl Iterator<Item = [f64; 2]> {
        let later = &self.0[self.0.partition_point(|span| span[1] < first)..];
        later.iter().copied().take_while(move |span| span[0] <= last)
    }
}
