//! Times that are counted from a start, and belong to no date.

use super::{DAY_SECONDS, NANOS};

/// The nanoseconds in pandas' `2 days 01:30:00`, Python's `1 day, 1:30:00`, and a spreadsheet's
/// `49:30:00` and `30:05.2`.
pub(in crate::table) fn read_elapsed(text: &str) -> Option<i64> {
    let text = text.trim();
    let Some((days, rest)) = text.split_once(" day") else {
        let (sign, size) = text.strip_prefix('-').map_or((1, text), |size| (-1, size));
        return Some(sign * clock(size)?);
    };
    let rest = rest.trim_start_matches(['s', ',', ' ', '+']);
    let within = if rest.is_empty() { 0 } else { clock(rest)? };
    days.parse::<i64>().ok()?.checked_mul(DAY_SECONDS * NANOS)?.checked_add(within)
}

/// Whether it is a spreadsheet's `mm:ss.0`, which shows nothing of the hour.
pub(in crate::table) fn lacks_hour(text: &str) -> bool {
    text.matches(':').count() == 1 && !text.contains("day") && read_elapsed(text).is_some()
}

fn clock(text: &str) -> Option<i64> {
    let number = |digits: &str| digits.parse::<u32>().ok().map(i64::from);
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let (rest, seconds) = whole.rsplit_once(':')?;
    let (hours, minutes) = match rest.split_once(':') {
        Some((hours, minutes)) => (number(hours)?, number(minutes).filter(|&m| m < 60)?),
        // With no fraction, two fields are hours and minutes.
        None if fraction.is_empty() => return None,
        None => (0, number(rest)?),
    };
    let seconds = (hours * 60 + minutes) * 60 + number(seconds).filter(|&s| s < 60)?;
    let scale = 10_i64.pow(9_u32.checked_sub(fraction.len() as u32)?);
    let nanos = if fraction.is_empty() { 0 } else { number(fraction)? * scale };
    seconds.checked_mul(NANOS)?.checked_add(nanos)
}
