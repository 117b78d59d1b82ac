//! The lines of a stream, handed on as soon as they are whole.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

const MOST_BYTES: u64 = 1 << 20;

pub(crate) struct Line {
    /// From 1.
    pub(super) number: u64,
    /// Or else what is wrong with it.
    pub(super) text: Result<String, &'static str>,
}

impl Line {
    /// Whether the input ended within it.
    pub(crate) fn lacks_its_end(&self) -> bool {
        self.text.as_ref().is_ok_and(|text| !text.ends_with('\n'))
    }
}

/// Calls `send` with the lines at hand, before it waits for more and for as long as `send` agrees.
pub(crate) fn read_lines(
    from: impl Read,
    encoding: Option<&'static Encoding>,
    mut send: impl FnMut(Vec<Line>) -> bool,
) -> io::Result<()> {
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(from);
    let (mut from, mut lines) = (BufReader::with_capacity(1 << 18, decoded), Vec::new());
    for number in 1.. {
        let mut bytes = Vec::new();
        let text = match from.by_ref().take(MOST_BYTES).read_until(b'\n', &mut bytes)? as u64 {
            0 => break,
            MOST_BYTES if !bytes.ends_with(b"\n") => {
                from.skip_until(b'\n')?;
                Err("it is longer than the limit of 1 MiB")
            }
            _ => String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text (see --encoding)"),
        };
        lines.push(Line { number, text });
        if !from.buffer().contains(&b'\n') && !send(std::mem::take(&mut lines)) {
            break;
        }
    }
    Ok(())
}
