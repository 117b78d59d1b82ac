//! Long lists of numbers in a saved model or state, as short text.
//!
//! The differences of whole numbers are zigzagged, laid out byte by byte from the lowest,
//! compressed with Zstandard and written in Base64.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// No list is longer, so a damaged one cannot ask for much memory.
const MOST_NUMBERS: usize = 1 << 17;

const BYTES: usize = size_of::<u64>();

/// A list of whole numbers, kept packed.
#[derive(Clone, Debug)]
pub(crate) struct Packed(Box<[u8]>);

impl Packed {
    pub(crate) fn new(numbers: impl Iterator<Item = i64>) -> Self {
        let zigzag = |before: &mut i64, number: i64| {
            let rise = number.wrapping_sub(std::mem::replace(before, number));
            Some(((rise << 1) ^ (rise >> 63)).to_le_bytes())
        };
        let codes: Vec<_> = numbers.scan(0, zigzag).collect();
        let planes: Vec<u8> =
            (0..BYTES).flat_map(|byte| codes.iter().map(move |c| c[byte])).collect();
        Self(zstd::bulk::compress(&planes, 3).expect("memory takes any bytes").as_slice().into())
    }

    pub(crate) fn numbers(&self) -> std::io::Result<Vec<i64>> {
        let planes = zstd::bulk::decompress(&self.0, MOST_NUMBERS * BYTES)?;
        let count = planes.len() / BYTES;
        let add = |number: &mut i64, place: usize| {
            let code = u64::from_le_bytes(std::array::from_fn(|byte| planes[byte * count + place]));
            *number = number.wrapping_add((code >> 1) as i64 ^ -((code & 1) as i64));
            Some(*number)
        };
        Ok((0..count).scan(0, add).collect())
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        BASE64_STANDARD.encode(&self.0).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let frame = BASE64_STANDARD.decode(String::deserialize(from)?);
        Ok(Self(frame.map_err(D::Error::custom)?.into()))
    }
}

/// For `#[serde(with)]` on a list of whole numbers.
pub(crate) mod whole {
    use super::*;

    pub(crate) fn serialize<T: Copy + Into<i64>, S: Serializer>(
        numbers: &[T],
        to: S,
    ) -> Result<S::Ok, S::Error> {
        Packed::new(numbers.iter().map(|&number| number.into())).serialize(to)
    }

    pub(crate) fn deserialize<'de, T: TryFrom<i64>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<T>, D::Error> {
        let narrow = |n| T::try_from(n).map_err(|_| D::Error::custom("a number is out of range"));
        Packed::deserialize(from)?
            .numbers()
            .map_err(D::Error::custom)?
            .into_iter()
            .map(narrow)
            .collect()
    }
}

/// For `#[serde(with)]` on floats. Multiples of one power of two are packed, and others listed.
pub(crate) mod grained {
    use super::*;

    /// A shorter list stays readable.
    pub(crate) const SHORTEST: usize = 65;

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Saved {
        Listed(Vec<f64>),
        Packed { grain: f64, multiples: Packed },
    }

    /// How many characters `values` take once rounded to this `grain`.
    pub(crate) fn size(values: &[f64], grain: f64) -> usize {
        4 * Packed::new(values.iter().map(|value| (value / grain).round() as i64))
            .0
            .len()
            .div_ceil(3)
    }

    pub(crate) fn serialize<S: Serializer>(values: &[f64], to: S) -> Result<S::Ok, S::Error> {
        let divides = |grain: &f64| {
            values.iter().map(|value| value / grain).all(|n| n.fract() == 0.0 && n.abs() < 1e12)
        };
        let grains = (0..40).map(|halvings| 0.5f64.powi(halvings));
        match grains.take_while(|_| values.len() >= SHORTEST).find(divides) {
            Some(grain) => {
                let multiples = Packed::new(values.iter().map(|value| (value / grain) as i64));
                Saved::Packed { grain, multiples }.serialize(to)
            }
            None => values.serialize(to),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<f64>, D::Error> {
        Ok(match Saved::deserialize(from)? {
            Saved::Listed(values) => values,
            Saved::Packed { grain, multiples } => multiples
                .numbers()
                .map_err(D::Error::custom)?
                .into_iter()
                .map(|n| n as f64 * grain)
                .collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Lists(#[serde(with = "whole")] Vec<i64>, #[serde(with = "grained")] Vec<f64>);

    #[test]
    fn lists_read_back_exactly() {
        let eighths = (0..1000).map(|n| f64::from(n % 50 - 20) / 8.0).collect();
        let thirds = (0..100).map(|n| f64::from(n) / 3.0).collect();
        let packed = Lists(vec![i64::MAX, i64::MIN, -1, 0, 7], eighths);
        assert!(serde_json::to_string(&packed).unwrap().len() < 300);
        for lists in [packed, Lists(Vec::new(), thirds)] {
            let text = serde_json::to_string(&lists).unwrap();
            assert_eq!(serde_json::from_str::<Lists>(&text).unwrap(), lists);
        }
    }
}
