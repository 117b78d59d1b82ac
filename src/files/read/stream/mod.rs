//! CSV or JSON Lines that never end. Each line is a row, and a bad one spoils no other.

mod lines;
mod parser;

pub(crate) use lines::{Line, read_lines};
pub(crate) use parser::{Parsed, Parser};
