//! Users' text and the system's errors, made fit for a message or a terminal.

use std::borrow::Cow;
use std::fmt::Display;

/// Characters of a user's line or cell that a message repeats.
const EXCERPT_CHARS: usize = 60;

/// Control characters, and those that reorder text.
fn is_obeyed(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON escapes only the lowest control characters; a terminal obeys more.
pub(super) fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        match c != '\n' && is_obeyed(c) {
            true => shown += &format!("\\u{:04x}", u32::from(c)),
            false => shown.push(c),
        }
    }
    shown
}

/// Escapes what a terminal would obey.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_obeyed) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_obeyed(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// The start of `text`, in quotes.
pub(super) fn excerpt(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}

/// Such as "1 row" or "3 rows".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A library's or the system's error, without its labels and codes.
pub(super) fn reason(cause: &impl Display) -> String {
    let text = cause.to_string();
    let mut text = text.split(" (os error").next().unwrap_or_default();
    while let Some((_, rest)) = text.split_once(": ").filter(|(label, _)| {
        label.ends_with(" error") || ["External", "Arrow", "EOF"].contains(label)
    }) {
        text = rest;
    }
    crate::error::shortened(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_other_text_is_not() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}"), r"a\u{1b}[2J\n\u{9b}\u{202e}");
        assert_eq!(printable(r"Köln 東京 C:\x"), r"Köln 東京 C:\x");
    }

    #[test]
    fn a_reason_drops_labels_and_codes() {
        assert_eq!(reason(&"External: Io error: No space left (os error 28)"), "No space left");
    }
}
