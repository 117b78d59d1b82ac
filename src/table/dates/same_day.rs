//! ISO times that differ only by their clock, as neighbouring rows mostly do.

use super::spelling::{Written, read_iso};

/// Where the clock lies in `2024-03-01 18:30:00`.
const CLOCK: usize = 11;

/// An ISO time that has been read.
pub(in crate::table) struct SameDay<'a> {
    date: &'a [u8; CLOCK],
    /// Any fraction and offset.
    rest: &'a [u8],
    second: i64,
}

impl<'a> SameDay<'a> {
    pub(in crate::table) fn read(text: &'a str) -> Option<(Self, Written)> {
        Some((Self::split(text)?, read_iso(text.as_bytes())?))
    }

    /// How many seconds later `text` is, if only its clock differs.
    #[inline(always)]
    pub(in crate::table) fn seconds_to(&self, text: &str) -> Option<i64> {
        let other = SameDay::split(text)?;
        (other.date == self.date && other.rest.iter().eq(self.rest))
            .then_some(other.second - self.second)
    }

    #[inline(always)]
    fn split(text: &'a str) -> Option<Self> {
        const ZERO: u64 = u64::from_le_bytes(*b"00:00:00");
        const MOST: u64 = u64::from_le_bytes([2, 9, 0, 5, 9, 0, 5, 9]);
        const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
        let (date, rest) = text.as_bytes().split_first_chunk()?;
        let (clock, rest) = rest.split_first_chunk()?;
        // Each byte becomes its digit, and the sum carries one that is too great into its high bit.
        let digits = u64::from_le_bytes(*clock) ^ ZERO;
        if (digits.wrapping_add(!HIGH_BITS - MOST) | digits) & HIGH_BITS != 0 {
            return None;
        }
        let [hour, _, _, minute, _, _, second, _] = (10 * digits + (digits >> 8)).to_le_bytes();
        let second = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
        (hour < 24).then_some(Self { date, rest, second })
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::super::{NANOS, read};
    use super::*;

    #[test]
    fn a_neighbour_is_read_as_it_would_be_alone() {
        let (mut rng, mut quick) = (crate::series::testing::rng(1), 0);
        for text in ["2024-03-01 18:30:07", "2024-03-01T20:59:59.25+01:00"] {
            let (first, written) = SameDay::read(text).unwrap();
            for _ in 0..5000 {
                let mut other = text.as_bytes().to_vec();
                for _ in 0..2 {
                    *other.choose_mut(&mut rng).unwrap() =
                        *b"0123456789:; a".choose(&mut rng).unwrap();
                }
                let other = String::from_utf8(other).unwrap();
                if let Some(seconds) = first.seconds_to(&other) {
                    let nanos = written.nanos + seconds * NANOS;
                    assert_eq!(read(&other), Some(Written { nanos, ..written }), "{other}");
                    quick += 1;
                }
            }
        }
        assert!(quick > 200);
    }
}
