//! What a user can say about the input, where inference is not enough.

use encoding_rs::Encoding;

/// The delimiter of a table with one column. Text never holds this byte.
pub(crate) const NO_DELIMITER: u8 = 0;

/// How to read. Whatever is left out is inferred for each file.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadOptions {
    pub(crate) format: Option<InputFormat>,
    /// A workbook's sheet, by its name or its number from 1.
    pub(crate) sheet: Option<String>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) decimal: Option<DecimalMark>,
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) header: Option<bool>,
    pub(crate) skip_rows: Option<usize>,
    /// More spellings of a missing number.
    pub(crate) nulls: Vec<String>,
    /// What the named columns of text files are wanted for.
    pub(crate) roles: Vec<(String, Role)>,
    /// Whether a table with a header and no rows is no error.
    pub(crate) may_lack_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum InputFormat {
    #[value(alias = "tsv")]
    Csv,
    #[value(aliases = ["json", "ndjson"])]
    Jsonl,
    Parquet,
    #[value(aliases = ["ipc", "feather"])]
    Arrow,
    #[value(aliases = ["xlsx", "xls", "ods"])]
    Excel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum DecimalMark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

/// What a column is wanted for, which settles its type where its cells leave doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Text, whatever it looks like.
    Text,
    /// Names of series: integers if that loses nothing, and else text.
    Id,
    /// Measurements: numbers, if most of it can be read so.
    Value,
}

impl ReadOptions {
    pub(super) fn role(&self, column: &str) -> Option<Role> {
        let column = column.to_lowercase();
        let given = self.roles.iter().find(|(name, _)| name.trim().to_lowercase() == column);
        given.map(|&(_, role)| role).or(match column.as_str() {
            "unique_id" | "id" => Some(Role::Id),
            "y" | "value" => Some(Role::Value),
            _ => None,
        })
    }
}
