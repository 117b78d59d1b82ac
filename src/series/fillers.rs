//! Numbers that stand where there was no measurement: codes for "missing", and leading zeros.

use crate::stats::vector;

/// The limits of 16 and 32 bits, and the fill values of scientific formats.
const LIMITS: [f64; 8] =
    [32_767.0, 32_768.0, 65_535.0, 2_147_483_647.0, 2_147_483_648.0, 4_294_967_295.0, 1e20, 1e30];

/// Single precision keeps a code to this share.
const PRECISION: f64 = 2e-7;

/// A code appears at least this often. A lone one is an outlier, and is left to be flagged.
const FEWEST_CODES: usize = 2;

/// A logger may have a few, such as −9999 for missing and −8888 for out of range.
const MOST_CODES: usize = 3;

/// Leading zeros are this many at least, and this many times as long as any later run of zeros.
const LEADING: (usize, usize) = (3, 2);

/// Leading zeros are followed by at least this many other values. Fewer may be rare events.
const FEWEST_AFTER: usize = 8;

/// What is no measurement among some values in time order.
#[derive(Debug, PartialEq)]
pub(crate) struct Fillers {
    codes: Vec<f64>,
    /// How many of the first values are zeros from before the source existed, or gaps among them.
    leading: usize,
}

impl Fillers {
    pub(crate) fn find(values: &[f64]) -> Option<Self> {
        let known = &values[values.iter().position(|value| value.is_finite())?..];
        let (low, high) = vector::range(known);
        let codes = if is_code(low) || is_code(high) { codes(known) } else { Vec::new() };
        let leading = leading_zeros(values);
        (leading > 0 || !codes.is_empty()).then_some(Self { codes, leading })
    }

    /// Turns them into gaps, and says so.
    pub(crate) fn blank(&self, values: &mut [f64]) -> Vec<String> {
        let blank = |values: &mut [f64], filler: f64| {
            values.iter_mut().filter(|value| **value == filler).map(|v| *v = f64::NAN).count()
        };
        let mut notes = Vec::new();
        if self.leading > 0 {
            notes.push(format!(
                "{} leading zeros taken as gaps",
                blank(&mut values[..self.leading], 0.0)
            ));
        }
        for &code in &self.codes {
            let written = if code.abs() < 1e12 { format!("{code}") } else { format!("{code:.1e}") };
            notes.push(format!("{} values of {written} taken as gaps", blank(values, code)));
        }
        notes
    }
}

/// Whether a number is written as codes are: −99, 999.9, −8888, −1000, 65535, or huge.
fn is_code(value: f64) -> bool {
    let size = value.abs();
    let is = |code: f64| (size - code).abs() < PRECISION * code;
    let is_repeated = |digit: f64, fewest: usize| {
        let written = std::iter::successors(Some(digit), |fewer| Some(10.0 * fewer + digit));
        let mut written = written.take(10).skip(fewest - 1);
        written.any(|written| [1.0, 0.1, 0.01].iter().any(|by| is(written * by)))
    };
    size >= 9.9
        && size.is_finite()
        && (size > LIMITS[7]
            || LIMITS.into_iter().any(is)
            || value < 0.0
                && (is(999.25)
                    || size % 1000.0 == 0.0
                    || is_repeated(8.0, 4)
                    || is_repeated(7.0, 4))
            || is_repeated(9.0, if value < 0.0 { 2 } else { 3 }))
}

/// The codes at either end of the values that lie apart from all the others.
fn codes(values: &[f64]) -> Vec<f64> {
    let range = |codes: &[f64]| {
        let rest = values.iter().filter(|value| value.is_finite() && !codes.contains(value));
        rest.fold((f64::INFINITY, f64::NEG_INFINITY), |all, &x| (all.0.min(x), all.1.max(x)))
    };
    let mut codes = Vec::new();
    let (mut low, mut high) = range(&codes);
    while let Some(code) = [low, high].into_iter().find(|&end| is_code(end))
        && codes.len() < MOST_CODES
    {
        codes.push(code);
        (low, high) = range(&codes);
    }
    codes.retain(|&code| {
        let is_apart = (low - code).max(code - high) > high - low || code < 0.0 && low >= 0.0;
        let count = values.iter().filter(|&&value| value == code).count();
        // With one other value, the two may be the levels of a pulse.
        high > low && is_apart && count >= FEWEST_CODES
    });
    codes
}

fn leading_zeros(values: &[f64]) -> usize {
    let count = values.iter().take_while(|value| **value == 0.0 || value.is_nan()).count();
    let zeros = values[..count].iter().filter(|&&value| value == 0.0).count();
    if zeros < LEADING.0 {
        return 0;
    }
    let later = &values[count..];
    let longest = later.split(|value| value.abs() > 0.0).map(<[f64]>::len).max().unwrap_or(0);
    let others = later.iter().filter(|value| value.abs() > 0.0);
    let varies = others.clone().any(|&value| value != later[0]);
    if zeros > LEADING.1 * longest && others.count() >= FEWEST_AFTER && varies { count } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(fillers: &[f64]) -> Option<Fillers> {
        let measured = (0..20).map(|i| f64::from(10 + i % 7));
        Fillers::find(&fillers.iter().copied().chain(measured).collect::<Vec<_>>())
    }

    #[test]
    fn codes_are_repeated_and_far_from_the_rest() {
        for code in
            [-9999.0, -99.0, -32_000.0, 999.9, f64::from(-999.9f32), 65_535.0, -1e30, 9.97e36]
        {
            assert_eq!(with(&[code, code]).unwrap().codes, [code]);
        }
        assert_eq!(with(&[-9999.0, -8888.0, -8888.0, -9999.0]).unwrap().codes, [-9999.0, -8888.0]);
        for values in [&[-9999.0][..], &[500.0, 500.0], &[99.0, 99.0], &[999.0, 999.0, 900.0]] {
            assert_eq!(with(values), None, "{values:?}");
        }
    }

    #[test]
    fn zeros_lead_only_if_later_runs_are_much_shorter() {
        assert_eq!(with(&[0.0; 5]).unwrap().leading, 5);
        assert_eq!(with(&[0.0, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0]), None);
        assert_eq!(Fillers::find(&[[0.0; 10], [1.0; 10]].concat()), None);
    }
}
