//! Numbers with something beside them: a unit (`392 ms`), a flag (`104 e`) or a bound (`<1`).

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::number::{self, Form};
use crate::files::DecimalMark;
use crate::table::dates::month_named;

/// The units that take a prefix.
const UNITS: [&str; 18] = [
    "s", "B", "b", "bit", "bps", "Bps", "W", "Wh", "VA", "var", "V", "A", "Hz", "J", "m", "g",
    "Pa", "L",
];
#[rustfmt::skip]
const PREFIXES: [(&str, f64); 17] = [
    ("n", 1e-9), ("µ", 1e-6), ("μ", 1e-6), ("u", 1e-6), ("m", 1e-3), ("c", 1e-2), ("k", 1e3),
    ("K", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("P", 1e15), ("Ki", 1024.0),
    ("Mi", 1_048_576.0), ("Gi", 1_073_741_824.0), ("Ti", 1_099_511_627_776.0),
    ("Pi", 1_125_899_906_842_624.0),
];
#[rustfmt::skip]
const DURATIONS: [(&str, f64); 8] = [
    ("sec", 1.0), ("second", 1.0), ("min", 60.0), ("minute", 60.0), ("h", 3600.0),
    ("hour", 3600.0), ("day", 86_400.0), ("week", 604_800.0),
];
/// The short forms of large counts.
#[rustfmt::skip]
const MULTIPLES: [(&str, f64); 9] = [
    ("k", 1e3), ("K", 1e3), ("M", 1e6), ("Mil", 1e6), ("G", 1e9), ("B", 1e9), ("Bil", 1e9),
    ("T", 1e12), ("Tri", 1e12),
];
const LONGEST_SUFFIX: usize = 12;
/// Hashes and UUIDs are longer.
const LONGEST_CELL: usize = 31;
/// A column with more suffixes than this holds words.
const MOST_SUFFIXES: usize = 32;
/// A column with more different cells than this is no set of labels such as `5 min` and `1 h`.
const MOST_LABELS: usize = 12;
/// As many may be ids such as `10 cm`, if they have equally many rows, and at least these.
const MOST_IDS: usize = 256;
const FEWEST_ID_ROWS: u64 = 8;

/// A cell in its parts.
pub(super) struct Measure<'a> {
    /// `<` or `>`, if the cell starts with one.
    bound: Option<char>,
    pub(super) number: &'a str,
    suffix: &'a str,
}

impl<'a> Measure<'a> {
    /// A first look, at which names, dates and times already fail.
    #[inline]
    pub(super) fn may_be(cell: &str) -> bool {
        match *cell.as_bytes() {
            [first, ..] if first.is_ascii_alphabetic() || cell.len() > LONGEST_CELL => false,
            [b'0'..=b'9', .., before, b'0'..=b'9'] => before == b'm',
            [b'0'..=b'9', _, _, _, b'-', ..] => false,
            _ => true,
        }
    }

    /// None for a bare number, and for the likes of `12A`, `3rd`, `2 PM` and `2024 Jan`.
    pub(super) fn of(cell: &'a str) -> Option<Self> {
        let bound = cell.chars().next().filter(|sign| matches!(sign, '<' | '>' | '≤' | '≥'));
        let rest = &cell[bound.map_or(0, char::len_utf8)..];
        let rest = if bound.is_some() { rest.trim_start_matches(['=', ' ']) } else { rest };
        if !rest.starts_with(|c: char| c.is_ascii_digit() || "+-−.$€£".contains(c)) {
            return None;
        }
        // The digit of `m3` is part of its unit.
        let is_power =
            matches!(rest.as_bytes(), [.., b'm', b'2' | b'3'] | [.., b'm', b'2' | b'3', b'/', _]);
        let digits = if is_power { &rest[..rest.rfind('m')?] } else { rest };
        let number = digits.trim_end_matches(|c: char| !c.is_ascii_digit());
        let (after, suffix) = (&rest[number.len()..], rest[number.len()..].trim_start());
        if number.bytes().any(|byte| byte.is_ascii_alphabetic() && byte | 0x20 != b'e') {
            return None;
        }
        let is_set_off = number.contains(['.', ',']) || !after.starts_with(char::is_alphabetic);
        let is_known = || {
            suffix.len() > 1 && in_base_unit(suffix).1 != 1.0 || ["s", "k", "W"].contains(&suffix)
        };
        let is_time = || {
            month_named(suffix).is_some()
                || ["am", "pm", "a.m.", "p.m."].contains(&&*suffix.to_lowercase())
        };
        let is_measure = suffix.len() <= LONGEST_SUFFIX
            && (bound.is_some()
                || suffix.contains(|c: char| c.is_alphabetic() || "°*†‰".contains(c)))
            && !suffix.starts_with(['-', '_', '.', ',', ':', ';'])
            && (is_set_off || is_known())
            && number::form(number).is_number()
            && !is_time();
        is_measure.then_some(Self { bound, number, suffix })
    }
}

/// A unit without its prefix, and the factor that takes a number there.
fn in_base_unit(suffix: &str) -> ((&str, &str), f64) {
    let (unit, per) = suffix.split_at(suffix.find('/').unwrap_or(suffix.len()));
    let singular = unit.strip_suffix('s').unwrap_or(unit);
    let duration = DURATIONS.iter().find(|(name, _)| *name == singular).map(|&(_, f)| ("s", f));
    let prefixed = PREFIXES.iter().find_map(|&(prefix, factor)| {
        // Set off by a space, as in `1.2K req/s`, a prefix may stand before any word.
        let rest = unit.strip_prefix(prefix)?;
        let word = rest.strip_prefix(' ').filter(|_| factor > 1.0);
        // Bits and bytes have no fractions: `mb` is a megabyte, or a millibar.
        let is_unit = UNITS.contains(&rest) && (factor > 1.0 || !rest.starts_with(['b', 'B']));
        Some((word.or(is_unit.then_some(rest))?, factor))
    });
    let (base, factor) = duration.or(prefixed).unwrap_or((unit, 1.0));
    ((base, per), factor)
}

fn multiple(suffix: &str) -> Option<f64> {
    MULTIPLES.iter().find(|(name, _)| *name == suffix).map(|&(_, factor)| factor)
}

/// What the suffixes of a column mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Suffixes {
    /// One unit. Its prefixes are always taken off, so that every file and batch has one scale.
    Unit,
    /// `1.2k` beside `950`.
    Multiples,
    /// Notes such as `e` for estimated, which change no number.
    Flags,
}

impl Suffixes {
    /// A number below a positive bound is taken as half of it, and any other as its bound.
    pub(super) fn value(self, cell: &str, mark: DecimalMark) -> Option<f64> {
        let Measure { bound, number, suffix } = Measure::of(cell)?;
        let factor = match self {
            Self::Unit => in_base_unit(suffix).1,
            Self::Multiples => multiple(suffix).unwrap_or(1.0),
            Self::Flags => 1.0,
        };
        let number = number::value(number, mark)?;
        // A thousandth is no exact float, and a thousand is.
        let number = if factor < 1.0 { number / factor.recip().round() } else { number * factor };
        Some(if bound == Some('<') && number > 0.0 { number / 2.0 } else { number })
    }
}

/// What the other columns of a file have shown. Where time runs across them, each has few cells.
#[derive(Clone, Default)]
pub(super) struct Neighbours {
    /// Those that follow numbers. The empty one stands for bounds.
    suffixes: HashSet<String>,
    has_multiples: bool,
    has_room_for_ids: bool,
    /// Most are headed by numbers or dates, so that a whole column may be flagged as provisional.
    are_times: bool,
}

impl Neighbours {
    /// What the names of all the columns show.
    pub(super) fn named(names: &[&str]) -> Self {
        let times = names.iter().filter(|name| name.starts_with(|c: char| c.is_ascii_digit()));
        let are_times = 2 * times.count() > names.len();
        Self { has_room_for_ids: names.len() > 2 && !are_times, are_times, ..Self::default() }
    }

    pub(super) fn add(&mut self, measures: &Measures, meaning: Suffixes) {
        self.suffixes.extend(measures.marks().map(str::to_owned));
        self.has_multiples |= meaning == Suffixes::Multiples;
    }
}

/// The measures of one column.
#[derive(Clone, Default)]
pub(super) struct Measures {
    pub(super) count: u64,
    /// Both stop growing once they are past their limits.
    suffixes: Vec<String>,
    /// How often each cell comes, by its hash.
    hashes: HashMap<u64, u64>,
    has_bounds: bool,
    has_fractions: bool,
}

impl Measures {
    pub(super) fn observe(&mut self, cell: &str, measure: &Measure, form: Form) {
        self.count += 1;
        self.has_bounds |= measure.bound.is_some();
        self.has_fractions |= !matches!(form, Form::Zero | Form::Small | Form::Large | Form::Code);
        self.add_suffix(measure.suffix);
        if self.hashes.len() <= MOST_IDS {
            let mut hasher = DefaultHasher::new();
            cell.hash(&mut hasher);
            self.add_hash(hasher.finish(), 1);
        }
    }

    fn add_suffix(&mut self, suffix: &str) {
        let is_new = !suffix.is_empty() && !self.suffixes.iter().any(|known| known == suffix);
        if is_new && self.suffixes.len() <= MOST_SUFFIXES {
            self.suffixes.push(suffix.to_owned());
        }
    }

    fn add_hash(&mut self, hash: u64, count: u64) {
        if self.hashes.len() <= MOST_IDS {
            *self.hashes.entry(hash).or_default() += count;
        }
    }

    /// Whether most cells come equally often, as ids do and measurements do not.
    fn are_ids(&self, bare: u64) -> bool {
        let rows = self.hashes.values().copied().max().unwrap_or(0);
        let full = self.hashes.values().filter(|&&count| count == rows).count();
        (2..=MOST_IDS).contains(&self.hashes.len())
            && rows >= FEWEST_ID_ROWS
            && 4 * full >= 3 * self.hashes.len()
            && bare.is_multiple_of(rows)
    }

    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.has_bounds |= other.has_bounds;
        self.has_fractions |= other.has_fractions;
        other.suffixes.iter().for_each(|suffix| self.add_suffix(suffix));
        other.hashes.into_iter().for_each(|(hash, count)| self.add_hash(hash, count));
    }

    fn marks(&self) -> impl Iterator<Item = &str> {
        self.suffixes.iter().map(String::as_str).chain(self.has_bounds.then_some(""))
    }

    /// None if the cells are labels, or their units do not go together. `bare` counts the column's
    /// other numbers but for zeros, which need no unit.
    pub(super) fn meaning(
        &self,
        bare: u64,
        is_value: bool,
        others: &Neighbours,
    ) -> Option<Suffixes> {
        if !is_value && others.has_room_for_ids && self.are_ids(bare) {
            return None;
        }
        let all = |test: fn(&str) -> bool| self.suffixes.iter().all(|suffix| test(suffix));
        let is_varied =
            self.hashes.len() > MOST_LABELS || 2 * self.hashes.len() as u64 > self.count;
        let are_shared = self.marks().all(|mark| others.suffixes.contains(mark));
        let is_value = is_value || are_shared;
        // pandas writes whole days of elapsed time so, and those are read as times.
        let is_elapsed = self.suffixes == ["days"] && !self.has_fractions;
        // Which of credit and debit is negative depends on the account.
        let has_signs = !all(|suffix| !["CR", "DR", "Cr", "Dr"].contains(&suffix));
        let is_unfit = is_elapsed || has_signs || self.suffixes.len() > MOST_SUFFIXES;
        if !(is_varied || is_value || bare > 0) || is_unfit {
            return None;
        }
        let is_one_unit =
            self.suffixes.windows(2).all(|s| in_base_unit(&s[0]).0 == in_base_unit(&s[1]).0);
        let is_scaled = !all(|suffix| in_base_unit(suffix).1 == 1.0);
        // `M`, `B` and `T` alone may as well be flags.
        let has_thousands = !all(|suffix| !["k", "K", "Mil"].contains(&suffix));
        let is_kelvin = self.suffixes == ["K"] && bare == 0;
        if all(|suffix| multiple(suffix).is_some())
            && (has_thousands && !is_kelvin || others.has_multiples)
        {
            Some(Suffixes::Multiples)
        } else if is_scaled {
            (is_one_unit && bare == 0).then_some(Suffixes::Unit)
        } else if bare > 0 && !all(|suffix| multiple(suffix).is_none()) {
            None
        } else if is_one_unit {
            Some(Suffixes::Unit)
        } else {
            // Letters on every one of many cells are units or directions, as `m` and `s` or `N` and `S`.
            let is_short = self.count <= MOST_LABELS as u64;
            (all(is_flag) && (bare > 0 || are_shared || is_short || others.are_times))
                .then_some(Suffixes::Flags)
        }
    }

    /// What was done to the cells, where that changes or drops something.
    pub(super) fn remark(&self, meaning: Suffixes, name: &str) -> Option<String> {
        let mut suffixes: Vec<&str> = self.suffixes.iter().map(String::as_str).collect();
        suffixes.sort_unstable();
        let listed = suffixes.join("`, `");
        let is_scaled = suffixes.iter().any(|suffix| in_base_unit(suffix).1 != 1.0);
        let done = suffixes.first().map(|first| match (meaning, in_base_unit(first).0) {
            (Suffixes::Unit, (unit, per)) if is_scaled => {
                format!("converted `{listed}` to `{unit}{per}`")
            }
            (Suffixes::Multiples, _) => format!("multiplied out `{listed}`"),
            _ => format!("dropped `{listed}` after the numbers"),
        });
        let bounds = self.has_bounds.then(|| "took `<x` for half of x and `>x` for x".to_owned());
        let all: Vec<_> = done.into_iter().chain(bounds).collect();
        (!all.is_empty()).then(|| format!("{} in column `{name}`", all.join(", and ")))
    }
}

/// Such as `e`, `bp`, `(P)` or `*`.
fn is_flag(suffix: &str) -> bool {
    let letters = suffix.trim_matches(['(', ')', '[', ']']);
    letters.chars().count() <= 3
        && letters.chars().all(|c| c.is_ascii_alphabetic() || "*†".contains(c))
}
