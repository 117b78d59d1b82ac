//! `periodik explain`.

use std::io::{self, IsTerminal};

use arrow::array::RecordBatch;
use arrow_json::writer::{LineDelimited, WriterBuilder};
use serde_json::{Map, Value};

use super::document::{DocumentArgs, aligned};
use super::series::{self, SeriesArgs};
use super::shared::{InputArgs, remark};
use crate::files::printable;
use crate::plot::Explanation;
use crate::table::{self, Explained};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  periodik explain data/co2.csv                            Say why, in a few sentences
  periodik explain export.csv --series web-1 -o why.html   One page with all the evidence
  periodik explain wide.csv --value cpu -o cpu.png
  periodik explain export.csv --series web-1,cpu --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The id of the series, with commas between several id columns [default: the only one]
    #[arg(long = "series", value_name = "ID", allow_hyphen_values = true)]
    chosen: Option<String>,

    /// Mark the values whose score is beyond this [default: mark the incidents]
    #[arg(long, value_name = "Z", allow_negative_numbers = true)]
    threshold: Option<f64>,

    #[command(flatten)]
    series: SeriesArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: DocumentArgs<Format>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Table,
    Json,
    Svg,
    Png,
    #[value(alias = "gv")]
    Dot,
    #[value(alias = "htm")]
    Html,
}

pub(super) fn run(args: Args) -> Result<()> {
    let (options, format) = (args.series.options()?, args.output.format()?);
    if format == Format::Png && args.output.path().is_none() && io::stdout().is_terminal() {
        return Err(Error::usage("a terminal cannot show a PNG; name a file with -o"));
    }
    let source = args.series.open(&args.input)?;
    let layout = series::layout(&source, &options)?;
    let chosen = args.chosen.as_deref();
    let Explained { scan, evidence, subject } =
        table::explain(&source, &layout, &options, chosen, |title, series, analysis, options| {
            match format {
                Format::Json | Format::Dot => Explanation::uncut(title, series, analysis),
                _ => Explanation::new(title, series, analysis, options),
            }
        })?;
    scan.remarks.iter().for_each(remark);
    let subject = args.threshold.into_iter().try_fold(subject, Explanation::threshold)?;
    match format {
        Format::Table => args.output.write(describe(&subject)),
        Format::Json => {
            let mut document = first_row(&scan.table)?;
            table::check_names(document.keys(), evidence.keys())?;
            document.extend(evidence);
            args.output.write_json(&document)
        }
        Format::Svg => args.output.write(subject.svg()?),
        Format::Png => args.output.write(subject.png()?),
        Format::Dot => args.output.write(subject.dot()),
        Format::Html => args.output.write(subject.html()?),
    }
}

fn describe(subject: &Explanation) -> String {
    let mut text: String =
        subject.sentences().iter().map(|sentence| format!("{}\n", printable(sentence))).collect();
    let indented = |[period, p, why]: [String; 3]| vec![format!("  {period}"), p, why];
    let candidates: Vec<_> = subject.turned_down().into_iter().map(indented).collect();
    if !candidates.is_empty() {
        text += &format!("\nTurned down:\n{}", aligned(&candidates));
    }
    text
}

fn first_row(table: &RecordBatch) -> Result<Map<String, Value>> {
    let mut writer =
        WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(vec![]);
    writer.write(&table::columns::spelled_batch(&table.slice(0, 1))?)?;
    writer.finish()?;
    serde_json::from_slice(&writer.into_inner()).map_err(|e| Error::io("cannot write JSON", e))
}
