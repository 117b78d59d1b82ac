//! The ways in which a cell can spell a number, or the lack of one.

use super::short_decimal::ShortDecimal;
use crate::files::DecimalMark;

/// What a cell looks like, before its column settles what it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Blank,
    /// `NA`, `null`, `-` and the like.
    Missing,
    Boolean,
    Word,
    Zero,
    /// An integer of up to three digits.
    Small,
    /// A longer one, with no grouping.
    Large,
    /// Digits that a number would not give back: `007`, or too many for 64 bits.
    Code,
    /// Another number that needs no decimal mark: `1e5`, `1 000`, `12%`.
    Unmarked,
    /// A number only with a decimal point: `1.5`, `1,234,567`.
    Point,
    /// A number only with a decimal comma: `1,5`, `1.234.567`.
    Comma,
    /// `1.234`, which is a thousand times as much if the decimal mark is a comma.
    EitherWithPoint,
    /// `1,234`, likewise the other way round.
    EitherWithComma,
    /// `192.168.100.200`: billions with a decimal comma, or an IP address.
    Address,
}

impl Form {
    pub(super) const COUNT: usize = Self::Address as usize + 1;

    pub(super) fn is_number(self) -> bool {
        self as usize >= Self::Zero as usize
    }
}

/// Compared without regard to case.
const MISSING: [&str; 35] = [
    "na",
    "n/a",
    "#n/a",
    "#na",
    "<na>",
    "n.a.",
    "nan",
    "-nan",
    "nat",
    "null",
    "(null)",
    "\\n",
    "none",
    "nil",
    "undefined",
    "missing",
    "(blank)",
    "-",
    "--",
    "---",
    "–",
    "—",
    ".",
    "..",
    "...",
    "?",
    ":",
    "#value!",
    "#div/0!",
    "#num!",
    "#ref!",
    "#null!",
    "#name?",
    "#nv",
    "#wert!",
];
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\u{2009}'];
const UNITS: [char; 6] = ['$', '€', '£', '¥', '₹', '%'];

/// `cell` has no spaces around it. A number with a unit is a word.
#[inline(always)]
pub(super) fn form(cell: &str) -> Form {
    match ShortDecimal::of(cell, b'.') {
        Some(short) => [Form::Point, Form::EitherWithPoint][usize::from(short.could_group())],
        None => any_form(cell),
    }
}

#[inline(always)]
fn any_form(cell: &str) -> Form {
    let unsigned = &cell.as_bytes()[usize::from(cell.starts_with('-'))..];
    let whole = digits(unsigned);
    let is_padded = whole > 1 && unsigned[0] == b'0';
    match unsigned[whole..] {
        // Most ids end here.
        [first, .., last] if whole == 0 && first.is_ascii_alphabetic() && last.is_ascii_digit() => {
            Form::Word
        }
        _ if whole == 0 => uncommon_form(cell),
        [] if is_padded || whole > 18 && cell.parse::<i64>().is_err() => Form::Code,
        [] if unsigned == b"0" => Form::Zero,
        [] if whole <= 3 => Form::Small,
        [] => Form::Large,
        [mark @ (b'.' | b','), ref fraction @ ..] if digits(fraction) == fraction.len() => {
            let could_group = fraction.len() == 3 && whole <= 3 && unsigned[0] != b'0';
            match (mark, could_group) {
                // A month and a year, such as 03.2024.
                (b'.', _)
                    if is_padded
                        && whole == 2
                        && matches!(fraction, [b'1', b'9', _, _] | [b'2', b'0', _, _]) =>
                {
                    Form::Code
                }
                (b'.', true) => Form::EitherWithPoint,
                (b'.', false) => Form::Point,
                (_, true) => Form::EitherWithComma,
                (_, false) => Form::Comma,
            }
        }
        // Most dates and times end here.
        [b'-' | b'/' | b':', _, ..] => Form::Word,
        _ => uncommon_form(cell),
    }
}

/// How many digits `bytes` start with.
#[inline(always)]
fn digits(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut count = 0;
    while let Some(word) = bytes[count..].first_chunk() {
        // A digit becomes 0 to 9, and adding 0x76 carries anything greater into the high bit.
        let word = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'0'));
        let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES << 7);
        if others != 0 {
            return count + others.trailing_zeros() as usize / 8;
        }
        count += 8;
    }
    count + bytes[count..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

#[inline(never)]
fn uncommon_form(cell: &str) -> Form {
    if cell.is_empty() {
        return Form::Blank;
    }
    if cell.starts_with('#') || !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return match cell {
            _ if boolean(cell).is_some() => Form::Boolean,
            // With a flag that says why.
            _ if cell.len() <= 5 && cell.starts_with(": ") => Form::Missing,
            _ if MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell)) => Form::Missing,
            _ if cell.parse::<f64>().is_ok() => Form::Unmarked,
            _ => Form::Word,
        };
    }
    if cell.bytes().any(|byte| byte.is_ascii_alphabetic() && byte | 0x20 != b'e' || byte == b':') {
        return Form::Word;
    }
    let is_octet = |group: &str| group.parse::<u8>().is_ok();
    match (dressed(cell, DecimalMark::Point), dressed(cell, DecimalMark::Comma)) {
        (None, None) => Form::Word,
        (Some(_), None) => Form::Point,
        (None, Some(_)) if cell.split('.').map(is_octet).eq([true; 4]) => Form::Address,
        (None, Some(_)) => Form::Comma,
        _ if cell.contains('.') => Form::EitherWithPoint,
        _ if cell.contains(',') => Form::EitherWithComma,
        _ => Form::Unmarked,
    }
}

pub(super) fn boolean(cell: &str) -> Option<bool> {
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}

/// The number, with `mark` as the decimal mark unless only the other makes sense.
#[inline(always)]
pub(super) fn value(cell: &str, mark: DecimalMark) -> Option<f64> {
    let byte = if mark == DecimalMark::Point { b'.' } else { b',' };
    ShortDecimal::of(cell, byte).map(ShortDecimal::value).or_else(|| any_value(cell, mark))
}

#[inline(never)]
fn any_value(cell: &str, mark: DecimalMark) -> Option<f64> {
    let (plain, other) = match mark {
        DecimalMark::Point => (cell.parse().ok(), DecimalMark::Comma),
        DecimalMark::Comma => (plain_with_comma(cell), DecimalMark::Point),
    };
    let number = plain.or_else(|| dressed(cell, mark)).or_else(|| dressed(cell, other));
    number.filter(|number: &f64| !number.is_nan())
}

fn plain_with_comma(cell: &str) -> Option<f64> {
    let mut buffer = [0; 40];
    let copy = buffer.get_mut(..cell.len())?;
    for (to, byte) in copy.iter_mut().zip(cell.bytes()) {
        *to = match byte {
            b',' => b'.',
            b'.' => return None,
            _ => byte,
        };
    }
    std::str::from_utf8(copy).ok()?.parse().ok()
}

/// A number as a spreadsheet shows it: grouped, with a currency or percent sign, and with its
/// minus in front, behind or as brackets.
fn dressed(cell: &str, mark: DecimalMark) -> Option<f64> {
    fn bare(text: &str) -> &str {
        text.trim_matches(|c| UNITS.contains(&c) || SPACES.contains(&c))
    }
    let cell = bare(cell);
    let negated = (cell.strip_prefix(['-', '−', '–']))
        .or_else(|| cell.strip_suffix('-'))
        .or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
    let unsigned = bare(negated.or(cell.strip_prefix('+')).unwrap_or(cell));

    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let is_separator = |c: char| c == grouping || c == '\'' || c == '’' || SPACES.contains(&c);
    if digits(fraction.as_bytes()) < fraction.len() || !is_grouped(whole, is_separator) {
        return None;
    }
    let mut plain = String::with_capacity(cell.len() + 4);
    plain.extend(negated.map(|_| '-'));
    plain.extend(whole.chars().filter(char::is_ascii_digit));
    plain.extend([".", fraction, "e", exponent]);
    plain.parse().ok()
}

/// Digits alone, in threes, or in India's twos and a last three.
fn is_grouped(whole: &str, is_separator: impl Fn(char) -> bool) -> bool {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return true;
    };
    let is_digits = |group: &str| digits(group.as_bytes()) == group.len();
    let mut groups = whole.split(separator);
    let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
    let middle_is = |size: usize| groups.clone().all(|group| group.len() == size);
    is_separator(separator)
        && whole.split(separator).all(is_digits)
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (middle_is(3) || separator == ',' && middle_is(2))
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn spellings_give_their_values() {
        for (cell, expected_form, mark, expected) in [
            ("-12", Form::Small, Point, -12.0),
            ("0.123", Form::Point, Comma, 0.123),
            ("1234567890.12345678", Form::Point, Point, 1_234_567_890.123_456_7),
            ("1.234", Form::EitherWithPoint, Comma, 1234.0),
            ("1,234", Form::EitherWithComma, Comma, 1.234),
            ("1,234", Form::EitherWithComma, Point, 1234.0),
            ("-1.234,5", Form::Comma, Comma, -1234.5),
            ("1,5E-03", Form::Comma, Comma, 0.0015),
            ("1\u{202f}234,5 €", Form::Comma, Comma, 1234.5),
            ("($1,234.50)", Form::Point, Point, -1234.5),
            ("-$5", Form::Unmarked, Point, -5.0),
            ("1'234.5", Form::Point, Point, 1234.5),
            ("12,34,567", Form::Point, Point, 1_234_567.0),
            ("−.5", Form::Point, Point, -0.5),
            ("12.5-", Form::Point, Point, -12.5),
            ("45%", Form::Unmarked, Point, 45.0),
            ("-inf", Form::Unmarked, Comma, f64::NEG_INFINITY),
        ] {
            assert_eq!((form(cell), value(cell, mark)), (expected_form, Some(expected)), "{cell}");
        }
    }

    #[test]
    fn dates_and_names_are_not_numbers() {
        for cell in [
            "1.3.2024",
            "01.03.24",
            "2024-03",
            "2024Q1",
            "12:30",
            "1/2",
            "1,2,3",
            "10.0.0.1",
            "e5",
            "1e",
            "1 2",
            "--1",
            "$",
            "1.5.",
            "1.234,567.8",
            "é1",
        ] {
            assert_eq!((form(cell), value(cell, Point)), (Form::Word, None), "{cell}");
        }
        assert_eq!(["007", "03.2024", "18446744073709551615"].map(form), [Form::Code; 3]);
        assert_eq!(["#DIV/0!", "#N/A", "-", "NaN", "\\N"].map(form), [Form::Missing; 5]);
    }

    #[test]
    fn short_decimals_are_read_as_any_other() {
        use rand::prelude::*;
        let (mut rng, mut quick) = (crate::series::testing::rng(1), 0);
        let letters: Vec<char> = "00012345678901999..,,-/:é".chars().collect();
        for length in (0..11).cycle().take(40_000) {
            let cell: String = (0..length).map(|_| letters.choose(&mut rng).unwrap()).collect();
            assert_eq!(form(&cell), any_form(&cell), "{cell}");
            for mark in [Point, Comma] {
                let [own, plain] = [value, any_value].map(|read| read(&cell, mark));
                assert_eq!(own.map(f64::to_bits), plain.map(f64::to_bits), "{cell}");
            }
            quick += usize::from(ShortDecimal::of(&cell, b'.').is_some());
        }
        assert!(quick > 500, "{quick}");
    }
}
