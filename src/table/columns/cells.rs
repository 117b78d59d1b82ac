//! Arrow columns of any type, as numbers, text or states.

use std::hash::{DefaultHasher, Hasher};

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray, StringArray};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowNativeType, DataType, Float32Type, Float64Type, Int32Type, Int64Type, TimeUnit,
};

use super::spelled;
use crate::Result;
use crate::table::dates::{NANOS, read_elapsed};

/// Marks a cell that held text which could not be read. As a float it is a NaN, so a gap.
pub(in crate::table) const UNREADABLE: u64 = 0x7FF8_0000_0000_0BAD;

/// What a column holds, whatever its encoding. For a list, what its items are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::table) enum Kind {
    Integer,
    Float,
    Boolean,
    Text,
    Bytes,
    /// Timestamps and dates.
    Instant,
    TimeOfDay,
    Duration,
    Empty,
    Other,
}

impl Kind {
    pub(in crate::table) fn of(data_type: &DataType) -> Self {
        use DataType as T;
        match plain_type(item_type(data_type).unwrap_or(data_type)) {
            T::Decimal32(_, 0) | T::Decimal64(_, 0) | T::Decimal128(_, 0) => Self::Integer,
            other if other.is_integer() => Self::Integer,
            other if other.is_numeric() => Self::Float,
            T::Boolean => Self::Boolean,
            T::Utf8 | T::LargeUtf8 | T::Utf8View => Self::Text,
            T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => Self::Bytes,
            T::Timestamp(..) | T::Date32 | T::Date64 => Self::Instant,
            T::Time32(_) | T::Time64(_) => Self::TimeOfDay,
            T::Duration(_) => Self::Duration,
            T::Null => Self::Empty,
            _ => Self::Other,
        }
    }

    pub(in crate::table) fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Float)
    }
}

/// A type in a few words, for a message. Arrow's own name lists every field of a struct.
pub(crate) fn described(data_type: &DataType) -> String {
    let plural = match plain_type(item_type(data_type).unwrap_or(data_type)) {
        DataType::Timestamp(_, Some(_)) => "timestamps with a zone",
        DataType::Timestamp(_, None) => "timestamps with no zone",
        DataType::Struct(_) => "structs",
        DataType::Map(..) => "maps",
        DataType::Interval(_) => "intervals",
        DataType::Union(..) => "unions",
        _ => match Kind::of(data_type) {
            Kind::Integer => "integers",
            Kind::Float => "numbers",
            Kind::Boolean => "booleans",
            Kind::Text => "text",
            Kind::Bytes => "bytes",
            Kind::Instant => "dates",
            Kind::TimeOfDay => "times of day",
            Kind::Duration => "durations",
            Kind::Empty => "nulls",
            Kind::Other => "lists",
        },
    };
    format!("{}{plural}", if item_type(data_type).is_some() { "lists of " } else { "" })
}

/// The type of a list's items.
pub(in crate::table) fn item_type(data_type: &DataType) -> Option<&DataType> {
    use DataType as T;
    match data_type {
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) => Some(item.data_type()),
        T::ListView(item) | T::LargeListView(item) => Some(item.data_type()),
        _ => None,
    }
}

/// The type under a dictionary or run-length encoding.
pub(in crate::table) fn plain_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::RunEndEncoded(_, values) => plain_type(values.data_type()),
        other => other,
    }
}

pub(in crate::table) fn plain(array: &ArrayRef) -> Result<ArrayRef> {
    match plain_type(array.data_type()) {
        same if same == array.data_type() => Ok(array.clone()),
        inner => Ok(cast(array, inner)?),
    }
}

pub(in crate::table) fn ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

pub(in crate::table) fn text(array: &ArrayRef) -> Result<StringArray> {
    Ok(cast(&spelled(&plain(array)?)?, &DataType::Utf8)?.as_string::<i32>().clone())
}

/// Whether text is one of the usual ways to write "no value".
pub(in crate::table) fn is_blank(text: &str) -> bool {
    const BLANKS: [&str; 11] =
        ["", "-", "--", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none"];
    let text = text.trim();
    text.len() <= 4 && BLANKS.iter().any(|blank| blank.eq_ignore_ascii_case(text))
}

/// The values, with `null` where there is none. With no nulls, nothing is copied.
fn filled<T: ArrowPrimitiveType>(
    array: &PrimitiveArray<T>,
    null: T::Native,
) -> ScalarBuffer<T::Native> {
    match array.null_count() {
        0 => array.values().clone(),
        _ => array.iter().map(|cell| cell.unwrap_or(null)).collect(),
    }
}

fn widened<T: ArrowPrimitiveType, W: ArrowNativeType>(
    array: &ArrayRef,
    null: W,
    widen: impl Fn(T::Native) -> W,
) -> ScalarBuffer<W> {
    let array = array.as_primitive::<T>();
    match array.null_count() {
        0 => array.values().iter().map(|&cell| widen(cell)).collect(),
        _ => array.iter().map(|cell| cell.map_or(null, &widen)).collect(),
    }
}

/// The cells as floats, NaN where there is none. Durations are in seconds.
pub(in crate::table) fn numbers(array: &ArrayRef) -> Result<ScalarBuffer<f64>> {
    let array = &plain(array)?;
    Ok(match array.data_type() {
        DataType::Float64 => filled(array.as_primitive::<Float64Type>(), f64::NAN),
        DataType::Float32 => widened::<Float32Type, _>(array, f64::NAN, f64::from),
        DataType::Int32 => widened::<Int32Type, _>(array, f64::NAN, f64::from),
        DataType::Int64 => widened::<Int64Type, _>(array, f64::NAN, |cell| cell as f64),
        DataType::Duration(unit) => {
            let ticks = numbers(&cast(array, &DataType::Int64)?)?;
            ticks.iter().map(|ticks| ticks / ticks_per_second(*unit) as f64).collect()
        }
        other if Kind::of(other) == Kind::Text => text(array)?.iter().map(read_number).collect(),
        _ => numbers(&cast(array, &DataType::Float64)?)?,
    })
}

fn read_number(cell: Option<&str>) -> f64 {
    let Some(text) = cell else { return f64::NAN };
    let otherwise = || if is_blank(text) { f64::NAN } else { f64::from_bits(UNREADABLE) };
    text.trim().parse().ok().or_else(|| timedelta(text)).unwrap_or_else(otherwise)
}

/// The seconds in a duration as pandas writes it.
pub(in crate::table) fn timedelta(text: &str) -> Option<f64> {
    Some(text.contains(" day").then(|| read_elapsed(text))?? as f64 / NANOS as f64)
}

/// Set in a cell of [`numbers_or_words`] that held a word. As a float it is a NaN, so a gap.
const WORD: u64 = 0x7FFC << 48;

pub(in crate::table) fn is_word(cell: u64) -> bool {
    cell & WORD == WORD
}

/// The bits of each number, and for other text a NaN that holds its hash, so that each series
/// can be read as the one or the other.
pub(in crate::table) fn numbers_or_words(array: &ArrayRef) -> Result<ScalarBuffer<u64>> {
    let cell = |text: Option<&str>| match read_number(text).to_bits() {
        UNREADABLE => WORD | hash(text.unwrap_or_default().trim()) >> 14,
        number => number,
    };
    Ok(text(array)?.iter().map(cell).collect())
}

pub(in crate::table) fn hash(text: impl AsRef<[u8]>) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(text.as_ref());
    hasher.finish().max(NO_STATE + 1)
}

/// Integers, or the ticks of a temporal column, with `null` where there is none.
pub(in crate::table) fn integers(array: &ArrayRef, null: i64) -> Result<ScalarBuffer<i64>> {
    let array = &plain(array)?;
    Ok(match array.data_type() {
        DataType::Int64 => filled(array.as_primitive::<Int64Type>(), null),
        DataType::Int32 => widened::<Int32Type, _>(array, null, i64::from),
        DataType::Date32 | DataType::Time32(_) => integers(&cast(array, &DataType::Int32)?, null)?,
        _ => integers(&cast(array, &DataType::Int64)?, null)?,
    })
}

/// Stands for no state in the result of [`states`].
pub(in crate::table) const NO_STATE: u64 = 0;

/// A hash of each cell's text, which needs no table shared among threads.
pub(in crate::table) fn states(array: &ArrayRef) -> Result<ScalarBuffer<u64>> {
    // A machine may well have a mode called `none`.
    let is_state = |text: &&str| !is_blank(text) || text.eq_ignore_ascii_case("none");
    let cells = text(array)?;
    Ok(cells
        .iter()
        .map(|cell| cell.map(str::trim).filter(is_state).map_or(NO_STATE, hash))
        .collect())
}
