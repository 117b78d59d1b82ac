//! The usual spellings of a date and time, read with no pattern given.

use jiff::civil::{ISOWeekDate, Weekday};

use super::{NANOS, day_number, days_since_1970, read_elapsed};

/// One cell, as far as it can be read without the rest of its column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::table) struct Written {
    pub day: Day,
    /// Since midnight.
    pub nanos: i64,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::table) enum Day {
    /// Days since 1970.
    Known(i64),
    Open(OpenDate),
    /// The cell is only a time of day, or an elapsed time.
    Absent,
}

/// Three numbers whose order the column must settle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::table) struct OpenDate {
    pub fields: [u16; 3],
    pub has_short_year: bool,
    pub is_dotted: bool,
}

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// Abbreviations that mean one offset everywhere, in hours. CST, IST and BST do not.
#[rustfmt::skip]
const ZONES: [(&str, i32); 22] = [
    ("z", 0), ("utc", 0), ("gmt", 0), ("ut", 0), ("wet", 0), ("west", 1), ("cet", 1), ("cest", 2),
    ("eet", 2), ("eest", 3), ("jst", 9), ("kst", 9), ("aest", 10), ("aedt", 11), ("nzst", 12),
    ("nzdt", 13), ("est", -5), ("edt", -4), ("mst", -7), ("mdt", -6), ("pst", -8), ("pdt", -7),
];

pub(super) fn offset_called(word: &[u8]) -> Option<i32> {
    ZONES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())).map(|z| z.1 * 3600)
}

/// A two-digit year, as POSIX reads it.
pub(in crate::table) fn full_year(short: i64) -> i64 {
    short + if short < 69 { 2000 } else { 1900 }
}

/// Reads a date, a date and time, or a time of day.
pub(in crate::table) fn read(text: &str) -> Option<Written> {
    let elapsed = || Some(Written { day: Day::Absent, nanos: read_elapsed(text)?, offset: None });
    match read_iso(text.as_bytes()).or_else(|| read_any(text)) {
        Some(written) if written.day != Day::Absent => Some(written),
        other => elapsed().or(other),
    }
}

/// A quicker way to the result of [`read_any`], for the commonest spellings.
pub(super) fn read_iso(text: &[u8]) -> Option<Written> {
    let pair = |tens: u8, ones: u8| {
        let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| i64::from(tens * 10 + ones))
    };
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, ref rest @ ..] = text else { return None };
    let day =
        Day::Known(day_number(pair(y0, y1)? * 100 + pair(y2, y3)?, pair(m0, m1)?, pair(d0, d1)?)?);
    let &[b' ' | b'T', h0, h1, b':', m0, m1, b':', s0, s1, ref rest @ ..] = rest else {
        return rest.is_empty().then_some(Written { day, nanos: 0, offset: None });
    };
    let (mut rest, mut fraction) = (rest, 0);
    if let [b'.', digits @ ..] = rest {
        let length = digits.iter().take_while(|digit| digit.is_ascii_digit()).count();
        let scale = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let scale = scale.get(9_usize.checked_sub(length)?)?;
        fraction = scale * value_of(&digits[..length]);
        rest = &digits[length..];
    }
    let offset = match *rest {
        [] => None,
        [b'Z'] => Some(0),
        [sign @ (b'+' | b'-'), h0, h1, b':', m0, m1] => {
            Some(offset_seconds(sign, pair(h0, h1)?, pair(m0, m1)?, 0)?)
        }
        _ => return None,
    };
    Some(Written {
        day,
        nanos: clock_nanos(pair(h0, h1)?, pair(m0, m1)?, pair(s0, s1)?, fraction)?,
        offset,
    })
}

fn value_of(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))
}

fn offset_seconds(sign: u8, hours: i64, minutes: i64, seconds: i64) -> Option<i32> {
    let size = (hours <= 18 && minutes < 60 && seconds < 60)
        .then(|| (hours * 60 + minutes) * 60 + seconds)?;
    Some(if sign == b'-' { -size } else { size } as i32)
}

pub(super) fn read_any(text: &str) -> Option<Written> {
    let rest = text.trim().as_bytes();
    let ends_in_number = rest.last()?.is_ascii_digit();
    let mut reader = Reader { rest, ends_in_number, ..Reader::default() };
    while let Some(&byte) = reader.rest.first() {
        match byte {
            b'0'..=b'9' => reader.number()?,
            b'a'..=b'z' | b'A'..=b'Z' => reader.word()?,
            b'+' | b'-' if reader.expects_offset() => reader.signed_offset()?,
            // A zone's name after its offset, as in `+01:00[Europe/Berlin]`, adds nothing.
            b'[' | b'(' if reader.offset.is_some() => break,
            b' ' | b'-' | b'/' | b'.' | b',' | b':' | b'_' | b'\'' | b'\t' => {
                reader.mark = byte;
                reader.rest = &reader.rest[1..];
            }
            _ => {
                let marks = ["年", "月", "日", "\u{a0}", "\u{202f}"];
                let mut after = marks.iter().filter_map(|m| reader.rest.strip_prefix(m.as_bytes()));
                reader.rest = after.next()?;
            }
        }
    }
    reader.finish()
}

/// Reads `202403`, `20240301`, and the latter followed by hours, minutes and seconds.
pub(in crate::table) fn read_digits(number: i64) -> Option<Written> {
    let digits = number.checked_ilog10()? + 1;
    let whole = match digits {
        6 => (number * 100 + 1) * 1_000_000,
        8 | 10 | 12 | 14 => number * 10_i64.pow(14 - digits),
        _ => return None,
    };
    let pair = |place: u32| whole / 100_i64.pow(place) % 100;
    let day = day_number(whole / 10_000_000_000, pair(4), pair(3))?;
    let nanos = clock_nanos(pair(2), pair(1), pair(0), 0)?;
    Some(Written { day: Day::Known(day), nanos, offset: None })
}

fn clock_nanos(hour: i64, minute: i64, second: i64, fraction: i64) -> Option<i64> {
    // 24:00 ends a day, and second 60 is a leap second.
    let is_valid = (hour < 24 && minute < 60 && second <= 60)
        || (hour, minute, second, fraction) == (24, 0, 0, 0);
    is_valid.then(|| ((hour * 60 + minute) * 60 + second) * NANOS + fraction)
}

/// The place in `names` of the one that `word` begins, if it has three letters or more.
fn abbreviates(word: &[u8], names: &str) -> Option<i64> {
    let begins = |name: &str| {
        name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    names.split(' ').position(begins).filter(|_| word.len() >= 3).map(|index| index as i64 + 1)
}

/// The number of `Mar` or `March`.
pub(crate) fn month_named(name: &str) -> Option<i64> {
    abbreviates(name.as_bytes(), MONTHS)
}

/// A number's value and its count of digits.
type Number = (i64, usize);

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    ends_in_number: bool,
    /// The numbers of the date.
    numbers: [Number; 3],
    count: usize,
    /// The last separator, and the one before the date's second number.
    mark: u8,
    date_mark: u8,
    month_name: Option<i64>,
    /// `q`, `m` or `w`, as in `2024Q1`.
    period_letter: Option<u8>,
    /// Hours, minutes, seconds and nanoseconds.
    clock: Option<[i64; 4]>,
    is_afternoon: Option<bool>,
    offset: Option<i32>,
}

impl Reader<'_> {
    fn digits(&mut self) -> Option<Number> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        (1..=18).contains(&length).then(|| (value_of(digits), length))
    }

    /// Steps over one of `marks`, if a digit follows it.
    fn skips(&mut self, marks: &[u8]) -> bool {
        let found = matches!(self.rest, [mark, b'0'..=b'9', ..] if marks.contains(mark));
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    fn has_whole_date(&self) -> bool {
        self.count + usize::from(self.month_name.is_some()) == 3
            || (self.count == 1 && self.numbers[0].1 == 8)
    }

    fn expects_offset(&self) -> bool {
        self.clock.is_some() && self.offset.is_none_or(|offset| offset == 0)
    }

    fn number(&mut self) -> Option<()> {
        let number = self.digits()?;
        if self.has_whole_date() || (number.1 <= 2 && self.rest.first() == Some(&b':')) {
            return self.time_of_day(number);
        }
        if self.count == 1 {
            self.date_mark = self.mark;
        }
        *self.numbers.get_mut(self.count)? = number;
        self.count += 1;
        Some(())
    }

    fn time_of_day(&mut self, (value, length): Number) -> Option<()> {
        let mut clock = match length {
            1 | 2 => [value, 0, 0, 0],
            4 => [value / 100, value % 100, 0, 0],
            6 => [value / 10_000, value / 100 % 100, value % 100, 0],
            _ => return None,
        };
        let mut fields = length.div_ceil(2);
        let marks: &[u8] = match self.rest {
            // `12-30-00`, where a single dash would begin an offset.
            [b'-', _, _, b'-', ..] => b"-",
            _ => b":.",
        };
        while length <= 2 && fields < 3 && self.skips(marks) {
            clock[fields] = self.digits().filter(|number| number.1 <= 2)?.0;
            fields += 1;
        }
        if fields == 3 && self.skips(b".,") {
            let (fraction, length) = self.digits()?;
            clock[3] =
                (i128::from(fraction) * i128::from(NANOS) / 10_i128.pow(length as u32)) as i64;
        }
        self.clock.replace(clock).is_none().then_some(())
    }

    fn signed_offset(&mut self) -> Option<()> {
        let sign = self.rest[0];
        self.rest = &self.rest[1..];
        let (hours, minutes) = match self.digits()? {
            (hours, 1 | 2) if self.skips(b":") => (hours, self.digits()?.0),
            (hours, 1 | 2) => (hours, 0),
            (both, 4) => (both / 100, both % 100),
            _ => return None,
        };
        let seconds = if self.skips(b":") { self.digits()?.0 } else { 0 };
        self.offset = Some(offset_seconds(sign, hours, minutes, seconds)?);
        Some(())
    }

    fn word(&mut self) -> Option<()> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        let is = |name: &str| word.eq_ignore_ascii_case(name.as_bytes());
        if is("t") || ["st", "nd", "rd", "th", "of", "at"].into_iter().any(is) {
            return (self.count > 0).then_some(());
        }
        if self.clock.is_some() {
            if let Some(offset) = offset_called(word) {
                self.offset.get_or_insert(offset);
                return Some(());
            }
            let dotted = (is("a") || is("p")) && matches!(rest, [b'.', b'm' | b'M', ..]);
            if is("am") || is("pm") || dotted {
                self.rest = &rest[if dotted { 2 } else { 0 }..];
                self.is_afternoon = Some(word[0].eq_ignore_ascii_case(&b'p'));
                return Some(());
            }
        }
        if is("q") || is("m") || is("w") {
            return self
                .period_letter
                .replace(word[0].to_ascii_lowercase())
                .is_none()
                .then_some(());
        }
        if let Some(month) = abbreviates(word, MONTHS) {
            return self.month_name.replace(month).is_none().then_some(());
        }
        // Go prints a zone's name after its offset.
        let names_offset = self.offset.is_some() && word.iter().all(u8::is_ascii_uppercase);
        (names_offset || abbreviates(word, WEEKDAYS).is_some()).then_some(())
    }

    fn finish(self) -> Option<Written> {
        let [mut hour, minute, second, fraction] = self.clock.unwrap_or_default();
        if let Some(is_afternoon) = self.is_afternoon {
            if hour > 12 {
                return None;
            }
            hour = hour % 12 + 12 * i64::from(is_afternoon);
        }
        let nanos = clock_nanos(hour, minute, second, fraction)?;
        let numbers = &self.numbers[..self.count];
        let day = match (numbers, self.month_name, self.period_letter) {
            ([], None, None) => self.clock.map(|_| Day::Absent)?,
            (&[(digits, 8 | 10 | 12 | 14)], None, None) if self.clock.is_none() => {
                return read_digits(digits);
            }
            (&[(digits, 8)], None, None) => read_digits(digits)?.day,
            (&[(first, 1 | 2), (second, 1 | 2), (third, length @ (2 | 4))], None, None) => {
                Day::Open(OpenDate {
                    fields: [first, second, third].map(|field| field as u16),
                    has_short_year: length == 2,
                    is_dotted: self.date_mark == b'.',
                })
            }
            (_, None, None) => Day::Known(self.numeric_day(numbers)?),
            (_, Some(month), None) => Day::Known(self.named_month_day(numbers, month)?),
            (_, None, Some(letter)) => Day::Known(period_start(numbers, letter)?),
            _ => return None,
        };
        Some(Written { day, nanos, offset: self.offset })
    }

    fn numeric_day(&self, numbers: &[Number]) -> Option<i64> {
        match *numbers {
            [(year, 4), (month, 1 | 2), (day, 1 | 2)] => day_number(year, month, day),
            // `2024.10` and `1,2024` are numbers.
            _ if matches!(self.date_mark, b'.' | b',') => None,
            [(year, 4), (month, 1 | 2)] | [(month, 1 | 2), (year, 4)] => day_number(year, month, 1),
            [(year, 4), (day @ 1.., 3)] => {
                let number = day_number(year, 1, 1)? + day - 1;
                (number <= day_number(year, 12, 31)?).then_some(number)
            }
            _ => None,
        }
    }

    fn named_month_day(&self, numbers: &[Number], month: i64) -> Option<i64> {
        match *numbers {
            [(day, 1 | 2), (year, 4)] | [(year, 4), (day, 1 | 2)] => day_number(year, month, day),
            [(day, 1 | 2), (year, 2)] => day_number(full_year(year), month, day),
            [(year, 4)] => day_number(year, month, 1),
            // A spreadsheet's `Mar-24`; `Mar 24` and `24-Mar` are days with no year.
            [(year, 2)] if self.is_month_then_year() => day_number(full_year(year), month, 1),
            _ => None,
        }
    }

    fn is_month_then_year(&self) -> bool {
        self.clock.is_none() && self.ends_in_number && matches!(self.mark, b'-' | b'\'')
    }
}

/// The first day of `2024Q1`, `Q1 2024`, `2024M03`, `2024-W09` or `2024-W09-5`.
fn period_start(numbers: &[Number], letter: u8) -> Option<i64> {
    let (year, index, weekday) = match *numbers {
        [(year, 4), (index, 1 | 2)] | [(index, 1 | 2), (year, 4)] => (year, index, 1),
        [(index, 1), (year, 2)] if letter == b'q' => (full_year(year), index, 1),
        [(year, 4), (index, 2), (weekday, 1)] if letter == b'w' => (year, index, weekday),
        _ => return None,
    };
    match letter {
        b'q' => day_number(year, index * 3 - 2, 1),
        b'm' => day_number(year, index, 1),
        _ => {
            let weekday = Weekday::from_monday_one_offset(weekday as i8).ok()?;
            Some(days_since_1970(ISOWeekDate::new(year as i16, index as i8, weekday).ok()?.date()))
        }
    }
}
