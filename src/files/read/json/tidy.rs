//! Makes JSON Lines of what people save as JSON: an array of objects, objects printed over several
//! lines, and Python's bare `NaN` and `Infinity`.

use std::io::{Seek, SeekFrom, Write};

use crate::Result;
use crate::files::read::content::{Content, failed};
use crate::files::read::guard::damaged;

#[derive(Default)]
struct Tidier {
    /// The depth at which the rows are: 1 within an array, else 0.
    row_depth: usize,
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    /// The number or word under way.
    token: Vec<u8>,
    /// Whether a row spanned lines, so that the copy's lines are not the file's.
    has_joined_lines: bool,
}

/// The tidied copy, and whether its lines are those of the original.
pub(super) fn tidied(content: &Content, is_array: bool) -> Result<(Content, bool)> {
    let mut file = content.open()?;
    file.seek(SeekFrom::Start(content.text_start()?)).map_err(failed)?;
    let mut tidier = Tidier { row_depth: is_array.into(), ..Tidier::default() };
    let mut tidy = Vec::new();
    let copy = Content::rewrite(file, failed, |bytes, to| {
        tidy.clear();
        bytes.iter().for_each(|&byte| tidier.push(byte, &mut tidy));
        if bytes.is_empty() {
            tidier.end_token(&mut tidy);
        }
        to.write_all(&tidy)
    })?;
    if is_array && tidier.depth > 0 {
        return Err(damaged("its JSON array is not closed"));
    }
    Ok((copy, !is_array && !tidier.has_joined_lines))
}

impl Tidier {
    fn push(&mut self, byte: u8, to: &mut Vec<u8>) {
        if self.in_string {
            self.in_string = self.after_backslash || byte != b'"';
            self.after_backslash = !self.after_backslash && byte == b'\\';
            return to.push(byte);
        }
        // No token that is replaced is long, and a long one need not be held back.
        if (byte.is_ascii_alphanumeric() || byte == b'-') && self.token.len() < 16 {
            return self.token.push(byte);
        }
        self.end_token(to);
        let is_between_rows = self.depth <= self.row_depth;
        match byte {
            b'[' if self.depth < self.row_depth => self.depth += 1,
            b']' if self.depth == 1 && self.row_depth == 1 => self.depth = 0,
            b',' if is_between_rows && self.row_depth == 1 => to.push(b'\n'),
            b',' if is_between_rows => {}
            b'\n' if self.row_depth == 1 => {}
            b'\n' if !is_between_rows => self.has_joined_lines = true,
            _ => {
                match byte {
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    _ => self.in_string = byte == b'"',
                }
                to.push(byte);
            }
        }
    }

    fn end_token(&mut self, to: &mut Vec<u8>) {
        let is_not_finite = matches!(&self.token[..], b"NaN" | b"Infinity" | b"-Infinity");
        to.extend(if is_not_finite { b"null" } else { &self.token[..] });
        self.token.clear();
    }
}
